"""A source of features is one `FeatureSource` in the registry, and the store and the questions then know it."""

import json
import subprocess
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import slowsight
from footage import cli, write_video
from slowsight.features import flow, layers, registry
from slowsight.features.source import FeatureSource

SETTINGS = {"size": 32, "report": False, "pairs": 500, "holdout": 0}
BRIGHT = [(2, 4), (8, 10)]
LABELS = pd.DataFrame(
    {"clip": "lamp.mkv", "start": [2, 3, 0, 5], "end": [2.8, 4, 2, 7], "label": ["on", "on", "off", "off"]}
)


class Toy:
    """How bright and how dark each frame is. Version 2 swaps the two, so it inverts a classifier of version 1."""

    def __init__(self, monkeypatch):
        self._monkeypatch = monkeypatch
        self.frames_computed = 0
        self.set_version(1)

    def set_version(self, version):
        self.source = FeatureSource("toy", version, width=2, compute=self.compute)
        self._monkeypatch.setattr(registry, "SOURCES", [layers.FINE, layers.COARSE, layers.MOTION, self.source])

    def compute(self, request):
        self.frames_computed += len(request.frames)
        brightness = request.corpus.frames(request.frames).mean(axis=(1, 2, 3)) / 255
        columns = [brightness, 1 - brightness]
        return {"toy": np.column_stack(columns if self.source.version == 1 else columns[::-1])}


def lamp(seed):
    frames = np.random.default_rng(seed).normal(60, 10, (120, 32, 32))
    for start, end in BRIGHT:
        frames[10 * start : 10 * end] += 120
    return frames.clip(0, 255).astype(np.uint8)


@pytest.fixture
def toy(monkeypatch):
    return Toy(monkeypatch)


@pytest.fixture
def store(tmp_path):
    store = slowsight.open(tmp_path / "lab")
    write_video(tmp_path / "videos" / "lamp.mkv", lamp(seed=0), times=100 * np.arange(120))
    store.run(tmp_path / "videos", **SETTINGS)
    return store


def folder_of(store):
    return Path(store.status()["store"])


def add_later_clip(store):
    videos = folder_of(store).parent / "videos"
    write_video(videos / "later.mkv", lamp(seed=1), times=100 * np.arange(120))
    store.run(videos, **SETTINGS)


def stored_versions(store):
    groups = folder_of(store).glob("features/*/*/zarr.json")
    return sorted((json.loads(group.read_text())["attributes"]["sources"] for group in groups), key=str)


def spans(bouts):
    return list(bouts[["start", "end"]].round(2).itertuples(index=False, name=None))


def test_each_question_goes_by_a_new_source(store, toy):
    picked = store.select(2, by="toy")
    assert sorted(any(start <= time < end for start, end in BRIGHT) for time in picked.time) == [False, True]
    states = store.states(2, by="toy")
    assert spans(states[states.state == 1]) == BRIGHT
    bouts = store.classify(LABELS, by="toy")
    assert spans(bouts[bouts.label == "on"]) == BRIGHT
    assert bouts.attrs["learned_from"] == ["toy"]
    assert spans(store.search("lamp.mkv@2-4", k=1, by="toy")) == BRIGHT[1:]
    assert sorted(spans(store.search("lamp.mkv@3", k=2, by="toy"))) == BRIGHT
    assert "0:08.00" in cli("states", "-n", 2, "--by", "toy", "--store", folder_of(store)).stdout


def test_a_source_is_stored_once_and_gives_the_same_answer_unstored(store, toy):
    unstored = store.states(2, by="toy", within="lamp.mkv@1-3")
    assert stored_versions(store) == []
    store.states(2, by="toy")
    assert stored_versions(store) == [{"toy": 1}]
    toy.frames_computed = 0
    pd.testing.assert_frame_equal(store.states(2, by="toy", within="lamp.mkv@1-3"), unstored)
    assert toy.frames_computed == 0


def test_a_source_is_verified_repaired_and_removed(store, toy):
    expected = store.states(2, by="toy")
    assert store.verify()["damaged"] == []
    assert store.prune()["items"] == []
    (shard,) = folder_of(store).glob("features/*/*/toy/c/0/0")
    shard.unlink()
    assert [damage["kind"] for damage in store.verify(repair=True)["damaged"]] == ["set of features"]
    pd.testing.assert_frame_equal(store.states(2, by="toy"), expected)
    store.remove("lamp.mkv")
    assert not [path for path in folder_of(store).rglob("features/**/*") if path.is_file()]


def test_a_new_version_is_stored_apart_and_the_old_one_is_pruned(store, toy):
    store.states(2, by="toy")
    store.states(2, by="fine")
    toy.set_version(2)
    store.states(2, by="toy")
    built_in = {"fine": 1, "coarse": 1, "motion": 1}
    assert stored_versions(store) == [built_in, {"toy": 1}, {"toy": 2}]
    assert [item["reason"] for item in store.prune()["items"]] == ["of another version of its sources"]
    assert stored_versions(store) == [built_in, {"toy": 2}]


def test_a_new_version_of_one_source_renews_its_whole_pass(store, monkeypatch):
    store.states(2, by="fine")
    monkeypatch.setattr(registry, "SOURCES", [layers.FINE, layers.COARSE, replace(layers.MOTION, version=2)])
    store.states(2, by="fine")
    assert [versions["motion"] for versions in stored_versions(store)] == [1, 2]


def test_features_that_were_stored_without_versions_are_used(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).parents[1] / "release2" / "store.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    store = slowsight.open(tmp_path / "store")
    monkeypatch.setattr("slowsight.features.reader.compute_pass", None)
    monkeypatch.setattr("slowsight.stages.features.compute_pass", None)
    assert set(store.states(2, by="coarse", within="arena").state) == {0, 1}


def recorded_versions(store):
    (path,) = folder_of(store).glob("classifiers/*/classifier.json")
    return json.loads(path.read_text())["versions"]


def test_a_kept_classifier_is_learned_again_for_a_new_version(store, toy):
    store.classify(LABELS, by="toy", keep_as="lamp")
    assert recorded_versions(store) == {"toy": 1}
    toy.set_version(2)
    bouts = store.predictions(within="lamp.mkv@0-11")
    assert spans(bouts[bouts.label == "on"]) == BRIGHT

    add_later_clip(store)
    assert recorded_versions(store) == {"toy": 2}
    toy.frames_computed = 0
    bouts = store.predictions()
    assert spans(bouts[bouts.label == "on"]) == 2 * BRIGHT
    assert toy.frames_computed == 0


def test_a_classifier_that_cannot_be_learned_again_meets_no_other_version(store, toy):
    store.classify(LABELS, by="toy", keep_as="lamp")
    add_later_clip(store)
    store.remove("lamp.mkv")
    toy.set_version(2)
    with pytest.raises(slowsight.SettingsError, match="lost both the version of the features"):
        store.predictions()
    registry.SOURCES.pop()
    with pytest.raises(slowsight.SettingsError, match="no such source of features"):
        store.predictions()


@pytest.mark.parametrize(("by", "expected"), [("appearance", {}), ("motion", {"sketch": 1, "motion windows": 2})])
def test_a_classifier_without_versions_is_learned_again_only_if_its_parts_have_changed(by, expected, store):
    store.classify(LABELS, by=by, keep_as="lamp")
    (path,) = folder_of(store).glob("classifiers/*/classifier.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"versions": {}}))
    add_later_clip(store)
    assert recorded_versions(store) == expected


def test_a_first_classifier_of_motion_outlasts_its_footage_only_while_every_clip_is_plain_video(store):
    store.classify(LABELS, by="motion", keep_as="lamp")
    (path,) = folder_of(store).glob("classifiers/*/classifier.json")
    path.write_text(path.read_text().replace("sketched ", ""))
    add_later_clip(store)
    expected = store.predictions(within="later.mkv@0-11")
    store.remove("lamp.mkv")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"versions": {}}))
    pd.testing.assert_frame_equal(store.predictions(within="later.mkv@0-11"), expected)
    store.run({"slow": lamp(seed=2)}, rate=1, report=False)
    with pytest.raises(slowsight.SettingsError, match="lost both the version of the features"):
        store.predictions(within="slow")


def test_a_source_that_gives_another_shape_is_named_and_not_stored(store, toy):
    registry.SOURCES[-1] = replace(toy.source, width=3)
    with pytest.raises(Exception, match=r"'toy' gave the shape \(120, 2\), not \(120, 3\)"):
        store.states(2, by="toy")
    assert stored_versions(store) == []


def test_an_unknown_source_is_refused_with_the_known_ones(store, toy):
    with pytest.raises(slowsight.SettingsError, match="fine, coarse, toy"):
        store.states(by="tyo")
    with pytest.raises(slowsight.SettingsError, match="no motion"):
        store.select(2, by="motion")


def test_the_registry_is_light_and_its_names_are_free():
    assert layers.MOTION.width == layers.CHANGE.width + flow.WIDTH
    names = [source.name for source in registry.SOURCES]
    assert len({*names, "appearance", "top", "direction", "pace", "turning"}) == len(names) + 5
    code = "import sys, slowsight.features.parts; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
