"""Regions on X, in a file that names X by a number."""

from collections.abc import Callable, Sequence

from fnngen.data.numbered_x import NumberedXDetector
from fnngen.data.regions import Region
from fnngen.genetics.chromosomes import (
    NUMBERED_NAMES,
    normalize_chromosome_name,
    parse_chromosome_number,
)
from fnngen.io.genotypes.file import GenotypeFile


def open_regions(
    open_file: Callable[[Sequence[Region]], GenotypeFile], regions: Sequence[Region]
) -> GenotypeFile:
    """Open a file. If it lacks a requested X, the calls of its last chromosomes may identify it."""
    file = open_file(regions)
    on_x = {region for region in regions if normalize_chromosome_name(region.chrom) == "X"}
    if not on_x or "X" in map(normalize_chromosome_name, file.chroms):
        return file
    if file.chromosomes.has_sex_chromosome():
        return file
    numbers = set(map(parse_chromosome_number, file.chromosomes.list_names())) - {0}
    if len(numbers) < 2:
        return file
    last_numbers = sorted(numbers)[-len(NUMBERED_NAMES) - 1 :]  # the first is always an autosome
    candidates = [Region(str(number)) for number in last_numbers]
    candidates += [region._replace(chrom=each.chrom) for each in candidates for region in on_x]
    probe = open_file(candidates)
    detector = NumberedXDetector()
    occupied: set[Region] = set()
    for block in detector.observe_blocks(probe.blocks()):
        region_rows = zip(candidates, probe.find_region_rows(block), strict=False)
        occupied.update(region for region, rows in region_rows if len(rows))
    x_codes = [code for code, name in detector.infer_codes().items() if name in ("X", "XY")]
    if not x_codes:
        return file

    def translate_region(region: Region) -> list[Region]:
        if region not in on_x:
            return [region]
        parts = [region._replace(chrom=code) for code in x_codes]
        return [part for part in parts if part in occupied] or parts[:1]

    return open_file([part for region in regions for part in translate_region(region)])
