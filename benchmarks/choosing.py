"""The fit's choice of its own recipe, beside fixed recipes, and what choosing costs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed, parallel_config
from sklearn.metrics import pairwise_distances_argmin

import slowsight
from benchmarks import generated, peers
from benchmarks.coil import accuracy
from benchmarks.common import SEEDS, coil32, data, in_turn, markdown, missed, one_core, python, scratch, spread, timed
from slowsight import SlowKernel
from slowsight.core.arrays import Array
from slowsight.engines import allocation

_FIXED = [(False, 0.03), (False, 0.1), (False, 0.3), (False, 1), (True, 0.1), (True, 1)]


def _fixed(jitter: bool, ridge: float) -> dict[str, Any]:
    return {"preset": "video", "jitter": jitter, "layers": {"all": {"ridge": ridge}}}


def _recognised(model: SlowKernel, clips: Array) -> float:
    return accuracy(model.transform(clips))


def _placed(model: SlowKernel, query: Array, reference: Array) -> float:
    nearest = pairwise_distances_argmin(model.transform(query), model.transform(reference))
    return 100 * float(np.mean(np.abs(nearest - np.arange(len(query))) <= 2))


def _footage() -> dict[str, tuple[Any, Callable[[SlowKernel], float]]]:
    """For each kind, the clips to fit on and the test."""
    shapes, digits = generated.shapes(360, seed=0), generated.digits(260, seed=0)
    fitted, unseen = generated.photographs(seed=0)
    with scratch() as folder:
        (store := slowsight.open(folder)).ingest(data() / "corridor", size=32)
        query, reference = (store.frames(name).values for name in ("query.mp4", "ref.mp4"))
    return {
        "Shapes": (shapes[:300], partial(_recognised, clips=shapes[300:])),
        "Digits": (digits[:200], partial(_recognised, clips=digits[200:])),
        "Photographs": (fitted, partial(_recognised, clips=unseen)),
        "Corridor": (reference, partial(_placed, query=query, reference=reference)),
    }


def _trial(settings: dict[str, Any], clips: Any, test: Callable[[SlowKernel], float], seed: int) -> float:
    return test(SlowKernel(seed=seed, holdout=0, workers=1, **settings).fit(clips))


def recipes() -> str:
    footage = _footage()
    methods = {f"Jitter {'on' if jitter else 'off'}, ridge {ridge}": _fixed(jitter, ridge) for jitter, ridge in _FIXED}
    presets = {f"`{preset}`": {"preset": preset} for preset in ("video", "objects")}
    with parallel_config("loky", inner_max_num_threads=1):
        calls = (
            delayed(_trial)(settings, *kind, seed)
            for settings in (methods | presets).values()
            for kind in footage.values()
            for seed in SEEDS
        )
        scores = np.reshape(Parallel(allocation.cores())(calls), (-1, len(footage), len(SEEDS)))
    rows = [[name, *map(spread, row)] for name, row in zip(methods | presets, scores, strict=True)]
    best = scores[: len(methods)].mean(axis=2).max(axis=0)
    for name, row in zip(presets, scores[len(methods) :].mean(axis=2) - best, strict=True):
        cells = [f"{gap:+.1f}{missed(gap < -3 and kind == 'Shapes')}" for kind, gap in zip(footage, row, strict=True)]
        rows.append([f"{name} less the best fixed recipe", *cells])
    return markdown(["Recipe", *(f"{kind}, %" for kind in footage)], rows)


_PEAK = """
import slowsight
slowsight.open(sys.argv[1]).fit(preset="video", **eval(sys.argv[2]))
"""


def cost() -> str:
    clips = coil32()

    def fit(preset: str, **settings: Any) -> Callable[[], Any]:
        return lambda: SlowKernel(preset, holdout=0, workers=1, **settings).fit(clips)

    with one_core():
        fit("objects", pairs=100)()  # Compiles, and warms the caches.
        fits = fit("video"), fit("video", **_fixed(False, 0.1)), fit("video", **_fixed(True, 0.1)), fit("objects")
        auto, plain, jittered, objects = in_turn(*fits, repeats=2)
        _, hsfa = timed(lambda: peers.hsfa(64)(clips, 0))
    peaks = []
    for count in (200, 2000):
        with scratch() as folder:
            pool = np.concatenate([clips[:, ::2] ^ np.uint8(n) for n in range(count // 100)])
            slowsight.open(folder).ingest({f"{n}": clip for n, clip in enumerate(pool)}, size=32)
            peaks.append(python(_PEAK, folder, {}).peak / 1e6)

    def row(what: str, ours: str, against: str, ratio: float, target: str, met: bool) -> list[str]:
        return [what, ours, against, f"{ratio:.2f}", f"{target}{missed(not met)}"]

    rows = [
        row("`video`", f"{auto:.1f} s", f"{name}: {given:.1f} s", auto / given, "At most 3", auto <= 3 * given)
        for name, given in (("Ridge given, jitter off", plain), ("Ridge given, jitter on", jittered))
    ]
    rows.append(row("`objects`", f"{objects:.1f} s", f"HSFA: {hsfa:.0f} s", hsfa / objects, "8", hsfa >= 8 * objects))
    growth = peaks[1] / peaks[0]
    memory = "Peak memory of `video`, 2,000 clips", f"{peaks[1]:.0f} MB", f"200 clips: {peaks[0]:.0f} MB"
    rows.append(row(*memory, growth, "At most 1.25", growth <= 1.25))
    return markdown(["Fit", "slowsight", "Against", "Ratio", "Target"], rows)
