"""The output of Hudson's `ms`, and of the simulators that use its format."""

import re
from pathlib import Path

import numpy as np

from fnngen.errors import InputError
from fnngen.io.tables.text import read_text
from fnngen.popgen.samples import HaplotypeSamples

COMMAND_PATTERN = re.compile(r"^\s*\S+\s+(\d+)\s+\d+\s.*-[ts]\s", re.MULTILINE)
SEGSITES_PATTERN = re.compile(r"^[ \t]*segsites[ \t]*:", re.MULTILINE | re.IGNORECASE)
HAPLOTYPE_PATTERN = re.compile(r"[01]+")


def read_ms(path: Path) -> HaplotypeSamples:
    """Read a sample for each replicate. Trees and other lines between replicates are skipped."""
    header, *blocks = SEGSITES_PATTERN.split(read_text(path))
    if not blocks:
        raise InputError(
            f"{path} is neither `ms` output, as it has no line 'segsites:', nor named .vcf or .bcf."
        )
    replicates = [
        _parse_replicate(block, f"Replicate {number} of {path}")
        for number, block in enumerate(blocks, 1)
    ]
    # A replicate without sites lists no haplotypes.
    row_counts = {
        number: len(rows)
        for number, (positions, rows) in enumerate(replicates, 1)
        if len(positions)
    }
    if not row_counts:
        raise InputError(f"No replicate of {path} has a segregating site.")
    command = COMMAND_PATTERN.search(header)
    haplotype_count = int(command[1]) if command else max(row_counts.values())
    for number, row_count in row_counts.items():
        if row_count != haplotype_count:
            raise InputError(
                f"Replicate {number} of {path} has {row_count} haplotypes, not {haplotype_count}. "
                "The file is truncated, or mixes sample sizes."
            )
    if not haplotype_count:
        raise InputError(f"{path} lists positions, but no haplotypes below them.")
    alleles = [_parse_alleles(rows).reshape(haplotype_count, -1).T for _, rows in replicates]
    locus_indices = np.repeat(np.arange(len(alleles)), [len(sites) for sites in alleles])
    all_positions = np.concatenate([positions for positions, _ in replicates])
    return HaplotypeSamples.from_sites(
        np.vstack(alleles), all_positions, locus_indices, len(alleles)
    )


def _parse_replicate(block: str, name: str) -> tuple[np.ndarray, list[str]]:
    """Parse the positions and the haplotypes in the text that follows `segsites:`."""
    lines = filter(None, map(str.strip, block.splitlines()))
    if not (count_text := next(lines, "")).isdecimal():
        raise InputError(f"{name} has no integer after 'segsites:'.")
    if not (site_count := int(count_text)):
        return np.empty(0), []
    label, _, positions_text = next(lines, "").partition(":")
    try:
        positions = np.array(positions_text.split(), float)
    except ValueError as error:
        raise InputError(f"{name} has a position that is not a number: {error}.") from error
    if label.strip().lower() != "positions" or len(positions) != site_count:
        raise InputError(f"{name} needs a line 'positions:' with {site_count} numbers.")
    if not ((positions >= 0) & (positions <= 1)).all():
        raise InputError(f"{name} has positions outside 0 to 1. Divide them by the locus's length.")

    rows: list[str] = []
    for line in lines:
        if not (line[0].isdigit() or len(line) == site_count) or line.startswith("//"):
            break
        row = "".join(line.split())
        if not HAPLOTYPE_PATTERN.fullmatch(row) or len(row) != site_count:
            raise InputError(
                f"{name}: haplotype {len(rows) + 1} must be {site_count} alleles, each 0 or 1, but "
                f"is '{line[:60]}'."
            )
        rows.append(row)
    return positions, rows


def _parse_alleles(rows: list[str]) -> np.ndarray:
    return np.frombuffer("".join(rows).encode(), np.uint8) == ord("1")
