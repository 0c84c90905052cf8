"""Joint estimates of θ and ρ, with calibrated intervals.

A network is trained on samples whose rates are uniform over a range. Each output is the probability
that a rate lies below one threshold, so together they give the posterior CDF. The estimate is the
posterior median, which minimises the absolute error. Calibration samples, held out from training,
then set the levels at which the quantiles are read, so that intervals have their nominal coverage.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from fnngen.errors import InputError
from fnngen.numerics.chunks import iter_chunks
from fnngen.popgen import defaults
from fnngen.popgen.coalescent import simulate_samples
from fnngen.popgen.features import compute_features
from fnngen.popgen.network import make_network
from fnngen.popgen.range_check import FALSE_POSITIVE_RATE, OutOfRangeDetector
from fnngen.popgen.samples import HaplotypeSamples
from fnngen.popgen.theory import compute_site_count_distribution
from fnngen.seeds import derive_seed, make_generator

RATE_SYMBOLS = {"theta": "θ", "rho": "ρ"}
THRESHOLDS = np.linspace(0, 1, 17) ** 1.5  # as fractions of the range; denser at its low end
# Tuned on other seeds than the reported one.
NETWORK_SETTINGS: dict[str, Any] = {"binary": True, "hidden": 16, "lambdas": 3.0, "max_iter": 42}
CALIBRATION_FRACTION = 0.2
SIMULATION_BATCH_SIZE = 5000
UPPER_RANGE_START = 0.9  # as a fraction of the range
# The detector's out-of-range examples: their rates as multiples of the maximum, and their number as
# a fraction of `simulations`.
OUT_OF_RANGE_MULTIPLES = (1.5, 4)
OUT_OF_RANGE_FRACTION = 0.02
PARAMETER_BOUNDS = {
    "haplotypes": (4, 10_000),
    "max_haplotypes": (4, 10_000),
    "level": (0.5, 0.99),
    "max_theta": (0.1, 100),
    "max_rho": (0.1, 200),
    "simulations": (1000, 1_000_000),
}


@dataclass
class RateEstimator:
    """For a neutral locus in one population of constant size, with rates up to the maxima."""

    haplotype_count: int
    max_theta: float = defaults.MAX_RATE
    max_rho: float = defaults.MAX_RATE
    simulations: int = defaults.SIMULATIONS
    seed: int = 1
    device: str = "cpu"

    def __post_init__(self) -> None:
        check_bounds(
            haplotypes=self.haplotype_count,
            max_theta=self.max_theta,
            max_rho=self.max_rho,
            simulations=self.simulations,
        )
        self.max_rates = np.array([self.max_theta, self.max_rho], float)
        # S has its largest variance without recombination, so this bound holds for every ρ.
        cdf = compute_site_count_distribution(self.max_theta, self.haplotype_count).cumsum()
        self.max_sites = int(np.searchsorted(cdf, 1 - FALSE_POSITIVE_RATE))

    def fit(self, advance: Callable[[int], None] = lambda count: None) -> Self:
        """Simulate, train and calibrate. `advance` is called with each simulated batch's size."""
        unit_rates = make_generator(self.seed, "rates").random((self.simulations, 2))
        batches = []
        for rows in iter_chunks(self.simulations, width=1, chunk_size=SIMULATION_BATCH_SIZE):
            batches.append(self._simulate_features(unit_rates[rows], "training", rows.start))
            advance(len(batches[-1]))
        calibration_size = int(CALIBRATION_FRACTION * self.simulations)
        calibration_features, training_features = np.split(np.vstack(batches), [calibration_size])
        calibration_rates, training_rates = np.split(unit_rates, [calibration_size])

        network_seed = derive_seed(self.seed, "network")
        self.network_ = make_network(network_seed, self.device, **NETWORK_SETTINGS)
        is_below = training_rates[..., None] <= THRESHOLDS[1:-1]
        self.network_.fit(training_features, is_below.reshape(len(is_below), -1).astype(float))
        calibration_cdf = self._predict_cdf(calibration_features)
        self.calibration_ranks_ = _interpolate_rows(calibration_rates, THRESHOLDS, calibration_cdf)

        out_of_range_features = []
        for index, rate in enumerate(RATE_SYMBOLS):
            high_rates = unit_rates[: int(OUT_OF_RANGE_FRACTION * self.simulations)].copy()
            high_rates[:, index] = np.linspace(*OUT_OF_RANGE_MULTIPLES, len(high_rates))
            out_of_range_features.append(self._simulate_features(high_rates, "beyond", rate))
        self.detector_ = OutOfRangeDetector(
            training_features,
            out_of_range_features,
            calibration_features,
            calibration_rates > UPPER_RANGE_START,
        )
        return self

    def predict_quantiles(self, samples: HaplotypeSamples, levels: Sequence[float]) -> np.ndarray:
        """Return posterior quantiles as levels × samples × (θ, ρ), without a range check.

        Use `estimate_intervals` for real data.
        """
        return self._invert_cdf(self._predict_cdf(self._compute_features(samples)), levels)

    def estimate_intervals(
        self, samples: HaplotypeSamples, level: float = defaults.LEVEL
    ) -> pd.DataFrame:
        """Return each sample's rates and interval bounds, or NaN with the reason in `note`."""
        check_bounds(level=level)
        usable_rows = np.flatnonzero(samples.site_counts <= self.max_sites)
        columns = [rate + suffix for rate in RATE_SYMBOLS for suffix in ("", "_low", "_high")]
        table = pd.DataFrame(np.nan, range(len(samples)), columns)
        notes = np.full(len(samples), self.too_many_sites_note, object)
        if len(usable_rows):
            features = self._compute_features(samples[usable_rows])
            levels = (0.5, (1 - level) / 2, (1 + level) / 2)
            quantiles = self._invert_cdf(self._predict_cdf(features), levels)
            refusals = self._make_refusal_notes(features)
            is_refused = refusals != ""
            quantiles[:, is_refused] = np.nan
            table.iloc[usable_rows] = quantiles.transpose(1, 2, 0).reshape(len(usable_rows), -1)
            warnings = self._make_truncation_notes(quantiles[2])
            notes[usable_rows] = np.where(is_refused, refusals, warnings)
        return table.assign(note=notes)

    @property
    def too_many_sites_note(self) -> str:
        return f"refused: more than {self.max_sites} sites, too many for θ ≤ {self.max_theta:g}"

    def _make_refusal_notes(self, features: np.ndarray) -> np.ndarray:
        """Return the reason why each sample is out of range, or an empty string."""
        notes = [
            f"refused: {symbol} is above the trained range, 0 to {max_rate:g}"
            for symbol, max_rate in zip(RATE_SYMBOLS.values(), self.max_rates, strict=True)
        ]
        notes.append("refused: unlike the samples that the model gives in the trained range")
        return np.select(list(self.detector_.flag_samples(features)), notes, "")

    def _make_truncation_notes(self, upper_bounds: np.ndarray) -> list[str]:
        """Return a note for each sample whose interval is truncated by the trained range."""
        notes = np.array(
            [
                f"{symbol} may exceed {max_rate:g}"
                for symbol, max_rate in zip(RATE_SYMBOLS.values(), self.max_rates, strict=True)
            ]
        )
        return ["; ".join(notes[row]) for row in upper_bounds > UPPER_RANGE_START * self.max_rates]

    def _simulate_features(self, unit_rates: np.ndarray, *seed_labels: object) -> np.ndarray:
        """Simulate the features of samples whose rates are `unit_rates` × `max_rates`."""
        theta, rho = (unit_rates * self.max_rates).T
        seed = derive_seed(self.seed, *seed_labels)
        return compute_features(simulate_samples(theta, rho, self.haplotype_count, seed))

    def _compute_features(self, samples: HaplotypeSamples) -> np.ndarray:
        if samples.haplotype_count != self.haplotype_count:
            raise InputError(
                f"The estimator is trained for {self.haplotype_count} haplotypes, not "
                f"{samples.haplotype_count}."
            )
        return compute_features(samples)

    def _predict_cdf(self, features: np.ndarray) -> np.ndarray:
        """Return the posterior CDF at `THRESHOLDS`, as samples × rates × thresholds."""
        interior = np.sort(self.network_.predict(features).reshape(len(features), 2, -1))
        return np.pad(interior, ((0, 0), (0, 0), (1, 1)), constant_values=(0, 1))

    def _invert_cdf(self, cdf: np.ndarray, levels: Sequence[float]) -> np.ndarray:
        calibrated_levels = np.quantile(self.calibration_ranks_, levels, axis=0)
        unit_quantiles = [_interpolate_rows(level, cdf, THRESHOLDS) for level in calibrated_levels]
        return np.array(unit_quantiles) * self.max_rates


def check_bounds(**parameters: float) -> None:
    """Raise InputError if a parameter lies outside its `PARAMETER_BOUNDS`."""
    for name, value in parameters.items():
        low, high = PARAMETER_BOUNDS[name]
        if not low <= value <= high:
            raise InputError(f"`{name}` must lie between {low:,} and {high:,}, not {value}.")


def _interpolate_rows(points: np.ndarray | float, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Apply `np.interp` along the last axis, with one of `points` for each curve."""
    x, y, expanded_points = np.broadcast_arrays(x, y, np.expand_dims(points, -1))
    right = (x[..., 1:-1] < expanded_points[..., :1]).sum(axis=-1, keepdims=True) + 1
    x0, x1, y0, y1 = (
        np.take_along_axis(values, index, -1)[..., 0]
        for values in (x, y)
        for index in (right - 1, right)
    )
    return y0 + (y1 - y0) * (points - x0) / np.maximum(x1 - x0, np.finfo(float).tiny)
