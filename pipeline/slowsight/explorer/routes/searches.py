"""The routes that search, and draw the map."""

from typing import Any

from starlette.routing import Route

from slowsight.explorer.backend.maps import Maps
from slowsight.explorer.backend.searches import Searches
from slowsight.explorer.endpoints import checked
from slowsight.explorer.routes.services import Services


def routes(services: Services) -> list[Route]:
    maps = Maps(services.store, services.answers)
    searches = Searches(services.store, services.answers)

    def search_file(file: str, **options: Any) -> Any:
        with services.transfers.using(file) as upload:
            return checked(searches.like_file)(upload.path, upload.name, **options)

    return [
        services.job("search", "Searching", searches.like_range),
        services.job("search-file", "Searching", search_file),
        services.job("map", "Drawing the map", maps.draw),
        services.post("points", maps.points),
    ]
