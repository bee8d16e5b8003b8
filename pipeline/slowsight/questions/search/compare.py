"""Are two frames the same? The test of the paper's section 4."""

from dataclasses import replace

import numpy as np
import pandas as pd

from slowsight.core.errors import SettingsError
from slowsight.corpus.corpus import Corpus
from slowsight.hierarchy.kernels import distance
from slowsight.model.fitted import Model
from slowsight.questions.search import queries
from slowsight.questions.search.own_scene import cameras_if_empty
from slowsight.questions.search.queries import Query


def two_frames(corpus: Corpus, a: object, b: object, background: str | None) -> tuple[Query, Query]:
    """Return the two frames that the user named, or raise if either side is not one frame."""
    frames = queries.of_appearance(corpus, [a, b], background)
    has_range = any(query.frames is not None and len(query.frames) > 1 for query in frames)
    if len(frames) != 2 or has_range:
        raise SettingsError("compare takes one frame on each side. For many, use search or the model's kernel.")
    first, second = frames
    cameras = cameras_if_empty(corpus, first)
    other_cameras = cameras_if_empty(corpus, second)
    # Two empty frames have the same code, so only their scenes can tell them apart.
    if cameras and other_cameras and cameras.isdisjoint(other_cameras):
        return replace(first, seen=first.pixels), replace(second, seen=second.pixels)
    return first, second


def compare(model: Model, first: Query, second: Query, threshold: float | None) -> pd.Series:
    """Return the verdict on two frames. Without a ``threshold``, use the certificate's, and give its rates of error."""
    certificate = model.certificate if threshold is None else None
    if certificate:
        threshold = certificate.threshold
    first_embedding, second_embedding = model.embed(np.stack([first.seen, second.seen]))
    measured = float(distance(first_embedding, second_embedding))
    verdict = {
        "a": first.label,
        "b": second.label,
        "similar": None if threshold is None else measured < threshold,
        "similarity": 1 - measured / 2,
        "distance": measured,
        "threshold": threshold,
        "false_match_rate": certificate.false_matches.rate if certificate else None,
        "miss_rate": certificate.misses.rate if certificate else None,
    }
    return pd.Series(verdict, dtype=object)
