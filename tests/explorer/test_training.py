"""Predictions know which labels they were learned from, and which clips they are of."""

import numpy as np
import pytest

import scenes
from labelling import edit, listed
from slowsight.store.files import Files
from trained import label_visits
from visitor import new_id, visiting


def report(page, kept, **shown):
    return page.post("training-report", shown={"answer": kept["answer"], **shown}).value


def test_predictions_are_out_of_date_until_a_change_is_undone(yard):
    label_visits(yard)
    expected = yard.classify()
    with visiting(yard) as page:
        clip, kept = page.clip("visits"), page.ask("train")
        assert [band[:2] for band in page.lanes(clip)["predictions"]] == scenes.spans(expected.query("clip=='visits'"))
        assert report(page, kept)["changed"] == []
        page.mark(clip, 50, 60, "disc")  # These frames had that label already.
        assert report(page, kept)["changed"] == []
        page.mark(clip, 50, 60, "cross", change := new_id())
        assert report(page, kept)["changed"] == ["cross", "disc"]
        assert page.post("undo", change=change).status == 200
        assert report(page, kept)["changed"] == []
        label_visits(yard, [(0, 10, "bar")], "deeds")  # Another program adds one.
        assert report(page, kept)["changed"] == ["bar"]


def test_a_renamed_label_has_its_new_name_and_a_joined_one_is_a_change(yard):
    label_visits(yard)
    with visiting(yard) as page:
        kept = page.ask("train")
        edit(page, "disc", name="moon")
        renamed = report(page, kept)
        assert ([score["name"] for score in renamed["scores"]], renamed["changed"]) == (["cross", "moon", "empty"], [])
        for form in ("table", "summary"):
            content = page.export(kept, form).decode()
            assert "moon" in content
            assert "disc" not in content
        edit(page, "moon", name="cross")
        assert report(page, kept)["changed"] == ["cross", "disc"]


def test_a_guess_of_a_labels_absence_is_stored_under_the_present_name(yard):
    label_visits(yard, [(40, 90, "a"), (40, 200, "c")])
    with visiting(yard) as page:
        kept = page.ask("train")
        edit(page, "a", name="b")
        assert {score["name"] for score in report(page, kept)["scores"]} == {"b", "not b", "c", "not c"}
        page.mark(page.clip("later"), 0, 10, "not a", spare=True)
        assert listed(page, "ranges") == {"b": (1,), "c": (1,), "not b": (1,)}


def test_a_report_after_a_key_reads_the_labels_of_that_clip_alone(yard, monkeypatch):
    label_visits(yard)
    label_visits(yard, [(0, 10, "Empty")], "deeds")  # Letter case is no change.
    with visiting(yard) as page:
        clip, kept = page.clip("later"), page.ask("train")
        assert report(page, kept)["changed"] == []
        folders, read_folder = [], Files.read_folder
        monkeypatch.setattr(Files, "read_folder", lambda *given: folders.append(given[1]) or read_folder(*given))
        (footage,) = page.mark(clip, 0, 10, "disc").value["footage"]
        assert page.post("training-report", shown={"answer": kept["answer"]}, as_held=True).value["changed"] == ["disc"]
    assert {folder for folder in folders if folder.startswith("annotations")} == {f"annotations/{footage}"}


def test_times_and_questions_are_of_the_shown_clips(yard):
    label_visits(yard)
    later = yard.classify().query("clip == 'later'")
    with visiting(yard) as page:
        clip = page.clip("later")
        shown = report(page, page.ask("train"), clips=[clip["id"]])
    seconds = (later.end - later.start).groupby(later.label).sum()
    assert {score["label"]: score["seconds"] for score in shown["scores"]} == pytest.approx(seconds.to_dict())
    assert {bout["clip"] for bout in shown["toLabel"]} == {clip["id"]}
    assert not any("layer" in words or "encoder" in words for words in shown["features"])


def test_a_kept_classifier_is_for_all_clips_and_knows_its_own_labels(yard):
    label_visits(yard)
    with visiting(yard) as page:
        clip = page.clip("later")
        scope = {"clips": [clip["id"]], "filter": "later"}
        page.ask("train", keep="looks", scope=scope)
        about = page.about("predictions")
        assert (about["examined"], about["filter"], about["options"]["classifier"]) == (None, "", "looks")
        assert "tick “Replace”" in page.job("train", keep="looks")["error"]
        assert report(page, page.ask("apply-kept", classifier="looks"))["changed"] == []
        page.mark(clip, 0, 10, "empty")
        assert report(page, page.ask("apply-kept", classifier="looks", scope=scope))["changed"] == ["empty"]
        assert page.about("predictions")["examined"] == [clip["id"]]


def test_errors_and_notes_are_in_the_words_of_the_page(yard):
    with visiting(yard) as page:
        assert page.job("train")["error"].startswith("Nothing is labelled yet.")
        label_visits(yard)
        assert page.job("train", shortest="soon")["error"].startswith("“Shortest stretch”")
        assert page.job("train")["warnings"] == []


def test_an_encoder_serves_as_features(yard):
    label_visits(yard)
    yard.encode("pixels", lambda frames: np.reshape(frames, (len(frames), -1))[:, ::37].astype(float))
    with visiting(yard) as page:
        assert report(page, page.ask("train", by="pixels"))["features"] == ["the network pixels"]
