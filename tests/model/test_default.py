"""With no preset, a fit chooses from the footage whether to remove backgrounds."""

import shutil
import warnings

import numpy as np
import pytest
from PIL import Image

import slowsight
from footage import SMALL, cli, cli_json, drifting
from scenes import backdrop, recording
from slowsight import SettingsError, SlowKernel
from slowsight.api.estimator.arrays import as_clips, surveyed
from slowsight.engines.threads import Threads
from slowsight.model.fitting.recipe import judge

QUICK = {"pairs": 1500, "layers": {"all": {"landmarks": 24, "features": 16}}}
RUN = QUICK | {"size": 32, "report": False}


def rig(scene, seed=0, light=None):
    """An empty scene, a disc that crosses it to the right, and one that crosses it upwards."""
    return recording(100, [(10, 50, "right"), (55, 95, "up")], scene, seed, noise=1, light=light)


def panning(seed):
    return np.stack([np.roll(2 * backdrop(seed) - 120, shift, axis=1) for shift in range(40)]).astype(np.uint8)


RIGS = {f"rig{scene}": rig(scene) for scene in range(3)}
DUSK = rig(0).repeat(2, axis=0)
DUSK[100:] = 255 - DUSK[100:]


def verdict_on(clips):
    return judge(surveyed(as_clips(clips)), Threads(1))


@pytest.fixture(scope="module")
def original_rigs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original") / "rigs"
    assert slowsight.open(folder).run(RIGS, **RUN)["warnings"] == []
    return folder


@pytest.fixture
def rigs(store, original_rigs, tmp_path):
    shutil.copytree(original_rigs, tmp_path / "lab")
    return store


@pytest.mark.parametrize(
    ("clips", "preset"),
    [
        ([rig(0)], "fixed-camera"),
        ([rig(0, light=np.linspace(1, 0.5, 100))], "fixed-camera"),
        ([*map(rig, range(5)), panning(9)], "fixed-camera"),
        ([rig(0, 1), rig(0, 2), rig(0, 3), panning(8), panning(9)], "fixed-camera"),
        ([*RIGS.values(), panning(8), panning(9)], "video"),
        ([panning(0)], "video"),
        ([np.concatenate([rig(0), 2 * rig(1) - 120])], "video"),  # Two shots.
        ([recording(100)], "video"),
        ([rig(0)[10:20]], "video"),
    ],
)
def test_the_footage_decides_and_not_its_order(clips, preset):
    assert verdict_on(clips).preset == preset
    assert verdict_on(clips[::-1]) == verdict_on(clips)


def test_a_sudden_change_of_light_gets_windows():
    assert verdict_on([rig(1)]).window is None
    assert verdict_on([rig(1), DUSK])[::2] == ("fixed-camera", 50)


def test_a_turntable_is_no_fixed_camera(data):
    assert verdict_on(np.load(data / "coil100_gray64.npz")["frames"][:32, :, ::2, ::2]).preset == "video"


def test_the_chosen_preset_gives_the_named_one_s_codes(rigs, tmp_path):
    named = SlowKernel("fixed-camera", **QUICK).fit(list(RIGS.values()))
    np.testing.assert_allclose(rigs.embeddings("rig1"), named.transform(RIGS["rig1"]), atol=1e-5)
    assert "Chose preset fixed-camera: 3 of 3 clips" in cli("status", "--store", tmp_path / "lab").stdout

    moving = [panning(seed) for seed in range(3)]
    chosen, named = (SlowKernel(preset, **QUICK).fit(moving) for preset in ("auto", "video"))
    np.testing.assert_array_equal(chosen.transform(moving[0]), named.transform(moving[0]))


def test_a_named_preset_or_background_is_obeyed(rigs):
    assert rigs.run(preset="fixed-camera", report=False)["counts"]["embedded"] == 0
    with pytest.raises(SettingsError, match="--refit"):
        rigs.run(preset="video")
    assert rigs.fit(background=False).choices_[0]["value"] == "video"


def test_the_model_takes_single_frames_pieces_and_mixed_frames(rigs):
    model = rigs.model
    stored = np.concatenate([rigs.embeddings(name) for name in RIGS])
    np.testing.assert_allclose(model.transform(RIGS["rig1"]), stored[100:200], atol=1e-5)
    np.testing.assert_allclose(model.transform(RIGS["rig2"][30:31]), stored[230:231], atol=1e-5)
    np.testing.assert_allclose(model.transform(RIGS["rig0"][[30] * 20]), stored[[30] * 20], atol=1e-5)
    np.testing.assert_allclose(model.transform(np.concatenate(list(RIGS.values()))), stored, atol=1e-5)


def test_a_picture_from_outside_needs_no_background(rigs, tmp_path, caplog):
    for name, frame in (("rig2", 20), ("rig1", 65)):
        assert rigs.search(RIGS[name][frame], k=1)[["clip", "frame"]].values.tolist() == [[name, frame]]
    assert set(rigs.search(RIGS["rig2"][20], k=1, within="rig0").frame) <= {19, 20, 21}

    screenshot = Image.fromarray(RIGS["rig1"][20]).resize((96, 96), Image.Resampling.BICUBIC, (3, 2, 30, 29))
    screenshot.point(lambda level: 0.7 * level + 10).save(tmp_path / "screenshot.png")
    hit = rigs.search(tmp_path / "screenshot.png", k=1).iloc[0]
    assert (hit["clip"], abs(hit.frame - 20) <= 2) == ("rig1", True)
    assert cli_json("compare", tmp_path / "screenshot.png", "rig1#20", "--store", tmp_path / "lab")["similarity"] > 0.8
    assert "none of this store's scenes" not in caplog.text

    rigs.search(np.random.default_rng(0).integers(256, size=(32, 32), dtype=np.uint8))
    assert "shows none of this store's scenes" in caplog.text


def test_empty_scenes_of_different_cameras_are_not_the_same(rigs):
    assert set(rigs.search("rig2#0", k=3)["clip"]) == {"rig2"}
    assert rigs.compare("rig0#0", "rig0#99").similarity > 0.95 > 0.8 > rigs.compare("rig0#0", "rig1#0").similarity
    assert rigs.compare("rig0#30", "rig1#30").similarity > 0.9


def test_new_clips_keep_the_model_and_those_of_another_kind_are_named(rigs):
    model = rigs.model.id
    assert rigs.run({"rig7": rig(7), "idle": recording(60)}, report=False)["warnings"] == []

    record = rigs.run({"pan": panning(9)}, report=False)
    assert (record["model"], record["misfits"]) == (model, ["pan"])
    assert "in a store of their own" in record["warnings"][0]
    assert rigs.search(panning(9)[13], k=1)[["clip", "frame"]].values.tolist() == [["pan", 13]]
    assert "follow the changes of light" in rigs.run({"dusk": DUSK}, report=False)["warnings"][0]

    record = rigs.run({f"pan{seed}": panning(seed) for seed in range(10, 14)}, report=False)
    assert record["model"] == model
    assert "would now choose the preset video" in record["warnings"][0]


def test_a_store_that_began_with_an_empty_night_is_told_to_refit(store):
    assert store.run({"night": recording(60)}, holdout=0, **RUN)["warnings"] == []
    (warning,) = store.run(RIGS, report=False)["warnings"]
    assert "Run with --refit" in warning
    assert store.run(refit=True, report=False)["warnings"] == []
    assert store.model.choices_[0]["value"] == "fixed-camera"


def test_only_a_weak_verdict_that_can_be_mended_is_a_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        quiet_at_the_end = SlowKernel(**QUICK).fit(np.concatenate([rig(0), rig(0, 1), recording(100)]))
    assert "mostly look alike" in str(quiet_at_the_end.certificate_).replace("\n", " ")

    shuffled = np.random.default_rng(0).permutation(np.concatenate([drifting(seed, 40) for seed in range(6)]))
    with pytest.warns(slowsight.FootageWarning, match="changes too much in 4 frames. Set a shorter lag"):
        SlowKernel(**SMALL).fit(shuffled)
