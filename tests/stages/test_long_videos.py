"""A long video is decoded in parts, and gives exactly the frames of one decode."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import zarr

import slowsight
from footage import drifting, numbered, numbers_in, write_video
from slowsight.engines.threads import Threads
from slowsight.readers import reading
from slowsight.readers.probes import PROBES
from slowsight.readers.recording import Workload
from slowsight.readers.video import spans
from slowsight.sources.discovery import discover
from slowsight.stages.ingest import sharing
from slowsight.stages.ingest.clip_sets import ClipSet
from slowsight.stages.ingest.queueing import longest_first

FOOTAGE = np.concatenate([numbered(230), drifting(0, 230, (32, 32))], axis=1)


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Ingest with shards of 32 frames. Returns the frames, the clip's record, and the spans that were decoded."""
    monkeypatch.setattr("slowsight.store.arrays._SHARD_BYTES", 1 << 16)
    decoded, recording = [], spans.recording
    monkeypatch.setattr(spans, "recording", lambda source, span: decoded.append(span) or recording(source, span))

    def ingest(path, name, divide=spans.divide, **settings):
        decoded.clear()
        with monkeypatch.context() as patch:
            patch.setattr(spans, "divide", divide)
            store = slowsight.open(tmp_path / name, workers=1)
            store.ingest(path, size=(64, 32), **settings)
        (clip,) = store._existing().sources()[0].clips
        assert not list((tmp_path / name).glob("checkpoints/*"))
        return store.frames(clip.name).load(), clip.model_dump(exclude={"version"}), list(decoded)

    return ingest


def sequential(*_):
    return []


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"g": "12", "bf": "3"}),
        ("open.mkv", "libx264", {"x264-params": "keyint=15:open-gop=1"}),
        ("a.ts", "libx264", {"g": "10"}),
        ("a.mov", "libx265", {"x265-params": "keyint=20:min-keyint=20:log-level=none"}),
        ("a.webm", "libvpx-vp9", {"g": "20"}),
        ("a.avi", "mpeg4", {"g": "12"}),
    ],
)
@pytest.mark.parametrize("fps", [None, 11])
def test_parts_give_the_frames_of_one_decode(name, codec, options, fps, read, tmp_path, monkeypatch):
    path = write_video(tmp_path / name, FOOTAGE, codec, options=options)
    whole, expected, _ = read(path, "whole", sequential, fps=fps)
    monkeypatch.delattr(ClipSet, "write_whole")
    frames, record, decoded = read(path, "parts", fps=fps)
    assert (len(decoded), record) == (-(-len(whole) // 32), expected)
    assert frames.identical(whole)
    assert fps or numbers_in(frames[:, :32]) == list(range(230))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("shuffled.avi", {"g": "12", "bf": "3"}),
        ("one_key.mp4", {"x264-params": "keyint=infinite:scenecut=0"}),
        ("refresh.mkv", {"x264-params": "keyint=20:intra-refresh=1"}),
    ],
)
def test_videos_that_cannot_be_divided_are_read_in_one_piece(name, options, read, tmp_path):
    path = write_video(tmp_path / name, FOOTAGE, "libx264", options=options)
    assert read(path, "tried")[0].identical(read(path, "whole", sequential)[0])


def test_a_seek_that_lands_late_is_caught(read, tmp_path):
    def overshooting(*given, divide=spans.divide):
        found = divide(*given)
        return [*found[:2], replace(found[2], seek=found[3].seek), *found[3:]]

    path = write_video(tmp_path / "a.mp4", FOOTAGE, "libx264", options={"g": "12"})
    assert numbers_in(read(path, "lab", overshooting)[0][:, :32]) == list(range(230))


def test_a_part_whose_pixels_differ_is_caught(read, tmp_path, monkeypatch):
    path, original = write_video(tmp_path / "a.mkv", FOOTAGE, options={"g": "1"}), reading.frames

    def garbled(recording, *given):
        for number, (time, views) in enumerate(original(recording, *given)):
            yield time, [views[0] ^ np.uint8(number == 0 and time > 4)]

    monkeypatch.setattr(reading, "frames", garbled)
    frames, _, decoded = read(path, "lab")
    assert decoded
    np.testing.assert_array_equal(frames[..., 0], FOOTAGE)


def test_an_interrupted_video_resumes_part_by_part(read, tmp_path, monkeypatch):
    path, write, written = (
        write_video(tmp_path / "a.mp4", FOOTAGE, "libx264", options={"g": "12"}),
        ClipSet.write_part,
        [],
    )

    def interrupted(*given, **more):
        if len(written) == 5:
            raise KeyboardInterrupt
        written.append(write(*given, **more))
        return written[-1]

    with monkeypatch.context() as patch:
        patch.setattr(ClipSet, "write_part", interrupted)
        with pytest.raises(KeyboardInterrupt):
            read(path, "lab")
    frames, _, decoded = read(path, "lab")
    assert len(decoded) == 3
    assert frames.identical(read(path, "whole", sequential)[0])


@pytest.mark.parametrize(
    ("frames", "pixels", "cores", "parts"),
    [
        (6000, 1280 * 720, 2, 2),
        (18_000, 1280 * 720, 2, 6),
        (1800, 1920 * 1080, 16, 4),  # More would spend their time on getting to their first frames.
        (6000, 160 * 120, 2, 2),  # Two full shards. It is too little work to share.
        (100_000, 1280 * 720, 2, 25),
    ],
)
def test_how_many_parts_cores_get(frames, pixels, cores, parts):
    part_frames = sharing.even_part_frames(Workload(frames, frames, pixels), cores, 4096, 64)
    assert (np.ceil(frames / part_frames), part_frames % 64) == (parts, 0)


def test_the_video_with_most_pixels_is_read_first(tmp_path):
    write_video(tmp_path / "busy.mkv", np.random.default_rng(0).integers(256, size=(20, 32, 32), dtype=np.uint8))
    write_video(tmp_path / "still.mp4", np.zeros((40, 128, 128), np.uint8), "libx264")
    (tmp_path / "broken.mp4").write_bytes(b"no video")
    jobs = [SimpleNamespace(source=source) for source in discover(str(tmp_path), PROBES)]
    for workers, names in ((1, "busy still broken"), (2, "still busy broken")):
        assert [job.source.name[:-4] for job in longest_first(jobs, Threads(workers))] == names.split()


def test_a_lone_video_is_shared_evenly_and_gives_the_same_frames(tmp_path, monkeypatch):
    monkeypatch.setattr(sharing, "SHARING", sharing.SharingRule(least_pixels=1, least_frames=1))
    monkeypatch.setattr("slowsight.store.arrays._CHUNK_BYTES", 1 << 14)
    monkeypatch.setattr("slowsight.engines.threads.Threads.slots", 2)
    path = write_video(tmp_path / "a.mkv", FOOTAGE, options={"g": "10"})
    store = slowsight.open(tmp_path / "lab")
    store.ingest(path, size=(64, 32))
    (folder,) = (tmp_path / "lab" / "clips").glob("*/frames")
    stored = zarr.open_array(folder, mode="r")
    assert stored.shards[0] == 120
    np.testing.assert_array_equal(stored[..., 0], FOOTAGE)

    (folder / "zarr.json").unlink()
    store.verify(repair=True)
    np.testing.assert_array_equal(store.frames("a.mkv")[..., 0], FOOTAGE)

    other = slowsight.open(tmp_path / "other")
    other.ingest([path, write_video(tmp_path / "b.mkv", FOOTAGE[::-1], options={"g": "10"})], size=(64, 32))
    assert len(list((tmp_path / "other").glob("clips/*/frames/c/*"))) == 2
