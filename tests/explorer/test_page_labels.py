"""Labelling, in a browser."""

from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from damage import full_disk
from footage import spawn
from visitor import labelled, where

pytestmark = pytest.mark.slow


def test_a_label_is_renamed_before_its_ranges_have_been_counted(lab, visit):
    tab = visit(lab)
    tab.add_label("old")
    tab.go_to("#5-9", 5)
    with ExitStack() as renaming:
        with tab.awaiting("labels", lambda: tab.press("1")):
            tab.click("Change old")
            tab.page.get_by_label("Name").fill("new")
            renaming.enter_context(tab.awaiting("rename", lambda: tab.press("Enter")))
        tab.page.wait_for_timeout(200)
    tab.sees("#labels .label[title='new: 1 range']")
    assert tab.page.locator("#labels .name").all_inner_texts() == ["new"]
    assert labelled(lab) == [[5, 9, "new"]]


def test_a_click_on_a_label_outlasts_a_new_count_of_its_ranges(lab, visit):
    tab = visit(lab)
    tab.add_label("a")
    tab.go_to("#5-9", 5)
    with tab.awaiting("labels", lambda: tab.press("1")):
        tab.go_to("#20-26", 20)
        tab.page.hover("#labels .label")
        tab.page.mouse.down()
    tab.sees("#labels .label[title='a: 1 range']")
    tab.page.mouse.up()
    tab.sees("#saving.saved", "6 frames as a")
    assert labelled(lab) == [[5, 9, "a"], [20, 26, "a"]]


def test_a_failed_save_is_shown_and_tried_again(lab, visit, errors):
    tab = visit(lab)
    tab.add_label("a")
    tab.go_to("#5-9", 5)
    with full_disk():
        tab.press("1")
        tab.sees("#saving.failed", "No space left")
    tab.click("Retry")
    tab.sees("#saving.saved", "4 frames as a")
    assert labelled(lab) == [[5, 9, "a"]]
    assert "500" in errors.pop()
    visit(tab.url).sees("#labels .label", "a")


def test_a_label_that_a_killed_server_missed_is_saved_by_the_next(lab, visit, errors):
    with spawn("explore", "--port", 0, "--store", where(lab)) as server:
        try:
            tab = visit(url := server.stdout.readline().strip())
            tab.add_label("a")
            tab.go_to("#5-9", 5)
        finally:
            server.kill()
    tab.press("1")
    tab.sees("#saving.failed", "The server does not answer")
    tab.page.close()
    errors.clear()
    with lab.explore(port=urlsplit(url).port) as explorer:
        (tab := visit(explorer.url)).sees("#saving.saved", "4 frames as a")
        tab.page.close()
    assert labelled(lab) == [[5, 9, "a"]]
