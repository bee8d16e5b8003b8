"""The sketch of a clip: `FINE`, `COARSE` and `MOTION`, nearly as they are, in a fraction of the time and the bytes.

Frames are counted into *cells* of about an eighth of a second, and cells into *groups*. The layers see only a few of
a group's frames, and the codes of the others are blended from those keys. Motion is summed over each
cell. A sketch is these arrays, each with a row for each group:

- ``weights``: each frame's weights on the keys
- ``fine`` and ``coarse``: the first key's vector
- ``fine steps`` and ``coarse steps``: the other keys' differences from that, in whole steps
- ``fine step`` and ``coarse step``: the size of each such key's step
- ``motion``: each cell's sum of `MOTION`, as levels
- ``amounts``: about how many pixels move in each frame, as levels

Any change to them needs a new `SKETCH_VERSION`.
"""

import math
from dataclasses import dataclass

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, frames_in, has_steady_rate
from slowsight.engines.threads import stop_if_cancelled
from slowsight.features import layers
from slowsight.features.key_frames import Keys, choose_keys
from slowsight.features.layers import COARSE, COARSE_LAYER, FINE, FINE_LAYER
from slowsight.hierarchy.device import HOST, Device, namespace
from slowsight.store.records import ClipRecord

Sketch = dict[str, Array]

PIECE_FRAMES = 6144  # A sketch is stored in pieces of this length, which is a multiple of that of every group.
_BLOCK_PIXELS = 1 << 21
_LEAST_BLOCK_GROUPS = 32
_MOST_STEPS = np.iinfo(np.int8).max


@dataclass(frozen=True)
class SketchRule:
    """How coarse a sketch is."""

    # Seconds in a cell. The windows of `descriptions` have cells of this length too.
    cell: float = 0.12
    # The most frames in a cell. A fast camera is there to show what is brief.
    most_in_cell: int = 4
    # Cells in a group.
    cells: int = 8
    # Keys a second.
    key_rate: float = 6
    # The most frames for each key.
    most_for_key: int = 5
    # The least motion above 0 that a level stands for.
    least_motion: float = 1e-5
    # Each of the 255 levels stands for this many times the motion of the one below.
    level_ratio: float = 1.09


SKETCH = SketchRule()

MOTION_OF_LEVEL = np.append(0, SKETCH.least_motion * SKETCH.level_ratio ** np.arange(255)).astype(np.float32)


def _is_video(clip: ClipRecord) -> bool:
    """Return whether a clip has a steady rate. In any other, a frame may have nothing to do with the next."""
    return clip.is_timed and has_steady_rate(clip)


def frames_in_cell(clip: ClipRecord) -> int:
    return min(frames_in(clip, SKETCH.cell), SKETCH.most_in_cell) if _is_video(clip) else 1


def frames_in_group(clip: ClipRecord) -> int:
    return SKETCH.cells * frames_in_cell(clip)


def _keys_in_group(clip: ClipRecord) -> int:
    group = frames_in_group(clip)
    if not _is_video(clip):
        return group
    keys = max(round(SKETCH.key_rate * group / clip.rate), group // SKETCH.most_for_key)
    return min(keys, group)


def sketch_of(
    corpus: Corpus, frames: FrameRange, device: Device = HOST, *, with_motion: bool = True, mirrored: bool = False
) -> Sketch:
    """Compute the sketch of a range of whole groups, or of its mirror image. The clip's last group may be short."""
    group = frames_in_group(frames.clip)
    margin = group * math.ceil(layers.longest_lag(frames.clip) / group) if with_motion else 0
    block_groups = max(_LEAST_BLOCK_GROUPS, _BLOCK_PIXELS // math.prod(corpus.model.shape) // group)
    blocks = []
    for block in frames.blocks(group * block_groups):
        stop_if_cancelled()
        wide = block.widened(margin)
        sketch = _sketch_block(corpus, wide, device, with_motion, mirrored)
        inner = block.rows_in(wide)
        groups = slice(inner.start // group, math.ceil(inner.stop / group))
        blocks.append({name: rows[groups] for name, rows in sketch.items()})
    return joined(blocks)


def joined(sketches: list[Sketch]) -> Sketch:
    """Return one sketch of the groups of several."""
    if len(sketches) == 1:
        return sketches[0]
    return {name: np.concatenate([sketch[name] for sketch in sketches]) for name in sketches[0]}


def _sketch_block(corpus: Corpus, frames: FrameRange, device: Device, with_motion: bool, mirrored: bool) -> Sketch:
    group = frames_in_group(frames.clip)
    # The last frame fills up a short group.
    rows = np.arange(math.ceil(len(frames) / group) * group).clip(max=len(frames) - 1).reshape(-1, group)
    pixels = corpus.frames(frames)
    keys = choose_keys(_embeddings(corpus, frames), pixels, rows, _keys_in_group(frames.clip))
    key_rows = np.take_along_axis(rows, keys.rows, axis=1).ravel()

    seen = layers.as_seen(corpus, frames.clip, pixels[key_rows], frames.start + key_rows, device)
    if mirrored:
        seen = namespace(seen).flip(seen, axis=2)
        pixels = pixels[:, :, ::-1]
    fine, coarse = layers.codes_of(corpus.model, seen, device)
    sketch = {"weights": keys.weights.astype(np.float16)}
    sketch |= _in_steps(FINE.name, FINE_LAYER.project(fine), keys)
    sketch |= _in_steps(COARSE.name, COARSE_LAYER.project(coarse), keys)
    if with_motion:
        sketch = _motion(frames, pixels, fine, keys, device) | sketch  # A pack's first array is the quickest to read.
    return sketch


def _embeddings(corpus: Corpus, frames: FrameRange) -> Array:
    """Return a row for each frame. A clip that gives labels or a query need not be embedded yet."""
    is_stored = corpus.storage.is_committed(corpus.embedding_item(frames.clip))
    return corpus.embedding(frames) if is_stored else corpus.compute(frames)


def _in_steps(name: str, vectors: Array, keys: Keys) -> Sketch:
    """Return the arrays of one layer, given a vector for each key."""
    by_group = vectors.reshape(*keys.rows.shape, -1)
    first = by_group[:, 0]
    differences = np.subtract(by_group[:, 1:], first[:, None], dtype=np.float32)
    step = np.maximum(np.abs(differences).max(axis=2), np.float32(1e-20)) / _MOST_STEPS
    steps = np.rint(differences / step[:, :, None]).astype(np.int8)
    return {name: first.copy(), f"{name} steps": steps, f"{name} step": step}


def arrays_for_vectors(name: str) -> list[str]:
    """Return the names of the arrays that `vectors` needs."""
    return ["weights", name, f"{name} steps", f"{name} step"]


def vectors(sketch: Sketch, name: str) -> Array:
    """Return the vectors of `FINE` or `COARSE` for every frame, as ``(group, frame, feature)``."""
    weights = sketch["weights"] * sketch[f"{name} step"][:, None]
    blended: Array = weights @ sketch[f"{name} steps"].astype(np.float32)
    blended += sketch[name].astype(np.float32)[:, None]
    return blended


def _motion(frames: FrameRange, pixels: Array, fine: Array, keys: Keys, device: Device) -> Sketch:
    """Return the arrays of motion. The change of the codes at a cell's middle frame stands for all its frames."""
    groups, group, _ = keys.weights.shape
    cell = frames_in_cell(frames.clip)
    starts = np.arange(0, groups * group, cell)
    lengths = (len(frames) - starts).clip(0, cell)
    middles = np.minimum(starts + lengths // 2, len(frames) - 1)
    codes = keys.weights_of_all @ fine.reshape(*keys.rows.shape, -1).astype(np.float32, copy=False)
    codes = codes.reshape(-1, *fine.shape[1:])
    changes = layers.code_changes(codes, frames, middles) * lengths[:, None].astype(np.float32)

    flow = np.pad(layers.flow_of(pixels, frames, device), ((0, groups * group - len(frames)), (0, 0)))
    sums = np.hstack([changes, flow.reshape(len(starts), cell, -1).sum(axis=1)])
    amounts = flow[:, -1] + flow[:, -2]
    return {"motion": _levels(sums).reshape(groups, SKETCH.cells, -1), "amounts": _levels(amounts).reshape(groups, -1)}


def _levels(motion: Array) -> Array:
    ratios = np.maximum(motion / SKETCH.least_motion, 1 / SKETCH.level_ratio)
    levels: Array = np.minimum(np.log(ratios) / math.log(SKETCH.level_ratio) + 1.5, 255).astype(np.uint8)
    return levels


def motion_of(levels: Array) -> Array:
    """Return the motion that some levels stand for."""
    return MOTION_OF_LEVEL.take(levels)
