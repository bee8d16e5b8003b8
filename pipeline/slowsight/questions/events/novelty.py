"""A clip's scores as a lazy array."""

from functools import partial

import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import delayed

from slowsight.core.arrays import Array
from slowsight.core.errors import FootageError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.views import time_coordinate
from slowsight.model.patches import grid_of
from slowsight.questions.events.events import UNFIT_DROPPED, UNFIT_SUBJECT
from slowsight.questions.events.jobs import Job, Jobs
from slowsight.questions.events.places import CellEdges
from slowsight.questions.events.scoring import scores_of
from slowsight.questions.events.stored import SCORES
from slowsight.store.records import ClipRecord


def novelty(corpus: Corpus, clip: ClipRecord, by: str) -> xr.DataArray:
    """Return the score of each cell in each frame. It is NaN where the camera moves."""
    if clip.has_track:
        raise FootageError(f"{clip.name} has no novelty, since {UNFIT_SUBJECT}. Ingest it without following.")
    whole = FrameRange.whole(clip)
    jobs = Jobs(corpus, by)
    chunks = []
    for camera, asked in jobs.cameras([whole]):
        for index in asked:
            job = jobs.job(camera, index)
            for number, part in enumerate(job.parts):
                if part.frames.clip.name == clip.name and part.frames:
                    scores = delayed(partial(_scores_by_frame, corpus, job, number), pure=False)()
                    chunks.append(da.from_delayed(scores, (len(part.frames), *grid_of(clip.shape)), np.float32))
    if sum(map(len, chunks)) < clip.frames:
        raise FootageError(f"{clip.name} has no novelty by {by}, since {UNFIT_DROPPED}. Ingest it again.")
    edges = CellEdges.of(corpus, clip)
    return xr.DataArray(
        da.concatenate(chunks),
        coords={"time": time_coordinate(corpus, whole), "y": _middles(edges.y), "x": _middles(edges.x)},
        dims=("time", "y", "x"),
        name="novelty",
        attrs={"clip": clip.name, "by": by},
    )


def _scores_by_frame(corpus: Corpus, job: Job, number: int) -> Array:
    parts = [part for place, part in enumerate(job.parts) if place == number or not part.is_stored]
    scored = scores_of(corpus, job._replace(parts=parts))[parts.index(job.parts[number])]
    scores: Array = SCORES[scored.levels].repeat(np.diff(scored.ticks, append=scored.stop), axis=0)
    return np.full_like(scores, np.nan) if scored.camera_moves else scores


def _middles(edges: Array) -> Array:
    middles: Array = (edges[:-1] + edges[1:]) / 2
    return middles
