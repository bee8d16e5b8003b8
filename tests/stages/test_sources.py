"""Finding sources, naming them, and redoing nothing."""

import json
import os
import shutil
import time

import fsspec
import numpy as np
import pytest

import slowsight
from footage import SMALL, cli, cli_json, drifting, results, small_config, snapshot, write_video
from slowsight import SettingsError


def names(store):
    return [clip["name"] for clip in store.status()["clips"]]


def work(record):
    return record["counts"]["ingested"], "fit" in record["timings"], record["counts"]["embedded"]


def test_awkward_names_litter_and_other_files(store, tmp_path):
    root = tmp_path / "my [2024] films"
    wanted = ["a/clip.mkv", "b/clip.mkv", "été (1) [x] 100%d.MKV"]
    for number, name in enumerate(wanted):
        write_video(root / name, drifting(number, 5), format="matroska")
    for name in (".DS_Store", "._clip.mkv", "Thumbs.db", "notes.txt", "a/README"):
        (root / name).write_text("litter")
    (root / "a" / "loop").symlink_to(root)
    record = slowsight.open(root / "lab [1]").ingest(root, size=16)
    assert (record["failed"], record["warnings"]) == ([], [])
    assert slowsight.open(root / "lab [1]").ingest(root)["counts"]["unchanged"] == 3
    assert names(slowsight.open(root / "lab [1]")) == wanted

    store.ingest(f"{root}/**/clip.mkv", size=16, exclude="b")
    store.ingest([root / wanted[2], f"{root}/b/*.mkv"])
    assert names(store) == ["a/clip.mkv", "clip.mkv", wanted[2]]
    assert "not a video" in store.ingest(root / "notes.txt")["failed"][0]["reason"]


def test_two_files_of_one_name(store, tmp_path):
    paths = [write_video(tmp_path / folder / "clip.mkv", drifting(n, 5 + n)) for n, folder in enumerate("ab")]
    store.ingest(paths, size=16)
    store.ingest(paths[::-1])
    assert [(clip["name"], clip["frames"]) for clip in store.status()["clips"]] == [
        ("a/clip.mkv", 5),
        ("b/clip.mkv", 6),
    ]
    with pytest.raises(SettingsError, match=r"Did you mean '[ab]/clip\.mkv'"):
        store.frames("clip.mk")


def test_the_first_entry_names_a_file_unless_it_has_a_root(tmp_path):
    for number, name in enumerate(["monday/a.mkv", "tuesday/b.mkv", "tuesday/c.mkv", "tuesday/old/d.mkv"]):
        write_video(tmp_path / "cages" / name, drifting(number, 5))
    plain = slowsight.open(tmp_path / "plain")
    plain.ingest([tmp_path / "cages/monday/a.mkv", tmp_path / "cages/tuesday", tmp_path / "cages"], size=16)
    assert sorted(names(plain)) == ["a.mkv", "b.mkv", "c.mkv", "old/d.mkv"]

    paths = ["cages/monday/a.mkv", "cages/tuesday/old", "cages/tuesday"]
    entries = [{"path": path, "root": "cages"} for path in paths]
    (tmp_path / "run.json").write_text(json.dumps({"sources": entries, "exclude": ["/tuesday/c.mkv", "old"]}))
    rooted = slowsight.open(tmp_path / "rooted")
    rooted.ingest(config=tmp_path / "run.json", size=16)
    assert sorted(names(rooted)) == ["monday/a.mkv", "tuesday/b.mkv"]
    with pytest.raises(SettingsError, match="is not inside its root"):
        rooted.ingest({"path": tmp_path / "cages/monday", "root": tmp_path / "cages/tuesday"})


def test_a_new_file_in_a_folder_that_has_just_moved_is_named_like_the_others(store, tmp_path):
    write_video(tmp_path / "cages/monday/b.mkv", drifting(0, 5))
    store.ingest(tmp_path / "cages", size=16)
    moved = (tmp_path / "cages").rename(tmp_path / "moved")
    write_video(moved / "monday/a.mkv", drifting(1, 5))
    store.ingest(moved)
    assert sorted(names(store)) == ["monday/a.mkv", "monday/b.mkv"]


def test_sources_and_a_store_at_urls(videos, lab, tmp_path):
    fs, root = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    fs.put(str(videos), f"{root}/videos", recursive=True)
    remote = slowsight.open(f"{root}/lab")
    remote.run(f"{root}/videos/*.mkv", size=16, **SMALL)
    assert results(remote) == results(lab)
    assert work(remote.run(f"{root}/videos")) == (0, False, 0)


def test_only_what_is_new_or_changed_is_redone(lab, videos, clips):
    model, before = lab.model.id, results(lab)[1]
    assert work(lab.run(videos, **SMALL)) == (0, False, 0)
    os.utime(videos / "clip0.mkv")
    assert work(lab.run(videos)) == (0, False, 0)

    write_video(videos / "clip1.mkv", clips[4][:50])
    write_video(videos / "later" / "new.mkv", clips[5])
    assert work(lab.run(videos)) == (2, False, 2)
    assert lab.model.id == model
    assert results(lab)[1]["clip0.mkv"] == before["clip0.mkv"]
    np.testing.assert_allclose(lab.embeddings("clip1.mkv"), lab.model.transform(clips[4][:50]), atol=1e-6)
    assert lab.embeddings("new.mkv").attrs["clip"] == "later/new.mkv"


def test_moving_the_corpus_or_the_store_redoes_nothing(lab, videos, tmp_path):
    before = results(lab)
    shutil.copytree(videos, tmp_path / "copied", copy_function=shutil.copy)
    (tmp_path / "lab").rename(tmp_path / "elsewhere")
    moved = slowsight.open(tmp_path / "elsewhere")
    assert work(moved.run(tmp_path / "copied")) == (0, False, 0)
    (tmp_path / "copied").rename(tmp_path / "renamed")
    (tmp_path / "renamed" / "clip0.mkv").rename(tmp_path / "renamed" / "first.mkv")
    record = moved.run(tmp_path / "renamed")
    assert (work(record), record["vanished"]) == ((0, False, 0), [])
    assert results(moved) == before
    assert moved.status()["clips"][0]["source"].endswith("renamed/first.mkv")


def test_vanished_sources_are_reported_and_kept(lab, videos):
    before = results(lab)
    (videos / "clip2.mkv").unlink()
    assert lab.run(videos)["vanished"] == lab.status()["vanished"] == [str(videos / "clip2.mkv")]
    shutil.rmtree(videos)
    assert len(lab.run(videos)["vanished"]) == 4
    assert results(lab) == before


def test_files_still_being_recorded_wait(store, videos):
    assert len(store.run(videos, size=16, settle=60, **SMALL)["settling"]) == 4
    for number in range(3):
        os.utime(videos / f"clip{number}.mkv", (0, time.time() - 100))
    record = store.run(videos, size=16, settle=60, **SMALL)
    assert (work(record), record["settling"]) == ((3, True, 3), [str(videos / "clip3.mkv")])


def test_changing_an_entry_redoes_only_its_clips(videos, tmp_path, clips):
    write_video(tmp_path / "rig2" / "a.mkv", clips[4])
    write_video(tmp_path / "rig2" / "test.mkv", clips[5])

    def run(**rig2):
        sources = ["videos", {"path": "rig2/*.mkv", "exclude": ["test*"], **rig2}]
        return cli_json("run", "--config", small_config(tmp_path, store="lab", sources=sources))

    assert work(run()) == (5, True, 5)
    assert work(run(crop=[0, 0, 8, 8], fps=5)) == (1, False, 1)
    assert work(run(crop=[0, 0, 8, 8], fps=5)) == (0, False, 0)
    assert len(slowsight.open(tmp_path / "lab").frames("a.mkv")) == 16


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"size": 32}, "size is 16x16"),
        ({"colour": True}, "colour is false"),
        ({"seed": 1}, "seed = 0, not 1"),
        ({"preset": "video"}, "preset = 'objects'.*--refit"),
    ],
)
def test_conflicts_are_refused_by_name(setting, words, lab, videos, clips):
    write_video(videos / "new.mkv", clips[5])
    with pytest.raises(SettingsError, match=words):
        lab.run(videos, **setting)
    assert len(names(lab)) == 4


def test_a_refit_stands_beside_the_old_model_and_is_current_once_embedded(lab, tmp_path):
    old, before = lab.model, results(lab)
    new = lab.fit(seed=1)
    assert (new.preset, lab.model.id, lab.status()["next_model"]) == ("objects", old.id, new.id)
    with pytest.raises(slowsight.StoreError, match="not yet embedded"):
        lab.embeddings("clip0.mkv", model=new)
    lab.embed(layer=2)
    assert lab.model.id == old.id
    assert work(lab.run()) == (0, False, 4)
    assert [model.id for model in lab.models] == [old.id, new.id]
    assert lab.model.id == new.id
    assert lab.run(refit=True)["model"] == new.id
    cli("use", old.id[:6], "--store", tmp_path / "lab")
    assert results(lab) == before


def test_bad_sources_are_set_aside_once(videos, tmp_path, clips):
    (videos / "empty.mp4").touch()
    (videos / "text.avi").write_text("not a video")
    line = ("run", videos, "--store", tmp_path / "lab", "--config", small_config(tmp_path))
    assert "empty.mp4: it is empty" in cli(*line, status=3).stderr
    cli(*line)
    state = cli_json("status", "--store", tmp_path / "lab")
    assert (len(state["clips"]), [set(item) for item in state["failed"]]) == (4, [{"source", "reason"}] * 2)
    assert len(cli_json(*line, "--retry", status=3)["failed"]) == 2

    write_video(videos / "text.avi", clips[5])
    (videos / "clip0.mkv").write_text("overwritten")
    assert work(cli_json(*line, status=3)) == (1, False, 1)
    np.testing.assert_array_equal(slowsight.open(tmp_path / "lab").frames("clip0.mkv")[..., 0], clips[0])


def test_plan_foretells_the_run_and_changes_nothing(lab, videos, tmp_path, clips):
    assert cli_json("plan", videos, "--store", tmp_path / "new")["fit"] == {"preset": "auto", "layers": 5}
    assert not (tmp_path / "new").exists()
    write_video(videos / "new.mkv", clips[5])
    before = snapshot(tmp_path / "lab")
    plan = lab.plan(videos)
    assert "1 new and 0 changed" in cli("plan", videos, "--store", tmp_path / "lab").stdout
    assert snapshot(tmp_path / "lab") == before
    lab.run(videos)
    added = [
        path for path in snapshot(tmp_path / "lab").keys() - before.keys() if path.parent.name not in ("lock", "runs")
    ]
    assert (plan["fit"], plan["frames_to_ingest"], plan["frames_to_embed"]) == (None, 80, 80)
    assert (plan["files_to_write"], plan["bytes_to_read"]) == (len(added), (videos / "new.mkv").stat().st_size)


def test_prune_removes_only_old_models_and_leftovers(lab, videos, tmp_path, clips):
    first = lab.model.id
    second = lab.run(refit=True, seed=1)["model"]
    write_video(videos / "clip0.mkv", clips[5])
    lab.run(videos, refit=True, seed=2)
    (tmp_path / "lab" / "clips" / ".zarr.json.0123abcd.partial").write_text("half")
    before, files = results(lab), snapshot(tmp_path / "lab")
    assert lab.prune(dry_run=True)["models"] == [first, second]
    assert snapshot(tmp_path / "lab") == files
    assert lab.prune(keep=1)["models"] == [first]
    assert second in cli("prune", "--store", tmp_path / "lab").stdout
    assert results(lab) == before
    assert [len(list((tmp_path / "lab" / folder).iterdir())) - 1 for folder in ("clips", "models", "embeddings")] == [
        4,
        1,
        1,
    ]
    assert not lab.verify()["damaged"]
    assert lab.prune()["files"] == 0


def test_each_run_leaves_a_record_and_warns_of_unfamiliar_clips(store, tmp_path):
    store.run({f"clip{seed}": drifting(seed) for seed in range(30)}, size=16, **SMALL)
    noise = np.random.default_rng(0).integers(256, size=(80, 16, 16), dtype=np.uint8)
    record = store.run({"noise": noise} | {f"alike{seed}": drifting(seed) for seed in range(40, 50)})
    assert record["misfits"] == ["noise"]
    assert "much worse" in record["warnings"][0]
    first, second = (json.loads(path.read_text()) for path in sorted((tmp_path / "lab/records/runs").iterdir()))
    assert second == record
    assert (first["outcome"], first["settings"]["preset"], first["versions"]["slowsight"]) == (
        "done",
        "objects",
        slowsight.__version__,
    )


def test_a_name_that_is_not_utf_8(videos, tmp_path):
    (videos / "clip0.mkv").rename(videos / os.fsdecode(b"caf\xe9.mkv"))
    line = ("run", videos, "--store", tmp_path / "lab", "--config", small_config(tmp_path))
    assert work(cli_json(*line)) == (4, True, 4)
    assert work(cli_json(*line)) == (0, False, 0)
    assert "caf\\xe9.mkv" in cli("status", "--store", tmp_path / "lab").stdout


def test_a_source_that_changes_but_keeps_its_size_is_read_again(store, clips, tmp_path):
    for number, clip in enumerate(clips[:2]):
        np.save(tmp_path / "clip.npy", clip)
        os.utime(tmp_path / "clip.npy", (0, 1000 + number))
        assert store.ingest([tmp_path / "clip.npy", {"named": clip}], size=16)["counts"]["ingested"] == 2
        for name in ("clip.npy", "named"):
            np.testing.assert_array_equal(store.frames(name)[..., 0], clip)


def test_prune_keeps_a_refit_that_is_not_yet_embedded(lab):
    new = lab.fit(seed=1)
    assert lab.prune()["models"] == []
    assert work(lab.run()) == (0, False, 4)
    assert lab.model.id == new.id


def test_prune_keeps_the_clips_of_a_source_that_has_since_been_set_aside(lab, videos):
    before = results(lab)
    (videos / "clip0.mkv").write_text("overwritten")
    assert len(lab.run(videos)["failed"]) == 1
    lab.prune()
    assert results(lab) == before
