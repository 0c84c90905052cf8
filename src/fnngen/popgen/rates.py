"""θ and ρ for a user's own haplotypes."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fnngen.data.regions import Regions, parse_regions
from fnngen.errors import InputError
from fnngen.files import StrPath, StrPaths
from fnngen.io.genotypes.formats import detect_genotype_format
from fnngen.io.genotypes.paths import expand_genotype_paths, format_genotype_paths
from fnngen.popgen import defaults
from fnngen.popgen.estimator import RateEstimator, check_bounds
from fnngen.popgen.ms import read_ms
from fnngen.popgen.phased import MAX_UNCALLED_FRACTION, read_windows
from fnngen.popgen.samples import HaplotypeSamples
from fnngen.popgen.theory import estimate_watterson_theta
from fnngen.seeds import make_generator

logger = logging.getLogger(__name__)

MIN_SITES_FOR_SINGLETON_CHECK = 100  # with fewer, singletons may be absent by chance
MIN_SINGLETON_RATIO = 0.1  # of the observed to the expected count
UNCALLED_NOTE = f"refused: over {MAX_UNCALLED_FRACTION:.0%} of it has no calls"


def estimate_rates(
    path: StrPaths,
    region: Regions = None,
    window: int | None = None,
    *,
    samples: Sequence[str] | None = None,
    level: float = defaults.LEVEL,
    max_theta: float = defaults.MAX_RATE,
    max_rho: float = defaults.MAX_RATE,
    max_haplotypes: int = defaults.MAX_HAPLOTYPES,
    simulations: int = defaults.SIMULATIONS,
    seed: int = 1,
    advance: Callable[[int], None] = lambda count: None,
) -> pd.DataFrame:
    """Estimate the mutation rate θ = 4Nu and the recombination rate ρ = 4Nc, with intervals.

    A network is trained on neutral coalescent samples of the data's size, with each rate uniform
    from 0 to its maximum. The estimates are the medians of the posterior that it learns.

    Args:
        path: The output of `ms`, or phased VCF or BCF files: one, a list, or a `{chrom}` pattern.
        region: The part of a VCF to read, as in `read_genotypes`.
        window: The locus length in bases. By default, each region or chromosome is one locus.
        samples: The ids of one population's samples. By default, all.
        level: The nominal coverage of the intervals.
        max_theta: The largest θ to train on.
        max_rho: The largest ρ to train on.
        max_haplotypes: A larger sample is reduced to a random subset of this size.
        simulations: The number of samples to train and calibrate on.
        seed: The same seed gives the same table.
        advance: Is called with the size of each finished batch of simulations.

    Returns:
        A row for each replicate or window, with `theta` and `rho` for that whole locus and the
        bounds of their intervals. A locus outside the trained range has NaN, explained in `note`.

    Raises:
        InputError: If the data are unphased or filtered, or every locus is outside the range.

    Examples:
        >>> from pathlib import Path
        >>> from fnngen import estimate_rates
        >>> lines = ["segsites: 3", "positions: 0.1 0.3 0.9", *["100", "011", "000"] * 4]
        >>> _ = Path("locus.ms").write_text("\\n".join(lines))
        >>> rates = estimate_rates("locus.ms", max_theta=10, max_rho=10, simulations=1000)
        >>> rates[["haplotypes", "sites"]].to_numpy().tolist()
        [[12, 3]]
        >>> bool(rates.theta_low[0] < rates.theta[0] < rates.theta_high[0])
        True
    """
    check_bounds(level=level, max_haplotypes=max_haplotypes)
    loci, data = read_haplotypes(path, region, window, samples)
    path = format_genotype_paths(path)
    is_uncalled = np.array([False])
    if "uncalled" in loci:
        is_uncalled = loci.pop("uncalled") > MAX_UNCALLED_FRACTION
    if is_uncalled.all():
        raise InputError(
            f"Every locus of {Path(path).name} is {UNCALLED_NOTE}, which would bias θ downwards. "
            "Select the called regions with --region, or use shorter windows (--window)."
        )
    _check_singletons(data, path)
    if data.haplotype_count > max_haplotypes:
        logger.info("Using a random %d of the %d haplotypes.", max_haplotypes, data.haplotype_count)
        order = make_generator(seed, "haplotypes").permutation(data.haplotype_count)
        data = data.take_haplotypes(order[:max_haplotypes])
    estimator = RateEstimator(data.haplotype_count, max_theta, max_rho, simulations, seed, "cpu")
    logger.info(
        "Model: a neutral locus in one randomly mating population of constant size, with infinite "
        "sites and uniform recombination.\nTrained for %d haplotypes, with θ uniform from 0 to %g "
        "and ρ from 0 to %g. Intervals are %g%%.",
        data.haplotype_count,
        max_theta,
        max_rho,
        100 * level,
    )
    if data.site_counts.min() > estimator.max_sites:  # this check needs no training
        raise _make_out_of_range_error(path, estimator.too_many_sites_note)
    estimates = estimator.fit(advance).estimate_intervals(data, level)
    if is_uncalled.any():
        estimates.loc[is_uncalled] = [*[np.nan] * (estimates.shape[1] - 1), UNCALLED_NOTE]
    refusal_notes = estimates.note[estimates.theta.isna()]
    if len(refusal_notes) == len(data):
        raise _make_out_of_range_error(path, refusal_notes.mode()[0])
    for note, count in refusal_notes.value_counts().items():
        logger.warning("%d of %d loci %s.", count, len(data), note)
    return loci.assign(haplotypes=data.haplotype_count, sites=data.site_counts).join(estimates)


def read_haplotypes(
    path: StrPaths,
    region: Regions = None,
    window: int | None = None,
    samples: Sequence[str] | None = None,
) -> tuple[pd.DataFrame, HaplotypeSamples]:
    """Read a table that identifies the loci, and their haplotypes."""
    (file, _), *other_paths = expand_genotype_paths(path)
    if detect_genotype_format(file) != "table":
        return read_windows(path, parse_regions(region), window, samples)
    if other_paths:
        raise InputError(f"The output of `ms` is one file, but {file} is given with others.")
    data = read_ms(file)
    if region or window is not None or samples:
        raise InputError("--region, --window and --samples apply to a VCF, not to `ms` output.")
    return pd.DataFrame({"replicate": np.arange(len(data)) + 1}), data


def _check_singletons(data: HaplotypeSamples, path: StrPath) -> None:
    """Reject frequency-filtered data.

    The whole file is tested, since one filtered window resembles a window with a low θ.
    """
    allele_counts = data.alleles.sum(axis=1)
    site_count = len(allele_counts)
    if site_count < MIN_SITES_FOR_SINGLETON_CHECK:
        return
    singleton_count = np.isin(allele_counts, (1, data.haplotype_count - 1)).sum()
    # The expected number of singletons is θ (Fu and Li 1993).
    expected_count = estimate_watterson_theta(site_count, data.haplotype_count)
    # Below 10 haplotypes the count varies too much, so only a count of 0 is rejected.
    threshold = MIN_SINGLETON_RATIO * expected_count if data.haplotype_count >= 10 else 0
    if singleton_count <= threshold:
        raise InputError(
            f"{singleton_count:,} of the {site_count:,} variable sites in {path} are singletons, "
            f"where about {expected_count:,.0f} are expected, which would bias θ downwards. The "
            "model needs every SNP: no frequency filter, and no genotyping array."
        )


def _make_out_of_range_error(path: StrPath, note: str) -> InputError:
    return InputError(
        f"Every locus of {Path(path).name} is {note}. Use shorter windows (--window), or widen "
        "the range (--max-theta, --max-rho)."
    )
