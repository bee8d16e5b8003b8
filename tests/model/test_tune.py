"""The fit's choice of jitter and ridges, with and without labels."""

import json

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

import slowsight
from footage import SMALL, cli, cli_json, drifting, results, small_config
from slowsight import FootageError, FootageWarning, SettingsError, SlowKernel
from slowsight.hierarchy import operators
from slowsight.model.fitting import model_fit, scores, tune

AUTO = SMALL | {"preset": "video"}


def sliding(seed, frames=40):
    """A texture that slides under the camera. Its brightness alone tells the clips apart, and jitter hides that."""
    texture = np.random.default_rng(0).integers(-12, 13, (16, 16))
    return np.stack(
        [np.roll(texture, (seed // 8, seed + n // 2), axis=(0, 1)) + 40 + 7 * seed for n in range(frames)]
    ).astype(np.uint8)


@pytest.fixture(scope="module")
def many():
    return [drifting(seed, 40) for seed in range(28)]


@pytest.fixture(scope="module")
def chosen(many):
    return SlowKernel(**AUTO).fit(many)


def values(model):
    return [choice["value"] for choice in model.choices_]


def test_with_few_clips_the_defaults_stand_and_it_is_said(clips):
    model = SlowKernel(**AUTO).fit(clips)
    assert (values(model), {choice["by"] for choice in model.choices_}) == ([True, 0.1, 0.1], {"default"})
    assert "takes 20 clips and the fit has 6" in model.choices_[0]["reason"]
    given = SlowKernel(**AUTO | {"jitter": True, "layers": with_ridges(0.1, 0.1)}).fit(clips)
    np.testing.assert_array_equal(given.transform(clips[0]), model.transform(clips[0]))


def with_ridges(lower, top):
    return {"all": SMALL["layers"]["all"] | {"ridge": lower}, -1: SMALL["layers"][-1] | {"ridge": top}}


def test_the_model_is_the_one_that_the_chosen_values_give(chosen, many):
    assert [[each["value"] for each in choice["candidates"]] for choice in chosen.choices_] == [
        [True, False],
        *[list(tune.RIDGES)] * 2,
    ]
    exact = AUTO | {"precision": "float64", "jitter": False}  # With jitter, two sums would draw other crops.
    ridges = values(model := SlowKernel(**exact).fit(many))
    given = SlowKernel(**exact | {"layers": with_ridges(*ridges)}).fit(many)
    assert given.choices_ == []
    np.testing.assert_allclose(given.kernel(many[0], many[1]), model.kernel(many[0], many[1]), atol=1e-6)


@pytest.mark.parametrize("holdout", [0, 0.2])
def test_enough_clips_outvote_jitter(holdout):
    model = SlowKernel(**AUTO, holdout=holdout).fit([sliding(seed) for seed in range(28)])
    with_jitter, without = (each["score"] for each in model.choices_[0]["candidates"])
    assert (model.choices_[0]["value"], model.choices_[0]["by"], without < with_jitter) == (False, "score", True)


def test_many_clips_from_one_camera_do_not_outvote_jitter():
    clips = np.stack([drifting(0, 40) // 2 + 4 * number for number in range(28)])
    clips[:] = clips[:, :1]
    clips[:, np.arange(40), 8, np.arange(40) % 16] += 30
    choice = SlowKernel(**AUTO).fit(clips).choices_[0]
    assert (choice["value"], choice["by"], "only 1 scene," in choice["reason"]) == (True, "default", True)


@pytest.mark.parametrize(
    ("gains", "keep"), [([1.0, 1.1, 0.9, 1.2, 1.0], False), ([0.05] * 5, True), ([3.0, 0, 0, 0, 0], True)]
)
def test_jitter_goes_only_for_a_gain_that_is_large_and_shared_by_the_clips(gains, keep):
    assert tune.choose_jitter(np.array(gains) + 2, np.full(5, 2.0), "score", "").value is keep


@pytest.mark.parametrize(
    ("found", "ridge"),
    [([1, 1, 1, 1, 1], 0.1), ([1, 2, 3, 4, 5], 0.03), ([3, 2, 1.05, 1, 1], 0.3), ([5, 4, 3, 2, 1], 3)],
)
def test_the_ridge_with_the_best_score_wins_unless_it_is_a_near_tie(found, ridge):
    assert (
        tune.choose_ridge(dict(zip(tune.RIDGES, np.array(found)[:, None], strict=True)), 2, "score", "").value == ridge
    )


def test_a_given_value_is_never_overruled():
    layers = with_ridges("auto", 7)
    model = SlowKernel(**AUTO | {"jitter": True, "layers": layers}).fit([sliding(seed) for seed in range(28)])
    assert [(choice["setting"], choice["layer"]) for choice in model.choices_] == [("ridge", 2)]
    assert (bool(model._model.resolved.applied_jitter), model._model.plans[-1].settings.ridge) == (True, 7)


def test_the_choice_never_sees_the_footage_of_the_certificate(chosen, many, monkeypatch):
    read, learn = set(), model_fit.ModelFit.learn
    held_out = {entry["name"] for entry in chosen._model.clips if not entry["fitted"]}

    class Watched:
        def __init__(self, clip):
            self.name, self.frames = clip.name, clip.frames

        def __getitem__(self, indices):
            read.add(self.name)
            return self.frames[indices]

    def watching(self, finished):
        for part in (*self.split.fitted, *self.split.calibration, *self.split.test):
            object.__setattr__(part.clip, "frames", Watched(part.clip))
        learned = learn(self, finished)
        assert (len(held_out), len(read), read & held_out) == (6, 22, set())
        return learned

    monkeypatch.setattr(model_fit.ModelFit, "learn", watching)
    assert SlowKernel(**AUTO, workers=3).fit(many).id == chosen.id
    assert read >= held_out


@pytest.mark.parametrize("layer", [2, 3])
def test_an_interrupted_fit_resumes_with_its_choices(layer, chosen, many, store, monkeypatch):
    store.ingest({f"clip {n}": clip for n, clip in enumerate(many)}, size=16)
    learn_next = model_fit.ModelFit._learn_next

    def interrupted(self, lower, label):
        if len(lower.layers) + 1 == layer:
            raise KeyboardInterrupt
        return learn_next(self, lower, label)

    with monkeypatch.context() as patch:
        patch.setattr(model_fit.ModelFit, "_learn_next", interrupted)
        with pytest.raises(KeyboardInterrupt):
            store.fit(**AUTO)
    monkeypatch.delattr(model_fit.ModelFit, "_choose_jitter")
    resumed = store.fit(**AUTO)
    assert resumed.choices_ == chosen.choices_
    np.testing.assert_array_equal(resumed.transform(many[0]), chosen.transform(many[0]))


def test_status_and_the_report_say_what_was_chosen(chosen, many, store, tmp_path):
    store.run({f"clip {n}": clip for n, clip in enumerate(many)}, size=16, **AUTO)
    assert cli_json("status", "--store", tmp_path / "lab")["choices"] == chosen.choices_
    score = f"0.03: {chosen.choices_[-1]['candidates'][0]['score']:.2f}"
    for text in (cli("status", "--store", tmp_path / "lab").stdout, (tmp_path / "lab/report.html").read_text()):
        assert all(words in " ".join(text.split()) for words in ("Chose jitter", "5 clips set apart", score, "8 of 8"))


def test_a_nightly_run_may_name_what_was_chosen_or_ask_for_auto(lab, videos):
    before = results(lab)
    for settings in ({"layers": with_ridges("auto", 0.1)}, {"jitter": False}, {"background_method": "median"}):
        assert "fit" not in lab.run(videos, **settings)["timings"]
    for settings in ({"layers": with_ridges(0.1, 1)}, {"jitter": "auto"}):
        with pytest.raises(SettingsError, match="--refit"):
            lab.run(videos, **settings)
    assert results(lab) == before


def test_labels_make_the_choice(store, tmp_path):
    """The same footage is labelled by its brightness, which jitter hides, and by its texture, which jitter keeps."""
    gains = (0.75, 0.85, 0.95, 1.05, 1.15, 1.25)
    footage = {(seed, gain): drifting(seed, 40) * 0.6 * gain for seed in range(3) for gain in gains}
    store.ingest({f"{seed} at {gain}": clip.astype(np.uint8) for (seed, gain), clip in footage.items()}, size=16)
    layers = SMALL["layers"] | {1: {"mean_removal": 0}}  # Otherwise no model sees the brightness.
    config, found = small_config(tmp_path, preset="video", holdout=0, layers=layers), {}
    for name, label in (("brightness", lambda _, gain: gain), ("texture", lambda seed, _: seed)):
        rows = "".join(f"{seed} at {gain},{label(seed, gain)}\n" for seed, gain in footage)
        (path := tmp_path / f"{name}.csv").write_text(f"clip,label\n{rows}")
        found[name] = cli_json("fit", "--store", tmp_path / "lab", "--config", config, "--labels", path)["choices"]
    assert {choice["by"] for choices in found.values() for choice in choices} == {"labels"}
    assert "cross-validation over 18 labelled ranges" in found["texture"][0]["reason"]
    assert (found["brightness"][0]["value"], found["texture"][0]["value"]) == (False, True)


def test_labels_that_cannot_choose(lab, tmp_path, caplog):
    (path := tmp_path / "labels.csv").write_text("clip,label\nclip0.mkv,a\nclip1.mkv,b\n")
    with pytest.raises(SettingsError, match="cannot be cross-validated"):
        lab.fit(labels=path)
    path.write_text("clip,label\nclip0.mkv,a\nclip1.mkv,b\nclip2.mkv,b\n")
    assert lab.fit(labels=path, layers=with_ridges(1, 1)).choices_ == []
    assert "The labels were not used" in caplog.text


def test_the_score_is_that_of_all_frames(chosen, many, monkeypatch):
    monkeypatch.setattr(scores, "SCORING", scores.ScoringRule(pairs=1200))
    clips = [drifting(seed, 12) for seed in range(40, 52)]
    codes = chosen.transform(clips).reshape(12, 12, -1)
    surprises = [
        np.log2(
            1 + (np.linalg.norm(np.delete(codes, clip, 0)[:, np.r_[:4, 8:12]] - codes[clip, a], axis=2) <= reach).sum()
        )
        for clip in range(12)
        for start in range(4)
        for reach in [np.linalg.norm(codes[clip, start] - codes[clip, start + 8])]
        for a in (start, start + 8)
    ]
    assert -chosen.score(clips) == pytest.approx(np.mean(surprises), abs=0.1)
    assert chosen.score(np.concatenate(clips), groups=np.repeat(range(12), 12)) == chosen.score(clips) < 0
    with pytest.raises(FootageError, match="two moving clips"):
        chosen.score(clips[0])


def test_grid_search(many):
    layers = [{"all": {"landmarks": 12, "features": features, "ridge": 0.1}} for features in (1, 8)]
    search = GridSearchCV(SlowKernel("objects", pairs=600, holdout=0), {"layers": layers}, cv=2).fit(many)
    assert search.best_params_ == {"layers": layers[1]}


def test_the_quick_solutions_keep_nearly_what_the_exact_ones_do():
    rng = np.random.default_rng(0)
    far, near = ((x := rng.normal(size=(400, 120)) / np.arange(1, 121)).T @ x for _ in range(2))
    for ridge, quick in zip(tune.RIDGES, operators.weighted_for_each(far, near, 8, tune.RIDGES), strict=True):
        flicker = near / np.trace(near) + ridge / 120 * np.eye(120)
        exact = operators.weighted(far, near, 8, ridge)
        kept = [np.trace(np.linalg.solve(u.T @ flicker @ u, u.T @ far @ u)) for u in (quick, exact)]
        assert 0.95 * kept[1] < kept[0] <= kept[1] * (1 + 1e-9)


def test_footage_of_three_pictures_is_reported_as_of_low_rank(clips):
    footage = np.tile(np.repeat([clip[0] for clip in clips[:3]], 40, axis=0), (2, 1, 1))
    with pytest.warns(FootageWarning, match="layer 3 has rank 2 of 8"):
        assert SlowKernel(**AUTO, holdout=0).fit(footage).ranks_[-1] == {"layer": 3, "features": 8, "rank": 2}


@pytest.mark.parametrize(("settings", "number"), [({}, 1), ({"jitter": "auto"}, 2), ({"preset": "fixed-camera"}, 2)])
def test_a_model_has_the_first_format_unless_its_settings_are_new(settings, number, clips, tmp_path):
    (model := SlowKernel(**AUTO | settings).fit(clips)).save(tmp_path / "model.npz")
    description = json.loads(np.load(tmp_path / "model.npz")["description"].tobytes())
    assert (description["format"], "background_method" in description["resolved"]) == (number, number == 2)
    loaded = slowsight.SlowKernel.load(tmp_path / "model.npz")
    assert (loaded.id, loaded.choices_, loaded.ranks_) == (model.id, model.choices_, model.ranks_)
