"""How ScanImage lays out its pages: channels within frames, frames within slices, and then the flyback.

tifffile goes by the number of frames that was asked for, which the file need not have, and knows no volumes.
"""

import math
import re
from typing import Any, NamedTuple

import numpy as np
import tifffile

from slowsight.media.recording import Pixels, UnreadableError
from slowsight.media.stacks import numbered


class Layout(NamedTuple):
    """The number of the page at each place on ``axes``, the seconds of each time point, and what was left out."""

    table: Pixels
    axes: str
    times: list[float] | None
    notes: list[str]


class _Scan(NamedTuple):
    """Counts are of saved frames. ``cycle`` is a volume with its flyback, and ``step`` the seconds of a frame."""

    channels: int
    slices: int
    repeats: int
    cycle: int
    averaged: int
    is_fast: bool
    step: float


def layout(tiff: tifffile.TiffFile) -> Layout:
    first = tiff.pages.first
    scan = _scan(
        (tiff.scanimage_metadata or {}).get("FrameData") or _settings(f"{first.software}\n{first.description}")
    )
    count, kept = len(tiff.pages) // scan.channels, scan.slices * scan.repeats
    frames = numbered((count, scan.channels))
    # A long acquisition goes on in further files, which may begin in the middle of a volume.
    counter = re.search(r"^frameNumbers = *(\d+)", first.description, re.MULTILINE)
    begun = max(int(counter[1]) // scan.averaged - 1, 0) % scan.cycle if counter else 0
    skipped = -begun % scan.cycle
    volumes = max(count - skipped + scan.cycle - kept, 0) // scan.cycle

    if scan.slices == 1:
        starts = np.flatnonzero((begun + np.arange(count)) % scan.cycle < kept)
        table, axes, spare = frames[starts], "TC", 0
    elif volumes > 1 or (volumes and scan.is_fast):
        starts = skipped + scan.cycle * np.arange(volumes)
        table, axes, spare = frames[starts[:, None] + np.arange(kept)], "TZC", count - len(starts) * scan.cycle
    else:  # One slow stack. The frames of each slice follow each other, and the slices are not of one moment.
        repeats = min(scan.repeats, count)
        slices, starts = min(count // repeats, scan.slices), np.arange(repeats)
        table = frames[: slices * repeats].reshape(slices, repeats, scan.channels)
        axes, spare = "RTC" if repeats > 1 else "ZTC", count - slices * repeats - (scan.cycle - kept)
    spare = max(spare, 0) * scan.channels + len(tiff.pages) % scan.channels
    notes = [f"was stopped early or split, and {spare:,} of its pages make no whole frame"] * bool(spare)
    if axes == "RTC":
        notes.append("has several frames of each slice, so each slice is a clip")
    return Layout(table, axes, (starts * scan.step).tolist() if scan.step else None, notes)


def _settings(text: str) -> dict[str, Any]:
    """Versions before 2016 keep their settings in each page's description, as ``name = value`` lines."""
    lines = re.findall(
        r"^(?:scanimage\.)?((?:SI|state)\w*\.[\w.]+) *= *(.*?)\s*$", text.replace("\r", "\n"), re.MULTILINE
    )
    wanted = re.compile("chan|slice|frame|stack|fastz", re.IGNORECASE)
    return {name: tifffile.matlabstr2py(value) for name, value in lines if value and wanted.search(name)}


def _scan(settings: dict[str, Any]) -> _Scan:
    by_name = {name.partition(".")[2]: value for name, value in settings.items()}

    def number(*names: str) -> float:
        """Return the first that is a finite number above zero, or else 0."""
        values = (by_name.get(name) for name in names)
        return next((value for value in values if isinstance(value, int | float) and 0 < value < math.inf), 0)

    saved = next((by_name[name] for name in ("hChannels.channelSave", "channelsSave") if name in by_name), 1)
    channels = int(number("acq.numberOfChannelsSave")) or max(np.size(saved), 1)
    averaged = int(number("hScan2D.logAverageFactor", "acqNumAveragedFrames", "acq.numAvgFramesSave")) or 1
    rate = number("hRoiManager.scanFrameRate", "scanFrameRate", "acq.frameRate")
    period = 1 / rate if rate else number("hRoiManager.scanFramePeriod", "scanFramePeriod")
    is_fast = bool(number("hFastZ.enable", "fastZEnable")) or by_name.get("hStackManager.stackMode") == "fast"
    if not by_name.get("hStackManager.enable", True):  # The other settings are then left over from an earlier stack.
        return _Scan(channels, 1, 1, 1, averaged, False, period * averaged)

    slices = (
        int(number("hStackManager.actualNumSlices", "hStackManager.numSlices", "stackNumSlices", "acq.numberOfZSlices"))
        or 1
    )
    repeats = int(number("hStackManager.framesPerSlice", "acqNumFrames", "acq.numberOfFrames")) or 1
    flyback = int(number("hFastZ.numDiscardFlybackFrames", "fastZNumDiscardFrames")) * (is_fast and slices > 1)
    cycle = max(int(number("hStackManager.numFramesPerVolumeWithFlyback")), slices * repeats + flyback)
    if slices == 1 and cycle == repeats:
        return _Scan(channels, 1, 1, 1, averaged, is_fast, period * averaged)
    if repeats % averaged or cycle % averaged:
        raise UnreadableError(
            f"ScanImage averaged {averaged} frames into each page, across slices or volumes, so no page shows one "
            "slice; save its pages as a plain stack to read them as they are"
        )
    return _Scan(channels, slices, repeats // averaged, cycle // averaged, averaged, is_fast, period * averaged)
