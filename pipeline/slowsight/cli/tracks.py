"""What a run and `status` say of how good the tracks are."""

import math
from collections.abc import Sequence

from slowsight.cli.printing import Data
from slowsight.core.text import count, escaped


def percent_found(found: int, frames: int) -> str:
    """Return a share that is rounded down, so that 100% means every frame."""
    return f"{math.floor(1000 * found / frames) / 10:g}%"


def percent_doubted(doubted: int, frames: int) -> str:
    """Return a share that is rounded up, so that 0% means no frame."""
    return f"{math.ceil(1000 * doubted / frames) / 10:g}%"


def describe_tracks(tracks: Sequence[Data]) -> str:
    """Return a paragraph on some tracks, each of which is a `TrackQuality`."""
    rated = [track for track in tracks if track["doubted"] is not None]
    if not rated:
        return ""
    frames = sum(track["frames"] for track in rated)
    found = sum(track["found"] for track in rated)
    doubted = sum(track["doubted"] for track in rated)
    text = f"{count(len(rated), 'track')}: found in {percent_found(found, frames)} of the frames"
    if not doubted:
        return f"{text}, with no sign of an error. `slowsight track CLIP --picture path.png` draws a path to check."
    text += f", and in doubt in {percent_doubted(doubted, frames)}."
    if len(rated) > 1:
        worst = max(rated, key=lambda track: track["doubted"] / track["frames"])
        text += f" The worst is {escaped(worst['clip'])}, with {percent_doubted(worst['doubted'], worst['frames'])}."
    return f"{text} `slowsight doubts` lists the stretches to check."
