"""The front for Python: `open` and `Store`."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from slowsight.api.base import PathLike
from slowsight.api.run import Sources
from slowsight.api.store import StoreMethods
from slowsight.core.errors import SettingsError
from slowsight.core.text import installing

if TYPE_CHECKING:
    from distributed import Client

    from slowsight.explorer.server import Explorer

_EXPLORER_LIBRARIES = ("anywidget", "starlette", "uvicorn")


class Store(StoreMethods):
    """Clips, models and embeddings in Zarr.

    Parameters
    ----------
    store, client, wait, progress, **settings
        As for `open`, which is the usual way to make a `Store`.

    Examples
    --------
    >>> store = slowsight.open("lab")
    >>> store.clips
    ['day1.mp4', 'day2.mp4', 'day3.mp4']
    """

    def explore(
        self,
        sources: "Sources | None" = None,
        *,
        config: PathLike | None = None,
        port: int | None = None,
        url: str | None = None,
    ) -> "Explorer":
        """Serve a page on which to set up, watch, search and label the footage. It needs the extra ``explore``.

        Parameters
        ----------
        sources
            Files, folders, globs or URLs, as for `ingest`, that the page offers to read. With these the store need not
            exist. Nothing is written until the user starts a run.
        config
            A YAML file of settings for that run, which may name the ``sources``.
        port
            The port on 127.0.0.1, or 0 for any free port. By default 8765, or any free port if 8765 is in use.
        url
            The address at which a proxy shows the page, in which ``{port}`` stands for the port. It may have a path.

        Returns
        -------
        Explorer
            A server that runs in the background until its ``close()``, or the end of a ``with`` block. Its ``url``
            holds the token that the page needs. A notebook shows the page itself, and does not save the token.

        Examples
        --------
        >>> with slowsight.open("lab").explore(port=0) as explorer:
        ...     explorer.url.startswith("http://127.0.0.1:")
        True
        """
        if not all(find_spec(library) for library in _EXPLORER_LIBRARIES):
            raise SettingsError(f"The explorer is an extra: {installing('explore')}.")
        from slowsight.explorer.backend.held import HeldStore
        from slowsight.explorer.backend.setup.listing import checked_offer
        from slowsight.explorer.server import Explorer

        store = HeldStore(self)
        return Explorer(store, checked_offer(store, sources, config), port, url)


def open(
    store: PathLike, client: "Client | None" = None, *, wait: bool = False, progress: bool = True, **settings: object
) -> Store:
    """Open the store in a folder or at an fsspec URL. The first ingest creates it.

    Parameters
    ----------
    store
        The folder or URL.
    client
        A Dask client on which to run the work. By default it runs where ``settings`` say.
    wait
        Whether a call that writes waits for any other run to end. If not, it raises `StoreBusyError`.
    progress
        Whether to draw progress bars in a terminal or a notebook.
    **settings
        Where the work runs: ``engine``, ``workers``, ``device`` and the like. By default, on this machine's threads.

    Returns
    -------
    Store

    Examples
    --------
    >>> slowsight.open("lab", workers=2).status()["size"]
    [32, 32]
    """
    return Store(store, client, wait=wait, progress=progress, **settings)
