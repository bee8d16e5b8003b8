"""What the questions about time cost on one long recording."""

from pathlib import Path

import numpy as np
import pandas as pd

import slowsight
from benchmarks import edits, surveillance
from benchmarks.common import best, command, markdown, missed, scratch, timed
from benchmarks.locating import is_placed
from slowsight.core.arrays import Array


def _recording(path: Path, count: int) -> tuple[Array, list[tuple[int, int]]]:
    frames, visits = surveillance.hours(10, count // 60 // surveillance.RATE + 1, visits=count // 800)
    np.save(path, frames[:count])
    return frames, visits


def _costs(folder: Path, frames: int) -> dict[str, tuple[float, int]]:
    folder.mkdir()
    visits = _recording(folder / "long.npy", frames)[1][:10]
    rows = [(*visit, "visit") for visit in visits] + [(start - 18, start, "empty") for start, _ in visits]
    labels = pd.DataFrame(rows, columns=["start_frame", "stop_frame", "label"])
    labels.assign(clip="long.npy").to_csv(folder / "labels.csv", index=False)
    (store := slowsight.open(folder / "lab")).ingest(folder / "long.npy", size=32, fps=25)
    store.fit()
    lines = {
        "`embed`": ["embed"],
        "The first `events`, which stores the scores": ["events"],
        "`events`": ["events"],
        "The first `states`, which stores the features": ["states"],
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
    header = ["Command", "s", "Beside `embed`", "Peak, MB", "Time, times that of a tenth", "Memory, times"]
    return markdown(header, rows)


def needle() -> str:
    rng, placed, times = np.random.default_rng(0), 0, []
    with scratch() as folder:
        frames, visits = _recording(folder / "long.npy", 1_000_000)
        store = slowsight.open(folder / "lab", workers=2, progress=False)
        store.run(folder / "long.npy", size=32, fps=25, report=False)
        for start in [start - 20 for start, _ in visits[100::120]]:
            large = frames[start : start + 125].repeat(8, axis=1).repeat(8, axis=2)
            excerpt = edits.write(folder / "excerpt.mp4", edits.retouched(large, ["crop", "light"], rng), 25)
            found, seconds = timed(lambda excerpt=excerpt: store.locate(excerpt))
            placed += is_placed(found, "long.npy", start / 25)
            times.append((seconds, best(lambda: store.search("long.npy#100"))))
    locating, searching = np.median(times, axis=0)
    ratio = f"{locating / searching:.0f}{missed(locating / searching > 20)}"
    row = [f"{placed} of {len(times)}", f"{locating:.1f}", f"{searching:.2f}", ratio]
    return markdown(["Placed", "`locate`, s", "`search`, s", "Times as long"], [row])
