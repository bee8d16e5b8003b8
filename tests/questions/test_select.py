"""Frames that cover the footage."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

import scenes
import slowsight
from footage import cli, cli_json, write_video
from slowsight import FootageError, SettingsError
from slowsight.corpus.corpus import Corpus
from slowsight.questions.select import candidates, selection


def looks(table):
    """Who stands there in each frame that was picked from the visits."""
    return sorted(next((look for a, b, look in scenes.VISITS if a <= frame < b), "nobody") for frame in table.frame)


def test_no_near_copies(original_yard, caplog):
    chosen = slowsight.open(original_yard).select(20, within="visits")
    assert looks(chosen) == ["cross", "disc", "nobody"]
    assert "Selected 3 frames of the 20" in caplog.text
    assert (chosen.source_frame.tolist(), chosen.time.tolist()) == (
        chosen.frame.tolist(),
        pytest.approx((chosen.frame / 25).tolist()),
    )


def test_adding_to_an_earlier_selection(original_yard):
    store = slowsight.open(original_yard)
    earlier = [pd.DataFrame({"clip": [clip], "frame": [frame]}) for clip, frame in (("later", 50), ("visits", 0))]
    assert looks(store.select(1, within="visits", earlier=earlier)) == ["disc"]
    assert store.select(2, within="visits#0-30", earlier=earlier[1]).empty


@pytest.mark.parametrize("bounded", [False, True])
def test_a_rare_event_in_a_busy_scene(bounded, yard, monkeypatch):
    acts = [(start, start + 50, ("right", "bounce", "up")[start % 3]) for start in range(0, 1500, 50)]
    yard.run({"busy": scenes.recording(1500, [*acts, (801, 803, "stand", "cross", 20)])}, fps=25, report=False)
    if bounded:
        monkeypatch.setattr(selection, "_LEAST_CANDIDATES", 100)
        monkeypatch.setattr(candidates, "_TASK_FRAMES", 400)
    chosen = yard.select(20, within="busy")
    assert (len(chosen), chosen.frame.between(801, 802).sum()) == (20, 1)


def test_later_selections_do_not_run_out_of_candidates(lab, monkeypatch):
    monkeypatch.setattr(selection, "_LEAST_CANDIDATES", 10)
    monkeypatch.setattr(selection, "_CANDIDATES_PER_PICK", 2)
    chosen = []
    for _ in range(4):
        chosen.append(lab.select(8, earlier=chosen or None))
    assert len(pd.concat(chosen).drop_duplicates()) == 32


def test_blank_frames_and_missing_subjects_are_never_picked(yard, monkeypatch):
    fading = scenes.recording(60, [(0, 60, "right")]) * (np.arange(60) >= 30)[:, None, None].astype(np.uint8)
    yard.run({"fading": fading}, fps=25, report=False)
    assert yard.select(10, within="fading").frame.min() >= 30
    with pytest.raises(FootageError, match="every frame is blank"):
        yard.select(2, within="fading#0-30")
    monkeypatch.setattr(type(Corpus(yard._existing()).clips[0]), "missing", ((30, 50),))
    assert yard.select(5, within="fading").frame.min() >= 50


def test_picks_show_the_subject_and_quiet_clips_get_few(yard):
    clips = {f"walk{seed}": scenes.recording(120, [(50, 80, "right")], scene=seed + 1) for seed in range(2)}
    light = np.linspace(0.8, 1.1, 40)
    clips |= {f"quiet{seed}": scenes.recording(40, scene=1, seed=seed, light=light) for seed in range(6)}
    yard.run(clips, fps=25, report=False)
    few = yard.select(2, within="walk*")
    assert (few["clip"].tolist(), few.frame.between(50, 79).all()) == (["walk0", "walk1"], True)
    more = yard.select(8, within=["walk*", "quiet*"])
    assert (more["clip"].str.startswith("walk") & more.frame.between(50, 79)).sum() >= 7


def test_a_long_wait_and_a_change_of_light_are_no_subjects(yard):
    day = scenes.recording(600, [(300, 312, "right")], scene=1)
    night = scenes.recording(500, [(100, 112, "up")], scene=2)
    yard.run({"long": np.concatenate([day, night])}, fps=25, report=False)
    frames = yard.select(4, within="long").frame
    assert (frames.between(300, 311) | frames.between(700, 711)).all()


def test_picks_are_sharp_and_a_shaky_clip_leaves_some_for_a_calm_one(yard):
    wall = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 150, (32, 700)), 0.8) + 128
    pan = np.stack([wall[:, 5 * frame : 5 * frame + 32] for frame in range(120)])
    is_blurred = np.arange(120) % 10 < 6
    pan[is_blurred] = ndimage.uniform_filter1d(pan[is_blurred], 5, axis=2)
    yard.run({"pan": pan.clip(0, 255).astype(np.uint8)}, fps=25, report=False)
    assert not is_blurred[yard.select(8, within="pan").frame].any()
    assert 1 <= (yard.select(8, within=["pan", "deeds"])["clip"] == "pan").sum() <= 4


def test_footage_that_clips_share_is_picked_once(lab):
    original = lab.frames("clip0.mkv").values
    lab.run({"mirrored part": original[10:, :, ::-1], "still": original[5:6], "llits": original[5:6, :, ::-1]}, fps=25)
    both = ["clip0.mkv", "mirrored part"]
    first = lab.select(6, within=both)
    assert set(first["clip"]) == {"clip0.mkv"}
    second = lab.select(6, within="mirrored part", earlier=first)
    assert (len(second), set(second.frame + 10) & set(first.frame)) == (6, set())
    assert len(lab.select(2, within=["still", "llits"])) == 1


def test_earlier_frames_of_a_removed_clip_are_left_out(lab, caplog):
    first = lab.select(4)
    lab.remove("clip0.mkv")
    second = lab.select(3, earlier=first)
    assert (len(second), len(second.merge(first))) == (3, 0)
    assert "not in the store: clip0.mkv" in caplog.text
    with pytest.raises(SettingsError, match="There is no clip"):
        lab.select(3, earlier=first.assign(clip="elsewhere.mkv"))


def test_the_command_gives_the_sources_own_numbers(yard, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yard.run(write_video(tmp_path / "in" / "<b>.mkv", scenes.recording(90, [(0, 90, "up")])), fps=5, report=False)
    given = ("--within", "<b>.mkv", "--store", "lab")
    (tmp_path / "first.csv").write_text(cli("select", 4, "--csv", "--save", "out", "--html", "a.html", *given).stdout)
    first = pd.read_csv("first.csv")
    assert (first.source_frame == 5 * first.frame).all()
    assert (len(list(tmp_path.glob("out/*.png"))), (tmp_path / "a.html").read_text().count("&lt;b&gt;.mkv#")) == (4, 8)
    shutil.rmtree("in")
    more = cli_json("select", "-n", 3, "--earlier", "first.csv", *given)
    assert [(row["source_frame"], row["frame"] in first.frame.values) for row in more] == [(None, False)] * 3


@pytest.mark.parametrize("given", [{"n": 0}, {"n": 2.5}, {"n": 10**6}, {"n": 2, "earlier": 5}])
def test_bad_arguments(given, original_yard):
    with pytest.raises(SettingsError):
        slowsight.open(original_yard).select(**given)
