"""Accuracy, coverage and refusal rates of the joint estimator of θ and ρ on test samples."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from fnngen.popgen.estimator import RATE_SYMBOLS, RateEstimator
from fnngen.popgen.theory import estimate_watterson_theta
from fnngen.studies.coalescent.designs import (
    FULL_RANGE,
    HAPLOTYPE_COUNT,
    THESIS_THETA,
    Design,
    Discrete,
)

SIMULATION_COUNT = 120_000
ACCURACY_TEST_SIZE = 2000  # samples per test set
REFUSAL_TEST_SIZE = 25  # samples per test set
LEVELS = (0.5, 0.8, 0.9, 0.95)
JOINT_DESIGN = Design(FULL_RANGE, FULL_RANGE)
# The last two are the thesis's problems. The estimator is not given the rate that is fixed.
ACCURACY_DESIGNS = (JOINT_DESIGN, Design(FULL_RANGE, Discrete(0)), Design(THESIS_THETA, FULL_RANGE))
OUT_OF_RANGE_DESIGNS = [
    Design(Discrete(theta), Discrete(rho)) for theta, rho in ((15, 5), (30, 5), (5, 30), (5, 100))
]


def train_estimator(
    seed: int, scale: float, device: str, make_progress: Callable[[int], Callable[[int], None]]
) -> RateEstimator:
    """Train for the thesis's sample size and ranges.

    `make_progress` takes the number of simulations, and returns a progress callback.
    """
    simulation_count = round(SIMULATION_COUNT * scale)
    max_rate = FULL_RANGE.high
    estimator = RateEstimator(HAPLOTYPE_COUNT, max_rate, max_rate, simulation_count, seed, device)
    return estimator.fit(make_progress(simulation_count))


def measure_accuracy(
    estimator: RateEstimator, test_set_count: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return errors and coverage by design, and one test set's estimates under `JOINT_DESIGN`."""
    rows = []
    estimate_tables = []
    tails = (1 - np.array(LEVELS)) / 2
    index_90 = LEVELS.index(0.9)
    sample_count = round(ACCURACY_TEST_SIZE * test_set_count)
    for design in ACCURACY_DESIGNS:
        samples, true_rates = design.draw_samples(sample_count, estimator.seed, "assessment")
        quantiles = estimator.predict_quantiles(samples, [0.5, *tails, *(1 - tails)])
        for rate_index, rate in enumerate(RATE_SYMBOLS):
            if getattr(design, rate) is not FULL_RANGE:
                continue
            truth = true_rates[rate]
            median = quantiles[0, :, rate_index]
            low, high = np.split(quantiles[1:, :, rate_index], 2)
            coverages = ((low <= truth) & (truth <= high)).mean(axis=1)
            keys = {"design": str(design), "rate": rate, "samples": len(samples)}
            interval_scores = {
                f"cover{100 * level:g}": coverage
                for level, coverage in zip(LEVELS, coverages, strict=True)
            }
            interval_scores["width90"] = np.mean(high[index_90] - low[index_90])
            rows.append(keys | _summarise_errors("joint", median - truth) | interval_scores)
            if rate == "theta":
                watterson = estimate_watterson_theta(samples.site_counts, HAPLOTYPE_COUNT)
                rows.append(keys | _summarise_errors("watterson", watterson - truth))
            if design is JOINT_DESIGN:
                estimates = pd.DataFrame({"rate": rate, "truth": truth, "estimate": median})
                estimates = estimates.assign(low=low[index_90], high=high[index_90])
                estimate_tables.append(estimates.head(ACCURACY_TEST_SIZE))
    return pd.DataFrame(rows), pd.concat(estimate_tables)


def measure_refusal_rates(estimator: RateEstimator, test_set_count: float) -> pd.DataFrame:
    """Return the fractions of samples that are refused or get a warning, in and out of range."""
    rows = []
    for design in (JOINT_DESIGN, *OUT_OF_RANGE_DESIGNS):
        multiplier = 10 if design is JOINT_DESIGN else 1
        sample_count = int(np.ceil(REFUSAL_TEST_SIZE * test_set_count * multiplier))
        samples, _ = design.draw_samples(sample_count, estimator.seed, "range")
        estimates = estimator.estimate_intervals(samples)
        flags = {"refused": estimates.theta.isna()} | {
            f"{rate}_may_exceed": estimates.note.str.contains(f"{symbol} may")
            for rate, symbol in RATE_SYMBOLS.items()
        }
        rows.append({"design": str(design), "samples": sample_count, **pd.DataFrame(flags).mean()})
    return pd.DataFrame(rows)


def _summarise_errors(estimator: str, errors: np.ndarray) -> dict[str, object]:
    absolute_errors = np.abs(errors)
    standard_error = absolute_errors.std(ddof=1) / np.sqrt(len(errors))
    return {"estimator": estimator, "mae": absolute_errors.mean(), "se": standard_error}
