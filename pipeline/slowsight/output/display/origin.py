"""What a question's answer remembers of where it came from, so that it can be drawn.

It is reached through functions, since a public attribute of a DataFrame could hide a user's column.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Self

import pandas as pd

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.coverage import Coverage
from slowsight.store.records import ClipRecord

if TYPE_CHECKING:
    from slowsight.questions.search.queries import Query


@dataclass(frozen=True)
class Origin:
    """The store and the clips that a table's rows refer to."""

    corpus: Corpus
    clips: Mapping[str, ClipRecord]
    # For bouts: the footage that the question looked at.
    coverage: Coverage | None = None
    # For bouts: whether they are drawn by the clock. None leaves that to their clips.
    by_clock: bool | None = None
    # For hits: the queries by their labels.
    queries: Mapping[str, "Query"] = field(default_factory=dict)
    # For hits: the similarity above which the certificate calls two frames the same.
    same_above: float | None = None


class AnswerTable(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame that keeps its `Origin` when it is filtered or sorted."""

    _metadata: ClassVar[list[str]] = ["_origin"]
    _origin: Origin | None = None

    @property
    def _constructor(self) -> type[Self]:
        return type(self)


def set_origin(table: AnswerTable, origin: Origin) -> None:
    table._origin = origin


def find_origin(table: object) -> Origin | None:
    """Return a table's origin, or None if no question gave the table."""
    return table._origin if isinstance(table, AnswerTable) else None


def origin_of(table: AnswerTable) -> Origin:
    """Return the origin of a table that is known to have one."""
    assert table._origin is not None
    return table._origin


def coverage_of(table: object) -> Coverage | None:
    """Return the footage that was looked at, if the table knows it."""
    origin = find_origin(table)
    return origin.coverage if origin else None


def untimed_clips(table: pd.DataFrame) -> set[str]:
    """Return the clips of a question's answer whose times only count frames."""
    origin = find_origin(table)
    if origin is None:
        return set()
    return {name for name, clip in origin.clips.items() if not clip.is_timed}
