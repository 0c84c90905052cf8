"""Checks of a phenotype table's traits, times and repeated rows."""

from collections.abc import Sequence

import numpy as np

from fnngen.errors import InputError, format_names
from fnngen.validation.policy import Check, Severity

TRAIT_LABELS = Check(
    "trait-labels", Severity.REFUSE, "A trait has labels, of which none is the case.", "--case"
)
BINARY_TRAIT = Check("binary-trait", Severity.INFORM, "A trait is read as binary.", "--case")
MIXED_TRAITS = Check(
    "mixed-traits", Severity.REFUSE, "A table has binary and quantitative traits.", "--value"
)
TIME_TO_EVENT = Check(
    "time-to-event", Severity.REFUSE, "A table has a follow-up time and an event indicator."
)
MISSING_TIMES = Check("missing-times", Severity.WARN, "Values without a time are left out.")
SERIAL_DATES = Check(
    "serial-dates", Severity.WARN, "A spreadsheet's serial numbers of dates are read as numbers."
)
REPEATED_ROWS = Check(
    "repeated-rows", Severity.REFUSE, "A sample has two rows at the same time.", "--average"
)

SERIAL_DATE_RANGE = (30_000, 60_000)  # 1982 to 2064, in days since 1900


def check_case_label(name: str, levels: Sequence[str], case: str | None, source: str) -> None:
    """Refuse a categorical trait unless it has two `levels`, of which one is the `case`."""
    if len(levels) != 2 or case not in levels:
        raise TRAIT_LABELS.make_error(
            f"{source}: the column '{name}' holds {format_names(levels)}. A trait is a number, or "
            "one of two labels, of which --case names the case. Choose columns with --value."
        )
    BINARY_TRAIT.report(f"{name} is binary, with '{case}' as the case.")


def check_trait_types(traits: Sequence[str], binary_traits: Sequence[str], source: str) -> None:
    if 0 < len(binary_traits) < len(traits):
        raise MIXED_TRAITS.make_error(
            f"{source} has both binary traits ({format_names(binary_traits)}) and quantitative "
            f"ones. Choose from {format_names(traits)} with --value."
        )


def check_missing_times(
    has_value: np.ndarray, has_time: np.ndarray, time_name: str, source: str
) -> None:
    if not (has_value & has_time).any():
        raise InputError(f"{source}: the column '{time_name}' holds no time.")
    if count := (has_value & ~has_time).sum():
        MISSING_TIMES.report(f"{source}: {count} values have no time, and are left out.")


def check_serial_dates(times: np.ndarray, name: str, source: str) -> None:
    """The intervals between serial numbers are right, but their origin depends on the program."""
    low, high = SERIAL_DATE_RANGE
    if low <= np.fmin.reduce(times) and np.fmax.reduce(times) <= high:
        SERIAL_DATES.report(
            f"{source}: the column '{name}' seems to hold a spreadsheet's serial numbers of dates. "
            "They are read as numbers of days. For dates in the results, format the cells as dates."
        )


def make_repeated_rows_error(
    sample_id: str, lines: Sequence[int], differing: Sequence[str], axis_count: int, source: str
) -> InputError:
    """The refusal of rows that could be replicates or visits.

    Args:
        sample_id: The repeated id.
        lines: The line numbers of its rows, in ascending order.
        differing: The names of the columns, other than traits, in which those rows differ.
        axis_count: 0 for separate traits, 1 for a curve and 2 for a surface.
        source: The table's name.
    """
    location = ("", " at the same time", " at the same x and y")[axis_count]
    sentences = [
        f"{source}: the sample id '{sample_id}' is repeated{location}, on lines {lines[0]} and "
        f"{lines[1]}."
    ]
    if differing:
        sentences.append(
            f"Its rows differ in {format_names(differing, 10)}, and their mean would ignore that."
        )
    # Alone, --average would take x and y for the positions of plots.
    options = "--x x --y y --average" if axis_count == 2 else "--average"
    sentences.append(f"Only if they are replicated plots or measurements, pass {options}.")
    if axis_count == 1:
        sentences.append(
            "`associate` takes several curves for each sample, if --curve names their column."
        )
    else:
        sentences.append("If they are visits, name the column of their times with --time.")
    return REPEATED_ROWS.make_error(" ".join(sentences))


def require_value_count(traits: Sequence[str], values: np.ndarray, min_count: int) -> None:
    """`values` are observations × traits. No option overrides this, since no model could fit."""
    for name, count in zip(traits, np.isfinite(values).sum(axis=0), strict=True):
        if count < min_count:
            raise InputError(
                f"Only {count} samples have '{name}'. Choose other traits with --value."
            )


def require_variation(traits: Sequence[str], values: np.ndarray) -> None:
    """`values` are observations × traits. No option overrides this, since no model could fit."""
    for name, column in zip(traits, values.T, strict=True):
        if not np.fmax.reduce(column) > np.fmin.reduce(column):
            raise InputError(f"'{name}' does not vary among the samples that have genotypes.")
