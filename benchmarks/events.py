"""Events against known answers and against the clock, beside DVR-Scan."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import ndimage
from sklearn.metrics import roc_auc_score

import slowsight
from benchmarks import surveillance, troubled_cameras
from benchmarks.common import command, data, in_turn, markdown, missed, scratch
from slowsight.core.arrays import Array
from slowsight.core.intervals import Intervals

Spans = Sequence[Sequence[float]]

_HALL = "intel_one-by-one-person-detection.mp4"
_HOUR_SEEDS = (10, 11, 12)
# The method was developed on lower seeds than these.
_NEW_HOUR_SEEDS = (20, 21, 22)
_TROUBLE_SEEDS = (30, 31)
# DVR-Scan needs an OpenCV of its own, which would overwrite the one that other peers use. So it lies apart.
_DVR_SCAN = Path(sys.prefix) / "dvr-scan"
_PAUSE = 1.0  # Seconds without motion that end one of DVR-Scan's events, as they end one of ours.
_QUICK_H264 = ("-c:v", "libx264", "-preset", "veryfast", "-pix_fmt", "yuv420p")


class Recording(NamedTuple):
    """The consecutive files of one camera, and its true events in seconds from the start of the first."""

    files: list[Path]
    truth: Spans


def _matched(truth: Spans, found: Spans) -> Array:
    """How many true spans are found at an intersection over union of 0.5, and how many found ones are false."""
    a = np.reshape(truth, (-1, 1, 2))
    b = np.reshape(found, (1, -1, 2))
    shared = (np.minimum(a[..., 1], b[..., 1]) - np.maximum(a[..., 0], b[..., 0])).clip(0)
    right = int((2 * shared >= np.ptp(a, axis=2) + np.ptp(b, axis=2) - shared).any(axis=1).sum())
    return np.array([right, len(found) - right])


def found_and_false(found: pd.DataFrame, truth: pd.DataFrame) -> Array:
    counts = np.zeros(2, int)
    for clip, own in truth.groupby("clip"):
        counts += _matched(own[["start", "end"]].values, found[found["clip"] == clip][["start", "end"]].values)
    return counts


def _ffmpeg(*arguments: object, frames: Array | None = None) -> None:
    line = ["ffmpeg", "-v", "error", *map(str, arguments)]
    subprocess.run(line, check=True, input=b"" if frames is None else frames.tobytes())


def _ours(files: list[Path]) -> Spans:
    """The events of a store that has only these files, in seconds from the start of the first."""
    with scratch() as folder:
        store = slowsight.open(folder / "lab", progress=False)
        store.ingest(files)
        found = store.events()
        starts = {}
        elapsed = 0.0
        for file in files:
            times = store.frames(file.name).time.values
            starts[file.name] = elapsed
            elapsed += 2 * times[-1] - times[-2]
    offsets = found["clip"].map(starts).astype(float)
    by_event = found.assign(start=found.start + offsets, end=found.end + offsets).groupby("event")
    return list(zip(by_event.start.min(), by_event.end.max(), strict=True))


def _dvr_scan(files: list[Path]) -> Spans:
    """DVR-Scan's events with its default detector, without the padding that it adds."""
    inputs = [part for file in files for part in ("-i", file)]
    options = ["--scan-only", "--quiet", "--time-before-event", "0s", "--time-post-event", f"{_PAUSE}s"]
    line = [sys.executable, "-m", "dvr_scan", *inputs, *options]
    environment = os.environ | {"PYTHONPATH": str(_DVR_SCAN)}
    printed = subprocess.run(line, check=True, capture_output=True, text=True, env=environment).stdout.strip()
    times = pd.to_timedelta(printed.split(",") if printed else []).total_seconds()
    return [(start, max(start, end - _PAUSE)) for start, end in np.reshape(times, (-1, 2))]


def _labelled(clip: str) -> Spans:
    truth = pd.read_csv(data() / "events.tsv", sep="\t")
    return list(truth[truth["clip"] == clip][["start", "end"]].values)


def _real() -> Iterator[Recording]:
    for clip in (_HALL, "intel_car-detection.mp4"):
        yield Recording([data() / "video" / clip], _labelled(clip))
    yield Recording([data() / "scenes" / "canoe.mp4"], [(839 / 25, 1086 / 25)])
    yield Recording([data() / "video" / "opencv_tree.avi"], [(23.1, 29.9)])  # From frame 53 to the end.
    yield Recording([data() / "scenes" / "brightness.avi"], [])


def _given_troubles() -> Iterator[Recording]:
    for path in sorted(data().glob("troubles/events_*/truth.json")):
        truth = json.loads(path.read_text())
        video = path.parent / truth["video"]
        yield Recording(sorted(video.iterdir()) if video.is_dir() else [video], truth["events"])


def _generated(folder: Path) -> Iterator[Recording]:
    for kind in troubled_cameras.TROUBLES:
        for seed in _TROUBLE_SEEDS:
            frames, visits = troubled_cameras.case(kind, seed)
            path = folder / f"{kind}{seed}.mp4"
            raw = ("-f", "rawvideo", "-pix_fmt", "gray", "-s", f"{frames.shape[2]}x{frames.shape[1]}")
            _ffmpeg(*raw, "-r", troubled_cameras.RATE, "-i", "-", *_QUICK_H264, path, frames=frames)
            yield Recording([path], visits)


def events() -> str:
    rows = []
    with scratch() as folder:
        sets = [
            ("Hall, cars, canoe, tree and brightness", _real(), 0.95),
            ("`troubles/events_*`", _given_troubles(), 0.9),
            ("Generated, new seeds", _generated(folder), 0.9),
        ]
        for title, generator, target in sets:
            recordings = list(generator)
            total = sum(len(truth) for _, truth in recordings)
            row = [title, str(total), str(target)]
            for method in (_ours, _dvr_scan):
                right, false = np.sum([_matched(truth, method(files)) for files, truth in recordings], axis=0)
                f1 = 2 * right / (total + right + false)
                row += [f"{f1:.2f}{missed(method is _ours and f1 < target)}", f"{total - right}, {false}"]
            rows.append(row)
    return markdown(["Footage", "Events", "Target", "F1", "Missed, false", "DVR-Scan's F1", "Missed, false"], rows)


def _cut_halls(folder: Path) -> Iterator[tuple[str, list[Path]]]:
    hall = data() / "video" / _HALL
    yield "Uncut", [hall]
    for seconds in (10, 20, 60):
        cuts = ("-force_key_frames", f"expr:gte(t,n_forced*{seconds})", "-f", "segment", "-segment_time", seconds)
        _ffmpeg("-i", hall, "-an", *_QUICK_H264, *cuts, "-reset_timestamps", 1, folder / f"by{seconds}_%03d.mp4")
        yield f"In files of {seconds} s", sorted(folder.glob(f"by{seconds}_*"))
    visits = "+".join(f"between(t,{start},{end})" for start, end in _labelled(_HALL))
    slow = ("-vf", f"select='{visits}+not(mod(n,10))'", "-fps_mode", "vfr")
    _ffmpeg("-i", hall, "-an", *slow, *_QUICK_H264, folder / "slow.mkv")
    yield "At 1 frame a second between visits", [folder / "slow.mkv"]


def cut_events() -> str:
    truth = _labelled(_HALL)
    rows = []
    with scratch() as folder:
        for title, files in _cut_halls(folder):
            found = _ours(files)
            right, false = _matched(truth, found)
            is_same = right == len(truth) and not false
            error = f"{np.abs(np.subtract(found, truth)).max():.1f}" if is_same else ""
            peer_right, peer_false = _matched(truth, _dvr_scan(files))
            rows.append([title, f"{right}, {false}{missed(not is_same)}", error, f"{peer_right}, {peer_false}"])
    return markdown(["The hall", "Found of 6, false", "Greatest error at an end, s", "DVR-Scan"], rows)


def _canoe_overlap(store: slowsight.Store) -> float:
    """The intersection over union of the strongest event's box with the true one."""
    store.ingest(data() / "scenes" / "canoe.mp4")
    event = store.events().nlargest(1, "score").iloc[0]
    truth = pd.read_csv(data() / "scenes" / "canoe_boxes.csv").set_index("frame").loc[event["frame"]]
    boxes = np.array([box[["left", "top", "width", "height"]] for box in (event, truth)], float)
    corners, sides = boxes[:, :2], boxes[:, 2:]
    shared = np.prod(np.maximum((corners + sides).min(axis=0) - corners.max(axis=0), 0))
    return float(shared / (sides.prod(axis=1).sum() - shared))


def _walkway_area(store: slowsight.Store, by: str) -> float:
    """The ROC area with which each frame's greatest score tells the frames with a cyclist or a cart."""
    store.ingest(data() / "scenes" / "walkway")
    scores = []
    is_unusual = []
    for clip, start, stop in pd.read_csv(data() / "scenes" / "walkway.csv").values:
        scores.append(store.novelty(clip, by=by).max(["y", "x"]).values)
        is_unusual.append(Intervals([(start, stop)]).contains(np.arange(len(scores[-1]))))
    return float(roc_auc_score(np.concatenate(is_unusual), np.concatenate(scores)))


def event_places() -> str:
    with scratch() as folder:
        overlap = _canoe_overlap(slowsight.open(folder / "canoe", progress=False))
        walkway = slowsight.open(folder / "walkway", progress=False)
        by_motion = _walkway_area(walkway, "motion")
        by_appearance = _walkway_area(walkway, "appearance")
    rows = [
        [
            "The canoe's box at the event's peak, intersection over union",
            f"{overlap:.2f}{missed(overlap < 0.5)}",
            "0.5",
        ],
        ["The walkway by motion, ROC area", f"{by_motion:.3f}{missed(by_motion < 0.98)}", "0.98"],
        ["The walkway by appearance, ROC area", f"{by_appearance:.3f}", ""],
    ]
    return markdown(["Measure", "Result", "Target"], rows)


def _mog2(frames: Array, history: int, threshold: int, pixels: int) -> list[tuple[int, int]]:
    """Runs of frames with enough foreground, smoothed over a second."""
    import cv2

    model = cv2.createBackgroundSubtractorMOG2(history, threshold, detectShadows=False)
    masks = (cv2.morphologyEx(model.apply(frame), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8)) for frame in frames)
    busy = np.array([np.count_nonzero(mask) >= pixels for mask in masks])
    return list(Intervals.from_mask(ndimage.median_filter(busy, surveillance.RATE)))


def _hour_counts(seeds: Sequence[int]) -> tuple[int, dict[str, Array]]:
    """The number of visits in some generated hours, and how many each method finds, and finds falsely."""
    clips = {f"hour{seed}": surveillance.hours(seed) for seed in seeds}
    with scratch() as folder:
        store = slowsight.open(folder / "lab", progress=False)
        store.ingest({name: frames for name, (frames, _) in clips.items()}, size=32, fps=surveillance.RATE)
        found = store.events().set_index("clip")[["start_frame", "stop_frame"]]
    ours = np.sum([_matched(visits, found[found.index == name].values) for name, (_, visits) in clips.items()], axis=0)
    trials = {}
    for setting in [(history, threshold, 4) for history in (100, 500, 2000, 8000) for threshold in (16, 36, 100)]:
        counts = [_matched(visits, _mog2(frames, *setting)) for frames, visits in clips.values()]
        trials[setting] = np.sum(counts, axis=0)
    best = max(trials.values(), key=lambda pair: pair[0] - pair[1])
    total = sum(len(visits) for _, visits in clips.values())
    return total, {"slowsight": ours, "MOG2, with its defaults": trials[500, 16, 4], "MOG2, the best of 12": best}


def hours() -> str:
    rows = []
    for title, seeds in (("Tuned on", _HOUR_SEEDS), ("New", _NEW_HOUR_SEEDS)):
        total, counts = _hour_counts(seeds)
        cells = [f"{total - right}, {false}" for right, false in counts.values()]
        cells[0] += missed(cells[0] != "0, 0")
        rows.append([title, total, *cells])
    return markdown(["Hours", "Visits", *counts], rows)


def _long_hall(path: Path, seconds: int, size: str, rate: int) -> None:
    """The hall, over and over, with fresh noise in every frame as a camera has."""
    filters = f"scale={size},fps={rate},noise=alls=4:allf=t"
    hall = ("-stream_loop", -1, "-i", data() / "video" / _HALL)
    _ffmpeg(*hall, "-t", seconds, "-an", "-map_metadata", -1, "-vf", filters, *_QUICK_H264, "-g", 2 * rate, path)


def event_speed(seconds: int = 600) -> str:
    with scratch() as folder:
        video = folder / "hall.mp4"
        _long_hall(video, seconds, "1280:720", 30)

        def ingest() -> None:
            shutil.rmtree(folder / "lab", ignore_errors=True)
            command("ingest", video, "--store", folder / "lab")

        decoding, ingesting, finding, peer = in_turn(
            lambda: _ffmpeg("-i", video, "-f", "null", "-"),
            ingest,
            lambda: command("events", "--store", folder / "lab"),
            lambda: _dvr_scan([video]),
            repeats=2,
        )
    ours = ingesting + finding
    rows = [
        ["`ffmpeg -f null`", f"{decoding:.1f}", "1.00"],
        ["`ingest` and `events`", f"{ours:.1f}", f"{ours / decoding:.2f}{missed(ours > 1.5 * decoding)}"],
        ["Of which `events`", f"{finding:.1f}", f"{finding / decoding:.2f}"],
        ["DVR-Scan", f"{peer:.1f}", f"{peer / decoding:.2f}"],
    ]
    return markdown(["", "s", "Times `ffmpeg`"], rows)


def _record_day(video: Path, camera: Path, day: int, files: int) -> str:
    """Give a camera a day's files of ten minutes, and return the day's interval of clock time."""
    camera.mkdir(exist_ok=True)
    times = pd.date_range(pd.Timestamp("2026-03-01") + pd.Timedelta(days=day), periods=files + 1, freq="10min")
    for time in times[:-1]:  # The comment makes each file's content its own.
        _ffmpeg("-i", video, "-c", "copy", "-metadata", f"comment={time}", camera / f"hall_{time:%Y%m%d_%H%M%S}.mp4")
    return f"{times[0]:%Y-%m-%dT%H:%M}/{times[-1]:%Y-%m-%dT%H:%M}"


def event_growth(days: int = 30, files: int = 4) -> str:
    with scratch() as folder:
        video = folder / "hall.mp4"
        camera = folder / "camera"
        _long_hall(video, 600, "320:180", 5)

        def cost_of(day: int) -> tuple[float, int]:
            interval = _record_day(video, camera, day, files)
            ingested = command("ingest", camera, "--store", folder / "lab")
            asked = command("events", "--within", interval, "--store", folder / "lab")
            return ingested.seconds + asked.seconds, max(ingested.peak, asked.peak)

        first = cost_of(0)
        for day in range(1, days):
            _record_day(video, camera, day, files)
        command("ingest", camera, "--store", folder / "lab")
        command("events", "--store", folder / "lab")
        last = cost_of(days)
    ratios = [f"{ratio:.2f}{missed(ratio > 1.25)}" for ratio in np.divide(last, first)]
    rows = [
        ["The first day", f"{first[0]:.1f}", f"{first[1] / 1e6:.0f}"],
        [f"One more after {days}", f"{last[0]:.1f}", f"{last[1] / 1e6:.0f}"],
        ["Times the first", *ratios],
    ]
    return markdown(["", "s", "Peak, MB"], rows)
