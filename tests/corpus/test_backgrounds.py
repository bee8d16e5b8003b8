"""Fixed cameras, in memory and in a store."""

import numpy as np
import pytest
from PIL import Image

import slowsight
from footage import SMALL, cli_json, drifting
from slowsight import FootageError, FootageWarning, SettingsError, SlowKernel
from slowsight.hierarchy import background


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


@pytest.mark.parametrize("stays", [slice(0, 80), slice(20, 100), slice(10, 90), slice(0, 30)])
@pytest.mark.parametrize("level", [20, 250])
def test_a_subject_that_stays_is_not_taken_for_the_scene(stays, level):
    scene, rng = drifting(0, 1, (32, 32), channels=3)[0], np.random.default_rng(0)
    frames = (scene * 0.5 + 70 + rng.normal(size=(100, 32, 32, 3))).astype(np.uint8)
    frames[stays, 8:20, 10:15] = level
    found = background.empty_scene(frames[background.samples(100, 1, 0)])
    assert np.abs(found - (scene * 0.5 + 70)).max() < 4


def test_a_slow_change_of_light_leaves_only_the_subject():
    scene = drifting(0, 1, (32, 32))[..., None] * 0.5 + 60
    frames = scene * np.linspace(0.6, 1.2, 20)[:, None, None, None] * np.linspace(0.9, 1.1, 32)[:, None]
    frames[:, 10:14, 10:14] = 10
    seen = background.subjects(frames.astype(np.uint8), np.broadcast_to(scene.astype(np.uint8), frames.shape)) - 127.5
    assert seen[:, 11:13, 11:13].max() < -30
    seen[:, 8:16, 8:16] = 0
    assert np.abs(seen).max() < 3


def test_one_long_recording_does_not_teach_the_time_of_day():
    frames, place = rig(0, 900)
    fading = (frames * np.linspace(1, 0.7, 900)[:, None, None]).astype(np.uint8)

    def error(**settings):
        similarity = SlowKernel(**FIXED, holdout=0, **settings).fit(fading).kernel(fading)
        similarity[np.abs(np.arange(900)[:, None] - np.arange(900)) < 300] = 0
        return np.linalg.norm(place - place[similarity.argmax(axis=1)], axis=1).mean()

    assert error() < 0.5 < 1 < error(background_method="median", jitter=False)


def test_each_kind_of_background_is_stored_under_its_own_name(store, tmp_path):
    for method in ("median", "empty-scene"):
        store.run({"a": RIGS[0], "b": RIGS[1]}, size=16, refit=True, report=False, background_method=method, **FIXED)
    folders = ("clips/*/background1", "backgrounds/*-empty1")
    assert [len(list((tmp_path / "lab").glob(pattern))) for pattern in folders] == [2, 2]
    for model in store.models:
        np.testing.assert_array_equal(store.embeddings("a", model=model), model.transform(RIGS[0]))
    store.remove("a")
    assert [len(list((tmp_path / "lab").glob(pattern))) for pattern in folders] == [1, 1]


@pytest.mark.parametrize("method", ["median", "empty-scene"])
def test_backgrounds_in_a_store_by_day_and_night(method, store, tmp_path):
    both = np.concatenate([rig(0, 230)[0], rig(1, 170)[0] - 20])
    np.save(tmp_path / "both.npy", both)
    store.run(
        [{f"rig{n}": clip for n, clip in enumerate(RIGS)}, tmp_path / "both.npy"],
        size=16,
        fps=10,
        background="12s",
        background_method=method,
        jitter=method != "median",
        report=False,
        **FIXED,
    )
    assert not store.verify()["damaged"]
    for frame, place in ((225, rig(0, 230)[1][225]), (233, PLACES[1][3])):  # On both sides of the change.
        hit = store.search(f"both.npy#{frame}", k=1, other_clips=True).iloc[0]
        assert hit.similarity > 0.95
        assert np.linalg.norm(PLACES[int(hit["clip"][-1])][hit.frame] - place) < 1

    Image.fromarray(both[300]).save(tmp_path / "night.png")
    line = ("compare", tmp_path / "night.png", "both.npy#300", "--store", tmp_path / "lab")
    assert cli_json(*line)["similarity"] == pytest.approx(1)
    assert cli_json(*line, "--background", "both.npy@30")["similarity"] == pytest.approx(1)
    # The scenes differ by smooth shading, most of which the empty-scene method takes out.
    wrong = cli_json(*line, "--background", "both.npy@1")
    assert not wrong["similar"] if method == "median" else wrong["similarity"] < 0.99
    whole = slowsight.open(tmp_path / "lab").fit(background=True)
    store.embed()
    np.testing.assert_array_equal(store.embeddings("rig2"), whole.transform(RIGS[2]))
