"""What lets labels carry to another animal: a clip's offset, and features that tell the chaser from the chased."""

import numpy as np
import pandas as pd
import pytest

from footage import write_video
from slowsight.questions.classify.centring import learn_centring
from slowsight.questions.classify.examples import Described, Examples

FRAMES = 200
RARE = np.array([1.0, 0, 0, 0])  # How the rarer label differs from the usual one, on the first animal.
RIG = np.array([0.4, 3.0, 0, 0])  # How the second animal's clip differs.


def offset_of_second(shown, labelled, look=RARE):
    """Return the offset along RARE of a clip that shows the rare label so plainly in each frame, less the first's."""
    first = np.outer(np.arange(FRAMES) < 60, RARE)
    looks = np.concatenate([first, RIG + np.outer(shown, look)])
    looks += np.random.default_rng(0).normal(0, 0.03, looks.shape)
    survey = Described({"fine": looks}, {}, np.repeat(["a", "b"], FRAMES), np.tile(np.arange(FRAMES), 2))
    rows = np.r_[0:20, 100:120, FRAMES + labelled]
    described = Described({"fine": looks[rows]}, {}, survey.clips[rows], survey.frames[rows])
    examples = Examples(described, np.repeat([1, 0, 1], 20), np.repeat([0, 1, 2], 20))
    _, offsets = learn_centring(examples, np.ones(len(rows)), survey)
    return (offsets["fine"][1] - offsets["fine"][0])[0]


@pytest.mark.parametrize("share", [0.1, 0.35])
def test_a_few_faint_frames_of_a_rare_label_do_not_give_it_their_whole_clip(share):
    shown = 0.2 * (np.arange(FRAMES) < share * FRAMES)
    assert offset_of_second(shown, np.arange(20)) == pytest.approx(RIG[0], abs=0.1)


def test_a_rare_label_that_another_animal_shows_in_its_own_way_does_not_get_its_whole_clip():
    shown = np.arange(FRAMES) < 50
    assert offset_of_second(shown, np.arange(20), look=[0, 0, 1, 0]) == pytest.approx(RIG[0], abs=0.1)


def test_a_rare_label_fills_a_clip_whose_typical_frames_have_it():
    assert offset_of_second(np.ones(FRAMES), np.arange(20)) == pytest.approx(RIG[0], abs=0.1)


def test_short_excerpts_of_a_rare_label_do_not_make_it_the_usual_one():
    clips = np.repeat(["a", "excerpt 1", "excerpt 2", "unlabelled"], [FRAMES, 20, 20, FRAMES])
    frames = np.r_[0:FRAMES, 0:20, 0:20, 0:FRAMES]
    is_rare = (clips != "unlabelled") & (frames < 60)
    looks = np.outer(is_rare, RARE) + np.outer(clips == "unlabelled", RIG)
    looks += np.random.default_rng(0).normal(0, 0.03, looks.shape)
    rows = np.r_[0:20, 100:120, FRAMES : FRAMES + 40]
    described = Described({"fine": looks[rows]}, {}, clips[rows], frames[rows])
    examples = Examples(described, is_rare[rows].astype(int), np.repeat(range(4), 20))
    _, offsets = learn_centring(examples, np.ones(len(rows)), Described({"fine": looks}, {}, clips, frames))
    assert offsets["fine"][3] - offsets["fine"][0] == pytest.approx(RIG, abs=0.1)


def run_pair(store, folder, angles, leads):
    """Store two tracked animals that go round a ring, the second ahead by some angle, in footage of noise."""
    tables = []
    for subject, places in enumerate([np.exp(1j * angles), np.exp(1j * (angles + leads))]):
        centre = 48 + 48j + 30 * places
        head, tail = centre + 7j * places, centre - 7j * places
        columns = {"head_x": head.real, "head_y": head.imag, "tail_x": tail.real, "tail_y": tail.imag}
        tables.append(pd.DataFrame({"frame": np.arange(600), "subject": subject, **columns}))
    pd.concat(tables).to_csv(folder / "pair.csv", index=False)
    noise = np.random.default_rng(0).integers(120, 136, (600, 96, 96), np.uint8)
    video = write_video(folder / "pair.mkv", noise)
    tracks = str(folder / "pair.csv")
    store.run(video, tracks=tracks, heading_nodes=["tail", "head"], size=32, pairs=1000, report=False)


@pytest.mark.slow
def test_states_tell_when_the_other_animal_is_near(store, tmp_path):
    run_pair(store, tmp_path, 0.02 * np.arange(600), np.interp(np.arange(600), [280, 320], [0.7, 2.5]))
    states = store.states(2, within="pair.mkv:0")
    assert states.stop_frame.tolist() == pytest.approx([300, 600], abs=25)


@pytest.mark.slow
def test_the_animal_that_is_chased_does_not_get_the_chasers_label(store, tmp_path):
    is_chase = np.arange(600) // 50 % 2 == 1
    run_pair(store, tmp_path, np.cumsum(np.where(is_chase, 0.06, 0.003)), 0.7)
    starts = 50 * np.arange(8) + 10
    labels = pd.DataFrame({"start_frame": starts, "stop_frame": starts + 30, "label": ["other", "chase"] * 4})
    found = store.classify(labels.assign(clip="pair.mkv:0"))
    chases = found[found.label == "chase"]
    frames = (chases.stop_frame - chases.start_frame).groupby(chases["clip"]).sum()
    assert frames["pair.mkv:0"] == pytest.approx(300, abs=30)
    assert frames.get("pair.mkv:1", 0) < 30
