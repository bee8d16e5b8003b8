"""The page's answers are those of `Store`."""

import io
import os
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import scenes
from footage import snapshot
from visitor import labelled, new_id, visiting, where


def test_a_whole_state_is_labelled_and_its_bouts_are_on_the_timeline(yard):
    with visiting(yard) as page:
        clip = page.clip("visits")["id"]
        page.ask("states", n=3, within=[clip])
        expected = yard.states(3, within="visits")
        assert [band[:2] for band in page.get("lanes", clip=clip).value["states"]] == scenes.spans(expected)
        own = expected[expected.state == 1]
        earlier = page.get("about", answer="states").value["id"]
        page.ask("states", n=3, within=[clip])
        given = {"change": new_id(), "state": 1, "label": "a"}
        assert b"states have changed" in page.post("mark-state", answer=earlier, **given).content
        page.post("mark-state", answer=page.get("about", answer="states").value["id"], **given)
        assert page.get("state-labels").value == {"1": {"label": "a", "share": 1.0}}
    assert labelled(yard) == [[*span, "a"] for span in scenes.spans(own)]


def test_labels_come_in_and_go_out_as_tables_summaries_and_clips(lab):
    given = b"clip,start_frame,stop_frame,label\nclip0.mkv,0,25,=cmd()\nclip1.mkv,10,20,../<b>\n"
    with visiting(lab) as page:
        assert "mine.csv" in page.job("import", change=new_id(), file=page.upload("mine.csv", b"a,b\n1,2\n"))["error"]
        page.ask("import", change=new_id(), file=page.upload("mine.csv", given))
        exported = page.export("labels", "table")
        assert b",=cmd" not in exported
        page.ask("import", change=new_id(), file=page.upload("again.csv", exported))
        assert labelled(lab) == [[0, 25, "=cmd()"], [10, 20, "../<b>"]]
        summary = pd.read_csv(io.BytesIO(page.export("labels", "summary")), encoding="utf-8-sig")
        assert summary.seconds.sum() == pytest.approx(35 / 25)
        names = zipfile.ZipFile(io.BytesIO(page.export("labels", "clips"))).namelist()
    assert [Path(name).parent.name for name in names if name.endswith(".mp4")] == ["labels"] * 2


def test_a_store_that_cannot_be_written_answers_every_question(yard, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied")

    yard.add_labels(pd.DataFrame(scenes.VISITS, columns=["start_frame", "stop_frame", "label"]).assign(clip="visits"))
    before, access = snapshot(where(yard)), os.access
    monkeypatch.setattr("os.access", lambda path, mode, **more: str(path) != where(yard) and access(path, mode, **more))
    for name in ("slowsight.store.files.Files.write", "slowsight.store.files.Files.create"):
        monkeypatch.setattr(name, refuse)
    with visiting(yard) as page:
        clip = page.clip("visits")
        assert "read-only" in page.get("store").value["notes"][0]
        assert page.ask("search", clip=clip["id"], start=40, stop=60, by="motion")["rows"]
        for kind in ("events", "states", "train"):
            page.ask(kind, within=[clip["id"]])
        assert set(page.get("lanes", clip=clip["id"]).value) == {"events", "states", "predictions"}
        assert b"Permission denied" in page.mark(clip, 0, 5, "a").content
    assert snapshot(where(yard)) == before
