"""How fast a tracked subject goes and turns: the parts `PACE` and `TURNING` of a frame's description."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from slowsight.core.arrays import Array
from slowsight.core.clock import SAME_TIME
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, frames_in
from slowsight.features.parts import PACE, TURNING, Part
from slowsight.features.spans import times_as_video


@dataclass(frozen=True)
class PaceRule:
    """How a track's rates are smoothed and scaled. Each scale is even below its unit, and logarithmic above it."""

    # Seconds on each side of a frame, over which the rates are averaged.
    smoothing: float = 0.1
    # Body lengths a second: the unit of the speed.
    speed: float = 0.2
    # Body lengths a second: the unit of the forward speed, and of the sideways speed to either side.
    component: float = 0.4
    # Radians a second: the unit of turning to either side.
    turning: float = 0.7
    # Body lengths or radians a second: the unit of the sideways speed and of turning, with their signs.
    signed: float = 0.5


PACES = PaceRule()


def track_parts(corpus: Corpus, frames: FrameRange) -> dict[Part, Array]:
    """Return `PACE` and `TURNING` for each frame. They are 0 in a clip that has no track."""
    reach = frames_in(frames.clip, PACES.smoothing)
    wide = frames.widened(2 * reach + 1)
    rates = ndimage.uniform_filter1d(_rates(corpus, wide), 2 * reach + 1, mode="nearest")
    forward, sideways, turning = rates[:, frames.rows_in(wide)]
    pace = [
        np.hypot(forward, sideways) / PACES.speed,
        forward / PACES.component,
        np.abs(sideways) / PACES.component,
        np.abs(turning) / PACES.turning,
    ]
    sides = [sideways / PACES.signed, turning / PACES.signed]
    return {
        PACE: np.arcsinh(np.stack(pace).T, dtype=np.float32),
        TURNING: np.arcsinh(np.stack(sides).T, dtype=np.float32),
    }


def _rates(corpus: Corpus, frames: FrameRange) -> Array:
    """Return three rows: the forward and the sideways speed in body lengths a second, and the turning in radians."""
    track = corpus.track(frames).astype(float) if frames.clip.has_track else np.zeros((len(frames), 4))
    x, y, length, heading = track.T
    # As complex numbers, a product with the conjugate of `facing` turns a step into the subject's own axes.
    position = x + 1j * y
    facing = np.exp(1j * heading)

    numbers = np.arange(len(frames))
    before = np.maximum(numbers - 1, 0)
    after = np.minimum(numbers + 1, len(frames) - 1)
    times = times_as_video(corpus, frames)
    per_second = 1 / np.maximum(times[after] - times[before], SAME_TIME)

    step = np.nan_to_num((position[after] - position[before]) * facing.conj())
    velocity = step / np.fmax(length, 1) * per_second
    turn = np.nan_to_num(np.angle(facing[after] * facing[before].conj()))
    return np.stack([velocity.real, velocity.imag, turn * per_second])
