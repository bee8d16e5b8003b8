"""Answers, which are kept so that the page can read them in parts. Each has an id, and knows what it examined."""

import threading
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

import pandas as pd
from pydantic import BaseModel, Field

from slowsight.core.errors import SettingsError
from slowsight.explorer.backend.held import HeldStore, rows_of
from slowsight.output.display.origin import coverage_of, find_origin
from slowsight.store.records import name_id

# The answers that the page draws along a clip, with the column that colours their bouts.
LANE_COLUMNS = {"events": "score", "states": "state", "predictions": "label"}
# Each kind of answer keeps this many, since several tabs may each show their own.
_KEPT_OF_A_KIND = 16


class Scope(BaseModel):
    """The clips that a question is about, by their ids, and the filter that listed them. None means all clips."""

    clips: list[str] | None = None
    filter: str = ""


ALL_CLIPS = Scope()


class Shown(BaseModel):
    """The part of an answer that the page shows: of some ``clips``, with some values, or only some ``rows``."""

    answer: str
    clips: list[str] | None = None
    where: dict[str, list[str | int | None]] = {}
    rows: list[int] | None = None


@dataclass(frozen=True)
class Answer:
    id: str
    kind: str
    table: pd.DataFrame  # Its index numbers the rows.
    details: Mapping[str, Any]  # The attrs that the question gave.
    options: Mapping[str, Any]  # What the page asked for.
    filter: str
    # The version of each clip that was examined, by its name. The table's frames hold only for those versions.
    examined: Mapping[str, str]
    # The clips that were examined, and have been removed or read again since.
    outdated: frozenset[str] = frozenset()


class Answers:
    """The latest answers of one server, by their ids."""

    def __init__(self, store: HeldStore) -> None:
        self._store = store
        self._answers: dict[str, Answer] = {}
        self._keeping = threading.Lock()

    def keep(
        self, kind: str, ask: Callable[[], pd.DataFrame], scope: Scope, options: Mapping[str, Any] | None = None
    ) -> dict[str, str]:
        """Ask a question, keep its table, and return the ``answer``'s id and its ``kind``."""
        versions = self._versions()
        table = ask()
        details = table.attrs
        # pandas would copy the attrs at each step. The table itself is kept, since it knows what was looked at.
        table.attrs = {}
        table = table.reset_index(drop=True)
        examined = {name: versions.get(name, "") for name in self._examined_names(table, scope)}
        answer = Answer(uuid.uuid4().hex, kind, table, details, options or {}, scope.filter, examined)
        with self._keeping:
            answers = self._answers | {answer.id: answer}
            of_this_kind = [kept.id for kept in answers.values() if kept.kind == kind]
            for old_id in of_this_kind[:-_KEPT_OF_A_KIND]:
                del answers[old_id]
            self._answers = answers
        return {"answer": answer.id, "kind": kind}

    def _examined_names(self, table: pd.DataFrame, scope: Scope) -> set[str]:
        """Return the clips that a table speaks for. A table of hits does not know them, so its scope is taken."""
        with_rows = set(table["clip"].dropna().unique()) if "clip" in table else set()
        coverage = coverage_of(table)
        if coverage is not None:
            return with_rows | {frames.clip.name for frames in coverage.ranges}
        corpus = self._store.corpus()
        needed_embeddings = corpus.has_model and find_origin(table) is not None
        clips = corpus.clips_by_embedding()[0] if needed_embeddings else corpus.clips
        wanted = None if scope.clips is None else set(scope.clips)
        return with_rows | {clip.name for clip in clips if wanted is None or clip.id in wanted}

    def _versions(self) -> dict[str, str]:
        return {clip.name: clip.version for clip in self._store.corpus().clips}

    # For the back end

    def get(self, answer_id: str) -> Answer:
        """Return an answer, without the clips that have been removed or read again since it was given."""
        answer = self._answers.get(answer_id)
        if answer is None:
            raise SettingsError("That answer is no longer kept. Ask the question again.")
        versions = self._versions()
        outdated = frozenset(name for name, version in answer.examined.items() if versions.get(name) != version)
        if not outdated:
            return answer
        table = answer.table
        if "clip" in table:
            table = table[~table["clip"].isin(outdated)]
        examined = {name: version for name, version in answer.examined.items() if name not in outdated}
        return replace(answer, table=table, examined=examined, outdated=outdated)

    def latest(self, kind: str, preferred: str | None = None) -> Answer | None:
        """Return the ``preferred`` answer if it is still kept, or else the latest of its kind."""
        ids = [answer.id for answer in self._answers.values() if answer.kind == kind]
        if not ids:
            return None
        return self.get(preferred if preferred is not None and preferred in ids else ids[-1])

    def table(self, shown: Shown) -> pd.DataFrame:
        """Return the rows that the page shows."""
        answer = self.get(shown.answer)
        table = answer.table
        if shown.clips is not None:
            table = table[table["clip"].isin(self._listed_among(answer.examined, shown))]
        for column, values in shown.where.items():
            if column not in table:
                raise SettingsError(f"That answer has no column {column!r:.80}.")
            has_value = table[column].isin([value for value in values if value is not None])
            table = table[has_value | table[column].isna()] if None in values else table[has_value]
        if shown.rows is not None:
            table = table[table.index.isin(shown.rows)]
        return table

    def clips_of(self, shown: Shown) -> list[str]:
        """Return the names of the clips that the page shows and the answer examined."""
        return self._listed_among(self.get(shown.answer).examined, shown)

    def _listed_among(self, examined: Mapping[str, str], shown: Shown) -> list[str]:
        if shown.clips is None:
            return list(examined)
        by_id = self._store.corpus().by_id
        names = [by_id[clip_id].name for clip_id in shown.clips if clip_id in by_id]
        return [name for name in names if name in examined]

    # For the page

    def about(self, kind: str, preferred: str | None = None) -> dict[str, Any] | None:
        """Return what is known of an answer besides its rows, or None if there is none of this kind."""
        answer = self.latest(kind, preferred)
        if answer is None:
            return None
        examined_all = len(answer.examined) == len(self._store.corpus().by_id)
        return {
            "id": answer.id,
            "kind": answer.kind,
            "options": answer.options,
            "filter": answer.filter,
            "examined": None if examined_all else [name_id(name) for name in answer.examined],
            "outdated": len(answer.outdated),
            "rows": len(answer.table),
            "details": _for_page(answer.details, answer.outdated),
        }

    def rows(
        self,
        shown: Shown,
        order: str | None = None,
        first: Annotated[int, Field(ge=0)] = 0,
        count: Annotated[int, Field(ge=0, le=200)] = 24,
    ) -> dict[str, Any]:
        """Return some of the shown rows, each with its number. ``order`` is a column, after a minus if it descends."""
        table = self.table(shown)
        column = (order or "").removeprefix("-")
        if column in table:
            table = table.sort_values(column, ascending=column == order, kind="stable")
        page = table.iloc[first : first + count]
        return {"total": len(table), "rows": rows_of(page.assign(row=page.index))}

    def lanes(self, clip: str, preferred: dict[str, str]) -> dict[str, list[list[Any]] | None]:
        """Return the start, stop and value of a clip's bouts in each answer, or None if it was not examined."""
        name = self._store.clip(clip).name
        lanes: dict[str, list[list[Any]] | None] = {}
        for kind, column in LANE_COLUMNS.items():
            answer = self.latest(kind, preferred.get(kind))
            if answer is None:
                continue
            bouts = answer.table[answer.table["clip"] == name]
            bands = bouts[["start_frame", "stop_frame", column]].astype(object).to_numpy().tolist()
            lanes[kind] = bands if name in answer.examined else None
        return lanes


def _for_page(value: Any, outdated: frozenset[str]) -> Any:
    """Return a question's attrs with each row's clip as its id, and without the rows of outdated clips."""
    if isinstance(value, Mapping):
        return {key: _for_page(member, outdated) for key, member in value.items()}
    if not isinstance(value, list):
        return value
    if all(isinstance(row, Mapping) and "clip" in row for row in value):
        return rows_of(pd.DataFrame([row for row in value if row["clip"] not in outdated]))
    return [_for_page(member, outdated) for member in value]
