"""Stores as older releases left them, which say less about themselves than today's."""

import json
import shutil
import tarfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from PIL import Image

import slowsight
from footage import SMALL, results, write_video
from slowsight import StoreError
from slowsight.store.kinds import CHECKSUMS
from slowsight.store.storage import Storage

TESTS = Path(__file__).parents[1]


def unpacked(release, tmp_path):
    with tarfile.open(TESTS / release / "store.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return slowsight.open(tmp_path / "store")


def describe_as_the_first_release(store_folder):
    """Release 0.1.0 did not count a source's clips, and copied only three of its fields into their folders."""
    for path in store_folder.glob("clips/*/zarr.json"):
        group = json.loads(path.read_text())
        attributes = group["attributes"]
        del attributes["series"]
        attributes["source"] = {key: attributes["source"][key] for key in ("name", "address", "generation")}
        path.write_text(json.dumps(group))


def copy_sources(from_store, to_store):
    for folder in ("clips", "records/sources"):
        shutil.copytree(from_store / folder, to_store / folder, dirs_exist_ok=True)


@pytest.mark.parametrize("release", ["format1", "release2"])
def test_they_get_back_all_their_records(release, tmp_path):
    store = unpacked(release, tmp_path)
    store.use(store.models[-1].id)  # Without a record, the newest model is taken for the current one.
    before = results(store)
    shutil.rmtree(tmp_path / "store/records")
    assert store.prune()["items"] == []
    store.verify(repair=True)
    assert store.verify()["damaged"] == []
    assert results(store) == before


@pytest.mark.parametrize("release", ["format1", "release2"])
def test_old_and_new_layouts_live_side_by_side(release, tmp_path):
    store, folder = unpacked(release, tmp_path), tmp_path / "store"
    old, first = store.model.id, store.clips[0]
    codes = store.embeddings(first).values
    store.run({"new": store.frames(first).values[:-3]}, report=False)  # Its embedding alone is not padded.
    np.testing.assert_allclose(store.embeddings("new"), codes[:-3], atol=1e-3)
    assert store.search(f"{first}#20", k=1, other_clips=True)[["clip", "frame"]].values.tolist() == [["new", 20]]

    new = store.run(refit=True, seed=1, report=False, **SMALL)["model"]
    assert [path.parent.name for path in folder.glob("models/*/arrays.pack")] == [new]
    assert store.verify()["damaged"] == []
    for clip in store.status(model=old)["clips"]:
        for array, ours in (("frames", store.frames), ("embedding", partial(store.embeddings, model=old))):
            opened = xr.open_zarr(clip[f"{array}_path"], consolidated=False)[array]
            np.testing.assert_array_equal(opened, ours(clip["name"]))

    before = results(store)
    for classifier in store.status()["classifiers"]:
        store.remove(classifier=classifier["name"])
    assert old in store.prune(keep=0)["models"]
    assert not list(folder.rglob(old))
    assert (store.verify()["damaged"], results(store)) == ([], before)


def test_a_record_that_comes_back_has_the_hash_that_the_second_release_copied(tmp_path):
    store = unpacked("release2", tmp_path)
    before = [(source.hash, source.size) for source in Storage(tmp_path / "store").sources()]
    shutil.rmtree(tmp_path / "store/records/sources")
    store.verify(repair=True)
    assert [(source.hash, source.size) for source in Storage(tmp_path / "store").sources()] == before


@pytest.mark.parametrize(("release", "names"), [("format1", ["a", "b"]), ("release2", [])])
def test_status_names_the_clips_that_were_read_by_older_rules(release, names, tmp_path):
    assert unpacked(release, tmp_path).status()["read_by_older_release"] == names


def test_sources_have_the_hashes_that_the_first_release_recorded(store, tmp_path):
    frames = (np.arange(70 * 256 * 256) % 251).astype(np.uint8).reshape(70, 256, 256)
    (tmp_path / "footage/cam").mkdir(parents=True)
    np.save(tmp_path / "footage/large.npy", frames)
    np.save(tmp_path / "footage/small.npy", frames[:3])
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(tmp_path / f"footage/cam/f{number}.bmp")
    store.ingest(tmp_path / "footage", size=16)
    assert {source.name: source.hash for source in Storage(tmp_path / "lab").sources()} == {
        "cam": "5863d9c1faa2fd422991abb28b98785e",
        "large.npy": "faf36363e89c9bf1218ceb70ed2f6445",
        "small.npy": "1a6ef1385a8fe22f95336a2a8cd727d4",
    }


def test_frames_whose_name_was_given_to_another_source_come_back(store, clips, tmp_path):
    store.ingest(write_video(tmp_path / "a/clip.mkv", clips[0]), size=16)
    slowsight.open(tmp_path / "other").ingest(write_video(tmp_path / "b/clip.mkv", clips[1]), size=16)
    copy_sources(tmp_path / "other", tmp_path / "lab")
    describe_as_the_first_release(tmp_path / "lab")

    assert store.prune()["items"] == []
    assert "taken its name" in store.verify(repair=True)["damaged"][0]["reason"]
    np.testing.assert_array_equal([store.frames(name)[..., 0] for name in ("clip.mkv~2", "clip.mkv")], clips[:2])
    store.remove("clip.mkv~2")
    assert (store.verify(repair=True)["damaged"], store.clips, len(store.prune()["items"])) == ([], ["clip.mkv"], 1)


def test_a_subject_that_comes_back_under_another_name_keeps_its_checksums(store, tmp_path):
    frames = np.load(TESTS / "format2/frames.npz")["arena"]
    store.ingest(write_video(tmp_path / "a/clip.mkv", frames), size=16, follow=1)
    slowsight.open(tmp_path / "other").ingest(write_video(tmp_path / "b/clip.mkv", frames[5:]), size=16)
    copy_sources(tmp_path / "other", tmp_path / "lab")
    store.verify(repair=True)
    storage = Storage(tmp_path / "lab")
    [subject] = storage.source("clip.mkv~2").clips
    assert storage.is_committed(CHECKSUMS.of(subject))
    assert store.verify()["damaged"] == []


def test_a_series_that_was_left_behind_when_its_source_was_removed_stays_removed(store, clips, tmp_path):
    np.save(tmp_path / "stack.npy", clips[:3])
    store.ingest(tmp_path / "stack.npy", size=16)
    describe_as_the_first_release(tmp_path / "lab")
    for clip in store.status()["clips"][:2]:
        shutil.rmtree(clip["frames_path"])
    shutil.rmtree(tmp_path / "lab/records/sources")
    assert (store.verify(repair=True)["damaged"], store.clips, len(store.prune()["items"])) == ([], [], 1)


def test_frames_that_were_stored_at_another_size_than_the_models_are_refused(lab, videos, tmp_path):
    lab.remove(lab.clips)
    slowsight.open(tmp_path / "other").ingest(videos, size=24)
    copy_sources(tmp_path / "other", tmp_path / "lab")
    with pytest.raises(StoreError, match=r"are \(24, 24, 1\).*--refit"):
        lab.search("clip0.mkv#0")
    lab.run(refit=True, report=False)
    assert lab.search("clip0.mkv#0").frame[0] == 0
