"""The ordinary neural network (dissertation, section 2.2.2)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fnngen.data.dataset import Dataset
from fnngen.errors import InputError
from fnngen.models.base import build_design_matrix
from fnngen.models.coding import encode_channels, learn_prior, select_widest_coding
from fnngen.models.network.batch import as_batch
from fnngen.models.network.coordinates import compute_leading_axes
from fnngen.models.network.distinct import find_mergeable_rows
from fnngen.models.network.estimator import NetworkModel
from fnngen.models.network.layers import Layer
from fnngen.models.network.objective import Objective
from fnngen.models.network.regularisation import (
    REGULARISATIONS,
    convert_to_mean_loss,
    remove_bias,
    remove_bias_penalty,
)
from fnngen.models.network.repeated import RepeatedInputs
from fnngen.models.network.solver import Problem, Solver
from fnngen.seeds import Seed

CODING_AXIS_COUNT = 48  # principal axes per channel from which the channel weights are estimated
MIN_VARIANTS_TO_FACTOR = 50  # with fewer, RepeatedInputs is slower than a dense matrix


class NN(NetworkModel):
    """An ordinary neural network on the dosages.

    With one hidden layer, the outputs are

        y = b₂ + W₂·σ(b₁ + W₁·(z, g)) + ε,

    where g holds the dosages, z the covariates, and σ is the sigmoid. The fit minimises the
    squared error plus λ times the sum of squared weights. The sources are section 2.2.2 and
    Chapter 4 of Shan Zhang's dissertation.

    Args:
        coding: `additive`, as published; `dominance`, which adds heterozygosity; or `auto`, which
            fits both and keeps the one with the lower validation loss.
        hidden: Units in each hidden layer, or a number for each layer.
        depth: The number of hidden layers.
        regularisation: `ridge`; or Chapter 4's `penalty` or `constraint`, which use the mean loss
            and do not penalise biases. Their published solver is `adam`.
        output_bias: Whether there is a b₂. Only `penalty` and `constraint` can omit it.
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

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> G = rng.binomial(2, 0.3, (100, 10))
        >>> y = G[:, 2:6].sum(axis=1) + rng.normal(0, 0.3, 100)
        >>> NN(hidden=8).fit(G[:80], y[:80]).score(G[80:], y[80:]) > 0.7
        True
    """

    default_lambdas = (1e-2, 1e-1, 1, 10, 100)

    def __init__(
        self,
        *,
        coding: str = "auto",
        hidden: int | Sequence[int] = 40,
        depth: int = 1,
        regularisation: str = "ridge",
        output_bias: bool = True,
        lambdas: Sequence[float] | float | None = None,
        tuning: str = "folds",
        solver: str = "fast",
        max_iter: int | None = None,
        standardize: bool = True,
        binary: bool = False,
        device: str = "cpu",
        random_state: Seed | None = 0,
    ) -> None:
        self.coding = coding
        self.hidden = hidden
        self.depth = depth
        self.regularisation = regularisation
        self.output_bias = output_bias
        self.lambdas = lambdas
        self.tuning = tuning
        self.solver = solver
        self.max_iter = max_iter
        self.standardize = standardize
        self.binary = binary
        self.device = device
        self.random_state = random_state

    def _fit_input_layout(self, data: Dataset) -> None:
        """Weight the two channels, so that their total variance is that of the dosages alone."""
        self.coding_ = select_widest_coding(self.coding, data.genotypes)
        self.channel_weights_ = np.ones(1)
        if self.coding_ == "additive":
            return
        channels = encode_channels(data.genotypes, self.coding_)
        scores = [_compute_leading_scores(channel) for channel in channels]
        shapes = [np.ones((1, channel_scores.shape[1])) for channel_scores in scores]
        variances = np.array([v[0] for v in learn_prior(data, scores, shapes, self.coding)])
        self.channel_weights_ = np.sqrt(variances * (scores[0].var(axis=0).sum() or 1))

    def _build_inputs(self, data: Dataset) -> np.ndarray:
        dtype = np.result_type(data.genotypes, np.float32).type
        channels = encode_channels(data.genotypes, self.coding_)
        design = build_design_matrix(data, *channels, dtype=dtype)
        variant_count = data.genotypes.shape[1]
        fixed_count = design.shape[1] - len(channels) * variant_count
        design[:, fixed_count:] *= self.channel_weights_.astype(dtype).repeat(variant_count)
        return design

    def objective(self, data: Dataset, penalised: bool = True) -> Objective:
        """Build the objective. Rows with equal genotypes, such as visits, share their storage."""
        covariates = data.covariates
        if covariates is None or data.genotypes.shape[1] < MIN_VARIANTS_TO_FACTOR:
            return super().objective(data, penalised)
        if (distinct := find_mergeable_rows(replace(data, covariates=None))) is None:
            return super().objective(data, penalised)
        covariate_count = covariates.shape[1]
        shared = self._build_inputs(data.take(distinct.first_indices))
        shared[:, 1 : 1 + covariate_count] = 0
        embedding = np.eye(covariate_count, shared.shape[1], 1, shared.dtype)
        factors = (shared, distinct.labels, covariates.astype(shared.dtype), embedding)
        inputs: Any = RepeatedInputs(*map(as_batch, factors))
        layers = self._build_layers(shared.shape[1], data, penalised)
        return Objective(inputs, layers, self._build_targets(data))

    def _build_layers(self, input_count: int, data: Dataset, penalised: bool) -> tuple[Layer, ...]:
        hidden_sizes = self._get_hidden_sizes()
        row_counts = [input_count, *(1 + size for size in hidden_sizes)]
        column_counts = [*hidden_sizes, self.n_outputs_]
        layers = list(map(Layer, row_counts, column_counts, strict=True))
        if self.regularisation != "ridge":
            layers = list(map(remove_bias_penalty, layers))
        return *layers[:-1], layers[-1] if self.output_bias else remove_bias(layers[-1])

    def _build_problem(self, data: Dataset, rng: np.random.Generator) -> Problem:
        if self.regularisation == "ridge" and not self.output_bias:
            raise InputError(
                "output_bias=False requires regularisation='penalty' or 'constraint', not 'ridge'."
            )
        problem = super()._build_problem(data, rng)
        if self.regularisation == "ridge":
            return problem
        return problem._replace(objective=convert_to_mean_loss(problem.objective))

    def _uses_folds(self) -> bool:
        return super()._uses_folds() and self.regularisation == "ridge"

    def _get_default_lambdas(self) -> Sequence[float]:
        if self.regularisation in REGULARISATIONS:
            return REGULARISATIONS[self.regularisation].default_lambdas
        return super()._get_default_lambdas()

    def _get_solvers(self) -> Mapping[str, type[Solver]]:
        if self.regularisation in REGULARISATIONS:
            return REGULARISATIONS[self.regularisation].solvers
        return super()._get_solvers()


def _compute_leading_scores(channel: np.ndarray) -> np.ndarray:
    if channel.shape[1] <= CODING_AXIS_COUNT:
        return channel.astype(float)
    rows = as_batch(channel).float()
    axes = compute_leading_axes(rows, min(CODING_AXIS_COUNT, len(channel)))
    return (rows @ axes)[0].double().numpy()
