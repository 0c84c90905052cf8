"""Scenario names, such as `vector-polyno-p200-sigma0.6`."""

import re
from typing import NamedTuple, Self

from fnngen.errors import InputError, make_unknown_name_error

POINT_COUNTS = {"scalar": 1, "vector": 20, "matrix": 400}
SHAPES = tuple(POINT_COUNTS)
# Functions of traits.py, which is too slow to import whenever the Snakefile is parsed.
FUNCTIONS = ("polyno", "logist", "linear", "epistasis", "regional", "sparse", "polygenic", "null")
# The longest run of SNPs that vary in any random subsample from a built-in panel.
MAX_SNPS = {"1000g": 3800, "coalescent": 3000}
SAMPLE_COUNTS = {"1000g": 1092, "coalescent": 1092}


class Scenario(NamedTuple):
    """One setting of the simulator.

    Attributes:
        shape: The phenotype is one value (`scalar`), a curve (`vector`) or a surface (`matrix`).
        function: The map from genotypes to the phenotype: one of `FUNCTIONS`, or
            `path/file.py:name`.
        p: The number of SNPs.
        sigma: The standard deviation of the noise, where the signal's is 1.

    Examples:
        >>> Scenario.parse("scalar-linear-p80-sigma0.3")
        Scenario(shape='scalar', function='linear', p=80, sigma=0.3)
    """

    shape: str = "vector"
    function: str = "polyno"
    p: int = 200
    sigma: float = 0.6

    def __str__(self) -> str:
        return f"{self.shape}-{self.function}-p{self.p}-sigma{self.sigma:g}"

    @classmethod
    def parse(cls, name: str, panel: str | None = None) -> Self:
        """Parse a scenario name, and check that `panel` has at least `p` SNPs."""
        match = re.fullmatch(r"(\w+)-(\w+)-p(\d+)-sigma(\d+\.?\d*)", name)
        if not match:
            raise InputError(f"'{name}' is not a scenario. Expected a name such as '{cls()}'.")
        scenario = cls(match[1], match[2], int(match[3]), float(match[4]))
        if scenario.shape not in SHAPES:
            raise make_unknown_name_error(f"shape in '{name}':", scenario.shape, SHAPES)
        if scenario.function not in FUNCTIONS:
            raise make_unknown_name_error(f"function in '{name}':", scenario.function, FUNCTIONS)
        if str(scenario) != name:  # seeds derive from the name, so it must be canonical
            raise InputError(f"Write the scenario '{name}' as '{scenario}'.")
        if scenario.p < 2:
            raise InputError(f"'{name}' has p = {scenario.p}; a segment needs at least 2 SNPs.")
        if panel in MAX_SNPS and scenario.p > MAX_SNPS[panel]:
            raise InputError(
                f"'{name}' has p = {scenario.p}; the {panel} panel allows {MAX_SNPS[panel]}."
            )
        return scenario
