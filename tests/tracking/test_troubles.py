"""`follow` stays on the animals in arenas that go wrong, and does what the user tells it."""

import numpy as np
import pytest
from benchmarks.troubled_arenas import KINDS, troubled
from benchmarks.troubles import ArenaCase, given_cases, outcome, real_cases

import slowsight
from arenas import errors, filmed, straight, wandering
from footage import write_video
from slowsight.stages.ingest.filling import BufferRule

PAIR = np.hstack([wandering(1, 100), wandering(2, 100)])


def right_share(counts):
    return counts["right"] / (counts["right"] + counts["wrong"])


@pytest.mark.parametrize("kind", KINDS)
def test_generated_troubles(kind, store, tmp_path):
    frames, xy, lengths = troubled(kind, seed=1, frames=200)
    np.save(path := tmp_path / "a.npy", frames)
    assert right_share(outcome(store, ArenaCase(kind, path, xy @ [1, 1j], lengths / 2))) >= 0.95


@pytest.mark.slow
@pytest.mark.usefixtures("data")
def test_the_troublesome_clips_and_the_spiders(tmp_path):
    for case in [*given_cases(), next(real_cases())]:
        counts = outcome(slowsight.open(tmp_path / case.name), case)
        assert right_share(counts) >= 0.95, case.name
        assert counts["wrong_flagged"] >= 0.9 * counts["wrong"], case.name


def distances(store, clip, poses):
    return np.hypot(*(store.track(clip)[["x", "y"]].to_numpy() - poses[:, :2]).T)


@pytest.mark.parametrize("frame", [0, 70])
@pytest.mark.parametrize("names", [("male", "female"), ("female", "male")])
def test_pointing_names_the_subjects_before_that_frame_and_after_it(names, frame, store, tmp_path, monkeypatch):
    monkeypatch.setattr("slowsight.store.arrays._SHARD_BYTES", 1 << 13)  # A part then has 32 frames.
    monkeypatch.setattr("slowsight.stages.ingest.filling._BUFFERS", BufferRule(1, 1 << 12, 1 << 12))
    path = write_video(tmp_path / "a.mp4", filmed(PAIR), "libx264", options={"g": "8"})
    points = {name: PAIR[frame, subject, :2].tolist() for subject, name in enumerate(names)}
    store.ingest(path, point_at=dict(sorted(points.items())), point_frame=frame, size=16)
    for subject, name in enumerate(names):
        assert distances(store, f"a.mp4:{name}", PAIR[:, subject]).max() < 4


@pytest.mark.parametrize("frame", [0, 70])
@pytest.mark.parametrize("subject", range(3))
def test_pointing_picks_one_animal_among_others_and_doubts_another_before_it(subject, frame, store):
    lanes = [straight((20, 25), (140, 25), 100), straight((140, 60), (20, 60), 100), np.tile([80, 100, 1], (100, 1, 1))]
    poses = np.hstack(lanes)
    point = poses[frame, subject, :2].tolist()
    store.ingest({"a": filmed(poses)}, point_at={"mine": point}, point_frame=frame, size=16)
    is_right = distances(store, "a:mine", poses[:, subject]) < 2
    is_still = subject == 2
    assert is_right[0 if is_still else frame :].all()
    assert (store.track("a:mine").confidence[~is_right] < 0.5).all()


def test_the_search_keeps_to_its_zone(store):
    poses = np.hstack([straight((20, 25), (140, 25), 60), straight((140, 90), (20, 90), 60)])
    frames = filmed(poses, lengths=[30, 16])
    store.ingest({"a": frames}, follow=1, search_zone=[[0, 60], [159, 60], [159, 119], [0, 119]], size=16)
    assert errors(store, "a", poses[:, 1:])[0].max() < 2


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"point_at": {"a": [10, 130]}}, "puts a at 10,130, which is outside its picture, 160 wide and 120 high"),
        ({"point_at": {"a": [10, 10]}, "point_frame": 20}, "its last frame is 19"),
        ({"follow": 1, "search_zone": "200,0 300,0 300,50"}, "`search_zone` lies outside"),
    ],
)
def test_guidance_that_misses_the_footage_sets_it_aside(settings, words, store):
    record = store.ingest({"a": filmed(PAIR[:20])}, size=16, **settings)
    assert words in record["failed"][0]["reason"]


def test_stored_tracks_are_followed_by_a_newer_tracker_only_when_asked(store, tmp_path, monkeypatch):
    np.save(path := tmp_path / "a.npy", filmed(PAIR[:40, :1]))
    with monkeypatch.context() as patch:
        patch.setattr("slowsight.tracking.doubt.TRACKER", 1)
        patch.setattr("slowsight.stages.ingest.decode.TRACKER", 1)
        store.ingest(path, follow=1, size=16)
    assert store.ingest(path, follow=1)["counts"]["unchanged"] == 1
    assert store.ingest(path, follow=1, reread=True)["counts"]["ingested"] == 1
    assert store.ingest(path, follow=1, reread=True)["counts"]["unchanged"] == 1
