"""COIL-100: four views of each object are labelled, and the other 68 are matched to the nearest."""

from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.common import SEEDS, best, coil32, data, markdown, spread, timed
from slowsight import SlowKernel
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


def _ours() -> dict[str, peers.Method]:
    return {f"`{preset}`": ours(preset) for preset in ("objects", "video", "fixed-camera", "paper", "soft", "hmax")} | {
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
    rate = 1440 / best(lambda: embed(clips[:20]), 2)
    return [f"{fitting:.1f}", f"{float(f'{rate:.2g}'):,.0f}"]


def coil() -> str:
    clips, methods = coil32(), {}
    families: dict[str, dict[str, peers.Method]] = {
        "PCA": {
            f"{n} components{', whitened' * whiten}": peers.pca(n, whiten)
            for n in (16, 32, 64, 128)
            for whiten in (False, True)
        },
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
    with threadpool_limits(1):
        pixels, rows = _row("Pixels", [_trial(peers.pixels, clips, 0)]), []
        for family, settings in families.items():
            tried = {setting: _trial(method, clips, 0) for setting, method in settings.items()}
            setting = max(tried, key=lambda setting: sum(tried[setting]))
            methods[family] = settings[setting]
            more = [_trial(settings[setting], clips, seed) for seed in SEEDS[1:] if family == "HSFA"]
            rows.append(_row(f"{family}, {setting}", [tried[setting], *more]))
        methods |= _ours()
        rows += [_row(name, [_trial(method, clips, seed) for seed in SEEDS]) for name, method in _ours().items()]
        _costs(methods["`objects`"], clips)  # Warms the caches.
        rows = [row + _costs(method, clips) for row, method in zip(rows, methods.values(), strict=True)]
    return markdown(["Method", "Seen, %", "Unseen, %", "Fit, s", "Frames/s"], [[*pixels, "", ""], *rows])


def displaced() -> str:
    """Each view is moved by up to four pixels each way, and the gap filled from its edge."""
    rng, padded = np.random.default_rng(0), np.pad(coil32().reshape(-1, 32, 32), ((0, 0), (4, 4), (4, 4)), "edge")
    corners = rng.integers(9, size=(len(padded), 2))
    clips = np.stack([view[y : y + 32, x : x + 32] for view, (y, x) in zip(padded, corners, strict=True)]).reshape(
        100, 72, 32, 32
    )
    rows = [_row("Pixels", [_trial(peers.pixels, clips, 0)])]
    rows += [_row(name, [_trial(method, clips, seed) for seed in SEEDS]) for name, method in _ours().items()]
    return markdown(["Method", "Seen, %", "Unseen, %"], rows)


def dinov2() -> str:
    frames = np.load(data() / "coil100_gray64.npz")["frames"]
    features, seconds = timed(lambda: peers.dinov2_features(frames, 112))
    name = max(features, key=lambda name: accuracy(features[name]) + accuracy(features[name][70 * 72 :]))
    row = [
        f"DINOv2-small, {name}",
        *(f"{accuracy(features[name][start:]):.1f}" for start in (0, 70 * 72)),
        f"{7200 / seconds:.0f}",
    ]
    return markdown(["Method", "All objects, %", "Objects 71–100, %", "Frames/s"], [row])
