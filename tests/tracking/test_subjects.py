"""`follow` finds each subject's centre, length and heading, in the conditions that real rigs have."""

import numpy as np
import pytest
from scipy import ndimage

from arenas import errors, filmed, straight, wandering, with_worm
from footage import drifting, write_video
from slowsight.tracking.subjects import blobs

WALK = wandering(0, 200)
TIME = np.linspace(0, 1, 200)[:, None, None]
DARK = {"floor": 190, "levels": 45}
JUMPS = np.random.default_rng(0).uniform([20, 20, -3], [140, 100, 3], (150, 1, 3))
PAIR = np.hstack([wandering(1, 300), wandering(2, 300)])


def resting(start, stop):
    return WALK[np.r_[np.arange(start), np.full(stop - start, start), np.arange(start, start + 200 - stop)]]


def side_by_side():
    first, gap = straight((20, 30), (140, 30), 120), 8 + 40 * np.clip(np.abs(np.linspace(-1, 1, 120)) - 0.5, 0, 1)
    second = np.column_stack([first[:, 0, 0], 30 + gap, np.arctan(np.gradient(gap))])[:, None]
    return np.hstack([first, second])


CASES = {
    "bright": (WALK, {}, None),
    "dark": (WALK, DARK, None),
    "with ends that look alike": (WALK, {"head": False}, None),
    "resting at first": (resting(0, 180), DARK, None),
    "resting in the middle": (resting(10, 190), {}, None),
    "beside one that never moves": (np.hstack([WALK, np.tile([14, 14, 0.5], (200, 1, 1))]), {}, None),
    "fading light": (WALK, DARK, lambda frames: frames * (1 - 0.7 * TIME)),
    "light switched off": (WALK, DARK, lambda frames: frames * np.where(TIME > 0.5, 0.5, 1)),
    "light from one side": (WALK, DARK, lambda frames: frames * (1 - 0.6 * TIME * np.linspace(0, 1, 160))),
    "rising black level": (WALK, {"floor": 30, "levels": 150}, lambda frames: frames + 80 * TIME),
    "noise": (WALK, {"noise": 10, "levels": 170}, None),
    "time-lapse": (JUMPS, {}, None),
    "a pair": (PAIR, {}, None),
    "one dark and one bright": (PAIR, {"floor": 128, "levels": [20, 235]}, None),
    "crossing": (np.hstack([straight((20, 22), (140, 100), 90), straight((20, 100), (140, 20), 90)]), {}, None),
    "head on": (np.hstack([straight((20, 60), (140, 60), 90), straight((140, 62), (20, 62), 90)]), {}, None),
    "side by side": (side_by_side(), {}, None),
}


@pytest.mark.parametrize("case", CASES)
def test_subjects_are_followed(case, store):
    poses, look, light = CASES[case]
    frames = filmed(poses, **look)
    frames = light(frames).astype(np.uint8) if light else frames
    record = store.ingest({"a": frames}, follow=poses.shape[1], size=16, axes="tyx")
    distances, angles = errors(store, "a", poses)
    assert (record["failed"], record["warnings"]) == ([], [])
    assert np.mean(distances < 4) >= 0.98
    assert np.median(distances) < 1
    assert np.mean(angles < 20) >= 0.97


def test_a_trim_is_an_opening():
    levels = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(90, 120)), 5).astype(np.float32)
    thresholds = blobs.Thresholds.of_one_sign(1, 0.02, np.ones(levels.shape, bool))
    weights = np.minimum(2 * levels / 0.02 - 1.9, 1) * (levels > 0.02)
    for trim in (0, 1, 2, 5):
        points = blobs.find(levels, np.zeros_like(levels), thresholds, trim, 1).points
        found = np.zeros_like(levels)
        found[blobs.pixels_of(points)] = points[:, blobs.POINT_WEIGHT]
        assert found.any()
        np.testing.assert_allclose(found, ndimage.grey_opening(weights, 2 * trim + 1, mode="constant"), atol=1e-5)


def test_the_body_is_measured_without_its_tail(store):
    poses = wandering(3, 80, (240, 320), speed=4, margin=50)
    store.ingest({"a": filmed(poses, (240, 320), lengths=50, tail=1, head=False, **DARK)}, follow=1, size=16)
    distances, angles = errors(store, "a", poses)
    assert distances.max() < 2
    assert angles.max() < 6
    np.testing.assert_allclose(store.track("a").length, 50, rtol=0.1)


@pytest.mark.parametrize("thickness", [3, 7])
def test_a_worm_is_all_body(thickness, store):
    poses = wandering(4, 40, (180, 240), speed=4, margin=55)
    frames = with_worm(filmed(poses * np.nan, (180, 240), floor=190), poses, thickness=thickness)
    store.ingest({"a": frames}, follow=1, size=16)
    assert errors(store, "a", poses)[0].max() < 3
    np.testing.assert_allclose(store.track("a").length, 80, rtol=0.15)


def test_a_round_subject_faces_the_way_that_it_travels_and_keeps_that_at_rest(store):
    poses = resting(80, 130)
    store.ingest({"a": filmed(poses, lengths=14, width=1, head=False)}, follow=1, size=16)
    distances, angles = errors(store, "a", poses)
    assert distances.max() < 1
    assert np.mean(angles < 35) > 0.9


@pytest.mark.parametrize("look", [DARK, {}])
def test_a_subject_that_only_fidgets_is_found_whole(look, store):
    poses = np.array([80, 60, 0.5]) + [2.5, 2.5, 0.2] * np.sin(np.arange(60)[:, None, None] * [0.3, 0.47, 0.2])
    store.ingest({"a": filmed(poses, lengths=36, **look)}, follow=1, size=16)
    assert errors(store, "a", poses)[0].max() < 2
    np.testing.assert_allclose(store.track("a").length, 36, rtol=0.15)


@pytest.mark.parametrize("level", [20, 250])
def test_a_hand_that_reaches_in_is_no_subject(level, store):
    poses = straight((20, 30), (140, 25), 80)
    frames = filmed(poses, floor=140, levels=70)
    frames[:20, 70:, 50:90] = level
    store.ingest({"a": frames}, follow=1, size=16)
    assert errors(store, "a", poses)[0].max() < 2


@pytest.mark.parametrize(("width", "rows"), [(None, 32 / 2.4), (20, 32)])
def test_a_crop_is_centred_faces_up_and_has_one_scale(width, rows, store):
    store.ingest({"a": filmed(WALK, texture=0, noise=0)}, follow=1, size=32, subject_width=width)
    crops = store.frames("a:0").values[..., 0].astype(float)
    body = crops > 120
    np.testing.assert_allclose([ndimage.center_of_mass(each) for each in body], 15.5, atol=0.08 * rows)
    np.testing.assert_allclose(body.any(axis=2).sum(axis=1), rows, rtol=0.15)
    head, rear = (crops[:, round(15.5 + side * rows / 3), 15:17].mean(axis=1) for side in (-1, 1))
    assert (head > rear + 10).all()


def test_an_unturned_crop_is_the_sources_own_pixels(store):
    frames = np.stack([filmed(WALK, seed=channel, levels=level) for channel, level in enumerate((250, 200, 150))], -1)
    store.ingest({"a": frames}, follow=1, size=32, colour=True, subject_width=32, turn_subjects=False)
    track, crops = store.track("a"), store.frames("a").values
    for t in (0, 77, 199):
        y, x = np.indices((32, 32)) - 15.5 + np.array([track.y[t], track.x[t]])[:, None, None]
        wanted = [ndimage.map_coordinates(frames[t, ..., c] * 1.0, [y, x], order=1, mode="nearest") for c in range(3)]
        np.testing.assert_allclose(crops[t], np.stack(wanted, -1), atol=2)
    assert errors(store, "a", WALK)[1].max() < 20


def test_a_rotated_video_is_followed_in_upright_pixels(store, tmp_path):
    def rotate(_, stream):
        stream.set_display_rotation(90)

    stored = np.rot90(filmed(WALK), -1, axes=(1, 2))
    store.ingest(write_video(tmp_path / "a.mp4", stored, "libx264", prepare=rotate), follow=1, size=16)
    distances, angles = errors(store, "a.mp4", WALK)
    assert distances.max() < 2
    assert angles.max() < 20


@pytest.mark.parametrize("noise", [0, 2, 8])
def test_an_empty_arena_has_no_subject(noise, store):
    record = store.ingest({"a": filmed(WALK[:60] * np.nan, noise=noise)}, follow=1, size=16)
    assert not store.track("a").found.any()
    assert store.track("a")[["x", "y", "length", "heading"]].isna().all(axis=None)
    assert "has its subject in 0% of its frames" in record["warnings"][0]


@pytest.mark.parametrize("quality", ["28", "38"])
def test_compression_puts_no_subject_in_an_empty_arena(quality, store, tmp_path):
    frames = filmed(WALK[:60] * np.nan, noise=6, texture=15)
    frames[:, np.abs(np.hypot(*np.ogrid[-60:60, -80:80]) - 50) < 2] = 220  # The rim of a dish.
    store.ingest(write_video(tmp_path / "a.mp4", frames, "libx264", options={"crf": quality, "g": "5"}), follow=1)
    assert not store.track("a.mp4").found.any()


def test_a_subject_too_many_is_not_invented(store):
    record = store.ingest({"a": filmed(WALK)}, follow=2, size=16)
    assert sorted(store.track(clip).found.mean() for clip in store.clips) == [0, 1]
    assert "lower `follow`" in record["warnings"][0]


def test_a_moving_camera_is_refused_and_a_crowd_is_not(store):
    crowd = np.hstack([wandering(seed, 60, (240, 320)) for seed in range(25)])
    record = store.ingest({"hand-held": drifting(0, 60, (96, 128)), "crowd": filmed(crowd, (240, 320))}, follow=25)
    ((source, reason),) = (entry.values() for entry in record["failed"])
    assert (source, reason[:16]) == ("array:hand-held", "its camera moves")
    assert np.mean(errors(store, "crowd", crowd)[0] < 4) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sleap_flies_clip", "sleap_flies_120s"])
def test_real_flies(name, data, store):
    store.ingest(data / "video" / f"{name}.mp4", follow=2, size=16)
    head, thorax, abdomen = np.load(data / "tracks" / f"{name}.npz")["xy"].transpose(2, 0, 1, 3)[:3]
    poses = np.dstack([thorax, np.arctan2(*(head - thorax).transpose(2, 0, 1)[::-1])])
    distances, angles = errors(store, f"{name}.mp4", poses)
    assert np.mean(distances < np.nanmedian(np.linalg.norm(head - abdomen, axis=2), axis=0) / 4) >= 0.98
    assert np.mean(angles < 20) >= 0.95
