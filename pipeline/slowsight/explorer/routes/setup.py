"""The routes that set up and run a store."""

from starlette.routing import Route

from slowsight.explorer.routes.services import Services


def routes(services: Services) -> list[Route]:
    return []
