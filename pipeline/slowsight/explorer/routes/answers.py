"""The routes that ask the questions of the registry, and read and export any answer."""

from typing import Any

from starlette.routing import Route

from slowsight.explorer.backend.asking import Asking
from slowsight.explorer.backend.exports import Exports
from slowsight.explorer.endpoints import checked
from slowsight.explorer.routes.services import Services


def routes(services: Services) -> list[Route]:
    answers = services.answers
    exports = Exports(services.store, answers)

    def export(**options: Any) -> str:
        with services.transfers.new_folder() as folder:
            path = checked(exports.write)(folder, **options)
            return services.transfers.keep(path, path.name)

    questions = Asking(services.store, answers).registered()
    return [
        *[services.job(name, f"Finding {name}", ask) for name, ask in questions.items()],
        services.get("about", answers.about),
        services.get("bouts", answers.rows),
        services.get("lanes", answers.lanes),
        services.job("export", "Exporting", export),
    ]
