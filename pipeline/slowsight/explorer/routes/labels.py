"""The routes that read and change labels."""

from starlette.routing import Route

from slowsight.explorer.backend.labels.importing import Importing
from slowsight.explorer.backend.labels.listing import Listing
from slowsight.explorer.backend.labels.marking import Marking
from slowsight.explorer.backend.labels.reviewing import Reviewing
from slowsight.explorer.routes.services import Services


def routes(services: Services) -> list[Route]:
    store = services.store
    held = services.labels
    listing = Listing(store, held)
    marking = Marking(store, services.answers, held, listing)
    reviewing = Reviewing(store, services.answers, held)
    importing = Importing(store, services.transfers, held, listing)
    return [
        services.get("label-list", listing.describe),
        services.post("add-label", listing.add),
        services.post("edit-label", listing.edit),
        services.post("remove-label", listing.remove),
        services.post("allow-overlap", listing.allow_overlap),
        services.post("mark", marking.mark),
        services.post("mark-shown", marking.mark_shown),
        services.post("relabel", marking.relabel),
        services.post("undo", marking.undo),
        services.get("clip-labels", reviewing.of_clip),
        services.post("state-labels", reviewing.of_states),
        services.post("list-ranges", reviewing.list_ranges),
        services.post("ranges-now", reviewing.as_they_are_now),
        services.post("range-totals", reviewing.totals),
        services.download("labels-backup", "Backing up the labels", reviewing.write_backup),
        services.post("import-preview", importing.preview),
        services.post("import", importing.add),
    ]
