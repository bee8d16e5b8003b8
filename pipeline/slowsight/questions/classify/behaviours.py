"""From the user's labels to behaviours: sets of labels that exclude each other, each of which is learned alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from slowsight.annotations.marks import Mark, absence_of
from slowsight.annotations.matching import match
from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.text import count, short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, frames_in, united
from slowsight.questions.classify.examples import LabelledRanges, rest_of

_MOST_LABELS = 100

_Piece = tuple[FrameRange, frozenset[str]]  # Frames that all have the same labels.


@dataclass(frozen=True)
class OverlapRule:
    """When two labels happen together, and do not merely meet at an untidy border."""

    # They share at least this share of the rarer label's frames,
    share: float = 0.1
    # or at least this many seconds in a row.
    seconds: float = 2.0


OVERLAPS = OverlapRule()


class Behaviour(NamedTuple):
    """Labels of which each frame gets one, and disjoint ranges of them in order of clip and time.

    A single label is learned against a second, which stands for its absence. The last ``unsure`` ranges are then the
    rest of the footage, which nobody labelled, and which may hold more of the first label.
    """

    name: str
    labels: list[str]
    ranges: LabelledRanges
    unsure: int = 0


def behaviours_in(corpus: Corpus, marks: Sequence[Mark]) -> list[Behaviour]:
    """Return one behaviour if no labels overlap, and otherwise several."""
    pieces = _without_backdrops(_pieces(corpus, marks))
    labels = _labels_in(pieces)
    if len(labels) > _MOST_LABELS:
        raise SettingsError(f"classify learns at most {_MOST_LABELS} labels, and the table has {len(labels):,}.")
    for clip in {frames.clip.name: frames.clip for frames, _ in pieces}.values():
        corpus.require_embedded(clip)

    if len(labels) == 1:
        return [_against_rest(labels[0], "rest" if labels[0].casefold() == "other" else "other", pieces)]
    overlapping = _overlapping_pairs(pieces)
    if not overlapping:
        return [_exclusive(labels, pieces)]
    absences = set(map(absence_of, labels))
    behaviours = []
    for group in _exclusive_groups([label for label in labels if label not in absences], overlapping):
        if len(group) > 1:
            behaviours.append(_exclusive(group, pieces))
        else:
            behaviours.append(_against_rest(group[0], absence_of(group[0]), pieces))
    return sorted(behaviours, key=lambda behaviour: behaviour.name)


def _pieces(corpus: Corpus, marks: Sequence[Mark]) -> list[_Piece]:
    matched = match(corpus, marks, least_labels=0)
    if not (matched.ranges or matched.contested):
        match(corpus, marks, least_labels=1)  # This raises, and says why there are none.
    pieces = [(frames, frozenset([label])) for frames, label in matched.ranges]
    pieces += [(frames, frozenset(labels)) for frames, labels in matched.contested]
    return sorted(pieces, key=lambda piece: (piece[0].clip.name, piece[0].start))


def _labels_in(pieces: list[_Piece]) -> list[str]:
    return sorted(set[str]().union(*(labels for _, labels in pieces)))


def _frame_counts(pieces: list[_Piece]) -> Counter[str]:
    counts = Counter[str]()
    for frames, labels in pieces:
        counts.update(dict.fromkeys(labels, len(frames)))
    return counts


def _without_backdrops(pieces: list[_Piece]) -> list[_Piece]:
    """Let other labels take the place of one that covers every labelled clip whole, since it is never absent."""
    clips = {frames.clip.name: frames.clip for frames, _ in pieces}
    all_frames = sum(int(FrameRange.whole(clip).found().sum()) for clip in clips.values())
    backdrops = {label for label, frames in _frame_counts(pieces).items() if frames == all_frames}
    if len(backdrops) != 1 or all(labels == backdrops for _, labels in pieces):
        return pieces
    log.warning(
        "The label %s covers all of the labelled clips, so other labels take its place.", short_list([*backdrops])
    )
    return [(frames, labels - backdrops or labels) for frames, labels in pieces]


def _overlapping_pairs(pieces: list[_Piece]) -> set[frozenset[str]]:
    shared = Counter[frozenset[str]]()
    lasting = set()
    for frames, labels in pieces:
        pairs = list(map(frozenset, combinations(labels, 2)))
        shared.update(dict.fromkeys(pairs, len(frames)))
        if len(frames) >= frames_in(frames.clip, OVERLAPS.seconds):
            lasting.update(pairs)
    counts = _frame_counts(pieces)
    common = {pair for pair, frames in shared.items() if frames >= OVERLAPS.share * min(map(counts.__getitem__, pair))}
    return lasting | common


def _exclusive_groups(labels: list[str], overlapping: set[frozenset[str]]) -> list[list[str]]:
    """Group the labels that never overlap. Where that could be done in several ways, each label stands alone."""
    excludes = np.array([[frozenset([one, other]) not in overlapping for other in labels] for one in labels])
    group_count, group_of = connected_components(excludes)
    groups = []
    for number in range(group_count):
        members = np.flatnonzero(group_of == number)
        if excludes[np.ix_(members, members)].all():
            groups.append([labels[member] for member in members])
        else:
            groups += [[labels[member]] for member in members]
    return groups


def _exclusive(labels: list[str], pieces: list[_Piece]) -> Behaviour:
    """Return a behaviour of several labels. Frames that have more than one of them are left out."""
    own = [(frames, sorted(found.intersection(labels))) for frames, found in pieces]
    contested = [(frames, found) for frames, found in own if len(found) > 1]
    if contested:
        _warn_of_left_out(contested)
    ranges = []
    for label in labels:
        alone = united(frames for frames, found in own if found == [label])
        if not alone:
            raise SettingsError(f"The label {label!r} has no frames to itself. Label a range that has only it.")
        ranges += [(frames, label) for frames in alone]
    ranges.sort(key=lambda pair: (pair[0].clip.name, pair[0].start))
    return Behaviour(" or ".join(labels), labels, ranges)


def _against_rest(label: str, absence: str, pieces: list[_Piece]) -> Behaviour:
    """Return a behaviour of one label. It is absent where only other labels were given, and in most of the rest."""
    present = united(frames for frames, labels in pieces if label in labels)
    absent = united(frames for frames, labels in pieces if label not in labels)
    rest = rest_of(present, absent, label)
    ranges = [(frames, label) for frames in present] + [(frames, absence) for frames in absent + rest]
    return Behaviour(label, [label, absence], ranges, len(rest))


def _warn_of_left_out(left_out: list[tuple[FrameRange, list[str]]]) -> None:
    total = sum(len(frames) for frames, _ in left_out)
    example, labels = left_out[0]
    log.warning(
        "Some labels overlap only briefly, and are taken to exclude each other. So %s %s not learned from, such as "
        "%s#%d (%s).",
        count(total, "frame"),
        "is" if total == 1 else "are",
        short_list([example.clip.name]),
        example.start,
        short_list(labels),
    )
