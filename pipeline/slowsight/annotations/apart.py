"""Labels that are kept apart: listing them, taking them back from a backup, and attaching them to a clip."""

import math
import re
import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from slowsight.annotations import editing
from slowsight.annotations.footage import footage_of, sort_out, stored_clips
from slowsight.annotations.marks import Mark
from slowsight.annotations.moving import Moved, moved_to, on_same_frames
from slowsight.annotations.same_frames import has_same_frames
from slowsight.annotations.seeking import FootageFinder
from slowsight.annotations.stored import apart_sets
from slowsight.annotations.upgrade import History
from slowsight.core.clock import SAME_TIME
from slowsight.core.errors import SettingsError
from slowsight.core.intervals import Intervals
from slowsight.core.logs import log
from slowsight.core.text import count, short_list, suggestion
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.names import spelling
from slowsight.corpus.ranges import FrameRange
from slowsight.store import labels
from slowsight.store.labels import Footage, LabelSet, StoredLabel
from slowsight.store.records import ClipRecord
from slowsight.store.templates import HASH

if TYPE_CHECKING:
    import pandas as pd

# Its letters keep a spreadsheet from taking it for a number.
_TOKEN = re.compile(rf"id-({HASH})-([0-9a-f]*)")
_COLUMNS = ["clip", "start", "end", "start_frame", "stop_frame", "subject", "label", "kept_apart", "footage"]


def token_of(footage: Footage) -> str:
    """Return what a table says of footage: its id, and the digest by which another store can know its frames."""
    return f"id-{footage.id}-{footage.digest}"


def rows_of(corpus: Corpus, sets: Sequence[LabelSet]) -> list[dict[str, Any]]:
    """Return a row for each label, with the clip, times and frames that it had, and why it is ``kept_apart``."""
    stored = stored_clips(corpus)
    names = {clip.name for clip in stored.values()}
    rows: list[dict[str, Any]] = []
    for label_set in sets:
        footage = label_set.footage
        if footage.id in stored:
            reason = "its clip is damaged"
        elif footage.name in names:
            reason = "its clip has changed"
        else:
            reason = "its clip is gone"
        about = {"kept_apart": reason, "footage": token_of(footage)}
        for label in label_set.labels:
            rows.append({"clip": footage.name} | label.model_dump(exclude={"id", "from_state"}) | about)
    return rows


def with_rows_of(corpus: Corpus, table: "pd.DataFrame", sets: Sequence[LabelSet]) -> "pd.DataFrame":
    """Return a table of labels, followed by labels that are kept apart."""
    import pandas as pd

    both = pd.DataFrame(table.to_dict("records") + rows_of(corpus, sets), columns=_COLUMNS)
    both = both.fillna({"subject": "", "kept_apart": "", "footage": ""})
    return both if (both.subject != "").any() else both.drop(columns="subject")


def named(sets: Sequence[LabelSet], name: str) -> list[LabelSet]:
    """Return the labels that were made on a clip or a source of this name, or that have this ``footage`` in a table."""
    exact = [label_set for label_set in sets if spelling(name) in _names_of(label_set.footage)]
    if exact:
        return exact
    return [label_set for label_set in sets if label_set.footage.is_from(name)]


def _names_of(footage: Footage) -> tuple[str, str]:
    return spelling(footage.name), token_of(footage)


def require_named(sets: Sequence[LabelSet], name: str) -> list[LabelSet]:
    matching = named(sets, name)
    if not matching:
        names = {label_set.footage.name for label_set in sets}
        hint = suggestion(name, names) or " `slowsight labels --apart` lists them."
        raise SettingsError(f"No labels of {name!r:.200} are kept apart.{hint}")
    return matching


def attach(corpus: Corpus, name: str, clip: ClipRecord, shift: float) -> None:
    """Put labels that are kept apart on a clip, ``shift`` seconds later. Labels that miss the clip stay apart."""
    sets = require_named(apart_sets(corpus), name)
    if len(sets) > 1:
        tokens = [f"{token_of(label_set.footage)} ({label_set.footage.name})" for label_set in sets]
        raise SettingsError(f"{name!r} has labels of different footage. Name one of these: {short_list(tokens)}.")
    label_set = sets[0]
    if label_set.footage.id == labels.footage_id(clip):
        raise SettingsError(f"{clip.name} is damaged. Its labels come back when `slowsight run` has rebuilt it.")
    clock = corpus.clock(clip)
    marks = []
    attached = []
    left = []
    for label in label_set.labels:
        start = max(label.start + shift, 0.0)
        end = min(label.end + shift, clock.end)
        if start >= end:
            continue
        first, stop = clock.frames(start, end)
        if first < stop:
            marks.append(Mark(FrameRange(clip, first, stop), label.label, start, end, label.subject))
            attached.append(label)
            left += _parts_outside(label, -shift, clock.end - shift)
    if not marks:
        raise SettingsError(f"No label of {label_set.footage.name} falls on {clip.name}, which ends at {clock.end:g}.")
    editing.add(corpus, uuid.uuid4().hex, marks, overlap=True)
    labels.take_off(corpus.storage, LabelSet(footage=label_set.footage, labels=attached), left)
    missed = len(label_set.labels) - len(attached) + len(left)
    if missed:
        log.warning("Still kept apart, for falling outside %s: %s.", short_list([clip.name]), count(missed, "label"))


def _parts_outside(label: StoredLabel, start: float, end: float) -> list[StoredLabel]:
    """Return the parts of a label outside some time. Their frames are reckoned at an even rate, as the clip is gone."""
    parts = []
    for part in Intervals([(label.start, label.end)]) - Intervals([(start, end)]):
        frames = np.interp(part, [label.start, label.end], [label.start_frame, label.stop_frame])
        first, stop = np.ceil(frames - SAME_TIME).astype(int).tolist()
        if first < stop:
            place = {"start": part[0], "end": part[1], "start_frame": first, "stop_frame": stop}
            parts.append(label.model_copy(update=place | {"id": ""}))
    return parts


def parse_rows(rows: Sequence[Mapping[str, str]]) -> list[LabelSet]:
    """Return the labels in a backup's rows that were kept apart."""
    by_footage = defaultdict[tuple[str, str], list[StoredLabel]](list)
    for row in rows:
        label = _parse_label(row)
        by_footage[row["footage"], row["clip"]].append(label)
    sets = []
    for (token, name), footage_labels in by_footage.items():
        _, footage_id, digest = token.split("-")
        sets.append(LabelSet(footage=Footage(id=footage_id, name=name, digest=digest), labels=footage_labels))
    return sets


def _parse_label(row: Mapping[str, str]) -> StoredLabel:
    name = row.get("clip", "")
    numbers = [_number(row.get(column, "")) for column in ("start", "end", "start_frame", "stop_frame")]
    start, end, start_frame, stop_frame = numbers
    names_footage = name and _TOKEN.fullmatch(row.get("footage", ""))
    if not (names_footage and all(map(math.isfinite, numbers)) and start < end):
        raise SettingsError(
            f"A row of {name!r:.200} is marked as kept apart, but its footage, times or frames are not as "
            "`slowsight labels` wrote them. Put them back, or delete the row."
        )
    return StoredLabel(
        label=editing.checked_name(row.get("label", "")),
        subject=editing.checked_subject(row.get("subject", "")),
        start=start,
        end=end,
        start_frame=int(start_frame),
        stop_frame=int(stop_frame),
    )


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def sort_backup(corpus: Corpus, sets: Sequence[LabelSet]) -> tuple[list[Mark], list[LabelSet]]:
    """Return a backup's kept-apart labels whose footage is back, and the labels that stay apart."""
    if not sets:
        return [], []
    clips = {labels.footage_id(clip): clip for clip in corpus.clips}
    history = History(corpus)
    returned: list[Mark] = []
    still_apart: list[LabelSet] = []
    for label_set in sets:
        clip = clips.get(label_set.footage.id) or _clip_with(corpus, label_set.footage)
        if clip is None:
            moved = _moved_with_earlier_version(corpus, history, label_set)
            returned += sort_out(corpus, moved.sets)[0]
            still_apart.append(LabelSet(footage=label_set.footage, labels=moved.left))
            continue
        for label in label_set.labels:
            mark = on_same_frames(FrameRange.whole(clip), corpus.clock(clip), label)
            if mark is None:
                raise SettingsError(f"{clip.name} has no frames {label.start_frame}-{label.stop_frame}.")
            returned.append(mark)
    return returned, still_apart


def _moved_with_earlier_version(corpus: Corpus, history: History, label_set: LabelSet) -> Moved:
    """Return labels where a run would move them, if the frames that they were made on have not been pruned."""
    for footage in history.versions(label_set.footage.name):
        if footage.id == label_set.footage.id:
            matches = FootageFinder(corpus, {}).at_home(footage)
            return moved_to(corpus, LabelSet(footage=footage, labels=label_set.labels), matches)
    return Moved([], label_set.labels)


def restore(corpus: Corpus, change_id: str, sets: Sequence[LabelSet]) -> None:
    """Keep a backup's labels apart again, whatever footage has their clip's name now."""
    for label_set in sets:
        stored = labels.read(corpus.storage, label_set.footage.id) or LabelSet(footage=label_set.footage, labels=[])
        known = {_values(label) for label in stored.labels}
        new = [label for label in label_set.labels if _values(label) not in known]
        if new:
            labels.write(corpus.storage, change_id, stored.footage, new)


def _values(label: StoredLabel) -> tuple[object, ...]:
    return label.label, label.subject, label.start_frame, label.stop_frame


def _clip_with(corpus: Corpus, footage: Footage) -> ClipRecord | None:
    """Return the clip of the footage's name, if it has the footage's frames."""
    for clip in corpus.clips:
        if clip.name == footage.name and has_same_frames(footage, footage_of(corpus, clip)):
            return clip
    return None
