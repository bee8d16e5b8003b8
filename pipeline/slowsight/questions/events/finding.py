"""The task that finds the events in some consecutive blocks, from their scores alone."""

import threading
from collections.abc import Mapping
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.intervals import Intervals
from slowsight.corpus.bouts import Bout, bouts_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.questions.events.blocks import frame_lengths
from slowsight.questions.events.jobs import Job, Part, runs_of
from slowsight.questions.events.scoring import scores_of
from slowsight.questions.events.stored import SCORES, Scored
from slowsight.questions.events.things import ThingRule, presences, strengths_of, strongest_cells, things_in

# A piece with fewer frames than this takes hundreds of tiny calls. Threads would trade the interpreter's lock at each,
# so that two took nearly twice as long as one.
_SHORT_FRAMES = 1000
_one_at_a_time = threading.Lock()


class Search(NamedTuple):
    """Consecutive blocks of one sitting, and the ``ranges`` in them to report. The others only give context.

    ``watched`` has each clip's cells that count, if there are zones to keep to or to ignore.
    """

    camera: str
    jobs: list[Job]
    ranges: list[FrameRange]
    watched: Mapping[str, Array] | None
    rule: ThingRule


class Findings(NamedTuple):
    """Bouts, the ranges in which the camera moves, and where it is busy.

    Each bout has a ``footprint``, and its peak's ``frame``, ``time``, ``score``, ``strength`` and ``cells``.
    """

    bouts: list[Bout]
    moving: list[FrameRange]
    camera: str
    busy: Array  # The seconds for which a thing was in each cell,
    seconds: float  # out of this many that were searched.


def find(corpus: Corpus, search: Search) -> list[Findings]:
    """Return what is found in each recording that has some of the ranges."""
    parts = [part for job in search.jobs for part in job.parts]
    are_short = sum(len(part.frames) for part in parts) < _SHORT_FRAMES * len(parts)
    only_reads_disk = corpus.storage.files.local and all(part.is_stored for part in parts)
    with _one_at_a_time if are_short and only_reads_disk else nullcontext():
        return _find_in_recordings(corpus, search, parts)


def _find_in_recordings(corpus: Corpus, search: Search, parts: list[Part]) -> list[Findings]:
    scores = [scored for job in search.jobs for scored in scores_of(corpus, job)]
    reported_clips = {frames.clip.name for frames in search.ranges}
    findings = []
    for run in runs_of(parts):
        pieces = [(part.frames, scored) for part, scored in zip(parts[run], scores[run], strict=True) if part.frames]
        if any(frames.clip.name in reported_clips for frames, _ in pieces):
            findings.append(_find_in(corpus, search, pieces))
    return findings


def _find_in(corpus: Corpus, search: Search, pieces: list[tuple[FrameRange, Scored]]) -> Findings:
    lengths = np.concatenate([_tick_lengths(corpus, frames, scored) for frames, scored in pieces])
    levels = np.concatenate([scored.levels for _, scored in pieces])
    watched = None
    if search.watched is not None:
        masks = [search.watched[frames.clip.name] for frames, _ in pieces]
        watched = np.repeat(masks, [len(scored.ticks) for _, scored in pieces], axis=0)
    things = things_in(levels, lengths, watched, search.rule)
    present = presences(things, lengths, search.rule)

    rows = []
    moving = []
    is_searched = np.zeros(len(lengths), bool)
    first = 0
    for frames, scored in pieces:
        stop = first + len(scored.ticks)
        asked = [frames & other for other in search.ranges if other.clip.name == frames.clip.name and frames & other]
        if scored.camera_moves:
            moving += asked
        else:
            is_searched[first:stop] = Intervals((own.start, own.stop) for own in asked).contains(scored.ticks)
        edges = np.append(scored.ticks, frames.stop)
        for begins, ends in present & Intervals([(first, stop)]):
            event = FrameRange(frames.clip, int(edges[begins - first]), int(edges[ends - first]))
            rows += [_row(event & other, scored.ticks, things[first:stop]) for other in asked if event & other]
        first = stop
    seconds = lengths * is_searched
    busy = np.einsum("t,tyx->yx", seconds, things > 0)
    return Findings(bouts_of(corpus, rows), moving, search.camera, busy, float(seconds.sum()))


def _tick_lengths(corpus: Corpus, frames: FrameRange, scored: Scored) -> Array:
    return np.add.reduceat(frame_lengths(corpus, frames), scored.ticks - frames.start)


def _row(frames: FrameRange, ticks: Array, things: Array) -> tuple[FrameRange, dict[str, object]]:
    """Describe an event's frames in one piece. In a bridged pause there may be no thing, and so no cells."""
    first, last = np.searchsorted(ticks, [frames.start, frames.stop - 1], side="right") - 1
    own = things[first : last + 1]
    # The greatest score often comes while a thing is half in view, so the peak goes by all of its cells.
    strengths = strengths_of(own).sum(axis=(1, 2))
    peak = int(strengths.argmax())
    return frames, {
        "score": float(SCORES[own[peak].max()]),
        "strength": int(strengths[peak]),
        "frame": int(ticks[first + peak]),
        "cells": strongest_cells(own[peak]) if strengths[peak] else None,
        "footprint": own.max(axis=0),
    }
