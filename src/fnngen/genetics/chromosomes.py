"""The kind, canonical name and ploidy of each chromosome of a file."""

from collections.abc import Callable, Collection, Mapping
from enum import StrEnum
from functools import cache
from typing import Any

import numpy as np

from fnngen.genetics.ploidy import FEMALE, MALE

type NameSource = Collection[str] | Callable[[], Collection[str]]


class ChromosomeKind(StrEnum):
    AUTOSOME = "autosome"
    X = "X"
    Y = "Y"
    Z = "Z"
    W = "W"
    PAR = "PAR"
    MT = "MT"
    UNPLACED = "unplaced"


# PLINK's numeric codes for the human chromosomes that are not autosomes.
HUMAN_CODES = {"23": "X", "24": "Y", "25": "XY", "26": "MT"}
MAX_HUMAN_CODE = 26
MAX_CODE = 99  # PLINK allows 95 autosomes
# PLINK numbers these four after the autosomes in every species. It has options for the sheep, cow,
# horse and dog, which have these numbers of autosomes.
NUMBERED_NAMES = tuple(HUMAN_CODES.values())
LIVESTOCK_AUTOSOME_COUNTS = (26, 29, 31, 38)
PAR_NAMES = ("XY", "PAR1", "PAR2")
UNPLACED_CODE = "0"  # PLINK's chromosome for a variant of unknown location
# By canonical name. Every other name, such as a scaffold's, is an autosome.
_KINDS = {
    "X": ChromosomeKind.X,
    "Y": ChromosomeKind.Y,
    "Z": ChromosomeKind.Z,
    "W": ChromosomeKind.W,
    **dict.fromkeys(PAR_NAMES, ChromosomeKind.PAR),
    "MT": ChromosomeKind.MT,
    UNPLACED_CODE: ChromosomeKind.UNPLACED,
    "": ChromosomeKind.UNPLACED,
}
# Copies in a male and in a female, where those are not 2 and 2.
_PLOIDY = {
    ChromosomeKind.X: (1, 2),
    ChromosomeKind.Y: (1, 0),
    ChromosomeKind.Z: (2, 1),
    ChromosomeKind.W: (0, 1),
    ChromosomeKind.MT: (1, 1),
}


class Chromosomes:
    """The chromosomes of one file.

    The names 23 to 26 are ambiguous: they are PLINK's codes for the human X, Y, PAR and MT, and
    autosomes in many other species. The file's other names decide, so pass all of them.

    Args:
        names: The file's chromosome names, or a function that lists them. The function is called
            at most once, and only to resolve an ambiguous name, since it may scan the file.
        codes: The names that some numbers are known to stand for, such as X for 30.

    Examples:
        >>> Chromosomes(["chr22", "chr23"]).get_canonical_name("chr23")
        'X'
        >>> Chromosomes(["23", "29"]).get_kind("23").value
        'autosome'
    """

    def __init__(self, names: NameSource, codes: Mapping[str, str] | None = None) -> None:
        self._codes = dict(codes or {})
        self._sources: list[NameSource] = [names]
        self._uses_human_codes: bool | None = None
        self._livestock_codes: dict[str, str] | None = None

    @property
    def uses_human_codes(self) -> bool:
        """Whether 23 to 26 stand for X, Y, PAR and MT."""
        if self._uses_human_codes is None:
            self._uses_human_codes = all(map(_allows_human_codes, self._load_names()))
        return self._uses_human_codes

    def list_names(self) -> list[str]:
        """Return the distinct names, in the file's spelling. This may scan the file."""
        return list(dict.fromkeys(name for names in self._load_names() for name in names))

    def has_sex_chromosome(self) -> bool:
        """Return whether any name denotes X, Y, Z or W. This may scan the file."""
        kinds = {self.get_kind(name) for name in self.list_names()}
        return not kinds.isdisjoint(_PLOIDY.keys() - {ChromosomeKind.MT})

    def _load_names(self) -> list[Collection[str]]:
        names = [source() if callable(source) else source for source in self._sources]
        self._sources = [*names]
        return names

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the names, and not the function that lists them, which refers to an open file."""
        self._load_names()
        return vars(self)

    def combine(self, other: Chromosomes) -> Chromosomes:
        """Return the naming that two files share, to match a name in one with a name in the other.

        23 is X only if both files allow it. Each file is judged separately, so `23` in one file
        matches `X` in the other. `30` is X if the other file has `X` and exactly 29 autosomes.
        """
        combined = Chromosomes(())
        combined._sources = [*self._sources, *other._sources]
        return combined

    def get_canonical_name(self, name: str) -> str:
        """Return a name that is equal for all spellings of one chromosome.

        `name` may also come from outside the file, such as from a region.
        """
        normalized = normalize_chromosome_name(name)
        if normalized in self._codes:
            return self._codes[normalized]
        if normalized in HUMAN_CODES and self.uses_human_codes:
            return HUMAN_CODES[normalized]
        if normalized.isdecimal() and int(normalized) > MAX_HUMAN_CODE and len(self._sources) > 1:
            if self._livestock_codes is None:
                self._livestock_codes = _infer_livestock_codes(self._load_names())
            return self._livestock_codes.get(normalized, normalized)
        return normalized

    def get_sequence_name(self, name: str) -> str:
        """Return the canonical name of the sequence that positions on this chromosome refer to.

        PLINK gives the pseudoautosomal regions names of their own, but keeps their positions on X.
        """
        return "X" if self.get_kind(name) is ChromosomeKind.PAR else self.get_canonical_name(name)

    def get_sequence_names(self, names: np.ndarray) -> np.ndarray:
        """Return `get_sequence_name` of each element."""
        return np.array(list(map(cache(self.get_sequence_name), names)), object)

    def get_canonical_names(self, names: np.ndarray) -> np.ndarray:
        """Return `get_canonical_name` of each element, such as of each variant's chromosome."""
        return np.array(list(map(cache(self.get_canonical_name), names)), object)

    def get_kind(self, name: str) -> ChromosomeKind:
        return _KINDS.get(self.get_canonical_name(name), ChromosomeKind.AUTOSOME)

    def is_autosomal(self, name: str) -> bool:
        """Return whether its variants count as autosomal, as for kinship. Unplaced ones do."""
        return self.get_kind(name) in (ChromosomeKind.AUTOSOME, ChromosomeKind.UNPLACED)

    def is_sex_chromosome(self, name: str) -> bool:
        """Return whether its ploidy differs between the sexes: X, Y, Z and W, but not PAR."""
        male_ploidy, female_ploidy = self.get_ploidy(name, np.array([MALE, FEMALE]))
        return bool(male_ploidy != female_ploidy)

    def get_ploidy(self, name: str, sex: np.ndarray) -> np.ndarray:
        """Return the ploidy of each sample's calls on a chromosome.

        A sample whose `sex` is neither `MALE` nor `FEMALE` gets the larger of the two ploidies.
        """
        ploidies = _PLOIDY.get(self.get_kind(name), (2, 2))
        return np.select([sex == MALE, sex == FEMALE], ploidies, max(ploidies))


def normalize_chromosome_name(name: str) -> str:
    """Remove differences of spelling alone: `chr17` and `017` give `17`, and `chrM` gives `MT`."""
    normalized = name.upper().removeprefix("CHR")
    if normalized.removesuffix(".0").isdecimal():  # a spreadsheet's 17.0
        normalized = normalized.removesuffix(".0")
    normalized = normalized.lstrip("0") or normalized
    return "MT" if normalized == "M" else normalized


def parse_chromosome_number(name: str) -> int:
    """Return the number that a name such as `chr30` gives, or 0 if it is none up to `MAX_CODE`."""
    normalized = normalize_chromosome_name(name)
    return int(normalized) if normalized.isdecimal() and int(normalized) <= MAX_CODE else 0


def list_possible_names(name: str) -> set[str]:
    """Return the normalized names that may denote this chromosome, in a file not yet read."""
    normalized = normalize_chromosome_name(name)
    return next(({*pair} for pair in HUMAN_CODES.items() if normalized in pair), {normalized})


def list_possible_region_names(name: str) -> set[str]:
    """Return `list_possible_names`, and for X those of its pseudoautosomal regions too."""
    names = list_possible_names(name)
    return names.union(*map(list_possible_names, PAR_NAMES)) if "X" in names else names


def list_possible_sequence_names(name: str) -> set[str]:
    """Return the normalized names that may have this chromosome's positions in another file."""
    normalized = normalize_chromosome_name(name)
    groups = _group_names_by_sequence()
    return {normalized}.union(*(group for group in groups if normalized in group))


@cache
def _group_names_by_sequence() -> list[set[str]]:
    groups = {"X": {"X", *PAR_NAMES}, "Y": {"Y"}, "MT": {"MT"}}
    for codes in (HUMAN_CODES, *map(make_codes, LIVESTOCK_AUTOSOME_COUNTS)):
        for code, name in codes.items():
            groups.get(name, groups["X"]).add(code)
    return list(groups.values())


def make_codes(autosome_count: int) -> dict[str, str]:
    """Return the name of each of PLINK's numbers for X, Y, XY and MT in a species."""
    return {str(code): name for code, name in enumerate(NUMBERED_NAMES, autosome_count + 1)}


def _infer_livestock_codes(name_lists: list[Collection[str]]) -> dict[str, str]:
    """Return one file's numbers for X, Y, PAR and MT, if another shows where the autosomes end."""
    files = [set(map(normalize_chromosome_name, names)) for names in name_lists]
    numbers = [{int(name) for name in names if name.isdecimal()} - {0} for names in files]
    lettered = [
        own for own, names in zip(numbers, files, strict=True) if names & set(NUMBERED_NAMES)
    ]
    for count in LIVESTOCK_AUTOSOME_COUNTS:
        is_complete = lettered and all(own == set(range(1, count + 1)) for own in lettered)
        if is_complete and max(set().union(*numbers)) <= count + len(NUMBERED_NAMES):
            return make_codes(count)
    return {}


def _allows_human_codes(names: Collection[str]) -> bool:
    """Return False if a name shows another species, or the codes occur beside letter names.

    PLINK writes X, Y, XY and MT either all as numbers or all as letters. It writes PAR1 and PAR2
    as letters in both cases, so those are no evidence.
    """
    normalized = {normalize_chromosome_name(name) for name in names}
    if normalized & {"Z", "W"}:
        return False
    if any(name.isdecimal() and int(name) > MAX_HUMAN_CODE for name in normalized):
        return False
    return normalized.isdisjoint(HUMAN_CODES) or normalized.isdisjoint(HUMAN_CODES.values())
