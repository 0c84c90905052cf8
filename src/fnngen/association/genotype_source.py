"""Repeated passes over the genotype file of a scan."""

from collections.abc import Callable, Iterator
from typing import Any

from fnngen.association.options import ScanOptions
from fnngen.data.dataset import Dataset
from fnngen.data.regions import Region, Regions, parse_regions
from fnngen.io.genotypes.file import GenotypeFile
from fnngen.io.genotypes.reader import open_genotypes
from fnngen.io.genotypes.series import GenotypeSeries, SeriesHeader
from fnngen.io.genotypes.table import LoadedFile
from fnngen.io.tables.options import TableOptions

BLOCK_CALLS = 8_000_000  # just under 32 MB, above which the allocator returns freed memory
MIN_BLOCK_VARIANTS = 64  # for any number of samples


class GenotypeSource:
    """Opens the genotypes for each pass.

    A text table is parsed whole when it is opened, so the last one is cached. The cache is not
    pickled. Of several files, every pass has the samples of the first pass, in the same order.
    """

    def __init__(self, options: ScanOptions) -> None:
        self.path = options.genotypes
        self.table_options = TableOptions.from_genotype_keywords(options.table_options)
        self._cache: tuple[list[Region], LoadedFile | GenotypeSeries] | None = None
        self._header: SeriesHeader | None = None

    def open(self, region: Regions) -> GenotypeFile:
        regions = parse_regions(region)
        if self._cache is not None and self._cache[0] == regions:
            return self._cache[1].clone()
        self._cache = None  # released before the next table is parsed
        file = open_genotypes(self.path, region, self.table_options, header=self._header)
        if isinstance(file, GenotypeSeries):
            self._header = file.header
        if isinstance(file, LoadedFile | GenotypeSeries):
            self._cache = (regions, file.clone())
        return file

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": None}


def iter_blocks(file: GenotypeFile, advance: Callable[[int], object]) -> Iterator[Dataset]:
    """Yield the file's blocks, and pass each one's variant count to `advance` afterwards."""
    for block in file.blocks(max(BLOCK_CALLS, MIN_BLOCK_VARIANTS * len(file.samples))):
        yield block
        advance(len(block.variants))
