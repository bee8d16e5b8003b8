"""A store's models: naming one, and loading it on any worker."""

from functools import lru_cache

from slowsight.core.errors import SettingsError, StoreError
from slowsight.core.text import short_list, suggestion
from slowsight.model.fitted import Model, content_hash
from slowsight.store.kinds import MODEL
from slowsight.store.storage import Storage


def resolve(storage: Storage, wanted: str | None) -> str:
    """Return the id of the current model, or of the only model whose id begins with ``wanted``."""
    if wanted is None:
        current = storage.pointer().current
        if current is None:
            raise StoreError(f"{storage.address} has no model yet. Run `slowsight fit` or `slowsight run`.")
        return current
    model_ids = list(storage.models())
    matches = [model_id for model_id in model_ids if model_id.startswith(wanted)]
    if wanted and len(matches) == 1:
        return matches[0]
    listing = short_list(model_ids) if model_ids else "none"
    hint = suggestion(wanted, model_ids) or f" This store has {listing}."
    if wanted.lower().endswith(".npz"):
        hint += " Bring a model's file in with `slowsight use` or `slowsight embed --model`."
    raise SettingsError(f"{wanted!r} does not name one model.{hint}")


def read(storage: Storage, model_id: str) -> Model:
    """Read a model, and check it against its id."""
    item = MODEL.of(model=model_id)
    description, arrays = storage.read_bundle(item, f"The model {model_id}")
    if content_hash(description, arrays) != model_id:
        raise storage.files.damaged(item.path)
    return Model.from_parts(description, arrays)


def load(storage: Storage, model_id: str) -> Model:
    """Return the model, read once in each process. Its id is a hash of its content, so the copy cannot go stale."""
    return _cached(storage.address, model_id)


@lru_cache(maxsize=4)
def _cached(address: str, model_id: str) -> Model:
    return read(Storage(address), model_id)
