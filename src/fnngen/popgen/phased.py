"""The haplotypes of a phased VCF or BCF file, split into windows."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fnngen.data.dataset import Dataset
from fnngen.data.regions import MAX_POSITION, Region, make_empty_region_error
from fnngen.errors import InputError
from fnngen.files import StrPaths
from fnngen.io.genotypes.file import GenotypeFile
from fnngen.io.genotypes.reader import open_genotypes
from fnngen.popgen.samples import HaplotypeSamples

logger = logging.getLogger(__name__)

MAX_INCOMPLETE_FRACTION = 0.05  # of the SNPs; excluding them lowers θ by the same fraction
MAX_UNCALLED_FRACTION = 0.2  # of one window, for the same reason
# A gap between SNPs counts as uncalled if it exceeds `MAX_GAP_RATIO` times the median of the
# `NEIGHBOUR_GAP_COUNT` nearest gaps, on the side where that median is larger.
NEIGHBOUR_GAP_COUNT = 10
MAX_GAP_RATIO = 25


def read_windows(
    path: StrPaths, regions: Sequence[Region], window: int | None, sample_ids: Sequence[str] | None
) -> tuple[pd.DataFrame, HaplotypeSamples]:
    """Read the windows that contain a SNP, and the haplotypes of each.

    The table has `chrom`, `start`, `end` and the `uncalled` fraction. A region without an end stops
    at its last SNP, and one without a start begins at its first.
    """
    if window is not None and window < 1:
        raise InputError(f"`window` must be at least 1 base, not {window}.")
    file = open_genotypes(path, regions)
    data, uncalled = _read_complete_snps(file, sample_ids)
    chroms = data.variants.chrom.to_numpy(object)
    all_positions = np.asarray(data.positions)
    alleles = data.genotypes.T
    rows_by_chrom = file.group_rows(chroms)
    uncalled_by_chrom = dict(iter(uncalled.sort_values("start").groupby("chrom")))
    tables = []
    samples = []
    for region in file.resolve_regions() or map(Region, rows_by_chrom):
        in_region = region.find_rows(rows_by_chrom, all_positions)
        if not len(in_region):
            raise make_empty_region_error(str(file.path), region, file.chroms)
        positions = all_positions[in_region]
        first = region.start or positions.min()
        last = region.end if region.end < MAX_POSITION else positions.max()
        width = min(window or MAX_POSITION, last - first + 1)
        window_indices, locus_indices = np.unique((positions - first) // width, return_inverse=True)
        starts = first + width * window_indices
        ends = np.minimum(starts + width - 1, last)
        if empty_count := (last - first) // width + 1 - len(starts):
            logger.info("%s: skipped %s windows without a SNP.", region, f"{empty_count:,}")
        lengths = ends - starts + 1
        unit_positions = (positions - starts[locus_indices] + 0.5) / lengths[locus_indices]
        samples.append(
            HaplotypeSamples.from_sites(
                alleles[in_region], unit_positions, locus_indices, len(starts)
            )
        )
        intervals = uncalled_by_chrom.get(region.chrom, uncalled[:0])
        if file.selector.regions and (parts := file.list_parts(region.chrom)):
            intervals = uncalled[uncalled.chrom.isin([region.chrom, *parts])].sort_values("start")
        excluded = intervals.start[intervals.is_snp].to_numpy()
        excluded_counts = np.searchsorted(excluded, ends, "right") - np.searchsorted(
            excluded, starts
        )
        uncalled_bases = np.maximum(
            _count_gap_bases(np.sort([first, *positions, last]), starts, ends),
            _count_covered_bases(intervals[~intervals.is_snp], starts, ends),
        )
        uncalled_fractions = np.maximum(
            uncalled_bases / lengths,
            # One incomplete SNP is discounted, since it may fall in any window by chance.
            (excluded_counts - 1) / (excluded_counts + np.bincount(locus_indices)),
        )
        columns = {"chrom": region.chrom, "start": starts, "end": ends}
        tables.append(pd.DataFrame(columns).assign(uncalled=uncalled_fractions))
    return pd.concat(tables, ignore_index=True), HaplotypeSamples.concatenate(samples)


def _count_covered_bases(
    intervals: pd.DataFrame, starts: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """Count each window's bases in `intervals`, which are sorted by `start` and may overlap."""
    upper = np.maximum.accumulate(np.append(0, intervals.end))
    lower = np.maximum(intervals.start.to_numpy() - 1, upper[:-1])
    totals = np.append(0, np.cumsum(upper[1:] - lower))
    bounds = np.append(0, np.column_stack([lower, upper[1:]]))
    cumulative = totals.repeat(2)[:-1]
    return np.interp(ends, bounds, cumulative) - np.interp(starts - 1, bounds, cumulative)


def _count_gap_bases(positions: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Count each window's bases in gaps too long to arise by chance, such as a centromere."""
    gaps = pd.Series(np.diff(positions))
    left_medians, right_medians = (
        ordered_gaps.rolling(NEIGHBOUR_GAP_COUNT, min_periods=NEIGHBOUR_GAP_COUNT // 2)
        .median()
        .shift()
        .sort_index()
        for ordered_gaps in (gaps, gaps[::-1])
    )
    is_uncalled = gaps > MAX_GAP_RATIO * np.fmax(left_medians, right_medians)
    cumulative = np.append(0, gaps.where(is_uncalled, 0).cumsum())
    return np.interp(ends, positions, cumulative) - np.interp(starts, positions, cumulative)


def _read_complete_snps(
    file: GenotypeFile, sample_ids: Sequence[str] | None
) -> tuple[Dataset, pd.DataFrame]:
    """Read the haplotypes at SNPs without missing calls, and the uncalled intervals."""
    data, uncalled = file.read_haplotypes(sample_ids)
    incomplete_snps = uncalled[uncalled.is_snp]
    skipped = file.format_skipped()
    snp_count = len(data.variants) + len(incomplete_snps)
    if len(incomplete_snps) > MAX_INCOMPLETE_FRACTION * snp_count:
        raise InputError(
            f"{len(incomplete_snps):,} of {snp_count:,} SNPs in {file.path} have missing calls, "
            "and excluding them would bias θ downwards. Impute them, as phasing programs do, or "
            "select complete samples with --samples."
        )
    if not len(data.variants) and (skipped or not file.selector.regions):
        raise InputError(f"{file.path} has no usable SNP. Skipped records: {skipped or 'none'}.")
    if skipped:
        logger.info("Skipped records: %s.", skipped)
    return data, uncalled
