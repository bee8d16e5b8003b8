"""More workers, more footage, and the largest things that are promised."""

import shutil
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks import corpora
from benchmarks.common import coil32, command, data, markdown, missed, python, scratch

# Each stage's seconds in a process that has loaded its libraries, begun at a moment that processes share.
_STAGE = """
import json, time, numpy, slowsight, slowsight.stages.run, slowsight.stages.ingest.stage
folder, workers, stage, source, start = sys.argv[1:]
store = slowsight.open(folder, workers=int(workers))
slowsight.SlowKernel(pairs=100, holdout=0).fit(numpy.random.randint(0, 255, (40, 8, 8), "uint8"))
time.sleep(max(0, float(start) - time.time()))
began = time.perf_counter()
getattr(store, stage)(*[source] * (stage == "ingest"))
print(time.perf_counter() - began)
"""


def _gains(label: str, source: Path, stages: Sequence[str]) -> str:
    def seconds(stage: str, stores: list[Path], threads: int) -> float:
        start = time.time() + 5
        with ThreadPoolExecutor() as pool:
            return max(pool.map(lambda store: python(_STAGE, store, threads, stage, source, start).output, stores))

    times: dict[str, list[list[float]]] = {stage: [] for stage in stages}
    for _ in range(3):
        with scratch() as folder:
            setups = ([folder / "one"], 1), ([folder / "two"], 2), ([folder / "left", folder / "right"], 1)
            for stage in stages:
                times[stage].append([seconds(stage, *setup) for setup in setups])
    rows = []
    for stage, trials in times.items():
        one, two, apart = np.min(trials, axis=0)
        ratio, figures = (one / two) / (2 * one / apart), (one, one / two, 2 * one / apart)
        rows.append([f"`{stage}`, {label}", *(f"{x:.2f}" for x in figures), f"{ratio:.2f}{missed(ratio < 0.85)}"])
    header = ["Stage", "One worker, s", "Gain of two workers", "Gain of two processes", "Ratio (target 0.85)"]
    return markdown(header, rows)


def workers() -> str:
    return _gains("19 clips", data() / "video", ("ingest", "fit", "embed"))


def long() -> str:
    with scratch() as folder:
        return _gains("one long video", corpora.long_video(folder / "long.mp4"), ("ingest",))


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
