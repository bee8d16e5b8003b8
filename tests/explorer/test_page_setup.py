"""Setting up a store, in a browser."""

import threading

import numpy as np
import pytest
import yaml

from arenas import filmed, straight
from footage import small_config, write_video
from slowsight.engines.threads import stop_if_cancelled
from slowsight.stages.run import Run

pytestmark = pytest.mark.slow

HEIGHT, WIDTH = 120, 160
POSES = np.concatenate([straight((30, 30), (130, 35), 40), straight((130, 90), (30, 85), 40)], axis=1)


def on_screen(tab, x, y):
    """Return where a pixel of the source is on the page."""
    box = tab.page.locator(".setup-preview canvas").bounding_box()
    scale = min(box["width"] / WIDTH, box["height"] / HEIGHT)
    left = box["x"] + (box["width"] - WIDTH * scale) / 2
    top = box["y"] + (box["height"] - HEIGHT * scale) / 2
    return left + (x + 0.5) * scale, top + (y + 0.5) * scale


@pytest.mark.every_browser
def test_animals_are_pointed_at_read_and_not_read_again_unasked(visit, store, tmp_path):
    write_video(tmp_path / "cages/a.mkv", filmed(POSES))
    tab = visit(store, sources=tmp_path / "cages", config=small_config(tmp_path))
    tab.click("Start")
    tab.sees(".form-error", "First say what the footage is")
    tab.click("Animals to follow", "radio")
    tab.type_in("Animals in each picture", "2")
    tab.press("Tab")
    tab.sees(".setup-preview:not([aria-busy])", "Found: 2 of 2 animals")

    tab.click("Point at the animals")
    tab.type_in("Name of animal 1", "male")
    tab.page.mouse.click(*on_screen(tab, 130, 90))
    tab.click("Use these points")
    tab.sees(".form-error", "Click on animal2")
    tab.type_in("Name of animal 2", "female")
    tab.page.mouse.click(*on_screen(tab, 30, 30))
    tab.click("Use these points")
    tab.sees("button", "Undo this file's changes")
    tab.page.reload()
    with tab.page.expect_download() as download:
        tab.click("Download the settings")
    entry = yaml.safe_load(download.value.path().read_text())["sources"][0]
    assert np.allclose([entry["point_at"]["male"], entry["point_at"]["female"]], [[130, 90], [30, 30]], atol=1)
    assert not (tmp_path / "lab").exists()

    tab.click("Start")
    tab.sees("h1", "The run has ended")
    tab.sees(".setup-next a", "Check tracks")
    assert store.track("a.mkv:male").y.mean() == pytest.approx(87.5, abs=1)

    tab.click("Back to the files")
    tab.sees(".setup-plan", "There is nothing new to read")
    tab.click("Several arenas")
    tab.page.mouse.move(*on_screen(tab, 1, 1))
    tab.page.mouse.down()
    tab.page.mouse.move(*on_screen(tab, 158, 60))
    tab.page.mouse.up()
    tab.click("Use these arenas")
    tab.type_in("Animals in each arena here", "1")
    tab.press("Tab")
    tab.sees(".setup-preview:not([aria-busy])", "Found: 1 of 1 animal")
    tab.click("Start")
    tab.sees("dialog", "a.mkv:male, a.mkv:female")
    assert sorted(store.clips) == ["a.mkv:female", "a.mkv:male"]
    tab.click("Read again")
    tab.sees("h1", "The run has ended")
    assert store.clips == ["a.mkv:arena1:0"]


def test_a_cameras_run_is_seen_in_every_tab_and_can_be_stopped_and_finished(visit, store, clips, tmp_path, monkeypatch):
    write_video(tmp_path / "nvr/hall_20260301_235900.mkv", clips[0])
    may_learn = threading.Event()
    fit = Run.fit

    def fit_when_allowed(*arguments):
        while not may_learn.wait(0.01):
            stop_if_cancelled()
        return fit(*arguments)

    monkeypatch.setattr(Run, "fit", fit_when_allowed)
    tab = visit(store, sources=tmp_path / "nvr", config=small_config(tmp_path))
    tab.click("A fixed camera", "radio")
    tab.page.get_by_label("Time zone").first.select_option("Asia/Tokyo")
    tab.sees(".setup-plan", "2026-03-01 23:59 to 2026-03-01 23:59, from the files' names")
    tab.click("Start")
    tab.sees(".setup-next a", "Events")
    assert tab.page.locator("#notes").is_hidden()
    assert store.status()["clips"][0]["started"] == "2026-03-01T23:59:00+09:00"

    other = visit(tab.url.replace("#/setup", "#/watch"))
    other.shows(0)
    other.click("Learning what the footage looks like", "link")
    other.page.reload()
    other.click("Stop")
    tab.sees(".setup-warning", "The run was stopped")
    tab.sees("#notes", "1 note")
    may_learn.set()
    tab.click("Finish the work")
    tab.sees("h1", "The run has ended")
    tab.sees("main", "is ready for search")
    tab.sees("#views a", "Search")
