"""The server's addresses. They are private to the page, which is served with them."""

from functools import partial
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from slowsight.api.browsing import Answers, Footage, HeldStore, Labels, Searches
from slowsight.explorer.endpoints import (
    Function,
    as_download,
    as_failure,
    as_image,
    as_json,
    as_stream,
    body_of,
    checked,
    route,
)
from slowsight.explorer.jobs import Jobs
from slowsight.explorer.transfers import TABLE_BYTES, UPLOAD_BYTES, TooLargeError, Transfers

PAGE = Path(__file__).with_name("page")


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
                *(route("GET", name, checked(function)) for name, function in reads.items()),
                route("GET", "piece", checked(footage.piece), as_stream),
                route("GET", "picture", checked(footage.picture), as_image),
                route("GET", "loop", checked(footage.loop), as_image),
                route("GET", "download", checked(self._transfers.find), as_download),
                *(route("POST", name, checked(function)) for name, function in changes.items()),
                *(route("POST", name, self._as_job(name, function)) for name, function in questions.items()),
                Route("/api/upload", self._upload, methods=["POST"]),
            ]
        )

    def _as_job(self, kind: str, function: Function) -> Function:
        call = checked(function)
        return lambda **given: self._jobs.start(kind, partial(call, **given))

    def _search_file(self, file: str, **how: Any) -> Any:
        with self._transfers.using(file) as found:
            return checked(self._searches.like_file)(*found, **how)

    def _import(self, change: str, file: str) -> list[str]:
        with self._transfers.using(file) as (path, _):
            if path.stat().st_size > TABLE_BYTES:
                raise TooLargeError("This file is too large for a table of labels.")
            return self._labels.add_file(change, path)

    def _export(self, **what: Any) -> str:
        with self._transfers.new_folder() as folder:
            path = checked(self._answers.export)(folder, **what)
            return self._transfers.keep(path, path.name)

    async def _upload(self, request: Request) -> Response:
        most = TABLE_BYTES if "table" in request.query_params else UPLOAD_BYTES
        try:
            return as_json(await self._transfers.receive(request.query_params.get("name", ""), body_of(request, most)))
        except Exception as error:
            return as_failure(error)
