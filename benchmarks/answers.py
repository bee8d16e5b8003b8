"""Search and segments on real footage, each beside raw pixels."""

import io
from collections.abc import Callable
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin

import slowsight
from benchmarks.common import SEEDS, encode, markdown, real_clips, scratch, spread
from slowsight.core.arrays import Array
from slowsight.questions.segments import segments


def _mouse() -> tuple[Array, Array]:
    """The recording of a mouse at 96 × 96, and its place in each frame, by a threshold."""
    (footage,) = (clip.values for clip in real_clips(96, "dlc_openfield_mouse.mp4").values())
    darker = np.median(footage, axis=0) - footage > 60
    return footage, np.array([ndimage.center_of_mass(mask) for mask in darker])


def _with_no_preset(clips: Array, seed: int) -> Array:
    """The embeddings of a run that is given nothing but the size and a seed."""
    with scratch() as folder:
        store = slowsight.open(folder, progress=False)
        store.run({str(number): clip for number, clip in enumerate(clips)}, size=32, seed=seed, report=False)
        return np.concatenate([store.embeddings(str(number)) for number in range(len(clips))])


def drift() -> str:
    """The whole recording as one clip. Is a frame's match, at least 90 frames away, in the same place?"""
    places = _mouse()[1] * 640 / 96
    (clip,) = (clip.values for clip in real_clips(32, "dlc_openfield_mouse.mp4").values())
    time = np.arange(len(clip))

    def figures(vectors: Array) -> tuple[float, float]:
        distances = pairwise_distances(vectors := _flat(vectors).astype(np.float64))
        distances[np.abs(time[:, None] - time) < 90] = np.inf
        error = np.linalg.norm(places - places[distances.argmin(axis=1)], axis=1).mean()
        return error, abs(np.corrcoef(PCA(1, random_state=0).fit_transform(vectors)[:, 0], time)[0, 1])

    found = {"Pixels": [clip], "Pixels, blurred (σ = 2)": [ndimage.gaussian_filter(clip.astype(float), (0, 2, 2))]}
    found["A run with no preset"] = [_with_no_preset(clip[None], seed) for seed in SEEDS]
    for preset in ("video", "fixed-camera"):
        found[f"`{preset}`"] = [slowsight.SlowKernel(preset, seed=s, holdout=0).fit_transform(clip) for s in SEEDS]
    rows = []
    for name, trials in (found | {"The best match there is": [places]}).items():
        errors, correlations = zip(*map(figures, trials), strict=True)
        rows.append([name, spread(errors), spread(correlations, 2)])
    return markdown(["Method", "Position error, pixels of 640", "Correlation with time"], rows)


def rigs() -> str:
    """One recording of a mouse, cut in eight and lit as eight rigs. Is a frame's match in the same place?"""
    footage, places = _mouse()
    parts = footage[: len(footage) // 8 * 8].reshape(8, -1, 96, 96).astype(np.float32)
    part = np.repeat(range(8), parts.shape[1])
    places = places[: len(part)]

    def error(vectors: Array) -> float:
        distances = pairwise_distances(vectors.reshape(len(part), -1).astype(np.float64))
        distances[part[:, None] == part] = np.inf
        return float(np.linalg.norm(places - places[distances.argmin(axis=1)], axis=1).mean())

    errors: dict[str, list[float]] = {}
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        light = np.stack([ndimage.zoom(rng.uniform(0.55, 1.1, (4, 4)), 24, order=3) for _ in parts])[:, None]
        clips = (parts * light).clip(0, 255).reshape(8, -1, 32, 3, 32, 3).mean(axis=(3, 5)).round().astype(np.uint8)
        found = {"Pixels": clips, "Pixels less each rig's median": clips - np.median(clips, axis=1, keepdims=True)}
        found["A run with no preset"] = _with_no_preset(clips, seed)
        found |= {
            f"`{preset}`": slowsight.SlowKernel(preset, seed=seed, holdout=0).fit_transform(clips)
            for preset in ("video", "fixed-camera")
        }
        for name, vectors in (found | {"The best match there is": places}).items():
            errors.setdefault(name, []).append(error(vectors))
    return markdown(
        ["Method", "Position error, pixels of 96"], [[name, spread(values)] for name, values in errors.items()]
    )


def _cropped_and_relit(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    side = image.width * rng.uniform(0.7, 1)
    left, top = rng.uniform(0, image.width - side, 2)
    values = np.asarray(image.resize(image.size, Image.Resampling.BILINEAR, (left, top, left + side, top + side))) / 255
    return Image.fromarray(
        (255 * values ** np.exp(rng.uniform(-0.4, 0.4)) * rng.uniform(0.75, 1.25)).clip(0, 255).astype(np.uint8)
    )


def _compressed(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    image.save(file := io.BytesIO(), "jpeg", quality=5)
    return Image.open(file)


def _captioned(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    draw = ImageDraw.Draw(image := image.copy())
    draw.rectangle((0, 104, 128, 128), fill=0)
    draw.text((4, 107), f"Take {rng.integers(10**6)}", fill=255, font_size=16)
    return image


PICTURE_EDITS: dict[str, Callable[[Image.Image, np.random.Generator], Image.Image]] = {
    "Cropped by up to 30% and re-lit": _cropped_and_relit,
    "Blurred (σ = 3 of 128 pixels)": lambda image, _: image.filter(ImageFilter.GaussianBlur(3)),
    "JPEG at quality 5": _compressed,
    "A caption over the lowest fifth": _captioned,
}


def traced(decode: str) -> dict[str, list[Array]]:
    """Fit on nine clips. Edit 30 frames of each of the other ten, and search those ten for them.

    The edits are of the true frames, however the stored ones were decoded.
    """
    clips, true, scores = real_clips(128, decode=decode), real_clips(128), {}
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        fitted, unseen = np.split(rng.permutation(list(clips)), [9])
        with scratch() as folder:
            store = slowsight.open(folder)
            store.run({name: clips[name] for name in fitted}, seed=seed, holdout=0, report=False)
            store.ingest({name: clips[name] for name in unseen})
            gallery, model = np.concatenate([store.frames(name) for name in unseen]), store.model
        codes = model.transform(gallery)
        source = np.concatenate([np.full(len(clips[name]), n) for n, name in enumerate(unseen)])
        time = np.concatenate([clips[name].time for name in unseen])
        picks = np.concatenate([rng.choice(np.flatnonzero(source == n), 30) for n in range(len(unseen))])
        originals = np.concatenate([true[name] for name in unseen])[picks]
        for edit, apply in PICTURE_EDITS.items():
            queries = np.stack(
                [apply(Image.fromarray(frame), rng).resize((64, 64), Image.Resampling.BOX) for frame in originals]
            )
            spaces = [
                (model.transform(queries), codes),
                (_flat(queries), _flat(gallery)),
                (_standardised(queries), _standardised(gallery)),
            ]
            found = [pairwise_distances_argmin(*space) for space in spaces]
            right = [source[hit] == source[picks] for hit in found]
            timely = [ok & (np.abs(time[hit] - time[picks]) <= 0.5) for ok, hit in zip(right, found, strict=True)]
            scores.setdefault(edit, []).append(100 * np.mean(right + timely, axis=1))
    return scores


def tracing() -> str:
    header = [
        f"{what}, %: {who}"
        for what in ("Right clip", "Within 0.5 s")
        for who in ("`video`", "pixels", "standardised pixels")
    ]
    return markdown(
        ["Edit", *header],
        [
            [edit, spread([row[0] for row in rows]), *(f"{x:.1f}" for x in np.mean(rows, axis=0)[1:])]
            for edit, rows in traced("exact").items()
        ],
    )


def _flat(frames: Array) -> Array:
    return frames.reshape(len(frames), -1).astype(np.float32)


def _standardised(frames: Array) -> Array:
    centred = _flat(frames) - _flat(frames).mean(axis=1, keepdims=True)
    return centred / (centred.std(axis=1, keepdims=True) + 1e-6)


def _splice(clips: dict[str, Any], rng: np.random.Generator, fade: int) -> tuple[Array, Array, list[int]]:
    """Fourteen pieces of 50 to 75 frames from as many clips, six of them shown twice: frames, joins and order."""
    pieces = []
    for name in rng.permutation([name for name, clip in clips.items() if len(clip) >= 75 and not clip.cuts])[:14]:
        length = rng.integers(50, 76)
        start = rng.integers(len(clips[name]) - length + 1)
        pieces.append(clips[name].values[start : start + length].astype(np.float32))
    order = sorted([*range(len(pieces)), *range(6)])
    while any(a == b for a, b in pairwise(order)):
        rng.shuffle(order)
    frames, joins = pieces[order[0]], []
    for piece in (pieces[n] for n in order[1:]):
        kept, weight = len(frames) - fade, np.linspace(0, 1, fade + 2)[1:-1, None, None]
        joins.append(kept + fade // 2)
        frames = np.concatenate([frames[:kept], (1 - weight) * frames[kept:] + weight * piece[:fade], piece[fade:]])
    return frames.astype(np.uint8), np.array(joins), order


def _judged(starts: Array, groups: Array, joins: Array, order: list[int], length: int, tolerance: int) -> list[float]:
    """F1 of the joins, the share of repeats grouped together, and the share of other pairs of pieces that are."""
    found = (np.abs(starts[1:, None] - joins) <= tolerance).any(axis=0).sum()
    by_frame = np.repeat(groups, np.diff(starts, append=length))
    group = [np.bincount(piece).argmax() for piece in np.split(by_frame, joins)]
    same, together = np.array(
        [(order[i] == order[j], group[i] == group[j]) for i, j in combinations(range(len(order)), 2)]
    ).T
    return [2 * found / (len(joins) + len(starts) - 1), 100 * together[same].mean(), 100 * together[~same].mean()]


def splices(seeds: tuple[int, ...] = SEEDS) -> str:
    clips, scores = real_clips(128), {}
    for kind, fade in (("Hard cuts", 0), ("Dissolves of 12 frames", 12)):
        for seed in seeds:
            frames, joins, order = _splice(clips, np.random.default_rng(seed), fade)
            with scratch() as folder:
                store = slowsight.open(folder / "store")
                store.run(encode(folder / "spliced.mp4", frames, (128, 128)), seed=seed, report=False)
                table, stored = store.segments(), store.frames("spliced.mp4").load()
                (clip,) = store._corpus(None).clips
            pixels = _flat(stored.values)  # The same steps, and the same rule for the threshold.
            threshold = float(pixels.var(axis=0).sum())
            found = list(
                segments.split_clip(lambda part, rows=pixels: rows[part.start : part.stop], clip, threshold, 8)
            )
            results = {
                "`segments`": (table.start_frame.values, table.group.values),
                "Pixels": (
                    np.array([s.frames.start for s in found]),
                    segments.cluster_means(np.stack([s.mean for s in found]), threshold),
                ),
            }
            for name, result in results.items():
                scores.setdefault((kind, name), []).append(_judged(*result, joins, order, len(frames), 2 + fade // 2))
    rows = [
        [*key, *(spread(column, digits) for column, digits in zip(np.transpose(values), (2, 0, 1), strict=True))]
        for key, values in scores.items()
    ]
    return markdown(["Joins", "Method", "F1 of joins", "Repeats grouped, %", "Other pairs grouped, %"], rows)
