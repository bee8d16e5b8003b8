"""Any one lost or damaged record is found and repaired, even when the sources are gone."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import slowsight
from damage import HARMS, harm
from footage import SMALL, cli, results, snapshot, write_video
from slowsight import DamagedStoreError, SlowsightError

RECORDS = [
    "zarr.json",
    "clips/zarr.json",
    "models/zarr.json",
    "embeddings/*/zarr.json",
    "clips/*/zarr.json",
    "clips/*/frames/zarr.json",
    "clips/*/time/zarr.json",
    "records/current.json",
    "records/models/*",
    "records/sources/*",
    "records/embeddings/*/*",
]


def first(tmp_path, pattern):
    return min((tmp_path / "lab").glob(pattern))


@pytest.mark.parametrize("how", ["deleted", "emptied", "an empty object", "a list"])
@pytest.mark.parametrize("pattern", RECORDS)
def test_one_record(pattern, how, lab, videos, tmp_path):
    before = results(lab)
    shutil.rmtree(videos)
    harm(first(tmp_path, pattern), how)
    store = slowsight.open(tmp_path / "lab")
    for read in (store.status, store.plan, lambda: store.search("clip0.mkv#1"), lambda: store.models):
        try:
            read()
        except SlowsightError as error:
            assert "verify --repair" in str(error) or "no clip" in str(error)  # noqa: PT017
    assert store.prune()["items"] == []
    assert [item["kind"] for item in store.verify()["damaged"]] == ["record"]
    assert store.verify(repair=True)["marked"]
    assert store.verify()["damaged"] == []
    assert results(store) == before


def test_all_records_at_once(lab, videos, tmp_path):
    old = lab.model
    lab.run(refit=True, seed=1, report=False)
    lab.use(old)
    before, state = results(lab), lab.status()
    shutil.rmtree(tmp_path / "lab/records")
    assert "record of clip0.mkv is missing" in cli("verify", "--store", tmp_path / "lab", status=1).stdout
    assert lab.prune()["items"] == []
    assert "All of it is repaired" in cli("verify", "--repair", "--store", tmp_path / "lab", status=1).stdout
    assert (results(lab), lab.status()) == (before, state)
    record = lab.run(videos, report=False)
    assert (record["counts"]["unchanged"], record["counts"]["embedded"], record["model"]) == (4, 0, old.id)


@pytest.mark.parametrize("pattern", ["records", "records/current.json", "records/models/*", "records/sources/*"])
def test_a_run_puts_records_back_and_keeps_the_model(pattern, lab, videos, tmp_path):
    before, path = results(lab), first(tmp_path, pattern)
    shutil.rmtree(path) if path.is_dir() else path.write_text("{}")
    record = lab.run(videos, report=False)
    assert record["warnings"][0].startswith("Repaired: The record of")
    assert (record["counts"]["ingested"], "fit" in record["timings"], results(lab)) == (0, False, before)


@pytest.mark.parametrize(("key", "value"), [("version", "0" * 12), ("frames", 79), ("digest", "0"), ("name", "x")])
def test_a_record_with_one_wrong_value(key, value, lab, videos, tmp_path):
    before = results(lab)
    shutil.rmtree(videos)
    record = json.loads((path := first(tmp_path, "records/sources/*")).read_text())
    record["clips"][0][key] = value
    path.write_text(json.dumps(record))
    assert lab.prune()["items"] == []
    assert lab.verify(repair=True)["damaged"]
    assert results(lab) == before


def test_a_mistyped_run_does_not_hide_a_lost_record(store, videos, tmp_path):
    store.ingest(videos, size=16)
    cli("ingest", tmp_path / "vidoes", "--store", tmp_path / "lab", status=2)
    shutil.rmtree(tmp_path / "lab/records/sources")
    assert len(store.verify(repair=True)["damaged"]) == len(store.clips) == 4


@pytest.mark.parametrize("accident", ["an old record is put back", "the record is lost after a failure and a move"])
def test_the_latest_version_is_the_one_that_comes_back(accident, store, clips, tmp_path):
    store.ingest(path := write_video(tmp_path / "a/clip.mkv", clips[0]), size=16)
    backup = (record := first(tmp_path, "records/sources/*")).read_bytes()
    store.ingest(write_video(path, clips[1]))
    if accident == "an old record is put back":
        record.write_bytes(backup)
    else:
        path.write_text("spoilt")
        store.ingest(path)
        store.ingest(path.parent.rename(tmp_path / "b"))
        record.unlink()
    store.prune()
    assert store.verify(repair=True)["damaged"]
    assert not store.verify()["damaged"]
    np.testing.assert_array_equal(store.frames("clip.mkv")[..., 0], clips[1])


def test_a_pointer_to_no_model(lab, tmp_path):
    before = results(lab)
    (tmp_path / "lab/records/current.json").write_text(json.dumps({"current": "0" * 12}))
    assert lab.prune()["items"] == []
    assert lab.verify(repair=True)["damaged"]
    assert results(lab) == before


def test_prune_keeps_every_model_while_the_current_one_is_in_doubt(lab, tmp_path):
    current = lab.run(refit=True, seed=1, report=False)["model"]
    (tmp_path / f"lab/records/models/{current}.json").unlink()
    with pytest.raises(DamagedStoreError, match="verify --repair"):
        lab.status()
    assert lab.prune()["items"] == []
    lab.verify(repair=True)
    assert [model.seed for model in lab.models] == [0, 1]


def test_a_source_of_the_same_name_does_not_displace_one_whose_record_is_lost(store, clips, tmp_path):
    for folder, clip in zip("ab", clips, strict=False):
        store.ingest(write_video(tmp_path / folder / "clip.mkv", clip), size=16)
        shutil.rmtree(tmp_path / folder)
        if folder == "a":
            first(tmp_path, "records/sources/*").unlink()
    store.prune()
    np.testing.assert_array_equal([store.frames(name)[..., 0] for name in ("clip.mkv", "b/clip.mkv")], clips[:2])


@pytest.mark.parametrize("claim", ['{"pid": 1}', "[1]", "", '{"pid": "x", "pid_space": null}'])
def test_a_damaged_lock_holds_nothing(claim, lab, tmp_path):
    (tmp_path / "lab/records/lock/99.json").write_text(claim)
    assert lab.embed()["outcome"] == "done"


@pytest.mark.parametrize("how", HARMS)
@pytest.mark.parametrize("pattern", ["records/lock/*.released", "records/runs/*"])
def test_the_lock_and_the_logs_of_runs_are_not_needed(pattern, how, lab, tmp_path):
    harm(max((tmp_path / "lab").glob(pattern)), how)
    assert lab.embed()["warnings"] == []


def test_a_damaged_clip_is_left_out_with_a_warning_until_it_is_put_back(lab, videos, tmp_path):
    where, before = ("--store", tmp_path / "lab"), results(lab)
    shutil.rmtree(videos)
    shard = Path(lab.status()["clips"][1]["frames_path"], "frames/c/0/0/0/0")
    shard.rename(tmp_path / "backup")
    cli("verify", "--repair", *where, status=1)
    (tmp_path / "labels.csv").write_text("clip,label\nclip0.mkv,a\nclip1.mkv,a\nclip2.mkv,b\n")
    for line in (
        ["export", tmp_path / "all.npy"],
        ["search", "clip0.mkv#0"],
        ["segments", "--csv"],
        ["evaluate", "--labels", tmp_path / "labels.csv"],
        ["status"],
        ["plan"],
        ["embed"],
    ):
        assert "Left out, as damaged: clip1.mkv" in cli(*line, *where).stderr
    assert lab.prune()["items"] == []

    (tmp_path / "backup").rename(shard)
    assert "is whole again" in cli("verify", *where).stderr
    cli("verify", "--repair", *where)
    assert "Left out" not in cli("export", tmp_path / "all.npy", *where).stderr
    assert (results(lab), len(np.load(tmp_path / "all.npy"))) == (before, 320)


def test_a_search_says_that_a_clip_has_lost_its_record(lab, tmp_path):
    first(tmp_path, "records/sources/*").unlink()
    assert "for lack of a record" in cli("search", f"{lab.clips[0]}#0", "--store", tmp_path / "lab").stderr


def test_a_withdrawn_model_whose_files_are_put_back_is_current_again(lab, tmp_path):
    before, shard = results(lab), first(tmp_path, "models/*/arrays.pack")
    shard.rename(tmp_path / "backup")
    assert [item["kind"] for item in lab.verify(repair=True)["damaged"]] == ["model"]
    assert lab.model is None
    (tmp_path / "backup").rename(shard)
    lab.verify(repair=True)
    assert results(lab) == before


def test_a_damaged_refit_is_fitted_again(lab, tmp_path):
    new = lab.fit(seed=1)
    harm(tmp_path / f"lab/models/{new.id}/arrays.pack", "deleted")
    lab.verify(repair=True)
    assert lab.run(report=False)["model"] == lab.model.id == new.id


def test_a_run_that_stops_before_a_record_leaves_no_damage(store, videos, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("slowsight.store.storage.Storage.commit_source", interrupt)
        with pytest.raises(KeyboardInterrupt):
            store.run(videos, size=16, **SMALL)
    assert list((tmp_path / "lab").glob("clips/*/zarr.json"))
    assert store.verify()["damaged"] == []
    assert store.ingest(videos)["counts"]["unchanged"] > 0


def test_someone_elses_zarr_is_not_taken_for_a_damaged_store(tmp_path):
    for name in ("zarr.json", "clips/zarr.json", "records/sources/notes.json"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("{}")
    before = snapshot(tmp_path)
    assert "not a slowsight store" in cli("verify", "--repair", "--store", tmp_path, status=2).stderr
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(("right", "wrong"), [("holdout", "hkldout"), ("600", "200")])
def test_a_models_record_with_one_wrong_bit_in_its_settings(right, wrong, lab, videos, tmp_path):
    model, record = lab.model.id, first(tmp_path, "records/models/*")
    content = json.loads(record.read_text())
    content["settings"] = json.loads(json.dumps(content["settings"]).replace(right, wrong))
    record.write_text(json.dumps(content))
    assert [item["kind"] for item in lab.verify(repair=True)["damaged"]] == ["record"]
    assert lab.verify()["damaged"] == []
    harm(first(tmp_path, "models/*/zarr.json"), "deleted")
    lab.verify(repair=True)
    assert lab.run(videos, report=False)["model"] == model
