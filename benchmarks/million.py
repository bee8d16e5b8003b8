"""What the questions about time cost on one long recording."""

from pathlib import Path

import numpy as np
import pandas as pd

import slowsight
from benchmarks import surveillance
from benchmarks.common import command, markdown, missed, scratch


def _recording(path: Path, frames: int) -> pd.DataFrame:
    """Write the same generated 80 minutes over and over, with new noise. Return labels of its first visits."""
    (period, visits), rng = surveillance.hours(10, minutes=80, visits=30), np.random.default_rng(0)
    whole = np.lib.format.open_memmap(path, "w+", np.uint8, (frames, 32, 32))
    for start in range(0, frames, len(period)):
        part = period[: frames - start]
        whole[start : start + len(part)] = part ^ rng.integers(2, size=part.shape, dtype=np.uint8)
    whole.flush()
    rows = [(*visit, "visit") for visit in visits[:10]] + [(start - 18, start, "empty") for start, _ in visits[:10]]
    return pd.DataFrame(rows, columns=["start_frame", "stop_frame", "label"]).assign(clip=path.name)


def _costs(folder: Path, frames: int) -> dict[str, tuple[float, int]]:
    folder.mkdir()
    _recording(folder / "long.npy", frames).to_csv(folder / "labels.csv", index=False)
    (store := slowsight.open(folder / "lab")).ingest(folder / "long.npy", size=32, fps=25)
    store.fit()
    lines = {
        "`embed`": ["embed"],
        "The first question, which stores the features": ["events"],
        "`events`": ["events"],
        "`states`": ["states"],
        "`classify`": ["classify", folder / "labels.csv"],
        "`search`, by motion": ["search", "long.npy#100-150", "--by", "motion"],
    }
    return {name: command(*line, "--store", folder / "lab", "--workers", 2)[1:] for name, line in lines.items()}


def million() -> str:
    with scratch() as folder:
        _costs(folder / "compiled", 20_000)
        small, large = (_costs(folder / str(frames), frames) for frames in (100_000, 1_000_000))
    rows = []
    for name, (seconds, peak) in large.items():
        figures = seconds / large["`embed`"][0], peak / 1e6, seconds / small[name][0], peak / small[name][1]
        targets = (0.5, 1000, 11, 1.25) if name in ("`events`", "`states`", "`classify`") else [np.inf] * 4
        cells = [
            f"{x:.{digits}f}{missed(x > most)}" for x, most, digits in zip(figures, targets, (2, 0, 1, 2), strict=True)
        ]
        rows.append([name, f"{seconds:.1f}", *cells])
    return markdown(
        ["Command", "s", "Beside `embed`", "Peak, MB", "Time, times that of a tenth", "Memory, times"], rows
    )
