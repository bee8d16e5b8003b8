"""Fitting on a store: with which settings, and resuming after an interruption."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from slowsight.core.arrays import Array
from slowsight.core.errors import DamagedStoreError, FootageError, SettingsError
from slowsight.core.logs import log
from slowsight.core.memory import release_freed_memory
from slowsight.core.remote import background_calls
from slowsight.corpus import models
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.threads import in_this_process
from slowsight.hierarchy import serial
from slowsight.model.choice import Choice
from slowsight.model.fitted import Model, content_hash
from slowsight.model.fitting.checkpoints import Learned
from slowsight.model.fitting.footage import Labelled, joined
from slowsight.model.fitting.holding import held, reusing
from slowsight.model.fitting.recipe import recipe_for
from slowsight.settings.fitting import FitSettings
from slowsight.stages.backgrounds import store_backgrounds
from slowsight.store.kinds import FIT_LAYER, MODEL
from slowsight.store.records import ClipRecord, ModelRecord, Pointer, short_hash
from slowsight.store.storage import Storage
from slowsight.version import __version__

# A fit waits for its checkpoints only if this many are still being written.
_CHECKPOINTS_AT_ONCE = 2


def settings_for(storage: Storage, given: FitSettings, refit: bool) -> FitSettings | None:
    """Return the settings of the fit that a run needs, or None if the store's model stands.

    A refit that names no preset keeps the settings that it does not change.
    """
    pointer = storage.pointer()
    if pointer.rebuild:
        return _with_changes(FitSettings.parse(pointer.rebuild), given)
    latest = pointer.next or pointer.current
    if latest is None:
        return given
    model = models.load(storage, latest)
    if refit:
        return _with_changes(model.settings, given)
    differing = disagreement(model, given)
    if differing:
        raise SettingsError(
            f"The store's model was fitted with {differing}. Add --refit to fit a new model beside it, or leave that "
            "setting out."
        )
    return None


def _with_changes(stored: FitSettings, given: FitSettings) -> FitSettings:
    if "preset" in given.model_fields_set:
        return given
    return FitSettings.parse(stored.model_dump() | given.given())


def disagreement(model: Model, given: FitSettings) -> str | None:
    """Return a phrase on the first given setting with which the model was not fitted, if there is one."""
    for key in sorted(given.model_fields_set):
        if getattr(given, key) == getattr(model.settings, key) or _was_applied(model, given, key):
            continue
        before = model.settings.model_dump(mode="json")[key]
        now = given.model_dump(mode="json")[key]
        return f"{key} = {before!r}, not {now!r}"
    return None


def _was_applied(model: Model, given: FitSettings, key: str) -> bool:
    """Return whether the model's fit applied a setting that it was not given, by its preset or by choosing it.

    The preset itself may have changed since, so it is not consulted.
    """
    value = getattr(given, key)
    if key == "jitter" and value == "auto":
        return any(choice.setting == "jitter" for choice in model.choices)
    if key == "pairs":
        return all(plan.settings.pairs == value for plan in model.plans[1:])
    if key == "layers":
        return _were_layers_applied(model, given)
    return bool(getattr(model.resolved, key) == value)


def _were_layers_applied(model: Model, given: FitSettings) -> bool:
    given.plan(model.shape)  # This raises for a layer that the model's frames do not give.
    tuned_layers = {choice.layer for choice in model.choices}
    for plan in model.plans:
        applied = model.resolved.layers[str(plan.number)]
        for name, asked in given.asked_of_layer(plan.number, len(model.plans)).items():
            was_chosen = name == "ridge" and asked == "auto" and plan.number in tuned_layers
            if asked != applied[name] and not was_chosen:
                return False
    return True


def fit_in(
    storage: Storage, settings: FitSettings, engine: Engine, labels: Sequence[tuple[FrameRange, str]] = ()
) -> Model:
    """Fit a model on the store's clips. A first model is current at once, and a later one once it is embedded."""
    corpus = Corpus(storage)
    clips = corpus.clips_with_frames()
    if not clips:
        raise FootageError(f"There are no frames in {storage.address} to fit on. Ingest some video first.")
    recipe = _recipe(clips, settings, labels)
    same_recipe = [model_id for model_id, record in storage.models().items() if record.recipe == recipe]
    if same_recipe:
        model = models.load(storage, same_recipe[0])
        log.info("Model %s was already fitted with these settings on these clips.", model.id)
    else:
        with background_calls(_CHECKPOINTS_AT_ONCE) as in_background:
            model = _fit(corpus, settings, engine, _Checkpoints(storage, recipe, in_background), labels)
        store_model(storage, model, recipe)
        release_freed_memory()

    make_next(storage, model.id)
    layers = storage.find(FIT_LAYER, recipe=recipe)
    storage.files.together(*(partial(storage.delete, layer) for layer in layers))
    return model


def make_next(storage: Storage, model_id: str) -> None:
    """Have a model become current once it is embedded, or at once if the store has none."""
    before = storage.pointer()
    current = before.current or model_id
    pointer = Pointer(current=current, next=None if current == model_id else model_id)
    if pointer != before:
        storage.point(pointer)


def store_model(storage: Storage, model: Model, recipe: str) -> None:
    """Write a model and then its record."""
    created = datetime.now(UTC).isoformat()
    record = ModelRecord(created=created, recipe=recipe, settings=model.settings.model_dump(mode="json")).model_dump()
    item = MODEL.of(model=model.id)
    if model.id not in storage.models():  # Another release may have arrived at the very same model.
        description, arrays = model.parts()
        storage.write_bundle(item, arrays, description=description, record=record)
    storage.commit(item, record)


def _recipe(clips: Sequence[ClipRecord], settings: FitSettings, labels: Sequence[tuple[FrameRange, str]]) -> str:
    """Return a hash of everything that decides a model."""
    asked = settings.model_dump(mode="json")
    # With the preset written out, a later change to it gives a new recipe.
    applied = settings.resolved(clips[0].shape).model_dump(mode="json")
    footage = [(clip.name, clip.digest, clip.cuts, clip.rate) for clip in clips]
    labelled = [(frames.clip.name, frames.start, frames.stop, label) for frames, label in labels]
    return short_hash(__version__, asked, applied, footage, labelled)


def _fit(
    corpus: Corpus,
    settings: FitSettings,
    engine: Engine,
    checkpoints: "_Checkpoints",
    labels: Sequence[tuple[FrameRange, str]],
) -> Model:
    from slowsight.model.fitting.fit import fit  # A run that does not fit need not wait for SciPy.

    clips = corpus.clips_with_frames()
    files = corpus.storage.files
    filmed = corpus.as_filmed(clips)
    if in_this_process(engine) is engine:  # Other workers would have to be sent the frames with every task.
        filmed = held(filmed, clips[0].shape, at_once=max(files.at_once, engine.slots))
    recipe = recipe_for(settings, filmed, engine)
    store_backgrounds(corpus.storage, clips, recipe.applied.applied_background, engine)
    stored = [corpus.footage(FrameRange.whole(clip), recipe.applied).clip for clip in clips]
    footage = list(files.each(lambda pair: reusing(*pair), zip(filmed, stored, strict=True)))
    labelled = joined([Labelled(corpus.footage(frames, recipe.applied), label) for frames, label in labels])
    return fit(footage, clips[0].shape, recipe, engine, checkpoints, labelled)


class _Checkpoints:
    """The layers that a fit has learned so far, stored so that an interrupted fit can resume."""

    def __init__(self, storage: Storage, recipe: str, in_background: Callable[[Callable[[], object]], object]) -> None:
        self._storage = storage
        self._recipe = recipe
        self._in_background = in_background

    def get(self, number: int) -> Learned | None:
        """Return a layer that was stored whole. Without one, the layer is learned again."""
        item = FIT_LAYER.of(recipe=self._recipe, layer=number)
        with suppress(DamagedStoreError):
            record = self._storage.record(item)
            if not record:
                return None
            description, arrays = self._storage.read_bundle(item, "A checkpoint")
            if content_hash(description, arrays) != record.get("hash"):
                return None
            choice = Choice.model_validate(description["choice"]) if description["choice"] else None
            return Learned(serial.rebuild(description["layer"], arrays), choice)
        return None

    def keep(self, number: int, learned: Learned) -> None:
        """Store a layer, while the next one is being learned."""
        self._in_background(partial(self._write, number, learned))

    def _write(self, number: int, learned: Learned) -> None:
        item = FIT_LAYER.of(recipe=self._recipe, layer=number)
        arrays: dict[str, Array] = {}
        description = {
            "layer": serial.describe(learned.layer, "layer", arrays),
            "choice": learned.choice.model_dump(mode="json") if learned.choice else None,
        }
        self._storage.write_bundle(item, arrays, description=description)
        self._storage.commit(item, {"hash": content_hash(description, arrays)})
