"""A user's genotypes, phenotypes and covariates, matched by id into one data set."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fnngen.data.dataset import Dataset, Levels, Visits
from fnngen.data.recoding import find_varying_columns
from fnngen.data.regions import Regions
from fnngen.data.variants import sort_usable_variants
from fnngen.errors import InputError, format_names
from fnngen.files import StrPath
from fnngen.io.covariate_tables import (
    CovariateSources,
    assign_covariate_names,
    join_covariates,
    list_covariate_sources,
)
from fnngen.io.genotypes.file import GenotypeFile
from fnngen.io.genotypes.reader import GenotypeSource, is_cross, load_genotypes, read_cross_tables
from fnngen.io.plink_blocks import read_blocks
from fnngen.io.tables.covariates import Covariates, read_covariates
from fnngen.io.tables.families import read_families
from fnngen.io.tables.options import TableOptions
from fnngen.io.tables.parsing import TableSource
from fnngen.io.tables.phenotypes import Phenotypes, read_phenotypes
from fnngen.io.tables.table import Table
from fnngen.validation.phenotypes import require_value_count, require_variation
from fnngen.validation.samples import check_sample_count

logger = logging.getLogger(__name__)

MIN_SAMPLES = 10
MIN_SCHEDULE_FRACTION = 0.5  # times are shared if each was observed in this fraction of the samples


def read_cohort(
    genotypes: GenotypeSource,
    phenotypes: TableSource,
    covariates: CovariateSources | None = None,
    region: Regions = None,
    like: Levels | None = None,
    blocks: StrPath | None = None,
    **options: Any,
) -> Dataset:
    """Read genotypes, phenotypes and covariates, and match their samples by id.

    Args:
        genotypes: A file, a list of files, a `{chrom}` pattern, or what `read_genotypes` returns.
        phenotypes: A file or DataFrame, long or wide.
        covariates: A file or DataFrame, or a list of them.
        region: The part of the genotypes to read, as in `read_genotypes`.
        like: A model's covariates, to read and encode them as that model has them.
        blocks: PLINK's `.blocks.det` file, for the LD-block CNN.
        **options: How to read the tables, such as `time="age"`. They are the command's options.

    Returns:
        The samples that all three have, in the order of their ids, and the variants in the order
        of the genome. Alleles are not flipped and missing calls are not imputed: both depend on
        the training set.

    Examples:
        >>> from fnngen import read_cohort
        >>> read_cohort("genotypes.vcf", "phenotypes.csv", "covariates.csv").covariate_names
        ('sex=male', 'site=b', 'site=c')
    """
    table_options = TableOptions.from_keywords(**options)
    genotypes = load_genotypes(genotypes, region, table_options)
    data = match_tables(genotypes, phenotypes, covariates, like, **options)
    order = sort_usable_variants(genotypes.variants)
    is_sorted = np.array_equal(order, np.arange(len(genotypes.variants)))  # a slice avoids a copy
    variant_index = slice(None) if is_sorted else order
    data = data.with_genotypes(genotypes.take_variants(variant_index)).diploid()
    regions = data.variants.region
    varying_count = len(find_varying_columns(data.genotypes))
    logger.info(
        "Using %s variants (regions: %s; %d constant left out), with %.2g%% of calls imputed.",
        f"{varying_count:,}",
        format_names(regions.unique()),
        len(regions) - varying_count,
        100 * np.isnan(data.genotypes).mean(),
    )
    return data.with_variant_columns(
        region=pd.Categorical(regions, regions.unique().tolist()),
        block=None
        if blocks is None
        else read_blocks(blocks, data.variants, skip_check=table_options.skip_check),
    )


def match_tables(
    genotypes: Dataset | GenotypeFile,
    phenotypes: TableSource,
    covariates: CovariateSources | None = None,
    like: Levels | None = None,
    *,
    curve: str | None = None,
    depth: str | None = None,
    min_samples: int = MIN_SAMPLES,
    **options: Any,
) -> Dataset:
    """What `read_cohort` returns, but without variants, of which none is read.

    `Dataset.with_genotypes` adds those of any block. The columns `curve` and `depth` are those of
    `read_phenotypes`.
    """
    table_options = TableOptions.from_keywords(**options)
    tables = _parse_tables(genotypes, phenotypes, covariates, like, table_options)

    phenotype_values = read_phenotypes(tables[0], curve, depth)
    if table_options.change and phenotype_values.times is None:
        raise InputError(f"--change needs visits, but {tables[0].source} has no times.")
    covariate_values = _read_cohort_covariates(tables, phenotype_values, curve, like)
    sample_rows = _select_samples(tables, phenotype_values, min_samples)
    groups = read_families(tables, genotypes.family_ids, sample_rows, table_options.family)
    phenotype_values = _restrict_phenotypes(phenotype_values, sample_rows, len(genotypes.samples))
    require_value_count(phenotype_values.traits, phenotype_values.values, min_samples)
    if min_samples >= MIN_SAMPLES:
        require_variation(phenotype_values.traits, phenotype_values.values)

    data = Dataset(
        np.empty((len(sample_rows), 0), np.float32),
        samples=genotypes.samples[sample_rows],
        groups=groups,
        sex=None if genotypes.sex is None else genotypes.sex[sample_rows],
    )
    data = _add_phenotypes(data, phenotype_values, table_options.change)
    if covariate_values:
        is_curve = phenotype_values.times is not None and phenotype_values.times.ndim == 1
        parts = []
        for values, table_like in covariate_values:
            levels = table_like or values.compute_levels(sample_rows)
            part = values.add_to_dataset(data, levels, phenotype_values.averaged, is_curve)
            parts.append((values.table.source, part))
        data = join_covariates(parts, like)
    _log_summary(data)
    return data


def open_covariate_table(
    source: TableSource,
    options: TableOptions,
    genotypes: Dataset | GenotypeFile,
    like: Levels | None = None,
) -> Table:
    """The table of covariates, which may be part of a cross."""
    if is_cross(source, genotypes):
        _, cross_covariates = read_cross_tables(str(source), like or options.covariate_columns)
        if cross_covariates is None:
            raise InputError(f"{source} has no covariates. Name some with --covariate-columns.")
        source = cross_covariates
    return Table(source, options, "covariates", genotypes.samples, like or ())


def find_follow_up_visits(
    rows: np.ndarray, times: np.ndarray
) -> tuple[Visits, np.ndarray, np.ndarray]:
    """The follow-up visits, their indices in `rows`, and the indices of their baseline visits."""
    if times.ndim > 1:
        raise InputError("A change is measured over time, not on a surface.")
    first_visits = pd.Series(times).groupby(rows).transform("idxmin").to_numpy()
    follow_ups = np.flatnonzero(first_visits != np.arange(len(rows)))
    baselines = first_visits[follow_ups]
    return Visits(rows[follow_ups], times[follow_ups], times[baselines]), follow_ups, baselines


def _parse_tables(
    genotypes: Dataset | GenotypeFile,
    phenotypes: TableSource,
    covariates: CovariateSources | None,
    like: Levels | None,
    options: TableOptions,
) -> list[Table]:
    """The table of phenotypes and any separate tables of covariates."""
    sources = list_covariate_sources(covariates)
    if is_cross(phenotypes, genotypes):
        phenotypes, cross_covariates = read_cross_tables(
            str(phenotypes), like or options.covariate_columns
        )
        if not sources and (like is None or like):
            sources = list_covariate_sources(cross_covariates)
    tables = [Table(phenotypes, options, "phenotypes", genotypes.samples, like or ())]
    return tables + [open_covariate_table(source, options, genotypes, like) for source in sources]


def _read_cohort_covariates(
    tables: list[Table], phenotypes: Phenotypes, curve: str | None, like: Levels | None
) -> list[tuple[Covariates, Levels | None]]:
    """Return each table's covariates, and its part of `like`.

    Without a table of their own, `--covariate-columns` are read from the phenotypes' table.
    """
    if len(tables) == 1 and not tables[0].options.covariate_columns:
        return []
    outcomes = (*phenotypes.column_names, *([curve] if curve else []))
    covariates = []
    for table, table_like in assign_covariate_names(tables[1:] or tables, like):
        # Covariates are averaged over the same replicates as the phenotypes.
        has_same_replicates = phenotypes.averaged and tables[0].cells.equals(table.cells)
        line_numbers = phenotypes.line_numbers if has_same_replicates else None
        covariates.append((read_covariates(table, outcomes, table_like, line_numbers), table_like))
    return covariates


def _select_samples(tables: list[Table], phenotypes: Phenotypes, min_samples: int) -> np.ndarray:
    """The rows of the genotypes that meet every requirement, sorted by id."""
    ids = tables[0].samples.names
    visit_counts = np.bincount(phenotypes.rows, minlength=len(ids))
    requirements = {"a phenotype": visit_counts > 0}
    for table in tables[1:]:
        name = f"a row in {table.source}" if len(tables) > 2 else "a row of covariates"
        has_row = np.bincount(table.rows, minlength=len(ids)) > 0
        requirements[name] = has_row & requirements.get(name, True)
    if tables[0].options.change:
        requirements["a second visit"] = visit_counts > 1
    is_usable = np.ones(len(ids), bool)
    excluded_ids = {"genotypes": tables[0].unmatched_ids}
    for requirement, is_met in requirements.items():
        excluded_ids[requirement] = ids[is_usable & ~is_met]
        is_usable &= is_met
    check_sample_count(int(is_usable.sum()), excluded_ids, min_samples)
    return np.flatnonzero(is_usable)[np.argsort(ids[is_usable], kind="stable")]


def _restrict_phenotypes(
    phenotypes: Phenotypes, sample_rows: np.ndarray, genotyped_count: int
) -> Phenotypes:
    """The phenotypes of `sample_rows`, in that order, with `rows` as indices into it."""
    new_indices = np.full(genotyped_count, -1)
    new_indices[sample_rows] = np.arange(len(sample_rows))
    rows = new_indices[phenotypes.rows]
    phenotypes = replace(phenotypes, rows=rows)
    if (np.diff(rows, prepend=0) >= 0).all():
        return phenotypes
    return phenotypes.take_rows(np.argsort(rows, kind="stable")[(rows < 0).sum() :])


def _add_phenotypes(data: Dataset, phenotypes: Phenotypes, as_change: bool) -> Dataset:
    """Times become `points` if the samples share them, and otherwise `visits`."""
    rows = phenotypes.rows
    times = phenotypes.times
    values = phenotypes.values
    data = replace(
        data,
        phenotypes=values,
        traits=phenotypes.traits,
        binary=phenotypes.binary,
        dates=phenotypes.dates,
        has_positions=phenotypes.has_positions,
    )
    if times is None:
        return data
    if phenotypes.curves is not None or phenotypes.depths is not None:
        return replace(
            data, visits=Visits(rows, times), repeats=phenotypes.curves, depths=phenotypes.depths
        )
    if as_change:
        visits, follow_ups, baselines = find_follow_up_visits(rows, times)
        return replace(data, phenotypes=values[follow_ups] - values[baselines], visits=visits)
    if (schedule := _find_shared_schedule(times, len(data))) is None:
        return replace(data, visits=Visits(rows, times))
    points, point_indices = schedule
    curves = np.full((len(data), len(points)), np.nan)
    curves[rows, point_indices] = values[:, 0]
    return replace(data, phenotypes=curves, points=points)


def _find_shared_schedule(
    times: np.ndarray, sample_count: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """The distinct times and the index of each of `times` in them, if every one is shared."""
    min_count = MIN_SCHEDULE_FRACTION * sample_count
    if len(np.unique(times[:1000], axis=0)) * min_count > len(times):  # avoids a full sort
        return None
    if times.ndim == 1:
        indices, points = pd.factorize(times, sort=True)
    else:
        points, indices = np.unique(times, axis=0, return_inverse=True)
    indices = indices.ravel()
    return (points, indices) if np.bincount(indices).min() >= min_count else None


def _log_summary(data: Dataset) -> None:
    outcome = format_names(data.traits)
    if data.visits is not None:
        prefix = "the change in " if data.visits.baseline is not None else ""
        outcome = f"{prefix}{outcome} at {len(data.visits.rows):,} visits"
    elif data.points is not None:
        unit = "times" if data.points.ndim == 1 else "points"
        outcome += f" at {len(data.points):,} shared {unit}"
    families = "" if data.groups is None else f" in {data.groups.max() + 1:,} families"
    logger.info("Using %s samples%s, with %s.", f"{len(data):,}", families, outcome)
    if data.covariates is not None:
        descriptions = ", ".join(
            name if levels is None else f"{name} ({format_names(levels)})"
            for name, levels in data.levels.items()
        )
        imputed_count = np.isnan(data.covariates).any(axis=1).sum()
        logger.info("Covariates: %s; imputed in %d samples.", descriptions, imputed_count)
