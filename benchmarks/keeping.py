"""`align` on two passes of a corridor, `select` against SLEAP's poses, and the speed of a digest."""

import subprocess
from pathlib import Path

import av
import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin

import slowsight
from benchmarks.common import SEEDS, command, data, markdown, missed, scratch, spread, timed
from benchmarks.subjects import FLIES, fly_of, sleap_points
from slowsight.core.arrays import Array
from slowsight.questions.align.warping import best_path

_PICKED, _DRAWS = 20, 10


def _grey(name: str) -> Array:
    with av.open(str(data() / "corridor" / name)) as container:
        return np.array([frame.to_ndarray(format="gray") for frame in container.decode(video=0)])


def _centred(values: Array) -> Array:
    flat = values.reshape(len(values), -1).astype(float)
    flat -= flat.mean(axis=0)
    return flat / np.linalg.norm(flat, axis=1, keepdims=True)


def _standardised(frames: Array) -> Array:
    return (frames - frames.mean(axis=(1, 2, 3), keepdims=True)) / frames.std(axis=(1, 2, 3), keepdims=True)


def align() -> str:
    query, reference = _grey("query.mp4"), _grey("ref.mp4")
    played = np.floor(0.15 * len(query) + np.cumsum(1 + 0.6 * np.sin(np.arange(len(query)) / 9))).astype(int)
    played, scores = played[played < 0.92 * len(query)], dict[str, list[float]]()
    for seed in SEEDS:
        with scratch() as folder:
            store = slowsight.open(folder)
            store.run({"query": query[played], "ref": reference}, seed=seed, report=False)
            pixels = [_centred(_standardised(store.frames(name).values)) for name in ("query", "ref")]
            found = {
                "`align`": store.align("query", "ref").other_frame.to_numpy(),
                "The same path through standardised pixels": best_path(pixels[0] @ pixels[1].T),
                "The nearest embedding, frame by frame": pairwise_distances_argmin(
                    store.embeddings("query").values, store.embeddings("ref").values
                ),
            }
        for method, path in found.items():
            scores.setdefault(method, []).append(100 * np.mean(np.abs(path - played) <= 2))
    rows = [[name, spread(each) + missed(name == "`align`" and np.mean(each) < 88)] for name, each in scores.items()]
    return markdown(["Method", "Within 2 frames, %"], rows)


def poses(store: slowsight.Store, clip: str) -> Array:
    """SLEAP's nodes as x + iy, by frame. A followed fly's are taken from its thorax, with its head along x."""
    nodes = sleap_points(clip.partition(":")[0])
    if ":" in clip:
        own = {node: xy[:, fly_of(store, clip)] for node, xy in nodes.items()}
        turn = np.exp(-1j * np.angle(own["head"] - own["thorax"]))
        return np.column_stack([(xy - own["thorax"]) * turn for xy in own.values()])
    return np.hstack(list(nodes.values()))


def distances(points: Array, chosen: Array) -> Array:
    """From each frame to the nearest chosen one: the mean distance of the nodes that both have."""
    apart = np.ma.masked_invalid(np.abs(points[:, None] - points[chosen]))
    return apart.mean(axis=2).min(axis=1).compressed()


def compared(store: slowsight.Store, name: str) -> list[str]:
    clips = [clip for clip in store.clips if clip.partition(":")[0] == name]
    points, chosen = np.concatenate([poses(store, clip) for clip in clips]), store.select(_PICKED, within=name)
    pixels = np.concatenate([store.frames(clip).values for clip in clips]).reshape(len(points), -1).astype(np.float32)
    ours = pd.Categorical(chosen["clip"], clips).codes.astype(int) * (len(points) // len(clips)) + chosen.frame
    centres = (KMeans(_PICKED, random_state=seed).fit(pixels).cluster_centers_ for seed in range(_DRAWS))
    ways = [
        [ours.to_numpy()],
        [((np.arange(_PICKED) + (draw + 0.5) / _DRAWS) * len(points) / _PICKED).astype(int) for draw in range(_DRAWS)],
        [cdist(each, pixels).argmin(axis=1) for each in centres],
    ]
    found = [[distances(points, frames) for frames in draws] for draws in ways]
    means = [[each.mean() for each in draws] for draws in found]
    worst = [np.mean([np.quantile(each, 0.99) for each in draws]) for draws in found]
    cells = [spread(each, 2) for each in means]
    cells[0] += missed(means[0][0] >= min(np.mean(means[1]), np.mean(means[2])))
    return [*cells, " / ".join(f"{each:.1f}" for each in worst)]


def select() -> str:
    rows = []
    for title, settings in {"`follow=2`, `size=32`": {"follow": 2, "size": 32}, "Whole frames": {}}.items():
        with scratch() as folder:
            (store := slowsight.open(folder)).run([data() / "video" / name for name in FLIES], report=False, **settings)
            rows += [[f"`{name}`", title, *compared(store, name)] for name in FLIES]
    return markdown(["Clip", "Stored as", "`select`", "Evenly spaced", "K-means on pixels", "99th percentiles"], rows)


def _ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


def _ffmpeg_digest(video: Path, starts: Array, seconds: int, folder: Path) -> None:
    """Seek to each bout, write the time on it and encode it as a digest is encoded. Then join the pieces."""
    pieces = [folder / f"piece{start}.mp4" for start in starts]
    drawing = "drawtext=text='%{pts\\:hms}':fontsize=28:box=1"
    encoding = "-c:v", "libx264", "-preset", "superfast", "-crf", 23, "-bf", 0
    for start, piece in zip(starts, pieces, strict=True):
        _ffmpeg("-ss", start, "-t", seconds, "-i", video, "-vf", drawing, *encoding, piece)
    (folder / "pieces.txt").write_text("".join(f"file {piece.name}\n" for piece in pieces))
    _ffmpeg("-f", "concat", "-i", folder / "pieces.txt", "-c", "copy", "-movflags", "+faststart", folder / "peer.mp4")


def digest(counts: tuple[int, ...] = (3, 30), seconds: int = 10) -> str:
    rows = []
    with scratch() as folder:
        once, video = folder / "once.mp4", folder / "yard_20260301_220000.mp4"
        source = data() / "video" / "imageio_cockatoo.mp4"
        _ffmpeg("-i", source, "-an", "-pix_fmt", "yuv420p", "-g", 40, "-preset", "veryfast", once)
        _ffmpeg("-stream_loop", -1, "-i", once, "-t", 2 * seconds * max(counts), "-c", "copy", video)
        slowsight.open(folder / "store").ingest(video)
        for count in counts:
            starts = 2 * seconds * np.arange(count) + 1
            bouts = pd.DataFrame({"clip": video.name, "start": starts, "end": starts + seconds, "event": range(count)})
            bouts.to_csv(folder / "bouts.csv", index=False)
            ours = command("save", folder / "bouts.csv", folder / "night.mp4", "--store", folder / "store")
            _, peer = timed(lambda starts=starts: _ffmpeg_digest(video, starts, seconds, folder))
            rows.append([count, f"{count * seconds / ours.seconds:.1f}", f"{ours.seconds / peer:.2f}", ours.peak >> 20])
    return markdown(["Bouts", "Seconds of footage a second", "Time, as a multiple of FFmpeg's", "Peak MB"], rows)
