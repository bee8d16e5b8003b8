"""`measure` and `visits`, on filmed animals whose every move is known."""

import re
import shutil
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import slowsight
from arenas import filmed
from footage import cli, cli_json, write_video
from slowsight import SettingsError
from slowsight.api.base import connection_of
from slowsight.corpus.corpus import Corpus
from slowsight.store.storage import Storage

RIGHT = {"right": [[79, 0], [160, 0], [160, 120], [79, 120]]}
SOLO = "solo.mkv:0"


def solo_poses():
    """It hesitates on the zone's edge from 3 s, freezes from 9 s, turns on the spot from 13 s, and hides from 17 s.

    At 19 s it walks out of the zone, and at 27 s it enters again.
    """
    times = np.arange(300) / 10
    x = np.interp(times, [0, 3, 7, 9, 19, 24, 29, 30], [20, 80, 80, 120, 120, 20, 120, 140])
    x += 3 * np.sin(np.pi * (times - 3)) * ((times > 3) & (times < 7))
    heading = np.interp(times, [13, 17], [0, 3 * np.pi])
    poses = np.column_stack([x, np.full(300, 60), np.angle(np.exp(1j * heading))])
    poses[170:190] = np.nan
    return poses[:, None]


def pair_poses():
    """One follows the other at 30 px for 4 s. It then turns away and rests, while the other walks on."""
    times = np.arange(80) / 10
    ahead = np.column_stack([45 + 12 * times, np.full(80, 60), np.zeros(80)])
    behind = np.column_stack([15 + 12 * np.minimum(times, 4), np.full(80, 60), np.pi / 2 * (times >= 4)])
    return np.stack([behind, ahead], axis=1)


def write_tracks(path, poses, jitter=0.0):
    frame, subject = np.indices(poses.shape[:2]).reshape(2, -1)
    table = pd.DataFrame(poses.reshape(-1, 3), columns=["x", "y", "heading"])
    table[["x", "y", "heading"]] += np.random.default_rng(0).normal(0, jitter, table.shape) * [1, 1, 0.2]
    table.assign(frame=frame, subject=subject, length=20, found=table.x.notna()).to_csv(path, index=False)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("measures")
    for name, poses, jitter in (("solo", solo_poses(), 0.3), ("pair", pair_poses(), 0)):
        write_video(folder / f"{name}.mkv", filmed(poses), rate=10)
        write_tracks(folder / f"{name}.csv", poses, jitter)
    store = slowsight.open(folder / "lab")
    store.ingest([folder / "solo.mkv", folder / "pair.mkv"], tracks="{stem}.csv", size=32)
    store.add_zones(RIGHT)
    return store


@pytest.fixture
def copy(original, store, tmp_path):
    shutil.copytree(connection_of(original).address, tmp_path / "lab")
    return store


def test_one_animal(original, caplog):
    (row,) = original.measure(within=SOLO).itertuples()
    assert (row.seconds, row.missing_seconds, row.found, row.unit) == (30, 2, pytest.approx(28 / 30), "px")
    assert row.distance == pytest.approx(60 + 24 + 40 + 200 + 18, rel=0.02)
    assert row.mean_speed == pytest.approx(row.distance / 27.8)  # The last frame of each sighting begins no step.
    assert row.immobile_seconds == pytest.approx(8, abs=0.4)  # The time that it hides is no rest.
    assert row.freezing_seconds == pytest.approx(4, abs=0.3)  # Its crops shake, and do not show that it turns.
    assert (row.right_entries, row.right_latency) == (2, 3)
    assert row.right_seconds == pytest.approx(14 + 2.1 + 3, abs=0.15)
    assert "found for under 95% of the time in solo.mkv:0" in caplog.text
    assert original.measure(within=SOLO, margin=0).right_entries[0] == 4


def test_two_animals(original):
    behind, ahead, solo = original.measure().itertuples()
    assert behind.near_seconds == ahead.near_seconds == pytest.approx(4.9, abs=0.11)
    assert (behind.facing_seconds, behind.following_seconds) == pytest.approx((4, 4), abs=0.11)
    assert (ahead.facing_seconds, ahead.following_seconds) == (0, 0)
    assert (behind.neighbour_distance, behind.neighbour_found) == pytest.approx((41.7, 1), abs=0.1)
    assert np.isnan([solo.near_seconds, behind.right_latency]).all()
    assert (behind.immobile_seconds, ahead.immobile_seconds) == (4, 0)
    assert original.measure(within="pair.mkv:0", near="20px").near_seconds.tolist() == [0]


@pytest.mark.parametrize("within", [None, [f"{SOLO}@4-11", f"{SOLO}@18-28"]])
def test_bins_and_bouts_add_up_to_the_whole(original, within):
    whole = original.measure(within=within).set_index("clip")
    bins = original.measure(within=within, every=2.35)
    added = [name for name in whole if name.endswith(("seconds", "entries")) or name == "distance"]
    pd.testing.assert_frame_equal(bins.groupby("clip")[added].sum(min_count=1), whole[added])

    behaviours = ["immobile", "freezing", "missing", *([] if within else ["near", "facing", "following"])]
    bouts = original.visits(within=within, zone="right", behaviour=behaviours)
    for label in ["right", *behaviours]:
        own = bouts[bouts.label == label]
        seconds = (own.end - own.start).groupby(own["clip"]).sum().reindex(whole.index, fill_value=0)
        assert seconds.tolist() == pytest.approx(whole[f"{label}_seconds"].fillna(0).tolist())
    assert bouts.entry.sum() == whole.right_entries.sum()


def test_a_visit_goes_on_after_the_animal_hides(original):
    bouts = original.visits(within=SOLO)
    assert bouts.start.tolist() == pytest.approx([3, 19, 27], abs=0.11)
    assert (bouts.zone.tolist(), bouts.entry.tolist()) == (["right"] * 3, [True, False, True])
    assert original.measure(within=f"{SOLO}@23-").right_latency[0] == pytest.approx(4, abs=0.11)
    assert original.summarise(bouts, "clip").seconds.tolist() == pytest.approx([(bouts.end - bouts.start).sum()])


def test_uneven_frames_a_gap_and_an_absence_against_plain_arithmetic(store, tmp_path):
    times = np.append(0, np.cumsum(np.random.default_rng(0).choice([0.04, 0.08, 0.12], 199)))
    times[120:] += 7
    poses = np.column_stack([80 + 50 * np.cos(times), 60 + 50 * np.sin(times), times % 3])[:, None]
    poses[50:70] = np.nan
    write_tracks(tmp_path / "a.csv", poses)
    video = write_video(tmp_path / "a.mkv", np.full((200, 120, 160), 90, np.uint8), times=np.rint(1000 * times))
    store.ingest(video, tracks="{stem}.csv", size=8)
    store.add_zones(RIGHT)

    lengths = np.diff(times, append=np.nan)
    lengths[[119, 199]] = lengths[[118, 198]]
    is_found = ~np.isnan(poses[:, 0, 0])
    has_step = is_found & ~np.isin(np.arange(200), [49, 119, 199])
    table = store.measure(every=3)
    assert table.start.tolist() == [0, 3, 6, 9, 15, 18, 21]
    for row in table.itertuples():
        in_bin = np.clip(np.minimum(times + lengths, row.end) - np.maximum(times, row.start), 0, None)
        expected = [in_bin.sum(), in_bin[~is_found].sum(), in_bin[poses[:, 0, 0] >= 79].sum()]
        assert [row.seconds, row.missing_seconds, row.right_seconds] == pytest.approx(expected, abs=1e-6)
        assert (row.distance, row.mean_speed) == pytest.approx((50 * in_bin[has_step].sum(), 50), rel=0.002)


def test_walking_beside_a_zone_is_not_hesitating(copy):
    notched = [[0, 0], [160, 0], [160, 70], [125, 70], [125, 56], [95, 56], [95, 70], [0, 70]]
    copy.add_zones({"notched": notched})  # At 28 s, the animal walks for 1.5 s at 4 px from the notch's edge.
    (row,) = copy.measure(within=f"{SOLO}@24-30").itertuples()
    assert (row.notched_entries, row.notched_seconds) == (2, pytest.approx(4.5, abs=0.11))


def test_a_scale_for_some_clips(original, copy, caplog):
    copy.add_metadata(pd.DataFrame({"clip": ["solo.mkv"], "px_per_cm": [4], "group": ["treated"]}))
    table = copy.measure()
    assert (table.unit.tolist(), table.group[2]) == (["px", "px", "cm"], "treated")
    assert (original.measure().distance / table.distance).tolist() == pytest.approx([1, 1, 4])
    assert "no scale for pair.mkv:0" in caplog.text
    for speed in ("1cm/s", 1):
        with pytest.raises(SettingsError, match="immobile_below is in centimetres, but there is no scale for pair"):
            copy.measure(immobile_below=speed)
    immobile = [copy.measure(within=SOLO, immobile_below=speed).immobile_seconds[0] for speed in (7, "70 mm/s", "28px")]
    assert immobile == pytest.approx([28] * 3)


def test_bodies_of_very_different_lengths_are_named(copy, caplog):
    copy.add_metadata(pd.DataFrame({"clip": ["pair.mkv"], "px_per_cm": [40]}))
    copy.measure()  # Pixels are not compared with centimetres.
    copy.add_metadata(pd.DataFrame({"clip": ["solo.mkv"], "px_per_cm": [10]}))
    copy.measure()
    assert "times as long" not in caplog.text
    copy.add_metadata(pd.DataFrame({"clip": ["solo.mkv"], "px_per_cm": [4]}))
    copy.measure(every=5)
    assert "over 5 times as long in solo.mkv:0 as in pair.mkv:0" in caplog.text


def test_freezing_without_a_stored_change_or_without_frames(original, copy, monkeypatch, caplog):
    stored = original.measure().freezing_seconds.tolist()
    with monkeypatch.context() as patch:
        patch.setattr(Storage, "array_names", lambda *_: ["track"])  # As an earlier release stored it.
        assert copy.measure().freezing_seconds.tolist() == stored
        patch.setattr(Corpus, "has_frames", lambda *_: False)
        assert copy.measure().freezing_seconds.isna().all()
        assert "Freezing is left empty" in caplog.text
    monkeypatch.setattr(Corpus, "has_frames", lambda *_: False)
    assert copy.measure().freezing_seconds.tolist() == stored


def test_clips_without_times_without_tracks_and_with_wide_pixels(store, tmp_path, caplog):
    def widen(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    poses = np.column_stack([np.full(41, 100), np.linspace(20, 100, 41), np.full(41, np.pi / 2)])[:, None]
    np.save(tmp_path / "untimed.npy", filmed(poses))
    write_video(tmp_path / "wide.mp4", filmed(poses), "libx264", rate=10, prepare=widen)
    write_tracks(tmp_path / "tracks.csv", poses)
    store.ingest(write_video(tmp_path / "plain.mkv", filmed(poses, seed=1)), size=16)
    store.add_zones(RIGHT)
    with pytest.raises(SettingsError, match=r"no track in plain.mkv, so the time in right cannot be measured"):
        store.visits(zone="right")

    store.ingest([tmp_path / "untimed.npy", tmp_path / "wide.mp4"], tracks=str(tmp_path / "tracks.csv"), size=16)
    store.add_zones(RIGHT)
    untimed, wide = store.measure().itertuples()
    assert (untimed.distance, wide.distance) == pytest.approx((80, 40))
    assert (untimed.frames, untimed.right_frames, untimed.right_entries) == (41, 41, 1)
    assert np.isnan([untimed.seconds, untimed.mean_speed, untimed.immobile_seconds, untimed.right_seconds]).all()
    assert "no track in plain.mkv" in caplog.text
    assert "no times" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"zone": "rihgt"}, "Did you mean.*right"),
        ({"behaviour": "frezing"}, "Did you mean.*freezing"),
        ({"behaviour": "near", "within": SOLO}, "two subjects"),
        ({"near": "2 furlongs"}, "near should be a length"),
        ({"margin": -1}, "margin should be a length"),
        ({"freezing_below": 200}, "from 0 to 1"),
    ],
)
def test_mistakes(original, arguments, message):
    with pytest.raises(SettingsError, match=message):
        original.visits(**arguments)


def test_commands_and_figures(copy, tmp_path):
    groups = {"clip": ["solo.mkv", "pair.mkv"], "group": ["<b>$x^$", "saline"], "animal": ["a", "b"]}
    copy.add_metadata(pd.DataFrame(groups))
    files = ["--groups", tmp_path / "groups.svg", "--paths", tmp_path / "paths.pdf", "--html", tmp_path / "page.html"]
    printed = cli("measure", "--store", tmp_path / "lab", *files).stdout
    assert re.search(r"solo.mkv:0 +19\.\d+ +2 +3\.00", printed)
    assert (tmp_path / "paths.pdf").read_bytes().startswith(b"%PDF")
    page = (tmp_path / "page.html").read_text()
    assert (page.count("<img"), "<b>$" in page) == (3, False)
    assert set(re.findall(r"n = \d", (tmp_path / "groups.svg").read_text())) == {"n = 0", "n = 1"}  # One dot an animal.
    bouts = cli_json("visits", "--store", tmp_path / "lab", "--behaviour", "following")["bouts"]
    assert [(bout["clip"], bout["group"]) for bout in bouts] == [("pair.mkv:0", "saline")]


def test_figures_keep_groups_and_animals_apart_and_leave_out_time_not_found(copy, tmp_path):
    doses = [f"ketamine at {dose} mg/kg before the trial" for dose in (10, 10, 30)]
    copy.add_metadata(pd.DataFrame({"clip": copy.clips, "Group": doses, "camera": "top", "start": [1, 2, 3]}))
    copy.correct("hide", SOLO)
    copy.measure(groups=tmp_path / "groups.svg")
    counts = re.findall(r"n = (\d)", (tmp_path / "groups.svg").read_text())
    assert counts[:2] == ["2", "0"]  # The distance.
    assert "1" in counts[1::2]  # The missing time.


def test_no_zone_takes_the_name_of_a_measure(copy):
    for column in copy.measure().filter(like="_seconds").drop(columns="right_seconds"):
        with pytest.raises(SettingsError, match="cannot name a zone"):
            copy.add_zones({column.removesuffix("_seconds"): RIGHT["right"]})


@pytest.mark.slow
def test_speed_length_and_occupancy_are_those_of_movement(original):
    pytest.importorskip("movement")
    from benchmarks.measures import differences_from_movement

    assert all(share < 1e-6 for share in differences_from_movement(original, "pair.mkv:1", 1).values())
