"""Answers and their cards, in a browser."""

import threading

import pandas as pd
import pytest

import scenes
from slowsight.explorer.backend import exports
from visitor import labelled

pytestmark = pytest.mark.slow


def find_states(tab, filter_text=""):
    tab.page.goto(f"{tab.url}#/states?filter={filter_text}")
    tab.page.get_by_label("Number of states").fill("3")
    tab.click("Find states")
    tab.sees(".state.current")


def exported_table(tab, title):
    tab.sees("dialog h2", title)
    with tab.page.expect_download() as download:
        tab.click("Table (CSV)")
    return pd.read_csv(download.value.path(), encoding="utf-8-sig")


def test_each_tab_names_and_exports_its_own_answer(yard, visit):
    expected = yard.states(3, within="later")
    tab = visit(yard)
    find_states(tab, "later")
    other = visit(tab.url)
    find_states(other)
    other.sees("h2", "3 states in 3 clips")
    tab.page.get_by_label("Filter the clips").fill("")
    tab.sees(".scope-warning", "says nothing of 2 listed clips")
    tab.page.reload()
    tab.sees("h2", "3 states in 1 of 3 clips")
    tab.click("Export the states")
    assert scenes.spans(exported_table(tab, f"Export {len(expected)} stretches")) == scenes.spans(expected)


def test_the_outline_returns_after_undo_and_back_and_stops_after_the_last(yard, visit):
    expected = yard.states(3, within="later")
    tab = visit(yard)
    find_states(tab, "later")
    tab.add_label("a")
    tab.add_label("b")
    tab.press("ArrowDown", "1")
    tab.sees(".state .chip", "a 100%")
    tab.press("u")
    tab.sees(".state.current", "State 1")
    tab.press("Enter")
    tab.sees(".card")
    tab.page.go_back()
    tab.sees(".state.current", "State 1")
    tab.press("ArrowDown", "2", "1")
    tab.sees(".state .chip", "b 100%")
    tab.sees("#saving.saved")
    assert labelled(yard) == [[*span, "b"] for span in scenes.spans(expected[expected.state == 2])]


def test_no_key_lands_on_a_state_that_was_not_meant(yard, visit):
    expected = yard.states(3, within="later")
    tab = visit(yard)
    find_states(tab, "later")
    tab.add_label("a")
    tab.page.locator("#labels .label").evaluate("button => { button.click(); button.click(); }")
    tab.sees(".notice", "state 1 was left alone")
    tab.sees(".state .chip", "a 100%")
    assert labelled(yard) == [[*span, "a"] for span in scenes.spans(expected[expected.state == 0])]
    with tab.awaiting("state-summaries", tab.page.reload):
        tab.sees("#labels .label")
        tab.press("1", "u")
        tab.sees(".notice", "That key changed nothing")
    tab.sees(".state.current", "State 0")
    tab.sees("#saving.saved", "Undone: state 0 as a")
    assert labelled(yard) == []


def test_ticks_outlast_watching_and_decide_what_is_exported(yard, visit):
    expected = yard.states(3).query("state == 0")
    tab = visit(yard)
    find_states(tab)
    tab.press("Enter")
    tab.sees(".card.current")
    tab.press("ArrowRight", "Space", "ArrowRight", "Space", "Enter")
    tab.shows(expected.start_frame.iloc[2])
    tab.page.go_back()
    tab.sees(".card:nth-child(3).current :checked")
    tab.click("Export these")
    assert scenes.spans(exported_table(tab, "Export 2 ticked stretches")) == scenes.spans(expected.iloc[1:3])


def test_an_export_shows_its_error_in_the_dialog_and_outlasts_a_reload(yard, visit, monkeypatch):
    tab = visit(yard)
    find_states(tab, "later")
    tab.click("Export the states")
    tab.page.get_by_label("Length of a period").fill("often")
    tab.click("Time spent (CSV)")
    tab.sees("dialog [role=alert]", "“Length of a period”")

    reloaded = threading.Event()
    write_table = exports.write_table
    monkeypatch.setattr(exports, "write_table", lambda *given: reloaded.wait() and write_table(*given))
    tab.click("Table (CSV)")
    tab.sees(".job", "Exporting")
    tab.page.reload()
    tab.sees(".job", "Exporting")
    with tab.page.expect_download() as download:
        reloaded.set()
    assert download.value.suggested_filename == "states.csv"
