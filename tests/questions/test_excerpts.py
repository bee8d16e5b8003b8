"""`locate` and `overlaps`, on footage whose origin is known."""

import io
import shutil
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage

import slowsight
from blobs import filmed
from footage import cli, cli_json, write_video
from slowsight import FootageError, SettingsError
from slowsight.corpus.corpus import Corpus
from slowsight.questions.excerpts import (
    candidates,
    locate,
    lookup,
    narrowing,
    overlaps,
    query_video,
    ratio_test,
    sliding,
    voting,
)
from slowsight.questions.excerpts.pieces import Piece
from slowsight.questions.excerpts.relighting import relit
from slowsight.questions.excerpts.warps import GRID, Warp
from slowsight.questions.search import neighbours

BLACK = np.zeros((30, 64, 64), np.uint8)


CLIPS = {"hall": filmed(0, 0, 400), "hall again": filmed(0, 1, 200), "stairs": filmed(1, 0, 200)}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("excerpts") / "lab"
    slowsight.open(folder).run(CLIPS, size=32, fps=25, pairs=2000, holdout=0, report=False)
    return folder


@pytest.fixture
def archive(original, store, tmp_path):
    shutil.copytree(original, tmp_path / "lab")
    return store


@pytest.fixture
def with_backgrounds(store):
    """An index tells scenes apart only by a model that keeps their backgrounds."""
    store.run(CLIPS, size=32, fps=25, preset="video", pairs=2000, holdout=0, report=False)
    return store


def tune(monkeypatch, module, rule, **values):
    monkeypatch.setattr(module, rule, replace(getattr(module, rule), **values))


def resized(frames, size, box=None):
    return np.stack([np.asarray(Image.fromarray(each).resize(size, box=box)) for each in frames])


def captioned(frames):
    frames = frames.copy()
    frames[:30, 54:62, 8:56:2], frames[30:, 54:62, 9:56:3] = 255, 0
    return frames


EDITS = {
    "cropped": lambda frames: resized(frames, (96, 96), (12, 3, 62, 50)),
    "re-lit and blurred": lambda frames: (30 + 200 * (ndimage.gaussian_filter(frames, (0, 1, 1)) / 255) ** 1.5).astype(
        "u1"
    ),
    "captioned": captioned,
    "between bars": lambda frames: np.pad(resized(frames, (40, 64)), ((0, 0), (0, 0), (36, 36))),
    "mirrored": lambda frames: frames[:, :, ::-1],
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_excerpt_is_placed(edit, archive, tmp_path):
    found = archive.locate(write_video(tmp_path / "query.mp4", EDITS[edit](CLIPS["hall"][210:270]), "libx264"))
    assert found[["clip", "speed", "mirrored"]].values.tolist() == [
        ["hall", pytest.approx(1, abs=0.03), edit == "mirrored"]
    ]
    np.testing.assert_allclose(found[["start_frame", "stop_frame"]], [[210, 270]], atol=2)
    np.testing.assert_allclose(found[["query_start", "query_end"]], [[0, 2.4]], atol=0.09)


@pytest.mark.parametrize(("step", "rate", "speed"), [(2, 25, 2), (0.5, 25, 0.5), (2.5, 10, 1), (0.5, 60, 1.2)])
def test_another_rate_or_speed(step, rate, speed, archive):
    found = archive.locate(CLIPS["stairs"][np.arange(50, 130, step).astype(int)], fps=rate)
    assert found[["clip", "speed"]].values.tolist() == [["stairs", pytest.approx(speed, rel=0.04)]]
    np.testing.assert_allclose(found[["start_frame", "stop_frame"]], [[50, 130]], atol=3)


def test_a_long_recording_of_one_scene_is_scanned_by_its_pixels(archive, monkeypatch):
    tune(monkeypatch, candidates, "CANDIDATES", scene_pixels=1 << 14, by_change=0, by_scene=0)
    assert archive.locate(EDITS["cropped"](CLIPS["hall"][210:270, :, ::-1])).start_frame.tolist() == [210]


@pytest.mark.parametrize(
    ("scores", "standing"),
    [
        ([0.97, 0.9, 0.89], [0.97]),
        ([0.97, 0.965, 0.9, 0.5], [0.97, 0.965]),
        ([0.96, 0.95, 0.94], []),
        ([0.99, 0.99, 0.99], [0.99, 0.99, 0.99]),
    ],
)
def test_a_moment_must_stand_out_from_its_rivals(scores, standing):
    assert [score for score in scores if score >= ratio_test.least_score(scores)] == standing


def passing(row, symmetric=False):
    """A blob that crosses a fixed scene along a row, and then the empty scene."""
    ground = ndimage.gaussian_filter(np.random.default_rng(4).normal(size=(64, 64)), 2.5)
    ground, (y, x) = ground + symmetric * ground[:, ::-1], np.indices((64, 64))
    blob = np.exp(-((y - row) ** 2 + (x - np.arange(-20, 100, 2)[:, None, None]) ** 2) / 60)
    return (100 + 20 * ground / ground.std() + 90 * blob).clip(0, 255).astype(np.uint8)


def test_one_of_many_like_events_is_found_and_no_other_in_its_place(archive, monkeypatch):
    tune(monkeypatch, candidates, "CANDIDATES", scene_pixels=1 << 14)
    rows = [29.6, 34.4, 29.7, 34.3, 32, 29.65, 34.35]
    archive.run({"gate": np.concatenate([passing(row) for row in rows])}, fps=25, report=False)
    query, others = passing(32)[5:47], ["gate#0-240", "gate#300-420"]
    assert archive.locate(query, within="gate").start_frame.tolist() == [245]
    assert archive.locate(query, within=others).empty
    monkeypatch.setattr(ratio_test, "least_score", lambda _: 0.0)
    assert not archive.locate(query, within=others).empty  # So it is the ratio test that rules them out.


def test_a_scene_that_is_its_own_mirror_image_is_scanned_both_ways_round(archive, monkeypatch):
    tune(monkeypatch, candidates, "CANDIDATES", scene_pixels=1 << 14)
    rows = [20, 26, 38, 44, 32, 14, 50]
    archive.run({"gate": np.concatenate([passing(row, True) for row in rows])}, fps=25, report=False)
    for way in (1, -1):
        found = archive.locate(passing(32, True)[5:47, :, ::way], within="gate")
        assert (found.start_frame.tolist(), found.mirrored.tolist()) == ([245], [way < 0])


def test_the_exact_scan_gives_the_correlation_at_the_best_speed():
    rng, offsets = np.random.default_rng(0), np.arange(-8, 9)
    stored = rng.normal(size=(200, 5)).astype(np.float32)
    there = stored[70 + 2 * offsets]
    query = there + rng.normal(0, 0.5, there.shape).astype(np.float32)
    (scores,), (speeds,) = sliding.correlations(query[None], offsets, stored, exact=True)
    expected = np.corrcoef(*((each - each.mean(axis=0)).ravel() for each in (query, there)))[0, 1]
    expected *= sliding.SLIDING.unusual_speed
    assert (scores.argmax(), speeds[70], scores[70]) == (70, 2, pytest.approx(expected, abs=1e-4))


def test_one_second_is_enough_even_at_the_ends(archive):
    for start in (0, 175):
        assert archive.locate(CLIPS["stairs"][start : start + 25]).start_frame.tolist() == [start]


@pytest.mark.parametrize("block", [1024, pytest.param(150, marks=pytest.mark.slow)])
def test_a_compilation_gives_a_row_for_each_piece(block, archive, monkeypatch):
    monkeypatch.setattr(query_video, "BLOCK_FRAMES", block)
    monkeypatch.setattr(candidates, "_CHUNK_FRAMES", block)
    parts = [BLACK, CLIPS["hall"][100:300], CLIPS["hall"][20:60], filmed(0, 7, 50), CLIPS["stairs"][60:110, :, ::-1]]
    found = archive.locate(np.concatenate(parts))
    assert found.score.is_monotonic_decreasing
    found = found.sort_values("query_start")
    assert found["clip"].tolist() == ["hall", "hall", "stairs"]
    expected = [[100, 300, 30, 230], [20, 60, 230, 270], [60, 110, 320, 370]]
    assert (found.query_start.values[1:] >= found.query_end.values[:-1]).all()
    np.testing.assert_allclose(found[["start_frame", "stop_frame", "query_start", "query_end"]], expected, atol=3)


def test_what_is_not_stored_gives_no_rows(archive, tmp_path):
    for query in (filmed(0, 9, 75), filmed(0, 8, 25), filmed(5, 0, 75), CLIPS["hall"][100:160][::-1]):
        assert archive.locate(query).empty
    assert archive.locate(CLIPS["hall"][300:360], within=["hall#0-250", "stairs"]).empty
    np.save(tmp_path / "other.npy", filmed(0, 9, 40))
    assert "No part of it was found" in cli("locate", tmp_path / "other.npy", "--store", tmp_path / "lab").stdout


@pytest.mark.parametrize("settings", [{"preset": "fixed-camera"}, {"resize": "pad", "colour": True}, {"fps": 5}])
@pytest.mark.slow
def test_stores_of_other_kinds(settings, store, tmp_path):
    wide = {name: resized(frames[:150], (96, 54)) for name, frames in CLIPS.items()}
    videos = [write_video(tmp_path / f"{name}.mkv", frames) for name, frames in wide.items()]
    store.run(videos, size=32, pairs=1000, holdout=0, report=False, **settings)
    found = store.locate(write_video(tmp_path / "query.mkv", wide["hall again"][50:125, 4:, 8:]))
    assert found[["clip", "start"]].values.tolist() == [["hall again.mkv", pytest.approx(2, abs=0.21)]]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        (CLIPS["hall"][:8], "too short: 8 frames"),
        (CLIPS["hall"][:1].repeat(50, axis=0), "never changes, so"),
        (BLACK, "never changes from black or flat"),
    ],
)
def test_queries_that_mark_no_moment(query, words, archive):
    with pytest.raises(FootageError, match=words):
        archive.locate(query)


def test_queries_that_cannot_be_read(archive, tmp_path):
    (tmp_path / "broken.mp4").write_text("no video")
    with pytest.raises(FootageError, match="cannot be used: it is not a video"):
        archive.locate(tmp_path / "broken.mp4")
    with pytest.raises(SettingsError, match="is not there"):
        archive.locate(tmp_path / "absent.mp4")


COPIES = {
    "a trailer": np.concatenate([BLACK, CLIPS["stairs"][100:170, :, ::-1], CLIPS["hall"][30:130]]),
    "longer": np.concatenate([BLACK, filmed(3, 0, 60), CLIPS["hall again"]]),
    "quick": CLIPS["hall"][200:360:2],
}
SHARED = [
    ("a trailer", 30, 100, "stairs", 100, 170),
    ("a trailer", 100, 200, "hall", 30, 130),
    ("hall", 200, 359, "quick", 0, 80),
    ("hall again", 0, 200, "longer", 90, 290),
]


def assert_shared(found, expected):
    assert found[["clip", "other"]].values.tolist() == [list(row[::3]) for row in expected]
    frames = found[["start_frame", "stop_frame", "other_start_frame", "other_stop_frame"]]
    np.testing.assert_allclose(frames, [[*row[1:3], *row[4:]] for row in expected], atol=3)


def test_overlaps_finds_each_shared_stretch_once_and_no_black(archive, tmp_path, monkeypatch):
    assert archive.overlaps().empty
    archive.run(COPIES, fps=25, report=False)
    line = ("overlaps", "--store", tmp_path / "lab")
    assert_shared(found := pd.read_csv(io.StringIO(cli(*line, "--csv").stdout)), SHARED)
    assert found.mirrored.tolist() == [True, False, False, False]
    np.testing.assert_allclose(found.speed, [1, 1, 0.5, 1], atol=0.03)
    assert_shared(
        pd.DataFrame(cli_json(*line, "--within", "hall#60-150")["bouts"]), [("hall", 60, 130, "a trailer", 130, 200)]
    )
    assert len(archive.overlaps(within=["hall#50-140", "a trailer#125-200"])) == 1
    for module, name, value in [
        (overlaps, "BLOCK_FRAMES", 90),
        (voting, "BLOCK_FRAMES", 90),
        (lookup, "_SLAB_FRAMES", 360),
        (lookup, "_TASK_ROWS", 100),
        (voting, "_TASK_FRAMES", 300),
    ]:
        monkeypatch.setattr(module, name, value)
    tune(monkeypatch, neighbours, "INVERTED_FILE", one_cell=9)
    tune(monkeypatch, lookup, "PARTS", keys=30)
    assert_shared(archive.overlaps(), SHARED)


def test_an_excerpt_is_found_though_its_votes_name_the_wrong_moment(archive, monkeypatch):
    votes = voting.votes
    monkeypatch.setattr(voting, "votes", lambda *given: (each.assign(other_frame=20) for each in votes(*given)))
    excerpts = {"a copy": CLIPS["hall"][300:375], "another take": filmed(0, 7, 75)}
    archive.run({name: EDITS["cropped"](frames) for name, frames in excerpts.items()}, fps=25, report=False)
    assert_shared(archive.overlaps(), [("a copy", 0, 75, "hall", 300, 375)])


def test_a_shared_black_lead_in_makes_no_duplicates(archive):
    archive.run({f"clip{n}": np.concatenate([BLACK, filmed(0, 20 + n, 60)]) for n in range(3)}, fps=25, report=False)
    assert archive.duplicates().empty


def test_the_shortlist_has_the_near_pairs_and_few_others():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(5000, 32)).astype(np.float32)
    blocks = list(neighbours.near_blocks(points, points[:500] + rng.normal(0, 0.2, (500, 32)).astype(np.float32)))
    assert sum(np.isin(some, others).sum() for some, others, _ in blocks) >= 495
    assert sum(distances.size for *_, distances in blocks) < 0.15 * 5000 * 500


@pytest.mark.slow
def test_on_worker_processes(archive, tmp_path):
    archive.run(COPIES, fps=25, report=False)
    other = slowsight.open(tmp_path / "lab", engine="local", workers=2)
    assert_shared(other.overlaps(), SHARED)
    assert set(other.locate(CLIPS["hall"][50:100])["clip"]) == {"hall", "a trailer"}


def test_a_guess_in_black_frames_has_no_curve_of_light():
    def side(cells):
        return SimpleNamespace(cells=lambda _: cells)

    query = np.random.default_rng(0).uniform(0, 255, (6, GRID, GRID))
    pair = SimpleNamespace(sides=lambda _: (side(query), side(0 * query)), matched=lambda *_: (None, None))
    piece = Piece(None, 0, 1, 0, 1, Warp(), Warp())
    assert relit(pair, piece) is piece


def test_an_index_passes_over_other_scenes(with_backgrounds, monkeypatch):
    archive = with_backgrounds
    archive.run({"copy": CLIPS["stairs"][40:160, :, ::-1]}, fps=25, index=True, report=False)
    archive.run({"unindexed": filmed(2, 0, 100)}, fps=25, report=False)
    # A view that matches nothing keeps its nearest clips too, and in so small a store those could be all.
    tune(monkeypatch, narrowing, "NARROWING", least_ranges=0)
    read, embedding = set(), Corpus.embedding
    monkeypatch.setattr(Corpus, "embedding", lambda *given: read.add(given[1].clip.name) or embedding(*given))
    excerpt = EDITS["mirrored"](CLIPS["stairs"][60:130])
    for ask in (partial(archive.locate, excerpt, fps=25), partial(archive.overlaps, within="copy")):
        read.clear()
        found = ask()
        assert {"stairs", "copy", "unindexed"} <= read < set(archive.clips)
        assert len(found)
        pd.testing.assert_frame_equal(found, ask(exact=True))
        assert read == set(archive.clips)
    # A crop is far even from its own scene, so its reach is measured from the nearest.
    tune(monkeypatch, narrowing, "NARROWING", least_ranges=1)
    ask = partial(archive.locate, EDITS["cropped"](CLIPS["stairs"][60:130]), fps=25)
    found = ask()
    assert set(found["clip"]) == {"stairs", "copy"}
    pd.testing.assert_frame_equal(found, ask(exact=True))


@pytest.mark.parametrize(("kept", "passes"), [({"hall again"}, 2), ({"hall", "hall again"}, 1)], ids=["few", "most"])
def test_an_excerpt_whose_scene_the_index_mistakes_is_still_placed(kept, passes, with_backgrounds, monkeypatch):
    archive = with_backgrounds
    archive.index()
    places, filters = {list(archive.clips).index(name) for name in kept}, []
    tune(monkeypatch, narrowing, "NARROWING", least_ranges=0)
    monkeypatch.setattr(narrowing, "in_reach", lambda *given: places)
    monkeypatch.setattr(
        locate, "SceneFilter", lambda exact: filters.append(narrowing.SceneFilter(exact)) or filters[-1]
    )
    ask = partial(archive.locate, CLIPS["stairs"][60:130], fps=25)
    found = ask()
    assert (list(found["clip"]), len(filters)) == (["stairs"], passes)
    pd.testing.assert_frame_equal(found, ask(exact=True))
