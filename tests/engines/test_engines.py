"""Dask clusters on loopback, well and unwell."""

import json
import logging
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster, Security, get_task_stream
from threadpoolctl import threadpool_info

import slowsight
import strict_gpu
from dask_ports import assert_closed, listening
from footage import SMALL, cli, distances, drifting, results, small_config, spawn, write_video
from slowsight import EngineError, SettingsError
from slowsight.engines import allocation, cluster, graph
from slowsight.engines.graph import Task
from slowsight.engines.preflight import Needs
from slowsight.engines.threads import Threads

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "worker_dashboard_address": "127.0.0.1:0",
    "silence_logs": logging.CRITICAL,
}
PAIRS = SMALL | {"preset": "paper", "pairs": 40}


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    return tmp_path_factory.mktemp("faults")


@pytest.fixture(scope="module")
def scheduler_file(tmp_path_factory):
    """The scheduler writes it as it starts. `Client.write_scheduler_file` fails if a worker has just run a task."""
    return tmp_path_factory.mktemp("scheduler") / "scheduler.json"


@pytest.fixture(scope="module")
def client(faults, scheduler_file):
    options = {
        "scheduler_kwargs": {"scheduler_file": str(scheduler_file)},
        "preload": [str(Path(__file__).parents[1] / "faults.py")],
        "env": {"SLOWSIGHT_FAULTS": str(faults), "PYTHONPATH": str(Path(__file__).parents[1])},
    }
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1d"}),
        LocalCluster(n_workers=2, threads_per_worker=1, protocol="tcp://", **LOOPBACK, **options) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def healthy(client):
    client.wait_for_workers(2, timeout=120)
    return client


def run(store, videos, settings=SMALL):
    store.run(videos, size=16, **settings)
    return results(store)


@pytest.mark.parametrize("settings", [SMALL, PAIRS], ids=["landmarks", "pairs"])
def test_a_client_runs_the_same_graph_to_the_same_bits(settings, healthy, store, videos, tmp_path):
    with get_task_stream(healthy) as stream:
        assert run(slowsight.open(tmp_path / "there", client=healthy), videos, settings) == run(store, videos, settings)
    kinds = [task["key"].partition("-")[0] for task in stream.data]
    assert {"ingest", "kernel_block" if settings is SMALL else "tile", "first_shard"} <= set(kinds)
    assert kinds.count("solve") == 2


def test_a_client_makes_the_same_choices(healthy, store, tmp_path):
    clips = {f"{seed}": drifting(seed, 24) for seed in range(20)}
    there, settings = slowsight.open(tmp_path / "there", client=healthy), SMALL | {"preset": "video", "holdout": 0}
    for each in (store, there):
        each.ingest(clips, size=16)
    assert there.fit(**settings).id == store.fit(**settings).id
    assert {choice["by"] for choice in there.model.choices_} == {"score"}


def test_a_scheduler_by_address_or_file(healthy, scheduler_file, lab, videos, tmp_path):
    for name, engine in (("address", healthy.scheduler.address), ("file", scheduler_file)):
        cli("run", videos, "--store", tmp_path / name, "--config", small_config(tmp_path), "--engine", engine)
        assert results(slowsight.open(tmp_path / name)) == results(lab)
    assert "no scheduler file" in cli("verify", "--store", tmp_path / "lab", "--engine", "absent.json", status=2).stderr


def test_every_task_may_run_twice(lab, videos, tmp_path, monkeypatch):
    call = graph._call
    monkeypatch.setattr(graph, "_call", lambda *given: [call(*given), call(*given)][1])
    assert run(slowsight.open(tmp_path / "twice"), videos) == results(lab)


def test_work_is_submitted_in_bounded_waves():
    made, backlog = [], []
    tasks = (made.append(n) or Task(int) for n in range(3000))
    Threads(2).each(tasks, lambda _: backlog.append(len(made) - len(backlog)), 3000)
    assert (len(backlog), max(backlog)) == (3000, 512)


def test_progress_goes_to_a_callback_which_may_stop_the_work():
    reports, engine = [], Threads(1)
    engine.on_progress = reports.append
    engine.each([Task(int), Task(int)], lambda _: None, 2, "Counting")
    assert reports == [*(("Counting", done, 2, False) for done in range(3)), ("Counting", 2, 2, True)]

    def cancel(progress):
        if progress.done == 5 and not progress.ended:
            raise KeyboardInterrupt

    finished, engine.on_progress = [], cancel
    with pytest.raises(KeyboardInterrupt):
        engine.each((Task(int) for _ in range(100)), finished.append, 100, "Counting")
    assert len(finished) == 4


def test_the_solver_is_pinned_and_gets_all_its_cores(healthy, lab, videos, tmp_path):
    def spy():
        from slowsight.model.fitting import layer as learn

        project, learn.seen = learn.project, []
        learn.project = lambda *a, **k: (
            learn.seen.append({p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas"})
            or project(*a, **k)
        )

    healthy.run(spy)
    pinned = slowsight.open(tmp_path / "pinned", client=healthy, solver="1")
    run(pinned, videos)
    seen = healthy.run(lambda dask_worker: (dask_worker.name, sys.modules["slowsight.model.fitting.layer"].seen))
    assert dict(seen.values()) == {0: [], 1: [{allocation.cores()}] * 2}
    np.testing.assert_allclose(distances(pinned), distances(lab), rtol=1e-4)
    with pytest.raises(SettingsError, match="no worker has the name, host or resource 'big'"):
        slowsight.open(tmp_path / "lab", client=healthy, solver="big").fit(seed=1)


def test_unfit_workers_are_reported_before_any_work(healthy, videos, tmp_path):
    with pytest.raises(EngineError, match="cannot see the store"):
        slowsight.open(f"memory://{tmp_path.name}", client=healthy).ingest(videos)
    with pytest.raises(SettingsError, match="no worker has one"):
        slowsight.open(tmp_path / "lab", client=healthy, device="gpu").ingest(videos)
    one = [next(iter(healthy.nthreads()))]
    healthy.run(lambda: setattr(sys.modules["slowsight.version"], "__version__", "0.0.1"), workers=one)
    try:
        with pytest.raises(EngineError, match=rf"{one[0]} \(0\.0\.1\)"):
            slowsight.open(tmp_path / "lab", client=healthy).ingest(videos)
    finally:
        healthy.run(
            lambda version=slowsight.__version__: setattr(sys.modules["slowsight.version"], "__version__", version)
        )
    assert not slowsight.open(tmp_path / "lab").status()["clips"]


@pytest.mark.slow
@pytest.mark.parametrize("device", ["gpu", "auto"])
def test_a_cluster_that_mixes_cpu_and_gpu_workers(device, healthy, store, videos, tmp_path):
    settings, equipped = SMALL | {"precision": "float64"}, next(iter(healthy.nthreads()))
    healthy.run(strict_gpu.install, workers=[equipped])
    try:
        with get_task_stream(healthy) as stream:
            run(mixed := slowsight.open(tmp_path / "mixed", client=healthy, device=device), videos, settings)
        assert healthy.run(lambda: sys.modules["cupy"].uploads, workers=[equipped])[equipped]
    finally:
        healthy.restart()
    workers = {task["worker"] for task in stream.data if task["key"].startswith(("kernel_block", "first_shard"))}
    assert workers == {equipped} or device == "auto"
    run(store, videos, settings)
    np.testing.assert_allclose(distances(mixed), distances(store), rtol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["ingest", "sweep", "solve", "embed"])
def test_a_worker_killed_in_the_middle_of_a_stage(stage, healthy, faults, lab, videos, tmp_path):
    (faults / stage).touch()
    assert run(slowsight.open(tmp_path / "there", client=healthy), videos) == results(lab)
    assert not (faults / stage).exists()


@pytest.mark.slow
def test_a_source_that_crashes_its_worker_is_set_aside(healthy, lab, videos, tmp_path, clips):
    write_video(videos / "poison.mkv", clips[5])
    there = slowsight.open(tmp_path / "there", client=healthy)
    assert run(there, videos) == results(lab)
    assert [("poison" in item["source"], "crashes" in item["reason"]) for item in there.status()["failed"]] == [
        (True, True)
    ]
    assert not there.run(videos)["failed"]


def after_layer_1(store):
    deadline = time.monotonic() + 120
    while not list(store.glob("records/checkpoints/*/layer1.json")):
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.slow
def test_losing_every_worker_and_getting_new_ones(healthy, lab, videos, tmp_path):
    pids = healthy.run(lambda: psutil.Process().pid)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, slowsight.open(tmp_path / "there", client=healthy), videos)
        after_layer_1(tmp_path / "there")
        for pid in pids.values():
            psutil.Process(pid).kill()
        assert running.result() == results(lab)


@pytest.mark.slow
def test_a_lost_scheduler_ends_the_run_and_the_next_resumes(lab, videos, tmp_path):
    file, dask = tmp_path / "scheduler.json", [sys.executable, "-m", "dask"]
    common = ["--scheduler-file", file, "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
    scheduler = subprocess.Popen([*dask, "scheduler", *common, "--port", "0"], stderr=subprocess.DEVNULL)
    worker = subprocess.Popen([*dask, "worker", *common, "--nthreads", "1", "--no-nanny"], stderr=subprocess.DEVNULL)
    line = ("run", videos, "--store", tmp_path / "there", "--config", small_config(tmp_path))
    try:
        with Client(scheduler_file=file, set_as_default=False) as probe:
            probe.wait_for_workers(1, timeout=60)
        process = spawn(*line, "--engine", file)
        after_layer_1(tmp_path / "there")
        scheduler.kill()
        log = process.communicate(timeout=200)[1]
    finally:
        for started in (scheduler, worker):
            started.kill()
            started.wait()
    assert process.returncode == 1
    assert "The Dask scheduler was lost" in log
    assert "Traceback" not in log, log
    assert "kept from an interrupted run" in cli(*line).stderr
    assert results(slowsight.open(tmp_path / "there")) == results(lab)


@pytest.mark.slow
def test_tls_settings_are_passed_through(lab, videos, tmp_path):
    security = Security.temporary()
    for name, text in {
        "ca.pem": security.tls_ca_file,
        "cert.pem": security.tls_client_cert,
        "key.pem": security.tls_client_key,
    }.items():
        (tmp_path / name).write_text(text)
    with LocalCluster(n_workers=1, threads_per_worker=2, protocol="tls://", security=security, **LOOPBACK) as secured:
        tls = {"ca_file": "ca.pem", "cert": "cert.pem", "key": "key.pem"}
        cli(
            "run",
            videos,
            "--store",
            tmp_path / "there",
            "--config",
            small_config(tmp_path, engine=secured.scheduler_address, tls=tls),
        )
        assert (
            "tls"
            in cli("verify", "--store", tmp_path / "there", "--engine", secured.scheduler_address, status=1).stderr
        )
    assert results(slowsight.open(tmp_path / "there")) == results(lab)
    assert "tls" not in json.loads(next((tmp_path / "there/records/runs").iterdir()).read_text())["settings"]


@pytest.mark.slow
def test_a_local_cluster_admits_only_who_has_its_keys():
    before = listening([psutil.Process(), *psutil.Process().children(recursive=True)])
    with cluster.local(2, Needs()) as engine:
        assert engine.slots == 2
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        assert_closed(engine._client, processes, before)


def test_a_cluster_without_workers_times_out(videos, tmp_path):
    with (
        LocalCluster(n_workers=0, protocol="tcp://", **LOOPBACK) as empty,
        pytest.raises(EngineError, match="no workers"),
    ):
        slowsight.open(tmp_path / "lab", engine=empty.scheduler_address, worker_timeout=0.3).ingest(videos)


def test_more_processes_than_a_machine_can_use_are_refused(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert [allocation.processes(each) for each in (None, 64)] == [1, 64]
    with pytest.raises(SettingsError, match="Use at most 64"):
        allocation.processes(65)


def test_a_batch_jobs_allocation_is_heeded(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "700")
    assert (Threads().slots, Threads().memory) == (1, 700 << 20)


@pytest.mark.parametrize(("engine", "module"), [("ray", "ray"), ("slurm", "dask_jobqueue")])
def test_a_missing_extra_names_its_install_command(engine, module, videos, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    assert (
        f'pip install ".[{engine}]"'
        in cli("run", videos, "--store", tmp_path / "lab", "--engine", engine, status=2).stderr
    )
    assert not (tmp_path / "lab").exists()


def test_workers_encode_by_a_function_as_threads_do(healthy, lab, tmp_path):
    def rows(frames):
        return frames.mean(axis=(2, 3))

    on_cluster = slowsight.open(tmp_path / "lab", healthy)
    lab.encode("here", rows, share=0.25)
    on_cluster.encode("there", rows, share=0.25)
    assert np.array_equal(lab.vectors("clip1.mkv", "here"), lab.vectors("clip1.mkv", "there"))
    assert on_cluster.search("clip1.mkv#7", k=2, by="there").equals(lab.search("clip1.mkv#7", k=2, by="here"))
    with pytest.raises(slowsight.EncoderError, match="raised ZeroDivisionError"):
        on_cluster.encode("bad", lambda frames: 1 / 0)


def test_threads_start_tasks_in_the_order_given():
    started = []
    Threads(1).each([Task(lambda number: number, number=number) for number in range(30)], started.append, None)
    assert started == list(range(30))
