"""What the reading settings would make of a few sources, from a few frames of each. It writes nothing."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from slowsight.core.errors import SettingsError
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.engines.threads import in_this_process, stop_if_cancelled
from slowsight.readers import reading
from slowsight.readers.recording import Recording, spread
from slowsight.sources.errors import UnreadableError
from slowsight.sources.sources import Source
from slowsight.stages.ingest.finding import FoundSources
from slowsight.tracking import scene
from slowsight.tracking.subjects.planning import prepare


class Previewed(NamedTuple):
    """One source as JSON values, and its scene unless it would be set aside."""

    summary: dict[str, Any]
    scene: scene.Scene | None


@dataclass(frozen=True)
class _PreviewSummary:
    source: str
    name: str
    clips: list[str] = field(default_factory=list)
    found: float | None = None  # The share of the sampled frames in which a subject was found.
    subject_width: float | None = None
    notes: list[str] = field(default_factory=list)
    failure: str | None = None


def preview(found: FoundSources, most: int, engine: Engine) -> list[Previewed]:
    """Look at up to ``most`` sources, from all over the list."""
    sources = list(found.sources.values())
    if not sources:
        raise SettingsError("Nothing was given to preview. Name files, folders or globs.")
    chosen = [sources[number] for number in spread(len(sources), min(most, len(sources)))]
    if any(source.kind == "array" for source in chosen):
        engine = in_this_process(engine)
    by_address: dict[str, Previewed] = {}
    engine.each((Task(_preview, source=source) for source in chosen), by_address.update, len(chosen), "Previewing")
    return [by_address[source.address] for source in chosen]


def _preview(source: Source) -> dict[str, Previewed]:
    """Return the preview of a source's first recording, by the source's address."""
    look = _preview_subjects if source.options.subjects else _preview_regions
    try:
        with reading.opened(source) as recordings:
            previewed = look(source, recordings[0])
    except UnreadableError as error:
        summary = _PreviewSummary(source.address, source.name, failure=str(error))
        previewed = Previewed(asdict(summary), None)
    return {source.address: previewed}


def _preview_regions(source: Source, recording: Recording) -> Previewed:
    shown = scene.of_regions(recording, source.options, scene.FRAMES, stop_if_cancelled)
    clips = _clip_names(source, recording, list(source.options.views()))
    return Previewed(asdict(_PreviewSummary(source.address, source.name, clips)), shown)


def _preview_subjects(source: Source, recording: Recording) -> Previewed:
    prepared = prepare(source, recording, source.options, stop_if_cancelled)
    plan, samples, tracks = prepared
    shown = scene.of_subjects(prepared, source.options, recording)
    poses = tracks.poses if tracks else scene.sightings(plan, samples.numbers, samples.canvases)
    summary = _PreviewSummary(
        source.address,
        source.name,
        clips=_clip_names(source, recording, plan.views),
        found=float(np.mean(~np.isnan(poses[..., 0]))),
        subject_width=plan.width,
        notes=plan.notes,
    )
    return Previewed(asdict(summary), shown)


def _clip_names(source: Source, recording: Recording, views: Sequence[str]) -> list[str]:
    name = recording.clip_name(source.name)
    return [f"{name}:{view}" if view else name for view in views]
