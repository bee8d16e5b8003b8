"""`Connection`: how the methods of `Store` reach its data, its engine and the files that they write."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slowsight.api.base import PathLike, StoreBase, WhichModel
from slowsight.api.outputs import PAGE_SUFFIXES, PICTURE_SUFFIXES
from slowsight.core.errors import SettingsError
from slowsight.corpus import models
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.index import require_library
from slowsight.engines.base import Engine, OnProgress
from slowsight.output.display.progress import ProgressDisplay
from slowsight.settings import placement
from slowsight.settings.base import Settings
from slowsight.settings.config import Config
from slowsight.settings.engine import EngineSettings
from slowsight.settings.fitting import FitSettings
from slowsight.settings.ingest import IngestSettings
from slowsight.store import root
from slowsight.store.storage import ParsedRecords, Storage

if TYPE_CHECKING:  # scikit-learn takes long to import, and a nightly run may have no need of it.
    from distributed import Client

    from slowsight.api.estimator import SlowKernel
    from slowsight.stages.adopting import GivenModel


class Connection:
    """A store's address, and how to work on the store. Every call reads the store as it is then."""

    def __init__(
        self, address: str, engine_settings: EngineSettings, client: "Client | None", wait: bool, shows_progress: bool
    ) -> None:
        self.address = address
        self.engine_settings = engine_settings
        self.client = client
        self.wait = wait  # Whether a call that writes waits for another run to end.
        self.shows_progress = shows_progress
        self._parsed_records: ParsedRecords = {}

    # The store

    def storage(self) -> Storage:
        """Return the store's files, whether or not the store exists yet."""
        return Storage(self.address, self._parsed_records)

    def existing_storage(self) -> Storage:
        """Return the store's files, or raise if there is no store."""
        storage = self.storage()
        if not storage.exists():
            raise SettingsError(f"There is no store at {self.address}. Check the path, or ingest video to make one.")
        return storage

    def corpus_without_model(self) -> Corpus:
        """Return the store's clips, for work that reads only their frames and tracks."""
        return Corpus(self.existing_storage())

    def corpus_with(self, model: WhichModel) -> Corpus:
        """Return the store's clips with a model, which is by default the current model."""
        storage = self.existing_storage()
        return Corpus(storage, models.resolve(storage, id_of(model)))

    def estimator(self, model_id: str) -> "SlowKernel":
        """Return a stored model as a `SlowKernel`."""
        from slowsight.api.estimator.kernel import SlowKernel, estimator_of

        return estimator_of(SlowKernel, models.load(self.storage(), model_id))

    def state(self, model: WhichModel = None, *, look_for_sources: bool = False) -> dict[str, Any]:
        """Return what `status` shows. Looking for the sources that have vanished takes time, so it is optional."""
        from slowsight.upkeep.status import status

        storage = self.storage()
        model_id = models.resolve(storage, id_of(model)) if model else None
        return status(storage, model_id, look=look_for_sources)

    # The work

    def config(self, file: PathLike | None = None, stage: type[Settings] | None = None, /, **settings: Any) -> Config:
        """Return the settings of a run: the file's, then the connection's, then ``settings``. The later ones win.

        If a ``stage`` is named, ``settings`` that belong to another stage are refused.
        """
        if settings.get("store") is not None:
            raise SettingsError("store is the argument of slowsight.open(). Open the other store to work on it.")
        overrides = self.engine_settings.given() | settings
        config = Config.load(file, **overrides)
        if stage is not None:
            _refuse_other_stages(stage, settings)
        elif config.index:
            require_library()
        return config

    def with_model(self, config: Config, refit: bool = False) -> tuple[Config, "GivenModel | None"]:
        """Read the model that the settings name, if any, and return them with its size and colour."""
        if config.model is None:
            return config, None
        from slowsight.api.models import given_model
        from slowsight.stages.adopting import configured_for

        given = given_model(self.storage(), config.model)
        return configured_for(given, self.storage(), config, refit), given

    def on_progress(self) -> OnProgress:
        """Return the function to which the work reports its progress."""
        return ProgressDisplay(self.shows_progress)

    def engine(self) -> AbstractContextManager[Engine]:
        """Start the engine for the length of a ``with`` block."""
        storage = self.storage()
        store_file = root.readable_file(storage.files) if storage.exists() else None
        return placement.started(self.engine_settings, store_file, self.client, self.on_progress())

    # The files to write. Their paths are checked before the work, so that a mistake costs no time.

    def output_path(self, path: PathLike, suffixes: Sequence[str], inputs: Iterable[object] = ()) -> Path:
        """Return the path of a file to write, or raise if it would replace footage or one of the ``inputs``."""
        from slowsight.output.outputs import output_path

        return output_path(path, suffixes, self.existing_storage().sources(), inputs)

    def page_path(self, html: PathLike | None) -> Path | None:
        """Return the path of an HTML page to write, or None if no page is wanted."""
        return self.output_path(html, PAGE_SUFFIXES) if html else None

    def picture_path(self, picture: PathLike | None, inputs: Iterable[object] = ()) -> Path | None:
        """Return the path of a picture to write, or None if no picture is wanted."""
        return self.output_path(picture, PICTURE_SUFFIXES, inputs) if picture else None


def connect(
    store: PathLike, client: "Client | None", wait: bool, progress: bool, settings: Mapping[str, object]
) -> Connection:
    """Check the arguments of `slowsight.open`, and return the connection that they describe."""
    if client is not None and not hasattr(client, "scheduler_info"):
        raise SettingsError(f"client should be a dask.distributed.Client, not {type(client).__name__}.")
    misplaced = settings.keys() & {"config", "model", *FitSettings.model_fields, *IngestSettings.model_fields}
    if misplaced:
        raise SettingsError(f"{min(misplaced)} belongs to run, ingest or fit. open takes only where the work runs.")
    engine_settings = EngineSettings.parse(dict(settings))
    connection = Connection(Storage(store).address, engine_settings, client, wait, progress)
    connection.storage().exists()  # This raises at once if the address cannot be reached, or the format is too new.
    return connection


def configured_store(config: PathLike | None, **flags: Any) -> tuple[str | None, dict[str, Any]]:
    """Return the store's address and the engine's settings in a configuration file. The ``flags`` override them."""
    chosen = Config.load(config, **flags)
    return chosen.store, chosen.engine.given()


def id_of(model: WhichModel) -> str | None:
    """Return a model's id, or the first letters of it that the user gave."""
    if model is None or isinstance(model, str):
        return model
    if isinstance(model, os.PathLike | StoreBase):
        raise SettingsError(
            "Here, model is one of this store's own. Bring one from elsewhere in with `use` or `embed`."
        )
    return model.id


def _refuse_other_stages(stage: type[Settings], settings: Mapping[str, object]) -> None:
    names = {name for name, value in settings.items() if value is not None}
    misplaced = names - {*stage.model_fields, *EngineSettings.model_fields, "sources"}
    if misplaced:
        raise SettingsError(f"{min(misplaced)} is a setting of another stage. Give it to that one, or use run.")
