"""The kinship of a marker sample's autosomes: of all of them, or leaving one chromosome out."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from fnngen.genetics.chromosomes import Chromosomes
from fnngen.genetics.kinship import accumulate_kinship
from fnngen.genetics.markers import MarkerSample
from fnngen.genetics.principal_components import compute_component_scores, compute_marker_loadings
from fnngen.genetics.relatives import find_close_relatives

MAX_DENSE_SAMPLES = 5000  # above this, use `compute_low_rank` instead of `compute_matrix`
MAX_FOLD_COUNT = 40  # with more chromosomes or scaffolds, consecutive ones share a fold
MIN_MARKER_COUNT = 100
# Fewer than MAX_GENE_MARKERS markers, on one or two chromosomes and within MAX_GENE_SPAN bases on
# each, may be a single gene.
MAX_GENE_MARKERS = 1000
MAX_GENE_SPAN = 3_000_000
ALL_MARKERS = -1  # the fold that leaves no marker out


class LowRankKinship(NamedTuple):
    """Population structure as principal components, and the close relatives that remain."""

    loadings: np.ndarray  # markers × components
    scores: np.ndarray  # samples × components
    close_relatives: sparse.csr_array


def spans_genome(markers: MarkerSample, mask: np.ndarray) -> bool:
    """Whether the markers under `mask` are numerous and dispersed enough to estimate kinship."""
    marker_count = mask.sum()
    if marker_count < MIN_MARKER_COUNT:
        return False
    positions = pd.Series(markers.positions[mask]).groupby(markers.chroms[mask])
    spans = positions.max() - positions.min()
    return bool(marker_count >= MAX_GENE_MARKERS or len(spans) > 2 or spans.max() > MAX_GENE_SPAN)


class MarkerKinship:
    """The mean product of standardised calls, over the autosomal markers outside a fold.

    A fold is one chromosome, or consecutive ones in a genome of more than `MAX_FOLD_COUNT`.

    Args:
        markers: A sample of the genome.
        chromosomes: Those of the markers' file. By default, they are inferred from the markers.

    Attributes:
        marker_folds: The fold of each marker.
    """

    def __init__(self, markers: MarkerSample, chromosomes: Chromosomes | None = None) -> None:
        self._markers = markers
        codes, names = pd.factorize(markers.chroms)
        chromosomes = chromosomes or Chromosomes(names.tolist())
        self._is_autosomal = np.array(list(map(chromosomes.is_autosomal, names)), bool)[codes]
        folds = np.arange(len(names))
        if len(names) > MAX_FOLD_COUNT:
            sizes = np.bincount(codes)
            folds = (np.cumsum(sizes) - sizes) * MAX_FOLD_COUNT // len(codes)
        self.marker_folds = folds[codes]
        self._fold_by_chrom = dict(zip(names, folds.tolist(), strict=True))
        self._must_keep: dict[int, bool] = {}

    def count_markers(self, fold: int = ALL_MARKERS) -> int:
        return int(self._mask_outside(fold).sum())

    def count_folds(self) -> int:
        """The number of folds that hold autosomal markers."""
        return len(np.unique(self.marker_folds[self._is_autosomal]))

    def has_enough_markers(self, fold: int = ALL_MARKERS) -> bool:
        """Whether the markers outside `fold` can estimate kinship."""
        return spans_genome(self._markers, self._mask_outside(fold))

    def get_fold(self, chrom: str) -> int:
        """The fold to leave out when `chrom` is tested.

        It is `ALL_MARKERS` if `chrom` has no marker, or if only its own fold has enough of them.
        """
        fold = self._fold_by_chrom.get(chrom, ALL_MARKERS)
        if fold not in self._must_keep:
            self._must_keep[fold] = not self.has_enough_markers(fold) and spans_genome(
                self._markers, self._mask_inside(fold)
            )
        return ALL_MARKERS if self._must_keep[fold] else fold

    def compute_matrix(self, fold: int = ALL_MARKERS) -> np.ndarray:
        """Samples × samples in float32, from the markers outside `fold`."""
        gram = self._total_gram - self._compute_gram(self._mask_inside(fold))
        return gram / np.float32(self.count_markers(fold))

    def compute_low_rank(self) -> LowRankKinship:
        """The form for cohorts that are too large for a dense matrix, from all the autosomes."""
        loadings = compute_marker_loadings(self._markers, self._is_autosomal)
        scores = compute_component_scores(self._markers, self._is_autosomal, loadings)
        close_relatives = find_close_relatives(self._markers, self._is_autosomal, loadings, scores)
        return LowRankKinship(loadings, scores, close_relatives)

    def compute_factor(self, low_rank: LowRankKinship, fold: int = ALL_MARKERS) -> np.ndarray:
        """Samples × components F, such that FFᵀ is the leading part of `compute_matrix(fold)`."""
        left_out = compute_component_scores(
            self._markers, self._mask_inside(fold), low_rank.loadings
        )
        return (low_rank.scores - left_out) / np.float32(np.sqrt(self.count_markers(fold)))

    def _mask_inside(self, fold: int) -> np.ndarray:
        return self._is_autosomal & (self.marker_folds == fold)

    def _mask_outside(self, fold: int) -> np.ndarray:
        return self._is_autosomal & (self.marker_folds != fold)

    @cached_property
    def _total_gram(self) -> np.ndarray:
        return self._compute_gram(self._is_autosomal)

    def _compute_gram(self, mask: np.ndarray) -> np.ndarray:
        chunks = (calls.T for _, calls in self._markers.iter_decoded_chunks(mask))
        return accumulate_kinship(chunks, self._markers.sample_count, np.float32)
