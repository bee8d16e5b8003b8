"""The ways in which a user may give `run`, `use` and `embed` a model."""

import os

from slowsight.api.base import StoreBase, connection_of
from slowsight.core.errors import SettingsError
from slowsight.stages import adopting
from slowsight.stages.adopting import GivenModel
from slowsight.store.storage import Storage


def given_model(storage: Storage, model: object) -> GivenModel:
    """Read a model that is given as an id, a file, a store or a fitted `SlowKernel`. Nothing is written."""
    if isinstance(model, str):
        return adopting.named(storage, model)
    if isinstance(model, os.PathLike):
        return adopting.at(os.fspath(model))
    if isinstance(model, StoreBase):
        return adopting.at(connection_of(model).address)
    from slowsight.api.estimator.kernel import SlowKernel, model_of  # scikit-learn takes long to import.

    if not isinstance(model, SlowKernel):
        raise SettingsError(f"model: should be a file, a store or an id in quotes, not {model!r:.60}.")
    return GivenModel(model_of(model), "memory")
