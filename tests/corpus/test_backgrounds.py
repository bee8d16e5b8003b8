"""Fixed cameras, in memory and in a store."""

import numpy as np
import pytest
from PIL import Image

import slowsight
from footage import SMALL, cli, cli_json, drifting
from slowsight import FootageError, FootageWarning, SettingsError, SlowKernel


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
