"""Starting and stopping the server."""

import asyncio
import errno
import secrets
import socket
import threading
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

import uvicorn

from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.overview import Overview
from slowsight.explorer.backend.setup.offered import Offered
from slowsight.explorer.guards import Guard
from slowsight.explorer.routes import application
from slowsight.explorer.routes.services import Services

if TYPE_CHECKING:
    from slowsight.explorer.notebook import ExplorerWidget

USUAL_PORT = 8765
_HOST = "127.0.0.1"
_HIGHEST_PORT = 65535
_ANY_FREE_PORT = 0
_TOKEN_BYTES = 24


class _AbruptServer(uvicorn.Server):
    """A server that stops by hanging up, so that each request ends as it does when its page is closed.

    Uvicorn itself would wait for a player that has stopped reading, or else cancel its request and log a traceback.
    """

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        stopping = asyncio.create_task(super().shutdown(sockets))
        while not stopping.done():
            for connection in list(self.server_state.connections):
                connection.transport.abort()
            await asyncio.wait([stopping], timeout=0.1)
        await stopping


class Explorer:
    """A running server. ``url`` is the page's address with its token, and ``port`` is the one that it listens on."""

    def __init__(self, store: HeldStore, offered: Offered, port: int | None, url: str | None) -> None:
        if url is not None and not _is_plain_address(url):
            raise SettingsError(
                f"url should be an address such as https://hub.example/proxy/{{port}}/, not {url!r:.80}."
            )
        Overview(store).overview()  # A damaged store raises here, and the page's first request is quick.
        for sentence in store.corpus().left_out():
            log.warning("%s", sentence)
        self._socket = _listen(port)
        self._services = Services(store, offered)
        self.port: int = self._socket.getsockname()[1]
        if url:
            url = url.replace("{port}", str(self.port))
        address = url or f"http://{_HOST}:{self.port}"
        token = secrets.token_hex(_TOKEN_BYTES)
        first_view = "#/setup" if offered.sources else ""
        self.url = f"{address.rstrip('/')}/?token={token}{first_view}"

        config = uvicorn.Config(
            Guard(application(self._services), token, url),
            log_config=None,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
        )
        self._server = _AbruptServer(config)
        self._widget: ExplorerWidget | None = None
        # An event, since a thread whose `join` was interrupted by Ctrl-C is taken to have ended.
        self._stopped = threading.Event()
        threading.Thread(target=self._serve, name="slowsight", daemon=True).start()

    def _serve(self) -> None:
        try:
            self._server.run([self._socket])
        finally:
            self._stopped.set()

    def wait(self) -> None:
        """Block until the server is closed."""
        while not self._stopped.is_set():
            self._stopped.wait(1)  # On Windows, Ctrl-C does not end a wait that has no timeout.

    def close(self) -> None:
        """Stop the server, and cancel its work. Every label that the page has confirmed is already on disk."""
        self._server.should_exit = True
        self.wait()
        self._socket.close()
        self._services.close()
        if self._widget:
            self._widget.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        """Describe the server without its token, since a notebook saves this text."""
        if self._stopped.is_set():
            return "<Explorer, closed>"
        return f"<Explorer on port {self.port}. If no page is shown here, open its `url`.>"

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """Show the page in a notebook. Jupyter calls this method, on the widget as on us."""
        from slowsight.explorer.notebook import ExplorerWidget

        if self._stopped.is_set():
            return None
        if self._widget is None:
            self._widget = ExplorerWidget(self.url)
        bundle, metadata = self._widget._repr_mimebundle_(**options) or ({}, {})
        return bundle | {"text/plain": repr(self)}, metadata


def _is_plain_address(url: str) -> bool:
    """Return whether a URL is of the web, and has no query or fragment."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.netloc) and not (parts.query or parts.fragment)


def _listen(port: int | None) -> socket.socket:
    """Return a socket that listens on loopback. With no port, it takes the usual one, or any if that is in use."""
    if port is not None and not (isinstance(port, int) and 0 <= port <= _HIGHEST_PORT):
        raise SettingsError(f"port should be a whole number from 0 to {_HIGHEST_PORT}, not {port!r:.40}.")
    try:
        listener = socket.create_server((_HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(_ANY_FREE_PORT)
        reason = "is in use" if error.errno == errno.EADDRINUSE else "is not permitted"
        raise SettingsError(f"Port {port} {reason}. Name another, or leave it out to get one that is free.") from None
    # Connections inherit this. Without it, each small answer waits 40 ms for the one before to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
