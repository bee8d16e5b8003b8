"""The report: what a store holds and what its model has learned, from samples of a fixed size."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.coverage import Coverage
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.model.fitted import Model
from slowsight.model.fitting.footage import random
from slowsight.output.display import charts
from slowsight.output.display.frame_map import MAP_COLUMNS, frame_map
from slowsight.output.display.hits import Hits, galleries
from slowsight.output.display.layers import LayerSection, layer_sections
from slowsight.output.display.pages import render
from slowsight.output.display.stills import Stills
from slowsight.output.display.timelines import Bouts, TimelineView, timeline_view
from slowsight.questions.events.events import Wanted, events
from slowsight.questions.search import queries
from slowsight.questions.search.nearest import nearest
from slowsight.questions.states.states import states
from slowsight.store.records import ClipRecord
from slowsight.upkeep import status

_CLIPS = 100  # This many are sampled for the pictures, and this many are listed.
_SCENES = 4

_TIMELINE_CLIPS = 8
_TIMELINE_FRAMES = 20_000
_TIMELINE_SIDE = 64  # Larger frames get fewer, so that the timelines read no more pixels.

_SEARCHES = 4
_HITS = 7
_SEARCHED_FRAMES = 2_000_000


def report(corpus: Corpus, engine: Engine) -> str:
    """Return the report as one self-contained page of HTML."""
    model = corpus.model
    clips = _sample_of_clips(corpus)
    searched = _searched_clips(clips)
    timeline_ranges = _timeline_ranges(model, clips)
    stills = Stills(corpus)
    # What mostly waits for files is done beside the engine's work. So are stills, as workers may not see the sources.
    with ThreadPoolExecutor(thread_name_prefix="slowsight-report") as beside:
        state = beside.submit(status.status, corpus.storage, model.id, sources=corpus.sources)
        tiles = beside.submit(frame_map, corpus, clips)
        found = events(corpus, timeline_ranges, Wanted(), engine)
        events_view = _view(corpus, found.table, found.searched, stills) if found.searched else None
        states_view = _states_view(corpus, timeline_ranges, stills, engine)
        searches = galleries(_sample_searches(corpus, searched, engine), stills)
        reading = beside.submit(stills.read)
        layers = engine.compute(layer_sections(corpus, clips), "Report: layers")
        scenes = _scenes_picture(corpus, clips)
        reading.result()
    return render(
        "report",
        state=state.result(),
        listed=_CLIPS,
        scenes=scenes,
        model=model,
        layers=layers,
        histograms=_histograms_picture(model, layers),
        tiles=tiles.result(),
        map_columns=MAP_COLUMNS,
        galleries=searches,
        searched_clips=len(searched),
        events=events_view,
        unfit=found.unfit,
        states=states_view,
        timeline_clips=len(timeline_ranges),
        timeline_frames=sum(map(len, timeline_ranges)),
    )


def _sample_of_clips(corpus: Corpus) -> list[ClipRecord]:
    embedded, _ = corpus.clips_by_embedding()
    chosen = random("report").permutation(len(embedded))[:_CLIPS]
    return [embedded[index] for index in sorted(chosen)]


def _scenes_picture(corpus: Corpus, clips: Sequence[ClipRecord]) -> str | None:
    """Return a picture of the regions and subjects of a few recordings, if any clip was cut from one."""
    clip_by_recording = {clip.recording: clip for clip in clips if clip.reading.view is not None}
    if not clip_by_recording:
        return None
    from slowsight.corpus.stored_scenes import scene_of  # The tracker and Matplotlib take a while to import.
    from slowsight.output.display import plots, subjects

    scenes = []
    for name, clip in list(clip_by_recording.items())[:_SCENES]:
        scene = scene_of(corpus, clip)
        if scene:
            scenes.append((name, scene))
    return plots.inline(subjects.previews(scenes), "jpeg") if scenes else None


def _histograms_picture(model: Model, layers: Sequence[LayerSection]) -> str | None:
    """Return a picture of the distances between held-out frames, or else between the top layer's samples."""
    certificate = model.certificate
    if certificate:
        return charts.histograms(certificate.dissimilar_histogram, certificate.similar_histogram, certificate.threshold)
    if not layers:
        return None
    top = layers[-1].sample
    return charts.histograms(top.unrelated_histogram, top.similar_histogram, None)


def _timeline_ranges(model: Model, clips: Sequence[ClipRecord]) -> list[FrameRange]:
    """Return the beginnings of the longest clips, which share a bounded number of frames."""
    size_factor = min(1, _TIMELINE_SIDE**2 / math.prod(model.shape[:2]))
    frames_left = max(_TIMELINE_CLIPS, int(_TIMELINE_FRAMES * size_factor))
    # The shortest comes first, so that the frames that it cannot use go to the others.
    longest = sorted(clips, key=lambda clip: clip.frames)[-_TIMELINE_CLIPS:]
    ranges = []
    for number, clip in enumerate(longest):
        equal_share = frames_left // (len(longest) - number)
        frames = FrameRange(clip, 0, min(clip.frames, equal_share))
        ranges.append(frames)
        frames_left -= len(frames)
    return ranges


def _states_view(corpus: Corpus, ranges: Sequence[FrameRange], stills: Stills, engine: Engine) -> TimelineView | None:
    """Return the timeline of states, or None if no subject was found in any frame."""
    if not any(frames.found().any() for frames in ranges):
        return None
    return _view(corpus, states(corpus, ranges, None, None, None, engine), ranges, stills)


def _view(corpus: Corpus, table: pd.DataFrame, ranges: Sequence[FrameRange], stills: Stills) -> TimelineView:
    return timeline_view(Bouts.of(corpus, table, Coverage.of(table, ranges)), stills)


def _searched_clips(clips: Sequence[ClipRecord]) -> list[ClipRecord]:
    """Return the first clips, up to the one that reaches the limit on frames."""
    searched = []
    frames = 0
    for clip in clips:
        if frames >= _SEARCHED_FRAMES:
            break
        searched.append(clip)
        frames += clip.frames
    return searched


def _sample_searches(corpus: Corpus, clips: Sequence[ClipRecord], engine: Engine) -> Hits:
    """Search the clips for the middle frames of a few of them."""
    sample_queries = []
    for index in np.unique(np.linspace(0, len(clips) - 1, _SEARCHES).astype(np.int64)):
        clip = clips[index]
        for middle in FrameRange.whole(clip).found_spread(1):  # There is none if the subject was never found.
            sample_queries.append(queries.stored(corpus, FrameRange.single(clip, int(middle))))
    ranges = [FrameRange.whole(clip) for clip in clips]
    hits = nearest(corpus, ranges, sample_queries, _HITS, engine, exact=True)
    return Hits.of(corpus, ranges, sample_queries, hits)
