"""TIFF stacks, with the axes and frame interval that ImageJ, OME or Micro-Manager recorded."""

import math
import re
from contextlib import ExitStack
from typing import IO, Any

import numpy as np
import tifffile

from slowsight.media import clock
from slowsight.media.recording import Pixels, Recording, UnreadableError, check_frame_size
from slowsight.media.sources import Source
from slowsight.media.stacks import SECONDS, Stack


def recordings(source: Source, stack: ExitStack) -> list[Recording]:
    """One clip for each series and stage position."""
    tiff = stack.enter_context(_opened(stack.enter_context(source.open())))
    _check_whole(tiff, source.size)
    series = tiff.series
    if len(series) > 1 and all(_is_plane(one) and one.shape == series[0].shape for one in series):
        # Written a frame at a time, so that each page claims to be a series of its own.
        return Stack(_Pages(series[0], list(tiff.pages)), "T" + series[0].axes).recordings()
    found, dates = [], re.findall(r"<(?:\w+:)?AcquisitionDate>([^<]*)", tiff.ome_metadata or "")
    for number, one in enumerate(series):
        pages = _Pages(one)
        interval = _interval(tiff, number)
        times = (
            (np.arange(one.shape[one.axes.index("T")]) * interval).tolist() if interval and "T" in one.axes else None
        )
        axes = one.axes + "S" * (len(pages.shape) - len(one.axes))
        started = clock.of_text(dates[number]) if number < len(dates) else {}
        found += Stack(pages, axes, times, str(number) if len(series) > 1 else "", started).recordings()
    return found


def still(file: IO[bytes]) -> Pixels:
    """The first page, as ``(y, x, channel)``."""
    with _opened(file) as tiff:
        page = tiff.pages.first
        check_frame_size(page.imagelength, page.imagewidth)
        pixels = _shown(page, page.asarray())
        return np.atleast_3d(np.moveaxis(pixels, 0, 2) if page.axes == "SYX" else pixels)


def _opened(file: IO[bytes]) -> tifffile.TiffFile:
    # Metadata may name companion files, which tifffile would otherwise open.
    return tifffile.TiffFile(file, name="", _multifile=False)


def _is_plane(series: tifffile.TiffPageSeries) -> bool:
    return series.axes in ("YX", "YXS", "SYX")


def _check_whole(tiff: tifffile.TiffFile, size: int) -> None:
    """tifffile stops at the last page that it can reach, and only logs that the chain goes on."""
    if not len(tiff.pages):
        raise UnreadableError("it is truncated or empty: it has no pages")
    first, width = tiff.pages.first, tiff.tiff.offsetsize
    images = (tiff.imagej_metadata or {}).get("images", 0) if first.compression == 1 else 0
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if tiff.filehandle.read(width) != bytes(width) or images * first.nbytes > size:
        raise UnreadableError("it is truncated: its pages go on past the end of the file")


def _interval(tiff: tifffile.TiffFile, series: int) -> float | None:
    """Seconds from frame to frame, if recorded."""
    images = re.findall(r"<(?:\w+:)?Pixels\b[^>]*>", tiff.ome_metadata or "")
    stated = dict(re.findall(r'(\w+)="([^"]*)"', images[series])) if series < len(images) else {}
    if increment := float(stated.get("TimeIncrement", 0)):
        return increment * SECONDS.get(stated.get("TimeIncrementUnit", "s"), 1)
    imagej = tiff.imagej_metadata or {}
    if imagej.get("finterval"):
        return float(imagej["finterval"]) * SECONDS.get(imagej.get("tunit", "s"), 1)
    return 1 / float(imagej["fps"]) if imagej.get("fps") else None


def _has_palette(page: tifffile.TiffPage) -> bool:
    # In microscopy a colour map only tints the display of real intensities.
    return page.photometric == tifffile.PHOTOMETRIC.PALETTE and not (page.parent.is_imagej or page.parent.is_ome)


def _shown(page: tifffile.TiffPage, values: Pixels) -> Pixels:
    """Stored values as intensities: colours for palette indices, and light for ink."""
    values = values.astype(np.uint8) * np.uint8(255) if values.dtype == bool else values
    if _has_palette(page) and (colours := page.colormap) is not None:
        return np.asarray((colours.T >> 8 if colours.max() > 255 else colours.T).astype(np.uint8)[values])
    # tifffile marks masks as ink, though its users mean True for white.
    inked = page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and values.dtype.kind == "u" and not page.is_shaped
    return ~values if inked else values


class _Pages:
    """A series as an array that takes one slice for each axis, and reads only the pages that it needs."""

    def __init__(self, series: tifffile.TiffPageSeries, pages: list[Any] | None = None) -> None:
        self._series, self._key = series, series.keyframe
        self._pages = series if pages is None else pages
        self._contiguous = series.dataoffset if pages is None else None
        shape = series.shape if pages is None else (len(pages), *series.shape)
        inner = next(n for n in range(len(shape) + 1) if math.prod(shape[len(shape) - n :]) >= self._key.size)
        self._outer, self._inner = shape[: len(shape) - inner], shape[len(shape) - inner :]
        self.shape = (*shape, 3) if _has_palette(self._key) else shape
        self.dtype = _shown(self._key, np.zeros(1, series.dtype)).dtype

    def __getitem__(self, index: tuple[slice, ...]) -> Pixels:
        numbers = np.arange(math.prod(self._outer)).reshape(self._outer)[index[: len(self._outer)]]
        pages = np.stack([_shown(self._key, self._read(int(n)).reshape(self._inner)) for n in np.ravel(numbers)])
        within: Any = (..., *index[len(self._outer) :])
        return np.asarray(pages.reshape(np.shape(numbers) + pages.shape[1:])[within])

    def _read(self, number: int) -> Pixels:
        tiff = self._key.parent
        if self._contiguous is not None:  # ImageJ writes only the first page's header for stacks above 4 GB.
            tiff.filehandle.seek(self._contiguous + number * self._key.nbytes)
            return tiff.filehandle.read_array(tiff.byteorder + self._series.dtype.char, self._key.size)
        page = self._pages[number]
        if page is None:
            raise UnreadableError("some of its planes are missing or lie in other files; save it as one file")
        return page.asarray()
