"""A store of clips that coloured things pass through."""

import shutil

import pytest

import slowsight
from coloured import Colours
from encoded_lab import run_on_passes
from slowsight.features.encoders import known


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encode")
    run_on_passes(slowsight.open(folder / "lab"), folder / "videos")
    return folder


@pytest.fixture
def folder(original, tmp_path, monkeypatch):
    monkeypatch.setattr(known, "_functions", {})
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(original / "lab", tmp_path / "lab")


@pytest.fixture
def store(folder):
    return slowsight.open(folder, workers=1)


@pytest.fixture
def colours(store):
    """The function with which the store has been encoded as "colour"."""
    store.encode("colour", function := Colours(), share=0.1)
    return function
