"""The intermediate files of a genome scan. Each job writes a shard: a directory of three files."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from fnngen.association.effect import Effect
from fnngen.association.variant_names import Columns
from fnngen.data.regions import Region

ROWS_FILE = "tables.pickle"
NAME_HASHES_FILE = "names.bin"
SUMMARY_FILE = "summary.pickle"
MAX_LEADS = 6  # the chromosomes whose top variant is reported


class LeadVariant(NamedTuple):
    """A variant whose effect curve is reported."""

    statistic: float
    description: Columns  # its row of `describe_variants`
    effect: Effect

    @property
    def name(self) -> str:
        return self.description["variant"][0]

    @property
    def counted_allele(self) -> str:
        return self.description["counted"][0]


@dataclass
class ShardSummary:
    """The results of one job, other than its rows.

    Attributes:
        tested_count: The number of variants that have a test.
        unknown_sex_count: The number that were skipped because the samples' sex is unknown.
        leads: The top variant of each chromosome that may be among the `MAX_LEADS` reported.
        requested_lead: The variant that the option `variant` names.
        genes: The whole gene list.
        gene_rows: The results of the tested genes, by their index in `genes`.
    """

    tested_count: int = 0
    unknown_sex_count: int = 0
    leads: dict[str, LeadVariant] = field(default_factory=dict)
    requested_lead: LeadVariant | None = None
    genes: list[Region] = field(default_factory=list)
    gene_rows: dict[int, dict[str, object]] = field(default_factory=dict)


def write_summary(summary: ShardSummary, directory: Path) -> None:
    (directory / SUMMARY_FILE).write_bytes(pickle.dumps(summary))


def read_summary(directory: Path) -> ShardSummary:
    return pickle.loads((directory / SUMMARY_FILE).read_bytes())


def append_rows(columns: Columns, file: BinaryIO) -> None:
    """Append to `ROWS_FILE`. A text column is joined, since pickling many strings is slow."""
    joined = {
        name: "\n".join(column.tolist()) if column.dtype == object else column
        for name, column in columns.items()
    }
    # Joining is not reversible if there are no rows, or if a name contains a newline.
    newline_count = len(columns["statistic"]) - 1
    is_reversible = all(
        column.count("\n") == newline_count for column in joined.values() if isinstance(column, str)
    )
    pickle.dump(joined if is_reversible else columns, file, protocol=5)


def iter_rows(directory: Path) -> Iterator[Columns]:
    """Yield the columns of each call of `append_rows`."""
    with (directory / ROWS_FILE).open("rb") as file:
        while file.peek(1):
            yield {
                name: np.array(column.split("\n"), object) if isinstance(column, str) else column
                for name, column in pickle.load(file).items()
            }
