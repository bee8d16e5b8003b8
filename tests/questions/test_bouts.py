"""Hits as bouts: ranges, motion, and the scale of the footage that is searched."""

import numpy as np
import pandas as pd
import pytest

from footage import cli, snapshot
from scenes import DEEDS, VISITS, near, recording, spans
from slowsight import SettingsError
from slowsight.corpus.ranges import FrameRange
from slowsight.questions.search import measures, scan
from slowsight.questions.search.by_mean import ByMean
from slowsight.questions.search.hits import Profile, occurrences
from slowsight.questions.search.windows import Windows
from slowsight.store.storage import Storage

DISCS = [visit for visit in VISITS if visit[2] == "disc"]


def doing(*acts):
    return [deed for deed in DEEDS if deed[2] in acts]


def test_a_frame_finds_itself_and_then_each_other_occurrence(yard):
    hits = yard.search("visits#280", within="visits")
    assert hits.frame[0] == 280
    assert hits.similarity[0] == 1
    assert near(hits[:3], DISCS, slack=0)
    assert (hits.similarity[3:] < hits.similarity[2] - 0.1).all()
    np.testing.assert_allclose(hits[["start", "end"]], np.array(spans(hits)) / 25)


def test_a_frame_finds_itself_among_exact_copies(yard):
    yard.run({"still": recording(60, noise=0)}, fps=25, report=False)
    for more in ({}, {"all_frames": True}, {"by": "motion"}):
        for frame in (0, 33, 59):
            assert yard.search(f"still#{frame}", k=2, **more).iloc[0, 1:3].tolist() == ["still", frame]


@pytest.mark.parametrize("query", ["visits#270-290", "visits@10.8-11.6", "visits@0:10.8 – 0:11.6", "visits#255-300"])
def test_a_range_leaves_out_its_own_occurrence(query, yard):
    assert near(yard.search(query, k=2, within="visits"), DISCS[::2], slack=8)
    every = yard.search(query, k=1000, within="visits", all_frames=True)
    assert len(every) > 100
    assert not ((every.start_frame < 290) & (every.stop_frame > 270)).any()


@pytest.mark.parametrize(
    ("query", "acts"),
    [("#40-70", ["up"]), ("#180-210", ["down"]), ("#110-140", ["left", "right"]), ("#250-280", ["bounce"])],
)
def test_motion_ignores_who_and_left_or_right_but_not_backwards(query, acts, yard):
    assert near(yard.search(f"deeds{query}", k=2, by="motion"), doing(*acts)[1:], slack=6)


def test_by_motion_a_frame_stands_for_the_second_around_it(yard):
    hits = yard.search("deeds#55", k=3, by="motion")
    assert hits.frame[0] == 55
    assert near(hits, doing("up"), slack=6)


def test_a_clip_at_another_rate_is_matched_by_time(yard):
    acts = [(50, 110, "down"), (200, 260, "up"), (350, 410, "right")]
    yard.run({"fast": recording(460, acts)}, fps=50, report=False)
    assert near(yard.search("deeds#40-70", k=1, by="motion", within="fast"), acts[1:2], slack=12)


@pytest.mark.parametrize("by", ["appearance", "motion"])
@pytest.mark.parametrize("query", ["deeds#250-253", "deeds#40-75", "deeds#0-"])
def test_blocks_do_not_change_the_hits(query, by, yard, monkeypatch):
    whole = yard.search(query, k=3, by=by)
    monkeypatch.setattr(scan, "_TASK_FRAMES", 101)
    monkeypatch.setattr(measures, "BLOCK_FRAMES", 97)
    pd.testing.assert_frame_equal(yard.search(query, k=3, by=by).iloc[:, :5], whole.iloc[:, :5], atol=1e-3)


def test_within_takes_names_globs_and_ranges(yard):
    def searched(within):
        hits = yard.search("visits#0", k=9999, all_frames=True, within=within)
        return hits.groupby("clip").frame.agg(["min", "max", "size"]).reset_index().values.tolist()

    assert searched("l*") == [["later", 0, 399, 400]]
    assert searched(["visits#10-20", "visits#15-30", "deeds@1-2"]) == [["deeds", 25, 49, 25], ["visits", 10, 29, 20]]
    assert searched("later@15-") == [["later", 375, 399, 25]]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"query": "visits@5-3"}, "is reversed"),
        ({"query": "visits#7-7"}, "is empty"),
        ({"query": "visits#590-601"}, "frames 0 to 599"),
        ({"query": "visits@20-40"}, "past the end of visits"),
        ({"within": "vists"}, "matches no clip. Did you mean 'visits'"),
        ({"within": "x*"}, "matches no clip"),
        ({"within": []}, "names, globs and ranges"),
        ({"within": "later@9-2"}, "is reversed"),
        ({"by": "colour"}, "appearance or motion"),
        ({"query": np.zeros((32, 32), np.uint8), "by": "motion"}, "not a picture"),
        ({"query": "photo.png", "by": "motion"}, "not a picture"),
    ],
)
def test_bad_searches(given, words, yard):
    with pytest.raises(SettingsError, match=words):
        yard.search(**{"query": "visits#0"} | given)


def test_compare_takes_no_range(yard, tmp_path):
    assert (
        "one frame on each side"
        in cli("compare", "visits#0-9", "later#0", "--store", tmp_path / "lab", status=2).stderr
    )


def test_a_question_never_waits_and_stores_features_only_if_it_can(yard, tmp_path):
    def ask():
        return yard.search("deeds#40-70", by="motion"), yard.events(), yard.states(3)

    with Storage(tmp_path / "lab").writing():
        busy = ask()
    assert not (tmp_path / "lab/sketches").exists()
    for one, other in zip(ask(), busy, strict=True):
        pd.testing.assert_frame_equal(one, other, atol=0.01)
    assert len(list(tmp_path.glob("lab/sketches/*/*"))) == 3
    before = snapshot(tmp_path / "lab")
    ask()
    assert snapshot(tmp_path / "lab") == before
    assert (yard.verify()["damaged"], yard.prune()["items"]) == ([], [])


@pytest.mark.parametrize(("odd", "bouts"), [([], [(40, 60)]), ([55], [(40, 60)]), ([54, 55], [(40, 54), (56, 60)])])
def test_one_odd_frame_does_not_end_a_bout_but_two_do(odd, bouts, lab):
    distances = np.ones(80)
    distances[40:60] = 0.01 + np.arange(20) / 1e4
    distances[odd] = 1
    profile = Profile(Windows(FrameRange.whole(lab._corpus(None).clips[0])), distances)
    assert [(hit.start, hit.stop) for hit in occurrences(profile, 0, 0.5, 9, None)] == bouts


@pytest.mark.parametrize("length", [2, 23, 37, 500])
def test_windows_have_the_means_of_their_found_frames_alone_or_in_a_batch(length, lab):
    corpus = lab._corpus(None)
    clips = [clip.model_copy(update={"reading": clip.reading.updated(missing=[[20, 25]])}) for clip in corpus.clips]
    ranges = [
        FrameRange(clip, start, stop) for clip, start, stop in zip(clips, (0, 3, 9, 1), (80, 71, 40, 78), strict=True)
    ]
    measure = ByMean(corpus.embedding(ranges[0])[7:8], length, 0)
    for frames, (least, batched) in zip(ranges, measure.of_short_ranges(corpus, ranges), strict=True):
        windows, codes, found = measure.windows(frames), corpus.embedding(frames), frames.found()
        size, step = windows.length, windows.step
        np.testing.assert_allclose(batched, measure.distances(corpus, windows), atol=1e-6)
        assert least == batched.min() < np.inf
        for place, distance in enumerate(batched[0]):
            own = slice(place * step, place * step + size)
            if not found[min(own.start + size // 2, len(frames) - 1)] or found[own].mean() < 0.5:
                assert distance == np.inf
            else:
                mean = codes[own][found[own]].mean(axis=0)
                assert distance == pytest.approx(np.square(mean - measure.vectors).sum(), abs=1e-5)
