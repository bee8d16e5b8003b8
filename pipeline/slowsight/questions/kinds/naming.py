"""Give each event the kind that its glimpses fit best, or say that none fits."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from slowsight.core.arrays import Array
from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.text import short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.originals import NoOriginalError
from slowsight.corpus.source_views import stored_layout
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, shared
from slowsight.features.encoded import encoder_records
from slowsight.features.encoders import known
from slowsight.features.encoders.encoder import Encoder, Words, cosines
from slowsight.features.encoders.pictures import ClipPictures, require_width, vectors_of
from slowsight.questions.events.novelty import novelty
from slowsight.questions.events.places import CellEdges
from slowsight.questions.kinds.glimpses import Glimpse, glimpses_of
from slowsight.questions.search.vector_queries import phrases_in

NONE_FITS = "none"
NOT_SEEN = "unknown"
_EVENTS_IN_A_TASK = 4
_ARTICLE = re.compile(r"(an?|the|some|one|two|three|several|many) ", re.IGNORECASE)


@dataclass(frozen=True)
class NamingRule:
    """How a kind is put to the model, and when it fits."""

    # Such models learned from captions, and know a bare noun less well.
    caption: str = "a photo of {}."
    # A kind fits only if it fits better than this one, which is true of anything. No fixed limit on the odds would do,
    # since a small, blurred box has high odds for every caption.
    rival: str = "thing"


NAMING = NamingRule()


class _Judged(NamedTuple):
    """Each event's log of the odds for each kind, or why its clip's source cannot be read."""

    clip: str
    log_odds: dict[int, Array]
    failure: str = ""


class Naming(NamedTuple):
    """The user's kinds, and the model that judges them."""

    kinds: list[str]
    encoder: Encoder

    @classmethod
    def asked(cls, corpus: Corpus, kinds: object, encoder: object) -> "Naming":
        """Return the naming for the arguments of `events`. Without an ``encoder`` it takes the store's own."""
        if kinds is None:
            raise SettingsError("encoder names the kinds of events, and no kinds were given. Give kinds too.")
        nouns = _kinds_in(kinds)
        name = encoder.strip().lower() if isinstance(encoder, str) else None
        if encoder is None or name in encoder_records(corpus):
            return cls(nouns, known.reader_of_words(corpus, name, "encoder").encoder)
        record, model = known.candidate_for("kinds", encoder)
        if not record.reads_words:
            raise SettingsError(f"Kinds need a model of pictures and words, and {record.description} reads no words.")
        return cls(nouns, model)

    def with_kinds(self, corpus: Corpus, events: pd.DataFrame, by: str, engine: Engine) -> pd.DataFrame:
        """Return events with each one's ``kind``, and the model's probability for the best kind as ``fit``.

        An event is judged in the clip where it is strongest. If that source cannot be read, its kind is unknown.
        """
        asked = [*self.kinds, NAMING.rival]
        log_odds = _log_odds(corpus, events, asked, self.encoder, by, engine) if len(events) else {}
        names = {}
        fits = {}
        for event, all_odds in log_odds.items():
            odds, rival_odds = all_odds[:-1], all_odds[-1]
            names[event] = self.kinds[odds.argmax()] if odds.max() > rival_odds else NONE_FITS
            fits[event] = float(expit(odds.max()))
        return events.assign(
            kind=pd.Series([names.get(event, NOT_SEEN) for event in events["event"]], events.index, str),
            fit=pd.Series([fits.get(event, math.nan) for event in events["event"]], events.index, float),
        )


def _kinds_in(value: object) -> list[str]:
    """Return the distinct kinds in a list of them, or in a text that has commas or semicolons between them."""
    parts = [part for text in phrases_in("kinds", value) for part in re.split("[,;]", text) if part.strip()]
    kinds = phrases_in("kinds", parts)
    for kind in kinds:
        if kind.lower() in (NONE_FITS, NOT_SEEN):
            raise SettingsError(f"{kind!r} is what an event gets if it cannot be named. Leave it out of the kinds.")
    return kinds


def _log_odds(
    corpus: Corpus, events: pd.DataFrame, kinds: Sequence[str], encoder: Encoder, by: str, engine: Engine
) -> dict[int, Array]:
    device = engine.needs.device
    sent = shared(encoder)
    words = Task(_words, sent, kinds=kinds, device=device).needing("gpu")
    tasks = []
    for name, bouts in events.loc[events.groupby("event")["score"].idxmax()].groupby("clip"):
        clip = corpus.clip(str(name))
        scores = novelty(corpus, clip, by)
        edges = CellEdges.of(corpus, clip)
        glimpses = [(int(bout.event), glimpses_of(bout, scores, edges)) for bout in bouts.itertuples()]
        pictures = ClipPictures.of(corpus, clip)
        for first in range(0, len(glimpses), _EVENTS_IN_A_TASK):
            some = dict(glimpses[first : first + _EVENTS_IN_A_TASK])
            tasks.append(Task(_judge, sent, words, pictures=pictures, glimpses=some, device=device).needing("gpu"))

    results: list[_Judged] = []
    engine.each(tasks, results.append, 2 + len(tasks), "Naming events")
    failures = sorted({f"{result.clip} ({result.failure})" for result in results if result.failure})
    if failures:
        log.warning(
            "Events are named from the source's pixels, and their kind is unknown in %s.", short_list(failures, 3)
        )
    return {event: odds for result in results for event, odds in result.log_odds.items()}


def _words(encoder: Encoder, kinds: Sequence[str], device: str) -> Words:
    return encoder.of_phrases([NAMING.caption.format(_with_article(kind)) for kind in kinds], device)


def _with_article(kind: str) -> str:
    if _ARTICLE.match(kind):
        return kind
    return f"an {kind}" if kind[0].lower() in "aeiou" else f"a {kind}"


def _judge(
    encoder: Encoder, words: Words, pictures: ClipPictures, glimpses: dict[int, list[Glimpse]], device: str
) -> _Judged:
    scale, origin = _placing(pictures)
    log_odds = {}
    for event, own in glimpses.items():
        wholes = pictures.read([glimpse.frame for glimpse in own], whole=True)
        crops = (glimpse.cut_from(whole, scale, origin) for glimpse, whole in zip(own, wholes, strict=True))
        try:
            vectors = vectors_of(encoder, map(pictures.with_square_pixels, crops), device)
        except NoOriginalError as error:
            return _Judged(pictures.clip.name, {}, str(error))
        require_width(vectors.shape[1], words.vectors.shape[1])
        log_odds[event] = words.log_odds(cosines(words.vectors, vectors)).mean(axis=1)
    return _Judged(pictures.clip.name, log_odds)


def _placing(pictures: ClipPictures) -> tuple[Array, Array]:
    """Return the scale and the origin of the source's ``(y, x)`` in the pictures, which may be the stored frames."""
    clip = pictures.clip
    region, inner = stored_layout(clip, pictures.source)
    if pictures.has_source or region is None:
        return np.ones(2), np.zeros(2)
    starts, stops, _ = np.transpose([side.indices(length) for side, length in zip(inner, clip.shape[:2], strict=True)])
    scale = (stops - starts) / np.array(region[2:])
    return scale, starts - scale * np.array(region[:2])
