"""Go to takes what people type, and Watch knows a recording's clock and its next file."""

import pytest

import slowsight
from footage import numbered, write_video
from visitor import visiting

FIRST, SECOND, LATER = "hall_20260301_235900.mkv", "hall_20260302_000100.mkv", "hall_20260302_031500.mkv"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """Files of two minutes each, at two frames a second."""
    folder = tmp_path_factory.mktemp("hall")
    store = slowsight.open(folder / "store")
    store.ingest([write_video(folder / name, numbered(240), rate=2) for name in (FIRST, SECOND, LATER)], size=16)
    with visiting(store) as visitor:
        yield visitor


@pytest.mark.parametrize(
    ("typed", "start", "stop"),
    [
        *[(typed, 37, 38) for typed in ("frame 37", "Frame37", "37f", "f37", "#37", "# 37", "37 frames", "frame #37")],
        *[(typed, 180, 181) for typed in ("1m30s", "90 s", "90", "1:30", "1 min 30", "1,5 min", "@90", "0:01:30")],
        ("1,5", 3, 4),
        ("1500 ms", 3, 4),
        ("23:59:30", 60, 61),
        ("00:00:30", 180, 181),
        ("23:59", 0, 1),
        ("11:59:30 pm", 60, 61),
        ("2026-03-02 00:00:30", 180, 181),
        ("1:30 to 1:45", 180, 210),
        ("from 10 s to 20 s", 20, 40),
        ("10-20", 20, 40),
        ("10 – 20 s", 20, 40),
        ("1 to 2 min", 120, 240),
        ("frames 10 to 20", 10, 21),
        ("10-20f", 10, 21),
        ("#10-20", 10, 20),
        ("1:50-", 220, 240),
        ("23:59:50 to 00:00:10", 100, 140),
        ("00:00:50 to 00:01:00", 220, 240),
        ("2026-03-01 23:59:50 to 2026-03-02 00:00:10", 100, 140),
    ],
)
def test_go_to_takes_what_people_type(page, typed, start, stop):
    clip = page.clip(FIRST)["id"]
    assert page.get("moment", clip=clip, place=typed).value == {"clip": clip, "start": start, "stop": stop}


def test_a_time_of_day_leads_to_the_file_that_has_it(page):
    found = page.get("moment", clip=page.clip(FIRST)["id"], place="03:15:10").value
    assert found == {"clip": page.clip(LATER)["id"], "start": 20, "stop": 21}


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("frame 240", "frames 0 to 239"),
        ("3 min", "past the end"),
        ("14:00:00", "recorded nothing at 14:00:00"),
        ("20 to 10", "ends before it starts"),
        ("23:59:50 to 03:15:10", "must lie in one file"),
        ("-5", "neither a time nor a frame"),
        ("soon", "neither a time nor a frame"),
        (" ", "Type a time"),
    ],
)
def test_a_place_that_is_not_there_is_refused_with_its_cause(page, typed, cause):
    reply = page.get("moment", clip=page.clip(FIRST)["id"], place=typed)
    assert reply.status == 400
    assert cause in reply.content.decode()


def test_pictures_have_their_time_of_day_and_a_gap_ends_a_recording(page):
    clocks = [picture["clock"] for picture in page.piece(page.clip(FIRST), 119, 121)]
    assert clocks == ["2026-03-01 23:59:59", "2026-03-02 00:00:00"]
    following = [page.get("clip", clip=page.clip(name)["id"]).value["next"] for name in (FIRST, SECOND, LATER)]
    assert following == [page.clip(SECOND)["id"], None, None]
