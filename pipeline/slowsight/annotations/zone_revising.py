"""Changing a zone that clips already have. It stays with the clips that it was given for, and no other zone changes."""

from collections.abc import Mapping, Sequence

from slowsight.annotations.zone_editing import checked_name, keep, require_in_picture, standing_rules, targets_for
from slowsight.core.errors import SettingsError
from slowsight.core.shapes import shape_text, zone_from
from slowsight.core.text import short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.within import Within
from slowsight.corpus.zones import TargetClips, applied_zones, is_in_view, zones_after
from slowsight.store.records import ClipRecord
from slowsight.store.zones import ZoneRule, ZoneTarget

_ALL = ZoneTarget(kind="all")


def holders_of(corpus: Corpus, name: str, shape: str | None = None) -> list[ClipRecord]:
    """Return the clips that have a zone of this name, and of this shape if one is given."""
    shapes = _shapes_by_clip(corpus, name)
    return [clip for clip in corpus.clips if clip.name in shapes and shape in (None, shapes[clip.name])]


def reshape(corpus: Corpus, name: str, old_shape: str, shape: object) -> str:
    """Give a zone another shape wherever it has the old one. Return the name of the journal's entry."""
    holders = _required_holders(corpus, name, old_shape)
    new_shape = shape_text(name, shape)
    zone = zone_from(name, new_shape)
    require_in_picture(zone, holders)
    own, others = _own_and_other_rules(corpus, name, old_shape)
    wanted = _shapes_by_clip(corpus, name)
    for clip in holders:
        del wanted[clip.name]
    wanted |= {clip.name: new_shape for clip in holders if is_in_view(zone, clip)}
    rules = [rule.model_copy(update={"shapes": {name: new_shape}}) for rule in own]
    return _keep_with_outcome(corpus, rules + others, name, wanted)


def withdraw(corpus: Corpus, name: str, shape: str) -> str:
    """Remove a zone wherever it has this shape. Return the name of the journal's entry."""
    _required_holders(corpus, name, shape)
    own, others = _own_and_other_rules(corpus, name, shape)
    wanted = {clip: other for clip, other in _shapes_by_clip(corpus, name).items() if other != shape}
    rules = [ZoneRule(target=rule.target, shapes={name: None}) for rule in own]
    return _keep_with_outcome(corpus, rules + others, name, wanted)


def withdraw_from(corpus: Corpus, name: str, shape: str, within: Within) -> str:
    """Take a name's zone from some clips, but not from the regions that this shape does not reach into."""
    _required_holders(corpus, name, shape)
    finder = TargetClips(corpus)
    targets = targets_for(corpus, finder.names, within)
    zone = zone_from(name, shape)
    losing = {clip.name for target in targets for clip in finder.of(target) if is_in_view(zone, clip)}
    wanted = {clip: other for clip, other in _shapes_by_clip(corpus, name).items() if clip not in losing}
    rules = [ZoneRule(target=target, shapes={name: None}) for target in targets]
    return _keep_with_outcome(corpus, rules, name, wanted)


def rename(corpus: Corpus, name: str, given: str) -> str:
    """Rename a zone in all clips, whatever its shape in each. Return the name of the journal's entry."""
    holders = _required_holders(corpus, name, None)
    new_name = checked_name(given)
    taken = _shapes_by_clip(corpus, new_name)
    with_both = [clip.name for clip in holders if clip.name in taken]
    if with_both:
        raise SettingsError(f"There is already a zone {new_name!r} in {short_list(with_both, 3)}. Choose another name.")
    rules = [ZoneRule(target=_ALL, shapes={name: None})]
    for rule in standing_rules(corpus, name):
        rules.append(rule.model_copy(update={"shapes": {new_name: rule.shapes[name]}}))
    return _keep_with_outcome(corpus, rules, new_name, taken | _shapes_by_clip(corpus, name))


def _required_holders(corpus: Corpus, name: str, shape: str | None) -> list[ClipRecord]:
    holders = holders_of(corpus, name, shape)
    if not holders:
        raise SettingsError(f"The zone {name!r:.60} has been changed or removed meanwhile. Look at it again.")
    return holders


def _shapes_by_clip(corpus: Corpus, name: str, added: Sequence[ZoneRule] = ()) -> dict[str, str | None]:
    """Return the shape that a name has in each clip that has it, as it would be after some more rules."""
    rules, by_clip = zones_after(corpus, added) if added else applied_zones(corpus)
    return {clip: rules[held[name].rule].shapes[name] for clip, held in by_clip.items() if name in held}


def _own_and_other_rules(corpus: Corpus, name: str, shape: str) -> tuple[list[ZoneRule], list[ZoneRule]]:
    """Return the rules that give a zone this shape, and those that must follow them again for the clips to come.

    These are the later exceptions, and the zones of this name in other regions of the same picture.
    """
    finder = TargetClips(corpus)
    standing = standing_rules(corpus, name)
    own = [rule for rule in standing if rule.shapes[name] == shape]
    first = standing.index(own[0])
    shapes = _shapes_by_clip(corpus, name)
    shapes_in_reach = {shapes.get(clip.name) for rule in own for clip in finder.of(rule.target)} - {None}
    others = []
    for number, rule in enumerate(standing):
        covers_later_clips = rule.target.kind != "name" and rule.shapes[name] != shape
        if covers_later_clips and (number > first or rule.shapes[name] in shapes_in_reach):
            others.append(rule)
    return own, others


def _keep_with_outcome(corpus: Corpus, rules: list[ZoneRule], name: str, wanted: Mapping[str, str | None]) -> str:
    """Store rules, and after them a rule for each clip that they would leave with another shape than is wanted."""
    outcome = _shapes_by_clip(corpus, name, rules)
    clips_by_shape: dict[str | None, list[ClipRecord]] = {}
    for clip in corpus.clips:
        if outcome.get(clip.name) != wanted.get(clip.name):
            clips_by_shape.setdefault(wanted.get(clip.name), []).append(clip)
    names = TargetClips(corpus).names
    exceptions = []
    for shape, clips in clips_by_shape.items():
        sizes = sorted({clip.reading.source_size for clip in clips if clip.reading.source_size})
        targets = [ZoneTarget(kind="name", within=whole_name) for whole_name in names.of(clips)]
        exceptions += [ZoneRule(target=target, shapes={name: shape}, sizes=sizes) for target in targets]
    return keep(corpus, rules + exceptions)
