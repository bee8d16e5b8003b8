"""What held-out footage says of a model, as figures and in words."""

import textwrap
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from slowsight.hierarchy import Array
from slowsight.text import count, table


def histogram(distances: Array) -> list[int]:
    """Counts in 50 equal bins from 0 to 2."""
    counts: list[int] = np.histogram(distances, 50, (0, 2))[0].tolist()
    return counts


class _Figures(BaseModel):
    model_config = ConfigDict(frozen=True)


class LayerFigures(_Figures):
    """One layer in the terms of section 4. Both bounds are on Err + ε."""

    layer: int
    lag: int  # τ in frames: the median over clips, if it was given in seconds
    a: float
    b: float
    sharpness: float  # λ
    delta: float | None  # eq. 11; None under max pooling
    identity_delta: float  # δ for Π = I at the λ of eq. 12, as a reference: no capped operator need reach it
    k: float  # E K(F₀, F₀′)
    s: float  # E Δ(F₀, F_τ)
    threshold: float  # σ*
    bound: float  # Proposition 4.1
    chain: float | None  # Proposition 4.2, applied from layer 1 up to here
    conditions_hold: bool  # at every step of that chain
    unmet: list[str]  # the conditions that fail at this layer


class Rate(_Figures):
    """A measured rate, its Clopper–Pearson limits on this footage, and its upper limit on new clips."""

    rate: float
    low: float
    high: float
    pairs: int
    on_new_clips: float | None


class Certificate(_Figures):
    """The verdict "similar if distance < threshold", and how often it errs on held-out footage."""

    threshold: float
    false_matches: Rate
    misses: Rate
    confidence: float
    held_out: Literal["clips", "stretches"]
    clips: int
    layers: list[LayerFigures]
    dissimilar_histogram: list[int]
    similar_histogram: list[int]

    def __str__(self) -> str:
        opening, points, closing = self._sentences()
        bullets = (textwrap.fill(point, 100, initial_indent="- ", subsequent_indent="  ") for point in points)
        return "\n".join([textwrap.fill(opening, 100), *bullets, textwrap.fill(closing, 100)])

    def _sentences(self) -> tuple[str, list[str], str]:
        top, whole = self.layers[-1], self.held_out == "clips"
        footage = f"{self.clips} clips never" if whole else f"stretches of {count(self.clips, 'clip')} not"
        drawn = "from two different clips" if whole else "drawn at random (at times from one clip)"
        return (
            f"Two frames count as the same when their distance is below {self.threshold:.3g}, on a scale of "
            f"0 to 2. Measured on {footage} used in the fit, with {self.confidence:.0%} limits:",
            [
                f"False matches: {_percent(self.false_matches)} of pairs {drawn} are called the same.",
                f"Misses: {_percent(self.misses)} of pairs {count(top.lag, 'frame')} apart are called different.",
                self._on_new_clips(),
                f"The paper's bound on the error (Proposition 4.1) is {_verdict(top.bound)}.",
                _chain(top),
            ],
            "These rates say how well the model tells frames apart and holds steady in time. They do not say "
            "that it follows meaning: only labels can, through `slowsight evaluate`.",
        )

    def _on_new_clips(self) -> str:
        p, q = self.false_matches.on_new_clips, self.misses.on_new_clips
        if p is None or q is None:
            return "Nothing is claimed for new clips. That needs 20 clips, and a holdout that takes 4 of them whole."
        if p + q >= 1:
            return f"For new clips the limit is vacuous: {self.clips} test clips are too few to promise anything."
        return f"On new clips like these, the two rates add up to at most {p + q:.0%}."

    def table(self) -> str:
        """Each layer's figures, under the paper's symbols."""
        return table(*self._cells())

    def _cells(self) -> tuple[list[str], list[list[str]]]:
        rows = []
        for x in self.layers:
            figures = (x.a, x.b, x.sharpness, x.delta, x.identity_delta, x.k, x.s, x.threshold, x.bound, x.chain)
            conditions = "hold" if x.conditions_hold else "; ".join(x.unmet) or "fail below"
            rows.append([str(x.layer), str(x.lag), *("-" if v is None else f"{v:.3g}" for v in figures), conditions])
        return (
            ["layer", "lag", "a", "b", "λ", "δ", "δ at Π=I", "k", "s", "σ*", "4.1", "4.2", "conditions of 4.2"],
            rows,
        )


def _percent(rate: Rate) -> str:
    return f"{rate.rate:.1%} ({rate.low:.1%} to {rate.high:.1%})"


def _verdict(bound: float) -> str:
    return f"{bound:.2f}, which is vacuous: no error rate can exceed 1" if bound >= 1 else f"{bound:.0%}"


def _chain(top: LayerFigures) -> str:
    if top.chain is None:
        return "Its layer-by-layer bound (Proposition 4.2) does not apply to max pooling."
    caveat = "" if top.conditions_hold else " Its conditions do not all hold here, so it promises nothing."
    return f"Its layer-by-layer bound (Proposition 4.2) is {_verdict(top.chain)}.{caveat}"
