"""The index: the same answers from less reading, however the store has changed since it was built."""

import json
import sys

import numpy as np
import pandas as pd
import pytest

import slowsight
from damage import HARMS, harm
from footage import SMALL, cli, cli_json, drifting, small_config, snapshot, spawn, write_video
from slowsight import SettingsError
from slowsight.corpus import index as reading
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.threads import Threads
from slowsight.questions.search import refining, shortlist
from slowsight.questions.search.by_frame import ByFrame
from slowsight.stages import index
from slowsight.store.storage import Storage
from visitor import visiting

QUERY = "clip1.mkv#30"


@pytest.fixture(scope="module")
def original_hours(tmp_path_factory):
    """Three long recordings of many slow scenes, of which some come back, and one in which nothing changes."""
    rng, scenes = np.random.default_rng(0), [drifting(seed, 20) for seed in range(40)]

    def noisy(frames):
        return (frames + rng.normal(0, 1.5, frames.shape)).clip(0, 255).astype(np.uint8)

    def recording():
        return np.concatenate([np.repeat(scenes[n], rng.integers(10, 40), axis=0) for n in rng.integers(40, size=40)])

    clips = {f"hour{n}": noisy(recording()) for n in range(3)} | {
        "still": noisy(np.repeat(scenes[0][:1], 9000, axis=0))
    }
    store = slowsight.open(folder := tmp_path_factory.mktemp("index") / "lab")
    store.run(clips, size=16, fps=25, report=False, index=True, holdout=0, **SMALL)
    return folder


@pytest.fixture
def hours(original_hours):
    return slowsight.open(original_hours)


@pytest.fixture
def reads(monkeypatch):
    """How many embeddings were read, each time."""
    counts, embedding = [], Corpus.embedding

    def counted(*arguments, **keywords):
        counts.append(len(codes := embedding(*arguments, **keywords)))
        return codes

    monkeypatch.setattr(Corpus, "embedding", counted)
    return counts


def agrees(store, query=QUERY, **how):
    hits = store.search(query, **how)
    pd.testing.assert_frame_equal(hits, store.search(query, exact=True, **how), atol=1e-5)
    return hits


def parts(folder):
    return sorted(folder.glob("lab/index/*/*"))


def indexed(store):
    return [clip["name"] for clip in store.status()["clips"] if clip["indexed"]]


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"k": 1},
        {"all_frames": True},
        {"other_clips": True},
        {"within": "hour2"},
        {"within": ["hour0#1001-10001", "hour0#10003-10050", "hour0#10051-", "hour1#5-900"]},
    ],
    ids=str,
)
@pytest.mark.parametrize("query", ["hour1#7777", "hour1#3000-3060", ["hour0#5", "hour2#12345"]], ids=str)
def test_it_finds_the_hits_of_an_exact_search(query, how, hours):
    how = {"k": 4} | how
    hits, exact = hours.search(query, **how), hours.search(query, exact=True, **how)
    assert len(exact) >= how["k"]
    pd.testing.assert_frame_equal(hits.iloc[:, :5], exact.iloc[:, :5], atol=1e-5)
    # A clip's usual distance is estimated, so a stretch that lies right at a bout's limit may fall on either side.
    assert ((hits[["start", "end"]] - exact[["start", "end"]]).abs().max(axis=1) > 2).sum() <= (len(hits) > 1)


def test_it_reads_few_embeddings_and_an_exact_search_reads_all(hours, reads, monkeypatch):
    monkeypatch.setattr(refining, "_BLOCK_FRAMES", 128)
    hours.search("hour1#7777", k=3)
    few, total = sum(reads), sum(clip["frames"] for clip in hours.status()["clips"])
    reads.clear()
    hours.search("hour1#7777", k=3, exact=True)
    assert sum(reads) == total
    assert 0 < few < total / 4


def test_the_explorer_searches_it(hours, monkeypatch):
    searched, nearest = [], shortlist._nearest
    monkeypatch.setattr(shortlist, "_nearest", lambda **given: searched.append(given) or nearest(**given))
    with visiting(hours) as page:
        hits = page.rows(page.ask("search", clip=page.clip("hour1")["id"], start=7777, stop=7778, k=3))
    assert searched
    assert [hit["frame"] for hit in hits] == hours.search("hour1#7777", 3, exact=True).frame.tolist()


def test_one_long_scene_does_not_crowd_out_the_other_clips(hours, monkeypatch):
    monkeypatch.setattr(shortlist, "_RUNS_AT_ONCE", 4)
    corpus = hours._corpus(None)
    covered = reading.divide(corpus, list(map(FrameRange.whole, corpus.clips)))[0]
    (found,), _ = shortlist.shortlist(corpus, covered, hours.embeddings("still").values[:1], 9, Threads())
    assert found[0].indexed.frames.clip.name == "still"
    assert sorted(near.indexed.number for near in found) == [0, 1, 2, 3]


def test_runs_cover_every_frame_within_their_radii(hours):
    corpus = hours._corpus(None)
    ranges = [FrameRange(corpus.clip("hour1"), 1234, 15000), FrameRange.whole(corpus.clip("still"))]
    for home in reading.divide(corpus, ranges)[0][0]:
        runs, codes = home.runs(corpus.storage), corpus.embedding(home.frames)
        own = np.repeat(np.arange(len(runs.radii)), np.diff(runs.edges))
        assert (np.linalg.norm(codes - runs.centres[own], axis=1) <= runs.radii[own] + 1e-6).all()
        assert len(runs.radii) < len(codes) / 8
        assert runs.radii.max() < 0.5


def test_new_clips_are_found_before_they_are_indexed_and_old_parts_stay(lab, clips, tmp_path):
    assert lab.index()["counts"]["indexed"] == 4
    before = snapshot(tmp_path / "lab/index")
    lab.run({"new": clips[5]}, report=False)
    assert agrees(lab, clips[5][9], k=3)["clip"][0] == "new"
    assert "new" not in indexed(lab)
    assert [lab.index()["counts"]["indexed"] for _ in range(2)] == [1, 0]
    assert before.items() < snapshot(tmp_path / "lab/index").items()
    assert agrees(lab, clips[5][9], k=3)["clip"][0] == "new"


def test_a_replaced_clip_is_found_as_it_now_is(lab, clips, videos):
    lab.index()
    write_video(videos / "clip0.mkv", clips[5][:50])
    lab.run(videos, report=False)
    assert agrees(lab, clips[5][9], k=3).iloc[0, 1:3].tolist() == ["clip0.mkv", 9]
    corpus = lab._corpus(None)
    assert list(reading.divide(corpus, list(map(FrameRange.whole, corpus.clips)))[1]) == [0]
    assert (lab.index()["counts"]["indexed"], len(indexed(lab))) == (1, 4)


def test_removing_a_clip_deletes_only_the_part_that_holds_it(lab, clips, tmp_path):
    lab.index()
    first = parts(tmp_path)
    lab.run({"new": clips[5], "newer": clips[4]}, index=True, report=False)
    lab.remove("new")
    assert parts(tmp_path) == first
    assert agrees(lab, clips[4][9], k=3)["clip"][0] == "newer"
    assert lab.index()["counts"]["indexed"] == 1


def test_many_small_parts_are_joined(lab, clips, tmp_path, monkeypatch):
    monkeypatch.setattr(index, "_MOST_SMALL_PARTS", 3)
    counts = []
    for night in range(4):
        lab.run({f"night{night}": clips[5][night:]}, index=True, report=False)
        counts.append(len(parts(tmp_path)))
    assert (counts, indexed(lab)) == ([1, 2, 3, 1], lab.clips)
    agrees(lab)


def test_a_store_is_indexed_in_parts_of_bounded_size(lab, tmp_path, monkeypatch):
    for name, frames in {"_PART_FRAMES": 200, "_TASK_FRAMES": 50, "_BLOCK_FRAMES": 30}.items():
        monkeypatch.setattr(index, name, frames)
    lab.index()
    assert len(parts(tmp_path)) == 2
    agrees(lab, k=8)


@pytest.mark.parametrize("how", ["deleted", "cut short", "a bit flipped"])
@pytest.mark.parametrize("file", ["index/*/*/centres/c/0/0", "index/*/*/starts/c/0", "records/index/*/*.json"])
def test_damage_hides_nothing_and_is_rebuilt(file, how, lab, tmp_path, caplog):
    assert how in HARMS
    lab.index()
    expected = agrees(lab)
    harm(next((tmp_path / "lab").glob(file)), how)
    assert lab.search(QUERY, exact=True).equals(expected)
    assert agrees(lab).equals(expected)  # This process has kept the sound part.
    assert "cannot be read" not in caplog.text
    reading._load_cached.cache_clear()
    assert agrees(lab).equals(expected)
    assert ("cannot be read" in caplog.text) == file.startswith("index")
    assert len(lab.verify(repair=True)["damaged"]) == 1
    assert (lab.index()["counts"]["indexed"], lab.verify()["damaged"]) == (4, [])


def test_an_interrupted_build_leaves_nothing_that_counts(lab, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Storage, "commit", interrupt)
        with pytest.raises(KeyboardInterrupt):
            lab.index()
    assert (len(parts(tmp_path)), indexed(lab), lab.verify()["damaged"]) == (1, [], [])
    assert (lab.index()["counts"]["indexed"], len(parts(tmp_path))) == (4, 1)


def test_each_model_has_its_own_and_an_old_one_is_pruned(lab, tmp_path):
    lab.index()
    lab.run(refit=True, seed=1, report=False)
    assert indexed(lab) == []
    agrees(lab)
    assert "index" in {item["kind"] for item in lab.prune()["items"]}
    assert parts(tmp_path) == []


def test_the_commands(lab, videos, tmp_path):
    where = ("--store", tmp_path / "lab")
    assert (
        "Indexed 4 clips (320 frames)"
        in cli("run", videos, "--config", small_config(tmp_path, index=True), *where).stdout
    )
    assert "up to date" in cli("index", *where).stdout
    assert "4 embedded, 4 indexed" in cli("status", *where).stdout
    assert cli_json("search", QUERY, *where) == cli_json("search", QUERY, "--exact", *where)
    assert "true or false" in cli("run", "--config", small_config(tmp_path, index="maybe"), *where, status=2).stderr


def test_without_faiss_the_extra_is_named_and_searches_still_answer(lab, videos, monkeypatch, caplog):
    lab.index()
    monkeypatch.setitem(sys.modules, "faiss", None)
    for call in (lab.index, lambda: lab.run(videos, index=True), lambda: lab.plan(videos, index=True)):
        with pytest.raises(SettingsError, match=r"\.\[index\]"):
            call()
    agrees(lab)
    assert ".[index]" in caplog.text


@pytest.mark.parametrize("query", [QUERY, "clip0.mkv#10-60"])
def test_a_search_by_appearance_imports_nothing_slow(query, lab, tmp_path):
    slow = "{'av', 'faiss', 'matplotlib', 'numba', 'scipy', 'sklearn'}"
    code = f"import sys, slowsight; slowsight.open(sys.argv[1]).search({query!r}); print({slow} & sys.modules.keys())"
    assert spawn(tmp_path / "lab", program=["-c", code]).communicate()[0] == "set()\n"


def test_a_frame_finds_itself_and_the_rest_fill_k_when_the_shortlist_is_poor(hours, monkeypatch):
    monkeypatch.setattr(refining, "ranges_for", lambda k: 1)
    for frame in range(100, 9000, 1100):
        assert hours.search(f"still#{frame}", k=1).iloc[0, 1:3].tolist() == ["still", frame]
    estimates = ByFrame.estimates
    monkeypatch.setattr(ByFrame, "estimates", lambda *given: tuple(each + 9 for each in estimates(*given)))
    assert len(hours.search("hour0#5000", k=1, other_clips=True, within="hour1")) == 1


def test_an_array_that_claims_fewer_runs_is_damage(lab, tmp_path):
    lab.index()
    metadata = json.loads((path := next(tmp_path.glob("lab/index/*/*/centres/zarr.json"))).read_text())
    metadata["shape"][0] //= 2
    path.write_text(json.dumps(metadata))
    agrees(lab, "clip3.mkv#70", k=8)
    assert [item["kind"] for item in lab.verify()["damaged"]] == ["index"]


def test_a_worker_without_faiss_reads_the_embeddings(lab, monkeypatch, caplog):
    lab.index()
    monkeypatch.setattr(reading, "find_spec", lambda _: True)
    monkeypatch.setitem(sys.modules, "faiss", None)
    agrees(lab)
    assert "each worker has the extra" in caplog.text


def test_frames_without_their_subject_are_not_indexed_as_black(hours):
    corpus = hours._corpus(None)
    clip = (clip := corpus.clip("hour0")).model_copy(update={"reading": clip.reading.updated(missing=[[0, 3], [6, 9]])})
    codes = index._codes_of_subject(corpus, frames := FrameRange(clip, 0, 10))
    np.testing.assert_array_equal(codes, corpus.embedding(frames)[[3, 3, 3, 3, 4, 5, 5, 5, 5, 9]])


def test_a_record_that_names_its_clips_in_another_order_is_not_believed(lab, tmp_path):
    lab.index()
    record = json.loads((path := next(tmp_path.glob("lab/records/index/*/*"))).read_text())
    path.write_text(json.dumps({"entries": record["entries"][::-1]}))
    assert (indexed(lab), len(lab.verify()["damaged"])) == ([], 1)


def test_a_small_part_that_is_made_again_as_it_was_stays(lab, clips, monkeypatch):
    monkeypatch.setattr(index, "_MOST_SMALL_PARTS", 1)
    monkeypatch.setattr(index, "_PART_FRAMES", 2000)
    lab.index()
    lab.run({"a long one, which comes first": np.tile(clips[5], (25, 1, 1))}, index=True, report=False)
    assert indexed(lab) == lab.clips
