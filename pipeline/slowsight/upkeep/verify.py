"""Check a store's records, read all the data that they name, kind by kind, and say what is damaged."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from slowsight.core.logs import log
from slowsight.core.remote import map_ahead
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.store import kinds
from slowsight.store.kinds import EMBEDDING, FRAMES, MODEL, TRACK, Item, Kind, Rebuild
from slowsight.store.records import ClipRecord, SourceRecord
from slowsight.store.storage import Storage
from slowsight.upkeep import repair
from slowsight.upkeep.checks import check_clip, check_item, check_model
from slowsight.upkeep.damage import Damage, apply_fixes
from slowsight.upkeep.encoders import spent_vectors
from slowsight.upkeep.records import damaged_records, named_models

_TASK_VALUES = 1 << 24  # A task checks clips until their frames have this many values, or what is made from them.
_TASK_CHECKS = 64


class _Check(NamedTuple):
    """One thing to read through, and the clip that it is or was made from."""

    run: Callable[[Storage], list[Damage]]
    clip: ClipRecord | None

    @property
    def values(self) -> int:
        """The values in the clip's frames. What names no clip may be large."""
        return self.clip.frames * math.prod(self.clip.shape) if self.clip else _TASK_VALUES


class _Findings(NamedTuple):
    """What one step found, and how many things of each sort it checked."""

    damages: list[Damage]
    checked: dict[str, int]


def verify(storage: Storage, engine: Engine, fix: bool) -> dict[str, Any]:
    """Check the records, then the clips, then the rest, and return what is damaged as JSON values.

    With ``fix``, each step relies on the repairs before it.
    """
    damages: list[Damage] = []
    checked: dict[str, int] = {}
    for step in (_verify_records, _verify_clips, _verify_the_rest):
        findings = step(storage, engine)
        damages += findings.damages
        checked |= findings.checked
        if fix:
            apply_fixes(storage, findings.damages)
    if fix:
        storage.write_groups()

    for source in _wrongly_marked(storage, damages):
        if fix:
            repair.unmark_damaged(storage, source)
            log.info("%s is whole again, and no longer marked as damaged.", source.name)
        else:
            log.warning("%s is marked as damaged, but is whole again. Run `slowsight verify --repair`.", source.name)
    return {
        "checked": checked,
        "damaged": [{"kind": damage.kind, "name": damage.name, "reason": damage.reason} for damage in damages],
        "marked": fix and bool(damages),
    }


def _verify_records(storage: Storage, _: Engine) -> _Findings:
    return _Findings(damaged_records(storage), checked={})


def _verify_clips(storage: Storage, engine: Engine) -> _Findings:
    sources = storage.source_records().sound
    settled = _is_settled(storage)
    inner_kinds = [kind for kind in _item_kinds() if kind.inside_clip]
    checks = [
        _Check(partial(check_clip, source=source.name, clip=clip, inner_kinds=inner_kinds, settled=settled), clip)
        for source in sources
        for clip in source.clips
    ]
    return _Findings(_run_checks(storage, engine, checks, "Verifying clips"), {"clips": len(checks)})


def _verify_the_rest(storage: Storage, engine: Engine) -> _Findings:
    clips = {clip.id: clip for source in storage.source_records().sound for clip in source.clips}
    model_ids = sorted(storage.model_records().sound.keys() | named_models(storage))
    settled = _is_settled(storage)
    items = _items_in_use(storage, clips, model_ids)
    embeddings = storage.recorded(EMBEDDING).intersection(items)

    checks = [_Check(partial(check_model, model=model), None) for model in model_ids]
    for item in items:
        clip = clips.get(item.clip or "")
        checks.append(_Check(partial(check_item, item=item, clip=clip, settled=settled), clip))
    damages = _run_checks(storage, engine, checks, "Verifying the rest")
    return _Findings(damages, {"models": len(model_ids), "embeddings": len(embeddings)})


def _run_checks(storage: Storage, engine: Engine, checks: list[_Check], label: str) -> list[Damage]:
    batches = list(_batches(checks))
    damages: list[Damage] = []
    engine.each(
        (Task(_check_all, storage=storage, checks=batch) for batch in batches), damages.extend, len(batches), label
    )
    return sorted(damages, key=lambda damage: (damage.kind, damage.name, damage.reason))


def _batches(checks: list[_Check]) -> Iterator[list[_Check]]:
    """Yield the checks in groups that are each worth a task. A large one is alone."""
    batch: list[_Check] = []
    values = 0
    for check in checks:
        if batch and (values + check.values > _TASK_VALUES or len(batch) == _TASK_CHECKS):
            yield batch
            batch = []
            values = 0
        batch.append(check)
        values += check.values
    if batch:
        yield batch


def _check_all(storage: Storage, checks: list[_Check]) -> list[Damage]:
    at_once = min(storage.files.at_once, len(checks))  # A large check stays on this thread, where it can be cancelled.
    found = map_ahead(lambda check: check.run(storage), checks, at_once)
    return [damage for damages in found for damage in damages]


def _is_settled(storage: Storage) -> bool:
    """Return whether no run is under way or was cut short, so that whole data should have a record."""
    return not storage.was_cut_short("score", "fit", "embed", "index", "encode")


def _item_kinds() -> list[Kind]:
    """Return the kinds that `check_item` reads. Frames and models are checked against their hashes instead."""
    checked = []
    for kind in kinds.KINDS:
        if kind in (FRAMES, MODEL) or kind.rebuild is Rebuild.NOT_NEEDED:
            continue
        if kind.arrays or kind.files or kind.is_pack:
            checked.append(kind)
    return checked


def _items_in_use(storage: Storage, clips: dict[str, ClipRecord], model_ids: list[str]) -> list[Item]:
    """Return the items outside the clips' folders that should be whole. ``clips`` are by id."""
    stored = storage.find_all(kind for kind in _item_kinds() if not kind.inside_clip)
    items = [item for item in stored if _is_in_use(item, clips, model_ids)]
    dropped = storage.clip_versions(kinds.DROPPED)  # An interrupted `prune` may have left parts of their features.
    items = [item for item in items if not (item.kind.ages and (item.clip, item.version) in dropped)]
    spent = spent_vectors(storage)
    items = [item for item in items if item not in spent]
    # A subject's track must be there, so it is checked even if there is no trace of it.
    tracks = {TRACK.of(clip) for clip in clips.values() if clip.has_track}
    items += tracks.difference(items)
    return items


def _is_in_use(item: Item, clips: dict[str, ClipRecord], model_ids: list[str]) -> bool:
    """Return whether an item is the user's work, or is made from a present clip and model."""
    if item.kind.rebuild is Rebuild.NEVER:
        return True
    if item.model is not None and item.model not in model_ids:
        return False
    if item.clip is None:
        return True
    return item.clip in clips and item.version in (None, clips[item.clip].version)


def _wrongly_marked(storage: Storage, damages: list[Damage]) -> list[SourceRecord]:
    """Return the sources that are marked as damaged, although all that came from them has just been read."""
    kinds_from_source = {kind.name for kind in kinds.KINDS if kind.rebuild is Rebuild.FROM_SOURCE}
    damaged_clips = {damage.name for damage in damages if damage.kind in kinds_from_source}
    marked = [source for source in storage.source_records().sound if source.damaged]
    return [source for source in marked if damaged_clips.isdisjoint(clip.name for clip in source.clips)]
