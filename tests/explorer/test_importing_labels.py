"""Tables of labels, on their way into the explorer and out of it."""

import io
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from footage import numbered, snapshot, write_video
from labelling import change, edit, frames, listed, table
from visitor import labelled, new_id, visiting, where

HEADER = b"clip,start_frame,stop_frame,label\n"
PROSE = b"Notes\nName each kind of fly.\nThen feed all the flies, and go home before it is dark.\n"
ELAN_WITHOUT_MEDIA = b"""<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT VERSION="3.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
 xsi:noNamespaceSchemaLocation="EAFv3.0.xsd"><HEADER/>
<TIME_ORDER><TIME_SLOT TIME_SLOT_ID="t1" TIME_VALUE="400"/><TIME_SLOT TIME_SLOT_ID="t2" TIME_VALUE="800"/></TIME_ORDER>
<TIER TIER_ID="default" LINGUISTIC_TYPE_REF="default"><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="t1" TIME_SLOT_REF2="t2">
<ANNOTATION_VALUE>rest</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER></ANNOTATION_DOCUMENT>"""


@pytest.fixture
def page(lab):
    with visiting(lab) as visitor:
        yield visitor


def add(page, content, winner="both", **more):
    return change(page, "import", file=page.upload("mine.csv", content), winner=winner, **more)


def preview(page, content, name="mine.csv", **more):
    return page.post("import-preview", file=page.upload(name, content), **more)


def test_labels_come_in_and_go_out_as_tables_summaries_and_clips(lab, page):
    add(page, HEADER + b"clip0.mkv,0,25,=cmd()\nclip1.mkv,10,20,../<b>\n")
    ranges = {"answer": page.post("list-ranges").value["id"]}
    exported = page.export(ranges, "table")
    assert b",=cmd" not in exported
    assert add(page, exported)["gained"] == []
    assert labelled(lab) == [[0, 25, "=cmd()"], [10, 20, "../<b>"]]
    summary = pd.read_csv(io.BytesIO(page.export(ranges, "summary")), encoding="utf-8-sig")
    assert summary.seconds.sum() == pytest.approx(35 / 25)
    names = zipfile.ZipFile(io.BytesIO(page.export(ranges, "clips"))).namelist()
    assert [Path(name).parent.name for name in names if name.endswith(".mp4")] == ["labels"] * 2


@pytest.mark.parametrize(
    ("winner", "expected"),
    [
        ("stored", [[0, 20, "a"], [20, 30, "b"]]),
        ("table", [[0, 10, "a"], [10, 30, "b"]]),
        ("both", [[0, 20, "a"], [10, 30, "b"]]),
    ],
)
def test_a_preview_writes_nothing_and_says_just_what_the_import_does(winner, expected, lab, page):
    lab.add_labels(table(("clip0.mkv", 0, 20, "a")))
    content = HEADER + b"clip0.mkv,0,5,a\nclip0.mkv,10,30,b\ngone.mkv,0,5,a\n"
    before = snapshot(where(lab))
    shown = preview(page, content).value
    assert snapshot(where(lab)) == before
    assert (frames(shown["labels"]), shown["clips"], shown["unmatched"]) == ({"a": 5, "b": 20}, [["clip0.mkv", 2]], 1)
    assert "Line 4" in shown["warnings"][0]
    done = add(page, content, winner)
    assert all(done[part] == shown["outcomes"][winner][part] for part in ("gained", "lost", "spared"))
    assert labelled(lab) == expected
    assert page.post("undo", **done["undo"]).status == 200
    assert listed(page, "frames") == {"a": (20,)}


def test_a_table_of_hits_makes_no_label_until_it_is_given_one(lab, page):
    hits = page.export(page.ask("search", clip=page.clip()["id"], start=5, stop=6), "table")
    assert preview(page, hits).value["lacksLabels"]
    assert page.post("import", change=new_id(), file=page.upload("hits.csv", hits), winner="both").status == 400
    assert labelled(lab) == []
    add(page, hits, label="car")
    assert set(lab.labels().label) == {"car"}


@pytest.mark.parametrize("content", [PROSE, b"a,b\n1,2\n", b'{"a": 1}', b"{ note"])
def test_a_file_that_is_no_table_of_labels_gets_a_plain_message(content, page):
    reply = preview(page, content, "notes.txt")
    assert reply.status == 400
    assert b"notes.txt is not a table of labels" in reply.content
    assert b"BORIS" not in reply.content


def test_an_elan_file_that_names_no_video_goes_by_its_own_name(page):
    shown = preview(page, ELAN_WITHOUT_MEDIA, "clip2.eaf").value
    assert (shown["clips"], frames(shown["labels"])) == ([["clip2.mkv", 1]], {"rest": 10})


def test_a_table_from_before_a_renaming_does_not_split_the_label(lab, page):
    add(page, HEADER + b"clip0.mkv,0,5,old\n")
    edit(page, "old", name="new")
    later = HEADER + b"clip0.mkv,10,15,old\n"
    assert preview(page, later).value["renamed"] == {"old": "new"}
    add(page, later)
    assert listed(page, "ranges") == {"new": (2,)}


def test_a_backup_puts_back_every_label_also_those_kept_apart(store, tmp_path):
    store.ingest(video := write_video(tmp_path / "a.mkv", numbered(100)), size=16)
    store.add_labels(table(("a.mkv", 5, 9, "early"), ("a.mkv", 80, 90, "late")))
    store.ingest(write_video(video, numbered(50)), size=16)
    before = store.labels(with_apart=True)
    with visiting(store) as page:
        backup = page.download("labels-backup")
        page.mark(page.clip(), 0, 50, None)
        store.remove(apart=True)
        assert preview(page, backup).value["apart"] == 1
        add(page, backup)
    pd.testing.assert_frame_equal(store.labels(with_apart=True), before)
