"""Regions, followed subjects and track files are settings like any other, and their clips are clips like any other."""

import json
import os
import re
import shutil

import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

import slowsight
from arenas import errors, filmed, straight, wandering
from footage import SMALL, cli, cli_json, drifting, snapshot, write_video
from slowsight import SettingsError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.settings.layers import LearnedLayerSettings
from slowsight.stages.ingest.clip_sets import ClipSet
from slowsight.stages.ingest.filling import BufferRule
from slowsight.stages.ingest.subject_sets import SubjectSet
from track_files import skeleton, write_deeplabcut_csv, write_plain, write_slp

PAIR = np.hstack([wandering(1, 120), wandering(2, 120)])
HALVES = {"left": [0, 0, 120, 80], "right": [10, 81, 97, 79]}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("arena") / "a.mp4", filmed(PAIR), "libx264", options={"g": "10"})


@pytest.fixture
def video(original, tmp_path):
    (tmp_path / "videos").mkdir()
    return shutil.copy(original, tmp_path / "videos" / "a.mp4")


@pytest.fixture
def short_parts(monkeypatch):
    """A part has 32 frames of 16 × 16."""
    monkeypatch.setattr("slowsight.store.arrays._SHARD_BYTES", 1 << 13)
    monkeypatch.setattr("slowsight.stages.ingest.filling._BUFFERS", BufferRule(1, 1 << 12, 1 << 12))


def stored(store):
    return {clip: store.frames(clip).values.tobytes() for clip in store.clips}


@pytest.mark.parametrize("settings", [{}, {"colour": True}, {"resize": "pad"}, {"intensity": [20, 200], "fps": 10}])
def test_a_region_is_what_a_crop_would_be(settings, video, store, tmp_path):
    store.ingest(video, regions=HALVES, size=16, **settings)
    assert store.clips == ["a.mp4:left", "a.mp4:right"]
    for name, box in HALVES.items():
        (alone := slowsight.open(tmp_path / name)).ingest(video, crop=box, size=16, **settings)
        assert store.frames(f"a.mp4:{name}").equals(alone.frames("a.mp4"))


@pytest.mark.parametrize("kind", ["npy", "tiff", "images", "zarr"])
def test_one_subject_in_each_well_of_any_source(kind, store, tmp_path):
    poses = [wandering(seed, 60) for seed in range(2)] + [wandering(2, 60) * np.nan]
    frames = np.concatenate([filmed(each, seed=n) for n, each in enumerate(poses)], axis=2)
    if kind == "npy":
        np.save(path := tmp_path / "a.npy", frames / 1000)
    elif kind == "tiff":
        tifffile.imwrite(path := tmp_path / "a.tif", frames.astype(np.uint16) * 13 + 400)
    elif kind == "zarr":
        zarr.save_array(path := tmp_path / "a.zarr", frames)
    else:
        (path := tmp_path / "a").mkdir()
        for number, frame in enumerate(frames):
            Image.fromarray(frame).save(path / f"{number}.png")
    store.ingest(path, regions={n: [0, 160 * n, 120, 160] for n in range(3)}, follow=1, size=16)
    assert store.clips == [f"{path.name}:{n}:0" for n in range(3)]
    for n in range(2):
        assert errors(store, f"{path.name}:{n}", poses[n] + [160 * n, 0, 0])[0].max() < 2
    assert not store.track(f"{path.name}:2:0").found.any()


@pytest.mark.parametrize("fps", [None, 12])
@pytest.mark.usefixtures("short_parts")
def test_identities_hold_across_the_parts_of_a_long_video(fps, store, tmp_path, monkeypatch):
    crossing = np.hstack([straight((20, 22), (140, 100), 129), straight((20, 100), (140, 20), 129)])  # at frame 64
    poses = np.hstack([crossing, straight((150, 110), (60, 112), 129)])
    path = write_video(tmp_path / "a.mp4", filmed(poses), "libx264", options={"g": "8"})
    monkeypatch.delattr(SubjectSet, "write_whole")
    monkeypatch.delattr(ClipSet, "write_whole")
    store.ingest(path, follow=3, size=16, fps=fps)
    distances, angles = errors(store, "a.mp4", poses[np.rint(store.track("a.mp4:0").time * 25).astype(int)])
    assert distances.max() < 5
    assert np.mean(angles < 20) > 0.95
    crops = np.stack([store.frames(clip).values[..., 0] for clip in store.clips]).mean(axis=1)
    assert (crops[:, 5, 7:9] > crops[:, 10, 7:9] + 5).all()
    assert not list(tmp_path.glob("lab/checkpoints/*"))


@pytest.mark.parametrize("settings", [{"follow": 2}, {"regions": HALVES}, {"tracks": "{stem}.csv"}], ids=str)
@pytest.mark.usefixtures("short_parts")
def test_an_interrupted_run_resumes_to_the_same_clips(settings, video, tmp_path, monkeypatch):
    write_plain(video.with_suffix(".csv"), PAIR[..., :2], PAIR[..., 2])
    store, clean = (slowsight.open(tmp_path / name, workers=1) for name in ("lab", "clean"))
    clean.ingest(video, size=16, **settings)
    kind, decoded = ClipSet if "regions" in settings else SubjectSet, []

    def interrupted(*given, decode=kind._decode_part):
        decoded.append(given)
        if len(decoded) == 3:
            raise KeyboardInterrupt
        return decode(*given)

    monkeypatch.setattr(kind, "_decode_part", interrupted)
    with pytest.raises(KeyboardInterrupt):
        store.ingest(video, size=16, **settings)
    store.ingest(video, size=16, **settings)
    assert len(decoded) == 5
    assert stored(store) == stored(clean)
    assert (store.verify()["damaged"], store.prune()["items"]) == ([], [])
    if "follow" not in settings:
        monkeypatch.setattr("slowsight.readers.video.spans.divide", lambda *_: [])
        (whole := slowsight.open(tmp_path / "whole")).ingest(video, size=16, **settings)
        assert stored(whole) == stored(store)


def test_frames_without_the_subject_give_no_pairs_and_no_hits(store):
    poses = wandering(0, 150)
    poses[50:80] = np.nan
    record = store.run(
        {"a": filmed(poses), "empty": filmed(poses * np.nan), "other": filmed(poses * np.nan, seed=1)},
        follow=1,
        size=16,
        **SMALL,
    )
    assert "a:0: has its subject in 80% of its frames" in " ".join(record["warnings"])
    assert store.track("a:0").found.tolist() == [not 50 <= frame < 80 for frame in range(150)]
    corpus = Corpus(store._existing(), store.model.id)
    starts = corpus.footage(FrameRange.whole(corpus.clip("a:0"))).starts(LearnedLayerSettings(lag=4))
    assert starts[np.arange(len(starts))].tolist() == [*range(46), *range(80, 146)]
    hits = store.search(np.zeros((16, 16), np.uint8), k=1000, all_frames=True)
    assert sorted(zip(hits["clip"], hits.frame, strict=True)) == [("a:0", n) for n in [*range(50), *range(80, 150)]]
    assert store.duplicates().empty
    with pytest.raises(SettingsError, match="subject was not found at a:0#60"):
        store.search("a:0#60")
    assert 'id="scenes"' in store._existing().read_report().decode()


def test_a_change_of_setting_redoes_only_that_entry(video, store):
    other = write_video(video.with_name("b.mkv"), drifting(0))
    store.ingest([video, other], size=16)
    plain = store._existing().sources()
    assert list(plain[0].options) == ["size", "colour", "fps", "crop", "intensity", "resize"]
    sources = [{"path": video, "follow": 2}, other]
    forecast = store.plan(sources)
    assert (forecast["frames_to_ingest"], forecast["replaced"][0]["reason"]) == (240, "follow was not set and is now 2")
    assert store.ingest(sources)["counts"]["ingested"] == 2
    assert store.ingest([{"path": other, "follow": False}, video], follow=2)["counts"]["unchanged"] == 2
    assert store._existing().sources()[1] == plain[1]
    store.ingest(video, follow=2, turn_subjects=False)
    assert sorted(item["kind"] for item in store.prune()["items"]) == [
        "checksums",
        "checksums",
        *["frames"] * 3,
        "scene",
        "track",
        "track",
    ]
    assert store.verify()["damaged"] == []
    assert store.remove("a.mp4")["clips"] == ["a.mp4:0", "a.mp4:1"]
    assert not [path for path in snapshot(store._connection.address) if {"tracks", "scenes"} & set(path.parts)]


@pytest.mark.parametrize(
    "lost", ["tracks/*", "tracks/*/track/c", "tracks/*/zarr.json", "scenes/*/pictures/c", "records"]
)
def test_what_is_lost_is_found_and_comes_back(lost, video, store, tmp_path):
    store.ingest(video, follow=2, size=16)
    tracks, path = [store.track(clip) for clip in store.clips], sorted((tmp_path / "lab").glob(lost))[0]
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert store.verify(repair=True)["damaged"]
    store.ingest(video, follow=2)
    assert store.verify()["damaged"] == []
    assert all(store.track(clip, picture=tmp_path / "path.png").equals(tracks[n]) for n, clip in enumerate(store.clips))


@pytest.mark.parametrize("settings", [{"follow": 2}, {"regions": HALVES}], ids=str)
def test_a_touched_source_is_compared_by_its_frames(settings, store, tmp_path, monkeypatch):
    monkeypatch.setattr("slowsight.sources.hashing._SAMPLE_BYTES", 16)
    np.save(path := tmp_path / "a.npy", frames := filmed(PAIR))
    store.ingest(path, size=16, **settings)
    os.utime(path, (1, 1))
    assert store.ingest(path, **settings)["counts"]["unchanged"] == 1
    frames[61, 50:60, 20:30] = 255
    np.save(path, frames)
    assert store.ingest(path, **settings)["counts"]["ingested"] == 2


def test_a_track_file_gives_the_poses_and_is_read_again_when_it_changes(video, store):
    points = skeleton(PAIR[..., :2], PAIR[..., 2])
    points[30:33, 0], points[60:90, 1] = np.nan, np.nan
    file = write_slp(video.with_suffix(".slp"), points, video)
    store.ingest(video.parent, tracks="*.slp", size=16)
    distances, angles = errors(store, "a.mp4", PAIR)
    assert np.argwhere(np.isnan(distances)).tolist() == [[frame, 1] for frame in range(60, 90)]
    assert (np.nanmax(distances) < 1, np.nanmax(angles) < 10) == (True, True)
    assert store.frames("a.mp4:0").values[:, 7:9, 7:9].min() > 140

    os.utime(file, (1, 1))
    assert store.ingest(video, tracks=file)["counts"]["unchanged"] == 1
    write_slp(file, points + 1, video)
    assert store.ingest(video, tracks=file)["replaced"][0]["reason"] == "the track file has changed"
    store.ingest(video, tracks=file, centre_nodes="head", heading_nodes=["head", "abdomen"])
    track = store.track("a.mp4:1")[:50]
    np.testing.assert_allclose(track[["x", "y"]], points[:50, 1, 0] + 1, atol=1e-3)
    np.testing.assert_allclose(np.cos(track.heading - PAIR[:50, 1, 2]), -1, atol=1e-3)


@pytest.mark.parametrize("settings", [{}, {"fps": 7}, {"fps": 1}, {"rate": 12.5, "fps": 5}])
def test_an_exported_track_reads_back(settings, video, store, tmp_path):
    points = skeleton(PAIR[:, :1, :2], PAIR[:, :1, 2])
    points[45:57] = np.nan  # Thinned, it is a gap of a few rows, which must not be filled.
    store.ingest(video, tracks=write_deeplabcut_csv(tmp_path / "a.csv", points), size=16, **settings)
    before = store.track("a.mp4:0")
    (tmp_path / "b.csv").write_text(cli("track", "a.mp4:0", "--csv", "--store", tmp_path / "lab").stdout)
    assert store.ingest(video, tracks=tmp_path / "b.csv", **settings)["counts"]["ingested"] == 1
    assert store.track("a.mp4:0").equals(before)
    assert not before.found.all()


@pytest.mark.parametrize("settings", [{}, {"fps": 4}])
def test_the_track_of_untimed_frames_reads_back_with_its_short_gaps(settings, store, tmp_path):
    np.save(tmp_path / "a.npy", frames := filmed(PAIR[:, :1]))
    frames[60:63] = np.median(frames, axis=0)
    np.save(tmp_path / "a.npy", frames)
    store.ingest(tmp_path / "a.npy", follow=1, size=16, **settings)
    before = store.track("a.npy:0")
    before.to_csv(tmp_path / "a.csv", index=False)
    assert store.ingest(tmp_path / "a.npy", tracks=tmp_path / "a.csv", **settings)["counts"]["ingested"] == 1
    np.testing.assert_allclose(store.track("a.npy:0").astype(float), before.astype(float), atol=1e-6)
    assert np.flatnonzero(~before.found).tolist() == [60, 61, 62]


def test_positions_from_a_crop_are_refused_until_their_offset_is_given(video, store, tmp_path):
    points = skeleton(PAIR[..., :2], PAIR[..., 2])
    file = write_deeplabcut_csv(tmp_path / "a.csv", points - (10, 22))
    reason = store.ingest(video, tracks=file, size=16)["failed"][0]["reason"]
    advised = re.search(r"set tracks_offset .* about (\d+),(\d+)", reason).groups()
    np.testing.assert_allclose(np.array(advised, float), (22, 10), atol=2)
    assert store.ingest(video, tracks=file, tracks_offset=[0, 0])["counts"]["ingested"] == 2

    cli("ingest", video, "--tracks", file, "--tracks-offset", "22,10", "--store", tmp_path / "lab")
    np.testing.assert_allclose(store.track("a.mp4:1")[["x", "y"]], PAIR[:, 1, :2], atol=1e-3)
    config = tmp_path / "lab.yaml"
    config.write_text(f"sources: [{{path: {video}, tracks: {file}, tracks_offset: [22, 10]}}]")
    assert store.ingest(config=config)["counts"]["unchanged"] == 1


def test_a_track_is_not_filled_across_a_gap_in_the_recording(store, tmp_path):
    import xarray as xr

    times = np.r_[:60, 90000:90060] / 25
    centres = PAIR[:, :1, :2].copy()
    centres[[20, 21, 58, 59, 60]] = np.nan
    footage = xr.DataArray(filmed(PAIR[:, :1]), dims=("time", "y", "x"), coords={"time": times})
    store.ingest({"a": footage}, tracks=write_plain(tmp_path / "a.csv", centres), size=16)
    assert np.flatnonzero(~store.track("a:0").found).tolist() == [58, 59, 60]
    assert not store.frames("a:0").values[58:61].any()


def test_stored_tracks_are_read_by_new_rules_only_when_asked(video, store, monkeypatch):
    file = write_plain(video.with_suffix(".csv"), PAIR[:, :1, :2])
    with monkeypatch.context() as patch:
        patch.setattr("slowsight.tracking.track_files.RULES", 1)
        store.ingest(video, tracks=file, size=16)
    assert store.ingest(video, tracks=file)["counts"]["unchanged"] == 1
    assert "today's rules" in store.ingest(video, tracks=file, reread=True)["replaced"][0]["reason"]
    assert store.ingest(video, tracks=file, reread=True)["counts"]["unchanged"] == 1


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("tracks_dlc_landmarks", {}),
        ("tracks_flat_likelihood", {}),
        ("tracks_zeros", {}),
        ("tracks_sleap_first_missing", {}),
        ("tracks_dlc_cropped", {"tracks_offset": [42, 55]}),
    ],
)
def test_troublesome_track_files(name, settings, data, store):
    folder = data / "troubles" / name
    truth = np.array(json.loads((folder / "truth.json").read_text())["xy"], float)[:, 0]
    store.ingest(folder / f"{name}.mp4", tracks="*.csv", size=16, **settings)
    track = store.track(f"{name}.mp4:0")
    np.testing.assert_allclose(track[["x", "y"]], truth, atol=0.02)
    assert track.length.median() == pytest.approx(24, abs=0.1)


def test_the_corners_of_a_real_maze_are_no_body(data, store):
    store.ingest(data / "troubles" / "real_dlc_maze" / "EPM_15.mp4", tracks="*.csv", size=16)
    assert store.track("EPM_15.mp4:0").length.median() == pytest.approx(83, rel=0.1)


def test_a_plain_track_takes_its_scale_from_the_picture(video, store):
    store.ingest(video, tracks=write_plain(video.with_suffix(".csv"), PAIR[:, :1, :2]), size=16)
    assert store.frames("a.mp4:0").attrs["subject_width"] == pytest.approx(48, rel=0.15)


@pytest.mark.parametrize(
    ("settings", "frames", "words"),
    [
        ({"regions": {"door": [100, 0, 40, 40]}}, 120, "region 'door' .* lies outside its frames, which are 120 high"),
        ({"regions": {"door": [100, 0, 40, 40]}, "follow": 1}, 120, "region 'door' .* lies outside"),
        ({"tracks": "{stem}.csv"}, 60, r"a\.csv.*120"),
        ({"tracks": "{stem}.csv", "centre_nodes": "nose"}, 120, "nose.*head, thorax, abdomen"),
        ({"tracks": "{stem}.slp"}, 120, "no track file that fits a.slp"),
    ],
)
def test_bad_input_sets_one_source_aside_and_keeps_its_clips(settings, frames, words, video, store):
    write_deeplabcut_csv(video.with_suffix(".csv"), skeleton(PAIR[:frames, :, :2], PAIR[:frames, :, 2]))
    store.ingest(video, size=16)
    record = store.ingest([{"path": video, **settings}, {"b": drifting(0)}])
    assert re.search(words, record["failed"][0]["reason"])
    assert (store.clips, store.prune()["items"]) == (["a.mp4", "b"], [])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"follow": 0}, "number of subjects, from 1 to 100"),
        ({"follow": True}, "number of subjects"),
        ({"follow": 1, "tracks": "a.csv"}, "follow and tracks cannot be used together"),
        ({"regions": [0, 0, 8, 8]}, "should name each region"),
        ({"regions": {"../up": [0, 0, 8, 8]}}, "cannot name a region"),
        ({"regions": ["a=0,0,8,8", "a=1,1,8,8"]}, "'a' is given twice"),
        ({"regions": {"a": [0, 0, 8]}}, "regions.a: should be top, left, height and width"),
        ({"regions": {"\ud800": [0, 0, 8, 8]}}, "cannot name a region"),
        ({"tracks": "a.csv", "tracks_offset": 5}, "the top and left of the analysed crop"),
        ({"tracks_shift": -1}, "no effect without tracks"),
        ({"subject_width": 40}, "no effect without follow or tracks"),
    ],
)
def test_impossible_settings_are_refused(settings, words, video, store):
    with pytest.raises(SettingsError, match=words):
        store.ingest(video, **settings)
    assert not store._connection.storage().exists()


def test_the_commands(video, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (shown,) = cli_json("preview", video, "--regions", "all=0,0,120,160", "--follow", 2)["sources"]
    assert (shown["clips"], shown["found"]) == (["a.mp4:all:0", "a.mp4:all:1"], 1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["preview.png", "videos"]
    assert "lies outside" in cli("preview", video, "--regions", "a=0,0,9,999", status=3).stdout
    cli("ingest", video, "--follow", 3, "--size", 16, "--store", "lab")
    rows = [cli_json("track", f"a.mp4:{n}", "--store", "lab", "--picture", "path.png")[0] for n in range(3)]
    assert sorted((row["found"], row["x"] is None) for row in rows) == [(False, True), (True, False), (True, False)]
    assert cli("track", "a.mp4:0", "--store", "lab", "--csv").stdout.startswith(
        "time,x,y,length,heading,found,frame,speed,confidence\n"
    )
    assert "could be a.mp4:0" in cli("track", "a.mp4", "--store", "lab", status=2).stderr


def test_a_tiny_subject_brings_advice_to_follow_it(store):
    frames = filmed(wandering(0, 30, (240, 320)), (240, 320), lengths=10)
    assert "--follow" in store.ingest({"a": frames}, size=16)["warnings"][0]
    with pytest.raises(SettingsError, match="a has no track"):
        store.track("a")
