"""Zones and the scale, as the page draws them."""

import pytest

from footage import numbered, write_video
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.zones import zones_of
from slowsight.store.storage import Storage
from visitor import visiting, where

DOOR, WIDER, NUDGED = "rectangle:2,2,8,8", "rectangle:2,2,12,8", "rectangle:3,3,8,8"
HALL = ["hall_20260301_220000.mkv", "hall_20260301_230000.mkv"]
ROAD = "road_20260301_220000.mkv"


def add_files(store, folder, *names, size=32, **settings):
    store.ingest([write_video(folder / name, numbered(6, size)) for name in names], size=16, **settings)


def right_edges(store, name="door"):
    """Return the greatest x of a zone in each clip, or None where the clip lacks it."""
    corpus = Corpus(Storage(where(store)))
    zones = {clip.name: zones_of(corpus, clip).get(name) for clip in corpus.clips}
    return [zone and max(x for x, _ in zone.points) for _, zone in sorted(zones.items())]


@pytest.fixture
def page(store, tmp_path):
    add_files(store, tmp_path, *HALL, ROAD)
    with visiting(store) as visitor:
        yield visitor


def reach(page, kind, name=HALL[0], listed=()):
    return {"clip": page.clip(name)["id"], "kind": kind, "listed": [page.clip(other)["id"] for other in listed]}


@pytest.mark.parametrize(
    ("kind", "edges"),
    [("all", [10] * 4), ("camera", [10, 10, 10, None]), ("file", [10, *[None] * 3]), ("listed", [10, None, None, 10])],
)
def test_a_zone_holds_for_the_chosen_clips_and_the_later_ones_that_they_cover(page, store, tmp_path, kind, edges):
    assert page.post("add-zone", reach=reach(page, kind, listed=[HALL[0], ROAD]), name="door", shape=DOOR).value[
        "entry"
    ]
    add_files(store, tmp_path, "hall_20260302_010000.mkv")
    assert right_edges(store) == edges


def test_a_camera_is_the_usual_choice_and_pictures_of_two_sizes_share_no_drawing(page, store, tmp_path):
    about = page.get("clip-zones", clip=page.clip(HALL[0])["id"]).value
    assert (about["usual"], about["reaches"]) == ("camera", {"file": 1, "camera": 2, "all": 3})
    add_files(store, tmp_path, "big.mkv", size=64)
    about = page.get("clip-zones", clip=page.clip("big.mkv")["id"]).value
    assert (about["usual"], about["reaches"]) == ("file", {"file": 1})
    assert b"differ in size" in page.post("add-zone", reach=reach(page, "all"), name="door", shape=DOOR).content


def test_a_zone_of_the_same_name_is_replaced_only_when_asked(page, store):
    store.add_zones({"door": NUDGED}, within=ROAD)
    new = {"reach": reach(page, "all"), "name": "door", "shape": DOOR}
    assert page.post("add-zone", **new).value == {"taken": 1}
    assert right_edges(store) == [None, None, 11]
    assert page.post("add-zone", **new, replace=True).value["entry"]
    assert right_edges(store) == [10, 10, 10]


def test_changing_a_zone_keeps_its_exceptions_now_and_later(page, store, tmp_path):
    store.add_zones({"door": DOOR})
    store.add_zones({"door": NUDGED}, within="camera=road")
    store.remove_zones("door", within=HALL[1])
    assert page.post("reshape-zone", name="door", old_shape=DOOR, shape=WIDER).value["entry"]
    assert page.post("rename-zone", name="door", new_name="exit").value["entry"]
    add_files(store, tmp_path, "hall_20260302_010000.mkv", "road_20260302_010000.mkv")
    assert right_edges(store, "exit") == [14, None, 14, 11, 11]
    assert right_edges(store, "door") == [None] * 5
    assert page.post("remove-zone", name="exit", shape=WIDER).value["entry"]
    assert right_edges(store, "exit") == [None, None, None, 11, 11]
    assert b"meanwhile" in page.post("reshape-zone", name="exit", old_shape=WIDER, shape=DOOR).content


def test_removing_an_exception_does_not_bring_back_the_earlier_shape(page, store):
    store.add_zones({"door": DOOR})
    store.add_zones({"door": NUDGED}, within=ROAD)
    assert page.post("remove-zone", name="door", shape=NUDGED).value["entry"]
    assert right_edges(store) == [10, 10, None]


@pytest.mark.parametrize("kind", [None, "file", "all"])
def test_each_region_keeps_its_own_zone_of_one_name(store, tmp_path, kind):
    add_files(store, tmp_path, "pair.mkv", regions={"left": [0, 0, 32, 16], "right": [0, 16, 32, 16]})
    store.add_zones({"door": "rectangle:20,2,8,8"})
    store.add_zones({"door": DOOR})
    with visiting(store) as page:
        chosen = kind and reach(page, kind, "pair.mkv:left")
        assert page.post("remove-zone", name="door", shape=DOOR, reach=chosen).value["entry"]
    assert right_edges(store) == [None, 28]


def test_a_name_is_not_given_twice_in_one_clip(page, store):
    store.add_zones({"door": DOOR, "exit": WIDER})
    assert b"already a zone" in page.post("rename-zone", name="door", new_name="exit").content


def test_a_change_is_undone_and_made_again(page, store):
    store.add_zones({"door": DOOR})
    change = {"subject": "zones", **page.post("remove-zone", name="door", shape=DOOR).value}
    assert page.post("undo-edit", **change).value is True
    assert right_edges(store) == [10, 10, 10]
    assert page.post("undo-edit", **change).value is False
    assert page.post("redo-edit", **change).value
    assert store.zones().empty


@pytest.mark.parametrize(("length", "unit"), [("2.5", "cm"), ("2,5", "cm"), ("25", "mm"), ("25 mm", "cm")])
def test_a_known_length_sets_the_scale(page, store, length, unit):
    drawn = {"reach": reach(page, "camera"), "ends": [[2, 2], [14, 18]], "unit": unit}
    assert page.post("set-scale", **drawn, length=length).value["entry"]
    assert store.metadata().px_per_cm.fillna(0).tolist() == [8, 8, 0]
    assert page.get("clip-zones", clip=page.clip(HALL[1])["id"]).value["scale"] == {
        "pxPerCm": 8,
        "clips": 2,
        "isAnySet": True,
    }
    for wrong in ("", "0", "1,200", "nan", "2 in"):
        assert b"a number above 0" in page.post("set-scale", **drawn, length=wrong).content
