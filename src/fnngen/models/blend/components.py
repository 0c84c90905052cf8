"""The blend's variance components, on the fewest rows that preserve their likelihood.

With fewer samples than features, a row is a sample. With more, the samples are rotated in one pass
into as many rows as there are features, so that time is linear in the number of samples.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.sparse import csr_array

from fnngen.data.dataset import Dataset
from fnngen.genetics.kinship import accumulate_kinship, compute_family_kinship
from fnngen.models.base import build_fixed_design
from fnngen.models.blend.features import ADDITIVE, GenotypeFeatures
from fnngen.numerics.chunks import iter_chunks
from fnngen.numerics.distinct_rows import find_distinct_rows
from fnngen.numerics.low_rank import MAX_MATRIX_ORDER, check_matrix_order, compute_gram_axes
from fnngen.numerics.projection import project_out

CHANNEL_KINDS = ("additive", "dominance")
# Prior weights of the components. The first two tuples have an entry for each channel.
MARKER_PRIORS = (4, 1 / 2)
SMOOTH_PRIORS = (1 / 4, 1 / 8)
INTERACTION_PRIORS = (2, 1, 1, 1 / 8, 1 / 8, 1 / 8)  # for the blocks of `Interactions`
# Relative to the sum of the genetic priors, so that by default resemblance within a family is
# attributed to its shared environment.
FAMILY_PRIOR = 2.0
MIN_ROTATED_SAMPLES = 1500  # a cohort is rotated only if it is larger than this


class VarianceComponent(NamedTuple):
    """A random effect whose covariance is `kernel` or, if that is None, features·featuresᵀ."""

    kind: str
    prior: float
    features: np.ndarray | None = None
    kernel: np.ndarray | None = None
    channel: int | None = None  # set if the effect is linear in that channel
    basis: csr_array | None = None  # maps the effects of `features` to effects of variants

    def compute_kernel(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return the covariance among `rows`."""
        if self.kernel is not None:
            return self.kernel[rows][:, rows]
        features = np.asarray(self.features)[rows]
        return features @ features.T

    def compute_trace(self) -> float:
        if self.kernel is not None:
            return float(np.trace(self.kernel))
        return float(np.square(np.asarray(self.features)).sum())


class SampleRows:
    """The regression with one row for each sample.

    Attributes:
        row_fixed_basis: An orthonormal basis of the fixed effects, rows × rank.
        sample_fixed_basis: The same, samples × rank.
        degrees_of_freedom: The number of samples minus that rank.
        families: Each row's family index, or None, as from `index_families`.
    """

    def __init__(self, data: Dataset, features: GenotypeFeatures) -> None:
        self.genotypes = data.genotypes
        self.features = features
        self.sample_fixed_basis = orth(build_fixed_design(data))
        self.row_fixed_basis = self.sample_fixed_basis
        self.degrees_of_freedom = max(1, len(data) - self.sample_fixed_basis.shape[1])
        self.families = index_families(data.groups)

    def iter_channel_chunks(self, channel: int) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield slices of the variants, each with the channel's values, rows × variants."""
        return self.features.channels.iter_encoded_chunks(self.genotypes, channel)

    def compute_dosages(self, columns: np.ndarray) -> np.ndarray:
        """Return rows × the variants in `columns`, with the fixed effects projected out."""
        dosages = self.features.channels.encode_variants(self.genotypes, ADDITIVE, columns, float)
        return project_out(dosages, self.row_fixed_basis)

    def compute_interaction_blocks(self) -> list[np.ndarray]:
        return self.features.interactions.compute_blocks(self.genotypes, self.features.channels)

    def rotate_scores(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Map samples × axes to rows × axes, and return each axis's sum of squares outside them."""
        return scores, np.zeros(scores.shape[1])

    def map_genotypes(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Apply a row-wise function to the genotypes of all samples."""
        return function(self.genotypes)

    def build_components(self) -> list[VarianceComponent]:
        """Return the components, with the fixed effects projected out. A family's comes last."""
        fixed_basis = self.row_fixed_basis.astype(np.float32)
        components = []
        for channel in range(len(self.features.channels.means)):
            components += self._build_linear_components(channel, fixed_basis)
        components += [
            VarianceComponent("interaction", prior, features=project_out(block, fixed_basis))
            for prior, block in zip(
                INTERACTION_PRIORS, self.compute_interaction_blocks(), strict=False
            )
        ]
        if self.families is not None:
            half_projected = project_out(compute_family_kinship(self.families), fixed_basis)
            kernel = project_out(half_projected.T, fixed_basis)
            components.append(VarianceComponent("family", FAMILY_PRIOR, kernel=kernel))
        return components

    def _build_linear_components(
        self, channel: int, fixed_basis: np.ndarray
    ) -> list[VarianceComponent]:
        """Return a channel's marker component, then a smooth one for each position basis."""
        bases = self.features.position_bases
        row_count = len(fixed_basis)
        smoothed = [np.zeros((row_count, basis.shape[1]), np.float32) for basis in bases]

        def iter_projected_chunks() -> Iterator[np.ndarray]:
            """Also accumulate `smoothed`, so that the genotypes are converted only once."""
            for columns, chunk in self.iter_channel_chunks(channel):
                projected = project_out(chunk, fixed_basis)
                variant_major = np.ascontiguousarray(projected.T)
                for total, basis in zip(smoothed, bases, strict=True):
                    total += (basis[columns].T @ variant_major).T
                yield projected

        kinship = accumulate_kinship(iter_projected_chunks(), row_count, np.float32)
        marker_component = VarianceComponent(
            CHANNEL_KINDS[channel], MARKER_PRIORS[channel], kernel=kinship, channel=channel
        )
        return [marker_component] + [
            VarianceComponent("smooth", SMOOTH_PRIORS[channel], total, channel=channel, basis=basis)
            for total, basis in zip(smoothed, bases, strict=True)
        ]


class RotatedRows(SampleRows):
    """The regression on rows R with RᵀR = XᵀX, for all features X without the fixed effects.

    With so many samples, noise that a family shares hardly changes the fit, and is not modelled.
    """

    def __init__(self, data: Dataset, features: GenotypeFeatures, block_widths: list[int]) -> None:
        super().__init__(data, features)
        self.families = None
        self.block_offsets = np.cumsum([0, *block_widths])
        self.feature_count = sum(block_widths)
        # In one gene many samples share their genotypes, whose features are computed only once.
        self.distinct = find_distinct_rows(self.genotypes)
        self.summation = csr_array(
            (np.ones(len(data)), (self.distinct.labels, np.arange(len(data))))
        )
        fixed_sums = self.summation @ self.sample_fixed_basis
        gram = np.zeros((self.feature_count, self.feature_count))
        fixed_products = np.zeros((fixed_sums.shape[1], self.feature_count))
        for rows, chunk in self._iter_feature_chunks():
            fixed_products += fixed_sums[rows].T @ chunk
            chunk *= np.sqrt(self.distinct.counts[rows, None], dtype=np.float32)
            gram += chunk.T @ chunk
        # A feature's rounding error is proportional to its norm, so the rank is judged after
        # scaling.
        norms = np.sqrt(gram.diagonal()).clip(1e-6 * np.sqrt(gram.max()) + 1e-30)
        gram = (gram - fixed_products.T @ fixed_products) / np.outer(norms, norms)
        singular_values, axes = compute_gram_axes(gram, len(gram))
        is_retained = singular_values > min(1e-3 * singular_values[0], 1e-2)
        singular_values = singular_values[is_retained, None]
        axes = axes[is_retained]
        self.root = (singular_values * axes * norms).astype(np.float32)
        self.inverse_root = axes / singular_values / norms  # maps Xᵀy to the rows
        self.row_fixed_basis = np.empty((len(axes), 0))

    def iter_channel_chunks(self, channel: int) -> Iterator[tuple[slice, np.ndarray]]:
        start, stop = self.block_offsets[channel : channel + 2]
        yield slice(None), self.root[:, start:stop]

    def compute_dosages(self, columns: np.ndarray) -> np.ndarray:
        return self.root[:, columns].astype(float)

    def compute_interaction_blocks(self) -> list[np.ndarray]:
        return np.hsplit(self.root, self.block_offsets[1:-1])[len(self.features.channels.means) :]

    def rotate_scores(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        score_sums = self.summation @ scores
        moments = sum(chunk.T @ score_sums[rows] for rows, chunk in self._iter_feature_chunks())
        rotated = self.inverse_root @ moments
        return rotated, (np.square(scores).sum(axis=0) - np.square(rotated).sum(axis=0)).clip(0)

    def map_genotypes(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        results = [function(genotypes) for _, genotypes in self._iter_distinct_genotypes()]
        return np.vstack(results)[self.distinct.labels]

    def _iter_distinct_genotypes(self) -> Iterator[tuple[slice, np.ndarray]]:
        first_indices = self.distinct.first_indices
        for rows in iter_chunks(len(first_indices), self.feature_count):
            yield rows, self.genotypes[first_indices[rows]]

    def _iter_feature_chunks(self) -> Iterator[tuple[slice, np.ndarray]]:
        for rows, genotypes in self._iter_distinct_genotypes():
            yield rows, np.hstack(self.features.compute_blocks(genotypes))


def build_rows(data: Dataset, features: GenotypeFeatures) -> SampleRows:
    """Return one row for each sample, or rotated rows if the samples far outnumber the features."""
    block_widths = [block.shape[1] for block in features.compute_blocks(data.genotypes[:1])]
    feature_count = sum(block_widths)
    order = min(len(data), feature_count)
    check_matrix_order("Blend", order, "samples or features (two per variant)")
    if len(data) > min(max(MIN_ROTATED_SAMPLES, 1.5 * feature_count), MAX_MATRIX_ORDER):
        return RotatedRows(data, features, block_widths)
    return SampleRows(data, features)


def index_families(groups: np.ndarray | None) -> np.ndarray | None:
    """Return each sample's family index, or None if all are unrelated or all are one family."""
    if groups is None:
        return None
    labels, families = np.unique(groups, return_inverse=True)
    return families if 1 < len(labels) < len(groups) else None
