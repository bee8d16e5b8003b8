"""No argument gives a traceback, and no secret is repeated or recorded."""

import inspect
import shutil
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import slowsight
from footage import SMALL, cli
from slowsight import SettingsError, SlowKernel, SlowsightError, Store
from slowsight.api import options
from slowsight.api.registry import questions_of

NUMBERS = [1e30, 10**30, float("inf"), float("nan"), -1, True]
TEXTS = ["", "\ud800", "a\0b", "x" * 5000]
OTHERS = [b"x", [None], {"a": 1}, object(), np.ones(3), pd.DataFrame()]
EXTREMES = [*NUMBERS, *TEXTS, *OTHERS]

LABELS = pd.DataFrame({"clip": ["clip0.mkv", "clip1.mkv"], "start": 0, "end": 0.4, "label": ["a", "b"]})
ORDINARY = {
    "a": "clip0.mkv#0",
    "b": "clip0.mkv#1",
    "bouts": LABELS,
    "clip": "clip0.mkv",
    "folder": "saved",
    "labels": LABELS,
    "n": 2,
    "name": "clip0.mkv",
    "other": "clip1.mkv",
    "query": "clip0.mkv#0",
    "sources": "videos",
    "table": LABELS,
    "video": "videos/clip0.mkv",
    "within": ["clip0.mkv#0-20", "clip1.mkv#0-20"],
}
# For a required argument of a question that has no ordinary value above.
ORDINARY_OF_KIND = {
    options.COUNT: 2,
    options.DISTANCE: 0.5,
    options.DURATION: 0.2,
    options.FEATURES: "appearance",
    options.INPUT: LABELS,
    options.NAME: "clip0.mkv",
    options.OUTPUT: "out.png",
    options.POSITIVE_NUMBER: 1.0,
}
QUESTIONS = {question.name: question for question in questions_of(Store)}
ORDINARY_FOR = {
    "add_scale": {"points": [[2, 5], [12, 5]], "cm": 8},
    "add_zones": {"zones": {"door": {"rectangle": [2, 2, 8, 8]}}},
    "correct": {"action": "hide", "where": "clip0.mkv#0-5"},
    "export_tracks": {"path": "tracks.csv"},
    "remove_metadata": {"names": "group"},
    "remove_zones": {"names": "door"},
    "undo_correction": {"id": "0"},
    "encode": {"name": "rows", "encoder": lambda frames: frames.mean(axis=(2, 3)), "replace": True},
    "vectors": {"by": "rows"},
    "export": {"path": "out.npy"},
    "remove": {"names": "clip0.mkv", "dry_run": True},
}
METHODS = [name for name, _ in inspect.getmembers(Store, inspect.isfunction) if not name.startswith("_")]


@pytest.fixture(scope="module")
def folder(original_lab, original_videos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("extremes")
    shutil.copytree(original_lab, folder / "lab")
    shutil.copytree(original_videos, folder / "videos")
    return folder


def tracebacks(function, ordinary, names, expected=SlowsightError):
    """Give each named argument each extreme value, and return the calls that fail with another error than ours."""
    failures = []
    for name in names:
        for value in EXTREMES:
            try:
                with suppress(expected):
                    function(**ordinary | {name: value})
            except Exception as error:
                failures.append(f"{name}={value!r:.20}: {error!r:.100}")
    return failures


@pytest.mark.parametrize("method", [name for name in METHODS if name != "explore"])
def test_each_argument_of_a_store(method, folder, monkeypatch):
    monkeypatch.chdir(folder)
    function = getattr(slowsight.open("lab", workers=1), method)
    parameters = inspect.signature(function).parameters
    ordinary = {name: ORDINARY[name] for name in parameters if name in ORDINARY} | ORDINARY_FOR.get(method, {})
    for option in QUESTIONS[method].options if method in QUESTIONS else ():
        if option.name not in ordinary and option.name not in QUESTIONS[method].defaults:
            ordinary[option.name] = ORDINARY_OF_KIND[option.kind]
    swept = [name for name, each in parameters.items() if not isinstance(each.default, bool)]
    swept = [name for name in swept if name not in ("settings", "encoding")]
    assert tracebacks(function, ordinary, swept) == []


@pytest.mark.parametrize("method", ["fit", "transform", "score", "kernel", "responses", "diagnose"])
def test_each_argument_of_a_kernel(method, model, clips):
    function = getattr(SlowKernel(**SMALL) if method == "fit" else model, method)
    _, *others = inspect.signature(function).parameters

    def call(first, **named):
        function(first, **named)

    assert tracebacks(call, {"first": clips[0]}, ["first", *(name for name in others if name != "y")]) == []


def test_the_paths_of_stores_and_models(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert tracebacks(slowsight.open, {}, ["store"]) == []
    assert tracebacks(model.save, {}, ["path"]) == []
    assert tracebacks(SlowKernel.load, {}, ["path"], (SlowsightError, OSError)) == []


def test_encodings(lab, tmp_path):
    LABELS.to_csv(tmp_path / "labels.csv")
    assert tracebacks(lab.summarise, {"bouts": tmp_path / "labels.csv"}, ["encoding"]) == []


def test_a_switch_is_not_text(lab):
    with pytest.raises(SettingsError, match="dry_run should be True or False"):
        lab.remove("clip0.mkv", dry_run="")
    assert "clip0.mkv" in lab.clips


@pytest.mark.parametrize(
    "url",
    [
        "memory://me:hunter2@host/a.mp4",
        "memory://a.mp4?password=hunter2",
        "memory://a.mp4?x=1&X-Amz-Security-Token=hunter2",
        "memory://a.mp4?x=1;auth=hunter2",
        "https://hunter2@127.0.0.1:9/a.mp4",
    ],
)
def test_a_secret_is_neither_repeated_nor_recorded(url, lab, videos, tmp_path):
    for line in (
        ["run", url],
        ["run", videos, "--tracks", url],
        ["search", url],
        ["locate", url],
        ["labels", "--add", url],
        ["export", url],
        ["remove", url],
    ):
        output = cli(*line, "--store", tmp_path / "lab", status=2).output
        assert "must not hold a password" in output
        assert "hunter2" not in output
    assert not any(b"hunter2" in path.read_bytes() for path in (tmp_path / "lab").rglob("*.json"))
