"""The zones that hold for each clip."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from weakref import WeakKeyDictionary

from slowsight.core.errors import SettingsError
from slowsight.core.polygons import Zone
from slowsight.core.text import short_list, suggestion
from slowsight.corpus.cameras import cameras_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.targets import clips_by_whole_name
from slowsight.corpus.within import scope
from slowsight.store.records import ClipRecord
from slowsight.store.zones import ZoneChange, zone_journal

_READ: WeakKeyDictionary[Corpus, dict[str, dict[str, Zone]]] = WeakKeyDictionary()


def zones_of(corpus: Corpus, clip: ClipRecord) -> dict[str, Zone]:
    """Return a clip's zones by name, in the order in which they were first given.

    This reads the records of all clips, once for each corpus. So a task should be sent the zones themselves.
    """
    if corpus not in _READ:
        _READ[corpus] = _applied(corpus, zone_journal(corpus.storage).entries())
    return dict(_READ[corpus].get(clip.name, {}))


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
            "Add it to them with `slowsight add-zones`."
        )
    if not known:
        return f"There is no zone {name!r:.60}, since these clips have no zones. Add some with `slowsight add-zones`."
    return f"There is no zone {name!r:.60}.{suggestion(name, known) or f' The zones are {short_list(known)}.'}"


def _applied(corpus: Corpus, changes: list[ZoneChange]) -> dict[str, dict[str, Zone]]:
    if not changes:
        return {}
    named = clips_by_whole_name(corpus)
    by_clip = defaultdict[str, dict[str, Zone]](dict)
    for change in changes:
        clips = clips_of_change(corpus, change, named)
        for name, points in change.zones.items():
            zone = None if points is None else Zone(name, tuple(points))
            for clip in clips:
                if zone is None:
                    by_clip[clip.name].pop(name, None)
                elif clip.reading.source_size in change.sizes and is_in_view(zone, clip):
                    by_clip[clip.name][name] = zone
    return dict(by_clip)


def clips_of_change(corpus: Corpus, change: ZoneChange, named: Mapping[str, list[ClipRecord]]) -> list[ClipRecord]:
    """Return the clips that a change is for. ``named`` is from `clips_by_whole_name`."""
    if not (change.clips or change.cameras or change.patterns):
        return corpus.clips
    clips = [clip for name in change.clips for clip in named.get(name, ())]
    if change.cameras:
        members = set(change.cameras)
        for camera in cameras_of(corpus):
            if any(clip.name in members for clip in camera.clips):
                clips += camera.clips
    for pattern in change.patterns:
        with suppress(SettingsError):  # All that it matched may have been removed.
            clips += [frames.clip for frames in scope(corpus, corpus.clips, pattern)]
    return list({clip.name: clip for clip in clips}.values())


def is_in_view(zone: Zone, clip: ClipRecord) -> bool:
    """Return whether any of a zone lies in the part of the picture that a clip shows, or that its subject is in."""
    box = clip.reading.arena or clip.reading.crop
    if box is None:
        return True
    top, left, height, width = box
    return zone.share_in(left, top, width, height) > 0
