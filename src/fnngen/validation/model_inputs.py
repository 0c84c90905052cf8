"""Checks that new samples' genotypes, covariates and measurements resemble the training data.

`predict` has the options `--extrapolate` and `--max-absent`. `fit --from` and `plot_curves` do not,
so they apply the same tests as the `COHORT_` checks, which `--skip-check` overrides.
"""

from collections.abc import Callable, Collection, Iterator, Mapping

import numpy as np
import pandas as pd
from scipy.special import bdtr

from fnngen.data.dataset import POOLED_LEVEL, Dataset, Levels
from fnngen.data.matching import (
    DECISIVE_LOG_ODDS,
    assess_unnamed_alleles,
    exceeds_chance,
    lacks_alleles,
    match_variants,
)
from fnngen.data.variants import format_variant_names
from fnngen.errors import InputError, format_names
from fnngen.genetics.variant_identity import is_placed
from fnngen.validation.policy import Check, Severity

type Moments = Mapping[str, tuple[float, float]]  # each covariate's mean and standard deviation

ABSENT_VARIANTS = Check(
    "absent-variants",
    Severity.REFUSE,
    "The genotypes lack too many of the model's variants.",
    "--max-absent",
)
COHORT_ABSENT_VARIANTS = Check(
    "cohort-absent-variants",
    Severity.REFUSE,
    "A cohort for `fit --from` or `plot_curves` lacks over 20% of the model's variants.",
)
IMPUTED_VARIANTS = Check(
    "imputed-variants", Severity.WARN, "Some of the model's variants are absent, and are imputed."
)
DOSAGE_SCALE = Check(
    "model-dosage-scale",
    Severity.REFUSE,
    "A genotype table has no dosage above 1, and far lower frequencies than the training data.",
)
MIRRORED_FREQUENCIES = Check(
    "mirrored-frequencies",
    Severity.REFUSE,
    "Alleles are unnamed, and their frequencies mirror those of the training data.",
)
UNCONFIRMED_ALLELES = Check(
    "unconfirmed-alleles",
    Severity.REFUSE,
    "Only one of two files names its alleles, and frequencies do not show that they agree.",
)
LOW_CALL_RATE = Check(
    "low-call-rate",
    Severity.REFUSE,
    "Every sample has under half the call rate of the training samples.",
    "--max-absent",
)
LOW_CALL_RATE_SAMPLES = Check(
    "low-call-rate-samples",
    Severity.WARN,
    "Some samples have under half the training call rate, and are predicted as NA.",
    "--max-absent",
)
COVARIATE_UNITS = Check(
    "covariate-units",
    Severity.REFUSE,
    "A covariate has other units or codes than in training.",
    "--extrapolate",
)
COHORT_COVARIATE_UNITS = Check(
    "cohort-covariate-units",
    Severity.REFUSE,
    "A covariate for `fit --from` or `plot_curves` has other units or codes than in training.",
)
OBSERVED_UNITS = Check(
    "observed-units",
    Severity.REFUSE,
    "The values of `--observed` are far from the model's predictions.",
    "--extrapolate",
)
TIME_RANGE = Check(
    "time-range", Severity.REFUSE, "A time lies outside the fitted range.", "--extrapolate"
)

MAX_ABSENT = 0.2  # the default fraction of a model's variants that may be absent
# From this many samples or values on, a statistic describes the file and not one unusual sample.
MIN_SUMMARY_COUNT = 10
SINGLE_SAMPLE_LOG_ODDS = 1.5  # for a whole file of one sample, which is seldom decisive
MIN_RELATIVE_CALL_COUNT = 0.1  # of the median variant's; a variant with no more counts as absent
CALL_RATE_P_VALUE = 1e-4  # above it, the file's own missingness explains a sample's call rate
# Limits on the distance of a covariate's median from its training mean, in standard deviations.
MAX_SHIFT = 3
MAX_SHIFT_OF_FEW_VALUES = 12
MAX_SHIFT_IF_CENTRED = 40  # another population's principal components are shifted by many
MAX_SCALE_RATIO = 20
MAX_OBSERVED_ERROR_RATIO = 10  # to the expected median error; values in other units exceed it
AMBIGUOUS_ALLELES_HINT = (
    "A variant also counts as absent if its alleles or strand are ambiguous, or if nearly no "
    "sample has a call"
)


def check_allele_orientation(
    data: Dataset, model_variants: pd.DataFrame, skip_check: Collection[str]
) -> bool:
    """Check the assumption that a file without allele names counts the training file's alleles.

    Return whether the frequencies support it, which is False only if a check is skipped.
    """
    if not (lacks_alleles(model_variants).any() or lacks_alleles(data.variants).any()):
        return True
    file_variants = data.with_frequencies().variants
    if (evidence := assess_unnamed_alleles(model_variants, file_variants)) is None:
        return True
    log_odds, decisive, named_in_one = evidence
    pooled_log_odds = log_odds.sum() / np.sqrt(len(log_odds))  # variants in LD are not independent
    threshold = SINGLE_SAMPLE_LOG_ODDS * np.sqrt(file_variants.calls.max())
    threshold = min(threshold, 2 * DECISIVE_LOG_ODDS)
    advice = "Use files that do, such as VCF or PLINK's."
    if pooled_log_odds > threshold or exceeds_chance(log_odds > 0, decisive):
        MIRRORED_FREQUENCIES.report(
            f"{data.source} seems to count the other allele: its frequencies mirror those of the "
            f"training data at {(log_odds > 0).sum():,} of {len(log_odds):,} variants, and the two "
            f"do not both name their alleles. {advice}",
            skip_check,
        )
        return False
    if named_in_one and pooled_log_odds > -DECISIVE_LOG_ODDS:
        UNCONFIRMED_ALLELES.report(
            f"{data.source} and the training data do not both name their alleles, and the "
            f"frequencies do not show that they count the same ones. {advice}",
            skip_check,
        )
        return False
    return True


def find_uncalled_variants(aligned: Dataset) -> np.ndarray:
    """Return a mask of the variants that the file lacks, or calls in nearly no sample."""
    is_absent = aligned.variants.absent.to_numpy()
    if len(aligned) < MIN_SUMMARY_COUNT or is_absent.all():  # few samples may lack calls by chance
        return is_absent
    call_counts = (~np.isnan(aligned.genotypes)).sum(axis=0)
    return call_counts <= MIN_RELATIVE_CALL_COUNT * np.median(call_counts[~is_absent])


def check_absent_variants(
    aligned: Dataset,
    file_variants: pd.DataFrame,
    model_build: str | None,
    max_absent: float,
    check: Check,
    skip_check: Collection[str] = (),
) -> None:
    """Report `check` if more than the fraction `max_absent` of the model's variants is absent.

    `aligned` has the model's variants, and `file_variants` are those that it had before alignment.
    """
    is_absent = aligned.variants.absent.to_numpy()
    if not is_absent.any():
        return
    names = format_names(format_variant_names(aligned.variants[is_absent]))
    problem = f"{is_absent.sum():,} of the model's {len(is_absent):,} variants are absent"
    if is_absent.mean() <= max_absent and not is_absent.all():
        IMPUTED_VARIANTS.report(f"{problem} ({names}), and are imputed. {AMBIGUOUS_ALLELES_HINT}.")
        return
    problem += f" from {aligned.source} ({names})"
    cause = _explain_absence(aligned, file_variants, model_build)
    if is_absent.all():
        raise InputError(f"{problem}. {cause}.")
    check.report(f"{problem}, and the limit is {max_absent:.0%}. {cause}.", skip_check)


def _explain_absence(aligned: Dataset, file_variants: pd.DataFrame, model_build: str | None) -> str:
    model_variants = aligned.variants
    if model_build and aligned.build and model_build != aligned.build:
        return f"The model is on {model_build}, and the file on {aligned.build}"
    if not (is_placed(model_variants) and is_placed(file_variants)):
        if model_variants.id[model_variants.absent].isin(file_variants.id).mean() < 0.5:
            return "The two do not both give positions in bases, so variants need the same names"
        file_alleles, model_alleles = (
            format_names(sorted({*variants.other, *variants.counted}))
            for variants in (file_variants, model_variants)
        )
        return (
            f"It has their names, but the alleles {file_alleles} where the model has "
            f"{model_alleles}, and the frequencies do not determine the mapping. Use the same "
            "allele codes"
        )
    present_count = (~model_variants.absent).sum()
    if len(aligned) < MIN_SUMMARY_COUNT and 0 < len(file_variants) <= present_count:
        return "If it lists only the sites at which its samples vary, give a gVCF or all sites"
    return f"Check the genome build, and any records that were skipped. {AMBIGUOUS_ALLELES_HINT}"


def check_dosage_scale(
    data: Dataset, model_variants: pd.DataFrame, skip_check: Collection[str]
) -> None:
    """Check a genotype table whose dosages all lie between 0 and 1.

    It may hold halved dosages, or be coded −1/0/1 and happen to contain no −1.
    """
    if (data.genotypes > 1).any():
        return
    file_variants = data.with_frequencies().variants
    columns, is_flipped = match_variants(model_variants.drop(columns="mean"), file_variants)
    is_present = columns >= 0
    means = np.where(is_flipped, 2 - model_variants["mean"], model_variants["mean"])[is_present]
    call_counts = file_variants.calls.to_numpy()[columns[is_present]]
    expected_total = call_counts @ means
    variance = call_counts @ (means * (1 - means / 2))
    deficit = expected_total - np.nansum(data.genotypes[:, columns[is_present]])
    # One sample can plausibly carry few minor alleles, but not few major alleles.
    is_informative = len(data) >= MIN_SUMMARY_COUNT or expected_total > call_counts.sum()
    if is_informative and deficit > max(0.4 * expected_total, 5 * np.sqrt(variance)):
        DOSAGE_SCALE.report(
            f"{data.source} has no dosage above 1, and far fewer of the counted alleles than the "
            "training samples had. It seems to be coded from 0 to 1, or as −1, 0 and 1, or to "
            "count the other allele. Write the calls as 0, 1 and 2, or give a VCF or PLINK file.",
            skip_check,
        )


def find_low_call_rate_samples(
    aligned: Dataset, training_call_rate: float | None, max_absent: float
) -> np.ndarray:
    """Return a mask of the samples with under half the training call rate, and report them.

    Their predictions would be mostly the training mean. If the file's median call rate suffices,
    a sample is not marked when binomial variation about that rate explains its own.
    """
    is_present = ~aligned.variants.absent.to_numpy()
    variant_count = int(is_present.sum())
    call_counts = (~np.isnan(aligned.genotypes)).sum(axis=1, where=is_present)
    median_rate = np.median(call_counts) / variant_count
    reference_rate = median_rate if training_call_rate is None else training_call_rate
    min_rate = reference_rate * min(0.5, 1 - max_absent)
    p_values = bdtr(call_counts, variant_count, median_rate)
    is_chance = (median_rate >= min_rate) & (p_values > CALL_RATE_P_VALUE)
    is_low = (call_counts == 0) | ((call_counts < min_rate * variant_count) & ~is_chance)
    problem = f"calls at under {min_rate:.0%} of the model's variants" if min_rate else "no calls"
    hint = "If the file writes ./. where a sample has the reference allele, call those genotypes."
    if not call_counts.any():
        raise InputError(f"{aligned.source} has no call at any of the model's variants. {hint}")
    if is_low.all():
        raise LOW_CALL_RATE.make_error(
            f"Every sample of {aligned.source} has {problem}, far fewer than in training. {hint} "
            "--max-absent 1 accepts any call rate."
        )
    if is_low.any():
        names = format_names(aligned.samples[is_low])
        LOW_CALL_RATE_SAMPLES.report(f"Predicted as NA, since they have {problem}: {names}.")
    return is_low


def compute_covariate_moments(data: Dataset, levels: Levels) -> Moments:
    """Return the moments of the numeric covariates in `levels`, for `check_covariate_units`."""
    return {
        name: (float(values.mean()), float(values.std()))
        for name, categories in levels.items()
        if categories is None and len(values := _get_covariate_values(data, name))
    }


def check_covariate_units(
    data: Dataset,
    moments: Moments,
    means: Mapping[str, float],
    check: Check,
    skip_check: Collection[str] = (),
    extrapolate: bool = False,
) -> None:
    """Report `check` for each covariate that has other codes or units than in training.

    `means` has the training mean of each encoded column, and so the frequency of a pooled level.
    """
    for message in _iter_covariate_problems(data, moments, means):
        check.report(message, skip_check, overridden=extrapolate)


def _iter_covariate_problems(
    data: Dataset, moments: Moments, means: Mapping[str, float]
) -> Iterator[str]:
    for name, categories in data.levels.items():
        pooled_column = f"{name}={POOLED_LEVEL}"
        if pooled_column not in data.covariate_names or means.get(pooled_column, 0) > 0.1:
            continue
        is_pooled = _get_covariate_values(data, pooled_column)
        if len(is_pooled) >= MIN_SUMMARY_COUNT and is_pooled.mean() > 0.9:
            yield (
                f"The covariate '{name}' seems to have other codes than in training, where nearly "
                f"all samples had {format_names((categories or [])[:-1])}. Rename its values, "
                "unless they are new groups."
            )
    for name, (mean, sd) in moments.items():
        values = _get_covariate_values(data, name)
        if len(values) and _has_other_units(values, mean, sd):
            yield (
                f"The covariate '{name}' seems to be in other units or codes than in training. "
                f"There its mean was {mean:.4g} and its standard deviation {sd:.4g}; here it "
                f"ranges from {values.min():.4g} to {values.max():.4g}. Convert it, unless these "
                "values are correct."
            )


def _get_covariate_values(data: Dataset, name: str) -> np.ndarray:
    values = np.asarray(data.observed_covariates())[:, data.covariate_names.index(name)]
    return values[~np.isnan(values)]


def _has_other_units(values: np.ndarray, mean: float, sd: float) -> bool:
    """Another cohort may be shifted, but another unit also scales values by a factor of two."""
    if 0 < mean < 2 and np.isclose(sd**2, mean % 1 * (1 - mean % 1)):  # coded 0/1 or 1/2
        other_codes = {0, 1} if mean > 1 else {1, 2}
        return set(values) <= other_codes and set(values) != {1}
    median = np.median(values)
    shift = abs(median - mean)
    has_many_values = len(values) >= MIN_SUMMARY_COUNT
    if abs(mean) < sd / 4:
        is_shifted = shift > MAX_SHIFT_IF_CENTRED * sd
    else:
        max_shift = MAX_SHIFT if has_many_values else MAX_SHIFT_OF_FEW_VALUES
        is_shifted = shift > max_shift * sd and not 1 / 2 < median / mean < 2
    is_wider = has_many_values and np.median(np.abs(values - median)) > MAX_SCALE_RATIO * sd / 3
    is_smaller = (
        len(set(values)) >= MIN_SUMMARY_COUNT
        and np.abs(values).max() < np.hypot(mean, sd) / MAX_SCALE_RATIO
    )
    return bool(is_shifted or is_wider or is_smaller)


def check_observed_units(
    observed: np.ndarray, predicted: np.ndarray, median_errors: np.ndarray, extrapolate: bool
) -> None:
    """Compare the errors of `observed` with the `median_errors` that the model expects."""
    if np.median(np.abs(observed - predicted) - MAX_OBSERVED_ERROR_RATIO * median_errors) > 0:
        OBSERVED_UNITS.report(
            f"The observed values have a median of {np.median(observed):.4g}, but the model "
            f"predicts about {np.median(predicted):.4g}. Check that they are the same trait, in "
            "the same units.",
            overridden=extrapolate,
        )


def check_time_range(
    times: np.ndarray,
    span: np.ndarray,
    format_time: Callable[[np.ndarray], str],
    extrapolate: bool,
) -> None:
    """Report the first of `times` that lies outside `span` by more than rounding error."""
    is_outside = np.abs(times - times.clip(*span)) > 1e-9 * np.ptp(span, axis=0)
    if is_outside.any():
        first = times[is_outside.reshape(len(times), -1).any(axis=1).argmax()]
        time, start, end = map(format_time, (first, *span))
        TIME_RANGE.report(
            f"The time {time} is outside the fitted range, {start} to {end}. With --extrapolate, "
            "curves are constant beyond that range.",
            overridden=extrapolate,
        )
