"""The base of every class of `Store`'s methods. It imports nothing heavy, since `slowsight --help` loads it."""

import copy
import inspect
import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from slowsight.api.arguments import checking_arguments

if TYPE_CHECKING:
    from distributed import Client

    from slowsight.api.connection import Connection
    from slowsight.api.estimator import SlowKernel
    from slowsight.api.inquiry import Inquiry
    from slowsight.corpus.corpus import Corpus
    from slowsight.engines.base import Engine
    from slowsight.store.storage import Storage

PathLike: TypeAlias = str | os.PathLike[str]
WhichModel: TypeAlias = "str | SlowKernel | None"
# Where a model may also come from elsewhere: a file, or another store.
AnyModel: TypeAlias = "PathLike | SlowKernel | StoreBase"
AnyStore = TypeVar("AnyStore", bound="StoreBase")


class StoreBase:
    """Holds the `Connection`, with short names for the four things that most methods need of it."""

    def __init_subclass__(cls) -> None:
        """Have every public method check the types of its arguments."""
        for name, member in list(vars(cls).items()):
            if inspect.isfunction(member) and not name.startswith("_"):
                setattr(cls, name, checking_arguments(member))

    @checking_arguments
    def __init__(
        self,
        store: PathLike,
        client: "Client | None" = None,
        *,
        wait: bool = False,
        progress: bool = True,
        **settings: object,
    ) -> None:
        from slowsight.api.connection import connect

        self._connection = connect(store, client, wait, progress, settings)

    def __repr__(self) -> str:
        return f"slowsight.open({self._connection.address!r})"

    def _existing(self) -> "Storage":
        return self._connection.existing_storage()

    def _corpus(self, model: WhichModel) -> "Corpus":
        return self._connection.corpus_with(model)

    def _engine(self) -> "AbstractContextManager[Engine]":
        return self._connection.engine()

    def _inquiry(
        self,
        within: str | Iterable[str] | None,
        html: PathLike | None,
        model: WhichModel = None,
        *,
        needs_model: bool = True,
    ) -> "Inquiry":
        from slowsight.api.inquiry import Inquiry

        return Inquiry(self._connection, within, html, model, needs_model)


def connection_of(store: StoreBase) -> "Connection":
    """Return a store's connection. The fronts need it, and users do not, so it is no member of `Store`."""
    return store._connection


def with_connection(store: AnyStore, connection: "Connection") -> AnyStore:
    """Return a copy of a store whose methods work through another connection."""
    other = copy.copy(store)
    other._connection = connection
    return other
