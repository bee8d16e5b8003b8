"""What the routes of every view share, and the usual kinds of route."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from starlette.routing import Route

from slowsight.explorer.backend.answers import Answers
from slowsight.explorer.backend.footage import FootageView
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.labels.held import HeldLabels
from slowsight.explorer.backend.setup.offered import NOTHING_OFFERED, Offered
from slowsight.explorer.endpoints import Function, checked, route
from slowsight.explorer.jobs import Jobs, JobState
from slowsight.explorer.transfers import Transfers


class Services:
    """The parts of one server that outlive a request.

    A GET takes its function's arguments from the query, and a POST from a JSON object. Both are validated.
    """

    def __init__(self, store: HeldStore, offered: Offered = NOTHING_OFFERED) -> None:
        self.offered = offered
        self.store = store
        self.footage = FootageView(store)
        self.answers = Answers(store)
        self.labels = HeldLabels(store)
        self.jobs = Jobs(store)
        self.transfers = Transfers()

    def close(self) -> None:
        self.jobs.close()
        self.footage.playback.close()
        self.transfers.close()

    def get(self, name: str, function: Function) -> Route:
        """Return a route that answers at once, and changes nothing."""
        return route("GET", name, checked(function))

    def post(self, name: str, function: Function) -> Route:
        """Return a route that answers at once, and changes something or takes more than a query can hold."""
        return route("POST", name, checked(function))

    def job(self, name: str, title: str, function: Function) -> Route:
        """Return a route that starts long work, and gives its state. ``title`` stands beside its progress."""
        call = checked(function)

        def start(**arguments: Any) -> JobState:
            return self.jobs.start(name, title, partial(call, **arguments))

        return route("POST", name, start)

    def download(self, name: str, title: str, write: Callable[..., Path]) -> Route:
        """Return a job that writes a file, which the page then downloads. ``write`` first takes an empty folder."""
        call = checked(write)

        def write_and_keep(**arguments: Any) -> dict[str, str]:
            with self.transfers.new_folder() as folder:
                path = call(folder, **arguments)
                return {"download": self.transfers.keep(path, path.name), "name": path.name}

        return self.job(name, title, write_and_keep)
