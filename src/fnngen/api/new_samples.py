"""Alignment of new samples' genotypes and covariates to those of a fitted model."""

import logging
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fnngen.data.dataset import Dataset, Levels
from fnngen.errors import InputError, format_names
from fnngen.genetics.variant_identity import has_identity
from fnngen.io.cohort import open_covariate_table
from fnngen.io.covariate_tables import (
    CovariateSources,
    assign_covariate_names,
    join_covariates,
    list_covariate_sources,
)
from fnngen.io.genotypes.formats import detect_genotype_format
from fnngen.io.genotypes.reader import is_cross
from fnngen.io.tables.covariates import read_covariates
from fnngen.io.tables.options import TableOptions
from fnngen.io.tables.roles import find_replicate_columns
from fnngen.validation.model_inputs import (
    check_allele_orientation,
    check_dosage_scale,
    find_uncalled_variants,
)

logger = logging.getLogger(__name__)


def add_covariates(
    genotypes: Dataset,
    source: CovariateSources | None,
    levels: Levels,
    options: TableOptions,
    time_varying: bool = False,
) -> Dataset:
    """Return the samples that `source` lists, with the covariates that `levels` names.

    With `time_varying`, a sample's covariates may differ between its visits.
    """
    if not levels:
        if source is not None:
            logger.warning("The model has no covariates, so the covariate table is ignored.")
        return genotypes
    if source is None and genotypes.cross and is_cross(genotypes.source, genotypes):
        source = genotypes.source
    if not (sources := list_covariate_sources(source)):
        raise InputError(
            f"The model needs the covariates {format_names(levels, 20)} (--covariates)."
        )
    tables = [open_covariate_table(source, options, genotypes, levels) for source in sources]
    row_counts = [np.bincount(table.rows, minlength=len(genotypes)) for table in tables]
    has_covariates = np.all(row_counts, axis=0)
    if not has_covariates.any():
        raise InputError("No sample has a row in every table of --covariates.")
    if not has_covariates.all():
        skipped_ids = genotypes.samples[~has_covariates]
        logger.warning(
            "Skipped %d samples that are missing from --covariates: %s.",
            len(skipped_ids),
            format_names(skipped_ids),
        )
        genotypes = genotypes.take(has_covariates)
    parts = []
    for table, table_levels in assign_covariate_names(tables, levels):
        average = options.average or bool(find_replicate_columns(table))
        covariates = read_covariates(table, like=table_levels)
        part = covariates.add_to_dataset(genotypes, table_levels or {}, average, time_varying)
        parts.append((table.source, part))
    data = join_covariates(parts, levels)
    if incomplete_count := np.isnan(np.asarray(data.covariates)).any(axis=1).sum():
        logger.warning("Covariates are imputed in %d samples.", incomplete_count)
    return data


def align_genotypes(
    data: Dataset, model_variants: pd.DataFrame, skip_check: Collection[str]
) -> Dataset:
    """Return `data` on the model's variants, with the variant column `absent`."""
    require_variant_identity(model_variants, "the model's training file")
    if len(data.variants):
        require_variant_identity(data.variants, data.source)
    if not data.cross and detect_genotype_format(Path(data.source)) == "table":
        check_dosage_scale(data, model_variants, skip_check)
    if check_allele_orientation(data, model_variants, skip_check):
        aligned = data.aligned_to(model_variants)
    else:  # the check is skipped, so frequencies must not exclude the variants either
        aligned = data.aligned_to(model_variants.drop(columns="mean"))
    variants = model_variants.assign(absent=find_uncalled_variants(aligned))
    return replace(aligned, variants=variants)


def require_variant_identity(variants: pd.DataFrame, source: str) -> None:
    """Refuse variants of which none could be matched in another file."""
    if not has_identity(variants).any():
        raise InputError(
            f"The variants of {source} have no identity: neither positions nor unique names. "
            "Only their order could match them with another file's. Give a VCF or PLINK file, or "
            "name them, as `plink2 --set-missing-var-ids @:#` does."
        )
