"""The routes that edit zones and the scale, and that undo changes of these and of the metadata."""

from starlette.routing import Route

from slowsight.explorer.backend.undoing import Undoing
from slowsight.explorer.backend.zones import ZonesView
from slowsight.explorer.routes.services import Services


def routes(services: Services) -> list[Route]:
    zones = ZonesView(services.store)
    undoing = Undoing(services.store)
    return [
        services.get("clip-zones", zones.about),
        services.post("add-zone", zones.add),
        services.post("reshape-zone", zones.reshape),
        services.post("rename-zone", zones.rename),
        services.post("remove-zone", zones.remove),
        services.post("set-scale", zones.set_scale),
        services.post("undo-edit", undoing.undo),
        services.post("redo-edit", undoing.redo),
    ]
