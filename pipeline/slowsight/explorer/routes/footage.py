"""The routes that play footage."""

from starlette.routing import Route

from slowsight.explorer.endpoints import as_image, as_stream, checked, route
from slowsight.explorer.routes.services import Services


def routes(services: Services) -> list[Route]:
    footage = services.footage
    return [
        services.get("clip", footage.details),
        services.get("moment", footage.moment),
        route("GET", "piece", checked(footage.piece), as_stream),
        route("GET", "picture", checked(footage.picture), as_image),
        route("GET", "loop", checked(footage.loop), as_image),
    ]
