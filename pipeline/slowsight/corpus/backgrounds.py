"""Clips with their backgrounds removed, in memory or in a store."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.engines.threads import stop_if_cancelled
from slowsight.errors import SettingsError
from slowsight.fitting.footage import Frames
from slowsight.hierarchy import Array, background
from slowsight.settings.layers import in_frames
from slowsight.store.arrays import Writer, write_group
from slowsight.store.records import ClipRecord
from slowsight.store.shards import Reader
from slowsight.store.storage import Storage

Setting = bool | int | str


@dataclass(frozen=True)
class Foreground:
    """The frames of a clip of ``length``, less the best of its ``count`` backgrounds."""

    frames: Frames
    backgrounds: Frames
    length: int
    count: int

    def __getitem__(self, indices: Array, /) -> Array:
        return self.of(self.frames[indices], indices)

    def of(self, frames: Array, indices: Array) -> Array:
        """Other frames, taken as those of these moments."""
        needed, candidates = np.unique(background.nearby(indices, self.length, self.count), return_inverse=True)
        return background.remove(frames, self.backgrounds[needed], candidates)


def _count(name: str, frames: int, rate: float, setting: Setting) -> int:
    if setting is True or frames < background.LEAST_FRAMES:
        return 1
    if isinstance(setting, str) and not rate:
        raise SettingsError(f"A background window in seconds needs timestamps, and {name} has none. Give it in frames.")
    return background.windows(frames, in_frames(setting, rate))


def in_memory(frames: Array, setting: Setting, given: Array | None = None) -> Foreground:
    """With the ``given`` background, or else with those of the frames taken as one clip."""
    if given is not None:
        return Foreground(frames, given[None], len(frames), 1)
    count = _count("an array", len(frames), 0, setting)
    medians = np.stack([background.median(frames[some]) for some in background.samples(len(frames), count)])
    return Foreground(frames, medians, len(frames), count)


def _folder(clip: ClipRecord, count: int) -> str:
    return f"clips/{clip.key}/background{count}"


def stored(store: Storage, clip: ClipRecord, setting: Setting) -> Foreground:
    """With the backgrounds that `prepare` has written."""
    count = _count(clip.name, clip.frames, clip.rate, setting)
    medians = Reader(store.files, f"{_folder(clip, count)}/background", f"The background of {clip.name}")
    return Foreground(store.frames(clip), medians, clip.frames, count)


def prepare(store: Storage, clips: Sequence[ClipRecord], setting: Setting, engine: Engine) -> None:
    """Estimate the backgrounds that these clips lack."""
    if setting:
        counts = ((clip, _count(clip.name, clip.frames, clip.rate, setting)) for clip in clips)
        lacking = [(clip, n) for clip, n in counts if not store.files.read(f"{_folder(clip, n)}/zarr.json")]
        tasks = (Task(_estimate, store=store, clip=clip, count=count) for clip, count in lacking)
        engine.each(tasks, lambda _: None, len(lacking), "Backgrounds")


def _estimate(store: Storage, clip: ClipRecord, count: int) -> None:
    folder, frames = _folder(clip, count), store.frames(clip)
    writer = Writer.of(store.files, f"{folder}/background", ("window", "y", "x", "channel"), clip.shape, "uint8", count)
    medians = (background.median(frames[some]) for some in background.samples(clip.frames, count))
    for start in range(0, count, writer.shard_rows):
        stop_if_cancelled()
        writer.write(start, np.stack(list(islice(medians, writer.shard_rows))))
    writer.finish(count)
    write_group(store.files, folder)  # Written last, it is the completion record.
