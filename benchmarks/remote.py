"""A store and its sources on MinIO, with and without 20 ms added to each round trip."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from benchmarks import corpora
from benchmarks.common import command, data, markdown, missed, scratch
from services import Proxy, make_bucket, minio

_DELAY = 0.02
_MOST_IN_TURN = 200  # For a fit and for a report.


@contextmanager
def _served() -> Iterator[tuple[Proxy, Any]]:
    if not shutil.which("minio"):
        sys.exit("This benchmark needs minio on the PATH. conda-forge has it as minio-server.")
    with scratch() as folder, minio(folder) as (proxy, environment):
        os.environ.update(environment)
        yield proxy, make_bucket()


def delay() -> str:
    seconds: dict[str, list[float]] = {"ingest": [], "embed": []}
    with _served() as (proxy, fs):
        fs.put(str(data() / "video"), "bucket/video", recursive=True)
        for added in (0, _DELAY):
            store = ("--store", f"s3://bucket/{added}")
            proxy.reset(added)
            seconds["ingest"].append(command("ingest", "s3://bucket/video", *store).output["timings"]["ingest"])
            proxy.reset()
            command("fit", "--preset", "objects", "--pairs", 2000, *store)
            proxy.reset(added)
            seconds["embed"].append(command("embed", *store).output["timings"]["embed"])
    rows = [
        [f"`{stage}`, 19 clips", f"{near:.1f}", f"{far:.1f}", f"{near / far:.2f}{missed(near / far < 0.7)}"]
        for stage, (near, far) in seconds.items()
    ]
    return markdown(["Stage", "No delay, s", "20 ms, s", "Share of the rate (target 0.7)"], rows)


def requests() -> str:
    rows = []
    with _served() as (proxy, fs), scratch() as folder:
        videos, source = corpora.short_clips(folder / "videos", 200), "s3://bucket/videos"
        fs.put(str(videos), source, recursive=True)
        lines = {
            "`ingest`": ("ingest", source, "--size", 32),
            "`fit`": ("fit", "--preset", "objects", "--pairs", 2000),
            "`embed`": ("embed",),
            "`run`, for its scores and its report": ("run", source),
            "`run`, with nothing to do": ("run", source),
            "`search`": ("search", f"{min(videos.iterdir()).name}#5"),
            "`status`": ("status",),
            "`events`, the first time": ("events",),
            "`verify`": ("verify",),
            "`prune`": ("prune",),
        }
        for name, line in lines.items():
            proxy.reset(_DELAY)
            command(*line, "--store", "s3://bucket/lab")
            is_short = name.startswith(("`fit`", "`run`, for")) and proxy.rounds > _MOST_IN_TURN
            rows.append([name, f"{len(proxy.requests):,}", f"{proxy.rounds:,}{missed(is_short)}"])
    return markdown(["Command, on 200 clips", "Requests", "In turn"], rows)
