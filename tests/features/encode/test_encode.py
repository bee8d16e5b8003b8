"""`encode`, and the upkeep of what it stores. No test here imports PyTorch."""

import json
import shutil
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import slowsight
import strict_gpu
from arenas import filmed, wandering
from coloured import PASSES, SIZE, Colours, passing
from encoded_lab import LABELS, RED, add_clip, are_near, forget_functions
from footage import SMALL, cli, cli_json, write_video
from slowsight import EncoderError, FootageError, SettingsError
from slowsight.engines import gpu
from slowsight.engines.threads import Threads
from slowsight.features.encoders import known, model_files, network
from slowsight.stages.encode import pieces, sameness

# Encoding


def test_a_function_sees_a_share_of_the_sources_own_frames(store):
    counts = store.encode("Colour", function := Colours())["counts"]
    assert (counts["encoded"], counts["frames_encoded"], counts["frames_seen"], function.seen) == (2, 360, 12, 12)
    assert {shape[1:] for shape in function.shapes} == {(*SIZE, 3)}
    vectors = store.vectors("one.mkv", by="colour")
    truth = Colours()(passing(PASSES["one.mkv"]))
    assert np.allclose(vectors[vectors.seen], truth[vectors.seen])
    evenly = np.column_stack([np.interp(range(180), range(15, 180, 30), column[15::30]) for column in truth.T])
    assert np.square(vectors.values - truth).sum() < np.square(evenly - truth).sum()
    assert store.status()["encoders"][0] | {"name": "colour", "frames": 360} == store.status()["encoders"][0]
    assert "function Colours" in cli("status", "--store", "lab").stdout


def test_a_greater_share_is_exact_and_outlasts_a_refit(store, colours):
    assert store.encode("colour", colours)["counts"]["frames_seen"] == 0
    assert store.encode("colour", share=1, within="one.mkv")["counts"]["frames_seen"] == 180
    assert [item["reason"] for item in store.prune()["items"]] == ["that was made again from more frames"]
    assert store.run(refit=True, seed=1, report=False)["counts"]["frames_seen"] == 0
    store.prune()
    assert np.allclose(store.vectors("one.mkv", "colour"), Colours()(passing(PASSES["one.mkv"])))


def test_only_the_footage_within_is_encoded_and_searched(store, caplog):
    store.encode("colour", function := Colours(), within="two.mkv#100-160", share=1)
    assert function.seen == 60
    assert store.vectors("two.mkv", "colour").frame.values.tolist() == list(range(100, 160))
    assert are_near(store.search(text="red", k=1), RED[1:], slack=0)
    assert "lacking for all or part of one.mkv, two.mkv" in caplog.text
    assert store.select(2, by="colour").frame.between(100, 159).all()
    with pytest.raises(SettingsError, match="Whole clips are needed"):
        store.states(by="colour")
    assert add_clip(store)["counts"]["encoded"] == 0


def test_a_subject_is_seen_in_its_crop_and_only_where_it_was_found(tmp_path):
    poses = wandering(0, 60)
    poses[20:45] = np.nan
    store = slowsight.open(tmp_path / "lab", workers=1)
    video = write_video(tmp_path / "mouse.mkv", filmed(poses))
    store.run(video, follow=1, size=16, report=False, holdout=0, **SMALL)
    (clip,) = store.clips
    store.encode("crop", function := Colours(), share=0.2)
    ((_, height, width, channels),) = set(function.shapes)
    assert (height, channels) == (width, 3)
    assert 16 < width < 80
    vectors = store.vectors(clip, "crop")
    assert store.track(clip).found[vectors.seen.values].tolist() == [True] * 12
    assert np.isfinite(vectors).all()


def test_a_failure_keeps_what_was_encoded_and_the_next_call_goes_on(store, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_FRAMES", 60)
    with pytest.raises(EncoderError, match=r"Colours raised RuntimeError: out of memory\. It was encoding \w+\.mkv#"):
        store.encode("colour", Colours(fails_after=6), share=0.1)
    assert store.status()["encoders"][0]["frames"] == 60
    assert store.verify()["damaged"] == []
    assert store.encode("colour", Colours())["counts"]["frames_seen"] == 30
    assert are_near(store.search(text="red", k=2), RED)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda frames: frames.mean(axis=(1, 2, 3)), r"the shape \(6,\), not \(6, width\)"),
        (lambda frames: np.ones((1, 4)), r"the shape \(1, 4\)"),
        (lambda frames: frames, r"the shape \(6, 48, 64, 3\)"),
        (lambda frames: np.full((len(frames), 2), np.nan), "NaN"),
        (lambda frames: np.full((len(frames), 2), 1e300), "infinite"),
        (lambda frames: None, "gave None"),
        (lambda frames: [[1], [1, 2]], "no array of numbers"),
        (lambda: None, "raised TypeError"),
        ("nowhere", "none of these"),
        ("nowhere.py:f", "cannot be imported: FileNotFoundError"),
        ("nowhere.npz", "cannot be read: FileNotFoundError"),
        (None, "no encoder 'bad' yet"),
    ],
)
def test_a_bad_encoder_is_named_and_leaves_nothing(function, message, store, folder):
    with pytest.raises((EncoderError, SettingsError), match=message):
        store.encode("bad", function)
    assert not list(folder.glob("encode*/*"))


def test_the_width_of_the_vectors_may_not_change(store):
    widths = iter([3, 4])
    with pytest.raises(EncoderError, match="4 numbers, and earlier ones of 3"):
        store.encode("bad", lambda frames: np.ones((len(frames), next(widths))))
    assert store.verify()["damaged"] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["motion"], "of its own"), (["owner/model"], "The name comes first"), (["x", "--share", "30"], "at most 1")],
)
def test_slips_at_the_command_line(arguments, message, folder):
    assert message in cli("encode", *arguments, "--store", folder, status=2).output


def test_another_function_takes_a_name_only_when_it_is_told_to(store, colours):
    def doubled(frames):
        return 2 * Colours()(frames)

    before = store.vectors("one.mkv", "colour").values
    with pytest.raises(SettingsError, match="this function gives another vector"):
        store.encode("colour", doubled)
    with pytest.raises(EncoderError):
        store.encode("colour", Colours(fails_after=0), replace=True)
    assert np.array_equal(store.vectors("one.mkv", "colour"), before)
    store.encode("colour", doubled, share=0.1, replace=True)
    assert {item["reason"] for item in store.prune()["items"]} == {"of an encoder that was replaced"}
    assert np.allclose(store.vectors("one.mkv", "colour"), 2 * before, atol=1e-6)


def test_a_clip_whose_source_is_gone_is_set_aside(store):
    add_clip(store)
    shutil.rmtree("more")
    with pytest.raises(FootageError, match=r"three\.mkv \(it is no longer at"):
        store.encode("colour", Colours(), within="three.mkv")
    record = store.encode("colour", Colours())
    assert (record["counts"]["encoded"], [Path(row["source"]).name for row in record["failed"]]) == (2, ["three.mkv"])


def test_footage_from_memory_is_seen_as_it_was_stored(store):
    store.run({"array": passing([])[:40]}, report=False)
    store.encode("colour", function := Colours(), within="array")
    assert function.shapes == [(2, 32, 32, 3)]


# Later runs and upkeep


def test_a_run_keeps_up_and_applies_a_kept_classifier(store, colours):
    store.classify(LABELS, by="colour", keep_as="reds")
    counts = add_clip(store)["counts"]
    assert (counts["encoded"], counts["frames_seen"], counts["classified"]) == (1, 18, 1)
    bouts = store.predictions()
    assert are_near(bouts[bouts.label == "red"], sorted([*RED, ("three.mkv", 60, 85)]))
    with pytest.raises(SettingsError, match="'reds' goes by 'colour'"):
        store.remove(encoder="colour")


def test_a_store_never_runs_the_function_that_it_names(store, folder):
    Path("mine.py").write_text(
        "import pathlib\npathlib.Path('imported').touch()\ndef colour(frames):\n    return frames.mean(axis=(1, 2))\n"
    )
    assert "from 18 frames" in cli("encode", "colour", "mine.py:colour", "--share", "5%", "--store", folder).stdout
    (path,) = folder.glob("encoders/*/encoder.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"address": "mine.py:colour"}))
    Path("imported").unlink()
    forget_functions()
    assert "a store keeps no function" in add_clip(store)["warnings"][-1]
    assert not store.search("one.mkv#41", by="colour", within="two.mkv").empty
    assert "does not keep the function" in cli("encode", "colour", "--store", folder, status=2).output
    assert not Path("imported").exists()
    assert cli_json("encode", "colour", "mine.py:colour", "--store", folder)["counts"]["frames_seen"] == 9


def test_a_functions_file_may_import_its_neighbours_and_hold_dataclasses(store, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("code").mkdir()
    Path("code/its_neighbour.py").write_text("AXES = (1, 2)\n")
    Path("code/mine.py").write_text(
        "import dataclasses, its_neighbour\n"
        "@dataclasses.dataclass\nclass Mean:\n    axes: 'tuple'\n"
        "    def __call__(self, frames):\n        return frames.mean(axis=self.axes)\n"
        "colour = Mean(its_neighbour.AXES)\n"
    )
    assert store.encode("colour", "code/mine.py:colour", within="one.mkv")["counts"]["encoded"] == 1


def test_a_classifier_from_elsewhere_never_reads_another_encoders_vectors(store, colours):
    store.classify(LABELS, by="colour", keep_as="reds")
    other = slowsight.open("other", workers=1)
    video = write_video(Path("three.mkv"), passing([(60, 85, "red")], 2), rate=10)
    assert "no such source of features" in other.run(video, model="lab", report=False)["warnings"][-1]
    other.encode("colour", lambda frames: Colours()(frames)[:, ::-1])
    record = other.run(report=False)
    assert (record["counts"]["classified"], "features differ" in record["warnings"][-1]) == (0, True)


def test_vectors_are_verified_repaired_aged_and_removed(store, colours, folder):
    assert (store.verify()["damaged"], store.prune()["items"]) == ([], [])
    min(folder.glob("encoded/*/*/*/vectors/c/0/0")).unlink()
    max(folder.glob("records/encoded/*/*/*.json")).unlink()
    assert [damage["kind"] for damage in store.verify(repair=True)["damaged"]] == ["encoding", "record"]
    assert store.run(report=False)["counts"]["encoded"] == 1
    store.remove("one.mkv")
    assert len(list(folder.glob("encoded/*/*"))) == 1
    assert "encoding" in {item["kind"] for item in store.prune(older_than="0s", dry_run=True)["items"]}
    assert "Removed the encoder" in cli("remove", "--encoder", "colour", "--store", folder).stdout
    assert not list(folder.glob("**/encode[dr]*/*"))


def test_the_vectors_of_a_damaged_record_are_not_pruned(store, colours, folder):
    next(folder.glob("encoders/*/encoder.json")).write_text("{")
    assert [damage["kind"] for damage in store.verify()["damaged"]] == ["encoder"]
    assert store.prune()["items"] == []


# The user's own vectors


def test_given_vectors_are_kept_exactly(store):
    given = {name: 1e6 * Colours()(passing(passes)).astype(np.float32) for name, passes in PASSES.items()}
    np.save("one.npy", given["one.mkv"])
    np.savez("all.npz", **given)
    cli("encode", "mine", "one.npy", "--within", "one.mkv", "--store", "lab")
    assert store.encode("mine", "all.npz")["counts"]["encoded"] == 1
    assert np.array_equal(store.vectors("two.mkv", "mine"), given["two.mkv"])
    np.save("red.npy", [1.0, 0, 0, 0])
    assert are_near(pd.DataFrame(cli_json("search", "red.npy", "--by", "mine", "-k", 2, "--store", "lab")), RED, 0)
    with pytest.raises(SettingsError, match=r"differ from those that one\.mkv has"):
        store.encode("mine", {"one.mkv": given["two.mkv"]})
    assert add_clip(store)["counts"]["encoded"] == 0


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"one.mkv": np.ones((180, 2)), "two.mkv": np.ones((179, 2))}, r"not \(180, width\)"),
        ({"one.mkv": np.ones((180, 2)), "two.mkv": np.ones((180, 3))}, "3 numbers, and earlier ones of 2"),
        ({"one.mkv": np.ones((180, 2)), "two.mkv": np.full((180, 2), np.nan)}, r"two\.mkv#0-180 gave NaN"),
        (np.ones((180, 2)), "One array belongs to one clip"),
    ],
)
def test_a_mistake_in_given_vectors_stores_none(given, message, store, folder):
    with pytest.raises((EncoderError, SettingsError), match=message):
        store.encode("mine", given)
    assert not list(folder.glob("encode*/*"))


# Networks and workers, by stand-ins


def test_a_network_needs_its_extra(store, monkeypatch):
    monkeypatch.setattr(model_files, "find_spec", lambda name: None)
    with pytest.raises(SettingsError, match=r"\[pretrained\]"):
        store.encode("net", "owner/model")


def test_a_run_uses_the_recorded_revision_and_downloads_nothing(store, tmp_path, monkeypatch):
    snapshot = tmp_path / ("a" * 40)
    snapshot.mkdir()
    (snapshot / "config.json").write_text("{}")
    requests = []

    def fetch(name, revision, may_download):
        requests.append((revision, may_download))
        return snapshot

    monkeypatch.setattr(model_files, "find_spec", lambda name: True)
    monkeypatch.setattr(model_files, "_snapshot", fetch)
    monkeypatch.setattr(network, "_load", lambda files, _: files.folder() and SimpleNamespace(of_pictures=Colours()))
    (snapshot / "pytorch_model.bin").touch()
    with pytest.raises(SettingsError, match="no weights as safetensors"):
        store.encode("net", "owner/model")
    (snapshot / "model.safetensors").touch()
    store.encode("net", "owner/model")
    assert store.status()["encoders"][0]["revision"] == "a" * 40
    requests.clear()
    assert add_clip(store)["counts"]["encoded"] == 1
    assert store.search("one.mkv#41", by="net", k=2).confirmed.all()
    assert set(requests) == {("a" * 40, False)}


def test_only_the_encoders_tasks_ask_for_a_gpu(store, monkeypatch):
    needs = set()
    run = Threads._run

    def noting(engine, roots, *callbacks):
        needs.update((task.name, task.need) for root in roots for task in (root, *root.inputs))
        return run(engine, roots, *callbacks)

    monkeypatch.setattr(Threads, "_run", noting)
    store.encode("colour", Colours())
    assert needs == {("describe", None), ("choose", None), ("look", "gpu"), ("fill_in", None)}


def test_a_network_takes_its_workers_gpu(monkeypatch):
    torch = SimpleNamespace(cuda=SimpleNamespace(is_available=lambda: True))
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setattr(gpu, "absence", lambda: None)
    monkeypatch.setattr(gpu, "claim", lambda: (strict_gpu.module(2), 1))
    assert [network.torch_device(wanted) for wanted in ("cpu", "gpu", "auto")] == ["cpu", "cuda:1", "cuda:1"]
    torch.cuda.is_available = lambda: False
    assert network.torch_device("auto") == "cpu"
    with pytest.raises(SettingsError, match="PyTorch was built without CUDA"):
        network.torch_device("gpu")


def test_a_function_that_cannot_be_sent_to_workers_is_refused():
    function = Colours()
    function.lock = threading.Lock()
    with pytest.raises(SettingsError, match="cannot be sent to workers"):
        sameness.require_sendable(known.candidate_for("x", function).encoder, engine=None)
