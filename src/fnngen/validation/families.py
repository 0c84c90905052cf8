"""Checks of the labels that group samples into families."""

import numpy as np
import pandas as pd

from fnngen.errors import format_names
from fnngen.validation.policy import Check, Severity

FAMILY_CONFLICT = Check("family-conflict", Severity.REFUSE, "A sample's rows name two families.")
POPULATION_FIDS = Check(
    "population-fids", Severity.INFORM, "Large FIDs are populations, not families.", "--family"
)

MAX_FAMILY_SIZE = 10  # an FID of more samples, and of over a tenth of all, is a population
MAX_POPULATION_COUNT = 19


def remove_population_fids(fids: np.ndarray) -> np.ndarray:
    """The FIDs, with "" for those of breeds and populations, which no split could keep whole."""
    sizes = pd.Series(fids).value_counts().drop(["", "0"], errors="ignore")
    large_sizes = sizes[sizes > max(MAX_FAMILY_SIZE, len(fids) / 10)]
    are_all_populations = large_sizes.sum() > sizes.sum() / 2 and len(sizes) <= MAX_POPULATION_COUNT
    populations = sizes.index if are_all_populations else large_sizes.index
    if len(populations) and len(sizes) > 1:
        POPULATION_FIDS.report(
            f"The FIDs {format_names(populations)} are read as populations, not families."
        )
    return np.where(pd.Index(fids).isin(populations), "", fids)
