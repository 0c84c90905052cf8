"""The column names that have a role in a genotype table, and a table with its roles assigned."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from fnngen.io.tables.grid import RowBatches
from fnngen.io.tables.headers import LINE_COLUMNS, SAMPLE_COLUMNS, UNUSED_COLUMNS

SAMPLE_ID_COLUMNS = (*SAMPLE_COLUMNS, *LINE_COLUMNS)
CHROM_COLUMNS = ("chrom", "chr", "chromosome")
POSITION_COLUMNS = (
    *("pos", "position", "bp", "posbp", "positionbp"),
    *("mb", "mbp", "posmb", "positionmb"),
)
MARKER_COLUMNS = (
    *("snp", "rsid", "rs", "variant", "marker"),
    *("snpid", "variantid", "markerid", "markername"),
)
VARIANT_ID_COLUMNS = ("id", *MARKER_COLUMNS, "name")
# (counted allele, other allele). In PLINK's traw files, ALT is the one that is not counted.
ALLELE_COLUMNS = (
    *(("counted", "alt"), ("alt", "ref"), ("a1", "a0"), ("a1", "a2"), ("alleleb", "allelea")),
    *(("effectallele", "otherallele"), ("effectallele", "noneffectallele"), ("ea", "nea")),
    *(("minor", "major"), ("minorallele", "majorallele")),
)
VARIANT_ANNOTATIONS = (
    *("cm", "qual", "filter", "info", "format", "maf", "af", "r2", "gene", ""),
    *("rsq", "freq", "a1freq", "altfreq", "eaf", "callrate", "geneticdist", "geneticdistance"),
    *("alleles", "strand", "assembly", "center", "protlsid", "assaylsid", "panellsid", "panel"),
    *("qccode", *UNUSED_COLUMNS),
)
SAMPLE_ANNOTATIONS = (
    *("fid", "pat", "mat", "sex", "phenotype", ""),
    *SAMPLE_ID_COLUMNS,
    *UNUSED_COLUMNS,
)


class VariantRows(NamedTuple):
    """A table with a row for each variant.

    Attributes:
        header: The column names.
        roles: The column of each of `id`, `chrom`, `position`, `other`, `counted`, `alleles`,
            `strand` and `filter` that the table has.
        sample_columns: The columns of calls.
        batches: The rows below the header.
        has_opaque_ids: Whether ids are never parsed for a position or alleles.
        has_approximate_positions: Whether variants are identified by id despite their positions.
    """

    header: list[str]
    roles: dict[str, int]
    sample_columns: list[int]
    batches: RowBatches
    has_opaque_ids: bool = False
    has_approximate_positions: bool = False

    @classmethod
    def from_roles(cls, roles: Sequence[str], samples: Sequence[str], batches: RowBatches) -> Self:
        """Describe a converted report: a column for each of `roles`, then one for each sample."""
        header = [*roles, *samples]
        columns = {role: column for column, role in enumerate(roles)}
        return cls(header, columns, list(range(len(roles), len(header))), batches, True)
