"""Keeping audits and their answers: in the store, or in memory if the store cannot be written."""

import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass, field

from slowsight.core.errors import DamagedStoreError, SettingsError, StoreError
from slowsight.core.logs import log
from slowsight.explorer.backend.held import HeldStore
from slowsight.store import audits
from slowsight.store.audits import AuditRecord, AuditStep, Seen
from slowsight.store.records import short_hash


@dataclass
class Audit:
    id: str
    record: AuditRecord
    is_stored: bool = True
    answers: dict[int, Seen] = field(default_factory=dict)
    is_closed: bool = False  # Whether the result has been shown, so that no answer may change.
    steps_read: list[str] = field(default_factory=list)  # The names of the stored steps that were last read.

    def apply(self, step: AuditStep) -> None:
        if not self.is_closed:
            self.answers = self.answers | step.answers
            self.is_closed = step.closes


class AuditBook:
    """The audits of one store. Each is read once, and its answers again when they have changed."""

    def __init__(self, store: HeldStore) -> None:
        self._store = store
        self._audits: dict[str, Audit] = {}
        self._lock = threading.RLock()

    def all(self) -> list[Audit]:
        """Return the audits, the latest first."""
        with self._lock:
            self._list_again()
            for audit in self._audits.values():
                with suppress(DamagedStoreError):  # That is said when the audit is opened.
                    self._read_answers(audit)
            return sorted(self._audits.values(), key=lambda audit: -audit.record.drawn)

    def get(self, audit_id: str) -> Audit:
        with self._lock:
            audit = self._find(audit_id)
            self._read_answers(audit)
            return audit

    def get_as_last_read(self, audit_id: str) -> Audit:
        """Return an audit without the answers that another server has given meanwhile, which take time to read."""
        with self._lock:
            return self._find(audit_id) if audit_id in self._audits else self.get(audit_id)

    def add(self, record: AuditRecord) -> Audit:
        audit = Audit(short_hash(uuid.uuid4().hex), record)
        with self._lock:
            try:
                audits.drawing_journal(self._store.storage(), audit.id).append(record)
            except (StoreError, PermissionError):
                audit.is_stored = False
            self._audits[audit.id] = audit
        return audit

    def write(self, audit: Audit, step: AuditStep) -> None:
        """Keep a step. In a stored audit it is on disk when this returns."""
        with self._lock:
            if audit.is_closed:
                raise SettingsError("This audit's result has been shown, so its answers can no longer be changed.")
            if audit.is_stored:
                audits.answer_journal(self._store.storage(), audit.id).append(step)
            audit.apply(step)

    def delete(self, audit_id: str) -> None:
        with self._lock:
            if self._find(audit_id).is_stored:
                audits.delete_audit(self._store.storage(), audit_id)
            del self._audits[audit_id]

    def _find(self, audit_id: str) -> Audit:
        self._list_again()
        if audit_id not in self._audits:
            raise SettingsError(
                "This audit is gone. It was deleted, or it could not be stored and the explorer has been restarted."
            )
        return self._audits[audit_id]

    def _list_again(self) -> None:
        """Follow the store, in which another server may have drawn or deleted an audit."""
        storage = self._store.storage()
        stored_ids = audits.audit_ids(storage)
        self._audits = {key: audit for key, audit in self._audits.items() if key in stored_ids or not audit.is_stored}
        for audit_id in set(stored_ids) - self._audits.keys():
            try:
                for record in audits.drawing_journal(storage, audit_id).entries():
                    self._audits[audit_id] = Audit(audit_id, record)
            except DamagedStoreError as error:
                log.warning("%s", error)

    def _read_answers(self, audit: Audit) -> None:
        journal = audits.answer_journal(self._store.storage(), audit.id)
        if not audit.is_stored or journal.names() == audit.steps_read:
            return
        steps = journal.by_name()
        fresh = Audit(audit.id, audit.record)
        for step in steps.values():
            fresh.apply(step)
        audit.answers = fresh.answers
        audit.is_closed = fresh.is_closed
        audit.steps_read = list(steps)
