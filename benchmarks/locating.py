"""Edited excerpts and shared stretches of the real clips, beside a perceptual hash."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import combinations, cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import slowsight
from benchmarks import edits, figures, montages, pdq
from benchmarks.common import command, data, markdown, missed, scratch, spread, timed
from benchmarks.edits import EDITS, Video
from benchmarks.pdq import Hashes

_TRIES, _ABSENT, _SECONDS = 20, 100, 3
_OVERLAP_SEEDS = 0, 10, 11  # The method was adjusted on seeds 1 to 5.
_STORED_SHARE = 0.6  # Of a long clip, when the rest is to be other footage from the same camera.


def _videos() -> dict[str, Video]:
    return {path.name: Video.read(path) for path in sorted((data() / "video").iterdir())}


def starts_in(videos: dict[str, Video], rng: np.random.Generator, after: float = 0) -> Iterator[tuple[str, float]]:
    """From each clip in turn, a stretch in which something moves."""
    for name, video in cycle(videos.items()):
        first, last = after * video.seconds[-1], video.seconds[-1] - _SECONDS
        starts = rng.uniform(first, last, 20) if first < last else []
        yield from islice(((name, start) for start in starts if video.moves(start, _SECONDS)), 1)


def rows_for(store: slowsight.Store, path: Path, **more: object) -> pd.DataFrame:
    with suppress(slowsight.FootageError):
        return store.locate(path, **more)
    return pd.DataFrame()


def is_placed(found: pd.DataFrame, clip: str, second: float) -> bool:
    """Whether the first row puts an excerpt's start within half a second."""
    if not len(found) or found["clip"][0] != clip:
        return False
    return bool(abs(found.start[0] - found.query_start[0] * found.speed[0] - second) <= 0.5)


def excerpts() -> str:
    videos, rng, rows, times = _videos(), np.random.default_rng(0), [], []
    hashes, starts = {name: Hashes.of(video) for name, video in videos.items()}, starts_in(videos, rng)
    with scratch() as folder:
        (store := slowsight.open(folder / "lab", progress=False)).run(data() / "video", report=False)
        for edit in (*EDITS, "three at once"):
            placed = []
            for name, start in islice(starts, _TRIES * (1 if edit in EDITS else 2)):
                chosen = [edit] if edit in EDITS else rng.choice(EDITS, 3, replace=False)
                path = edits.excerpt(folder / "query.mp4", videos[name], start, _SECONDS, chosen, rng)
                found, ours = timed(lambda path=path: rows_for(store, path))
                (_, clip, second), theirs = timed(lambda path=path: pdq.locate(Hashes.of(Video.read(path)), hashes))
                placed.append((is_placed(found, name, start), clip == name and abs(second - start) <= 0.5))
                times.append((ours, theirs))
            ours, theirs = 100 * np.mean(placed, axis=0)
            rows.append(
                [f"Placed, %: {edit}", f"{ours:.0f}{missed(ours < (95 if edit in EDITS else 90))}", f"{theirs:.0f}"]
            )

        long = {name: video for name, video in videos.items() if video.seconds[-1] > 10}
        ends = {name: _STORED_SHARE * video.seconds[-1] - 0.5 for name, video in long.items()}
        early = {name: hashes[name].until(end) for name, end in ends.items()}
        false = np.zeros(2, int)
        for name, start in islice(starts_in(long, rng, _STORED_SHARE), _ABSENT):
            path = edits.excerpt(folder / "query.mp4", videos[name], start, _SECONDS, [rng.choice(EDITS)], rng)
            found = rows_for(store, path, within=[f"{name}@0-{end:.2f}" for name, end in ends.items()])
            false += len(found), pdq.locate(Hashes.of(Video.read(path)), early)[0] <= pdq.SAME_BITS
    rows.append([f"Rows for {_ABSENT} absent excerpts", f"{false[0]}{missed(false[0] > 1)}", false[1]])
    ours, theirs = np.mean(times, axis=0)
    rows.append(["Seconds for a query", f"{ours:.3f}", f"{theirs:.3f}"])
    rows.append(["Times as long", f"{ours / theirs:.2f}{missed(ours / theirs > 1.5)}", ""])
    return markdown(["", "slowsight", "PDQ"], rows)


def _re_edits(folder: Path, videos: dict[str, Video], seed: int = 0) -> list[tuple]:
    """Write videos of black and then three excerpts, none used twice. Return where each excerpt is in both."""
    rng, truth = np.random.default_rng(seed), []
    starts = starts_in(videos, rng)
    for number in range(12):
        frames, name = [np.zeros((240, 320), np.uint8)] * 25, f"edit{number}.mp4"
        while len(truth) < 3 * number + 3:
            source, start = next(starts)
            if not any(row[3] == source and abs(row[4] - start) < _SECONDS + 1 for row in truth):
                piece = edits.retouched(videos[source].shown(start, _SECONDS, 25), [rng.choice(EDITS[:7])], rng)
                truth.append((name, len(frames) / 25, len(frames) / 25 + _SECONDS, source, start, start + _SECONDS))
                frames += [np.asarray(Image.fromarray(each).resize((320, 240))) for each in piece]
        edits.write(folder / name, frames, 25, 26)
    return truth


def _precision_and_recall(found: list[tuple], truth: list[tuple]) -> list[float]:
    def alike(a: tuple, b: tuple) -> bool:
        return a[::3] == b[::3] and all(abs(a[n] - b[n]) <= 0.5 for n in (1, 2, 4, 5))

    right = sum(any(alike(row, each) or alike(row, each[3:] + each[:3]) for each in found) for row in truth)
    return [right / max(len(found), 1), right / len(truth)]


def _overlaps_of(videos: dict[str, Video], seed: int) -> list[list[float]]:
    """Precision, recall and seconds: ours, and then the peer's."""
    with scratch() as folder:
        (folder / "edits").mkdir()
        truth = _re_edits(folder / "edits", videos, seed)
        (store := slowsight.open(folder / "lab", progress=False)).run(
            [data() / "video", folder / "edits"], report=False
        )
        table, ours = timed(store.overlaps)
        videos = videos | {path.name: Video.read(path) for path in (folder / "edits").iterdir()}
    hashes = {name: Hashes.of(video) for name, video in videos.items()}
    pairs = [sorted(pair, key=lambda name: len(hashes[name].good)) for pair in combinations(hashes, 2)]
    peer, theirs = timed(lambda: [(a, *x[:2], b, *x[2:]) for a, b in pairs for x in pdq.overlaps(hashes[a], hashes[b])])
    found = list(
        table[["clip", "start", "end", "other", "other_start", "other_end"]].itertuples(index=False, name=None)
    )
    return [[*_precision_and_recall(own, truth), seconds] for own, seconds in ((found, ours), (peer, theirs))]


def overlaps() -> str:
    videos, rows = _videos(), []
    figures_by_method = np.transpose([_overlaps_of(videos, seed) for seed in _OVERLAP_SEEDS], (1, 2, 0))
    for name, (*shares, seconds) in zip(("slowsight", "PDQ"), figures_by_method, strict=True):
        cells = (spread(each, 2) + missed(name == "slowsight" and each.mean() < 0.95) for each in shares)
        rows.append([name, *cells, f"{seconds.mean():.1f}"])
    return markdown(["Method", "Precision", "Recall", "Seconds"], rows)


def _with_and_without_index(store: slowsight.Store, queries: list[tuple[Path, str, float]]) -> Iterator[list[str]]:
    absent = sorted((data() / "actions").glob("*.mp4"))[::9]
    for exact in (True, False):
        runs = [timed(partial(rows_for, store, path, exact=exact)) for path, _, _ in queries]
        placed = sum(is_placed(found, *query[1:]) for (found, _), query in zip(runs, queries, strict=True))
        vain = np.median([timed(partial(rows_for, store, path, exact=exact))[1] for path in absent])
        shared, seconds = timed(partial(store.overlaps, within=["edit0.mp4", "edit1.mp4"], exact=exact))
        locating = f"{placed} of {len(queries)}", f"{np.median([each for _, each in runs]):.2f}", f"{vain:.2f}"
        yield ["Exact" if exact else "Indexed", *locating, str(len(shared)), f"{seconds:.1f}"]


def indexed_excerpts() -> str:
    videos, rng, rows = _videos(), np.random.default_rng(0), []
    objects = list(np.load(data() / "coil100_gray64.npz")["frames"])
    with scratch() as folder:
        (folder / "edits").mkdir()
        _re_edits(folder / "edits", videos)
        queries = [
            (edits.excerpt(folder / f"{n}.mp4", videos[name], start, _SECONDS, [EDITS[n % 10]], rng), name, start)
            for n, (name, start) in enumerate(islice(starts_in(videos, rng), 30))
        ]
        store = slowsight.open(folder / "lab", progress=False)
        store.run(data() / "video", size=montages.SIDE, report=False)
        store.ingest({f"other{n}": montages.montage(n, 20_000, objects) for n in range(50)}, fps=25)
        store.ingest([folder / "edits" / "edit0.mp4", folder / "edits" / "edit1.mp4"])
        for fitted, refit in (("The 19 clips", False), ("Everything", True)):
            store.run(refit=refit, report=False, index=True)
            rows += [[fitted, *row] for row in _with_and_without_index(store, queries)]
    header = ["Fitted on", "Way", "Placed", "`locate`, s", "In vain, s", "Overlaps found", "`overlaps`, s"]
    return markdown(header, rows)


def many_overlaps() -> str:
    rows = []
    with scratch() as folder:
        store = slowsight.open(folder, progress=False)
        for count in (30, 300):
            clips = {f"clip{n}": figures.acting(figures.ACTIONS[n % 11], n, 3) for n in range(count * 9 // 10)}
            copies = {f"copy{n}": clips[f"clip{n}"][10:, :, ::-1] for n in range(count // 10)}
            store.run(clips | copies, size=32, fps=25, report=False)
            found, seconds, peak = min((command("overlaps", "--store", folder) for _ in range(2)), key=lambda x: x[1])
            right = sum(row["clip"][4:] == row["other"][4:] for row in found["bouts"])
            rows.append([count, f"{right} of {len(copies)}", len(found["bouts"]) - right, seconds, peak / 1e6])
    slower, larger = np.divide(rows[1][3:], rows[0][3:])
    rows = [[*row[:3], f"{row[3]:.1f}", f"{row[4]:.0f}"] for row in rows]
    rows.append(["Times", "", "", f"{slower:.1f}{missed(slower > 15)}", f"{larger:.2f}{missed(larger > 2)}"])
    return markdown(["Clips", "Copies found", "False", "Seconds", "Peak memory, MB"], rows)
