"""Genotypes as functions of position: the input that FLM and FNN share."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag
from sklearn.utils.extmath import randomized_svd

from fnngen.data.dataset import Dataset
from fnngen.errors import InputError
from fnngen.models.coding import encode_channels, learn_prior, select_widest_coding
from fnngen.numerics.chunks import iter_chunks
from fnngen.numerics.demmler_reinsch import compute_roughness_modes
from fnngen.numerics.splines import DEGREE, MIN_GAP, Basis, Splines, scale_to_unit

CHUNK_SIZE = 2**20  # genotypes converted to floating point at a time
MAX_FUNCTIONS = 4000  # in all regions together; time is cubic in their number
# Each component of a learnt prior falls to half at one of these modes, counted from the smoothest.
CUTOFF_MODES = (2, 6, 14, np.inf)
# Between breaks, under a learnt prior, which needs the smoothest modes to high precision.
MIN_LEARNT_GAP = 1e-3
MAX_AXES = 200
MIN_SAMPLES_PER_AXIS = 4  # as many axes as samples would reveal their genotypes


class PrincipalAxes:
    """The replacement for B-splines where there is no map. Later axes count as rougher."""

    def __init__(self, loadings: np.ndarray) -> None:
        axis_count = loadings.shape[1]
        self.loadings = loadings
        self.mass = np.eye(axis_count)
        self.roughness = np.diag(np.arange(1, axis_count + 1) / axis_count)

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        return self.loadings


type PositionBasis = Splines | Basis | PrincipalAxes


def compute_unmapped_loadings(data: Dataset) -> np.ndarray | None:
    """Return variants × leading principal axes if the variants have no map, or else None."""
    is_unmapped = "chrom" in data.variants and (data.variants.chrom == "").all()
    has_one_position = data.positions is not None and not np.ptp(data.positions)
    if data.regions is not None or not (is_unmapped or has_one_position):
        return None
    variant_count = data.genotypes.shape[1]
    axis_count = min(MAX_AXES, variant_count, max(len(data) // MIN_SAMPLES_PER_AXIS, 1))
    centred = np.subtract(data.genotypes, data.genotypes.mean(axis=0), dtype=np.float32)
    _, _, axes = randomized_svd(centred, axis_count, n_iter=2, random_state=0)
    return axes.T * np.sqrt(variant_count)


class Genome:
    """The positions of the variants, scaled in each region to run from 0 to 1 over its span.

    Args:
        positions: Each variant's position.
        regions: Each variant's region label, or None for a single region.
        spans: Regions × (start, end). By default, the range of each region's positions.
    """

    def __init__(
        self, positions: np.ndarray, regions: np.ndarray | None, spans: np.ndarray | None = None
    ) -> None:
        self.variant_count = len(positions)
        self.region_columns: list[slice | np.ndarray] = [slice(None)]
        if regions is not None:
            self.region_columns = [np.flatnonzero(regions == label) for label in np.unique(regions)]
        region_positions = [positions[columns] for columns in self.region_columns]
        if spans is None:
            spans = np.array([(values.min(), values.max()) for values in region_positions])
        self.spans = spans
        self.unit_positions = [
            scale_to_unit(values, *span)
            for values, span in zip(region_positions, spans, strict=True)
        ]

    def compute_basis_size(self, max_per_region: int, max_total: int) -> int:
        """Return the basis size for each region that respects both limits, but is at least 4."""
        return int(np.clip(max_total // len(self.region_columns), DEGREE + 1, max_per_region))

    def compute_breaks(self, size: int, coding: str, spacing: str = "quantile") -> list[np.ndarray]:
        """Return each region's breaks for at most `size` B-splines."""
        if sum(min(size, len(values) + DEGREE) for values in self.unit_positions) > MAX_FUNCTIONS:
            raise InputError(
                f"{len(self.region_columns):,} regions with up to {size} basis functions each "
                f"exceed the limit of {MAX_FUNCTIONS:,}. Use fewer regions, or lower n_basis."
            )
        if spacing == "even":
            return [Splines.from_size(size).breaks for _ in self.unit_positions]
        min_gap = MIN_GAP if coding == "additive" else MIN_LEARNT_GAP
        return [
            Splines.from_quantiles(values, size, min_gap).breaks for values in self.unit_positions
        ]

    def project_genotypes(
        self, data: Dataset, bases: Sequence[PositionBasis], coding: str
    ) -> np.ndarray:
        """Return G·B(t), samples × functions, ordered by channel and then by region."""
        basis_values = [
            basis(positions) for basis, positions in zip(bases, self.unit_positions, strict=True)
        ]
        chunks = []
        for rows in iter_chunks(len(data), self.variant_count, CHUNK_SIZE):
            products = [
                channel[:, columns].astype(float, copy=False) @ values
                for channel in encode_channels(data.genotypes[rows], coding)
                for columns, values in zip(self.region_columns, basis_values, strict=True)
            ]
            chunks.append(np.hstack(products))
        return np.vstack(chunks)

    def learn_penalty(
        self, data: Dataset, bases: Sequence[PositionBasis], coding: str
    ) -> tuple[str, np.ndarray, np.ndarray]:
        """Return the selected coding, the projected genotypes, and their learnt penalty."""
        region_roughness, region_modes = zip(
            *(compute_roughness_modes(basis.mass, basis.roughness) for basis in bases), strict=True
        )
        shapes = np.hstack([_build_prior_shapes(roughness) for roughness in region_roughness])
        modes = block_diag(*region_modes)
        features = self.project_genotypes(data, bases, select_widest_coding(coding, data.genotypes))
        channel_count = features.shape[1] // len(modes)
        mode_features = [channel @ modes for channel in np.hsplit(features, channel_count)]
        priors = learn_prior(data, mode_features, [shapes] * channel_count, coding)
        # The modes V satisfy VᵀMV = I, so V⁻ᵀ = MV.
        dual_modes = block_diag(
            *(basis.mass @ vectors for basis, vectors in zip(bases, region_modes, strict=True))
        )
        penalty = block_diag(*((dual_modes / variances) @ dual_modes.T for variances in priors))
        selected_coding = "additive" if len(priors) == 1 else "dominance"
        return selected_coding, features[:, : len(penalty)], penalty


def _build_prior_shapes(roughness: np.ndarray) -> np.ndarray:
    """Return relative variances, components × modes, from the modes' ascending `roughness`."""
    cutoffs = [roughness[int(mode)] if mode < len(roughness) else np.inf for mode in CUTOFF_MODES]
    return 1 / (1 + np.abs(roughness) / np.abs(cutoffs)[:, None])
