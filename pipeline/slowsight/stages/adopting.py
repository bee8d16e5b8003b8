"""Taking a model from elsewhere into a store, with the classifiers that were learned with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from slowsight.core.errors import SettingsError, StoreError
from slowsight.core.logs import log
from slowsight.core.text import short_list, suggestion
from slowsight.core.urls import file_system
from slowsight.corpus import models
from slowsight.model import file as model_file
from slowsight.model.fitted import Model
from slowsight.settings.config import Config
from slowsight.stages.fit import disagreement, store_model
from slowsight.store import classifiers
from slowsight.store.classifiers import ClassifierRecord
from slowsight.store.records import FROM_ELSEWHERE, Pointer, validated
from slowsight.store.storage import Storage


@dataclass(frozen=True)
class GivenModel:
    """A model that the user named, with the classifiers that come with it. ``origin`` is what messages call it."""

    model: Model
    origin: str
    classifiers: Sequence[ClassifierRecord] = ()


# Reading


def named(storage: Storage, name: str) -> GivenModel:
    """Return one of a store's own models by its id, or else the model of a file or of another store."""
    own_ids = list(storage.models()) if storage.exists() else []
    matches = [model_id for model_id in own_ids if name and model_id.startswith(name)]
    if len(matches) == 1:
        return GivenModel(models.load(storage, matches[0]), storage.address)
    fs, path = file_system(name)
    if name and fs.exists(path):
        return at(name)
    hint = suggestion(name, own_ids) or (f" This store has {short_list(own_ids)}." if own_ids else "")
    raise SettingsError(f"{name!r:.300} does not name one model, and no file or store is there.{hint}")


def at(address: str) -> GivenModel:
    """Return the model in a file, or the current model of a store."""
    fs, path = file_system(address)
    if fs.isfile(path):
        return _in_file(address)
    try:
        storage = Storage(address)
        is_store = storage.exists()
    except SettingsError:  # The folder holds something else.
        is_store = False
    if not is_store:
        raise SettingsError(
            f"{address} is neither a model's file nor a store. `slowsight export model.npz` writes one."
        )
    model_id = models.resolve(storage, None)
    return GivenModel(models.read(storage, model_id), address, travelling(storage, model_id))


def _in_file(address: str) -> GivenModel:
    fs, path = file_system(address)
    try:
        with fs.open(path, "rb") as file:
            model, contents = model_file.load(file, address)
    except OSError as error:
        raise StoreError(f"The model {address} cannot be read: {error.strerror or error}.") from None
    records = []
    for content in contents:
        record = validated(ClassifierRecord, content)
        if record is None or record.model != model.id:
            raise StoreError(f"A classifier in {address} is damaged, or is of a newer slowsight. Export it again.")
        records.append(_without_footage(record))
    return GivenModel(model, address, records)


def travelling(storage: Storage, model_id: str) -> list[ClassifierRecord]:
    """Return the kept classifiers that can go with one of a store's models, and warn of any that cannot."""
    records, damaged = classifiers.read_all(storage)
    left = [record.name for record in records.values() if record.model != model_id] + [item.path for item in damaged]
    if left:
        log.warning(
            "Left behind, for being damaged or learned with another model: %s. A run on %s learns a classifier again "
            "with the current model.",
            short_list(left),
            storage.address,
        )
    return [_without_footage(record) for record in records.values() if record.model == model_id]


def _without_footage(record: ClassifierRecord) -> ClassifierRecord:
    """Return a classifier without its labels and its choice of clips, which mean nothing in another store."""
    return record.model_copy(update={"labelled": [], "labels": [], "within": None, "imported": True})


# Checking


def configured_for(given: GivenModel, storage: Storage, config: Config, refit: bool = False) -> Config:
    """Return the settings with the model's size and colour. Raise if they, or the store, are at odds with it."""
    height, width, channels = given.model.shape
    takes = f"The model from {given.origin} takes frames of {_in_words(given.model.shape)}"
    stored = storage.frame_shape() if storage.exists() else None
    if stored and tuple(stored) != given.model.shape:
        raise SettingsError(f"{takes}, and this store holds {_in_words(stored)}. Use a new store, or another model.")
    needed = {"size": (height, width), "colour": channels == 3}
    for setting, value in needed.items():
        if getattr(config.ingest, setting) not in (None, value):
            raise SettingsError(f"{takes}. Leave {setting} out, and the store takes the model's.")
    if refit:
        raise SettingsError("refit makes a new model, and model names one that exists. Give only one of them.")
    differing = disagreement(given.model, config.fit)
    if differing:
        raise SettingsError(f"The model from {given.origin} was fitted with {differing}. Leave that setting out.")
    return replace(config, ingest=config.ingest.model_copy(update=needed))


def _in_words(shape: Sequence[int]) -> str:
    return f"{shape[0]}x{shape[1]} in {'colour' if shape[2] == 3 else 'grey'}"


# Writing


def adopt(storage: Storage, given: GivenModel) -> list[str]:
    """Store a model and its classifiers, if the store lacks them, and return any warnings. The store must be held.

    A store's first model is current at once.
    """
    pointer = storage.pointer()
    model_id = given.model.id
    if model_id not in storage.models():
        log.info("Taking model %s from %s.", model_id, given.origin)
        storage.point(pointer)  # A store that has a model and no pointer counts as damaged, so this comes first.
        store_model(storage, given.model, FROM_ELSEWHERE)
    if pointer.current is None:
        storage.point(Pointer(current=model_id))
    return _keep_classifiers(storage, given)


def _keep_classifiers(storage: Storage, given: GivenModel) -> list[str]:
    """Keep the classifiers that came with a model. One that came before is replaced, and the store's own never is."""
    kept, _ = classifiers.read_all(storage)
    warnings = []
    for record in given.classifiers:
        before = kept.get(record.name)
        if before is not None and _without_footage(before) == record:
            continue
        if classifiers.is_kept(storage, record.name) and not (before and before.imported):
            warnings.append(
                f"The classifier {record.name!r} from {given.origin} was not taken, because this store has its own of "
                "that name. To take it, first run `slowsight remove --classifier` on this store's."
            )
            continue
        log.info("Taking the classifier %s.", short_list([record.name]))
        classifiers.write(storage, record)
    return warnings
