"""Starting and stopping the server."""

import errno
import html
import secrets
import socket
import threading
from typing import Self
from urllib.parse import urlsplit

import uvicorn

from slowsight.api.browsing import Footage, HeldStore
from slowsight.errors import SettingsError
from slowsight.explorer.guards import Guard
from slowsight.explorer.routes import Routes
from slowsight.logs import log

USUAL_PORT = 8765
_HOST = "127.0.0.1"


class Explorer:
    """A running server. ``url`` is the page's address with its token, and ``port`` is the one that it listens on."""

    def __init__(self, store: HeldStore, port: int | None, url: str | None) -> None:
        if url is not None and not _is_plain_address(url):
            raise SettingsError(
                f"url should be an address such as https://hub.example/proxy/{{port}}/, not {url!r:.80}."
            )
        for note in Footage(store).overview()["notes"]:
            log.warning("%s", note)
        self._socket, self._routes, token = _listening(port), Routes(store), secrets.token_hex(24)
        self.port: int = self._socket.getsockname()[1]
        url = url and url.replace("{port}", str(self.port))
        self.url = f"{(url or f'http://{_HOST}:{self.port}').rstrip('/')}/?token={token}"
        config = uvicorn.Config(
            Guard(self._routes.app(), token, url),
            log_config=None,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), name="slowsight", daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Block until the server is closed."""
        while self._thread.is_alive():  # On Windows, Ctrl-C does not end a join that has no timeout.
            self._thread.join(1)

    def close(self) -> None:
        """Stop the server, and cancel its work. Every label that the page has confirmed is already on disk."""
        self._server.should_exit = True
        self._thread.join()
        self._socket.close()
        self._routes.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Explorer at {self.url}>"

    def _repr_html_(self) -> str:
        url = html.escape(self.url)
        return (
            f'<p><a href="{url}" target="_blank" rel="noopener">Open the explorer in a tab</a></p>'
            f'<iframe src="{url}" title="slowsight" style="width: 100%; height: 680px; border: 0"></iframe>'
        )


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.netloc) and not (parts.query or parts.fragment)


def _listening(port: int | None) -> socket.socket:
    if port is not None and not (isinstance(port, int) and 0 <= port < 1 << 16):
        raise SettingsError(f"port should be a whole number from 0 to 65535, not {port!r:.40}.")
    try:
        listener = socket.create_server((_HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listening(0)
        why = "is in use" if error.errno == errno.EADDRINUSE else "is not permitted"
        raise SettingsError(f"Port {port} {why}. Name another, or leave it out to get one that is free.") from None
    # Connections inherit this. Without it, each small answer waits 40 ms for the one before to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
