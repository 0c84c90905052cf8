"""Plausibility checks of the calls of an experimental cross."""

from collections.abc import Collection, Mapping

import numpy as np

from fnngen.errors import format_names
from fnngen.validation.policy import Check, Severity

CROSS_CODES = Check(
    "cross-codes", Severity.REFUSE, "Many calls of a cross are not genotypes of its two parents."
)
FOUR_WAY_CROSS = Check(
    "four-way-cross", Severity.REFUSE, "The markers of a cross have four common genotypes."
)
UNLISTED_CALLS = Check("unlisted-calls", Severity.WARN, "A few calls of a cross have other codes.")
IMPOSSIBLE_X_CALLS = Check(
    "impossible-x-calls", Severity.WARN, "Calls on X contradict the sex or the cross direction."
)

MAX_ERROR_FRACTION = 0.1  # of calls; a larger fraction shows another coding, and not errors
MAX_PARTIAL_FRACTION = 0.15  # of calls; each genotype of a four-way cross has 0.25
MIN_PARTIAL_CALLS = 10  # to show a fourth genotype


def check_unlisted_calls(
    counts: Mapping[str, int],
    listed: Collection[str],
    source: str,
    expectation: str,
    skip_check: Collection[str],
) -> None:
    """Check the calls of a cross that are not `listed`, which R/qtl and R/qtl2 read as missing.

    Args:
        counts: The number of cells with each text, without the codes for a missing call.
        listed: The texts that the coding defines.
        source: The table, for the message.
        expectation: A sentence on the valid codes, for the message.
        skip_check: The names given to `--skip-check`.
    """
    unlisted = {text: count for text, count in counts.items() if text not in listed}
    if not unlisted:
        return
    unlisted_count = sum(unlisted.values())
    fraction = unlisted_count / sum(counts.values())
    codes = format_names(sorted(unlisted), 8)
    if fraction > MAX_ERROR_FRACTION:
        CROSS_CODES.report(
            f"{source} has the codes {codes} in {fraction:.0%} of its calls. {expectation}",
            skip_check,
        )
    else:
        UNLISTED_CALLS.report(
            f"{source}: {unlisted_count:,} calls with the codes {codes} are read as missing."
        )


def check_diploid_cross(calls: Collection[str], source: str, skip_check: Collection[str]) -> None:
    if set("01234") <= set(calls):
        CROSS_CODES.report(
            f"{source} has the calls 0 to 4, which are a polyploid's dosages. Only diploid crosses "
            "are read. If 0 stands for a missing call, write - instead.",
            skip_check,
        )


def check_two_parents(
    dosages: np.ndarray, is_partial: np.ndarray, source: str, skip_check: Collection[str]
) -> None:
    """Refuse a four-way cross, whose fourth genotype has the code of an intercross's partial call.

    Partial calls are common only at dominant markers, which show one of the two homozygotes.
    Both arrays are samples × markers.
    """
    is_codominant = (dosages == 0).any(axis=0) & (dosages == 2).any(axis=0)
    partial_count = int(is_partial[:, is_codominant].sum())
    call_count = partial_count + int((~np.isnan(dosages[:, is_codominant])).sum())
    if partial_count >= max(MIN_PARTIAL_CALLS, MAX_PARTIAL_FRACTION * call_count):
        FOUR_WAY_CROSS.report(
            f"{source} seems to be a four-way cross: {partial_count / call_count:.0%} of the calls "
            "at markers with both homozygotes have a further code. Only crosses of two parents are "
            "read. Give its SNP genotypes as a table or a VCF instead.",
            skip_check,
        )


def omit_impossible_x_calls(
    dosages: np.ndarray, is_impossible: np.ndarray, call_count: int, source: str, kind: str
) -> None:
    """Set the calls under `is_impossible` to NaN, if they are few among `call_count`.

    Many such calls show another design, such as an advanced intercross, and are kept.
    """
    if 0 < (impossible_count := int(is_impossible.sum())) <= MAX_ERROR_FRACTION * call_count:
        dosages[is_impossible] = np.nan
        IMPOSSIBLE_X_CALLS.report(f"{source}: {impossible_count:,} {kind} are read as missing.")
