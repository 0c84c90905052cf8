"""Checks that several genotype files are parts of one data set."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from fnngen.errors import format_names
from fnngen.validation.policy import Check, Severity

OVERLAPPING_FILES = Check(
    "overlapping-files", Severity.REFUSE, "Two genotype files hold the same variants."
)
UNSHARED_SAMPLES = Check(
    "unshared-samples", Severity.WARN, "One of several genotype files lacks some samples."
)
COMPARED_VARIANTS = 1000  # at the start of each file
MAX_SHARED_VARIANTS = 10  # adjacent chunks of a chromosome may repeat a few


class OverlapDetector:
    """Compares the first variants of each file with those of the earlier files."""

    def __init__(self, skip_check: Collection[str]) -> None:
        self._skip_check = skip_check
        self._source_by_variant: dict[tuple[object, ...], str] = {}

    def check_file(self, variants: pd.DataFrame, source: str) -> None:
        rows = variants[["chrom", "position", "id", "other", "counted"]].head(COMPARED_VARIANTS)
        keys = {
            (chrom, position if chrom and position else name, *sorted((other, counted)))
            for chrom, position, name, other, counted in rows.itertuples(index=False)
        }
        shared = keys & self._source_by_variant.keys()
        if len(shared) > min(MAX_SHARED_VARIANTS, len(keys) / 2):
            OVERLAPPING_FILES.report(
                f"{min(map(self._source_by_variant.__getitem__, shared))} and {source} hold the "
                "same variants. Give each variant in one file only.",
                self._skip_check,
            )
        self._source_by_variant |= dict.fromkeys(keys, source)


def report_unshared_samples(absent_ids: Mapping[str, np.ndarray]) -> None:
    """`absent_ids` maps each file that lacks samples to their ids."""
    if absent_ids:
        source, ids = next(iter(absent_ids.items()))
        others = f" Other files that lack samples: {len(absent_ids) - 1}." * (len(absent_ids) > 1)
        UNSHARED_SAMPLES.report(
            f"{source} lacks {len(ids):,} samples that another genotype file has "
            f"({format_names(ids, 3)}), so their calls at its variants are missing.{others}"
        )
