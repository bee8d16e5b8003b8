"""The bouts that an audit checks: from an answer into the audit's record, and from there into a table again."""

import pandas as pd

from slowsight.annotations.marks import Mark, mark_table
from slowsight.api.outputs import drawable_bouts
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.output.display.origin import coverage_of
from slowsight.questions.summary_input import read_bouts
from slowsight.store.audits import AuditedBouts
from slowsight.store.records import short_hash

_PLACE = ["clip", "start_frame", "stop_frame"]
_LABEL_COLUMNS = ("label", "state", "kind")


def copy_of(corpus: Corpus, table: pd.DataFrame, clip_names: list[str]) -> AuditedBouts:
    """Return what a question's table says of some clips, read as `audit` reads it."""
    read, absent = read_bouts(corpus, table, coverage_of(table), None)
    wanted = set(clip_names)
    marks = [mark for mark in read.marks if mark.frames.clip.name in wanted]
    looked_at = [frames for frames in read.looked_at if frames.clip.name in wanted]
    rows = []
    for mark in marks:
        rows.append((mark.frames.clip.name, mark.start, mark.end, mark.frames.start, mark.frames.stop, mark.label))
    # A label that only the other clips were given may truly be in these.
    all_labels = {*absent, *(mark.label for mark in read.marks)}
    return AuditedBouts(
        column=read.column,
        rows=rows,
        looked_at=[(frames.clip.name, frames.start, frames.stop) for frames in looked_at],
        absent=sorted(all_labels - {mark.label for mark in marks}),
        versions={frames.clip.name: frames.clip.version for frames in looked_at},
    )


def table_of(corpus: Corpus, bouts: AuditedBouts) -> pd.DataFrame:
    """Return the bouts as a question gives them, which know what was looked at. No clip may have changed."""
    clips = {clip.name: clip for clip in corpus.clips}
    marks = []
    for name, start, end, first, stop, label in bouts.rows:
        marks.append(Mark(FrameRange(clips[name], first, stop), label, start, end))
    looked_at = [FrameRange(clips[name], first, stop) for name, first, stop in bouts.looked_at]
    return drawable_bouts(corpus, mark_table(marks, bouts.column), None, "audit", looked_at, bouts.absent)


def labels_in(bouts: AuditedBouts) -> list[str]:
    """Return every label that was looked for. Numbers, as those of states, come in their order."""
    labels = {*bouts.absent, *(row[-1] for row in bouts.rows)}
    return sorted(labels, key=lambda label: (len(label) if label.isdecimal() else 0, label))


def count_changed_clips(corpus: Corpus, bouts: AuditedBouts) -> int:
    """Count the clips that have been removed or read again since the bouts were found."""
    versions = {clip.name: clip.version for clip in corpus.clips}
    return sum(versions.get(name) != version for name, version in bouts.versions.items())


def fingerprint(table: pd.DataFrame) -> str:
    """Return a hash of where a table's bouts lie and which of them share a label, whatever the labels are called."""
    columns = [table[name].tolist() for name in _PLACE]
    for name in _LABEL_COLUMNS:
        if name in table:
            columns.append(table[name].factorize()[0].tolist())
    return short_hash(columns)
