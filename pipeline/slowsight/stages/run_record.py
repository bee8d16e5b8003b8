"""What a run did. It is kept under ``records/runs``, and is what ``--json`` prints."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypedDict

from slowsight.store.records import TrackQuality


@dataclass
class RunCounts:
    """How much work a run did. Frames are counted where the name says so, and otherwise clips or sources."""

    ingested: int = 0
    frames_ingested: int = 0
    unchanged: int = 0  # Sources that were found as they are on record.
    failed_before: int = 0  # Sources that an earlier run set aside, and that are still set aside.
    recut: int = 0  # Clips whose crops were cut again, to follow corrections.
    embedded: int = 0
    frames_embedded: int = 0
    indexed: int = 0
    frames_indexed: int = 0
    encoded: int = 0  # Once for each encoder.
    frames_encoded: int = 0
    frames_seen: int = 0  # The frames that encoders saw.
    classified: int = 0


class FailedSource(TypedDict):
    """A source that was set aside, and why."""

    source: str
    reason: str


class Replacement(TypedDict):
    """A source whose stored clips are replaced, or would be by ``--reread``, and why."""

    source: str
    clips: list[str]
    reason: str


class PassedOver(TypedDict):
    """The files of one kind that were not read, with any advice on how to convert them."""

    extension: str  # With its dot. It is empty for files without one.
    files: int
    advice: str


@dataclass(kw_only=True)
class RunRecord:
    """One command's work on a store. The stages fill it in as they go."""

    command: str
    store: str
    outcome: Literal["running", "done", "failed", "interrupted"] = "running"
    versions: dict[str, str]
    settings: dict[str, Any]
    model: str | None = None
    report: str | None = None  # The path of the report, if the run wrote one.
    counts: RunCounts = field(default_factory=RunCounts)
    timings: dict[str, float] = field(default_factory=dict)  # Seconds, by stage.
    failed: list[FailedSource] = field(default_factory=list)
    replaced: list[Replacement] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)  # The clips whose frames were dropped for their age.
    vanished: list[str] = field(default_factory=list)  # The addresses of sources that are gone.
    settling: list[str] = field(default_factory=list)  # The addresses of sources that are still being recorded.
    kept_out: list[str] = field(default_factory=list)  # The addresses of sources that the user keeps out.
    passed_over: list[PassedOver] = field(default_factory=list)
    corrections: list[Replacement] = field(default_factory=list)  # What `--reread` is known to replace.
    tracks: list[TrackQuality] = field(default_factory=list)  # Of the subjects' clips that the run stored.
    misfits: list[str] = field(default_factory=list)  # New clips that the model fits badly.
    labels_apart: int = 0  # Labels whose footage is in no clip.
    warnings: list[str] = field(default_factory=list)
    started: str = ""  # In ISO 8601.
    error: str | None = None  # Why the run failed or was interrupted.

    def as_json(self) -> dict[str, Any]:
        """Return the record as JSON values. It has the key ``error`` only if there was one."""
        values = asdict(self)
        if self.error is None:
            del values["error"]
        return values
