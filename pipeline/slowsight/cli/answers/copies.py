"""The output of `copies`, with the command that removes them."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from slowsight.api.base import connection_of
from slowsight.cli import printing
from slowsight.cli.answers.presenter import Presenter
from slowsight.cli.outcome import Outcome
from slowsight.core.table_writing import records
from slowsight.core.text import escaped, paragraphs

if TYPE_CHECKING:
    from slowsight.library import Store

_MOST_NAMES = 20  # More would make too long a command.


class CopiesPresenter(Presenter):
    def outcome(self, store: "Store", arguments: dict[str, Any], as_csv: bool) -> Outcome:
        copies = store.copies(**arguments)
        advice = _advice(copies.attrs["removable"], connection_of(store).address)
        text = printing.csv(copies) if as_csv else paragraphs(self.text(copies), advice)
        return Outcome({"copies": records(copies), **copies.attrs}, text)


def _advice(names: Sequence[str], store: str) -> str:
    if not names:
        return ""
    if len(names) > _MOST_NAMES:
        return "To remove the others, give `slowsight remove --keep-out` the names that --json lists as removable."
    arguments = shlex.join(escaped(name) for name in names)
    command = f"slowsight remove --keep-out --store {printing.quoted(store)} -- {arguments}"
    return f"To remove the others from the store, and keep them out of later runs:\n    {command}"
