"""The kinship of a scan's cohort, and its null model for each chromosome."""

import logging
from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from fnngen.association import sex
from fnngen.association.design import prepare_covariates
from fnngen.association.genotype_source import iter_blocks
from fnngen.association.inputs import ScanInputs
from fnngen.association.kinship.relatedness import NO_MARKERS, Relatedness
from fnngen.association.score.curve_model import DEFAULT_FUNCTION_COUNT, Scores, fit_curves
from fnngen.association.score.null_model import NullModel
from fnngen.data.dataset import Dataset
from fnngen.data.marker_sample import sample_markers
from fnngen.data.numbered_x import NumberedXDetector
from fnngen.genetics.chromosomes import Chromosomes
from fnngen.io.kinship import read_kinship

logger = logging.getLogger(__name__)

# Summed over the cached null models, which an unsorted file needs repeatedly.
MAX_CACHED_SAMPLES = 20_000


def estimate_relatedness(
    inputs: ScanInputs, threads: int = 1, advance: Callable[[int], object] = lambda count: None
) -> Relatedness | None:
    """Make one pass over the genotypes, unless the option `kinship` is `none`."""
    options = inputs.options
    cohort = inputs.cohort
    if options.assumes_unrelated:
        logger.info("The samples are assumed to be unrelated, because --kinship is none.")
        return None
    matrix = None
    if options.has_kinship_file:
        file_family_ids = inputs.genotypes.open(None).family_ids
        family_ids = None if file_family_ids is None else file_family_ids[cohort.sorted_file_rows]
        matrix = read_kinship(options.kinship, cohort.data.samples[cohort.file_order], family_ids)
    file = inputs.genotypes.open(None if matrix is None else options.region)
    detector = NumberedXDetector()
    blocks = detector.observe_blocks(iter_blocks(file, advance))
    markers = sample_markers(blocks, cohort.sorted_file_rows)
    chromosomes = file.chromosomes
    if (codes := detector.infer_codes()) and not chromosomes.has_sex_chromosome():
        chromosomes = Chromosomes(chromosomes.list_names(), codes)
    families = None if cohort.data.groups is None else cohort.data.groups[cohort.file_order]
    with threadpool_limits(threads):
        relatedness = Relatedness(markers, matrix, families, chromosomes=chromosomes)
    relatedness.log_source()
    return relatedness


def compute_trait_scores(inputs: ScanInputs, extra_covariates: np.ndarray) -> Scores:
    """Return the scores in file order, adjusted for the covariates and `extra_covariates`."""
    cohort = inputs.cohort
    covariates = cohort.append_covariates(extra_covariates)
    return fit_curves(
        cohort.trait.get_observations(cohort.file_order.argsort()),
        prepare_covariates(covariates[cohort.file_order], len(covariates)),
        inputs.options.settings.get("functions", DEFAULT_FUNCTION_COUNT),
    )


class NullModelCache:
    """Fits a null model for each kinship fold, separately for autosomes and sex chromosomes."""

    def __init__(self, inputs: ScanInputs, relatedness: Relatedness | None) -> None:
        self._inputs = inputs
        self._relatedness = relatedness
        self._sex_covariates: np.ndarray | None = None
        self._scores: dict[bool, Scores] = {}  # by `is_sex_linked`
        self._models: dict[tuple[int, bool], NullModel] = {}  # by fold and `is_sex_linked`

    def get_model(self, chrom: str, calls: Dataset, is_sex_linked: bool) -> NullModel | None:
        """Return None on a sex chromosome, for as long as the samples' sex is unknown."""
        if is_sex_linked:
            self._update_sex_covariates(calls)
            if self._sex_covariates is None:
                return None
        fold = NO_MARKERS if self._relatedness is None else self._relatedness.get_fold(chrom)
        if (fold, is_sex_linked) not in self._models:
            if len(self._models) * len(self._inputs.cohort.data) > MAX_CACHED_SAMPLES:
                self._models.clear()
            scores = self._get_scores(is_sex_linked)
            spectrum = None
            if self._relatedness is not None:
                spectrum = self._relatedness.compute_spectrum(fold, scores.covariates)
            self._models[fold, is_sex_linked] = NullModel(scores, spectrum)
        return self._models[fold, is_sex_linked]

    def _get_scores(self, is_sex_linked: bool) -> Scores:
        if is_sex_linked not in self._scores:
            cohort = self._inputs.cohort
            extra_covariates = np.empty((len(cohort.data), 0))
            if is_sex_linked:
                extra_covariates = np.hstack([self._sex_covariates, cohort.cross_directions])
            self._scores[is_sex_linked] = compute_trait_scores(self._inputs, extra_covariates)
        return self._scores[is_sex_linked]

    def _update_sex_covariates(self, calls: Dataset) -> None:
        """Retry on each batch, since the first ones of X may be pseudoautosomal."""
        data = self._inputs.cohort.data
        current = self._sex_covariates
        if current is not None and (current.size or sex.has_sex_covariate(data)):
            return
        inferred = sex.build_sex_covariates(data, data.with_genotypes(calls))
        if inferred is not None and (current is None or inferred.size):
            self._sex_covariates = inferred
            self._scores.pop(True, None)
            self._models = {key: model for key, model in self._models.items() if not key[1]}
