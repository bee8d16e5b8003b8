"""The page's answers are those of `Store`."""

import io
import os
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import scenes
from footage import SMALL, drifting, snapshot, write_video
from visitor import labelled, new_id, visiting, where


def spans(rows):
    return [[row["start_frame"], row["stop_frame"]] for row in rows]


def test_a_search_from_a_frame_or_a_range(yard):
    with visiting(yard) as page:
        clip = page.clip("deeds")["id"]
        for stop, query, by in ((51, "50", "appearance"), (70, "50-70", "appearance"), (70, "50-70", "motion")):
            hits = page.ask("search", clip=clip, start=50, stop=stop, by=by, k=5)["rows"]
            expected = yard.search(f"deeds#{query}", 5, by=by)
            assert spans(hits) == scenes.spans(expected)
            assert [hit["similarity"] for hit in hits] == pytest.approx(expected.similarity.tolist())


def test_a_picture_and_a_video_are_found(lab, clips, videos):
    Image.fromarray(clips[2][33]).save(picture := io.BytesIO(), "png")
    with visiting(lab) as page:
        hit = page.ask("search-file", file=page.upload("still.PNG", picture.getvalue()))["rows"][0]
        assert (hit["clip"], hit["frame"], hit["query"]) == (page.clip("clip2.mkv")["id"], 33, "still.PNG")
        (hit,) = page.ask("search-file", file=page.upload("a.mkv", (videos / "clip1.mkv").read_bytes()))["rows"]
        assert hit["clip"] == page.clip("clip1.mkv")["id"]


def test_it_sees_what_a_run_adds_while_it_is_open(lab, videos):
    with visiting(lab) as page:
        page.ask("search", clip=page.clip()["id"], start=0, stop=1)
        write_video(videos / "clip0.mkv", drifting(20, 60))
        write_video(videos / "new.mkv", drifting(21))
        lab.run(videos, size=16, report=False, **SMALL)
        for name in ("clip0.mkv", "new.mkv"):
            hits = page.ask("search", clip=page.clip(name)["id"], start=9, stop=10, k=8)["rows"]
            assert [hit["similarity"] for hit in hits] == pytest.approx(lab.search(f"{name}#9", 8).similarity.tolist())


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
