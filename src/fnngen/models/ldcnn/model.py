"""A convolutional network over blocks of linkage disequilibrium, and its baseline without them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import ArrayLike
from sklearn.utils import gen_batches
from torch import Tensor
from torch.nn.functional import linear, pad

from fnngen.data.blocks import find_blocks
from fnngen.data.dataset import Dataset
from fnngen.data.splits import draw_training_mask
from fnngen.genetics.kinship import compute_variant_effects
from fnngen.models.base import Model, build_fixed_design
from fnngen.models.ldcnn.convolutions import BlockWindows, convolve_blocks, convolve_sequence
from fnngen.models.ldcnn.sgd import SGDSettings, run_sgd
from fnngen.models.linear.effects import fit_fixed_weights

# A block that is never the maximum of a pooling has no gradient. So that the random start does not
# determine which blocks are trained, the first kernels are initialised with little noise, plus a
# multiple of their variants' correlations with the traits.
LOCAL_GAIN = 0.03
GLOBAL_GAIN = 0.003
CORRELATION_GAIN = 0.3
RELU_GAIN = 2**0.5
NAIVE_POOL_SIZE = 3  # makes NaiveCNN's sequence about as long as the sequence of blocks

# (genotypes, samples × variants; weights) → samples × positions × local channels
type Embedding = Callable[[Tensor, list[Tensor]], Tensor]


class LDCNN(Model):
    """A convolutional network with a kernel for each block of linkage disequilibrium.

    With ∗ for a convolution, and max for its largest response,

        e = ReLU(max(k₁ ∗ g₁), …, max(k_B ∗ g_B), max(k ∗ g)),
        y = zᵀθ + perceptron(ReLU(max(c ∗ e)), z) + ε,

    where g holds the dosages, g₁ … g_B those of each block, and z the covariates. It is fitted by
    stochastic gradient descent, with early stopping on a fifth of the samples. It follows the
    paper that the imaging study replicates. That study's page lists our choices for what the paper
    does not specify.

    Args:
        points: The time of each output, between which `predict` can interpolate.
        blocks: A label for each variant. By default they are inferred from the training genotypes.
        regions: A label for each variant. An inferred block never spans two regions.
        local_kernel: The size of each block's kernel.
        global_kernel: The size of k, the kernel across all variants.
        local_channels: The number of channels of those kernels.
        span: The size of the sliding kernel c, in blocks.
        channels: The number of channels of c.
        hidden: The number of the perceptron's hidden units.
        dropout: The fraction of those units that is dropped in each step.
        penalty: Weight decay.
        learning_rate: The step size.
        momentum: The fraction of a step that is added to the next.
        batch_size: The number of samples per step.
        max_epochs: The maximum number of passes over the samples.
        patience: The number of epochs without a lower validation loss after which the fit stops.
        random_state: Seeds the initial weights, the validation split and the batches.

    Attributes:
        blocks_: Each variant's block, numbered from 0.
        epochs_: The epoch with the lowest validation loss, whose weights are stored.
        weights_: The kernels, matrices and biases, from the first layer to the last.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> G = rng.binomial(2, 0.3, (100, 10))
        >>> model = LDCNN(blocks=np.arange(10) // 5, channels=8, hidden=8, max_epochs=2)
        >>> model.fit(G, G[:, 0] + rng.normal(0, 0.3, 100)).block_importance(G).shape
        (2,)
    """

    def __init__(
        self,
        points: ArrayLike | None = None,
        *,
        blocks: ArrayLike | None = None,
        regions: ArrayLike | None = None,
        local_kernel: int = 10,
        global_kernel: int = 100,
        local_channels: int = 5,
        span: int = 3,
        channels: int = 400,
        hidden: int = 200,
        dropout: float = 0.5,
        penalty: float = 0.01,
        learning_rate: float = 0.001,
        momentum: float = 0.8,
        batch_size: int = 50,
        max_epochs: int = 300,
        patience: int = 30,
        random_state: int | None = 0,
    ) -> None:
        self.points = points
        self.blocks = blocks
        self.regions = regions
        self.local_kernel = local_kernel
        self.global_kernel = global_kernel
        self.local_channels = local_channels
        self.span = span
        self.channels = channels
        self.hidden = hidden
        self.dropout = dropout
        self.penalty = penalty
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.patience = patience
        self.random_state = random_state

    def block_importance(
        self,
        G: ArrayLike,
        *,
        covariates: ArrayLike | None = None,
        visits: Sequence[Any] | None = None,
    ) -> np.ndarray:
        """For each block, |∂ output / ∂ dosage| summed over its variants, the samples and outputs.

        Outputs are in standard units. `blocks_` holds each variant's block.
        """
        return self.importance_in(self._validate_inputs(G, covariates, visits))

    def importance_in(self, data: Dataset) -> np.ndarray:
        """Compute `block_importance` for a `Dataset`."""
        self._check_layout(data)
        data = data.by_observation() if self.n_time_columns_ else data
        total = torch.zeros(self.n_features_in_, dtype=torch.float64)
        batches = self._iter_outputs(self._standardise_covariates(data), requires_grad=True)
        for genotypes, outputs in batches:
            for output in outputs.sum(0):
                total += torch.autograd.grad(output, genotypes, retain_graph=True)[0].abs().sum(0)
        return np.bincount(self.blocks_, total.numpy())

    def _fit(self, data: Dataset) -> None:
        settings = SGDSettings(**{name: getattr(self, name) for name in SGDSettings._fields})
        rng = np.random.default_rng(self.random_state)
        self.centre_ = data.genotypes.mean(axis=0, dtype=float)
        self.blocks_ = _assign_block_indices(data)
        self.fixed_ = fit_fixed_weights(data, 0)
        fixed_effects = build_fixed_design(data) @ self.fixed_
        residuals = torch.from_numpy(data.phenotypes - fixed_effects).float()
        observed = ~residuals.isnan()
        residuals = residuals.nan_to_num()
        embed = self._build_embedding()

        def compute_loss(weights: list[Tensor], rows: np.ndarray, is_training: bool) -> Tensor:
            dropout_factors = None
            if is_training:
                draws = rng.random((len(rows), self.hidden), np.float32)
                dropout_factors = torch.from_numpy(draws >= self.dropout) / (1 - self.dropout)
            outputs = _run_forward(embed, weights, *self._load_batch(data, rows), dropout_factors)
            return ((outputs - residuals[rows]) * observed[rows]).square().sum()

        start = self._draw_initial_weights(data, rng)
        training_mask = draw_training_mask(data, rng)
        start[0] += self._draw_kernel_offsets(
            data.genotypes[training_mask], residuals.numpy()[training_mask], rng
        )
        self.weights_, self.epochs_ = run_sgd(compute_loss, start, training_mask, settings, rng)
        self.lambda_ = self.penalty

    def _predict(self, data: Dataset) -> np.ndarray:
        outputs = torch.cat([outputs for _, outputs in self._iter_outputs(data)])
        return build_fixed_design(data) @ self.fixed_ + outputs.numpy()

    def _iter_outputs(
        self, data: Dataset, requires_grad: bool = False
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield the centred genotypes and the network's outputs for each batch of samples."""
        weights = [torch.tensor(array) for array in self.weights_]
        embed = self._build_embedding()
        for rows in gen_batches(len(data), self.batch_size):
            genotypes, covariates = self._load_batch(data, rows)
            genotypes.requires_grad_(requires_grad)
            yield genotypes, _run_forward(embed, weights, genotypes, covariates)

    def _load_batch(self, data: Dataset, rows: np.ndarray | slice) -> tuple[Tensor, Tensor]:
        """Return the centred genotypes and the covariates of `rows`."""
        genotypes = torch.from_numpy(data.genotypes[rows] - self.centre_).float()
        if data.covariates is None:
            return genotypes, genotypes.new_empty(len(genotypes), 0)
        return genotypes, torch.from_numpy(data.covariates[rows]).float()

    def _draw_initial_weights(self, data: Dataset, rng: Generator) -> list[np.ndarray]:
        feature_count = self.channels + self.n_covariates_ + self.n_time_columns_
        return [
            *self._draw_embedding_weights(rng),
            *_draw_layer(rng, RELU_GAIN, (self.channels,), (self.span, self.local_channels)),
            *_draw_layer(rng, RELU_GAIN, (self.hidden,), (feature_count,)),
            *_draw_layer(rng, RELU_GAIN, (data.phenotypes.shape[1],), (self.hidden,)),
        ]

    def _draw_embedding_weights(self, rng: Generator) -> list[np.ndarray]:
        output_shape = (self.blocks_.max() + 1, self.local_channels)
        return [
            *_draw_layer(rng, LOCAL_GAIN, output_shape, (self.local_kernel,)),
            *_draw_layer(rng, GLOBAL_GAIN, (self.local_channels,), (self.global_kernel, 1)),
        ]

    def _draw_kernel_offsets(
        self, genotypes: np.ndarray, traits: np.ndarray, rng: Generator
    ) -> np.ndarray | float:
        """Return the correlation term of the initial kernels, blocks × channels × kernel size.

        Each channel uses the correlations with a random linear combination of the traits.
        """
        loadings = rng.standard_normal((traits.shape[1], self.local_channels))
        loadings[0] = np.abs(loadings[0]) * (-1) ** np.arange(self.local_channels)  # both signs
        scores = traits @ (loadings / np.linalg.norm(loadings, axis=0))
        genotype_sd = np.where(np.ptp(genotypes, axis=0) > 0, genotypes.std(axis=0), np.inf)
        products = compute_variant_effects(genotypes, self.centre_, scores - scores.mean(axis=0))
        correlations = np.pad(products / (len(scores) * genotype_sd[:, None]), ((0, 1), (0, 0)))
        windows = BlockWindows.from_blocks(self.blocks_, self.local_kernel)
        first_windows = windows.variants[: self.blocks_.max() + 1].numpy()
        return CORRELATION_GAIN * correlations[first_windows].swapaxes(1, 2)

    def _build_embedding(self) -> Embedding:
        windows = BlockWindows.from_blocks(self.blocks_, self.local_kernel)

        def embed_genotypes(genotypes: Tensor, weights: list[Tensor]) -> Tensor:
            local_kernels, local_bias, global_kernels, global_bias = weights
            local_features = convolve_blocks(genotypes, windows, local_kernels) + local_bias
            global_features = convolve_sequence(genotypes[:, :, None], global_kernels) + global_bias
            return torch.cat([local_features, global_features[:, None]], 1)

        return embed_genotypes


class NaiveCNN(LDCNN):
    """The same network with an ordinary convolution, one kernel for all variants, as first layer.

    Blocks serve only to sum its importances, and `global_kernel` has no effect. The arguments and
    attributes are those of `LDCNN`.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> G = rng.binomial(2, 0.3, (100, 10))
        >>> model = NaiveCNN(blocks=np.arange(10) // 5, channels=8, hidden=8, max_epochs=2)
        >>> model.fit(G, G[:, 0] + rng.normal(0, 0.3, 100)).block_importance(G).shape
        (2,)
    """

    def _draw_embedding_weights(self, rng: Generator) -> list[np.ndarray]:
        return _draw_layer(rng, LOCAL_GAIN, (self.local_channels,), (self.local_kernel,))

    def _draw_kernel_offsets(
        self, genotypes: np.ndarray, traits: np.ndarray, rng: Generator
    ) -> float:
        return 0  # a shared kernel is not associated with particular variants

    def _build_embedding(self) -> Embedding:
        def embed_genotypes(genotypes: Tensor, weights: list[Tensor]) -> Tensor:
            genotypes = pad(genotypes, (0, max(0, self.local_kernel - genotypes.shape[1])))
            responses = linear(genotypes.unfold(1, self.local_kernel, 1), weights[0], weights[1])
            padding = -responses.shape[1] % NAIVE_POOL_SIZE
            responses = pad(responses, (0, 0, 0, padding), value=-np.inf)
            return responses.unflatten(1, (-1, NAIVE_POOL_SIZE)).amax(2)

        return embed_genotypes


def _assign_block_indices(data: Dataset) -> np.ndarray:
    """Return each variant's block, numbered from 0 in the order of the blocks' first variants."""
    if data.blocks is None:
        return find_blocks(data.genotypes, data.regions)
    _, first_variants, labels = np.unique(data.blocks, return_index=True, return_inverse=True)
    return np.unique(first_variants[labels], return_inverse=True)[1]


def _run_forward(
    embed: Embedding,
    weights: list[Tensor],
    genotypes: Tensor,
    covariates: Tensor,
    dropout_factors: Tensor | None = None,
) -> Tensor:
    """Compute the outputs. `dropout_factors` is samples × hidden units."""
    kernels, bias, hidden_weights, hidden_bias, output_weights, output_bias = weights[-6:]
    embedded = embed(genotypes, weights[:-6]).relu()
    pooled = (convolve_sequence(embedded, kernels) + bias).relu()
    hidden = linear(torch.cat([pooled, covariates], 1), hidden_weights, hidden_bias).relu()
    if dropout_factors is not None:
        hidden = hidden * dropout_factors
    return linear(hidden, output_weights, output_bias)


def _draw_layer(
    rng: Generator, gain: float, output_shape: tuple[int, ...], input_shape: tuple[int, ...]
) -> list[np.ndarray]:
    """Return normal weights and zero biases."""
    weights = rng.normal(0, gain / np.sqrt(np.prod(input_shape)), output_shape + input_shape)
    return [weights, np.zeros(output_shape)]
