"""The test of one region of a user's files by a permutation method."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from fnngen.association import sex
from fnngen.association.inputs import ScanInputs
from fnngen.association.null_models import compute_trait_scores, estimate_relatedness
from fnngen.association.scan import Scan, associate
from fnngen.association.score.null_model import NullModel
from fnngen.association.variant_names import (
    describe_variants,
    disambiguate_names,
    find_duplicates,
    hash_names,
)
from fnngen.data.dataset import Dataset
from fnngen.data.recoding import recode_dataset
from fnngen.data.regions import group_rows_by_chrom
from fnngen.data.variants import sort_usable_variants
from fnngen.errors import InputError, format_names
from fnngen.io.genotypes.file import GenotypeFile

MAX_INFLATION = 1.1  # of a χ² statistic by kinship; it raises a level of 5% to 6%
USE_SCORE_HINT = "Use --method score."


def read_region(inputs: ScanInputs, method: str) -> Dataset:
    """Return the cohort with the region's recoded variants, if permutations are valid for it."""
    _check_supported(inputs, method)
    cohort = inputs.cohort
    file = inputs.genotypes.open(inputs.options.region)
    calls = file.read()
    data = cohort.data.with_genotypes(calls.take_variants(sort_usable_variants(calls.variants)))
    sex_covariates = _make_sex_covariates(inputs, file, data)
    data = recode_dataset(replace(data, cross=calls.cross))
    _check_exchangeable(inputs, data, sex_covariates, method)
    covariates = sex_covariates
    if data.covariates is not None:
        covariates = np.hstack([data.covariates, sex_covariates])
    columns = describe_variants(data.variants)
    columns = disambiguate_names(columns, find_duplicates(hash_names(columns["variant"])))
    names = list(columns["variant"])
    requested_variant = inputs.options.variant
    if requested_variant is not None and requested_variant not in names:
        raise InputError(
            f"No polymorphic variant is called '{requested_variant}', only {format_names(names)}."
        )
    return replace(data, variants=pd.DataFrame(columns), covariates=covariates, covariate_names=())


def scan_region(
    inputs: ScanInputs,
    data: Dataset,
    method: str,
    permutations: int,
    seed: int,
    advance: Callable[[int], object],
) -> Scan:
    """Test the variants of `data`, which `read_region` returned."""
    return associate(
        inputs.cohort.trait.curves,
        data.genotypes,
        data.covariates,
        method=method,
        names=list(data.variants.variant),
        families=data.groups,
        permutations=permutations,
        seed=seed,
        advance=advance,
        settings=inputs.options.settings,
    )


def _check_supported(inputs: ScanInputs, method: str) -> None:
    trait = inputs.cohort.trait
    for is_requested, task in (
        (trait.times is None, "test a trait with no curve"),
        (trait.visit_covariates is not None, "adjust for covariates that change between visits"),
        (inputs.options.genes is not None, "test genes"),
    ):
        if is_requested:
            raise InputError(f"The method '{method}' cannot {task}. {USE_SCORE_HINT}")


def _make_sex_covariates(inputs: ScanInputs, file: GenotypeFile, data: Dataset) -> np.ndarray:
    """Return the covariates that the variants on sex chromosomes need, if there are any."""
    chroms = data.variants.chrom
    is_sex_linked = sex.make_sex_linkage_predicate(file)
    sex_chroms = [
        chrom
        for chrom, columns in group_rows_by_chrom(chroms.to_numpy(object)).items()
        if is_sex_linked(chrom, data.take_variants(columns))
    ]
    if not sex_chroms:
        return np.empty((len(data), 0))
    calls = data.take_variants(chroms.isin(sex_chroms).to_numpy())
    columns = sex.build_sex_covariates(inputs.cohort.data, calls)
    if columns is None:
        raise InputError(sex.UNKNOWN_SEX_MESSAGE)
    return np.hstack([columns, inputs.cohort.cross_directions])


def _check_exchangeable(
    inputs: ScanInputs, data: Dataset, sex_covariates: np.ndarray, method: str
) -> None:
    """Raise if the score test's null model shows that relatedness would inflate the statistics."""
    relatedness = estimate_relatedness(inputs)
    if relatedness is None or (relatedness.matrix is None and not relatedness.uses_markers):
        return  # named families are permuted whole
    scores = compute_trait_scores(inputs, sex_covariates)
    chroms = data.variants.chrom
    folds = chroms.map({chrom: relatedness.get_fold(chrom) for chrom in chroms.unique()})
    for fold in folds.unique():
        null_model = NullModel(scores, relatedness.compute_spectrum(fold, scores.covariates))
        dosages = data.genotypes[inputs.cohort.file_order][:, (folds == fold).to_numpy()]
        inflation = np.quantile(null_model.compute_inflation(dosages.T.astype(np.float32)), 0.75)
        if inflation > MAX_INFLATION:
            raise InputError(
                f"Relatives or population structure would inflate the statistics of '{method}' "
                f"{inflation:.1f}-fold, since permutations cannot adjust for them. "
                f"{USE_SCORE_HINT} To assume that the samples are unrelated, set --kinship none."
            )
