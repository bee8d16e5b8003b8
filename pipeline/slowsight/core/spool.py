"""Rows that are sorted into bins on disk, since there may be too many for memory."""

import math
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.errors import StoreError


class Spool:
    """Numbered bins of rows, each a temporary file that lasts for a ``with`` block. A bin keeps its rows in order."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.sizes = Counter[int]()  # The rows in each bin.
        self._dtype = dtype

    def __enter__(self) -> "Spool":
        with _explaining():
            self._folder = tempfile.TemporaryDirectory(prefix="slowsight-spool-")
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()

    def add(self, rows: Array, bins: Array) -> None:
        """Append each row to its bin. ``bins`` may have a column for each of several bins that a row goes to."""
        bins_of_a_row = bins.shape[1] if bins.ndim == 2 else 1
        for number, places in places_by_label(bins.ravel()).items():
            with _explaining(), self._path(number).open("ab") as file:
                file.write(rows.take(places // bins_of_a_row).data)
            self.sizes[number] += len(places)

    def read(self, number: int, most: int) -> Iterator[Array]:
        """Yield a bin's rows in equal batches of up to ``most``."""
        size = self.sizes[number]
        batches = math.ceil(size / most)
        for batch in range(batches):
            yield self._rows(number, size * batch // batches, size * (batch + 1) // batches)

    def whole(self, number: int) -> Array:
        return self._rows(number, 0, self.sizes[number])

    def empty(self, number: int) -> None:
        """Give a bin's room on the disk back."""
        self._path(number).unlink(missing_ok=True)
        self.sizes.pop(number, None)

    def _rows(self, number: int, start: int, stop: int) -> Array:
        with _explaining():
            return np.fromfile(self._path(number), self._dtype, stop - start, offset=start * self._dtype.itemsize)

    def _path(self, number: int) -> Path:
        return Path(self._folder.name, str(number))


def places_by_label(labels: Array) -> dict[int, Array]:
    """Return the increasing places at which each label stands."""
    if not len(labels):
        return {}
    order = np.argsort(labels, kind="stable")
    starts = np.flatnonzero(np.diff(labels[order])) + 1
    return {int(labels[places[0]]): places for places in np.split(order, starts)}


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        folder = tempfile.tempdir or "any usual folder"  # If no folder takes a file, `gettempdir` itself raises.
        raise StoreError(
            f"Temporary files cannot be kept in {folder}: {error.strerror}. Set TMPDIR to a folder with room."
        ) from None
