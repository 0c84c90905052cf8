"""The distribution of a sample's residuals, marginally and conditional on its observed visits."""

from collections import defaultdict

import numpy as np

from fnngen.data.dataset import Visits
from fnngen.models.blend.interpolation import interpolate_at_times, interpolate_at_visits
from fnngen.models.blend.residuals import ResidualCovariance, compute_conditional_moments


def compute_residual_sds(
    covariance: ResidualCovariance, nodes: np.ndarray, visits: Visits | None
) -> np.ndarray:
    """Return the marginal standard deviation at each node or, as one column, at each visit."""
    if visits is None:
        return np.sqrt(np.square(covariance.factors).sum(axis=0) + covariance.noise)
    factors, noise = _interpolate_covariance(covariance, nodes, visits)
    measurement_count = 1 if visits.baseline is None else 2
    return np.sqrt(np.square(factors).sum(axis=1) + measurement_count * noise)[:, None]


def forecast_residuals(
    covariance: ResidualCovariance,
    nodes: np.ndarray,
    observed: Visits,
    residuals: np.ndarray,
    requested: Visits,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and sd of the residual at each `requested` visit.

    Both are conditional on `residuals`, which holds one value for each `observed` visit.
    """
    means = np.zeros(len(requested.rows))
    variances = np.empty(len(requested.rows))
    observed_factors, observed_noise = _interpolate_covariance(covariance, nodes, observed)
    requested_factors, requested_noise = _interpolate_covariance(covariance, nodes, requested)
    for past, future in _group_by_schedule(observed, requested):
        past_factors = observed_factors[past[0]]
        future_factors = requested_factors[future[0]]
        future_noise = requested_noise[future[0]]
        if observed.baseline is not None and requested.baseline is not None:
            # Changes from the same baseline share its measurement error: one more factor each.
            baselines = np.append(observed.baseline[past[0]], requested.baseline[future[0]])
            indicators = baselines[:, None] == np.unique(baselines)
            baseline_factors = indicators * np.sqrt(future_noise.mean())
            factors = np.hstack([np.vstack([past_factors, future_factors]), baseline_factors])
            past_factors, future_factors = np.split(factors, [len(past_factors)])
        means[future], conditional_variances = compute_conditional_moments(
            past_factors, observed_noise[past[0]], residuals[past], future_factors
        )
        variances[future] = conditional_variances + future_noise
    return means, np.sqrt(variances)


def _interpolate_covariance(
    covariance: ResidualCovariance, nodes: np.ndarray, visits: Visits
) -> tuple[np.ndarray, np.ndarray]:
    """Return the factors, visits × factors, and the noise variance of each visit."""
    noise = interpolate_at_times(nodes, covariance.noise[None], visits.times)[:, 0]
    return interpolate_at_visits(nodes, covariance.factors, visits), noise


def _group_by_schedule(observed: Visits, requested: Visits) -> list[tuple[np.ndarray, np.ndarray]]:
    """Group the samples whose observed and requested times are identical.

    Each group is a pair of index arrays, samples × visits, into `observed` and into `requested`.
    """
    observed_times = observed.as_covariates()
    requested_times = requested.as_covariates()
    past_by_sample = _group_by_sample(observed.rows)
    no_visits = np.empty(0, int)
    pasts = defaultdict(list)
    futures = defaultdict(list)
    for sample, future in _group_by_sample(requested.rows).items():
        past = past_by_sample.get(sample, no_visits)
        schedule = observed_times[past].tobytes(), requested_times[future].tobytes()
        pasts[schedule].append(past)
        futures[schedule].append(future)
    return [(np.array(pasts[schedule]), np.array(futures[schedule])) for schedule in pasts]


def _group_by_sample(rows: np.ndarray) -> dict[int, np.ndarray]:
    """Map each sample's row to the indices of its visits."""
    order = np.argsort(rows, kind="stable")
    samples, starts = np.unique(rows[order], return_index=True)
    return dict(zip(samples.tolist(), np.split(order, starts[1:]), strict=False))
