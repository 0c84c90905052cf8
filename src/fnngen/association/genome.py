"""The score test of a genotype file, streamed in blocks through a thread pool."""

import logging
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import groupby, starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from fnngen.association import sex
from fnngen.association.gene_stream import GeneStream
from fnngen.association.genotype_source import iter_blocks
from fnngen.association.inputs import ScanInputs
from fnngen.association.kinship.relatedness import Relatedness
from fnngen.association.null_models import NullModelCache
from fnngen.association.score import p_values
from fnngen.association.score.null_model import NullModel, VariantTests
from fnngen.association.score.variant_sums import Dosages
from fnngen.association.shards import (
    MAX_LEADS,
    NAME_HASHES_FILE,
    ROWS_FILE,
    LeadVariant,
    ShardSummary,
    append_rows,
    write_summary,
)
from fnngen.association.variant_names import (
    DESCRIPTION_COLUMNS,
    Columns,
    describe_variants,
    hash_names,
    match_name,
)
from fnngen.data.dataset import Dataset
from fnngen.data.regions import (
    Region,
    Regions,
    group_rows_by_chrom,
    iter_chrom_runs,
    make_empty_region_error,
)
from fnngen.data.variants import flip_alleles
from fnngen.errors import InputError
from fnngen.io.genotypes.file import GenotypeFile

logger = logging.getLogger(__name__)

# With more chromosomes in a block, the fixed cost of a batch for each would dominate the scan.
MAX_SEPARATE_RUNS = 64


class VariantBatch(NamedTuple):
    """Consecutive variants of one null model, whose tests may still be running."""

    chroms: np.ndarray
    variants: pd.DataFrame
    dosages: Dosages
    null_model: NullModel
    tests: Future[VariantTests]


def scan_genome(
    inputs: ScanInputs,
    relatedness: Relatedness | None,
    region: Regions,
    shard_directory: Path,
    threads: int = 1,
    advance: Callable[[int], object] = lambda count: None,
) -> None:
    """Test the variants of `region`, and write the shard that `GenomeResults` reads."""
    file = inputs.genotypes.open(region)
    file.keep_packed = True
    null_models = NullModelCache(inputs, relatedness)
    summary = ShardSummary(genes=inputs.genes)
    gene_stream = GeneStream(inputs.genes, file.chromosomes)
    file_rows = inputs.cohort.sorted_file_rows
    empty_regions = set(file.selector.regions)
    is_sex_linked = sex.make_sex_linkage_predicate(file)

    def select_null_model(chrom: str, calls: Dataset) -> NullModel | None:
        return null_models.get_model(chrom, calls, is_sex_linked(chrom, calls))

    def submit_batches(pool: ThreadPoolExecutor) -> Iterator[VariantBatch]:
        for block in iter_blocks(file, advance):
            region_rows = zip(file.selector.regions, file.find_region_rows(block), strict=False)
            empty_regions.difference_update(region for region, rows in region_rows if len(rows))
            for null_model, calls in _iter_batches(block, select_null_model):
                chroms = np.asarray(calls.variants.chrom.array)
                if null_model is None:
                    summary.unknown_sex_count += len(chroms)
                    continue
                dosages = _CohortDosages(calls, file_rows)
                if threads > 1:
                    future = pool.submit(null_model.test, dosages)
                else:
                    future = Future()
                    future.set_result(null_model.test(dosages))
                yield VariantBatch(chroms, calls.variants, dosages, null_model, future)

    shard_directory.mkdir(parents=True, exist_ok=True)
    with (
        threadpool_limits(1),  # the pool supplies the threads, and rounding must not depend on them
        ThreadPoolExecutor(threads) as pool,
        (shard_directory / ROWS_FILE).open("wb") as rows_file,
        (shard_directory / NAME_HASHES_FILE).open("wb") as hashes_file,
    ):
        for batch in _prefetch(submit_batches(pool), threads - 1):
            columns = _record_batch(batch, summary, inputs.options.variant, file.cross)
            append_rows(columns, rows_file)
            hashes_file.write(hash_names(columns["variant"]).tobytes())
            positions = batch.variants.position.to_numpy()
            tests = batch.tests.result()
            gene_stream.add_batch(batch.chroms, positions, batch.dosages, tests, batch.null_model)
    _check_no_empty_region(file, empty_regions)
    if file.skipped:
        logger.info("Records left out: %s.", file.format_skipped())
    summary.gene_rows = gene_stream.flush_genes()
    write_summary(summary, shard_directory)


class _CohortDosages:
    """A block's variants × the samples in the ascending `file_rows`, decoded on demand."""

    def __init__(self, block: Dataset, file_rows: np.ndarray) -> None:
        self.genotypes = block.diploid().genotypes
        self.file_rows = file_rows

    def __len__(self) -> int:
        return self.genotypes.shape[1]

    def __getitem__(self, variants: slice | np.ndarray) -> np.ndarray:
        dosages = self.genotypes[:, variants].T
        if len(self.file_rows) < dosages.shape[1]:
            dosages = dosages.take(self.file_rows, axis=1)
        # Decoding packed calls already makes a new array, so only an ndarray's view is copied.
        copy = isinstance(self.genotypes, np.ndarray) or None
        return np.array(dosages, np.float32, order="C", copy=copy)


def _iter_batches(
    block: Dataset, select_null_model: Callable[[str, Dataset], NullModel | None]
) -> Iterator[tuple[NullModel | None, Dataset]]:
    """Yield the null model and the calls of each run of variants on one chromosome.

    In a block of many scaffolds, consecutive runs with one null model form a single batch.
    """
    chroms = np.asarray(block.variants.chrom.array)
    runs = list(starmap(slice, iter_chrom_runs(chroms)))
    if len(runs) <= MAX_SEPARATE_RUNS:
        for run in runs:
            calls = block if len(runs) == 1 else block.take_variants(run)
            yield select_null_model(chroms[run.start], calls), calls
        return
    for null_model, group in groupby(
        runs, lambda run: select_null_model(chroms[run.start], block.take_variants(run))
    ):
        merged = list(group)
        yield null_model, block.take_variants(slice(merged[0].start, merged[-1].stop))


def _check_no_empty_region(file: GenotypeFile, empty_regions: set[Region]) -> None:
    if empty_regions and "" in file.chroms:
        raise InputError(f"{file.path} has no variant positions, so --region cannot be used.")
    for requested, resolved in zip(file.selector.regions, file.resolve_regions(), strict=False):
        if requested in empty_regions:
            raise make_empty_region_error(str(file.path), resolved, file.chroms)


def _prefetch(batches: Iterator[VariantBatch], count: int) -> Iterator[VariantBatch]:
    """Yield each batch only after `count` later ones have been submitted."""
    pending: deque[VariantBatch] = deque()
    for batch in batches:
        pending.append(batch)
        if len(pending) > count:
            yield pending.popleft()
    yield from pending


def _find_lead_rows(chroms: np.ndarray, statistics: np.ndarray) -> list[int]:
    """Return the top row of each chromosome that may be among the `MAX_LEADS` reported."""
    top_rows = [
        int(rows[np.nanargmax(statistics[rows])])
        for rows in group_rows_by_chrom(chroms).values()
        if not np.isnan(statistics[rows]).all()
    ]
    return sorted(top_rows, key=lambda row: -statistics[row])[:MAX_LEADS]


def _record_batch(
    batch: VariantBatch, summary: ShardSummary, requested_variant: str | None, is_cross: bool
) -> Columns:
    """Update `summary`, and return the rows of the polymorphic variants.

    The rows count the minor allele or, in a cross, one parent's allele.
    """
    tests = batch.tests.result()
    is_flipped = (tests.mean > 1) & (not is_cross)
    signs = 1 - 2.0 * is_flipped
    statistics = -tests.joint_log_p / p_values.LOG_10
    columns = describe_variants(flip_alleles(batch.variants, is_flipped))
    columns |= {
        "statistic": statistics,
        "frequency": np.where(is_flipped, 2 - tests.mean, tests.mean) / 2,
        "n": tests.call_counts.astype(np.int32),
    }
    columns |= batch.null_model.tabulate_parts(tests, signs)

    def make_lead(row: int) -> LeadVariant:
        description = {name: columns[name][[row]] for name in ("variant", *DESCRIPTION_COLUMNS)}
        effect = batch.null_model.estimate_effect(tests, row, signs[row])
        return LeadVariant(statistics[row], description, effect)

    summary.tested_count += int(tests.tested.sum())
    for top_row in _find_lead_rows(batch.chroms, statistics):
        chrom = batch.chroms[top_row]
        previous_lead = summary.leads.get(chrom)
        if previous_lead is None or statistics[top_row] > previous_lead.statistic:
            summary.leads[chrom] = make_lead(top_row)
    if requested_variant is not None:
        is_requested = match_name(columns, requested_variant) & tests.tested
        if is_requested.any():
            summary.requested_lead = make_lead(int(is_requested.argmax()))
    rows = slice(None) if tests.varies.all() else tests.varies
    return {name: column[rows] for name, column in columns.items()}
