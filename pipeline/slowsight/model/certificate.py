"""What held-out footage says of a model, as figures and in words."""

import textwrap
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from slowsight.core.arrays import Array
from slowsight.core.text import count, table

_HISTOGRAM_BINS = 50
_LINE_WIDTH = 100
# A verdict is of little use if it errs on more than this share of pairs.
USELESS_ERROR_RATE = 0.5
# A distance. Frames one lag apart have little in common beyond this, which is about half that of unrelated frames.
_UNSTEADY_DISTANCE = 0.5


def histogram(distances: Array) -> list[int]:
    """Count the distances in equal bins from 0 to 2."""
    counts, _ = np.histogram(distances, _HISTOGRAM_BINS, (0, 2))
    return [int(number) for number in counts]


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
    conditions_hold: bool  # whether the conditions of Proposition 4.2 hold here and in every layer below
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

    @property
    def is_weak(self) -> bool:
        """Whether the verdict errs too often to be of use."""
        return self.false_matches.rate + self.misses.rate > USELESS_ERROR_RATE

    @property
    def is_unsteady(self) -> bool:
        """Whether frames one lag apart are far from each other. If not, a weak verdict means that all look alike."""
        return self.layers[-1].s > _UNSTEADY_DISTANCE

    def __str__(self) -> str:
        opening, points, closing = self.sentences()
        paragraphs = [textwrap.fill(opening, _LINE_WIDTH)]
        for point in points:
            paragraphs.append(textwrap.fill(point, _LINE_WIDTH, initial_indent="- ", subsequent_indent="  "))
        paragraphs.append(textwrap.fill(closing, _LINE_WIDTH))
        return "\n".join(paragraphs)

    def sentences(self) -> tuple[str, list[str], str]:
        """Return the certificate in words: an opening, a list of points and a closing."""
        top = self.layers[-1]
        if self.held_out == "clips":
            footage = f"{self.clips} clips never used in the fit"
            drawn = "from two different clips"
        else:
            footage = f"stretches of {count(self.clips, 'clip')} not used in the fit"
            drawn = "drawn at random (at times from one clip)"
        opening = (
            f"Two frames count as the same when their distance is below {self.threshold:.3g}, on a scale of "
            f"0 to 2. Measured on {footage}, with {self.confidence:.0%} limits:"
        )
        points = [
            f"False matches: {_percent(self.false_matches)} of pairs {drawn} are called the same.",
            f"Misses: {_percent(self.misses)} of pairs {count(top.lag, 'frame')} apart are called different.",
            self._on_new_clips(),
            f"The paper's bound on the error (Proposition 4.1) is {_bound_in_words(top.bound)}.",
            _chain_in_words(top),
        ]
        closing = (
            "These rates say how well the model tells frames apart and holds steady in time. They do not say "
            "that it follows meaning: only labels can, through `slowsight evaluate`."
        )
        if self.is_weak and not self.is_unsteady:
            closing = (
                "The held-out frames mostly look alike, as those of one camera do, so these rates say little of the "
                "model. Labels can test it, through `slowsight evaluate`. For `compare`, go by the similarity."
            )
        return opening, points, closing

    def _on_new_clips(self) -> str:
        if self.false_matches.on_new_clips is None or self.misses.on_new_clips is None:
            return "Nothing is claimed for new clips. That needs 20 clips, and a holdout that takes 4 of them whole."
        limit = self.false_matches.on_new_clips + self.misses.on_new_clips
        if limit >= 1:
            return f"For new clips the limit is vacuous: {self.clips} test clips are too few to promise anything."
        return f"On new clips like these, the two rates add up to at most {limit:.0%}."

    def table(self) -> str:
        """Return a table of each layer's figures, under the paper's symbols."""
        header, rows = self.cells()
        return table(header, rows)

    def cells(self) -> tuple[list[str], list[list[str]]]:
        """Return the header and the rows of `table`."""
        header = ["layer", "lag", "a", "b", "λ", "δ", "δ at Π=I", "k", "s", "σ*", "4.1", "4.2", "conditions of 4.2"]
        return header, [_row(layer) for layer in self.layers]


def _row(layer: LayerFigures) -> list[str]:
    figures = (
        layer.a,
        layer.b,
        layer.sharpness,
        layer.delta,
        layer.identity_delta,
        layer.k,
        layer.s,
        layer.threshold,
        layer.bound,
        layer.chain,
    )
    cells = ["-" if figure is None else f"{figure:.3g}" for figure in figures]
    return [str(layer.layer), str(layer.lag), *cells, _conditions_in_words(layer)]


def _conditions_in_words(layer: LayerFigures) -> str:
    if layer.conditions_hold:
        return "hold"
    if layer.unmet:
        return "; ".join(layer.unmet)
    return "fail below"


def _percent(rate: Rate) -> str:
    return f"{rate.rate:.1%} ({rate.low:.1%} to {rate.high:.1%})"


def _bound_in_words(bound: float) -> str:
    if bound >= 1:
        return f"{bound:.2f}, which is vacuous: no error rate can exceed 1"
    return f"{bound:.0%}"


def _chain_in_words(top: LayerFigures) -> str:
    if top.chain is None:
        return "Its layer-by-layer bound (Proposition 4.2) does not apply to max pooling."
    caveat = "" if top.conditions_hold else " Its conditions do not all hold here, so it promises nothing."
    return f"Its layer-by-layer bound (Proposition 4.2) is {_bound_in_words(top.chain)}.{caveat}"
