"""The half of `Store` that answers questions. Each method imports what it needs, so that a run starts quickly."""

import logging
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from slowsight.api.base import Base, PathLike, WhichModel
from slowsight.atomic import replacing
from slowsight.corpus import backgrounds
from slowsight.corpus import models as catalogue
from slowsight.errors import SettingsError
from slowsight.hierarchy.kernels import distance
from slowsight.model.fitted import Model
from slowsight.search import queries
from slowsight.store.records import ClipRecord
from slowsight.store.storage import REPORT, Storage
from slowsight.text import count

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

log = logging.getLogger(__name__)


class Answers(Base):
    def frames(self, clip: str) -> "xr.DataArray":
        """A clip's stored frames, lazily: ``(time, y, x, channel)`` in uint8, with times in seconds."""
        from slowsight.corpus import views

        store = self._existing()
        return views.frames(store, store.clip(clip))

    def embeddings(self, clip: str, layer: int = -1, model: WhichModel = None) -> "xr.DataArray":
        """A clip's embedding, lazily: ``(time, feature)``, or ``(time, y, x, feature)`` below the top layer."""
        from slowsight.corpus import views

        store, fitted = self._fitted(model)
        return views.embeddings(store, store.clip(clip), fitted, fitted.depth(layer))

    def search(
        self,
        query: Any,
        k: int = 10,
        *,
        all_frames: bool = False,
        other_clips: bool = False,
        background: str | None = None,
        html: PathLike | None = None,
        model: WhichModel = None,
    ) -> "pd.DataFrame":
        """The ``k`` moments most like each query, exactly: ``query``, ``clip``, ``frame``, ``time``, ``similarity``.

        A query is ``"CLIP@TIME"``, ``"CLIP#INDEX"``, an image file or a uint8 array. Give a list or a stack for
        many. A run of neighbouring frames is one hit unless ``all_frames``. ``other_clips`` leaves out a
        moment's own clip. ``background`` names the clip or moment whose background an outside picture shares,
        where the model removes them. ``html`` is a file to write a gallery to.
        """
        from slowsight.display.hits import Hits
        from slowsight.display.pages import render
        from slowsight.search.scan import nearest

        _at_least("k", k, 1)
        gallery = _output(html, ".html", ".htm") if html else None
        store, fitted, clips = self._embedded(model)
        asked = queries.frames(store, fitted, query, background)
        place = {clip.name: number for number, clip in enumerate(clips)} if other_clips else {}
        barred = [place.get(frame.clip.name) if frame.clip else None for frame in asked]
        codes = fitted.embed(np.stack([frame.seen for frame in asked]))
        with self._engine() as engine:
            found = nearest(store, fitted, clips, codes, barred, k, not all_frames, engine)
        hits = Hits.of(store, fitted, clips, asked, found)
        if gallery:
            _write(gallery, render("gallery", galleries=hits._galleries()))
        return hits

    def compare(
        self,
        a: Any,
        b: Any,
        *,
        threshold: float | None = None,
        background: str | None = None,
        picture: PathLike | None = None,
        model: WhichModel = None,
    ) -> "pd.Series":
        """The verdict of section 4 on two frames, named as for `search`, with the rates at which it errs.

        A ``threshold`` other than the certificate's has no measured rates. ``picture`` is an image file in which
        to draw where the frames differ.
        """
        import pandas as pd

        target = _output(picture, ".png", ".jpg", ".jpeg", ".pdf", ".svg") if picture else None
        if (
            target
            and target.exists()
            and any(isinstance(x, str | Path) and Path(x).expanduser().resolve() == target.resolve() for x in (a, b))
        ):
            raise SettingsError(f"The picture {picture} would replace a frame that it compares. Give it another name.")
        store, fitted = self._fitted(model)
        if len(pair := queries.frames(store, fitted, [a, b], background)) != 2:
            raise SettingsError("compare takes one frame on each side. For many, use search or the model's kernel.")
        certificate = fitted.certificate if threshold is None else None
        threshold = certificate.threshold if certificate else _checked(threshold)
        apart = float(distance(*fitted.embed(np.stack([frame.seen for frame in pair]))))
        if target:
            from slowsight.display.plots import difference

            with replacing(target) as draft:
                difference(fitted, *pair).savefig(draft, format=target.suffix[1:].lower(), dpi=130)
        verdict = {
            "a": pair[0].label,
            "b": pair[1].label,
            "similar": None if threshold is None else apart < threshold,
            "similarity": 1 - apart / 2,
            "distance": apart,
            "threshold": threshold,
            "false_match_rate": certificate.false_matches.rate if certificate else None,
            "miss_rate": certificate.misses.rate if certificate else None,
        }
        return pd.Series(verdict, dtype=object)

    def segments(self, *, threshold: float | None = None, model: WhichModel = None) -> "pd.DataFrame":
        """Every clip as stretches of persistent state, with the ``group`` in which each recurs.

        States differ when their distance exceeds ``threshold``, by default about half that of unrelated frames.
        The table's ``attrs`` hold the one used.
        """
        from slowsight.timeline.segments import segments

        return self._at_threshold(segments, threshold, model)

    def duplicates(self, *, threshold: float | None = None, model: WhichModel = None) -> "pd.DataFrame":
        """Pairs of clips that are near copies of each other from start to end."""
        from slowsight.search.duplicates import duplicates

        return self._at_threshold(duplicates, threshold, model)

    def export(self, path: PathLike, *, layer: int = -1, model: WhichModel = None) -> list[Path]:
        """Write all embeddings to ``.parquet`` or ``.npy``, or the model to ``.npz``. Returns the files written."""
        from slowsight.maintenance import export

        path = Path(path).expanduser()
        if (kind := path.suffix.lower()) not in (".parquet", ".npy", ".npz"):
            raise SettingsError(f"{path} should end in .parquet or .npy for embeddings, or in .npz for the model.")
        if kind == ".npz":
            self._fitted(model)[1].save(path)
            return [path]
        store, fitted, clips = self._embedded(model)
        return export.embeddings(store, fitted, clips, fitted.depth(layer), path)

    def report(self, path: PathLike | None = None, *, model: WhichModel = None) -> str:
        """Write one self-contained HTML file, by default in the store, and return where it is."""
        from slowsight.display.report import report

        target = _output(path, ".html", ".htm") if path else None
        store, fitted = self._fitted(model)
        with self._engine() as engine:
            page = report(store, fitted, engine)
        if target:
            _write(target, page)
        else:
            store.files.put(REPORT, page.encode())
        return str(target or store.files.url(REPORT))

    def evaluate(self, labels: PathLike, *, shots: int = 4, model: WhichModel = None) -> dict[str, Any]:
        """Score a model against a CSV file of labels, beside raw pixels."""
        from slowsight.timeline.evaluate import evaluate
        from slowsight.timeline.labels import read_labels

        _at_least("shots", shots, 1)
        if not isinstance(labels, str | os.PathLike):
            raise SettingsError(
                f"labels is the path of a CSV file, not a {type(labels).__name__}. Save it with to_csv."
            )
        (store, fitted), rows = self._fitted(model), read_labels(Path(labels).expanduser())
        with self._engine() as engine:
            return evaluate(store, fitted, rows, shots, engine)

    def diagnose(self, *, model: WhichModel = None) -> "pd.DataFrame":
        """Check the paper's hypotheses on the store's clips: k and s by position, by time, and against lag."""
        from slowsight.fitting.diagnose import diagnose

        store, fitted = self._fitted(model)
        with self._engine() as engine:
            backgrounds.prepare(store, clips := store.clips(), fitted.resolved.applied_background, engine)
            return diagnose(fitted, [catalogue.as_clip(store, clip, fitted.resolved) for clip in clips], engine)

    def _at_threshold(
        self, analyse: Callable[..., "pd.DataFrame"], threshold: float | None, model: WhichModel
    ) -> "pd.DataFrame":
        from slowsight.timeline.segments import halfway

        store, fitted, clips = self._embedded(model)
        squared = -math.log1p(-chosen / 2) if (chosen := _checked(threshold)) else halfway(store, fitted, clips)
        with self._engine() as engine:
            table = analyse(store, fitted, clips, squared, engine)
        table.attrs["threshold"] = chosen or -2 * math.expm1(-squared)
        return table

    def _embedded(self, model: WhichModel) -> tuple[Storage, Model, list[ClipRecord]]:
        store, fitted = self._fitted(model)
        clips, lacking = queries.embedded_clips(store, fitted)
        if lacking:
            log.warning("Left out, for lack of an embedding: %s. Run `slowsight embed`.", count(lacking, "clip"))
        return store, fitted, clips


def _at_least(name: str, value: int, least: int) -> None:
    if not isinstance(value, int | np.integer) or value < least:
        raise SettingsError(f"{name} should be a whole number from {least} up, not {value!r}.")


def _checked(threshold: float | None) -> float | None:
    if threshold is not None and not 0 < threshold < 2:
        raise SettingsError(f"threshold is a distance, so it should lie between 0 and 2, not at {threshold}.")
    return threshold


def _output(path: PathLike, *suffixes: str) -> Path:
    """A file to write. Its suffix is checked, so that a slip cannot put it in the place of footage."""
    if Path(path).suffix.lower() not in suffixes:
        raise SettingsError(f"{path} is the file to write, and should end in {' or '.join(suffixes)}.")
    return Path(path).expanduser()


def _write(path: Path, page: str) -> None:
    with replacing(path) as draft:
        draft.write_text(page, "utf-8")
