"""Plausibility checks of genotype files, and of the LD blocks that go with them."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from scipy.special import gammainc

from fnngen.data.dataset import Dataset
from fnngen.errors import format_names
from fnngen.genetics.dosage_ploidy import HaploidEvidence
from fnngen.genetics.ploidy import DOSAGE_TOLERANCE
from fnngen.validation.policy import Check, Severity

MERGED_SAMPLES = Check(
    "merged-samples", Severity.REFUSE, "A merge of single-sample files wrote ./. for every 0/0."
)
BED_PADDING = Check(
    "bed-padding", Severity.REFUSE, "A .bed holds calls of more samples than its .fam lists."
)
DOSAGE_RANGE = Check("dosage-range", Severity.REFUSE, "A VCF has a DS outside 0 to 2.")
DOSAGE_PLOIDY = Check(
    "dosage-ploidy", Severity.REFUSE, "A VCF without GT seems to have haploid dosages on X or Z."
)
HAPLOID_DOSAGES = Check(
    "haploid-dosages", Severity.INFORM, "The dosages on X or Z show which samples are haploid."
)
GENOTYPE_HEADER = Check(
    "genotype-header", Severity.REFUSE, "The first row of a genotype table looks like a variant."
)
POSITION_UNIT = Check(
    "position-unit", Severity.REFUSE, "Positions such as 3.067 may be in megabases or in bases."
)
PARTIAL_MAP = Check(
    "partial-map", Severity.REFUSE, "Only some variants of a genotype table have a position."
)
BLOCK_BOUNDS = Check(
    "block-bounds", Severity.REFUSE, "No LD block starts or ends at one of the variants."
)
NEGATIVE_CALL = Check(
    "negative-call", Severity.REFUSE, "A table has −1, but is not coded −1, 0, 1.", "--missing"
)
NO_MAP = Check("no-map", Severity.WARN, "A genotype file gives no chromosomes and positions.")
ANNOTATION_COLUMNS = Check(
    "annotation-columns", Severity.WARN, "Columns of a genotype table hold no calls."
)
CENTRED_CALLS = Check("centred-calls", Severity.INFORM, "A genotype table is coded −1, 0, 1.")
MEGABASE_POSITIONS = Check(
    "megabase-positions", Severity.INFORM, "A PLINK variant list has positions with decimals."
)
INBRED_LINES = Check(
    "inbred-lines", Severity.INFORM, "Samples that are read as haplotypes are inbred lines."
)

MAX_SAMPLED_CALLS = 2**15  # that are searched for the pattern of a merge
MIN_INBREEDING_SNPS = 10  # to distinguish inbred lines from outbred samples


def check_not_merged(data: Dataset, skip_check: Collection[str]) -> None:
    """A single-sample file lists only that sample's variants, so a merge has `./.` for `0/0`."""
    dosages = data.genotypes[:, :: 1 + data.genotypes.size // MAX_SAMPLED_CALLS]
    call_count = np.count_nonzero(~np.isnan(dosages))
    if data.cross or len(data) < 2 or call_count < 50 or call_count > 0.8 * dosages.size:
        return
    hom_other, heterozygous, hom_counted = (
        np.count_nonzero(np.abs(dosages - copies) < 0.5) / call_count for copies in range(3)
    )
    if "ref" in data.variants and (data.variants.ref != "").any():
        is_merged = hom_other < 0.01
    else:  # either allele may be REF, so an excess of heterozygotes is required too
        is_merged = min(hom_other, hom_counted) < 0.01 and heterozygous > 0.6
    if is_merged:
        MERGED_SAMPLES.report(
            f"{1 - call_count / dosages.size:.0%} of the calls in {data.source} are missing, and "
            "under 1% of the others are homozygous for the reference. Single-sample files were "
            "probably merged, which writes ./. for every 0/0. Call the samples jointly, or merge "
            "them with `bcftools merge --missing-to-ref`.",
            skip_check,
        )


def check_bed_padding(
    paddings: Collection[int], sample_count: int, bed: str, fam: str, skip_check: Collection[str]
) -> None:
    """Four samples share a byte, so a .fam that lacks a line may still fit the size of the .bed.

    `paddings` are the unused bits of each variant's last byte. If they vary, they hold calls.
    """
    if len(set(paddings)) > 1:
        BED_PADDING.report(
            f"{bed} holds the calls of more samples than the {sample_count:,} that {fam} lists. "
            "That file has probably lost a line, which assigns calls to the wrong ids.",
            skip_check,
        )


def check_dosage_range(
    dosages: np.ndarray, variants: Sequence[tuple], source: str, skip_check: Collection[str]
) -> None:
    """Restrict variants × samples to the range 0 to 2, in place.

    A small excess is clipped. If the check is skipped, other outliers become missing.
    """
    excesses = np.fmax(-np.fmin.reduce(dosages, axis=1), np.fmax.reduce(dosages, axis=1) - 2)
    if (is_invalid := excesses > DOSAGE_TOLERANCE).any():
        chrom, position, *_ = variants[is_invalid.argmax()]
        DOSAGE_RANGE.report(f"{source} has a DS outside 0 to 2 at {chrom}:{position}.", skip_check)
        dosages[np.abs(dosages - 1) > 1 + DOSAGE_TOLERANCE] = np.nan
    dosages[excesses > 0] = dosages[excesses > 0].clip(0, 2)


def report_haploid_dosages(
    evidence: HaploidEvidence, chrom: str, source: str, skip_check: Collection[str]
) -> None:
    """Refuse dosages without GT that may be haploid, unless they show in which samples they are."""
    finding = (
        f"{source}: {evidence.samples.sum():,} of {len(evidence.samples):,} samples have no dosage "
        f"above 1 on chromosome {chrom}"
    )
    if evidence.is_decisive:
        HAPLOID_DOSAGES.report(f"{finding}, and are read as haploid.")
    else:
        DOSAGE_PLOIDY.report(
            f"{finding}. They are probably haploid, with dosages from 0 to 1, but the file has no "
            "GT to show each sample's ploidy. Keep GT beside DS, or write haploid dosages from 0 "
            "to 2.",
            skip_check,
        )


def check_header_row(cells: Sequence[str], source: str, skip_check: Collection[str]) -> None:
    """Refuse a table whose first row is a variant's record, and so names no samples."""
    has_dosages = all(re.fullmatch(r"[012](\.\d*)?|NA", cell) for cell in cells[3:])
    has_alleles = re.fullmatch("[ACGTXY]+ [ACGTXY]+", " ".join(cells[1:3]).upper())
    if re.match(r"\w+ \d+ (\S+ )?[ACGT]+ [ACGT,]+ (\S+=)?[\d.]", " ".join(cells[:6])):
        GENOTYPE_HEADER.report(
            f"{source} has no header. Add a first row: chrom, pos, ref, alt and so on, and then "
            "the sample ids. `bcftools query` writes one if it is given -H.",
            skip_check,
        )
    elif cells[3:] and has_dosages and has_alleles:
        GENOTYPE_HEADER.report(
            f"{source} is in BIMBAM's format, which does not name its samples. Add a first row: "
            "marker, A1, A2, and then the sample ids in the file's order.",
            skip_check,
        )


def has_ambiguous_unit(grouped: pd.Series, source: str, skip_check: Collection[str]) -> bool:
    """Check positions that could have thousands separators, in a column that names no unit.

    Return True, for megabases, only if they are ambiguous and the check is skipped.
    """
    is_ambiguous = bool(grouped.str.fullmatch(r"\d+\.\d{3}").all())
    if is_ambiguous:
        POSITION_UNIT.report(
            f"{source}: the position '{grouped.iloc[0]}' could be in megabases, or contain a "
            "thousands separator. Name the column `pos (Mb)` or `pos (bp)`.",
            skip_check,
        )
    return is_ambiguous


def check_partial_map(unplaced: pd.DataFrame, source: str, skip_check: Collection[str]) -> None:
    """Check the columns without a position, in a table whose other variants have one.

    PLINK's .raw may name some variants by position and others by rs number. A column with neither
    an rs number nor an allele is probably not a variant.
    """
    names = unplaced.id[(unplaced.counted == "") & ~unplaced.id.str.match(r"rs\d")]
    if len(names):
        PARTIAL_MAP.report(
            f"{source} gives the chromosome and position of some variants, but not of "
            f"{format_names(names)}. Remove what is not a variant, and name the others like "
            "17:7400123:A:G.",
            skip_check,
        )


def check_block_bounds(
    bound_count: int, variant_count: int, source: str, skip_check: Collection[str]
) -> None:
    """PLINK's blocks start and end at variants; `bound_count` variants lie at such a bound."""
    if not bound_count:
        BLOCK_BOUNDS.report(
            f"No block of {source} starts or ends at one of the {variant_count:,} variants. "
            "Check that it was made from these genotypes, on the same genome build.",
            skip_check,
        )


def is_centred_coding(
    values: np.ndarray, has_two: bool, is_declared_missing: bool, location: str, source: str
) -> bool:
    """Return whether −1 in samples × variants is a homozygote, and not a missing call.

    If it is, 0 is the heterozygote, which makes up at most half of a variant's calls.

    Args:
        values: The numbers in the table, some of which are negative.
        has_two: Whether any call in the table is above 1.
        is_declared_missing: Whether `--missing` lists −1.
        location: The first negative cell, for the message.
        source: The table, for the message.
    """
    call_counts = np.maximum((~np.isnan(values)).sum(axis=0), 1)
    has_excess_zeros = (values == 0).sum(axis=0) > call_counts / 2 + 1.5 * np.sqrt(call_counts)
    is_centred = not has_two and has_excess_zeros.sum() <= 0.2 * len(has_excess_zeros)
    if is_declared_missing:
        is_centred = is_centred and (values == -1).sum() > call_counts.sum() / 4
    elif not is_centred:
        raise NEGATIVE_CALL.make_error(
            f"{location} is not a dosage, and the table is not coded −1, 0, 1. If it stands for a "
            "missing call, pass --missing=genotypes:-1."
        )
    if is_centred:
        CENTRED_CALLS.report(f"{source}: calls of −1, 0 and 1 are read as 0, 1 and 2.")
    return bool(is_centred)


def is_inbred(heterozygous_count: int, expected: float, snp_count: int, sample_count: int) -> bool:
    """Return whether heterozygous calls are significantly fewer than half the `expected` number.

    Without recombination, each sample's ratio of observed to expected is exponential, as is the
    coalescence time of its two haplotypes. The sum over samples is then gamma-distributed.
    """
    if snp_count < MIN_INBREEDING_SNPS:
        return False
    ratio = heterozygous_count / expected
    return bool(ratio < 0.5 and gammainc(sample_count, sample_count * ratio) < 1e-4)


def report_no_map(source: str) -> None:
    NO_MAP.report(
        f"{source} does not give chromosomes and positions, so its variants are treated as "
        "adjacent in one gene, in the file's order."
    )
