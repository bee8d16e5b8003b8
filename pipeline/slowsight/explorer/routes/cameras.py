"""The routes of a camera's events."""

from starlette.routing import Route

from slowsight.explorer.routes.services import Services


def routes(services: Services) -> list[Route]:
    return []
