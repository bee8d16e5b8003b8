"""Stores and models that releases wrote, with the results that they gave. Every later one must open them."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import slowsight
from footage import drifting
from slowsight.settings import fitting

FROZEN = Path(__file__).with_name("format1")
EXPECTED = np.load(FROZEN / "results.npz")
SECOND = FROZEN.with_name("release2")
BOUND = FROZEN.with_name("format2")


@pytest.fixture(autouse=True)
def _presets_have_since_changed(monkeypatch):
    other = fitting.FitSettings.parse({"layers": {"all": {"lag": 9, "window": 2}}})
    monkeypatch.setattr(fitting, "_preset", lambda _: other)


def unpacked(folder, tmp_path):
    with tarfile.open(folder / "store.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return slowsight.open(tmp_path / "store")


def test_the_store_opens_whole_and_can_grow(tmp_path):
    store = unpacked(FROZEN, tmp_path)
    assert store.verify() == {"checked": {"clips": 2, "models": 2, "embeddings": 4}, "damaged": [], "marked": False}
    assert [model.id for model in store.models] == EXPECTED["ids"].tolist()
    assert store.model.certificate_.threshold == EXPECTED["threshold"]
    np.testing.assert_array_equal(store.frames("a")[..., 0], EXPECTED["frames"])
    np.testing.assert_allclose(store.frames("a").time, np.arange(48) / 10)
    for model in store.models:
        np.testing.assert_array_equal(store.embeddings("a", model=model), EXPECTED[f"stored {model.preset}"])
        np.testing.assert_allclose(model.transform(EXPECTED["frames"]), EXPECTED[f"stored {model.preset}"], atol=1e-4)

    record = store.run({"a": EXPECTED["frames"], "new": EXPECTED["frames"]}, fps=10, preset=store.model.preset)
    counts = record["counts"]
    assert ("fit" in record["timings"], store.model.choices_) == (False, [])
    assert counts["embedded"] == counts["ingested"] == counts["unchanged"] == 1
    hit = store.search("a#30", k=1, other_clips=True).iloc[0]
    assert (hit["clip"], hit.frame) == ("new", 30)


@pytest.mark.parametrize("preset", ["video", "paper", "hmax"])
def test_exported_models_give_what_they_gave(preset):
    model = slowsight.SlowKernel.load(FROZEN / f"{preset}.npz")
    np.testing.assert_allclose(model.transform(EXPECTED["frames"]), EXPECTED[preset], atol=1e-4)


def test_tracks_labels_a_classifier_and_an_index_give_what_they_gave(tmp_path, caplog):
    store = unpacked(SECOND, tmp_path)
    assert (store.verify()["damaged"], store.prune()["items"], store.index()["counts"]["indexed"]) == ([], [], 0)
    found = {
        "track": store.track("arena:0"),
        "labels": store.labels(),
        "predictions": store.predictions("halves"),
        "search": store.search("arena:0#30", k=3),
    }
    for name, columns in json.loads((SECOND / "results.json").read_text()).items():
        expected = pd.DataFrame(columns)
        if "end" in expected:  # It was when the last frame begins.
            expected["end"] += 1 / 25
        pd.testing.assert_frame_equal(pd.DataFrame(found[name])[list(columns)], expected, atol=1e-4)
    assert not [record for record in caplog.records if record.levelname == "WARNING"]

    shutil.rmtree(tmp_path / "store/predictions")
    counts = store.run({"new": drifting(0)}, fps=25, index=True, report=False)["counts"]
    assert (counts["embedded"], counts["indexed"], counts["classified"]) == (1, 1, 3)
    again = store.predictions("halves", within=["arena", "other"])
    pd.testing.assert_frame_equal(again, found["predictions"], atol=1e-3)


@pytest.mark.parametrize(("release", "dropped"), [(FROZEN, 2), (SECOND, 0)])
def test_earlier_stores_take_zones_clocks_a_digest_and_an_age(tmp_path, release, dropped):
    store = unpacked(release, tmp_path)
    first, second = store.clips
    store.add_zones({"door": {"rectangle": [0, 0, 8, 8]}})
    store.add_metadata(pd.DataFrame({"clip": [first, second], "started": ["2026-03-02 01:00", "2026-03-01 23:00"]}))
    bouts = pd.DataFrame({"clip": [first, second], "start": 0, "end": 1, "label": "a"})
    assert store.save(bouts, tmp_path / "night.mp4")["file_time"].round(3).tolist() == [1, 0]

    assert len(store.prune(older_than="0s")["clips"]) == dropped  # The second release's clips have labels.
    assert store.summarise(bouts, "1h", within="2026-03-02")["clip"].tolist() == [first]
    assert store.zones()["clips"].tolist() == [2]
    assert store.verify()["damaged"] == []


def test_tracks_of_the_second_release_are_checked_and_corrected_and_never_made_again_unasked(tmp_path):
    store = unpacked(SECOND, tmp_path)
    before = store.track("arena:0")
    assert before.confidence.min() > 0.5
    assert store.doubts(within="arena").empty
    (row,) = store.measure(within="arena").itertuples()
    assert row.distance == pytest.approx(np.hypot(before.x.diff(), before.y.diff()).sum(), rel=0.02)
    assert (row.seconds, row.found, row.freezing_seconds) == (2.4, 1, 0)
    labels = store.labels()

    store.correct("hide", "arena:0#25-35")
    with pytest.raises(slowsight.SettingsError, match="arena:0"):
        store.predictions("halves", within="arena:0")
    counts = store.run(report=False)["counts"]
    assert (counts["ingested"], counts["recut"], counts["embedded"]) == (0, 1, 1)
    is_kept = ~before.frame.between(25, 34)
    pd.testing.assert_frame_equal(store.track("arena:0").dropna(subset="x").iloc[:, :6], before[is_kept].iloc[:, :6])
    pd.testing.assert_frame_equal(store.labels(), labels)
    bouts = store.predictions("halves", within="arena:0")
    assert bouts[bouts.label == ""][["start_frame", "stop_frame"]].values.tolist() == [[25, 35]]
    assert "arena:0" in store.status()["older_tracks"]


def test_bound_labels_those_kept_apart_and_a_classifier_without_its_footage_give_what_they_gave(tmp_path):
    store, frames = unpacked(BOUND, tmp_path), np.load(BOUND / "frames.npz")
    assert (store.status()["format"], store.verify()["damaged"], store.prune()["items"]) == (2, [], [])
    found = {"labels": store.labels(with_apart=True), "predictions": store.predictions("halves")}
    for name, columns in json.loads((BOUND / "results.json").read_text()).items():
        pd.testing.assert_frame_equal(pd.DataFrame(found[name])[list(columns)], pd.DataFrame(columns), atol=1e-4)

    # The lost footage is known again by its fingerprint, and the subject's by its checksums, though both are trimmed.
    store.ingest({"found": frames["lost"][5:]}, fps=25)
    assert store.ingest({"arena": frames["arena"][5:]}, fps=25, follow=1)["labels_apart"] == 0
    moved = store.labels()[["clip", "start_frame", "stop_frame", "label"]].values.tolist()
    assert moved == [["arena:0", 5, 25, "walk"], ["found", 5, 15, "sniff"]]
