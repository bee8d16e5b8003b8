"""Drawing the frames of an audit: a stratified random sample of the time (Cochran, Sampling Techniques, 1977)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.core.errors import SettingsError
from slowsight.core.text import count
from slowsight.corpus.corpus import Corpus
from slowsight.questions.audit.strata import Labels, Population, Share

MOST_FRAMES = 10_000


@dataclass(frozen=True)
class AuditRule:
    """How an audit's frames are shared among the strata."""

    # Frames. A stratum with fewer says too little of its own spread, so rare strata are pooled to have this many.
    least_per_stratum: int = 5
    # A stratum's part of the other frames goes by this power of its time. A half lies between what suits the totals
    # and what suits the precision of a rare label (Bankier, 1988), and trusts none of the table's confidences.
    power: float = 0.5


AUDIT = AuditRule()


class Ticket(NamedTuple):
    """All that is needed to draw an audit again. As text it tells a checker nothing of any frame's labels."""

    n: int
    seed: int
    digest: str

    def __str__(self) -> str:
        return f"n{self.n}-seed{self.seed}-{self.digest}"


class Pick(NamedTuple):
    """A frame to check, and the number of its stratum."""

    stratum: int
    share: Share
    frame: int
    time: float


def strata_for(population: Population, n: int) -> list[list[Share]]:
    """Return a stratum for each set of labels, the longest first. The rarest are pooled if ``n`` is too few for all."""
    by_labels = defaultdict[Labels, list[Share]](list)
    for share in population.shares:
        by_labels[share.labels].append(share)
    strata = sorted(by_labels.values(), key=lambda shares: (-seconds_in(shares), shares[0].labels))
    kept = max(n // AUDIT.least_per_stratum, 1) - 1
    pooled = []
    for shares in strata[kept:]:
        pooled += shares
    return [*strata[:kept], pooled] if pooled else strata


def seconds_in(shares: Sequence[Share]) -> float:
    return sum(share.seconds for share in shares)


def draw(corpus: Corpus, population: Population, n: int, seed: int) -> list[Pick]:
    """Return the frames of an audit, in a random order.

    A stratum's time is cut into equal slices, and one moment is drawn from each. That spreads the frames over the
    clips, and is never less exact than drawing them freely.
    """
    strata = strata_for(population, n)
    random = np.random.RandomState([seed, n])  # NumPy keeps this generator's numbers the same in every release.
    moments_by_share: list[tuple[int, Share, Array]] = []
    for stratum, (shares, samples) in enumerate(zip(strata, _allocate(strata, n), strict=True)):
        edges = np.cumsum([0, *(share.seconds for share in shares)])
        moments = (np.arange(samples) + random.random_sample(samples)) * edges[-1] / samples
        owners = edges[1:-1].searchsorted(moments, side="right")
        for owner in np.unique(owners):
            moments_by_share.append((stratum, shares[owner], moments[owners == owner] - edges[owner]))

    picks = []
    for stratum, share, moments in sorted(moments_by_share, key=lambda entry: entry[1].clip.name):
        clock = corpus.clock(share.clip)
        frames = np.concatenate([np.arange(start, stop) for start, stop in share.frames])
        ends = np.cumsum(clock.lengths[frames])
        for frame in frames[ends[:-1].searchsorted(moments, side="right")].tolist():
            picks.append(Pick(stratum, share, frame, float(clock.starts[frame])))
    return [picks[number] for number in random.permutation(n)]


def _allocate(strata: Sequence[Sequence[Share]], n: int) -> Array:
    """Return how many frames each stratum gets. None gets more than it has."""
    available = np.array([sum(share.frames.total for share in shares) for shares in strata], np.int64)
    if n > available.sum():
        raise SettingsError(f"n is {n:,}, but the rows cover only {count(int(available.sum()), 'frame')}.")
    claims = np.array([seconds_in(shares) for shares in strata]) ** AUDIT.power
    samples: Array = np.minimum(available, min(AUDIT.least_per_stratum, n))
    for _ in range(n - samples.sum()):
        needs = np.where(samples < available, claims / (samples + 0.5), -1)
        samples[needs.argmax()] += 1
    return samples


def audit_table(corpus: Corpus, population: Population, n: int, seed: int) -> pd.DataFrame:
    """Return the frames to check, with an empty label for each."""
    picks = draw(corpus, population, n, seed)
    columns = {
        "clip": [pick.share.clip.name for pick in picks],
        "frame": [pick.frame for pick in picks],
        "time": [pick.time for pick in picks],
        "label": pd.Series([""] * n, dtype=object),  # It takes text and the numbers of states alike.
        "audit": str(Ticket(n, seed, population.digest)),
    }
    return pd.DataFrame(columns)
