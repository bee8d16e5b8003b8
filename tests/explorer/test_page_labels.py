"""Labelling, in a browser."""

from urllib.parse import urlsplit

import pytest

from damage import full_disk
from footage import spawn
from labelling import edit, listed, table
from visitor import Visitor, labelled, where

pytestmark = pytest.mark.slow


def test_a_click_on_a_label_outlasts_a_new_count_of_its_ranges(lab, visit):
    tab = visit(lab)
    tab.add_label("a")
    tab.sees("#saving.saved", "the new label a")
    tab.go_to("#5-9", 5)
    with tab.awaiting("label-list", lambda: tab.press("1")):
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
    tab.sees("#saving.saved", "the new label a")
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
            tab.sees("#saving.saved", "the new label a")
            tab.go_to("#5-9", 5)
        finally:
            server.kill()
    tab.press("1")
    tab.sees("#saving.failed", "The server does not answer")
    tab.page.close()
    errors.clear()
    with lab.explore(port=urlsplit(url).port) as explorer:
        (tab := visit(explorer.url)).sees("#saving.saved", "4 frames as a")
        tab.press("u")
        tab.sees("#saving", "The latest change of another tab was: 4 frames as a")
        assert labelled(lab) == [[5, 9, "a"]]
        tab.press("!")
        tab.sees("#saving.saved", "Undone: 4 frames as a")
        tab.page.close()
    assert labelled(lab) == []


def open_view(tab, address):
    tab.page.goto(f"{tab.url}#/{address}")


@pytest.mark.every_browser
def test_a_state_spares_labels_made_by_hand_until_told_and_undo_outlasts_a_reload(yard, visit):
    yard.add_labels(table(("visits", 10, 20, "mine")))
    tab = visit(yard)
    Visitor(tab.url).ask("states", n=1)
    tab.add_label("rest")
    open_view(tab, "states")
    tab.sees(".state.current")
    tab.sees("#labels .label", "2rest")
    tab.press("2")
    tab.sees("#saving.saved", "Kept your own labels: 0.4 s of mine.")
    spared = labelled(yard)
    assert [10, 20, "mine"] in spared
    tab.press("!")
    tab.sees("#saving.saved", "It replaced 0.4 s of mine.")
    assert set(yard.labels().label) == {"rest"}
    tab.page.reload()
    tab.sees(".state")
    tab.press("u")
    tab.sees("#saving.saved", "Undone: state 0 as rest, over")
    tab.sees(".state.current")
    assert labelled(yard) == spared
    tab.page.reload()
    tab.sees(".state")
    tab.press("Control+Shift+z")
    tab.sees("#saving.saved", "It replaced 0.4 s of mine.")


def test_a_refused_undo_holds_up_no_later_save(lab, visit, errors):
    tab = visit(lab)
    tab.add_label("a")
    tab.go_to("#5-9", 5)
    tab.press("1")
    tab.sees("#saving.saved", "4 frames as a")
    other = Visitor(tab.url)
    other.mark(other.clip(), 7, 9, "b")
    tab.go_to("#20-26", 20)
    tab.press("u", "1")
    tab.sees("#saving.saved", "6 frames as a")
    tab.sees(".notice.error", "Not undone: 4 frames as a")
    assert labelled(lab) == [[5, 7, "a"], [7, 9, "b"], [20, 26, "a"]]
    assert "400" in errors.pop()


def test_a_label_is_changed_for_every_tab_and_undo_leaves_one_label(lab, visit):
    lab.add_labels(table(("clip0.mkv", 0, 5, "old"), ("clip0.mkv", 9, 12, "other")))
    tab = visit(lab)
    second = visit(tab.url)
    tab.click("Change old")
    tab.page.get_by_label("Name").fill("wing extension, left side")
    tab.page.get_by_role("combobox", name="Key").select_option("2")
    tab.click("Suggestion 5")
    tab.click("Save")
    second.sees("#labels .label", "2wing extension, left side")
    assert listed(Visitor(tab.url), "colour") == {"other": ("#56b4e9",), "wing extension, left side": ("#c7c22e",)}
    name = second.page.locator("#labels .name").last
    assert name.evaluate("name => name.scrollWidth <= name.clientWidth")
    tab.sees("#saving.saved", "renamed")
    tab.press("u")
    second.sees("#labels .label", "1old")
    assert second.page.locator("#labels .name").all_inner_texts() == ["old", "other"]


def test_a_labels_absence_is_renamed_with_it_and_one_undo_takes_both_back(lab, visit):
    lab.add_labels(table(("clip0.mkv", 0, 5, "a"), ("clip0.mkv", 9, 12, "not a")))
    tab = visit(lab)
    tab.click("Change a")
    tab.page.get_by_label("Name").fill("b")
    tab.press("Enter")
    tab.sees("#saving.saved", "not a renamed to not b")
    assert labelled(lab) == [[0, 5, "b"], [9, 12, "not b"]]
    tab.page.locator("dialog").wait_for(state="hidden")
    tab.press("u")
    tab.sees("#saving.saved", "Undone: a renamed to b")
    assert labelled(lab) == [[0, 5, "a"], [9, 12, "not a"]]


def test_a_table_is_shown_before_it_is_imported_and_its_ranges_are_reviewed(lab, visit):
    rows = b"clip,start_frame,stop_frame,label\nclip0.mkv,0,25,a\nclip0.mkv,10,30,b\nclip1.mkv,5,9,a\ngone.mkv,0,5,a\n"
    tab = visit(lab)
    open_view(tab, "labels")
    tab.sees(".empty", "Nothing has been labelled")
    tab.drop("mine.csv", rows)
    tab.sees("dialog", "3 ranges of 2 labels on 2 clips")
    tab.sees("dialog", "1 row will be left out")
    assert labelled(lab) == []
    # Undo takes back the import, even if the key comes before the import has ended.
    with tab.awaiting("import", lambda: tab.press("Enter")):
        tab.press("Escape", "u")
    tab.sees("#saving.saved", "Undone: the labels in mine.csv")
    assert labelled(lab) == []
    tab.press("Control+Shift+z")
    tab.sees(".label-links a", "2 ranges, 1.16 s")
    tab.sees("h2", "3 ranges")

    edit(Visitor(tab.url), "b", name="renamed")
    tab.press("0", "1", "2", "ArrowLeft", "ArrowLeft", "0")
    tab.sees("#saving.saved", "It removed 0.8 s of a")
    assert labelled(lab) == [[5, 9, "renamed"]]
    tab.click("Export these")
    tab.sees("dialog h2", "Export 1 range in")
    tab.press("Escape", "u", "r")
    tab.sees("h2", "2 ranges")
    assert labelled(lab) == [[10, 30, "a"], [5, 9, "renamed"]]
    tab.press("Enter")
    tab.shows(10)
