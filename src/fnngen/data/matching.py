"""Matching the variants of two files, and deciding whether both count the same allele.

Allele names decide wherever they can. Allele frequencies decide only where names cannot, and only
if they are decisive. A variant that neither can orient has no match.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from fnngen.data.variants import get_flipped_mask
from fnngen.genetics.chromosomes import Chromosomes
from fnngen.genetics.variant_identity import (
    MISSING_ID,
    UNKNOWN_ALLELES,
    AllelePair,
    differ_only_in_case,
    has_identity,
    identify_variants,
    is_placed,
    normalize_allele,
    split_raw_names,
)

DECISIVE_LOG_ODDS = np.log(100)  # at which frequencies determine a variant's orientation
MAX_MAF = 0.42  # above it, frequencies never decide
MIN_FST = 0.005  # assumed between any two cohorts
DEGREES_OF_FREEDOM = 4  # of the t distribution of frequency differences
CHI2_MEDIAN = 0.455
MAX_DISCORDANT_FRACTION = 0.02  # of variants that may disagree with the others by chance
_COMPLEMENT = {"A": "T", "C": "G", "G": "C", "T": "A", "": ""}
_ARBITRARY_CODES = ({"1", "2"}, {"A", "B"})


class _NameMatches(NamedTuple):
    """For each requested variant, what positions, ids and allele names show.

    Attributes:
        rows: Its row of the available variants, or −1.
        same_strand_swap: 1 if the alleles are swapped there, 0 if not, and NaN if they differ.
        other_strand_swap: The same, after complementing the available alleles.
        unnamed: Whether either file lacks the names of its alleles.
        unverified_indel: Whether, for lack of a REF, an insertion may have matched a deletion.
    """

    rows: np.ndarray
    same_strand_swap: np.ndarray
    other_strand_swap: np.ndarray
    unnamed: np.ndarray
    unverified_indel: np.ndarray


class UnnamedAlleles(NamedTuple):
    """What frequencies show about the matched variants whose alleles a file does not name.

    Attributes:
        log_odds: For each, the log odds that the two files count different alleles.
        decisive: Whether those odds decide.
        named_in_one: Whether the other file names the alleles of any of them.
    """

    log_odds: np.ndarray
    decisive: np.ndarray
    named_in_one: bool


type _Record = tuple[int, str, AllelePair, int]  # the row, id, alleles and kind of indel


def match_variants(
    requested: pd.DataFrame, available: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """Return each requested variant's row of `available` or −1, and whether alleles are swapped.

    Variants match by position and alleles or, if either table has no exact positions, by id. The
    columns `mean` and `calls` give the frequencies; without them, only names are used.
    """
    rows, swapped, _ = _match_and_orient(requested, available)
    return rows, swapped


def assess_unnamed_alleles(
    requested: pd.DataFrame, available: pd.DataFrame
) -> UnnamedAlleles | None:
    """Return the evidence on the orientation that `match_variants` assumes, if it assumes any."""
    return _match_and_orient(requested, available)[2]


def _match_and_orient(
    requested: pd.DataFrame, available: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray, UnnamedAlleles | None]:
    requested, available = _resolve_raw_names(requested, available)
    rows, same_strand_swap, other_strand_swap, unnamed, unverified_indel = _match_by_name(
        requested, available
    )
    found = rows >= 0
    if not found.any():
        return rows, np.zeros(len(rows), bool), None
    named_in_one = unnamed & (lacks_alleles(requested) != lacks_alleles(available)[rows])
    if named_in_one.sum() < found.sum() / 2:  # exceptions in a file that names its alleles
        unnamed &= ~named_in_one
    # Names determine neither an A/T or C/G variant's strand, nor the meaning of codes like 1 and 2.
    palindromic = same_strand_swap + other_strand_swap == 1
    coded = found & ~unnamed & np.isnan(same_strand_swap) & np.isnan(other_strand_swap)
    certain = found & ~(palindromic | coded | unnamed | unverified_indel)
    swapped = np.where(np.isnan(same_strand_swap), other_strand_swap, same_strand_swap) == 1
    # A file without allele names is assumed to count the allele that the first file counted.
    file_swap = get_flipped_mask(requested) ^ get_flipped_mask(available)[rows]
    swapped[unnamed] = file_swap[unnamed]

    log_odds, decisive = _compute_swap_log_odds(requested, available, rows, swapped, certain)
    contradicted = decisive & ((log_odds > 0) != swapped)
    evidence = None
    if unnamed.any():
        evidence = UnnamedAlleles(
            np.where(swapped, -log_odds, log_odds)[unnamed],
            decisive[unnamed],
            bool(named_in_one[unnamed].any()),
        )

    strand_known = certain & np.isnan(same_strand_swap + other_strand_swap)
    mixed_strands = exceeds_chance(np.isnan(same_strand_swap), strand_known)
    mixed_strands |= exceeds_chance(contradicted, palindromic & decisive)
    by_frequency = coded | (palindromic & mixed_strands)
    swapped[by_frequency] = log_odds[by_frequency] > 0
    unresolved = np.where(by_frequency, ~decisive, contradicted & ~certain)
    return np.where(unresolved, -1, rows), swapped & found & ~unresolved, evidence


def _resolve_raw_names(
    requested: pd.DataFrame, available: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read `rs1_2` as the allele 2 of rs1, only if more ids then match: it may be an id itself."""
    if is_placed(requested) and is_placed(available):
        return requested, available
    readings = product(*((table, split_raw_names(table)) for table in (requested, available)))
    return max(readings, key=lambda tables: len(set(tables[0].id) & set(tables[1].id)))


def _match_by_name(requested: pd.DataFrame, available: pd.DataFrame) -> _NameMatches:
    by_position = is_placed(requested) and is_placed(available)
    chromosomes = Chromosomes(requested.chrom.unique().tolist()).combine(
        Chromosomes(available.chrom.unique().tolist())
    )
    allele_sets = [
        set(map(normalize_allele, {*table.other.unique(), *table.counted.unique()})) - {""}
        for table in (requested, available)
    ]
    numbered = any(alleles <= set("1234") and alleles & set("34") for alleles in allele_sets)
    coded = not numbered and any(
        first <= codes and first - {"A"} and not second <= codes
        for first, second in (allele_sets, allele_sets[::-1])
        for codes in _ARBITRARY_CODES
    )

    candidates = defaultdict(list)
    for key, record in _iter_records(available, chromosomes, by_position, numbered):
        candidates[key].append(record)
    rows = np.full(len(requested), -1)
    unnamed = np.zeros(len(requested), bool)
    unverified_indel = np.zeros(len(requested), bool)
    swaps = np.full((len(requested), 2), np.nan)
    file_swaps = get_flipped_mask(requested).tolist(), get_flipped_mask(available).tolist()
    indel_claims = defaultdict(list)
    for key, (index, variant_id, alleles, indel) in _iter_records(
        requested, chromosomes, by_position, numbered
    ):
        matches = []
        for row, candidate_id, candidate_alleles, candidate_indel in candidates.get(key, ()):
            if indel * candidate_indel < 0:  # an insertion and a deletion
                continue
            is_opaque = coded or not any(alleles) or not any(candidate_alleles)
            swap = (None, None) if is_opaque else _compare_strands(alleles, candidate_alleles)
            if is_opaque or swap != (None, None):
                # Known alleles on the same strand are the best evidence, and an equal id is next.
                # Without REF, the files' allele order separates an insertion from a deletion.
                is_unverified = len(alleles[0]) != len(alleles[1]) and not indel * candidate_indel
                is_reordered = is_unverified and swap[0] == (
                    file_swaps[0][index] == file_swaps[1][row]
                )
                rank = (swap[0] is None, not all(candidate_alleles), candidate_id != variant_id)
                is_doubtful = is_reordered or (is_unverified and len(candidates[key]) > 1)
                matches.append(((*rank, is_reordered), row, swap, is_doubtful and all(alleles)))
        if not matches:
            continue
        (best_rank, best_row, best_swap, is_doubtful), *others = sorted(matches)
        alleles_match = best_swap != (None, None)
        if alleles_match or not others or others[0][0] != best_rank:
            rows[index] = best_row
            swaps[index] = best_swap
            unnamed[index] = not alleles_match and not (coded and any(alleles))
            unverified_indel[index] = is_doubtful
            if all(alleles) and len(alleles[0]) != len(alleles[1]):
                indel_claims[best_row].append((best_rank, index))
    for claims in indel_claims.values():  # one record cannot be both an insertion and a deletion
        rows[[index for rank, index in claims if rank > min(claims)[0]]] = -1
    return _NameMatches(rows, swaps[:, 0], swaps[:, 1], unnamed & (rows >= 0), unverified_indel)


def _iter_records(
    variants: pd.DataFrame, chromosomes: Chromosomes, by_position: bool, numbered_bases: bool
) -> Iterator[tuple[Hashable, _Record]]:
    """Yield the lookup key and the normalized record of each variant with an identity."""
    table = identify_variants(variants, chromosomes, numbered_bases).assign(
        chrom=chromosomes.get_sequence_names(variants.chrom.to_numpy(object)), id=variants.id
    )
    table["indel"] *= variants.get("ref", "") != ""  # a presumed REF excludes no match
    fields = table[["chrom", "position", "id", "other", "counted", "indel"]].to_numpy(object)
    del table  # a generator keeps its locals in memory
    rows = range(len(variants)) if by_position else np.flatnonzero(has_identity(variants)).tolist()
    pairs: dict[AllelePair, AllelePair] = {}  # variants with equal alleles share one tuple
    for row in rows:
        chrom, position, variant_id, other, counted, indel = fields[row].tolist()
        key = (chrom, position) if by_position or MISSING_ID.fullmatch(variant_id) else variant_id
        yield key, (row, variant_id, pairs.setdefault((other, counted), (other, counted)), indel)


@lru_cache(maxsize=1024)
def _compare_strands(first: AllelePair, second: AllelePair) -> tuple[bool | None, bool | None]:
    """Return `_is_swapped` for `second` as it is, and for its complement."""
    if any(map(differ_only_in_case, (first, second))):
        return _is_swapped(first, second), None
    # Two .raw files name only the allele that each counts, such as `D` in one and `d` in the other.
    known = ("".join(first), "".join(second))
    if len(known[0]) == 1 and differ_only_in_case(known):
        swap = _is_swapped(first, second)
        # `a` may also be the base `A`, which is as ambiguous as the strand of an A/T variant.
        return (not swap, swap) if known[0].upper() in _COMPLEMENT else (swap, None)
    first = (first[0].upper(), first[1].upper())
    second = (second[0].upper(), second[1].upper())
    if not {*first, *second} <= _COMPLEMENT.keys():
        return _is_swapped(first, second), None
    complement = (_COMPLEMENT[second[0]], _COMPLEMENT[second[1]])
    return _is_swapped(first, second), _is_swapped(first, complement)


def _is_swapped(first: AllelePair, second: AllelePair) -> bool | None:
    """Return whether two pairs are the same alleles in reverse order, or None if they differ."""
    shared = {allele for allele in first if allele} & set(second)
    for swap in (False, True):
        pairs = list(zip(first, second[::-1] if swap else second, strict=True))
        is_compatible = all(left == right or not left or not right for left, right in pairs)
        if is_compatible and (not shared or any(left == right != "" for left, right in pairs)):
            return swap
    return None


def _compute_swap_log_odds(
    requested: pd.DataFrame,
    available: pd.DataFrame,
    rows: np.ndarray,
    swapped: np.ndarray,
    certain: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the log odds from frequencies that the alleles are swapped, and where they decide.

    On the scale arcsin √frequency, drift and sampling have the same variance at every variant:
    Fst / 4 and, for n inbred samples, 1 / 4n. The variance is estimated from the variants.
    """
    if "mean" not in requested or "mean" not in available:
        return np.zeros(len(rows)), np.zeros(len(rows), bool)
    available_means = np.where(rows >= 0, available["mean"].to_numpy(float)[rows], np.nan)
    frequencies = np.clip([requested["mean"].to_numpy(float) / 2, available_means / 2], 0, 1)
    requested_angles, available_angles = np.arcsin(np.sqrt(frequencies))
    same_errors = (requested_angles - available_angles) ** 2
    swapped_errors = (np.pi / 2 - requested_angles - available_angles) ** 2
    observed = ~np.isnan(same_errors)
    if not observed.any():
        return np.zeros(len(rows)), observed
    assumed_errors = np.where(swapped, swapped_errors, same_errors)[observed]
    reversed_errors = np.where(swapped, same_errors, swapped_errors)[observed]
    variance = max(
        np.minimum(assumed_errors, reversed_errors).mean(),  # biased low if many variants cross 0.5
        min(np.median(assumed_errors), np.median(reversed_errors)) / CHI2_MEDIAN,
        assumed_errors[certain[observed]].sum() / max(1, certain[observed].sum()),
    )
    call_counts = available.calls.to_numpy()[rows].clip(1) if "calls" in available else np.inf
    scale = DEGREES_OF_FREEDOM * np.maximum(variance, (MIN_FST + 1 / call_counts) / 4)
    log_ratio = np.log((scale + same_errors) / (scale + swapped_errors))
    log_odds = np.nan_to_num((DEGREES_OF_FREEDOM + 1) / 2 * log_ratio)
    is_informative = np.minimum(frequencies, 1 - frequencies).max(axis=0) <= MAX_MAF
    return log_odds, is_informative & (np.abs(log_odds) > DECISIVE_LOG_ODDS)


def exceeds_chance(discordant: np.ndarray, eligible: np.ndarray) -> bool:
    """Return whether more of the `eligible` variants are `discordant` than chance explains."""
    return bool((discordant & eligible).sum() > MAX_DISCORDANT_FRACTION * eligible.sum())


def lacks_alleles(variants: pd.DataFrame) -> np.ndarray:
    """Return a mask of the variants of which neither allele is named."""
    return variants[["other", "counted"]].isin(UNKNOWN_ALLELES).all(axis=1).to_numpy()
