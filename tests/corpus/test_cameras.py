import io
import shutil
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter

import slowsight
from footage import cli, cli_json, write_video
from slowsight.core.errors import SettingsError
from slowsight.corpus import finding_cameras
from slowsight.corpus.corpus import Corpus
from slowsight.engines.threads import Threads
from slowsight.output.display.timelines import timeline_figure
from slowsight.store.storage import Storage

RATE = 2
FRAMES = 20  # Each file lasts ten seconds.
NIGHT = ["235940", "235950", "000000", "000010"]


def scene(seed, frames=FRAMES):
    texture = gaussian_filter(np.random.default_rng(seed).normal(size=(64, 64)), 1.5)
    return np.repeat((120 + 25 * texture / texture.std())[None], frames, axis=0)


def with_walker(frames, first=0):
    frames = frames.copy()
    for number, frame in enumerate(frames, first):
        frame[20:44, number // 2 % 52 :][:, :10] = 250
    return frames


def film(path, frames, **container):
    noise = np.random.default_rng(0).normal(0, 1, frames.shape)
    return write_video(path, (frames + noise).clip(0, 255).astype(np.uint8), rate=RATE, **container)


def address(store):
    return store.status()["store"]


def cameras(store):
    return {camera["name"]: (len(camera["clips"]), camera["recordings"]) for camera in store.status()["cameras"]}


def labelled(store, within=None):
    """Return the seconds of each clip that are meant."""
    everything = pd.DataFrame({"clip": store.clips, "label": "a"})
    summary = store.summarise(everything, None, within=within)
    return dict(zip(summary["clip"], summary["observed"], strict=True))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Two cameras that wrote files of the same names over midnight, and a clip with no clock."""
    folder = tmp_path_factory.mktemp("site")
    for seed, camera in enumerate(["hall", "yard"]):
        for number, time in enumerate(NIGHT):
            day = "2026-03-01" if time > "12" else "2026-03-02"
            film(folder / camera / day / f"{time}.mkv", with_walker(scene(seed), FRAMES * number))
    film(folder / "other" / "mouse.mkv", scene(5))
    store = slowsight.open(folder / "store")
    store.ingest([{"path": folder / "hall", "timezone": "Europe/Berlin"}, folder / "yard", folder / "other"])
    return store


@pytest.fixture(scope="module")
def visit(site):
    names = ["hall/2026-03-01/235950.mkv", "hall/2026-03-02/000000.mkv", "hall/2026-03-02/000010.mkv"]
    return pd.DataFrame({"clip": names, "start": [4, 0, 0], "end": [10, 10, 3], "label": "visit"})


def test_cameras_are_told_apart_and_their_files_joined(site):
    assert cameras(site) == {"hall": (4, 1), "yard": (4, 1), "mouse": (1, 1)}
    first = site.status()["clips"][0]
    assert (first["name"], first["started"], first["clock_from"]) == (
        "hall/2026-03-01/235940.mkv",
        "2026-03-01T23:59:40+01:00",
        "name",
    )
    assert "Europe/Berlin" in cli("status", "--store", address(site)).stdout


def test_numbered_files_are_joined_only_where_they_run_on(store, tmp_path):
    for number, first in [(1, 0), (2, 20), (3, 90), (5, 110)]:
        film(tmp_path / "in" / f"hall_{number:03}.mkv", with_walker(scene(0), first))
    for number in (1, 2):
        film(tmp_path / "in" / f"trial{number}.mkv", scene(1))
        film(tmp_path / "in" / f"cam{number}.mkv", scene(1 + number))
    store.ingest(tmp_path / "in")
    assert cameras(store) == {"hall": (4, 3), "trial": (2, 2), "cam1": (1, 1), "cam2": (1, 1)}


def test_an_event_is_listed_in_order_of_time_and_saved_as_one_video(store, tmp_path):
    frames = scene(0, 160)
    frames[70:90, 20:44, 20:40] = 250
    film(tmp_path / "in" / "hall_9.mkv", frames[:80])
    film(tmp_path / "in" / "hall_10.mkv", frames[80:])
    store.ingest(tmp_path / "in")
    events = store.events()
    assert events[["clip", "event"]].values.tolist() == [["hall_9.mkv", 1], ["hall_10.mkv", 1]]
    assert store.save(events, tmp_path / "saved")["file"].nunique() == 1


def test_a_camera_is_one_by_night_in_infrared_and_behind_a_visitor(store, tmp_path):
    day = scene(0)
    standing = day.copy()
    standing[:, 8:, 20:44] = 30
    for name, frames in {"day": day, "night": day / 6, "infrared": 255 - day, "visitor": standing}.items():
        film(tmp_path / "in" / f"{name}.mkv", frames)
    film(tmp_path / "in" / "porch_20260301_120000.mkv", scene(1))
    film(tmp_path / "in" / "porch_20260301_230000.mkv", 0 * day)
    store.ingest(tmp_path / "in")
    assert cameras(store) == {"in": (4, 4), "porch": (2, 2)}


def test_a_camera_that_was_moved_answers_to_its_name(store, tmp_path):
    for seed, day in enumerate(["01", "02", "03"]):
        film(tmp_path / "in" / f"porch_202603{day}_120000.mkv", scene(seed))
        if seed:
            store.ingest(tmp_path / "in")
    assert cameras(store) == {"porch": (1, 1), "porch~2": (1, 1), "porch~3": (1, 1)}
    assert list(labelled(store, "porch")) == store.clips
    assert list(labelled(store, "porch~2")) == store.clips[1:2]


def test_a_phones_unrelated_videos_are_not_one_camera(store, tmp_path):
    for hour in (10, 11, 12):
        moving = np.concatenate([scene(100 * hour + number, 1) for number in range(FRAMES)])
        film(tmp_path / "in" / f"VID_20260301_{hour}0000.mkv", moving)
    store.ingest(tmp_path / "in")
    assert len(cameras(store)) == 3


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("cage{cage}_20260301_{time}", ["cage1", "cage2"]),
        ("ch0{cage}_20260301{time}", ["ch01", "ch02"]),
        ("rack10{cage}_20260301_{time}", ["rack101", "rack102"]),
        ("20260301_{time}_cam{cage}", ["cam1", "cam2"]),
    ],
)
def test_cages_that_look_alike_and_record_at_once_are_two_cameras(store, tmp_path, pattern, names):
    for cage, time in product([1, 2], ["120000", "120010"]):
        film(tmp_path / "in" / f"{pattern.format(cage=cage, time=time)}.mkv", scene(0))
    assert [camera["name"] for camera in store.plan(tmp_path / "in")["cameras"]] == names
    assert not store.ingest(tmp_path / "in")["warnings"]
    assert cameras(store) == dict.fromkeys(names, (2, 1))


def test_a_name_does_not_repeat_its_folder_and_a_stored_name_stays(store, tmp_path, monkeypatch):
    film(tmp_path / "in" / "hall" / "hall_20260301_120000.mkv", scene(0))
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(finding_cameras, "default_names", lambda *_: ["hall/hall"])
        store.ingest(tmp_path / "in")
    film(tmp_path / "in" / "hall" / "hall_20260301_120010.mkv", scene(0))
    film(tmp_path / "in" / "Road" / "road_20260301_120000.mkv", scene(1))
    film(tmp_path / "in" / "barn" / "door_20260301_120000.mkv", scene(2))
    store.ingest(tmp_path / "in")
    assert cameras(store) == {"hall/hall": (2, 1), "Road": (1, 1), "barn/door": (1, 1)}


def test_two_cameras_whose_names_look_like_one_recorders_are_told_apart_by_their_scenes(store, tmp_path):
    for channel, time in product([101, 102], ["120000", "120010"]):
        film(tmp_path / "in" / f"20260301_{time}_{channel}.mkv", scene(channel))
    assert not store.ingest(tmp_path / "in")["warnings"]
    assert list(cameras(store).values()) == [(2, 1), (2, 1)]


def test_each_region_is_a_camera_and_a_name_means_them_all(store, tmp_path):
    for number in (0, 1):
        film(tmp_path / "in" / f"hall_{number}.mkv", with_walker(scene(0), FRAMES * number))
    store.ingest(tmp_path / "in", regions={"left": [0, 0, 64, 32], "right": [0, 32, 64, 32]})
    assert cameras(store) == {"hall:left": (2, 1), "hall:right": (2, 1)}
    assert len(labelled(store, "hall")) == 4


def test_a_name_outlasts_its_first_files_and_old_footage_is_not_read(store, tmp_path, monkeypatch):
    for number in range(3):
        film(tmp_path / "in" / f"hall_{number}.mkv", with_walker(scene(0), FRAMES * number))
    store.ingest(tmp_path / "in")
    (tmp_path / "in" / "hall_0.mkv").unlink()
    store.remove("hall_0.mkv")
    film(tmp_path / "in" / "hall_3.mkv", with_walker(scene(0), FRAMES * 3))
    film(tmp_path / "in" / "another.mkv", scene(0))
    read = set()
    frames = Storage.frames
    monkeypatch.setattr(Storage, "frames", lambda storage, clip: read.add(clip.name) or frames(storage, clip))
    store.ingest(tmp_path / "in")
    assert cameras(store) == {"hall": (4, 2)}
    assert read == {"hall_2.mkv", "hall_3.mkv", "another.mkv"}


def test_a_store_without_a_register_has_the_same_cameras(site, tmp_path):
    shutil.copytree(address(site), tmp_path / "copy")
    [register] = (tmp_path / "copy" / "cameras").rglob("*.json")
    stored = register.read_bytes()
    register.write_text("{")
    copy = slowsight.open(tmp_path / "copy")
    assert cameras(copy) == cameras(site)
    assert [damage["kind"] for damage in copy.verify(repair=True)["damaged"]] == ["register of cameras"]
    storage = Storage(address(copy))
    with storage.writing():
        finding_cameras.store_cameras(Corpus(storage), Threads)
    assert register.read_bytes() == stored


def test_changing_the_camera_or_the_zone_decodes_nothing(store, tmp_path):
    film(
        tmp_path / "in" / "a.mkv",
        scene(0),
        prepare=lambda file, _: file.metadata.update(creation_time="2026-07-01T22:00:00Z"),
    )
    film(tmp_path / "in" / "b.mkv", scene(1))
    plan = cli("plan", tmp_path / "in", "--store", address(store)).stdout
    assert "tag, taken as UTC" in plan
    store.ingest(tmp_path / "in")
    flags = ["--camera", "porch", "--timezone", "europe/berlin", "--store", address(store)]
    assert [camera["name"] for camera in cli_json("plan", tmp_path / "in", *flags)["cameras"]] == ["porch"]
    assert cli_json("ingest", tmp_path / "in", *flags)["counts"]["ingested"] == 0
    assert cameras(store) == {"porch": (2, 2)}
    assert store.status()["clips"][0]["started"] == "2026-07-01T22:00:00+02:00"
    assert "no longer set" in store.ingest(tmp_path / "in", camera="porch")["warnings"][0]
    with pytest.raises(
        SettingsError, match=r"timezone: 'Europe/Berln' is not a time zone. Did you mean 'Europe/Berlin'"
    ):
        store.ingest(tmp_path / "in", timezone="Europe/Berln")


def test_a_time_zone_also_holds_for_files_that_the_recorder_has_since_deleted(store, tmp_path):
    first = film(tmp_path / "in" / "hall_20260301_235950.mkv", with_walker(scene(0)))
    store.ingest(tmp_path / "in")
    first.unlink()
    film(tmp_path / "in" / "hall_20260302_000000.mkv", with_walker(scene(0), FRAMES))
    store.ingest(tmp_path / "in", timezone="Europe/Berlin")
    assert cameras(store) == {"hall": (2, 1)}
    assert store.status()["clips"][0]["started"] == "2026-03-01T23:59:50+01:00"


def test_a_later_camera_with_the_same_file_names_gets_its_folder(store, tmp_path):
    film(tmp_path / "hall" / "02.00.mkv", scene(0))
    store.ingest(tmp_path / "hall")
    film(tmp_path / "yard" / "02.00.mkv", scene(1))
    store.ingest([tmp_path / "hall", tmp_path / "yard"])
    film(tmp_path / "hall" / "02.01.mkv", scene(0))
    film(tmp_path / "yard" / "02.02.mkv", scene(1))
    store.ingest([tmp_path / "hall", tmp_path / "yard"])
    assert store.clips == ["02.00.mkv", "02.01.mkv", "yard/02.00.mkv", "yard/02.02.mkv"]
    assert list(labelled(store, tmp_path / "hall")) == list(labelled(store, "hall")) == ["02.00.mkv", "02.01.mkv"]


def test_a_folder_means_all_its_files_if_only_some_have_it_in_their_names(store, tmp_path):
    sources = [tmp_path / "hall", {"path": tmp_path / "yard", "camera": "garden"}]
    for hall_file, yard_file in [("02.00", "02.01"), ("03.00", "03.00")]:
        film(tmp_path / "hall" / f"{hall_file}.mkv", scene(0))
        film(tmp_path / "yard" / f"{yard_file}.mkv", scene(1))
        store.ingest(sources)
    assert list(labelled(store, "yard")) == ["02.01.mkv", "yard/03.00.mkv"]


def test_kinds_of_within_narrow_each_other(site):
    night = "2026-03-01 23:59:55/00:00:02"
    in_hall = {"hall/2026-03-01/235950.mkv": 5, "hall/2026-03-02/000000.mkv": 2}
    assert labelled(site, ["hall", night]) == in_hall
    assert labelled(site, ["camera=hall", "2026-03-01T22:59:55Z/23:00:02"]) == in_hall
    assert labelled(site, ["hall", "23:59:55/00:00:02"]) == in_hall
    assert len(labelled(site, ["hall", "yard", night])) == 4


@pytest.mark.parametrize(
    ("within", "message"),
    [
        ("hal", "Did you mean 'hall'.* one of the cameras: hall, mouse, yard"),
        ("camera=shed", "There is no camera 'shed'. The cameras are hall, mouse, yard"),
        (["mouse", "2026-03-01"], "needs a clock, and mouse.mkv had none. Name the files"),
        ("2025-01-01", "Nothing was recorded .* runs from 2026-03-01 23:59:40"),
        (["yard", "2026-03-01T22:00Z/"], "has a time zone, and the clock of .* has none"),
    ],
)
def test_within_names_what_is_wrong(site, within, message):
    with pytest.raises(SettingsError, match=message):
        labelled(site, within)


def test_bouts_have_a_clock_that_reads_back(site, visit, tmp_path):
    bouts = site.timeline(visit)
    assert bouts["clock"].iloc[0] == pd.Timestamp("2026-03-01T23:59:54+01:00")
    copy = slowsight.open(shutil.copytree(address(site), tmp_path / "copy"))
    copy.add_labels(pd.concat([visit, visit.head(1).assign(clip="yard/2026-03-01/235940.mkv", start=0.5)]))
    text = cli("labels", "--csv", "--store", address(copy)).stdout
    clocks = pd.read_csv(io.StringIO(text))["clock"].tolist()
    assert clocks == [row["clock"] for row in cli_json("labels", "--store", address(copy))["bouts"]]
    assert clocks[::3] == ["2026-03-01T23:59:54.000+01:00", "2026-03-01T23:59:40.500"]
    (tmp_path / "labels.csv").write_text(text)
    pd.testing.assert_frame_equal(copy.summarise(tmp_path / "labels.csv"), copy.summarise(copy.labels()))


def test_bins_follow_the_clock_and_count_a_visit_once(site, visit):
    summary = site.summarise(visit, "1h", within="hall")
    assert summary[["camera", "seconds", "observed", "bouts"]].values.tolist() == [
        ["hall", 6, 20, 1],
        ["hall", 13, 20, 0],
    ]
    assert summary["clock"].tolist() == list(pd.date_range("2026-03-01 23:00", periods=2, freq="h", tz="Europe/Berlin"))
    assert summary["mean_length"].iloc[0] == 19
    by_clip = site.summarise(visit, "1h", by_clock=False)
    assert by_clip[["seconds", "bouts"]].values.tolist() == [[6, 1], [10, 0], [3, 0]]


def test_bins_keep_the_repeated_hour_apart_and_a_day_whole(store, tmp_path):
    for number, time in enumerate(["025955", "020005", "230000"]):
        film(tmp_path / "in" / f"hall_20261025_{time}.mkv", with_walker(scene(0), FRAMES * number))
    store.ingest(tmp_path / "in", timezone="Europe/Berlin")
    everything = pd.DataFrame({"clip": store.clips, "label": "a"})
    hours = store.summarise(everything, "1h")
    assert [f"{clock:%H%z}" for clock in hours["clock"]] == ["02+0200", "02+0100", "23+0100"]
    assert hours[["observed", "bouts"]].values.tolist() == [[5, 1], [15, 0], [10, 1]]
    assert store.summarise(everything, "1d")[["observed", "bouts"]].values.tolist() == [[30, 2]]


def test_bins_show_each_files_own_offset(store, tmp_path):
    for stamp in ("2026-03-28T120000+0100", "2026-03-29T120000+0200"):
        film(tmp_path / "in" / f"hall_{stamp}.mkv", scene(0))
    store.ingest(tmp_path / "in")
    hours = store.summarise(pd.DataFrame({"clip": store.clips, "label": "a"}), "1h")
    assert [f"{clock:%H%z}" for clock in hours["clock"]] == ["12+0100", "12+0200"]


def test_animals_on_one_rig_never_share_a_row(store, tmp_path):
    for time in ("100015", "101045"):
        film(tmp_path / "in" / f"rig_20260301_{time}.mkv", scene(0))
    store.ingest(tmp_path / "in")
    store.add_metadata(pd.DataFrame({"clip": store.clips, "group": ["control", "treated"]}))
    everything = pd.DataFrame({"clip": store.clips, "label": "a"})
    assert store.summarise(everything, "1h")[["group", "seconds"]].values.tolist() == [["control", 10], ["treated", 10]]
    assert store.summarise(everything, "10s")[["start", "end"]].values.tolist() == [[0, 10], [0, 10]]
    assert list(labelled(store, ["rig", "group=treated"])) == store.clips[1:]


def test_overlapping_clocks_are_named(store, tmp_path):
    for time in ("100000", "100004"):
        film(tmp_path / "in" / f"hall_20260301_{time}.mkv", scene(0))
    overlap = "hall_20260301_100004.mkv begins 6 s before hall_20260301_100000.mkv ends"
    assert overlap in store.plan(tmp_path / "in")["clock_warnings"][0]
    assert overlap in store.ingest(tmp_path / "in")["warnings"][0]
    store.add_metadata(pd.DataFrame({"clip": store.clips[1:], "started": "2026-03-01 10:00:10"}))
    assert not store.status()["clock_warnings"]


@pytest.mark.parametrize("name", ["hall_20260301_100000", "hall"])
def test_files_that_all_bear_the_start_of_their_recording_follow_one_another(store, tmp_path, name):
    def tag(file, _):
        file.metadata.update(creation_time="2026-03-01T10:00:00Z")

    for number in range(3):
        film(tmp_path / "in" / f"{name}_{number:03}.mkv", with_walker(scene(0), FRAMES * number), prepare=tag)
    assert not store.ingest(tmp_path / "in")["warnings"]
    assert [clip["started"][11:19] for clip in store.status()["clips"]] == ["10:00:00", "10:00:10", "10:00:20"]


def test_a_timeline_has_a_band_for_each_camera(site, visit):
    [axes] = timeline_figure(site.timeline(visit)).axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["hall"]
    assert "00:00:00" in [label.get_text() for label in axes.get_xticklabels()]
    [axes] = timeline_figure(site.timeline(visit, by_clock=False)).axes
    assert len(axes.get_yticklabels()) == 3


@pytest.mark.slow
def test_real_cameras(store, data):
    segments = data / "troubles" / "events_segments" / "events_segments"
    store.ingest([data / "scenes" / "walkway", segments, data / "actions" / "action1_person[12]_*"])
    assert cameras(store) == {"walkway": (6, 6), "cam": (6, 1), "action1_person": (6, 6)}
