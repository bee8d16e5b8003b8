"""The tracks of all clips at once, read back by each format's own library."""

import numpy as np
import pandas as pd
import pynwb
import pytest
import xarray as xr

import slowsight
from footage import cli, cli_json, write_video
from slowsight import SettingsError
from track_files import NODES, skeleton, write_deeplabcut_csv, write_plain

BLANK = np.full((40, 48, 64), 90, np.uint8)
HEADING = np.arctan2(1, 2)
WIDE = "wide_20260301_100000.mkv"
PAIR = "pair_20260301_100100.mkv"


def walk(frames, rate, start=10.0):
    """A subject that goes 20 pixels a second to the right, and 10 down."""
    return start + np.arange(frames)[:, None, None] / rate * [20, 10]


def wide_pixels(_, stream):
    stream.codec_context.sample_aspect_ratio = 2


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """Two subjects with nodes at 25 frames a second, and one at 50 whose pixels are twice as wide as high."""
    folder = tmp_path_factory.mktemp("cohort")
    store = slowsight.open(folder / "lab")
    pair = np.concatenate([walk(40, 25), walk(40, 25, start=25)], axis=1)
    points = skeleton(pair, np.full((40, 2), HEADING), length=10)
    points[10:30, 1] = np.nan
    tracks = write_deeplabcut_csv(folder / "pair.csv", points, subjects=["male", "=female"])
    store.ingest(write_video(folder / PAIR, BLANK), size=16, tracks=tracks)
    tracks = write_plain(folder / "wide.csv", walk(40, 50), np.full(40, HEADING))
    store.ingest(write_video(folder / WIDE, BLANK + 1, "libx264", rate=50, prepare=wide_pixels), tracks=tracks)
    store.ingest(write_video(folder / "room.mkv", BLANK + 2))
    metadata = {"clip": [PAIR, WIDE], "px_per_cm": [5, 10], "group": ["=1+1", "007"], "speed": ["fast", None]}
    store.add_metadata(pd.DataFrame(metadata | {"Animal": [None, "m7"], "Sex": [None, "F"]}))
    store.add_zones({"left": {"rectangle": [0, 0, 20, 48]}})
    store.add_labels(pd.DataFrame({"clip": [f"{PAIR}:0"], "label": "groom", "start": 0.4, "end": 0.8}))
    return store


def of_clip(table, clip):
    return table[table["clip"] == clip].reset_index(drop=True)


def test_tables_have_every_frame_with_its_unit_and_metadata(cohort, tmp_path, monkeypatch):
    monkeypatch.setattr("slowsight.output.tracks.tables._BLOCK_ROWS", 16)
    written = cli_json("export-tracks", tmp_path / "a.csv", "--unit", "px", "--store", cohort._connection.address)
    assert [(row["frames"], row["unit"]) for row in written] == [(40, "px")] * 3
    cohort.export_tracks(tmp_path / "a.parquet", unit="px")
    text, parquet = pd.read_csv(tmp_path / "a.csv"), pd.read_parquet(tmp_path / "a.parquet")
    assert list(text) == list(parquet)
    for table in (text, parquet):
        assert set(table.unit) == {"px"}
        for row in written:
            track = cohort.track(row["clip"])
            np.testing.assert_allclose(
                of_clip(table, row["clip"])[list(track)].astype(float), track.astype(float), 1e-6
            )
        assert of_clip(table, f"{PAIR}:0").metadata_speed[0] == "fast"
        assert of_clip(table, f"{PAIR}:0")[f"{NODES[1]}_x"][25] == 30
    assert (set(parquet.group), set(text.group)) == ({"=1+1", "007"}, {"'=1+1", "'007"})


def test_centimetres_follow_each_clips_scale_and_pixels(cohort, tmp_path):
    cohort.export_tracks(tmp_path / "a.parquet", within=[f"{PAIR}:0#25-30", f"{WIDE}:0#25-30"])
    table = pd.read_parquet(tmp_path / "a.parquet")
    assert (table.frame.tolist(), set(table.unit)) == ([25, 26, 27, 28, 29] * 2, {"cm"})
    columns = ["x", "y", "heading", "speed"]
    square, wide = (of_clip(table, f"{clip}:0").loc[0] for clip in (PAIR, WIDE))
    assert square[[*columns, "length"]].tolist() == pytest.approx([6, 4, HEADING, np.hypot(4, 2), 2], rel=1e-3)
    assert wide[columns].tolist() == pytest.approx([2, 0.75, np.arctan2(1, 4), np.hypot(2, 0.5)], rel=1e-3)


def test_an_export_reads_back_as_a_track_file_only_in_pixels(cohort, store, tmp_path, caplog):
    video = write_video(tmp_path / "a.mkv", BLANK)
    for unit in ("cm", "px"):
        cohort.export_tracks(tmp_path / f"{unit}.csv", within=f"{PAIR}:0", unit=unit)
    store.ingest(video, size=16, tracks=tmp_path / "cm.csv")
    assert (store.clips, "not in pixels (its unit is cm)" in caplog.text) == ([], True)
    store.ingest(video, size=16, tracks=tmp_path / "px.csv")
    pd.testing.assert_frame_equal(store.track("a.mkv:0"), cohort.track(f"{PAIR}:0"), atol=1e-3)


def test_a_scale_for_only_some_clips_gives_pixels(store, tmp_path, caplog):
    for number in (0, 1):
        tracks = write_plain(tmp_path / f"{number}.csv", walk(40, 25))
        store.ingest(write_video(tmp_path / f"{number}.mkv", BLANK + number), size=16, tracks=tracks)
    store.add_metadata(pd.DataFrame({"clip": ["0.mkv"], "px_per_cm": 5}))
    assert store.tracks().space_unit == "px"
    assert "no scale for 1.mkv:0" in caplog.text
    with pytest.raises(SettingsError, match=r"no scale for 1\.mkv:0"):
        store.tracks(unit="cm")


def test_the_dataset_has_one_axis_of_time(cohort, tmp_path, caplog):
    pair = cohort.tracks(within=PAIR, unit="px")
    assert (pair.fps, pair.position.shape, caplog.text) == (pytest.approx(25), (40, 2, 4, 2), "")
    np.testing.assert_allclose(pair.position[:, :, 0, 1], cohort.track(f"{PAIR}:1")[["x", "y"]])

    everyone = cohort.tracks(unit="px")
    assert "interpolated at 50 frames a second" in caplog.text
    x = everyone.position[:, 0, 0].to_pandas()
    np.testing.assert_allclose(x[f"{PAIR}:0"], 10 + 20 * x.index, atol=1e-3)
    assert x[f"{PAIR}:1"].isna().to_numpy().nonzero()[0].tolist() == list(range(19, 60))
    assert x[f"{WIDE}:0"].notna().tolist() == [True] * 40 + [False] * 39
    cohort.export_tracks(tmp_path / "a.nc", unit="px")
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "a.nc", engine="h5netcdf"), everyone)


@pytest.mark.slow
def test_movement_takes_the_dataset_and_the_file(cohort, tmp_path):
    pytest.importorskip("movement")
    from movement.filtering import filter_by_confidence
    from movement.io import save_poses
    from movement.kinematics import compute_path_length, compute_speed
    from movement.validators.datasets import ValidPosesInputs

    cohort.export_tracks(tmp_path / "a.nc", within=PAIR)
    for poses in (cohort.tracks(within=PAIR), xr.load_dataset(tmp_path / "a.nc", engine="h5netcdf")):
        ValidPosesInputs.validate(poses)
        position = filter_by_confidence(poses.position, poses.confidence, 0.1)[..., 0]
        np.testing.assert_allclose(compute_speed(position), np.hypot(4, 2), rtol=1e-3)
        np.testing.assert_allclose(compute_path_length(position), np.hypot(4, 2) * 39 / 25, rtol=1e-3)
        assert save_poses.to_dlc_style_df(poses).shape == (40, 2 * 4 * 3)


def test_nwb_is_valid_and_has_the_bouts(cohort, tmp_path):
    mine = pd.DataFrame({"clip": [f"{WIDE}:0", "room.mkv"], "start_frame": 5, "stop_frame": 10, "name": "a/b"})
    cohort.export_tracks(path := tmp_path / "a.nwb", bouts=mine)
    assert pynwb.validate(path=str(path)) == []
    with pynwb.NWBHDF5IO(path) as reader:
        file = reader.read()
        assert file.session_start_time.isoformat() == "2026-03-01T10:00:00+00:00"
        module = file.processing["behavior"]
        clip = module["clips"].to_dataframe().set_index("clip").loc[f"{PAIR}:0"]
        assert (clip.offset, clip.group) == (60, "=1+1")
        centre = module["Position"][clip.series]
        assert centre.unit == "centimeters"
        np.testing.assert_allclose(centre.data, walk(40, 25)[:, 0] / 5, rtol=1e-5)
        np.testing.assert_allclose(module["CompassDirection"][f"{clip.series}_heading"].data, HEADING, rtol=1e-4)
        speed = module["BehavioralTimeSeries"][f"{clip.series}_speed"]
        np.testing.assert_allclose(speed.timestamps, 60 + np.arange(40) / 25)
        tables = {name: table.to_dataframe() for name, table in file.intervals.items()}
    assert tables["labels"][["start_time", "stop_time", "label"]].values.tolist() == [[60.4, 60.8, "groom"]]
    assert tables["bouts"][["start_time", "stop_time", "your_name"]].values.tolist() == [[0.1, 0.2, "a/b"]]
    assert set(tables["visits"].zone) == {"left"}
    assert len(tables["doubts"]) == len(cohort.doubts())


def test_a_file_for_each_clip_names_its_animal(cohort, tmp_path):
    written = cohort.export_tracks(tmp_path / "new" / "{clip}.nwb", within=[WIDE, f"{PAIR}:1"])
    assert written.file.nunique() == 2
    with pynwb.NWBHDF5IO(written.set_index("clip").file[f"{WIDE}:0"]) as reader:
        subject = reader.read().subject
        assert (subject.subject_id, subject.sex) == ("m7", "F")


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.nc", "a.nwb"])
def test_only_an_earlier_export_is_replaced(name, cohort, tmp_path):
    for _ in range(2):
        cohort.export_tracks(tmp_path / name, within=WIDE)
    (tmp_path / name).write_text("frame,x,y")
    with pytest.raises(SettingsError, match="exists"):
        cohort.export_tracks(tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["frame,x,y"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a.xlsx"], "should end in"),
        (["a.csv", "--within", "room.mkv"], "no track"),
        (["a.csv", "--unit", "mm"], "px or cm"),
        (["a.csv", "--bouts", "b.csv"], "Only an NWB file"),
    ],
)
def test_mistakes(arguments, cause, cohort, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cause in cli("export-tracks", *arguments, "--store", cohort._connection.address, status=2).stderr
    assert not list(tmp_path.iterdir())
