"""What a fit chose for the settings that were left as ``auto``, and why."""

from collections.abc import Sequence
from itertools import groupby
from typing import Literal

from pydantic import BaseModel, ConfigDict

from slowsight.core.text import table


class Candidate(BaseModel):
    """A value that was tried, and its score. Lower is better."""

    model_config = ConfigDict(frozen=True)

    value: bool | float
    score: float


class Choice(BaseModel):
    """One setting's value. ``by`` is "default" where the footage could not decide, and then nothing was tried."""

    model_config = ConfigDict(frozen=True)

    setting: Literal["preset", "jitter", "ridge"]
    layer: int | None
    value: bool | float | str
    by: Literal["footage", "score", "labels", "default"]
    reason: str
    candidates: list[Candidate] = []

    @property
    def name(self) -> str:
        return f"ridge of layer {self.layer}" if self.layer else self.setting


def _value_in_words(value: bool | float | str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:g}"


def sentences(choices: Sequence[Choice]) -> list[str]:
    """Return what was chosen and why. Consecutive choices with the same reason share a sentence."""
    return [_sentence(list(group), reason) for reason, group in groupby(choices, lambda choice: choice.reason)]


def _sentence(choices: Sequence[Choice], reason: str) -> str:
    phrases = [f"{choice.setting} {_value_in_words(choice.value)}" for choice in choices if choice.setting != "ridge"]
    ridges = [choice for choice in choices if choice.setting == "ridge"]
    if ridges:
        phrases.append(_ridges_in_words(ridges))
    return f"Chose {' and '.join(phrases)}: {reason}."


def _ridges_in_words(ridges: Sequence[Choice]) -> str:
    """Return a phrase such as "ridge 0.1, 0.3 in layers 2, 3". A value that all layers share is given once."""
    values = [_value_in_words(choice.value) for choice in ridges]
    if len(set(values)) == 1:
        values = values[:1]
    noun = "layer" if len(ridges) == 1 else "layers"
    numbers = ", ".join(str(choice.layer) for choice in ridges)
    return f"ridge {', '.join(values)} in {noun} {numbers}"


def cells(choices: Sequence[Choice]) -> tuple[list[str], list[list[str]]]:
    """Return a header, and a row for each setting whose candidates were scored."""
    header = ["setting", "chosen", "each candidate's score (lower is better)"]
    rows = []
    for choice in choices:
        scores = [f"{_value_in_words(candidate.value)}: {candidate.score:.2f}" for candidate in choice.candidates]
        if scores:
            rows.append([choice.name, _value_in_words(choice.value), ", ".join(scores)])
    return header, rows


def score_table(choices: Sequence[Choice]) -> str:
    """Return the candidates' scores as a table, or an empty string if none were scored."""
    header, rows = cells(choices)
    return table(header, rows) if rows else ""
