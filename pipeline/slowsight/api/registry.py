"""The registry of questions.

A method of `Store` becomes a question with the decorator `question`. From that one declaration come its command with
flags and help, its place in ``slowsight --help``, the checks of its arguments, and its route in the explorer.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, ParamSpec, TypeVar

from slowsight.api.arguments import checking_arguments
from slowsight.api.options import SHARED_OPTIONS, Option

P = ParamSpec("P")
T = TypeVar("T")

_DECLARATION = "slowsight_question"  # The attribute of a method that holds its `Question`.


class HelpSection(Enum):
    """The headings of ``slowsight --help``, in order."""

    BRING_IN = "Bring footage in"
    DESCRIBE = "Describe the scene and the clips"
    WHEN = "Ask when, and for how long"
    WHERE = "Ask where"
    LABEL = "Watch and label"
    TAKE_AWAY = "Take results away"
    STAGES = "Take one stage of a run"
    JUDGE = "Judge models, and choose one"
    UPKEEP = "Look after a store"


class Gives(Enum):
    """The forms of an answer. Each has --json, and the flags that its comment names."""

    # Bouts with a ``label`` or a ``state``, or events, whose time can be summed: --csv, --save and --every.
    LABELLED_BOUTS = auto()
    # Other bouts: --csv and --save.
    BOUTS = auto()
    # A table whose rows name frames: --csv and --save.
    FRAMES = auto()
    # Any other table: --csv.
    TABLE = auto()
    # A dict of JSON values.
    RECORD = auto()


@dataclass(frozen=True)
class Question:
    """What the fronts know of a question. `question` explains the fields."""

    name: str
    summary: str
    section: HelpSection
    gives: Gives
    options: tuple[Option, ...]  # One for each parameter of the method, in order.
    defaults: dict[str, Any]  # A parameter that must be given has no entry.
    title: str
    columns: tuple[str, ...] | None
    computes: bool
    writes: bool

    @property
    def gives_bouts(self) -> bool:
        return self.gives in (Gives.LABELLED_BOUTS, Gives.BOUTS)


def question(
    summary: str,
    section: HelpSection,
    gives: Gives,
    *options: Option,
    title: str = "",
    columns: Sequence[str] | None = None,
    computes: bool = True,
    writes: bool = False,
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Register a method of `Store` as a question.

    Parameters
    ----------
    summary
        The command's line in ``--help``.
    section
        The heading under which ``--help`` lists the command.
    gives
        The form of the answer.
    options
        The method's parameters, apart from those in `SHARED_OPTIONS`, such as ``within``, ``html`` and ``model``.
    title
        The heading of the printed table. By default, the method's name.
    columns
        The columns to print. Bouts always begin with ``clip``, ``start`` and ``end``. By default, all are printed.
    computes
        Whether the question starts an engine, and so takes ``--engine`` and ``--workers``.
    writes
        Whether the question may need the store's lock, and so takes ``--wait``.
    """

    def register(method: Callable[P, T]) -> Callable[P, T]:
        parameters = list(inspect.signature(method).parameters.values())[1:]
        declaration = Question(
            name=method.__name__,
            summary=summary,
            section=section,
            gives=gives,
            options=_options_for(method.__name__, parameters, options),
            defaults={p.name: p.default for p in parameters if p.default is not p.empty},
            title=title or method.__name__.replace("_", " ").capitalize(),
            columns=None if columns is None else tuple(columns),
            computes=computes,
            writes=writes,
        )
        checks = {option.name: option.kind.check for option in declaration.options if option.kind.check}
        checked = checking_arguments(method, checks)
        setattr(checked, _DECLARATION, declaration)
        return checked

    return register


def questions_of(store_class: type) -> list[Question]:
    """Return the questions among a class's methods, in the order of its bases and then of their source."""
    questions: dict[str, Question] = {}
    for base in store_class.__mro__:
        for name, member in vars(base).items():
            if hasattr(member, _DECLARATION):
                questions.setdefault(name, getattr(member, _DECLARATION))
    return list(questions.values())


def _options_for(
    method: str, parameters: Sequence[inspect.Parameter], declared: Sequence[Option]
) -> tuple[Option, ...]:
    """Return the option for each parameter. A mistake in the declaration is raised as soon as it is imported."""
    names = [parameter.name for parameter in parameters]
    for option in declared:
        if option.name not in names:
            raise TypeError(f"The question {method} declares the option {option.name!r}, but has no such parameter.")
    available = SHARED_OPTIONS | {option.name: option for option in declared}
    for name in names:
        if name not in available:
            raise TypeError(f"The question {method} needs an Option for its parameter {name!r}.")
    return tuple(available[name] for name in names)
