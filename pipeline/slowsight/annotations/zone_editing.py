"""Adding, removing and listing a store's zones."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import pandas as pd

from slowsight.annotations.reach import clips_by_text, lasting_pattern
from slowsight.annotations.upgrade import upgrade_labels
from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.polygons import Zone
from slowsight.core.shapes import shape_text, zone_from
from slowsight.core.text import short_list
from slowsight.corpus.cameras import cameras_named
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.targets import WholeNames
from slowsight.corpus.within import Within, names_in, scope
from slowsight.corpus.zones import TargetClips, applied_zones, is_in_view, require_zones
from slowsight.store.records import ClipRecord
from slowsight.store.zones import ZoneChange, ZoneRule, ZoneTarget, zone_journal

_NAME = re.compile(r"[^=\x00-\x1f\x7f\ud800-\udfff]{1,100}")
# `measure` has the columns NAME_seconds for these, as it has for each zone.
_TAKEN_NAMES = ("immobile", "freezing", "near", "facing", "following", "missing", "doubtful")
_LEAST_SHARE_INSIDE = 0.2  # Of a zone's area. A circle round a corner of the picture has a quarter of it inside.
_WHOLLY_INSIDE = 0.98  # A zone that was drawn along the picture's edge may stray this little.


class GivenZone(NamedTuple):
    """A zone as the user gave it. A ``shape`` of None removes it. ``place`` is its file and line, if it has any."""

    name: object
    shape: object
    within: Within
    place: str = ""


def add(corpus: Corpus, given: Sequence[GivenZone]) -> str:
    """Check zones, and store all of them or none. Return the name of the journal's entry."""
    if not given:
        raise SettingsError("No zone was given. Name at least one, with its shape.")
    finder = TargetClips(corpus)
    targets_of = cache(partial(targets_for, corpus, finder.names))
    rules: list[ZoneRule] = []
    for zone in given:
        try:
            rules += _rules(zone, targets_of(tuple(names_in(zone.within) or ())), finder)
        except SettingsError as error:
            raise SettingsError(f"{zone.place}: {error}" if zone.place else str(error)) from None
    _require_agreement(rules)
    return keep(corpus, rules)


def keep(corpus: Corpus, rules: list[ZoneRule]) -> str:
    """Store rules as one change, and return the name of the journal's entry."""
    upgrade_labels(corpus)
    return zone_journal(corpus.storage).append(ZoneChange(rules=rules))


def _rules(zone: GivenZone, targets: Sequence[ZoneTarget], finder: TargetClips) -> list[ZoneRule]:
    name = checked_name(zone.name)
    shape = None if zone.shape is None else shape_text(name, zone.shape)
    if shape:
        require_in_picture(zone_from(name, shape), [clip for target in targets for clip in finder.of(target)])
    rules = []
    for target in targets:
        sizes = {clip.reading.source_size for clip in finder.of(target) if clip.reading.source_size}
        rules.append(ZoneRule(target=target, shapes={name: shape}, sizes=sorted(sizes)))
    return rules


def remove(corpus: Corpus, names: Sequence[str], within: Within) -> None:
    """Take zones from some clips, or from all."""
    listed = set(zone_table(corpus)["zone"]) if within is None else set()
    clips = [frames.clip for frames in scope(corpus, corpus.clips, within)]
    require_zones(corpus, clips, [name for name in names if name not in listed])
    add(corpus, [GivenZone(name, None, within) for name in names])


def checked_name(given: object) -> str:
    name = unicodedata.normalize("NFC", str(given)).strip()
    if isinstance(given, bool) or not isinstance(given, str | int) or not _NAME.fullmatch(name):
        raise SettingsError(
            f"{given!r:.60} cannot name a zone. Use up to 100 letters, in quotes if need be, without =."
        )
    if name in _TAKEN_NAMES:
        raise SettingsError(f"{name!r} cannot name a zone, since `measure` has its own {name}_seconds. Choose another.")
    return name


def targets_for(corpus: Corpus, names: WholeNames, within: Within) -> list[ZoneTarget]:
    if not within:
        return [ZoneTarget(kind="all")]
    targets = []
    for text, clips in clips_by_text(corpus, names, within).items():
        targets += _targets_of(corpus, text, clips, tuple(names.of(clips)))
    return targets


def _targets_of(corpus: Corpus, text: str, clips: list[ClipRecord], members: tuple[str, ...]) -> list[ZoneTarget]:
    """Return what one text means as more clips arrive. Today it means these clips, which have these whole names."""
    is_one_source = len({corpus.source_of(clip).name for clip in clips}) == 1
    if is_one_source and corpus.names.matching(text):
        return [ZoneTarget(kind="name", within=name) for name in members]
    of_camera = [clip for camera in cameras_named(corpus, text.removeprefix("camera=")) for clip in camera.clips]
    if {clip.name for clip in of_camera} == {clip.name for clip in clips}:
        return [ZoneTarget(kind="camera", within=text, members=members)]
    if "=" in text:  # A clip leaves such a group when its metadata is corrected.
        return [ZoneTarget(kind="pattern", within=text)]
    return [ZoneTarget(kind="pattern", within=lasting_pattern(corpus, text), members=members)]


def require_in_picture(zone: Zone, clips: Sequence[ClipRecord]) -> None:
    if max(map(max, zone.points)) <= 1:
        raise SettingsError(
            f"The zone {zone.name!r} lies within one pixel. Give x and y in the source's pixels, and not as shares of "
            "the picture. `slowsight zones --picture zones.png` shows them."
        )
    examples = {clip.reading.source_size: clip.name for clip in clips if clip.reading.source_size}
    for (height, width), example in examples.items():
        share = zone.share_in(0, 0, width, height)
        picture = f"the picture of {example}, which is {width} wide and {height} high"
        if share < _LEAST_SHARE_INSIDE:
            where = "mostly outside" if share else "outside"
            choice = " If it is for other clips, name them with within." if len(examples) > 1 else ""
            raise SettingsError(
                f"The zone {zone.name!r} lies {where} {picture}. Give x and then y, in the source's pixels from its "
                f"top left corner.{choice} `slowsight zones --picture zones.png` shows them."
            )
        if share < _WHOLLY_INSIDE:
            log.warning("%.0f%% of the zone %r lies outside %s.", 100 * (1 - share), zone.name, picture)
    if clips and not any(is_in_view(zone, clip) for clip in clips):
        raise SettingsError(
            f"The zone {zone.name!r} lies outside the part of the picture that was kept of "
            f"{short_list([clip.name for clip in clips], 3)}. Count x and y from the corner of the whole picture, "
            "and not of a region or a crop."
        )


def _require_agreement(rules: Sequence[ZoneRule]) -> None:
    shapes: dict[tuple[ZoneTarget, str], str | None] = {}
    for rule in rules:
        for name, shape in rule.shapes.items():
            if shapes.setdefault((rule.target, name), shape) != shape:
                where = rule.target.within or "all clips"
                raise SettingsError(f"The zone {name!r} is given twice for {where}, with different shapes. Keep one.")


def zone_table(corpus: Corpus, clips: Sequence[ClipRecord] | None = None) -> pd.DataFrame:
    """Return the zones of these clips. By default, return all the rules that still matter, which `add` takes back."""
    rules, by_clip = applied_zones(corpus)
    holders = Counter(
        (held.rule, name)
        for clip in (corpus.clips if clips is None else clips)
        for name, held in by_clip.get(clip.name, {}).items()
    )
    rows = []
    for number, name in _standing(corpus, rules, holders) if clips is None else sorted(holders):
        shape = rules[number].shapes[name]
        points = [list(point) for point in zone_from(name, shape).points] if shape else []
        rows.append([name, rules[number].target.within, holders[number, name], shape or "none", points])
    return pd.DataFrame(rows, columns=["zone", "within", "clips", "shape", "points"]).astype({"clips": int})


def standing_rules(corpus: Corpus, name: str) -> list[ZoneRule]:
    """Return the rules for one name that still matter, oldest first, each with only that name's shape."""
    rules, by_clip = applied_zones(corpus)
    holders = Counter((held[name].rule, name) for held in by_clip.values() if name in held)
    standing = [rules[number] for number, zone in _standing(corpus, rules, holders) if zone == name]
    return [rule.model_copy(update={"shapes": {name: rule.shapes[name]}}) for rule in standing]


def _standing(
    corpus: Corpus, rules: Sequence[ZoneRule], holders: Mapping[tuple[int, str], int]
) -> list[tuple[int, str]]:
    """Return the number and zone of each rule that holds for a clip, may hold for a later one, or limits another."""
    finder = TargetClips(corpus)
    latest = {}  # By zone and target.
    for number, rule in enumerate(rules):
        for name in rule.shapes:
            latest[name, rule.target.kind, rule.target.within] = number

    standing = []
    listed_names = set()
    for number, rule in enumerate(rules):
        target = rule.target
        for name, shape in rule.shapes.items():
            is_replaced = max(latest[name, target.kind, target.within], latest.get((name, "all", ""), 0)) > number
            if shape is None:
                matters = not is_replaced and name in listed_names and bool(finder.of(target))
            else:
                matters = (number, name) in holders or (not is_replaced and target.kind != "name")
            if matters:
                standing.append((number, name))
                listed_names.add(name)
    return standing
