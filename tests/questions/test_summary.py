"""Time budgets, and the picture of a table of bouts."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from PIL import Image

import scenes
from footage import cli, cli_json
from slowsight import SettingsError

BOUTS = pd.DataFrame(
    [(0, 50, "rest"), (50, 275, "walk"), (275, 276, "rest"), (276, 600, "walk")],
    columns=["start_frame", "stop_frame", "label"],
).assign(clip="visits")


def test_seconds_are_split_among_bins_and_a_bout_counts_where_it_starts(yard):
    found = yard.summarise(BOUTS, "10s")
    assert list(found) == ["clip", "start", "end", "label", "seconds", "observed", "bouts", "mean_length"]
    assert found.iloc[:, 1:].fillna(-1).values.tolist() == [
        [0, 10, "rest", 2, 10, 1, 2],
        [0, 10, "walk", 8, 10, 1, 9],
        [10, 20, "rest", 0.04, 10, 1, 0.04],
        [10, 20, "walk", 9.96, 10, 1, 12.96],
        [20, 24, "rest", 0, 4, 0, -1],
        [20, 24, "walk", 4, 4, 0, -1],
    ]
    assert yard.summarise(BOUTS, None)[["seconds", "bouts"]].values.tolist() == [[2.04, 2], [21.96, 2]]


@pytest.mark.parametrize("every", [12, "12", "12 S", "0:12", "0.2min", "0,2 minutes", "0h0m12s", timedelta(seconds=12)])
def test_every_way_to_give_a_bin(every, yard):
    assert yard.summarise(BOUTS, every).end.unique().tolist() == [12, 24]


@pytest.mark.parametrize(
    ("every", "words"),
    [(0, "length of time"), ("-5s", "length"), ("5 parsecs", "length"), (1e-6, "limit"), (1e-320, "limit")],
)
def test_bins_that_cannot_be(every, words, yard):
    with pytest.raises(SettingsError, match=words):
        yard.summarise(BOUTS, every)


def test_any_table_of_bouts_or_labels(yard, tmp_path):
    states = yard.states(3, within="visits@5-15")
    found = yard.summarise(states, 5)
    assert (found.start.unique().tolist(), found.state.unique().tolist()) == ([5, 10], [0, 1, 2])
    assert found.groupby("start").seconds.sum().tolist() == pytest.approx([5, 5])
    (tmp_path / "states.csv").write_text(states.to_csv(sep=";"))
    printed = cli_json("summarise", tmp_path / "states.csv", "--every", "5s", "--store", tmp_path / "lab")
    pd.testing.assert_frame_equal(pd.DataFrame(printed), found, check_dtype=False)

    assert yard.summarise(yard.events(within="later"))[["label", "bouts"]].values.tolist() == [["event", 3]]
    assert yard.summarise(yard.search("visits#50", k=3, within="visits"))["query"].tolist() == ["visits#50"]
    overlapping = pd.DataFrame({"clip": "later", "start": [1, 2, 2], "end": [3, 4, 3], "label": ["a", "a", "b"]})
    assert yard.summarise(overlapping)[["seconds", "bouts"]].values.tolist() == [[3, 1], [1, 1]]
    with pytest.raises(SettingsError, match="matches no clip"):
        yard.summarise(BOUTS.assign(clip="absent"))


def test_uneven_times_and_the_time_of_day(store):
    times = np.datetime64("2026-03-01T23:59:58") + np.array([0, 1, 2, 6, 7]) * np.timedelta64(1, "s")
    store.ingest({"lapse": xr.DataArray(np.zeros((5, 8, 8), np.uint8), {"time": times}, ("time", "y", "x"))}, size=8)
    found = store.summarise(pd.DataFrame({"clip": ["lapse"], "start_frame": 2, "stop_frame": 5}), 5)
    assert found["seconds"].tolist() == [3, 3]
    assert [clock.isoformat() for clock in found["clock"]] == ["2026-03-01T23:59:58", "2026-03-02T00:00:03"]


def test_the_picture_shows_each_label_for_its_share_of_the_time(yard, tmp_path):
    yard.timeline(BOUTS, tmp_path / "a.png")
    pixels = np.asarray(Image.open(tmp_path / "a.png").convert("RGB"))
    rest, walk = (
        (np.abs(pixels - np.array(colour)) < 4).all(axis=2).sum(axis=1) for colour in ((27, 108, 168), (217, 130, 43))
    )
    assert rest[walk.argmax()] / walk.max() == pytest.approx(51 / 549, rel=0.1)


def test_names_stay_text_and_edited_tables_still_show(yard, tmp_path):
    hostile = BOUTS.assign(label=["<script>x</script>", r"$\nonsense$"] * 2)
    hostile.to_csv(tmp_path / "b.csv")
    cli("timeline", tmp_path / "b.csv", "--path", tmp_path / "a.html", "--store", tmp_path / "lab")
    assert "&lt;script&gt;" in (page := (tmp_path / "a.html").read_text())
    assert "<script>" not in page
    events = yard.events()
    assert events._repr_html_().count("<img") == 1 + len(events)
    assert events[events["clip"] == "later"]._repr_html_().count("<img") == 4
    for edited in (events[["score"]], events.describe(), events.assign(clip="gone"), events.T):
        assert "<table" in edited._repr_html_()
    pd.concat([events, yard.states(2), yard.states(3)]).to_parquet(tmp_path / "all.parquet")


def test_every_sums_up_a_questions_own_bouts(yard, tmp_path):
    line = ("events", "--within", "visits", "--store", tmp_path / "lab", "--every")
    expected = yard.summarise(yard.events(within="visits"), "5s")
    assert [row["seconds"] for row in cli_json(*line, "5s")] == expected.seconds.tolist()
    assert cli(*line, "clip", "--csv").stdout.startswith("clip,start,end,label,seconds")
    assert "length of time" in cli(*line, "often", status=2).stderr


def budget(table):
    return table[["clip", "seconds", "observed"]].round(6).values.tolist()


def test_zero_means_looked_at_and_not_found(yard, tmp_path):
    yard.run({"quiet": scenes.recording(200, seed=5)}, fps=25, report=False)
    events = yard.events()
    assert budget(yard.summarise(events, None))[2] == ["quiet", 0, 8]
    assert budget(yard.summarise(yard.events(within="quiet"), None)) == [["quiet", 0, 8]]
    assert yard.summarise(events[events.score > 1e9], None).seconds.tolist() == [0, 0, 0, 0]
    assert yard.summarise(events[events["clip"] == "later"], None)["clip"].tolist() == ["later", "quiet"]

    part = yard.summarise(yard.events(within="vis*@0-7"), 5)
    assert part[["start", "observed"]].values.tolist() == [[0, 5], [5, 2]]
    store = ("--store", tmp_path / "lab")
    for within, expected in (((), yard.summarise(events, 5)), (("--within", "visits@0-7"), part)):
        (tmp_path / "events.csv").write_text(cli("events", *within, "--csv", *store).stdout)
        pd.testing.assert_frame_equal(yard.summarise(tmp_path / "events.csv", 5), expected)


def test_a_label_that_a_filter_leaves_keeps_its_zeros(yard):
    labels = [("visits", 1.6, 3.6, "disc"), ("visits", 0, 1.4, "empty"), ("visits", 5.6, 8, "cross")]
    labels = pd.DataFrame(labels, columns=["clip", "start", "end", "label"])
    bouts = yard.classify(labels, within=["visits", "later@0-1"], by="appearance")
    found = yard.summarise(bouts[bouts.label == "disc"], None)
    assert found.label.tolist() == ["disc", "disc"]
    assert budget(found)[0] == ["later", 0, 1]


def test_a_persons_labels_speak_only_for_the_clips_that_they_name(yard):
    labels = pd.DataFrame({"clip": "later", "start": [1, 2.5], "end": [2.5, 4], "label": "groom"})
    assert yard.summarise(labels, None)[["clip", "seconds", "bouts"]].values.tolist() == [["later", 3, 1]]
    assert budget(yard.summarise(labels, None, within=["later@2-", "visits"])) == [["later", 2, 14], ["visits", 0, 24]]


def test_two_subjects_on_one_clip_have_a_budget_each(yard, tmp_path):
    labels = pd.DataFrame({"clip": "later", "subject": ["A", "B"], "start": [0, 4], "end": [8, 14], "label": "walk"})
    assert yard.summarise(labels)[["subject", "seconds", "bouts"]].values.tolist() == [["A", 8, 1], ["B", 10, 1]]
    assert yard.timeline(labels, tmp_path / "two.png").subject.tolist() == ["A", "B"]


def test_frames_without_times_are_not_seconds(store, tmp_path):
    store.ingest({"stack": np.zeros((200, 8, 8), np.uint8)}, size=8)
    labels = pd.DataFrame({"clip": ["stack"], "start_frame": 20, "stop_frame": 50, "label": "a"})
    found = store.summarise(labels)
    assert found[["frames", "observed_frames", "bouts"]].values.tolist() == [[30, 200, 1]]
    assert found[["seconds", "observed", "mean_length"]].isna().all(axis=None)


def test_an_empty_file_of_events_within_some_footage_speaks_for_none(yard, tmp_path, caplog):
    path = tmp_path / "events.csv"
    path.write_text(cli("events", "--within", "visits@0-1", "--csv", "--store", tmp_path / "lab").stdout)
    with caplog.at_level("INFO", "slowsight"):
        assert yard.summarise(path, None).empty
    assert "give --within" in caplog.text
    assert budget(yard.summarise(path, None, within="visits@0-1")) == [["visits", 0, 1]]


def test_concatenated_bouts_speak_for_what_their_parts_looked_at(yard):
    parts = [yard.events(within="later@0-1"), yard.events(within="visits@0-7")]
    apart = [row for part in parts for row in budget(yard.summarise(part, None))]
    assert budget(yard.summarise(pd.concat(parts), None)) == apart
    events = yard.events()
    by_clip = [events[events["clip"] == name] for name in ("later", "visits")]
    assert yard.summarise(pd.concat(by_clip), None)["clip"].tolist() == ["later", "visits"]


def test_a_filter_by_label_keeps_the_zeros_of_clips_that_are_one_bout(lab):
    labels = pd.DataFrame({"clip": ["clip0.mkv", "clip1.mkv"], "label": ["a", "b"]})
    bouts = lab.classify(labels, within=labels["clip"].tolist(), shortest="1h")
    assert budget(lab.summarise(bouts[bouts.label == "a"], None)) == [["clip0.mkv", 3.2, 3.2], ["clip1.mkv", 0, 3.2]]
