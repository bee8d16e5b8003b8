"""Classifiers that a store keeps, and applies to each new clip."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from slowsight.corpus.bouts import bouts_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.errors import SettingsError
from slowsight.hierarchy import Array
from slowsight.store import classifiers
from slowsight.store.classifiers import ClassifierRecord, LabelRecord
from slowsight.store.kinds import PREDICTIONS, Item
from slowsight.store.records import ClipRecord, name_id
from slowsight.text import some
from slowsight.timeline import covering
from slowsight.timeline.classify import labelled_table, rule_of
from slowsight.timeline.descriptions import Linear
from slowsight.timeline.examples import Labelled
from slowsight.timeline.training import Trained, train

_FILE = "bouts.json"


def record_of(corpus: Corpus, trained: Trained, labelled: Labelled, **asked: object) -> ClassifierRecord:
    """``asked`` holds the ``name``, ``within``, ``by`` and ``shortest`` that the user gave, and ``with_track``."""
    rows = (
        (
            frames,
            {
                "label": label,
                "version": frames.clip.version,
                "pace": frames.clip.pace,
                "clip_frames": frames.clip.frames,
            },
        )
        for frames, label in labelled
    )
    bouts = bouts_of(corpus, rows)
    labels = [LabelRecord(**bout._asdict(), **bout.more) for bout in bouts]
    return ClassifierRecord.model_validate(asked | {"labels": labels} | _learned(corpus, trained))


def _learned(corpus: Corpus, trained: Trained) -> dict[str, object]:
    weights = {part: values.tolist() for part, values in trained.linear.weights.items()}
    return {
        "model": corpus.model_id,
        "weights": weights,
        "bias": trained.linear.bias.tolist(),
        "accuracy": trained.accuracy,
        "briefest": trained.briefest,
    }


def _trained(record: ClassifierRecord) -> Trained:
    weights = {part: np.array(values, np.float32) for part, values in record.weights.items()}
    linear = Linear(weights, np.array(record.bias))  # type: ignore[arg-type]
    return Trained([row["label"] for row in record.accuracy], linear, record.accuracy, record.briefest)


def _labelled(corpus: Corpus, record: ClassifierRecord) -> Labelled:
    """Return the labels of the clips that are still there. A clip that was read again is labelled by its times."""
    clips, found = {clip.name: clip for clip in corpus.clips}, []
    for row in record.labels:
        if clip := clips.get(row.clip):
            start, stop = row.start_frame, row.stop_frame
            if clip.version != row.version:
                times = corpus.times(FrameRange.whole(clip)) / clip.stretch_since(row.pace, row.clip_frames)
                start, stop = times.searchsorted([row.start - 1e-6, row.end + 1e-6]).tolist()
                start -= 0 < start == stop < clip.frames  # It now falls between two frames, and takes the earlier.
            if start < stop and (frames := FrameRange(clip, start, stop)).found().any():
                found.append((frames, row.label))
    return found


def for_model(corpus: Corpus, record: ClassifierRecord, engine: Engine) -> ClassifierRecord:
    """Return the classifier, learned again from its labels if it was learned with another model."""
    if record.model == corpus.model_id:
        return record
    labelled = _labelled(corpus, record)
    if lost := sorted({row.label for row in record.labels} - {label for _, label in labelled}):
        raise SettingsError(
            f"The classifier {record.name!r} must be learned again for model {corpus.model_id}, but the footage that "
            f"was labelled {some(lost)} is no longer stored. Label other footage and keep it again, or remove it."
        )
    with_track = record.with_track and all(frames.clip.has_track for frames, _ in labelled)
    trained = train(corpus, labelled, record.by, with_track, engine)
    return record.model_copy(update=_learned(corpus, trained))


def _item(corpus: Corpus, record: ClassifierRecord, clip: ClipRecord) -> Item:
    return PREDICTIONS.of(clip, model=corpus.model_id, classifier=name_id(record.name))


def store_predictions(corpus: Corpus, record: ClassifierRecord, clips: Sequence[ClipRecord], engine: Engine) -> None:
    """Label whole clips, and write each one's bouts as soon as they are known. The store must be held."""

    def write(frames: FrameRange, runs: Array) -> None:
        corpus.storage.check_lease()
        columns = {name: runs[name].tolist() for name in covering.RUN.names or ()}
        corpus.storage.write_json(_item(corpus, record, frames.clip), _FILE, columns)

    rule = rule_of(_trained(record), record.shortest)
    covering.cover(corpus, list(map(FrameRange.whole, clips)), rule, engine, write, "Classifying")


def predictions(corpus: Corpus, record: ClassifierRecord, ranges: Sequence[FrameRange], engine: Engine) -> pd.DataFrame:
    """Return a classifier's bouts. Those of whole clips are read if they are stored, and the rest are computed."""
    found = [(frames, runs) for frames in ranges if (runs := _stored(corpus, record, frames)) is not None]
    record, known = for_model(corpus, record, engine), {frames.clip.name for frames, _ in found}
    if rest := [frames for frames in ranges if frames.clip.name not in known]:
        rule = rule_of(_trained(record), record.shortest)
        covering.cover(corpus, rest, rule, engine, lambda *pair: found.append(pair), "Classifying")
    return labelled_table(corpus, covering.table_of(found), _trained(record), _labelled(corpus, record))


def _stored(corpus: Corpus, record: ClassifierRecord, frames: FrameRange) -> Array | None:
    if len(frames) == frames.clip.frames and record.model == corpus.model_id:
        with suppress(KeyError, TypeError, ValueError):
            columns = corpus.storage.read_json(_item(corpus, record, frames.clip), _FILE) or {}
            return np.array(list(zip(*(columns[name] for name in covering.RUN.names or ()), strict=True)), covering.RUN)
    return None


def keep(corpus: Corpus, record: ClassifierRecord, clips: Sequence[ClipRecord], engine: Engine) -> None:
    """Write a classifier, and what it makes of these clips. The store must be held."""
    classifiers.write(corpus.storage, record)
    store_predictions(corpus, record, clips, engine)
