"""The blend's genotype features: allele counts, heterozygosity, and their interactions.

Interactions act through a few leading principal components, so that they can be evaluated for new
samples without storing the training genotypes.
"""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from fnngen.data.privacy_limits import MIN_GROUP_SIZE
from fnngen.genetics.kinship import accumulate_kinship
from fnngen.numerics.chunks import iter_chunks, subsample_evenly
from fnngen.numerics.low_rank import compute_gram_axes, compute_principal_axes, decompose_gram
from fnngen.numerics.splines import scale_to_unit

ADDITIVE = 0  # the channel of allele counts
DOMINANCE = 1  # the channel of heterozygosity
# The standard deviations of the Gaussian basis functions, as fractions of a chromosome or region.
BASIS_WIDTHS = (0.02, 0.05, 0.12, 0.3)
BASIS_RADIUS = 3  # in standard deviations; a basis function is truncated beyond it
MAX_LEARNING_SAMPLES = 2000  # the subsample from which the features are learnt
MAX_COMPONENTS = 96  # principal components of the genotypes
MAX_QUADRATIC_COMPONENTS = 48  # the leading ones, whose pairwise products are features
MAX_SMOOTHED_COMPONENTS = 12  # principal components of the genotypes on each position basis
MAX_CENTROIDS = 250
BANDWIDTHS = (1.5, 5.0)


class Channels(NamedTuple):
    """The centred allele count and, unless the samples are inbred, centred heterozygosity."""

    means: np.ndarray  # channels × variants

    @classmethod
    def from_genotypes(cls, genotypes: np.ndarray) -> Self:
        means = genotypes.mean(axis=0, dtype=float)[None]
        if genotypes.min() < 0 or not 1 < genotypes.max() <= 2:
            return cls(means)
        uncentred = cls(np.vstack([means, 0 * means]))
        subsample = subsample_evenly(genotypes, MAX_LEARNING_SAMPLES)
        heterozygosity = np.zeros(means.size)
        for columns, chunk in uncentred.iter_encoded_chunks(subsample, DOMINANCE):
            heterozygosity[columns] = chunk.mean(axis=0)
        is_inbred = heterozygosity.sum() < 0.01 * np.minimum(means, 2 - means).sum()
        return cls(means if is_inbred else np.vstack([means, heterozygosity]))

    def encode_variants(
        self, genotypes: np.ndarray, channel: int, columns: slice | np.ndarray, dtype: type
    ) -> np.ndarray:
        """Return one centred channel of the variants in `columns`, samples × variants."""
        dosages: np.ndarray = genotypes[:, columns].astype(dtype)
        means = self.means[:, columns].astype(dosages.dtype)
        if channel == ADDITIVE:
            return np.subtract(dosages, means[ADDITIVE], out=dosages)
        heterozygosity = 2 - dosages
        np.minimum(dosages, heterozygosity, out=heterozygosity)
        heterozygosity -= means[DOMINANCE]
        if genotypes.dtype.kind == "f":  # a mean-imputed call must not count as heterozygous
            dosages -= means[ADDITIVE]
            tolerances = (1e-6 * (means[ADDITIVE] % 1 > 0)).astype(dtype)
            heterozygosity *= np.abs(dosages, out=dosages) >= tolerances
        return heterozygosity

    def encode_pairs(self, genotypes: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """Return samples × pairs: the product of two variants' centred allele counts."""
        first = self.encode_variants(genotypes, ADDITIVE, pairs[:, 0], float)
        second = self.encode_variants(genotypes, ADDITIVE, pairs[:, 1], float)
        return first * second

    def iter_encoded_chunks(
        self, genotypes: np.ndarray, channel: int, dtype: type = np.float32
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield slices of the variants, each with its `encode_variants`."""
        for columns in iter_chunks(genotypes.shape[1], len(genotypes)):
            yield columns, self.encode_variants(genotypes, channel, columns, dtype)

    def multiply_channel(
        self,
        genotypes: np.ndarray,
        channel: int,
        matrices: Sequence[np.ndarray | csr_array],
        dtype: type = np.float32,
    ) -> list[np.ndarray]:
        """Multiply a channel, samples × variants, by each of `matrices` in one pass."""
        products = [np.zeros((len(genotypes), matrix.shape[1]), dtype) for matrix in matrices]
        for columns, chunk in self.iter_encoded_chunks(genotypes, channel, dtype):
            for product, matrix in zip(products, matrices, strict=True):
                product += chunk @ matrix[columns].astype(dtype, copy=False)
        return products


def build_position_bases(positions: np.ndarray, regions: np.ndarray | None) -> list[csr_array]:
    """Return variants × evenly spaced Gaussian functions along each region, for each width."""
    labels = np.zeros(len(positions)) if regions is None else regions
    _, region_indices, region_sizes = np.unique(labels, return_inverse=True, return_counts=True)
    starts = np.full(len(region_sizes), np.inf)
    ends = np.full(len(region_sizes), -np.inf)
    np.minimum.at(starts, region_indices, positions)
    np.maximum.at(ends, region_indices, positions)
    unit_positions = scale_to_unit(positions, starts[region_indices], ends[region_indices])
    bases = []
    for width in BASIS_WIDTHS:
        interval_counts = np.minimum(round(1 / width), region_sizes)
        coordinates = (unit_positions * interval_counts[region_indices])[:, None]
        centres = coordinates.round().astype(int) + np.arange(-BASIS_RADIUS, BASIS_RADIUS + 1)
        is_in_region = (centres >= 0) & (centres <= interval_counts[region_indices, None])
        values = np.exp(-np.square(coordinates - centres) / 2) * is_in_region
        rows, offsets = np.nonzero(values)
        function_counts = interval_counts + 1
        first_columns = np.cumsum(function_counts) - function_counts
        columns = first_columns[region_indices[rows]] + centres[rows, offsets]
        shape = len(positions), function_counts.sum()
        bases.append(csr_array((values[rows, offsets], (rows, columns)), shape, np.float32))
    return bases


class Interactions(NamedTuple):
    """Products of principal components, and Gaussian kernels at centroids of the samples."""

    loadings: list[np.ndarray]  # variants × components: of the genotypes, then of smoothed ones
    centroids: np.ndarray  # each the mean principal components of `MIN_GROUP_SIZE` samples or more
    whitening: list[np.ndarray]  # for each bandwidth, K(centroids, centroids)^−½

    @classmethod
    def from_genotypes(
        cls, genotypes: np.ndarray, channels: Channels, position_bases: list[csr_array]
    ) -> Self:
        subsample = subsample_evenly(genotypes, MAX_LEARNING_SAMPLES)
        max_rank = max(1, len(subsample) // MIN_GROUP_SIZE)  # more would span single samples
        loadings = [_compute_loadings(subsample, channels, min(MAX_COMPONENTS, max_rank))]
        coarse_bases = position_bases[1:]
        smoothed_genotypes = channels.multiply_channel(subsample, ADDITIVE, coarse_bases)
        for basis, smoothed in zip(coarse_bases, smoothed_genotypes, strict=True):
            _, axes = compute_principal_axes(smoothed, min(MAX_SMOOTHED_COMPONENTS, max_rank))
            loadings.append(basis @ axes.T)
        scores = channels.multiply_channel(subsample, ADDITIVE, loadings)
        norms = [np.sqrt(np.square(block).sum(axis=1).mean()) or 1 for block in scores]
        scaled_loadings = [
            (block / norm).astype(np.float32) for block, norm in zip(loadings, norms, strict=True)
        ]
        centroids = _compute_centroids(scores[0].astype(float) / norms[0])
        whitening = []
        for bandwidth in BANDWIDTHS:
            values, vectors = decompose_gram(
                _compute_gaussian_kernel(centroids, centroids, bandwidth)
            )
            whitening.append(vectors / np.sqrt(values + 1e-4))
        return cls(scaled_loadings, centroids, whitening)

    def compute_blocks(self, genotypes: np.ndarray, channels: Channels) -> list[np.ndarray]:
        """Return samples × features for each bandwidth, then for each of `loadings`."""
        (components,) = channels.multiply_channel(genotypes, ADDITIVE, [np.hstack(self.loadings)])
        return self.expand_components(components)

    def expand_components(self, components: np.ndarray) -> list[np.ndarray]:
        """`compute_blocks`, from the samples' scores on all `loadings` side by side."""
        dtype = components.dtype
        scores = np.hsplit(components, np.cumsum([block.shape[1] for block in self.loadings[:-1]]))
        centroids = self.centroids.astype(dtype)
        gaussian_blocks = [
            _compute_gaussian_kernel(scores[0], centroids, bandwidth) @ whitening.astype(dtype)
            for bandwidth, whitening in zip(BANDWIDTHS, self.whitening, strict=True)
        ]
        quadratic_blocks = [
            _expand_quadratic(block[:, :MAX_QUADRATIC_COMPONENTS]) for block in scores
        ]
        return gaussian_blocks + quadratic_blocks


class GenotypeFeatures(NamedTuple):
    """What is learnt from the genotypes alone, and is valid for any trait of the same samples."""

    channels: Channels
    interactions: Interactions
    position_bases: list[csr_array]  # from `build_position_bases`; empty if there is no map

    @classmethod
    def from_genotypes(cls, genotypes: np.ndarray, position_bases: list[csr_array]) -> Self:
        channels = Channels.from_genotypes(genotypes)
        interactions = Interactions.from_genotypes(genotypes, channels, position_bases)
        return cls(channels, interactions, position_bases)

    def compute_blocks(self, genotypes: np.ndarray) -> list[np.ndarray]:
        """Return samples × features for each channel, then for each block of interactions."""
        linear_blocks = [
            self.channels.encode_variants(genotypes, channel, slice(None), np.float32)
            for channel in range(len(self.channels.means))
        ]
        return linear_blocks + self.interactions.compute_blocks(genotypes, self.channels)


def _compute_loadings(genotypes: np.ndarray, channels: Channels, max_count: int) -> np.ndarray:
    """Return variants × principal axes. Wide genotypes are only ever converted in chunks."""
    if genotypes.shape[1] <= len(genotypes):
        centred = channels.encode_variants(genotypes, ADDITIVE, slice(None), np.float32)
        return compute_principal_axes(centred, max_count)[1].T

    def iter_dosages() -> Iterator[np.ndarray]:
        return (chunk for _, chunk in channels.iter_encoded_chunks(genotypes, ADDITIVE))

    kinship = accumulate_kinship(iter_dosages(), len(genotypes), np.float32)
    singular_values, left_vectors = compute_gram_axes(kinship, max_count)
    sample_weights = left_vectors / singular_values[:, None].clip(1e-30)
    return np.hstack([sample_weights @ chunk for chunk in iter_dosages()]).T


def _compute_centroids(scores: np.ndarray) -> np.ndarray:
    """Return the means of disjoint groups of nearest neighbours, the densest group first."""
    group_size = max(MIN_GROUP_SIZE, ceil(len(scores) / MAX_CENTROIDS))
    if len(scores) < 2 * group_size:
        return np.zeros((1, scores.shape[1]))
    distances = cdist(scores, scores, "sqeuclidean")
    radii = np.partition(distances, group_size)[:, group_size]
    is_unassigned = np.ones(len(scores), bool)
    centroids = []
    for sample in np.argsort(radii.round(4), kind="stable"):
        if is_unassigned[sample] and len(candidates := np.flatnonzero(is_unassigned)) >= group_size:
            order = np.argsort(distances[sample, candidates].round(4), kind="stable")
            members = candidates[order[:group_size]]
            centroids.append(scores[members].mean(axis=0))
            is_unassigned[members] = False
    return np.array(centroids)


def _compute_gaussian_kernel(
    scores: np.ndarray, centroids: np.ndarray, bandwidth: float
) -> np.ndarray:
    """The mean squared distance between samples is 2, so `bandwidth` is on the scale of `RKHS`."""
    score_terms = np.square(scores).sum(axis=1) / 2
    centroid_terms = np.square(centroids).sum(axis=1) / 2
    return np.exp(bandwidth * (scores @ centroids.T - score_terms[:, None] - centroid_terms))


def _expand_quadratic(scores: np.ndarray) -> np.ndarray:
    """Return features whose linear kernel is the square of that of `scores`."""
    first, second = np.triu_indices(scores.shape[1])
    weights = np.where(first == second, 1, np.sqrt(2)).astype(scores.dtype)
    return scores[:, first] * scores[:, second] * weights
