"""What a run has to do about its sources: the jobs, the comparisons, and the sources that need nothing."""

from dataclasses import dataclass, field
from typing import Any

from slowsight.core.errors import SettingsError
from slowsight.settings.ingest import IngestSettings
from slowsight.settings.reading import DEFAULT_SIZE
from slowsight.sources import presence
from slowsight.sources.sources import Source
from slowsight.stages.ingest.options import on_record
from slowsight.stages.ingest.regrouping import Superseded
from slowsight.stages.run_record import PassedOver, Replacement
from slowsight.store.records import SourceRecord

_MOST_SAMPLE_FILES = 32


@dataclass(frozen=True)
class Job:
    """A source to read, under the name that it has or will have in the store."""

    source: Source
    previous: SourceRecord | None = None
    reason: str = ""  # Why it replaces the clips of its previous record. It is empty if they only need rebuilding.

    def replacement(self) -> Replacement | None:
        """Return what this job replaces and why, or None if it replaces nothing."""
        if not (self.previous and self.previous.clips and self.reason):
            return None
        clips = [clip.name for clip in self.previous.clips]
        return {"source": self.source.address, "clips": clips, "reason": self.reason}


@dataclass(frozen=True)
class Comparison:
    """A source that only its frames can tell from a record."""

    job: Job  # What is done if the frames differ.
    record: SourceRecord
    otherwise: Job | None = None  # What is done if they are the same.
    is_reread: bool = False  # The question is whether today's rules give other frames, and not whether it has changed.

    @property
    def source(self) -> Source:
        """The source, with the options that the stored frames were read with."""
        source = self.job.source
        return source.with_options(on_record(self.record, source.options))

    @property
    def may_replace(self) -> bool:
        """Whether other frames replace the stored clips. Unasked, they do not if release 0.1.0 may have misread it."""
        may_be_misread = self.record.is_of_earlier_rules and self.record.correction != ""
        return self.is_reread or self.job.previous is None or not may_be_misread


@dataclass
class Changes:
    """Every source, by what a run does about it."""

    shape: tuple[int, int, int]  # The (y, x, channel) of the store's frames.
    jobs: list[Job] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    refreshed: list[SourceRecord] = field(default_factory=list)  # The same content at a new address or time.
    unchanged: int = 0
    failed_before: int = 0
    settling: list[str] = field(default_factory=list)
    kept_out: list[str] = field(default_factory=list)
    vanished: list[str] = field(default_factory=list)
    empty_places: list[str] = field(default_factory=list)
    unknown_places: list[str] = field(default_factory=list)
    passed_over: list[PassedOver] = field(default_factory=list)
    corrections: list[Replacement] = field(default_factory=list)  # What `--reread` is known to replace.
    superseded: list[Superseded] = field(default_factory=list)  # To be removed once their images are read.

    def possible_jobs(self) -> list[Job]:
        """Return the jobs, with those that comparisons may add."""
        return self.jobs + [comparison.job for comparison in self.comparisons]

    def sample_files(self) -> list[str]:
        """Return the address of one file from each of the places that sources are to be read from."""
        by_place = {}
        for job in self.possible_jobs():
            source = job.source
            if source.kind == "array" or not source.size:
                continue
            is_named_by_path = source.address.endswith(source.name)
            place = source.address.removesuffix(source.name) if is_named_by_path else source.folder
            by_place[place] = source.address_of(source.members[0] if source.members else None)
        return list(by_place.values())[:_MOST_SAMPLE_FILES]

    def keep(self, source: Source, record: SourceRecord, **other_fields: Any) -> None:
        """Note that a source is the one on record. Refresh the record if anything about it is new."""
        if record.failure:
            self.failed_before += 1
        else:
            self.unchanged += 1
        update = {"address": source.address, "modified": source.modified, "stamp": source.stamp, **other_fields}
        update |= source.camera_facts._asdict()
        if any(getattr(record, name) != value for name, value in update.items()):
            update["mount"] = presence.mount_of(source.address)
            self.refreshed.append(record.model_copy(update=update))


def frame_shape(stored: tuple[int, int, int] | None, settings: IngestSettings) -> tuple[int, int, int]:
    """Return the ``(y, x, channel)`` to store frames at. A store's first clip fixes it for good."""
    if stored is None:
        height, width = settings.size or DEFAULT_SIZE
        return height, width, 3 if settings.colour else 1
    height, width, channels = stored
    is_colour = channels == 3
    if settings.size not in (None, (height, width)):
        conflict = f"size is {height}x{width}"
    elif settings.colour not in (None, is_colour):
        conflict = f"colour is {str(is_colour).lower()}"
    else:
        return stored
    raise SettingsError(f"This store's {conflict}, for all its clips. Leave that setting out, or use a new store.")
