"""The covariance of a sample's residual curve, on which intervals and forecasts are based."""

from typing import NamedTuple

import numpy as np

from fnngen.data.privacy_limits import MIN_GROUP_SIZE
from fnngen.models.blend.components import index_families
from fnngen.models.blend.intervals import compute_half_width, estimate_interval_scales
from fnngen.numerics.cross_validation import assign_cyclic_folds, iter_validation_masks
from fnngen.numerics.low_rank import compute_principal_axes

MAX_FACTORS = 30
MAX_PRIOR_FUNCTIONS = 60
PRIOR_SAMPLE_SIZE = 40  # the weight of the smooth prior covariance, in samples
NUGGETS = (1e-3, 0.01, 0.1)  # candidates for added noise, as fractions of the variance
FOLD_COUNT = 5
MIN_TRAINING_SAMPLES = 8  # in every fold; otherwise nothing is cross-validated
FORECAST_ORIGINS = (0.3, 0.5, 0.7)  # of the validation forecasts, as fractions of the points
SHORT_HISTORY_LENGTH = 3  # visits
SHORT_HISTORY_DRAWS = 3  # for each origin


class ResidualCovariance(NamedTuple):
    """The covariance factorsᵀ·factors + diag(noise) over the nodes."""

    factors: np.ndarray
    noise: np.ndarray
    # `estimate_interval_scales` of forecasts from a short history, and from a long one.
    forecast_scales: np.ndarray | None = None


def compute_forecast_half_widths(
    covariance: ResidualCovariance, visit_counts: np.ndarray, level: float
) -> np.ndarray:
    """Interpolate `compute_half_width` in log `visit_counts` between a short and a long history."""
    scales = np.asarray(covariance.forecast_scales)
    half_widths = [compute_half_width(row, level) for row in scales]
    long_length = max(SHORT_HISTORY_LENGTH + 1, FORECAST_ORIGINS[0] * len(covariance.noise))
    log_lengths = np.log([SHORT_HISTORY_LENGTH, long_length])
    return np.interp(np.log(visit_counts.clip(1)), log_lengths, half_widths)


def compute_conditional_moments(
    past_factors: np.ndarray,
    past_noise: np.ndarray,
    past_residuals: np.ndarray,
    future_factors: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Condition the noiseless future values of a factor model on its past values.

    Args:
        past_factors: Past times × factors.
        past_noise: The noise variance at each past time.
        past_residuals: Samples × past times.
        future_factors: Future times × factors.

    Returns:
        The means, samples × future times, and the variance at each future time.
    """
    past_count, factor_count = past_factors.shape
    if past_count <= factor_count:
        past_covariance = past_factors @ past_factors.T + np.diag(past_noise)
        gain = np.linalg.solve(past_covariance, past_factors).T
    else:
        weighted = past_factors.T / past_noise
        gain = np.linalg.solve(weighted @ past_factors + np.eye(factor_count), weighted)
    weights = future_factors @ gain
    variances = np.einsum("ij,ij->i", future_factors - weights @ past_factors, future_factors)
    return past_residuals @ weights.T, variances.clip(0)


def estimate_curve_covariance(
    residuals: np.ndarray,
    is_observed: np.ndarray,
    points: np.ndarray,
    functions: np.ndarray,
    groups: np.ndarray | None,
) -> ResidualCovariance:
    """Shrink the sample covariance towards a smooth prior, and cross-validate its nugget.

    Args:
        residuals: Samples × points, with missing values imputed.
        is_observed: Samples × points, false where a value was imputed.
        points: The coordinates of the points, of which the first orders them in time.
        functions: Functions × points, from `build_grid_basis`.
        groups: Each sample's family. Relatives share a fold, since their residuals are correlated.
    """
    prior_factors = _build_prior_factors(functions, points.ndim)
    prior_weight = PRIOR_SAMPLE_SIZE / (PRIOR_SAMPLE_SIZE + len(residuals))

    def shrink_covariance(
        moments: tuple[np.ndarray, np.ndarray], nugget: float
    ) -> ResidualCovariance:
        factors, variances = moments
        noise = (variances - np.square(factors).sum(axis=0)).clip(0) + nugget * variances
        sample_part = np.sqrt(1 - prior_weight) * factors
        prior_part = prior_factors * np.sqrt(prior_weight * variances)
        return ResidualCovariance(np.vstack([sample_part, prior_part]), noise)

    overall_moments = _estimate_moments(residuals, is_observed)
    families = index_families(groups)
    labels = np.arange(len(residuals)) if families is None else families
    validation_masks = list(iter_validation_masks(assign_cyclic_folds(labels, FOLD_COUNT)))
    if min(np.sum(~mask) for mask in validation_masks) < MIN_TRAINING_SAMPLES:
        return shrink_covariance(overall_moments, NUGGETS[-1])
    fold_moments = [
        _estimate_moments(residuals[~mask], is_observed[~mask]) for mask in validation_masks
    ]

    def compute_errors(nugget: float, past: np.ndarray, future: np.ndarray) -> np.ndarray:
        """Return the validation errors of forecasts in two rows: raw, and standardised."""
        fold_errors = []
        for mask, moments in zip(validation_masks, fold_moments, strict=True):
            factors, noise, _ = shrink_covariance(moments, nugget)
            curves = residuals[mask]
            means, variances = compute_conditional_moments(
                factors.T[past], noise[past], curves[:, past], factors.T[future]
            )
            errors = curves[:, future] - means
            standardised = errors / np.sqrt(variances + noise[future])
            is_scored = is_observed[mask][:, future]
            fold_errors.append([errors[is_scored], standardised[is_scored]])
        return np.hstack(fold_errors)

    order = np.argsort(points.reshape(len(points), -1)[:, 0], kind="stable")
    origins = np.unique((len(order) * np.array(FORECAST_ORIGINS)).astype(int).clip(1))
    splits = [(order[:origin], order[origin:]) for origin in origins]
    long_errors = {
        nugget: [compute_errors(nugget, past, future) for past, future in splits]
        for nugget in NUGGETS
    }
    best_nugget = min(
        NUGGETS,
        key=lambda nugget: sum(np.log(raw @ raw + 1e-100) for raw, _ in long_errors[nugget]),
    )
    rng = np.random.default_rng(0)
    short_errors = [
        compute_errors(best_nugget, rng.permutation(past)[:SHORT_HISTORY_LENGTH], future)
        for past, future in SHORT_HISTORY_DRAWS * splits
    ]
    scales = [
        estimate_interval_scales(np.hstack(errors)[1])
        for errors in (short_errors, long_errors[best_nugget])
    ]
    covariance = shrink_covariance(overall_moments, best_nugget)
    return covariance._replace(forecast_scales=np.array(scales))


def _build_prior_factors(functions: np.ndarray, axis_count: int) -> np.ndarray:
    """Weight the functions as in an integrated random walk, with unit variance at each point."""
    leading = functions[:MAX_PRIOR_FUNCTIONS]
    factors = leading / (1 + np.arange(len(leading)))[:, None] ** (2 / axis_count)
    return factors / np.linalg.norm(factors, axis=0)


def _estimate_moments(
    residuals: np.ndarray, is_observed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the leading factors of the sample covariance, and the variance at each point."""
    max_count = max(1, min(MAX_FACTORS, len(residuals) // MIN_GROUP_SIZE))
    singular_values, axes = compute_principal_axes(residuals, max_count)
    variances = np.square(residuals * is_observed).sum(axis=0) / is_observed.sum(axis=0).clip(1)
    factors = axes * singular_values[:, None] / np.sqrt(len(residuals))
    return factors, variances + 1e-9 * variances.mean() + 1e-100
