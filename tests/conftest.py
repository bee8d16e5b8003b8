import os
from pathlib import Path

import hypothesis
import pytest

import slowsight
from footage import SMALL, drifting, write_video

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked slow")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("slow") and not config.getoption("--all"):
            item.add_marker(pytest.mark.skip(reason="slow, or needs a service: `make test-all` runs it"))


@pytest.fixture(autouse=True)
def _no_reports(request, monkeypatch):
    """A report takes longer than a whole small run, so only its own tests draw one."""
    if request.module.__name__ != "test_display":
        monkeypatch.setattr("slowsight.display.report.report", lambda *_: "")


@pytest.fixture(scope="session")
def data():
    """The folder of real footage, which is not distributed with the package."""
    if not (folder := os.environ.get("SLOWSIGHT_DATA")):
        pytest.skip("SLOWSIGHT_DATA does not name a folder of real footage")
    return Path(folder)


@pytest.fixture(scope="session")
def clips():
    return [drifting(seed) for seed in range(6)]


@pytest.fixture(scope="session")
def model(clips):
    return slowsight.SlowKernel(**SMALL).fit(clips)


@pytest.fixture
def videos(tmp_path, clips):
    """A folder of four lossless videos."""
    for number, clip in enumerate(clips[:4]):
        write_video(tmp_path / "videos" / f"clip{number}.mkv", clip)
    return tmp_path / "videos"


@pytest.fixture
def store(tmp_path):
    return slowsight.open(tmp_path / "lab")


@pytest.fixture
def lab(store, videos):
    """A store that has been run to the end."""
    store.run(videos, size=16, **SMALL)
    return store
