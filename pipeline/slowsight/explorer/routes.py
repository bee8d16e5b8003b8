"""The server's addresses. They are private to the page, which is served with them."""

import json
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError, validate_call
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from slowsight.api.browsing import Answers, Footage, HeldStore, Labels, Searches
from slowsight.errors import SettingsError
from slowsight.explorer.jobs import Jobs, explained
from slowsight.explorer.transfers import TABLE_BYTES, UPLOAD_BYTES, TooLargeError, Transfers, limited

PAGE = Path(__file__).with_name("page")
_REQUEST_BYTES = 4_000_000
_IMAGE_TYPES = {b"\x89P": "image/png", b"\xff\xd8": "image/jpeg", b"RI": "image/webp"}

Function = Callable[..., Any]


class Routes:
    """A GET takes its function's arguments from the query, and a POST from a JSON object. Both are validated."""

    def __init__(self, store: HeldStore) -> None:
        self._footage, self._answers = Footage(store), Answers(store)
        self._labels, self._searches = Labels(store, self._answers), Searches(store, self._answers)
        self._jobs, self._transfers = Jobs(store), Transfers()

    def close(self) -> None:
        self._jobs.close()
        self._footage.playback.close()
        self._transfers.close()

    def app(self) -> Starlette:
        footage, answers, labels, jobs = self._footage, self._answers, self._labels, self._jobs
        reads: dict[str, Function] = {
            "store": footage.overview,
            "clip": footage.details,
            "moment": footage.moment,
            "labels": labels.totals,
            "clip-labels": labels.of_clip,
            "state-labels": labels.of_states,
            "about": answers.about,
            "bouts": answers.rows,
            "lanes": answers.lanes,
            "points": answers.points,
            "jobs": jobs.running,
            "job": jobs.state,
        }
        changes: dict[str, Function] = {
            "mark": labels.mark,
            "mark-state": labels.mark_state,
            "rename": labels.rename,
            "undo": labels.undo,
            "cancel": jobs.cancel,
        }
        questions: dict[str, Function] = {
            "search": self._searches.like_range,
            "search-file": self._search_file,
            "events": answers.events,
            "states": answers.states,
            "train": answers.train,
            "predictions": answers.predictions,
            "map": answers.map,
            "import": self._import,
            "export": self._export,
        }
        return Starlette(
            routes=[
                Route("/", lambda _: FileResponse(PAGE / "index.html")),
                Mount("/page", StaticFiles(directory=PAGE)),
                *(_route("GET", name, _checked(function)) for name, function in reads.items()),
                _route("GET", "piece", _checked(footage.piece), _stream),
                _route("GET", "picture", _checked(footage.picture), _image),
                _route("GET", "loop", _checked(footage.loop), _image),
                _route("GET", "download", _checked(self._transfers.find), _download),
                *(_route("POST", name, _checked(function)) for name, function in changes.items()),
                *(_route("POST", name, self._as_job(name, function)) for name, function in questions.items()),
                Route("/api/upload", self._upload, methods=["POST"]),
            ]
        )

    def _as_job(self, kind: str, function: Function) -> Function:
        checked = _checked(function)
        return lambda **given: self._jobs.start(kind, partial(checked, **given))

    def _search_file(self, file: str, **how: Any) -> Any:
        with self._transfers.using(file) as found:
            return _checked(self._searches.like_file)(*found, **how)

    def _import(self, change: str, file: str) -> list[str]:
        with self._transfers.using(file) as (path, _):
            if path.stat().st_size > TABLE_BYTES:
                raise TooLargeError("This file is too large for a table of labels.")
            return self._labels.add_file(change, path)

    def _export(self, **what: Any) -> str:
        with self._transfers.new_folder() as folder:
            path = _checked(self._answers.export)(folder, **what)
            return self._transfers.keep(path, path.name)

    async def _upload(self, request: Request) -> Response:
        most = TABLE_BYTES if "table" in request.query_params else UPLOAD_BYTES
        try:
            return _json(await self._transfers.receive(request.query_params.get("name", ""), _body(request, most)))
        except Exception as error:
            return _failure(error)


def _checked(function: Function) -> Function:
    """Return the function with its arguments checked against its annotations."""
    validated = validate_call(function)

    def call(*positional: Any, **given: Any) -> Any:
        try:
            return validated(*positional, **given)
        except ValidationError as error:
            first = error.errors()[0]
            raise SettingsError(f"{'.'.join(map(str, first['loc'])):.80}: {first['msg']}.") from None

    return call


def _json(value: object, status: int = 200) -> Response:
    return Response(json.dumps(value, allow_nan=False), status, media_type="application/json")


def _route(method: str, name: str, function: Function, respond: Callable[[Any], Response] = _json) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            given = await _arguments(request)
            return await run_in_threadpool(lambda: respond(function(**given)))
        except Exception as error:
            return _failure(error)

    return Route(f"/api/{name}", endpoint, methods=[method])


async def _arguments(request: Request) -> Mapping[str, Any]:
    if request.method != "POST":
        # A version only keeps a browser's copy of a picture from outlasting its clip.
        return {key: value for key, value in request.query_params.items() if key not in ("token", "version")}
    content = b"".join([chunk async for chunk in _body(request, _REQUEST_BYTES)])
    try:
        return {**json.loads(content)}
    except (ValueError, TypeError, RecursionError):
        raise SettingsError("The request should be a JSON object.") from None


def _body(request: Request, most: int) -> AsyncIterator[bytes]:
    return limited(request.stream(), request.headers.get("content-length", ""), most)


def _failure(error: Exception) -> Response:
    if isinstance(error, ClientDisconnect):
        return Response(status_code=400)
    status = 413 if isinstance(error, TooLargeError) else 400 if isinstance(error, SettingsError) else 500
    return _json({"error": explained(error)}, status)


def _image(content: bytes) -> Response:
    return Response(content, media_type=_IMAGE_TYPES[content[:2]], headers={"Cache-Control": "private, max-age=60"})


def _download(found: tuple[Path, str]) -> Response:
    return FileResponse(found[0], filename=found[0].name, media_type="application/octet-stream")


def _stream(pictures: Iterator[tuple[dict[str, Any], bytes]]) -> Response:
    """Send each picture as a line of JSON, which gives its ``size``, and then its bytes. An error is a last line."""

    def parts() -> Iterator[bytes]:
        try:
            for about, content in pictures:
                yield json.dumps(about | {"size": len(content)}).encode() + b"\n" + content
        except Exception as error:
            yield json.dumps({"error": explained(error), "size": 0}).encode() + b"\n"

    return StreamingResponse(parts(), media_type="application/octet-stream", headers={"X-Accel-Buffering": "no"})
