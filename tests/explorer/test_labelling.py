"""What each key may replace, what it reports, and reviewing the labelled ranges."""

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st

from footage import numbered, write_video
from labelling import change, edit, frames, listed, table
from slowsight.annotations import editing
from slowsight.annotations.marks import Mark
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.store import labels
from slowsight.store.files import Files
from slowsight.store.storage import Storage
from visitor import labelled, new_id, visiting, where


@pytest.fixture
def page(lab):
    with visiting(lab) as visitor:
        yield visitor


def whole_state(page, clip):
    """Return a state that covers all of one clip, as the page names it."""
    return {"answer": page.ask("states", n=1)["answer"], "clips": [clip["id"]], "where": {"state": [0]}}


def selection(clip, start, stop, **more):
    return {"clip": clip["id"], "version": clip["version"], "start": start, "stop": stop, **more}


def test_a_state_takes_the_labels_of_states_and_spares_those_made_by_hand(lab, page):
    state = whole_state(page, clip := page.clip())
    page.mark(clip, 10, 20, "mine")
    page.mark(clip, 30, 40, "rest")
    first = change(page, "mark-shown", shown=state, label="rest")
    assert [frames(first[part]) for part in ("gained", "lost", "spared")] == [{"rest": 60}, {}, {"mine": 10}]
    assert labelled(lab) == [[0, 10, "rest"], [10, 20, "mine"], [20, 80, "rest"]]
    page.mark(clip, 50, 55, "rest")
    by_hand = [[10, 20, "mine"], [30, 40, "rest"], [50, 55, "rest"]]

    second = change(page, "mark-shown", shown=state, label="walk")
    assert (frames(second["lost"]), frames(second["spared"])) == ({"rest": 55}, {"mine": 10, "rest": 15})
    assert [row for row in labelled(lab) if row[2] != "walk"] == by_hand
    assert change(page, "mark-shown", shown=state, label="walk")["gained"] == []
    assert frames(change(page, "mark-shown", shown=state, label=None)["lost"]) == {"walk": 55}
    assert labelled(lab) == by_hand
    change(page, "mark-shown", shown=state, label="walk", spare=False)
    assert labelled(lab) == [[0, 80, "walk"]]


def test_any_series_of_hands_and_states_gives_the_frames_of_a_plain_array(lab):
    corpus = Corpus(Storage(where(lab)))
    clip = corpus.clips[0]
    edges = st.sets(st.integers(0, 20), min_size=2, max_size=2).map(sorted)
    steps = st.tuples(edges, st.sampled_from(["a", "b", ""]), st.sampled_from(["hand", "guess", "state"]))

    @hypothesis.settings(max_examples=20)
    @hypothesis.given(st.lists(steps, max_size=7))
    def check(changes):
        names, by_hand = np.full(20, ""), np.zeros(20, bool)
        for (start, stop), label, how in changes:
            spared, span = "none" if how == "hand" else "by hand", FrameRange(clip, start, stop)
            if label:
                mark = Mark(span, label, *corpus.clock(clip).seconds(start, stop), from_state=how == "state")
                (made,) = editing.add(corpus, new_id(), [mark], overlap=False, spared=spared)
            else:
                (made,) = editing.clear(corpus, new_id(), [span], spared=spared)
            free = np.isin(np.arange(20), range(start, stop)) & ((how == "hand") | ~by_hand)
            assert sum(len(mark.frames) for mark in made.lost) == np.sum(free & (names != label) & (names != ""))
            names[free], by_hand[free] = label, bool(label) and how != "state"
            stored = np.full(20, "")
            for first, after, name in labelled(lab):
                assert set(stored[first:after]) == {""}
                stored[first:after] = name
            assert stored.tolist() == names.tolist()
        editing.clear(corpus, new_id(), [FrameRange.whole(clip)])
        labels.erase_if_empty(corpus.storage, labels.footage_id(clip))

    check()


def test_a_label_is_still_known_to_come_from_a_state_when_its_clip_is_read_again(store, tmp_path):
    store.ingest(video := write_video(tmp_path / "a.mkv", numbered(100)), size=16)
    corpus = Corpus(Storage(where(store)))
    editing.add(corpus, new_id(), [Mark(FrameRange(corpus.clips[0], 0, 50), "a", 0, 2, from_state=True)], False)
    store.add_labels(table(("a.mkv", 50, 100, "a")))
    store.ingest(video, size=16, fps=5)
    with visiting(store) as page:
        page.mark(page.clip(), 0, 20, "b", spare=True)
    assert labelled(store) == [[0, 10, "b"], [10, 20, "a"]]


def test_a_guess_never_replaces_a_correction_and_a_key_says_what_it_replaced(lab, page):
    page.mark(clip := page.clip(), 10, 20, "corrected")
    guess = page.mark(clip, 10, 20, "guessed", spare=True).value
    assert (guess["footage"], guess["gained"], frames(guess["spared"])) == ([], [], {"corrected": 10})
    many = change(page, "mark", marks=[selection(clip, 0, 12), selection(clip, 18, 30)], label="b")
    assert many["lost"] == [
        {"label": "corrected", "ranges": 2, "frames": 4, "seconds": pytest.approx(0.16), "untimed": 0}
    ]


def test_a_change_that_is_sent_again_reports_the_same(page):
    page.mark(clip := page.clip(), 0, 30, "a")
    first = page.mark(clip, 10, 20, "b", again := new_id()).value
    assert page.mark(clip, 10, 20, "b", again).value == first


def test_a_state_whose_answer_has_gone_is_refused_unless_it_was_saved(lab, page):
    state = whole_state(page, page.clip())
    saved = change(page, "mark-shown", shown=state, label="a")
    with visiting(lab) as restarted:
        refusal = restarted.post("mark-shown", change=new_id(), shown=state, label="b")
        assert (refusal.status, b"Find the states again" in refusal.content) == (400, True)
        again = restarted.post("mark-shown", change=saved["undo"]["change"], shown=state, label="a").value
        assert again["footage"] == saved["footage"]
        assert restarted.post("undo", **saved["undo"]).status == 200
        assert b"undone already" in restarted.post("undo", **saved["undo"]).content
    assert labelled(lab) == []


def test_relabelling_a_range_touches_no_other_label_or_animal(lab, page):
    rows = table(("clip0.mkv", 0, 30, "a"), ("clip0.mkv", 10, 40, "b"), ("clip0.mkv", 0, 30, "a"))
    lab.add_labels(rows.assign(subject=["left", "left", "right"]))
    clip = page.clip("clip0.mkv")
    change(page, "relabel", marks=[selection(clip, 0, 30, label="a", subject="left")], label="c")
    change(page, "relabel", marks=[selection(clip, 10, 40, label="b", subject="left")], label=None)
    stale = change(page, "relabel", marks=[selection(clip, 0, 30, label="a", subject="left")], label="d")
    assert stale["footage"] == []
    assert sorted(lab.labels()[["subject", "label", "stop_frame"]].values.tolist()) == [
        ["left", "c", 30],
        ["right", "a", 30],
    ]


def test_the_list_of_ranges_is_kept_until_a_label_changes_and_is_counted_by_clip(lab, page):
    assert page.post("range-totals", shown={"answer": page.post("list-ranges").value["id"]}).value == []
    lab.add_labels(table(("clip0.mkv", 0, 25, "a"), ("clip1.mkv", 0, 50, "a"), ("clip1.mkv", 60, 70, "b")))
    answer = page.post("list-ranges").value
    assert page.post("list-ranges").value["id"] == answer["id"]
    shown = {"answer": answer["id"], "clips": [page.clip("clip1.mkv")["id"]]}
    totals = page.post("range-totals", shown=shown).value
    assert [(total["ranges"], total["seconds"]) for total in totals] == [(1, 2), (1, pytest.approx(0.4))]
    edit(page, "b", name="c")
    assert page.post("list-ranges").value["options"] == {"revision": page.get("label-list").value["revision"]}
    assert page.post("list-ranges").value["id"] != answer["id"]


def test_an_export_of_an_earlier_list_has_its_ranges_as_they_are_now(lab, page):
    def now(**shown):
        rows = page.post("rows", shown=page.post("ranges-now", shown={"answer": answer, **shown}).value).value["rows"]
        return sorted((row["start_frame"], row["label"]) for row in rows)

    lab.add_labels(table(("clip0.mkv", 0, 25, "a"), ("clip0.mkv", 10, 30, "b"), ("clip0.mkv", 40, 45, "a")))
    answer = page.post("list-ranges").value["id"]
    row = next(row["row"] for row in page.post("rows", shown={"answer": answer}).value["rows"] if row["start"] == 0)
    clip = page.clip("clip0.mkv")
    first = {"clip": clip["id"], "version": clip["version"], "start": 0, "stop": 25, "label": "a"}
    change(page, "relabel", marks=[first], label="c")
    edit(page, "a", name="d")
    assert now() == [(0, "c"), (10, "b"), (40, "d")]
    assert now(where={"label": ["a"]}) == [(40, "d")]
    assert now(where={"label": ["a"]}, rows=[row]) == [(0, "c")]


def test_a_key_reads_the_labels_of_its_own_clip_alone(lab, page, monkeypatch):
    lab.add_labels(table(*((f"clip{number}.mkv", 0, 5, "a") for number in range(4))))
    assert listed(page, "ranges") == {"a": (4,)}
    clip, folders, names = page.clip(), [], Files.names
    monkeypatch.setattr(Files, "names", lambda files, folder: folders.append(folder) or names(files, folder))
    (footage,) = page.mark(clip, 10, 20, "a").value["footage"]
    assert listed(page, "ranges", as_held=True) == {"a": (5,)}
    page.get("clip-labels", clip=clip["id"])
    assert {folder for folder in folders if folder.startswith("annotations")} == {f"annotations/{footage}"}
    lab.add_labels(table(("clip3.mkv", 30, 35, "a")))
    assert listed(page, "ranges") == {"a": (6,)}
