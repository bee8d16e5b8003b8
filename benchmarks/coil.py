"""COIL-100: four views of each object are labelled, and the other 68 are matched to the nearest."""

from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.common import SEEDS, coil32, data, markdown, spread, timed
from slowsight import SlowKernel
from slowsight.hierarchy import Array

_LABELLED = [0, 18, 36, 54]


def accuracy(codes: Array) -> float:
    views = codes.reshape(len(codes) // 72, 72, -1).astype(np.float64)
    known, tested = views[:, _LABELLED].reshape(-1, views.shape[2]), np.delete(views, _LABELLED, axis=1)
    nearest = ((known**2).sum(axis=1) - 2 * tested @ known.T).argmin(axis=2) // len(_LABELLED)
    return 100 * float(np.mean(nearest == np.arange(len(views))[:, None]))


def ours(preset: str, shuffled: bool = False, workers: int | None = None, **settings: Any) -> peers.Method:
    def fit(clips: Array, seed: int) -> peers.Embed:
        if shuffled:
            clips = np.random.default_rng(seed).permutation(clips.reshape(-1, 32, 32)).reshape(clips.shape)
        return SlowKernel(preset, seed=seed, holdout=0, workers=workers, **settings).fit(clips).transform

    return fit


def _ours(workers: int | None) -> dict[str, peers.Method]:
    presets = ("objects", "video", "fixed-camera", "paper", "soft", "hmax")
    return {f"`{preset}`": ours(preset, workers=workers) for preset in presets} | {
        "`paper`, binary images": ours("paper", workers=workers, layers={1: {"encoding": "binary"}}),
        "`objects`, Definition 5.1": ours(
            "objects", workers=workers, layers={"all": {"operator": "projector", "sharpness": "paper"}}
        ),
        "Control: `objects`, `variance` operator": ours(
            "objects", workers=workers, layers={"all": {"operator": "variance"}}
        ),
        "Control: `objects`, time shuffled": ours("objects", shuffled=True, workers=workers),
    }


def _trial(method: peers.Method, clips: Array, seed: int, unseen: bool = True) -> list[float]:
    """Seen and unseen accuracy, seconds to fit, and frames a second."""
    embed, fitting = timed(lambda: method(clips, seed))
    codes, embedding = timed(lambda: embed(clips))
    return [
        accuracy(codes),
        accuracy(method(clips[:70], seed)(clips[70:])) if unseen else np.nan,
        fitting,
        7200 / embedding,
    ]


def _row(name: str, trials: list[list[float]]) -> list[str]:
    seen, unseen, fitting, rate = zip(*trials, strict=True)
    print(name, trials, flush=True)
    return [name, spread(seen), spread(unseen), f"{min(fitting):.1f}", f"{float(f'{max(rate):.2g}'):,.0f}"]


def coil() -> str:
    clips = coil32()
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
        rows = [[*_row("Pixels", [_trial(peers.pixels, clips, 0)])[:3], "", ""]]
        for family, methods in families.items():
            tried = {setting: _trial(method, clips, 0) for setting, method in methods.items()}
            print(family, tried, flush=True)
            setting = max(tried, key=lambda setting: sum(tried[setting][:2]))
            more = [_trial(methods[setting], clips, seed) for seed in SEEDS[1:] if family == "HSFA"]
            rows.append(_row(f"{family}, {setting}", [tried[setting], *more]))
    for (name, alone), shared in zip(_ours(1).items(), _ours(None).values(), strict=True):
        if not rows[-1][0].startswith(("`", "Control")):
            alone(clips[:4], 0)  # Loads the libraries.
        first, *others = [
            _trial(method, clips, seed) for method, seed in zip((alone, shared, shared), SEEDS, strict=True)
        ]
        rows.append(_row(name, [first, *([*trial[:2], *first[2:]] for trial in others)]))  # Timed on one core only.
    return markdown(["Method", "Seen, %", "Unseen, %", "Fit, s", "Frames/s"], rows)


def displaced() -> str:
    """Each view is moved by up to four pixels each way, and the gap filled from its edge."""
    rng, padded = np.random.default_rng(0), np.pad(coil32().reshape(-1, 32, 32), ((0, 0), (4, 4), (4, 4)), "edge")
    corners = rng.integers(9, size=(len(padded), 2))
    clips = np.stack([view[y : y + 32, x : x + 32] for view, (y, x) in zip(padded, corners, strict=True)]).reshape(
        100, 72, 32, 32
    )
    rows = [_row("Pixels", [_trial(peers.pixels, clips, 0)])[:3]]
    rows += [
        _row(name, [_trial(method, clips, seed) for seed in SEEDS])[:3]
        for name, method in _ours(None).items()
        if "binary" not in name and "5.1" not in name
    ]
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
