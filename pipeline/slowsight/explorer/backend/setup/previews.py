"""Frames from all over one file, with the subjects that a run would find in them."""

import io
import math
import threading
import uuid
from collections import OrderedDict
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from slowsight.core.errors import SettingsError
from slowsight.engines.threads import stop_if_cancelled
from slowsight.explorer.backend.setup.readings import Reading
from slowsight.explorer.backend.setup.sentences import of_file
from slowsight.readers import reading, samples
from slowsight.readers.recording import Recording
from slowsight.readers.samples import SampledFrames
from slowsight.settings.ingest import ReadSettings
from slowsight.settings.reading import Options
from slowsight.sources.errors import UnreadableError
from slowsight.sources.sources import Source
from slowsight.stages.ingest.options import for_kind
from slowsight.tracking import scene
from slowsight.tracking.subjects.planning import PLANNING, Prepared, prepare

_PLAIN_FRAMES = 12  # Of a file in which no subject is looked for.
_FEWEST_FRAMES = 4  # A video with fewer keyframes is decoded for its frames.
_LONGEST_SIDE = 1280  # Pixels.
_JPEG_QUALITY = 85
_MOST_BYTES = 64 << 20  # Of the pictures of the previews that are kept.


class Previews:
    """Makes previews, and keeps the pictures of the latest."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pictures: OrderedDict[str, dict[int, bytes]] = OrderedDict()

    def preview(self, source: Source, how: Reading, shape: tuple[int, int, int]) -> dict[str, Any]:
        """Look at a file. If its subjects cannot be found, the frames are still given, to point in."""
        options = for_kind(ReadSettings.parse(how).options(shape), source)
        source = source.with_options(options)
        try:
            with reading.opened(source) as recordings:
                sampled, found = _look(source, recordings[0])
                pixel_aspect = recordings[0].facts.get("pixel_aspect", 1)
        except UnreadableError as error:
            return _NOTHING_FOUND | {"id": "", "frames": [], "failure": of_file(str(error))}
        poses = found.pop("poses", [[] for _ in sampled.numbers])
        frames = [{"number": number, "poses": poses[index]} for index, number in enumerate(sampled.numbers)]
        preview_id = self._keep({number: _picture(sampled, index) for index, number in enumerate(sampled.numbers)})
        described = {"id": preview_id, "size": sampled.size, "pixelAspect": pixel_aspect, "frames": frames}
        return _NOTHING_FOUND | described | found

    def picture(self, preview: str, frame: int) -> bytes:
        with self._lock:
            if frame not in self._pictures.get(preview, {}):
                raise SettingsError("This preview is no longer kept. Choose the file again.")
            self._pictures.move_to_end(preview)
            return self._pictures[preview][frame]

    def _keep(self, pictures: dict[int, bytes]) -> str:
        preview_id = uuid.uuid4().hex
        with self._lock:
            self._pictures[preview_id] = pictures
            while len(self._pictures) > 1 and self._kept_bytes() > _MOST_BYTES:
                self._pictures.popitem(last=False)
        return preview_id

    def _kept_bytes(self) -> int:
        return sum(len(picture) for pictures in self._pictures.values() for picture in pictures.values())


_NOTHING_FOUND: dict[str, Any] = {"subjects": [], "found": None, "notes": [], "failure": None}


def _look(source: Source, recording: Recording) -> tuple[SampledFrames, dict[str, Any]]:
    """Return some frames, and what is found in them."""
    options = source.options
    try:
        if not options.subjects:
            return _plain_frames(recording, options), {}
        prepared = prepare(source, recording, options, stop_if_cancelled)
    except UnreadableError as error:
        whole = Options(options.size, intensity=options.intensity)
        return _frames_to_point_in(source, recording, whole), {"failure": of_file(str(error))}
    sampled = _with_enough_frames(prepared.samples, source, recording, options)
    return sampled, _subjects(prepared, sampled)


def _frames_to_point_in(source: Source, recording: Recording, options: Options) -> SampledFrames:
    sampled = samples.sample(recording, options, PLANNING.samples, stop_if_cancelled)
    return _with_enough_frames(sampled, source, recording, options)


def _with_enough_frames(
    sampled: SampledFrames, source: Source, recording: Recording, options: Options
) -> SampledFrames:
    """Return the frames in order, each once. A video's few keyframes are too few to judge by or to point in."""
    canvases = dict(zip(sampled.numbers, sampled.canvases, strict=True))
    if source.kind == "video" and len(canvases) < PLANNING.enough_samples:
        alike = replace(options, intensity=sampled.window)
        more = samples.sample(recording, alike, PLANNING.samples, stop_if_cancelled, thorough=True)
        canvases |= zip(more.numbers, more.canvases, strict=True)
    numbers = sorted(canvases)
    return SampledFrames(numbers, [canvases[number] for number in numbers], sampled.window)


def _plain_frames(recording: Recording, options: Options) -> SampledFrames:
    sampled = samples.sample(recording, options, _PLAIN_FRAMES, stop_if_cancelled)
    if len(sampled.numbers) >= _FEWEST_FRAMES:
        return sampled
    return samples.sample(recording, options, _PLAIN_FRAMES, stop_if_cancelled, thorough=True)


def _subjects(prepared: Prepared, sampled: SampledFrames) -> dict[str, Any]:
    plan = prepared.plan
    poses = scene.poses_in(prepared, sampled.numbers, sampled.canvases)
    return {
        "subjects": plan.names or plan.views,
        "poses": [[_pose(pose) for pose in frame] for frame in poses.tolist()],
        "found": float(np.mean(~np.isnan(poses[..., 0]))),
        "notes": [of_file(f"it {note}") for note in plan.notes],
    }


def _pose(pose: list[float]) -> list[float] | None:
    """Return a subject's x, y, length and axis, with 0 for what is not known, or None if it was not found."""
    if math.isnan(pose[0]):
        return None
    return [0 if math.isnan(value) else value for value in pose]


def _picture(sampled: SampledFrames, index: int) -> bytes:
    stop_if_cancelled()
    pictures, _ = scene.small_pictures([sampled.canvases[index]], _LONGEST_SIDE)
    file = io.BytesIO()
    Image.fromarray(pictures[0]).save(file, "jpeg", quality=_JPEG_QUALITY)
    return file.getvalue()
