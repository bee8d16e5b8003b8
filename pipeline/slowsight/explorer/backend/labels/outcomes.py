"""What the page is told of a change, once that is on disk."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, TypeAlias

from pydantic import Field

from slowsight.annotations.edits import Edit
from slowsight.explorer.backend.labels.amounts import for_page
from slowsight.store.kinds import CHANGE_ID
from slowsight.store.labels import footage_id

# The page names each change, so that it can be sent again, or undone.
ChangeId: TypeAlias = Annotated[str, Field(pattern=f"^{CHANGE_ID}$")]
Outcome: TypeAlias = dict[str, Any]


def outcome(edits: Sequence[Edit] = (), footage: Iterable[str] = (), notes: Iterable[str] = ()) -> Outcome:
    """Return what each label ``gained``, ``lost`` and was ``spared``, and the ``footage`` on which to undo it."""
    written = [footage_id(edit.clip) for edit in edits if edit.added or edit.removed]
    return {
        "footage": sorted({*written, *footage}),
        "gained": for_page(mark for edit in edits for mark in edit.gained),
        "lost": for_page(mark for edit in edits for mark in edit.lost),
        "spared": for_page(mark for edit in edits for mark in edit.spared),
        "notes": list(notes),
    }
