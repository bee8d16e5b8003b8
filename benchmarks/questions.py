"""Actions, labels and states against known answers, each beside the same method on pixels."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score

import slowsight
from benchmarks import figures
from benchmarks.common import data, kept, markdown, missed, scratch, spread
from benchmarks.pixels import both
from benchmarks.subjects import FLIES, fly_of, sleap_points
from slowsight.core.arrays import Array

_TESTED, _LABELLED = FLIES


def _first_hits(store: slowsight.Store, people: dict[str, str], actions: dict[str, str], by: str = "motion") -> float:
    """The share of whole clips whose first hit among the other people is of the same action."""
    right = []
    for person in set(people.values()):
        own, others = ([clip for clip in people if (people[clip] == person) == mine] for mine in (True, False))
        hits = store.search([f"{clip}#0-" for clip in own], k=1, within=others, by=by)
        right += [actions[clip] == actions[hit] for clip, hit in zip(own, hits["clip"], strict=True)]
    return 100 * float(np.mean(right))


def actions() -> str:
    generated = {f"{action}_{n}": figures.acting(action, n) for action in figures.ACTIONS for n in range(10, 16)}
    cells: dict[str, list[str]] = {}
    for sources, settings in ((data() / "actions", {}), (generated, {"fps": 25})):
        with scratch() as folder:
            (store := slowsight.open(folder / "lab")).run(sources, report=False, **settings)
            done, people = ({clip: clip.split("_")[place] for clip in store.clips} for place in (0, 1))
            scores = {method: _first_hits(each, people, done) for method, each in both(folder / "lab")}
            scores |= {"By appearance": _first_hits(store, people, done, "appearance")}
        for method, score in (scores | {"Chance": 100 / len(set(done.values()))}).items():
            cells.setdefault(method, []).append(f"{score:.0f}{missed(method == 'slowsight' and score < 90)}")
    return markdown(["Method", "Real, %", "Generated, %"], [[method, *each] for method, each in cells.items()])


def fly_facts(store: slowsight.Store) -> pd.DataFrame:
    """By SLEAP's tracks, for each frame: whether a wing is "out" or both are "in", and the speed in lengths a frame."""
    tables = []
    for clip in store.clips:
        at = {node: xy[:, fly_of(store, clip)] for node, xy in sleap_points(clip.partition(":")[0]).items()}
        back = at["thorax"] - at["head"]
        left, right = (
            np.abs(np.angle((at[wing] - at["thorax"]) * back.conj(), deg=True)) for wing in ("wingL", "wingR")
        )
        wings = np.select([np.fmax(left, right) > 45, np.maximum(left, right) < 25], ["out", "in"], "")
        steps = pd.Series(np.abs(np.gradient(at["thorax"]))).rolling(5, center=True, min_periods=1).median()
        speed = steps / np.nanmedian(np.abs(at["head"] - at["abdomen"]))
        tables.append(pd.DataFrame({"clip": clip, "frame": np.arange(len(wings)), "wings": wings, "speed": speed}))
    return pd.concat(tables, ignore_index=True)


def by_frame(bouts: pd.DataFrame, column: str) -> Array:
    return np.repeat(bouts[column].to_numpy(), bouts.stop_frame - bouts.start_frame)


def _flies() -> Path:
    def build(folder: Path) -> None:
        videos = [data() / "video" / name for name in FLIES]
        slowsight.open(folder / "lab").run(videos, follow=2, size=32, report=False)

    return kept("flies", build) / "lab"


def fly_store() -> slowsight.Store:
    return slowsight.open(_flies(), progress=False)


def wings() -> str:
    rows = []
    facts = fly_facts(fly_store())
    known, tested = (facts[facts["clip"].str.startswith(name)] for name in (_LABELLED, _TESTED))
    for method, store in both(_flies()):
        scores, scored = [], (tested.wings != "").to_numpy()
        for draw in range(10):
            labels = known[known.wings != ""].groupby("wings").sample(10, random_state=draw)
            found = store.classify(labels[["clip", "frame"]].assign(label=labels.wings), within=_TESTED)
            scores.append(balanced_accuracy_score(tested.wings[scored], by_frame(found, "label")[scored]))
        rows.append([method, spread(scores, 2) + missed(method == "slowsight" and np.mean(scores) < 0.85)])
    return markdown(["Method", "Balanced accuracy"], [*rows, ["Chance", "0.50"]])


def _agreement(states: Array, truth: Array) -> float:
    """The balanced accuracy when each state stands for the class that has the larger share of its frames in it."""
    return float(pd.crosstab(states, truth, normalize="columns").max(axis=1).sum() / 2)


def states() -> str:
    rows = []
    facts = fly_facts(fly_store())
    timed, scored = facts.speed.notna().to_numpy(), (facts.wings != "").to_numpy()
    truths = (scored, facts.wings.to_numpy()), (timed, (facts.speed > facts.speed.quantile(0.75)).to_numpy())
    for method, store in both(_flies()):
        for n in (None, 8):
            found = by_frame(store.states(n), "state")
            shifts = np.random.default_rng(0).integers(len(found) // 8, len(found) * 7 // 8, 50)
            row = [method, f"{found.max() + 1}{'' if n else ', chosen'}"]
            for known, truth in truths:
                chance = np.mean([_agreement(np.roll(found, shift)[known], truth[known]) for shift in shifts])
                row.append(f"{_agreement(found[known], truth[known]):.2f} ({chance:.2f})")
            rows.append(row)
    return markdown(["Method", "States", "Wing out (chance)", "Fast (chance)"], rows)
