"""A store's models: naming one, and loading it on any worker."""

from functools import lru_cache

from slowsight.corpus import backgrounds
from slowsight.errors import SettingsError, StoreError
from slowsight.fitting.footage import Clip
from slowsight.media.survey import Survey
from slowsight.model.fitted import Model, content_hash
from slowsight.settings.fitting import FitSettings
from slowsight.store.records import ClipRecord
from slowsight.store.storage import Storage
from slowsight.text import some, suggestion


def as_clip(store: Storage, record: ClipRecord, settings: FitSettings) -> Clip:
    """The clip as a model with these settings sees it."""
    setting = settings.applied_background
    frames = backgrounds.stored(store, record, setting) if setting else store.frames(record)
    return Clip(record.name, frames, Survey(record.frames, record.digest, record.static, record.cuts), record.rate)


def resolve(store: Storage, wanted: str | None) -> str:
    """The id of the current model, or of the only one whose id begins so."""
    if wanted is None:
        if (current := store.pointer().current) is None:
            raise StoreError(f"{store.files.address} has no model yet. Run `slowsight fit` or `slowsight run`.")
        return current
    known = list(store.models())
    if len(matches := [model for model in known if wanted and model.startswith(wanted)]) != 1:
        listing = f" This store has {some(known) or 'none'}."
        raise SettingsError(f"{wanted!r} does not name one model.{suggestion(wanted, known) or listing}")
    return matches[0]


def read(store: Storage, model_id: str) -> Model:
    description, arrays = store.read_bundle(f"models/{model_id}", f"The model {model_id}")
    if content_hash(description, arrays) != model_id:
        raise store.files.damaged(f"models/{model_id}")
    return Model.from_parts(description, arrays)


def load(store: Storage, model_id: str) -> Model:
    """The model, read once in each process. Its id is a hash of its content, so the copy cannot go stale."""
    return _cached(store.files.address, model_id)


@lru_cache(maxsize=4)
def _cached(address: str, model_id: str) -> Model:
    return read(Storage(address), model_id)
