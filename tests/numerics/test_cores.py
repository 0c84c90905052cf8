"""Each shared numerical routine against its textbook definition."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import orth
from scipy.special import expit, logit
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression

from fnngen.numerics.chunks import iter_chunks, subsample_evenly
from fnngen.numerics.cross_validation import (
    LeaveGroupOut,
    assign_cyclic_folds,
    iter_validation_masks,
)
from fnngen.numerics.demmler_reinsch import (
    balance_penalty,
    compute_roughness_modes,
    compute_smooth_modes,
)
from fnngen.numerics.distinct_rows import find_distinct_rows
from fnngen.numerics.logistic import compute_working_response, fit_logistic
from fnngen.numerics.low_rank import (
    compute_positive_spectrum,
    compute_principal_axes,
    decompose_gram,
    iterate_subspace,
)
from fnngen.numerics.projection import project_out, project_out_kernel
from fnngen.numerics.random_curves import compute_individual_products
from fnngen.numerics.splines import Splines
from fnngen.numerics.variance_components import compute_reml_profile, fit_feature_variances


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_chunks_cover_every_index_once():
    indices = np.arange(10)
    assert [indices[chunk].tolist() for chunk in iter_chunks(10, 2, 8)][-1] == [8, 9]
    assert_array_equal(np.concatenate([indices[c] for c in iter_chunks(10, 100, 8)]), indices)
    assert subsample_evenly(indices, 5).tolist() == [0, 2, 4, 6, 8]


def test_kernel_projection_matches_feature_projection(rng):
    features = rng.normal(size=(12, 5))
    basis = orth(rng.normal(size=(12, 2)))
    residuals = project_out(features, basis)
    assert_allclose(basis.T @ residuals, 0, atol=1e-12)
    assert_allclose(project_out_kernel(features @ features.T, basis), residuals @ residuals.T)


@pytest.mark.parametrize("shape", [(30, 8), (8, 30)])
def test_principal_axes_match_svd(rng, shape):
    matrix = rng.normal(size=shape)
    _, expected_values, expected_axes = np.linalg.svd(matrix)
    values, axes = compute_principal_axes(matrix, 3)
    assert_allclose(values, expected_values[:3])
    assert_allclose(np.abs(axes @ expected_axes[:3].T), np.eye(3), atol=1e-9)
    assert len(compute_positive_spectrum(matrix @ matrix.T)[0]) == 8


def test_subspace_iteration_finds_leading_axes(rng):
    matrix = rng.normal(size=(200, 20)) * np.append([10, 10], np.ones(18))
    start = rng.normal(size=(20, 2))
    basis = iterate_subspace(lambda axes: matrix.T @ (matrix @ axes), start, 4, np.linalg.qr)
    assert_allclose(project_out(compute_principal_axes(matrix, 2)[1].T, basis), 0, atol=1e-5)


def test_smooth_modes_diagonalise_singular_gram_and_penalty():
    splines = Splines.from_size(10)
    values = splines(np.linspace(0, 1, 6))
    gram = values.T @ values
    penalty = balance_penalty(gram, splines.roughness)
    modes = compute_smooth_modes(gram, penalty).drop_null_modes(1e-9)
    vectors = modes.orthonormal_vectors
    assert_allclose(vectors.T @ gram @ vectors, np.eye(6), atol=1e-9)
    assert_allclose(vectors.T @ penalty @ vectors, np.diag(modes.roughness), atol=1e-9)
    assert_allclose(modes.roughness[:2], 0, atol=1e-9)  # a constant and a line


def test_roughness_modes_match_smooth_modes():
    splines = Splines.from_size(10)
    penalty = balance_penalty(splines.mass, splines.roughness)
    roughness, vectors = compute_roughness_modes(splines.mass, penalty)
    assert_allclose(roughness, compute_smooth_modes(splines.mass, penalty).roughness, atol=1e-9)
    assert_allclose(vectors.T @ splines.mass @ vectors, np.eye(10), atol=1e-9)


def test_logistic_fits_match_sklearn(rng):
    design = np.column_stack([np.ones(300), rng.normal(size=(300, 2))])
    cases = rng.binomial(1, expit(design @ [0.3, 1, -1]))
    weights = fit_logistic(design, cases, np.multiply.outer([0, 5], np.eye(3)))
    reference = LogisticRegression(alpha=5, fit_intercept=False, tol=1e-10).fit(design, cases)
    assert_allclose(weights[1], reference.coef_[0], atol=1e-5)

    def fit_weighted(response, variances):
        weighted = design.T * variances
        return design @ np.linalg.solve(weighted @ design, weighted @ response)

    fitted = fit_weighted(*compute_working_response(cases, fit_weighted))
    assert_allclose(fitted, design @ weights[0], atol=1e-5)


@pytest.mark.parametrize("prior_slope", [-300, 0, 30, 300])
def test_logistic_converges_from_saturated_start(rng, prior_slope):
    is_carrier = rng.random(2000) < 0.02
    design = np.column_stack([np.ones(2000), is_carrier])
    cases = rng.binomial(1, np.where(is_carrier, 0.3, 0.005))
    prior_mean = np.array([-5, prior_slope])
    precision = 0.005 * np.eye(2)
    (weights,) = fit_logistic(design, cases, precision[None], prior_mean)
    gradient = (expit(design @ weights) - cases) @ design + precision @ (weights - prior_mean)
    assert_allclose(gradient, 0, atol=1e-6)


def test_logistic_prior_shrinks_towards_its_mean():
    prior_mean = np.array([logit(0.2)])
    weights = fit_logistic(np.ones((4, 1)), np.ones(4), np.full((1, 1, 1), 1e9), prior_mean)
    assert_allclose(weights[0], prior_mean, atol=1e-6)


def test_reml_profile_matches_normal_density(rng):
    features = rng.normal(size=(15, 4))
    kernel = features @ features.T
    outputs = rng.normal(size=(15, 1))
    eigenvalues, vectors = decompose_gram(kernel)
    ratios = np.array([0, 0.1, 2])
    profile = compute_reml_profile(ratios, eigenvalues, vectors.T @ outputs, np.zeros(1), 15)
    expected = [
        multivariate_normal.logpdf(outputs[:, 0], cov=noise * (np.eye(15) + ratio * kernel))
        for ratio, noise in zip(ratios, profile.noise_variances[:, 0], strict=True)
    ]
    assert_allclose(np.diff(profile.log_likelihoods[:, 0]), np.diff(expected))


def test_feature_variances_are_recovered(rng):
    components = np.kron(np.eye(2), np.ones(20))
    features = rng.normal(size=(100, 40))
    effects = rng.normal(size=(40, 50)) * np.sqrt(np.array([1, 0.1]) @ components)[:, None]
    outputs = features @ effects + rng.normal(size=(100, 50))
    sizes, _ = fit_feature_variances(features, outputs, 0, 100, components, step_count=20)
    assert_allclose(sizes, [1, 0.1], rtol=0.2)


def test_folds_keep_groups_together_and_stop_when_sufficient():
    folds = assign_cyclic_folds(np.array(list("abacdbe")), 3)
    assert folds.tolist() == [0, 1, 0, 2, 0, 1, 1]
    assert_array_equal(sum(iter_validation_masks(folds)), 1)
    assert len(list(iter_validation_masks(folds, value_count=900, sufficient_count=400))) == 2


@pytest.mark.parametrize("groups", [None, np.array([0, 0, 1, 2, 2, 2, 3, 4, 4, 5])])
@pytest.mark.parametrize("penalties", [[2.0], [2.0, 0.5]])
def test_leave_group_out_matches_refitting(rng, groups, penalties):
    features = rng.normal(size=(10, 3))
    outputs = rng.normal(size=(10, 2))
    basis, singular_values, _ = np.linalg.svd(features, full_matrices=False)
    shrinkage = 1 / (1 + np.array(penalties) / singular_values[:, None] ** 2)
    residuals = outputs - basis @ (shrinkage * (basis.T @ outputs))
    errors = LeaveGroupOut(basis, groups, 1e-12).compute_errors(residuals, shrinkage)
    for validation in iter_validation_masks(np.arange(10) if groups is None else groups):
        training = features[~validation]
        for column, penalty in enumerate(np.resize(penalties, 2)):
            gram = training.T @ training + penalty * np.eye(3)
            weights = np.linalg.solve(gram, training.T @ outputs[~validation, column])
            expected = outputs[validation, column] - features[validation] @ weights
            assert_allclose(errors[validation, column], expected)


def test_distinct_rows_match_numpy(rng):
    genotypes = rng.integers(3, size=(200, 3), dtype=np.int8)
    covariates = rng.integers(2, size=(200, 1))
    distinct = find_distinct_rows(genotypes, covariates)
    both = np.hstack([genotypes, covariates])
    assert_array_equal(both[distinct.first_indices][distinct.labels], both)
    assert sorted(distinct.counts) == sorted(np.unique(both, axis=0, return_counts=True)[1])


def test_individual_products_match_a_loop(rng):
    individuals = np.array([2, 0, 2, 0, 2])
    left = rng.normal(size=(5, 2))
    right = rng.normal(size=(5, 3))
    (products,) = compute_individual_products(individuals, 4, left, right)
    assert_allclose(
        products, [left[individuals == i].T @ right[individuals == i] for i in range(4)]
    )
