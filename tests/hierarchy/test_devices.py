"""The plain layers are the definition. The compiled twins and every device must give what they give."""

import copy
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import slowsight
import strict_gpu
from footage import SMALL, cli, distances, drifting, require
from slowsight import SlowKernel
from slowsight.engines import gpu
from slowsight.hierarchy import background, compiled
from slowsight.hierarchy.bases import LandmarkBasis
from slowsight.hierarchy.geometry import Window
from slowsight.hierarchy.layers import BasisFeatures, ContrastEncoding, PixelLayer, ProjectionLayer

sides = st.tuples(st.integers(1, 4), st.integers(1, 4))


@given(sides, sides, st.booleans(), st.integers(1, 11), st.integers(1, 70), st.integers(2, 100), st.integers(1, 70))
def test_compiled_twins_equal_the_plain_layers(size, stride, disk, n, depth, landmarks, features):
    rng, window = np.random.default_rng(0), Window(size, stride, disk)
    codes = (rng.normal(size=(n, 6, 7, depth)) * rng.choice([0.3, 1, 9], (n, 6, 7, 1)) / depth**0.5).astype("f4")
    basis = LandmarkBasis((rng.normal(size=(landmarks, depth)) / depth**0.5).astype("f4"))
    weights = (rng.normal(size=(landmarks * len(window.offsets), features)) / landmarks).astype("f4")
    pixels = rng.uniform(0, 255, (n, 6, 7, 1 + 2 * (n % 2))).astype("f4")
    for layer, below in (
        (ProjectionLayer(window, basis, weights, 1.7), codes),
        (BasisFeatures(basis, window), codes),
        (PixelLayer(window, ContrastEncoding(0.7, 0.2), 1.7), pixels),
    ):
        compile_layer = compiled.compile_layer(layer)
        assert compile_layer is not layer
        np.testing.assert_allclose(compile_layer(below), layer(below), atol=3e-6)


@pytest.mark.slow
def test_the_twins_on_a_processor_without_wide_vectors(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CPU_NAME", "generic")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    lanes = "from slowsight.hierarchy import simd; print(simd.LANES)"
    assert subprocess.check_output([sys.executable, "-c", lanes], text=True) == "8\n"
    subprocess.run([sys.executable, "-m", "pytest", "-q", __file__, "-k", "equal_the_plain"], check=True)


@pytest.fixture(params=["strict", pytest.param("cupy", marks=pytest.mark.gpu)])
def card(request, monkeypatch):
    """A real GPU, or the strict stand-in."""
    if request.param == "strict":
        monkeypatch.setitem(sys.modules, "cupy", strict_gpu.module())
    gpu.absence.cache_clear()
    if reason := gpu.absence():
        require(False, reason)
    yield sys.modules["cupy"]
    gpu.absence.cache_clear()


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "video"},
        {"preset": "fixed-camera"},
        {"preset": "paper"},
        {"preset": "soft"},
        {"preset": "hmax", "layers": {1: {"encoding": "binary"}}},
    ],
    ids=str,
)
def test_a_gpu_embeds_as_the_cpu_does(settings, card, clips):
    model = SlowKernel(**SMALL | {"pairs": 60, "holdout": 0} | settings).fit(clips)
    expected = model.transform(clips[0]), model.transform(clips[0], layer=2)
    model.set_params(device="gpu")
    for layer, codes in zip((-1, 2), expected, strict=True):
        found = model.transform(clips[0], layer=layer)
        assert type(found) is np.ndarray
        np.testing.assert_allclose(found, codes, atol=1e-4)


@pytest.mark.parametrize(("method", "colour"), [("median", False), ("empty-scene", False), ("empty-scene", True)])
def test_a_gpu_removes_the_backgrounds_of_stored_clips_itself(method, colour, card, videos, tmp_path, monkeypatch):
    settings = SMALL | {"preset": "fixed-camera", "background": 16, "background_method": method, "holdout": 0}
    on_cpu = slowsight.open(tmp_path / "cpu")
    on_cpu.run(videos, size=16, colour=colour, **settings)
    on_cpu.export(tmp_path / "model.npz")
    on_gpu = slowsight.open(tmp_path / "gpu", device="gpu")
    on_gpu.ingest(videos, size=16, colour=colour)

    given = []
    without = background.without
    monkeypatch.setattr(background, "without", lambda *pictures: given.append(pictures[0]) or without(*pictures))
    on_gpu.use(tmp_path / "model.npz")
    on_gpu.embed()

    on_device = sum(frames.shape[0] for frames in given if not isinstance(frames, np.ndarray))
    assert on_device == sum(len(on_cpu.embeddings(clip)) for clip in on_cpu.clips)
    for clip in on_cpu.clips:
        np.testing.assert_allclose(on_gpu.embeddings(clip), on_cpu.embeddings(clip), atol=1e-4)


@pytest.mark.parametrize("card", ["strict"], indirect=True)
def test_no_layer_calls_vecdot_which_cupy_lacks(card, model, clips, monkeypatch):
    monkeypatch.delattr(strict_gpu.xp, "vecdot")
    on_gpu = copy.copy(model).set_params(device="gpu")
    np.testing.assert_allclose(on_gpu.transform(clips[0]), model.transform(clips[0]), atol=1e-4)


@pytest.mark.parametrize("preset", ["objects", pytest.param("paper", marks=pytest.mark.slow)])
def test_a_gpu_fits_as_the_cpu_does(preset, card, videos, tmp_path):
    stores = [slowsight.open(tmp_path / device, device=device) for device in ("cpu", "gpu")]
    for store in stores:
        store.run(videos, size=16, precision="float64", **SMALL | {"preset": preset, "pairs": 200})
    np.testing.assert_allclose(*map(distances, stores), rtol=1e-4)


def test_a_gpu_sums_float32_kernel_blocks_as_the_cpu_does(card, clips):
    footage = [clip[:, :8, :8] for clip in clips]  # One learned layer, so both start from the same landmarks.
    cpu, device = (SlowKernel(**SMALL, device=kind).fit(footage).kernel(footage[0]) for kind in ("cpu", "gpu"))
    np.testing.assert_allclose(device, cpu, atol=1e-3)


@pytest.mark.parametrize("card", ["strict"], indirect=True)
def test_the_model_stays_on_the_device_and_batches_fit_its_memory(card, clips):
    model = SlowKernel(**SMALL, device="auto").fit(clips)
    assert card.uploads
    model.transform(drifting(0, 2))
    card.uploads.clear()
    model.transform(drifting(0, 150))
    assert card.uploads == [(64, 16, 16, 1), (64, 16, 16, 1), (22, 16, 16, 1)]


def test_asking_for_a_gpu_where_there_is_none(videos, tmp_path, monkeypatch, model, clips):
    monkeypatch.setitem(sys.modules, "cupy", None)
    gpu.absence.cache_clear()
    assert (
        "CuPy is not installed" in cli("run", videos, "--store", tmp_path / "lab", "--device", "gpu", status=2).stderr
    )
    assert not (tmp_path / "lab").exists()
    assert SlowKernel(**SMALL, device="auto").fit(clips).id == model.id
    gpu.absence.cache_clear()
