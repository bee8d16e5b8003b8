"""Labels are the user's own work, and nothing but `remove` may take them."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import IncompleteRead
from pathlib import Path

import hypothesis
import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

import scenes
import slowsight
from damage import full_disk
from footage import SMALL, cli, cli_json, numbered, numbers_in, snapshot, spawn, write_video
from labelling import edit, listed, table
from slowsight import SettingsError
from slowsight.store.storage import Storage
from visitor import Visitor, labelled, new_id, visiting, where

KILLED = Path(__file__).parents[1] / "killed.py"


@pytest.fixture
def page(lab):
    with visiting(lab) as visitor:
        yield visitor


def test_any_series_of_changes_gives_the_frames_of_a_plain_array_and_can_be_undone(lab, page):
    clip, edges = page.clip(), st.sets(st.integers(0, 80), min_size=2, max_size=2).map(sorted)

    def stored():
        frames = {label: np.zeros(80, int) for label in "ab"}
        for start, stop, label in page.get("clip-labels", clip=clip["id"]).value:
            frames[label][start:stop] += 1
        return {label: own.tolist() for label, own in frames.items()}

    @hypothesis.settings(max_examples=15)
    @hypothesis.given(st.lists(st.tuples(edges, st.sampled_from(["a", "b", None]), st.booleans()), max_size=6))
    def check(changes):
        frames, history = {label: np.zeros(80, int) for label in "ab"}, []
        for (start, stop), label, overlap in changes:
            history.append((change := new_id(), stored()))
            assert page.mark(clip, start, stop, label, change, overlap=overlap).status == 200
            for name, own in frames.items():
                if name == label or not (overlap and label):
                    own[start:stop] = name == label
            assert stored() == {label: own.tolist() for label, own in frames.items()}
        for change, before in reversed(history):
            assert page.post("undo", change=change).status == 200
            assert stored() == before

    check()
    assert lab.verify()["damaged"] == []


def test_a_save_that_is_sent_again_does_not_undo_a_later_one(lab, page):
    page.mark(clip := page.clip(), 10, 30, "rest", first := new_id())
    page.mark(clip, 20, 40, "walk")
    assert page.mark(clip, 10, 30, "rest", first).status == 200
    assert labelled(lab) == [[10, 20, "rest"], [20, 40, "walk"]]


def test_a_label_has_one_spelling_and_can_be_renamed_into_another(lab, page):
    for start, label in ((0, "Rest"), (20, " rest "), (40, "sleep")):
        page.mark(page.clip(), start, start + 5, label)
    assert [label for *_, label in labelled(lab)] == ["Rest", "Rest", "sleep"]
    edit(page, "REST", name="sleep")
    assert listed(page, "ranges", "frames") == {"sleep": (3, 15)}


def test_labels_that_overlap_become_one_when_they_get_one_name(lab, page):
    lab.add_labels(table(("clip0.mkv", 0, 30, "a"), ("clip0.mkv", 20, 50, "b"), ("clip0.mkv", 50, 60, "a")))
    edit(page, "a", name="b")
    assert labelled(lab) == [[0, 60, "b"]]


@pytest.mark.parametrize(("label", "overlap", "undone"), [("a", False, False), ("b", False, False), ("b", True, True)])
def test_an_undo_never_takes_what_another_tab_has_saved(label, overlap, undone, lab, page):
    page.mark(clip := page.clip(), 0, 70, "a", first := new_id())
    page.mark(clip, 10, 20, label, overlap=overlap)
    before, reply = labelled(lab), page.post("undo", change=first)
    assert (b"changed elsewhere" not in reply.content) == undone
    assert labelled(lab) == ([[10, 20, "b"]] if undone else before)


def test_two_servers_at_once_lose_nothing(lab, page):
    with visiting(slowsight.open(where(lab))) as other, ThreadPoolExecutor(4) as pool:
        clip = page.clip()
        saved = pool.map(lambda n: (page, other)[n % 2].mark(clip, 4 * n, 4 * n + 3, f"l{n % 3}").status, range(20))
        assert set(saved) == {200}
    assert labelled(lab) == [[4 * n, 4 * n + 3, f"l{n % 3}"] for n in range(20)]


def test_they_outlast_a_run_that_holds_the_lock_a_refit_and_a_prune(lab, page, videos):
    with Storage(where(lab)).writing():
        assert page.mark(page.clip(), 5, 9, "kept").status == 200
    lab.run(videos, refit=True, size=16, report=False, **SMALL | {"seed": 1})
    assert lab.prune()["items"]
    assert lab.verify(repair=True)["damaged"] == []
    assert labelled(lab) == [[5, 9, "kept"]]


def test_they_stay_on_their_footage_when_it_is_read_at_other_rates(store, tmp_path):
    def shown():
        numbers = numbers_in(store.frames("a.mkv").values)
        return [numbers[start:stop] for start, stop, _ in labelled(store)]

    store.ingest(video := write_video(tmp_path / "a.mkv", numbered(100)), size=16)
    store.add_labels(table(("a.mkv", 20, 41, "long"), ("a.mkv", 62, 63, "brief"), ("a.mkv", 90, 100, "last")))
    with visiting(store) as page:
        stale = page.clip()
        store.ingest(video, size=16, fps=5)
        assert shown() == [[20, 25, 30, 35, 40], [60], [90, 95]]
        assert b"has been read again" in page.mark(stale, 1, 2, "late").content
    store.ingest(video, size=16, fps=25)
    assert shown() == [list(range(20, 41)), [62], list(range(90, 100))]


def test_labels_past_the_end_of_a_shortened_source_come_back_with_it(store, tmp_path, caplog):
    store.ingest(video := write_video(tmp_path / "a.mkv", numbered(100)), size=16)
    store.add_labels(table(("a.mkv", 5, 9, "early"), ("a.mkv", 80, 90, "late")))
    store.ingest(write_video(video, numbered(50)), size=16)
    assert labelled(store) == [[5, 9, "early"]]
    assert "Kept apart, and not used" in caplog.text
    store.ingest(write_video(video, numbered(120)), size=16)
    assert labelled(store) == [[5, 9, "early"], [80, 90, "late"]]


@pytest.mark.parametrize(("frames", "fps"), [(100, 5), (50, None)])
def test_an_edit_to_a_thinned_or_shortened_clip_leaves_the_other_ends_as_they_were(frames, fps, store, tmp_path):
    store.ingest(video := write_video(tmp_path / "a.mkv", numbered(100)), size=16)
    store.add_labels(table(("a.mkv", 12, 83, "a")))
    store.ingest(write_video(video, numbered(frames)), size=16, fps=fps)
    with visiting(store) as page:
        page.mark(page.clip(), *((6, 7) if fps else (30, 35)), None)
    store.ingest(write_video(video, numbered(100)), size=16, fps=25)
    assert labelled(store) == [[12, 30, "a"], [35, 83, "a"]]


def test_on_frames_without_times_they_keep_their_numbers(store, tmp_path):
    np.save(source := tmp_path / "a.npy", numbered(100))
    store.ingest(source, size=16)
    store.add_labels(table(("a.npy", 3, 8, "a")))
    np.save(source, numbered(101))
    store.ingest(source, size=16, fps=10)
    assert labelled(store) == [[3, 8, "a"]]


@pytest.mark.parametrize(
    ("name", "first"), [("a.mkv", {}), ("a.mkv", {"fps": 5}), ("a.npy", {}), ("a.npy", {"fps": 8})]
)
def test_they_stay_on_their_frames_when_rate_changes_the_clock(name, first, store, tmp_path):
    def shown():
        return [numbers_in(store.frames(name)[a:b, ..., 0]) for a, b, _ in labelled(store)]

    np.save(tmp_path / "a.npy", numbered(100))
    write_video(tmp_path / "a.mkv", numbered(100))
    store.ingest(tmp_path / name, size=16, **first)
    store.add_labels(table((name, *((4, 8) if first.get("fps") == 5 else (20, 40)), "a")))
    store.ingest(tmp_path / name, rate=1000, fps=100)
    assert shown() == [[20, 30]]
    store.add_labels(table((name, 6, 8, "b")))
    store.ingest(tmp_path / name, rate=0.5)
    assert shown() == [list(range(20, 40)), list(range(60, 80))]


def test_a_backup_from_another_rate_is_not_put_on_other_footage(store, tmp_path):
    store.ingest(video := write_video(tmp_path / "a.mkv", numbered(100)), size=16)
    backup = store.add_labels(table(("a.mkv", 15, 19, "a")))
    (other := slowsight.open(tmp_path / "other")).ingest(video, size=16, fps=5)
    with pytest.raises(SettingsError, match=r"start is 0.6, but start_frame is 15, which is at 3 s in a.mkv"):
        other.add_labels(backup)
    other.add_labels(backup.drop(columns=["start_frame", "stop_frame"]))
    assert labelled(other) == [[3, 4, "a"]]


def test_remove_says_which_it_takes(lab):
    lab.add_labels(table(("clip0.mkv", 25, 50, "going"), ("clip1.mkv", 0, 5, "staying")))
    line = ("remove", "clip0.mkv", "--store", where(lab))
    assert "going" in cli(*line, "--dry-run").stdout
    assert len(lab.labels()) == 2
    assert cli_json(*line)["labels"] == [{"clip": "clip0.mkv", "start": 1.0, "end": 2.0, "label": "going"}]
    assert labelled(lab) == [[0, 5, "staying"]]


def test_classify_and_evaluate_use_them_as_they_would_a_file(yard):
    with pytest.raises(SettingsError, match="This store has no labels"):
        yard.classify()
    given = table(*(("visits", *visit) for visit in scenes.VISITS))
    assert len(yard.add_labels(given)) == len(yard.add_labels(given)) == len(given)
    options = {"by": "appearance", "within": "later"}
    pd.testing.assert_frame_equal(yard.classify(**options), yard.classify(given, **options))
    assert cli_json("evaluate", "--store", where(yard)) == yard.evaluate(given)


def test_the_command_adds_lists_and_gives_a_table_that_it_reads_again(lab, tmp_path):
    (file := tmp_path / "labels.csv").write_text("Clip;Start;End;Label\nclip1.mkv;0,4;1,0;=1+1\n")
    line = ("labels", "--store", where(lab))
    assert "There are no labels" in cli(*line).stdout
    (row,) = cli_json(*line, "--add", file)["bouts"]
    assert (row["start_frame"], row["label"]) == (10, "=1+1")
    file.write_text(cli(*line, "--csv").stdout)
    assert cli_json(*line, "--add", file)["bouts"] == [row]
    assert cli_json(*line, "--within", "clip1.mkv#12-14")["bouts"][0]["stop_frame"] == 14


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"label": " "}, "from 1 to 100 characters"),
        ({"label": "x" * 101}, "from 1 to 100 characters"),
        ({"label": "\ud800"}, "half of a character"),
        ({"stop": 81}, "has the frames 0 to 79"),
        ({"start": -1}, "has the frames 0 to 79"),
        ({"change": "../../records/pointer"}, "should match pattern"),
    ],
)
def test_a_bad_change_is_refused_and_writes_nothing(change, words, lab, page):
    before = snapshot(where(lab))
    reply = page.mark(page.clip(), **{"start": 0, "stop": 5, "label": "a"} | change)
    assert (reply.status, snapshot(where(lab))) == (400, before)
    assert words in reply.content.decode()


def test_a_save_that_fails_says_why_and_can_be_sent_again(lab, page):
    clip, change = page.clip(), new_id()
    with full_disk():
        reply = page.mark(clip, 0, 5, "a", change)
    assert reply.status == 500
    assert b"No space left" in reply.content
    assert page.mark(clip, 0, 5, "a", change).status == 200
    assert labelled(lab) == [[0, 5, "a"]]


def test_a_damaged_change_costs_only_itself_and_is_never_deleted(lab, page, caplog):
    page.mark(page.clip(), 0, 5, "a", change := new_id())
    page.mark(page.clip(), 9, 12, "b")
    (file := next(Path(where(lab)).rglob(f"{change}.json"))).write_text("{")
    assert labelled(lab) == [[9, 12, "b"]]
    assert "are damaged" in caplog.text
    assert change in str(lab.verify(repair=True)["damaged"])
    said = cli("verify", "--repair", "--store", where(lab), status=1).stdout
    assert "No run can rebuild labels" in said
    assert "rebuilds" not in said
    lab.prune()
    assert file.exists()


@pytest.mark.slow
@pytest.mark.parametrize("point", [1, 2, 3, 4, 6, "at any time"])
def test_a_killed_server_keeps_every_label_that_it_confirmed(point, lab):
    line = ("explore", "--port", 0, "--store", where(lab))
    with spawn(point if isinstance(point, int) else 10**9, "kill", *line, program=[KILLED]) as server:
        page, confirmed = Visitor(server.stdout.readline()), []
        clip, changes = page.clip(), [new_id() for _ in range(40)]
        with pytest.raises((ConnectionError, IncompleteRead)):  # noqa: PT012
            for number, change in enumerate(changes):
                if number == 5:
                    threading.Timer(0.003, os.kill, (server.pid, signal.SIGKILL)).start()
                assert page.mark(clip, 2 * number, 2 * number + 1, "a", change).status == 200
                confirmed.append([2 * number, 2 * number + 1, "a"])
    assert server.returncode == -signal.SIGKILL
    unconfirmed = [2 * len(confirmed), 2 * len(confirmed) + 1, "a"]
    assert labelled(lab) in (confirmed, [*confirmed, unconfirmed])
    assert lab.verify()["damaged"] == []
    with visiting(lab) as page:
        assert page.mark(clip, *unconfirmed, changes[len(confirmed)]).status == 200
    assert labelled(lab) == [*confirmed, unconfirmed]
