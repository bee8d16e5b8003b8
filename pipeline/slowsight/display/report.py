"""The report: what a store holds and what its model has learned, from samples of a fixed size."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from sklearn.manifold import TSNE

from slowsight.corpus import models as catalogue
from slowsight.display import plots
from slowsight.display.hits import Hits
from slowsight.display.pages import render, thumbnail
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, shared
from slowsight.fitting.footage import random, starts_in
from slowsight.fitting.samples import Reading, both_kinds, fetch
from slowsight.hierarchy import Array
from slowsight.hierarchy.kernels import distance
from slowsight.hierarchy.layers import TemplateLayer
from slowsight.hierarchy.network import Hierarchy
from slowsight.maintenance import status
from slowsight.model.certificate import histogram
from slowsight.model.fitted import Model
from slowsight.search import queries
from slowsight.search import scan as search
from slowsight.store.records import ClipRecord
from slowsight.store.storage import Storage

_CLIPS = 100  # sampled for pictures, and listed
_PAIRS, _SAMPLE_PIXELS = 400, 1 << 24
_UNITS, _EXAMPLES = 6, 5
_MAP_ROWS, _MAP_COLUMNS, _MAP_FRAMES = 11, 18, 144
_SEARCHES, _HITS, _SEARCHED_FRAMES = 4, 7, 2_000_000


def report(store: Storage, model: Model, engine: Engine) -> str:
    """One self-contained page of HTML."""
    embedded, _ = queries.embedded_clips(store, model)
    rng = random("report")
    clips = [embedded[index] for index in sorted(rng.permutation(len(embedded))[:_CLIPS])]
    layers = _layers(store, model, clips, engine)
    certificate = model.certificate
    histograms = None
    if certificate:
        counts = certificate.dissimilar_histogram, certificate.similar_histogram
        histograms = plots.histograms(*counts, certificate.threshold)
    elif layers:
        far, near = layers[-1]["histograms"]
        histograms = plots.histograms(far, near, None)
    searched = [
        clips[i] for i in np.flatnonzero(np.cumsum([0, *(clip.frames for clip in clips[:-1])]) < _SEARCHED_FRAMES)
    ]
    return render(
        "report",
        state=status.status(store, model.id),
        listed=_CLIPS,
        model=model,
        layers=layers,
        histograms=histograms and plots.inline(histograms),
        tiles=engine.compute(Task(_map, store=store, model=model, clips=clips)),
        map_size=(_MAP_ROWS, _MAP_COLUMNS),
        galleries=_searches(store, model, searched, engine),
        searched=len(searched),
    )


def _layers(store: Storage, model: Model, clips: Sequence[ClipRecord], engine: Engine) -> list[dict[str, Any]]:
    footage = [catalogue.as_clip(store, clip, model.resolved).whole() for clip in clips if not clip.static]
    found, pixels = [], shared(model.hierarchy.up_to(0))
    for plan in model.plans[1:]:
        if starts := starts_in(footage, plan.settings):
            n = min(_PAIRS, max(8, _SAMPLE_PIXELS // math.prod(plan.field.size) // 12))
            pairs = both_kinds(starts, n, plan.positions, random("report", plan.number))
            task = Task(_portrait, fetch(pairs, Reading(pixels, plan.field)), layers=model.hierarchy.up_to(plan.number))
            portrait = engine.compute(task, f"Report: layer {plan.number}")
            found.append(portrait | {"plan": plan, "spectrum": plots.inline(plots.spectrum(*portrait["changes"]))})
    return found


def _portrait(patches: Array, layers: Hierarchy) -> dict[str, Any]:
    """A layer's spectrum, its distances, and the patches at both ends of its leading units."""
    flat = patches.reshape(-1, *patches.shape[2:])
    codes = layers(flat)[:, 0, 0]
    first, second = codes.reshape(2, 2, -1, codes.shape[1])  # Each holds unrelated pairs, then similar ones.
    changes = ((first - second) ** 2).mean(axis=1)
    # A projection's units come ordered by eigenvalue, and templates in no order.
    order = np.argsort(-changes[0]) if isinstance(layers.layers[-1], TemplateLayer) else np.arange(codes.shape[1])
    units = []
    for unit in order[:_UNITS]:
        ranked = np.argsort(codes[:, unit])[:: max(1, len(codes) // 200)]  # The very top are often near copies.
        units.append(
            {
                "high": [thumbnail(flat[i]) for i in ranked[::-1][:_EXAMPLES]],
                "low": [thumbnail(flat[i]) for i in ranked[:_EXAMPLES]],
            }
        )
    return {"changes": changes[:, order], "units": units, "histograms": [histogram(x) for x in distance(first, second)]}


def _map(store: Storage, model: Model, clips: Sequence[ClipRecord]) -> list[dict[str, Any]]:
    """Frames laid out by t-SNE, each moved to a free cell of a grid so that none hides another."""
    tiles, codes = [], []
    for clip in clips:
        count = max(1, _MAP_FRAMES // len(clips))
        frames = np.unique(((np.arange(count) + 0.5) * clip.frames / count).astype(np.int64))
        codes.append(store.embedding(model.id, clip, model.depth(-1))[frames])
        for time, pixels in zip(store.times(clip)[frames], store.frames(clip)[frames], strict=True):
            tiles.append({"clip": clip.name, "time": time, "image": thumbnail(pixels)})
    points = np.zeros((len(tiles), 2))
    if len(tiles) > 3:
        points = TSNE(
            perplexity=min(20, len(tiles) / 3), init="random", method="exact", max_iter=400, random_state=0
        ).fit_transform(np.concatenate(codes))
    cells = np.argwhere(np.ones((_MAP_ROWS, _MAP_COLUMNS)))
    _, places = linear_sum_assignment(
        cdist((rankdata(points, axis=0) - 0.5) / len(points) * cells[-1], cells, "sqeuclidean")
    )
    return [
        tile | {"row": cells[place, 0], "column": cells[place, 1]} for tile, place in zip(tiles, places, strict=True)
    ]


def _searches(store: Storage, model: Model, clips: Sequence[ClipRecord], engine: Engine) -> list[dict[str, Any]]:
    chosen = [clips[index] for index in np.unique(np.linspace(0, len(clips) - 1, _SEARCHES).astype(np.int64))]
    asked = [queries.stored_frame(store, model, clip, clip.frames // 2) for clip in chosen]
    codes = model.embed(np.stack([query.seen for query in asked]))
    found = search.nearest(store, model, clips, codes, [None] * len(asked), _HITS, True, engine)
    return Hits.of(store, model, clips, asked, found)._galleries()
