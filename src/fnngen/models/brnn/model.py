"""The Bayesian regularised neural network (Pérez, Gianola and Crossa 2014)."""

import numpy as np
from numpy.typing import ArrayLike

from fnngen.data.dataset import Dataset, group_by_missingness
from fnngen.errors import InputError
from fnngen.genetics.kinship import (
    compute_genetic_values,
    compute_kinship,
    compute_variant_effects,
)
from fnngen.models.base import Model, build_design_matrix, build_fixed_design
from fnngen.models.brnn.evidence import TanhNetwork, maximise_evidence
from fnngen.numerics.low_rank import check_matrix_order


class BRNN(Model):
    """The Bayesian regularised neural network, whose penalty is estimated from the data.

    Each output has its own network on the covariates z and dosages g,

        y = μ + Σₖ aₖ·tanh(bₖ + wₖᵀ(z, g)) + ε.

    The fit minimises β·Σε² + α·Σweights², and sets α and β by MacKay's evidence framework, with
    inputs and outputs scaled to [−1, 1]. The source is Pérez, Gianola and Crossa (2014), and
    their R package brnn.

    Args:
        points: The time of each output, between which `predict` can interpolate.
        neurons: The number of hidden units.
        intercept: Whether there is a μ, which the source has and R's brnn lacks.
        max_epochs: The maximum number of Levenberg–Marquardt steps.
        initial_weights: Replaces the random start: (aₖ, bₖ, wₖ) for each neuron, then μ.
        random_state: Seeds the initial weights.

    Attributes:
        effective_parameters_: γ, for each output.
        residual_variance_: For each output, in its own units.
        weight_variance_: 1 / 2α, for each output.
        alpha_: α, for each output.
        beta_: β, for each output.
        epochs_: The number of steps, for each output.
        lambda_: The median of α / β.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> G = rng.binomial(2, 0.3, (100, 10))
        >>> y = G[:, 2:6].sum(axis=1) + rng.normal(0, 0.3, 100)
        >>> BRNN().fit(G[:80], y[:80]).score(G[80:], y[80:]) > 0.7
        True
    """

    standardize = False

    def __init__(
        self,
        points: ArrayLike | None = None,
        *,
        neurons: int = 2,
        intercept: bool = True,
        max_epochs: int = 1000,
        initial_weights: ArrayLike | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.points = points
        self.neurons = neurons
        self.intercept = intercept
        self.max_epochs = max_epochs
        self.initial_weights = initial_weights
        self.random_state = random_state

    def _fit(self, data: Dataset) -> None:
        self.centre_ = data.genotypes.mean(axis=0, dtype=float)
        inputs = build_design_matrix(data, self._compute_features(data.genotypes))
        gram_order = min(len(data), self.neurons * inputs.shape[1])
        check_matrix_order("BRNN", gram_order, "samples or weights")
        input_shift, input_scale = _rescale_columns(inputs[:, 1:])
        fixed_count = 1 + self.n_covariates_ + self.n_time_columns_
        basis = self._compute_feature_basis(
            data.genotypes, input_shift[fixed_count - 1 :], input_scale[fixed_count - 1 :]
        )
        if basis is not None:
            inputs = np.hstack([inputs[:, :fixed_count], inputs[:, fixed_count:] @ basis])
        outputs = data.phenotypes.astype(float)
        output_shift, output_scale = _rescale_columns(outputs)
        half_range = _compute_reciprocal(output_scale)

        rng = np.random.default_rng(self.random_state)
        fits = {}
        for observed, columns in group_by_missingness(data.phenotypes):
            observed_inputs = inputs if observed.all() else inputs[observed]
            network = TanhNetwork(observed_inputs, self.neurons, self.intercept)
            for column in columns:
                start = self._initialise_weights(network, rng)
                y = outputs[observed, column]
                fits[column] = maximise_evidence(network, y, start, self.max_epochs)
        weights, *statistics = map(np.array, zip(*(fits[k] for k in sorted(fits)), strict=True))
        self.effective_parameters_, self.alpha_, self.beta_, self.epochs_ = statistics
        self.weight_variance_ = 1 / (2 * self.alpha_)
        self.residual_variance_ = half_range**2 / (2 * self.beta_)
        self.lambda_ = float(np.median(self.alpha_ / self.beta_))

        # Convert the weights to the original units of the inputs and outputs.
        output_weights, input_weights, intercepts = map(
            np.array, zip(*map(network.unpack_weights, weights), strict=True)
        )
        self.output_weights_ = output_weights * half_range[:, None]
        self.intercepts_ = output_shift + intercepts * half_range
        input_weights = input_weights.reshape(-1, inputs.shape[1]).T
        if basis is not None:
            fixed_weights, basis_weights = np.split(input_weights, [fixed_count])
            input_weights = np.vstack([fixed_weights, basis @ basis_weights])
        input_weights[1:] *= input_scale[:, None]
        input_weights[0] -= input_shift @ input_weights[1:]
        self.fixed_, feature_weights = np.split(input_weights, [fixed_count])
        self.effects_ = self._convert_to_effects(data.genotypes, feature_weights)

    def _predict(self, data: Dataset) -> np.ndarray:
        pre_activations = build_fixed_design(data) @ self.fixed_
        pre_activations += compute_genetic_values(data.genotypes, self.centre_, self.effects_)
        activations = np.tanh(pre_activations).reshape(len(data), *self.output_weights_.shape)
        return self.intercepts_ + (activations * self.output_weights_).sum(axis=2)

    def _compute_features(self, genotypes: np.ndarray) -> np.ndarray:
        return genotypes - self.centre_

    def _convert_to_effects(self, genotypes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Convert weights of the features to weights of the centred genotypes."""
        return weights

    def _compute_feature_basis(
        self, genotypes: np.ndarray, shift: np.ndarray, scale: np.ndarray
    ) -> np.ndarray | None:
        """Return a small orthonormal basis that spans the rescaled features, or None.

        Weights that are orthogonal to it would only increase the penalty.
        """
        return None

    def _initialise_weights(self, network: TanhNetwork, rng: np.random.Generator) -> np.ndarray:
        if self.initial_weights is None:
            return network.draw_initial_weights(rng)
        weights = np.asarray(self.initial_weights, dtype=float)
        if weights.shape != (network.weight_count,) or not weights.any():
            raise InputError(
                f"`initial_weights` must be {network.weight_count} numbers, not all zero."
            )
        return weights


class RelationshipBRNN(BRNN):
    """The same network on a sample's genomic relationships with the training samples.

    These are linear in its dosages, so the fit is stored as variant weights, without genotypes.
    The arguments and attributes are those of `BRNN`.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> G = rng.binomial(2, 0.3, (100, 10))
        >>> y = G[:, 2:6].sum(axis=1) + rng.normal(0, 0.3, 100)
        >>> RelationshipBRNN(max_epochs=20).fit(G[:80], y[:80]).score(G[80:], y[80:]) > 0.7
        True
    """

    def _compute_features(self, genotypes: np.ndarray) -> np.ndarray:
        check_matrix_order("BRNN on the relationship matrix", len(genotypes), "samples")
        return compute_kinship(genotypes, self.centre_)

    def _convert_to_effects(self, genotypes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return compute_variant_effects(genotypes, self.centre_, weights)

    def _compute_feature_basis(
        self, genotypes: np.ndarray, shift: np.ndarray, scale: np.ndarray
    ) -> np.ndarray | None:
        sample_count, variant_count = genotypes.shape
        if self.initial_weights is not None or sample_count <= self.neurons * variant_count:
            return None
        return np.linalg.qr(scale[:, None] * np.column_stack([genotypes - self.centre_, shift]))[0]


def _rescale_columns(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Map each column to [−1, 1] in place, and a constant one to 0. Returns shifts and scales."""
    low = np.nanmin(columns, axis=0)
    high = np.nanmax(columns, axis=0)
    shift = (low + high) / 2
    scale = _compute_reciprocal((high - low) / 2)
    columns -= shift
    columns *= scale
    return shift, scale


def _compute_reciprocal(values: np.ndarray) -> np.ndarray:
    """Return 1 / values, and 0 where a value is 0."""
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)
