"""What a TIFF's OME-XML says of its own planes and their times."""

import math
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from slowsight.media.recording import check_planes
from slowsight.media.units import seconds_in


class Image(NamedTuple):
    """When an image was begun, the stated seconds between its time points, and the measured seconds of each."""

    date: str = ""
    interval: float | None = None
    times: list[float] | None = None


def parsed(xml: str | None) -> ElementTree.Element | None:
    """Return the root, unless there is no XML that can be parsed. Sizes that are too large are refused here."""
    try:
        root = ElementTree.fromstring(xml or "")
    except ElementTree.ParseError:
        return None
    for pixels in root.iterfind("{*}Image/{*}Pixels"):
        check_planes(math.prod(int(pixels.get(f"Size{axis}", 1)) for axis in "TZC"))
    return root


def of_this_file(root: ElementTree.Element, name: str) -> str | None:
    """Take out the planes that lie in other files, and return the XML, or None if it needs no change."""

    def is_own(uuid: ElementTree.Element) -> bool:
        return uuid.text == root.get("UUID") if root.get("UUID") else uuid.get("FileName", "").lower() == name.lower()

    links = root.findall("{*}Image/{*}Pixels/{*}TiffData/{*}UUID")
    if not any(map(is_own, links)) or (root.get("UUID") and all(map(is_own, links))):
        return None
    for image in root.findall("{*}Image"):
        for pixels in image.iterfind("{*}Pixels"):
            foreign = {data for data in pixels if not all(map(is_own, data.iterfind("{*}UUID")))}
            pixels[:] = [child for child in pixels if child not in foreign]
            for data in pixels.iterfind("{*}TiffData"):
                data[:] = []
        if image.find("{*}Pixels/{*}TiffData") is None:
            root.remove(image)
    return ElementTree.tostring(root, "unicode")


def images(root: ElementTree.Element | None, earlier: bool) -> list[Image]:
    found = []
    for image in () if root is None else root.iterfind("{*}Image"):
        pixels = image.find("{*}Pixels")
        stated = {} if pixels is None else pixels.attrib
        unit = seconds_in(stated.get("TimeIncrementUnit", "s"), earlier) or 1
        times = None if earlier or pixels is None else _measured(pixels)
        found.append(
            Image(image.findtext("{*}AcquisitionDate", ""), float(stated.get("TimeIncrement", 0)) * unit, times)
        )
    return found


def _measured(pixels: ElementTree.Element) -> list[float] | None:
    """A time point's time is that of its first plane. Those without one are placed at the pace of the others."""
    first: dict[int, float] = {}
    for plane in pixels.iterfind("{*}Plane[@DeltaT]"):
        time = float(plane.get("DeltaT") or "nan") * (seconds_in(plane.get("DeltaTUnit", "s")) or math.nan)
        if math.isfinite(time):
            number = int(plane.get("TheT", 0))
            first[number] = min(time, first.get(number, time))
    known = sorted(first)
    seconds = [first[number] for number in known]
    if len(known) < 2 or seconds[-1] <= seconds[0]:
        return None
    numbers, pace = np.arange(int(pixels.get("SizeT", 1))), (seconds[-1] - seconds[0]) / (known[-1] - known[0])
    times: list[float] = (
        np.interp(numbers, known, seconds) + pace * (numbers - numbers.clip(known[0], known[-1]))
    ).tolist()
    return times
