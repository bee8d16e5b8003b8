"""The routes that set up and run a store."""

from starlette.routing import Route

from slowsight.explorer.backend.setup.setup import Setup
from slowsight.explorer.endpoints import as_image, checked, route
from slowsight.explorer.routes.services import Services


def routes(services: Services) -> list[Route]:
    setup = Setup(services.store, services.offered, services.jobs)
    return [
        services.get("setup", setup.survey),
        services.post("setup-reading", setup.reading),
        services.job("setup-forecast", "Looking at the files", setup.forecast),
        services.job("setup-preview", "Making the preview", setup.preview),
        route("GET", "setup-picture", checked(setup.previews.picture), as_image),
        services.download("setup-settings", "Writing the settings", setup.write_settings),
        services.post("setup-start", setup.start),
        services.post("setup-finish", setup.finish),
        services.post("setup-stop", setup.runs.stop),
        services.get("setup-run", setup.runs.state),
    ]
