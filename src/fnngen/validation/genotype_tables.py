"""Plausibility checks of genotypes in text tables, and of their maps."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from fnngen.data.variants import get_flipped_mask
from fnngen.errors import InputError, format_names
from fnngen.genetics.imputation import compute_observed_means
from fnngen.validation.policy import Check, Severity

HALVED_CALLS = Check("halved-calls", Severity.INFORM, "A genotype table is coded 0, 0.5, 1.")
CLIPPED_DOSAGES = Check(
    "clipped-dosages", Severity.INFORM, "Imputed values of a table lie slightly out of range."
)
SCALED_DOSAGES = Check(
    "scaled-dosages", Severity.REFUSE, "Over a third of a table's dosages lie out of range."
)
MAP_COVERAGE = Check("map-coverage", Severity.REFUSE, "The map lacks most variants of the table.")
UNMAPPED_VARIANTS = Check(
    "unmapped-variants", Severity.WARN, "The map lacks some variants of the table."
)

MIN_QUARTER_CALLS = 10  # of 0.25 or 0.75, to show a tetraploid
MIN_HALF_CALLS = 3  # of 0.5; fewer occur by chance in the imputed dosages of a few samples
MAX_CLIPPED_FRACTION = 1 / 3  # of calls; centring a variant puts over half of its calls below 0
MIN_HALVED_RATIO = 2**0.5  # of a file's mean dosage to a model's: between 1 and 2
MAX_PLOIDY = 8
KINSHIP_BLOCK_SIZE = 10  # leading rows and columns that are compared with their transpose
POLYPLOID_ADVICE = (
    "Only diploid calls are read. To model a polyploid's additive effects, give its dosages on "
    "the scale from 0 to 2, as 2 × copies / ploidy."
)
_POLYPLOID_CALL = re.compile(r"[ABCGT]{3,8}|[ABCGT01]([/|][ABCGT01]){2,7}", re.I)


@dataclass
class FractionCounts:
    """The numbers of a table's cells that are not integers."""

    total: int = 0
    halves: int = 0  # equal to 0.5
    quarters: int = 0  # equal to 0.25 or 0.75

    def add_values(self, values: np.ndarray, cell_counts: np.ndarray) -> None:
        self.total += int(cell_counts[values % 1 > 0].sum())
        self.halves += int(cell_counts[values == 0.5].sum())
        self.quarters += int(cell_counts[np.abs(values - 0.5) == 0.25].sum())


def is_halved_coding(
    counts: FractionCounts, is_declared: bool, is_model_halved: bool | None, source: str
) -> bool:
    """Return whether 1 is a homozygote, in a table that has no value much above 1.

    The alternative is dosages of rare alleles, whose fractions are seldom exactly 0.5. In
    prediction, a table with too few fractions to show its coding has that of the training file,
    which is `is_model_halved`.
    """
    if counts.quarters >= MIN_QUARTER_CALLS and counts.quarters + counts.halves == counts.total:
        raise InputError(f"{source} has the calls 0.25 or 0.75 of a tetraploid. {POLYPLOID_ADVICE}")
    is_halved = 2 * counts.halves > counts.total
    if is_model_halved is not None and counts.halves < MIN_HALF_CALLS:
        is_halved = is_model_halved and counts.total - counts.halves < MIN_HALF_CALLS
    is_halved |= is_declared
    if is_halved:
        HALVED_CALLS.report(f"{source}: calls of 0, 0.5 and 1 are read as 0, 1 and 2.")
    return is_halved


def has_halved_training_calls(model_variants: pd.DataFrame | None) -> bool | None:
    """Return whether a model's training table was doubled, or None if there is no model."""
    if model_variants is None:
        return None
    return "scale" in model_variants and bool((model_variants["scale"] == 2).all())


def require_one_scale(is_halved_by_source: Mapping[str, bool]) -> None:
    """Refuse tables without a value above 1, of which only some are read as halved."""
    source_by_scale = {is_halved: source for source, is_halved in is_halved_by_source.items()}
    if len(source_by_scale) > 1:
        raise InputError(
            f"{source_by_scale[True]} is coded 0, 0.5, 1, but {source_by_scale[False]} has no "
            "value above 1 and does not show that coding. Join the tables into one file, or write "
            "the calls of all as 0, 1 and 2."
        )


def has_halved_means(
    model_variants: pd.DataFrame | None, dosages: np.ndarray, variants: pd.DataFrame
) -> bool:
    """Return whether a stored model takes a table coded 0, 0.5, 1 on that scale.

    Version 0.3.0 fitted such values as they stood. That model has no column `scale`, has flipped no
    allele, and has means about half of those of the samples × `variants` of `dosages`.
    """
    if model_variants is None or "scale" in model_variants or "mean" not in model_variants:
        return False
    model_means = model_variants.drop_duplicates("id", keep=False).set_index("id")["mean"]
    means = pd.DataFrame(
        {"model": variants.id.map(model_means), "file": compute_observed_means(dosages)[0]}
    ).dropna()
    is_halved = means.file.sum() > MIN_HALVED_RATIO * means.model.sum()
    return bool(is_halved and not get_flipped_mask(model_variants).any())


def clip_imputed_dosages(dosages: np.ndarray, source: str, skip_check: Collection[str]) -> None:
    """Restrict dosages to the range 0 to 2 in place, which imputation by regression exceeds."""
    if not (outside_count := np.count_nonzero(dosages < 0) + np.count_nonzero(dosages > 2)):
        return
    if (fraction := outside_count / np.count_nonzero(~np.isnan(dosages))) > MAX_CLIPPED_FRACTION:
        SCALED_DOSAGES.report(
            f"{fraction:.0%} of the values in {source} lie outside the range of a dosage. They "
            "were probably centred or standardised: give the genotypes from before that step.",
            skip_check,
        )
    dosages.clip(0, 2, out=dosages)
    CLIPPED_DOSAGES.report(f"{source}: {outside_count:,} values are clipped to their range.")


def make_invalid_call_error(
    cell: str, texts: Sequence[str], numbers: Sequence[float]
) -> InputError:
    """The error for `cell`, given the distinct `texts` of nearby cells and their `numbers`."""
    high_numbers = {number for number in numbers if 2.5 <= number <= MAX_PLOIDY}
    cause = f"{cell} is not a dosage or a call."
    if any(number < -1.5 and number % 1 > 0 for number in numbers):
        return InputError(
            f"{cause} The values seem to be centred or standardised: give the genotypes from "
            "before that step."
        )
    has_ploidy_range = len(high_numbers) > 1 and not any(number > 9 for number in numbers)
    if has_ploidy_range or any(map(_POLYPLOID_CALL.fullmatch, texts)):
        return InputError(f"{cause} The table seems to be a polyploid's. {POLYPLOID_ADVICE}")
    if high_numbers == {3} and 0 not in numbers:
        return InputError(f"{cause} If the table is coded 1, 2, 3, subtract 1 from each call.")
    return InputError(
        f"{cause} A genotype table holds a diploid's numbers from 0 to 2, or letters such as AG. "
        "If it stands for a missing call, pass it as --missing=genotypes:CODE."
    )


def require_not_kinship(head: Sequence[Sequence[str]], source: str) -> None:
    """Refuse a table whose first rows are those of a symmetric matrix, with labels or without.

    Calls may be symmetric by chance, but not with several different fractions.
    """
    rows = [cells for cells in head if sum(map(bool, cells)) > 2][: KINSHIP_BLOCK_SIZE + 1]
    numbers = np.full((len(rows), KINSHIP_BLOCK_SIZE + 2), np.nan)
    for row, cells in zip(numbers, rows, strict=True):
        texts = [text.replace(",", ".") for text in cells[: len(row)]]
        row[: len(texts)] = pd.to_numeric(texts, errors="coerce")
    width = min(max(map(len, rows), default=0), numbers.shape[1])
    for header_count, label_count in product(range(2), range(3)):
        block = numbers[header_count:, label_count:width]
        size = min(block.shape)
        block = block[:size, :size]
        fractions = {value for value in block[np.triu_indices(size, 1)] if 0 < abs(value) % 1 < 1}
        has_equal_labels = (
            size > 2
            and (header_count, label_count) == (1, 1)
            and (
                [*rows[0][1 : size + 1]] == [cells[0] for cells in rows[1 : size + 1]]
                and np.isnan(numbers[1, 0])
            )
        )
        if (len(fractions) > 1 or has_equal_labels) and np.allclose(block, block.T):
            raise InputError(
                f"{source} is a symmetric matrix, such as a kinship matrix, and holds no "
                "genotypes. Give the calls from which it was computed. In `associate`, a kinship "
                "matrix goes to --kinship."
            )


def check_map_coverage(
    unlisted_ids: Sequence[str],
    variant_count: int,
    source: str,
    map_source: str,
    skip_check: Collection[str],
) -> None:
    message = (
        f"{map_source} lacks {len(unlisted_ids):,} of the {variant_count:,} variants of {source}, "
        f"which are therefore unplaced: {format_names(unlisted_ids)}."
    )
    if 2 * len(unlisted_ids) > variant_count:
        MAP_COVERAGE.report(f"{message} Check that both files use the same names.", skip_check)
    elif unlisted_ids:
        UNMAPPED_VARIANTS.report(message)
