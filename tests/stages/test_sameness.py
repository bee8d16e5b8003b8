"""What counts as unchanged, and what a run says when it replaces a clip."""

import os
import shutil

import dask.array as da
import numpy as np
import pytest
import zarr
from PIL import Image

from footage import cli, cli_json, results, small_config, write_video
from slowsight.sources import hashing


@pytest.fixture(params=["hashed whole", "sampled"])
def _any_size(request, monkeypatch):
    """With samples of one byte, a small source stands for a large one, in which the hash misses an edit."""
    if request.param == "sampled":
        monkeypatch.setattr(hashing, "_SAMPLE_BYTES", 1)


def edited(clip):
    changed = clip.copy()
    changed[3, 5, 5] ^= 255
    return changed


def stored(store, name):
    return store.frames(name).values[..., 0]


def counted(record):
    return record["counts"]["ingested"], record["counts"]["unchanged"]


@pytest.mark.usefixtures("_any_size")
@pytest.mark.parametrize("name", ["clip.npy", "clip.avi"])
def test_an_edit_in_place_is_read_and_a_touch_is_not(name, store, clips, tmp_path):
    def save(clip, time):
        np.save(path, clip) if name.endswith("npy") else write_video(path, clip, "rawvideo", "gray")
        os.utime(path, (time, time))

    path = tmp_path / name
    save(clips[0], 1000)
    store.ingest(path, size=16)
    save(clips[0], 2000)
    record = store.ingest(path)
    assert (counted(record), record["replaced"], store.plan(path)["changed"]) == ((0, 1), [], [])
    save(edited(clips[0]), 3000)
    assert store.ingest(path)["replaced"] == [{"source": str(path), "clips": [name], "reason": "its content changed"}]
    np.testing.assert_array_equal(stored(store, name), edited(clips[0]))


@pytest.mark.usefixtures("_any_size")
def test_a_copy_is_the_same_source_and_an_edited_copy_is_a_new_one(store, clips, tmp_path):
    for folder, clip, expected in zip("abc", (clips[0], clips[0], edited(clips[0])), (1, 0, 1), strict=True):
        (tmp_path / folder).mkdir()
        np.save(tmp_path / folder / "clip.npy", clip)
        assert store.ingest(tmp_path / folder, size=16)["counts"]["ingested"] == expected
    assert set(store.clips) == {"clip.npy", "c/clip.npy"}
    np.testing.assert_array_equal(stored(store, "clip.npy"), clips[0])
    np.testing.assert_array_equal(stored(store, "c/clip.npy"), edited(clips[0]))


@pytest.mark.usefixtures("_any_size")
@pytest.mark.parametrize("edit", [False, True])
def test_a_copy_that_is_read_with_other_options_replaces_only_an_identical_original(edit, store, clips, tmp_path):
    for folder, clip in zip("ab", (clips[0], edited(clips[0]) if edit else clips[0]), strict=True):
        (tmp_path / folder).mkdir()
        np.save(tmp_path / folder / "clip.npy", clip)
    store.ingest(tmp_path / "a", size=16)
    shutil.rmtree(tmp_path / "a")
    record = store.ingest(tmp_path / "b", crop="0,0,8,8")
    assert (len(store.clips), len(record["replaced"]), len(record["vanished"])) == ((2, 0, 1) if edit else (1, 1, 0))


def swap(first, second):
    first.rename(spare := first.with_name("spare"))
    second.rename(first)
    spare.rename(second)


@pytest.mark.usefixtures("_any_size")
def test_two_files_of_a_sequence_swap_names(store, clips, tmp_path):
    (folder := tmp_path / "cam").mkdir()
    for number, frame in enumerate(clips[0]):
        Image.fromarray(frame).save(folder / f"f{number}.bmp")
        os.utime(folder / f"f{number}.bmp", (1000, 1000))
    store.ingest(folder, size=16)
    assert store.plan(folder)["unchanged"] == 1
    swap(folder / "f2.bmp", folder / "f3.bmp")
    assert counted(store.ingest(folder)) == (1, 0)
    np.testing.assert_array_equal(stored(store, "cam")[:5], clips[0][[0, 1, 3, 2, 4]])


def test_two_arrays_of_one_size_and_time_swap_names(store, clips, tmp_path):
    for path, clip in zip(paths := [tmp_path / "a.npy", tmp_path / "b.npy"], clips, strict=False):
        np.save(path, clip)
        os.utime(path, (1000, 1000))
    store.ingest(paths, size=16)
    swap(*paths)
    store.ingest(paths)
    np.testing.assert_array_equal(stored(store, "a.npy"), clips[1])


@pytest.mark.parametrize("named", [True, False])
def test_a_dask_array_over_a_zarr_that_was_rewritten(named, store, clips, tmp_path):
    def ingest():
        array = da.from_zarr(tmp_path / "source.zarr", name="always the same")
        return counted(store.ingest({"lazy": array} if named else array, size=16))

    source = zarr.create_array(tmp_path / "source.zarr", data=clips[0])
    assert [ingest(), ingest()] == [(1, 0), (0, 1)]
    source[:] = edited(clips[0])
    assert ingest() == (1, 0)
    np.testing.assert_array_equal([stored(store, name) for name in store.clips], [edited(clips[0])])


def test_plan_and_run_say_what_is_replaced_and_why(videos, tmp_path, clips):
    line = (videos, "--store", tmp_path / "lab", "--config", small_config(tmp_path))
    assert cli_json("run", *line, "--crop", "0,0,8,8", "--fps", 20)["replaced"] == []
    write_video(videos / "clip0.mkv", clips[5])
    reasons = ["its content changed", *["fps was 20 and is now not set and crop was 0,0,8,8 and is now not set"] * 3]
    assert [each["reason"] for each in cli_json("plan", *line)["replaced"]] == reasons
    assert all(reason in cli("plan", *line).stdout for reason in reasons[:2])
    log = cli("run", *line).stderr
    assert f"Replacing clip0.mkv: {reasons[0]}" in log
    assert f"Replacing clip1.mkv, clip2.mkv, clip3.mkv: {reasons[1]}" in log


@pytest.mark.parametrize("path", ["video", "videos/clip", "videos/clip0.mk", "vid/*.mkv"])
def test_the_beginning_of_a_known_path_is_a_typing_slip(path, lab, tmp_path):
    assert "no such file" in cli("run", tmp_path / path, "--store", tmp_path / "lab", status=2).stderr


@pytest.mark.parametrize("command", ["run", "remove"])
def test_two_stars_within_a_name(command, lab, videos, tmp_path):
    assert "**/*.mp4" in cli(command, videos / "**.mkv", "--store", tmp_path / "lab", status=2).stderr


def test_a_glob_that_has_never_matched_is_a_warning(lab, videos):
    assert "No video" in lab.ingest(videos / "*.mvk")["warnings"][0]


@pytest.mark.parametrize("mount_point", [False, True])
def test_a_run_can_fail_when_a_whole_folder_has_vanished(mount_point, lab, videos, tmp_path, clips):
    before, where = results(lab), ("--store", tmp_path / "lab", "--no-report")
    cli("run", videos, *where, "--require-sources")
    shutil.rmtree(videos)
    if mount_point:
        videos.mkdir()
    cli("run", videos, *where)
    other = write_video(tmp_path / "other.mkv", clips[5])
    assert f"No source was found in {videos}" in cli("run", videos, other, *where, "--require-sources", status=1).stderr
    assert results(lab)[1].items() > before[1].items()
