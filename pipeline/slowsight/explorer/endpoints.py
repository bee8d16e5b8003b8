"""From a function to an HTTP endpoint: its arguments, its response and its errors."""

import json
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError, validate_call
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.routing import Route

from slowsight.errors import SettingsError
from slowsight.explorer.jobs import explained
from slowsight.explorer.transfers import TooLargeError, limited

_REQUEST_BYTES = 4_000_000
_IMAGE_TYPES = {b"\x89P": "image/png", b"\xff\xd8": "image/jpeg", b"RI": "image/webp"}
Function = Callable[..., Any]


def checked(function: Function) -> Function:
    """Return the function with its arguments checked against its annotations."""
    validated = validate_call(function)

    def call(*positional: Any, **given: Any) -> Any:
        try:
            return validated(*positional, **given)
        except ValidationError as error:
            first = error.errors()[0]
            raise SettingsError(f"{'.'.join(map(str, first['loc'])):.80}: {first['msg']}.") from None

    return call


def as_json(value: object, status: int = 200) -> Response:
    return Response(json.dumps(value, allow_nan=False), status, media_type="application/json")


def route(method: str, name: str, function: Function, respond: Callable[[Any], Response] = as_json) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            given = await _arguments(request)
            return await run_in_threadpool(lambda: respond(function(**given)))
        except Exception as error:
            return as_failure(error)

    return Route(f"/api/{name}", endpoint, methods=[method])


async def _arguments(request: Request) -> Mapping[str, Any]:
    if request.method != "POST":
        # A version only keeps a browser's copy of a picture from outlasting its clip.
        return {key: value for key, value in request.query_params.items() if key not in ("token", "version")}
    content = b"".join([chunk async for chunk in body_of(request, _REQUEST_BYTES)])
    try:
        return {**json.loads(content)}
    except (ValueError, TypeError, RecursionError):
        raise SettingsError("The request should be a JSON object.") from None


def body_of(request: Request, most: int) -> AsyncIterator[bytes]:
    return limited(request.stream(), request.headers.get("content-length", ""), most)


def as_failure(error: Exception) -> Response:
    if isinstance(error, ClientDisconnect):
        return Response(status_code=400)
    status = 413 if isinstance(error, TooLargeError) else 400 if isinstance(error, SettingsError) else 500
    return as_json({"error": explained(error)}, status)


def as_image(content: bytes) -> Response:
    return Response(content, media_type=_IMAGE_TYPES[content[:2]], headers={"Cache-Control": "private, max-age=60"})


def as_download(found: tuple[Path, str]) -> Response:
    return FileResponse(found[0], filename=found[0].name, media_type="application/octet-stream")


def as_stream(pictures: Iterator[tuple[dict[str, Any], bytes]]) -> Response:
    """Send each picture as a line of JSON, which gives its ``size``, and then its bytes. An error is a last line."""

    def parts() -> Iterator[bytes]:
        try:
            for about, content in pictures:
                yield json.dumps(about | {"size": len(content)}).encode() + b"\n" + content
        except Exception as error:
            yield json.dumps({"error": explained(error), "size": 0}).encode() + b"\n"

    return StreamingResponse(parts(), media_type="application/octet-stream", headers={"X-Accel-Buffering": "no"})
