"""Searching, in a browser."""

import io

import pytest
from PIL import Image

from visitor import labelled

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
    tab.sees(".overlay", "These are the stored frames")
    Image.fromarray(clips[2][25]).save(picture := io.BytesIO(), "png")
    for name, content, found in (("still.png", picture.getvalue(), "clip2.mkv"), ("mine.mkv", video, "clip1.mkv")):
        tab.drop(name, content)
        tab.sees("h1", name)
        assert found in tab.page.locator(".card").first.inner_text()
    tab.drop("broken.mp4", b"nothing")
    tab.sees(".empty", "broken.mp4")
    tab.drop("labels.csv", b"clip,label\nclip3.mkv,whole\n")
    tab.sees("#labels .label", "whole")
    assert labelled(lab) == [[0, 80, "whole"]]
