"""Keeping each subject's number through a new reading, so that its metadata stays with the animal."""

import numpy as np

from slowsight.annotations import corrections
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.metadata import metadata_of
from slowsight.corpus.paths import subjects_by_arena
from slowsight.corpus.waypoints import Whereabouts
from slowsight.store.records import ClipRecord, SourceRecord


def keep_numbers(corpus: Corpus, before: SourceRecord, now: SourceRecord) -> list[str]:
    """Swap back the subjects that a new reading numbered otherwise. Return the arenas in which any were.

    An arena with corrections keeps its numbers by those, and in one whose subjects share their metadata none matters.
    """
    if before.hash != now.hash or now.options.get("point_at"):
        return []
    earlier = subjects_by_arena(before.clips)
    swapped = []
    for arena, subjects in subjects_by_arena(now.clips).items():
        if _names(earlier.get(arena, [])) != _names(subjects) or corpus.tracks.corrections(arena):
            continue
        are_alike = all(metadata_of(corpus, clip) == metadata_of(corpus, subjects[0]) for clip in subjects)
        if not are_alike and _swap_back(corpus, corpus.tracks.whereabouts(earlier[arena]), subjects):
            swapped.append(arena)
    return swapped


def _names(subjects: list[ClipRecord]) -> list[tuple[str, str | None]]:
    return [(clip.name, clip.reading.subject) for clip in subjects]


def _swap_back(corpus: Corpus, earlier: Whereabouts, subjects: list[ClipRecord]) -> bool:
    """Store swaps of whole clips until each subject is where it was. Return whether any was needed."""
    now = corpus.tracks.whereabouts(subjects)
    every_frame = np.arange(len(earlier.poses))
    tracks = list(range(len(subjects)))  # The track that each subject has, with the swaps so far.
    for number, clip in enumerate(subjects):
        track = now.subject_through(earlier.waypoints(number, every_frame))
        if track in tracks[number + 1 :]:
            holder = tracks.index(track)
            request = corrections.CorrectionRequest("swap", clip.name, other=subjects[holder].name)
            corrections.add(Corpus(corpus.storage), request)
            tracks[number], tracks[holder] = tracks[holder], tracks[number]
    return tracks != sorted(tracks)
