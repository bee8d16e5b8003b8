"""A camera's events by day and hour, their filters and their exports, as the page asks for them."""

import io
import shutil
import zipfile

import av
import numpy as np
import pandas as pd
import pytest

import nights
import slowsight
from footage import write_video
from slowsight.corpus.cameras import cameras_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.wall_clock import starts_of
from slowsight.explorer.backend.answers import Answers
from slowsight.explorer.backend.cameras import exports
from slowsight.explorer.backend.cameras.asking import EventAsking, zone_names
from slowsight.explorer.backend.cameras.choice import Choice
from slowsight.explorer.backend.held import HeldStore
from slowsight.questions.events.blocks import camera_blocks
from visitor import visiting, where

MIDNIGHT_HOUR = "2026-10-25 00:00 to 01:00"


@pytest.fixture(scope="module")
def original_night(tmp_path_factory):
    store = nights.night_store(tmp_path_factory.mktemp("night"))
    store.events()
    return store


@pytest.fixture
def night(original_night, tmp_path):
    shutil.copytree(where(original_night), tmp_path / "night")
    return slowsight.open(tmp_path / "night", workers=1)


@pytest.fixture
def page(night):
    with visiting(night) as visitor:
        yield visitor


def find(page, **body):
    return page.ask("find-events", **body)["answer"]


def overview(page, answer, zone=None, whole=None, **choice):
    return page.post("events-overview", choice={"answer": answer, **choice}, zone=zone, whole=whole or answer).value


def hours(view):
    """Return each recorded hour's state and number of events, by its camera, day of the month and hour."""
    days = [(camera["name"], day) for camera in view["days"] for day in camera["days"]]
    return {
        (name, int(day["date"][-2:]), int(number)): (hour["state"], hour["events"])
        for name, day in days
        for number, hour in day["hours"].items()
    }


def listed(page, answer, order="earliest", **choice):
    return page.post("whole-events", choice={"answer": answer, **choice}, order=order).value


def times(page, answer, **more):
    return [event["clock"][11:] for event in listed(page, answer, **more)["events"]]


def kinds(page, answer, **choice):
    found = page.post("event-kinds", choice={"answer": answer, **choice}).value
    return [(kind["name"], kind["events"]) for kind in found]


def exported(page, answer, form, pad=None, **choice):
    return page.download("export-events", choice={"answer": answer, **choice}, form=form, pad=pad)


def table(content):
    return pd.read_csv(io.BytesIO(content), encoding="utf-8-sig")


def frames_in(content):
    with av.open(io.BytesIO(content)) as video:
        return sum(1 for _ in video.decode(video=0))


def test_hours_are_unrecorded_unexamined_quiet_or_counted_as_in_a_summary(night, page):
    before = overview(page, None)
    assert set(hours(before).values()) == {("none", 0)}
    assert before["latestNight"] == "2026-10-24 18:00 to 08:00"

    found = hours(overview(page, find(page)))
    counts = {("hall", 24, 23): 2, ("hall", 25, 0): 1, ("hall", 25, 1): 0, ("hall", 25, 4): 1, ("yard", 24, 22): 1}
    assert found == {place: ("all", events) for place, events in counts.items()}
    summary = night.summarise(night.events(), "1h")
    assert {(row.camera, row.clock.day, row.clock.hour): row.bouts for row in summary.itertuples()} == counts


def test_only_the_span_that_was_asked_about_counts_as_examined(page):
    answer = find(page, camera="hall", when="2026-10-25 00:00:10 to 02:00")
    view = overview(page, answer)
    states = {place[1:]: state for place, (state, _) in hours(view).items()}
    assert states == {(24, 22): "none", (24, 23): "none", (25, 0): "some", (25, 1): "all", (25, 4): "none"}
    assert view["footage"]["unexaminedSeconds"] == pytest.approx(40)
    assert not overview(page, answer, camera="yard")["footage"]["isAnyExamined"]
    assert table(exported(page, answer, "hours"))[["events", "seconds_examined"]].values.tolist() == [[0, 10], [0, 10]]
    partly = page.clip("hall_20261025_000010.mkv")["id"]
    assert page.post("unexamined-frames", clip=partly, preferred=answer).value == []
    later = find(page, when="2026-10-25 00:00:12 to 00:00:15")
    assert page.post("unexamined-frames", clip=partly, preferred=later).value == [[0, 20], [50, 100]]
    assert "Nothing was recorded" in page.job("find-events", when="2026-10-20")["error"]
    assert "is not a span of time" in page.job("find-events", when="hall")["error"]


def test_the_hour_that_autumn_repeats_is_one_cell_and_one_span(night, page):
    started = {"hall_20261025_010000.mkv": "02:30:00+02:00", "hall_20261025_040000.mkv": "02:10:00+01:00"}
    night.add_metadata(
        pd.DataFrame({"clip": list(started), "started": [f"2026-10-25T{at}" for at in started.values()]})
    )
    answer = find(page, when="2026-10-25 02:00 to 03:00")
    day = overview(page, answer, when="2026-10-25 02:00 to 03:00")["days"][0]["days"][1]
    assert (day["jump"], day["chosen"]) == ({"hour": 2, "isRepeated": True}, [2])
    assert [day["hours"]["2"][name] for name in ("recorded", "state", "events")] == [20, "all", 1]
    assert times(page, answer, when="02:00 to 03:00") == ["02:10:03"]
    assert table(exported(page, answer, "table")).began[0].startswith("2026-10-25T02:10:03.000+01:00")


def test_the_hour_that_spring_skips_is_marked_and_is_in_no_span(night, page):
    started = {"hall_20261025_010000.mkv": "01:59:50+01:00", "hall_20261025_040000.mkv": "03:00:00+02:00"}
    night.add_metadata(
        pd.DataFrame({"clip": list(started), "started": [f"2026-03-29T{at}" for at in started.values()]})
    )
    answer = find(page, when="2026-03-29 01:00 to 04:00")
    day = overview(page, answer)["days"][0]["days"][0]
    assert day["jump"] == {"hour": 2, "isRepeated": False}
    assert {hour: (cell["recorded"], cell["events"]) for hour, cell in day["hours"].items()} == {
        "1": (10, 0),
        "3": (10, 1),
    }
    assert times(page, answer, when="2026-03-29 03:00 to 04:00") == ["03:00:03"]
    assert times(page, answer, when="2026-03-29 01:00 to 02:00") == []
    assert overview(page, answer, when="2026-03-29 02:00 to 03:00")["footage"]["clips"] == 0
    assert table(exported(page, answer, "hours")).clock.str[11:].tolist() == ["01:00:00+01:00", "03:00:00+02:00"]


@pytest.mark.parametrize(
    ("when", "cut_ends"),
    [
        (None, ["", "", "", ""]),
        (MIDNIGHT_HOUR, ["start", ""]),
        ("2026-10-24 23:00 to 24:00", ["", "end"]),
        ("2026-10-24 23:59:59 to 00:00:01", ["both"]),
    ],
)
def test_an_event_at_the_edge_of_the_examined_footage_says_that_it_is_cut_off(page, when, cut_ends):
    answer = find(page, camera="hall", when=when)
    found = listed(page, answer)
    assert found["cut"] == sum(map(bool, cut_ends))
    expected = [(ends in ("start", "both"), ends in ("end", "both")) for ends in cut_ends]
    assert [(event["isStartCut"], event["isEndCut"]) for event in found["events"]] == expected
    assert table(exported(page, answer, "table")).cut_off.astype(object).fillna("").tolist() == cut_ends


def test_hourly_counts_report_their_progress(night, tmp_path):
    held = HeldStore(night)
    answers = Answers(held)
    answer = EventAsking(held, answers).find()["answer"]
    reports = []
    with held.reporting_to(reports.append):
        exports.EventExports(held, answers).write(tmp_path, Choice(answer=answer), "hours")
    assert [(report.done, report.total) for report in reports] == [(done, 6) for done in range(6)]


def test_an_event_in_two_files_is_listed_and_exported_once_and_whole(page):
    answer = find(page)
    assert times(page, answer) == ["22:00:04", "23:59:52", "23:59:58", "00:00:06", "04:00:03"]
    assert times(page, answer, order="longest")[0] == "23:59:58"
    found = listed(page, answer, when=MIDNIGHT_HOUR)
    assert (found["total"], found["earlier"]) == (2, 1)
    crossing = found["events"][0]
    assert [(part["start_frame"], part["stop_frame"]) for part in crossing["parts"]] == [(85, 100), (0, 15)]
    second_file = crossing["parts"][1]["clip"]
    assert listed(page, answer, clips=[second_file])["events"][0] == crossing
    assert page.post("whole-events", choice={"answer": answer}, key=crossing["key"]).value["first"] == 2

    ticked = {"rows": [crossing["row"]]}
    rows = table(exported(page, answer, "table", **ticked))
    assert rows[["seconds", "files", "frames_into_clip"]].values.tolist() == [[3, 2, 85]]
    assert rows.ended[0] == "2026-10-25T00:00:01.500+02:00"
    assert frames_in(exported(page, answer, "digest", **ticked)) == 30
    with zipfile.ZipFile(io.BytesIO(exported(page, answer, "videos", **ticked))) as archive:
        assert [frames_in(archive.read(name)) for name in archive.namelist() if name.endswith(".mp4")] == [30]
    assert table(exported(page, answer, "hours", camera="hall", **ticked)).events.tolist() == [1, 0, 0, 0]
    assert table(exported(page, answer, "hours", when=MIDNIGHT_HOUR)).events.tolist() == [2]


def test_a_digest_over_the_limit_is_refused_before_any_work(page, monkeypatch):
    answer = find(page)
    assert page.post("events-size", choice={"answer": answer}).value["seconds"] == pytest.approx(9.5)
    monkeypatch.setattr(exports, "MOST_DIGEST_SECONDS", 15)
    monkeypatch.setattr(slowsight.Store, "save", None)
    assert "the limit is" in page.job("export-events", choice={"answer": answer}, form="digest", pad="1 s")["error"]
    refusal = page.job("export-events", choice={"answer": answer}, form="digest", pad="long")["error"]
    assert "Extra time at each end" in refusal


def test_a_zone_has_the_events_of_its_present_shape(night, page):
    whole = find(page)
    assert page.ask("events-in-zone", answer=whole, zone="door") is None
    night.add_zones(nights.DOOR, within="hall")
    in_door = page.ask("events-in-zone", answer=whole, zone="door")
    assert times(page, in_door) == ["23:59:58", "04:00:03"]
    assert page.ask("events-in-zone", answer=whole, zone="door") == in_door
    view = overview(page, in_door, "door", whole)
    assert hours(view)["yard", 24, 22] == ("none", 0)
    assert (view["clipsWithoutZone"], view["footage"]["canExamineMore"]) == (1, False)

    ignoring = find(page, settings={"outside": ["door"]})
    assert times(page, ignoring) == ["22:00:04", "23:59:52", "00:00:06"]
    assert not overview(page, ignoring)["haveIgnoredZonesChanged"]
    night.add_zones({"door": {"rectangle": [0, 0, 24, 48]}}, within="hall")
    assert overview(page, ignoring)["haveIgnoredZonesChanged"]
    assert times(page, page.ask("events-in-zone", answer=whole, zone="door")) == ["23:59:52", "00:00:06"]


def test_a_kind_narrows_the_list_the_hours_and_the_counts(page, monkeypatch):
    nights.know_colours(monkeypatch)
    answer = find(page, settings={"kinds": "red, blue"})
    view = overview(page, answer, kind="blue")
    assert kinds(page, answer, kind="blue") == [("red", 3), ("blue", 1), ("none", 1)]
    assert {place for place, (_, events) in hours(view).items() if events} == {("hall", 24, 23)}
    assert times(page, answer, kind="blue") == ["23:59:58"]
    counts = table(exported(page, answer, "hours", kind="blue"))
    assert counts[["label", "events"]].values.tolist() == [["blue", 1]] + [["blue", 0]] * 4


def test_the_users_labels_are_kinds_that_need_no_model(page):
    answer = find(page)
    assert kinds(page, answer) == []
    page.mark(page.clip("hall_20261025_000000.mkv"), 10, 60, "fox")  # It ends where the next event begins.
    assert kinds(page, answer) == [("fox", 1)]
    assert times(page, answer, label="fox") == ["23:59:58"]
    assert table(exported(page, answer, "table")).labels.fillna("").tolist() == ["", "", "fox", "", ""]
    assert table(exported(page, answer, "hours", label="fox")).events.tolist() == [1, 0, 0, 0, 0]
    assert listed(page, answer, label="badger")["total"] == 0


def test_clips_with_no_clock_or_a_moving_camera_are_never_shown_as_quiet_hours(store, tmp_path):
    crop = {"path": str(write_video(tmp_path / "gate.mkv", nights.visited([(30, 50, "red", nights.RIGHT)]), rate=10))}
    still = nights.visited([], scene=2)[0].repeat(4, axis=0).repeat(4, axis=1)
    panning = write_video(
        tmp_path / "pan.mkv", np.stack([still[:48, step : step + 64] for step in range(100)]), rate=10
    )
    store.ingest([crop | {"crop": [4, 12, 44, 52]}, str(panning)], size=32)
    with visiting(store) as page:
        job = page.job("find-events")
        assert job["warnings"] == []  # The view itself says what is unfit.
        answer = job["result"]["answer"]
        view = overview(page, answer)
        assert (view["days"], view["undatedClips"], view["latestNight"]) == ([], 2, None)
        assert view["unfit"] == {"the camera moves": ["pan.mkv"]}
        assert not view["footage"]["canExamineMore"]
        (event,) = listed(page, answer)["events"]
        assert (event["clock"], event["start"], event["picture"]["source"]) == (None, 3, [4, 12, 44, 52])
        assert table(exported(page, answer, "table"))[["seconds_into_clip", "seconds"]].values.tolist() == [[3, 2]]
        assert table(exported(page, answer, "hours"))[["clip", "events"]].values.tolist() == [["gate.mkv", 1]]


def test_a_removed_clip_takes_its_hour_and_events_along(night, page):
    answer = find(page)
    night.remove("hall_20261025_040000.mkv")
    assert ("hall", 25, 4) not in hours(overview(page, answer))
    assert len(table(exported(page, answer, "table"))) == 4


def test_cameras_clocks_and_blocks_outlast_a_change_of_zones_but_not_of_metadata(night):
    held = HeldStore(night)

    def derived():
        corpus = held.corpus()
        return starts_of(corpus), camera_blocks(corpus, cameras_of(corpus)[0]), zone_names(corpus, night.clips)

    starts, blocks, zones = derived()
    night.add_zones(nights.DOOR, within="hall")
    later_starts, later_blocks, later_zones = derived()
    assert later_starts is starts
    assert later_blocks is blocks
    assert (zones, later_zones) == ([], ["door"])

    night.add_metadata(pd.DataFrame({"clip": ["hall_20261025_040000.mkv"], "started": ["2026-10-25T05:00:00"]}))
    assert derived()[1].blocks[-1].clock == blocks.blocks[-1].clock + 3600


def test_the_hours_and_the_list_read_the_times_of_no_clip(page, monkeypatch):
    answer = find(page)
    monkeypatch.setattr(Corpus, "times", None)
    assert len(hours(overview(page, answer, when="22:00 to 06:00"))) == 5
    assert listed(page, answer, when="22:00 to 06:00")["total"] == 5
