"""The zones that hold for each clip."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.polygons import Zone
from slowsight.core.shapes import zone_from
from slowsight.core.text import short_list, suggestion
from slowsight.corpus.cameras import camera_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.per_corpus import once_per_listing
from slowsight.corpus.targets import WholeNames
from slowsight.corpus.within import scope
from slowsight.store.records import ClipRecord
from slowsight.store.zones import ZoneRule, ZoneTarget, zone_journal


class HeldZone(NamedTuple):
    """A zone of one clip, and the number of the rule that gave it."""

    zone: Zone
    rule: int


class AppliedZones(NamedTuple):
    """A store's rules, oldest first, and the zones that they leave each clip with, by the names of both."""

    rules: list[ZoneRule]
    by_clip: dict[str, dict[str, HeldZone]]


def zones_of(corpus: Corpus, clip: ClipRecord) -> dict[str, Zone]:
    """Return a clip's zones by name, in the order in which they were first given.

    This reads the records of all clips, once for each corpus. So a task should be sent the zones themselves.
    """
    return {name: held.zone for name, held in applied_zones(corpus).by_clip.get(clip.name, {}).items()}


def require_zones(corpus: Corpus, clips: Sequence[ClipRecord], names: Iterable[str]) -> None:
    """Raise unless each name is that of a zone of at least one of these clips."""
    known = list(dict.fromkeys(name for clip in clips for name in zones_of(corpus, clip)))
    for name in names:
        if name not in known:
            raise SettingsError(_unknown_zone(corpus, name, known))


def _unknown_zone(corpus: Corpus, name: str, known: list[str]) -> str:
    owners = [clip.name for clip in corpus.clips if name in zones_of(corpus, clip)]
    if owners:
        return (
            f"The zone {name!r:.60} is on {short_list(owners, 3)}, and on none of the clips that were asked about. "
            "`slowsight zones` lists where each zone is, and `slowsight add-zones` adds one."
        )
    if not known:
        return f"There is no zone {name!r:.60}, since these clips have no zones. Add some with `slowsight add-zones`."
    return f"There is no zone {name!r:.60}.{suggestion(name, known)} The zones are {short_list(known)}."


@once_per_listing
def applied_zones(corpus: Corpus) -> AppliedZones:
    rules = [rule for change in zone_journal(corpus.storage).entries() for rule in change.rules]
    return AppliedZones(rules, _outcome(corpus, rules))


def derived_without_zones(corpus: Corpus) -> dict[object, Any]:
    """Return the part of a corpus's ``derived`` that still holds after a change of zones."""
    derived = corpus.derived.copy()
    derived.pop(applied_zones, None)
    return derived


def zones_after(corpus: Corpus, added: Sequence[ZoneRule]) -> AppliedZones:
    """Return the zones as they would be after some more rules."""
    rules = [*applied_zones(corpus).rules, *added]
    return AppliedZones(rules, _outcome(corpus, rules))


def _outcome(corpus: Corpus, rules: list[ZoneRule]) -> dict[str, dict[str, HeldZone]]:
    targets = TargetClips(corpus)
    by_clip = defaultdict[str, dict[str, HeldZone]](dict)
    of_other_size = defaultdict[str, set[str]](set)  # By zone.
    for number, rule in enumerate(rules):
        for name, shape in rule.shapes.items():
            zone = None if shape is None else zone_from(name, shape)
            for clip in targets.of(rule.target):
                if zone is None:
                    by_clip[clip.name].pop(name, None)
                    of_other_size[name].discard(clip.name)
                elif rule.sizes and clip.reading.source_size not in (None, *rule.sizes):
                    of_other_size[name].add(clip.name)
                elif is_in_view(zone, clip):
                    by_clip[clip.name][name] = HeldZone(zone, number)

    for name, clips in of_other_size.items():
        lacking = sorted(clip for clip in clips if name not in by_clip[clip])
        if lacking:
            log.warning(
                "The zone %r was drawn on a picture of another size, so it does not hold for %s. "
                "Add it for those clips, or remove it from them.",
                name,
                short_list(lacking, 3),
            )
    return dict(by_clip)


def is_in_view(zone: Zone, clip: ClipRecord) -> bool:
    """Return whether any of a zone lies in the part of the picture that a clip shows, or that its subject is in."""
    box = clip.reading.arena or clip.reading.crop
    if box is None:
        return True
    top, left, height, width = box
    return zone.share_in(left, top, width, height) > 0


class TargetClips:
    """Finds the clips that targets mean today."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._found: dict[ZoneTarget, list[ClipRecord]] = {}

    @cached_property
    def names(self) -> WholeNames:
        return WholeNames(self._corpus)

    def of(self, target: ZoneTarget) -> list[ClipRecord]:
        if target not in self._found:
            self._found[target] = list({clip.name: clip for clip in self._find(target)}.values())
        return self._found[target]

    def _find(self, target: ZoneTarget) -> list[ClipRecord]:
        corpus = self._corpus
        if target.kind == "all":
            return corpus.clips
        if target.kind == "name":
            return self.names.clips([target.within])
        members = self.names.clips(target.members)
        if target.kind == "camera":
            cameras = {camera_of(corpus, clip).name: camera_of(corpus, clip) for clip in members}
            members = [clip for camera in cameras.values() for clip in camera.clips]
        return members + [frames.clip for frames in scope(corpus, corpus.clips, target.within, missing_ok=True)]
