"""From a function to an HTTP endpoint: its arguments, its response and its errors."""

import json
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from typing import Any

from pydantic import ValidationError, validate_call
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.routing import Route

from slowsight.core.errors import SettingsError
from slowsight.core.text import file_size, shortened
from slowsight.explorer.jobs import error_message
from slowsight.explorer.transfers import TooLargeError, TransferredFile

Function = Callable[..., Any]

_MOST_REQUEST_BYTES = 4_000_000
# The type of an image, by its first two bytes. A WebP file begins with RIFF.
_IMAGE_TYPES = {b"\x89P": "image/png", b"\xff\xd8": "image/jpeg", b"RI": "image/webp"}
# These parts of a query are not passed on. The token is for access, and the version only renews the browser's cache.
_NOT_ARGUMENTS = ("token", "version")


def checked(function: Function) -> Function:
    """Return the function with its arguments checked against its annotations. `routes` wraps each endpoint so."""
    validated = validate_call(function)

    def call(*positional: Any, **keywords: Any) -> Any:
        try:
            return validated(*positional, **keywords)
        except ValidationError as error:
            raise SettingsError(_refusal(error)) from None

    return call


def _refusal(error: ValidationError) -> str:
    """Say what is wrong with an argument. A number or a text is known by its value, which the user may have typed."""
    first = error.errors()[0]
    value = first["input"]
    _, should, rule = first["msg"].partition(" should ")
    if should and isinstance(value, str | int | float):
        return f"“{shortened(str(value))}” cannot be used here. It should {rule}."
    argument = ".".join(str(part) for part in first["loc"])
    return f"{argument:.80}: {first['msg']}."


def as_json(value: object, status: int = 200) -> Response:
    return Response(json.dumps(value, allow_nan=False), status, media_type="application/json")


def as_image(content: bytes) -> Response:
    return Response(content, media_type=_IMAGE_TYPES[content[:2]], headers={"Cache-Control": "private, max-age=60"})


def as_download(file: TransferredFile) -> Response:
    return FileResponse(file.path, filename=file.path.name, media_type="application/octet-stream")


def as_stream(pictures: Iterator[tuple[dict[str, Any], bytes]]) -> Response:
    """Send each picture as a line of JSON, which gives its ``size``, and then its bytes. An error is a last line."""

    def parts() -> Iterator[bytes]:
        try:
            for description, content in pictures:
                yield _json_line(description | {"size": len(content)}) + content
        except Exception as error:
            yield _json_line({"error": error_message(error), "size": 0})

    return StreamingResponse(parts(), media_type="application/octet-stream", headers={"X-Accel-Buffering": "no"})


def _json_line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"


def as_failure(error: Exception) -> Response:
    """Return an error's message, with the status that says whose fault it is."""
    if isinstance(error, ClientDisconnect):
        return Response(status_code=400)
    if isinstance(error, TooLargeError):
        status = 413
    elif isinstance(error, SettingsError):
        status = 400
    else:
        status = 500
    return as_json({"error": error_message(error)}, status)


def route(method: str, name: str, function: Function, respond: Callable[[Any], Response] = as_json) -> Route:
    """Return the route /api/NAME, which calls a function on a thread and gives its result to ``respond``."""

    async def endpoint(request: Request) -> Response:
        try:
            arguments = await _arguments(request)
            return await run_in_threadpool(lambda: respond(function(**arguments)))
        except Exception as error:
            return as_failure(error)

    return Route(f"/api/{name}", endpoint, methods=[method])


async def _arguments(request: Request) -> Mapping[str, Any]:
    """Return the arguments in the query of a GET, or in the JSON object of a POST."""
    if request.method != "POST":
        return {key: value for key, value in request.query_params.items() if key not in _NOT_ARGUMENTS}
    chunks = [chunk async for chunk in limited_body(request, _MOST_REQUEST_BYTES)]
    try:
        arguments = json.loads(b"".join(chunks))
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise SettingsError("The request should be a JSON object.")
    return arguments


async def limited_body(request: Request, most_bytes: int) -> AsyncIterator[bytes]:
    """Yield a request's body in chunks, and refuse it as soon as it is known to be too long."""
    refusal = TooLargeError(f"This is larger than the limit of {file_size(most_bytes)}.")
    stated_size = request.headers.get("content-length", "")
    if stated_size.isdecimal() and int(stated_size) > most_bytes:
        raise refusal
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > most_bytes:
            raise refusal
        yield chunk
