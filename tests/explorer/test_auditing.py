"""An audit in the explorer is that of `audit` and `estimate`, and its answers are kept."""

import errno
import io
from pathlib import Path

import pandas as pd
import pytest

import scenes
from slowsight.store.files import Files
from trained import label_visits, truth_at
from visitor import visiting, where

FIGURES = ["low", "high", "predicted", "observed", "precision", "recall", "checked"]


def draw(page, kept, n=20, **shown):
    return page.ask("draw-audit", shown={"answer": kept["answer"], **shown}, n=n)


def frames_of(page, audit):
    names = {clip["id"]: clip["name"] for clip in page.get("store").value["clips"]}
    return [(names[row["clip"]], row["frame"]) for row in page.get("audit", audit=audit).value["frames"]]


def answer_all(page, audit, see):
    for number, (clip, frame) in enumerate(frames_of(page, audit)):
        assert page.post("answer-audit", audit=audit, number=number, seen=see(clip, frame)).status == 200
    assert page.post("close-audit", audit=audit).status == 200


def see_truth(clip, frame):
    return [truth_at(clip, frame)]


def exported(page, audit, form, **more):
    return pd.read_csv(io.BytesIO(page.download("export-audit", audit=audit, form=form, **more)), encoding="utf-8-sig")


def library_audit(store, bouts, checked, **more):
    """Draw the frames of an exported audit again."""
    seed = int(checked.audit[0].split("-")[1].removeprefix("seed"))
    return store.audit(bouts, len(checked), seed=seed, **more)


def assert_same_figures(rows, expected):
    found = pd.DataFrame(rows)
    assert found.label.tolist() == expected.label.tolist()
    assert found.time.tolist() == pytest.approx(expected.seconds.tolist())
    assert found[FIGURES].to_numpy(float) == pytest.approx(expected[FIGURES].to_numpy(float), nan_ok=True)


def test_the_frames_and_the_estimate_are_those_of_the_library(yard, tmp_path):
    label_visits(yard)
    yard.add_metadata(pd.DataFrame({"clip": ["visits", "later", "deeds"], "group": ["a", "a", "b"]}))
    bouts = yard.classify()
    with visiting(yard) as page:
        audit = draw(page, page.ask("train"))
        answer_all(page, audit, lambda clip, frame: None if clip == "deeds" else see_truth(clip, frame))
        assert page.get("audit", audit=audit).value["groupings"] == {"group": 2, "clip": 3}
        frames = library_audit(yard, bouts, exported(page, audit, "checked"))
        assert frames_of(page, audit) == list(zip(frames["clip"], frames.frame, strict=True))
        answers = ["?" if clip == "deeds" else truth_at(clip, frame) for clip, frame in frames_of(page, audit)]
        for per in ({}, {"per": "group"}, {"per": "clip"}):
            expected = yard.estimate(bouts, frames.assign(label=answers), **per)
            rows = page.get("audit-estimate", audit=audit, **per).value
            assert_same_figures(rows, expected)
            assert [row["group"] for row in rows] == (expected[per["per"]].tolist() if per else [None] * 3)
            pd.testing.assert_frame_equal(exported(page, audit, "estimate", **per), expected, check_dtype=False)
        for form in ("audited", "checked"):
            (tmp_path / f"{form}.csv").write_bytes(page.download("export-audit", audit=audit, form=form))
        from_files = yard.estimate(tmp_path / "audited.csv", tmp_path / "checked.csv")
        assert_same_figures(page.get("audit-estimate", audit=audit).value, from_files)
    assert len(yard.labels()) == 7


@pytest.mark.parametrize("kind", ["events", "states"])
def test_the_shown_clips_of_events_and_states_are_audited(yard, kind, tmp_path):
    bouts = yard.events() if kind == "events" else yard.states(3)
    with visiting(yard) as page:
        kept = page.ask("events") if kind == "events" else page.ask("states", n=3)
        audit = draw(page, kept, clips=[page.clip("later")["id"]])
        choices = page.get("audit", audit=audit).value["choices"]
        answer_all(page, audit, lambda clip, frame: [] if truth_at(clip, frame) == "empty" else choices[:1])
        checked = exported(page, audit, "checked")
        assert library_audit(yard, bouts, checked, within="later").frame.tolist() == checked.frame.tolist()
        (path := tmp_path / "checked.csv").write_bytes(page.download("export-audit", audit=audit, form="checked"))
        rows = page.get("audit-estimate", audit=audit).value
    assert_same_figures([row for row in rows if row["predicted"]], yard.estimate(bouts, path, within="later"))
    assert choices == (["event"] if kind == "events" else ["0", "1", "2"])


def test_answers_outlast_the_server_and_no_result_comes_before_the_last(yard):
    label_visits(yard)
    with visiting(yard) as page:
        audit = draw(page, page.ask("train"), n=5)
        for number, seen in [(0, ["disc"]), (1, None), (2, []), (0, ["cross"])]:
            assert page.post("answer-audit", audit=audit, number=number, seen=seen).status == 200
        for number, seen in [(5, []), (3, ["moon"]), (3, ["disc", "cross"])]:
            assert page.post("answer-audit", audit=audit, number=number, seen=seen).status == 400
    yard.prune()
    assert not yard.verify()["damaged"]
    with visiting(yard) as page:
        assert page.get("audit", audit=audit).value["answers"] == {"0": ["cross"], "1": None, "2": []}
        assert b"remaining 2 frames" in page.post("close-audit", audit=audit).content
        assert page.get("audit-estimate", audit=audit).status == 400
        assert page.job("export-audit", audit=audit, form="estimate")["outcome"] == "failed"
        answer_all(page, audit, see_truth)
        assert len(page.get("audit-estimate", audit=audit).value) == 3
    with visiting(yard) as page:
        assert b"no longer be changed" in page.post("answer-audit", audit=audit, number=0, seen=[]).content
        assert [(row["answered"], row["isClosed"]) for row in page.get("audits").value] == [(5, True)]
        assert page.post("delete-audit", audit=audit).status == 200
        assert page.get("audits").value == []


def test_an_audit_says_what_has_changed_since_it_was_drawn(yard):
    def changes():
        about = page.get("audit", audit=audit).value
        return about["changedLabels"], about["hasNewer"], about["changedClips"]

    label_visits(yard)
    with visiting(yard) as page:
        audit = draw(page, page.ask("train"), n=5)
        answer_all(page, audit, see_truth)
        before = page.get("audit-estimate", audit=audit).value
        page.ask("train")  # The same labels give the same predictions.
        assert changes() == ([], False, 0)
        label_visits(yard, [(610, 630, "bar")], "deeds")
        assert changes() == (["bar"], False, 0)
        page.ask("train")
        assert changes() == (["bar"], True, 0)
        assert page.get("audit-estimate", audit=audit).value == before
        yard.ingest({"later": scenes.visited([], 50)}, fps=25)
        assert changes()[2] == 1
        assert b"1 clip of it changed" in page.get("audit-estimate", audit=audit).content
        assert len(exported(page, audit, "checked")) == 5


@pytest.mark.parametrize(
    ("ranges", "choices", "seen", "holding"),
    [
        ([(40, 90, "disc")], ["disc"], [], {"other"}),
        ([(40, 90, "none"), (140, 200, "cross")], ["cross", "none"], [], set()),
        ([(40, 90, "a, b"), (40, 200, "c")], ["a, b", "c"], ["a, b", "c"], {"a, b", "c"}),
        ([(40, 90, "a"), (40, 200, "c")], ["a", "c"], ["c"], {"not a", "c"}),
        ([(40, 90, "a"), (140, 200, "not a")], ["a"], [], {"not a"}),
    ],
)
def test_an_answer_means_the_labels_that_were_chosen(yard, ranges, choices, seen, holding):
    label_visits(yard, ranges)
    with visiting(yard) as page:
        audit = draw(page, page.ask("train", scope={"clips": [page.clip("visits")["id"]]}))
        assert page.get("audit", audit=audit).value["choices"] == choices
        answer_all(page, audit, lambda *_: seen)
        rows = page.get("audit-estimate", audit=audit).value
    assert {row["label"]: row["time"] for row in rows if row["time"]} == pytest.approx(dict.fromkeys(holding, 24))


def test_an_audit_of_states_keeps_the_examples_that_the_states_show(yard):
    with visiting(yard) as page:
        kept = page.ask("states", n=3)
        summaries = page.post("state-summaries", shown={"answer": kept["answer"]}).value
        audit = draw(page, kept, clips=[page.clip("later")["id"]])
    with visiting(yard) as page:
        examples = page.get("audit", audit=audit).value["examples"]
    for summary in summaries:
        places = [{key: bout[key] for key in ("clip", "start_frame", "stop_frame")} for bout in summary["examples"]]
        assert examples[str(summary["state"])] == places != []


def test_audits_outlast_upkeep_and_a_damaged_one_hides_no_other(yard):
    with visiting(yard) as page:
        kept = page.ask("events")
        sound, spoilt, lost = (draw(page, kept, n=3) for _ in range(3))
        for audit in (sound, spoilt):
            answer_all(page, audit, lambda *_: [])
    folder = Path(where(yard), "audits")
    for part in (f"{spoilt}/answers", f"{lost}/drawn"):
        min((folder / part).iterdir()).write_text("{")
    files = sorted(folder.rglob("*.json"))
    yard.remove("deeds")
    assert [damage["kind"] for damage in yard.verify(repair=True)["damaged"]] == ["audit", "audit"]
    yard.prune()
    assert sorted(folder.rglob("*.json")) == files
    with visiting(yard) as page:
        assert {audit["id"] for audit in page.get("audits").value} == {sound, spoilt}
        assert page.get("audit", audit=sound).value["changedClips"] == 1
        assert len(exported(page, sound, "checked")) == 3
        assert page.post("delete-audit", audit=spoilt).status == 200


def test_a_store_that_cannot_be_written_is_audited_in_memory(yard, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    with visiting(yard) as page:
        kept = page.ask("events")
        assert page.job("draw-audit", shown={"answer": kept["answer"]}, n=5000)["error"].startswith("“Frames to check”")
        monkeypatch.setattr(Files, "write", refuse)
        audit = draw(page, kept, n=5)
        answer_all(page, audit, lambda *_: [])
        assert not page.get("audit", audit=audit).value["isStored"]
        assert page.get("audit-estimate", audit=audit).value[0]["time"] == 0
    with visiting(yard) as page:
        assert b"could not be stored" in page.get("audit", audit=audit).content
