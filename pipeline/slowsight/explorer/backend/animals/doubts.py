"""What there is to check in the tracks: each animal's shares, the doubts, and the corrections so far."""

import hashlib
import threading
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from slowsight.annotations import corrections
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.paths import subjects_by_arena
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.threads import stop_if_cancelled
from slowsight.explorer.backend.animals.moments import pointed_frame
from slowsight.explorer.backend.animals.twins import once_each, with_twins
from slowsight.explorer.backend.held import HeldStore, rows_of
from slowsight.questions.doubts import doubts
from slowsight.store.passed_doubts import PassedDoubt, passed_journal
from slowsight.store.records import ClipRecord, name_id, short_hash
from slowsight.tracking.doubt import count_doubted

_COLUMNS = ["clip", "start_frame", "stop_frame", "reason", "score", "key", "id", "other"]


class _Arena(NamedTuple):
    """What is known of the subjects that were followed together. It holds for as long as their `_state_of` does."""

    state: str
    animals: list[dict[str, Any]]
    doubts: pd.DataFrame
    corrections: list[dict[str, Any]]


class Doubts:
    """The doubts of a whole store. After a correction, only its own arena is read again."""

    def __init__(self, store: HeldStore) -> None:
        self._store = store
        self._arenas: dict[str, _Arena] = {}
        self._reading = threading.Lock()
        self._passed: tuple[list[str], set[str]] = [], set()

    def review(self, clip: str | None = None, most: Annotated[int, Field(ge=1)] = 200) -> dict[str, Any]:
        """Return every animal, and of one clip or of all the corrections and the ``most`` worst doubts."""
        corpus = self._store.corpus()
        arenas = self._read(corpus)
        table = self._all_doubts(arenas)
        open_counts = table["clip"][~table["passed"]].map(name_id).value_counts().to_dict()
        made = [row for arena in arenas for row in arena.corrections]
        if clip is not None:
            table = table[table["clip"] == self._store.clip(clip).name]
            made = [row for row in made if clip in (row["clip"], row["other"])]
        table = once_each(table.sort_values(["score", "id"], ascending=[False, True]))
        return {
            "animals": [row | {"open": open_counts.get(row["clip"], 0)} for arena in arenas for row in arena.animals],
            "open": _first_rows(table[~table["passed"]], most),
            "passed": _first_rows(table[table["passed"]], most),
            "corrections": made,
            "awaitingCrops": len(corpus.awaiting_crops),
        }

    def unchecked(self, clips: Sequence[str]) -> pd.DataFrame:
        """Return the doubts in the clips of these names that the user has not passed."""
        table = self._all_doubts(self._read(self._store.corpus()))
        return table[table["clip"].isin(clips) & ~table["passed"]]

    def lane(self, clip: str) -> list[list[Any]]:
        """Return the start, the stop and the reason of each of a clip's doubts that the user has not passed."""
        table = self.unchecked([self._store.clip(clip).name]).sort_values("start_frame")
        bands: list[list[Any]] = table[["start_frame", "stop_frame", "reason"]].to_numpy().tolist()
        return bands

    def set_passed(self, key: Annotated[str, Field(pattern="^[0-9a-f]{12}$")], is_passed: bool) -> bool:
        """Pass a doubt as fine, or take that back. Return whether that changed anything."""
        names, keys = self._read_passed()
        if (key in keys) == is_passed:
            return False
        journal = passed_journal(self._store.storage())
        journal.append(PassedDoubt(doubt=key, is_passed=is_passed))
        new_names = journal.names()
        if new_names[:-1] == names:  # No one else has written, so the journal need not be read again.
            self._passed = new_names, keys ^ {key}
        return True

    def _read_passed(self) -> tuple[list[str], set[str]]:
        """Return the journal's names and the keys of the passed doubts. It is read only if it has changed."""
        journal = passed_journal(self._store.storage())
        names = journal.names()
        if names != self._passed[0]:
            latest = {entry.doubt: entry.is_passed for entry in journal.entries()}
            self._passed = names, {key for key, is_passed in latest.items() if is_passed}
        return self._passed

    def _all_doubts(self, arenas: list[_Arena]) -> pd.DataFrame:
        tables = [arena.doubts for arena in arenas if len(arena.doubts)]
        table = pd.concat(tables) if tables else pd.DataFrame(columns=_COLUMNS)
        _, passed_keys = self._read_passed()
        return table.assign(passed=table["key"].isin(passed_keys))

    def _read(self, corpus: Corpus) -> list[_Arena]:
        """Return every arena, and read those that have changed."""
        subjects = {clips[0].arena_name: clips for clips in subjects_by_arena(corpus.clips).values()}
        with self._reading:
            kept = {name: arena for name, arena in self._arenas.items() if name in subjects}
            changed = [
                clips
                for name, clips in subjects.items()
                if name not in kept or kept[name].state != _state_of(corpus, clips)
            ]
            if changed:
                with self._store.engine() as engine:
                    table = doubts(corpus, [FrameRange.whole(clip) for clips in changed for clip in clips], engine)
                for clips in changed:
                    stop_if_cancelled()
                    kept[clips[0].arena_name] = _arena(corpus, clips, table)
            self._arenas = kept
        return [kept[name] for name in sorted(kept)]


def _first_rows(table: pd.DataFrame, most: int) -> dict[str, Any]:
    return {"total": len(table), "rows": rows_of(table.head(most))}


def _state_of(corpus: Corpus, clips: Sequence[ClipRecord]) -> str:
    return short_hash([track_stamp(corpus, clip) for clip in clips])


def track_stamp(corpus: Corpus, clip: ClipRecord) -> str:
    """Return a hash that changes whenever a clip's frames, or who is where in them, may have changed."""
    return short_hash(clip.version, corpus.corrections_stamp(clip))


def _arena(corpus: Corpus, clips: list[ClipRecord], all_doubts: pd.DataFrame) -> _Arena:
    tables = [_with_keys(corpus, clip, all_doubts[all_doubts["clip"] == clip.name]) for clip in clips]
    return _Arena(
        state=_state_of(corpus, clips),
        animals=[_animal(corpus, clip) for clip in clips],
        doubts=with_twins(corpus, clips, pd.concat([table for table in tables if len(table)] or tables)),
        corrections=_corrections(corpus, clips[0]) if corpus.corrections_stamp(clips[0]) else [],
    )


def _animal(corpus: Corpus, clip: ClipRecord) -> dict[str, Any]:
    quality = corpus.tracks.quality(clip)
    doubted = quality["doubted"]
    if doubted is None:
        doubted = count_doubted(corpus.verdicts(FrameRange.whole(clip)))
    return {
        "clip": clip.id,
        "arena": clip.arena_name,
        "name": clip.subject_name,
        "stamp": track_stamp(corpus, clip),
        "pointedFrame": pointed_frame(corpus, clip),
        "found": quality["found"] / clip.frames,
        "doubted": doubted / clip.frames,
    }


def _with_keys(corpus: Corpus, clip: ClipRecord, table: pd.DataFrame) -> pd.DataFrame:
    """Give each doubt a ``key`` by which it is passed, and an ``id``.

    The key goes by the poses and not by the subject's name, so it outlasts a swap at another time.
    """
    keys = []
    if len(table):
        poses = np.nan_to_num(corpus.track(FrameRange.whole(clip)), nan=-1).astype(np.float32)
        for start, stop, reason in table[["start_frame", "stop_frame", "reason"]].to_numpy().tolist():
            digest = hashlib.sha256(poses[max(start - 1, 0) : stop + 1].tobytes()).hexdigest()
            keys.append(short_hash(clip.arena_name, start, stop, reason, digest))
    return table.assign(key=keys, id=[f"{clip.id}-{key}" for key in keys])


def _corrections(corpus: Corpus, clip: ClipRecord) -> list[dict[str, Any]]:
    """Return the corrections in a clip's arena, the latest first, with their frames."""
    clock = corpus.clock(clip)
    rows = rows_of(corrections.of_arena(corpus, clip.arena_name))
    for row in rows:
        row["start_frame"], row["stop_frame"] = clock.frames(row["start"], row["end"])
        row["other"] = name_id(row["other"]) if row["other"] else None
        row["arena"] = clip.arena_name
    return rows[::-1]
