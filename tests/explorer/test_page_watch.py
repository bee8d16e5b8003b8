"""Watching, in a browser."""

import pytest

from numbered_sources import SOURCES

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("kind", ["avi", "uneven", "deep tiff", "sequence"])
def test_the_frame_on_screen_is_the_one_that_is_named(kind, store, visit, tmp_path):
    store.ingest(SOURCES[kind](tmp_path), size=16)
    tab = visit(store)
    tab.go_to("#77", 77)
    for key, frame in (("ArrowRight", 78), ("ArrowLeft", 77), ("ArrowLeft", 76), ("End", 119), ("Home", 0)):
        tab.press(key)
        tab.shows(frame)
        assert tab.number() == frame
    tab.press("Space")
    tab.page.wait_for_function("() => document.getElementById('screen').dataset.frame > 10")
    tab.press("Space")
    tab.page.wait_for_timeout(300)
    assert tab.page.inner_text("#readout").endswith(f"frame {tab.number()}")
