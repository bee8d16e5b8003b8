"""Groups of copies, and the one to keep."""

import os
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest

import scenes
from footage import cli, cli_json, write_video


def rows_of(table):
    return table[["group", "clip", "keep", "reason"]].values.tolist()


def test_groups_and_reasons(lab, videos, clips, tmp_path):
    assert lab.copies().empty
    write_video(videos / "-mirrored's.mkv", clips[0][:, :, ::-1])
    os.utime(videos / "clip0.mkv", (1e9, 1e9))
    write_video(videos / "large.mkv", clips[1].repeat(2, axis=1).repeat(2, axis=2))
    write_video(videos / "part.mkv", clips[1][30:])
    shutil.copy(videos / "clip2.mkv", videos / "clip2 (1).mkv")
    shutil.copy(videos / "clip2.mkv", videos / "clip2 (2).mkv")
    write_video(videos / "half new.mkv", np.concatenate([clips[3][30:], clips[4][:50]]))
    lab.run(videos, report=False)
    lab.add_labels(pd.DataFrame({"clip": ["clip2 (2).mkv", "part.mkv"], "start": 0, "end": 1, "label": "walk"}))
    copies = lab.copies()
    assert rows_of(copies) == [
        [0, "clip0.mkv", True, "is the oldest file"],
        [0, "-mirrored's.mkv", False, "is a newer file"],
        [1, "clip2 (2).mkv", True, "has the most labels"],
        [1, "clip2 (1).mkv", False, "has fewer labels"],
        [1, "clip2.mkv", False, "has fewer labels"],
        [2, "large.mkv", True, "has the most pixels"],
        [2, "clip1.mkv", False, "has fewer pixels"],
        [2, "part.mkv", True, "has labels of its own"],
    ]
    assert copies["clip"][copies.mirrored].tolist() == ["-mirrored's.mkv"]

    where = ("--store", tmp_path / "lab")
    assert cli_json("copies", "--within", "clip[12].mkv", *where) == {"copies": [], "removable": []}
    _, *command = shlex.split(cli("copies", *where).stdout.splitlines()[-1])
    assert "Removed 4 clips" in cli(*command).stdout
    assert (len(lab.ingest(videos)["kept_out"]), len(lab.labels())) == (4, 2)


@pytest.mark.slow
def test_two_trials_of_a_practised_movement_are_no_copies(store, data):
    trials = [data / "actions" / f"action1_person1_trial{number}.mp4" for number in (1, 2)]
    store.run(trials, preset="fixed-camera", pairs=3000, holdout=0, report=False)
    assert (len(store.overlaps()), len(store.copies())) == (1, 0)


def test_the_same_motion_on_two_floors_is_no_copy(yard):
    acts = [(0, 40, "right"), (40, 80, "up")]
    floors = {f"floor{scene}": scenes.recording(80, acts, scene=scene, seed=scene) for scene in (1, 2)}
    still = scenes.recording(1, scene=3)
    yard.run(floors | {"still": still, "still again": still}, fps=25, report=False)
    assert rows_of(yard.copies(within=["floor*", "still*"])) == [
        [0, "still", True, "is as good as any, and first by name"],
        [0, "still again", False, "is no better"],
    ]
    assert yard.duplicates(threshold=1.9)["clip"].tolist() == ["still"]
