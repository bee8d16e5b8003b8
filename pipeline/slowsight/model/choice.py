"""What a fit chose for the settings that were left as ``auto``, and why."""

from collections.abc import Sequence
from itertools import groupby
from typing import Literal

from pydantic import BaseModel, ConfigDict

from slowsight.text import table


class Candidate(BaseModel):
    """A value that was tried, and its score. Lower is better."""

    model_config = ConfigDict(frozen=True)

    value: bool | float
    score: float


class Choice(BaseModel):
    """One setting's value. ``by`` is "default" where the footage could not decide, and then nothing was tried."""

    model_config = ConfigDict(frozen=True)

    setting: Literal["jitter", "ridge"]
    layer: int | None
    value: bool | float
    by: Literal["score", "labels", "default"]
    reason: str
    candidates: list[Candidate] = []

    @property
    def name(self) -> str:
        return f"ridge of layer {self.layer}" if self.layer else self.setting


def shown(value: bool | float) -> str:
    return ("on" if value else "off") if isinstance(value, bool) else f"{value:g}"


def sentences(choices: Sequence[Choice]) -> list[str]:
    """Return what was chosen and why. Neighbours with one reason share a sentence."""
    found = []
    for reason, same in groupby(choices, lambda choice: choice.reason):
        group = list(same)
        parts = [f"jitter {shown(choice.value)}" for choice in group if choice.setting == "jitter"]
        if ridges := [choice for choice in group if choice.setting == "ridge"]:
            values = dict.fromkeys(shown(choice.value) for choice in ridges)
            listed = ", ".join(values if len(values) == 1 else (shown(choice.value) for choice in ridges))
            layers = ", ".join(str(choice.layer) for choice in ridges)
            parts.append(f"ridge {listed} in layer{'s' * (len(ridges) > 1)} {layers}")
        found.append(f"Chose {' and '.join(parts)}: {reason}.")
    return found


def cells(choices: Sequence[Choice]) -> tuple[list[str], list[list[str]]]:
    """Return a header, and a row for each setting whose candidates were scored."""
    return ["setting", "chosen", "each candidate's score (lower is better)"], [
        [choice.name, shown(choice.value), ", ".join(f"{shown(c.value)}: {c.score:.2f}" for c in choice.candidates)]
        for choice in choices
        if choice.candidates
    ]


def score_table(choices: Sequence[Choice]) -> str:
    header, rows = cells(choices)
    return table(header, rows) if rows else ""
