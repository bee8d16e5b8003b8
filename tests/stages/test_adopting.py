"""A model from elsewhere: a file, another store or a fitted `SlowKernel`."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import slowsight
from footage import SMALL, cli, cli_json, drifting, snapshot
from slowsight import SettingsError, SlowKernel, StoreError

FORMAT_1 = Path(__file__).parents[1] / "format1"
LABELS = pd.DataFrame({"clip": ["clip0.mkv", "clip1.mkv"], "start": 0, "end": 3, "label": ["a", "b"]})


@pytest.fixture(scope="module")
def source(original_lab, tmp_path_factory):
    """A store with a kept classifier, and its export as ``model.npz`` beside it."""
    folder = shutil.copytree(original_lab, tmp_path_factory.mktemp("source") / "lab")
    store = slowsight.open(folder)
    store.classify(LABELS, within="clip[01].mkv", keep_as="kinds")
    store.export(folder.with_name("model.npz"))
    return folder


@pytest.fixture
def file(source, tmp_path):
    return shutil.copy(source.with_name("model.npz"), tmp_path / "model.npz")


@pytest.mark.parametrize("form", ["file", "text", "folder", "store", "kernel"])
def test_a_new_cohort_gets_the_same_codes_and_labels(form, source, file, store, videos):
    lab = slowsight.open(source)
    model = {"file": file, "text": str(file), "folder": str(source), "store": lab, "kernel": lab.model}[form]
    record = store.run(videos / "clip1.mkv", model=model, report=form == "file")
    assert (record["model"], record["settings"]["size"], "fit" in record["timings"]) == (lab.model.id, [16, 16], False)
    np.testing.assert_array_equal(store.embeddings("clip1.mkv"), lab.embeddings("clip1.mkv"))
    assert record["counts"]["classified"] == (form != "kernel")
    if form != "kernel":
        columns = ["start", "end", "label"]
        assert store.predictions()[columns].equals(lab.predictions(within="clip1.mkv")[columns])
    assert not store.verify()["damaged"]


def test_the_commands_and_a_configuration_take_a_file(file, videos, tmp_path):
    config = tmp_path / "cohort.yaml"
    config.write_text("store: cohort\nsources: videos\nmodel: model.npz\nreport: false\n")
    forecast = cli_json("plan", "--config", config)
    assert (forecast["fit"], forecast["clips_to_embed"], (tmp_path / "cohort").exists()) == (None, 4, False)
    assert cli_json("ingest", "--config", config)["settings"]["size"] == [16, 16]
    assert cli_json("embed", "--config", config)["counts"]["embedded"] == 4
    assert cli_json("run", "--config", config)["counts"]["classified"] == 4
    again = cli_json("run", "--config", config)
    assert (again["counts"]["embedded"], again["counts"]["classified"], again["warnings"]) == (0, 0, [])

    assert cli_json("use", file, "--store", tmp_path / "new") == {"model": again["model"]}
    assert f"Kept model {again['model']}" in cli("run", videos, "--store", tmp_path / "new", "--no-report").stdout


def test_a_store_with_its_own_model_switches_only_when_asked(lab, model):
    own = lab.model.id
    assert lab.embed(model=model)["counts"]["embedded"] == 4
    assert lab.model.id == own
    assert lab.run(model=model.id[:6], report=False)["counts"]["embedded"] == 0
    assert [lab.model.id, *(each.id for each in lab.models)] == [model.id, own, model.id]


def test_a_classifier_outlasts_a_refit_and_never_replaces_the_store_s_own(source, file, store, videos):
    store.run(videos, model=file, report=False)
    before = store.predictions()
    store.run(refit=True, seed=3, report=False)
    store.prune()
    assert store.predictions().equals(before)

    store.classify(LABELS.assign(label=["x", "y"]), keep_as="kinds", replace=True)
    assert "this store has its own of that name" in store.run(model=file, report=False)["warnings"][0]
    assert set(store.predictions().label) <= {"x", "y"}
    assert b"clip0.mkv" not in np.load(file)["classifiers"].tobytes()


def test_a_mismatch_is_refused_before_any_work(file, lab, videos, tmp_path):
    colour = SlowKernel(**SMALL).fit([drifting(seed, 30, channels=3) for seed in range(2)])
    before = snapshot(tmp_path / "lab")
    for call in (lab.use, lambda model: lab.run(videos, model=model), lambda model: lab.embed(model=model)):
        with pytest.raises(SettingsError, match="16x16 in colour, and this store holds 16x16 in grey"):
            call(colour)
    assert snapshot(tmp_path / "lab") == before

    new = slowsight.open(tmp_path / "new")
    for settings, message in (
        ({"model": file, "size": 32}, "Leave size out"),
        ({"model": file, "colour": True}, "Leave colour out"),
        ({"model": file, "seed": 5}, "fitted with seed = 0, not 5"),
        ({"model": file, "refit": True}, "only one of them"),
        ({"model": "modle.npz"}, "no file or store is there"),
        ({"model": videos}, "neither a model's file nor a store"),
        ({"model": SlowKernel()}, "has not been fitted"),
    ):
        with pytest.raises(SettingsError, match=message):
            new.run(videos, **settings)
    assert not (tmp_path / "new").exists()
    assert new.run(videos / "clip0.mkv", model=colour, report=False)["settings"]["colour"]
    with pytest.raises(SettingsError, match="Bring one from elsewhere in"):
        lab.search("clip0.mkv#0", model=file)


class _MakesAFile:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_damaged_or_foreign_file_is_refused_and_never_unpickled(file, store, tmp_path):
    content = file.read_bytes()
    members = dict(np.load(file))
    description = json.loads(members["description"].tobytes())
    weights = next(name for name in members if name.startswith("layer2"))

    def changed(**changes):
        np.savez(file, **{name: value for name, value in (members | changes).items() if value is not None})

    def described(**changes):
        changed(description=np.frombuffer(json.dumps(description | changes).encode(), np.uint8))

    def flipped():
        middle = zipfile.ZipFile(file).getinfo(f"{weights}.npy").header_offset + 300
        file.write_bytes(content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :])

    for damage, message in (
        (flipped, "CRC"),
        (lambda: file.write_bytes(content[: len(content) // 2]), "cut short"),
        (lambda: file.write_bytes(b""), "cut short"),
        (lambda: changed(description=None), "another program"),
        (lambda: changed(description=np.array([_MakesAFile(tmp_path / "unpickled")])), "Object arrays"),
        (lambda: changed(**{weights: None}), "it lacks"),
        (lambda: changed(**{weights: members[weights] * np.nan}), "not finite"),
        (lambda: changed(**{weights: members[weights][:1]}), "not a whole slowsight model"),
        (lambda: described(shape=[64, 64, 1]), "do not fit its frames"),
        (lambda: described(format=99), "Upgrade slowsight"),
        (lambda: changed(classifiers=np.frombuffer(b"[{}]", np.uint8)), "classifier in .* is damaged"),
    ):
        damage()
        with pytest.raises(StoreError, match=message):
            store.use(file)
    assert not (tmp_path / "unpickled").exists()
    assert not (tmp_path / "lab").exists()


def test_a_model_of_the_first_release_comes_in(store):
    expected = np.load(FORMAT_1 / "results.npz")
    store.run({"a": expected["frames"]}, model=FORMAT_1 / "video.npz", report=False)
    np.testing.assert_allclose(store.embeddings("a"), expected["video"], atol=1e-4)


def test_a_damaged_model_is_taken_again(file, store, videos, tmp_path, caplog):
    store.run(videos / "clip0.mkv", model=file, report=False)
    next((tmp_path / "lab").glob("models/*/arrays.pack")).write_bytes(b"x")
    store.verify(repair=True)
    assert "came from elsewhere" in caplog.text
    assert "fit" not in store.run(model=file, report=False)["timings"]
    assert not store.verify()["damaged"]
