"""Fitting on a store: with which settings, and resuming after an interruption."""

import logging
from contextlib import suppress
from datetime import UTC, datetime

from slowsight.corpus import backgrounds
from slowsight.corpus.models import as_clip, load
from slowsight.engines.base import Engine
from slowsight.errors import DamagedStoreError, FootageError, SettingsError
from slowsight.fitting.fit import fit
from slowsight.hierarchy import Array, serial
from slowsight.hierarchy.layers import Layer
from slowsight.model.fitted import Model, content_hash
from slowsight.settings.fitting import FitSettings
from slowsight.store.records import Pointer, short_hash
from slowsight.store.storage import Storage
from slowsight.version import __version__

log = logging.getLogger(__name__)


def settings_for(store: Storage, given: FitSettings, refit: bool) -> FitSettings | None:
    """The settings of the fit that a run needs, or None if the store's model stands.

    A refit that names no preset keeps the settings that it does not change.
    """
    pointer = store.pointer()
    if (latest := pointer.next or pointer.current) is None:
        return _changed(FitSettings.parse(pointer.rebuild), given) if pointer.rebuild else given
    model = load(store, latest)
    stored = model.settings
    if refit:
        return _changed(stored, given)
    for key in sorted(given.model_fields_set):
        changed = stored.model_copy(update={key: getattr(given, key)})
        if getattr(given, key) != getattr(stored, key) and changed.resolved(model.shape) != model.resolved:
            was, now = (settings.model_dump(mode="json")[key] for settings in (stored, given))
            raise SettingsError(
                f"The store's model was fitted with {key} = {was!r}, not {now!r}. Add --refit to fit a new "
                "model beside it, or leave that setting out."
            )
    return None


def _changed(stored: FitSettings, given: FitSettings) -> FitSettings:
    return given if "preset" in given.model_fields_set else FitSettings.parse(stored.model_dump() | given.given())


def fit_in(store: Storage, settings: FitSettings, engine: Engine) -> Model:
    """Fit on the store's clips. A first model is current at once, and a later one once it is embedded."""
    records = store.clips()
    if not records:
        raise FootageError(f"There are no frames in {store.files.address} to fit on. Ingest some video first.")
    footage = [(clip.name, clip.digest, clip.cuts, clip.rate) for clip in records]
    asked, known = settings.model_dump(mode="json"), store.models()
    checkpoints = _Checkpoints(store, recipe := short_hash(__version__, asked, footage))
    if done := [model for model, record in known.items() if record["recipe"] == recipe]:
        model = load(store, done[0])
        log.info("Model %s was already fitted with these settings on these clips.", model.id)
    else:
        backgrounds.prepare(store, records, settings.applied_background, engine)
        clips = [as_clip(store, clip, settings) for clip in records]
        model = fit(clips, records[0].shape, settings, engine, checkpoints)
        if model.id not in known:  # Another release may arrive at the very same model.
            store.write_bundle(f"models/{model.id}", *model.parts())
        record = {"created": datetime.now(UTC).isoformat(), "recipe": recipe, "settings": asked}
        store.commit(f"models/{model.id}", record)
    current = store.pointer().current or model.id
    store.point(Pointer(current=current, next=None if current == model.id else model.id))
    checkpoints.discard()
    return model


class _Checkpoints:
    def __init__(self, store: Storage, recipe: str) -> None:
        self._store, self._folder = store, f"checkpoints/{recipe}"

    def get(self, number: int) -> Layer | None:
        name = f"{self._folder}/layer{number}"
        with suppress(DamagedStoreError):  # It is then learned again.
            if record := self._store.files.read(f"records/{name}.json"):
                description, arrays = self._store.read_bundle(name, "A checkpoint")
                if content_hash(description, arrays) == record["hash"]:
                    layer: Layer = serial.rebuild(description, arrays)
                    return layer
        return None

    def keep(self, number: int, layer: Layer) -> None:
        name = f"{self._folder}/layer{number}"
        arrays: dict[str, Array] = {}
        description = serial.describe(layer, "layer", arrays)
        self._store.write_bundle(name, description, arrays)
        self._store.commit(name, {"hash": content_hash(description, arrays)})

    def discard(self) -> None:
        self._store.discard(f"records/{self._folder}")
        self._store.discard(self._folder)
