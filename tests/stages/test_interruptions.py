"""Runs that are killed, interrupted or out of disk, as real processes."""

import errno
import os
import signal
import subprocess
import time
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pytest

import slowsight
from footage import SMALL, cli, results, small_config, snapshot, spawn, write_video
from slowsight.engines.threads import Threads
from slowsight.store.files import Files

KILLED = Path(__file__).parents[1] / "killed.py"


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, clips):
    """A command line but for its store, what it gives, and how many changes it makes to the file system."""
    folder = tmp_path_factory.mktemp("unbroken")
    for number, clip in enumerate(clips[:4]):
        write_video(folder / "videos" / f"{number}.mkv", clip)
    line = ("run", folder / "videos", "--config", small_config(folder), "--store")
    log = spawn(10**9, "kill", *line, folder / "lab", program=[KILLED]).communicate()[1]
    return line, results(slowsight.open(folder / "lab")), int(log.split()[-1])


@pytest.fixture(autouse=True)
def _resuming_on_threads(request, monkeypatch):
    """After a kill, sources are read in new processes. That takes seconds, so the long sweep leaves it out."""
    if request.node.get_closest_marker("slow"):
        monkeypatch.setattr("slowsight.engines.isolated.Isolated", Threads)


def committed(store):
    """The files of finished clips, and the layers of an unfinished fit."""
    folders = [clip["frames_path"] for clip in slowsight.open(store).status()["clips"]]
    return [snapshot(folder) for folder in folders], len(list(store.glob("records/checkpoints/*/layer*.json")))


def resume(unbroken, store):
    line, expected, _ = unbroken
    clips, layers = committed(store)
    fitted = bool(slowsight.open(store).models)
    assert fitted or cli(*line, store).stderr.count("kept from an interrupted run") == layers
    cli(*line, store)
    assert results(slowsight.open(store)) == expected
    assert all(clip in committed(store)[0] for clip in clips)
    cli("verify", "--store", store)


@pytest.mark.parametrize("part", [pytest.param(n, marks=[pytest.mark.slow] * (n != 12)) for n in range(30)])
def test_sigkill_at_seeded_points_through_every_stage(part, unbroken, tmp_path):
    line, _, changes = unbroken
    point = 1 + int((part + np.random.default_rng(part).random()) / 30 * (changes - 3))
    process = spawn(point, "kill", *line, tmp_path / "lab", program=[KILLED])
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    resume(unbroken, tmp_path / "lab")


@pytest.mark.parametrize(
    "share", [pytest.param(x, marks=[pytest.mark.slow] * (x != 0.15)) for x in (0.01, 0.15, 0.4, 0.6, 0.9)]
)
def test_a_disk_that_fills(share, unbroken, tmp_path):
    line, _, changes = unbroken
    process = spawn(int(share * changes), "full", *line, tmp_path / "lab", program=[KILLED])
    log = process.communicate()[1]
    assert (process.returncode, "Traceback" in log, "Set aside" in log) == (1, False, False), log
    assert "No space left on device. Make room" in log
    resume(unbroken, tmp_path / "lab")


@pytest.mark.slow
def test_a_real_full_disk(unbroken, tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=300k", "tmpfs", tmp_path], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        assert "No space left" in cli(*unbroken[0], tmp_path / "lab", status=1).stderr
        subprocess.run(["mount", "-o", "remount,size=20m", tmp_path], check=True)
        resume(unbroken, tmp_path / "lab")
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.parametrize("stop", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)])
@pytest.mark.parametrize("engine", ["threads", pytest.param("local", marks=pytest.mark.slow)])
def test_ctrl_c_stops_a_fit_that_would_take_hours(stop, engine, videos, tmp_path):
    line = ("run", videos, "--store", tmp_path / "lab", "--size", 256, "--pairs", 10**9, "--engine", engine)
    process = spawn(*line)
    try:
        while "Layer 1" not in process.stderr.readline():
            assert process.poll() is None
        time.sleep(2)
        process.send_signal(stop)
        log = process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert (process.returncode, "Traceback" in log) == (130, False), log
    assert '"interrupted"' in next((tmp_path / "lab/records/runs").iterdir()).read_text()


@pytest.mark.slow
def test_runs_started_together_take_turns(unbroken, tmp_path):
    processes = [spawn(*unbroken[0], tmp_path / "lab", "--wait") for _ in range(3)]
    logs = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0, 0, 0], logs
    assert sum("Reading 4 sources" in log for log in logs) == 1
    assert results(slowsight.open(tmp_path / "lab")) == unbroken[1]


def fill_disk_at(pattern, patch):
    """Refuse to write the files of a store whose names match."""
    put = Files.put

    def refusing(files, name, content, *_):
        if fnmatch(name, pattern):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        put(files, name, content)

    patch.setattr(Files, "put", refusing)


@pytest.mark.parametrize(
    "pattern", ["clips/*/frames/c/*", "clips/*/background/c/*", "models/*/arrays.pack", "embeddings/*/c/*"]
)
def test_nothing_counts_as_done_before_its_data_is_written(pattern, store, videos, monkeypatch):
    with monkeypatch.context() as patch:
        fill_disk_at(pattern, patch)
        with pytest.raises(slowsight.StoreError, match="No space left"):
            store.run(videos, size=16, background=True, **SMALL)
    assert not store.verify()["damaged"]
    assert store.run(videos, size=16, background=True, **SMALL)["counts"]["embedded"] == 4
    assert store.verify() == {"checked": {"clips": 4, "models": 1, "embeddings": 4}, "damaged": [], "marked": False}


def test_the_old_model_stays_current_if_embedding_a_refit_fails(lab, monkeypatch):
    before = results(lab)
    fill_disk_at("embeddings/*/c/*", monkeypatch)
    with pytest.raises(slowsight.StoreError, match="No space left"):
        lab.run(refit=True, seed=1)
    assert results(lab) == before
