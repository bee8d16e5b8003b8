"""How soon the explorer answers in a real browser, and how much memory its server takes."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from playwright.sync_api import sync_playwright

import slowsight
from benchmarks import corpora
from benchmarks.common import data, markdown, missed, scratch, timed
from slowsight.store.records import name_id

_SEEKS, _SEARCHES = 20, 5
_REAL = ("intel_one-by-one-person-detection.mp4", "dlc_openfield_mouse.mp4", "sleap_flies_120s.mp4")


class _Visit(NamedTuple):
    page: Any
    url: str
    started: float  # The seconds until the server gave its address.
    pid: int


@contextmanager
def _visit(store: Path) -> Iterator[_Visit]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(300_000)
        line, began = [sys.executable, "-m", "slowsight", "explore", "-q", "--port", "0"], time.perf_counter()
        with subprocess.Popen([*line, "--store", store], stdout=subprocess.PIPE, text=True) as server:
            try:
                yield _Visit(page, server.stdout.readline().strip(), time.perf_counter() - began, server.pid)
            finally:
                browser.close()
                server.terminate()


def _until(page: Any, selector: str) -> None:
    page.wait_for_function("selector => document.querySelector(selector)", arg=selector, polling=10)


def _seeks(page: Any, frames: int) -> list[float]:
    """Return the seconds from typing each of some frames' numbers to seeing it."""

    def seek(frame: int) -> None:
        page.keyboard.press("Enter")
        _until(page, f"#screen[data-frame='{frame}']")

    seconds = []
    for frame in np.random.default_rng(0).choice(frames, _SEEKS, replace=False).tolist():
        page.get_by_label("Go to").fill(f"#{frame}")
        seconds.append(timed(lambda frame=frame: seek(frame))[1])
        assert not page.inner_text(".overlay"), "the picture should come from the source"
        time.sleep(0.3)
    return seconds


def _search(visit: _Visit, clip: str, length: int, by: str = "appearance") -> float:
    """Return the median seconds from an address to its hits. The first search, which reads the store, is left out."""
    seconds = []
    for start in range(8, 8 * (_SEARCHES + 2), 8):  # The ranges lie within the shortest clip.
        _leave(visit)
        time.sleep(1)
        seconds.append(_opening(visit, f"search?clip={clip}&range={start}-{start + length}&by={by}", ".card"))
    return float(np.median(seconds[1:]))


def _far_clip(visit: _Visit, name: str) -> float:
    """Return the seconds from the address of a clip at the end of the list to its picture."""
    _leave(visit)
    return _opening(visit, f"watch?clip={name_id(name)}", "#screen[data-frame]")


def _leave(visit: _Visit) -> None:
    """Go to a view that shows neither a picture nor cards."""
    _opening(visit, "states", "[data-view=states] .empty")


def _opening(visit: _Visit, address: str, selector: str) -> float:
    """Return the seconds from an address until the page has an element."""
    return timed(lambda: (visit.page.evaluate(f"location.hash = '#/{address}'"), _until(visit.page, selector)))[1]


def _events(visit: _Visit) -> dict[str, str]:
    """Time a camera's days, finding the events of all of them, and then choosing one day."""
    days = _opening(visit, "events", ".hours td")
    finding = timed(lambda: (visit.page.keyboard.press("r"), _until(visit.page, ".card")))[1]
    _leave(visit)
    one_day = _opening(visit, "events?when=2026-03-04", ".card")
    return {
        "Events opens on the days, s": _cell(days, 2),
        "Finding every event, s": f"{finding:.1f}",
        "Choosing one day's events, s": _cell(one_day, 1),
    }


def _cell(value: float, most: float, digits: int = 2) -> str:
    return f"{value:.{digits}f}{missed(value > most)}"


def measured(store: Path, frames: int, is_camera: bool = False) -> dict[str, str]:
    opened = slowsight.open(store, progress=False)
    last_clip = opened.clips[-1]
    opened.search(f"{last_clip}#0-50", by="motion")  # This stores the features.
    with _visit(store) as visit:
        first = timed(lambda: (visit.page.goto(visit.url), _until(visit.page, "#screen[data-frame]")))[1]
        seek = max(_seeks(visit.page, frames))
        clip = visit.page.url.partition("clip=")[2][:12]
        of_frame, of_range, by_motion = (_search(visit, clip, *query) for query in ((1,), (50,), (50, "motion")))
        figures = {
            "The server starts, s": f"{visit.started:.2f}",
            "The first view, with its picture, s": _cell(first, 2),
            "The slowest seek, s": _cell(seek, 1),
            "A search from a frame, s": _cell(of_frame, 1),
            "From a range of 2 s, s": _cell(of_range, 1),
            "The same by motion, s": f"{by_motion:.2f}",
            "By motion, times as long": _cell(by_motion / of_range, 3, 1),
            "Opening the last clip, s": _cell(_far_clip(visit, last_clip), 1),
        }
        if is_camera:
            figures |= _events(visit)
        peak = int(Path(f"/proc/{visit.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    return figures | {"The server's peak, MB": _cell(peak / 1e6, 1000, 0)}


def explorer() -> str:
    many, one = (measured(corpora.million(clips) / "lab", 1_000_000 // clips) for clips in (5000, 1))
    camera = measured(corpora.camera_week() / "lab", 100, is_camera=True)
    rows = ([name, many.get(name, ""), one.get(name, ""), camera[name]] for name in camera)
    return markdown(["A million frames", "In 5,000 clips", "In one", "In a camera's 10,000 files"], rows)


def full_hd(path: Path) -> Path:
    """A hand-held clip, enlarged and played to and fro, in x264's defaults but for a key frame only every 250."""
    with av.open(str(data() / "video" / "imageio_cockatoo.mp4")) as source:
        frames = [frame.reformat(1920, 1080, "yuv420p").to_ndarray() for frame in source.decode(video=0)]
    with av.open(str(path), "w") as output:
        stream = output.add_stream("libx264", 25, {"sc_threshold": "0"}, width=1920, height=1080)
        for pixels in (*frames, *reversed(frames)):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "yuv420p")))
        output.mux(stream.encode())
    return path


def seek_rows(store: Path) -> Iterator[list[str]]:
    with _visit(store) as visit:
        for clip in slowsight.open(store).status()["clips"]:
            visit.page.goto(visit.url)
            visit.page.get_by_title(clip["name"]).first.click()
            _until(visit.page, f"h1[title='{clip['name']}']")
            seconds = _seeks(visit.page, clip["frames"])
            yield [clip["name"], f"{np.median(seconds):.2f}", _cell(max(seconds), 1)]


def seeking() -> str:
    with scratch() as folder:
        sources = [full_hd(folder / "1080p.mp4"), *(data() / "video" / name for name in _REAL)]
        slowsight.open(folder / "lab", progress=False).ingest(sources, size=32)
        return markdown(["H.264 source", "A seek, median, s", "The slowest of 20, s"], list(seek_rows(folder / "lab")))
