"""A failed request, at any point and in any library's words, costs a source one night."""

import errno
import io
import itertools
import threading
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import fsspec
import h5py
import numpy as np
import pytest
import tifffile
from fsspec.implementations.memory import MemoryFileSystem
from fsspec.spec import AbstractBufferedFile
from PIL import Image

import slowsight
from footage import numbered, numbers_in, write_video
from slowsight.readers.probes import PROBES
from slowsight.readers.reading import blaming_source
from slowsight.settings.reading import Options, Subjects
from slowsight.sources import listing, sources
from slowsight.sources.discovery import discover
from slowsight.sources.errors import UnreachableError
from slowsight.sources.hashing import sampled_hash
from slowsight.stages.ingest import clip_sets, options
from slowsight.store import arrays


class CloudError(Exception):
    pass


class Cloud(MemoryFileSystem):
    protocol, store, pseudo_dirs = "cloud", {}, [""]
    reads, failing = itertools.count(), None

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("cloud://"))

    def cat_file(self, path, start=None, end=None, **_):
        if next(Cloud.reads) == Cloud.failing:
            raise CloudError("Server busy")
        return super().cat_file(path, start, end)

    def _open(self, path, mode="rb", **more):
        if mode != "rb":
            return super()._open(path, mode, **more)
        return AbstractBufferedFile(
            self, path, block_size=2048, cache_type="readahead" if ".csv" in path else "blockcache"
        )


@pytest.fixture
def cloud():
    fsspec.register_implementation("cloud", Cloud, clobber=True)
    yield Cloud()
    Cloud.store.clear()
    Cloud.failing = None


def fail_at(number):
    Cloud.reads, Cloud.failing = itertools.count(), number


def write_source(kind, folder, frames):
    folder.mkdir()
    if kind == "png":
        for number, frame in enumerate(frames):
            Image.fromarray(frame).save(folder / f"{number}.png")
    elif kind == "tif":
        with tifffile.TiffWriter(folder / "a.tif") as writer:
            for frame in frames:
                writer.write(frame, metadata=None)
    elif kind == "h5":
        with h5py.File(folder / "a.h5", "w") as file:
            file["movie"] = frames
    else:
        write_video(folder / f"a.{kind}", frames, "mjpeg", "yuvj420p")


@pytest.mark.parametrize("kind", ["mkv", "mp4", "avi", "png", "tif", "h5"])
def test_one_failed_read_never_sets_a_source_aside_or_shortens_it(kind, cloud, tmp_path, monkeypatch):
    if kind != "avi":  # The other videos are read in blocks, as large ones are.
        monkeypatch.setattr(sources, "_MOST_PREFETCHED_BYTES", 0)
    write_source(kind, tmp_path / "in", numbered(12))
    for path in (tmp_path / "in").iterdir():
        cloud.pipe_file(f"/in/{path.name}", path.read_bytes())
    fail_at(None)
    slowsight.open(tmp_path / "whole").ingest("cloud://in", size=32)
    reads, failures = next(Cloud.reads), 0
    for number in np.unique(np.linspace(0, reads - 1, 8).astype(int)):
        store = slowsight.open(tmp_path / str(number))
        fail_at(number)
        with suppress(slowsight.FootageError):  # An HDF5 file that cannot be looked into is left for the next run.
            failures += len(store.ingest("cloud://in", size=32)["failed"])
        assert not store.ingest("cloud://in", size=32)["failed"]
        (clip,) = store.status()["clips"]
        assert numbers_in(store.frames(clip["name"])) == list(range(12))
    assert failures


@pytest.mark.parametrize(("most_prefetched", "opens"), [(1 << 20, 0), (0, 1)])
def test_a_small_video_is_fetched_once_and_a_large_one_opened_once(
    most_prefetched, opens, cloud, tmp_path, monkeypatch
):
    path = write_video(tmp_path / "a.mkv", numbered(12))
    cloud.pipe_file("/a.mkv", path.read_bytes())
    opened, remote_file = [], sources.RemoteFile
    monkeypatch.setattr(sources, "RemoteFile", lambda *given: opened.append(given) or remote_file(*given))
    monkeypatch.setattr(sources, "_MOST_PREFETCHED_BYTES", most_prefetched)
    far, near = (slowsight.open(tmp_path / name, workers=2) for name in ("far", "near"))
    fail_at(None)
    far.ingest("cloud://a.mkv", size=32)
    near.ingest(path, size=32)
    assert len(opened) == opens
    assert opens or next(Cloud.reads) == 1
    assert far._existing().sources()[0].hash == near._existing().sources()[0].hash
    assert numbers_in(far.frames("a.mkv")) == list(range(12))


def test_a_long_video_keeps_its_finished_parts(cloud, store, tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "_SHARD_BYTES", 1 << 15)
    cloud.pipe_file("/a.mkv", write_video(tmp_path / "a.mkv", numbered(128), "mjpeg", "yuvj420p").read_bytes())
    decode, starts = clip_sets.ClipSet._decode_part, []

    def watched(self, source, span, start):
        starts.append(start)
        fail_at(0 if starts.count(64) == 1 and start == 64 else None)
        return decode(self, source, span, start)

    monkeypatch.setattr(clip_sets.ClipSet, "_decode_part", watched)
    assert "Server busy" in store.ingest("cloud://a.mkv", size=32, workers=1)["failed"][0]["reason"]
    assert store.ingest("cloud://a.mkv", size=32)["counts"]["frames_ingested"] == 128
    assert sorted(starts) == [0, 32, 64, 64, 96]


def test_a_refused_tiff_neither_stops_the_run_nor_regroups_its_sequence(cloud, store, monkeypatch):
    for number, frame in enumerate(numbered(5)):
        tifffile.imwrite(file := io.BytesIO(), frame)
        cloud.pipe_file(f"/in/{number}.tif", file.getvalue())
    with monkeypatch.context() as patch:
        patch.setattr(Cloud, "cat_file", lambda *_, **__: (_ for _ in ()).throw(PermissionError("Forbidden")))
        assert [each["source"] for each in store.ingest("cloud://in", size=32)["failed"]] == ["cloud://in/#.tif"]
    assert store.ingest("cloud://in", size=32)["counts"]["frames_ingested"] == 5


def test_a_track_file_that_cannot_be_reached_has_not_changed(cloud):
    cloud.pipe_file("/a.csv", b"tracks")
    asked = Options((32, 32), subjects=Subjects(tracks="cloud://a.csv"))
    source = sources.Source("/a.mp4", "a.mp4", "video", 1, 0, options=asked)
    found = options.with_track_file(source, None, {})
    fail_at(0)
    record = SimpleNamespace(options=found.recorded() | {"tracks_stamp": "earlier"})
    assert options.with_track_file(source, record, {}).subjects.tracks_hash == found.subjects.tracks_hash != ""


def test_a_web_server_that_ignores_ranges(tmp_path):
    pytest.importorskip("aiohttp")
    for name, size in (("small.mp4", 4_700_000), ("large.mp4", 12_000_000)):
        (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(size))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        small, large = (
            discover(f"http://127.0.0.1:{server.server_port}/{n}.mp4", PROBES)[0] for n in ("small", "large")
        )
        assert sampled_hash(small) == sampled_hash(discover(str(tmp_path / "small.mp4"), PROBES)[0])
        with pytest.raises(UnreachableError, match="range requests"):
            sampled_hash(large)
        server.shutdown()


def test_a_disk_error_in_a_local_sequence_is_tried_again(store, tmp_path, monkeypatch):
    class Failing(io.BytesIO):
        def read(self, *_):
            raise OSError(errno.EIO, "Input/output error")

    write_source("png", tmp_path / "in", numbered(12))
    with monkeypatch.context() as patch:
        opening = sources.Source.open
        patch.setattr(sources.Source, "open", lambda s, name: Failing() if name == "7.png" else opening(s, name))
        assert store.ingest(tmp_path / "in", size=32)["failed"]
    assert store.ingest(tmp_path / "in", size=32)["counts"]["frames_ingested"] == 12


@pytest.mark.parametrize("module", ["gcsfs.retry", "azure.core.exceptions", "botocore.exceptions", None])
def test_the_errors_of_each_cloud_may_pass(module):
    error = type("Error", (Exception,), {"__module__": module})() if module else OSError(errno.EREMOTEIO, "500")
    with pytest.raises(UnreachableError), blaming_source():
        raise error


@pytest.mark.parametrize("key", ["LastModified", "last_modified", "updated", "mtime"])
def test_each_cloud_has_its_own_word_for_the_time(key):
    when = datetime(2024, 5, 1, tzinfo=UTC)
    assert listing.entry_of({"type": "file", "size": 1, key: when}).modified == when.timestamp()
