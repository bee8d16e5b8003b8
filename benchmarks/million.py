"""What the questions about time cost on one long recording."""

from pathlib import Path

import numpy as np
import pandas as pd

import slowsight
from benchmarks import edits, surveillance
from benchmarks.common import Finished, best, command, markdown, missed, python, scratch, timed
from benchmarks.locating import is_placed
from slowsight.core.arrays import Array

_TENTH = 100_000
_FEATURES = """
import slowsight
from slowsight.api.base import connection_of
from slowsight.api.inquiry import Inquiry

connection = connection_of(slowsight.open(sys.argv[1], workers=2, progress=False))
with connection.engine() as engine:
    Inquiry(connection, None, None, None).store_features(engine)
"""
# The most time beside `embed`, MB, and times the time and the memory of a tenth.
_TARGETS = {
    "The features alone": (0.7, np.inf, np.inf, np.inf),
    **dict.fromkeys(("`events`", "`states`", "`classify`"), (0.5, 1000, 11, 1.25)),
}


def _recording(count: int) -> tuple[Array, list[tuple[int, int]]]:
    frames, visits = surveillance.hours(10, count // 60 // surveillance.RATE + 1, visits=count // 800)
    return frames[:count], visits


def _prepared(folder: Path, frames: Array, visits: list[tuple[int, int]]) -> slowsight.Store:
    """A store with a model and no embeddings, beside labels for ten visits."""
    folder.mkdir()
    np.save(folder / "long.npy", frames)
    rows = [(*visit, "visit") for visit in visits[:10]] + [(start - 18, start, "empty") for start, _ in visits[:10]]
    labels = pd.DataFrame(rows, columns=["start_frame", "stop_frame", "label"])
    labels.assign(clip="long.npy").to_csv(folder / "labels.csv", index=False)
    store = slowsight.open(folder / "lab", progress=False)
    store.ingest(folder / "long.npy", size=32, fps=25)
    store.fit()
    return store


def _compile(folder: Path, frames: Array, visits: list[tuple[int, int]]) -> None:
    store = _prepared(folder, frames[: visits[10][0]], visits)
    store.embed()
    store.events()
    store.classify(folder / "labels.csv")
    store.search("long.npy#100-150", by="motion")


def _costs(folder: Path, frames: Array, visits: list[tuple[int, int]]) -> dict[str, Finished]:
    _prepared(folder, frames, visits)

    def run(*line: object) -> Finished:
        return command(*line, "--store", folder / "lab", "--workers", 2)

    return {
        "`embed`": run("embed"),
        "The features alone": python(_FEATURES, folder / "lab"),
        "The first `events`, which stores the scores": run("events"),
        "`events`": run("events"),
        "`states`": run("states"),
        "`classify`": run("classify", folder / "labels.csv"),
        "`search`, by motion": run("search", "long.npy#100-150", "--by", "motion"),
    }


def million() -> str:
    frames, visits = _recording(_TENTH)
    with scratch() as folder:
        _compile(folder / "compiled", frames, visits)
        small = _costs(folder / "small", frames, visits)
        large = _costs(folder / "large", np.concatenate([frames, frames[::-1]] * 5), visits)
    rows = []
    for name, (_, seconds, peak) in large.items():
        figures = seconds / large["`embed`"].seconds, peak / 1e6, seconds / small[name].seconds, peak / small[name].peak
        targets = _TARGETS.get(name, [np.inf] * 4)
        cells = [
            f"{x:.{digits}f}{missed(x > most)}" for x, most, digits in zip(figures, targets, (2, 0, 1, 2), strict=True)
        ]
        rows.append([name, f"{seconds:.1f}", *cells])
    header = ["Command", "s", "Beside `embed`", "Peak, MB", "Time, times that of a tenth", "Memory, times"]
    return markdown(header, rows)


def needle() -> str:
    rng, placed, times = np.random.default_rng(0), 0, []
    with scratch() as folder:
        frames, visits = _recording(1_000_000)
        np.save(folder / "long.npy", frames)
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
