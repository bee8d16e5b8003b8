"""Each stage against what this machine can do at best, in the same run."""

import os
import platform
import re
import subprocess
import sys
from functools import partial
from importlib.metadata import version
from pathlib import Path

import av
import numpy as np
import psutil
from av.video.reformatter import VideoReformatter
from threadpoolctl import threadpool_info

import slowsight
from benchmarks import peers
from benchmarks.common import (
    Finished,
    best,
    coil32,
    command,
    data,
    in_turn,
    markdown,
    missed,
    one_core,
    python,
    scratch,
    timed,
)
from slowsight.engines import allocation
from slowsight.hierarchy import simd
from slowsight.hierarchy.device import HOST, PLAIN
from slowsight.model.fitted import Model

_STAGES = ("ingest", "score", "fit", "embed", "report")
_BESIDE_SGEMM = "import json; from benchmarks.speed import beside_sgemm; print(json.dumps(beside_sgemm()))"
_AVX2_ALONE = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma", "OPENBLAS_CORETYPE": "Haswell"}


def machine() -> str:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "numba", "dask", "zarr", "av"))
    return (
        f"{cpu[1] if cpu else platform.processor()}, {allocation.cores()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"OpenBLAS kernel {threadpool_info()[0]['architecture']}. Python {platform.python_version()}, {libraries}."
    )


def necessary_flops(model: Model) -> int:
    """Two for each multiply-add of a frame's two products a layer. Exponentials and padding count for nothing."""
    return 2 * sum(
        below.positions * layer.basis.landmarks.size + plan.positions * layer.weights.size
        for below, plan, layer in zip(model.plans, model.plans[1:], model.hierarchy.layers[1:], strict=False)
    )


def beside_sgemm() -> tuple[int, int, float, float]:
    """The lanes of a vector, the FLOPs of a frame, and the GFLOP/s of embedding and of SGEMM."""
    clips, square = coil32(), np.ones((2048, 2048), np.float32)
    with one_core():
        model = slowsight.SlowKernel("objects", holdout=0, workers=1).fit(clips)
        ours, sgemm = in_turn(lambda: model.transform(clips), lambda: square @ square @ square, repeats=20)
    flops = necessary_flops(model._model)
    return simd.LANES, flops, 7200 * flops / ours / 1e9, 4 * 2048**3 / sgemm / 1e9


def decode(paths: list[Path], scale: bool) -> None:
    for path in paths:
        with av.open(str(path)) as container:
            container.streams.video[0].codec_context.thread_count, scaler = 1, VideoReformatter()
            for frame in container.decode(video=0):
                if scale:
                    scaler.reformat(frame, 64, 64, "gray", interpolation="AREA", threads=1).to_ndarray()


def speed() -> str:
    clips, rows = coil32(), []

    def row(what: str, ours: float, against: str, theirs: float, target: float, unit: str) -> None:
        ratio = ours / theirs
        figures = [f"{value:,.{int(value < 100)}f} {unit}" for value in (ours, theirs)]
        aim = f"{target:g}{missed(ratio < target)}" if target else ""
        rows.append([what, figures[0], f"{against}: {figures[1]}", f"{ratio:.2f}", aim])

    with one_core():
        model = slowsight.SlowKernel("objects", holdout=0, workers=1).fit(clips)
        hsfa = peers.hsfa(64)(clips, 0)
        ours, theirs = in_turn(lambda: model.transform(clips), lambda: hsfa(clips), repeats=4)
        row("Embedding COIL-100", 7200 / ours, "HSFA", 7200 / theirs, 12, "frames/s")
        for variables in [{}, _AVX2_ALONE] if simd.LANES == 16 else [{}]:
            lanes, flops, ours, sgemm = python(_BESIDE_SGEMM, **variables).output
            name, target = ("AVX-512", 0.7) if lanes == 16 else ("AVX2", 0.65)
            row(f"The same, at {flops / 1e6:.2f} MFLOP a frame, with {name}", ours, "SGEMM", sgemm, target, "GFLOP/s")
        frames = clips.reshape(-1, 32, 32, 1)
        ours, plain = in_turn(*(partial(model._model.embed, frames, device=each) for each in (HOST, PLAIN)), repeats=4)
        row("The compiled layers", 7200 / ours, "The plain ones, in NumPy", 7200 / plain, 0, "frames/s")

    with one_core(), scratch() as folder:
        stores = [slowsight.open(folder / str(n), workers=1) for n in range(4)]
        paths = sorted((data() / "video").iterdir())
        frames, fresh = stores[0].ingest(paths)["counts"]["frames_ingested"], iter(stores[1:])
        ours, bare, scaled = in_turn(
            lambda: next(fresh).ingest(paths), lambda: decode(paths, False), lambda: decode(paths, True), repeats=3
        )
        row("`ingest`, 19 clips", frames / ours, "PyAV, decoding only", frames / bare, 0.9, "frames/s")
        row("The same", frames / ours, "PyAV, decoding and scaling", frames / scaled, 0.85, "frames/s")
        model, *_ = [store.fit(holdout=0, pairs=2000).set_params(workers=1) for store in stores]
        loaded, fresh = [stores[0].frames(path.name).values for path in paths], iter(stores)
        ours, in_memory = in_turn(lambda: next(fresh).embed(), lambda: model.transform(loaded), repeats=4)
        row("`embed`, Zarr to Zarr, 64 × 64", frames / ours, "In memory", frames / in_memory, 0.8, "frames/s")

    starting = best(
        lambda: subprocess.run([Path(sys.executable).with_name("slowsight"), "--help"], capture_output=True, check=True)
    )
    table = markdown(["One core", "slowsight", "Against", "Ratio", "Target"], rows)
    return f"{table}\n\n`slowsight --help` takes {starting:.2f} s."


def _ffmpeg_on_each() -> None:
    for path in sorted((data() / "video").iterdir()):
        subprocess.run(["ffmpeg", "-nostdin", "-v", "quiet", "-i", path, "-f", "null", "-"], check=True)


def _run_into(store: Path, size: int) -> Finished:
    return command("run", data() / "video", "--store", store, "--size", size)


def _beside_plan(size: int, store: Path, run: Finished) -> list[object]:
    forecast = command("plan", data() / "video", "--store", store.with_name("planned"), "--size", size).output
    sizes = [path.stat().st_size for path in store.rglob("*") if path.is_file()]
    return [
        size,
        *(f"{run.output['timings'][stage]:.1f}" for stage in _STAGES),
        f"{run.seconds:.1f}",
        f"{run.peak / 1e6:,.0f} ({forecast['memory_bytes'] / 1e6:,.0f})",
        f"{sum(sizes) / 1e6:.0f} ({forecast['bytes_to_write'] / 1e6:.0f})",
        f"{len(sizes)} ({forecast['files_to_write']})",
    ]


def job() -> str:
    with scratch() as folder:
        os.environ.update(NUMBA_CACHE_DIR=str(folder / "numba"), MPLCONFIGDIR=str(folder / "matplotlib"))
        decodings = [timed(_ffmpeg_on_each)[1]]  # This also brings the videos into the page cache.
        first = _run_into(folder / "first", 64)
        runs = {64: _run_into(folder / "64", 64)}
        decodings.append(timed(_ffmpeg_on_each)[1])
        runs |= {size: _run_into(folder / str(size), size) for size in (32, 128)}
        by_size = [_beside_plan(size, folder / str(size), runs[size]) for size in sorted(runs)]
        demo = command("demo")

    second, decoding = runs[64].seconds, np.mean(decodings)
    figures = [
        (f"`run`, {second:.1f} s, beside `ffmpeg -f null`, {decoding:.1f} s", second / decoding, 1.8),
        (f"The first run after an install, {first.seconds:.1f} s, beside that", first.seconds / second, 1.3),
    ]
    rows = [[what, f"{ratio:.2f}{missed(ratio > most)}", most] for what, ratio, most in figures]
    stages = [f"{stage.capitalize()}, s" for stage in _STAGES]
    return "\n\n".join(
        [
            markdown(["At 64 × 64", "Result", "Target"], rows),
            markdown(["Size", *stages, "In all, s", "Peak memory, MB", "Disk, MB", "Files"], by_size),
            f"`slowsight demo` takes {demo.seconds:.0f} s.",
        ]
    )
