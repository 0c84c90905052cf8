"""MacKay's evidence framework for a tanh network, with Levenberg–Marquardt steps.

The objective is F = β·E_D + α·E_W, where E_D is the sum of squared residuals and E_W the sum of
squared weights. The damping and the stopping rules are those of the R package brnn (Pérez
Rodríguez and Gianola).
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

INITIAL_DAMPING = 0.005
MIN_DAMPING = 1e-20
MAX_DAMPING = 1e10
OBJECTIVE_TOLERANCE = 1e-3  # the fit stops after three consecutive changes of F below this
MIN_SQUARED_ERROR = 0.01  # it also stops when E_D is below this


class EvidenceFit(NamedTuple):
    weights: np.ndarray
    gamma: float  # the effective number of parameters
    alpha: float
    beta: float
    epoch_count: int


class TanhNetwork:
    """f(z) = μ + Σₖ aₖ·tanh(wₖ·z), on inputs of shape samples × (1, features).

    The weights are one vector: (aₖ, wₖ) for each neuron in turn, then μ if there is an intercept.
    """

    def __init__(self, inputs: np.ndarray, neuron_count: int, has_intercept: bool) -> None:
        self.inputs = inputs
        self.neuron_count = neuron_count
        self.has_intercept = has_intercept
        self.weight_count = neuron_count * (1 + inputs.shape[1]) + has_intercept

    @cached_property
    def input_gram(self) -> np.ndarray:
        """ZZᵀ, samples × samples."""
        return self.inputs @ self.inputs.T

    def unpack_weights(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Return a (neurons), w (neurons × inputs) and μ."""
        rows = weights[: self.weight_count - self.has_intercept].reshape(self.neuron_count, -1)
        return rows[:, 0], rows[:, 1:], weights[-1] if self.has_intercept else 0.0

    def pack_weights(
        self, output_weights: np.ndarray, input_weights: np.ndarray, intercept: float
    ) -> np.ndarray:
        rows = np.column_stack([output_weights, input_weights])
        return np.append(rows, intercept)[: self.weight_count]

    def draw_initial_weights(self, rng: np.random.Generator) -> np.ndarray:
        """Nguyen and Widrow (1990): spread the neurons' active regions over the input cube."""
        feature_count = self.inputs.shape[1] - 1
        norm = 0.7 * self.neuron_count ** (1 / feature_count)
        slopes = rng.uniform(-1, 1, (self.neuron_count, feature_count))
        slopes /= np.linalg.norm(slopes, axis=1, keepdims=True)
        biases = np.linspace(-1, 1, self.neuron_count + 2)[1:-1] * np.sign(slopes[:, 0])
        input_weights = norm * np.column_stack([biases, slopes])
        return self.pack_weights(rng.uniform(-0.5, 0.5, self.neuron_count), input_weights, 0)


class ForwardPass:
    """A network's activations and residuals at given weights."""

    def __init__(self, network: TanhNetwork, weights: np.ndarray, y: np.ndarray) -> None:
        self.network = network
        self.weights = weights
        self.output_weights, input_weights, intercept = network.unpack_weights(weights)
        # With so few neurons, one matrix–vector product each is faster than a matrix product.
        self.pre_activations = np.column_stack([network.inputs @ row for row in input_weights])
        self.activations = np.tanh(self.pre_activations)
        self.fitted = self.activations @ self.output_weights + intercept
        self.residuals = y - self.fitted
        self.squared_error = self.residuals @ self.residuals  # E_D
        self.squared_norm = weights @ weights  # E_W

    def compute_derivatives(self) -> np.ndarray:
        """Compute ∂f/∂(wₖ·z), samples × neurons."""
        return (1 - np.square(self.activations)) * self.output_weights

    def compute_objective(self, alpha: float, beta: float) -> float:
        return beta * self.squared_error + alpha * self.squared_norm


class Linearisation:
    """Ridge regression on the Jacobian J of a forward pass. `gram` is JᵀJ or JJᵀ."""

    gram: np.ndarray

    def __init__(self, forward: ForwardPass) -> None:
        self.forward = forward
        self._factor_ridge = np.nan

    def compute_step(self, ridge: float, decay: float) -> np.ndarray:
        """Compute (JᵀJ + ridge·I)⁻¹·(Jᵀ·residuals − decay·weights)."""
        raise NotImplementedError

    def count_effective_parameters(self, ridge: float) -> float:
        """Compute γ, the trace of the hat matrix, which is the same for both Gram matrices."""
        inverse = lapack.dtrtri(self._factorise_gram(ridge), lower=True)[0].ravel("K")
        return len(self.gram) - ridge * (inverse @ inverse)

    def _solve_ridge(self, ridge: float, right_side: np.ndarray) -> np.ndarray:
        return lapack.dpotrs(self._factorise_gram(ridge), right_side, lower=True)[0]

    def _factorise_gram(self, ridge: float) -> np.ndarray:
        """Return the Cholesky factor of gram + ridge·I.

        It is cached, because the step and γ use the same factor once the damping is negligible.
        """
        if not abs(ridge - self._factor_ridge) <= 1e-12 * ridge:
            shifted = self.gram.copy()
            shifted.flat[:: len(shifted) + 1] += ridge
            self._factor, error_code = lapack.dpotrf(shifted.T, lower=True, overwrite_a=True)
            self._factor_ridge = ridge
            if error_code:  # indefinite by rounding; NaN rejects the step and raises the damping
                self._factor[:] = np.nan
        return self._factor


class WeightSpaceLinearisation(Linearisation):
    def __init__(self, forward: ForwardPass) -> None:
        super().__init__(forward)
        network = forward.network
        sample_count = len(network.inputs)
        input_columns = forward.compute_derivatives()[:, :, None] * network.inputs[:, None]
        by_neuron = np.concatenate([forward.activations[:, :, None], input_columns], axis=2)
        intercept_column = np.ones((sample_count, int(network.has_intercept)))
        jacobian = np.hstack([by_neuron.reshape(sample_count, -1), intercept_column])
        self.gram = jacobian.T @ jacobian
        self.gradient = forward.residuals @ jacobian

    def compute_step(self, ridge: float, decay: float) -> np.ndarray:
        return self._solve_ridge(ridge, self.gradient - decay * self.forward.weights)


class SampleSpaceLinearisation(Linearisation):
    """J is never formed: JJᵀ = TTᵀ + DDᵀ∘ZZᵀ, for activations T, derivatives D and inputs Z."""

    def __init__(self, forward: ForwardPass) -> None:
        super().__init__(forward)
        network = forward.network
        self.derivatives = forward.compute_derivatives()
        intercept_column = np.ones((len(network.inputs), int(network.has_intercept)))
        output_columns = np.hstack([forward.activations, intercept_column])
        # The copies avoid NumPy's symmetric product, which is slower for thin matrices.
        self.gram = self.derivatives @ self.derivatives.T.copy()
        self.gram *= network.input_gram
        self.gram += output_columns @ output_columns.T.copy()
        input_terms = (self.derivatives * forward.pre_activations).sum(axis=1)
        self.jacobian_times_weights = forward.fitted + input_terms

    def compute_step(self, ridge: float, decay: float) -> np.ndarray:
        forward = self.forward
        ratio = decay / ridge
        dual = self._solve_ridge(ridge, forward.residuals + ratio * self.jacobian_times_weights)
        input_step = np.array([(d * dual) @ forward.network.inputs for d in self.derivatives.T])
        step = forward.network.pack_weights(dual @ forward.activations, input_step, dual.sum())
        return step - ratio * forward.weights


def maximise_evidence(
    network: TanhNetwork,
    y: np.ndarray,
    weights: np.ndarray,
    max_epochs: int,
    linearise: type[Linearisation] | None = None,
) -> EvidenceFit:
    """Alternate between updating the weights and updating α and β.

    By default, `linearise` is the class with the smaller Gram matrix.
    """
    if linearise is None:
        is_wide = len(y) < network.weight_count
        linearise = SampleSpaceLinearisation if is_wide else WeightSpaceLinearisation
    forward = ForwardPass(network, weights, y)
    gamma = float(network.weight_count)
    alpha = gamma / (2 * forward.squared_norm)
    beta = (len(y) - gamma) / (2 * forward.squared_error) if len(y) > gamma else 1.0
    damping = INITIAL_DAMPING
    history = [0.0]  # of F
    for _ in range(max_epochs):
        converged = len(history) > 3 and np.abs(np.diff(history[-4:])).max() < OBJECTIVE_TOLERANCE
        previous = forward
        linearisation = linearise(previous)
        while damping <= MAX_DAMPING:
            step = linearisation.compute_step((alpha + damping / 2) / beta, alpha / beta)
            forward = ForwardPass(network, previous.weights + step, y)
            if forward.compute_objective(alpha, beta) < previous.compute_objective(alpha, beta):
                damping = max(damping / 10, MIN_DAMPING)
                break
            damping *= 10
        history.append(forward.compute_objective(alpha, beta))
        new_gamma = linearisation.count_effective_parameters(alpha / beta)
        if not (new_gamma > 0 and forward.squared_norm > 0 and forward.squared_error > 0):
            break  # the prior has shrunk every weight to zero, or the residuals are zero
        gamma = new_gamma
        alpha = gamma / (2 * forward.squared_norm)
        beta = (len(y) - gamma) / (2 * forward.squared_error)
        if converged or forward.squared_error < MIN_SQUARED_ERROR or damping > MAX_DAMPING:
            break
    return EvidenceFit(forward.weights, gamma, alpha, beta, len(history) - 1)
