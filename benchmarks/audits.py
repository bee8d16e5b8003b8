"""How often an audit's limits hold the truth on the flies, and how wide they are, beside plain sampling."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import slowsight
from benchmarks.behaviour import RATE, answered, singers, six_seconds, wing_scores
from benchmarks.common import markdown, missed
from benchmarks.questions import fly_facts, fly_store

_AUDITS = 400
_FRAMES = 60

Limits = tuple[float, float]


def _audited(store: slowsight.Store, bouts: pd.DataFrame, is_out: pd.Series, seed: int) -> Limits:
    checked = store.audit(bouts, _FRAMES, seed=seed)
    checked["label"] = np.where(is_out[pd.MultiIndex.from_frame(checked[["clip", "frame"]])], "out", "in")
    row = store.estimate(bouts, checked).set_index("label").loc["out"]
    return row.low, row.high


def _plainly_sampled(is_out: pd.Series, seed: int) -> Limits:
    """Wilson's limits, from frames that are drawn freely."""
    hits = int(is_out.sample(_FRAMES, random_state=seed).sum())
    low, high = binomtest(hits, _FRAMES).proportion_ci(method="wilson")
    return low * len(is_out) / RATE, high * len(is_out) / RATE


def _held_and_width(limits: Sequence[Limits], truth: float) -> tuple[float, float]:
    low, high = np.transpose(limits)
    return 100 * np.mean((low <= truth) & (truth <= high)), np.mean(high - low)


def audits() -> str:
    store = fly_store()
    facts = fly_facts(store)
    is_out = facts.set_index(["clip", "frame"]).wings == "out"
    truth = is_out.sum() / RATE
    labels = six_seconds(facts, singers(facts)[0], seed=0)
    more_labels = pd.concat([labels, answered(facts, store.classify(labels))])
    classifiers = {"Good": store.classify(more_labels), "Bad": store.classify(labels, by="motion")}

    rows = []
    for name, bouts in classifiers.items():
        f1, seconds = wing_scores(facts, bouts)
        held, width = _held_and_width([_audited(store, bouts, is_out, seed) for seed in range(_AUDITS)], truth)
        is_too_wide = name == "Good" and width > 45
        rows.append([name, f"{f1:.2f}", f"{seconds:.0f}", f"{held:.1f}{missed(held < 93)}"])
        rows[-1].append(f"{width:.0f}{missed(is_too_wide)}")
    held, width = _held_and_width([_plainly_sampled(is_out, seed) for seed in range(_AUDITS)], truth)
    rows.append(["None: plain sampling", "", "", f"{held:.1f}", f"{width:.0f}"])
    return markdown(["Classifier", "F1", "Seconds predicted", f"Limits that hold {truth:.0f} s, %", "Width, s"], rows)
