"""`events` and `novelty` on stores: cameras, boxes, zones, and what is stored."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest

import slowsight
from footage import cli, cli_json, snapshot, write_video
from scenes import LOOKS, backdrop, near, recording, spans
from slowsight.questions.events import scoring
from slowsight.store.storage import Storage

# A minute at 10 frames a second, in three files. The second visitor stands through the whole of the second file.
ACTS = [(40, 80, "up"), (170, 430, "stand"), (500, 540, "right", *LOOKS["cross"])]
FILES = [f"hall_20260301_1200{second:02}.mkv" for second in (0, 20, 40)]


def film(folder, day="01"):
    frames = recording(600, ACTS, seed=int(day)).repeat(2, axis=1).repeat(3, axis=2)
    paths = [folder / name.replace("0301", f"03{day}") for name in FILES]
    for path, part in zip(paths, np.split(frames, 3), strict=True):
        write_video(path, part, rate=10)
    return paths


@pytest.fixture(scope="module")
def scored_hall(tmp_path_factory):
    folder = tmp_path_factory.mktemp("events")
    store = slowsight.open(folder / "lab", progress=False)
    store.ingest(film(folder), size=32)
    store.events()
    return folder


@pytest.fixture
def hall(scored_hall, tmp_path):
    return slowsight.open(shutil.copytree(scored_hall / "lab", tmp_path / "hall"), progress=False)


@pytest.fixture
def scored(monkeypatch):
    """The names of the clips that are scored from now on."""
    names = []
    compute = scoring._compute

    def counting(corpus, job, parts):
        names.extend(part.frames.clip.name for part in parts)
        return compute(corpus, job, parts)

    monkeypatch.setattr(scoring, "_compute", counting)
    return names


def test_an_event_through_three_files_is_one_and_has_its_box(hall):
    found = hall.events()
    assert " ".join(found.columns[5:]) == "clock event camera score rarity frame time left top width height"
    assert found.event.tolist() == [1, 2, 2, 2, 3]
    assert spans(found) == [[40, 80], [170, 200], [0, 200], [0, 30], [100, 140]]
    assert found.camera.nunique() == 1
    assert ((found.start_frame <= found.frame) & (found.frame < found.stop_frame)).all()
    # The disc is 13 of 32 pixels wide, in the middle of a picture of 96 by 64.
    np.testing.assert_allclose(found.loc[2, ["left", "top", "width", "height"]].tolist(), [30, 20, 39, 26], atol=10)
    assert hall.summarise(found, "1h").bouts.sum() == 3


@pytest.mark.parametrize("name", ["IMG_00{}.mkv", "yard_20260301_120{}00.mkv", "yard_2026030{}_120000.mkv"])
def test_a_visitor_who_fills_a_short_clip_is_known_by_the_cameras_other_clips(store, tmp_path, name):
    for number, acts in enumerate([[], [], [(0, 80, "stand")], [], [(60, 80, "up")]], start=1):
        write_video(tmp_path / "yard" / name.format(number), recording(80, acts, seed=number), rate=10)
    store.ingest(tmp_path / "yard", size=32)
    found = store.events()
    assert found["clip"].tolist() == [name.format(3), name.format(5)]
    assert spans(found) == [[0, 80], [60, 80]]


def test_a_clip_in_infrared_among_others_is_no_event(store):
    clips = {f"trap{number}": recording(100, scene=5 * (number == 2), seed=number) for number in range(5)}
    store.ingest(clips, size=32, fps=10, camera="trap")
    assert store.events().empty


def test_within_cuts_events_and_shortest_goes_by_the_whole_event(hall):
    assert spans(hall.events(within=f"{FILES[1]}#50-70")) == [[50, 70]]
    assert hall.events(shortest="25s").event.tolist() == [1, 1, 1]
    assert hall.events(shortest="27s").empty


def test_the_order_and_the_batches_of_files_change_nothing(hall, scored_hall, store):
    for name in (FILES[2], FILES[0], FILES[1]):
        store.ingest(scored_hall / name, size=32)
        found = store.events()
    pd.testing.assert_frame_equal(found, hall.events())
    assert len(list(store._existing().files.names("novelty"))) == 1
    assert store.prune(dry_run=True)["items"] == []


def test_zones_go_by_the_thing_and_read_no_footage(hall, scored):
    hall.add_zones({"top": {"rectangle": [0, 0, 96, 12]}, "left": {"rectangle": [0, 0, 20, 64]}})
    hall.add_zones({"band": {"rectangle": [0, 14, 96, 36]}})
    hall.prune(older_than="0s")
    assert near(hall.events(zone="top"), [(70, 80)], slack=5)
    assert near(hall.events(zone="left"), [(100, 112)], slack=5)
    assert len(hall.events(zone=["top", "left"])) == 2
    assert set(hall.events(outside="band")["clip"]) == {FILES[0]}
    assert not scored
    with pytest.raises(slowsight.SettingsError, match=r"no zone 'lef'.*left"):
        hall.events(zone="lef")


def test_a_cameras_clips_that_lack_the_zone_are_named(hall, caplog):
    hall.add_zones({"all": {"rectangle": [0, 0, 96, 64]}}, within=FILES[:2])
    assert set(hall.events(zone="all")["clip"]) == set(FILES[:2])
    assert f"lack the zone, and were left out: {FILES[2]}" in caplog.text


def test_light_in_a_zone_is_not_the_thing(store):
    frames = recording(300, [(100, 140, "up")]).astype(float)
    frames[100:140] *= np.linspace(1, 0.5, 32)
    store.ingest({"lit": frames.astype(np.uint8)}, size=32, fps=10)
    store.add_zones({"right": {"rectangle": [26, 0, 6, 32]}})
    assert near(store.events(), [(100, 140)])
    assert store.events(zone="right").empty


def test_only_what_is_new_is_scored_and_events_outlast_the_frames(store, tmp_path, scored):
    def night(day):
        path = tmp_path / f"yard_202603{day:02}_020000.mkv"
        write_video(path, recording(660, [(100 * day, 100 * day + 20, "right")], seed=day), rate=1)
        store.ingest(path, size=32)
        return path.name

    night(1)
    assert store.prune(older_than="0s")["clips"]
    for day in (2, 3):
        scored.clear()
        name = night(day)
        found = store.events()
        assert set(scored) == {name}
    assert spans(found) == [[100, 120], [200, 220], [300, 320]]
    assert store.verify()["damaged"] == []
    assert list(store.events(by="motion").attrs["unfit"]) == ["yard_20260301_020000.mkv"]


def test_a_run_scores_and_an_idle_one_does_not(yard, scored):
    yard.run(report=False)
    assert len(yard.events(within="later")) == 3
    assert not scored


def test_a_stay_of_many_minutes_in_a_long_clip_is_one_event(store):
    store.ingest({"hour": recording(3000, [(900, 1800, "stand"), (2500, 2520, "up")])}, size=32, fps=1)
    assert spans(store.events()) == [[900, 1800], [2500, 2520]]


def test_the_empty_scene_around_a_stay_that_is_too_long_is_no_event(store):
    store.ingest({"desk": recording(1200, [(120, 1080, "stand")])}, size=32, fps=0.5)
    assert all(start >= 120 and stop <= 1080 for start, stop in spans(store.events()))


def test_times_are_seconds_at_any_rate(store, tmp_path):
    frames = recording(1800, [(300, 420, "up"), (900, 1500, "stand")])
    kept = [frame for frame in range(1800) if frame % 15 == 0 or 300 <= frame < 420 or 900 <= frame < 1500]
    write_video(tmp_path / "uneven.mkv", frames[kept], rate=30, times=np.multiply(kept, 1000 / 30))
    store.ingest(tmp_path / "uneven.mkv", size=32)
    np.testing.assert_allclose(store.events()[["start", "end"]], [[10, 14], [30, 50]], atol=0.6)


@pytest.mark.parametrize(
    ("shape", "settings"),
    [((3, 32, 32), {}), ((40, 8, 9), {"size": (8, 9)}), ((40, 32, 32), {"fps": 1e6}), ((12, 9, 9, 3), {"size": 150})],
)
def test_odd_footage_has_no_events(store, shape, settings):
    store.ingest({"odd": np.full(shape, 90, np.uint8)}, **settings)
    for by in ("appearance", "motion"):
        assert store.events(by=by).empty
        assert (store.novelty("odd", by=by) == 1).all()


def test_a_moving_camera_is_named_and_has_no_rows(store, caplog):
    wide = np.hstack([backdrop(seed) for seed in range(4)]).astype(np.uint8)
    store.ingest({"pan": np.stack([wide[:, start : start + 32] for start in range(90)])}, size=32, fps=10)
    found = store.events()
    assert found.empty
    assert found.attrs["unfit"] == {"pan": "the camera moves"}
    assert "Unfit for events, since the camera moves: pan" in caplog.text
    assert store.novelty("pan").isnull().all()


def test_novelty_has_a_score_for_each_frame_and_cell(hall):
    novelty = hall.novelty(FILES[0])
    assert novelty.chunks
    assert novelty.sizes == {"time": 200, "y": 8, "x": 8}
    assert novelty.x.values.tolist() == list(range(6, 96, 12))
    assert novelty.sel(time=slice(17.1, None)).sel(x=slice(30, 66), y=slice(20, 44)).max(["y", "x"]).min() > 4
    assert novelty.sel(time=slice(9, 16)).max() < 2


def test_a_store_that_is_held_gives_the_same_and_is_not_written(hall, tmp_path):
    expected = hall.events()
    shutil.rmtree(tmp_path / "hall" / "novelty")
    with Storage(tmp_path / "hall").writing():
        pd.testing.assert_frame_equal(hall.events(), expected)
        assert hall.novelty(FILES[1]).max() > 4
    assert not (tmp_path / "hall" / "novelty").exists()


def test_damaged_scores_are_found_and_made_again(hall, tmp_path):
    expected = hall.events()
    min((tmp_path / "hall").glob("novelty/*/*.pack")).write_bytes(b"torn")
    with pytest.raises(slowsight.StoreError, match="verify"):
        hall.events()
    assert [damage["kind"] for damage in hall.verify(repair=True)["damaged"]] == ["novelty"]
    pd.testing.assert_frame_equal(hall.events(), expected)
    hall.remove(FILES)
    assert not [name for name in snapshot(tmp_path / "hall") if "novelty" in str(name)]


def test_the_one_that_goes_another_way_is_the_rarest(store):
    acts = [(30 + 60 * n, 60 + 60 * n, "up" if n == 2 else "right", "disc", 30 + 60 * n) for n in range(4)]
    store.ingest({"many": recording(300, acts)}, size=32, fps=10)
    assert store.events().rarity.idxmax() == 2


@pytest.mark.parametrize("wrong", [{"by": "fine"}, {"zone": 3}, {"sensitivity": 0}, {"sensitivity": 99}])
def test_wrong_arguments_are_named(hall, wrong):
    with pytest.raises(slowsight.SettingsError, match=next(iter(wrong))):
        hall.events(**wrong)


def test_the_commands(hall, tmp_path):
    line = ("events", "--within", FILES[0], "--store", tmp_path / "hall")
    assert spans(pd.DataFrame(cli_json(*line)["bouts"])) == [[40, 80], [170, 200]]
    assert spans(pd.read_csv(io.StringIO(cli(*line, "--csv").stdout))) == [[40, 80], [170, 200]]
    assert cli(*line, "--shortest", "1min").stdout == "Events: none.\n"

    line = ("novelty", FILES[0], "--store", tmp_path / "hall")
    peaks = pd.read_csv(io.StringIO(cli(*line, "--csv", "--picture", tmp_path / "busy.png").stdout))
    assert list(peaks) == ["frame", "time", "score", "x", "y"]
    assert peaks.score[180] > 4
    assert abs(peaks.x[180] - 48) < 24
    assert (tmp_path / "busy.png").stat().st_size


@pytest.mark.slow
def test_the_canoe_is_the_only_event_on_the_water(store, data):
    store.ingest(data / "scenes" / "canoe.mp4")
    found = store.events()
    assert near(found, [(839, 1086)], slack=10)
    truth = pd.read_csv(data / "scenes" / "canoe_boxes.csv").set_index("frame").loc[found.frame[0]]
    np.testing.assert_allclose(found.loc[0, truth.index].tolist(), truth, atol=40)  # A cell on each side.


@pytest.mark.slow
def test_a_tree_in_the_wind_is_no_event(store, data):
    store.ingest(data / "video" / "opencv_tree.avi")
    tree = store.frames("opencv_tree.avi").sel(time=slice(0, 22)).values
    store.remove("opencv_tree.avi")
    store.ingest({"tree": tree}, fps=len(tree) / 22)
    assert store.events().empty
