"""Searching and the map, in a browser."""

import io
import re

import pytest
from PIL import Image

from coloured import Colours
from encoded_lab import run_on_passes
from slowsight.features.encoders import known

pytestmark = pytest.mark.slow


def test_an_address_outlasts_a_reload_and_the_back_button_under_a_prefix(yard, visit):
    tab = visit(yard, url="http://127.0.0.1:{port}/user/a/")
    tab.open("deeds")
    tab.go_to("#45-65", 45)
    tab.press("m")
    tab.sees(".card img[src^='blob:']")
    hits = tab.page.locator(".card").all_inner_texts()
    tab.page.reload()
    tab.sees(".card")
    assert tab.page.locator(".card").all_inner_texts() == hits
    tab.press("ArrowRight", "Enter")
    tab.sees("#screen[data-frame]")
    tab.page.go_back()
    tab.sees(".card")
    tab.page.go_back()
    tab.shows(45)
    tab.sees("main", "Frames 45 to 64")


def test_dropped_files_and_a_source_that_has_gone(lab, visit, videos, clips):
    video = (videos / "clip1.mkv").read_bytes()
    (videos / "clip0.mkv").unlink()
    tab = visit(lab)
    tab.sees("main", "The video cannot be used")
    Image.fromarray(clips[2][25]).save(picture := io.BytesIO(), "png")
    for name, content, found in (("still.png", picture.getvalue(), "clip2.mkv"), ("mine.mkv", video, "clip1.mkv")):
        tab.drop(name, content)
        tab.sees("h1", name)
        assert found in tab.page.locator(".card").first.inner_text()
        tab.page.wait_for_function("() => document.querySelector('.query img').naturalWidth > 0")
    tab.drop("broken.mp4", b"nothing")
    tab.sees(".empty", "broken.mp4 is not a picture or a video")


def test_hits_keep_their_place_and_stop_at_the_line(lab, visit):
    tab = visit(lab)
    tab.page.set_viewport_size({"width": 1024, "height": 450})
    searches = []
    tab.page.on("request", lambda asked: "/api/search?" in asked.url and searches.append(asked))
    tab.open("clip0.mkv")
    tab.page.get_by_label("Filter the clips").fill("")
    tab.go_to("#9", 9)
    tab.press("f")
    tab.sees(".card")
    tab.page.goto(tab.page.url + "&others=true&k=2")
    tab.sees("h2", "2 hits by looks in 3 of 4 clips")
    tab.press("ArrowRight", "l", "a", "n")
    tab.sees("h2", "3 hits")
    tab.sees(".match-line", "Your matches end here")
    ticked = tab.page.locator(".card:has(:checked)")
    assert (ticked.count(), tab.page.locator(".card.weaker").count()) == (2, 1)

    def place():
        tab.sees(".match-line")
        tab.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        top = tab.page.locator("main").evaluate("(main) => main.scrollTop")
        return top, tab.page.locator(".card.current").inner_text(), ticked.count(), len(searches)

    tab.page.locator("main").evaluate("(main) => main.scrollTo(0, 40)")
    before = place()
    assert before[0] == 40
    tab.press("Enter")
    tab.shows(lab.search("clip0.mkv#9", 3, other_clips=True).frame[1])
    tab.page.go_back()
    assert place() == before
    tab.page.reload()
    assert place() == before

    tab.press("Escape")
    tab.click("Export these")
    tab.sees("dialog", "Export 2 hits above the line, in 3 of 4 clips")
    with tab.page.expect_download() as download:
        tab.click("Table (CSV)")
    assert len(download.value.path().read_text().splitlines()) == 1 + 2

    tab.page.get_by_label("Filter the clips").fill("clip2")
    tab.sees("h2", "in clip2.mkv (1 of 4 clips)")
    assert all("clip2.mkv" in text for text in tab.page.locator(".card").all_inner_texts())


def test_words_are_searched_where_a_model_reads_them(store, visit, tmp_path, monkeypatch):
    monkeypatch.setattr(known, "_functions", {})
    run_on_passes(store, tmp_path / "videos")
    tab = visit(store)
    tab.click("Search", "link")
    tab.sees(".empty", "this store has none")
    store.encode("colour", Colours(), within="two.mkv", share=0.2)
    tab.page.reload()
    tab.sees("input[aria-label='Words to search for']")
    tab.press("w", *"blue", "Enter")
    tab.sees(".scope-warning", "50% of the listed frames, which were not searched: all of 1 clip (one.mkv)")
    tab.press("Enter")
    tab.sees("#screen[data-frame]")
    assert 40 <= int(tab.page.locator("#screen").get_attribute("data-frame")) < 65


def test_the_map_leads_to_its_moment_and_keeps_its_zoom(lab, visit):
    tab = visit(lab)
    tab.click("Map", "link")
    tab.click("Draw the map")
    tab.sees("h2", "320 frames, evenly spaced in 4 clips")
    assert tab.page.locator(".map-legend .name").all_inner_texts() == [f"clip{number}.mkv" for number in range(4)]
    tab.page.locator(".map-legend button", has_text="clip2.mkv").click()
    tab.press("+", "+", "ArrowRight", "ArrowLeft")
    caption = tab.page.locator("figcaption").inner_text()
    assert caption.startswith("clip2.mkv")
    tab.press("Enter")
    tab.sees("h1", "clip2.mkv")
    tab.shows(re.search(r"frame (\d+)", caption)[1])
    tab.page.go_back()
    tab.sees(".map-legend [aria-pressed=true]", "clip2.mkv")
    assert tab.page.locator("figcaption").inner_text() == caption
    assert "part=4.00" in tab.page.url

    tab.page.get_by_label("Filter the clips").fill("clip1")
    tab.sees("h2", "80 frames, evenly spaced in 1 of 4 clips")
    tab.sees(".map-legend .scale", "0:03")
