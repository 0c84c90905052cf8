"""The sandwich correction, for carriers whose scores vary more or less than the model expects.

It covers heteroscedasticity that no covariate explains. "Empirical" marks a tuning constant with no
derivation; docs/score-test.md says how the level is checked with these values.
"""

import numpy as np

from fnngen.association.score.moments import ScoreMoments

# Classes of carriers.
UNDERDISPERSED = -1
OVERDISPERSED = 1

# Empirical: the z-scores of the dispersion beyond which carriers are under- or overdispersed.
UNDERDISPERSION_Z = -5
OVERDISPERSION_Z = 2
# Empirical: the upper threshold is lowered to the z-score that implies a variance which is too
# small by this fraction.
VARIANCE_TOLERANCE = 0.05
# Empirical: this multiple of 1/√n is subtracted from the kurtosis ratio, for its sampling error.
KURTOSIS_NOISE = 3
# Empirical: where skewed scores meet few carriers, outliers are the likelier cause of large scores.
# The upper threshold rises by SKEWNESS_PENALTY · skewness / √carriers, up to MAX_SKEWNESS_PENALTY.
SKEWNESS_PENALTY = 2
MAX_SKEWNESS_PENALTY = 4
# Empirical: the smallest ratio of the sandwich variance to the model's.
MIN_VARIANCE_RATIO = 0.05
# Empirical: the sandwich variance is multiplied by 1 + FEW_CARRIERS_INFLATION / carriers.
FEW_CARRIERS_INFLATION = 2
# Numerical guards against division by zero, where all weights or all variances are equal.
MIN_WEIGHT_SPREAD = 1e-4
MIN_HETEROGENEITY = 1e-9


def classify_carriers(
    dispersion: np.ndarray,
    weight_sums: np.ndarray,
    weight_squares: np.ndarray,
    carrier_counts: np.ndarray,
    moments: ScoreMoments,
) -> np.ndarray:
    """`OVERDISPERSED`, `UNDERDISPERSED` or 0 for each set of sample weights w, such as g̃².

    Args:
        dispersion: Σ wᵢdᵢ, for dispersions d with mean 0 and variance 1.
        weight_sums: Σ wᵢ.
        weight_squares: Σ wᵢ².
        carrier_counts: The effective number of carriers.
        moments: Those of the null model's scores.
    """
    # If d is independent of w, Σ wᵢdᵢ has the variance Σ (wᵢ − w̄)².
    weight_spread = weight_squares - weight_sums**2 / moments.sample_count
    z_scores = dispersion / np.sqrt(weight_spread.clip(MIN_WEIGHT_SPREAD * weight_squares))

    # Normal scores in k dimensions whose variances have the mean 1 and the variance h have the
    # excess kurtosis k(k + 2)h, so this estimates h.
    skewness, excess_kurtosis = moments.cumulants
    heterogeneity = (excess_kurtosis / (moments.part_df * (moments.part_df + 2))).max()
    heterogeneity -= KURTOSIS_NOISE / np.sqrt(moments.sample_count)

    root_counts = np.sqrt(carrier_counts)
    tolerated_z = VARIANCE_TOLERANCE * root_counts / np.sqrt(max(heterogeneity, MIN_HETEROGENEITY))
    penalty = (SKEWNESS_PENALTY * skewness[-1] / root_counts).clip(0, MAX_SKEWNESS_PENALTY)
    upper_z = np.minimum(tolerated_z, OVERDISPERSION_Z) + penalty
    return OVERDISPERSED * (z_scores > upper_z) + UNDERDISPERSED * (z_scores < UNDERDISPERSION_Z)


def compute_sandwich_variances(
    adjusted: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Axes × variants: Σ g̃ᵢ²(sᵢ − b wᵢg̃ᵢ)², where b is the variant's own effect on that axis.

    Args:
        adjusted: g̃, as variants × samples in float32.
        scores: Samples × axes.
        weights: Each sample's mean information, w.
    """
    scores = scores.astype(np.float32, order="C")
    weighted = adjusted * weights.astype(np.float32)
    squared = adjusted**2
    effects = adjusted @ scores / np.vecdot(adjusted, weighted)[:, None]
    variances = squared @ scores**2 - 2 * effects * (squared * weighted @ scores)
    return (variances + effects**2 * np.vecdot(squared, weighted**2)[:, None]).T


def bound_variance_ratios(
    ratios: np.ndarray, carrier_classes: np.ndarray, carrier_counts: np.ndarray
) -> np.ndarray:
    """The factors to apply, from axes × variants of sandwich variances over modelled ones."""
    # Few carriers estimate one axis badly, so if they are overdispersed none may fall below the
    # mean over the axes, or below 1.
    floors = np.where(
        carrier_classes == OVERDISPERSED, ratios.mean(axis=0).clip(1), MIN_VARIANCE_RATIO
    )
    return ratios.clip(floors) * (1 + FEW_CARRIERS_INFLATION / carrier_counts)
