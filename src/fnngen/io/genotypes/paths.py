"""Genotypes that are given as several paths, or as a pattern with `{chrom}`.

The Snakefile imports this module, so it imports no reader.
"""

import glob
import re
from collections.abc import Sequence
from os import PathLike
from os.path import realpath
from pathlib import Path
from typing import NamedTuple

from fnngen.data.regions import Region, Regions, RegionSelector, parse_regions
from fnngen.errors import InputError
from fnngen.files import StrPaths, list_paths
from fnngen.genetics.chromosomes import list_possible_names
from fnngen.io.genotypes.formats import list_genotype_files

CHROM_PLACEHOLDER = "{chrom}"
# A dot precedes only a version, as in NC_000001.11, so chr1.filtered.vcf is not chr{chrom}.vcf.
CHROM_REGEX = r"[\w-]+(?:\.\d+)?"
# A file that is named for one of these may hold another, since programs differ in how they split X.
X_NAMES = {"X", "XY", "PAR", "PAR1", "PAR2"}


class GenotypePath(NamedTuple):
    path: Path  # of a file set, the file with the calls
    chrom: str | None = None  # the value of `{chrom}`, if the path matched a pattern


def expand_genotype_paths(paths: StrPaths) -> list[GenotypePath]:
    """Return each distinct file that `paths` name. A pattern's are in chromosome order."""
    distinct: dict[str, GenotypePath] = {}
    for given in list_paths(paths):
        if not isinstance(given, str | PathLike):
            raise InputError("Genotypes are files, or come from `read_genotypes`.")
        path = Path(given).expanduser()
        is_pattern = CHROM_PLACEHOLDER in str(path) and not path.exists()
        for match in _expand_pattern(path) if is_pattern else [GenotypePath(path)]:
            main_file = list_genotype_files(match.path)[0]
            distinct.setdefault(realpath(main_file), match._replace(path=main_file))
    if not distinct:
        raise InputError("The list of genotype files is empty.")
    return list(distinct.values())


def list_all_genotype_files(paths: StrPaths, region: Regions = None) -> list[Path]:
    """Return every file that may hold `region`, including the other members of file sets."""
    matches = select_paths(expand_genotype_paths(paths), parse_regions(region))
    return [file for match in matches for file in list_genotype_files(match.path)]


def select_paths(paths: Sequence[GenotypePath], regions: Sequence[Region]) -> list[GenotypePath]:
    """Omit a pattern's files of other chromosomes, provided that each region has its own file."""
    requested = {_make_chrom_key(region.chrom) for region in regions}
    keys = [chrom and _make_chrom_key(chrom) for _, chrom in paths]
    if not requested or not requested <= set(keys):
        return list(paths)
    selector = RegionSelector(regions)
    return [
        match
        for match, key in zip(paths, keys, strict=True)
        if not match.chrom or key in requested or selector.get_intervals(match.chrom)
    ]


def require_own_chroms(
    match: GenotypePath, chroms: Sequence[str], paths: Sequence[GenotypePath]
) -> None:
    """Refuse a pattern's file with variants that `select_paths` would look for in another."""
    if match.chrom is None:
        return
    keys = {_make_chrom_key(chrom): chrom for chrom in chroms}
    keys.pop(_make_chrom_key(match.chrom), None)
    for other in paths if keys else ():
        if other.chrom and (chrom := keys.get(_make_chrom_key(other.chrom))):
            raise InputError(
                f"{match.path} holds chromosome {chrom}, but {CHROM_PLACEHOLDER} stands for the "
                "chromosome that a file holds. List the files in place of the pattern."
            )


def format_genotype_paths(paths: StrPaths) -> str:
    """Name the genotypes in a message. The text ends as a path does, with the format's suffix."""
    first, *others = map(str, list_paths(paths))
    return f"{first} {'and' if len(others) == 1 else 'to'} {others[-1]}" if others else first


def _make_chrom_key(name: str) -> str:
    """Return a key that is equal for a chromosome and its parts, such as `1` and `chr1_p`."""
    names = list_possible_names(re.split(r"[_-]", name)[0])
    return "X" if names & X_NAMES else min(names)


def _expand_pattern(pattern: Path) -> list[GenotypePath]:
    """Match files or, if there are none, the prefixes of PLINK sets."""
    first, *others = str(pattern).split(CHROM_PLACEHOLDER)
    regex = f"{re.escape(first)}(?P<chrom>{CHROM_REGEX}){'(?P=chrom)'.join(map(re.escape, others))}"
    wildcard = "*".join(map(glob.escape, [first, *others]))
    for suffix in ("", ".bed", ".pgen"):
        matches = [
            GenotypePath(Path(name), match["chrom"])
            for name in glob.glob(wildcard + suffix)  # noqa: PTH207 (the pattern may be absolute)
            if (match := re.fullmatch(regex + re.escape(suffix), name)) and Path(name).is_file()
        ]
        if matches:
            return sorted(matches, key=lambda match: _make_natural_key(str(match.chrom)))
    raise InputError(f"No genotype file matches the pattern {pattern}.")


def _make_natural_key(name: str) -> list[str | int]:
    parts = re.split(r"(\d+)", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
