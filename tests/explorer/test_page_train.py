"""Training, in a browser."""

import pandas as pd
import pytest

import scenes
from tabs import MARKUP
from visitor import labelled

pytestmark = pytest.mark.slow


def test_from_labels_by_keyboard_to_a_checked_table(yard, visit):
    tab = visit(yard)
    tab.click("Train", "link")
    tab.sees(".empty", "Label a few ranges first")
    tab.open("visits")
    tab.add_label("disc")
    tab.add_label(MARKUP)
    for start, stop, look in scenes.VISITS:
        tab.go_to(f"#{start}", start)
        tab.press(key := "1" if look == "disc" else "2")
        tab.go_to(f"#{stop - 1}", stop - 1)
        tab.press(key)
    tab.sees("#saving.saved", "100 frames as disc")
    tab.press("u")
    tab.sees("#saving.saved", "Undone")
    assert len(labelled(yard)) == 4
    tab.press("Control+Shift+z")
    tab.sees("#saving.saved", "Saved")
    assert labelled(yard) == [[a, b, "disc" if look == "disc" else MARKUP] for a, b, look in scenes.VISITS]
    tab.click("Train", "link")
    tab.sees(".empty", "Ready to train")
    tab.press("r")
    tab.sees("td", MARKUP)
    tab.sees(".card")
    tab.press("y")
    tab.sees(".card .chip")
    assert (yard.labels().stop_frame - yard.labels().start_frame).sum() > 300
    tab.click("Export the predictions")
    with tab.page.expect_download() as download:
        tab.click("Table (CSV)")
    table = pd.read_csv(download.value.path(), encoding="utf-8-sig")
    assert scenes.covers(table, 0, 600)
    assert {"disc", MARKUP} <= set(table.label)
