"""`remove` with globs, and sources that are kept out of runs."""

import os
import shutil

import pytest
from PIL import Image

from footage import cli, cli_json, write_video
from slowsight import SettingsError

NAMES = ["a1.mkv", "a2.mkv", "a[1].mkv", "a[12].mkv", "b?.mkv", "bc.mkv", "cam1/x.mkv", "cam[12]/x.mkv"]


@pytest.fixture
def named(store, clips, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate(NAMES):
        write_video(tmp_path / "all" / name, clips[0][number : number + 3])
    store.ingest("all", size=16)
    return store


def test_what_a_glob_means(named):
    meanings = {
        "a?.mkv": ["a1.mkv", "a2.mkv"],
        "a[1-2].mkv": ["a1.mkv", "a2.mkv"],
        "a[1].mkv": ["a[1].mkv"],
        "a[12].mkv": ["a[12].mkv"],
        "a[1]*": ["a[1].mkv"],
        "b?.mkv": ["b?.mkv"],
        "cam[12]/*": ["cam[12]/x.mkv"],
        "all/b*.mkv": ["b?.mkv", "bc.mkv"],
        "a*": NAMES[:4],  # The folder `all` matches too, but names come first.
        "*": NAMES,
    }
    for glob, meant in meanings.items():
        assert sorted(named.remove(glob, dry_run=True)["clips"]) == sorted(meant), glob
    for glob in ("z*", "al*"):
        with pytest.raises(SettingsError, match="matches no clip"):
            named.remove(["a1.mkv", glob])
    assert len(named.clips) == len(NAMES)


def test_removing_a_name_twice_never_makes_it_a_glob(named, tmp_path):
    for name in ("a[1].mkv", "a[12].mkv", "b?.mkv"):
        assert named.remove(name)["clips"] == [name]
        with pytest.raises(SettingsError):
            named.remove(name)
    printed = cli("remove", "*.mkv", "--store", "lab").stdout
    assert all(f"\n{name}\n" in printed for name in ("a1.mkv", "a2.mkv", "bc.mkv", "cam1/x.mkv", "cam[12]/x.mkv"))
    assert len(list(tmp_path.glob("all/**/*.mkv"))) == len(NAMES)


def test_with_vanished_a_glob_takes_only_what_is_gone(named, tmp_path):
    (tmp_path / "all" / "a2.mkv").unlink()
    assert named.remove("a*", vanished=True)["clips"] == ["a2.mkv"]


def test_a_glob_takes_all_of_a_sources_regions_or_none(store, clips):
    store.ingest({"pens": clips[0][:5]}, size=16, regions={"left": [0, 0, 16, 8], "right": [0, 8, 16, 8]})
    with pytest.raises(SettingsError, match="leaves out pens:right"):
        store.remove("*:left")
    assert store.remove("pens:*")["clips"] == ["pens:left", "pens:right"]


def test_a_source_stays_out_until_it_is_let_in(lab, videos, tmp_path):
    where = ("--store", tmp_path / "lab")
    path = str(videos / "clip1.mkv")
    assert lab.remove("clip1.mkv", keep_out=True, dry_run=True)["kept_out"] == [path]
    assert lab.status()["kept_out"] == []
    assert "let-in" in cli("remove", "clip1*", "--keep-out", *where).stdout
    assert (lab.prune()["items"], lab.verify()["damaged"]) == ([], [])
    assert (lab.plan(videos)["new"], lab.ingest(videos)["kept_out"], len(lab.clips)) == ([], [path], 3)
    for command in (["plan", videos], ["status"]):
        assert "clip1.mkv" in cli(*command, *where).stdout.partition("Kept out")[2].splitlines()[0]

    assert "Did you mean" in cli("let-in", "clip1.mvk", *where, status=2).stderr
    assert cli_json("let-in", "clip1.mkv", *where) == {"sources": [path]}
    assert (lab.ingest(videos)["counts"]["ingested"], lab.status()["kept_out"]) == (1, [])


def test_a_kept_out_source_is_known_by_its_content(lab, videos, clips, tmp_path):
    twin = shutil.copy(videos / "clip0.mkv", videos / "a twin.mkv")
    lab.ingest(videos)
    write_video(videos / "clip3.mkv", clips[5])  # It changes between the last run and its removal.
    lab.remove([twin, "clip[1-3].mkv"], keep_out=True)
    assert (len(lab.ingest(videos)["kept_out"]), lab.clips) == (4, ["clip0.mkv"])

    write_video(videos / "clip2.mkv", clips[4])
    assert lab.ingest(videos)["counts"]["ingested"] == 1
    moved = videos.rename(tmp_path / "moved")
    renamed = (moved / "clip1.mkv").rename(moved / "renamed.mkv")
    assert lab.ingest(moved)["kept_out"] == [str(moved / name) for name in ("a twin.mkv", "clip3.mkv", "renamed.mkv")]
    assert [clip["source"] for clip in lab.status()["clips"]] == [str(moved / "clip0.mkv"), str(moved / "clip2.mkv")]
    lab.let_in(renamed)
    assert lab.ingest(moved)["counts"]["ingested"] == 1


def test_keeping_out_sequences_arrays_and_files_that_are_not_stored(lab, videos, clips):
    def add_images(numbers):
        for number in numbers:
            Image.fromarray(clips[4][number]).save(videos / "stills" / f"img{number}.png")

    (videos / "stills").mkdir()
    add_images(range(4))
    array = {"held": clips[5][:5]}
    lab.ingest([videos, array])
    odd = write_video(videos / "new.mkv", clips[5][:4]).rename(videos / os.fsdecode(b"caf\xe9.mkv"))
    lab.remove("clip0.mkv")
    lab.remove(["stills*", "held", odd, videos / "clip0.mkv"], keep_out=True)
    add_images(range(4, 6))
    record = lab.ingest([videos, array])
    assert (len(record["kept_out"]), record["counts"]["ingested"]) == (4, 0)
    assert len(lab.let_in("*")) == 4
