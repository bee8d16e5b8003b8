"""The routes that check and correct tracks, and measure animals."""

from starlette.routing import Route

from slowsight.explorer.routes.services import Services


def routes(services: Services) -> list[Route]:
    return []
