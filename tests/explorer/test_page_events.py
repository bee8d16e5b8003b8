"""The view of a camera's events, in a browser."""

import shutil

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import nights
import slowsight
from footage import write_video
from services import until
from visitor import Visitor, labelled, where

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def original_night(tmp_path_factory):
    return nights.night_store(tmp_path_factory.mktemp("night"))


@pytest.fixture
def night(original_night, tmp_path):
    shutil.copytree(where(original_night), tmp_path / "night")
    return slowsight.open(tmp_path / "night", workers=1)


def open_events(visit, store):
    tab = visit(store)
    tab.page.goto(f"{tab.url}#/events")
    tab.sees("h2", "No events have been looked for yet")
    return tab


def hour(tab, camera, day, number):
    return tab.page.locator(".hours tr", has_text=camera).filter(has_text=day).locator("td").nth(number)


def headlines(tab):
    return tab.page.locator(".card .headline").all_inner_texts()


def plays(tab, clock):
    tab.sees(".player .clock", clock)
    tab.sees("button.play", "Play")


@pytest.mark.every_browser
def test_a_night_is_chosen_asked_about_and_handed_in(night, visit):
    tab = open_events(visit, night)
    hour(tab, "hall", "24 Oct", 23).drag_to(hour(tab, "hall", "25 Oct", 1))
    tab.sees("form", "only on hall, 2026-10-24 23:00 to 02:00 (40 s in 4 clips)")
    tab.press("r")
    tab.sees("h2", "3 events on hall")
    assert headlines(tab) == ["23:59:52 · 2 s", "23:59:58 · 3 s", "00:00:06 · 1 s"]
    titles = [hour(tab, "hall", "25 Oct", number).get_attribute("title") for number in (0, 1, 3, 4)]
    endings = ["1 event began", "quiet", "not recorded", "not examined"]
    assert all(map(str.endswith, titles, endings))

    tab.press("d", "ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight", "Enter")
    tab.sees("h2", "This footage has not been examined")
    assert tab.page.get_by_label("When").input_value() == "2026-10-25 02:00 to 05:00"
    tab.press("ArrowLeft", "Enter")
    tab.sees("h2", "Nothing was recorded there")
    tab.press("Escape", "x")
    tab.sees(".scope-warning", "Not examined, and so not known to be quiet: 20 s in 2 clips")

    tab.press("ArrowRight", "Space", "s")
    tab.sees("dialog h2", "Export 1 ticked event")
    with tab.page.expect_download() as download:
        tab.click("Digest (MP4)")
    with av.open(str(download.value.path())) as video:
        assert sum(1 for _ in video.decode(video=0)) == 30


def test_events_play_across_files_and_back_keeps_the_place(night, visit):
    tab = open_events(visit, night)
    tab.add_label("fox")
    tab.press("Escape", "r")
    tab.page.locator(".card", has_text="23:59:58").locator("a").click()
    tab.sees("h1", "Event 3 of 5")
    plays(tab, "00:00:01")
    tab.shows(14)
    tab.press("t", "1")
    until(lambda: sorted(labelled(night)) == [[0, 15, "fox"], [85, 100, "fox"]])

    tab.page.get_by_label("Speed").select_option("16×")
    tab.click("Play")
    tab.sees("[role=status]", "The recording ends here")
    plays(tab, "00:00:19")
    tab.page.get_by_label("At the end of the event").select_option("next")
    tab.click("Previous event")
    tab.sees("h1", "Event 5 of 5")
    plays(tab, "04:00:04")

    tab.page.go_back()
    tab.sees(".card.current", "04:00:03")
    assert tab.page.locator(".card:has(:checked) .headline").all_inner_texts() == ["23:59:58 · 3 s"]
    tab.press("Escape", "1")
    tab.click("fox 2 events")
    tab.sees("h2", "2 events labelled “fox”")


def test_play_goes_on_from_an_event_that_is_cut_off_at_its_files_end(night, visit):
    tab = open_events(visit, night)
    Visitor(tab.url).ask("find-events", when="2026-10-24 23:00 to 24:00")
    tab.page.reload()
    tab.page.locator(".card", has_text="23:59:58 · ≥ 1.5 s").filter(has_text="may go on").locator("a").click()
    tab.sees("[role=status]", "What follows was not examined")
    tab.shows(99)
    with tab.awaiting("clip", lambda: tab.press("Space")):
        tab.sees("button.play", "Pause")
        tab.press("Space")
    plays(tab, "2026-10-25 00:00:00")
    tab.shows(0)


def test_zones_and_kinds_filter_the_cards_and_the_table(night, visit, monkeypatch):
    nights.know_colours(monkeypatch)
    tab = open_events(visit, night)
    tab.sees("a", "Draw zones")
    Visitor(tab.url).ask("find-events", settings={"kinds": "red, blue"})
    tab.page.reload()
    tab.click("red 3 events")
    tab.sees("h2", "3 events of the kind “red”")
    night.add_zones(nights.DOOR, within="hall")
    tab.page.get_by_label("Zone", exact=True).select_option("door")
    tab.sees("h2", "1 event of the kind “red” in the zone “door”")
    tab.sees(".scope-warning", "The zone “door” is not drawn on 1 clip")
    tab.click("Export")
    with tab.page.expect_download() as download:
        tab.click("Table (CSV)")
    assert pd.read_csv(download.value.path()).began.tolist() == ["2026-10-25T04:00:03.000+01:00"]

    night.add_zones({"door": {"rectangle": [0, 0, 24, 48]}}, within="hall")
    tab.sees("h2", "2 events of the kind “red” in the zone “door”")


@pytest.mark.parametrize("has_source", [True, False])
def test_the_box_is_in_its_place_around_the_thing_in_a_crop(store, tmp_path, visit, has_source):
    video = write_video(tmp_path / "gate.mkv", nights.visited([(30, 50, "red", nights.RIGHT)]), rate=10)
    store.ingest(video, crop=[10, 12, 36, 52], size=32, colour=True, resize="pad")
    if not has_source:
        video.unlink()
    tab = open_events(visit, store)
    tab.press("r")
    tab.sees(".card .box")
    assert headlines(tab) == ["At 0:03 · 2 s"]
    tab.page.locator(".card img").evaluate("image => image.decode()")
    box = tab.page.locator(".card .box").bounding_box()
    tab.page.locator(".card .box").evaluate("box => box.remove()")
    tab.page.screenshot(path=tmp_path / "page.png")
    red, green, _ = np.asarray(Image.open(tmp_path / "page.png").convert("RGB"), int).T
    card = tab.page.locator(".card .frame").bounding_box()
    columns, rows = np.nonzero(red - green > 100)
    on_card = (columns >= card["x"]) & (rows >= card["y"])
    left, top = columns[on_card].min(), rows[on_card].min()
    scale = card["height"] / (36 if has_source else 52)  # The stored frame has black bars.
    event = store.events().iloc[0]
    expected = [left + scale * (event.left - nights.RIGHT), top + scale * (event.top - 16), scale * event.width]
    assert [box["x"], box["y"], box["width"]] == pytest.approx(expected, abs=1.5 * scale)
