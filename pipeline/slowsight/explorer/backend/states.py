"""Summing up the states of the clips that the page shows."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from slowsight.explorer.backend.answers import Answers, Shown
from slowsight.explorer.backend.held import rows_of

_EXAMPLES = 5


def state_summaries(answers: Answers, shown: Shown) -> list[dict[str, Any]]:
    """Return each state's share of the shown frames, its number of bouts, and some bouts as examples."""
    states = list(_states(answers, shown))
    all_frames = sum(_lengths(bouts).sum() for _, bouts, _ in states)
    summaries = []
    for state, bouts, examples in states:
        share = float(_lengths(bouts).sum() / all_frames)
        summaries.append({"state": state, "share": share, "stretches": len(bouts), "examples": rows_of(examples)})
    return summaries


def example_places(answers: Answers, answer_id: str) -> dict[str, list[tuple[str, int, int]]]:
    """Return the clip's name, the first frame and the stop frame of each state's examples."""
    return {
        str(state): examples[["clip", "start_frame", "stop_frame"]].to_numpy().tolist()
        for state, _, examples in _states(answers, Shown(answer=answer_id))
    }


def _states(answers: Answers, shown: Shown) -> Iterator[tuple[int, pd.DataFrame, pd.DataFrame]]:
    """Yield each shown state with its bouts, and those of them that serve as examples."""
    table = answers.table(shown)
    typical_frames = {state["state"]: state["examples"] for state in answers.get(shown.answer).details["states"]}
    for state, bouts in table[table["state"] >= 0].groupby("state"):
        yield int(state), bouts, _examples(bouts, typical_frames.get(state, []))


def _lengths(bouts: pd.DataFrame) -> pd.Series:
    return bouts["stop_frame"] - bouts["start_frame"]


def _examples(bouts: pd.DataFrame, typical_frames: list[dict[str, Any]]) -> pd.DataFrame:
    """Return the bouts that hold a state's typical frames. Where those are not shown, the longest bouts stand in."""
    typical_rows = []
    for example in typical_frames:
        is_around = (bouts["start_frame"] <= example["frame"]) & (example["frame"] < bouts["stop_frame"])
        typical_rows += list(bouts.index[is_around & (bouts["clip"] == example["clip"])])
    longest_rows = _lengths(bouts).nlargest(_EXAMPLES).index
    rows = list(dict.fromkeys([*typical_rows, *longest_rows]))
    return bouts.loc[rows[:_EXAMPLES]]
