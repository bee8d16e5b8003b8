"""The routes that list the store."""

from starlette.routing import Route

from slowsight.explorer.backend.overview import Overview
from slowsight.explorer.routes.services import Services


def routes(services: Services) -> list[Route]:
    return [services.get("store", Overview(services.store).overview)]
