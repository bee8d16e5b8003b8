"""Asking the questions of the registry."""

from collections.abc import Callable
from typing import Any

from slowsight.api.registry import Question, questions_of
from slowsight.core.errors import SettingsError
from slowsight.explorer.backend.answers import ALL_CLIPS, Answers, Scope
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.wording import fields_called


class Asking:
    """Each function keeps its answer, which the page then reads from `Answers`."""

    def __init__(self, store: HeldStore, answers: Answers) -> None:
        self._store = store
        self._answers = answers

    def registered(self) -> dict[str, Callable[..., dict[str, str]]]:
        """Return a function for each question that the page may ask, by the question's name."""
        questions = questions_of(type(self._store.methods))
        return {question.name: self._function_for(question) for question in questions if _suits_page(question)}

    def _function_for(self, question: Question) -> Callable[..., dict[str, str]]:
        allowed = _options_for_page(question) - {"within"}

        def ask(scope: Scope = ALL_CLIPS, captions: dict[str, str] | None = None, **options: Any) -> dict[str, str]:
            unknown = options.keys() - allowed
            if unknown:
                raise SettingsError(f"The page cannot give {question.name} the argument {min(unknown)!r:.80}.")
            missing = _required_options(question) - options.keys()
            if missing:
                raise SettingsError(f"{question.name} needs the argument {min(missing)!r}.")
            arguments = dict(options)
            if scope.clips is not None:
                arguments["within"] = self._store.within(scope.clips)
            method = getattr(self._store.methods, question.name)
            known_captions = {name: caption for name, caption in (captions or {}).items() if name in allowed}
            with fields_called(**known_captions):
                return self._answers.keep(question.name, lambda: method(**arguments), scope, options)

        return ask


def _suits_page(question: Question) -> bool:
    """Return whether a question gives bouts, changes nothing, and needs no argument that the page may not give."""
    return question.gives_bouts and not question.writes and _required_options(question) <= _options_for_page(question)


def _options_for_page(question: Question) -> set[str]:
    """Return the arguments that the page may give. It may name no file, and it always uses the current model."""
    return {option.name for option in question.options if not option.kind.may_name_file} - {"model"}


def _required_options(question: Question) -> set[str]:
    return {option.name for option in question.options} - question.defaults.keys()
