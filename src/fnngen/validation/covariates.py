"""Checks of a covariate table's levels, repeated rows and times."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd

from fnngen.data.dataset import POOLED_LEVEL
from fnngen.errors import format_names
from fnngen.validation.policy import Check, Severity

LEVEL_COUNT = Check(
    "level-count", Severity.REFUSE, "A text covariate has very many levels.", "--categorical"
)
CONSTANT_COVARIATE = Check("constant-covariate", Severity.WARN, "A constant covariate is left out.")
COVARIATE_CONFLICT = Check(
    "covariate-conflict",
    Severity.REFUSE,
    "A covariate has two values for one sample or visit.",
    "--covariate-columns",
)
COVARIATE_TIMES = Check(
    "covariate-times", Severity.REFUSE, "Most of the covariates' times are not the phenotypes'."
)
UNSEEN_LEVEL = Check("unseen-level", Severity.REFUSE, "A level did not occur in training.")
POOLED_UNSEEN_LEVEL = Check(
    "pooled-unseen-level", Severity.WARN, "A new level joins the model's pooled rare levels."
)

MAX_LEVEL_COUNT = 200  # of a column that the user has not declared categorical
MIN_SHARED_TIME_FRACTION = 0.5


def check_level_count(name: str, levels: Sequence[str], sample_count: int, source: str) -> None:
    """Refuse a text column that is more probably malformed numbers, or ids, than a category."""
    if len(levels) > min(MAX_LEVEL_COUNT, max(10, sample_count / 5)):
        raise LEVEL_COUNT.make_error(
            f"{source}: the column '{name}' holds {len(levels):,} different texts "
            f"({format_names(levels, 3)}), which are neither numbers nor a few categories. If "
            "they are measurements or dates, write them as plain numbers. Only if they are labels, "
            "name the column with --categorical. To leave it out, name the other covariates with "
            "--covariate-columns."
        )


def check_unique_values(
    values: pd.Series,
    keys: list[np.ndarray],
    describe_cell: Callable[[int], str],
    get_sample_id: Callable[[int], str],
) -> None:
    """Refuse a covariate that differs between rows with the same `keys`: sample, and any time."""
    first_values = values.groupby(keys).transform("first")
    is_conflict = (values.notna() & first_values.notna() & (values != first_values)).to_numpy()
    if is_conflict.any():
        row = int(is_conflict.argmax())
        raise COVARIATE_CONFLICT.make_error(
            f"{describe_cell(row)} is a second value for the repeated id '{get_sample_id(row)}'. A "
            "covariate has one value for each sample or, with a column of times, for each visit of "
            "a curve. Correct it, or name the other covariates with --covariate-columns."
        )


def check_covariate_times(
    names: Sequence[str],
    covariate_times: np.ndarray,
    phenotype_times: np.ndarray,
    source: str,
    skip_check: Collection[str],
) -> None:
    """Refuse time-varying covariates whose times are probably on another scale."""
    if np.isin(covariate_times, phenotype_times).mean() < MIN_SHARED_TIME_FRACTION:
        COVARIATE_TIMES.report(
            f"{source} gives {format_names(names)} for each visit, but at other times than the "
            "phenotypes have.",
            skip_check,
        )


def report_unseen_levels(
    name: str,
    unseen: Sequence[str],
    known: Sequence[str],
    source: str,
    skip_check: Collection[str],
) -> None:
    """Unless this refuses them, the levels are pooled or, without a pooled level, imputed."""
    finding = f"{source}: the covariate '{name}' has {format_names(unseen)}"
    if POOLED_LEVEL in known:
        POOLED_UNSEEN_LEVEL.report(f"{finding}. The model pools such rare values.")
    else:
        UNSEEN_LEVEL.report(
            f"{finding}, which the model never saw and would treat as missing. Its levels are "
            f"{format_names(known, 20)}.",
            skip_check,
        )
