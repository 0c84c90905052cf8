"""Numbers that probably encode a missing value."""

import re

import numpy as np

from fnngen.validation.policy import Check, Severity
from fnngen.validation.table_cells import NumericCells

MISSING_CODE = Check(
    "missing-code", Severity.REFUSE, "A number looks like a missing-value code.", "--missing"
)
PLINK_ZERO = Check(
    "plink-zero",
    Severity.REFUSE,
    "A PLINK trait of 0, 1 and 2 could be a score, or a status with 0 for missing.",
    "--missing",
)
PLINK_MISSING = Check(
    "plink-missing", Severity.INFORM, "PLINK's −9, or a status of 0, is missing.", "--missing"
)

SENTINEL_CODES = (-9, -99, -999, -9999, 999, 9999)
BIOBANK_CODES = (-1, -3, -7, -10, -121, -818)  # "do not know", "prefer not to answer" and so on


def check_missing_codes(cells: NumericCells) -> None:
    """Refuse a trait or covariate that has a code of any known kind."""
    values = cells.values
    codes = find_sentinel_codes(values) or _find_biobank_codes(values) or _find_survey_codes(values)
    if codes:
        raise MISSING_CODE.make_error(_describe_codes(cells, codes))


def check_time_codes(cells: NumericCells) -> None:
    """Refuse times that have a sentinel code. The likes of −1 and 77 are ordinary times."""
    if codes := find_sentinel_codes(cells.values):
        raise MISSING_CODE.make_error(_describe_codes(cells, codes))


def check_plink_zeros(cells: NumericCells) -> None:
    """Refuse a trait of a PLINK table whose zeros could be missing values or true scores."""
    if has_plink_status_coding(cells.values):
        raise PLINK_ZERO.make_error(_describe_codes(cells, [0]))


def has_plink_status_coding(values: np.ndarray) -> bool:
    """Whether one column could follow PLINK's coding: 0 missing, 1 control and 2 case."""
    if values.shape[1] > 1 or 0 not in values or 2 not in values:
        return False
    return bool((np.isin(values, (0, 1, 2)) | np.isnan(values)).all())


def is_survey_code(value: float) -> bool:
    """Whether a number repeats one digit from 6 to 9, such as 77 or −8888."""
    return value % 1 == 0 and bool(re.fullmatch(r"-?([6-9])\1+", f"{value:.15g}"))


def find_sentinel_codes(values: np.ndarray) -> list[int]:
    """The first of `SENTINEL_CODES` that lies far from all other values, as a list."""
    minimum = np.fmin.reduce(values, axis=None)
    maximum = np.fmax.reduce(values, axis=None)
    if minimum not in SENTINEL_CODES and maximum not in SENTINEL_CODES:
        return []
    uncoded = values[~np.isnan(values) & ~np.isin(values, SENTINEL_CODES)]
    for code in SENTINEL_CODES:
        if len(uncoded) and code in values:
            distance = max(uncoded.min() - code, code - uncoded.max())
            if distance > np.ptp(uncoded) / 2 or code < 0 <= uncoded.min():
                return [code]
    return []


def _find_biobank_codes(values: np.ndarray) -> list[int]:
    """UK Biobank's codes, if they are the only negative values and not the tail of a scale."""
    if np.fmin.reduce(values, axis=None) not in BIOBANK_CODES:
        return []
    codes = np.unique(values[values < 0])
    if not np.isin(codes, BIOBANK_CODES).all():
        return []
    # A −1 alone may end an integer scale, but not one that extends far above zero.
    is_off_scale = codes[0] < -1 or np.nanmax(values) >= 20
    if is_off_scale and len(np.unique(values[values >= 0])) > 2:
        return codes.astype(int).tolist()
    return []


def _find_survey_codes(values: np.ndarray) -> list[int]:
    """Codes such as 77, 888 and 7777 that lie beyond all other values by half of their range."""
    extremes = (np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None))
    if not any(map(is_survey_code, extremes)):
        return []
    unique, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    is_code = np.array([is_survey_code(value) for value in unique])
    uncoded = unique[~is_code]
    if len(uncoded) < 4:
        return []
    is_far = np.maximum(uncoded.min() - unique, unique - uncoded.max()) > np.ptp(uncoded) / 2
    # The maximum of a skewed count may be 77 by chance.
    is_chance = (np.abs(unique) < 100) & (counts == 1)
    return unique[is_code & is_far & ~is_chance].astype(int).tolist()


def _describe_codes(cells: NumericCells, codes: list[int]) -> str:
    is_code = np.isin(cells.values, codes)
    texts = list(map(str, codes))
    message = (
        f"{cells.describe_first(is_code)} looks like a missing-value code. If it is, pass "
        f"{cells.format_missing_option(is_code, *texts)}; if it is a true value, "
        f"{cells.format_missing_option(is_code, 'NA')}."
    )
    if 0 in codes:  # covariates, times and dosages have true zeros
        return message
    return f"{message} If no column has it as a true value, --missing={','.join(texts)} covers all."
