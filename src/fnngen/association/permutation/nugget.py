"""WaveQTL for counts, with a known sampling variance and a nugget variance for each individual."""

from functools import cached_property

import numpy as np

from fnngen.association.curves import Curves
from fnngen.association.least_squares import Regressions, divide_or_zero
from fnngen.association.permutation.waveqtl import WaveQTL
from fnngen.numerics.projection import project_out

SCORING_STEPS = 12


class Nugget(WaveQTL):
    """Weights individuals by the sum of the two variances, instead of normalising ranks.

    A count's sampling variance is the Poisson variance at the mean curve and the individual's
    depth. Estimating it from the count itself would give low counts too much weight. As in
    WaveQTL, each coefficient's variance also has a free factor, since individuals differ most at
    coarse scales.
    """

    name = "nugget"

    def __init__(
        self, curves: Curves, covariates: np.ndarray, published_prior: bool = False
    ) -> None:
        super().__init__(curves, covariates, published_prior)
        self.check_requirement(curves.has_counts, "counts")
        depth_factors = curves.membership @ (1 / curves.relative_depths) / curves.curve_counts**2
        unit_variances = self.transform**2 @ curves.values.mean(axis=0)
        self.sampling_variances = np.outer(depth_factors, unit_variances)

    @cached_property
    def test_regressions(self) -> Regressions:
        """The weights depend on no predictor, so they are valid under every permutation."""
        return self._fit_weighted_regressions(self.covariates)

    def fit_effect_regressions(self, predictor: np.ndarray) -> Regressions:
        """The weights adjust for `predictor`, or its effect would inflate its carriers' nuggets."""
        unit_predictor = predictor / np.linalg.norm(predictor)
        return self._fit_weighted_regressions(np.column_stack([self.covariates, unit_predictor]))

    def estimate_nuggets(self, design: np.ndarray) -> np.ndarray:
        """Estimate by maximum likelihood, from the residuals on the orthonormal `design`."""
        row_count, rank = design.shape
        squares = project_out(self.coefficients, design) ** 2 * row_count / (row_count - rank)
        nuggets = np.zeros((row_count, 1))
        for _ in range(SCORING_STEPS):
            variances = self.sampling_variances + nuggets
            factors = (squares / variances).mean(axis=0)
            excess = divide_or_zero(squares * np.median(factors), factors) - self.sampling_variances
            update = np.average(excess, axis=1, weights=variances**-2, keepdims=True)
            nuggets = (nuggets + update.clip(0)) / 2
        return nuggets[:, 0]

    def _fit_weighted_regressions(self, design: np.ndarray) -> Regressions:
        weights = 1 / (self.sampling_variances + self.estimate_nuggets(design)[:, None])
        return Regressions(self.coefficients, self.covariates, weights / weights.mean(axis=0))
