"""Reading a target cohort for transfer, and matching its variants to the source model's."""

import logging
from collections.abc import Collection
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from fnngen.api.fitted import FittedModel
from fnngen.data.dataset import Dataset
from fnngen.data.matching import match_variants
from fnngen.data.regions import Region, Regions, group_rows_by_chrom, parse_regions
from fnngen.data.variants import flip_alleles
from fnngen.errors import InputError, format_names
from fnngen.files import StrPaths
from fnngen.genetics.chromosomes import Chromosomes
from fnngen.io.cohort import read_cohort
from fnngen.io.covariate_tables import CovariateSources
from fnngen.io.genotypes.reader import (
    GenotypeSource,
    load_genotypes,
    open_genotypes,
    read_genotypes_at,
)
from fnngen.io.tables.options import TableOptions
from fnngen.io.tables.parsing import TableSource
from fnngen.models.interfaces import SupportsTransfer
from fnngen.validation.model_inputs import MAX_ABSENT, check_allele_orientation
from fnngen.validation.transfer_target import (
    check_regions_covered,
    check_same_build,
    check_variant_overlap,
    describe_overlap,
    report_absent_source_variants,
)

logger = logging.getLogger(__name__)


def read_target_cohort(
    source: FittedModel,
    genotypes: GenotypeSource,
    phenotypes: TableSource,
    covariates: CovariateSources | None = None,
    region: Regions = None,
    **options: Any,
) -> Dataset:
    """Read the cohort with the covariates of `source` and, by default, in its regions."""
    if not isinstance(source.estimator, SupportsTransfer):
        from fnngen.models.transfer import check_source  # imports torch

        check_source(source.estimator)
    table_options = TableOptions.from_genotype_keywords(options)
    if isinstance(genotypes, str | PathLike | list | tuple) and not parse_regions(region):
        genotypes = _read_source_sites(source, genotypes, table_options)
    genotypes = load_genotypes(genotypes, region, table_options)
    check_same_build(source.build, genotypes, table_options.skip_check)
    is_inside = _find_region_rows(source.variants, genotypes.variants) >= 0
    check_regions_covered(source.list_regions(), is_inside, table_options.skip_check)
    has_covariates = covariates is not None or options.get("covariate_columns")
    if has_covariates and not source.levels:
        raise InputError("The source model has no covariates, so the target cannot have any.")
    if source.levels and not has_covariates:
        raise InputError(
            f"The source model needs the covariates {format_names(source.levels, 20)}."
        )
    return read_cohort(genotypes, phenotypes, covariates, like=source.levels, **options)


def select_target_variants(
    source: FittedModel, cohort: Dataset, polymorphic: pd.DataFrame, skip_check: Collection[str]
) -> tuple[pd.DataFrame, np.ndarray | None]:
    """Return the variants of the transferred model, and their labels in the estimator's `regions_`.

    They are the source's variants if the target has nearly all of those. Otherwise an FNN takes the
    target's `polymorphic` variants, which have the columns of `FittedModel.variants`.
    """
    region_labels = source.estimator.regions_
    if not check_allele_orientation(cohort, source.variants, skip_check):
        return source.variants, region_labels
    columns, _ = match_variants(source.variants, cohort.with_frequencies().variants)
    is_shared = columns >= 0
    if np.mean(~is_shared) <= MAX_ABSENT:
        return source.variants, region_labels
    from fnngen.models.fnn import FNN  # imports torch

    if not isinstance(source.estimator, FNN) or not source.list_regions():
        report_absent_source_variants(is_shared, skip_check)
        return source.variants, region_labels
    source_rows = _find_region_rows(source.variants, polymorphic)
    variants = polymorphic[source_rows >= 0].reset_index(drop=True)
    source_rows = source_rows[source_rows >= 0]
    has_same_build = source.build is not None and source.build == cohort.build
    check_variant_overlap(is_shared, len(variants), has_same_build, skip_check)
    logger.info(
        "%s. The FNN reads %d of the target's, each at its position.",
        describe_overlap(is_shared),
        len(variants),
    )

    # A shared variant counts the allele that the frozen weights were fitted to.
    _, is_flipped = match_variants(variants, source.variants)
    variants = flip_alleles(variants, is_flipped)
    variants = variants.assign(region=source.variants.region.to_numpy()[source_rows])
    return variants, None if region_labels is None else region_labels[source_rows]


def _read_source_sites(source: FittedModel, path: StrPaths, options: TableOptions) -> Dataset:
    """Read the source's variants if the file has most of them, and otherwise its regions."""
    data = read_genotypes_at(path, source.variants, options)
    if data.aligned_to(source.variants).variants.absent.mean() <= MAX_ABSENT:
        return data
    return open_genotypes(path, source.list_regions(), options).read(allow_empty=True)


def _find_region_rows(source_variants: pd.DataFrame, variants: pd.DataFrame) -> np.ndarray:
    """For each of `variants`, return the first source row of the region containing it, or −1."""
    chromosomes = Chromosomes(source_variants.chrom.unique().tolist())
    chromosomes = chromosomes.combine(Chromosomes(variants.chrom.unique().tolist()))
    rows_by_chrom = group_rows_by_chrom(
        chromosomes.get_sequence_names(variants.chrom.to_numpy(object))
    )
    positions = variants.position.to_numpy()
    rows = np.full(len(variants), -1)
    for (_, chrom), group in source_variants.groupby(["region", "chrom"]).position:
        region = Region(chromosomes.get_sequence_name(chrom), group.min(), group.max())
        rows[region.find_rows(rows_by_chrom, positions)] = group.index[0]
    return rows
