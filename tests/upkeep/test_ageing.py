"""Dropping the frames of old clips: what goes, what goes on working, and kills."""

import datetime
import os
import shutil
import time

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import slowsight
from footage import write_video
from slowsight import SettingsError, StoreError
from slowsight.cli import main
from slowsight.store.files import Files

DAY = 86400
OLD = ["clip0.mkv", "clip1.mkv"]


@pytest.fixture
def aged(lab, tmp_path):
    """A store whose first two clips were ingested 40 days ago."""
    then = time.time() - 40 * DAY
    first_run = min((tmp_path / "lab/records/runs").iterdir())
    first_run.rename(first_run.with_name(f"{datetime.datetime.fromtimestamp(then - DAY):%Y%m%dT%H%M%S.%f}Z-0000.json"))
    for clip in lab.status()["clips"]:
        moment = then if clip["name"] in OLD else time.time()
        os.utime(f"{clip['frames_path']}/time/zarr.json", (moment, moment))
    return lab


def labels_on(*clips):
    return pd.DataFrame({"clip": list(clips), "label": ["a", "b"][: len(clips)]})


def dropped(store):
    return [clip["name"] for clip in store.status()["clips"] if clip["dropped"]]


def files_of(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.stat().st_size for path in paths if "records/lock" not in str(path)}


def test_only_old_clips_lose_their_frames_and_the_listing_is_what_went(aged, videos, tmp_path):
    aged.events()
    aged.states(2)
    assert aged.prune(older_than="41d")["clips"] == []
    before = files_of(tmp_path / "lab")
    listed = aged.prune(older_than="30d", dry_run=True)
    assert files_of(tmp_path / "lab") == before

    result = aged.prune(older_than=datetime.timedelta(days=30))
    assert result == listed | {"dry_run": False}
    assert result["clips"] == dropped(aged) == OLD
    assert {item["kind"] for item in result["items"]} == {"frames", "embedding", "sketch"}
    gone = before.keys() - files_of(tmp_path / "lab").keys()
    assert (len(gone), sum(before[name] for name in gone)) == (result["files"], result["bytes"])
    assert len(list(videos.iterdir())) == 4
    assert aged.verify()["damaged"] == []
    assert aged.prune(older_than="30d")["items"] == []


def test_files_that_an_archive_dated_1980_are_not_taken_for_old(lab, tmp_path):
    for path in (tmp_path / "lab").rglob("*"):
        os.utime(path, (315532800, 315532800))
    assert lab.prune(older_than="30d")["clips"] == []


@pytest.mark.parametrize("age", [30, "30", "3m", "soon", "-1d"])
def test_an_age_with_no_clear_unit_is_refused(store, videos, age):
    with pytest.raises(SettingsError, match="with its unit"):
        store.prune(older_than=age)
    with pytest.raises(SettingsError, match=r"prune_older_than.*with its unit"):
        store.ingest(videos, prune_older_than=age)


def test_a_question_that_needs_the_frames_says_so(aged, caplog):
    aged.prune(older_than="30d")
    assert set(aged.states(2)["clip"]) == {"clip2.mkv", "clip3.mkv"}
    assert "Left out: clip0.mkv, clip1.mkv. This needs frames" in caplog.text
    for ask in (
        lambda: aged.states(2, within="clip0.mkv"),
        lambda: aged.search("clip0.mkv#3"),
        lambda: aged.frames("clip0.mkv").values,
        lambda: aged.embeddings("clip0.mkv"),
    ):
        with pytest.raises(StoreError, match=r"dropped for their age.*--restore"):
            ask()


def test_a_run_prunes_refits_and_reads_again_only_on_request(aged, videos, tmp_path):
    frames = aged.frames("clip0.mkv").values
    arguments = ["run", str(videos), "--prune-older-than", "30d", "--store", str(tmp_path / "lab")]
    assert "Dropped the frames of 2 old clips." in CliRunner().invoke(main, arguments).stdout
    record = aged.run(videos, refit=True, report=False)
    assert (record["counts"]["ingested"], record["counts"]["embedded"]) == (0, 2)
    assert aged.plan(videos)["clips_to_embed"] == 0

    aged.add_labels(pd.DataFrame({"clip": ["clip0.mkv"], "start_frame": [3], "stop_frame": [9], "label": "late"}))
    with pytest.raises(SettingsError, match="not among the sources"):
        aged.ingest(videos / "clip3.mkv", restore="clip0.mkv")
    assert aged.run(videos, restore="clip[03].mkv", prune_older_than="30d", report=False)["counts"]["ingested"] == 1
    assert (aged.frames("clip0.mkv").values == frames).all()
    assert aged.labels()[["clip", "start_frame", "stop_frame"]].values.tolist() == [["clip0.mkv", 3, 9]]
    aged.remove("clip1.mkv")
    aged.prune()
    assert not list((tmp_path / "lab/dropped").iterdir())
    assert aged.verify()["damaged"] == []


def test_labelled_frames_stay_and_predictions_outlast_a_refit(aged, videos, tmp_path):
    aged.classify(labels_on("clip0.mkv", "clip2.mkv"), keep_as="kinds")
    aged.add_labels(labels_on("clip3.mkv"))
    before = aged.predictions(within="clip1.mkv")
    part = aged.predictions(within="clip1.mkv#5-20")
    result = aged.prune(older_than="0s")
    assert result["clips"] == ["clip1.mkv"]
    reasons = {row["clip"]: row["reason"] for row in result["kept"]}
    assert reasons["clip0.mkv"] == "the classifier 'kinds' learned from it"
    assert reasons["clip3.mkv"] == "it has labels"

    aged.run(videos, refit=True, seed=1, report=False)
    assert aged.prune()["models"]
    pd.testing.assert_frame_equal(aged.predictions(within="clip1.mkv"), before)
    cut = aged.predictions(within="clip1.mkv#5-20")
    assert (cut.start.min(), cut.end.max()) == (part.start.min(), part.end.max())
    assert len(set(aged.summarise(aged.predictions())["clip"])) == 4
    aged.remove(classifier="kinds")
    assert not list((tmp_path / "lab").glob("bouts/*"))


def test_a_clip_that_a_classifier_has_yet_to_label_keeps_its_frames(lab, clips):
    lab.classify(labels_on("clip0.mkv", "clip2.mkv"), keep_as="kinds")
    lab.ingest({"new": clips[4]}, prune_older_than="0s")
    assert dropped(lab) == ["clip1.mkv", "clip3.mkv"]


def test_events_that_were_never_asked_for_outlast_the_frames_and_can_be_saved(store, tmp_path):
    scene = np.kron(np.random.default_rng(0).integers(60, 200, (8, 8)), np.ones((8, 8)))
    frames = (scene + np.random.default_rng(1).normal(0, 1, (1200, 64, 64))).astype(np.uint8)
    frames[200:240, 10:30, 10:30] = frames[900:950, 40:60, 30:50] = 0
    for night in range(3):
        write_video(tmp_path / f"night{night}.mkv", frames[400 * night : 400 * (night + 1)])
    store.ingest([tmp_path / "night0.mkv", tmp_path / "night1.mkv"])
    expected = slowsight.open(shutil.copytree(tmp_path / "lab", tmp_path / "whole")).events()
    store.events(by="motion", within="night0.mkv#0-50")
    assert len(store.prune(older_than="0s")["clips"]) == 2
    assert expected["clip"].tolist() == ["night0.mkv"]
    pd.testing.assert_frame_equal(store.events(), expected)

    store.ingest(tmp_path / "night2.mkv", prune_older_than="0s")
    events = store.events()
    assert events["clip"].tolist() == ["night0.mkv", "night2.mkv"]
    assert events.camera.nunique() == 1
    store.add_zones({"corner": {"rectangle": [0, 0, 32, 32]}})
    assert store.events(zone="corner")["clip"].tolist() == ["night0.mkv"]
    assert store.novelty("night2.mkv", by="motion").values.any()
    assert len(store.save(events, tmp_path / "saved")) == 2

    (tmp_path / "night0.mkv").unlink()
    store.events(html=tmp_path / "events.html")
    assert (tmp_path / "events.html").read_text().count("the footage is gone") == 1
    assert store.verify()["damaged"] == []


def test_lost_records_come_back_with_the_clips_still_dropped(aged, videos, tmp_path):
    aged.prune(older_than="30d")
    shutil.rmtree(tmp_path / "lab/records")
    aged.verify(repair=True)
    assert aged.verify()["damaged"] == []
    assert aged.ingest(videos)["counts"]["ingested"] == 0
    assert dropped(aged) == OLD


class Killed(BaseException):
    pass


def test_a_kill_at_any_step_leaves_a_sound_store_and_a_plain_prune_finishes(aged, tmp_path, monkeypatch):
    aged.events()
    steps_left = [0]

    def counted(method):
        def step(self, names, *arguments):
            for name in [names] if isinstance(names, str) else names:
                if not name.startswith("records/lock"):
                    steps_left[0] -= 1
                    if steps_left[0] == 0:
                        raise Killed
                method(self, name if isinstance(names, str) else [name], *arguments)

        return step

    monkeypatch.setattr(Files, "put", counted(Files.put))
    monkeypatch.setattr(Files, "remove", counted(Files.remove))
    whole = shutil.copytree(tmp_path / "lab", tmp_path / "whole")
    slowsight.open(whole).prune(older_than="30d")
    steps = -steps_left[0]
    assert steps > 20
    for step in [1, 2, 3, *range(4, steps, 5), steps]:
        folder = shutil.copytree(tmp_path / "lab", tmp_path / f"killed{step}")
        store = slowsight.open(folder)
        steps_left[0] = step
        with pytest.raises(Killed):
            store.prune(older_than="30d")
        assert store.verify()["damaged"] == []
        store.prune(older_than=None if dropped(store) == OLD else "30d")
        assert files_of(folder) == files_of(whole)
