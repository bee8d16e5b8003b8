"""The routes that ask the questions of the registry, and read and export any answer."""

from typing import Any

from starlette.routing import Route

from slowsight.explorer.backend.answers import Shown
from slowsight.explorer.backend.asking import Asking
from slowsight.explorer.backend.exports import Exports
from slowsight.explorer.backend.states import state_summaries
from slowsight.explorer.routes.services import Services


def routes(services: Services) -> list[Route]:
    answers = services.answers

    def summaries(shown: Shown) -> list[dict[str, Any]]:
        return state_summaries(answers, shown)

    questions = Asking(services.store, answers).registered()
    return [
        *[services.job(name, f"Finding {name}", ask) for name, ask in questions.items()],
        services.get("about", answers.about),
        services.post("rows", answers.rows),
        services.post("lanes", answers.lanes),
        services.post("state-summaries", summaries),
        services.download("export", "Exporting", Exports(services.store, answers).write),
    ]
