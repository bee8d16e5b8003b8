"""More workers, more footage, and the largest things that are promised."""

import multiprocessing
import os
import shutil
from collections.abc import Mapping
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import slowsight
from benchmarks import corpora
from benchmarks.common import coil32, command, data, encode, markdown, missed, python, scratch, timed

_together: Any = None  # In each timed process, the barrier at which the two begin a stage at one moment.


def _load_libraries(barrier: Any) -> None:
    global _together
    _together = barrier
    with scratch() as folder:
        video = encode(
            folder / "a.mp4", np.random.default_rng(0).integers(256, size=(60, 64, 64), dtype="u1"), (64, 64)
        )
        store = slowsight.open(folder / "lab", progress=False)
        store.ingest(video, size=16)
        store.fit(pairs=100, holdout=0)
        store.embed()
    barrier.wait()


def _stage_seconds(stage: str, source: Path, threads: int, is_one_of_two: bool, folder: Path) -> float:
    store = slowsight.open(folder, workers=threads, progress=False)
    arguments = [source] if stage == "ingest" else []
    if is_one_of_two:
        _together.wait()
    return timed(lambda: getattr(store, stage)(*arguments))[1]


def _trial(pool: Executor, stage: str, source: Path, before: Path | None, folder: Path) -> list[float]:
    """The seconds of one worker, of two workers and of two processes, each on its own copy of a store."""
    seconds = []
    for names, threads in ((["one"], 1), (["two"], 2), (["left", "right"], 1)):
        stores = [folder / name for name in names]
        for store in stores if before else ():
            shutil.copytree(str(before), store, copy_function=os.link)
        seconds.append(max(pool.map(partial(_stage_seconds, stage, source, threads, len(stores) == 2), stores)))
    return seconds


def _gains(label: str, source: Path, trials_by_stage: Mapping[str, int]) -> str:
    context = multiprocessing.get_context("spawn")
    rows = []
    with scratch() as folder, ProcessPoolExecutor(2, context, _load_libraries, (context.Barrier(2),)) as pool:
        list(pool.map(int, range(2)))  # Both processes start.
        before = None
        for stage, trials in trials_by_stage.items():
            times = [_trial(pool, stage, source, before, folder / f"{stage}{trial}") for trial in range(trials)]
            before = folder / f"{stage}0" / "one"
            one, two, apart = np.min(times, axis=0)
            ratio, figures = (one / two) / (2 * one / apart), (one, one / two, 2 * one / apart)
            rows.append([f"`{stage}`, {label}", *(f"{x:.2f}" for x in figures), f"{ratio:.2f}{missed(ratio < 0.85)}"])
    header = ["Stage", "One worker, s", "Gain of two workers", "Gain of two processes", "Ratio (target 0.85)"]
    return markdown(header, rows)


def workers() -> str:
    return _gains("19 clips", data() / "video", {"ingest": 1, "fit": 2, "embed": 3})


def long() -> str:
    with scratch() as folder:
        return _gains("one long video", corpora.long_video(folder / "long.mp4"), {"ingest": 3})


def growth() -> str:
    stages = {
        "`ingest`": (11, lambda source: ("ingest", source, "--size", 32)),
        "`fit`, default budget": (2, lambda _: ("fit",)),
        "`embed`": (11, lambda _: ("embed",)),
        "`fit`, all pairs, 16 landmarks": (11, lambda _: ("fit", "--config", folder / "all.yaml")),
    }
    with scratch() as folder:
        large, small = corpora.million(5000) / "videos", folder / "small"
        small.mkdir()
        (folder / "all.yaml").write_text("{preset: objects, pairs: all, layers: {all: {landmarks: 16, features: 16}}}")
        for path in sorted(large.iterdir())[:500]:
            shutil.copy(path, small)
        rows = []
        for name, (limit, line) in stages.items():
            less, more = (
                command(*line(source), "--store", folder / f"{source.name}.store") for source in (small, large)
            )
            slower, larger = more.seconds / less.seconds, more.peak / less.peak
            rows.append(
                [
                    name,
                    f"{less.seconds:.1f} → {more.seconds:.1f}",
                    f"{slower:.1f} ({limit}){missed(slower > limit)}",
                    f"{less.peak / 1e6:.0f} → {more.peak / 1e6:.0f}",
                    f"{larger:.2f}{missed(larger > 1.25)}",
                ]
            )
            print(rows[-1], flush=True)
    return markdown(["Command", "Seconds", "Ratio (limit)", "Peak memory, MB", "Ratio (limit 1.25)"], rows)


_DISTANCES = """
import json, slowsight
from scipy.spatial.distance import pdist
from benchmarks.common import coil32
model = slowsight.SlowKernel("objects", holdout=0, precision=sys.argv[1]).fit((clips := coil32())[:30])
print(json.dumps(pdist(model.transform(clips[:, 0]), "sqeuclidean").tolist()))
"""


def processors() -> str:
    """Two BLAS kernels on one machine stand for two kinds of processor."""
    rows = []
    for precision in ("float32", "float64"):
        runs = (python(_DISTANCES, precision, OPENBLAS_CORETYPE=kernel) for kernel in ("Haswell", "Nehalem"))
        found = [-2 * np.expm1(-np.array(run.output)) for run in runs]
        relative = np.abs(found[0] / found[1] - 1)
        rows.append([f"`{precision}`", f"{np.median(relative):.0e}", f"{relative.max():.0e}"])
    return markdown(["`precision`", "Median relative difference of distances", "Largest"], rows)


def rerun() -> str:
    with scratch() as folder:
        (folder / "clips").mkdir()
        pool = coil32().reshape(-1, 32, 32)
        for number in range(5000):
            np.save(folder / "clips" / f"{number}.npy", pool[number : number + 12])
        line = ("run", folder / "clips", "--store", folder / "store", "--size", 16, "--holdout", 0)
        command(*line)
        return f"It takes {command(*line).seconds:.1f} s, start-up included."
