"""The routes that check and correct tracks, and measure animals."""

from starlette.routing import Route

from slowsight.explorer.backend.animals.correcting import Correcting
from slowsight.explorer.backend.animals.doubts import Doubts
from slowsight.explorer.backend.animals.files import MeasureFiles
from slowsight.explorer.backend.animals.measuring import Measuring
from slowsight.explorer.backend.animals.moments import Moments
from slowsight.explorer.endpoints import as_image, checked, route
from slowsight.explorer.routes.services import Services


def routes(services: Services) -> list[Route]:
    store = services.store
    doubts = Doubts(store)
    correcting = Correcting(store)
    measuring = Measuring(store, doubts)
    files = MeasureFiles(store, measuring)
    return [
        services.job("track-review", "Checking tracks", doubts.review),
        services.get("doubt-lane", doubts.lane),
        services.get("track-moment", Moments(store).moment),
        services.post("pass-doubt", doubts.set_passed),
        services.post("correct-track", correcting.correct),
        services.post("undo-track-correction", correcting.undo),
        services.job("measure-animals", "Measuring", measuring.measure),
        services.job("measure-rows", "Making the table", measuring.rows),
        services.job("draw-measures", "Drawing", files.prepare),
        route("GET", "measure-figure", checked(files.picture), as_image),
        services.download("export-measures", "Exporting", files.write_sheet),
        services.download("export-meanings", "Exporting", files.write_meanings),
        services.download("export-figure", "Exporting", files.write_figure),
        services.download("export-tracks", "Exporting", files.write_tracks),
    ]
