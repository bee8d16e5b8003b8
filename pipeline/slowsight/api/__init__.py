"""A store: the front for footage of any size."""

from typing import Any

from slowsight.api.answers import Answers
from slowsight.api.base import PathLike
from slowsight.api.work import Work


class Store(Work, Answers):
    """Clips, models and embeddings in Zarr. Made by `open`.

    Methods that take ``**settings`` take those of docs/configuration.md. They override the YAML file given
    as ``config``. `ingest`, `embed` and `run` return the run's record. Methods that take ``model`` take an
    id, its first few letters, or one of `models`, and use the current model by default.
    """


def open(store: PathLike, client: Any = None, *, wait: bool = False, progress: bool = True, **settings: Any) -> Store:
    """Open the store in a folder or at an fsspec URL. The first ingest creates it.

    Work runs on the Dask ``client`` if there is one, and otherwise where ``settings`` say (``engine``,
    ``workers``, ``device`` and the like): by default, on threads of this machine. With ``wait``, a call that
    writes waits for any other run to end, and does not raise `StoreBusyError`. ``progress`` draws bars in a
    terminal or a notebook.
    """
    return Store(store, client, wait=wait, progress=progress, **settings)
