"""The server's addresses, with a module for each part of the page. They are private to the page."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.responses import FileResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from slowsight.explorer.routes import (
    animals,
    answers,
    cameras,
    footage,
    jobs,
    labels,
    metadata,
    overview,
    searches,
    setup,
    training,
    zones,
)
from slowsight.explorer.routes.services import Services

PAGE = Path(__file__).parent.with_name("page")

_PARTS = (animals, answers, cameras, footage, jobs, labels, metadata, overview, searches, setup, training, zones)


def application(services: Services) -> Starlette:
    """Return the page and all the routes that it asks."""
    routes: list[BaseRoute] = [
        Route("/", lambda _: FileResponse(PAGE / "index.html")),
        Mount("/page", StaticFiles(directory=PAGE)),
    ]
    for part in _PARTS:
        routes += part.routes(services)
    return Starlette(routes=routes)
