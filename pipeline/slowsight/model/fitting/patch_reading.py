"""Reading patches of pixels from clips."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.remote import map_ahead
from slowsight.engines.threads import stop_if_cancelled
from slowsight.hierarchy.geometry import Window, crop
from slowsight.model.fitting.footage import Clip, Frames

# One read takes this many whole frames.
_FRAMES_AT_ONCE = 128
# A task has this many reads of remote clips under way. Each may hold a whole shard.
_REMOTE_READS_AT_ONCE = 8


class ClipPatches(NamedTuple):
    """The frame and the position of some patches of one clip."""

    frames: Frames
    is_remote: bool
    frame_indices: Array
    positions: Array

    @classmethod
    def of(cls, clip: Clip, frame_indices: Array, positions: Array) -> "ClipPatches":
        return cls(clip.frames, clip.is_remote, frame_indices, positions)


class _Read(NamedTuple):
    """Some frames of a clip, and the patches that lie in them."""

    frames: Frames
    distinct_frames: Array
    frame_of_patch: Array  # A place in `distinct_frames`.
    positions: Array
    patch_numbers: Array  # Each patch's place among all that were asked for.


def read_patches(clips: Sequence[ClipPatches], field: Window) -> Array:
    """Return the pixels of all the patches, in turn. Each frame is read once, and few frames are held at a time."""
    reads = list(_reads(clips))
    at_once = _REMOTE_READS_AT_ONCE if any(clip.is_remote for clip in clips) else 1
    parts = []
    for pixels in map_ahead(partial(_cut_out, field=field), reads, at_once):
        stop_if_cancelled()
        parts.append(pixels)

    count = sum(len(pixels) for pixels in parts)
    patches = np.empty((count, *parts[0].shape[1:]), parts[0].dtype)
    for read, pixels in zip(reads, parts, strict=True):
        patches[read.patch_numbers] = pixels
    return patches


def _reads(clips: Sequence[ClipPatches]) -> Iterator[_Read]:
    patches_before = 0
    for clip in clips:
        distinct_frames, frame_of_patch = np.unique(clip.frame_indices, return_inverse=True)
        for start in range(0, len(distinct_frames), _FRAMES_AT_ONCE):
            stop = start + _FRAMES_AT_ONCE
            inside = np.flatnonzero((start <= frame_of_patch) & (frame_of_patch < stop))
            yield _Read(
                frames=clip.frames,
                distinct_frames=distinct_frames[start:stop],
                frame_of_patch=frame_of_patch[inside] - start,
                positions=clip.positions[inside],
                patch_numbers=patches_before + inside,
            )
        patches_before += len(clip.positions)


def _cut_out(read: _Read, field: Window) -> Array:
    return crop(read.frames[read.distinct_frames], read.frame_of_patch, read.positions, field)
