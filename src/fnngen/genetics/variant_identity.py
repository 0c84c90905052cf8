"""The identity of a variant, which every de-duplication, sort and match uses.

The functions take a variant table with the columns `chrom`, `position`, `id`, `other` and
`counted`. If it has a column `approximate`, its positions come from a map in cM or Mb.
"""

import re

import numpy as np
import pandas as pd

from fnngen.genetics.chromosomes import UNPLACED_CODE, Chromosomes

type AllelePair = tuple[str, str]  # the other and the counted allele; empty if unknown

IDENTITY_COLUMNS = ["chrom", "position", "first", "second", "id", "indel"]
INSERTION = 1
DELETION = -1
UNKNOWN_ALLELES = ("", "0", ".")  # PLINK writes 0 for an allele that no sample has
MISSING_ID = re.compile(r"(\.(_\w+)?(\.\d+)?)?")  # `.`, also with PLINK's and R's suffixes
_NUMBERED_BASES = str.maketrans("1234", "ACGT")  # PLINK's --allele1234
# A column of PLINK's .raw file: the id, the counted allele and, with `include-alt`, the other one.
_RAW_NAME = re.compile(r"(.+)_([0-4]|[B-Z]|[bdefh-su-z])(?:\(/(\w)\))?")


def identify_variants(
    variants: pd.DataFrame, chromosomes: Chromosomes | None = None, numbered_bases: bool = False
) -> pd.DataFrame:
    """Return each variant's identity, which does not depend on the allele that its file counts.

    Args:
        variants: The variant table.
        chromosomes: The naming of its chromosomes. By default, that of the table's own names.
        numbered_bases: Whether the alleles 1 to 4 stand for A, C, G and T.

    Returns:
        A table with the index of `variants`. Rows that are equal in `IDENTITY_COLUMNS` are the
        same variant, and sorting by those columns gives the genome order. `chrom` is the canonical
        name. `first` and `second` are the normalized alleles in alphabetical order. `id` is empty
        unless an allele is unknown or the position is approximate. `indel` is `INSERTION`,
        `DELETION` or, if the alleles have one length or REF is unknown, 0. The further columns
        `other` and `counted` hold the normalized alleles in the table's orientation.
    """
    chromosomes = chromosomes or Chromosomes(variants.chrom.unique().tolist())
    other, counted = _normalize_allele_columns(variants, numbered_bases).T
    needs_id = (other == "") | (counted == "") | ("approximate" in variants)
    columns = {
        "chrom": chromosomes.get_canonical_names(variants.chrom.to_numpy(object)),
        "position": variants.position,
        "first": np.minimum(other, counted),
        "second": np.maximum(other, counted),
        "id": variants.id.where(needs_id, ""),
        "other": other,
        "counted": counted,
    }
    identities = pd.DataFrame(columns, variants.index)
    return identities.assign(indel=_classify_indels(variants, identities))


def _classify_indels(variants: pd.DataFrame, identities: pd.DataFrame) -> np.ndarray:
    """Return the column `indel`.

    Where a file without REF lists the same alleles in both orders, it holds the insertion and the
    deletion, and the allele that it does not count is their REF.
    """
    other_lengths, counted_lengths = (
        np.fromiter(map(len, identities[name].to_numpy(object)), int, len(variants))
        for name in ("other", "counted")
    )
    kinds = np.sign(counted_lengths - other_lengths) * (other_lengths * counted_lengths > 0)
    if not len(rows := np.flatnonzero(kinds)):
        return kinds
    indels = variants.iloc[rows]
    refs = indels.get("ref", "")
    has_ref = ((indels.other == refs) | (indels.counted == refs)).to_numpy()
    counts_ref = np.where(has_ref, indels.counted == refs, indels.get("flipped", False))
    kinds[rows] *= np.where(counts_ref, -1, 1)
    sites = identities.iloc[rows].assign(kind=kinds[rows])
    kind_counts = sites.groupby(["chrom", "position", "first", "second"]).kind.transform("nunique")
    kinds[rows] *= has_ref | (kind_counts.to_numpy() > 1)
    return kinds


def _normalize_allele_columns(variants: pd.DataFrame, numbered_bases: bool) -> np.ndarray:
    """Return variants × (other, counted). Each distinct pair is normalized once."""
    other_codes, others = pd.factorize(variants.other.to_numpy(object))
    counted_codes, counted = pd.factorize(variants.counted.to_numpy(object))
    codes, pair_codes = pd.factorize(other_codes * len(counted) + counted_codes)
    pairs = [
        _normalize_allele_pair(
            others[code // len(counted)], counted[code % len(counted)], numbered_bases
        )
        for code in pair_codes.tolist()
    ]
    return np.array(pairs, object).reshape(-1, 2)[codes]


def _normalize_allele_pair(other: str, counted: str, numbered_bases: bool) -> AllelePair:
    """Normalize both alleles, and remove the suffix that a longer ALT of their record added."""
    first = normalize_allele(other, numbered_bases)
    second = normalize_allele(counted, numbered_bases)
    if differ_only_in_case((other, counted)):
        return other, counted
    if not (first and second) and not (other + counted).isupper() and not numbered_bases:
        return first and other, second and counted  # the unknown allele may differ only in case
    while min(len(first), len(second)) > 1 and first[-1] == second[-1] and first[-1] in "ACGT":
        first = first[:-1]
        second = second[:-1]
    return first, second


def differ_only_in_case(alleles: AllelePair) -> bool:
    """Return whether letter case is all that distinguishes two alleles, such as `D` and `d`."""
    return alleles[0] != alleles[1] and alleles[0].upper() == alleles[1].upper()


def split_raw_names(variants: pd.DataFrame) -> pd.DataFrame:
    """Return the table with ids such as `rs1_2` split into the id and the counted allele.

    The table is unchanged unless its ids could be the column names of a PLINK .raw file: every
    variant without alleles has such a suffix, and the remaining ids are unique.
    """
    lacks_alleles = ((variants.other == "") & (variants.counted == "")).to_numpy()
    matches = list(map(_RAW_NAME.fullmatch, variants.id[lacks_alleles]))
    fields = [match.groups("") for match in matches if match]
    if not fields or len(fields) < len(matches):
        return variants
    split = variants.copy()
    values = np.array(fields, object)
    if "flipped" in variants:  # a model may count the allele that its file did not
        is_flipped = variants.flipped.to_numpy(bool)[lacks_alleles]
        values[is_flipped] = values[is_flipped][:, [0, 2, 1]]
    split.loc[lacks_alleles, ["id", "counted", "other"]] = values
    return split if split.id.is_unique else variants


def normalize_allele(allele: str, numbered_bases: bool = False) -> str:
    """Return the spelling in which alleles are compared: upper case, or empty if unknown."""
    if allele in UNKNOWN_ALLELES:
        return ""
    return allele.upper().translate(_NUMBERED_BASES) if numbered_bases else allele.upper()


def trim_alleles(position: int, ref: str, alt: str) -> tuple[int, str, str]:
    """Return one ALT of a multi-allelic record without the bases that only its other ALTs need."""
    while min(len(ref), len(alt)) > 1 and ref[-1] == alt[-1]:
        ref = ref[:-1]
        alt = alt[:-1]
    while min(len(ref), len(alt)) > 1 and ref[0] == alt[0]:
        position += 1
        ref = ref[1:]
        alt = alt[1:]
    return position, ref, alt


def is_unplaced(chroms: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return a mask of the variants that PLINK's convention marks as of unknown location."""
    return (chroms == UNPLACED_CODE) | (positions <= 0)


def is_placed(variants: pd.DataFrame) -> bool:
    """Return whether all positions are in bases, and not in cM, rounded to Mb, or absent."""
    return not ((variants.chrom == "").any() or np.any(variants.get("approximate", False)))


def has_identity(variants: pd.DataFrame) -> np.ndarray:
    """Return a mask of the variants that can be found in another file, by position or by id."""
    has_chrom = (variants.chrom != "").to_numpy()
    if has_chrom.all():
        return has_chrom
    lacks_id = variants.id.map(MISSING_ID.fullmatch).notna()
    is_duplicate = variants.duplicated(["id", "other", "counted"], keep=False)
    return has_chrom | ~(lacks_id | is_duplicate).to_numpy()
