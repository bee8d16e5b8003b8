"""TIFF stacks, with the axes and times that ImageJ, OME, Micro-Manager or ScanImage recorded."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import IO, Any

import numpy as np
import tifffile

from slowsight.media import clock, ome, scanimage
from slowsight.media.axes import fits
from slowsight.media.recording import Pixels, Recording, UnreadableError, check_frame_size, check_planes
from slowsight.media.sources import Hints, Source
from slowsight.media.stacks import Planes, Stack, numbered
from slowsight.media.units import seconds_in

_PLANES = ("YX", "YXS", "SYX")
_NOUNS = {"Z": "slices", "C": "channels"}
_SERIES_APART = "is one of several series; if each is a time point, set `axes` to time,z,y,x"
_FEW = 4


def recordings(source: Source, stack: ExitStack) -> list[Recording]:
    """One clip for each series and stage position."""
    file, hints = stack.enter_context(source.open()), source.hints
    name = source.address.rpartition("/")[2]
    tiff = stack.enter_context(_opened(file, name))
    _check_whole(tiff, source.size)
    root = ome.parsed(tiff.ome_metadata)
    own = None if root is None or hints.earlier else ome.of_this_file(root, name)
    if own:
        file.seek(0)
        tiff = stack.enter_context(_opened(file, name, omexml=own, is_mmstack=False))
    if tiff.is_scanimage and not hints.earlier:
        table, axes, times, notes = scanimage.layout(tiff)
        return _of_pages(tiff, table, axes, hints, notes, times=times).recordings()
    if root is None and not hints.earlier and _is_part(tiff):
        return _imagej_part(tiff, hints).every(_imagej_interval(tiff, hints)).recordings()
    if _are_appended(series := tiff.series, hints):
        return _appended(series, hints).recordings()

    found, images = [], ome.images(root, hints.earlier)
    for number, one in enumerate(series):
        image = images[number] if number < len(images) else ome.Image()
        made = _of_series(one, hints, name=str(number) if len(series) > 1 else "", facts=clock.of_text(image.date))
        measured = [each.times if len(each.times or ()) == made.length else None for each in images]
        if len(series) == 1 and "R" in made.axes and made.array.shape[made.axes.index("R")] == len(images) > 1:
            made = replace(made, times_apart=measured)  # Micro-Manager's positions are one series, and an image each.
        elif number < len(images):
            made = replace(made, times=measured[number])
        if len(series) > 1 and _is_unnamed(one) and one.shape == series[0].shape == series[-1].shape and not hints.axes:
            made = replace(made, notes=[*made.notes, _SERIES_APART])
        if own:
            made = replace(made, notes=[*made.notes, "was read without the other files that it names"])
        found += made.every(image.interval or _imagej_interval(tiff, hints)).recordings()
    return found


def still(file: IO[bytes], earlier: bool) -> Pixels:
    """The first page, as ``(y, x, channel)``."""
    with _opened(file) as tiff:
        page = tiff.pages.first
        check_frame_size(page.imagelength, page.imagewidth)
        pixels = _shown(page, page.asarray(), earlier)
        return np.atleast_3d(np.moveaxis(pixels, 0, 2) if page.axes == "SYX" else pixels)


def has_several_pages(file: IO[bytes]) -> bool:
    with _opened(file) as tiff:
        return tiff.pages.is_multipage or ((tiff.imagej_metadata or {}).get("images", 1) > 1 and not _is_part(tiff))


def _opened(file: IO[bytes], name: str = "still", **more: Any) -> tifffile.TiffFile:
    # tifffile would open the files that OME's metadata or an NDTiff index names, and those named like an MMStack.
    return tifffile.TiffFile(file, name=name.replace("MMStack", "stack"), _multifile=False, is_ndtiff=False, **more)


def _check_whole(tiff: tifffile.TiffFile, size: int) -> None:
    """tifffile stops at the last page that it can reach, and only logs that the chain goes on."""
    if not len(tiff.pages):
        raise UnreadableError("it is truncated or empty: it has no pages")
    first, width = tiff.pages.first, tiff.tiff.offsetsize
    check_frame_size(first.imagelength, first.imagewidth)
    images = (tiff.imagej_metadata or {}).get("images", 0) if first.compression == 1 else 0
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if tiff.filehandle.read(width) != bytes(width) or (images * first.nbytes > size and not _is_part(tiff)):
        raise UnreadableError("it is truncated: its pages go on past the end of the file")


def _is_part(tiff: tifffile.TiffFile) -> bool:
    """Return whether ImageJ's description counts more pages than the file was given, as when a stack is split.

    A stack above 4 GB also has one page, but the pixels of the others follow it.
    """
    first, images = tiff.pages.first, (tiff.imagej_metadata or {}).get("images", 0)
    ends = (
        first.offset > first.dataoffsets[0] or first.dataoffsets[-1] + first.databytecounts[-1] == tiff.filehandle.size
    )
    if tiff.pages.is_multipage:
        return bool(len(tiff.pages) < images) and not tiff.is_micromanager
    return bool(images > 1 and ends and images * first.nbytes > tiff.filehandle.size)


def _imagej_part(tiff: tifffile.TiffFile, hints: Hints) -> Stack:
    stated, pages = tiff.imagej_metadata or {}, len(tiff.pages)
    channels = stated.get("channels", 1) if tiff.pages.first.samplesperpixel == 1 else 1
    inner = stated.get("slices", 1) if stated.get("frames", 1) > 1 else 1, channels
    note = f"was stopped early or split, and has {pages:,} of the {stated['images']:,} pages that it states"
    return _of_pages(tiff, numbered((pages // math.prod(inner), *inner)), "TZC", hints, [note])


def _imagej_interval(tiff: tifffile.TiffFile, hints: Hints) -> float | None:
    stated = tiff.imagej_metadata or {}
    if stated.get("finterval"):
        return float(stated["finterval"]) * (seconds_in(stated.get("tunit", "s"), hints.earlier) or 1)
    return 1 / float(stated["fps"]) if stated.get("fps") else None


def _are_appended(series: Sequence[tifffile.TiffPageSeries], hints: Hints) -> bool:
    """A file that was written a time point at a time has a series for each."""
    if len(series) < 2 or any((one.shape, one.axes) != (series[0].shape, series[0].axes) for one in series):
        return False
    if (first := series[0]).axes in _PLANES or hints.earlier:
        return first.axes in _PLANES
    if not _is_unnamed(first):
        return first.kind == "shaped" and dict(zip(first.axes, first.shape, strict=True)).get("T", 1) == 1
    if hints.axes:
        return not fits(hints.axes, first.shape)
    lengths = [length for length in first.shape if length > 1]
    return len(lengths) <= 3 and (len(lengths) == 2 or min(lengths[0], lengths[-1]) <= _FEW)


def _appended(series: Sequence[tifffile.TiffPageSeries], hints: Hints) -> Stack:
    first, outer = series[0], _outer(series[0])
    kept = [length for length in outer if length > 1] if _is_unnamed(first) else outer
    each, tiff = math.prod(outer), first.keyframe.parent
    if first.axes in _PLANES:
        return _of_pages(tiff, numbered((len(tiff.pages),)), "T", hints)
    planes = _planes(
        first.keyframe,
        numbered((len(series), *kept)),
        first.shape[len(outer) :],
        hints,
        lambda n: _reader(series[n // each])(n % each),
    )
    axes = (
        ""
        if _is_unnamed(first)
        else "T" + first.axes.replace("T", "R") + "S" * _has_palette(first.keyframe, hints.earlier)
    )
    return Stack.of(planes, axes, hints)


def _is_unnamed(series: tifffile.TiffPageSeries) -> bool:
    """tifffile keeps the shape of an array that it was given without axes."""
    return series.kind == "shaped" and "Q" in series.axes and set(series.axes) <= set("QSYX")


def _of_pages(
    tiff: tifffile.TiffFile, table: Pixels, axes: str, hints: Hints, notes: Sequence[str] = (), **more: Any
) -> Stack:
    """Return the file's pages, arranged on these axes."""
    key = tiff.pages.first
    planes = _planes(key, table, key.shape, hints, lambda number: tiff.pages[number].asarray())
    return Stack.of(planes, axes + key.axes + "S" * _has_palette(key, hints.earlier), hints, notes, **more)


def _of_series(series: tifffile.TiffPageSeries, hints: Hints, **more: Any) -> Stack:
    key, outer, notes = series.keyframe, _outer(series), []
    table, present = numbered(outer), None
    if series.kind in ("ome", "mmstack") and len(series) == table.size:
        present = np.array([page is not None for page in series]).reshape(outer)
        for axis in (axis for axis, letter in enumerate(series.axes[: len(outer)]) if letter in "ZC"):
            there = np.moveaxis(present, axis, 0).reshape(present.shape[axis], -1).any(axis=1)
            if there.any() and not there.all():
                table, present = table.compress(there, axis), present.compress(there, axis)
                notes.append(f"has {there.sum()} of its {there.size} {_NOUNS[series.axes[axis]]}")
    planes = _planes(key, table, series.shape[len(outer) :], hints, _reader(series))
    is_unnamed = _is_unnamed(series) and not hints.earlier
    if series.kind == "shaped" and series.axes == "SYX" and not hints.axes:
        notes.append("is marked as the colours of one picture; if its planes are frames, set `axes` to time,y,x")
    axes = "" if is_unnamed else series.axes + "S" * _has_palette(key, hints.earlier)
    return Stack.of(planes, axes, hints, notes, present=present, **more)


def _outer(series: tifffile.TiffPageSeries) -> tuple[int, ...]:
    """Return the lengths of the axes along which pages are counted."""
    shape = series.shape
    inner = next(n for n in range(len(shape) + 1) if math.prod(shape[len(shape) - n :]) >= series.keyframe.size)
    check_planes(math.prod(shape[: len(shape) - inner]))
    return shape[: len(shape) - inner]


def _reader(series: tifffile.TiffPageSeries) -> Callable[[int], Pixels]:
    key, contiguous = series.keyframe, series.dataoffset

    def read(number: int) -> Pixels:
        if contiguous is not None:  # ImageJ writes only the first page's header for stacks above 4 GB.
            key.parent.filehandle.seek(contiguous + number * key.nbytes)
            return key.parent.filehandle.read_array(key.parent.byteorder + series.dtype.char, key.size)
        if (page := series[number]) is None:
            raise UnreadableError("some of its planes are missing or lie in other files; save it as one file")
        return page.asarray()

    return read


def _planes(
    key: tifffile.TiffPage, table: Pixels, inner: Sequence[int], hints: Hints, read: Callable[[int], Pixels]
) -> Planes:
    inner = (*inner, 3) if _has_palette(key, hints.earlier) else inner
    dtype = _shown(key, np.zeros(1, key.dtype), hints.earlier).dtype
    return Planes(table, inner, dtype, lambda number: _shown(key, read(number), hints.earlier))


def _has_palette(page: tifffile.TiffPage, earlier: bool) -> bool:
    # In microscopy a colour map only tints the display of real intensities. No true palette has over 256 colours.
    is_tint = page.parent.is_imagej or page.parent.is_ome or (page.bitspersample > 8 and not earlier)
    return page.photometric == tifffile.PHOTOMETRIC.PALETTE and not is_tint


def _shown(page: tifffile.TiffPage, values: Pixels, earlier: bool) -> Pixels:
    """Stored values as intensities: colours for palette indices, and light for ink."""
    values = values.astype(np.uint8) * np.uint8(255) if values.dtype == bool else values
    if _has_palette(page, earlier) and (colours := page.colormap) is not None:
        return np.asarray((colours.T >> 8 if colours.max() > 255 else colours.T).astype(np.uint8)[values])
    # tifffile marks masks as ink, though its users mean True for white.
    inked = page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and values.dtype.kind == "u" and not page.is_shaped
    return ~values if inked else values
