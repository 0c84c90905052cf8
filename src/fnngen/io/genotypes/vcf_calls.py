"""The GT field of VCF records, as arrays of samples × (first allele, second allele, phase)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from cyvcf2 import Variant as Record

from fnngen.errors import InputError

MISSING_ALLELE = -1
NO_ALLELE = -2  # cyvcf2's padding after a haploid call
UNSPECIFIED_ALTS = frozenset(["<NON_REF>", "<*>", "<X>"])  # a gVCF's unobserved alleles
MAX_READLESS_ALT_RATIO = 0.1  # of ALT calls to reference calls, among those with DP and GQ of 0
# A call is stored in one byte until the file is read: 0, 1, 2, missing, haploid 0, haploid 1.
_MISSING_CODE = 3
_HAPLOID_OFFSET = 4


def read_alleles(record: Record, path: Path) -> np.ndarray | None:
    """Return the record's calls, or None if it has no GT."""
    try:
        alleles = record.genotype.array()
    except Exception:  # cyvcf2 raises no narrower type
        return None
    if alleles.shape[1] == 3:
        return alleles
    if alleles.shape[1] > 3:
        raise InputError(
            f"{path} has calls of more than two alleles at {record.CHROM}:{record.start + 1}. Only "
            "haploid and diploid calls can be used."
        )
    return np.insert(alleles, 1, NO_ALLELE, axis=1)


def mask_no_calls(record: Record, fields: Sequence[str], alleles: np.ndarray) -> None:
    """Set the reference calls that have no reads and no quality to missing, in place.

    Some versions of GATK 4 write a missing call in this way. An imputed call has no reads either,
    but it has a quality, or stands beside calls of ALT that have no reads.
    """
    depths = _read_integers(record, fields, "DP" if "DP" in fields else "AD")
    if depths is None or alleles[depths[:, 0] <= 0, 0].all():  # the usual case, so it is fast
        return
    depths = depths.max(axis=1)
    calls = alleles[:, :-1]  # the last column is the phase
    has_alt = calls.max(axis=1) > 0
    candidates = (calls[:, 0] == 0) & ~has_alt & (depths <= 0)
    qualities = _read_integers(record, fields, "GQ" if "GQ" in fields else "PL")
    if qualities is None:
        return
    qualities = qualities.max(axis=1)
    is_readless_alt = has_alt & (depths == 0)
    placeholder_count = (is_readless_alt & (qualities == 0)).sum()
    if placeholder_count > MAX_READLESS_ALT_RATIO * candidates.sum():
        return  # both fields are 0 whatever the genotype, so they do not mark a missing call
    is_imputed = is_readless_alt.any()
    # `bcftools merge --missing-to-ref` leaves both fields missing, and its calls are kept.
    lacks_quality = (qualities == 0) | ((qualities < 0) & (depths == 0) & ~is_imputed)
    calls[candidates & lacks_quality] = MISSING_ALLELE


def _read_integers(record: Record, fields: Sequence[str], name: str) -> np.ndarray | None:
    """Return samples × values, negative where missing, or None if the field is not numeric."""
    values = record.format(name) if name in fields else None
    if values is None or values.dtype.kind not in "if":
        return None
    return values if values.dtype.kind == "i" else np.nan_to_num(values, nan=-1)


def isolate_alt(alleles: np.ndarray, allele_index: int) -> np.ndarray:
    """Return the calls with one ALT as 1, and every other allele as 0."""
    return np.where(alleles < 0, alleles, alleles == allele_index)


def make_reference_calls(record: Record, alleles: np.ndarray) -> np.ndarray:
    """Return the calls of an ALT that the record does not list.

    A gVCF also writes 0/0 where it has no reads, so a call with DP or GQ of 0 is missing.
    """
    calls = np.minimum(alleles, 0)
    unspecified = [index for index, alt in enumerate(record.ALT, 1) if alt in UNSPECIFIED_ALTS]
    for index in unspecified:
        calls[(alleles[:, :2] == index).any(axis=1)] = MISSING_ALLELE
    for field in {"DP", "GQ"}.intersection(record.FORMAT):
        calls[np.reshape(record.format(field), (len(calls), -1))[:, 0] == 0] = MISSING_ALLELE
    return calls


def encode_calls(batch: list[np.ndarray], path: Path) -> np.ndarray:
    """Return variants × samples of one-byte codes, for the calls of biallelic variants."""
    alleles = np.array(batch)
    if alleles.max() > 1:
        raise InputError(f"{path} calls a second ALT allele in a record that lists only one.")
    first = alleles[..., 0].astype(np.int8)
    second = alleles[..., 1].astype(np.int8)
    codes = first + second
    if second.min() == NO_ALLELE:
        np.putmask(codes, second == NO_ALLELE, first + _HAPLOID_OFFSET)
    codes[(first < 0) | (second == MISSING_ALLELE)] = _MISSING_CODE
    return codes.view(np.uint8)


def decode_calls(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the dosages, and a mask of the haploid calls if there are any."""
    haploid = codes >= _HAPLOID_OFFSET if codes.max(initial=0) >= _HAPLOID_OFFSET else None
    dosages = codes.astype(np.float32)
    dosages[codes == _MISSING_CODE] = np.nan
    if haploid is not None:
        dosages[haploid] -= _HAPLOID_OFFSET
    return dosages, haploid
