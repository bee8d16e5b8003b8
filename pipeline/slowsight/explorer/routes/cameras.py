"""The routes of a camera's events."""

from starlette.routing import Route

from slowsight.explorer.backend.cameras.asking import EventAsking
from slowsight.explorer.backend.cameras.exports import EventExports
from slowsight.explorer.backend.cameras.listing import EventListing
from slowsight.explorer.routes.services import Services


def routes(services: Services) -> list[Route]:
    asking = EventAsking(services.store, services.answers)
    listing = EventListing(services.store, services.answers)
    exports = EventExports(services.store, services.answers)
    return [
        services.job("find-events", "Finding events", asking.find),
        services.job("events-in-zone", "Finding the zone's events", asking.in_zone),
        services.post("events-overview", listing.overview),
        services.post("unexamined-frames", listing.unexamined_frames),
        services.post("event-kinds", listing.kinds),
        services.post("whole-events", listing.events),
        services.post("events-size", exports.size),
        services.download("export-events", "Exporting events", exports.write),
    ]
