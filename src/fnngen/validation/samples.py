"""Checks of how a table's samples match the genotypes', and of the samples that remain."""

from collections.abc import Collection, Mapping

import numpy as np

from fnngen.errors import InputError, format_names
from fnngen.validation.policy import Check, Severity

ID_SPELLINGS = Check("id-spellings", Severity.REFUSE, "A table spells one id in two ways.")
INEXACT_IDS = Check("inexact-ids", Severity.INFORM, "Ids match only after normalisation.")
NUMERIC_ID = Check("numeric-id", Severity.REFUSE, "An id matches only as a number, as 7 does 007.")
EXCLUDED_SAMPLES = Check(
    "excluded-samples", Severity.WARN, "Samples without genotypes or values are left out."
)


def check_id_spellings(
    ids: np.ndarray,
    rows: np.ndarray,
    genotype_ids: np.ndarray,
    source: str,
    skip_check: Collection[str],
) -> None:
    """`ids` are a table's distinct ids, and `rows` their indices in `genotype_ids`, or −1."""
    match_counts = np.bincount(rows[rows >= 0], minlength=len(genotype_ids))
    inexact = np.flatnonzero((rows >= 0) & (ids != genotype_ids[rows]))
    if not len(inexact):
        return
    if len(conflicts := inexact[match_counts[rows[inexact]] > 1]):
        first = conflicts[0]
        ID_SPELLINGS.report(
            f"{source} spells the id '{genotype_ids[rows[first]]}' also as '{ids[first]}'. Both "
            "would be read as one sample.",
            skip_check,
        )
    INEXACT_IDS.report(
        f"{source}: {len(inexact)} ids match only after normalisation, such as "
        f"'{ids[inexact[0]]}' and '{genotype_ids[rows[inexact[0]]]}'."
    )


def check_numeric_ids(
    ids: np.ndarray,
    numeric_rows: np.ndarray,
    is_matched: np.ndarray,
    genotype_ids: np.ndarray,
    source: str,
    skip_check: Collection[str],
) -> None:
    """Refuse an unmatched id that equals, as a number, the id of a sample without a row.

    Args:
        ids: The table's unmatched ids.
        numeric_rows: For each, the index in `genotype_ids` of the same number, or −1.
        is_matched: A mask of the `genotype_ids` that the table has.
        genotype_ids: The genotypes' ids.
        source: The table's name.
        skip_check: The names given to `--skip-check`.
    """
    if (is_converted := (numeric_rows >= 0) & ~is_matched[numeric_rows]).any():
        first = is_converted.argmax()
        NUMERIC_ID.report(
            f"{source} has the id '{ids[first]}' where the genotypes have "
            f"'{genotype_ids[numeric_rows[first]]}', so its rows would be left out. Ids are text, "
            "and a spreadsheet may have converted them to numbers: write them as the genotypes do.",
            skip_check,
        )


def check_sample_count(count: int, excluded: Mapping[str, np.ndarray], min_samples: int) -> None:
    """`excluded` maps each requirement, such as "a phenotype", to the ids that lack it."""
    reasons = "; ".join(
        f"{len(ids):,} without {requirement} ({format_names(ids, 3)})"
        for requirement, ids in excluded.items()
        if len(ids)
    )
    if count < min_samples:
        cause = f" Left out: {reasons}." if reasons else ""
        raise InputError(f"Only {count} samples can be used; {min_samples} are needed.{cause}")
    if reasons:
        EXCLUDED_SAMPLES.report(f"Samples left out: {reasons}.")
