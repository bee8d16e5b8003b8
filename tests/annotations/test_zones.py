"""Zones: their shapes, the clips that they hold for, and their backup."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image

import slowsight
from footage import write_video
from slowsight import SettingsError
from slowsight.cli import main
from slowsight.core.shapes import shape_text, zone_from
from slowsight.corpus.cameras import camera_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.zones import require_zones, zones_of
from slowsight.store.storage import Storage

DOOR = [[4, 4], [20, 4], [20, 30]]
DISH = {"circle": [40, 24, 10]}


def film(path, seed, size=(48, 64)):
    """Write a short video of a still scene. Videos of one seed show the same scene."""
    height, width = size
    scene = np.kron(np.random.default_rng(seed).integers(0, 256, (height // 8, width // 8)), np.ones((8, 8)))
    noise = np.random.default_rng(list(path.name.encode())).normal(0, 1, (10, height, width))
    write_video(path, (scene + noise).clip(0, 255).astype(np.uint8))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zones")
    for name, seed in {"hall/a.mkv": 1, "hall/b.mkv": 1, "yard/c.mkv": 2}.items():
        film(folder / "videos" / name, seed)
    slowsight.open(folder / "lab").ingest(folder / "videos", size=16)
    return folder


@pytest.fixture
def site(store, original, tmp_path):
    shutil.copytree(original / "lab", tmp_path / "lab")
    return store


def held(store):
    corpus = Corpus(Storage(store.status()["store"]))
    return {clip.name: zones_of(corpus, clip) for clip in corpus.clips}


def holders(store, name):
    return sorted(clip for clip, zones in held(store).items() if name in zones)


@pytest.mark.parametrize(
    "shape",
    [
        [[10, 20], [40, 20], [40, 25], [10, 25]],
        np.array([[10, 20], [40, 20], [40, 25], [10, 25], [10, 20]]),
        {"rectangle": (10, 20, 30, 5)},
        "Rectangle: 10, 20, 30, 5",
        "10,20 40,20 40,25 10,25",
        "[[10, 20], [40, 20], [40, 25], [10, 25]]",
    ],
)
def test_every_form_of_a_rectangle_is_the_same_zone(shape):
    zone = zone_from("a", shape_text("a", shape))
    assert zone.polygon.bounds == (10, 20, 40, 25)
    assert zone.polygon.area == 150


def test_a_circle_holds_the_points_within_its_radius():
    zone = zone_from("dish", shape_text("dish", DISH))
    points = np.random.default_rng(0).uniform(20, 60, (2000, 2)) - [0, 16]
    distances = np.hypot(*(points - [40, 24]).T) - 10
    assert np.allclose(zone.signed_distance(points), distances, atol=0.01)
    is_clear = abs(distances) > 0.01
    assert np.array_equal(zone.contains(points)[is_clear], distances[is_clear] < 0)
    assert zone.contains([40, 24])
    assert not zone.contains([np.nan, 24])
    assert np.isnan(zone.signed_distance([[np.nan, np.nan]])).all()


@pytest.mark.parametrize(
    ("zones", "within", "message"),
    [
        ({"a": [[0, 0], [20, 20], [20, 0], [0, 20]]}, None, "crosses itself near x=10, y=10"),
        ({"a": [[0, 0], [5, 5], [9, 9]]}, None, "no area"),
        ({"a": [[0, 0], [5, 5]]}, None, "three or more corners"),
        ({"a": [[0, 0], [5, 5], [np.nan, 1]]}, None, "no shape"),
        ({"a": None}, None, "no shape"),
        ({"a": {"circle": [5, 5, 0]}}, None, "radius must be above 0"),
        ({"a": DOOR, "b": {"rectangle": [10, 50, 10, 10]}}, None, "'b' lies outside .* 64 wide and 48 high"),
        ({"a": [[0, 0], [900, 0], [900, 900]]}, None, "mostly outside"),
        ({"a": [[0.1, 0.1], [1, 0.1], [1, 0.9]]}, None, "not as shares of the picture"),
        ({"immobile": DOOR}, None, "immobile_seconds"),
        ({"": DOOR}, None, "cannot name a zone"),
        ({"a": DOOR}, "garage", "garage"),
        ({"a": DOOR}, "a.mkv#2-5", "whole clips"),
        (DOOR, None, "Zones need names"),
        ({}, None, "No zone"),
    ],
)
def test_a_bad_zone_is_refused_and_nothing_is_added(site, zones, within, message):
    with pytest.raises(SettingsError, match=message):
        site.add_zones(zones, within=within)
    assert site.zones().empty


def test_later_files_get_the_zones_of_the_store_a_folder_and_a_glob_but_not_of_a_clip(site, tmp_path):
    site.add_zones({"all": DOOR})
    site.add_zones({"folder": DOOR}, within="hall")
    site.add_zones({"glob": DOOR}, within="*a.mkv")
    site.add_zones({"clip": DOOR}, within="a.mkv")
    film(tmp_path / "more/hall/d.mkv", 1)
    film(tmp_path / "more/shed/a.mkv", 3)
    site.ingest(tmp_path / "more")
    assert len(holders(site, "all")) == 5
    assert holders(site, "folder") == ["hall/a.mkv", "hall/b.mkv", "hall/d.mkv"]
    assert holders(site, "glob") == ["hall/a.mkv", "shed/a.mkv"]
    assert holders(site, "clip") == ["hall/a.mkv"]


def test_a_cameras_later_files_get_its_zones_from_any_folder(site, tmp_path):
    corpus = Corpus(Storage(tmp_path / "lab"))
    site.add_zones({"door": DOOR}, within=camera_of(corpus, corpus.clip("a.mkv")).name)
    film(tmp_path / "card/new.mkv", 1)
    film(tmp_path / "card/other.mkv", 2)
    site.ingest(tmp_path / "card")
    assert holders(site, "door") == ["hall/a.mkv", "hall/b.mkv", "new.mkv"]


def test_a_group_has_zones_for_as_long_as_its_clips_are_in_it(site):
    site.add_metadata(pd.DataFrame({"clip": ["a.mkv", "b.mkv", "c.mkv"], "rig": [1, 2, 1]}))
    site.add_zones({"door": DOOR}, within="rig=1")
    site.add_zones({"both": DOOR}, within=["rig=1", "hall"])
    site.add_metadata(pd.DataFrame({"clip": ["c.mkv"], "Rig": [2]}))
    assert holders(site, "door") == holders(site, "both") == ["hall/a.mkv"]


def test_a_zone_is_not_laid_on_a_picture_of_another_size(site, tmp_path, caplog):
    site.add_zones({"door": DOOR})
    film(tmp_path / "large.mkv", 1, (96, 128))
    site.ingest(tmp_path / "large.mkv")
    assert "large.mkv" not in holders(site, "door")
    assert "does not hold for large.mkv" in caplog.text


def test_each_region_has_the_zones_that_lie_in_it(site, original):
    site.add_zones({"centre": {"circle": [16, 24, 5]}}, within="c.mkv")
    site.ingest(original / "videos/yard/c.mkv", regions={"left": [0, 0, 48, 32], "right": [0, 32, 40, 32]})
    assert holders(site, "centre") == ["yard/c.mkv:left"]
    site.add_zones({"centre": {"circle": [48, 24, 5]}}, within="yard/c.mkv")
    zones = held(site)
    assert zones["yard/c.mkv:left"]["centre"].contains([16, 24])
    assert zones["yard/c.mkv:right"]["centre"].contains([48, 24])
    with pytest.raises(SettingsError, match="not of a region"):
        site.add_zones({"corner": {"rectangle": [0, 0, 5, 5]}}, within="c.mkv:right")


def test_the_backup_gives_the_same_zones_after_changes_and_removals(site, original, tmp_path):
    site.add_zones({"door": DISH, "old": DOOR, "007": DOOR})
    site.add_zones({"door": DOOR})
    site.add_zones({"door": DISH}, within="yard")
    site.remove_zones("old")
    table = site.remove_zones(["007"], within="b.mkv")
    assert table[["zone", "clips"]].values.tolist() == [["007", 2], ["door", 2], ["door", 1], ["007", 0]]
    assert site.zones(within="b.mkv")["points"].tolist() == [DOOR]

    backup = CliRunner().invoke(main, ["zones", "--csv", "--store", str(tmp_path / "lab")])
    (tmp_path / "zones.csv").write_text(backup.stdout)
    for number, given in enumerate([tmp_path / "zones.csv", table]):
        other = slowsight.open(shutil.copytree(original / "lab", tmp_path / f"other{number}"))
        other.add_zones(given)
        assert held(other) == held(site)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("zones.yaml", "door: [[4, 4], [20.5, 4], [20, 30]]"),
        ("zones.json", json.dumps({"door": [[4, 4], [20.5, 4], [20, 30]]}, indent="\t")),
        ("zones.csv", "Hall camera\nZone;X (px);Y (px)\ndoor;4;4\n;20,5;4\n\n;20;30\n"),
    ],
)
def test_zones_come_from_files(site, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert site.add_zones(tmp_path / name)["points"].tolist() == [[[4, 4], [20.5, 4], [20, 30]]]


def test_an_unknown_zone_is_named_with_the_remedy(site):
    with pytest.raises(SettingsError, match=r"no zones\. Add some"):
        site.remove_zones("door")
    site.add_zones({"door": DOOR}, within="hall")
    corpus = Corpus(Storage(site.status()["store"]))
    with pytest.raises(SettingsError, match="Did you mean 'door'"):
        require_zones(corpus, corpus.clips, ["dor"])
    with pytest.raises(SettingsError, match=r"is on hall/a\.mkv, hall/b\.mkv, and on none"):
        site.remove_zones("door", within="yard")


def test_zones_need_no_lock_and_no_footage_and_outlast_upkeep(site, tmp_path):
    with Storage(tmp_path / "lab").writing():
        for frames in (tmp_path / "lab").glob("clips/*/frames"):
            frames.rename(frames.with_name("away"))
        site.add_zones({"door": DOOR})
    for frames in (tmp_path / "lab").glob("clips/*/away"):
        frames.rename(frames.with_name("frames"))
    site.remove("c.mkv")
    site.prune()
    assert site.verify()["damaged"] == []
    assert holders(site, "door") == ["hall/a.mkv", "hall/b.mkv"]

    (entry,) = (tmp_path / "lab/zones/changes").iterdir()
    entry.write_text("{")
    assert [damage["kind"] for damage in site.verify(repair=True)["damaged"]] == ["zones"]
    with pytest.raises(slowsight.StoreError, match="from a backup"):
        site.zones()


def test_the_command_adds_zones_and_draws_them(site, tmp_path):
    picture = tmp_path / "zones.png"
    shapes = ["door=4,4,20,4,20,30", "$dish$=circle:40,24,10"]
    arguments = ["add-zones", *shapes, "--picture", str(picture), "--json", "--store", str(tmp_path / "lab")]
    result = CliRunner().invoke(main, arguments)
    assert [row["zone"] for row in json.loads(result.stdout)["zones"]] == ["door", "$dish$"]
    red, green, _ = np.asarray(Image.open(picture).convert("RGB"), int).T
    assert np.sum(red - green > 150) > 200  # The first zone's outline, on grey footage.
