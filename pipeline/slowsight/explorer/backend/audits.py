"""Audits: frames that the user checks blind, and the estimate that the answers give."""

import secrets
import time
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from slowsight.annotations.marks import absence_of
from slowsight.core.errors import SettingsError
from slowsight.core.table_writing import records
from slowsight.core.text import count
from slowsight.corpus.metadata import metadata_columns, metadata_of
from slowsight.explorer.backend import audited
from slowsight.explorer.backend.answers import LANE_COLUMNS, Answer, Answers, Shown
from slowsight.explorer.backend.audit_book import Audit, AuditBook
from slowsight.explorer.backend.exports import write_table
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.labels.held import HeldLabels
from slowsight.explorer.backend.learned import changed_labels, present_names
from slowsight.explorer.backend.states import example_places
from slowsight.explorer.backend.wording import fields_called
from slowsight.questions.audit.answers import answer_text
from slowsight.questions.audit.estimate import group_columns
from slowsight.store.audits import AuditRecord, AuditStep, Seen
from slowsight.store.records import name_id

_SEEDS = 1_000_000


class Audits:
    """Until an audit is closed, nothing that the page is given says what was predicted for a frame."""

    def __init__(self, store: HeldStore, answers: Answers, held: HeldLabels) -> None:
        self._store = store
        self._answers = answers
        self._held = held
        self._book = AuditBook(store)

    # Drawing

    def scope(self, shown: Shown) -> dict[str, Any]:
        """Return the number of clips that an audit would be drawn from, and the ways to group them."""
        clip_names = self._answers.clips_of(shown)
        return {"clips": len(clip_names), "groupings": self._groupings(clip_names)}

    def _groupings(self, clip_names: list[str]) -> dict[str, int]:
        """Return each way to divide some clips, with its number of groups."""
        corpus = self._store.corpus()
        rows = [metadata_of(corpus, corpus.names.one(name)) for name in clip_names]
        groups = {column: len({row.get(column) for row in rows}) for column in group_columns(metadata_columns(corpus))}
        groups["clip"] = len(clip_names)
        return {column: number for column, number in groups.items() if number > 1}

    def draw(self, shown: Shown, n: int, per: str | None = None, filter: str = "") -> str:
        """Draw frames from the shown clips of an answer, and return the new audit's id."""
        answer = self._answers.get(shown.answer)
        clip_names = self._answers.clips_of(shown)
        if answer.kind not in LANE_COLUMNS:
            raise SettingsError("Only predictions, events and states can be audited.")
        if not clip_names:
            raise SettingsError(f"These {answer.kind} say nothing of the listed clips, so there is nothing to audit.")
        corpus = self._store.corpus()
        bouts = audited.copy_of(corpus, answer.table, clip_names)
        with fields_called(n="Frames to check"):
            frames = self._store.methods.audit(audited.table_of(corpus, bouts), n, seed=secrets.randbelow(_SEEDS))
        choices, rest = _choices_and_rest(answer, audited.labels_in(bouts))
        record = AuditRecord(
            drawn=time.time(),
            kind=answer.kind,
            fingerprint=audited.fingerprint(answer.table),
            filter=filter or answer.filter,
            classifier=answer.options.get("classifier") or "",
            learned=answer.details.get("learned", {}),
            per=per,
            choices=choices,
            rest=rest,
            examples=example_places(self._answers, answer.id) if answer.kind == "states" else {},
            may_overlap=len(choices) > 1 and (answer.kind == "events" or "behaviour" in answer.table),
            ticket=frames["audit"].iloc[0],
            frames=frames[["clip", "frame", "time"]].to_numpy().tolist(),
            bouts=bouts,
        )
        return self._book.add(record).id

    # Reading

    def listing(self) -> list[dict[str, Any]]:
        return [_summary(audit) for audit in self._book.all()]

    def describe(self, audit: str) -> dict[str, Any]:
        """Return an audit's frames and answers, and what has changed since it was drawn."""
        found = self._book.get(audit)
        record = found.record
        corpus = self._store.corpus()
        latest = self._answers.latest(record.kind)
        changed_clips = audited.count_changed_clips(corpus, record.bouts)
        self._held.note_any_change()
        return _summary(found) | {
            "frames": [{"clip": name_id(name), "frame": frame} for name, frame, _ in record.frames],
            "answers": found.answers,
            "choices": record.choices,
            "names": self._names(record),
            "examples": {label: list(map(_as_range, places)) for label, places in record.examples.items()},
            "mayOverlap": record.may_overlap,
            "per": record.per,
            "groupings": {} if changed_clips else self._groupings(list(record.bouts.versions)),
            "changedClips": changed_clips,
            "changedLabels": changed_labels(corpus, self._held, record.learned) if record.learned else [],
            "hasNewer": latest is not None and audited.fingerprint(latest.table) != record.fingerprint,
        }

    def _names(self, record: AuditRecord) -> dict[str, str]:
        """Return what the page calls each label."""
        labels = audited.labels_in(record.bouts)
        if record.kind == "predictions":
            return present_names(self._store.corpus(), labels)
        return {label: f"State {label}" if record.kind == "states" else label for label in labels}

    # Answering

    def answer(self, audit: str, number: int, seen: Seen) -> None:
        """Keep the labels that were seen in the frame of this number. None means that the user cannot tell."""
        found = self._book.get_as_last_read(audit)
        record = found.record
        if not 0 <= number < len(record.frames):
            raise SettingsError(f"This audit has {count(len(record.frames), 'frame')}, and none of number {number}.")
        if not set(seen or ()) <= set(record.choices):
            raise SettingsError("That is not one of this audit's labels.")
        if len(seen or ()) > 1 and not record.may_overlap:
            raise SettingsError("These labels exclude each other, so a frame has only one of them.")
        self._book.write(found, AuditStep(answers={number: seen}))

    def close(self, audit: str) -> None:
        """Fix the answers, so that the result may be shown."""
        found = self._book.get(audit)
        unanswered = len(found.record.frames) - len(found.answers)
        if unanswered:
            raise SettingsError(f"Answer the remaining {count(unanswered, 'frame')} first.")
        if not found.is_closed:
            self._book.write(found, AuditStep(closes=True))

    def delete(self, audit: str) -> None:
        self._book.delete(audit)

    # The result

    def estimate(self, audit: str, per: str | None = None) -> list[dict[str, Any]]:
        """Return the rows of `estimate`. Each has its ``group``, and its ``time`` in seconds or frames."""
        table = self._estimate(self._book.get(audit), per)
        group = None if per is None else table.iloc[:, 0]
        unit = "seconds" if "seconds" in table else "frames"
        figures = table.loc[:, "label":].rename(columns={unit: "time"})
        return records(figures.assign(group=group, unit=unit))

    def export(
        self, folder: Path, audit: str, form: Literal["estimate", "checked", "audited"], per: str | None = None
    ) -> Path:
        """Write the estimate, or one of the two tables from which `estimate` gives it."""
        found = self._book.get(audit)
        record = found.record
        if form == "checked":
            return write_table(_checked(found), folder / "audit-checked-frames.csv")
        if form == "audited":
            return write_table(self._bouts(record), folder / f"audit-{record.kind}.csv")
        table = self._estimate(found, per)
        named = table.assign(label=table["label"].map(self._names(record)))
        return write_table(named, folder / "audit-estimate.csv")

    def _estimate(self, audit: Audit, per: str | None) -> pd.DataFrame:
        if not audit.is_closed:
            raise SettingsError("The result is shown only once every frame is answered, since a look would bias it.")
        with fields_called(per="Rows for"):
            return self._store.methods.estimate(self._bouts(audit.record), _checked(audit), per=per)

    def _bouts(self, record: AuditRecord) -> pd.DataFrame:
        corpus = self._store.corpus()
        changed_clips = audited.count_changed_clips(corpus, record.bouts)
        if changed_clips:
            raise SettingsError(
                f"Since this audit was drawn, {count(changed_clips, 'clip')} of it changed or went. Draw a new audit."
            )
        return audited.table_of(corpus, record.bouts)


def _choices_and_rest(answer: Answer, labels: list[str]) -> tuple[list[str], str]:
    """Return the labels that the user chooses from, and the one that a single label was learned against, if any."""
    absences = set(map(absence_of, labels))
    choices = [label for label in labels if label not in absences]
    learned = list(answer.details.get("learned", {}))
    if len(learned) == 1 and len(choices) == 2 and learned[0] in choices:
        return learned, next(label for label in choices if label not in learned)
    return choices, ""


def _as_range(place: tuple[str, int, int]) -> dict[str, Any]:
    name, start, stop = place
    return {"clip": name_id(name), "start_frame": start, "stop_frame": stop}


def _summary(audit: Audit) -> dict[str, Any]:
    record = audit.record
    return {
        "id": audit.id,
        "drawn": record.drawn,
        "kind": record.kind,
        "classifier": record.classifier,
        "filter": record.filter,
        "clips": len(record.bouts.versions),
        "total": len(record.frames),
        "answered": len(audit.answers),
        "isClosed": audit.is_closed,
        "isStored": audit.is_stored,
    }


def _checked(audit: Audit) -> pd.DataFrame:
    """Return the table that `audit` gave, with the answers so far."""
    record = audit.record
    known = audited.labels_in(record.bouts)
    texts = [""] * len(record.frames)
    for number, seen in audit.answers.items():
        texts[number] = record.rest if seen == [] and record.rest else answer_text(seen, known)
    return pd.DataFrame(record.frames, columns=["clip", "frame", "time"]).assign(label=texts, audit=record.ticket)
