"""`Portion`: some frames of one clip, with all that a task needs to put them in a video."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from slowsight.core.errors import SettingsError
from slowsight.corpus.cameras import camera_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.wall_clock import started
from slowsight.corpus.zones import zones_of
from slowsight.output.rows import FootageRow
from slowsight.output.videos.lettering import warn_of_missing_fonts
from slowsight.output.videos.overlays import SCENERY, Cue, Overlay, cue_of
from slowsight.readers.recording import Box
from slowsight.store.records import ClipRecord, SourceRecord


@dataclass(frozen=True)
class Portion:
    frames: FrameRange
    source: SourceRecord
    box: Box | None  # The part of the source's picture to show. With None, it is the crop that follows a subject.
    overlay: Overlay | None
    is_still: bool = False  # Whether each frame is held, and not played.

    def part(self, frames: FrameRange) -> "Portion":
        """Return the portion for some of these frames, with only the cues that they need."""
        if self.overlay is None:
            return replace(self, frames=frames)
        cues = [cue for cue in self.overlay.cues if cue.start < frames.stop and frames.start < cue.stop]
        return replace(self, frames=frames, overlay=replace(self.overlay, cues=cues))


class Portions:
    """Makes the portions of one call to `save`, in the process that knows the cameras, zones and metadata."""

    def __init__(self, corpus: Corpus, whole: bool, shown: frozenset[str]) -> None:
        self._corpus = corpus
        self._whole = whole
        self._shown = shown
        self._subjects = defaultdict[str, list[ClipRecord]](list)
        for clip in corpus.clips:
            if clip.has_track:
                self._subjects[clip.recording].append(clip)

    def check(self, clips: Sequence[ClipRecord]) -> None:
        """Raise if something is to be drawn that none of these clips has."""
        needs_track = sorted(self._shown & {"track", "name"})
        if clips and needs_track and not any(self._subjects[clip.recording] for clip in clips):
            raise SettingsError(
                f"No clip in the table follows a subject, so there is no {needs_track[0]} to show. "
                "Ingest the sources with `follow` or `tracks`."
            )
        if clips and "zones" in self._shown and not any(zones_of(self._corpus, clip) for clip in clips):
            raise SettingsError("No clip in the table has zones to show. Add some with `slowsight add-zones`.")

    def box(self, clip: ClipRecord) -> Box | None:
        """Return the part of the source's picture that is shown for a clip, or None for its subject's crop."""
        if self._whole:
            return whole_box(clip)
        if clip.has_track and not self._shown & SCENERY:
            return None
        return clip.reading.arena or clip.reading.crop or whole_box(clip)

    def cue(self, row: FootageRow) -> Cue:
        clip = row.frame.clip
        is_among_others = clip.has_track and len(self._subjects_in_view(clip)) > 1
        return cue_of(row, str(clip.reading.subject) if is_among_others else "")

    def of(self, frames: FrameRange, cues: Sequence[Cue] = (), is_still: bool = False) -> Portion:
        clip = frames.clip
        overlay = self._overlay(clip, list(cues)) if self._shown else None
        return Portion(frames, self._corpus.source_of(clip), self.box(clip), overlay, is_still).part(frames)

    def _overlay(self, clip: ClipRecord, cues: list[Cue]) -> Overlay:
        shown = self._shown
        subjects = self._subjects_in_view(clip)
        if "label" in shown and clip.has_track and len(subjects) > 1:
            shown |= {"name"}  # A label names its subject, so the picture must say which subject that is.
        named = [(str(subject.reading.subject), subject) for subject in subjects if shown & {"track", "name"}]
        zones = list(zones_of(self._corpus, clip).values()) if "zones" in shown else []
        start = started(self._corpus, clip) if "clock" in shown else None
        return Overlay(shown, self._title(clip, start is not None), start, cues, named, zones)

    def _title(self, clip: ClipRecord, has_clock: bool) -> str:
        """Return the name that, with the time beside it, says where a frame is from."""
        if not clip.has_track:
            return camera_of(self._corpus, clip).name if has_clock else clip.name
        return clip.name if self.box(clip) is None else clip.recording

    def _subjects_in_view(self, clip: ClipRecord) -> list[ClipRecord]:
        box = self.box(clip)
        if box is None:
            return []
        return [subject for subject in self._subjects[clip.recording] if self.box(subject) == box]


def whole_box(clip: ClipRecord) -> Box:
    height, width = clip.reading.source_size or clip.shape[:2]
    return 0, 0, height, width


def shown_size(clip: ClipRecord, box: Box | None) -> tuple[float, float]:
    """Return the height and width, in square pixels, of a box of a clip's source or else of its subject's crop."""
    if box is None:
        crop_width = clip.reading.subject_width or clip.shape[1]
        return crop_width * clip.shape[0] / clip.shape[1], crop_width
    _, _, height, width = box
    return height, width * clip.reading.pixel_aspect


def check_lettering(portions: Iterable[Portion]) -> None:
    """Warn if any text that is to be drawn has letters that no font has."""
    texts: set[str] = set()
    for portion in portions:
        overlay = portion.overlay
        if overlay is None:
            continue
        texts.update(zone.name for zone in overlay.zones)
        if "clock" in overlay.shown:
            texts.add(overlay.title)
        if "label" in overlay.shown:
            texts.update(cue.text for cue in overlay.cues)
        if "name" in overlay.shown:
            texts.update(name for name, _ in overlay.subjects)
    warn_of_missing_fonts(texts)
