"""The subjects that a question is about, and the tasks that go through them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.text import short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.metadata import px_per_cm
from slowsight.corpus.paths import subjects_by_arena
from slowsight.corpus.ranges import OPENING_FRAMES, FrameRange, ranges_by_name
from slowsight.corpus.zones import zones_of
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.engines.threads import stop_if_cancelled
from slowsight.questions.measures.animal import Animal, Setting
from slowsight.questions.measures.thresholds import Thresholds
from slowsight.questions.track import NO_TRACK_REMEDY, tracked_among
from slowsight.store.records import ClipRecord

T = TypeVar("T")
_Keywords = Mapping[str, Mapping[str, Any]]

_TASK_FRAMES = 500_000


def measurable(corpus: Corpus, ranges: Sequence[FrameRange]) -> list[FrameRange]:
    """Return the ranges of the clips that have a track. Say which do not, and raise if none does."""
    untracked = {frames.clip.name: frames.clip for frames in ranges if not frames.clip.has_track}
    if untracked:
        sentence = f"There is no track in {short_list(list(untracked))}"
        zones = list(dict.fromkeys(name for clip in untracked.values() for name in zones_of(corpus, clip)))
        if zones:
            sentence += f", so the time in {short_list(zones)} cannot be measured there"
            sentence += " (`events` with `zone` needs no track)"
        if not any(frames.clip.has_track for frames in ranges):
            raise SettingsError(f"{sentence}. {NO_TRACK_REMEDY}")
        log.warning("%s. Only the other clips are measured. %s", sentence, NO_TRACK_REMEDY)
    return tracked_among(ranges)


class Cohort:
    """The subjects in some ranges, with the others of their arenas."""

    def __init__(self, corpus: Corpus, ranges: Sequence[FrameRange], thresholds: Thresholds) -> None:
        self.corpus = corpus
        self.thresholds = thresholds
        ranges_of = ranges_by_name(ranges)
        self._arenas = [
            [_setting(corpus, clip, ranges_of.get(clip.name, [])) for clip in clips]
            for clips in subjects_by_arena(corpus.clips).values()
            if any(clip.name in ranges_of for clip in clips)
        ]
        asked = [setting for arena in self._arenas for setting in arena if setting.ranges]
        self.settings = sorted(asked, key=lambda setting: setting.clip.name)
        self._check_units()

    @property
    def has_company(self) -> bool:
        """Whether any subject shares its arena."""
        return any(len(arena) > 1 for arena in self._arenas)

    def without_scale(self) -> list[str]:
        return [setting.clip.name for setting in self.settings if not setting.px_per_cm]

    def without_times(self) -> list[str]:
        return [setting.clip.name for setting in self.settings if not setting.clip.is_timed]

    def each(self, engine: Engine, function: Callable[..., T], keywords: _Keywords | None = None) -> list[T]:
        """Return what a function gives for each of `settings`.

        It is called with the `Animal`, a list of the others in its arena, and any ``keywords`` under the clip's name.
        """
        keywords = keywords or {}
        tasks = []
        for arenas in self._batches():
            names = [setting.clip.name for arena in arenas for setting in arena if setting.ranges]
            calls = {name: partial(function, **keywords.get(name, {})) for name in names}
            tasks.append(Task(_measure, calls=calls, corpus=self.corpus, arenas=arenas, thresholds=self.thresholds))
        results: dict[str, T] = {}
        engine.each(tasks, results.update, len(tasks), "Measuring")
        return [results[setting.clip.name] for setting in self.settings]

    def _batches(self) -> Iterator[list[list[Setting]]]:
        batch = []
        frames = 0
        for arena in self._arenas:
            batch.append(arena)
            frames += sum(setting.clip.frames + OPENING_FRAMES for setting in arena)
            if frames >= _TASK_FRAMES:
                yield batch
                batch = []
                frames = 0
        if batch:
            yield batch

    def _check_units(self) -> None:
        """Raise if a threshold needs a scale that a clip lacks, or would mean centimetres here and pixels there."""
        unscaled = self.without_scale()
        if not unscaled:
            return
        for name, length in self.thresholds.lengths().items():
            if length.needs_scale(is_any_scaled=len(unscaled) < len(self.settings)):
                raise SettingsError(
                    f"{name} is in centimetres, but there is no scale for {short_list(unscaled)}. "
                    f"Add px_per_cm to the metadata, or give {name} in px or in bodies."
                )


def _setting(corpus: Corpus, clip: ClipRecord, ranges: list[FrameRange]) -> Setting:
    return Setting(clip, ranges, zones_of(corpus, clip), px_per_cm(corpus, clip))


def _measure(
    calls: Mapping[str, Callable[..., T]], corpus: Corpus, arenas: list[list[Setting]], thresholds: Thresholds
) -> dict[str, T]:
    results = {}
    for arena in arenas:
        stop_if_cancelled()
        animals = [Animal(corpus, setting, thresholds) for setting in arena]
        for animal in animals:
            name = animal.clip.name
            if name in calls:
                results[name] = calls[name](animal, [other for other in animals if other is not animal])
    return results
