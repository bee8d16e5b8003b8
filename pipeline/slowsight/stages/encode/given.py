"""Vectors that the user already has, with a row for each stored frame of a clip."""

import os
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.errors import EncoderError, SettingsError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.features.encoders.encoder import checked_vectors
from slowsight.features.encoders.function import cause_of
from slowsight.features.encoders.pictures import require_width
from slowsight.stages.encode.pieces import PIECE_FRAMES
from slowsight.store.records import ClipRecord

_UNREADABLE = (OSError, ValueError, EOFError, zipfile.BadZipFile)


def are_vectors(given: Any) -> bool:
    """Return whether the user's ``encoder`` is vectors, or a file of them."""
    if isinstance(given, str | os.PathLike):
        return Path(given).suffix.lower() in (".npy", ".npz")
    return isinstance(given, Mapping | list) or (hasattr(given, "__array__") and not callable(given))


class GivenVectors:
    """An array for each of some clips. One array alone belongs to the only clip of the ``ranges``.

    Every row is checked at once, so that a mistake stores nothing.
    """

    def __init__(self, corpus: Corpus, given: Any, ranges: Sequence[FrameRange]) -> None:
        given = _loaded(given)
        if not isinstance(given, Mapping):
            given = {_only_clip(ranges).name: given}
        self._arrays: Mapping[str, Any] = given
        self._keys: dict[str, str] = {}  # The user's name for each clip.
        for key in given:
            clip = corpus.clip(key)
            if self._keys.setdefault(clip.name, key) != key:
                raise SettingsError(f"{key} and {self._keys[clip.name]} are one clip. Give its vectors once.")
        self.ranges = [frames for frames in ranges if frames.clip.name in self._keys]
        if not self.ranges:
            raise SettingsError("No vectors were given for any clip that can be used. Give an array for each clip.")

        self.width = 0
        for _, vectors in self.blocks():
            self.width = self.width or vectors.shape[1]
            require_width(vectors.shape[1], self.width)

    def blocks(self) -> Iterator[tuple[FrameRange, Array]]:
        """Yield the ranges a piece at a time, each with its vectors."""
        for frames in self.ranges:
            array = self._array_of(frames.clip)
            for block in frames.blocks(PIECE_FRAMES):
                owner = f"The array for {frames.clip.name}#{block.start}-{block.stop}"
                yield block, checked_vectors(array[block.start : block.stop], len(block), owner)

    def _array_of(self, clip: ClipRecord) -> Any:
        try:
            array = _loaded(self._arrays[self._keys[clip.name]])
            shape = tuple(np.shape(array))
        except _UNREADABLE as error:
            raise SettingsError(f"The vectors for {clip.name} cannot be read: {cause_of(error)}") from error
        if len(shape) != 2 or shape[0] != clip.frames:
            raise EncoderError(
                f"The array for {clip.name} has the shape {shape}, not ({clip.frames}, width). It needs a row for "
                "each stored frame, and `store.frames(clip).time` gives their times."
            )
        return getattr(array, "iloc", array)


def _loaded(given: Any) -> Any:
    """Return a file's array or arrays, which are read as they are used. Anything else is returned as it is."""
    if not isinstance(given, str | os.PathLike):
        return given
    try:
        return np.load(Path(given).expanduser(), mmap_mode="r", allow_pickle=False)
    except _UNREADABLE as error:
        cause = cause_of(error) if isinstance(error, OSError) else "it is not a NumPy file of numbers."
        raise SettingsError(f"The vectors in {os.fspath(given)} cannot be read: {cause}") from error


def _only_clip(ranges: Sequence[FrameRange]) -> ClipRecord:
    if len({frames.clip.name for frames in ranges}) != 1:
        raise SettingsError("One array belongs to one clip. Name that with within, or give an array for each clip.")
    return ranges[0].clip
