"""What the questions about time cost on one long recording."""

from pathlib import Path

import numpy as np
import pandas as pd

import slowsight
from benchmarks import edits, surveillance
from benchmarks.common import command, in_turn, markdown, missed, scratch


def _recording(path: Path, count: int) -> tuple[pd.DataFrame, Path]:
    """Write a recording. Return labels of its first visits, and a cropped and re-lit excerpt of a later one."""
    frames, visits = surveillance.hours(10, count // 60 // surveillance.RATE + 1, visits=count // 800)
    np.save(path, frames[:count])
    start, rng = visits[len(visits) * 2 // 3][0] - 20, np.random.default_rng(0)
    large = frames[start : start + 125].repeat(8, axis=1).repeat(8, axis=2)
    excerpt = edits.write(path.with_name(f"{start}.mp4"), edits.retouched(large, ["crop", "light"], rng), 25)
    rows = [(*visit, "visit") for visit in visits[:10]] + [(start - 18, start, "empty") for start, _ in visits[:10]]
    return pd.DataFrame(rows, columns=["start_frame", "stop_frame", "label"]).assign(clip=path.name), excerpt


def _costs(folder: Path, frames: int) -> tuple[dict[str, tuple[float, int]], Path]:
    folder.mkdir()
    labels, excerpt = _recording(folder / "long.npy", frames)
    labels.to_csv(folder / "labels.csv", index=False)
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
    return {
        name: command(*line, "--store", folder / "lab", "--workers", 2)[1:] for name, line in lines.items()
    }, excerpt


def million() -> str:
    with scratch() as folder:
        _costs(folder / "compiled", 20_000)
        (small, _), (large, excerpt) = (_costs(folder / str(frames), frames) for frames in (100_000, 1_000_000))
        store = slowsight.open(excerpt.with_name("lab"), workers=2, progress=False)
        found = store.locate(excerpt)
        placed = len(found) == 1 and abs(found.start[0] - found.query_start[0] - int(excerpt.stem) / 25) <= 0.5
        locating, searching = in_turn(lambda: store.locate(excerpt), lambda: store.search("long.npy#100"), repeats=3)
    rows = []
    for name, (seconds, peak) in large.items():
        figures = seconds / large["`embed`"][0], peak / 1e6, seconds / small[name][0], peak / small[name][1]
        targets = (0.5, 1000, 11, 1.25) if name in ("`events`", "`states`", "`classify`") else [np.inf] * 4
        cells = [
            f"{x:.{digits}f}{missed(x > most)}" for x, most, digits in zip(figures, targets, (2, 0, 1, 2), strict=True)
        ]
        rows.append([name, f"{seconds:.1f}", *cells])
    header = ["Command", "s", "Beside `embed`", "Peak, MB", "Time, times that of a tenth", "Memory, times"]
    ratio = locating / searching
    return (
        f"{markdown(header, rows)}\n\nFrom Python, `locate` {'places' if placed else '**does not place**'} "
        f"an excerpt of 5 s in {locating:.1f} s, which is {ratio:.0f} times one `search`{missed(ratio > 20)}."
    )
