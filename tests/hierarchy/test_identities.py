"""What must hold exactly, whatever the data."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import slowsight
from footage import SMALL, drifting
from literal import Paper
from slowsight.hierarchy import bounds, operators
from slowsight.hierarchy.bases import LandmarkBasis, PairsBasis
from slowsight.hierarchy.geometry import Window, crop
from slowsight.hierarchy.kernels import kernel_matrix, squared_norm
from slowsight.hierarchy.layers import ProjectionLayer, TemplateLayer
from slowsight.hierarchy.moments import GramBlock
from slowsight.hierarchy.solve import Probe, project
from slowsight.model.fitting.layer import LayerFit

seeds = st.integers(0, 2**32 - 1)
WINDOW = Window((2, 2), (1, 1))


def probe(seed, n=12, slowness=0.3):
    """Pairs of 2 × 2 windows of random child codes."""
    rng = np.random.default_rng(seed)
    f, g, h, step = rng.normal(scale=0.5, size=(4, n, 2, 2, 3))
    return Probe(np.stack([f, g]), np.stack([h, math.sqrt(1 - slowness**2) * h + slowness * step]))


def pairs_space(pairs):
    basis = PairsBasis.of(*np.concatenate([pairs.dissimilar, pairs.similar], axis=1), WINDOW)
    everything = slice(None)
    return basis, basis.subspace(sum(basis.tile(child, everything, everything) for child in range(4)))


def explicit_differences(*probes):
    """d = φ(f) − φ(f′) for the dissimilar and similar pairs of each probe, from a factor of the kernel matrix."""
    windows = np.concatenate([kind.reshape(-1, 4, 3) for p in probes for kind in (p.dissimilar, p.similar)])
    features = []
    for child in windows.swapaxes(0, 1):
        values, vectors = np.linalg.eigh(np.exp(-((child[:, None] - child) ** 2).sum(axis=2)))
        features.append(vectors * np.sqrt(np.maximum(values, 0) / 4))
    ends = np.hstack(features).reshape(2 * len(probes), 2, probes[0].similar.shape[1], -1)
    return ends[:, 0] - ends[:, 1]


def layer_of(basis, space, pairs, operator="projector", alpha=1.0):
    return project(WINDOW, basis, space, pairs, operator=operator, rank=1000, ridge=0.1, alpha=alpha, r=0.25)


def projected_lengths(layer, pairs):
    return squared_norm(layer(pairs.dissimilar[0]) - layer(pairs.dissimilar[1])).ravel()


@given(seeds, st.floats(0, 5), st.booleans())
def test_proposition_5_2_equals_explicit_features(seed, alpha, singular):
    fitted, unseen = probe(seed), probe(seed + 1)
    if singular:
        fitted.dissimilar[:, 1] = fitted.dissimilar[:, 0]
        fitted.similar[1, 0] = fitted.similar[0, 0]
    far, near, new, _ = explicit_differences(fitted, unseen)
    values, vectors = np.linalg.eigh(far.T @ far - alpha * near.T @ near)
    basis, space = pairs_space(fitted)
    assert len(space.similar) == (22 if singular else 24)
    expected = squared_norm(new @ vectors[:, values > 1e-9])
    np.testing.assert_allclose(
        projected_lengths(layer_of(basis, space, fitted, alpha=alpha), unseen), expected, atol=1e-8
    )


def landmark_space(pairs, landmarks, floor):
    basis = LandmarkBasis(landmarks)
    far, near = (
        (basis.features(f, WINDOW) - basis.features(g, WINDOW))[:, 0, 0] for f, g in (pairs.dissimilar, pairs.similar)
    )
    return basis, basis.subspace(far.T @ far / len(far), near.T @ near / len(near), floor)


@given(seeds)
def test_the_bases_agree_when_every_child_code_is_a_landmark(seed):
    fitted, unseen = probe(seed, n=3), probe(seed + 1)
    landmarks = np.concatenate([fitted.dissimilar, fitted.similar]).reshape(-1, 3)
    by_landmarks = layer_of(*landmark_space(fitted, landmarks, floor=0), fitted)
    by_pairs = layer_of(*pairs_space(fitted), fitted)
    np.testing.assert_allclose(projected_lengths(by_landmarks, unseen), projected_lengths(by_pairs, unseen), atol=1e-7)


@given(seeds)
def test_a_and_b_on_the_fitting_pairs(seed):
    pairs = probe(seed)
    basis, space = pairs_space(pairs)
    far, near = pairs.norms(WINDOW)
    big_a, big_b = space.dissimilar / far, space.similar / near

    def measured(directions):
        return pairs.a_and_b(ProjectionLayer(WINDOW, basis, space.weights(directions)))

    history = []
    for alpha in (0, 0.1, 0.5, 2, 10):
        history.append(measured(operators.projector(big_a, big_b, 1000, alpha)))
        values = np.linalg.eigvalsh(big_a - alpha * big_b)
        assert history[-1][0] - alpha * history[-1][1] == pytest.approx(values[values > 0].sum(), abs=1e-8)
    assert (np.diff(history, axis=0) < 1e-9).all()
    assert bounds.least_degradation(*measured(np.eye(len(big_a))), r=0.25) == pytest.approx(math.exp(-0.25))


@given(seeds, st.floats(0.01, 30), st.sampled_from(["weighted", "projector", "variance"]), st.booleans())
def test_operators_contract_and_k_lies_between_its_bounds(seed, sharpness, operator, by_pairs):
    fitted, other = probe(seed), probe(seed + 1, n=50)
    basis, space = pairs_space(fitted) if by_pairs else landmark_space(fitted, fitted.similar[0, :, 0, 0], 1e-3)
    layer = layer_of(basis, space, fitted, operator)

    # ‖Π‖² is the top eigenvalue of the Gram matrix of the functions whose inner products make the code.
    if by_pairs:
        gram = sum(basis.tile(child, slice(None), slice(None)) for child in range(4))
    else:
        gram = np.kron(4 * np.eye(4), kernel_matrix(basis.landmarks, basis.landmarks))
    assert 0.8 < np.linalg.eigvalsh(layer.weights.T @ gram @ layer.weights)[-1] <= 1 + 1e-8

    a, k_below = other.a_and_b(layer)[0], 1 - other.norms(WINDOW)[0] / 2
    k = np.exp(-projected_lengths(replace(layer, sharpness=sharpness), other)).mean()
    assert math.exp(-2 * sharpness * a * (1 - k_below)) - 1e-12 <= k
    assert k <= 1 - a * (1 - math.exp(-2 * sharpness)) * (1 - k_below) + 1e-12


@given(seeds)
def test_gram_blocks_add_and_give_every_dissimilar_pair(seed):
    rng = np.random.default_rng(seed)
    (first, second), weight, position = rng.normal(3, 1, (2, 30, 5)), rng.uniform(0.1, 1, 30), rng.integers(3, size=30)
    features, ends = np.vstack([first, second]), np.arange(60).reshape(2, 30)
    parts = [GramBlock.of(features, ends[:, i], weight[i], position[i], 4) for i in (slice(11), slice(11, None))]
    dissimilar, similar = (parts[0] + parts[1]).second_moments()

    np.testing.assert_allclose(similar, np.einsum("n,ni,nj->ij", weight / weight.sum(), first - second, first - second))
    expected = np.zeros((5, 5))
    for here in (position == place for place in np.unique(position)):
        x, w = np.vstack([first[here], second[here]]), np.tile(weight[here], 2) / (2 * weight[here].sum())
        d = x[:, None] - x
        expected += weight[here].sum() / weight.sum() * np.einsum("m,n,mni,mnj->ij", w, w, d, d)
    np.testing.assert_allclose(dissimilar, expected, atol=1e-10)


@given(seeds)
def test_the_soft_kernel_of_eq_6_is_the_network_of_s_and_c_units(seed):
    rng = np.random.default_rng(seed)
    templates, pairs = rng.normal(scale=0.5, size=(5, 3)), probe(seed, n=5)
    # The second probe holds each template in every child's place, against a point infinitely far away.
    tiled = np.broadcast_to(templates[:, None, None], (5, 2, 2, 3))
    far_away = np.full_like(tiled, 1e3)
    d, _, stacked, nothing = explicit_differences(
        pairs, Probe(np.stack([tiled, far_away]), np.stack([far_away, far_away]))
    )
    assert np.abs(nothing).max() < 1e-6
    expected = np.exp(-0.7 * np.einsum("ni,ij,nj->n", d, stacked.T @ stacked / 5, d))

    layer = TemplateLayer(WINDOW, templates, "mean", sharpness=0.7)
    np.testing.assert_allclose(np.exp(-projected_lengths(layer, pairs)), expected, atol=1e-8)
    (simple, pooled), (_, other) = (layer.responses(end) for end in pairs.dissimilar)
    np.testing.assert_allclose(simple, np.exp(-squared_norm(pairs.dissimilar[0][..., None, :] - templates)))
    np.testing.assert_allclose(np.exp(-0.7 * ((pooled - other) ** 2).mean(axis=3)).ravel(), expected, atol=1e-8)
    np.testing.assert_allclose(
        replace(layer, pooling="max").responses(pairs.dissimilar[0])[1][:, 0, 0], simple.max(axis=(1, 2))
    )


def test_on_noise_held_out_a_equals_b_though_the_fitting_pairs_say_otherwise():
    fitted, other = probe(0, n=60, slowness=1), probe(1, n=4000, slowness=1)
    layer = layer_of(*pairs_space(fitted), fitted, alpha=5)
    a, b = fitted.a_and_b(layer)
    assert b < a / 10
    a, b = other.a_and_b(layer)
    assert a == pytest.approx(b, rel=0.05)


@pytest.mark.slow
def test_the_literal_paper_agrees_with_a_distributed_fit_through_three_layers(tmp_path, monkeypatch):
    drawn, draw = [], LayerFit.basis_pairs
    monkeypatch.setattr(LayerFit, "basis_pairs", lambda layer_fit: drawn.append(draw(layer_fit)) or drawn[-1])
    monkeypatch.setattr("slowsight.model.fitting.layer._TILE", 5)
    clips = {f"clip{seed}": drifting(seed, frames=12, size=(32, 32)) for seed in range(3)}
    layers = {
        1: {"encoding": "binary", "binary_level": 128, "sharpness": 1.5},
        "all": {"alpha": 0.8, "sharpness": 2, "lag": 2, "features": 100},
    }
    store = slowsight.open(tmp_path / "lab", engine="local", workers=2)
    store.run(clips, size=32, preset="paper", pairs=4, holdout=0, precision="float64", layers=layers)

    paper = Paper(np.where(np.concatenate(list(clips.values())) > 128, 1, -1), first_sharpness=1.5)
    for layer, pairs in enumerate(drawn, 2):
        paper.add_layer(layer)
        image = 12 * np.array([int(clip.name[-1]) for clip in pairs.clips])[pairs.clip] + pairs.frame
        centres = [paper.centres(layer)[position] for position in pairs.position]
        paper.learn(layer, [((f, at), (g, at)) for f, g, at in zip(*image, centres, strict=True)], 0.8, 2)

    hierarchy, frames = store.model._model.hierarchy, np.concatenate(list(clips.values()))[..., None]
    assert len(drawn) == 3
    for layer in (1, 2, 3, 4):
        codes, at = hierarchy.up_to(layer)(frames[[0, 30, 20]])[:, -1, -1], paper.centres(layer)[-1]
        expected = [paper.kernel(layer, (0, at), (other, at)) for other in (30, 20)]
        assert 0.01 < min(expected) < 0.999
        np.testing.assert_allclose(kernel_matrix(codes[:1], codes[1:])[0], expected, atol=1e-8)
    np.testing.assert_allclose(
        np.exp(-squared_norm(store.embeddings("clip0").values[0] - store.embeddings("clip1").values[8])),
        expected[1],
        atol=1e-5,
    )


@pytest.mark.parametrize("preset", ["objects", "video", "paper", "soft", "hmax"])
def test_kernel_matrices_are_kernels(preset, clips):
    model = slowsight.SlowKernel(**SMALL | {"preset": preset, "pairs": 60, "holdout": 0}).fit(clips)
    matrix = model.kernel(np.concatenate(clips)[::7])
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-12)
    np.testing.assert_allclose(np.diag(matrix), 1, atol=1e-12)
    assert np.linalg.eigvalsh(matrix)[0] > -1e-10
    assert 0 <= matrix.min() < 0.9


def test_patches_are_local_and_shift_with_the_image(model, clips):
    frames, lower = np.array(clips[0][:3, :, :, None]), model._model.hierarchy.up_to(2)
    codes = lower(frames)
    np.testing.assert_allclose(lower(np.roll(frames, 4, axis=2))[:, :, 1:], codes[:, :, :-1], atol=1e-5)
    np.testing.assert_allclose(
        lower(crop(frames, np.arange(3), np.full(3, 5), lower.field()))[:, 0, 0], codes[:, 1, 2], atol=1e-5
    )
    frames[:, 8:], frames[:, :, 8:] = 0, 255
    np.testing.assert_allclose(lower(frames)[:, 0, 0], codes[:, 0, 0], atol=1e-6)
    assert np.abs(lower(frames)[:, 0, 1] - codes[:, 0, 1]).max() > 1e-2


@given(seeds, st.floats(0.01, 10))
def test_the_weighted_operator_solves_its_eigenproblem_at_unit_trace(seed, ridge):
    a, b = (x.T @ x for x in np.random.default_rng(seed).normal(size=(2, 20, 6)))
    directions = operators.weighted(a, b, 3, ridge)
    slowness = np.linalg.solve(b / np.trace(b) + ridge / 6 * np.eye(6), a / np.trace(a))
    leading = np.sort(np.linalg.eigvals(slowness).real)[::-1][:3]
    np.testing.assert_allclose(slowness @ directions, directions * leading, atol=1e-8)
