"""COIL-100: four views of each object are labelled, and the other 68 are matched to the nearest."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks import peers
from benchmarks.common import SEEDS, best, coil32, data, markdown, one_core, real_clips, spread, timed
from slowsight import SlowKernel
from slowsight.engines import allocation
from slowsight.hierarchy import Array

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
    return {f"`{preset}`": ours(preset) for preset in ("objects", "video", "fixed-camera", "paper", "soft", "hmax")} | {
        "`video`, fitted on the 19 clips instead": _elsewhere(),
        "Control: `objects`, `variance` operator": ours("objects", layers={"all": {"operator": "variance"}}),
        "Control: `objects`, time shuffled": ours("objects", shuffled=True),
    }


def _trial(method: peers.Method, clips: Array, seed: int) -> tuple[float, float]:
    """Seen and unseen accuracy."""
    return accuracy(method(clips, seed)(clips)), accuracy(method(clips[:70], seed)(clips[70:]))


def _row(name: str, trials: list[tuple[float, float]]) -> list[str]:
    print(name, trials, flush=True)
    return [name, *map(spread, zip(*trials, strict=True))]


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


def _scored(clips: Array) -> Iterator[tuple[list[str], peers.Method]]:
    """The row of pixels, of each peer at its best setting, and of each of ours."""
    yield _row("Pixels", [_trial(peers.pixels, clips, 0)]), peers.pixels
    for family, settings in _peers().items():
        tried = {setting: _trial(method, clips, 0) for setting, method in settings.items()}
        setting = max(tried, key=lambda setting: sum(tried[setting]))
        more = [_trial(settings[setting], clips, seed) for seed in SEEDS[1:] if family == "HSFA"]
        yield _row(f"{family}, {setting}", [tried[setting], *more]), settings[setting]
    for name, method in _ours().items():
        yield _row(name, [_trial(method, clips, seed) for seed in SEEDS]), method


def coil() -> str:
    clips = coil32()
    with one_core():
        (pixels, _), *others = _scored(clips)
        rows = [[*pixels, "", ""], *(row + _costs(method, clips) for row, method in others)]
    return markdown(["Method", "Seen, %", "Unseen, %", "Fit, s", "Frames/s"], rows)


def _displaced() -> Array:
    """Each view is moved by up to four pixels each way, and the gap filled from its edge."""
    rng, padded = np.random.default_rng(0), np.pad(coil32().reshape(-1, 32, 32), ((0, 0), (4, 4), (4, 4)), "edge")
    corners = rng.integers(9, size=(len(padded), 2))
    views = [view[y : y + 32, x : x + 32] for view, (y, x) in zip(padded, corners, strict=True)]
    return np.reshape(views, (100, 72, 32, 32))


def displaced() -> str:
    with one_core():
        return markdown(["Method", "Seen, %", "Unseen, %"], [row for row, _ in _scored(_displaced())])


def dinov2() -> str:
    larger, rows = np.load(data() / "coil100_gray64.npz")["frames"], []
    for given, frames, side in (
        ("32 × 32", coil32(), 112),
        ("32 × 32", coil32(), 224),
        ("64 × 64", larger, 224),
        ("32 × 32, displaced", _displaced(), 224),
    ):
        features = peers.dinov2_features(frames, side, allocation.cores())
        scores = {name: (accuracy(codes), accuracy(codes[70 * 72 :])) for name, codes in features.items()}
        pooling = max(scores, key=lambda name: sum(scores[name]))
        with one_core():
            rate = 288 / best(lambda frames=frames, side=side: peers.dinov2_features(frames[:4], side, 1), 2)
        rows.append([given, side, pooling, *(f"{score:.1f}" for score in scores[pooling]), f"{rate:.0f}"])
        print(rows[-1], flush=True)
    return markdown(["Frames", "Enlarged to", "Pooling", "All objects, %", "Objects 71–100, %", "Frames/s"], rows)
