"""Showing an encoder a clip's frames, as the source has them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from slowsight.core.arrays import Array
from slowsight.core.errors import EncoderError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.originals import Original
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.vanished import IN_MEMORY
from slowsight.engines.threads import stop_if_cancelled
from slowsight.features.encoders.encoder import Encoder
from slowsight.store.records import ClipRecord, SourceRecord

# An encoder gets this many pictures in one call, or as many as fill these bytes.
_BATCH_PICTURES = 16
_BATCH_BYTES = 1 << 26


@dataclass(frozen=True, eq=False)
class ClipPictures:
    """A clip's frames in RGB at the source's resolution. It can be sent to a task.

    A region or a subject's crop is cut out as it was for the stored frames. Footage that came as an array in memory
    has only its stored frames. Any other source that cannot be read raises `NoOriginalError`, since a network makes
    something else of small grey frames, and such vectors would not compare with the rest.
    """

    corpus: Corpus
    clip: ClipRecord
    source: SourceRecord

    @classmethod
    def of(cls, corpus: Corpus, clip: ClipRecord) -> "ClipPictures":
        return cls(corpus, clip, corpus.source_of(clip))

    @property
    def has_source(self) -> bool:
        return not self.source.address.startswith(IN_MEMORY)

    def read(self, numbers: Iterable[int], whole: bool = False) -> Iterator[Array]:
        """Yield the frames of some increasing numbers, in the source's pixels. ``whole`` cuts nothing away."""
        if not self.has_source:
            for number in numbers:
                yield in_rgb(self.corpus.frames(FrameRange.single(self.clip, number))[0])
            return
        with Original(self.corpus, self.clip, self.source) as original:
            for number in numbers:
                yield in_rgb(original.image(number, whole))

    def with_square_pixels(self, picture: Array) -> Array:
        aspect = self.clip.reading.pixel_aspect
        if aspect == 1 or self.clip.has_track or not self.has_source:  # A subject's crop is cut with square pixels.
            return picture
        height, width, _ = picture.shape
        return np.asarray(Image.fromarray(picture).resize((max(round(width * aspect), 1), height)))

    def vectors(self, encoder: Encoder, numbers: Array, device: str) -> Array:
        """Return an encoder's vectors for the frames of some increasing numbers."""
        pictures = map(self.with_square_pixels, self.read(numbers.tolist()))
        try:
            return vectors_of(encoder, pictures, device)
        except EncoderError as error:
            place = f"{self.clip.name}#{numbers[0]}-{numbers[-1] + 1}"
            raise EncoderError(f"{error} It was encoding {place}.") from error.__cause__


def in_rgb(pixels: Array) -> Array:
    """Return ``(y, x, 3)`` for a grey or a colour picture."""
    return np.ascontiguousarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)))


def vectors_of(encoder: Encoder, pictures: Iterable[Array], device: str) -> Array:
    """Return an encoder's vectors for pictures of any sizes."""
    blocks = []
    for batch in _batches(pictures):
        stop_if_cancelled()
        blocks.append(encoder.of_pictures(batch, device))
        require_width(blocks[-1].shape[1], blocks[0].shape[1])
    return np.concatenate(blocks)


def require_width(width: int, earlier: int) -> None:
    if width != earlier:
        raise EncoderError(f"The encoder gave vectors of {width} numbers, and earlier ones of {earlier}. Keep to one.")


def _batches(pictures: Iterable[Array]) -> Iterator[Array]:
    batch: list[Array] = []
    for picture in pictures:
        is_full = len(batch) == _BATCH_PICTURES or len(batch) * picture.nbytes >= _BATCH_BYTES
        if batch and (is_full or picture.shape != batch[0].shape):
            yield np.stack(batch)
            batch = []
        batch.append(picture)
    if batch:
        yield np.stack(batch)
