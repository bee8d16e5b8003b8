"""Search, compare, segments, export and fixed cameras, against brute force and footage with known answers."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import slowsight
from footage import SMALL, cli, cli_json, drifting, write_video
from slowsight import FootageError, FootageWarning, SettingsError, SlowKernel, StoreError
from slowsight.maintenance.export import write_csv
from slowsight.search import scan as search
from slowsight.timeline import segments


def everything(store):
    parts = {clip["name"]: store.embeddings(clip["name"]).values for clip in store.status()["clips"]}
    return [(name, frame) for name, codes in parts.items() for frame in range(len(codes))], np.concatenate(
        list(parts.values())
    )


@pytest.mark.parametrize(("task", "block", "held"), [(1 << 16, 1 << 12, 1 << 24), (30, 7, 160), (100, 64, 1)])
def test_search_is_exact_however_it_is_blocked(task, block, held, lab, clips, monkeypatch):
    runs = lab.search(clips[5][::20], k=6)
    for name, value in {"_TASK_FRAMES": task, "_BLOCK_FRAMES": block, "_HELD_DISTANCES": held}.items():
        monkeypatch.setattr(search, name, value)
    places, codes = everything(lab)
    hits = lab.search(clips[5][::20], k=25, all_frames=True)
    for number, query in enumerate(lab.model.transform(clips[5][::20])):
        similarity, found = np.exp(-((codes - query) ** 2).sum(axis=1)), hits[hits["query"] == f"array {number}"]
        order = np.argsort(-similarity)[:25]
        assert list(zip(found["clip"], found.frame, strict=True)) == [places[i] for i in order]
        np.testing.assert_allclose(found.similarity, similarity[order], atol=1e-5)
        np.testing.assert_allclose(found.time, found.frame / 25)
    pd.testing.assert_frame_equal(lab.search(clips[5][::20], k=6), runs, atol=1e-5)


@given(st.lists(st.integers(0, 30), min_size=1, max_size=40, unique=True), st.integers(0, 15))
def test_a_hit_is_the_best_frame_of_its_run(values, rise):
    def reaches(frame, other):
        return max(values[min(frame, other) : max(frame, other) + 1]) <= values[frame] + rise

    frames = sorted(range(len(values)), key=values.__getitem__)
    expected = [f for rank, f in enumerate(frames) if not any(reaches(f, better) for better in frames[:rank])]
    assert search.run_minima(np.array(values, float), rise, np.inf, 99).tolist() == expected


def test_a_scene_that_comes_back_is_a_second_hit(lab, clips):
    still = np.repeat(clips[0][:1], 60, axis=0)
    lab.run({"again": np.concatenate([still, clips[1], still])})
    hits = lab.search("clip0.mkv#0", k=2, other_clips=True)
    assert hits["clip"].tolist() == ["again", "again"]
    assert sorted(frame // 100 for frame in hits.frame) == [0, 1]


def test_every_way_to_name_a_frame(lab, clips, tmp_path):
    Image.fromarray(clips[2][50]).resize((64, 48), Image.Resampling.NEAREST).convert("RGB").save(
        image := tmp_path / "a@1.png"
    )
    for query in (
        "clip2.mkv@2",
        "clip2.mkv@0:02.01",
        "clip2.mkv@0:00:02",
        "clip2.mkv#50",
        image,
        clips[2][50],
        Image.open(image),
    ):
        assert lab.search(query, k=1).iloc[0, 1:].tolist() == ["clip2.mkv", 50, 2, pytest.approx(1)]
    line = ("search", "clip2.mkv@2", image, "-k", 2, "--store", tmp_path / "lab")
    assert [set(hit) for hit in cli_json(*line)] == [{"query", "clip", "frame", "time", "similarity"}] * 4
    assert len(pd.read_csv(io.StringIO(cli(*line, "--csv").stdout))) == 4
    assert "0:02.00" in cli(*line).stdout


@pytest.mark.parametrize(
    ("query", "status", "words"),
    [
        ("clpi2.mkv@1", 2, "Did you mean"),
        ("twin.mkv@0", 2, "could be a/twin.mkv, b/twin.mkv"),
        ("clip2.mkv@1:00", 2, "past the end of clip2.mkv, which lasts 3.2 s"),
        ("clip2.mkv#80", 2, "0 to 79"),
        ("clip2.mkv@soon", 2, "not a time"),
        ("clip2.mkv", 2, "CLIP@SECONDS"),
        ("absent.png", 2, "no image file"),
        ("broken.png", 1, "not an image"),
    ],
)
def test_bad_queries(query, status, words, lab, clips, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lab.ingest({"a/twin.mkv": clips[4], "b/twin.mkv": clips[5]})
    (tmp_path / "broken.png").write_text("no")
    assert words in cli("search", query, "--store", "lab", status=status).stderr


def test_a_store_that_is_not_yet_embedded(store, videos):
    store.ingest(videos, size=16)
    with pytest.raises(StoreError, match="no model yet"):
        store.search("clip0.mkv@0")
    store.fit(**SMALL, holdout=0)
    for question in (lambda: store.search("clip0.mkv@0"), store.segments, store.duplicates):
        with pytest.raises(StoreError, match="not yet embedded"):
            question()
    assert store.compare("clip0.mkv@0", "clip0.mkv#1").similar is None
    assert store.compare("clip0.mkv@0", "clip0.mkv#1", threshold=1).similar


def test_compare(lab, clips, tmp_path):
    certificate = lab.model.certificate_
    near, far = (
        lab.compare("clip0.mkv#3", clips[0][4]),
        cli_json("compare", "clip0.mkv#3", "clip1.mkv#3", "--store", tmp_path / "lab"),
    )
    assert (near.similar, far["similar"], far["threshold"]) == (True, False, certificate.threshold)
    assert far["similarity"] == pytest.approx(lab.model.kernel(clips[0][3:4], clips[1][3:4]).item())
    assert far["distance"] == pytest.approx(2 - 2 * far["similarity"])
    assert (near.false_match_rate, near.miss_rate) == (certificate.false_matches.rate, certificate.misses.rate)
    assert cli("compare", "clip0.mkv#3", "clip0.mkv#3", "--store", tmp_path / "lab").stdout.startswith("The same.")
    with pytest.raises(FootageError, match="uint8"):
        lab.compare(clips[0][0] / 255, "clip0.mkv#3")


@pytest.mark.parametrize("block", [2048, 50])
def test_segments_find_changes_that_are_no_cuts_and_group_what_recurs(block, lab, clips, monkeypatch):
    monkeypatch.setattr(segments, "_BLOCK_FRAMES", block)
    monkeypatch.setattr("slowsight.media.survey._CUT_LEVELS", 999)
    lab.run({"spliced": np.concatenate([clips[1][:45], clips[2], clips[1][45:]])})
    table = lab.segments()
    spliced, whole = table[table["clip"] == "spliced"], table.set_index("clip").group
    assert (spliced.start_frame.tolist(), spliced.stop_frame.tolist()) == ([0, 45, 125], [45, 125, 160])
    assert not spliced.after_cut.any()
    assert spliced.group.tolist() == [whole["clip1.mkv"], whole["clip2.mkv"], whole["clip1.mkv"]]
    assert ((table.start_frame <= table.frame) & (table.frame < table.stop_frame)).all()
    assert sorted(table.group[table.represents_group]) == [0, 1, 2, 3]
    assert len(lab.segments(threshold=0.001)) > len(table)


def test_near_duplicates(lab, clips, videos, tmp_path):
    write_video(videos / "copy.mkv", clips[0])
    write_video(videos / "recoded.mp4", np.repeat(clips[1], 2, axis=0), "libx264", rate=50, options={"crf": "12"})
    write_video(videos / "backwards.mkv", clips[2][::-1])
    lab.run(videos)
    found = cli_json("segments", "--store", tmp_path / "lab")["duplicates"]
    assert [(row["clip"], row["other"], row["identical"]) for row in found] == [
        ("clip0.mkv", "copy.mkv", True),
        ("clip1.mkv", "recoded.mp4", False),
    ]
    assert "Groups that recur" in cli("segments", "--store", tmp_path / "lab").stdout
    assert cli("segments", "--csv", "--duplicates", "--store", tmp_path / "lab").stdout.startswith("clip,other,")


def test_export(lab, clips, tmp_path, monkeypatch):
    monkeypatch.setattr("slowsight.maintenance.export._BLOCK_BYTES", 1000)
    places, codes = everything(lab)
    for name in ("out.parquet", "out.npy", "model.npz"):
        cli("export", tmp_path / name, "--store", tmp_path / "lab")
    table, index = pd.read_parquet(tmp_path / "out.parquet"), pd.read_csv(tmp_path / "out.index.csv")
    for rows in (table, index):
        assert list(zip(rows["clip"], rows.frame, strict=True)) == places
        np.testing.assert_allclose(rows.time, rows.frame / 25)
    np.testing.assert_array_equal(np.stack(table.embedding), codes)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), codes)
    np.testing.assert_array_equal(SlowKernel.load(tmp_path / "model.npz").transform(clips[:4]), codes)
    lab.export(tmp_path / "lower.npy", layer=2)
    np.testing.assert_array_equal(np.load(tmp_path / "lower.npy"), lab.model.transform(clips[:4], layer=2))
    for bad, words in (("out.txt", "should end in"), ("absent/out.npy", "no folder")):
        assert words in cli("export", tmp_path / bad, "--store", tmp_path / "lab", status=2).stderr


def test_names_stay_text_in_csv():
    names = ["=1+1", "@SUM(A1)", "-2", "+x", "007", "2024-01-02", "3.mp4", "day 1"]
    write_csv(pd.DataFrame({"clip": names, "score": -1.5}), text := io.StringIO())
    assert text.getvalue().split("\n")[1:-1] == [f"'{name},-1.5" for name in names[:6]] + ["3.mp4,-1.5", "day 1,-1.5"]


def rig(seed, frames=120):
    """A dark spot that circles over this rig's own floor, and its place in each frame."""
    angle = np.arange(frames) / 9 + seed
    place = 7.5 + 5 * np.column_stack([np.sin(angle), np.cos(angle)])
    spot = np.exp(-((np.indices((16, 16))[None] - place[..., None, None]) ** 2).sum(axis=1) / 2)
    return (drifting(seed, 1) * 0.5 + 100 - 90 * spot).astype(np.uint8), place


RIGS, PLACES = zip(*map(rig, range(4)), strict=True)
FIXED = SMALL | {"preset": "fixed-camera", "pairs": 3000}


def test_fixed_cameras_are_noticed_and_their_preset_follows_the_subject():
    def error(model):
        nearest = model.kernel(RIGS[0], RIGS[1]).argmax(axis=1)
        return np.linalg.norm(PLACES[0] - PLACES[1][nearest], axis=1).mean()

    with pytest.warns(FootageWarning, match="preset fixed-camera"):
        plain = SlowKernel(**SMALL).fit(RIGS)
    model = SlowKernel(**FIXED).fit(RIGS)
    assert error(model) < 1 < 3 < error(plain)

    median = np.sort(RIGS[0][np.linspace(0, 119, 63).round().astype(int)], axis=0)[31]
    np.testing.assert_array_equal(model.transform(RIGS[0][:2], background=median), model.transform(RIGS[0])[:2])
    with pytest.raises(FootageError, match=r"background=np\.median"):
        model.transform(RIGS[0][:2])
    with pytest.raises(SettingsError, match="does not remove backgrounds"):
        plain.transform(RIGS[0], background=median)


def test_backgrounds_in_a_store_by_day_and_night(store, tmp_path):
    both = np.concatenate([rig(0, 230)[0], rig(1, 170)[0] - 20])
    np.save(tmp_path / "both.npy", both)
    store.run(
        [{f"rig{n}": clip for n, clip in enumerate(RIGS)}, tmp_path / "both.npy"],
        size=16,
        fps=10,
        background="12s",
        **FIXED,
    )
    assert not store.verify()["damaged"]
    for frame, place in ((225, rig(0, 230)[1][225]), (233, PLACES[1][3])):  # On both sides of the change.
        hit = store.search(f"both.npy#{frame}", k=1, other_clips=True).iloc[0]
        assert hit.similarity > 0.95
        assert np.linalg.norm(PLACES[int(hit["clip"][-1])][hit.frame] - place) < 1

    Image.fromarray(both[300]).save(tmp_path / "night.png")
    line = ("compare", tmp_path / "night.png", "both.npy#300", "--store", tmp_path / "lab")
    assert "--background CLIP" in cli(*line, status=2).stderr
    assert cli_json(*line, "--background", "both.npy@30")["similarity"] == pytest.approx(1)
    assert not cli_json(*line, "--background", "both.npy@1")["similar"]
    whole = slowsight.open(tmp_path / "lab").fit(background=True)
    store.embed()
    np.testing.assert_array_equal(store.embeddings("rig2"), whole.transform(RIGS[2]))


def test_other_clips_leaves_out_each_querys_own_clip_when_queries_take_several_passes(lab, monkeypatch):
    monkeypatch.setattr(search, "_HELD_DISTANCES", 160)
    names = {f"clip{number}.mkv" for number in range(4)}
    hits = lab.search([f"{name}#5" for name in sorted(names)], k=320, all_frames=True, other_clips=True)
    assert [set(found) for _, found in hits.groupby("query")["clip"]] == [names - {name} for name in sorted(names)]
