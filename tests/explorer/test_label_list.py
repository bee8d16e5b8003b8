"""The list of labels that a store keeps: keys, colours and renaming."""

import tarfile
from pathlib import Path

import pytest

import slowsight
from footage import cli, snapshot
from labelling import change, edit, listed, table
from slowsight.annotations.label_list import LabelList
from visitor import labelled, new_id, visiting, where

ORANGE, BLUE, GREEN = "#e69f00", "#56b4e9", "#2fb58a"


@pytest.fixture
def page(lab):
    with visiting(lab) as visitor:
        yield visitor


def add(page, *names):
    for name in names:
        change(page, "add-label", label=name)


def test_keys_and_colours_stay_with_their_labels_for_every_server_and_outlast_upkeep(lab, page):
    add(page, "walk", "rest", "groom", "Rest")
    change(page, "allow-overlap", overlap=True)
    change(page, "remove-label", label="walk")
    edit(page, "groom", key="2", colour="#123456")
    add(page, "eat")
    lab.prune()
    lab.remove("clip0.mkv")
    assert lab.verify(repair=True)["damaged"] == []
    with visiting(slowsight.open(where(lab))) as other:
        assert listed(other, "key", "colour") == {"eat": ("1", ORANGE), "groom": ("2", "#123456"), "rest": ("3", BLUE)}
        assert other.get("label-list").value["overlap"]


def test_labels_from_elsewhere_are_listed_without_a_write_and_no_key_shifts_them(lab, page):
    lab.add_labels(table(("clip0.mkv", 0, 5, "b"), ("clip0.mkv", 9, 12, "c")))
    before = snapshot(where(lab))
    assert listed(page, "key", "colour") == {"b": ("1", ORANGE), "c": ("2", BLUE)}
    assert snapshot(where(lab)) == before
    assert b"has labelled ranges" in page.post("remove-label", change=new_id(), label="c").content
    page.mark(page.clip("clip0.mkv"), 0, 5, "a")
    assert listed(page, "key", "colour") == {"b": ("1", ORANGE), "c": ("2", BLUE), "a": ("3", GREEN)}


@pytest.mark.parametrize("frozen", ["release2/labels.tar.gz", "format2/store.tar.gz"])
def test_a_store_of_an_earlier_release_is_listed_unchanged_and_its_labels_count_as_made_by_hand(frozen, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / frozen) as archive:
        archive.extractall(tmp_path, filter="data")
    store = slowsight.open(tmp_path / "store")
    ranges, before = store.labels(), snapshot(tmp_path / "store")
    with visiting(store) as page:
        shown = listed(page, "key", "colour", "ranges")
        assert {name: count for name, (*_, count) in shown.items()} == dict(ranges.label.value_counts())
        assert snapshot(tmp_path / "store") == before
        first = ranges.iloc[0]
        guess = page.mark(page.clip(first["clip"]), int(first.start_frame), int(first.stop_frame), None, spare=True)
        assert guess.value["lost"] == []
        assert listed(page, "key", "colour", "ranges", as_held=True) == shown


def test_labels_past_the_ninth_have_colours_of_their_own_and_no_key(page):
    add(page, *"abcdefghijkl")
    keys, colours = zip(*listed(page, "key", "colour").values(), strict=True)
    assert keys == (*"123456789", None, None, None)
    assert len(set(colours)) == 12


def test_a_table_may_have_more_labels_than_there_are_colours():
    label_list = LabelList([])
    label_list.include(map(str, range(1000)))
    assert len(label_list.include(["one more"])) == 1


def test_a_name_from_before_a_renaming_means_the_same_label_until_it_is_taken_again(lab, page):
    page.mark(clip := page.clip(), 0, 5, "a")
    edit(page, "a", name="b")
    edit(page, "b", name="c")
    page.mark(clip, 10, 15, "A", spare=True)
    page.mark(clip, 20, 25, "b")
    page.mark(clip, 0, 5, None, only="a")
    assert page.get("label-list").value["formerNames"] == {"a": "c", "b": "c", "not a": "not c", "not b": "not c"}
    add(page, "a")
    page.mark(clip, 30, 35, "a")
    assert labelled(lab) == [[10, 15, "c"], [20, 25, "c"], [30, 35, "a"]]


@pytest.mark.parametrize("start", [2, 20], ids=["on its range", "elsewhere"])
def test_undoing_a_renaming_leaves_one_label_whatever_another_tab_has_done(start, lab, page):
    page.mark(clip := page.clip(), 0, 5, "a")
    renaming = edit(page, "a", name="b", key="4")
    page.mark(clip, start, start + 5, "b")
    assert page.post("undo", **renaming["undo"]).status == 200
    page.mark(clip, 40, 45, "b")
    assert set(lab.labels().label) == {"a"}
    assert listed(page, "key", "frames") == {"a": ("1", 12 if start == 2 else 15)}
    assert page.post("undo", **renaming["undo"]).status == 400


def test_a_joining_is_undone_and_so_are_the_changes_before_it(lab, page):
    clip = page.clip()
    first_id = new_id()
    first = page.mark(clip, 0, 5, "a", first_id).value
    page.mark(clip, 5, 9, "b")
    before = listed(page, "key", "colour", "frames")
    renaming = edit(page, "a", name="c")
    joining = edit(page, "c", name="B")
    assert labelled(lab) == [[0, 9, "b"]]
    for made in (joining, renaming):
        assert page.post("undo", **made["undo"]).status == 200
    assert listed(page, "key", "colour", "frames") == before
    assert page.post("undo", change=first_id, footage=first["footage"]).status == 200
    assert labelled(lab) == [[5, 9, "b"]]


def test_a_damaged_change_is_reported_and_stops_no_labelling(lab, page):
    add(page, "a", "b")
    first = min(Path(where(lab), "label-list/changes").iterdir())
    first.write_text('{"after": 3}')
    assert "choose those keys and colours again" in cli("verify", "--store", where(lab), status=1).stdout
    lab.prune()
    assert first.exists()
    with visiting(lab) as later:
        assert later.mark(later.clip(), 0, 5, "a").status == 200
        assert listed(later, "key") == {"a": ("1",), "b": ("2",)}


@pytest.mark.parametrize("bad", [{"colour": "url(x)"}, {"key": "10"}, {"name": " "}, {"label": "unknown"}])
def test_a_bad_edit_is_refused_and_writes_nothing(bad, lab, page):
    add(page, "a")
    before = snapshot(where(lab))
    body = {"label": "a", "name": "a", "key": "1", "colour": BLUE} | bad
    assert page.post("edit-label", change=new_id(), **body).status == 400
    assert snapshot(where(lab)) == before
