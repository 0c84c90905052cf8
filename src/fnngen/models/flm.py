"""The functional linear model (dissertation, section 2.2.1)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag, cholesky, solve_triangular

from fnngen.data.dataset import Dataset
from fnngen.data.splits import assign_folds, assign_published_folds
from fnngen.models.base import Model, build_design_matrix
from fnngen.models.genome import Genome, PositionBasis, PrincipalAxes, compute_unmapped_loadings
from fnngen.models.linear.effects import fit_fixed_weights
from fnngen.models.linear.penalised import fit_penalised
from fnngen.models.linear.ridge import fit_primal_ridge
from fnngen.numerics.splines import Splines
from fnngen.seeds import PUBLISHED_SEED, Seed

LAMBDAS = (1e-3, 1e-2, 1e-1, 1, 10)
# A learnt penalty has a known scale: λ is the ratio of noise to signal variance.
LEARNT_LAMBDAS = (0.1, 1, 10)
FOLD_COUNT = 10
MAX_REGION_SPLINES = 40
MAX_TOTAL_SPLINES = 1000
# With more weights than this, a factorisation for each fold and λ is too slow.
MAX_CROSS_VALIDATED_WEIGHTS = 256
MIN_ROUGHNESS = 500  # ∫β″² / ∫β² of the smoothest mode that is not a straight line


class FLM(Model):
    """The functional linear model: effects that are smooth along the genome.

    Each output is

        y = α + zᵀθ + Σₖ G(tₖ)·β(tₖ) + ε,

    where z holds the covariates, G(tₖ) is the dosage at position tₖ, and β is a cubic spline. The
    fit minimises the squared error plus λ·∫β″(t)²dt, with λ chosen by ten-fold cross-validation.
    The source is section 2.2.1 of Shan Zhang's dissertation.

    Args:
        positions: Each variant's position. By default the variants are evenly spaced.
        points: Each output's time, which lets `predict` interpolate between the outputs.
        regions: A label for each variant. Each region has its own axis and its own β.
        coding: `additive`, as published; `dominance`, which adds heterozygosity and learns how
            smooth each effect is; or `auto`, which keeps dominance where the data show it.
        n_basis: The maximum number of B-splines per region. The default is 40, or 1,000 in total.
        breaks: `quantile` puts equally many variants in each interval; `even` makes intervals of
            equal length.
        lambdas: The candidate penalties. The default grid is extended while an endpoint is best.
        pseudoinverse: Whether to truncate small eigenvalues, as the published program did.
        standardize: Whether to fit in standard units, so that the data's units do not matter.
        binary: Whether to fit a logistic regression to a trait coded 0 and 1.
        random_state: Seeds the folds; `published` takes the dissertation's own.

    Attributes:
        lambda_: The chosen penalty.
        coding_: The chosen coding.
        breaks_: Each region's breaks, from 0 to 1.
        loadings_: For variants with no map, the principal axes that replace the B-splines.
        weights_: (1, covariates, B-splines) × outputs, in standard units.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> G = rng.binomial(2, 0.3, (100, 10))
        >>> y = G[:, 2:6].sum(axis=1) + rng.normal(0, 0.3, 100)
        >>> FLM(positions=np.arange(10) * 1000).fit(G[:80], y[:80]).score(G[80:], y[80:]) > 0.7
        True
    """

    loadings_: np.ndarray | None = None

    def __init__(
        self,
        positions: ArrayLike | None = None,
        points: ArrayLike | None = None,
        *,
        regions: ArrayLike | None = None,
        coding: str = "auto",
        n_basis: int | None = None,
        breaks: str = "quantile",
        lambdas: Sequence[float] | float | None = None,
        pseudoinverse: bool = False,
        standardize: bool = True,
        binary: bool = False,
        random_state: Seed | None = 0,
    ) -> None:
        self.positions = positions
        self.points = points
        self.regions = regions
        self.coding = coding
        self.n_basis = n_basis
        self.breaks = breaks
        self.lambdas = lambdas
        self.pseudoinverse = pseudoinverse
        self.standardize = standardize
        self.binary = binary
        self.random_state = random_state

    def _fit(self, data: Dataset) -> None:
        genome = Genome(self.positions_, self.regions_)
        basis_size = self.n_basis or genome.compute_basis_size(
            MAX_REGION_SPLINES, MAX_TOTAL_SPLINES
        )
        self.breaks_ = genome.compute_breaks(basis_size, self.coding, self.breaks)
        self.loadings_ = compute_unmapped_loadings(data)
        bases = self._build_bases()
        if self.coding == "additive":
            self.coding_ = "additive"
            features = genome.project_genotypes(data, bases, "additive")
            penalty = block_diag(*(basis.roughness for basis in bases))
        else:
            self.coding_, features, penalty = genome.learn_penalty(data, bases, self.coding)
        if len(penalty) > MAX_CROSS_VALIDATED_WEIGHTS and not (data.binary or self.pseudoinverse):
            self._fit_ridge(data, features, penalty, bases)
            return
        design = build_design_matrix(data, features)
        if self.random_state == PUBLISHED_SEED:
            folds = assign_published_folds(data, FOLD_COUNT)
        else:
            folds = assign_folds(data, FOLD_COUNT, np.random.default_rng(self.random_state))
        self.weights_, self.lambda_ = fit_penalised(
            design,
            data.phenotypes,
            np.pad(penalty, (design.shape[1] - len(penalty), 0)),
            folds,
            self.lambdas,
            LAMBDAS if self.coding == "additive" else LEARNT_LAMBDAS,
            data.binary,
            self.pseudoinverse,
        )

    def _fit_ridge(
        self, data: Dataset, features: np.ndarray, penalty: np.ndarray, bases: list[PositionBasis]
    ) -> None:
        """Fit ridge regression on whitened features, whose leave-group-out error needs no folds."""
        if self.coding == "additive":  # so many regions cannot each have an unpenalised line
            penalty = penalty + MIN_ROUGHNESS * block_diag(*(basis.mass for basis in bases))
        root = cholesky(penalty)
        whitened = solve_triangular(root, features.T, trans="T").T
        variance = (whitened.var(axis=0).sum() or 1) if self.lambdas is None else 1
        fit = fit_primal_ridge(
            data.with_features(whitened), whitened.mean(axis=0), variance, self.lambdas
        )
        effects = solve_triangular(root, fit.weights)
        self.lambda_ = float(fit.best_lambda * variance)
        self.weights_ = np.vstack([fit_fixed_weights(data, features @ effects), effects])

    def _build_bases(self) -> list[PositionBasis]:
        if self.loadings_ is not None:
            return [PrincipalAxes(self.loadings_)]
        return [Splines(breaks) for breaks in self.breaks_]

    def _predict(self, data: Dataset) -> np.ndarray:
        genome = Genome(self.positions_, self.regions_)
        features = genome.project_genotypes(data, self._build_bases(), self.coding_)
        return build_design_matrix(data, features) @ self.weights_
