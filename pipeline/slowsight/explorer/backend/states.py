"""Summing up the states of the clips that the page shows."""

from typing import Any

import pandas as pd

from slowsight.explorer.backend.answers import Answers, Shown
from slowsight.explorer.backend.held import rows_of

_EXAMPLES = 5


def state_summaries(answers: Answers, shown: Shown) -> list[dict[str, Any]]:
    """Return each state's share of the shown frames, its number of bouts, and some bouts as examples."""
    table = answers.table(shown)
    table = table[table["state"] >= 0]
    lengths = table["stop_frame"] - table["start_frame"]
    typical_frames = {state["state"]: state["examples"] for state in answers.get(shown.answer).details["states"]}
    summaries = []
    for state, bouts in table.groupby("state"):
        share = lengths[bouts.index].sum() / lengths.sum()
        examples = _examples(bouts, typical_frames.get(state, []))
        summaries.append({"state": int(state), "share": float(share), "stretches": len(bouts), "examples": examples})
    return summaries


def _examples(bouts: pd.DataFrame, typical_frames: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the bouts that hold a state's typical frames. Where those are not shown, the longest bouts stand in."""
    typical_rows = []
    for example in typical_frames:
        is_around = (bouts["start_frame"] <= example["frame"]) & (example["frame"] < bouts["stop_frame"])
        typical_rows += list(bouts.index[is_around & (bouts["clip"] == example["clip"])])
    longest_rows = (bouts["stop_frame"] - bouts["start_frame"]).nlargest(_EXAMPLES).index
    rows = list(dict.fromkeys([*typical_rows, *longest_rows]))
    return rows_of(bouts.loc[rows[:_EXAMPLES]])
