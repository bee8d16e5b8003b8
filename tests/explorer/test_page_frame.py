"""What stands around every view, in a browser."""

from pathlib import Path

import pytest

from footage import SMALL
from services import until
from slowsight.explorer import notebook
from visitor import labelled, where

pytestmark = pytest.mark.slow


def test_a_notebook_shows_it_in_a_frame(lab, browser):
    with lab.explore(port=0) as explorer, browser.new_page() as page:
        model = f"{{on: (_, f) => show = f, off() {{}}, send: () => show({{url: {explorer.url!r}}})}}"
        script = f"{notebook._VIEW}let show; render({{el: document.body, model: {model}}});"
        page.add_script_tag(type="module", content=script)
        assert page.frame_locator("iframe").locator("#readout", has_text="frame 0").is_enabled()


def offered(tab):
    return tab.page.locator("#views a").all_inner_texts()


def test_the_views_follow_the_store_from_nothing_to_a_model(store, videos, visit):
    tab = visit(store, sources=videos)
    tab.sees("#views [aria-current]", "Set up")
    assert offered(tab) == ["Set up"]
    tab.page.goto(f"{tab.url}#/states")
    tab.sees("h2", "There is no footage here yet")

    store.ingest(videos, size=16)
    tab.sees("h2", "The footage has not been analysed yet")
    assert offered(tab) == ["Set up", "Zones", "Metadata", "Watch", "Events", "Labels", "Audit"]
    assert tab.page.locator("main a").inner_text() == "Set up"
    tab.click("1 note")
    tab.sees("dialog", "Finish the work under Set up.")
    tab.press("Escape")

    store.run(videos, size=16, **SMALL)
    tab.sees("#views [aria-current]", "States")
    tab.sees("main form")
    assert tab.page.locator("#notes").is_hidden()


def test_all_the_views_fit_and_only_their_panels_are_shown(lab, visit):
    tab = visit(lab)

    def with_tracks(route):
        overview = route.fetch().json()
        if overview:
            overview["clips"][-1]["hasTrack"] = True
            overview |= {"name": "a store with a very long name indeed", "notes": ["One.", "Two."]}
        route.fulfill(json=overview)

    tab.page.route("**/api/store?*", with_tracks)
    tab.page.reload()
    tab.shows(0)
    assert len(offered(tab)) == 13
    assert tab.page.evaluate(
        "[...document.querySelectorAll('header > *')].every(e => e.getBoundingClientRect().right <= 1024)"
    )
    assert tab.page.locator("header").bounding_box()["height"] < 45

    tab.press("\\")
    assert tab.page.locator("main").bounding_box()["width"] == 1024
    tab.page.reload()
    tab.shows(0)
    tab.press("/")
    assert [tab.page.locator(panel).is_visible() for panel in ("#clips", "#labels")] == [True, False]
    tab.page.unroute_all(behavior="ignoreErrors")


@pytest.mark.every_browser
def test_a_range_is_labelled_with_the_panels_folded_and_undone_after_a_reload(lab, visit):
    tab = visit(lab)
    tab.add_label("rear")
    tab.press("Escape", "\\")
    tab.go_to("#10-20", 10)
    tab.press("1")
    until(lambda: labelled(lab) == [[10, 20, "rear"]])
    tab.press("\\")
    tab.sees("#saving", "Saved")
    tab.page.reload()
    tab.sees("#labels", "rear")
    tab.press("u")
    until(lambda: labelled(lab) == [])


def test_label_keys_rest_without_their_panel_but_a_failed_save_shows(lab, visit, errors):
    tab = visit(lab)
    tab.add_label("rear")
    tab.press("Escape")
    tab.go_to("#10-20", 10)
    tab.press("1")
    until(lambda: labelled(lab) == [[10, 20, "rear"]])
    tab.click("Metadata", "link")
    tab.page.locator("#labels").wait_for(state="hidden")
    tab.sees("main button", "Undo")
    tab.press("u", "j", "?")
    assert "U, Ctrl+Z" not in tab.page.locator("dialog").inner_text()
    assert "#/metadata" in tab.page.url
    tab.press("Escape")

    tab.page.go_back()
    tab.go_to("#30-40", 30)
    tab.page.route("**/api/mark?*", lambda route: route.abort())
    tab.press("1")
    tab.click("Metadata", "link")
    tab.sees("#views [aria-current]", "Metadata")
    tab.sees("#saving.failed")
    assert labelled(lab) == [[10, 20, "rear"]]
    errors.clear()


def test_a_dropped_file_changes_nothing_unasked_and_errors_cover_nothing(lab, visit):
    tab = visit(lab)
    tab.shows(0)
    tab.drop("hits.csv", f"clip,start,end,label\n{lab.clips[0]},0,1,a\n".encode())
    tab.sees("dialog", "What does hits.csv hold?")
    tab.click("Labelled ranges")
    tab.sees("dialog", "Import hits.csv?")
    tab.press("Escape")

    tab.drop("a.pdf", b"%PDF")
    tab.drop("b.pdf", b"%PDF")
    tab.sees(".notice.error", "b.pdf is not a picture, a video or a table")
    assert tab.page.locator(".notice").count() == 1
    view = tab.page.locator("main").bounding_box()
    assert tab.page.locator(".notice").bounding_box()["y"] >= view["y"] + view["height"]
    tab.press(".")
    tab.page.locator(".notice").wait_for(state="detached")
    assert not Path(where(lab), "annotations").exists()


def test_a_long_list_makes_only_the_rows_in_sight(lab, visit):
    tab = visit(lab)

    def with_many(route):
        overview = route.fetch().json()
        if overview:
            first = overview["clips"][0]
            others = [
                first | {"id": f"{number:012}", "name": f"{number}.mp4", "damaged": True} for number in range(9996)
            ]
            overview["clips"] = others + overview["clips"]
        route.fulfill(json=overview)

    tab.page.route("**/api/store?*", with_many)
    tab.page.reload()
    tab.sees("#clips", "10,000 clips")
    tab.sees("#clips [aria-current]", lab.clips[0])
    tab.press("j", "j")
    tab.sees("h1", lab.clips[2])
    assert tab.page.locator("#clips li").count() < 25
    assert 0 < tab.page.locator("#clips [aria-current]").bounding_box()["y"] < 560
    tab.page.unroute_all(behavior="ignoreErrors")
