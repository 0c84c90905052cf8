"""The functional neural network (dissertation, section 2.2.3)."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag

from fnngen.data.dataset import Dataset
from fnngen.errors import InputError
from fnngen.models.base import build_design_matrix
from fnngen.models.genome import Genome, PositionBasis, PrincipalAxes, compute_unmapped_loadings
from fnngen.models.network.batch import as_batch
from fnngen.models.network.estimator import NetworkModel
from fnngen.models.network.layers import Layer, Matrix
from fnngen.models.network.objective import Targets
from fnngen.numerics.splines import DEGREE, Basis, Splines, compute_midpoints, scale_to_unit
from fnngen.seeds import Seed

# Adadelta stops before the optimum, which keeps the weights small; a converged fit needs a ridge.
DEFAULT_RIDGE = {"fast": 1.0, "adadelta": 0.0}
# Quadrature midpoints per basis function of a hidden layer.
QUADRATURE_RESOLUTION = {"fast": 1.5, "adadelta": 5}
# The prior variance of a pre-activation under a learnt penalty; it suits the published λ values.
INPUT_PRIOR_VARIANCE = 0.02
MAX_REGION_BASIS_SIZE = 60
MAX_TOTAL_BASIS_SIZE = 600  # over all regions
OUTPUT_BASIS_SIZE = 20
# The factor on the roughness in time for visits, whose curves would otherwise fit the noise.
VISIT_ROUGHNESS_FACTOR = 1e3


class FunctionSpace(NamedTuple):
    """The basis of a layer's inputs or outputs."""

    mass: np.ndarray
    roughness: np.ndarray
    evaluation: Matrix = None  # coefficients → values
    integration: Matrix = None  # (1, values) → (1, their mean product with each basis function)


class FNN(NetworkModel):
    """The functional neural network: weights that are smooth in position and in time.

    With one hidden layer, a sample's curve is

        X(u) = σ(α₁(u) + zᵀθ(u) + ∫β₁(u, t)·G(t) dt),
        Y(s) = α₂(s) + ∫β₂(s, u)·X(u) du + ε(s),

    where G(t) is the dosage at position t, z holds the covariates, u is a hidden coordinate, s is
    time and σ is the sigmoid. Every α, θ and β is a cubic spline. The fit minimises the squared
    error plus λ times their roughness. The source is section 2.2.3 of Shan Zhang's dissertation.

    Args:
        positions: The position of each variant. By default they are evenly spaced.
        points: The time, or the surface coordinates, of each column of Y. Without points or
            visits, the columns are separate traits.
        regions: A label for each variant. Each region has its own axis.
        coding: `additive`, as published; `dominance`, which adds heterozygosity; or `auto`, which
            fits both and keeps the one with the lower validation loss.
        n_basis: The maximum number of B-splines per region: by default 60, or 600 in total.
        hidden: B-splines in each hidden layer, or a number for each layer.
        depth: The number of hidden layers.
        n_output_basis: B-splines on each axis of the output: 20 by default, and fewer for visits.
        basis_scale: `norm` gives the B-splines a mean square norm of one, and `size` is the scale
            of the published figures. It changes the path that Adadelta takes.
        domain: The (lowest, highest) time. By default, those of the training data.
        extrapolate: Extend curves as constants outside the domain, instead of raising an error.
        ridge: The weight of the functions' squared norm in the penalty, added to their roughness.
            By default 1, and 0 under `adadelta`.
        lambdas: The penalties to try. By default, a grid that is extended while the best value is
            at one of its ends.
        tuning: With `folds`, the network fits the residuals from the covariates, and
            cross-validation chooses λ and a shrinkage factor. `holdout` is the published choice of
            λ, on a fifth of the samples; the published solvers and seed always use it.
        solver: `fast`, or the published `adadelta`.
        max_iter: The maximum number of solver steps for each λ.
        standardize: Standardise outputs and covariates, so that the fit is independent of units.
        binary: A logistic link, for a trait coded 0 and 1.
        device: `cpu`, `cuda`, or `auto` for a GPU if one is available.
        random_state: Seeds the validation split and the initial weights; `published` uses the
            dissertation's.

    Attributes:
        lambda_: The chosen penalty.
        coding_: The chosen coding.
        baseline_: Under `folds`, the fitted `Covariates` model to which the network adds.
        shrinkage_: The factor applied to the last layer; 0 if the network has no predictive value.
        held_out_loss_: The validation loss at `lambda_`, if λ or the coding was tuned.
        weights_: A matrix for each layer, with the rows (bias, covariates, inputs).
        loadings_: For variants with no map, the principal axes that replace the B-splines.
        domain_: The range of times at which it predicts.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> G = rng.binomial(2, 0.3, (100, 10))
        >>> ages = np.linspace(50, 80, 7)
        >>> Y = np.outer(G.sum(axis=1), ages / 80) + rng.normal(0, 0.3, (100, 7))
        >>> model = FNN(positions=np.arange(10) * 1000, points=ages).fit(G[:80], Y[:80])
        >>> model.score(G[80:], Y[80:]) > 0.8
        True
        >>> model.predict(G[80:], visits=([0, 0, 1], [52.5, 61.0, 77.0])).shape
        (3,)
    """

    has_time_axis = True
    loadings_: np.ndarray | None = None
    default_lambdas = (1e-3, 1e-2, 1e-1, 1, 10)

    def __init__(
        self,
        positions: ArrayLike | None = None,
        points: ArrayLike | None = None,
        *,
        regions: ArrayLike | None = None,
        coding: str = "auto",
        n_basis: int | None = None,
        hidden: int | Sequence[int] = 40,
        depth: int = 1,
        n_output_basis: int | None = None,
        basis_scale: str = "norm",
        domain: tuple[float, float] | None = None,
        extrapolate: bool = False,
        ridge: float | None = None,
        lambdas: Sequence[float] | float | None = None,
        tuning: str = "folds",
        solver: str = "fast",
        max_iter: int | None = None,
        standardize: bool = True,
        binary: bool = False,
        device: str = "cpu",
        random_state: Seed | None = 0,
    ) -> None:
        self.positions = positions
        self.points = points
        self.regions = regions
        self.coding = coding
        self.n_basis = n_basis
        self.hidden = hidden
        self.depth = depth
        self.n_output_basis = n_output_basis
        self.basis_scale = basis_scale
        self.domain = domain
        self.extrapolate = extrapolate
        self.ridge = ridge
        self.lambdas = lambdas
        self.tuning = tuning
        self.solver = solver
        self.max_iter = max_iter
        self.standardize = standardize
        self.binary = binary
        self.device = device
        self.random_state = random_state

    def _fit_input_layout(self, data: Dataset) -> None:
        if min(self._get_hidden_sizes(), default=np.inf) <= DEGREE:
            raise InputError(
                f"`hidden` must be at least {DEGREE + 1} for an FNN, not {self.hidden!r}."
            )
        genome = Genome(self.positions_, self.regions_)
        basis_size = self.n_basis or genome.compute_basis_size(
            MAX_REGION_BASIS_SIZE, MAX_TOTAL_BASIS_SIZE
        )
        self.breaks_ = genome.compute_breaks(basis_size, self.coding)
        self.coding_ = "additive"
        self.loadings_ = compute_unmapped_loadings(data)
        self.spans_ = genome.spans
        self.input_penalty_ = None
        if self.coding != "additive":
            bases = self._get_input_bases()
            self.coding_, _, penalty = genome.learn_penalty(data, bases, self.coding)
            self.input_penalty_ = penalty / (INPUT_PRIOR_VARIANCE * genome.variant_count**2)

    def _fit_output_layout(self, data: Dataset) -> None:
        super()._fit_output_layout(data)
        self.output_breaks_: list[np.ndarray] = []
        times = data.times()
        if times is None or not np.ptp(times, axis=0).any():
            return
        times = times.reshape(len(times), -1)
        self.domain_ = np.array(self.domain or (times.min(axis=0), times.max(axis=0)), dtype=float)
        basis_size = OUTPUT_BASIS_SIZE
        if data.visits is not None:  # irregular visits determine a curve much less well than a grid
            basis_size = int(np.clip(len(data.phenotypes) ** 0.25 + 1, DEGREE + 1, basis_size))
        self.output_breaks_ = [
            Splines.from_quantiles(x, self.n_output_basis or basis_size).breaks
            for x in self._scale_times(times).T
        ]

    def _build_inputs(self, data: Dataset) -> np.ndarray:
        genome = Genome(self.positions_, self.regions_, self.spans_)
        features = genome.project_genotypes(data, self._get_input_bases(), self.coding_)
        return build_design_matrix(data, features / genome.variant_count)

    def _build_targets(self, data: Dataset) -> Targets:
        targets = super()._build_targets(data)
        if data.visits is None:
            return targets
        rows, times, baseline_times = data.visits
        if self.output_breaks_:
            design = self._evaluate_output_basis(times)
            if baseline_times is not None:
                design = design - self._evaluate_output_basis(baseline_times)
        elif self.n_outputs_ == 1 and (self.n_time_columns_ or self.points_ is not None):
            design = np.ones((len(rows), 1))
        else:
            raise InputError("This FNN was fitted without times, so it cannot predict at `visits`.")
        return targets._replace(sample_indices=as_batch(rows[:, None]), design=as_batch(design))

    def _build_layers(self, input_count: int, data: Dataset, penalised: bool) -> tuple[Layer, ...]:
        resolution = QUADRATURE_RESOLUTION.get(self.solver, QUADRATURE_RESOLUTION["fast"])
        hidden_spaces = [
            _build_hidden_space(size, resolution, self.basis_scale)
            for size in self._get_hidden_sizes()
        ]
        output_evaluation = None
        output_count = self.n_outputs_
        if self.output_breaks_:
            output_count = self._get_basis(*self.output_breaks_).size
            if data.visits is None and self.points_ is not None:
                output_evaluation = as_batch(self._evaluate_output_basis(self.points_).T)
        row_counts = [input_count, *(1 + len(space.mass) for space in hidden_spaces)]
        column_counts = [*(len(space.mass) for space in hidden_spaces), output_count]
        lefts = [None, *(space.integration for space in hidden_spaces)]
        rights = [*(space.evaluation for space in hidden_spaces), output_evaluation]
        layers = tuple(map(Layer, row_counts, column_counts, lefts, rights, strict=True))
        if not penalised:
            return layers

        ridge = DEFAULT_RIDGE.get(self.solver, 1) if self.ridge is None else self.ridge
        spaces = [
            self._build_input_space(ridge),
            *hidden_spaces,
            self._build_output_space(output_count, has_visits=data.visits is not None),
        ]
        return tuple(
            layer._replace(penalty=_build_penalty(layer.row_count, inputs, outputs, ridge))
            for layer, (inputs, outputs) in zip(layers, pairwise(spaces), strict=True)
        )

    def _build_input_space(self, ridge: float) -> FunctionSpace:
        if self.input_penalty_ is not None:  # the learnt penalty replaces roughness + ridge · mass
            return FunctionSpace(self.input_penalty_, (1 - ridge) * self.input_penalty_)
        bases = self._get_input_bases()
        mass = block_diag(*(basis.mass for basis in bases))
        return FunctionSpace(mass, block_diag(*(basis.roughness for basis in bases)))

    def _build_output_space(self, output_count: int, has_visits: bool) -> FunctionSpace:
        if not self.output_breaks_:
            roughness = np.zeros((output_count, output_count))
            return FunctionSpace(np.eye(output_count) / output_count, roughness)
        basis = self._get_basis(*self.output_breaks_)
        is_published = (
            self.coding == "additive" and not self.is_coding_candidate and not self._uses_folds()
        )
        factor = VISIT_ROUGHNESS_FACTOR if has_visits and not is_published else 1
        return FunctionSpace(basis.mass, factor * basis.roughness)

    def _get_input_bases(self) -> list[PositionBasis]:
        if self.loadings_ is not None:
            return [PrincipalAxes(self.loadings_)]
        return [self._get_basis(breaks) for breaks in self.breaks_]

    def _evaluate_output_basis(self, times: np.ndarray) -> np.ndarray:
        basis = self._get_basis(*self.output_breaks_)
        return basis(self._scale_times(times.reshape(len(times), -1)))

    def _scale_times(self, times: np.ndarray) -> np.ndarray:
        """Map `domain_` to [0, 1]."""
        low, high = self.domain_
        outside = (times < low) | (times > high)
        if outside.any() and not self.extrapolate:
            raise InputError(
                f"The time {times[outside][0]:g} is outside the fitted range, {low.squeeze()} to "
                f"{high.squeeze()}. With extrapolate=True, curves are constant outside it."
            )
        return scale_to_unit(times, low, high).clip(0, 1)

    def _get_basis(self, *breaks: np.ndarray) -> Basis:
        return _build_cached_basis(self.basis_scale, *(axis.tobytes() for axis in breaks))


@lru_cache(maxsize=512)
def _build_cached_basis(scale: str, *breaks: bytes) -> Basis:
    return Basis(*(Splines(np.frombuffer(axis)) for axis in breaks), scale=scale)


@cache
def _build_hidden_space(size: int, resolution: float, scale: str) -> FunctionSpace:
    basis = Basis(Splines.from_size(size), scale=scale)
    values = basis(compute_midpoints(round(resolution * size)))
    integration = block_diag(1, values / len(values))
    return FunctionSpace(basis.mass, basis.roughness, as_batch(values.T), as_batch(integration))


def _build_penalty(
    row_count: int, inputs: FunctionSpace, outputs: FunctionSpace, ridge: float
) -> tuple[tuple[Matrix, Matrix], ...]:
    """Build the roughness along the inputs and along the outputs, as terms of `Layer.penalty`.

    The rows of the bias and the covariates have only the second term.
    """
    fixed_count = row_count - len(inputs.mass)
    row_roughness = np.zeros((row_count, row_count))
    row_roughness[fixed_count:, fixed_count:] = inputs.roughness + ridge * inputs.mass
    row_mass = np.eye(row_count)
    row_mass[fixed_count:, fixed_count:] = inputs.mass
    return (
        (as_batch(row_roughness), as_batch(outputs.mass)),
        (as_batch(row_mass), as_batch(outputs.roughness)),
    )
