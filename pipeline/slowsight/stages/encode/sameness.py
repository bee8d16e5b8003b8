"""The checks before encoding. Vectors of two encoders must never mix under one name."""

from typing import TYPE_CHECKING

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.errors import SettingsError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.originals import NoOriginalError
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.engines.threads import Threads
from slowsight.features.encoded import StoredVectors
from slowsight.features.encoders import known
from slowsight.features.encoders.encoder import Encoder
from slowsight.features.encoders.function import Function, cause_of
from slowsight.features.encoders.pictures import ClipPictures
from slowsight.stages.encode.given import GivenVectors
from slowsight.store.encoders import EncoderRecord

if TYPE_CHECKING:
    from slowsight.stages.run import Run

# As a share of a vector's length. Another device, or 16-bit arithmetic, changes a network's vector by less.
_TOLERANCE = 0.03


def require_same_encoder(run: "Run", corpus: Corpus, earlier: EncoderRecord, candidate: known.Candidate) -> None:
    """Raise unless an encoder is the one that a name has had. A function is tried on a frame that it has seen."""
    record, encoder = candidate
    if record.id == earlier.id:
        return
    if not isinstance(encoder, Function) or earlier.kind != "function":
        raise _taken(earlier, "this is another encoder")
    if known.is_remembered(earlier, encoder.call):
        return
    stored = StoredVectors(earlier)
    for clip in corpus.clips_with_frames():
        for piece in stored.pieces(corpus, clip)[-1:]:
            numbers = np.arange(piece.start, piece.stop)
            seen = numbers[stored.were_seen(corpus, clip, numbers)]
            middle = seen[len(seen) // 2 :][:1]
            require_sendable(encoder, run.engine)
            pictures = ClipPictures.of(corpus, clip)
            trial = Task(pictures.vectors, encoder=encoder, numbers=middle, device=run.engine.needs.device)
            try:
                vector = run.engine.compute(trial.needing("gpu"))
            except NoOriginalError:
                continue
            if not _are_close(vector, stored.at(corpus, clip, middle)):
                raise _taken(earlier, f"this function gives another vector for {clip.name}#{middle[0]}")
            return


def require_same_vectors(corpus: Corpus, record: EncoderRecord, given: GivenVectors) -> None:
    """Raise unless the user's vectors add to those of a record, and change none."""
    if record.kind != "vectors":
        raise _taken(record, "these are vectors of your own")
    if record.width != given.width:
        raise _taken(record, f"these have {given.width} numbers, and not {record.width}")
    stored = StoredVectors(record)
    for frames, vectors in given.blocks():
        numbers = np.arange(frames.start, frames.stop)
        is_stored = stored.coverage(corpus, frames.clip).contains(numbers)
        if not np.array_equal(vectors[is_stored], stored.at(corpus, frames.clip, numbers[is_stored])):
            raise _taken(record, f"these differ from those that {frames.clip.name} has")


def require_sendable(encoder: Encoder, engine: Engine) -> None:
    """Raise if a function cannot be sent to the engine's workers."""
    if isinstance(engine, Threads) or not isinstance(encoder, Function):
        return
    from distributed.protocol import pickle

    try:
        pickle.dumps(encoder)
    except Exception as error:
        raise SettingsError(
            f"The function {encoder.label} cannot be sent to workers: {cause_of(error)} "
            "Let it load what it needs when it is first called, or use the engine threads."
        ) from error


def _are_close(vector: Array, earlier: Array) -> bool:
    return vector.shape == earlier.shape and bool(
        np.linalg.norm(vector - earlier) <= _TOLERANCE * np.linalg.norm(earlier)
    )


def _taken(record: EncoderRecord, difference: str) -> SettingsError:
    return SettingsError(
        f"{record.name!r} holds {record.description}, and {difference}. Choose another name, or give --replace "
        "(replace=True) to start it again."
    )
