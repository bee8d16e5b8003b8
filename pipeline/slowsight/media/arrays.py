"""Array sources: .npy files, Zarr (v2, v3 and OME), and NumPy, Dask or xarray arrays from Python."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import zarr

from slowsight.media import clock
from slowsight.media.recording import Recording, UnreadableError
from slowsight.media.sequences import natural
from slowsight.media.sources import Source
from slowsight.media.stacks import SECONDS, Stack, axes_of


def npy_recordings(source: Source, stack: ExitStack) -> list[Recording]:
    """The clips of a .npy file, which is mapped and not loaded."""
    path = source.address
    if not source.local:
        path = f"{stack.enter_context(TemporaryDirectory())}/copy.npy"
        source.fs.get_file(source.address, path)
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise UnreadableError(f"it is truncated, or not an array of numbers ({error})") from None
    return Stack(array, axes_of(array.shape)).recordings()


def memory_recordings(source: Source, _: ExitStack) -> list[Recording]:
    """The clips of an array from Python. An xarray's dimension names and time coordinate are used."""
    array = source.array
    if not hasattr(array, "dims"):
        return Stack(array, axes_of(array.shape)).recordings()
    axes = axes_of(array.shape, array.dims)
    time = array.dims[axes.index("T")] if "T" in axes else None
    stack = Stack(array.data if array.chunks else array.variable, axes)
    if time in array.coords:
        stack = _timed(stack, array[time].values, array[time].attrs.get("units", ""))
    return stack.recordings()


def zarr_recordings(source: Source, stack: ExitStack) -> list[Recording]:
    """One clip for each image. Of an OME pyramid only the finest level is read, and labels are left out."""
    stacks = _stacks(zarr.open(source.address, mode="r"), None, "", source.members)
    if not stacks:
        raise UnreadableError("it holds no array of images")
    return [recording for one in stacks for recording in one.recordings()]


def _stacks(
    node: "zarr.Array[Any] | zarr.Group", parent: zarr.Group | None, name: str, files: Sequence[str]
) -> list[Stack]:
    attributes: dict[str, Any] = dict(node.attrs)
    if isinstance(node, zarr.Array):
        if node.ndim < (2 if parent is None else 3):
            return []
        names = getattr(node.metadata, "dimension_names", None) or attributes.get("_ARRAY_DIMENSIONS")
        stack = Stack(_plain(node), axes_of(node.shape, names), name=name)
        if parent is not None and names and "T" in stack.axes:
            time = parent.get(names[stack.axes.index("T")] or "time")
            if isinstance(time, zarr.Array):
                stack = _timed(stack, np.asarray(_plain(time)[:]), str(time.attrs.get("units", "")))
        return [stack]
    if pyramids := attributes.get("ome", attributes).get("multiscales"):
        return [_finest(node, pyramids[0], name)]
    # Found from the file names, because `Group.members` warns of every file that is not Zarr's.
    marks = (PurePosixPath(file) for file in files if file.endswith(("zarr.json", ".zarray", ".zgroup")))
    keys = sorted(
        {mark.parent.name for mark in marks if mark.parent.parent == PurePosixPath(node.path)} - {""}, key=natural
    )
    return [one for key in keys for one in _stacks(node[key], node, f"{name}.{key}".lstrip("."), files)]


def _finest(group: zarr.Group, pyramid: dict[str, Any], name: str) -> Stack:
    level = pyramid["datasets"][0]
    array = _plain(group[level["path"]])
    described = [axis if isinstance(axis, dict) else {"name": axis} for axis in pyramid.get("axes", "tczyx")]
    axes, times = axes_of(array.shape, [axis["name"] for axis in described]), None
    if "T" in axes and (unit := SECONDS.get(described[time := axes.index("T")].get("unit", ""))):
        changes = [*level.get("coordinateTransformations", []), *pyramid.get("coordinateTransformations", [])]
        interval = unit * np.prod([change["scale"][time] for change in changes if "scale" in change])
        times = (np.arange(array.shape[time]) * interval).tolist()
    return Stack(array, axes, times, name)


def _plain(array: Any) -> Any:
    if "pickle" in str(array.metadata.to_dict() | {"attributes": None}):
        raise UnreadableError("its chunks are pickles, and reading those can run any code")
    return array


def _timed(stack: Stack, values: Any, units: str) -> Stack:
    """Return the stack with the times of a coordinate: dates, durations, or numbers as in "hours since 2024-05-01"."""
    origin = ""
    if values.dtype.kind in "mM" and len(values):
        origin = str(values[0].astype("datetime64[us]")) if values.dtype.kind == "M" else ""
        values, units = (values - values[0]) / np.timedelta64(1, "s"), "s"
    if values.dtype.kind not in "iuf" or not len(values) or not np.isfinite(values).all():
        return stack
    unit, _, since = units.partition(" since ")
    seconds = (values * SECONDS.get(unit, SECONDS.get(unit.removesuffix("s"), 1.0))).tolist()
    return replace(stack, times=seconds, facts=clock.of_text(origin or since, seconds[0]))
