"""Who may ask the server: its own page, at an address that it expects, with its token."""

import secrets
from urllib.parse import unquote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = {"127.0.0.1", "localhost", "[::1]"}  # At any port, since a tunnel may use another.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """The token is part of each address, and not a cookie, which every other port of this host would be sent too.

    The page's own code holds nothing of the store, and needs no token. ``url`` is a proxy's address for the page.
    """

    def __init__(self, app: ASGIApp, token: str, url: str | None) -> None:
        self._app, self._token, proxy = app, token.encode(), urlsplit(url or "")
        self._hosts = _LOOPBACK | ({_without_port(proxy.netloc)} if url else set())
        self._origin = f"{proxy.scheme}://{proxy.netloc}".lower() if url else None
        self._prefix = unquote(proxy.path).rstrip("/")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        if self._prefix and scope["path"].startswith(f"{self._prefix}/"):  # Some proxies take it off, and some do not.
            scope = {**scope, "path": scope["path"].removeprefix(self._prefix)}
        await (self._refusal(scope) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        request = HTTPConnection(scope)
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if _without_port(host) not in self._hosts:
            return PlainTextResponse("This host is not expected. Behind a proxy, give its address as --url.", 403)
        if origin is not None and origin.lower() not in (f"http://{host}", self._origin):
            return PlainTextResponse("Only the explorer's own page may ask. Behind a proxy, give --url.", 403)
        if scope["path"].startswith("/page/"):
            return None
        if not secrets.compare_digest(request.query_params.get("token", "").encode(), self._token):
            return PlainTextResponse(
                "The token is missing or out of date. Open the address that `slowsight explore` printed last.", 403
            )
        if scope["path"] == self._prefix:  # The page's addresses are relative, so its own must end in a slash.
            return RedirectResponse(f"{self._prefix}/?token={self._token.decode()}")
        return None


def _without_port(host: str) -> str:
    name, colon, port = host.lower().rpartition(":")
    return name if colon and port.isdecimal() else host.lower()
