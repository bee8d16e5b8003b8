"""COIL-100: four views of each object are labelled, and the other 68 are matched to the nearest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from joblib import Parallel, delayed, parallel_config

from benchmarks import peers
from benchmarks.common import SEEDS, best, coil32, data, markdown, one_core, real_clips, spread, timed
from slowsight import SlowKernel
from slowsight.core.arrays import Array
from slowsight.engines import allocation

Scores = tuple[float, float]  # Seen and unseen accuracy.

_LABELLED = [0, 18, 36, 54]


def accuracy(codes: Array) -> float:
    views = codes.reshape(len(codes) // 72, 72, -1).astype(np.float64)
    known, tested = views[:, _LABELLED].reshape(-1, views.shape[2]), np.delete(views, _LABELLED, axis=1)
    nearest = ((known**2).sum(axis=1) - 2 * tested @ known.T).argmin(axis=2) // len(_LABELLED)
    return 100 * float(np.mean(nearest == np.arange(len(views))[:, None]))


def ours(preset: str, shuffled: bool = False, **settings: Any) -> peers.Method:
    def fit(clips: Array, seed: int) -> peers.Embed:
        if shuffled:
            clips = np.random.default_rng(seed).permutation(clips.reshape(-1, 32, 32)).reshape(clips.shape)
        return SlowKernel(preset, seed=seed, holdout=0, workers=1, **settings).fit(clips).transform

    return fit


def _elsewhere() -> peers.Method:
    """Fitted on the real clips, whatever it is then given: no object is seen."""
    footage = [clip.values for clip in real_clips(32).values()]
    return lambda _, seed: SlowKernel(seed=seed, holdout=0, workers=1).fit(footage).transform


def _ours() -> dict[str, peers.Method]:
    controls = {
        "Control: `objects`, `variance` operator": ours("objects", layers={"all": {"operator": "variance"}}),
        "Control: `objects`, time shuffled": ours("objects", shuffled=True),
    }
    named = {f"`{preset}`": ours(preset) for preset in ("objects", "fixed-camera")}
    return {"`video`, with no preset named": ours("auto")} | named | controls


def _papers() -> dict[str, peers.Method]:
    return {f"`{preset}`": ours(preset) for preset in ("paper", "soft", "hmax")}


def _trial(method: peers.Method, clips: Array, seed: int) -> Scores:
    return accuracy(method(clips, seed)(clips)), accuracy(method(clips[:70], seed)(clips[70:]))


def _row(name: str, trials: list[Scores]) -> list[str]:
    print(name, trials, flush=True)
    return [name, *map(spread, zip(*trials, strict=True))]


def _table(scores: dict[str, list[Scores]]) -> str:
    return markdown(["Method", "Seen, %", "Unseen, %"], [_row(*item) for item in scores.items()])


def _costs(method: peers.Method, clips: Array) -> list[str]:
    """Seconds to fit, and frames a second."""
    embed, fitting = timed(lambda: method(clips, 0))
    rate = 1440 / best(lambda: embed(clips[:20]))
    return [f"{fitting:.1f}", f"{float(f'{rate:.2g}'):,.0f}"]


def _peers() -> dict[str, dict[str, peers.Method]]:
    sizes = [(n, whiten) for n in (16, 32, 64, 128) for whiten in (False, True)]
    return {
        "PCA": {f"{n} components{', whitened' * whiten}": peers.pca(n, whiten) for n, whiten in sizes},
        "Kymatio": {
            "J = 3": peers.scattering(3, False),
            "J = 3, logarithm": peers.scattering(3, True),
            "J = 4, logarithm": peers.scattering(4, True),
        },
        "HSFA": {
            "64 outputs": peers.hsfa(64),
            "32 outputs": peers.hsfa(32),
            "64 outputs, noise 0.1": peers.hsfa(64, noise=0.1),
        },
    }


def _trials(methods: dict[str, peers.Method], clips: Array, seeds: Sequence[int]) -> dict[str, list[Scores]]:
    """Nothing here is timed, so it takes every core, each with one BLAS thread."""
    with parallel_config("loky", inner_max_num_threads=1):
        calls = (delayed(_trial)(method, clips, seed) for method in methods.values() for seed in seeds)
        scores = iter(Parallel(allocation.cores())(calls))
    return {name: [next(scores) for _ in seeds] for name in methods}


def coil() -> str:
    methods = _ours() | {"`video`, fitted on the 19 clips instead": _elsewhere()}
    scores = _trials(methods, coil32(), SEEDS)
    return _table(scores)


def others() -> str:
    clips, methods, scores = coil32(), {}, {}
    for family, settings in _peers().items():
        tried = _trials(settings, clips, SEEDS[:1])
        setting = max(tried, key=lambda setting: sum(tried[setting][0]))
        methods[name := f"{family}, {setting}"] = settings[setting]
        scores[name] = tried[setting] + _trials({name: methods[name]}, clips, SEEDS[1:] * (family == "HSFA"))[name]
    own = _papers()
    methods, scores = methods | own, scores | _trials(own, clips, SEEDS)
    with one_core():
        _costs(own["`soft`"], clips)  # Warms the caches.
        rows = [_row(name, scores[name]) + _costs(method, clips) for name, method in methods.items()]
    pixels = _row("Pixels", [_trial(peers.pixels, clips, 0)])
    return markdown(["Method", "Seen, %", "Unseen, %", "Fit, s", "Frames/s"], [[*pixels, "", ""], *rows])


def _displaced() -> Array:
    """Each view is moved by up to four pixels each way, and the gap filled from its edge."""
    rng, padded = np.random.default_rng(0), np.pad(coil32().reshape(-1, 32, 32), ((0, 0), (4, 4), (4, 4)), "edge")
    corners = rng.integers(9, size=(len(padded), 2))
    views = [view[y : y + 32, x : x + 32] for view, (y, x) in zip(padded, corners, strict=True)]
    return np.reshape(views, (100, 72, 32, 32))


def displaced() -> str:
    scores = _trials(_ours(), _displaced(), SEEDS)
    return _table(scores)


def displaced_others() -> str:
    clips = _displaced()
    scores = {"Pixels": [_trial(peers.pixels, clips, 0)]} | _trials(_papers(), clips, SEEDS)
    return _table(scores)


def dinov2() -> str:
    larger, rows = np.load(data() / "coil100_gray64.npz")["frames"], []
    for given, frames, side in (("32 × 32", coil32(), 112), ("64 × 64", larger, 112), ("64 × 64", larger, 224)):
        features = peers.dinov2_features(frames, side, allocation.cores())
        scores = {name: (accuracy(codes), accuracy(codes[70 * 72 :])) for name, codes in features.items()}
        pooling = max(scores, key=lambda name: sum(scores[name]))
        with one_core():
            rate = 72 / best(lambda frames=frames, side=side: peers.dinov2_features(frames[:1], side, 1), 2)
        rows.append([given, side, pooling, *(f"{score:.1f}" for score in scores[pooling]), f"{rate:.0f}"])
        print(rows[-1], flush=True)
    return markdown(["Frames", "Enlarged to", "Pooling", "All objects, %", "Objects 71–100, %", "Frames/s"], rows)
