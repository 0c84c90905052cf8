"""Checks that the target cohort of `fit --from` covers the same variants as the source model."""

from collections.abc import Collection, Sequence

import numpy as np

from fnngen.data.dataset import Dataset
from fnngen.data.regions import Region
from fnngen.errors import InputError, format_names
from fnngen.validation.model_inputs import COHORT_ABSENT_VARIANTS
from fnngen.validation.policy import Check, Severity

SOURCE_BUILD = Check(
    "source-build", Severity.REFUSE, "The source model and the target name different builds."
)
SOURCE_REGION = Check(
    "source-region", Severity.REFUSE, "The target has no variant in the source model's regions."
)
SOURCE_OVERLAP = Check(
    "source-overlap",
    Severity.REFUSE,
    "The source FNN and the target share too few variants to confirm a common build.",
)

# Of the smaller variant set. On two different builds, almost no positions coincide by chance.
MIN_SHARED_FRACTION = 0.1
_HINT = "Check the region, the genome build, and that both files use the same allele codes."


def check_same_build(
    source_build: str | None, target: Dataset, skip_check: Collection[str]
) -> None:
    if source_build and target.build and source_build != target.build:
        SOURCE_BUILD.report(
            f"The source model is on the genome build {source_build}, and {target.source} on "
            f"{target.build}. Lift one over to the other.",
            skip_check,
        )


def check_regions_covered(
    regions: Sequence[Region], is_inside: np.ndarray, skip_check: Collection[str]
) -> None:
    """`is_inside` marks the target's variants that lie in the source's `regions`."""
    if not regions or is_inside.any():
        return
    message = (
        f"The source model covers {format_names(map(str, regions))}, where the target has no "
        "variant. Check that both cover the same region, on the same genome build."
    )
    if not len(is_inside):
        raise InputError(message)
    SOURCE_REGION.report(message, skip_check)


def report_absent_source_variants(is_shared: np.ndarray, skip_check: Collection[str]) -> None:
    """Report that a source which needs its own variants finds too few of them in the target."""
    message = f"{describe_overlap(is_shared)}, and only an FNN with positions can read others."
    if not is_shared.any():
        raise InputError(f"{message} {_HINT}")
    COHORT_ABSENT_VARIANTS.report(f"{message} {_HINT}", skip_check)


def check_variant_overlap(
    is_shared: np.ndarray, target_count: int, has_same_build: bool, skip_check: Collection[str]
) -> None:
    """Check the evidence that an FNN may read the target's own variants at their positions.

    Args:
        is_shared: A mask of the source's variants that the target has.
        target_count: The number of the target's polymorphic variants in the source's regions.
        has_same_build: Whether both files name their build, and it is the same.
        skip_check: The names given to `--skip-check`.
    """
    message = f"{describe_overlap(is_shared)}, too few to confirm a common build. {_HINT}"
    if not target_count:
        raise InputError(message)
    min_shared_count = MIN_SHARED_FRACTION * min(target_count, len(is_shared))
    if not has_same_build and is_shared.sum() < min_shared_count:
        SOURCE_OVERLAP.report(message, skip_check)


def describe_overlap(is_shared: np.ndarray) -> str:
    return f"The target has {is_shared.sum():,} of the source's {len(is_shared):,} variants"
