"""Watching, in a browser."""

import io

import numpy as np
import pytest
from PIL import Image

from footage import numbered, write_video
from numbered_sources import SOURCES
from visitor import Visitor

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("kind", ["avi", "uneven", "deep tiff", "sequence"])
def test_the_frame_on_screen_is_the_one_that_is_named(kind, store, visit, tmp_path):
    store.ingest(SOURCES[kind](tmp_path), size=16)
    tab = visit(store)
    tab.go_to("#77", 77)
    for key, frame in (("ArrowRight", 78), ("ArrowLeft", 77), ("ArrowLeft", 76), ("End", 119), ("Home", 0)):
        tab.press(key)
        tab.shows(frame)
        assert tab.number() == frame
    tab.press("Space")
    tab.page.wait_for_function("() => document.getElementById('screen').dataset.frame > 10")
    tab.press("Space")
    tab.sees("button.play", "Play")
    tab.shows(tab.page.inner_text("#readout").split()[-1])
    assert tab.page.inner_text("#readout").endswith(f"frame {tab.number()}")


@pytest.fixture
def hall(store, tmp_path):
    """Two files of one recording, of two seconds each."""
    frames = numbered(100, 64)
    halves = {"hall_20260301_235958.mkv": frames[:50], "hall_20260302_000000.mkv": frames[50:]}
    store.ingest([write_video(tmp_path / name, half) for name, half in halves.items()], size=16)
    return store


def screen_of(tab):
    return np.asarray(Image.open(io.BytesIO(tab.page.locator("#screen").screenshot())).convert("L"), float)


@pytest.mark.every_browser
def test_play_goes_on_into_the_next_file_and_the_address_keeps_the_place(hall, visit):
    tab = visit(hall)
    tab.go_to("frame 45", 45)
    tab.sees(".clock", "2026-03-01 23:59:59")
    tab.press("Space")
    tab.sees("h1", "hall_20260302_000000.mkv")
    tab.sees(".clock", "2026-03-02 00:00:01")
    tab.shows(49)
    assert tab.number() == 99
    tab.go_to("23:59:59", 25)
    tab.sees("h1", "hall_20260301_235958.mkv")

    tab.double_click("#screen", 300, 100)
    tab.is_at("view=3.00")
    zoomed = screen_of(tab)
    tab.page.reload()
    tab.shows(25)
    assert np.abs(screen_of(tab) - zoomed).mean() < 2


def test_play_waits_at_the_end_of_a_file_for_a_started_range_and_then_goes_on(hall, visit):
    tab = visit(hall)
    tab.go_to("frame 45", 45)
    tab.press("i", "Space")
    tab.sees("#labels", "play waits here")
    tab.sees("button.play", "Play")
    tab.press("o")
    tab.sees(".selection", "Frames 45 to 49")
    tab.press("Space")
    tab.sees("h1", "hall_20260302_000000.mkv")


def test_a_loop_shows_that_it_is_on_and_ends_with_its_range(hall, visit):
    tab = visit(hall)
    tab.go_to("frames 10 to 19", 10)
    tab.press("l")
    tab.sees("button[aria-pressed=true]", "Loop")
    tab.press("Space")
    tab.go_to("frames 12 to 30", 12)
    tab.sees("button[aria-pressed=false]", "Loop")


def test_a_lane_is_shown_once_it_has_something_to_say(hall, visit):
    tab = visit(hall)
    tab.shows(0)
    assert "Events" not in tab.page.locator("#timeline").get_attribute("aria-description")
    second = Visitor(tab.url).clip("hall_20260302_000000.mkv")
    Visitor(tab.url).ask("events", scope={"clips": [second["id"]]}, by="motion")
    tab.page.reload()
    tab.sees("#timeline[aria-description^='Events: This clip was not examined. Labels']")
