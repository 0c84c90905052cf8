"""The calibration that maps a linear prediction of a binary trait to log odds."""

import numpy as np
from scipy.special import logit

from fnngen.numerics.logistic import fit_logistic

PRIOR_PRECISION = np.diag([0.1, 4])  # of the intercept, and of the slope relative to the tangent


def fit_link(cases: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """Return the intercept and slope of a logistic regression of `cases` on `held_out` predictions.

    The prior is centred on the tangent of the logit at the prevalence, which is accurate when
    effects are small. Missing `cases` are ignored, and the slope is never negative.
    """
    is_observed = ~np.isnan(cases)
    outcomes = cases[is_observed]
    prevalence = (outcomes.sum() + 0.5) / (len(outcomes) + 1)
    tangent = 1 / (prevalence * (1 - prevalence))
    linearised = tangent * (held_out[is_observed] - prevalence)
    design = np.column_stack([np.ones(len(outcomes)), linearised])
    prior_mean = np.array([logit(prevalence), 1])
    intercept, relative_slope = fit_logistic(design, outcomes, PRIOR_PRECISION[None], prior_mean)[0]
    slope = max(relative_slope, 0) * tangent
    return np.array([intercept - slope * prevalence, slope])


def fit_column_links(cases: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """Return (intercept, slope) × outputs, from `fit_link` on each column."""
    return np.column_stack(list(map(fit_link, cases.T, held_out.T, strict=True)))


def apply_link(link: np.ndarray | None, linear: np.ndarray) -> np.ndarray:
    """Return the log odds of `linear`, rows × outputs, under (intercept, slope) × outputs."""
    intercept, slope = np.asarray(link)
    return intercept + slope * linear
