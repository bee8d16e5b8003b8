"""Ingest of one video beside FFmpeg, and what ``decode: fast`` saves and costs."""

import subprocess
from itertools import count
from pathlib import Path
from typing import Any

import av
import numpy as np
import pandas as pd

import slowsight
from benchmarks.answers import traced
from benchmarks.common import command, data, in_turn, markdown, missed, one_core, scratch, spread
from benchmarks.events import found_and_false

_THINNED = ("sleap_flies_clip.mp4", "dlc_openfield_mouse.mp4", "opencv_box.mp4")
_WAYS = ("exact", "fast")


def repeated(source: Path, path: Path, times: int) -> Path:
    """The same packets over and over."""
    with av.open(str(path), "w") as output:
        stream = None
        for turn in range(times):
            with av.open(str(source)) as container:
                stream = stream or output.add_stream_from_template(container.streams.video[0])
                shift = turn * container.streams.video[0].duration
                for packet in (packet for packet in container.demux(video=0) if packet.size):
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    output.mux(packet)
    return path


def one_video() -> str:
    runs = []
    with scratch() as folder:
        video = repeated(data() / "video" / "sleap_flies_120s.mp4", folder / "flies.mp4", 2)
        ffmpeg = ["ffmpeg", "-nostdin", "-v", "error", "-i", str(video), "-f", "null", "-"]
        theirs, whole = in_turn(
            lambda: subprocess.run(ffmpeg, check=True),
            lambda: runs.append(command("ingest", video, "--store", folder / str(len(runs)))),
            repeats=4,
        )
    stage = min(run.output["timings"]["ingest"] for run in runs)
    rows = [
        ["`ffmpeg -f null`", f"{theirs:.1f}", "1.00"],
        ["`slowsight ingest`", f"{whole:.1f}", f"{whole / theirs:.2f}{missed(whole / theirs > 1.1)}"],
        ["Of which the stage", f"{stage:.1f}", f"{stage / theirs:.2f}"],
    ]
    return markdown(["", "s", "Times `ffmpeg`"], rows)


def _is_h264(path: Path) -> bool:
    with av.open(str(path)) as container:
        return container.streams.video[0].codec_context.name == "h264"


def _compared(folder: Path, paths: list[Path], target: float, **settings: Any) -> list[str]:
    stores, numbers = {}, count()

    def ingest(way: str) -> None:
        stores[way] = slowsight.open(folder / str(next(numbers)), workers=1, progress=False)
        stores[way].ingest(paths, decode=way, **settings)

    with one_core():
        exact, fast = in_turn(*(lambda way=way: ingest(way) for way in _WAYS), repeats=3)
    pairs = [[stores[way].frames(path.name).load() for way in _WAYS] for path in paths]
    errors = [float(np.abs(a.values - b.values.astype(int)).mean()) for a, b in pairs if a.time.equals(b.time)]
    return [
        *(f"{exact:.1f}", f"{fast:.1f}", f"{exact / fast:.2f}", f"{target:g}{missed(exact / fast < target)}"),
        *(f"{len(errors)} of {len(paths)}", f"{np.mean(errors):.2f}", f"{max(errors):.2f}"),
    ]


def fast() -> str:
    videos = data() / "video"
    with scratch() as folder:
        every = _compared(folder / "every", list(filter(_is_h264, sorted(videos.iterdir()))), 1.25)
        thinned = _compared(folder / "thinned", [videos / name for name in _THINNED], 2, fps=5)
    header = ["", "Exact, s", "Fast, s", "Times as fast", "Target", "Clips with the same times"]
    return markdown(
        [*header, "Mean error, grey levels", "In the worst clip"],
        [["Every frame of the H.264 clips", *every], ["`fps: 5`, three clips", *thinned]],
    )


def fast_events() -> str:
    truth, rows = pd.read_csv(data() / "events.tsv", sep="\t"), []
    for way in _WAYS:
        with scratch() as folder:
            store = slowsight.open(folder, progress=False)
            store.ingest([data() / "video" / name for name in sorted(set(truth["clip"]))], decode=way)
            right, false = found_and_false(store.events(), truth)
        rows.append([f"`decode: {way}`", f"{right} of {len(truth)}", false])
    return markdown(["", "Events found", "False"], rows)


def fast_tracing() -> str:
    rows = [[edit, *(spread([row[n] for row in trials]) for n in (0, 3))] for edit, trials in traced("fast").items()]
    return markdown(["Edit", "Right clip, %", "Within 0.5 s, %"], rows)
