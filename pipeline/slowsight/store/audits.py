"""The audits that were drawn in the explorer, and their answers. They are written without the lock."""

from pydantic import BaseModel, ConfigDict

from slowsight.store.journal import Journal
from slowsight.store.kinds import AUDIT, AUDIT_ANSWERS
from slowsight.store.storage import Storage

# The labels that were seen in a frame, or None if the user could not tell.
Seen = list[str] | None


class AuditedBouts(BaseModel):
    """A copy of the bouts that an audit checks, since the answer that they came from is not stored."""

    model_config = ConfigDict(frozen=True)

    column: str  # The title of their labels.
    rows: list[tuple[str, float, float, int, int, str]]  # Clip, start, end, first frame, stop frame and label.
    looked_at: list[tuple[str, int, int]]  # Clip, first frame and stop frame.
    absent: list[str]  # The labels that were looked for, and that no row has.
    versions: dict[str, str]  # Of the clips, by their names.


class AuditRecord(BaseModel):
    """An audit as it was drawn."""

    model_config = ConfigDict(frozen=True)

    drawn: float  # Seconds since 1970.
    kind: str  # Predictions, events or states.
    fingerprint: str  # Of the whole answer that the bouts came from.
    filter: str = ""
    classifier: str = ""  # The name of a kept one.
    learned: dict[str, str] = {}  # For predictions: a hash of the ranges of each label that was learned.
    per: str | None = None
    choices: list[str]  # The labels that an answer may name.
    rest: str = ""  # The label of the frames that have none of those, if the bouts have one.
    examples: dict[str, list[tuple[str, int, int]]] = {}  # Of each state: clip, first frame and stop frame.
    may_overlap: bool = False
    ticket: str
    frames: list[tuple[str, int, float]]  # Clip, frame and time, in the order in which they are asked about.
    bouts: AuditedBouts


class AuditStep(BaseModel):
    """Answers by the numbers of their frames. After the step that ``closes`` an audit, no other counts."""

    answers: dict[int, Seen] = {}
    closes: bool = False


def audit_ids(storage: Storage) -> list[str]:
    return sorted(item.fields["audit"] for item in storage.find(AUDIT))


def drawing_journal(storage: Storage, audit_id: str) -> Journal[AuditRecord]:
    """Return the journal whose one entry is the audit."""
    return Journal(storage, AUDIT.of(audit=audit_id), AuditRecord)


def answer_journal(storage: Storage, audit_id: str) -> Journal[AuditStep]:
    return Journal(storage, AUDIT_ANSWERS.of(audit=audit_id), AuditStep)


def delete_audit(storage: Storage, audit_id: str) -> None:
    """Delete an audit. Its answers go last, so that an interruption leaves no audit that lacks some of them."""
    for journal in (drawing_journal(storage, audit_id), answer_journal(storage, audit_id)):
        for name in journal.names():
            journal.delete(name)
        storage.files.remove_empty_folders(journal.folder.path)
