"""The encoder's own vectors for the few frames on which an answer rests."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.errors import EncoderError, SettingsError
from slowsight.core.logs import log
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.originals import NoOriginalError
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, shared
from slowsight.features.encoders.encoder import Encoder
from slowsight.features.encoders.pictures import ClipPictures, require_width
from slowsight.store.records import ClipRecord

_FRAMES_IN_A_TASK = 4

Place = tuple[ClipRecord, int]


class Looks:
    """Shows frames to an encoder, each at most once. If the encoder or a source fails, it warns and does without."""

    def __init__(self, corpus: Corpus, encoder: Encoder | None, width: int, engine: Engine) -> None:
        self._corpus = corpus
        self._encoder = encoder
        self._width = width
        self._engine = engine
        self._vectors = defaultdict[str, dict[int, Array]](dict)
        self._unreadable: set[str] = set()

    def can_see(self, clip: ClipRecord) -> bool:
        return self._encoder is not None and clip.name not in self._unreadable

    def of(self, clip: ClipRecord) -> dict[int, Array]:
        """Return the vectors of a clip's frames that have been looked at, by their numbers."""
        return self._vectors[clip.name]

    def look_at(self, places: Iterable[Place]) -> None:
        if self._encoder is None:
            return
        clips = {}
        wanted = defaultdict[str, set[int]](set)
        for clip, frame in places:
            if frame not in self.of(clip) and self.can_see(clip):
                clips[clip.name] = clip
                wanted[clip.name].add(frame)

        encoder = shared(self._encoder)
        tasks = []
        for name, frames in wanted.items():
            pictures = ClipPictures.of(self._corpus, clips[name])
            for numbers in np.split(np.array(sorted(frames)), range(_FRAMES_IN_A_TASK, len(frames), _FRAMES_IN_A_TASK)):
                task = Task(_look, encoder, pictures=pictures, numbers=numbers, device=self._engine.needs.device)
                tasks.append(task.needing("gpu"))
        try:
            if tasks:
                self._engine.each(tasks, self._keep, 1 + len(tasks), "Confirming")
        except (EncoderError, SettingsError) as error:
            log.warning("The hits could not be confirmed. %s", error)
            self._encoder = None

    def _keep(self, result: tuple[str, dict[int, Array] | str]) -> None:
        name, vectors = result
        if isinstance(vectors, dict):
            for vector in vectors.values():
                require_width(len(vector), self._width)
            self._vectors[name] |= vectors
        elif name not in self._unreadable:
            self._unreadable.add(name)
            log.warning("The hits in %s could not be confirmed, for lack of its source: %s.", name, vectors)


def _look(encoder: Encoder, pictures: ClipPictures, numbers: Array, device: str) -> tuple[str, dict[int, Array] | str]:
    """Return the clip's name, with the vectors by their frames or with why its source cannot be read."""
    try:
        vectors = pictures.vectors(encoder, numbers, device)
    except NoOriginalError as error:
        return pictures.clip.name, str(error)
    return pictures.clip.name, dict(zip(numbers.tolist(), vectors, strict=True))
