"""The routes that read and change labels."""

from starlette.routing import Route

from slowsight.explorer.backend.labels import Labels
from slowsight.explorer.routes.services import Services
from slowsight.explorer.transfers import TABLE_BYTES, TooLargeError


def routes(services: Services) -> list[Route]:
    labels = Labels(services.store, services.answers)

    def import_table(change: str, file: str) -> list[str]:
        with services.transfers.using(file) as upload:
            if upload.path.stat().st_size > TABLE_BYTES:
                raise TooLargeError("This file is too large for a table of labels.")
            return labels.add_file(change, upload.path)

    return [
        services.get("labels", labels.totals),
        services.get("clip-labels", labels.of_clip),
        services.post("state-labels", labels.of_states),
        services.post("mark", labels.mark),
        services.post("mark-shown", labels.mark_shown),
        services.post("rename", labels.rename),
        services.post("undo", labels.undo),
        services.job("import", "Importing labels", import_table),
    ]
