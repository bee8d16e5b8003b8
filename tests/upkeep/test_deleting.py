"""`prune` and `remove` delete only what is certainly ours and certainly unwanted."""

import errno
import os
import shutil
import subprocess
from itertools import count

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import slowsight
from damage import full_disk
from footage import SMALL, cli, cli_json, results, snapshot, write_video
from slowsight import SettingsError, StoreBusyError
from slowsight.core.atomic import draft_of
from slowsight.sources import presence
from slowsight.store.files import Files
from slowsight.store.records import name_id
from slowsight.store.storage import Storage, source_path


def test_remove(lab, videos, tmp_path):
    where, before = ("--store", tmp_path / "lab"), results(lab)
    (videos / "clip0.mkv").unlink()
    assert cli_json("remove", "--vanished", "--dry-run", *where)["clips"] == ["clip0.mkv"]
    assert "Did you mean" in cli("remove", "clip1.mkv", "clip2.mvk", *where, status=2).stderr
    assert "Nothing was given" in cli("remove", *where, status=2).stderr
    assert "is a folder" in cli("remove", videos, *where, status=2).stderr
    assert results(lab) == before

    assert "Removed 2 clips" in cli("remove", "clip1.mkv", "--vanished", *where).stdout
    assert results(lab) == (before[0], {name: before[1][name] for name in ("clip2.mkv", "clip3.mkv")})
    assert (lab.prune()["files"], lab.verify(repair=True)["damaged"], len(lab.clips)) == (0, [], 2)
    record = lab.run(videos, report=False)
    assert (record["counts"]["embedded"], record["vanished"]) == (1, [])


@pytest.mark.parametrize("left", [None, [], ["lost+found/x", ".keep"], ["NOT MOUNTED.txt"]])
def test_sources_on_a_disk_that_may_not_be_mounted_are_kept_until_their_folder_is_named(left, lab, videos, tmp_path):
    where, before = ("--store", tmp_path / "lab"), results(lab)
    shutil.rmtree(videos)
    if left is not None:
        videos.mkdir()
    for name in left or ():
        (videos / name).parent.mkdir(exist_ok=True)
        (videos / name).touch()
    assert "Kept 4 vanished sources" in cli("remove", "--vanished", *where).stderr
    assert results(lab) == before
    assert len(cli_json("remove", "--vanished", videos, *where)["clips"]) == 4


def test_deleted_days_go_while_an_empty_mount_point_and_a_broken_link_stay(store, clips, tmp_path):
    root = tmp_path / "videos"
    for folder, clip in zip((root / "day1", root / "day2", root / "mount", tmp_path / "disk"), clips, strict=False):
        write_video(folder / "a.mkv", clip[:5])
    (root / "link").symlink_to(tmp_path / "disk")
    store.ingest(root, size=16)
    for folder in (root / "day1", tmp_path / "disk"):
        shutil.rmtree(folder)
    (root / "mount/a.mkv").unlink()
    removed = store.remove(vanished=True)
    assert (removed["clips"], removed["kept"]) == (["day1/a.mkv"], [f"{root}/link/a.mkv", f"{root}/mount/a.mkv"])


@pytest.mark.parametrize("number", [errno.EACCES, errno.EIO, errno.ESTALE])
def test_a_source_that_cannot_be_looked_for_has_not_vanished(number, lab, videos, monkeypatch):
    stat = os.stat

    def refusing(path, **more):
        if str(path).startswith(f"{videos}/"):
            raise OSError(number, os.strerror(number))
        return stat(path, **more)

    monkeypatch.setattr(os, "stat", refusing)
    assert (lab.status()["vanished"], lab.remove(vanished=True)["clips"]) == ([], [])
    assert presence.missing(["no-such-protocol://a/b.mp4", f"{videos}.mp4"]) == {f"{videos}.mp4"}


def test_a_sequence_that_a_glob_picked_out_has_not_vanished(store, clips, tmp_path):
    (tmp_path / "cam").mkdir()
    for day, hour in np.ndindex(3, 6):
        Image.fromarray(clips[day][hour]).save(tmp_path / f"cam/day{day}_{hour + 10}.png")
    store.ingest(f"{tmp_path}/cam/day*_12.png", size=16)
    assert (store.status()["vanished"], store.remove(vanished=True)["clips"]) == ([], [])
    for path in tmp_path.glob("cam/*_12.png"):
        path.unlink()
    assert store.remove(vanished=True)["clips"] == ["cam"]


def test_sources_on_a_disk_whose_mount_point_went_with_it_are_kept(store, clips, tmp_path, monkeypatch):
    for disk, clip in zip("ab", clips, strict=False):
        write_video(tmp_path / "media" / disk / "clip.mkv", clip[:5])
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "ismount", lambda path: os.fspath(path) in ("/", f"{tmp_path}/media/a"))
        store.ingest(tmp_path / "media", size=16)
    shutil.rmtree(tmp_path / "media/a")
    assert store.remove(vanished=True)["kept"] == [f"{tmp_path}/media/a/clip.mkv"]


def test_a_name_never_takes_another_clip_that_ends_the_same(store, clips, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, clip in zip(("v/a.mkv", "v/sub/a.mkv", "v/sub/b.mkv", "day/c.mkv"), clips, strict=False):
        write_video(tmp_path / name, clip[:5])
    store.ingest(["v", "day", {"cam/day": clips[5]}], size=16)
    (tmp_path / "lab" / source_path("a.mkv")).write_text("{}")
    with pytest.raises(SettingsError, match="verify --repair"):
        store.remove("a.mkv")
    store.verify(repair=True)
    store.remove("a.mkv")
    with pytest.raises(SettingsError, match=r"If you mean sub/a\.mkv"):
        store.remove("a.mkv")
    shutil.rmtree("day")
    assert store.remove(["day", "b.mkv"], vanished=True)["clips"] == ["c.mkv", "sub/b.mkv"]
    assert store.clips == ["cam/day", "sub/a.mkv"]


def test_the_users_own_files_stay(lab, videos, tmp_path, clips):
    old, (replaced, removed, *_) = lab.model.id, lab.status()["clips"]
    write_video(videos / "clip0.mkv", clips[5])
    lab.run(videos, refit=True, seed=1, report=False)
    root = tmp_path / "lab"
    own = [
        *(root / name for name in ("models/best.npz", "downloads/x.mp4.partial", "clips/notes.partial")),
        *(root / name for name in ("checkpoints/mine/a.pt", "embeddings/umap/zarr.json", ".x.npy.0123abcd.partial")),
        *(root / name for name in ("records/models/notes.json", "records/sources/list.json", "records/lock/1.txt")),
        *(root / name for name in (f"models/{old}/notes.txt", f"embeddings/{old}/map.png")),
        *(root / clip["frames_path"] / "frames/mask.png" for clip in (replaced, removed)),
    ]
    for path in own:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    lab.remove("clip1.mkv")
    assert lab.prune()["models"] == [old]
    assert lab.verify(repair=True)["damaged"] == []
    assert [path for path in own if not path.exists()] == []
    assert [path.name for path in (root / "models" / old).iterdir()] == ["notes.txt"]
    assert lab.prune()["items"] == []


def test_a_dry_run_names_what_then_goes(lab, videos, tmp_path, clips):
    old, replaced = lab.model.id, lab.status()["clips"][0]["frames_path"]
    write_video(videos / "clip0.mkv", clips[5])
    lab.run(videos, refit=True, seed=1, report=False)
    (tmp_path / "lab/records/.current.json.0123abcd.partial").write_text("half")
    before = snapshot(tmp_path / "lab")
    text, dry = cli("prune", "--dry-run", "--store", tmp_path / "lab").stdout, lab.prune(dry_run=True)
    assert snapshot(tmp_path / "lab") == before
    assert all(words in text for words in (f"models/{old}", "earlier version of clip0.mkv", replaced[-25:], ".partial"))
    assert lab.prune() == dry | {"dry_run": False}
    gone = [path for path in before.keys() - snapshot(tmp_path / "lab").keys() if path.parent.name != "lock"]
    assert (dry["files"], dry["bytes"]) == (len(gone), sum(len(before[path][1]) for path in gone))


def test_a_removal_that_is_interrupted_anywhere_leaves_the_clip_whole_or_gone(lab, tmp_path, monkeypatch):
    before, remove, outcomes = results(lab), Files.remove, set()
    for point in count(1):
        store, calls = slowsight.open(shutil.copytree(tmp_path / "lab", tmp_path / f"copy{point}")), count(1)

        def interrupted(files, names, within=None, point=point, calls=calls):
            for name in names:
                if "lock" not in name and next(calls) == point:
                    raise KeyboardInterrupt
                remove(files, [name])

        with monkeypatch.context() as patch:
            patch.setattr(Files, "remove", interrupted)
            try:
                store.remove("clip0.mkv")
                break
            except KeyboardInterrupt:
                listed = store.clips
        store.verify(repair=True)
        assert results(store) == (before[0], {name: before[1][name] for name in listed})
        outcomes.add(len(listed))
        if len(os.listdir(tmp_path / f"copy{point}/clips")) > 4:  # noqa: PTH208
            store.remove("clip0.mkv")
        assert (store.verify(repair=True)["damaged"], store.prune()["files"], len(store.clips)) == ([], 0, 3)
    assert outcomes == {3, 4}


def test_a_removal_takes_what_a_killed_run_half_wrote_of_the_clip(lab, tmp_path):
    clip, folder = name_id("clip0.mkv"), tmp_path / "lab"
    lab.states(2)
    for path in [path for path in folder.rglob("*") if clip in str(path) and path.is_file()]:
        shutil.copy(path, draft_of(path))
    (report := folder / "report.html").rename(draft_of(report))
    assert len(list(folder.glob(f"*/*/.{clip}*.pack.*"))) == 2
    lab.remove("clip0.mkv", dry_run=True)
    assert list(folder.rglob("*.partial"))
    lab.remove("clip0.mkv")
    assert not [*folder.rglob(f"*{clip}*"), *folder.rglob("*.partial")]


def test_the_series_of_a_source_are_removed_together_with_those_it_once_had(store, clips, tmp_path):
    for series in (3, 2):
        store.ingest({"stack": np.stack(clips[:series])}, size=16)
    with pytest.raises(SettingsError, match="go together as stack"):
        store.remove("stack:0")
    assert store.remove("stack")["clips"] == ["stack:0", "stack:1"]
    assert (store.verify(repair=True)["damaged"], store.clips) == ([], [])
    assert [path.name for path in (tmp_path / "lab/clips").iterdir()] == ["zarr.json"]


def test_a_disk_with_no_room_for_any_file(lab):
    old = lab.model.id
    lab.run(refit=True, seed=1, report=False)
    with full_disk():
        assert lab.prune()["models"] == [old]
        assert lab.remove("clip0.mkv")["clips"] == ["clip0.mkv"]
    assert lab.verify() == {"checked": {"clips": 3, "models": 1, "embeddings": 3}, "damaged": [], "marked": False}


def test_on_a_full_disk_deleting_still_gives_way_to_other_runs(lab, tmp_path):
    with Storage(tmp_path / "lab").writing(), full_disk(), pytest.raises(StoreBusyError, match="held by"):
        lab.remove("clip0.mkv")
    unclaimed = Storage(tmp_path / "lab")
    with full_disk():
        (holding := unclaimed.writing(only_deleting=True)).__enter__()
    lab.embed()
    with pytest.raises(StoreBusyError, match="another run took it"):
        unclaimed.delete_files(["report.html"])
    holding.__exit__(None, None, None)


@pytest.mark.slow
@pytest.mark.parametrize("command", [["prune"], ["remove", "clip0.mkv"]])
def test_a_real_full_disk(command, videos, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        store = slowsight.open(disk / "lab")
        for seed in (0, 1):
            store.run(videos, size=16, refit=True, seed=seed, report=False, **SMALL)
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(5 << 20))
        cli(*command, "--store", disk / "lab")
        assert shutil.disk_usage(disk).free > 20_000
        assert store.verify()["damaged"] == []
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("fitted", [False, True])
def test_an_emptied_store_keeps_its_size_and_colour(fitted, store, videos):
    (store.run if fitted else store.ingest)(videos, size=16, colour=True, **SMALL | {"report": False} if fitted else {})
    store.remove(store.clips)
    assert (store.status()["size"], store.status()["colour"]) == ([16, 16], True)
    with pytest.raises(SettingsError, match="size is 16x16"):
        store.ingest(videos, size=32)
    store.ingest(videos)
    assert store.frames("clip0.mkv").shape == (80, 16, 16, 3)


def test_prune_keeps_the_labels_of_a_clip_that_was_lost(lab, videos, tmp_path):
    labels = lab.add_labels(pd.DataFrame({"clip": lab.clips, "label": "rest"}))
    for folder in ("clips", "records/sources"):
        shutil.rmtree(tmp_path / "lab" / folder)
    lab.prune()
    lab.ingest(videos)
    assert lab.labels().equals(labels)
