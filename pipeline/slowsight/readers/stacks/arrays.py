"""Array sources: .npy files, Zarr (v2, v3 and OME), and NumPy, Dask or xarray arrays from Python."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

import numpy as np

from slowsight.readers import start_date
from slowsight.readers.recording import Recording
from slowsight.readers.stacks.axes import named
from slowsight.readers.stacks.image_stack import ImageStack, chunk_counts
from slowsight.readers.stacks.units import seconds_in
from slowsight.sources.errors import UnreadableError
from slowsight.sources.sequences import natural
from slowsight.sources.sources import Source

if TYPE_CHECKING:
    import zarr

_NODE_FILES = ("zarr.json", ".zarray", ".zgroup")  # One of these marks each array and group.
_METADATA_FILES = (*_NODE_FILES, ".zattrs", ".zmetadata")


def npy_recordings(source: Source, stack: ExitStack) -> list[Recording]:
    """Return the recordings of a .npy file, which is mapped and not loaded."""
    try:
        array = np.lib.format.open_memmap(source.local_path(stack), mode="r")
    except ValueError as error:
        raise UnreadableError(f"it is truncated, or not an array of numbers ({error})") from None
    return ImageStack.of(array, "", source.options.axes).recordings()


def memory_recordings(source: Source, _: ExitStack) -> list[Recording]:
    """Return the recordings of an array from Python. An xarray's dimension names and time coordinate are used."""
    array = source.array
    if not hasattr(array, "dims"):
        return ImageStack.of(array, "", source.options.axes).recordings()
    values = array.data if array.chunks else array.variable
    stack = ImageStack.of(values, named(array.shape, array.dims), source.options.axes)
    time_name = array.dims[stack.axes.index("T")] if "T" in stack.axes else None
    if time_name in array.coords:
        coordinate = array[time_name]
        stack = _with_time_coordinate(stack, coordinate.values, coordinate.attrs.get("units", ""), source)
    return stack.recordings()


def zarr_recordings(source: Source, stack: ExitStack) -> list[Recording]:
    """Return a recording for each image. Of an OME pyramid only the finest level is read, and labels are left out."""
    import zarr  # It takes a while to import.

    movies = _zarr_stacks(zarr.open(source.address, mode="r"), None, "", source)
    if not movies:
        raise UnreadableError("it holds no array of images")
    recordings = []
    for movie in movies:
        recordings += movie.recordings()
    return recordings


def _zarr_stacks(
    node: "zarr.Array[Any] | zarr.Group", parent: "zarr.Group | None", name: str, source: Source
) -> list[ImageStack]:
    """Return the stacks in an array or a group, and in all the groups below it."""
    import zarr

    if isinstance(node, zarr.Array):
        fewest_axes = 2 if parent is None else 3
        return [_array_stack(node, parent, name, source)] if node.ndim >= fewest_axes else []
    attributes: dict[str, Any] = dict(node.attrs)
    pyramids = attributes.get("ome", attributes).get("multiscales")
    if pyramids:
        return [_finest_level(node, pyramids[0], name, source)]
    stacks = []
    for child in _child_names(node, source.members):
        stacks += _zarr_stacks(node[child], node, f"{name}.{child}".lstrip("."), source)
    return stacks


def _child_names(group: "zarr.Group", files: Sequence[str]) -> list[str]:
    """Return the names in a group, from its files. `Group.members` would warn of every file that is not Zarr's."""
    folders = [PurePosixPath(file).parent for file in files if file.endswith(_NODE_FILES)]
    names = {folder.name for folder in folders if folder.name and folder.parent == PurePosixPath(group.path)}
    return sorted(names, key=natural)


def _array_stack(array: "zarr.Array[Any]", parent: "zarr.Group | None", name: str, source: Source) -> ImageStack:
    """Return an array's stack, with the times of the coordinate that xarray would have saved beside it."""
    import zarr

    attributes: dict[str, Any] = dict(array.attrs)
    dimensions = getattr(array.metadata, "dimension_names", None) or attributes.get("_ARRAY_DIMENSIONS")
    _refuse_pickles(array)
    notes = _notes_on_absent_chunks(array, source.members)
    stack = ImageStack.of(array, named(array.shape, dimensions), source.options.axes, notes, name=name)
    if parent is None or not dimensions or "T" not in stack.axes:
        return stack

    coordinate = parent.get(dimensions[stack.axes.index("T")] or "time")
    if not isinstance(coordinate, zarr.Array) or coordinate.shape != (stack.length,):
        return stack
    _refuse_pickles(coordinate)
    return _with_time_coordinate(stack, np.asarray(coordinate[:]), str(coordinate.attrs.get("units", "")), source)


def _finest_level(group: "zarr.Group", pyramid: dict[str, Any], name: str, source: Source) -> ImageStack:
    level = pyramid["datasets"][0]
    array: Any = group[level["path"]]
    _refuse_pickles(array)
    axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in pyramid.get("axes", "tczyx")]
    names = _names_by_type(axes)
    notes = _notes_on_absent_chunks(array, source.members)
    stack = ImageStack.of(array, named(array.shape, names), source.options.axes, notes, name=name)
    if "T" not in stack.axes:
        return stack

    time_axis = stack.axes.index("T")
    unit = seconds_in(axes[time_axis].get("unit", ""))
    if not unit:
        return stack
    transforms = [*level.get("coordinateTransformations", []), *pyramid.get("coordinateTransformations", [])]
    scale = math.prod(transform["scale"][time_axis] for transform in transforms if "scale" in transform)
    return stack.with_step(unit * scale)


def _names_by_type(axes: list[dict[str, Any]]) -> list[str]:
    """Return standard names for OME's axes, which may be named anything. Axes of space end in z, y and x."""
    names = [axis["type"] if axis.get("type") in ("time", "channel") else str(axis["name"]).lower() for axis in axes]
    space_axes = [place for place, axis in enumerate(axes) if axis.get("type") == "space"]
    if any(names[place] not in ("z", "y", "x") for place in space_axes):
        for place, name in zip(reversed(space_axes), "xyz", strict=False):
            names[place] = name
    return names


def _notes_on_absent_chunks(array: Any, files: Sequence[str]) -> list[str]:
    """Return a note if chunks are absent. Zarr reads them as its fill value, and also leaves out blank chunks."""
    prefix = f"{array.path}/".lstrip("/")
    array_files = [file for file in files if file.startswith(prefix) and not file.endswith(_METADATA_FILES)]
    chunk_files = [file for file in array_files if file[-1].isdigit()]
    expected = math.prod(chunk_counts(array.shape, array.shards or array.chunks))
    absent = expected - len(chunk_files)
    if absent <= 0:
        return []
    noun = "shards" if array.shards else "chunks"
    return [
        f"lacks {absent:,} of its {expected:,} {noun}, which were read as {array.fill_value or 0}; "
        "unless they are absent because they are blank, it was not copied or written whole"
    ]


def _refuse_pickles(array: Any) -> None:
    metadata = array.metadata.to_dict() | {"attributes": None}
    if "pickle" in str(metadata):
        raise UnreadableError("its chunks are pickles, and reading those can run any code")


def _with_time_coordinate(stack: ImageStack, values: Any, units: str, source: Source) -> ImageStack:
    """Return the stack with the times of a coordinate: dates, durations, or numbers as in "hours since 2024-05-01".

    xarray's decoder of such units would drop the date's time zone, and refuses "seconds since start".
    """
    if not len(values):
        return stack
    unit, _, origin = units.partition(" since ")
    if values.dtype.kind in "mM":
        origin = str(values[0].astype("datetime64[us]")) if values.dtype.kind == "M" else ""
        values = (values - values[0]) / np.timedelta64(1, "s")
        unit = "s"
    if values.dtype.kind not in "iuf" or not np.isfinite(values).all():
        return stack
    if unit.strip().lower() in ("frame", "frames"):  # They count frames, and say nothing of time.
        return stack
    unit_seconds = seconds_in(unit) or seconds_in(unit.removesuffix("s")) or 1.0
    times = (values * unit_seconds).tolist()
    return replace(stack, times=times, facts=start_date.of_text(origin, times[0]))
