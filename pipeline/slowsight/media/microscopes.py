"""Nikon's ND2, Leica's LIF and Zeiss's CZI, each through its own library. Positions and scenes separate clips."""

import math
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any
from xml.etree import ElementTree

import numpy as np

from slowsight.media import clock
from slowsight.media.recording import Pixels, Recording, UnreadableError, check_frame_size
from slowsight.media.sources import Source
from slowsight.media.stacks import Planes, Stack, numbered

_CZI_TYPES = {
    "Gray8": ("u1", 1),
    "Gray16": ("u2", 1),
    "Gray32Float": ("f4", 1),
    "Bgr24": ("u1", 3),
    "Bgr48": ("u2", 3),
    "Bgr96Float": ("f4", 3),
}


def _letters(names: Any) -> str:
    return "".join(name if name in ("T", "Z", "C", "S", "Y", "X") else "R" for name in names)


def nd2_recordings(source: Source, stack: ExitStack) -> list[Recording]:
    import nd2

    file = stack.enter_context(nd2.ND2File(source.local_path(stack)))
    sizes, axes = dict(file.sizes), _letters(file.sizes)
    if not {"Y", "X"} <= sizes.keys():
        raise UnreadableError("it holds lines or points, and no pictures")
    check_frame_size(sizes["Y"], sizes["X"])
    inner = [length for name, length in sizes.items() if name in "CYXS"]
    table = numbered(list(sizes.values())[: -len(inner)])
    # The library gives black for the frames that an experiment was stopped before.
    present, times = table < file.attributes.sequenceCount, None
    if "T" in axes:
        rows = file.events()
        seconds = {row["T Index"]: row.get("Time [s]", math.nan) for row in reversed(rows) if "T Index" in row}
        taken = int(np.moveaxis(present, axes.index("T"), 0).reshape(sizes["T"], -1).any(axis=1).sum())
        times = [float(seconds.get(min(number, taken - 1), math.nan)) for number in range(sizes["T"])]
        times = times if np.isfinite(times).all() and times[-1] > times[0] else None
    planes = Planes(table, inner, file.dtype, file.read_frame)
    period = next((loop.parameters.periodMs / 1000 for loop in file.experiment if loop.type == "TimeLoop"), None)
    return Stack.of(planes, axes, source.hints, times=times, present=present).every(period).recordings()


def lif_recordings(source: Source, stack: ExitStack) -> list[Recording]:
    import liffile

    file = stack.enter_context(liffile.LifFile(stack.enter_context(source.open())))
    if file.type != liffile.LifFileType.LIF:  # Leica's other files are lists of files.
        raise UnreadableError("it is not a LIF file that holds its own pictures; export it from LAS X as one")
    images = [image for image in file.images if not image.is_flim and {"Y", "X"} <= image.sizes.keys()]
    if not images:
        raise UnreadableError("it holds no pictures")
    found = [
        recording
        for number, image in enumerate(images)
        for recording in _lif_stack(image, str(number) if len(images) > 1 else "", source).recordings()
    ]
    if others := len(file.images) - len(images):
        found[0].note(f"comes with line scans or lifetime images, {others:,} in all, which were not read")
    return found


def _lif_stack(image: Any, name: str, source: Source) -> Stack:
    check_frame_size(image.sizes["Y"], image.sizes["X"])
    if image.memory_block.offset + image.memory_block.size > source.size:
        raise UnreadableError("it is truncated: its pictures go on past the end of the file")
    inner = image.frames.frame_sizes
    outer = {key: length for key, length in image.sizes.items() if key not in inner}
    table = numbered(list(outer.values()))

    def read(number: int) -> Pixels:
        return np.asarray(image.frame(**dict(zip(outer, map(int, np.unravel_index(number, table.shape)), strict=True))))

    planes, axes = Planes(table, list(inner.values()), image.frames.dtype, read), _letters([*outer, *inner])
    times, facts, stamps = None, {}, image.timestamps
    if stamps is not None and len(stamps):
        facts = clock.of_text(f"{stamps[0]}Z")
    if "T" in outer and stamps is not None and len(stamps) == table.size and stamps[-1] > stamps[0]:
        seconds = ((stamps - stamps[0]) / np.timedelta64(1, "s")).reshape(table.shape)
        times = np.moveaxis(seconds, axes.index("T"), 0).reshape(outer["T"], -1)[:, 0].tolist()
    elif "T" in image.coords:
        times = image.coords["T"].tolist()
    return Stack.of(planes, axes, source.hints, times=times, name=name, facts=facts)


def czi_recordings(source: Source, stack: ExitStack) -> list[Recording]:
    from pylibCZIrw import czi

    file = stack.enter_context(czi.open_czi(source.local_path(stack)))
    outer = {key: stop for key, (_, stop) in file.total_bounding_box.items() if key not in "YX"}
    table, scenes = numbered(list(outer.values())), file.scenes_bounding_rectangle_no_pyramid
    scenes = scenes or {None: file.total_bounding_rectangle_no_pyramid}
    present = numbered([len(scenes), *table.shape]) < 0
    places = {scene: place for place, scene in enumerate(scenes)}

    def mark(_: int, block: Any) -> bool:
        at = block.coordinate.to_dict()
        present[(places.get(at.get("S"), 0), *(at.get(key, 0) for key in outer))] = True
        return True

    file.enumerate_subblocks(mark)
    kinds = {_CZI_TYPES[kind] for kind in file.pixel_types.values()}
    dtype, samples = np.result_type(*(kind for kind, _ in kinds)), max(count for _, count in kinds)

    def read(scene: int | None, number: int) -> Pixels:
        plane = dict(zip(outer, map(int, np.unravel_index(number, table.shape)), strict=True))
        pixels = file.read(tuple(scenes[scene]), plane, scene)[..., ::-1]  # Its colours are blue, green and red.
        return np.broadcast_to(pixels, (*pixels.shape[:2], samples))

    image = ElementTree.fromstring(file.raw_metadata).find("Metadata/Information/Image")
    found = []
    for scene, box in scenes.items():
        check_frame_size(box.h, box.w)
        planes = Planes(table, (box.h, box.w, samples), dtype, partial(read, scene))
        name = str(scene) if len(scenes) > 1 else ""
        made = Stack.of(planes, _letters(outer) + "YXS", source.hints, name=name, present=present[places[scene]])
        found += (made if image is None else _with_czi_times(made, image)).recordings()
    return found


def _with_czi_times(stack: Stack, image: ElementTree.Element) -> Stack:
    started = image.findtext("Dimensions/T/StartTime") or image.findtext("AcquisitionDateAndTime", "")
    offsets = [float(offset) for offset in image.findtext("Dimensions/T/Positions/List/Offsets", "").split()]
    stack = replace(stack, facts=clock.of_text(started), times=offsets if len(offsets) == stack.length else None)
    return stack.every(float(image.findtext("Dimensions/T/Positions/Interval/Increment") or 0))
