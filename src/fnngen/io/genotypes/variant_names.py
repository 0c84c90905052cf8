"""The positions and alleles that programs encode in variant names."""

import re
from collections.abc import Iterable, Sequence, Set

from fnngen.io.genotypes.file import VariantFields

MAX_POSITION_DIGITS = 15
_SHORT_CHROM = r"(?:chr)?(?:\d+[A-Z]?|[XYZW]|MT?)"
# The groups of each pattern are the chromosome, the position, REF and ALT.
_POSITIONAL_NAMES = [
    re.compile(pattern, re.I)
    for pattern in (
        r"([^:\s]+):(\d+)(?:[:_]([^:_/(]+)[:_/]([^:_/(]+))?",
        rf"({_SHORT_CHROM})_(\d+)(?:[:_]([^:_/(]+)[:_/]([^:_/(]+))?",
        r"(?:X(?=\d))?(\w+)[._](\d+)[._]([ACGT]+)[._]([ACGT]+)",  # R writes X17.7400123.A.G
        rf"({_SHORT_CHROM})[_-](\d+)[_-]([ACGT]+)[_-]([ACGT]+)(?:_b3[78])?",  # GTEx and gnomAD
        r"S(\d+[A-Z]?)_(\d{3,})()()",  # TASSEL
    )
]
_PLINK_RAW_NAME = re.compile(r"(?P<name>.+)_(?P<counted>[ACGT]+|0)(?:\(/(?P<other>[ACGT]+|0)\))?")
_ANY_ALLELE_NAME = re.compile(r"(?P<name>.+)_(?P<counted>[^_(]+)(?:\(/(?P<other>[^_)]+)\))?")


def parse_variant_name(name: str, default_position: int) -> VariantFields:
    """Parse a name such as `17:7400123:A:G` or PLINK's `rs123_G`. Other names are only ids."""
    for pattern in () if name.isalnum() or not name else _POSITIONAL_NAMES:
        if (match := pattern.fullmatch(name)) and len(match[2]) <= MAX_POSITION_DIGITS:
            return match[1], int(match[2]), name, match[3] or "", match[4] or ""
    if "_" in name and (match := _PLINK_RAW_NAME.fullmatch(name)):
        return _split_raw_name(match, default_position)
    return "", default_position, name, "", ""


def parse_column_names(
    header: Sequence[str], columns: Iterable[int], known_ids: Set[str]
) -> list[VariantFields]:
    """Parse the names of variants' `columns`. In PLINK's .raw, any suffix is an allele: `rs123_2`.

    `known_ids` are those of a model or a map. A name is split only as they require.
    """
    is_raw = [*header[:2]] == ["FID", "IID"] and "PHENOTYPE" in header[:6]
    absent_ids = known_ids - set(header)
    variants = []
    for column in columns:
        name = header[column]
        match = _ANY_ALLELE_NAME.fullmatch(name) if "_" in name and name not in known_ids else None
        if match and (is_raw or match["name"] in absent_ids):
            variants.append(_split_raw_name(match, column + 1))
        else:
            fields = parse_variant_name(name, column + 1)
            is_split = fields[2] != name
            variants.append(
                ("", column + 1, name, "", "") if is_split and name in known_ids else fields
            )
    return variants


def _split_raw_name(match: re.Match[str], default_position: int) -> VariantFields:
    chrom, position, variant_id, ref, alt = parse_variant_name(match["name"], default_position)
    other = match["other"] or (alt if match["counted"] == ref else ref)
    return chrom, position, variant_id, other, match["counted"]
