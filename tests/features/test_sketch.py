"""The sketch is near the exact features for a fraction of the work and the bytes, however it is read."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import slowsight
import strict_gpu
from footage import SMALL
from slowsight.api.base import connection_of
from slowsight.corpus.ranges import FrameRange
from slowsight.features import layers, sketch, sketch_reader
from slowsight.features.reader import FeatureReader
from slowsight.features.sketch_reader import SketchReader
from slowsight.hierarchy.device import Device
from slowsight.questions.classify.regression import REGRESSION
from slowsight.stages import sketches

FRAMES = 250
FLASH = 100
NUMBERS = np.arange(FRAMES)


def circling():
    """A disc that circles slowly, with stripes in place of one frame."""
    y, x = np.indices((32, 32))
    angles = NUMBERS[:, None, None] / 25
    frames = 60 + 150 * np.clip(6 - np.hypot(x - 16 - 8 * np.cos(angles), y - 16 - 8 * np.sin(angles)), 0, 1)
    frames[FLASH] = 60 + 150 * (x // 3 % 2)
    return frames.astype(np.uint8)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sketch") / "lab"
    store = slowsight.open(folder)
    store.run({"video": circling()}, fps=25, size=32, report=False, **SMALL)
    store.run({"stack": circling()[:21]}, size=32, report=False, **SMALL)
    return folder


@pytest.fixture
def store(lab, tmp_path):
    return slowsight.open(shutil.copytree(lab, tmp_path / "lab"))


def opened(store, name="video"):
    corpus = connection_of(store).corpus_with(None)
    return corpus, FrameRange.whole(corpus.clip(name))


@pytest.fixture
def embedded(monkeypatch):
    """How many frames the layers see in each call."""
    counts = []
    codes_of = layers.codes_of

    def counting(model, seen, device):
        counts.append(len(seen))
        return codes_of(model, seen, device)

    monkeypatch.setattr(layers, "codes_of", counting)
    return counts


@pytest.mark.parametrize("source", [layers.FINE, layers.COARSE])
def test_blended_frames_are_near_the_exact_ones_and_a_flash_is_kept(store, source):
    corpus, whole = opened(store)
    exact = FeatureReader(corpus, whole.clip).read(whole, source)
    sketched = SketchReader(corpus, whole.clip).vectors(NUMBERS, source.name)
    errors = np.square(sketched - exact).sum(axis=1) / exact.var(axis=0).sum()
    assert errors.mean() < 0.02
    assert errors[FLASH] < 0.001


def test_a_behaviour_of_two_frames_is_classified_to_the_frame(store):
    starts = np.arange(10, 240, 19)
    frames = circling()
    frames[FLASH] = frames[FLASH - 1]
    for start in starts:
        frames[start : start + 2, :6] = 210
    store.run({"flicks": frames}, fps=25, size=32, report=False, **SMALL)
    rows = [(start, start + 2, "flick") for start in starts[::2]]
    rows += [(start + 2, start + 14, "rest") for start in starts[::2]]
    labels = pd.DataFrame(rows, columns=["start_frame", "stop_frame", "label"]).assign(clip="flicks")
    found = store.classify(labels, within="flicks").query("label == 'flick'")
    assert found.start_frame.tolist() == starts.tolist()
    assert found.stop_frame.tolist() == (starts + 2).tolist()


def test_exact_features_weigh_as_their_sketches_do():
    assert [REGRESSION.all_weights[part] for part in ("fine", "coarse", "direction")] == [0.8, 0.8, 0.5]


def test_a_sketch_is_the_same_wherever_it_is_cut(store):
    corpus, whole = opened(store)
    reading = whole.clip.reading.model_copy(update={"missing": ((40, 50), (95, 97))})
    frames = FrameRange.whole(whole.clip.model_copy(update={"cuts": (144, 170), "reading": reading}))
    in_one = sketch.sketch_of(corpus, frames)
    in_pieces = sketch.joined([sketch.sketch_of(corpus, piece) for piece in frames.blocks(24)])
    for name in ("motion", "amounts"):
        np.testing.assert_allclose(in_pieces[name].astype(int), in_one[name], atol=1)
    np.testing.assert_array_equal(in_pieces["weights"], in_one["weights"])


def test_every_frame_of_a_clip_without_times_is_a_key(store):
    corpus, whole = opened(store, "stack")
    exact = FeatureReader(corpus, whole.clip).read(whole, layers.FINE)
    sketched = SketchReader(corpus, whole.clip).vectors(NUMBERS[:21], "fine")
    np.testing.assert_allclose(sketched, exact, atol=np.ptp(exact, axis=0).max() / 200)


@pytest.mark.parametrize(("start", "cell"), [(0, 3), (7, 10)])
def test_the_flow_of_any_stretches_is_that_of_their_frames(store, start, cell):
    corpus, whole = opened(store)
    frames = FrameRange(whole.clip, start, 90)
    starts = np.arange(0, len(frames), cell)
    exact, sketched = (kind(corpus, whole.clip).motion_sums(frames, starts) for kind in (FeatureReader, SketchReader))
    np.testing.assert_allclose(sketched[:, -2:], exact[:, -2:], rtol=0.1)


def test_a_question_that_stores_nothing_shows_the_layers_a_quarter_of_the_frames_once(store, embedded):
    with connection_of(store).storage().writing():
        store.states(2, within="video")
    assert sum(embedded) == 6 * 11


def test_stored_pieces_give_what_computed_groups_do_and_a_lost_one_is_made_again(store, embedded, monkeypatch):
    for module in (sketches, sketch_reader):
        monkeypatch.setattr(module, "PIECE_FRAMES", 96)

    def read():
        corpus, whole = opened(store)
        reader = SketchReader(corpus, whole.clip)
        return reader.vectors(np.array([3, 95, 96, 249]), "coarse"), reader.amounts(FrameRange(whole.clip, 90, 200))

    computed = read()
    store.states(2, within="video")
    pieces = sorted(Path(store.status()["store"]).glob("sketches/*/*"))
    assert len(pieces) == 3
    assert sum(piece.stat().st_size for piece in pieces) < 300 * FRAMES
    embedded.clear()
    for stored, expected in zip(read(), computed, strict=True):
        np.testing.assert_allclose(stored, expected, atol=0.01 * np.abs(expected).max())
    assert not embedded

    content = pieces[2].read_bytes()
    pieces[2].unlink()
    store.states(2, within="video")
    assert (pieces[2].read_bytes(), sum(embedded)) == (content, 6 * 4)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_gpu_makes_the_same_sketch(store, mirrored):
    cupy = strict_gpu.module()
    corpus, whole = opened(store)
    frames = FrameRange(whole.clip, 0, 48)
    on_cpu = sketch.sketch_of(corpus, frames, mirrored=mirrored)
    on_gpu = sketch.sketch_of(corpus, frames, Device(cupy.asarray, cupy.asnumpy, 1 << 17), mirrored=mirrored)
    assert (72, 32, 32, 1) in cupy.uploads  # Every frame went there for its flow, and not only the keys.
    np.testing.assert_allclose(sketch.vectors(on_gpu, "fine"), sketch.vectors(on_cpu, "fine"), atol=0.02)
    np.testing.assert_allclose(sketch.motion_of(on_gpu["motion"]), sketch.motion_of(on_cpu["motion"]), 0.1, 0.01)
