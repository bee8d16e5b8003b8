"""What both halves of `Store` stand on: its address, its engine and its models."""

import os
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeAlias

from slowsight import placement
from slowsight.corpus import models as catalogue
from slowsight.engines.base import Engine
from slowsight.errors import SettingsError
from slowsight.maintenance import status
from slowsight.model.fitted import Model
from slowsight.settings.engine import EngineSettings
from slowsight.settings.fitting import FitSettings
from slowsight.settings.ingest import IngestSettings
from slowsight.store.storage import Storage

if TYPE_CHECKING:  # scikit-learn takes long to import, and a nightly run may have no need of it.
    from slowsight.estimator import SlowKernel

PathLike = str | os.PathLike[str]
WhichModel: TypeAlias = "str | SlowKernel | None"


class Base:
    def __init__(
        self, store: PathLike, client: Any = None, *, wait: bool = False, progress: bool = True, **settings: Any
    ) -> None:
        if client is not None and not hasattr(client, "scheduler_info"):
            raise SettingsError(f"client should be a dask.distributed.Client, not {type(client).__name__}.")
        if stray := settings.keys() & {"config", *FitSettings.model_fields, *IngestSettings.model_fields}:
            raise SettingsError(f"{min(stray)} belongs to run, ingest or fit. open takes only where the work runs.")
        self._where = EngineSettings.parse(settings)
        self._address = Storage(store).files.address
        self._client, self._wait, self._progress = client, wait, progress
        Storage(self._address).exists()

    def __repr__(self) -> str:
        return f"slowsight.open({self._address!r})"

    def _repr_html_(self) -> str:
        from slowsight.display.pages import render

        return render("store", state=self.status())

    def status(self, *, model: WhichModel = None) -> dict[str, Any]:
        """Clips, models, the certificate, and what was set aside or has vanished."""
        return self._state(model, look=True)

    @property
    def clips(self) -> list[str]:
        """The names of the clips."""
        return [clip.name for source in Storage(self._address).sources() for clip in source.clips]

    @property
    def model(self) -> "SlowKernel | None":
        """The current model, if there is one."""
        current = Storage(self._address).pointer().current
        return self._estimator(current) if current else None

    @property
    def models(self) -> "list[SlowKernel]":
        """Every model, oldest first. Each has an ``id``."""
        return [self._estimator(model) for model in Storage(self._address).models()]

    def _state(self, model: WhichModel = None, *, look: bool = False) -> dict[str, Any]:
        store = Storage(self._address)
        return status.status(store, catalogue.resolve(store, id_of(model)) if model else None, look=look)

    def _estimator(self, model_id: str) -> "SlowKernel":
        from slowsight.estimator import SlowKernel

        return SlowKernel._of(catalogue.load(Storage(self._address), model_id))

    def _existing(self) -> Storage:
        store = Storage(self._address)
        store.require()
        return store

    def _fitted(self, model: WhichModel) -> tuple[Storage, Model]:
        store = self._existing()
        return store, catalogue.load(store, catalogue.resolve(store, id_of(model)))

    def _engine(self) -> AbstractContextManager[Engine]:
        return placement.started(self._where, Storage(self._address).witness, self._client, self._progress)


def id_of(model: WhichModel) -> str | None:
    return model if model is None or isinstance(model, str) else model.id
