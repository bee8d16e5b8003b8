"""Checking tracks and reading the measures, in a browser."""

import shutil

import numpy as np
import pandas as pd
import pytest

import slowsight
from cohorts import PAIR, describe, make_cohort

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return make_cohort(tmp_path_factory.mktemp("cohort"))


@pytest.fixture
def cohort(original, tmp_path):
    return slowsight.open(shutil.copytree(original, tmp_path / "cohort"), progress=False)


def rests_on(tab, title, frame):
    """Wait until a doubt has been played, and the picture has gone back to the frame to look at."""
    tab.sees("#doubt[aria-busy=false]", title)
    tab.sees(".player .play", "Play")
    tab.shows(frame)


def test_doubts_are_passed_and_corrected_by_keyboard_and_the_place_is_kept(cohort, visit):
    doubts = cohort.doubts()
    assert doubts.reason.tolist() == ["jump", "reversal", "reversal"]
    tab = visit(cohort)
    tab.click("Check tracks", "link")
    rests_on(tab, "The track jumps", doubts.start_frame[0])
    tab.press("f")
    tab.sees("#track-status", "Saved: Passed “The track jumps”")
    tab.sees("#doubt[aria-busy=false]", "Head and tail change ends")
    tab.page.reload()
    tab.sees(".list-tabs", "1 Passed")
    tab.sees("#doubt[aria-busy=false]", "Head and tail change ends")

    tab.press("t", "Enter")  # One frame is too few, so the doubt moves on to the next.
    tab.sees("#track-status", "Saved: Turned")
    tab.sees("#doubt", "There is still doubt here")
    tab.press("u")
    tab.sees("#track-status", "Undone: Turned")
    tab.sees("#doubt[aria-busy=false]", "Head and tail change ends")

    tab.go_to("#50", 50)
    tab.sees(".go-to:not(:focus-within)")
    tab.shows(50)
    tab.press("s")
    tab.sees("#draft", "from frame 50 to the end.")
    tab.press("s")
    tab.sees("#draft", "in frames 0 to 49.")
    tab.press("Escape", "s", "Enter")
    tab.sees("#track-status", "from frame 50 to the end of pair.mkv.")
    tab.sees("#doubt", "Nothing is left to check here")
    tab.sees("a", "finish the work")
    tab.shows(50)
    np.testing.assert_allclose(cohort.track("pair.mkv:1")[["x", "y"]], PAIR[:, 1, :2], atol=0.01)

    tab.press("u")
    tab.sees("#track-status", "Undone: Swapped")
    assert cohort.corrections().empty
    tab.press("u")
    tab.sees("#track-status", "Undone: Passed")
    tab.sees("#doubt[aria-busy=false]", "The track jumps")


def test_any_moment_is_placed_by_clicks_unless_the_tracks_have_changed(cohort, visit):
    tab = visit(cohort)
    tab.click("Check tracks", "link")
    tab.click("5 Animals")
    tab.click("slow.mkv:0")
    tab.sees("#doubt[aria-busy=false]", "100% found, 0% in doubt")
    tab.go_to("#20-30", 20)
    box = tab.page.locator("#screen").bounding_box()
    scale = min(box["width"] / 160, box["height"] / 120)
    tab.click("Place")
    for x, frame in ((40, 20), (130, 29)):
        tab.shows(frame)
        tab.page.mouse.click(box["x"] + box["width"] / 2 + (x + 0.5 - 80) * scale, box["y"] + box["height"] / 2)
    tab.sees("#draft", "on a straight line")
    tab.click("Save")
    tab.sees("#track-status", "in frames 20 to 29 of slow.mkv.")
    np.testing.assert_allclose(cohort.track("slow.mkv:0").x[20:30], np.arange(40, 140, 10), atol=0.5)

    tab.press("h")
    tab.sees("#draft", "Hide animal 0 in frames 20 to 29.")
    cohort.correct("turn", "slow.mkv:0")
    tab.sees("#track-status.bad", "changed elsewhere")
    tab.click("2 Corrections")
    tab.click("Undo: Placed")
    tab.sees("#track-status", "Undone")
    assert cohort.corrections().action.tolist() == ["turn"]


@pytest.mark.every_browser
def test_measures_follow_the_store_and_lead_to_their_stretches(cohort, visit):
    tab = visit(cohort)
    tab.click("Measures", "link")
    for missing in ("3 doubts", "No scale", "No zones", "No groups"):
        tab.sees(".measure-notes", missing)
    describe(cohort)
    tab.sees("th", "Entries into +centre")
    assert "No " not in tab.page.inner_text(".measure-notes")

    tab.page.get_by_label("Length of a period").fill("soon")
    tab.press("Enter")
    tab.sees(".form-error", "“Length of a period” should be")
    tab.page.get_by_label("Length of a period").fill("2 s")
    tab.press("Enter")
    with tab.page.expect_download() as download:
        tab.click("Export 10 rows")
    assert pd.read_csv(download.value.path())["Period from (s)"].tolist() == [0, 2] * 5

    tab.page.locator("tr", has_text="middling").last.locator("a[href*=centre]").first.click()
    tab.sees("p", "middling.mkv:0, in the period from 2 s. Time in +centre: 1.64 s. Entries into +centre: 0.")
    tab.shows(90)
    tab.click("By group", "link")
    tab.sees("td", "saline")
    tab.page.wait_for_function("() => document.querySelector('figure img')?.naturalWidth")
    assert tab.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
