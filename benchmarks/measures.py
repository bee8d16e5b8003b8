"""`measure` on paths with known answers, beside `movement`, and on many clips."""

import itertools
import logging
from collections.abc import Callable
from pathlib import Path

import av
import numpy as np
import pandas as pd
from scipy import ndimage

import slowsight
from benchmarks.common import data, in_turn, markdown, missed, one_core, python, scratch
from slowsight.api.base import connection_of
from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.paths import path_of
from slowsight.corpus.ranges import FrameRange
from slowsight.questions.measures.animal import Animal
from slowsight.questions.measures.cohort import Cohort
from slowsight.questions.measures.occupancy import occupancy
from slowsight.questions.measures.thresholds import Thresholds
from slowsight.store.kinds import FRAMES, TRACK
from slowsight.store.records import ClipRecord

_TRUE_RATE = 600  # Paths are made at this rate, and their answers are counted there.
_SECONDS = 120
_SIDE = 400
_MIDDLE = _SIDE / 2 * (1 + 1j)
_BODY = 30
_JITTERS = (0, 0.5, 1.5)
_BOXES = {"centre": (110, 110, 290, 290), "left": (0, 0, 180, _SIDE)}
_ZONES = {name: [[x0, y0], [x1, y0], [x1, y1], [x0, y1]] for name, (x0, y0, x1, y1) in _BOXES.items()}


def _wander(times: Array, speeds: Array | float, seed: int) -> Array:
    """A walk that turns at random, about once in three body lengths, and steers away from the walls."""
    steps = np.broadcast_to(speeds, times.shape) / _TRUE_RATE
    along = np.cumsum(steps)
    pixels = int(along[-1]) + 2
    bends = ndimage.gaussian_filter1d(np.random.default_rng(seed).normal(size=pixels), _BODY / 2)
    bends /= 1.5 * _BODY * bends.std()
    route = np.empty(pixels, complex)
    place, heading = _MIDDLE, 0.0
    for number, bend in enumerate(bends):
        route[number] = place
        offset = _MIDDLE - place
        if abs(offset) > 0.3 * _SIDE and np.cos(np.angle(offset) - heading) < 0.5:
            bend = np.sign(np.sin(np.angle(offset) - heading)) / _BODY
        heading += bend
        place += np.exp(1j * heading)
    return np.interp(along, np.arange(pixels), route)


def _bursts(times: Array, speed: float, share: float, seed: int) -> Array:
    """Speeds that are 0 but for a share of the time, and take about 0.2 s to change."""
    urge = ndimage.gaussian_filter1d(np.random.default_rng(seed).normal(size=10 * _SECONDS), 6)
    is_walking = np.interp(times, np.arange(len(urge)) / 10, urge) > np.quantile(urge, 1 - share)
    return speed * ndimage.uniform_filter1d(is_walking.astype(float), _TRUE_RATE // 5).clip(0)


def _along_walls(times: Array) -> Array:
    """Round a square with rounded corners, in bursts, and now and then across it."""
    angles = np.cumsum(_bursts(times, 0.7, 0.6, 14)) / _TRUE_RATE
    radii = (np.cos(angles) ** 6 + np.sin(angles) ** 6) ** (-1 / 6)
    return _MIDDLE + (170 - 130 * np.sin(angles / 2.7) ** 8) * radii * np.exp(1j * angles)


# The smoothing and the margin were chosen on paths like the first seven, and not on the others.
_PATHS: dict[str, Callable[[Array], Array]] = {
    "Slow: 0.3 bodies a second": lambda t: _wander(t, 0.3 * _BODY, 10),
    "Walking: 2 bodies a second": lambda t: _wander(t, 2 * _BODY, 11),
    "Fast: 7 bodies a second": lambda t: _wander(t, 7 * _BODY, 12),
    "Circling at 4 radians a second": lambda t: _MIDDLE - 45 + 60 * np.exp(4j * t),
    "At rest for half the time": lambda t: _wander(t, _bursts(t, 3 * _BODY, 0.5, 13), 13),
    "Reversing at full speed, every 3 s": lambda t: _MIDDLE + 300 * (np.abs(t / 3.03 % 2 - 1) - 0.5),
    "A spiral that speeds up": lambda t: _MIDDLE + (25 + 1.2 * t) * np.exp(1j * (0.3 * t + 0.006 * t**2)),
    "Held out: loops from wall to wall": lambda t: _MIDDLE + 95 * np.exp(0.31j * t) + 70 * np.exp(-1.13j * t),
    "Held out: a figure of eight": lambda t: _MIDDLE + 160 * np.sin(0.9 * t) + 110j * np.sin(1.8 * t),
    "Held out: along the walls, with pauses": _along_walls,
    "Held out: darts, for a fifth of the time": lambda t: _wander(t, _bursts(t, 6 * _BODY, 0.2, 15), 15),
}


def _ingest(store: slowsight.Store, folder: Path, rate: int, tracks: Array, side: int = _SIDE) -> None:
    """Store tracks, as x + iy by subject and frame, with a blank video."""
    with av.open(str(folder / "blank.mp4"), "w") as output:
        stream = output.add_stream("libx264", rate=rate, options={"preset": "ultrafast"}, height=side, width=side)
        for number in range(tracks.shape[1]):
            pixels = np.full((side, side), 100 + number % 2, np.uint8)
            output.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "gray")))
        output.mux(stream.encode())
    subjects, frames = np.indices(tracks.shape).reshape(2, -1)
    columns = {"x": tracks.real.ravel(), "y": tracks.imag.ravel(), "heading": 0, "length": _BODY * side / _SIDE}
    pd.DataFrame({"frame": frames, "subject": subjects, **columns}).to_csv(folder / "blank.csv", index=False)
    store.ingest(folder / "blank.mp4", tracks="{stem}.csv", size=8)


def _jittered(path: Array, jitter: float, seed: int) -> Array:
    return path + np.random.default_rng(seed).normal(0, jitter, (len(path), 2)) @ [1, 1j]


def _seconds_in(path: Array, zone: str) -> float:
    x0, y0, x1, y1 = _BOXES[zone]
    return float(np.mean((x0 <= path.real) & (path.real <= x1) & (y0 <= path.imag) & (path.imag <= y1)) * _SECONDS)


def _worst(errors: list[float]) -> str:
    worst = 100 * max(errors, key=abs)
    return f"{worst:+.1f}{missed(abs(worst) > 2)}"


def known_paths() -> str:
    logging.getLogger("slowsight").setLevel(logging.ERROR)  # The video shows no subject, which a warning says.
    times = np.arange(_SECONDS * _TRUE_RATE) / _TRUE_RATE
    paths = {name: make(times) for name, make in _PATHS.items()}
    cells: dict[str, list[str]] = {name: [] for name in paths}
    unsmoothed: dict[str, list[float]] = {name: [] for name in paths}
    for rate in (10, 60):
        step = _TRUE_RATE // rate
        cases = list(itertools.product(paths, _JITTERS))
        tracks = np.array([_jittered(paths[name][::step], jitter, seed) for seed, (name, jitter) in enumerate(cases)])
        with scratch() as folder:
            store = slowsight.open(folder / "lab", progress=False)
            _ingest(store, folder, rate, tracks)
            store.add_zones(_ZONES)
            table = store.measure().set_index("clip").loc[[f"blank.mp4:{number}" for number in range(len(cases))]]
        for name, path in paths.items():
            is_own = [case == name for case, _ in cases]
            length = np.abs(np.diff(path[: 1 - step])).sum()
            zone_errors = [table[f"{zone}_seconds"][is_own] / _seconds_in(path, zone) - 1 for zone in _ZONES]
            cells[name] += [_worst(list(table["distance"][is_own] / length - 1)), _worst(list(pd.concat(zone_errors)))]
            unsmoothed[name] += list(np.abs(np.diff(tracks[is_own])).sum(axis=1) / length - 1)
    header = ["Path", "Distance at 10/s, %", "Zone time, %", "Distance at 60/s, %", "Zone time, %", "Unsmoothed, %"]
    return markdown(header, [[name, *cells[name], f"{100 * max(unsmoothed[name], key=abs):+,.0f}"] for name in paths])


def differences_from_movement(store: slowsight.Store, clip: str, smoothing: float) -> dict[str, float]:
    """The greatest difference in each measure, as a share of its greatest value. Both get the same smoothed track."""
    from matplotlib.figure import Figure
    from movement import kinematics, plots, roi
    from movement.io import load_poses

    corpus = Corpus(connection_of(store).existing_storage())
    record = corpus.clip(clip)
    path = path_of(corpus, record, smoothing=smoothing)
    times = corpus.times(FrameRange.whole(record))
    position = load_poses.from_numpy(path.xy[:, :, None, None]).position.assign_coords(time=times)
    row = store.measure(within=clip, smoothing=smoothing, margin=0).iloc[0]
    thresholds = Thresholds(smoothing=smoothing)
    (setting,) = Cohort(corpus, [FrameRange.whole(record)], thresholds).settings
    grid = occupancy(Animal(corpus, setting, thresholds))
    _, _, theirs = plots.plot_occupancy(position, ax=Figure().add_subplot(), bins=[grid.x_edges, grid.y_edges])
    in_zones = [roi.PolygonOfInterest(zone.points).contains_point(position).sum() for zone in setting.zones.values()]
    pairs = {
        "speed": (path.speed, kinematics.compute_speed(position).squeeze()),
        "path length": (row["distance"], kinematics.compute_path_length(position)),
        "map": (grid.seconds, theirs["h"].T / record.rate),
        "zone": (row[[f"{name}_seconds" for name in setting.zones]], np.array(in_zones) / record.rate),
    }
    differences = {}
    for name, pair in pairs.items():
        ours, others = (np.asarray(values, float) for values in pair)
        differences[name] = float(np.abs(ours - others).max() / others.max())
    return differences


def beside_movement() -> str:
    rows = []
    for name, subjects in (("dlc_openfield_mouse.mp4", 1), ("sleap_flies_clip.mp4", 2)):
        with scratch() as folder:
            store = slowsight.open(folder, progress=False)
            store.ingest(data() / "video" / name, follow=subjects)
            x, y = store.track(store.clips[0])[["x", "y"]].mean()
            store.add_zones({"corner": [[0, 0], [x + 100, 0], [x + 100, y + 100], [0, y + 100]]})
            for smoothing in (0, 1):
                found = np.max(
                    [list(differences_from_movement(store, clip, smoothing).values()) for clip in store.clips], 0
                )
                rows.append([f"`{name}`", smoothing, *(f"{each:.0e}{missed(not each < 1e-6)}" for each in found)])
    return markdown(["Clip", "`smoothing`", "Speed", "Path length", "Map of occupancy", "Time in a zone"], rows)


def _cohort(folder: Path, clips: int, seconds: int) -> slowsight.Store:
    """A store of clips at 30 frames a second, with two zones. One is ingested, and the others are copies of it."""
    folder.mkdir()
    times = np.arange(_SECONDS * _TRUE_RATE) / _TRUE_RATE
    walk = _wander(times, _bursts(times, 3 * _BODY, 0.6, 0), 0)[:: _TRUE_RATE // 30]
    path = np.resize(np.concatenate([walk, walk[::-1]]), 30 * seconds)
    store = slowsight.open(folder / "lab", progress=False, workers=1)
    _ingest(store, folder, 30, _jittered(path, 0.5, 0)[None] / 2, _SIDE // 2)
    storage = connection_of(store).existing_storage()
    (source,) = storage.sources()
    with storage.writing():
        for number in range(1, clips):
            name = f"copy{number}.mp4"
            clip = ClipRecord.model_validate(source.clips[0].model_dump() | {"name": f"{name}:0"})
            for kind in (FRAMES, TRACK):
                storage.copy_arrays(kind.of(source.clips[0]), kind.of(clip))
                storage.write_attributes(kind.of(clip), storage.attributes(kind.of(source.clips[0])))
            storage.commit_source(source.model_copy(update={"name": name, "clips": [clip]}))
    store.add_zones({"centre": {"circle": [100, 100, 45]}, "left": {"rectangle": [0, 0, 90, 200]}})
    return store


def _read_arrays(store: slowsight.Store) -> None:
    corpus = Corpus(connection_of(store).existing_storage())
    for clip in corpus.clips:
        whole = FrameRange.whole(clip)
        for read in (corpus.times, corpus.track, corpus.verdicts, corpus.pixel_change):
            read(whole)


def many_measures(clips: int = 200, seconds: int = 600) -> str:
    logging.getLogger("slowsight").setLevel(logging.ERROR)
    code = "import slowsight; slowsight.open(sys.argv[1], progress=False, workers=1).measure()"
    with scratch() as folder:
        store = _cohort(folder / "all", clips, seconds)
        _cohort(folder / "fewer", clips // 10, seconds)

        def read_tracks() -> None:
            for clip in store.clips:
                store.track(clip)

        with one_core():
            ours, tracks, arrays = in_turn(store.measure, read_tracks, lambda: _read_arrays(store), repeats=4)
        peak, smaller_peak = (python(code, folder / name / "lab").peak for name in ("all", "fewer"))
    rows = [
        ["`measure`, s", f"{ours:.2f}"],
        ["Times `track` on each clip", f"{ours / tracks:.2f}{missed(ours / tracks >= 2)}"],
        ["Times the bare reading of the stored arrays", f"{ours / arrays:.1f}{missed(ours / arrays >= 2)}"],
        ["Peak memory, MB", f"{peak / 1e6:.0f}"],
        ["Times that of a tenth of the clips", f"{peak / smaller_peak:.2f}{missed(peak / smaller_peak > 1.25)}"],
    ]
    return markdown([f"{clips} clips of {seconds / 60:g} minutes", ""], rows)
