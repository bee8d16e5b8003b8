"""The page's answers are those of `Store`."""

import io
import os
import zipfile

import pandas as pd
import pytest

import scenes
from footage import drifting, snapshot, write_video
from visitor import labelled, new_id, visiting, where


def scope_of(*clips):
    return {"clips": [clip["id"] for clip in clips], "filter": "typed"}


def table_in(content):
    return pd.read_csv(io.BytesIO(content), encoding="utf-8-sig")


def test_a_whole_state_is_labelled_from_the_answer_that_was_shown(yard):
    expected = yard.states(3, within="visits")
    with visiting(yard) as page:
        clip = page.clip("visits")
        shown = {"answer": page.ask("states", n=3, scope=scope_of(clip))["answer"]}
        assert [band[:2] for band in page.lanes(clip)["states"]] == scenes.spans(expected)
        page.ask("states", n=2)  # Another tab asks.
        assert page.post("mark-shown", change=new_id(), shown=shown | {"where": {"state": [1]}}, label="a").value
        assert page.post("state-labels", shown=shown).value == {"1": {"label": "a", "share": 1.0}}
    assert labelled(yard) == [[*span, "a"] for span in scenes.spans(expected[expected.state == 1])]


def test_an_answer_says_which_clips_it_examined(yard):
    with visiting(yard) as page:
        visits, later = page.clip("visits"), page.clip("later")
        first = page.ask("events", scope=scope_of(visits))
        about = page.about("events")
        assert (about["examined"], about["filter"]) == ([visits["id"]], "typed")
        assert [band[:2] for band in page.lanes(visits)["events"]] == scenes.spans(yard.events(within="visits"))
        assert page.lanes(later)["events"] is None
        page.ask("events")
        assert page.about("events")["examined"] is None
        assert page.get("about", kind="events", preferred=first["answer"]).value == about


def test_states_are_summed_over_the_clips_that_are_shown(yard):
    expected = yard.states(3).query("clip == 'later'")
    frames = (expected.stop_frame - expected.start_frame).groupby(expected.state).sum()
    with visiting(yard) as page:
        later = page.clip("later")["id"]
        shown = {"answer": page.ask("states", n=3)["answer"], "clips": [later]}
        states = page.post("state-summaries", shown=shown).value
    assert {state["state"]: state["share"] for state in states} == pytest.approx((frames / frames.sum()).to_dict())
    assert {example["clip"] for state in states for example in state["examples"]} == {later}


def test_an_export_holds_what_is_shown_and_no_later_answer(yard):
    expected = yard.states(3)
    with visiting(yard) as page:
        later = page.clip("later")["id"]
        kept = page.ask("states", n=3)
        page.ask("states", n=2, scope=scope_of(page.clip("deeds")))
        assert scenes.spans(table_in(page.export(kept, "table"))) == scenes.spans(expected)
        part = table_in(page.export(kept, "table", clips=[later], where={"state": [0]}))
        assert scenes.spans(part) == scenes.spans(expected.query("clip == 'later' and state == 0"))
        assert scenes.spans(table_in(page.export(kept, "table", rows=[1, 4]))) == scenes.spans(expected.iloc[[1, 4]])
        summary = table_in(page.export(kept, "summary", clips=[later]))
        assert set(summary["clip"]) == {"later"}
        assert summary.seconds.sum() == pytest.approx(page.clip("later")["seconds"])
        names = zipfile.ZipFile(io.BytesIO(page.export(kept, "clips", rows=[1]))).namelist()
    assert sum(name.endswith(".mp4") for name in names) == 1


def test_an_answer_lets_go_of_a_clip_that_is_read_again(lab, videos):
    with visiting(lab) as page:
        kept = page.ask("states", n=2)
        write_video(videos / "clip0.mkv", drifting(20, 60))
        lab.ingest(videos)
        clip = page.clip("clip0.mkv")
        about = page.about("states")
        assert (about["outdated"], len(about["examined"])) == (1, 3)
        assert page.rows(kept, clips=[clip["id"]]) == []
        assert page.lanes(clip)["states"] is None
        shown = {"answer": kept["answer"], "clips": [clip["id"]]}
        assert page.post("mark-shown", change=new_id(), shown=shown, label="a").status == 400


def test_errors_call_a_field_by_its_caption(yard):
    with visiting(yard) as page:
        captions = {"n": "Number of states", "shortest": "Shortest stretch"}
        assert page.job("states", n=999, captions=captions)["error"].startswith("“Number of states”")
        assert page.job("states", shortest="soon", captions=captions)["error"].startswith("“Shortest stretch”")
        shown = {"answer": page.ask("events")["answer"]}
        assert page.job("export", shown=shown, form="clips", pad="much")["error"].startswith("“Extra time")
        assert page.job("export", shown=shown, form="summary", every="often")["error"].startswith("“Length of a")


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
        assert page.rows(page.ask("search", clip=clip["id"], start=40, stop=60, by="motion"))
        for kind in ("events", "states", "train"):
            page.ask(kind, scope=scope_of(clip))
        assert set(page.lanes(clip)) == {"events", "states", "predictions"}
        assert b"Permission denied" in page.mark(clip, 0, 5, "a").content
    assert snapshot(where(yard)) == before
