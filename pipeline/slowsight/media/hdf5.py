"""Movies in HDF5 files: plain datasets, NWB's series of images, and the variables of MATLAB 7.3."""

import math
import re
from contextlib import ExitStack
from dataclasses import replace
from typing import IO, Any

import numpy as np

from slowsight.media import axes, clock, formats
from slowsight.media.recording import Pixels, Recording, UnreachableError, UnreadableError
from slowsight.media.sources import Source
from slowsight.media.stacks import Stack

_SMALLEST_SIDE = 8
_OF_TRACKS = ("track_names", "node_names", "pred_points")
_NWB_IMAGES = re.compile("Image|Photon|Optical|Microscopy")
_OLD_MATLAB = "MATLAB files before version 7.3 are not supported; save it again with save(name, '-v7.3')"


def recordings(source: Source, stack: ExitStack) -> list[Recording]:
    """One clip for each dataset of pictures."""
    import h5py

    handle = stack.enter_context(source.open())
    if _is_old_matlab(handle):
        raise UnreadableError(_OLD_MATLAB)
    file = stack.enter_context(h5py.File(handle, "r"))
    if name := kept_elsewhere(file):
        raise UnreadableError(f"it keeps {name} in another file, which is never opened; save it as one file")
    if not (found := _movies(file, source)):
        raise UnreadableError(
            "it holds no dataset of pictures with three axes or more"
            + (", which `axes` fits" if source.hints.axes else "")
            + "; if it names a video or a TIFF, give that file"
        )
    return [recording for dataset in found for recording in _stack(dataset, source).recordings()]


def why_not(source: Source) -> str | None:
    """Return None if a file that was found in a folder should be read, and otherwise any advice about it.

    HDF5 files also hold tracks, traces and results.
    """
    import h5py

    try:
        with source.open() as handle:
            if _is_old_matlab(handle):
                return _OLD_MATLAB
            with h5py.File(handle, "r") as file:
                return None if kept_elsewhere(file) or _movies(file, source) else ""
    except UnreachableError:
        return "it could not be reached to see what it holds, and the next run will try again"
    except Exception:  # Reading it will set it aside, with the reason.
        return None


def kept_elsewhere(file: Any) -> str:
    """Return the name of an external link, or of a dataset with external or virtual storage, if there is one."""
    import h5py

    def check(name: bytes) -> bytes | None:
        kind = file.id.links.get_info(name).type
        if kind != h5py.h5l.TYPE_HARD:
            return None if kind == h5py.h5l.TYPE_SOFT else name
        item = file[name]
        return name if isinstance(item, h5py.Dataset) and (item.is_virtual or item.external) else None

    return text(file.id.links.visit(check) or "")


def needs_plugin(dataset: Any) -> bool:
    import h5py

    storage = dataset.id.get_create_plist()
    return not all(h5py.h5z.filter_avail(storage.get_filter(number)[0]) for number in range(storage.get_nfilters()))


def text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _is_old_matlab(handle: IO[bytes]) -> bool:
    handle.seek(0)
    return handle.read(10) == b"MATLAB 5.0"


def _movies(file: Any, source: Source) -> list[Any]:
    import h5py

    is_nwb, found = "nwb_version" in file.attrs or formats.extension_of(source.address) == "nwb", []

    def consider(name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset) or item.ndim < 3 or item.dtype.kind not in "iuf" or not item.size:
            return
        if text(item.attrs.get("MATLAB_class", "")) in ("char", "logical") or name.startswith("#"):
            return
        kind = text(item.parent.attrs.get("neurodata_type", "ImageSeries"))
        if is_nwb and not (name.endswith("/data") and _NWB_IMAGES.search(kind)):
            return
        if source.hints.axes:
            is_movie = axes.fits(source.hints.axes, item.shape)
        else:
            letters = _own_axes(item) or (axes.guessed(item.shape) if item.ndim < 5 or item.shape[-1] <= 4 else "YX")
            sides = dict(zip(letters[::-1], item.shape[::-1], strict=False))
            is_movie = min(sides["Y"], sides["X"]) >= _SMALLEST_SIDE
        found.extend([item] * is_movie)

    if not any(name in file for name in _OF_TRACKS):
        file.visititems(consider)
    return found


def _own_axes(dataset: Any) -> str:
    shape = dataset.shape
    if "MATLAB_class" in dataset.attrs:  # Its (y, x, time) or (y, x, channel, time) is stored in reverse.
        return {
            3: "SXY" if shape[0] == 3 else "TXY",
            4: "TSXY" if shape[1] == 3 else "TCXY" if shape[1] <= 4 else "TZXY",
        }.get(len(shape), "")
    if _is_series(dataset) and len(shape) <= 4:
        is_colour = shape[-1] in (3, 4) and "Photon" not in text(dataset.parent.attrs.get("neurodata_type", ""))
        return ("TYXS" if is_colour else "TYXZ")[: len(shape)]
    return axes.named(shape, [dimension.label for dimension in dataset.dims])


def _is_series(dataset: Any) -> bool:
    return dataset.name.endswith("/data") and ("starting_time" in dataset.parent or "timestamps" in dataset.parent)


def _stack(dataset: Any, source: Source) -> Stack:
    if needs_plugin(dataset):
        raise UnreadableError(f"its {dataset.name} is compressed in a way that h5py cannot read; save it with gzip")
    hints, is_series = source.hints, _is_series(dataset)
    if hints.axes and "MATLAB_class" in dataset.attrs:
        hints = hints._replace(axes=hints.axes[::-1])
    name = re.sub(r"[/:@#]", ".", dataset.name.removesuffix("/data" if is_series else "").strip("/"))
    notes = []
    if "neurodata_type" in dataset.parent.attrs and not hints.axes:
        notes.append("was read with its rows first; if it has its width first, as NWB allows, set `axes` to time,x,y")
    stack = Stack.of(dataset, _own_axes(dataset), hints, notes, name=name)
    stack = replace(stack, present=_written(dataset, stack.axes))
    return _with_times(stack, dataset.parent) if is_series and stack.axes[0] == "T" else stack


def _written(dataset: Any, letters: str) -> Pixels | None:
    """Return which time points have been written, if not all. A recorder may make room for more than it then takes."""
    if not dataset.id.get_storage_size():
        raise UnreadableError(f"nothing was ever written to its {dataset.name}")
    if not dataset.chunks or "T" not in letters:
        return None
    counts = [-(-length // side) for length, side in zip(dataset.shape, dataset.chunks, strict=True)]
    if dataset.id.get_num_chunks() >= math.prod(counts):
        return None
    time = letters.index("T")

    written = np.zeros(counts[time], bool)
    dataset.id.chunk_iter(lambda chunk: written.put(chunk.chunk_offset[time] // dataset.chunks[time], True))
    return np.broadcast_to(written.repeat(dataset.chunks[time])[: dataset.shape[time]], dataset.shape[: time + 1])


def _with_times(stack: Stack, series: Any) -> Stack:
    """NWB gives each frame's seconds, or the first one's and a rate. They count from the start of the session."""
    stamps, start, first = series.get("timestamps"), series.get("starting_time"), 0.0
    if stamps is not None and stamps.shape == (stack.length,) and np.isfinite(times := stamps[()]).all():
        stack, first = replace(stack, times=times.astype(float).tolist()), float(times[0])
    elif start is not None and start.size == 1 and (rate := float(start.attrs.get("rate", 0))):
        stack, first = stack.every(1 / rate), np.asarray(start[()]).item()
    origin = series.file.get("timestamps_reference_time") or series.file.get("session_start_time")
    return replace(stack, facts=clock.of_text(text(origin[()]), first)) if origin and origin.shape == () else stack
