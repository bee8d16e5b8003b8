"""The routes that search, and draw the map."""

from typing import Any

from starlette.routing import Route

from slowsight.explorer.backend.dropped import preview_of, read_dropped
from slowsight.explorer.backend.maps import Maps
from slowsight.explorer.backend.searches import Searches
from slowsight.explorer.endpoints import as_image, checked, route
from slowsight.explorer.routes.services import Services


def routes(services: Services) -> list[Route]:
    maps = Maps(services.store, services.answers)
    searches = Searches(services.store, services.answers)

    def search_file(file: str, **options: Any) -> Any:
        with services.transfers.using(file) as upload:
            return checked(searches.like_file)(upload.path, upload.name, **options)

    def describe_file(file: str) -> dict[str, Any]:
        with services.transfers.using(file) as upload:
            return {"name": upload.name, "isVideo": read_dropped(upload.path).is_video}

    def preview_file(file: str) -> bytes:
        with services.transfers.using(file) as upload:
            return preview_of(read_dropped(upload.path))

    return [
        services.job("search", "Searching", searches.like_range),
        services.job("search-words", "Searching", searches.like_words),
        services.job("search-file", "Searching", search_file),
        services.job("dropped-file", "Reading the file", describe_file),
        route("GET", "dropped-preview", checked(preview_file), as_image),
        services.job("map", "Drawing the map", maps.draw),
        services.post("points", maps.points),
    ]
