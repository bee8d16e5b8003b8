"""Answers and their cards, in a browser."""

import pytest

import scenes

pytestmark = pytest.mark.slow


def test_events_states_and_the_map_lead_to_their_moments(yard, visit):
    tab = visit(yard)
    tab.open("later")
    tab.add_label("seen")
    tab.click("Events", "link")
    tab.click("Find events")
    tab.sees("h2", "3 events")
    tab.press("a", "1")
    tab.sees("#saving.saved", "3 ranges as seen")
    assert scenes.near(yard.labels(), scenes.LATER_VISITS)
    tab.click("Change seen")
    tab.page.get_by_label("Name").fill("visit")
    tab.press("Enter")
    tab.sees("#saving.saved", "renamed to visit")
    tab.click("States", "link")
    tab.click("Find states")
    tab.sees(".state")
    tab.press("1")
    tab.sees(".state .chip", "visit 100%")
    tab.click("Map", "link")
    tab.click("Draw")
    tab.page.locator("#map").focus()
    tab.press("ArrowRight", "Enter")
    tab.sees("#screen[data-frame]")
    assert tab.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert tab.page.evaluate("document.documentElement.scrollHeight <= innerHeight")


def test_events_are_not_counted_before_their_keys_work(yard, visit):
    tab = visit(yard)
    tab.open("later")
    tab.add_label("seen")
    tab.click("Events", "link")
    with tab.awaiting("rows", lambda: tab.click("Find events")):
        assert "3 events" not in tab.page.inner_text("main")
    tab.sees("h2", "3 events")
    tab.press("a", "1")
    tab.sees("#saving.saved", "3 ranges as seen")
