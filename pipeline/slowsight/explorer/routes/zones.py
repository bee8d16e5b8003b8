"""The routes that edit zones and the scale."""

from starlette.routing import Route

from slowsight.explorer.routes.services import Services


def routes(services: Services) -> list[Route]:
    return []
