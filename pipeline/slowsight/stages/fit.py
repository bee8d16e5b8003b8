"""Fitting on a store: with which settings, and resuming after an interruption."""

from contextlib import suppress
from datetime import UTC, datetime

from slowsight.corpus import models
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.errors import DamagedStoreError, FootageError, SettingsError
from slowsight.fitting.fit import fit
from slowsight.hierarchy import Array, serial
from slowsight.hierarchy.layers import Layer
from slowsight.logs import log
from slowsight.model.fitted import Model, content_hash
from slowsight.settings.fitting import FitSettings
from slowsight.stages.backgrounds import store_backgrounds
from slowsight.store.kinds import FIT_LAYER, MODEL
from slowsight.store.records import ModelRecord, Pointer, short_hash
from slowsight.store.storage import Storage
from slowsight.version import __version__


def settings_for(storage: Storage, given: FitSettings, refit: bool) -> FitSettings | None:
    """The settings of the fit that a run needs, or None if the store's model stands.

    A refit that names no preset keeps the settings that it does not change.
    """
    pointer = storage.pointer()
    if pointer.rebuild:
        return _changed(FitSettings.parse(pointer.rebuild), given)
    if (latest := pointer.next or pointer.current) is None:
        return given
    model = models.load(storage, latest)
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


def fit_in(storage: Storage, settings: FitSettings, engine: Engine) -> Model:
    """Fit on the store's clips. A first model is current at once, and a later one once it is embedded."""
    corpus = Corpus(storage)
    if not (clips := corpus.clips):
        raise FootageError(f"There are no frames in {storage.address} to fit on. Ingest some video first.")
    footage = [(clip.name, clip.digest, clip.cuts, clip.rate) for clip in clips]
    asked, known = settings.model_dump(mode="json"), storage.models()
    checkpoints = _Checkpoints(storage, recipe := short_hash(__version__, asked, footage))
    if done := [model for model, record in known.items() if record.recipe == recipe]:
        model = models.load(storage, done[0])
        log.info("Model %s was already fitted with these settings on these clips.", model.id)
    else:
        store_backgrounds(storage, clips, settings.applied_background, engine)
        seen = [corpus.footage(FrameRange.whole(clip), settings).clip for clip in clips]
        model = fit(seen, clips[0].shape, settings, engine, checkpoints)
        record = ModelRecord(created=datetime.now(UTC).isoformat(), recipe=recipe, settings=asked).model_dump()
        if model.id not in known:  # Another release may arrive at the very same model.
            description, arrays = model.parts()
            storage.write_bundle(MODEL.of(model=model.id), arrays, description=description, record=record)
        storage.commit(MODEL.of(model=model.id), record)
    current = storage.pointer().current or model.id
    storage.point(Pointer(current=current, next=None if current == model.id else model.id))
    checkpoints.discard()
    return model


class _Checkpoints:
    def __init__(self, storage: Storage, recipe: str) -> None:
        self._storage, self._recipe = storage, recipe

    def get(self, number: int) -> Layer | None:
        item = FIT_LAYER.of(recipe=self._recipe, layer=number)
        with suppress(DamagedStoreError):  # It is then learned again.
            if record := self._storage.record(item):
                description, arrays = self._storage.read_bundle(item, "A checkpoint")
                if content_hash(description, arrays) == record.get("hash"):
                    layer: Layer = serial.rebuild(description, arrays)
                    return layer
        return None

    def keep(self, number: int, layer: Layer) -> None:
        item = FIT_LAYER.of(recipe=self._recipe, layer=number)
        arrays: dict[str, Array] = {}
        description = serial.describe(layer, "layer", arrays)
        self._storage.write_bundle(item, arrays, description=description)
        self._storage.commit(item, {"hash": content_hash(description, arrays)})

    def discard(self) -> None:
        for item in self._storage.find(FIT_LAYER, recipe=self._recipe):
            self._storage.delete(item)
