"""Corrections to tracks: they show at once, the crops follow, and they outlast a new reading.

Track files stand in for trackers, so that each mistake is made on purpose.
"""

import shutil

import numpy as np
import pandas as pd
import pytest

import slowsight
from arenas import filmed, straight
from footage import SMALL, cli, cli_json, write_video
from slowsight import SettingsError, StoreError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from track_files import skeleton, write_deeplabcut_csv

# Two subjects that pass each other in frame 50, at 25 frames a second.
TRUTH = np.hstack([straight((20, 50), (140, 56), 100), straight((140, 66), (20, 60), 100)])
NODES = skeleton(TRUTH[..., :2], TRUTH[..., 2])


def with_swap(poses, start):
    return np.concatenate([poses[:start], poses[start:, ::-1]])


def faulty():
    """The subjects are swapped from frame 50 on. Before that, the first strays and then faces backward."""
    poses = with_swap(TRUTH, 50)
    poses[10:20, 0, :2] = 130, 20
    poses[25:35, 0, 2] += np.pi
    return poses


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("pair") / "a.mkv", filmed(TRUTH, levels=[200, 140]))


@pytest.fixture
def read(original, tmp_path, store):
    """A function that ingests the video as if a tracker had given some poses."""
    video = shutil.copy(original, tmp_path / "a.mkv")

    def read(poses, into=store, **settings):
        frame, subject = np.indices(poses.shape[:2]).reshape(2, -1)
        x, y, heading = poses.reshape(-1, 3).T
        table = pd.DataFrame({"frame": frame, "subject": subject, "x": x, "y": y, "heading": heading, "length": 20})
        table.to_csv(tmp_path / "a.csv", index=False)
        return into.ingest(video, tracks="{stem}.csv", size=16, **settings)

    return read


def correct_all(store):
    store.correct("swap", "a.mkv:0#50")
    store.correct("place", "a.mkv:0#10-20", at=TRUTH[10, 0, :2], to=TRUTH[19, 0, :2])
    store.correct("turn", "a.mkv:0#25-35")


def assert_tracks(store, poses):
    for subject in range(poses.shape[1]):
        track = store.track(f"a.mkv:{subject}")
        expected = poses[np.rint(track.time * 25).astype(int), subject]
        np.testing.assert_allclose(track[["x", "y"]], expected[:, :2], atol=0.01)
        assert (np.cos(track.heading - expected[:, 2]) > 0.99).all()


def crops(store):
    return np.stack([store.frames(clip).values.astype(int) for clip in store.clips])


def test_doubts_name_each_mistake_and_corrections_settle_them(read, store):
    record = read(faulty())
    doubts = store.doubts(within="a.mkv:0")
    assert doubts.score.is_monotonic_decreasing
    for reason, start, stop in (("jump", 10, 20), ("reversal", 25, 35)):
        is_over = (doubts.start_frame <= start) & (doubts.stop_frame >= stop)
        assert is_over.any(), reason
    assert (store.track("a.mkv:0").confidence[np.r_[10:20, 25:35, 50]] < 0.5).all()
    assert record["tracks"][0]["doubted"] >= 21

    correct_all(store)
    assert_tracks(store, TRUTH)
    assert store.doubts().empty
    assert [track["doubted"] for track in store.status()["tracks"]] == [0, 0]


def test_crops_follow_at_the_next_run_and_undoing_restores_them(read, store, tmp_path):
    right = slowsight.open(tmp_path / "right")
    read(TRUTH, into=right)
    read(faulty())
    before = crops(store)
    correct_all(store)
    assert store.status()["awaiting_crops"] == ["a.mkv:0", "a.mkv:1"]
    with pytest.raises(StoreError, match="do not follow the latest corrections"):
        store.frames("a.mkv:0")

    assert read(faulty())["counts"]["recut"] == 2
    assert np.abs(crops(store) - crops(right)).mean(axis=(2, 3, 4)).max() < 1
    assert read(faulty())["counts"]["recut"] == 0
    assert store.verify()["damaged"] == []
    store.prune()

    for correction in store.corrections().id:
        store.undo_correction(correction)
    assert_tracks(store, faulty())
    read(faulty())
    assert np.abs(crops(store) - before).mean(axis=(2, 3, 4)).max() < 1


@pytest.mark.parametrize(
    ("poses", "settings"),
    [(TRUTH, {}), (TRUTH[:, ::-1], {}), (faulty()[:, ::-1], {}), (faulty(), {"fps": 10})],
    ids=["no mistake", "no mistake and other numbers", "other numbers", "another rate"],
)
def test_corrections_outlast_a_new_reading(poses, settings, read, store):
    read(faulty())
    correct_all(store)
    read(poses, **settings)
    assert_tracks(store, TRUTH)
    assert store.status()["awaiting_crops"] == []


def test_swaps_may_be_made_in_any_order_late_or_twice(read, store):
    read(with_swap(with_swap(TRUTH, 20), 80))
    store.correct("swap", "a.mkv:1#80")
    store.correct("swap", "a.mkv:0#20")
    assert len(store.correct("swap", "a.mkv:1#20")) == 2
    assert_tracks(store, TRUTH)
    read(TRUTH)
    assert_tracks(store, TRUTH)

    for correction in store.corrections().id:
        store.undo_correction(correction)
    read(with_swap(TRUTH, 20))
    store.correct("swap", "a.mkv:0#24")
    assert set(store.doubts().reason) == {"jump"}
    read(TRUTH)
    assert_tracks(store, TRUTH)


def test_a_correction_is_listed_under_the_name_that_its_animal_has_now(read, store):
    read(with_swap(TRUTH, 50))
    store.correct("turn", "a.mkv:0#70-80")
    store.correct("swap", "a.mkv:0#50")
    assert store.corrections()[["clip", "other"]].values.tolist() == [["a.mkv:1", ""], ["a.mkv:0", "a.mkv:1"]]


def test_metadata_stays_with_the_animal_when_a_new_reading_numbers_it_otherwise(read, store):
    three = np.hstack([TRUTH, straight((20, 100), (140, 100), 100)])
    read(three)
    store.add_metadata(pd.DataFrame({"clip": store.clips, "animal": ["a", "b", "c"]}))
    assert any("swapped back" in warning for warning in read(three[:, [1, 2, 0]])["warnings"])
    assert_tracks(store, three)
    assert store.status()["awaiting_crops"] == []
    read(three[:, [0, 2, 1]])
    assert_tracks(store, three)


def test_labels_stay_with_the_animal(read, store):
    read(faulty())
    store.add_labels(pd.DataFrame({"clip": "a.mkv:0", "start": [0.2], "end": [3.6], "label": "walk"}))
    correct_all(store)
    with pytest.raises(StoreError, match="do not follow"):
        store.add_labels(pd.DataFrame({"clip": "a.mkv:0", "start": [0], "end": [1], "label": "rest"}))
    assert read(faulty())["labels_apart"] == 0
    assert store.labels()[["clip", "start_frame", "stop_frame"]].values.tolist() == [
        ["a.mkv:0", 5, 50],
        ["a.mkv:1", 50, 90],
    ]


def test_embeddings_are_refused_until_they_follow_and_swaps_need_no_source(read, store, tmp_path):
    read(with_swap(TRUTH, 50))
    store.run(report=False, **SMALL)
    before = [store.embeddings(clip).values for clip in store.clips]
    store.correct("swap", "a.mkv:0@2")
    store.correct("hide", "a.mkv:1#0-5")
    for ask in (lambda: store.embeddings("a.mkv:0"), store.states):
        with pytest.raises(StoreError, match="do not follow"):
            ask()
    (tmp_path / "a.mkv").unlink()
    store.embed()
    np.testing.assert_allclose(store.embeddings("a.mkv:0")[50:], before[1][50:], atol=1e-4)
    assert not store.frames("a.mkv:1")[:5].values.any()
    assert store.doubts().empty

    store.correct("place", "a.mkv:1#0", at=(9, 9))
    assert "its source is needed" in store.embed()["warnings"][0]
    store.remove("a.mkv")
    assert store.corrections().empty


def test_crops_that_were_dropped_for_their_age_are_cut_from_the_source(read, store):
    read(with_swap(TRUTH, 50))
    before = crops(store)
    assert len(store.prune(older_than=0)["clips"]) == 2
    store.correct("swap", "a.mkv:0#50")
    assert_tracks(store, TRUTH)
    read(with_swap(TRUTH, 50))
    assert np.abs(crops(store)[:, 50:] - before[::-1, 50:]).max() <= 1


def test_nodes_and_pixel_change_follow_a_swap(original, store, tmp_path):
    nodes = ["head", "thorax", "abdomen"]
    file = write_deeplabcut_csv(tmp_path / "a.csv", with_swap(NODES, 50), nodes=nodes)
    store.ingest(original, tracks=file, size=16)

    def stored():
        corpus = Corpus(store._existing())
        wholes = [FrameRange.whole(clip) for clip in corpus.clips]
        assert corpus.clips[0].reading.nodes == tuple(nodes)
        return [np.stack([read(whole) for whole in wholes], axis=1) for read in (corpus.nodes, corpus.pixel_change)]

    _, change = stored()
    store.correct("swap", "a.mkv:0#50")
    corrected_nodes, corrected_change = stored()
    np.testing.assert_allclose(corrected_nodes[..., :2], NODES, atol=0.01)
    np.testing.assert_array_equal(corrected_change, with_swap(change, 50))


def test_a_correction_is_not_applied_to_other_footage(read, store, tmp_path):
    read(TRUTH)
    store.correct("hide", "a.mkv:0#0-50")
    elsewhere = np.add(TRUTH, (0, 40, 0))
    write_video(tmp_path / "a.mkv", filmed(elsewhere))
    assert any("Not applied" in warning for warning in read(elsewhere)["warnings"])
    assert store.corrections().applies.tolist() == [False]
    assert_tracks(store, elsewhere)


def test_bad_corrections_name_their_cause(read, store):
    read(TRUTH)
    for arguments, settings, words in [
        (("hide", "a.mkv:0@9"), {}, "past the end of a.mkv:0, which lasts 4.0 s"),
        (("hide", "a.mkv:0#90-200"), {}, "has the frames 0 to 99"),
        (("hide", "a.mkv:7@1"), {}, "a.mkv:7"),
        (("hide", "a.mkv:0@1"), {"at": (1, 1)}, "go with place"),
        (("place", "a.mkv:0@1"), {}, "give at"),
        (("place", "a.mkv:0@1"), {"at": (50, 150)}, "outside the picture .* y from 0 to 120"),
        (("place", "a.mkv:0@1"), {"at": "left"}, "x and y"),
        (("place", "a.mkv:0@1"), {"at": (5, 5), "heading": 90}, "radians"),
        (("swap", "a.mkv:0@1"), {"other": "0"}, "Choose from 1"),
        (("flip", "a.mkv:0@1"), {}, "swap, place, turn or hide"),
    ]:
        with pytest.raises(SettingsError, match=words):
            store.correct(*arguments, **settings)
    with pytest.raises(SettingsError, match="no correction 'c1'"):
        store.undo_correction("c1")
    assert store.corrections().empty


def test_the_commands_that_check_and_correct(read, tmp_path):
    read(faulty())
    lab = ("--store", tmp_path / "lab")
    assert "in doubt in" in cli("status", *lab).stdout
    assert cli_json("doubts", *lab)["bouts"][0]["clip"] == "a.mkv:0"
    (placed,) = cli_json("correct", "place", "a.mkv:0@0.4-0.8", "--at", "40,50", *lab)
    assert (placed["start"], placed["end"], placed["x"]) == (0.4, 0.8, 40)
    assert placed["id"] in cli("corrections", "--within", "a.mkv:0@0-1", "--csv", *lab).stdout
    assert cli_json("corrections", "--within", "a.mkv:1", *lab) == []
    assert cli_json("undo-correction", placed["id"], *lab) == []
