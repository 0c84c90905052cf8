"""Chooses the kinship that the variants of each chromosome are tested against."""

import logging

import numpy as np
from scipy import sparse

from fnngen.association.kinship.spectrum import Spectrum
from fnngen.genetics.chromosomes import Chromosomes
from fnngen.genetics.kinship import compute_family_kinship
from fnngen.genetics.marker_kinship import (
    ALL_MARKERS,
    MAX_DENSE_SAMPLES,
    MarkerKinship,
    spans_genome,
)
from fnngen.genetics.markers import MarkerSample

logger = logging.getLogger(__name__)

MAX_CALIBRATION_MARKERS = 500
NO_MARKERS = -2  # the fold of every chromosome, if the kinship does not come from markers


class Relatedness:
    """The kinship among a cohort's samples.

    Args:
        markers: A sample of the genome. Each chromosome's kinship comes from the others.
        matrix: A given kinship, which takes precedence over the markers and the families.
        families: Labels. They are added to the markers' dense matrix, and are used alone if the
            markers are too few.
        max_dense_samples: The most samples for which the whole matrix is decomposed.
        chromosomes: Those of the markers' file. By default, they are inferred from the markers.

    Attributes:
        enough: Whether the kinship comes from the markers.
    """

    def __init__(
        self,
        markers: MarkerSample,
        matrix: sparse.csr_array | None = None,
        families: np.ndarray | None = None,
        max_dense_samples: int = MAX_DENSE_SAMPLES,
        chromosomes: Chromosomes | None = None,
    ) -> None:
        self.matrix = matrix
        self._markers = markers
        self._families = families
        self._is_dense = markers.sample_count <= max_dense_samples
        self._kinship = MarkerKinship(markers, chromosomes)
        self.uses_markers = matrix is None and self._kinship.has_enough_markers()
        self._low_rank = None
        if self.uses_markers and not self._is_dense:
            self._low_rank = self._kinship.compute_low_rank()

    def log_source(self) -> None:
        """Log the source of the kinship, and what is assumed."""
        marker_count = f"{self._kinship.count_markers():,} common markers"
        if self.matrix is not None:
            logger.info("Kinship comes from the given file, for every chromosome.")
        elif self.uses_markers:
            has_one_fold = self._kinship.count_folds() == 1
            treatment = "including those" if has_one_fold else "leaving out those"
            logger.info(
                "Kinship comes from %s, %s on the tested chromosome.", marker_count, treatment
            )
            if self._low_rank is not None:
                pair_count = sparse.triu(self._low_rank.close_relatives, 1).nnz
                logger.info("%s pairs are close relatives.", f"{pair_count:,}")
        else:
            logger.warning(
                "The file has %s on autosomes, which are too few or too close together to estimate "
                "kinship. The samples are assumed to be unrelated%s, and of one population apart "
                "from the covariates. If they are not, give the whole genome or --kinship FILE.",
                marker_count,
                "" if self._families is None else " outside their families",
            )

    def get_fold(self, chrom: str) -> int:
        """The chromosome's fold. Chromosomes in one fold share their kinship."""
        return self._kinship.get_fold(chrom) if self.uses_markers else NO_MARKERS

    def compute_spectrum(self, fold: int, covariates: np.ndarray) -> Spectrum | None:
        """A fold's kinship with orthonormal `covariates` projected out, or None without one."""
        if self.matrix is not None:
            return self._decompose_given_matrix(self.matrix, covariates)
        if self.uses_markers:
            if self._kinship.has_enough_markers(fold):
                return self._decompose_marker_kinship(fold, covariates)
            logger.warning(
                "The other chromosomes have too few markers to estimate kinship for the tested one."
            )
        if self._families is None:
            return None
        return Spectrum.from_families(self._families, covariates)

    def _decompose_given_matrix(self, matrix: sparse.csr_array, covariates: np.ndarray) -> Spectrum:
        if self._is_dense:
            calibration_markers = self._select_calibration_markers(ALL_MARKERS)
            return Spectrum.from_matrix(matrix.toarray(), covariates, calibration_markers)
        no_factor = np.empty((len(covariates), 0), np.float32)
        return Spectrum.from_factor(no_factor, covariates, matrix / matrix.diagonal().mean())

    def _decompose_marker_kinship(self, fold: int, covariates: np.ndarray) -> Spectrum:
        if self._low_rank is not None:
            factor = self._kinship.compute_factor(self._low_rank, fold)
            return Spectrum.from_factor(factor, covariates, self._low_rank.close_relatives)
        matrix = self._kinship.compute_matrix(fold)
        if self._families is not None:
            matrix += compute_family_kinship(self._families)
        return Spectrum.from_matrix(matrix, covariates, self._select_calibration_markers(fold))

    def _select_calibration_markers(self, fold: int) -> np.ndarray | None:
        """Markers like those to be tested, or None if the whole file may be one gene.

        A gene's own variants are few, and differ from each other in how they follow the kinship.
        """
        if fold != ALL_MARKERS:
            mask = self._kinship.marker_folds == fold
        else:
            mask = np.full(len(self._markers.calls), True)
            if not spans_genome(self._markers, mask):
                return None
        indices = np.flatnonzero(mask)
        return self._markers.decode_calls(indices[:: 1 + len(indices) // MAX_CALIBRATION_MARKERS])
