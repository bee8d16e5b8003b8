"""The routes that follow long work, and carry its files."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from slowsight.explorer.endpoints import as_download, as_failure, as_json, checked, limited_body, route
from slowsight.explorer.routes.services import Services
from slowsight.explorer.transfers import TABLE_BYTES, UPLOAD_BYTES


def routes(services: Services) -> list[Route]:
    async def upload(request: Request) -> Response:
        """Keep the body of the request as a file, and answer with its id."""
        most_bytes = TABLE_BYTES if "table" in request.query_params else UPLOAD_BYTES
        name = request.query_params.get("name", "")
        try:
            file_id = await services.transfers.receive(name, limited_body(request, most_bytes))
        except Exception as error:
            return as_failure(error)
        return as_json(file_id)

    return [
        services.get("jobs", services.jobs.running),
        services.get("job", services.jobs.state),
        services.post("known-jobs", services.jobs.known),
        services.post("cancel", services.jobs.cancel),
        route("GET", "download", checked(services.transfers.find), as_download),
        Route("/api/upload", upload, methods=["POST"]),
    ]
