"""The `FILTER` column of VCF files, PLINK 2 variant lists and tables."""

import logging
from collections import Counter
from functools import cache

from fnngen.data.dataset import Dataset
from fnngen.errors import InputError

logger = logging.getLogger(__name__)

FAILED_FILTER = "that failed a FILTER"
# Minimac and DeepVariant also use the column to annotate valid records.
PASSING_VALUES = frozenset(
    ["", ".", "0", "PASS", "GENOTYPED", "GENOTYPED_ONLY", "IMPUTED", "REFCALL"]
)


@cache
def has_failed_filter(filters: str) -> bool:
    """Return whether a record's FILTER names a test that the record did not pass."""
    return not PASSING_VALUES.issuperset(filters.upper().split(";"))


def drop_failed_records(data: Dataset, skipped: Counter[str] | None = None) -> Dataset:
    """Remove the records that failed a filter, and count them in `skipped` or else in the log."""
    if "failed" not in data.variants:
        return data
    failed = data.variants.failed.to_numpy(bool)
    if skipped is not None:
        skipped.update({FAILED_FILTER: int(failed.sum())} if failed.any() else {})
    elif failed.all():
        raise InputError(f"{data.source} has only records {FAILED_FILTER}.")
    else:
        logger.info("Records left out: %s %s.", f"{failed.sum():,}", FAILED_FILTER)
    return data.take_variants(~failed).with_variant_columns(failed=None)
