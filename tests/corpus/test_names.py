"""Awkward names can be typed, matched, exported and printed."""

import csv
import io
import unicodedata

import numpy as np
import pandas as pd
import pytest

import slowsight
from footage import SMALL, cli, drifting

DECOMPOSED = unicodedata.normalize("NFD", "été.npy")
RED = "\x1b[31mred\x1b]0;title\x07.npy"
NAMES = sorted([DECOMPOSED, RED, "car\rriage.npy", "new\nline.npy", "back\\slash.npy", "'quoted.npy", " spaced.npy"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    (folder / "videos").mkdir()
    for seed, name in enumerate(NAMES):
        np.save(folder / "videos" / name, drifting(seed, 40))
    slowsight.open(folder / "lab").run(folder / "videos", size=16, report=False, **SMALL)
    return folder


@pytest.mark.parametrize(
    ("typed", "name"), [*zip(NAMES, NAMES, strict=True), ("été.npy", DECOMPOSED), (r"new\nline.npy", "new\nline.npy")]
)
def test_a_name_as_it_is_typed(typed, name, folder):
    store = slowsight.open(folder / "lab")
    assert store.search(f"{typed}#3", k=1)["clip"].tolist() == [name]
    assert store.remove(typed, dry_run=True)["clips"] == [name]
    assert store.frames(f"{folder}/videos/{typed}").attrs["clip"] == name


def test_exclude_takes_either_spelling(folder, store):
    assert store.plan(folder / "videos", exclude=["été*"])["frames_to_ingest"] == 40 * (len(NAMES) - 1)


def test_labels_match_every_name(folder, tmp_path):
    with (tmp_path / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("clip", "label"), *zip(NAMES, "ababaab", strict=True)])
    found = slowsight.open(folder / "lab").evaluate(tmp_path / "labels.csv")
    assert (found["clips"], found["unmatched"]) == (len(NAMES), [])


def test_csv_keeps_every_name_and_its_rows_in_line(folder, tmp_path):
    slowsight.open(folder / "lab").export(tmp_path / "all.npy")
    assert pd.read_csv(tmp_path / "all.index.csv")["clip"].tolist() == np.repeat(NAMES, 40).tolist()
    printed = cli("segments", "--csv", "--store", folder / "lab").stdout_bytes
    assert set(pd.read_csv(io.BytesIO(printed))["clip"]) == set(NAMES)


def test_no_control_character_reaches_the_terminal(folder, tmp_path):
    (tmp_path / f"{RED}.mp4").touch()
    where = ("--store", folder / "lab")
    for status, line in (
        (0, ["status", *where]),
        (0, ["search", f"{RED}#0", *where]),
        (0, ["segments", *where]),
        (0, ["remove", *NAMES, "--dry-run", *where]),
        (0, ["plan", folder / "videos", "--fps", 5, *where]),
        (2, ["search", f"{RED}#99", *where]),
        (3, ["ingest", tmp_path, "--store", tmp_path / "lab"]),
        (0, ["status", "--store", tmp_path / "lab"]),
    ):
        output = cli(*line, status=status).output_bytes.decode()
        assert r"\x1b[31mred" in output
        assert output.replace("\n", "").isprintable()
        assert "\nline" not in output
