"""Classifiers that a store keeps, and applies to each new clip."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from slowsight.annotations.footage import bind, sort_out
from slowsight.annotations.marks import Mark
from slowsight.annotations.upgrade import labels_of
from slowsight.core.arrays import Array
from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.text import short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.features.parts import versions_behind
from slowsight.features.registry import sources_by_name
from slowsight.questions import covering
from slowsight.questions.classify.behaviours import behaviours_in
from slowsight.questions.classify.classifier import Trained, rule_of
from slowsight.questions.classify.records import learned_fields, trained_in
from slowsight.questions.classify.table import labelled_table
from slowsight.questions.classify.training import train
from slowsight.questions.classify.versions import is_outdated, learned_the_same, tracks_stamp
from slowsight.store.classifiers import ClassifierRecord
from slowsight.store.kinds import PREDICTIONS, Item
from slowsight.store.records import ClipRecord, name_id

_FILE = "bouts.json"
_COLUMNS = covering.RUN.names or ()

Found = covering.RunsOfRanges


class _EarlierCorpus(Corpus):
    """The corpus as a model sees it that is no longer current. No run embeds new clips with such a model."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _EarlierCorpus, (self.storage, self.model_id)

    def embedding(self, frames: FrameRange, at: Array | None = None, *, layer: int = -1) -> Array:
        if self.storage.is_committed(self.embedding_item(frames.clip, layer)):
            return super().embedding(frames, at, layer=layer)
        if at is None:
            return self.compute(frames, layer)
        return self.model.embed(self.seen(frames, at), layer)


def record_of(corpus: Corpus, trained: Trained, marks: Sequence[Mark], **asked: object) -> ClassifierRecord:
    """Return the record of a classifier that has just been learned from these marks.

    ``asked`` holds the ``name``, ``with_track`` and the other arguments that are kept.
    """
    return ClassifierRecord.model_validate(asked | {"labelled": bind(corpus, marks)} | learned_fields(corpus, trained))


def for_model(
    corpus: Corpus, record: ClassifierRecord, model_id: str, clips: Sequence[ClipRecord], engine: Engine
) -> ClassifierRecord:
    """Return the classifier for a model: as it is, or learned again from the labels whose footage is stored.

    It is learned again if it has another model, or if it learned with another version of its features. It then
    also learns from the unlabelled footage of the ``clips``.
    """
    is_current = not is_outdated(corpus, record)
    if record.model == model_id and is_current:
        return record
    if record.by not in (None, "appearance", *sources_by_name(corpus)):
        raise SettingsError(
            f"The classifier {record.name!r} goes by {record.by!r}, and this store has no such source of features. "
            "Encode it again, upgrade slowsight, or remove the classifier."
        )
    if record.imported:
        raise SettingsError(
            f"The classifier {record.name!r} came from another store, whose features differ from this one's. Run that "
            "store with this release of slowsight and the same encoders, and give its model again."
        )
    marks, apart = sort_out(corpus, labels_of(corpus, record))
    if (
        record.model == model_id
        and not apart
        and learned_the_same(corpus, record, [mark.frames.clip for mark in marks])
    ):
        return record.model_copy(update={"versions": versions_behind(corpus, record.parts)})
    lost = set()
    for label_set in apart:
        lost |= {label.label for label in label_set.labels}
    lost -= {mark.label for mark in marks}
    if lost:
        basis = "its model" if is_current else "the version of the features that it learned with"
        raise SettingsError(
            f"The classifier {record.name!r} has lost both {basis} and the footage that was labelled "
            f"{short_list(sorted(lost))}. Put that footage back, or label other footage and keep it "
            f"again, or remove it."
        )
    log.info("Learning the classifier %s again, for the current model and features.", short_list([record.name]))
    with_track = record.with_track and all(mark.frames.clip.has_track for mark in marks)
    distinct_clips = list({clip.name: clip for clip in clips}.values())
    training = train(corpus, behaviours_in(corpus, marks), distinct_clips, record.by, with_track, engine)
    return record.model_copy(update=learned_fields(corpus, training.trained))


def _seen_by(corpus: Corpus, record: ClassifierRecord) -> Corpus:
    """Return the corpus as the classifier's model sees it."""
    if corpus.model_id == record.model:
        return corpus
    return _EarlierCorpus(corpus.storage, record.model)


def apply(
    corpus: Corpus,
    record: ClassifierRecord,
    ranges: Sequence[FrameRange],
    engine: Engine,
    done: Callable[[FrameRange, Array], object],
) -> None:
    """Hand over the runs of each range as soon as they are known."""
    rule = rule_of(trained_in(record), record.shortest, record.min_confidence)
    covering.cover(_seen_by(corpus, record), ranges, rule, engine, done, "Classifying")


def _item(record: ClassifierRecord, clip: ClipRecord) -> Item:
    return PREDICTIONS.of(clip, model=record.model, classifier=name_id(record.name))


def write_runs(corpus: Corpus, record: ClassifierRecord, whole: FrameRange, runs: Array) -> None:
    """Store what a classifier makes of a whole clip. The store must be held."""
    corpus.storage.check_lease()
    stamp = {"tracks": tracks_stamp(corpus, record, whole.clip)}
    columns = {name: runs[name].tolist() for name in _COLUMNS}
    corpus.storage.write_json(_item(record, whole.clip), _FILE, columns | stamp)


def stored_runs(corpus: Corpus, record: ClassifierRecord, ranges: Sequence[FrameRange]) -> Found:
    """Return the stored runs of the ranges that are whole clips. Those of format 1 followed other rules."""
    if record.labels:
        return []
    stored: Found = []
    for frames in ranges:
        runs = _read_runs(corpus, record, frames.clip) if len(frames) == frames.clip.frames else None
        if runs is not None:
            stored.append((frames, runs))
    return stored


def _read_runs(corpus: Corpus, record: ClassifierRecord, clip: ClipRecord) -> Array | None:
    """Return a clip's stored runs, or None if they are missing, damaged, or made from other tracks."""
    content = corpus.storage.read_json(_item(record, clip), _FILE)
    if content is None:
        return None
    try:
        content = {"behaviour": [0] * len(content["number"]), "tracks": ""} | content  # Release 0.2.0 had neither.
        if content["tracks"] != tracks_stamp(corpus, record, clip):
            return None
        columns = [content[name] for name in _COLUMNS]
        return np.array(list(zip(*columns, strict=True)), covering.RUN)
    except (KeyError, TypeError, ValueError):
        return None


def bouts(
    corpus: Corpus, record: ClassifierRecord, ranges: Sequence[FrameRange], known: Found, engine: Engine
) -> pd.DataFrame:
    """Return a classifier's bouts, with classes as numbers. Ranges whose runs are not ``known`` are computed."""
    wanted = {(frames.clip.name, frames.start, frames.stop): frames for frames in ranges}
    results: Found = []
    for frames, runs in known:
        key = frames.clip.name, frames.start, frames.stop
        if key in wanted:
            del wanted[key]
            results.append((frames, runs))
    if wanted:
        apply(corpus, record, list(wanted.values()), engine, lambda frames, runs: results.append((frames, runs)))
    return covering.table_of(results)


def named(corpus: Corpus, record: ClassifierRecord, table: pd.DataFrame) -> pd.DataFrame:
    """Return those bouts as `classify` gives them."""
    marks, _ = sort_out(corpus, labels_of(corpus, record))
    return labelled_table(_seen_by(corpus, record), table, trained_in(record).classifiers, marks)
