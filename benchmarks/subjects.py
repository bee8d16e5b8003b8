"""Followed subjects against SLEAP's tracks, and what cutting out subjects and regions costs."""

from itertools import count
from pathlib import Path

import numpy as np

import slowsight
from benchmarks.common import command, data, in_turn, markdown, missed, one_core, scratch
from benchmarks.decoding import repeated
from benchmarks.speed import decode
from slowsight.core.arrays import Array

FLIES = {"sleap_flies_clip.mp4": 95, "sleap_flies_120s.mp4": 90}
_WELLS = {
    f"{row}{column + 1}": [256 * n, 170 * column, 256, 170] for n, row in enumerate("ABCD") for column in range(6)
}


def sleap_points(name: str) -> dict[str, Array]:
    """Each node as x + iy, by frame and fly."""
    tracks = np.load(data() / "tracks" / Path(name).with_suffix(".npz"))
    return dict(zip(tracks["nodes"], np.moveaxis(tracks["xy"] @ [1, 1j], 2, 0), strict=True))


def fly_of(store: slowsight.Store, clip: str) -> int:
    """The one fly of SLEAP's that is nearest to a track over the whole clip."""
    track, thorax = store.track(clip), sleap_points(clip.partition(":")[0])["thorax"]
    return int(np.nanmean(np.abs(thorax - (track.x + 1j * track.y).to_numpy()[:, None]), axis=0).argmin())


def following() -> str:
    rows = []
    for name, wanted in FLIES.items():
        nodes, near, aligned, changes = sleap_points(name), [], [], 0
        with scratch() as folder:
            (store := slowsight.open(folder)).ingest(data() / "video" / name, follow=2)
            for clip in store.clips:
                track, fly = store.track(clip), fly_of(store, clip)
                head, thorax, abdomen = (nodes[node][:, fly] for node in ("head", "thorax", "abdomen"))
                distances = np.abs(nodes["thorax"] - (track.x + 1j * track.y).to_numpy()[:, None])
                near.append((distances[:, fly] < np.nanmedian(np.abs(head - abdomen)) / 4)[~np.isnan(thorax)])
                turns = np.angle(np.exp(1j * track.heading.to_numpy()) * np.conj(head - thorax), deg=True)
                aligned.append((np.abs(turns) < 20)[~np.isnan(head + thorax)])
                changes += np.count_nonzero(np.diff(distances[~np.isnan(distances).any(axis=1)].argmin(axis=1)))
        centres, headings = (100 * np.concatenate(each).mean() for each in (near, aligned))
        cells = f"{centres:.1f}{missed(centres < 98)}", f"{headings:.1f}{missed(headings < wanted)}"
        rows.append([f"`{name}`", *cells, f"{changes}{missed(changes > 0)}"])
    return markdown(
        ["Clip", "Centre within a quarter of a body, %", "Heading within 20°, %", "Changes of identity"], rows
    )


def cutting() -> str:
    path, numbers, rows = data() / "video" / "sleap_flies_clip.mp4", count(), []
    ways = {"`follow: 2`": {"follow": 2}, "24 regions": {"regions": _WELLS}}
    with scratch() as folder:
        longer = repeated(path, folder / "long.mp4", 10)
        for title, settings in ways.items():

            def ingest(settings: dict = settings) -> None:
                slowsight.open(folder / str(next(numbers)), workers=1).ingest(path, **settings)

            with one_core():
                ours, bare = in_turn(ingest, lambda: decode([path], False), repeats=4)
            regions = [f"--regions={name}={','.join(map(str, box))}" for name, box in _WELLS.items()]
            flags = ["--workers", 1, *(["--follow", 2] if "follow" in settings else regions)]
            short, long = (
                command("ingest", each, "--store", folder / str(next(numbers)), *flags) for each in (path, longer)
            )
            growth = long.peak / short.peak
            speeds = f"{1500 / ours:,.0f}", f"{1500 / bare:,.0f}", f"{bare / ours:.2f}{missed(bare / ours < 0.6)}"
            rows.append([title, *speeds, f"{short.peak / 1e6:.0f}", f"{growth:.2f}{missed(growth > 1.25)}"])
    header = ["Ingest with", "Frames/s", "PyAV, decoding only", "Ratio", "Peak memory, MB", "Ten times as long, times"]
    return markdown(header, rows)
