"""Read one clip, model or other item through, and say what is damaged. Each check can run on any worker."""

import re
from functools import partial

from pydantic import BaseModel

from slowsight.core.errors import DamagedStoreError
from slowsight.corpus import models
from slowsight.engines.threads import stop_if_cancelled
from slowsight.readers.survey import FrameDigest
from slowsight.store import index, kinds
from slowsight.store.audits import AuditRecord, AuditStep
from slowsight.store.cameras import Register
from slowsight.store.classifiers import ClassifierRecord
from slowsight.store.clip_folders import described_source
from slowsight.store.corrections import Correction
from slowsight.store.encoders import EncoderRecord, Piece
from slowsight.store.final_bouts import FinalBouts
from slowsight.store.kept_out import KeptOutChange
from slowsight.store.kinds import FRAMES, INDEX, MODEL, Item, Kind, Rebuild
from slowsight.store.label_list import ListChange
from slowsight.store.labels import Change
from slowsight.store.left_out import LeftOutChange
from slowsight.store.metadata import MetadataChange
from slowsight.store.named_labels import NamedChange
from slowsight.store.passed_doubts import PassedDoubt
from slowsight.store.records import ClipRecord, validated
from slowsight.store.shards import Reader
from slowsight.store.storage import Storage
from slowsight.store.zones import ZoneChange
from slowsight.upkeep import repair
from slowsight.upkeep.damage import RECORD, Damage, without_advice

# What the JSON files of these kinds must hold. Those of other kinds need only be objects that are not empty.
_FILE_TYPES: dict[Kind, type[BaseModel]] = {
    kinds.LABELS: Change,
    kinds.NAMED_LABELS: NamedChange,
    kinds.LABEL_LIST: ListChange,
    kinds.ZONES: ZoneChange,
    kinds.METADATA: MetadataChange,
    kinds.KEPT_OUT: KeptOutChange,
    kinds.LEFT_OUT: LeftOutChange,
    kinds.PASSED_DOUBTS: PassedDoubt,
    kinds.FINAL_BOUTS: FinalBouts,
    kinds.CLASSIFIER: ClassifierRecord,
    kinds.CORRECTIONS: Correction,
    kinds.CAMERAS: Register,
    kinds.ENCODER: EncoderRecord,
    kinds.AUDIT: AuditRecord,
    kinds.AUDIT_ANSWERS: AuditStep,
}


def check_model(storage: Storage, model: str) -> list[Damage]:
    """Check a model against its id."""
    try:
        _require_group(storage, MODEL.of(model=model))
        models.read(storage, model)
    except DamagedStoreError as error:
        return [Damage(MODEL.name, model, without_advice(error), partial(repair.withdraw_model, model=model))]
    return []


# Clips


def check_clip(storage: Storage, source: str, clip: ClipRecord, inner_kinds: list[Kind], settled: bool) -> list[Damage]:
    """Check a clip of the source of this name, and then the items of ``inner_kinds`` that lie in its folder."""
    if storage.is_committed(kinds.DROPPED.of(clip)):
        return _check_dropped(storage, source, clip)
    damage = _check_frames(storage, source, clip)
    if damage and damage.kind == FRAMES.name:
        return [damage]
    damages = [damage] if damage else []
    for kind in inner_kinds:
        for item in storage.find(kind, clip=clip.id, version=clip.version):
            damages += check_item(storage, item, clip, settled)
    return damages


def _check_frames(storage: Storage, source: str, clip: ClipRecord) -> Damage | None:
    """Compare a clip's frames with the three things that describe them.

    Those are its source's record, its group, and its arrays' metadata. Any two restore the third.
    """
    item = FRAMES.of(clip)
    described = _clip_in_group(storage, item)
    mismatch = _mismatch(clip, storage.frames(clip), storage.times(clip))
    if not mismatch:
        return None if described == clip else _undescribed(source, clip)

    if described and described != clip and _matches_stored_arrays(storage, described):
        reason = f"The record of {source} does not describe the frames of {clip.name}"
        return Damage(RECORD, clip.name, reason, partial(repair.correct_clip, source=source, clip=described))

    # These readers go by how the arrays were written, and not by their metadata.
    frames, times = (writer.reader(clip.frames, clip.name) for writer in repair.writers_of(storage, clip))
    if not _mismatch(clip, frames, times):
        return Damage(RECORD, clip.name, mismatch, partial(repair.describe_arrays, clip=clip))
    return Damage(FRAMES.name, clip.name, mismatch, repair.fix_for(item, clip))


def _check_dropped(storage: Storage, source: str, clip: ClipRecord) -> list[Damage]:
    """Check the times and the description of a clip whose frames were dropped."""
    item = FRAMES.of(clip)
    try:
        _read_through(storage.times(clip))
    except DamagedStoreError as error:
        return [Damage(FRAMES.name, clip.name, without_advice(error), repair.fix_for(item, clip))]
    return [] if _clip_in_group(storage, item) == clip else [_undescribed(source, clip)]


def _undescribed(source: str, clip: ClipRecord) -> Damage:
    reason = f"The description of {clip.name} is missing or damaged ({FRAMES.of(clip).group})"
    return Damage(RECORD, clip.name, reason, partial(repair.describe_clip, source=source, clip=clip))


def _clip_in_group(storage: Storage, item: Item) -> ClipRecord | None:
    """Return the clip that a folder of frames describes, or None if its group is missing or damaged."""
    try:
        _require_group(storage, item)
        return described_source(storage, item).clip
    except DamagedStoreError:
        return None


def _matches_stored_arrays(storage: Storage, clip: ClipRecord) -> bool:
    return not _mismatch(clip, storage.frames(clip), storage.times(clip))


def _mismatch(clip: ClipRecord, frames: Reader, times: Reader) -> str | None:
    """Return why these arrays are not the clip's, or None if they are."""
    digest = FrameDigest(clip.shape)
    try:
        for block in frames.blocks():
            stop_if_cancelled()
            digest.add(block)
        _read_through(times)
        if digest.text() == clip.digest and times.rows(clip.frames - 1)[0] == clip.seconds:
            return None
    except DamagedStoreError as error:
        return without_advice(error)
    return f"The frames of {clip.name} are not those that were ingested"


# Every other kind


def check_item(storage: Storage, item: Item, clip: ClipRecord | None, settled: bool) -> list[Damage]:
    """Check an item's data against its checksums, and then its record.

    ``clip`` is the clip that the item was made from, if it names one. ``settled`` says that no run is under way or was
    cut short, so that whole data should have a record.
    """
    kind = item.kind
    name = clip.name if clip else item.path
    is_committed = storage.is_committed(item)
    try:
        if kind.arrays and (is_committed or kind.record):
            _require_group(storage, item)
        _read_arrays(storage, item, clip, owner=f"The {kind.name} of {name}")
        _read_json_files(storage, item)
    except DamagedStoreError as error:
        # A run makes again what is not committed, but would not notice that it lacks data that comes from a source.
        if is_committed or kind.rebuild is Rebuild.FROM_SOURCE:
            return [Damage(kind.name, name, without_advice(error), repair.fix_for(item, clip))]
        return []

    if not is_committed and not settled:
        return []
    if is_committed and _has_sound_record(storage, item):
        return []
    state = "damaged" if is_committed else "missing"
    reason = f"The record of the {kind.name} of {name} is {state}"
    if kind == INDEX:  # Only its record says which clips it holds, so it must be built again.
        return [Damage(RECORD, name, reason, repair.fix_for(item, clip))]
    return [Damage(RECORD, name, reason, partial(repair.restore_record, item=item))]


def _has_sound_record(storage: Storage, item: Item) -> bool:
    if item.kind == INDEX:
        return index.read_part(storage, item) is not None
    return not item.record or storage.record(item) is not None


def _read_arrays(storage: Storage, item: Item, clip: ClipRecord | None, owner: str) -> None:
    if item.kind.is_pack:
        storage.pack(item, owner).arrays()
    length = _expected_length(storage, item, clip)
    for array in storage.array_names(item):
        _read_through(storage.reader(item, array, owner, length))


def _expected_length(storage: Storage, item: Item, clip: ClipRecord | None) -> int | None:
    """Return how many rows each of an item's arrays must have, if that is known."""
    if item.kind == INDEX:
        part = index.read_part(storage, item)
        return part.runs if part else None
    if item.kind == kinds.VECTORS:
        piece = Piece.of(item)
        return piece.stop - piece.start
    if clip and item.kind.row_per_frame:
        return clip.frames
    return None


def _read_json_files(storage: Storage, item: Item) -> None:
    """Raise if one of an item's JSON files does not hold what it should."""
    if not item.kind.files:
        return
    file_type = _FILE_TYPES.get(item.kind)
    for name in storage.files.names(item.path):
        if not name.endswith(".json") or not re.fullmatch(item.kind.files, name):
            continue
        content = storage.read_json(item, name)
        if not content or (file_type and validated(file_type, content) is None):
            raise storage.files.damaged(f"{item.path}/{name}")


def _require_group(storage: Storage, item: Item) -> None:
    match storage.files.read_object(item.group):
        case {"zarr_format": 3, "node_type": "group", "attributes": dict()}:
            return
    raise storage.files.damaged(item.group)


def _read_through(reader: Reader) -> None:
    """Read a whole array, which raises if a chunk is missing or fails its checksum."""
    for _ in reader.blocks():
        stop_if_cancelled()
