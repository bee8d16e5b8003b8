"""`Corpus`: the one way to read a store's footage."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.clock import GAPS, Clock
from slowsight.core.errors import FramesDroppedError, SettingsError, StoreError
from slowsight.core.logs import log
from slowsight.core.text import count, short_list
from slowsight.corpus import models
from slowsight.corpus.backgrounds import Backgrounds
from slowsight.corpus.names import ClipNames
from slowsight.corpus.ranges import FrameRange, survey_of
from slowsight.corpus.tracks import TrackReader, awaiting_sentence
from slowsight.engines.threads import in_turn, stop_if_cancelled
from slowsight.hierarchy.device import HOST
from slowsight.model.fitted import Model
from slowsight.model.fitting.footage import Clip, Frames, Stretch
from slowsight.model.fitting.foreground import computed_on
from slowsight.settings.fitting import FitSettings
from slowsight.settings.placement import device_here
from slowsight.store.arrays import read_short, rows_in
from slowsight.store.kinds import DROPPED, EMBEDDING, FRAMES, TRACK, Item
from slowsight.store.orphans import find_orphans
from slowsight.store.records import ClipRecord, SourceRecord
from slowsight.store.shards import WERE_DROPPED, Reader
from slowsight.store.storage import Storage
from slowsight.tracking.doubt import CONFIDENCE

_BLOCK_BYTES = 1 << 20  # Frames are embedded this many bytes at a time.
_LARGE_BLOCK_BYTES = 1 << 24  # A GPU takes more, and a remote store gives a whole shard for one request.
_OPEN_ARRAYS = 16
_KEPT_CLOCKS = 4


class Corpus:
    """A store's clips, and what one model makes of them. It never writes, and needs no lock.

    It keeps the list of clips that it first read. A task receives only its address and the
    model's id. Methods that take a `FrameRange` give all of its frames, or only those ``at`` the given frame
    numbers, in any order.
    """

    def __init__(self, storage: Storage, model_id: str | None = None) -> None:
        self.storage = storage
        self._model_id = model_id
        self._reader = lru_cache(_OPEN_ARRAYS)(storage.reader)
        self._clocks: dict[tuple[str, str], Clock] = {}
        # What `once_per_listing` keeps. Corpora with the same clips, zones and metadata may share it.
        self.derived: dict[object, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Corpus, (self.storage, self._model_id)

    @property
    def model_id(self) -> str:
        assert self._model_id, "this corpus was opened without a model"
        return self._model_id

    @cached_property
    def model(self) -> Model:
        return models.load(self.storage, self.model_id)

    # Clips

    @cached_property
    def sources(self) -> list[SourceRecord]:
        return self.storage.sources()

    @cached_property
    def names(self) -> ClipNames:
        return ClipNames(self.sources)

    @cached_property
    def clips(self) -> list[ClipRecord]:
        """Every clip, but those that are marked as damaged."""
        return [clip for source in self.sources if not source.damaged for clip in source.clips]

    def clip(self, name: str) -> ClipRecord:
        """Return the clip of this name, or the only one whose name ends in it or whose source lies at this path."""
        if not isinstance(name, str):
            raise SettingsError(f"A clip is asked for by its name, not by {name!r}. `store.clips` lists them.")
        source = self.storage.source(name)  # The usual case needs one record, and not all of them.
        if source and [clip.name for clip in source.clips] == [name]:
            return source.clips[0]
        return self.names.one(name)

    def source_of(self, clip: ClipRecord) -> SourceRecord:
        """Return the record of a clip's source without its clips, which makes it small enough to send to a task."""
        return self._source_by_clip[clip.name].model_copy(update={"clips": []})

    @cached_property
    def _source_by_clip(self) -> dict[str, SourceRecord]:
        return {clip.name: source for source in self.sources for clip in source.clips}

    def has_frames(self, clip: ClipRecord) -> bool:
        """Return whether a clip still has its frames and features, which `prune` may drop for their age."""
        return (clip.id, clip.version) not in self._dropped

    def clips_with_frames(self) -> list[ClipRecord]:
        return [clip for clip in self.clips if self.has_frames(clip)] if self._dropped else list(self.clips)

    def having_frames(self, ranges: Sequence[FrameRange], may_be_none: bool = False) -> list[FrameRange]:
        """Return the ranges whose clips have their frames, with a warning of the others. Raise if that leaves none."""
        if not self._dropped:
            return list(ranges)
        kept = [frames for frames in ranges if self.has_frames(frames.clip)]
        dropped = list(dict.fromkeys(frames.clip.name for frames in ranges if not self.has_frames(frames.clip)))
        if dropped and not (kept or may_be_none):
            raise FramesDroppedError(f"{short_list(dropped, 3)} cannot be used. {WERE_DROPPED}")
        if dropped:
            log.warning("Left out: %s. %s", short_list(dropped, 3), WERE_DROPPED)
        return kept

    @cached_property
    def _dropped(self) -> set[tuple[str, ...]]:
        return self.storage.clip_versions(DROPPED)

    def left_out(self) -> list[str]:
        """Return a sentence on each kind of stored clip that `clips` leaves out."""
        damaged = [clip.name for source in self.sources if source.damaged for clip in source.clips]
        lost = [source.name for source in find_orphans(self.storage, self.sources, quick=True).lost]
        sentences = []
        if damaged:
            sentences.append(
                f"Left out, as damaged: {short_list(damaged)}. Run `slowsight run` with the source, or "
                f"put the damaged files "
                "back and run `slowsight verify --repair`."
            )
        if lost:
            sentences.append(f"Left out, for lack of a record: {short_list(lost)}. Run `slowsight verify --repair`.")
        return sentences

    def usable_clips(self) -> list[ClipRecord]:
        """Return `clips`, with a warning if any are left out, or have crops that are out of date."""
        for sentence in self.left_out():
            log.warning("%s", sentence)
        if self.awaiting_crops:
            log.warning("%s", awaiting_sentence(self.awaiting_crops))
        return self.clips

    @cached_property
    def awaiting_crops(self) -> list[ClipRecord]:
        """The clips whose crops were cut before the latest change to their corrections."""
        return [clip for clip in self.clips if clip.has_track and self.tracks.awaits_crops(clip)]

    def clips_by_embedding(self, layer: int = -1) -> tuple[list[ClipRecord], list[ClipRecord]]:
        """Return the clips that have a stored embedding at a layer, and those that have frames and lack one."""
        versions = self.storage.clip_versions(EMBEDDING, model=self.model_id, layer=str(self.model.depth(layer)))
        self._check_shapes(self.clips)
        ready = []
        lacking = []
        for clip in self.clips_with_frames():
            if (clip.id, clip.version) in versions:
                ready.append(clip)
            else:
                lacking.append(clip)
        return ready, lacking

    def embedded_clips(self, with_dropped: bool = False) -> list[ClipRecord]:
        """Return the clips that questions can use, with a warning if any are left out.

        ``with_dropped`` adds the clips that have lost their frames, for a caller that deals with those itself.
        """
        self.usable_clips()
        ready, lacking = self.clips_by_embedding()
        if self._dropped and with_dropped:
            unembedded = {clip.name for clip in lacking}
            ready = [clip for clip in self.clips if clip.name not in unembedded]
        elif self._dropped:
            self.having_frames([FrameRange.whole(clip) for clip in self.clips])
        if not ready and not lacking:
            raise StoreError(f"{self.storage.address} has no clips to use. Ingest some video first.")
        if not ready:
            raise StoreError(f"This store is not yet embedded by model {self.model_id}. Run `slowsight embed` first.")
        if lacking:
            log.warning("Left out, for lack of an embedding: %s. Run `slowsight embed`.", count(len(lacking), "clip"))
        return self._without_stale_crops(ready)

    def _without_stale_crops(self, clips: list[ClipRecord]) -> list[ClipRecord]:
        stale_names = {clip.name for clip in self.awaiting_crops}
        current = [clip for clip in clips if clip.name not in stale_names]
        if not current:
            raise StoreError(awaiting_sentence(self.awaiting_crops))
        if stale_names:
            log.warning("Left out until then: %s.", count(len(clips) - len(current), "clip"))
        return current

    def _check_shapes(self, clips: list[ClipRecord]) -> None:
        for clip in clips:
            if clip.shape != self.model.shape:
                raise StoreError(
                    f"Model {self.model_id} takes frames of (y, x, channel) = {self.model.shape}, but those of "
                    f"{clip.name} are {clip.shape}. Run `slowsight run --refit`."
                )

    # Frames and embeddings

    def times(self, frames: FrameRange, at: Array | None = None) -> Array:
        """Return seconds from the clip's first frame."""
        return _read(self.array(frames.clip, FRAMES.of(frames.clip), "time"), frames, at)

    def clock(self, clip: ClipRecord) -> Clock:
        """Return the clock of a whole clip. The last few are kept."""
        key = clip.id, clip.version
        clock = self._clocks.get(key)
        if clock is None:
            clock = self.clock_over(FrameRange.whole(clip))
            # The dict is replaced and not changed, since several threads may be here at once.
            newest = [*self._clocks.items(), (key, clock)][-_KEPT_CLOCKS:]
            self._clocks = dict(newest)
        return clock

    def clock_over(self, frames: FrameRange) -> Clock:
        """Return the clock of a range, whose frames it numbers from 0. Only the times near the range are read."""
        wide = frames.widened(GAPS.steady_steps + 1)
        clock = Clock.from_times(self.times(wide), timed=frames.clip.is_timed)
        return clock.part(frames.start - wide.start, frames.stop - wide.start)

    def around(self, clip: ClipRecord, frame: int, seconds: float) -> FrameRange:
        """Return about this many seconds of footage around a frame, as `Clock.around` gives them."""
        return FrameRange(clip, *self.clock(clip).around(frame, seconds))

    def frames(self, frames: FrameRange, at: Array | None = None) -> Array:
        """Return stored frames: ``(n, y, x, channel)`` in uint8."""
        return _read(self.array(frames.clip, FRAMES.of(frames.clip), "frames"), frames, at)

    @cached_property
    def tracks(self) -> TrackReader:
        return TrackReader(self)

    def track(self, frames: FrameRange, at: Array | None = None) -> Array:
        """Return a subject's x, y, length and heading, ``(n, 4)``, as corrected. They are NaN where not found."""
        if self.tracks.is_corrected(frames.clip):
            return _read(self.tracks.corrected(frames.clip).poses, frames, at)
        return _read(self.array(frames.clip, TRACK.of(frames.clip), "track"), frames, at)

    def confidence(self, frames: FrameRange) -> Array:
        """Return how far a track can be trusted in each frame, from 0 to 1. It is 0 where the subject is not found."""
        return self.verdicts(frames)[:, CONFIDENCE]

    def verdicts(self, frames: FrameRange) -> Array:
        """Return each frame's confidence, and its reason for doubt as a place in `REASONS`: ``(n, 2)``."""
        return self.tracks.verdicts(frames)

    def nodes(self, frames: FrameRange) -> Array:
        """Return the x, y and likelihood of the nodes that ``clip.reading.nodes`` names: ``(n, node, 3)``.

        The x and y are NaN where a node is unseen, and the likelihood is NaN where the track file gives none.
        """
        return self.tracks.nodes(frames)

    def pixel_change(self, frames: FrameRange) -> Array:
        """Return the share of a subject's picture that changes in each frame, or NaN where no crop shows it."""
        return self.tracks.pixel_change(frames)

    def corrections_stamp(self, clip: ClipRecord) -> str:
        """Return a hash of the corrections to a subject and those followed with it, or nothing if there are none."""
        return self.tracks.stamp(clip)

    def seen(self, frames: FrameRange, at: Array | None = None) -> Array:
        """Return frames as the model sees them, which may be without their background."""
        return _read(self.footage(frames).clip.frames, frames, at)

    def seen_as_if_at(self, pixels: Array, clip: ClipRecord, frame: int) -> Array:
        """Return an outside picture without the background that a clip has at one of its frames."""
        seen: Array = self.backgrounds(clip).removed().of(pixels[None], np.array([frame]))[0]
        return seen

    def backgrounds(self, clip: ClipRecord) -> Backgrounds:
        """Return the backgrounds that the model removes from a clip."""
        setting = self.model.resolved.applied_background
        assert setting, "this model keeps backgrounds"
        return Backgrounds.of(self.storage, clip, setting)

    def footage(self, frames: FrameRange, settings: FitSettings | None = None) -> Stretch:
        """Return a range in the form that fitting takes, as the model sees it or as one with these settings would."""
        clip = frames.clip
        if settings is None:
            self._check_shapes([clip])
            settings = self.model.resolved
        setting = settings.applied_background
        pixels = Backgrounds.of(self.storage, clip, setting).removed() if setting else self.storage.frames(clip)
        whole = Clip(clip.name, pixels, survey_of(clip), clip.rate, clip.has_track, not self.storage.files.local)
        return Stretch(whole, frames.start, frames.stop)

    def as_filmed(self, clips: Sequence[ClipRecord]) -> list[Clip]:
        """Return clips in the form that fitting takes, with their backgrounds."""
        with_backgrounds = FitSettings(background=False)
        return [self.footage(FrameRange.whole(clip), with_backgrounds).clip for clip in clips]

    def embedding_item(self, clip: ClipRecord, layer: int = -1) -> Item:
        return EMBEDDING.of(clip, model=self.model_id, layer=self.model.depth(layer))

    def require_embedded(self, clip: ClipRecord, layer: int = -1) -> None:
        """Raise unless `embedding` can give this layer of a clip."""
        self.tracks.require_crops(clip)
        self._check_shapes([clip])
        self.having_frames([FrameRange.whole(clip)])
        if not any(self.storage.is_committed(self.embedding_item(clip, stored)) for stored in (layer, -1)):
            raise StoreError(
                f"{clip.name} is not yet embedded by model {self.model_id}. "
                f"Run `slowsight embed --model {self.model_id}`."
            )

    def embedding(self, frames: FrameRange, at: Array | None = None, *, layer: int = -1) -> Array:
        """Return the embedding of an embedded clip. A lower layer that is not stored is computed."""
        item = self.embedding_item(frames.clip, layer)
        if layer in (-1, len(self.model.plans)) or self.storage.is_committed(item):
            return _read(self.array(frames.clip, item, "embedding"), frames, at)
        if at is None:
            return self.compute(frames, layer)
        return self.model.embed(self.seen(frames, at), layer)

    def embeddings(self, ranges: Sequence[FrameRange]) -> Array:
        """Return the embeddings of several ranges in turn. For short clips that is far faster than one at a time."""
        files = self.storage.files
        row_bytes = self.model.features * np.dtype(np.float32).itemsize
        # Making an item for each clip would be slow, so its id and version are filled into one path.
        template = EMBEDDING.of(clip="{0}", version="{1}", model=self.model_id, layer=self.model.depth(-1)).path

        def content_of(frames: FrameRange) -> memoryview:
            clip = frames.clip
            whole = read_short(files, template.format(clip.id, clip.version) + "/embedding", clip.frames, row_bytes)
            if whole:
                return whole[row_bytes * frames.start : row_bytes * frames.stop]
            return memoryview(self.embedding(frames).tobytes())

        codes = np.empty((sum(map(len, ranges)), self.model.features), np.float32)
        start = 0
        # Each file is let go once it is copied. Freeing them all at once makes the allocator give back its pages.
        with in_turn(), codes.data.cast("B") as code_bytes:
            for content in files.each(content_of, ranges):
                stop = start + len(content)
                code_bytes[start:stop] = content
                start = stop
        return codes

    def compute(self, frames: FrameRange, layer: int = -1, device: str = "cpu") -> Array:
        """Compute the embedding from the stored frames."""
        here = device_here(device)
        pixels = computed_on(here, self.footage(frames).clip.frames)
        block_bytes = _BLOCK_BYTES if here is HOST and self.storage.files.local else _LARGE_BLOCK_BYTES
        codes = []
        for block in frames.blocks(rows_in(block_bytes, math.prod(self.model.shape))):
            stop_if_cancelled()
            codes.append(self.model.embed(_read(pixels, block, None), layer, here))
        return np.concatenate(codes)

    def array(self, clip: ClipRecord, item: Item, name: str) -> Reader:
        """Return one of an item's arrays, which has a row for each frame."""
        title = "clip" if item.kind is FRAMES else f"{item.kind.name} of"
        return self._reader(item, name, f"The {title} {clip.name}", clip.frames)


def _read(rows: Frames, frames: FrameRange, at: Array | None) -> Array:
    """Return the rows of a range's frames, or only those at some frame numbers in it."""
    if at is None:
        if isinstance(rows, Reader):
            return rows.rows(frames.start, frames.stop)
        return rows[np.arange(frames.start, frames.stop)]
    needed, places = np.unique(at, return_inverse=True)
    if len(needed) and not frames.start <= needed[0] <= needed[-1] < frames.stop:
        raise IndexError(f"Frames {needed[0]} to {needed[-1]} leave the range {frames.start}-{frames.stop}.")
    picked: Array = rows[needed][places]
    return picked
