"""The routes that edit the metadata."""

from starlette.routing import Route

from slowsight.explorer.backend.metadata import MetadataView
from slowsight.explorer.routes.services import Services


def routes(services: Services) -> list[Route]:
    metadata = MetadataView(services.store, services.transfers)
    return [
        services.get("metadata", metadata.sheet),
        services.get("metadata-column", metadata.column),
        services.post("edit-metadata", metadata.edit),
        services.post("rename-metadata", metadata.rename_column),
        services.post("remove-metadata", metadata.remove_column),
        services.job("preview-metadata", "Reading the table", metadata.preview),
        services.post("import-metadata", metadata.add_table),
        services.download("export-metadata", "Exporting", metadata.write_backup),
    ]
