"""Sharing a video evenly among cores that would otherwise be idle, by the length of its parts."""

import math
from dataclasses import dataclass

from slowsight.readers.recording import Workload


@dataclass(frozen=True)
class SharingRule:
    """When a video is divided, and when its parts are made shorter than a full shard."""

    # Source pixels. A part has at least this many to decode, about a quarter of a second's work, to repay its start.
    least_pixels: int = 1 << 28
    # Source frames. A part has at least this many, since it also decodes those back to the keyframe before it.
    least_frames: int = 384
    # Parts for each core. With this many full ones, idle cores at the end cost little. Full parts do not depend on the
    # number of cores, so a run that was stopped can use them again on any engine.
    plenty: int = 8
    # Parts. A video that is expected to fill fewer is read whole, without a pass over its packets.
    fewest: float = 1.5


SHARING = SharingRule()


def cores_for(size: int, total_size: int, slots: int) -> int:
    """Return the cores that are a file's due, by its share of all the bytes that are to be read."""
    return max(round(slots * size / max(total_size, 1)), 1)


def even_part_frames(work: Workload, cores: int, longest: int, step: int) -> int:
    """Return the stored frames in a part, so that each core gets as many parts. It is a multiple of ``step``.

    No part has more than ``longest``.

    Examples
    --------
    >>> even_part_frames(Workload(18_000, 18_000, 1280 * 720), cores=2, longest=4096, step=64)
    3008
    """
    full_parts = math.ceil(work.stored_frames / longest)
    if full_parts >= SHARING.plenty * cores:
        return longest
    least_frames = max(SHARING.least_pixels / max(work.frame_pixels, 1), SHARING.least_frames)
    parts = min(math.ceil(full_parts / cores) * cores, work.source_frames // least_frames)
    if parts < max(full_parts, 2):
        return longest
    return min(math.ceil(work.stored_frames / parts / step) * step, longest)
