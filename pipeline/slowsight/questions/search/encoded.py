"""A search by an encoder's vectors, for words, vectors, pictures and stored footage."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.errors import SettingsError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.features.encoded import StoredVectors, encoded_source
from slowsight.features.encoders import known
from slowsight.features.encoders.encoder import Encoder, Words
from slowsight.features.encoders.looking import Looks
from slowsight.features.encoders.pictures import require_width, vectors_of
from slowsight.questions.search.by_vector import ByVector
from slowsight.questions.search.confirming import CONFIRMING, Confirmed, Confirming, for_one_query
from slowsight.questions.search.hits import Hit
from slowsight.questions.search.nearest import nearest, query_groups
from slowsight.questions.search.queries import Query
from slowsight.questions.search.scan import Scan
from slowsight.store.encoders import EncoderRecord
from slowsight.store.records import ClipRecord

# A network's vector flickers from frame to frame, so a hit ends only where the distance stays up for this many seconds.
_LEAST_PAUSE = 1.0
# A vector of words lies far from every picture's. Hits are cut by the distances less this share of the least one.
_FLOOR_SHARE = 0.97


@dataclass(frozen=True, eq=False)
class EncodedSearch:
    """One call of `search` by an encoder. The options are those of `Store.search`."""

    corpus: Corpus
    record: EncoderRecord
    ranges: Sequence[FrameRange]
    k: int
    all_frames: bool
    other_clips: bool
    engine: Engine

    def hits(self, queries: Sequence[Query]) -> list[list[Confirmed]]:
        """Return each query's hits, best first. The queries are all phrases, or none is."""
        if self.record.width == 1:
            raise SettingsError(
                f"A search compares the directions of vectors, and {self.record.name!r} has only one number for each "
                "frame. `states` and `classify` can go by it."
            )
        best: list[list[Confirmed]] = [[] for _ in queries]
        single = [number for number, query in enumerate(queries) if len(query.frames or ()) <= 1]
        for numbers in query_groups(single, self.ranges):
            for number, hits in zip(numbers, self._of_single([queries[number] for number in numbers]), strict=True):
                best[number] = hits
        for number in sorted(set(range(len(queries))) - set(single)):
            best[number] = self._of_range(queries[number])
        return best

    def _of_range(self, query: Query) -> list[Confirmed]:
        """A range is matched by the mean of many frames, which no one frame can confirm."""
        options = {"all_frames": self.all_frames, "other_clips": self.other_clips}
        (hits,) = nearest(self.corpus, self.ranges, [query], self.k, self.engine, by=self.record.name, **options)
        return [Confirmed(hit, False) for hit in hits]

    def _of_single(self, queries: Sequence[Query]) -> list[list[Confirmed]]:
        measure = self._measure(queries)
        origins = [query.frames for query in queries]
        k = CONFIRMING.candidates(self.k)
        scan = Scan(self.corpus, measure, origins, k, self.all_frames, self.other_clips, 0, _LEAST_PAUSE)
        best = []
        for number, candidates in enumerate(self._scanned(scan)):
            ranges = {hit.range_number: self.ranges[hit.range_number] for hit in candidates}
            hits = Confirming(for_one_query(scan, number), ranges, self._stored, self._looks, self.engine).best(self.k)
            floor = float(measure.floors[number])
            best.append([Confirmed(hit._replace(distance=hit.distance + floor), is_sure) for hit, is_sure in hits])
        return best

    def _scanned(self, scan: Scan) -> list[list[Hit]]:
        best: list[list[Hit]] = [[] for _ in scan.origins]

        def merge(new_hits: list[list[Hit]]) -> None:
            for hits, new in zip(best, new_hits, strict=True):
                hits[:] = sorted(hits + new)[: scan.k]

        self.engine.each(scan.tasks(dict(enumerate(self.ranges))), merge, None, "Searching")
        return best

    def _measure(self, queries: Sequence[Query]) -> ByVector:
        source = encoded_source(self.record)
        floors = np.zeros(len(queries))
        if queries[0].is_phrase:
            return ByVector(source, self._words([query.label for query in queries]), floors)
        self._looks.look_at(place for query in queries for place in self._unseen_frame(query))
        measure = ByVector(source, np.stack([self._vector(query) for query in queries]), floors)
        if all(query.vector is None for query in queries):
            return measure
        nearest_frames = self._scanned(Scan(self.corpus, measure, [None] * len(queries), 1, True, False, 0))
        for number, (query, hits) in enumerate(zip(queries, nearest_frames, strict=True)):
            if hits and query.vector is not None:
                floors[number] = _FLOOR_SHARE * hits[0].distance
        return replace(measure, floors=floors)

    # The queries' vectors

    def _words(self, phrases: list[str]) -> Words:
        task = Task(self._needed_encoder().of_phrases, phrases=phrases, device=self.engine.needs.device)
        words = self.engine.compute(task.needing("gpu"))
        require_width(words.vectors.shape[1], self.record.width)
        return words

    def _unseen_frame(self, query: Query) -> list[tuple[ClipRecord, int]]:
        """Return a stored query's frame, unless the encoder has seen it."""
        frames = query.frames
        if frames is None:
            return []
        number = np.array([frames.start])
        is_encoded = self._stored.coverage(self.corpus, frames.clip).contains(number)[0]
        was_seen = is_encoded and self._stored.were_seen(self.corpus, frames.clip, number)[0]
        return [] if was_seen else [(frames.clip, frames.start)]

    def _vector(self, query: Query) -> Array:
        if query.vector is not None:
            return query.vector
        if query.frames is None:
            device = self.engine.needs.device
            task = Task(vectors_of, encoder=self._needed_encoder(), pictures=[query.pixels], device=device)
            vector: Array = self.engine.compute(task.needing("gpu"))[0]
            require_width(len(vector), self.record.width)
            return vector
        clip, frame = query.frames.clip, query.frames.start
        looked = self._looks.of(clip)
        return looked[frame] if frame in looked else self._stored.at(self.corpus, clip, np.array([frame]))[0]

    def _needed_encoder(self) -> Encoder:
        encoder = known.encoder_of(self.record)
        if encoder is None:
            raise SettingsError(
                f"A store does not keep the {self.record.kind} behind {self.record.name!r}, so it cannot encode a "
                "picture. Give the picture's vector, or give the function to `encode` again in this process."
            )
        return encoder

    @cached_property
    def _stored(self) -> StoredVectors:
        return StoredVectors(self.record)

    @cached_property
    def _looks(self) -> Looks:
        return Looks(self.corpus, known.encoder_of(self.record), self.record.width, self.engine)
