"""More workers, more footage, and the largest things that are promised."""

import math
import os
import pickle
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import slowsight
from benchmarks import corpora
from benchmarks.common import coil32, command, data, markdown, python, scratch, timed
from slowsight.engines.graph import dask_graph
from slowsight.engines.threads import Threads
from slowsight.hierarchy.network import Hierarchy
from slowsight.media.survey import Survey
from slowsight.settings.fitting import FitSettings
from slowsight.stages.footage import Clip, split
from slowsight.stages.learn import Lesson, solving_memory
from slowsight.store.files import Files
from slowsight.store.shards import Reader

# Each stage's seconds in a process that has loaded its libraries, begun at a moment that processes share.
_STAGE = """
import json, time, numpy, slowsight
folder, workers, stage, source, start = sys.argv[1:]
store = slowsight.open(folder, workers=int(workers))
slowsight.SlowKernel(pairs=100, holdout=0).fit(numpy.random.randint(0, 255, (40, 8, 8), "uint8"))
time.sleep(max(0, float(start) - time.time()))
began = time.perf_counter()
getattr(store, stage)(*[source] * (stage == "ingest"))
print(time.perf_counter() - began)
"""


def workers() -> str:
    def stage_of(name: str, source: Path, stores: list[Path], threads: int) -> float:
        start = time.time() + 4
        with ThreadPoolExecutor() as pool:
            return max(pool.map(lambda store: python(_STAGE, store, threads, name, source, start).output, stores))

    rows = []
    with scratch() as folder:
        cases = [
            ("19 clips", data() / "video", ("ingest", "fit", "embed")),
            ("one long video", corpora.long_video(folder / "long.mp4"), ("ingest",)),
        ]
        for label, source, stages in cases:
            times: dict[str, list[list[float]]] = {}
            for repeat in range(2):
                stores = [folder / f"{label}{repeat}{n}" for n in range(4)]
                for name in stages:
                    trial = [
                        stage_of(name, source, *setup) for setup in ((stores[:1], 1), (stores[1:2], 2), (stores[2:], 1))
                    ]
                    times.setdefault(name, []).append(trial)
            for name, trials in times.items():
                one, two, apart = np.min(trials, axis=0)
                ratio = (one / two) / (2 * one / apart)
                rows.append(
                    [
                        f"`{name}`, {label}",
                        f"{one:.1f}",
                        f"{one / two:.2f}",
                        f"{2 * one / apart:.2f}",
                        f"{ratio:.2f}" + ", **missed**" * (ratio < 0.85),
                    ]
                )
    return markdown(
        ["Stage", "One worker, s", "Gain of two workers", "Gain of two processes", "Ratio (target 0.85)"], rows
    )


def growth() -> str:
    stages = {
        "`ingest`": (11, lambda source: ("ingest", source, "--size", 32)),
        "`fit`, default budget": (2, lambda _: ("fit",)),
        "`embed`": (11, lambda _: ("embed",)),
        "`fit`, all pairs, 16 landmarks": (11, lambda source: ("fit", "--config", source.parent / "all.yaml")),
    }
    with scratch() as folder:
        large, small = corpora.short_clips(folder / "large", 5000), folder / "small"
        small.mkdir()
        (folder / "all.yaml").write_text("{preset: objects, pairs: all, layers: {all: {landmarks: 16, features: 16}}}")
        for path in sorted(large.iterdir())[:500]:
            shutil.copy(path, small)
        rows = []
        for name, (limit, line) in stages.items():
            less, more = (command(*line(source), "--store", f"{source}.store") for source in (small, large))
            slower, larger = more.seconds / less.seconds, more.peak / less.peak
            missed = [", **missed**" * miss for miss in (bool(limit and slower > limit), larger > 1.25)]
            rows.append(
                [
                    name,
                    f"{less.seconds:.1f} → {more.seconds:.1f}",
                    f"{slower:.1f}" + f" ({limit})" * bool(limit) + missed[0],
                    f"{less.peak / 1e6:.0f} → {more.peak / 1e6:.0f}",
                    f"{larger:.2f}{missed[1]}",
                ]
            )
            print(rows[-1], flush=True)
    return markdown(["Command", "Seconds", "Ratio (limit)", "Peak memory, MB", "Ratio (limit 1.25)"], rows)


def sizing() -> str:
    """Measured costs for each frame, multiplied out to 1,000 one-hour files at 30 frames a second."""
    with scratch() as folder:
        store, hd = slowsight.open(folder / "all", workers=1), slowsight.open(folder / "hd", workers=1)
        store.run(data() / "video", report=False)
        record = store.run(refit=True, seed=1, report=False)
        frames = record["counts"]["frames_embedded"]
        decoding = hd.ingest(data() / "video" / "imageio_cockatoo.mp4")
        stored = sum(path.stat().st_size for path in (folder / "all" / "clips").rglob("*") if path.is_file()) / frames
    total, shards = 1000 * 3600 * 30, 1000 * math.ceil(3600 * 30 / 4096)
    ingest, embed = (
        decoding["timings"]["ingest"] / decoding["counts"]["frames_ingested"],
        record["timings"]["embed"] / frames,
    )
    rows = [
        [
            "Ingest of 720p H.264",
            f"{1 / ingest:,.0f} frames/s, {stored:,.0f} bytes a frame",
            f"{total * ingest / 3600:.0f}",
            f"{total * stored / 1e9:.0f}",
            f"{shards + 5000:,}",
            f"{shards + 2000:,}",
        ],
        [
            "Embed",
            f"{1 / embed:,.0f} frames/s, 264 bytes a frame",
            f"{total * embed / 3600:.1f}",
            f"{total * 264 / 1e9:.0f}",
            f"{shards + 5000:,}",
            f"{shards + 1000:,}",
        ],
    ]
    return markdown(["Stage", "Measured, one core", "Core-hours", "GB", "Files", "Tasks"], rows)


def planning() -> str:
    rows = []
    clips = [
        Clip(
            f"{n}", Reader(Files("store"), f"clips/{n:025}/frames", f"{n}"), Survey(100_000, f"{n:032}", False, ()), 30
        )
        for n in range(10_000)
    ]
    for budget in ("auto", "all"):
        settings = FitSettings.parse({"pairs": budget})
        plans = settings.plan((64, 64, 1))

        def graphs(settings: FitSettings = settings, plans: list = plans) -> list[dict]:
            parts = split(clips, [plan.settings for plan in plans], 0.2, 0)
            return [
                dask_graph([Lesson(plan, Hierarchy((), "float32"), parts, settings, 1, 1, Threads()).graph()])
                for plan in plans
            ]

        built, seconds = timed(graphs)
        size = max(len(pickle.dumps(graph)) for graph in built)
        rows.append(
            [
                f"Planning a fit on 10⁹ frames in 10,000 clips, `pairs: {budget}`",
                f"{sum(map(len, built)):,} tasks, at most {size / 1e6:.1f} MB a graph, in {seconds:.1f} s",
            ]
        )
    return markdown(["What", "Result"], rows)


def pairs() -> str:
    with scratch() as folder:
        slowsight.open(folder).ingest(coil32(), size=32)
        run = command("fit", "--store", folder, "--preset", "paper", "--pairs", 2000)
    estimate = max(map(solving_memory, FitSettings.parse({"preset": "paper", "pairs": 2000}).plan((32, 32, 1))))
    return f"Its peak memory is {run.peak / 1e9:.1f} GB. The estimate for its largest solve is {estimate / 1e9:.1f} GB."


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
        found = []
        for kernel in ("Haswell", "Nehalem"):
            os.environ["OPENBLAS_CORETYPE"] = kernel
            found.append(-2 * np.expm1(-np.array(python(_DISTANCES, precision).output)))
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
