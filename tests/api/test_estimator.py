import itertools
import pickle

import numpy as np
import pytest
import xarray as xr
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_info, threadpool_limits

from footage import SMALL, drifting
from slowsight import FootageError, FootageWarning, SettingsError, SlowKernel, StoreError


def small(**changes):
    return SlowKernel(**SMALL | changes)


def with_layers(changes, **settings):
    return small(
        layers=SMALL["layers"] | changes | {"all": SMALL["layers"]["all"] | changes.get("all", {})}, **settings
    )


def test_shapes_and_the_meaning_of_an_embedding(model, clips):
    codes = model.transform(clips[0])
    assert (codes.shape, codes.dtype, model.n_layers_) == ((80, 8), np.float32, 3)
    assert model.transform(clips[0], layer=1).shape == (80, 7, 7, 17)
    np.testing.assert_array_equal(model.transform(clips[0], layer=2), model.transform(clips[0], layer=-2))
    expected = np.exp(-((codes[:3, None] - model.transform(clips[1][:5])) ** 2).sum(axis=2))
    np.testing.assert_allclose(model.kernel(clips[0][:3], clips[1][:5]), expected, atol=1e-5)
    assert len(model.get_feature_names_out()) == 8


def test_variance_sharpness_puts_unrelated_frames_at_unit_distance(model, clips):
    codes = model.transform(clips)
    assert 2 * codes.var(axis=0).sum() == pytest.approx(1, abs=0.15)


def test_time_teaches_what_stays_the_same():
    seen, unseen = ([drifting(seed) for seed in seeds] for seeds in (range(24), range(24, 40)))

    def flicker(**changes):
        codes = with_layers({"all": {"landmarks": 32, **changes}}, pairs=4000, holdout=0).fit(seen).transform(unseen)
        return codes.reshape(16, 80, -1).var(axis=1).mean() / codes.var(axis=0).mean()

    assert flicker(ridge=0.1) < 0.8 * flicker(operator="variance")


def test_jitter_teaches_framing_and_light(clips):
    edited = [(255 * (clip / 255) ** 1.4).astype(np.uint8) for clip in clips]

    def moved(jitter):
        model = small(jitter=jitter, pairs=3000, holdout=0).fit(clips)
        return ((model.transform(clips) - model.transform(edited)) ** 2).sum(axis=1).mean() / model.transform(
            clips
        ).var(axis=0).sum()

    assert moved(True) < 0.6 * moved(False)


def test_a_seed_fixes_the_result_whatever_the_workers_or_the_order(model, clips):
    for again in (small(workers=1).fit(clips), small(workers=5).fit(clips[::-1]), small().fit(np.stack(clips))):
        np.testing.assert_array_equal(again.transform(clips[0]), model.transform(clips[0]))
    assert not np.allclose(small(seed=1).fit(clips).kernel(clips[0]), model.kernel(clips[0]))


def test_the_users_blas_threads_come_back(model, clips):
    with threadpool_limits(2):
        model.transform(clips[0])
        assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {2}


def test_clone_pipeline_and_pickle(model, clips):
    twin = clone(model)
    assert twin.get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        twin.transform(clips[0])
    frames, labels = np.concatenate(clips), np.repeat(range(6), 80)
    pipeline = make_pipeline(twin, KNeighborsClassifier(1)).fit(frames, labels, slowkernel__groups=labels)
    assert pipeline[0].id == model.id
    assert pickle.loads(pickle.dumps(pipeline)).score(frames, labels) == 1


@pytest.mark.parametrize("preset", ["video", "paper", "hmax"])
def test_save_and_load(preset, clips, tmp_path):
    model = small(preset=preset, pairs=50).fit(clips)
    model.save(tmp_path / "model.slowsight")
    loaded = SlowKernel.load(tmp_path / "model.slowsight")
    assert (loaded.id, loaded.certificate_, loaded.preset) == (model.id, model.certificate_, preset)
    np.testing.assert_array_equal(loaded.transform(clips[0]), model.transform(clips[0]))
    assert clone(loaded).fit(clips).id == model.id
    (tmp_path / "half").write_bytes((tmp_path / "model.slowsight").read_bytes()[:3000])
    with pytest.raises(StoreError, match="not a whole slowsight model"):
        SlowKernel.load(tmp_path / "half")


@pytest.mark.parametrize("preset", ["video", "paper", "soft"])
def test_colour_and_odd_non_square_frames(preset):
    clips = [drifting(seed, 60, (13, 26), channels=3) for seed in range(3)]
    model = small(preset=preset, pairs=50).fit(clips)
    assert not np.allclose(model.transform(clips[0]), model.transform(clips[0][..., ::-1]), atol=1e-2)


OPERATORS = [
    {"operator": "weighted"},
    {"operator": "projector"},
    {"operator": "projector", "alpha": 0.5},
    {"operator": "variance"},
]


@pytest.mark.parametrize(
    ("basis", "operator", "sharpness"),
    list(itertools.product(["landmarks", "pairs"], OPERATORS, ["variance", "paper", 3.0])),
)
def test_every_operator_and_sharpness_works_with_both_bases(basis, operator, sharpness, clips):
    model = with_layers({"all": {"basis": basis, "sharpness": sharpness, **operator}}, pairs=60).fit(clips)
    top = model.certificate_.layers[-1]
    assert 0 < top.a <= 1
    assert top.s < 1 - top.k  # Frames a lag apart are at under half the distance of unrelated ones.
    assert top.sharpness == 3 or sharpness != 3


@pytest.mark.parametrize("templates", ["bars", "corpus", np.random.default_rng(0).integers(256, size=(8, 4, 4))])
def test_s_and_c_units(templates, clips):
    model = with_layers({2: {"templates": templates}}, preset="hmax").fit(clips)
    simple, pooled = model.responses(clips[0][:5], layer=2)
    assert (simple.shape, pooled.shape) == ((5, 7, 7, 8), (5, 3, 3, 8))
    np.testing.assert_array_equal(pooled[:, 1, 2], simple[:, 2:5, 4:7].max(axis=(1, 2)))
    if not isinstance(templates, str):
        shown = model.responses(np.tile(templates, (1, 4, 4)).astype(np.uint8), layer=2).simple[:, 0, 0]
        np.testing.assert_allclose(np.diag(shown), 1, atol=1e-5)


def test_bars_are_tuned_to_orientation(clips):
    model = with_layers({2: {"templates": "bars", "features": 4}}, preset="soft").fit(clips)
    bar = np.zeros((1, 16, 16), np.uint8)
    bar[:, 1:3] = 255
    assert [model.responses(image, 2).simple[0, 0, 0].argmax() for image in (bar, bar.swapaxes(1, 2), ~bar)] == [
        0,
        1,
        2,
    ]


def test_short_and_static_clips_are_named_and_the_rest_fit(clips):
    with pytest.warns(FootageWarning) as caught:
        model = with_layers({"all": {"ridge": 1}}).fit([*clips, clips[0][:3], np.repeat(clips[1][:1], 40, axis=0)])
    assert [str(warning.message) for warning in caught][:2] == [
        "1 clip gave no pairs, being static: clip 7.",
        "1 clip gave no pairs to layers 2, 3, being shorter than the lag: clip 6.",
    ]
    assert np.isfinite(model.transform(clips[0])).all()


CLIP = drifting(0)


@pytest.mark.parametrize(
    ("footage", "words"),
    [
        ([], "no frames"),
        (CLIP[:0], "no frames"),
        ([CLIP[:3], CLIP[5:9]], "too short for layer 2.*shorter lags"),
        (np.zeros_like(CLIP), "static"),
        ([np.repeat(CLIP[i : i + 1], 30, axis=0) for i in (0, 20)], "static"),
        (np.where(CLIP > 150, np.nan, CLIP), "NaN"),
        (CLIP / 255, "not of float64.*uint8"),
        (CLIP.astype(np.uint16), "not of uint16"),
        (CLIP[0], r"frame\[None\]"),
        (np.stack([CLIP] * 4, axis=3), "1 or 3 channels"),
        ([CLIP, CLIP[:, :12]], "differ in shape"),
        ("video.mp4", "slowsight.open"),
        (["video.mp4"], "slowsight.open"),
        (None, "not NoneType"),
    ],
)
def test_bad_footage(footage, words):
    model = small()
    with pytest.raises(FootageError, match=words):
        model.fit(footage)
    with pytest.raises(NotFittedError):
        model.transform(CLIP)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"preset": "object"}, "Did you mean 'objects'"),
        ({"seed": -1}, "seed: should be greater"),
        ({"holdout": 1}, "holdout"),
        ({"holdout": 0, "false_match_rate": 0.01}, "needs a holdout"),
        ({"pairs": "some"}, "pairs: should be a whole number"),
        ({"pairs": 10**30}, r"pairs: should be a whole number from 2 to 10\^12"),
        ({"jitter": "sometimes"}, "should be auto, true, false"),
        ({"workers": 0}, "workers"),
        ({"jitter": {"crop": 2}}, "jitter.crop"),
        ({"layers": {"all": {"rigde": 1}}}, "Did you mean 'ridge'"),
        ({"layers": {"all": {"ridge": float("nan")}}}, "finite"),
        ({"layers": {"top": {}}}, "not a layer"),
        ({"layers": {7: {"lag": 2}}}, "give 3 layers"),
        ({"layers": {2: {"lag": 0}}}, "lag: should be"),
        ({"layers": {2: {"lag": "0.5s"}}}, "needs timestamps"),
        ({"layers": {2: {"stride": 4}}}, "leave pixels unused"),
        ({"layers": {1: {"window": 16}}}, "no layer to learn"),
        ({"layers": {-1: {"window": 2}}}, "Count that layer from below"),
        ({"layers": {2: {"alpha": 1}}}, "needs 'operator: projector'"),
        ({"preset": "soft", "layers": {2: {"templates": np.zeros((3, 5, 5), np.uint8)}}}, r"\(4, 4, 1\)"),
        ({"preset": "paper", "pairs": "all"}, "give a number"),
        ({"preset": "paper", "pairs": 100_000}, r"needs about 3,2\d\d.\d GB.*Lower pairs"),
    ],
)
def test_bad_settings(settings, words):
    with pytest.raises(SettingsError, match=words):
        small(**settings).fit(CLIP)


def test_bad_requests_of_a_fitted_model(model):
    with pytest.raises(FootageError, match=r"\(16, 16, 1\), not \(12, 16, 1\)"):
        model.transform(CLIP[:, :12])
    for layer in (0, 4, -4, "top"):
        with pytest.raises(SettingsError, match="Use 1 to 3"):
            model.transform(CLIP, layer=layer)
    with pytest.raises(SettingsError, match="no S and C units"):
        model.responses(CLIP)


def test_a_list_of_colour_frames_is_one_clip():
    clip = drifting(0, channels=3)
    assert SlowKernel(**SMALL).fit(list(clip)).id == SlowKernel(**SMALL).fit(clip).id


def test_each_group_loses_its_own_background(clips):
    model, groups = SlowKernel(**SMALL, background=True), np.repeat(range(6), 80)
    np.testing.assert_array_equal(model.fit_transform(np.concatenate(clips), groups=groups), model.transform(clips))


@pytest.mark.parametrize("names", [("time", "y", "x"), ("frame", "row", "col"), ("t", "height", "width")])
def test_an_xarrays_dimensions_go_by_their_names(names, model, clips):
    expected, named = model.transform(clips[:2]), xr.DataArray(np.stack(clips[:2]), dims=("clip", *names))
    for order in itertools.permutations(named.dims):
        np.testing.assert_array_equal(model.transform(turned := named.transpose(*order)), expected)
        np.testing.assert_array_equal(model.transform([turned.isel(clip=n) for n in range(2)]), expected)
    time_last = xr.DataArray(np.moveaxis(clips[0], 0, 2), dims=("a", "b", names[0]))
    np.testing.assert_array_equal(model.transform(time_last.expand_dims("channel")), expected[:80])
    assert small().fit(named.transpose()).id == small().fit(clips[:2]).id


def test_fit_transform_reads_a_generator_once(model, clips):
    np.testing.assert_array_equal(SlowKernel(**SMALL).fit_transform(iter(clips)), model.transform(clips))


@pytest.mark.parametrize("name", ["movie.nd2", "recording.h5", "scan.czi", "plate.lif", "frame.exr"])
def test_a_model_never_replaces_a_recording(name, model, tmp_path):
    (tmp_path / name).write_bytes(b"the only copy")
    with pytest.raises(SettingsError, match="may be footage"):
        model.save(tmp_path / name)
    assert (tmp_path / name).read_bytes() == b"the only copy"
