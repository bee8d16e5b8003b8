"""Reading an audit whose labels were filled in, and making sure that it is whole."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import pandas as pd

from slowsight.annotations.tables.columns import texts_of
from slowsight.annotations.tables.source import naming, open_source, say_code_page
from slowsight.core.errors import SettingsError
from slowsight.core.tables import NoHeaderError, read_table, title
from slowsight.core.text import count, short_list, shortened
from slowsight.corpus.corpus import Corpus
from slowsight.questions.audit.sampling import MOST_FRAMES, Pick, Ticket, draw
from slowsight.questions.audit.strata import Population

NOTHING = ("none", "nothing", "no", "-")  # Answers for a frame that has no label.
UNSURE = ("?", "unsure", "unclear")

_COLUMNS = ("clip", "frame", "label", "audit")
_TICKET = re.compile(r"n(\d{1,5})-seed(\d{1,10})-([0-9a-f]{12})")
_AND = " + "
_BETWEEN_LABELS = re.compile(r"[+,;|&]")
_WHOLE_WITH_DECIMALS = re.compile(r"(\d+)[.,]0+")  # A spreadsheet may write the number of a state so.


class AuditRow(NamedTuple):
    line: int
    clip: str
    frame: float
    answer: str
    ticket: str


class Checked(NamedTuple):
    """A frame with the labels that the checker saw in it, or None if the checker could not tell."""

    pick: Pick
    seen: Collection[str] | None


def read_checked(
    corpus: Corpus, population: Population, table: pd.DataFrame | str | os.PathLike[str], encoding: str | None
) -> list[Checked]:
    """Return an audit's frames with their answers. Raise unless every frame that was drawn has exactly one."""
    rows = _rows(table, encoding)
    _require_frames(rows)
    ticket = _ticket(rows, population)
    rows_by_frame = defaultdict[tuple[str, float], list[AuditRow]](list)
    names = {name: corpus.names.one(name).name for name in {row.clip for row in rows}}
    for row in rows:
        rows_by_frame[names[row.clip], row.frame].append(row)

    checked = []
    missing = []
    for pick in draw(corpus, population, ticket.n, ticket.seed):
        same_frame = rows_by_frame[pick.share.clip.name, pick.frame]
        if same_frame:
            checked.append(Checked(pick, _labels_in(same_frame.pop(0).answer, population.spellings)))
        else:
            missing.append(f"{pick.share.clip.name}#{pick.frame}")
    if missing:
        raise SettingsError(
            f"The audit drew {count(ticket.n, 'frame')}, and the table lacks {short_list(missing)}. Leaving frames out "
            "would bias the result, so put their rows back. Answer ? where you cannot tell."
        )
    for spare in rows_by_frame.values():
        if spare:
            raise SettingsError(
                f"Line {spare[0].line} of the audit repeats a frame, or names one that was not drawn. Delete that line."
            )
    _require_answers(rows)
    return checked


def _rows(table: pd.DataFrame | str | os.PathLike[str], encoding: str | None) -> list[AuditRow]:
    source = open_source(table, "audit")
    with naming(source.name):
        try:
            found = read_table(source.content, lambda cells: set(map(title, cells)) >= set(_COLUMNS), encoding)
        except NoHeaderError:
            raise SettingsError(
                f"{source.name} needs the columns {', '.join(_COLUMNS)}. Give the table that `audit` made, with its "
                "labels filled in."
            ) from None
        rows = found.rows(text=None)
        if source.path:
            rows = rows.without_remarks()
        frames = rows.numbers([title(cell) for cell in found.header].index("frame")).tolist()
    say_code_page(source.name, found.sheet.code_page)
    clips, answers, tickets = (texts_of(found, rows, name) for name in ("clip", "label", "audit"))
    return list(map(AuditRow, rows.lines.tolist(), clips, frames, answers, tickets))


def _require_frames(rows: Sequence[AuditRow]) -> None:
    for row in rows:
        if not row.clip or not row.ticket or math.isnan(row.frame):
            raise SettingsError(
                f"Line {row.line} of the audit lacks its clip, its frame or the column audit. If it is a total or a "
                "remark, delete it. Otherwise put back what `audit` wrote."
            )
        if row.frame % 1:
            raise SettingsError(
                f"Line {row.line} of the audit has the frame {row.frame:g}, which is no whole number. Write frames "
                "without a separator of thousands."
            )


def _ticket(rows: Sequence[AuditRow], population: Population) -> Ticket:
    """Return the one audit that the rows belong to, which must be of these bouts."""
    if not rows:
        raise SettingsError("The audit has no rows. Give the table that `audit` made, with its labels filled in.")
    first = rows[0].ticket.lower()
    for row in rows:
        if row.ticket.lower() != first:
            raise SettingsError(
                f"Lines {rows[0].line} and {row.line} differ in the column audit. Give one audit at a time, and leave "
                "that column as it was."
            )
    match = _TICKET.fullmatch(first)
    if not match or not 0 < int(match[1]) <= MOST_FRAMES or int(match[2]) >= 1 << 32:
        raise SettingsError(f"The column audit holds {shortened(first)!r}, which `audit` did not write.")
    ticket = Ticket(int(match[1]), int(match[2]), match[3])
    if ticket.digest != population.digest:
        raise SettingsError(
            "The audit was drawn from other bouts, or from other footage, so it says nothing of these. Give the same "
            "table of bouts and the same `within` as `audit` had, or audit these bouts."
        )
    return ticket


def _require_answers(rows: Sequence[AuditRow]) -> None:
    lines = [row.line for row in rows if not row.answer]
    if lines:
        raise SettingsError(
            f"The audit has no label in {len(lines):,} of its {count(len(rows), 'row')}, first on line {lines[0]}. "
            "Answer every row. Write none for a frame that has no label, and ? where you cannot tell."
        )


def answer_text(seen: Sequence[str] | None, known: Collection[str]) -> str:
    """Return what to write for the labels that were seen in a frame, or for None if the checker could not tell."""
    if seen:
        return _AND.join(seen)
    taken = {label.casefold() for label in known}
    words = UNSURE if seen is None else NOTHING
    return next(word for word in words if word not in taken)


def _labels_in(answer: str, known: Collection[str]) -> Collection[str] | None:
    """Return the labels in an answer, in lower case. A known label is never taken for a list or for a special word."""
    whole = _plain(answer, known)
    if whole in known:
        return {whole}
    if whole in UNSURE:
        return None
    if whole in NOTHING:
        return set()
    if whole == "yes" and len(known) == 1:
        return set(known)
    joined = {_plain(part, known) for part in whole.split(_AND)}
    if joined.issubset(known):
        return joined
    return {_plain(part, known) for part in _BETWEEN_LABELS.split(whole) if part.strip()}


def _plain(label: str, known: Collection[str]) -> str:
    folded = label.strip().casefold()
    if folded in known:
        return folded
    number = _WHOLE_WITH_DECIMALS.fullmatch(folded)
    return number[1] if number else " ".join(folded.split())
