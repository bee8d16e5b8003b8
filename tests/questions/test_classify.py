"""Learning from a few labelled ranges, and keeping what was learned."""

import shutil

import numpy as np
import pandas as pd
import pytest

import slowsight
from arenas import filmed, wandering
from damage import harm
from footage import cli, cli_json, snapshot
from scenes import DEEDS, LATER_VISITS, VISITS, by_frame, covers, near, recording, visited
from slowsight import SettingsError
from slowsight.questions.classify import kept, training
from slowsight.store import classifiers
from slowsight.store.records import ClipRecord
from visitor import where

WHO = [
    (45, 80, "disc"),
    (265, 295, "disc"),
    (150, 190, "cross"),
    (305, 345, "cross"),
    (0, 30, "nobody"),
    (210, 250, "nobody"),
]


def table(rows, clip="visits"):
    return pd.DataFrame(rows, columns=["start_frame", "stop_frame", "label"]).assign(clip=clip)


def test_labels_carry_over_to_other_footage(yard):
    found = yard.classify(table(WHO), within="later")
    assert covers(found, 0, 400)
    assert near(someone := found[found.label != "nobody"], LATER_VISITS)
    assert someone.label.tolist() == [label for *_, label in LATER_VISITS]
    assert found.confidence.between(0.6, 1).all()
    rows = pd.DataFrame(found.attrs["accuracy"])
    assert rows.label.tolist() == ["cross", "disc", "nobody"]
    assert rows.seconds.tolist() == pytest.approx([5.2, 2.8, 8], abs=0.3)
    assert (rows.accuracy.isna().all(), found.attrs["untested"]) == (True, 1)


def test_a_figure_from_one_clip_is_given_only_for_that_clip(yard, tmp_path):
    table(WHO).to_csv(tmp_path / "labels.csv", index=False)
    said = cli(
        "classify",
        tmp_path / "labels.csv",
        "--keep-as",
        "who",
        "--html",
        tmp_path / "page.html",
        "--store",
        where(yard),
    )
    for text in (said.stdout, (tmp_path / "page.html").read_text()):
        assert "2 clips without labels are untested" in text
    assert "%" not in said.stdout
    own = pd.DataFrame(yard.predictions(within="visits").attrs["accuracy"])
    assert (own.accuracy > 0.95).all()
    assert set(own.held_out) == {"ranges"}
    assert {row["accuracy"] for row in yard.predictions(within="later").attrs["accuracy"]} == {None}


def test_accuracy_is_on_other_animals_where_the_labels_allow_it(yard):
    labels = pd.concat([table(WHO), table([*LATER_VISITS, (110, 150, "nobody")], "later")])
    found = yard.classify(labels, by="appearance")
    assert [(row["held_out"], row["accuracy"] > 0.9) for row in found.attrs["accuracy"]] == [("clips", True)] * 3
    yard.add_metadata(pd.DataFrame({"clip": ["visits", "later"], "animal": "one"}))
    assert yard.classify(labels, by="appearance").attrs["untested"] == 1


def test_footage_that_fits_no_label_is_doubted_and_can_be_left_without_one(yard):
    yard.run({"stranger": visited([(40, 100, "disc"), (150, 220, "bar")], 300, seed=3)}, fps=25, report=False)
    known, unknown = yard.classify(table(WHO), within=["stranger#50-90", "stranger#160-210"]).confidence
    assert unknown < 0.2 < 0.8 < known
    found = yard.classify(table(WHO), within="stranger", min_confidence=0.5)
    assert found.label.tolist() == ["nobody", "disc", "nobody", "", "nobody"]
    assert near(found[found.label == ""], [(150, 220)])
    with pytest.raises(SettingsError, match="between 0 and 1"):
        yard.classify(table(WHO), min_confidence=50)


def test_motion_is_chosen_where_only_it_tells(yard):
    rows = [(start + 3, stop - 3, act) for start, stop, act, *_ in DEEDS if act in ("up", "down")]
    found = yard.classify(table(rows, "deeds"), within="deeds")
    assert "motion" in found.attrs["learned_from"]
    assert min(row["accuracy"] for row in found.attrs["accuracy"]) > 0.9
    by_appearance = yard.classify(table(rows, "deeds"), within="deeds", by="appearance")
    assert max(row["accuracy"] for row in by_appearance.attrs["accuracy"]) < 0.9


def test_a_direction_can_be_learned(yard):
    acts = [(30 * n, 30 * n + 30, ("left", "right")[n % 2]) for n in range(12)]
    yard.run({"to and fro": recording(360, acts)}, fps=25, report=False)
    found = yard.classify(table(acts[:8], "to and fro"), within="to and fro#240-")
    assert near(found, acts[8:])
    assert found.label.tolist() == ["left", "right"] * 2


def test_labels_that_mean_nothing_score_chance(yard):
    yard.run({"dull": recording(1200)}, fps=25, report=False)
    labels = np.random.default_rng(0).permutation(["a", "b"] * 20)
    found = yard.classify(
        table([(30 * n, 30 * n + 25, label) for n, label in enumerate(labels)], "dull"), within="dull"
    )
    assert np.mean([row["accuracy"] for row in found.attrs["accuracy"]]) < 0.65
    assert found.confidence.median() < 0.8


def test_a_single_label_is_learned_against_the_rest(yard):
    found = yard.classify(table(WHO[:2]), within="visits")
    assert set(found.label) == {"disc", "other"}
    assert near(found[found.label == "disc"], [(40, 90), (260, 300), (420, 520)])


def test_what_to_label_next_is_not_labelled_yet(yard):
    found = yard.classify(table(WHO))
    assert 3 <= len(wanted := pd.DataFrame(found.attrs["to_label"])) <= 10
    assert (wanted["clip"][:2] == "deeds").all()  # Nothing like it was labelled.
    assert "later" in set(wanted["clip"])
    labelled = {frame for start, stop, _ in WHO for frame in range(start, stop)}
    assert all(
        labelled.isdisjoint(range(r.start_frame, r.stop_frame)) for r in wanted.itertuples() if r.clip == "visits"
    )


def test_labels_that_overlap_at_a_border_or_everywhere_still_exclude_each_other(yard, caplog):
    found = yard.classify(table([*WHO, (35, 48, "nobody")]), within="later")
    assert "3 frames are not learned from, such as visits#45 (disc, nobody)" in caplog.text
    assert covers(found, 0, 400)
    discs = [visit for visit in VISITS if visit[2] == "disc"]
    found = yard.classify(table([(0, 600, "day"), *discs]), within="later")
    assert near(found[found.label == "disc"], LATER_VISITS[1:2])


def test_behaviours_that_overlap_are_each_predicted_and_kept(yard):
    someone = [(start, stop, "someone") for start, stop, _ in VISITS]
    discs = [visit for visit in VISITS if visit[2] == "disc"]
    found = yard.classify(table(someone + discs), within="later", keep_as="both")
    assert near(found[found.label == "someone"], LATER_VISITS)
    assert near(found[found.label == "disc"], LATER_VISITS[1:2])
    for name, bouts in found.groupby("behaviour"):
        assert set(bouts.label) == {name, f"not {name}"}
        assert covers(bouts, 0, 400)
    pd.testing.assert_frame_equal(yard.predictions(), found)
    seconds = yard.summarise(found, None).set_index("label").seconds
    assert seconds[["someone", "disc"]].tolist() == pytest.approx([8, 2.8], abs=0.4)


def test_one_range_of_each_is_learned_but_not_scored(yard, caplog):
    found = yard.classify(table(WHO[::2]), within="later")
    assert found.label[1::2].tolist() == ["cross", "disc", "cross"]
    assert [row["accuracy"] for row in found.attrs["accuracy"]] == [None] * 3
    assert "One range is too few" in caplog.text


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (table([]), "too few labels: the table has no rows"),
        (table([(50, 51, "disc")]), "too few labels: 1 frame of 'disc'"),
        (table([(0, 600, "all")]), "leaves nothing to tell it from"),
        (table(WHO, "absent"), "No row of the table names stored frames"),
        (table([(90, 40, "disc")]), "before its start"),
        (table([(n, n + 1, f"label {n}") for n in range(101)]), "at most 100 labels"),
    ],
)
def test_labels_that_cannot_be_learned(labels, words, yard):
    with pytest.raises(SettingsError, match=words):
        yard.classify(labels)


def test_a_track_gives_speed_and_a_lost_subject_gets_no_label(yard):
    speeds = np.repeat([0.2, 1.6] * 5, 40)
    angles = np.cumsum(speeds) / 30
    places = 64 + 48j + 30 * np.exp(1j * angles)
    frames = filmed(np.column_stack([places.real, places.imag, angles + np.pi / 2])[:, None])
    frames[330:350] = np.median(frames[::10], axis=0)
    yard.run({"mouse": frames}, fps=25, follow=1, report=False)
    rows = [(40 * n + 5, 40 * n + 35, ("walk", "run")[n % 2]) for n in range(4)]
    found = yard.classify(table(rows, "mouse:0"), within="mouse", by="motion")
    assert "the track's speed and turning" in found.attrs["learned_from"]
    expected = np.where(speeds > 1, "run", "walk")
    expected[330:350] = ""
    assert (by_frame(found, "label") == expected).mean() > 0.93
    states = yard.states(2, within="mouse")
    assert states[states.state < 0][["start_frame", "stop_frame"]].values.tolist() == [[330, 350]]
    assert yard.summarise(states, None).seconds.sum() == pytest.approx(380 / 25)
    for by in ("appearance", "motion"):
        hits = yard.search("mouse:0#300-320", k=500, by=by, all_frames=True, within="mouse")
        assert len(hits)
        assert not hits.frame.between(330, 349).any()


def test_a_subjects_two_sides_are_alike_unless_the_labels_tell_them_apart(yard):
    poses = wandering(0, 360)
    sides = np.repeat([0, 1, 0, 1, 0, -1, 0, -1, 0, 1, 0, -1], 30)
    wings = (
        poses
        + np.stack([-5 * np.sin(poses[..., 2]), 5 * np.cos(poses[..., 2]), 1.3 + 0 * poses[..., 2]], 2)
        * sides[:, None, None]
    )
    wings[sides == 0] = np.nan
    frames = filmed(np.concatenate([wings, poses], axis=1), levels=[110, 220], lengths=[14, 20])
    yard.run({"fly": frames}, fps=25, follow=1, refit=True, report=False)
    rows = [(30 * n + 15, 30 * n + 16, ("in", "out")[n % 2]) for n in range(5)]
    assert (
        by_frame(yard.classify(table(rows, "fly:0"), within="fly"), "label") == np.where(sides, "out", "in")
    ).mean() > 0.9
    names = np.array(["in", "right", "left"])[sides]
    rows = [(30 * n + 5, 30 * n + 25, names[30 * n]) for n in range(9)]
    assert (by_frame(yard.classify(table(rows, "fly:0"), within="fly"), "label") == names).mean() > 0.97


def test_a_kept_classifier_labels_each_new_clip_once(yard, monkeypatch, tmp_path):
    first = yard.classify(table(WHO), within=["visits", "later"], keep_as="who")
    pd.testing.assert_frame_equal(first, yard.classify(table(WHO), within=["visits", "later"]))
    yard.classify(table(WHO), within="l*", keep_as="who", replace=True)
    new = {"last night": visited(LATER_VISITS, 400, seed=7), "another rig": recording(50)}
    assert [yard.run(new, fps=25, report=False)["counts"]["classified"] for _ in range(2)] == [1, 0]
    monkeypatch.setattr(kept.covering, "cover", None)
    found = yard.predictions()
    assert set(found["clip"]) == {"last night", "later"}
    assert near(found[(found["clip"] == "last night") & (found.label != "nobody")], LATER_VISITS)
    assert yard.status()["classifiers"] == [{"name": "who", "labels": ["cross", "disc", "nobody"], "within": ["l*"]}]
    assert (yard.verify()["damaged"], yard.prune()["items"]) == ([], [])
    assert len(cli_json("predictions", "who", "--store", tmp_path / "lab")["bouts"]) == len(found)


@pytest.mark.slow
def test_a_kept_classifier_outlasts_a_refit_a_new_reading_and_damage(yard, tmp_path, caplog):
    def is_right():
        found = yard.predictions("who", within="later")
        return near(found[found.label != "nobody"], LATER_VISITS)

    yard.classify(table(WHO), keep_as="who")
    harm(min(tmp_path.glob("lab/predictions/*/*/*/bouts.json")), "cut short")
    assert len(yard.predictions().groupby("clip")) == 3
    assert [item["kind"] for item in yard.verify(repair=True)["damaged"]] == ["predictions"]
    assert yard.run(report=False)["counts"]["classified"] == 1
    yard.ingest({"visits": yard.frames("visits").values}, fps=24)
    assert yard.run(refit=True, seed=1, pairs=1000, report=False)["counts"]["classified"] == 3
    yard.prune()
    assert is_right()
    assert len(list(tmp_path.glob("lab/predictions/*"))) == 1

    yard.remove("visits")
    assert is_right()
    yard.run(refit=True, seed=2, report=False)
    assert is_right()
    assert "Removed the classifier" in cli("remove", "--classifier", "who", "--store", tmp_path / "lab").stdout
    assert not list(tmp_path.glob("lab/predictions/*"))
    assert not yard.status()["classifiers"]
    with pytest.raises(SettingsError, match="keeps no classifier"):
        yard.predictions("who")


def test_the_predictions_for_a_range_cover_it_and_no_more(yard):
    yard.classify(table(WHO), keep_as="who", within="later")
    assert covers(yard.predictions(within="later#100-250"), 100, 250)


def test_a_kept_classifier_is_replaced_only_when_that_is_asked_for(yard):
    yard.classify(table(WHO), keep_as="who")
    before = snapshot(where(yard) + "/classifiers")
    with pytest.raises(SettingsError, match="already keeps a classifier 'who'"):
        yard.classify(table(WHO[:2]), keep_as="who", within="later")
    assert snapshot(where(yard) + "/classifiers") == before
    yard.classify(table(WHO[:2]), keep_as="who", within="later", replace=True)
    assert set(yard.predictions(within="visits").label) == {"disc", "other"}
    with pytest.raises(SettingsError, match="Did you mean 'who'"):
        yard.predictions("whom")


def test_bouts_read_back_as_labels(yard, tmp_path):
    table(WHO).to_csv(tmp_path / "labels.csv", index=False)
    line = ("--within", "later", "--store", tmp_path / "lab")
    (tmp_path / "bouts.csv").write_text(cli("classify", tmp_path / "labels.csv", *line, "--csv").stdout)
    again = pd.DataFrame(cli_json("classify", "--labels", tmp_path / "bouts.csv", *line)["bouts"])
    assert (by_frame(again, "label") == by_frame(pd.read_csv(tmp_path / "bouts.csv"), "label")).mean() > 0.98
    assert "Most worth labelling next" in cli("classify", tmp_path / "labels.csv", *line).stdout
    assert "This store has no labels" in cli("classify", *line, status=2).stderr


@pytest.mark.slow
def test_every_question_gives_the_same_on_worker_processes(yard, tmp_path):
    questions = [
        lambda store: store.events(),
        lambda store: store.states(3),
        lambda store: store.classify(table(WHO), keep_as="who"),
        lambda store: store.search("deeds#40-70", by="motion"),
        lambda store: store.search("visits#50-70"),
    ]
    other = slowsight.open(shutil.copytree(tmp_path / "lab", tmp_path / "copy"), engine="local", workers=2)
    for ask in questions:
        pd.testing.assert_frame_equal(ask(other), ask(yard), atol=1e-3)


def test_a_classifier_for_clips_without_tracks_learns_from_none_after_a_refit(lab, monkeypatch):
    lab.classify(pd.DataFrame({"clip": ["clip0.mkv", "clip1.mkv"], "label": ["a", "b"]}), keep_as="kept")
    record = classifiers.read((corpus := lab._corpus(None)).storage, "kept")
    monkeypatch.setattr(ClipRecord, "has_track", True)
    same = training.Training(kept.trained_in(record), None)
    monkeypatch.setattr(kept, "train", lambda *given: pytest.fail("it took tracks") if given[4] else same)
    earlier = record.model_copy(update={"model": "earlier"})
    assert kept.for_model(corpus, earlier, corpus.model_id, [], None).model == corpus.model_id


def test_a_kept_classifier_outlasts_its_footage_and_never_learns_from_what_takes_the_name(yard):
    def labels_of(clip):
        return yard.predictions("who", within=clip)[["start_frame", "stop_frame", "label"]].values.tolist()

    yard.classify(table(WHO), keep_as="who")
    before, model, frames = labels_of("later"), yard.model.id, yard.frames("visits").values
    said = cli("remove", "visits", "--dry-run", "--store", where(yard)).stdout
    assert "The classifier who learned from 6 labels on visits, and goes on working" in said
    assert yard.remove("visits")["classifiers"] == [{"name": "who", "clips": ["visits"], "labels": 6, "model": model}]

    other = {"visits": np.roll(frames, 105, axis=0), "copy of later": yard.frames("later").values}
    record = yard.run(other, fps=25, refit=True, seed=1, pairs=1000, report=False)
    assert (record["counts"]["classified"], yard.prune()["models"]) == (2, [])
    assert labels_of("later") == labels_of("copy of later") == before
    assert yard.run(report=False)["counts"]["classified"] == 0

    assert yard.run({"back": frames}, fps=25, report=False)["counts"]["classified"] == 5
    assert yard.prune()["models"] == [model]
    assert yard.verify()["damaged"] == []


@pytest.mark.parametrize("part", ["top", "fine", "motion"])
def test_a_classifier_labels_new_clips_with_a_model_that_is_no_longer_current(part, lab, videos, clips, monkeypatch):
    monkeypatch.setattr(training, "_candidates", lambda *_: [training.PartChoice((part,))])
    lab.classify(pd.DataFrame({"clip": ["clip0.mkv", "clip1.mkv"], "label": ["a", "b"]}), keep_as="kept")
    expected = lab.predictions(within="clip2.mkv").drop(columns="clip")
    lab.remove("clip0.mkv")
    lab.run({"new": clips[2]}, fps=25, refit=True, seed=1, report=False)
    pd.testing.assert_frame_equal(lab.predictions(within="new").drop(columns="clip"), expected, atol=1e-3)


def test_a_classifier_is_stored_only_if_it_works_and_a_broken_one_ends_no_run(lab, clips, monkeypatch):
    labels = pd.DataFrame({"clip": ["clip0.mkv", "clip1.mkv"], "label": ["a", "b"]})
    lab.classify(labels, keep_as="endless", shortest=1e30)
    assert lab.run({"new": clips[4]}, report=False)["counts"]["classified"] == 1

    monkeypatch.setattr(kept.covering, "cover", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        lab.classify(labels, keep_as="broken")
    assert [each["name"] for each in lab.status()["classifiers"]] == ["endless"]
    record = lab.run({"newer": clips[5]}, report=False)
    assert record["outcome"] == "done"
    assert "The classifier 'endless' was not applied" in record["warnings"][-1]
