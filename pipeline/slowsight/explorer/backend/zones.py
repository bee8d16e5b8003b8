"""Drawing zones and the scale. Each change gives the name of its journal's entry, by which it can be undone."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from slowsight.annotations import metadata_editing, zone_editing, zone_revising
from slowsight.core.errors import SettingsError
from slowsight.core.shapes import shape_text, zone_from
from slowsight.core.tables.numbers import with_point
from slowsight.corpus.cameras import camera_of, cameras_named
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.metadata import px_per_cm
from slowsight.corpus.targets import WholeNames
from slowsight.corpus.zones import applied_zones, is_in_view
from slowsight.explorer.backend.held import HeldStore
from slowsight.store.records import ClipRecord

ReachKind = Literal["all", "camera", "listed", "file", "clip"]

_CM_IN_UNIT = {"mm": 0.1, "cm": 1.0, "m": 100.0}
_LENGTH = re.compile(r"(.*?)\s*(mm|cm|m)?")
# The library's advice on a faulty shape, which is for those who type its numbers.
_ADVICE_ON_NUMBERS = re.compile(r" (Give x and|Count x and|List its corners|Correct (them|one)|Give three or more).*")


class Reach(BaseModel):
    """The clips that a change is for, seen from the ``clip`` on whose picture it was drawn."""

    clip: str
    kind: ReachKind
    listed: list[str] = []


class _Reached(NamedTuple):
    """Some clips, and the ``within`` that means them."""

    clips: list[ClipRecord]
    within: list[str] | None


def clip_zones(corpus: Corpus, clip: ClipRecord) -> list[dict[str, Any]]:
    """Return the name, the shape as text, and the corners of each of a clip's zones."""
    rules, by_clip = applied_zones(corpus)
    return [
        {"name": name, "shape": rules[held.rule].shapes[name], "points": held.zone.points}
        for name, held in by_clip.get(clip.name, {}).items()
    ]


@contextmanager
def _advising_on_drawing() -> Iterator[None]:
    try:
        yield
    except SettingsError as error:
        raise SettingsError(_ADVICE_ON_NUMBERS.sub(" Move its handles, or draw it again.", str(error))) from None


class ZonesView:
    def __init__(self, store: HeldStore) -> None:
        self._store = store

    def about(self, clip: str) -> dict[str, Any]:
        """Return a clip's zones with the clips that share each, its scale, and the clips that a change can be for."""
        corpus = self._store.corpus()
        record = self._store.clip(clip)
        zones = clip_zones(corpus, record)
        for zone in zones:
            zone["clips"] = len(zone_revising.holders_of(corpus, zone["name"], zone["shape"]))
            zone["namesakes"] = len(zone_revising.holders_of(corpus, zone["name"])) - zone["clips"]
        elsewhere = Counter(name for held in applied_zones(corpus).by_clip.values() for name in held)
        for zone in zones:
            del elsewhere[zone["name"]]
        scale = px_per_cm(corpus, record)
        scales = [px_per_cm(corpus, other) for other in corpus.clips]
        return {
            "zones": zones,
            "elsewhere": list(elsewhere),
            "scale": {"pxPerCm": scale, "clips": scales.count(scale), "isAnySet": any(scales)},
            **self._reaches(corpus, record),
        }

    def _reaches(self, corpus: Corpus, clip: ClipRecord) -> dict[str, Any]:
        """Return the number of clips in each reach that has one size of picture and differs from the next smaller."""
        counts: dict[str, int] = {}
        for kind in ("clip", "file", "camera", "all"):
            clips = _reached(corpus, clip, kind).clips
            if _have_one_size(clips):
                counts[kind] = len(clips)
        camera = _camera_name(corpus, clip)
        has_camera = counts.get("camera", 0) > counts["file"]
        if not has_camera:
            counts.pop("camera", None)
        if counts["clip"] == counts["file"]:
            del counts["clip"]
        # Animals are mostly filmed in one arena, whereas each camera looks at another scene.
        usual = "camera" if has_camera else "file"
        if "all" in counts and (clip.has_track or counts["all"] == counts["file"]):
            usual = "all"
        positions = {_camera_name(corpus, found.clips[0]) for found in cameras_named(corpus, camera)}
        return {"reaches": counts, "camera": camera, "wasMoved": len(positions) > 1, "usual": usual}

    @_advising_on_drawing()
    def add(self, reach: Reach, name: str, shape: str, replace: bool = False) -> dict[str, Any]:
        """Give a zone to some clips. Without ``replace``, only count the clips that would lose one of this name."""
        corpus = self._store.corpus()
        clips, within = self._reached(reach)
        name = zone_editing.checked_name(name)
        zone = zone_from(name, shape_text(name, shape))
        reached = {clip.name for clip in clips if is_in_view(zone, clip)}
        if self._store.clip(reach.clip).name not in reached:
            raise SettingsError(
                "This zone lies outside this clip's part of the picture. Draw it inside the yellow box."
            )
        taken = sum(clip.name in reached for clip in zone_revising.holders_of(corpus, name))
        if taken and not replace:
            return {"taken": taken}
        return {"entry": zone_editing.add(corpus, [zone_editing.GivenZone(name, shape, within)])}

    @_advising_on_drawing()
    def reshape(self, name: str, old_shape: str, shape: str) -> dict[str, str]:
        return {"entry": zone_revising.reshape(self._store.corpus(), name, old_shape, shape)}

    def rename(self, name: str, new_name: str) -> dict[str, str]:
        return {"entry": zone_revising.rename(self._store.corpus(), name, new_name)}

    def remove(self, name: str, shape: str, reach: Reach | None = None) -> dict[str, str]:
        """Take a zone from some clips, or from all that have it in this shape."""
        corpus = self._store.corpus()
        if reach is None:
            return {"entry": zone_revising.withdraw(corpus, name, shape)}
        return {"entry": zone_revising.withdraw_from(corpus, name, shape, self._reached(reach).within)}

    @_advising_on_drawing()
    def set_scale(
        self, reach: Reach, ends: list[tuple[float, float]], length: str, unit: Literal["mm", "cm", "m"]
    ) -> dict[str, str]:
        """Set the scale from the two ends of a known length. A unit that is typed with the length comes first."""
        cm = _centimetres(length, unit)
        return {"entry": metadata_editing.add_scale(self._store.corpus(), ends, cm, self._reached(reach).within)}

    def _reached(self, reach: Reach) -> _Reached:
        corpus = self._store.corpus()
        if reach.kind != "listed":
            reached = _reached(corpus, self._store.clip(reach.clip), reach.kind)
        elif reach.clip in reach.listed:
            clips = [corpus.by_id[clip_id] for clip_id in reach.listed if clip_id in corpus.by_id]
            reached = _Reached(clips, WholeNames(corpus).of(clips))
        else:
            raise SettingsError("This clip is not among the listed clips. Open one of those, or clear the filter.")
        if not _have_one_size(reached.clips):
            raise SettingsError("The pictures of those clips differ in size, so no drawing fits all. Choose fewer.")
        return reached


def _reached(corpus: Corpus, clip: ClipRecord, kind: str) -> _Reached:
    if kind == "all":
        return _Reached(corpus.clips, None)
    if kind == "camera":
        name = _camera_name(corpus, clip)
        return _Reached([other for camera in cameras_named(corpus, name) for other in camera.clips], [f"camera={name}"])
    if kind == "clip":
        return _Reached([clip], [clip.name])
    return _Reached([other for other in corpus.clips if other.recording == clip.recording], [clip.recording])


def _camera_name(corpus: Corpus, clip: ClipRecord) -> str:
    """Return the name of a clip's camera, without the region or subject that the clip shows."""
    view = f":{clip.reading.view}" if clip.reading.view else ""
    return camera_of(corpus, clip).name.removesuffix(view)


def _have_one_size(clips: list[ClipRecord]) -> bool:
    return len({clip.reading.source_size for clip in clips}) == 1


def _centimetres(typed: str, unit: str) -> float:
    parts = _LENGTH.fullmatch(" ".join(typed.lower().split()))
    assert parts
    try:
        length = float(with_point(parts[1], None))
    except ValueError:
        length = math.nan
    if not 0 < length < math.inf:
        raise SettingsError("Type the length as a number above 0, such as 40 or 12.5, with no mark between thousands.")
    return length * _CM_IN_UNIT[parts[2] or unit]
