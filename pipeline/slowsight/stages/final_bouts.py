"""Kept classifiers' bouts on clips that lose their frames: storing them in time, and giving them afterwards."""

from collections.abc import Sequence

import pandas as pd

from slowsight.core.logs import log
from slowsight.core.table_writing import records
from slowsight.core.text import short_list
from slowsight.corpus.bouts import bout_table, bouts_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.questions.classify.job import kept_predictions
from slowsight.stages.kept import model_for
from slowsight.store import final_bouts
from slowsight.store.classifiers import ClassifierRecord
from slowsight.store.final_bouts import FinalBouts
from slowsight.store.records import ClipRecord

_FROM_FRAMES = ("clip", "start", "end", "clock")  # These columns are worked out again from a bout's frames.
_CLIPS_AT_ONCE = 256


def store_final_bouts(corpus: Corpus, record: ClassifierRecord, clips: Sequence[ClipRecord], engine: Engine) -> None:
    """Store a classifier's bouts on these embedded clips, in a form that needs neither its weights nor its model."""
    model_id = model_for(corpus, record)
    for first in range(0, len(clips), _CLIPS_AT_ONCE):
        some_clips = clips[first : first + _CLIPS_AT_ONCE]
        table = kept_predictions(corpus, record, model_id, list(map(FrameRange.whole, some_clips)), engine)
        names = [name for name in table if name not in _FROM_FRAMES]
        for clip in some_clips:
            rows = records(table[table["clip"] == clip.name])
            columns = {name: [row[name] for row in rows] for name in names}
            final_bouts.write(corpus.storage, record.name, clip, FinalBouts(labels=_labels_of(record), columns=columns))


def split_by_frames(
    corpus: Corpus, record: ClassifierRecord, ranges: Sequence[FrameRange]
) -> tuple[list[FrameRange], list[FrameRange]]:
    """Return the ranges that have their frames, and those that have the classifier's final bouts. Warn of the rest."""
    versions = final_bouts.labelled_versions(corpus.storage, record.name)
    final = []
    others = []
    for frames in ranges:
        clip = frames.clip
        if (clip.id, clip.version) in versions and not corpus.has_frames(clip):
            final.append(frames)
        else:
            others.append(frames)
    return corpus.having_frames(others, may_be_none=bool(final)), final


def with_final_bouts(
    corpus: Corpus, record: ClassifierRecord, table: pd.DataFrame, ranges: Sequence[FrameRange]
) -> pd.DataFrame:
    """Return a classifier's table with its bouts in some more ranges, whose clips have lost their frames."""
    parts = []
    of_other_labels = []
    for frames in ranges:
        stored = final_bouts.read(corpus.storage, record.name, frames.clip)
        parts.append(_bouts_in(corpus, frames, stored))
        if set(stored.labels) != set(_labels_of(record)):
            of_other_labels.append(frames.clip.name)
    if of_other_labels:
        log.warning(
            "The classifier %r had other labels when %s lost its frames, and those bouts are as it gave them then.",
            record.name,
            short_list(of_other_labels, 3),
        )
    filled = [part for part in (table, *parts) if len(part)]
    if not (ranges and filled):
        return table
    joined = pd.concat(filled).sort_values(["clip", "start_frame"], kind="stable", ignore_index=True)
    joined.attrs = table.attrs
    return joined


def _bouts_in(corpus: Corpus, frames: FrameRange, stored: FinalBouts) -> pd.DataFrame:
    more = [name for name in stored.columns if name not in ("start_frame", "stop_frame")]
    pieces = []
    for row in pd.DataFrame(stored.columns).to_dict("records"):
        start = max(row["start_frame"], frames.start)
        stop = min(row["stop_frame"], frames.stop)
        if start < stop:
            pieces.append((FrameRange(frames.clip, start, stop), {name: row[name] for name in more}))
    return bout_table(bouts_of(corpus, pieces), more)


def _labels_of(record: ClassifierRecord) -> list[str]:
    return [row["label"] for row in record.accuracy]
