"""A store and its sources on MinIO, behind a proxy that counts, delays and breaks requests."""

import itertools
import shutil
import time
from importlib.util import find_spec

import cloudpickle
import fsspec
import numpy as np
import pytest

import slowsight
from footage import SMALL, cli, drifting, require, results, small_config, write_video
from services import SECRET, make_bucket, minio, until
from slowsight.corpus import models
from slowsight.engines import base
from slowsight.readers.probes import PROBES
from slowsight.sources.discovery import discover
from slowsight.sources.hashing import sampled_hash
from slowsight.store.files import Files
from slowsight.store.kinds import SKETCH
from slowsight.store.lock import Lock
from slowsight.store.storage import Storage

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    require(shutil.which("minio") and find_spec("s3fs"), "needs minio and s3fs")
    with minio(tmp_path_factory.mktemp("minio")) as (proxy, environment), pytest.MonkeyPatch.context() as patch:
        for name, value in (environment | {"AWS_MAX_ATTEMPTS": "2"}).items():
            patch.setenv(name, value)
        fsspec.get_filesystem_class("s3").clear_instance_cache()
        yield proxy, make_bucket()


@pytest.fixture
def s3(server):
    return server[1]


@pytest.fixture
def proxy(server):
    yield server[0]
    server[0].reset()


@pytest.mark.parametrize("engine", ["threads", "local"])
def test_sources_and_store_on_s3(engine, s3, lab, videos, tmp_path, monkeypatch):
    s3.put(str(videos), f"bucket/{engine}/videos", recursive=True)
    graphs, waves = [], base._waves
    monkeypatch.setattr(
        base, "_waves", lambda *given: (graphs.append(cloudpickle.dumps(wave)) or wave for wave in waves(*given))
    )
    url = f"s3://bucket/{engine}/lab"
    line = (
        "run",
        f"s3://bucket/{engine}/videos/*.mkv",
        "--store",
        url,
        "--config",
        small_config(tmp_path),
        "--engine",
        engine,
    )
    log = cli(*line).output
    there = slowsight.open(url)
    assert results(there) == results(lab)
    assert "Ingested 0 clips" in cli(*line).stdout
    assert graphs
    assert not any(SECRET.encode() in content for content in (log.encode(), *graphs, *s3.cat(s3.find(url)).values()))

    assert slowsight.open(url, engine=engine).index()["counts"]["indexed"] == 4
    assert there.search("clip1.mkv#30").equals(lab.search("clip1.mkv#30"))

    s3.rm(f"{there.status()['clips'][0]['frames_path']}/frames/c/0/0/0/0")
    assert [item["name"] for item in there.verify(repair=True)["damaged"]] == ["clip0.mkv"]
    cli(*line)
    assert there.prune()["files"]
    assert results(there) == results(lab)


def test_the_lock_and_bad_addresses_on_s3(s3, videos):
    with Storage("s3://bucket/locked").writing():
        assert "held by process" in cli("ingest", videos, "--store", "s3://bucket/locked", status=4).stderr
        files = Storage("s3://bucket/locked").files
        assert [files.create("records/once.json", n) for n in range(2)] == [True, False]
    cli("ingest", videos, "--store", "s3://bucket/locked")
    assert "bucket" in cli("ingest", videos, "--store", "s3://absent/lab", status=1).stderr
    assert SECRET not in cli("status", "--store", f"s3://tester:{SECRET}@bucket/lab", status=2).output


def test_a_listing_takes_one_request_for_each_page(s3, proxy, monkeypatch):
    monkeypatch.setattr("slowsight.store.files._KEYS_IN_PAGE", 2)
    s3.pipe({f"bucket/listed/{name}": b"x" for name in ("a/1 +é", "a/2/x", "a/2/y", "a/3", "a/4/x", "a/5", "ab")})
    files = Files("s3://bucket/listed")
    proxy.reset()
    assert (files.names("a"), files.names("absent")) == (["1 +é", "2", "3", "4", "5"], [])
    assert len(proxy.requests) == 3 + 1
    assert "listed" in Files("s3://bucket").names("")


def test_a_damaged_pack_is_not_taken_for_an_outage(server):
    storage, item = Storage("s3://bucket/packs"), SKETCH.of(model="m", clip="c", version="v", piece=0, rule=1)
    values = np.arange(200_000.0)
    storage.write_pack(item, {"values": values})
    np.testing.assert_array_equal(storage.pack(item, "It").rows("values", 150_000), values[150_000:])
    for size in (500_000, 0):
        storage.files.put(item.path, storage.files.read_bytes(item.path)[:size])
        with pytest.raises(slowsight.DamagedStoreError):
            storage.pack(item, "It").rows("values", 150_000)


def test_a_folder_made_in_the_console_is_empty(s3, videos):
    for key in ("console/lab/", "console/videos/"):
        s3.call_s3("put_object", Bucket="bucket", Key=key, Body=b"")
    s3.put_file(videos / "clip0.mkv", "bucket/console/videos/clip0.mkv")
    record = slowsight.open("s3://bucket/console/lab").ingest("s3://bucket/console/videos")
    assert (record["counts"]["ingested"], record["passed_over"]) == (1, [])


@pytest.mark.parametrize("faults", [[409, 409], ["lost"]])
def test_a_claim_that_meets_a_conflict_or_loses_its_reply(faults, proxy):
    left = list(faults)
    proxy.reset(fault=lambda method, _: left.pop() if method == "PUT" and left else None)
    with Lock(files := Files(f"s3://bucket/claim-{faults[0]}")) as held:
        held.check()
        assert (left, files.names("records/lock")) == ([], ["1.json"])


def test_renewal_outlasts_an_outage_and_a_claim_is_read_by_one_request(proxy):
    with Lock(files := Files("s3://bucket/renewed"), lease=1.2) as held:
        proxy.reset(fault=lambda *_: 500)
        time.sleep(1.5)
        with pytest.raises(slowsight.StoreError, match=r"cannot be reached.*Finished work is kept"):
            held.check()
        held._lease = 12  # So that the next turn outlasts a pause of the machine.
        proxy.reset()
        until(lambda: files.names("records/lock") == ["2.json"])
        assert held.check() > 0
    proxy.reset()
    assert files.read_object("records/lock/2.json")["expires"] == 0
    assert [method for method, _ in proxy.requests] == ["GET"]


def test_a_process_can_take_a_store_that_an_outage_kept_it_from_releasing(proxy):
    with Lock(files := Files("s3://bucket/unreleased"), lease=1.2):
        proxy.reset(fault=lambda *_: 500)
    proxy.reset()
    with Lock(files, wait=True):
        assert files.names("records/lock") == ["2.json"]


def test_a_claim_that_is_damaged_or_deleted_does_not_give_two_holders(s3):
    with Lock(files := Files("s3://bucket/harmed")) as first:
        files.put("records/lock/1.json", b"{")
        with pytest.raises(slowsight.StoreBusyError):
            Lock(files).__enter__()
        files.remove(["records/lock/1.json"])
        with Lock(files):
            first._expires -= 45  # Its renewal is due.
            with pytest.raises(slowsight.StoreBusyError):
                first.check()


@pytest.mark.parametrize("deleting", [False, True])
def test_a_commit_that_hangs_never_lands_after_the_lease(deleting, proxy, monkeypatch):
    monkeypatch.setattr("slowsight.store.lock.LEASE_SECONDS", 3.0)
    with (storage := Storage(f"s3://bucket/hanging-{deleting}")).writing():
        storage.commit_run("early", {})
        proxy.reset(delay=2.5, fault=lambda _, path: None if "/runs/" in path else 500)
        with pytest.raises(slowsight.StoreError):
            storage.delete_files(["records/runs/early.json"]) if deleting else storage.commit_run("late", {})
        time.sleep(5.5)
        proxy.reset()
    assert storage.files.names("records/runs") == ["early.json"]


def test_a_sampled_hash_fetches_only_its_samples(s3, proxy, tmp_path):
    (path := tmp_path / "large.mp4").write_bytes(np.random.default_rng(0).bytes(60_000_000))
    s3.put_file(path, "bucket/large.mp4")
    proxy.reset()
    assert sampled_hash(discover("s3://bucket/large.mp4", PROBES)[0]) == sampled_hash(discover(str(path), PROBES)[0])
    assert 4e6 < proxy.fetched < 4.5e6


def test_a_source_that_gives_500_is_read_by_the_next_run(s3, proxy, store, videos):
    s3.put(str(videos), "bucket/failing", recursive=True)
    proxy.reset(fault=lambda _, path: 500 if path.endswith("clip1.mkv") else None)
    assert len(store.ingest("s3://bucket/failing", size=16)["failed"]) == 1
    proxy.reset()
    assert store.ingest("s3://bucket/failing", size=16)["counts"]["ingested"] == 1


def test_an_outage_is_not_damage(s3, proxy, lab, tmp_path):
    s3.put(str(tmp_path / "lab"), "bucket/sound", recursive=True)
    proxy.reset(fault=lambda method, path: 500 if method == "GET" and "/c/" in path else None)
    assert "cannot be reached" in cli("verify", "--repair", "--store", "s3://bucket/sound", status=1).stderr
    proxy.reset()
    assert results(slowsight.open("s3://bucket/sound")) == results(lab)


def test_scattered_frames_are_fetched_without_their_whole_shard(proxy):
    frames = np.random.default_rng(0).integers(256, size=(2000, 64, 64), dtype=np.uint8)
    slowsight.open("s3://bucket/scattered").ingest({"a": frames})
    reader = (storage := Storage("s3://bucket/scattered")).frames(storage.sources()[0].clips[0])
    proxy.reset()
    np.testing.assert_array_equal(reader[(some := np.array([3, 700, 1999]))][..., 0], frames[some])
    assert proxy.fetched < frames.size / 8


def test_serial_requests_do_not_grow_with_the_clips(s3, proxy, tmp_path):
    store, rounds = slowsight.open("s3://bucket/counted/lab"), []
    for first, stop in itertools.pairwise((0, 4, 28)):
        for seed in range(first, stop):
            path = write_video(tmp_path / "a.mkv", drifting(seed, 40))
            s3.put_file(path, f"bucket/counted/videos/{seed}/video/a.mkv")
        proxy.reset()
        store.run("s3://bucket/counted/videos", size=16, **SMALL)
        for work in (lambda: store.run("s3://bucket/counted/videos"), lambda: store.search("0/video/a.mkv#5", k=1)):
            proxy.reset(delay=0.04)
            work()
            rounds.append(proxy.rounds)
    assert np.subtract(rounds[2:], rounds[:2]).max() <= 8, rounds

    model = store.status()["model"]
    proxy.reset(delay=0.1)
    models.read(Storage("s3://bucket/counted/lab"), model)
    assert len(proxy.requests) == 2
