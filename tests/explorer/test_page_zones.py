"""Drawing zones and editing the metadata, in a browser."""

import numpy as np
import pytest

from footage import numbered, write_video

pytestmark = pytest.mark.slow

SIDE = 64


@pytest.fixture
def days(store, tmp_path):
    store.ingest([write_video(tmp_path / f"day{day}.mkv", numbered(10 + day, SIDE)) for day in (1, 2, 3)], size=16)
    return store


def on_page(tab, x, y):
    """Return where a point of the source lies on the page. The picture is square, and as high as its canvas."""
    box = tab.page.locator("#screen").bounding_box()
    scale = min(box["width"], box["height"]) / SIDE
    return box["x"] + box["width"] / 2 + (x - SIDE / 2) * scale, box["y"] + box["height"] / 2 + (y - SIDE / 2) * scale


def drag(tab, start, end):
    tab.page.mouse.move(*on_page(tab, *start))
    tab.page.mouse.down()
    tab.page.mouse.move(*on_page(tab, *end), steps=3)
    tab.page.mouse.up()


def save_as(tab, text, saying):
    tab.page.keyboard.type(text)
    tab.press("Enter")
    tab.sees("#zone-status", saying)


def assert_corners(store, name, expected):
    (points,) = store.zones(within="day2.mkv").query("zone == @name").points
    np.testing.assert_allclose(sorted(points), sorted(expected), atol=0.4)


def open_zones(visit, store):
    tab = visit(store)
    tab.click("Zones", "link")
    tab.sees(".tools")
    return tab


@pytest.mark.every_browser
def test_zones_and_the_scale_are_drawn_changed_and_undone(days, visit):
    tab = open_zones(visit, days)
    tab.click("Polygon")
    for corner in [(10, 10), (40, 12), (20, 40), (10, 10)]:
        tab.page.mouse.click(*on_page(tab, *corner))
    tab.page.get_by_label("Holds for").select_option("all")
    tab.page.get_by_label("Name", exact=True).focus()
    save_as(tab, "door", "Saved the zone “door”")
    assert_corners(days, "door", [[10, 10], [40, 12], [20, 40]])

    tab.page.mouse.click(*on_page(tab, 22, 20))
    drag(tab, (20, 40), (30, 50))
    tab.sees("#zone-status", "Saved the new shape")
    assert_corners(days, "door", [[10, 10], [40, 12], [30, 50]])
    tab.press("Delete")
    tab.sees("#zone-status", "Saved the removal")
    assert days.zones().empty
    tab.page.reload()
    tab.click("Undo")
    tab.sees("#zone-status", "Undone: the removal")
    assert_corners(days, "door", [[10, 10], [40, 12], [30, 50]])

    tab.press("s")
    drag(tab, (2, 60), (62, 60))
    save_as(tab, "120 mm", "Saved the scale")
    np.testing.assert_allclose(days.metadata().px_per_cm, [5, 5, 5], atol=0.05)


def test_a_drawing_is_made_by_keyboard_and_is_not_lost(days, visit):
    tab = open_zones(visit, days)
    tab.press("r", "Enter", "Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowDown", "Enter")
    tab.page.keyboard.type("nest")
    tab.click("Discard")
    tab.click("Undo")
    tab.sees(".pane", "Not saved yet")
    tab.click("Metadata", "link")
    tab.sees("#notices", "A drawing is not saved yet")
    tab.click("Zones", "link")
    tab.click("Next clip")
    tab.sees("h1", "day2.mkv")
    tab.click("Save zone")
    tab.sees("#zone-status", "Saved the zone “nest”")
    step = 20 / (on_page(tab, 1, 0)[0] - on_page(tab, 0, 0)[0])
    (points,) = days.zones(within="day2.mkv").points
    np.testing.assert_allclose([points[0], points[2]], [[32, 32], [32 + 2 * step, 32 + step]], atol=1)


def paste(tab, text):
    tab.page.evaluate(
        """(text) => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", text);
            document.activeElement.dispatchEvent(new ClipboardEvent("paste", { clipboardData, cancelable: true }));
        }""",
        text,
    )


def saved_rows(tab, store):
    tab.sees(".sheet:not(:has(.unsaved))")
    return store.metadata().drop(columns="clip").fillna("").to_numpy().tolist()


def test_the_metadata_is_edited_as_a_spreadsheet(days, visit):
    tab = visit(days)
    tab.click("Metadata", "link")
    for column in ("animal", "group"):
        tab.page.get_by_label("New column").fill(column)
        tab.press("Enter")
        tab.sees("[role=columnheader]", column)
    tab.page.keyboard.type("drug")
    tab.press("Enter", "ArrowUp", "Control+Shift+ArrowDown", "Control+d", "ArrowLeft")
    paste(tab, '007\r\n"a ""b"""\r\n')
    assert saved_rows(tab, days) == [["drug", "007"], ["drug", 'a "b"'], ["drug", ""]]
    paste(tab, "1\n2\n3\n4\n")
    tab.sees("#notices", "Nothing was pasted")

    tab.press("Control+End", "Delete")
    assert saved_rows(tab, days)[2] == ["", ""]
    tab.press("Control+z")
    tab.sees("#sheet-status", "Undone")
    assert saved_rows(tab, days)[2] == ["drug", ""]

    tab.click("Rename the column animal")
    tab.page.keyboard.type("Group\n")
    tab.sees("dialog .form-error", "already a column “group”")
    tab.page.get_by_label("New name").fill("mouse")
    tab.press("Enter")
    tab.sees("#sheet-status", "renaming of “animal” to “mouse”")
    assert tab.page.locator(".head .name").all_inner_texts() == ["mouse", "group"]
    tab.click("Undo")
    tab.sees("#sheet-status", "Undone: the renaming")
    assert tab.page.locator(".head .name").all_inner_texts() == ["animal", "group"]

    tab.drop("scales.csv", b"clip,px_per_cm\nday*,12\n")
    tab.sees("dialog", "It fills 3 empty cells")
    assert "px_per_cm" not in days.metadata()
    tab.press("Enter")
    tab.page.get_by_role("gridcell", name="12").first.click()
    tab.page.keyboard.type("wide")
    tab.press("Enter", "ArrowUp")
    tab.sees(".cell-error", "pixels in one centimetre")
    tab.sees("#sheet-status", "Not saved: 1 cell")
    assert days.metadata().px_per_cm.tolist() == [12, 12, 12]
