"""What is stored, how it is read, and what happens when it is damaged or contended."""

import json
import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import zarr

import slowsight
from damage import harm
from footage import SMALL, cli, drifting, results, snapshot, write_video
from slowsight import DamagedStoreError, SettingsError, SlowKernel, StoreBusyError, StoreError
from slowsight.corpus import wall_clock
from slowsight.store import arrays, lock
from slowsight.store.files import Files
from slowsight.store.kinds import EMBEDDING
from slowsight.store.records import Pointer
from slowsight.store.shards import Reader
from slowsight.store.storage import Storage


def test_a_store_and_arrays_in_memory_give_one_model(lab, clips):
    model = SlowKernel(**SMALL).fit(clips[:4])
    np.testing.assert_array_equal(lab.embeddings("clip2.mkv"), model.transform(clips[2]))
    assert lab.model.certificate_ == model.certificate_


def test_chunk_size_changes_nothing(lab, videos, tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "_CHUNK_BYTES", 1 << 10)
    monkeypatch.setattr(arrays, "_SHARD_BYTES", 1 << 13)
    monkeypatch.setattr("slowsight.stages.embed._TASK_BYTES", 1 << 12)
    other = slowsight.open(tmp_path / "other")
    other.run(videos, size=16, **SMALL)
    assert other.model.id == lab.model.id
    clip = other.status()["clips"][1]  # Several shards, and a last chunk that is not full.
    for what, expected in (("frames", other.frames), ("embedding", other.embeddings)):
        xr.testing.assert_equal(xr.open_zarr(clip[f"{what}_path"], consolidated=False)[what], expected("clip1.mkv"))
    np.testing.assert_allclose(other.embeddings("clip1.mkv"), lab.embeddings("clip1.mkv"), atol=1e-6)


def test_plain_xarray_reads_it(lab, clips):
    clip = lab.status()["clips"][0]
    frames = xr.open_zarr(clip["frames_path"], consolidated=False).frames
    assert (frames.dims, frames.dtype) == (("time", "y", "x", "channel"), np.uint8)
    np.testing.assert_array_equal(frames[..., 0], clips[0])
    xr.testing.assert_equal(
        xr.open_zarr(clip["embedding_path"], consolidated=False).embedding, lab.embeddings("clip0.mkv")
    )


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float16", "float32", "float64"])
@pytest.mark.parametrize("rows", [1, 68, 1025, 5000])
def test_arrays_are_as_zarr_writes_them_and_hardly_padded(dtype, rows, tmp_path):
    values = np.random.default_rng(0).uniform(0, 99, (rows, 64)).astype(dtype)
    arrays.write_array(Files(tmp_path), "a", ("time", "feature"), values)
    opened = zarr.open_array(tmp_path / "a")
    np.testing.assert_array_equal(opened[:], values, strict=True)
    np.testing.assert_array_equal(Reader(Files(tmp_path), "a", "It").rows(), values, strict=True)
    assert json.loads(json.dumps(opened.metadata.to_dict())) == json.loads((tmp_path / "a/zarr.json").read_text())
    assert (tmp_path / "a/c/0/0").stat().st_size < 1.002 * values.nbytes + 50


def test_a_short_matrix_takes_one_read_whether_or_not_it_is_padded(tmp_path):
    files, values = Files(tmp_path), np.arange(600, dtype=np.float32).reshape(100, 6)
    for name, most_rows in (("fitted", 100), ("padded", 128)):
        arrays.Writer.of(files, name, ("time", "feature"), (6,), "float32", most_rows).write_all(values)
        assert arrays.read_short(files, name, 100, 24)[:2400] == values.tobytes()
        harm(tmp_path / name / "c/0/0", "a bit flipped")
        assert arrays.read_short(files, name, 100, 24) is None


def test_any_layer_stored_or_not(lab, clips, tmp_path):
    computed = lab.embeddings("clip0.mkv", layer=2)
    assert computed.dims == ("time", "y", "x", "feature")
    assert computed.chunks
    np.testing.assert_array_equal(computed, lab.model.transform(clips[0], layer=2))
    assert "Embedded 4 clips" in cli("embed", "--layer", 2, "--store", tmp_path / "lab").stdout
    xr.testing.assert_equal(lab.embeddings("clip0.mkv", layer=-2), computed)


def test_colour_and_non_square_through_the_whole_pipeline(store, tmp_path):
    for seed in range(3):
        write_video(tmp_path / "in" / f"{seed}.mkv", drifting(seed, 60, (20, 40), channels=3))
    store.run(
        tmp_path / "in", size="12x27", colour=True, **SMALL | {"layers": {"all": {"lag": "0.2s", "landmarks": 8}}}
    )
    assert store.frames("0.mkv").shape == (60, 12, 27, 3)
    assert store.model.certificate_.layers[-1].lag == 5
    np.testing.assert_array_equal(store.embeddings("0.mkv"), store.model.transform(store.frames("0.mkv")))


def test_black_frames_are_stored(store):
    store.ingest({"black": np.zeros((3000, 16, 16), np.uint8)}, size=16)
    assert not store.frames("black").values.any()


@pytest.mark.parametrize("damage", ["a bit flipped", "deleted", "emptied", "cut short"])
@pytest.mark.parametrize("what", ["frames", "embedding"])
def test_damage_is_named_found_and_rebuilt(what, damage, lab, videos, tmp_path):
    before, clip = results(lab), lab.status()["clips"][1]
    harm(next(path for path in Path(clip[f"{what}_path"], what, "c").rglob("*") if path.is_file()), damage)
    with pytest.raises(DamagedStoreError, match=r"clip1\.mkv"):
        results(lab)
    assert "clip1.mkv" in cli("verify", "--store", tmp_path / "lab", status=1).stdout
    cli("verify", "--repair", "--store", tmp_path / "lab", status=1)
    assert lab.run(videos)["counts"]["embedded"] == 1
    cli("verify", "--store", tmp_path / "lab")
    assert results(lab) == before


@pytest.mark.parametrize(
    "pattern",
    [
        "models/*/arrays.pack",
        "models/*/zarr.json",
        "records/sources/*",
        "records/current.json",
        "records/models/*",
        "clips/*/time/zarr.json",
    ],
)
def test_damaged_models_and_records_are_rebuilt(pattern, lab, videos, tmp_path):
    before = results(lab)
    harm(next((tmp_path / "lab").glob(pattern)), "cut short")
    assert lab.verify(repair=True)["damaged"]
    lab.run(videos, size=16, **SMALL)
    assert not lab.verify()["damaged"]
    assert results(lab) == before


def test_frames_swapped_between_clips_are_damage(lab):
    first, second = (Path(clip["frames_path"], "frames/c/0/0/0/0") for clip in lab.status()["clips"][:2])
    shutil.copy(first, second)
    assert [item["name"] for item in lab.verify()["damaged"]] == ["clip1.mkv"]


def test_a_folder_that_is_not_a_store_is_left_alone(videos):
    before = snapshot(videos)
    with pytest.raises(SettingsError, match="not a slowsight store"):
        slowsight.open(videos)
    assert "is a file" in cli("run", videos, "--store", videos / "clip0.mkv", status=2).stderr
    assert snapshot(videos) == before


def test_a_newer_format_is_refused(lab, tmp_path):
    (tmp_path / "lab/zarr.json").write_text(json.dumps({"attributes": {"slowsight": {"format": 3}}}))
    with pytest.raises(StoreError, match="format 3"):
        slowsight.open(tmp_path / "lab")


def test_a_second_run_is_told_who_holds_the_store_and_readers_go_on(lab, videos, tmp_path):
    with ThreadPoolExecutor() as pool:
        with Storage(tmp_path / "lab").writing():
            assert "held by process" in cli("run", videos, "--store", tmp_path / "lab", status=4).stderr
            assert len(results(lab)[1]) == 4
            assert not lab.verify()["damaged"]
            waiting = pool.submit(slowsight.open(tmp_path / "lab", wait=True).run, videos)
            time.sleep(0.3)
            assert not waiting.done()
        assert waiting.result()["outcome"] == "done"


def test_a_run_elsewhere_holds_the_store_for_its_lease_and_cannot_commit_after(lab, tmp_path, monkeypatch):
    stalled = Storage(tmp_path / "lab")
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(lock, "_pid_space", lambda: "another machine")
        holding = stalled.writing()
        holding.__enter__()
    with pytest.raises(StoreBusyError, match=r"lease ends within 1[12]\d s"):
        lab.embed()
    later = time.time() + lock.LEASE_SECONDS + 1
    monkeypatch.setattr(lock.time, "time", lambda: later)
    lab.embed()
    with pytest.raises(StoreBusyError, match=r"lease .* ran out"):
        stalled.point(Pointer(current=None))
    holding.__exit__(None, None, None)
    assert lab.model


def test_the_holder_of_a_remote_store_reads_a_record_once_and_sees_its_own_changes(tmp_path, monkeypatch):
    storage, reads, fetch = Storage(f"memory://{tmp_path}"), [], Files.open
    monkeypatch.setattr(Files, "open", lambda files, name: reads.append(name) or fetch(files, name))
    with storage.writing():
        assert [storage.pointer().current for _ in range(3)] == [None] * 3
        assert reads.count("records/current.json") == 1
        storage.point(Pointer(current="a"))
        assert storage.pointer().current == "a"
        storage.commit_run("first", {})
        assert storage.files.names("records/runs") == ["first.json"]
        storage.delete_files(["records/runs/first.json"])
        assert storage.files.names("records/runs") == []
    with (other := Storage(storage.address)).writing():
        other.point(Pointer(current="b"))
    assert storage.pointer().current == "b"


def test_open_stores_work_out_their_starts_again_only_after_a_change(lab, videos, clips, tmp_path, monkeypatch):
    other = slowsight.open(shutil.copytree(tmp_path / "lab", tmp_path / "other"))
    other.remove("clip3.mkv")
    calls, work_out = [], wall_clock._starts
    monkeypatch.setattr(wall_clock, "_starts", lambda corpus: calls.append(corpus) or work_out(corpus))
    for store in (lab, other):
        store.search("clip0.mkv#1")
    calls.clear()
    for store in (lab, other):
        assert "clock" not in store.search("clip0.mkv#1")
    assert not calls
    lab.run(write_video(videos / "hall_20260301_235900.mkv", clips[5]), report=False)
    assert "clock" in lab.search("hall_20260301_235900.mkv#1")


def test_verify_reads_a_model_once(lab, monkeypatch):
    reads, read = [], Storage.read_bundle
    monkeypatch.setattr(Storage, "read_bundle", lambda *call: reads.append(call) or read(*call))
    assert not lab.verify()["damaged"]
    assert len(reads) == 1


def test_a_lease_is_renewed(tmp_path):
    files = Files(tmp_path)
    with lock.Lock(files, lease=0.3):
        first, deadline = files.read_object("records/lock/1.json")["expires"], time.monotonic() + 30
        while files.read_object("records/lock/1.json")["expires"] == first and time.monotonic() < deadline:
            time.sleep(0.01)
        assert files.read_object("records/lock/1.json")["expires"] > first


def test_contenders_never_hold_the_lock_together(tmp_path):
    inside, start = [], threading.Barrier(6)

    def contend(_):
        start.wait()
        with lock.Lock(Files(tmp_path), wait=True) as held:
            inside.append(held)
            time.sleep(0.02)
            held.check()
            return inside.pop() is held and not inside

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(contend, range(6)))


def test_a_reader_keeps_its_version_while_a_clip_is_replaced(lab, videos, clips):
    opened = lab.frames("clip0.mkv")
    write_video(videos / "clip0.mkv", clips[5][:30])
    lab.run(videos)
    np.testing.assert_array_equal(opened[..., 0], clips[0])
    assert len(lab.frames("clip0.mkv")) == 30


def test_a_store_keeps_pairs_from_spanning_the_cuts_that_it_found(store, clips):
    edited = [np.concatenate([clips[n][:40], clips[n + 1][:40]]) for n in range(3)]
    store.run({f"edit{n}": clip for n, clip in enumerate(edited)}, size=16, **SMALL)
    assert [clip["cuts"] for clip in store.status()["clips"]] == [[40]] * 3
    np.testing.assert_array_equal(store.embeddings("edit0"), SlowKernel(**SMALL).fit(edited).transform(edited[0]))


def test_a_shard_index_that_points_to_the_wrong_chunks_is_damage(store, clips, monkeypatch):
    monkeypatch.setattr(arrays, "_CHUNK_BYTES", 1 << 10)
    monkeypatch.setattr(arrays, "_SHARD_BYTES", 1 << 11)
    store.ingest({"clip": clips[0][:8]}, size=16)
    shard = Path(store.status()["clips"][0]["frames_path"], "frames/c/0/0/0/0")
    content = shard.read_bytes()  # It ends with 16 bytes for each of its two chunks, and their checksum.
    shard.write_bytes(content[:-36] + content[-20:-4] + content[-36:-20] + content[-4:])
    with pytest.raises(DamagedStoreError, match="a checksum fails"):
        store.frames("clip").load()


def test_every_file_and_folder_reaches_the_disk(store, videos, tmp_path, monkeypatch):
    synced, fsync = {}, os.fsync

    def watched(descriptor):
        fsync(descriptor)
        state = os.fstat(descriptor)
        synced[state.st_ino] = state.st_size, state.st_mtime_ns

    monkeypatch.setattr(os, "fsync", watched)
    store.run(videos, size=16, **SMALL)
    written = [path for path in snapshot(tmp_path / "lab") if path.parent.name != "lock"]
    folders = {folder for path in written for folder in path.parents if folder.is_relative_to(tmp_path)}
    files = {path: path.stat() for path in (*written, *folders)}
    assert tmp_path / "lab/records/current.json" in files
    assert [path for path, s in files.items() if synced.get(s.st_ino) != (s.st_size, s.st_mtime_ns)] == []


def test_a_run_that_has_lost_its_lease_removes_nothing(lab, tmp_path, monkeypatch):
    stalled, before = Storage(tmp_path / "lab"), results(lab)
    monkeypatch.setattr(lock.Lock, "_is_alive", lambda *_: False)
    with stalled.writing():
        lab.embed()
        with pytest.raises(StoreBusyError, match=r"lease .* ran out"):
            stalled.delete(min(stalled.find(EMBEDDING), key=str))
    assert results(lab) == before
