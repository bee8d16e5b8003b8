"""Two clients, a Dask scheduler, two workers and MinIO, each on a host of its own."""

import os
import shutil
import socket
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import fsspec
import numpy as np
import pandas as pd
import pytest
from distributed import Client

import arenas
import scenes
import slowsight
from footage import SMALL, drifting, require, results, write_video
from hosts import Network, plug
from services import MINIO_SETTINGS, make_bucket, s3_environment, until
from slowsight.engines import slurm
from slowsight.store import lock

pytestmark = pytest.mark.slow

NAMES = ("store", "scheduler", "worker1", "worker2", "client", "rival")
STORE, SCHEDULER = "10.77.0.1:9000", "tcp://10.77.0.2:8786"
LEASE = 3.0
VIDEOS, SETTINGS = "s3://bucket/videos", {"size": 16, "report": False, **SMALL}


def prepare_client():
    lock.LEASE_SECONDS = LEASE
    with Client(SCHEDULER, timeout=90, set_as_default=False) as client:
        client.wait_for_workers(2, 90)


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    may = shutil.which("ip") and not subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode
    require(may and shutil.which("minio") and find_spec("s3fs"), "needs root, iproute2, minio and s3fs")
    environment = s3_environment(STORE) | MINIO_SETTINGS
    with Network(tmp_path_factory.mktemp("hosts"), NAMES, environment) as network:
        network.start("store", "minio", "server", "data", "--address", STORE)
        dask, quiet = (sys.executable, "-m", "dask"), ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        network.start("scheduler", *dask, "scheduler", "--host", network.addresses["scheduler"], *quiet)
        for name in ("worker1", "worker2"):
            where = ("--host", network.addresses[name], *quiet)
            network.start(name, *dask, "worker", SCHEDULER, "--nthreads", "1", "--no-nanny", *where)
        network.client, network.rival = network.python("client"), network.python("rival")
        network.rival.submit(prepare_client)
        network.client(prepare_client)
        assert network.rival.result() is None
        network.client(lambda: make_bucket() and None)
        yield network


def upload(folder, url):
    fsspec.filesystem("s3").put(str(folder), url, recursive=True)


@pytest.fixture(scope="module")
def expected(network, original_videos, original_lab):
    network.client(upload, original_videos, VIDEOS)
    return results(slowsight.open(original_lab))


def there(name, **more):
    return slowsight.open(f"s3://bucket/{name}", engine=SCHEDULER, progress=False, **more)


def ask_everything(store, folder, excerpt):
    """Run on the yard, and return each question's table."""
    store.run(folder, size=32, report=False, index=True, pairs=3000, holdout=0)
    first, second, *_ = (clip["name"] for clip in store.status()["clips"])
    events = store.events()
    labels = events[["clip", "start", "end"]].assign(label=np.resize(["one", "other"], len(events)))
    saved = store.save(events.head(2), "saved")
    return {
        "events": events,
        "search": store.search(f"{first}#40"),
        "exact": store.search(f"{first}#40", exact=True),
        "motion": store.search(f"{first}#40-70", by="motion"),
        "states": store.states(2),
        "classify": (classified := store.classify(labels)),
        "summarise": store.summarise(classified),
        "segments": store.segments(),
        "duplicates": store.duplicates(),
        "locate": store.locate(excerpt),
        "overlaps": store.overlaps(),
        "align": store.align(first, second),
        "select": store.select(4),
        "compare": store.compare(f"{first}#40", f"{second}#40").to_frame("verdict"),
        "evaluate": pd.DataFrame({"scores": [repr(store.evaluate(labels, shots=1))]}),
        "save": saved.assign(size=[Path(file).stat().st_size for file in saved.file]),
    }


def test_each_question_has_the_answer_that_one_machine_gives(network, store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frames in (yard := scenes.yard()).items():
        write_video(tmp_path / "yard" / f"{name}.mkv", frames)
    excerpt = write_video(network.folder / "client" / "excerpt.mkv", next(iter(yard.values()))[30:110])
    network.client(upload, tmp_path / "yard", "s3://bucket/yard")
    network.client.submit(
        lambda: {
            name: pd.DataFrame(table.to_dict("list"))
            for name, table in ask_everything(there("asked"), "s3://bucket/yard", "excerpt.mkv").items()
        }
    )
    here, found = ask_everything(store, tmp_path / "yard", excerpt), network.client.result()
    assert isinstance(found, dict), found
    assert len(here["locate"]) and len(here["events"])  # noqa: PT018
    for name, table in here.items():
        pd.testing.assert_frame_equal(found[name], pd.DataFrame(table.to_dict("list")), obj=name)


def test_subjects_are_followed_as_on_one_machine(network, store, tmp_path):
    write_video(tmp_path / "arena" / "a.mkv", arenas.filmed(arenas.wandering(1, 60, (120, 160))).astype(np.uint8))
    network.client(upload, tmp_path / "arena", "s3://bucket/arena")

    def followed(store, source):
        store.run(source, follow=1, holdout=0, **SETTINGS)
        return results(store), store.track(store.status()["clips"][0]["name"]).to_csv()

    assert network.client(lambda: followed(there("followed"), "s3://bucket/arena")) == followed(
        store, tmp_path / "arena"
    )


def test_pixels_pass_through_neither_the_scheduler_nor_the_client(network, tmp_path):
    noise = np.random.default_rng(0).integers(40, size=(2400, 64, 64), dtype=np.uint8)  # Nothing can compress it.
    for seed in range(4):
        write_video(tmp_path / f"{seed}.mkv", np.resize(drifting(seed, 50, (64, 64)), noise.shape) // 2 + noise)
    network.client(upload, tmp_path, "s3://bucket/large")
    for stage, most in (
        (lambda store: store.ingest("s3://bucket/large"), 0.02),
        (lambda store: store.fit(holdout=0, **SMALL).id, 0.2),  # Its graphs and layers take a few MB for any footage.
        (lambda store: store.embed(), 0.02),
    ):
        before = {name: network.traffic(name) for name in NAMES}
        network.client(lambda stage=stage: stage(there("large-lab")))
        shares = {name: (network.traffic(name) - before[name]) / (4 * noise.size) for name in NAMES}
        print("Bytes through each host, for each stored pixel:", shares)
        assert max(shares["client"], shares["scheduler"]) < most
        assert shares["worker1"] + shares["worker2"] > 0.7


def run_and_unplug(name, switch, host, stage):
    def watch(progress):
        if progress.label.startswith(stage) and progress.done and not unplugged:
            unplugged.append(plug(switch, host, False))

    store, unplugged = there(name), []
    store._connection.on_progress = lambda: watch
    return store.run(VIDEOS, **SETTINGS)


def records(name):
    found = fsspec.filesystem("s3", use_listings_cache=False).find(f"bucket/{name}/records", detail=True)
    return {path: info["LastModified"] for path, info in found.items() if "/lock/" not in path}


def finish(name):
    (store := there(name, wait=True)).run(VIDEOS, **SETTINGS)
    assert not store.verify()["damaged"]
    return results(store)


@pytest.mark.parametrize("stage", ["Ingesting", "Layer 2", "Embedding"])
@pytest.mark.parametrize("host", ["worker1", "store", "client"])
def test_a_host_is_cut_off_for_longer_than_the_lease(host, stage, network, expected):
    name = f"{host}-{stage.replace(' ', '')}"
    network.client.submit(run_and_unplug, name, network.switch, host, stage)
    try:
        until(lambda: not network.is_plugged(host))
        if host == "client":  # Another takes over, and has finished by the time that the first is back.
            assert network.rival(finish, name) == expected
            committed = network.rival(records, name)
        else:
            time.sleep(LEASE + 0.5)
    finally:
        plug(network.switch, host, True)
        outcome = network.client.result()
    if host == "client":
        assert isinstance(outcome, slowsight.StoreError | slowsight.EngineError), outcome
        assert network.rival(records, name) == committed
    else:
        assert isinstance(outcome, dict | slowsight.SlowsightError), outcome
        assert network.client(finish, name) == expected


def test_what_only_the_client_can_see_is_refused_before_any_work(network, expected, videos):
    shutil.copytree(videos, network.folder / "client" / "own")
    with pytest.raises(slowsight.EngineError, match=r"cannot see .*own/clip.*storage that they share"):
        network.client(lambda: there("refused").run("own", **SETTINGS))
    assert not network.client(lambda: there("refused").status()["failed"])
    with pytest.raises(slowsight.EngineError, match=r"cannot see the store.*storage that they share"):
        network.client(lambda: slowsight.open("lab", engine=SCHEDULER).run(VIDEOS, **SETTINGS))


def test_a_host_name_that_means_loopback_is_not_given_to_slurms_nodes(network):
    (programs := network.folder / "client" / "bin").mkdir()
    for name in ("sinfo", "sbatch"):
        (programs / name).write_text(f"#!/bin/sh\necho 127.0.0.1; echo {network.addresses['worker1']}\n")
        (programs / name).chmod(0o755)

    def advertised():
        with patch.object(socket, "gethostbyname", lambda _: "127.0.1.1"), patch.dict(os.environ, PATH="bin"):
            return slurm.job_options({})["scheduler_options"]["host"]

    assert network.client(advertised) == network.addresses["client"]
