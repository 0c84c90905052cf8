"""Genomic regions: their syntax, and the selection and labelling of variants by them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from fnngen.errors import InputError, format_names
from fnngen.genetics.chromosomes import (
    HUMAN_CODES,
    list_possible_region_names,
    normalize_chromosome_name,
)

MAX_POSITION = 2**62
# Where no region gives a gene's bounds, a gap separates two genes if it exceeds both of these.
MIN_GAP_BASES = 100_000
MIN_GAP_SPACINGS = 50  # multiples of the median distance between adjacent variants
_POSITION = r"\d+(?:[,_]\d{3})*"
_REGION = re.compile(
    rf"(?:(?P<name>[^=]+)=)?(?P<chrom>[^:=,]+)"
    rf"(?::(?P<start>{_POSITION})(?P<to>(?:[-–:]|\.\.)(?P<end>{_POSITION})?)?)?"
)

type RowsByChrom = dict[str, np.ndarray]


class Region(NamedTuple):
    """A 1-based interval that includes both ends."""

    chrom: str
    start: int = 0
    end: int = MAX_POSITION
    name: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _REGION.fullmatch(text)
        if not match:
            raise InputError(
                f"Cannot parse the region '{text}'. Write 17, chr17:7,400,000-7,500,000 or "
                "NAME=17:7400000-7500000."
            )
        start, end = (int(re.sub(r"\D", "", match[group] or "0")) for group in ("start", "end"))
        if not match["end"]:
            end = start if match["start"] and not match["to"] else MAX_POSITION
        if end < start:
            raise InputError(f"The region '{text}' ends before it starts.")
        return cls(match["chrom"], start, min(end, MAX_POSITION), match["name"] or "")

    def __str__(self) -> str:
        interval = f":{self.start}-{self.end if self.end < MAX_POSITION else ''}"
        return self.chrom + (interval if self.start or self.end < MAX_POSITION else "")

    def find_rows(self, rows_by_chrom: RowsByChrom, positions: np.ndarray) -> np.ndarray:
        """Return the indices of the region's variants. `rows_by_chrom` must use its spelling."""
        rows = rows_by_chrom.get(self.chrom, np.empty(0, int))
        return rows[(positions[rows] >= self.start) & (positions[rows] <= self.end)]


Regions = str | int | Region | Iterable[str | int | Region] | None


def parse_regions(regions: Regions) -> list[Region]:
    """Parse a list, or text in which spaces, semicolons or commas separate the regions."""
    if regions is None:
        return []
    if isinstance(regions, Region):
        return [regions]
    if not isinstance(regions, str | int):
        return [region for item in regions for region in parse_regions(item)]
    text = re.sub(r"\s*([-–:=])\s*", r"\1", str(regions))
    return [Region.parse(token) for token in re.split(r"[\s;]+|,(?!\d{3}(?![\d:]))", text) if token]


class RegionSelector:
    """Selects variants while a file is streamed, before all its chromosome names are known.

    It therefore selects X, 23 and 25 for the name X, and the reader narrows the selection.

    Attributes:
        regions: The requested regions. If there are none, every variant is selected.
        regions_by_chrom: For each chromosome name seen so far, the intervals to read.
    """

    def __init__(self, regions: Sequence[Region]) -> None:
        self.regions = regions
        self.regions_by_chrom: dict[str, list[Region]] = {}
        self._candidates: dict[str, list[Region]] = defaultdict(list)
        for region in regions:
            for name in list_possible_region_names(region.chrom):
                self._candidates[name].append(region)

    def get_intervals(self, chrom: str) -> list[Region]:
        """Return the intervals to read on a chromosome, and record its name as seen."""
        if chrom not in self.regions_by_chrom:
            if self.regions and chrom:
                intervals = self._candidates.get(normalize_chromosome_name(chrom), [])
            else:
                intervals = [Region(chrom, -MAX_POSITION)]
            self.regions_by_chrom[chrom] = intervals
        return self.regions_by_chrom[chrom]

    def list_disjoint_intervals(self, chrom: str, min_position: int) -> list[tuple[int, int]]:
        """Return the starts and ends to query in an index, sorted and with overlaps removed."""
        intervals = []
        next_start = min_position
        for region in sorted(self.get_intervals(chrom), key=lambda region: region.start):
            start = max(region.start, next_start)
            if start <= region.end:
                intervals.append((start, region.end))
                next_start = region.end + 1
        return intervals

    def select_variants(self, chroms: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Return a mask of the variants to read."""
        selected = np.zeros(len(chroms), bool)
        for start, stop in iter_chrom_runs(chroms):
            run = positions[start:stop]
            for region in self.get_intervals(chroms[start]):
                selected[start:stop] |= (run >= region.start) & (run <= region.end)
        return selected


def group_rows_by_chrom(chroms: np.ndarray) -> RowsByChrom:
    """Return the ascending indices of each chromosome's variants, in order of first appearance."""
    runs = defaultdict(list)
    for start, stop in iter_chrom_runs(chroms):
        runs[chroms[start]].append(np.arange(start, stop))
    return {chrom: np.concatenate(rows) for chrom, rows in runs.items()}


def iter_chrom_runs(chroms: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield the start and stop index of each run of consecutive variants on one chromosome."""
    run_starts = np.flatnonzero(np.append(True, chroms[1:] != chroms[:-1]))[: len(chroms)]
    return pairwise([*run_starts.tolist(), len(chroms)])


def make_empty_region_error(file: str, region: Region, chroms: Collection[str]) -> InputError:
    if region.chrom in chroms:
        cause = "Check the positions, and that they refer to the file's genome build."
    else:
        cause = f"It has no chromosome {region.chrom}, only {format_names(chroms, 40)}."
        if normalize_chromosome_name(region.chrom) in HUMAN_CODES.values():
            cause += " PLINK numbers X after the autosomes, as 30 in cattle: pass that number."
    return InputError(f"The region {region} is empty: {file} has no variants there. {cause}")


def label_regions(
    rows_by_chrom: RowsByChrom,
    positions: np.ndarray,
    regions: Sequence[Region],
    split_at_gaps: bool,
) -> np.ndarray:
    """Label each variant with the first region that contains it.

    With `split_at_gaps`, an unnamed whole chromosome gets a label for each run between long gaps.
    """
    labels = np.full(len(positions), "", dtype=object)
    for region in reversed(regions or list(map(Region, rows_by_chrom))):
        inside = region.find_rows(rows_by_chrom, positions)
        labels[inside] = region.name or str(region) or "variants"
        if not split_at_gaps or region != Region(region.chrom):
            continue
        distinct_positions = np.unique(positions[inside])
        gaps = np.diff(distinct_positions)
        if not len(gaps):
            continue
        is_long = gaps > max(MIN_GAP_BASES, MIN_GAP_SPACINGS * np.median(gaps))
        if is_long.any():
            runs = np.split(distinct_positions, np.flatnonzero(is_long) + 1)
            names = np.array([f"{region.chrom}:{run[0]}-{run[-1]}" for run in runs], object)
            run_ends = distinct_positions[:-1][is_long]
            labels[inside] = names[np.searchsorted(run_ends, positions[inside])]
    return labels
