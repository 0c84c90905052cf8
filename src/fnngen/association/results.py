"""The results of a genome scan, merged from its shards in bounded memory."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import chdtri

from fnngen.association import sex
from fnngen.association.score import p_values
from fnngen.association.score.genes import GENE_TESTS
from fnngen.association.shards import (
    MAX_LEADS,
    NAME_HASHES_FILE,
    LeadVariant,
    iter_rows,
    read_summary,
)
from fnngen.association.variant_names import (
    disambiguate_names,
    find_duplicates_in_files,
    match_name,
)
from fnngen.errors import InputError, format_names
from fnngen.genetics.chromosomes import ChromosomeKind, Chromosomes
from fnngen.genetics.marker_kinship import MAX_GENE_SPAN, MIN_MARKER_COUNT

logger = logging.getLogger(__name__)

# A variant is plotted with the probability min(1, PLOT_DENSITY / (p × the number of tests)).
PLOT_DENSITY = 4000
# The histogram of −log₁₀ p.
BINS_PER_UNIT = 1000
MAX_STATISTIC = 330


class GenomeResults:
    """The merged shards that `scan_genome` wrote.

    `iter_variant_tables` fills `plotted_variants` and `histogram`, so exhaust it before using
    those or `inflation`.

    Attributes:
        tested_count: The number of variants that have a test.
        leads: The top variant of each of the chromosomes with the largest statistics.
        selected_lead: The requested variant, or else the top one.
        plotted_variants: All variants with small p-values, and a sample of the others.
        histogram: The counts of −log₁₀ p, in bins of width 1 / `BINS_PER_UNIT`.
    """

    def __init__(
        self, shard_directories: Sequence[Path], requested_variant: str | None = None
    ) -> None:
        self._directories = shard_directories
        self._summaries = [read_summary(directory) for directory in shard_directories]
        self.tested_count = sum(summary.tested_count for summary in self._summaries)
        if skipped_count := sum(summary.unknown_sex_count for summary in self._summaries):
            if not self.tested_count:
                raise InputError(sex.UNKNOWN_SEX_MESSAGE)
            logger.warning("Skipped %s variants. %s", f"{skipped_count:,}", sex.UNKNOWN_SEX_MESSAGE)
        if not self.tested_count:
            raise InputError("Every variant is constant, or determined by the covariates.")
        self._duplicate_hashes = find_duplicates_in_files(
            [directory / NAME_HASHES_FILE for directory in shard_directories]
        )
        leads = chain.from_iterable(summary.leads.values() for summary in self._summaries)
        top_leads = sorted(leads, key=lambda lead: -lead.statistic)[:MAX_LEADS]
        self.leads = [self._disambiguate_lead(lead) for lead in top_leads]
        self.selected_lead = self.leads[0]
        if requested_variant is not None:
            self.selected_lead = self._find_requested_lead(requested_variant)
        self.plotted_variants = pd.DataFrame()
        self.histogram = np.zeros(BINS_PER_UNIT * MAX_STATISTIC, int)

    @property
    def site_p(self) -> float:
        p = p_values.exponentiate_log_p(np.array(-self.leads[0].statistic * p_values.LOG_10))
        return float(p_values.adjust_sidak(p, self.tested_count))

    @property
    def inflation(self) -> float | None:
        """The genomic inflation factor: the χ² of the median p-value, over that of p = 0.5.

        It is None for few variants, and for one short region, where one effect can raise them all.
        """
        if self.tested_count < MIN_MARKER_COUNT or self._is_one_short_region():
            return None
        cumulative_counts = np.cumsum(self.histogram)
        median_bin = np.searchsorted(cumulative_counts, cumulative_counts[-1] / 2)
        median = (median_bin + 0.5) / BINS_PER_UNIT
        return float(chdtri(1, 10.0 ** -min(median, 300)) / chdtri(1, 0.5))

    def format_summary(self) -> str:
        top = f"top variant {self.leads[0].name}, site p = {self.site_p:.2g}"
        inflation = "" if self.inflation is None else f", inflation {self.inflation:.2f}"
        return f"score: {top}; {self.tested_count:,} variants tested{inflation}."

    def list_reported_leads(self) -> list[LeadVariant]:
        """Return `selected_lead`, followed by the other `leads`."""
        others = [lead for lead in self.leads if lead.name != self.selected_lead.name]
        return [self.selected_lead, *others]

    def iter_variant_tables(self) -> Iterator[pd.DataFrame]:
        """Yield the table of variants, one batch at a time."""
        plotted_columns = ("chrom", "position", "statistic")
        plotted_batches = []
        for stored_columns in chain.from_iterable(map(iter_rows, self._directories)):
            columns = disambiguate_names(stored_columns, self._duplicate_hashes)
            statistics = columns["statistic"]
            p = p_values.exponentiate_log_p(-statistics * p_values.LOG_10)
            bins = (statistics[~np.isnan(p)] * BINS_PER_UNIT).astype(int)
            np.add.at(self.histogram, bins.clip(0, len(self.histogram) - 1), 1)
            # The trailing digits serve as a uniform variate that does not depend on the sharding.
            is_plotted = statistics * 1e4 % 1 * p * self.tested_count < PLOT_DENSITY
            plotted_batches.append([columns[name][is_plotted] for name in plotted_columns])
            table: dict[str, object] = {}
            for name, values in columns.items():
                # With an explicit dtype, pandas does not inspect each cell to infer one.
                is_text = values.dtype == object
                table[name] = pd.Series(values, dtype=object, copy=False) if is_text else values
                if name == "statistic":
                    table |= {"p": p, "p_site": p_values.adjust_sidak(p, self.tested_count)}
            yield pd.DataFrame(table, copy=False)
        merged = map(np.concatenate, zip(*plotted_batches, strict=True))
        self.plotted_variants = pd.DataFrame(dict(zip(plotted_columns, merged, strict=True)))

    def make_gene_table(self) -> pd.DataFrame:
        rows = {
            index: row for summary in self._summaries for index, row in summary.gene_rows.items()
        }
        if not rows:
            raise InputError(
                "No gene in --genes contains a tested variant. Check that the list and the "
                "genotypes use the same genome build and chromosome names."
            )
        genes = self._summaries[0].genes
        untested = [gene.name or str(gene) for index, gene in enumerate(genes) if index not in rows]
        if untested:
            logger.warning(
                "%s genes contain no tested variant, and have no row: %s.",
                f"{len(untested):,} of the {len(genes):,}",
                format_names(untested),
            )
        columns = ["gene", "chrom", "start", "end", "variants", "p", "p_site"]
        columns += [*(f"p_{name}" for name in GENE_TESTS), "p_best_variant"]
        table = pd.DataFrame([rows[index] for index in sorted(rows)]).reindex(columns=columns)
        return table.assign(p_site=p_values.adjust_sidak(table.p, table.p.count()))

    def _is_one_short_region(self) -> bool:
        chroms = self.plotted_variants.chrom.unique().tolist()
        return (
            len(chroms) == 1
            and np.ptp(self.plotted_variants.position) <= MAX_GENE_SPAN
            and Chromosomes(chroms).get_kind(chroms[0]) is not ChromosomeKind.UNPLACED
        )

    def _find_requested_lead(self, name: str) -> LeadVariant:
        matches = [summary.requested_lead for summary in self._summaries if summary.requested_lead]
        if not matches:
            raise InputError(f"No tested variant is called '{name}'.")
        lead = self._disambiguate_lead(matches[0])
        if not match_name(lead.description, name)[0]:
            raise InputError(
                f"Several variants are called '{name}'. Give a full name, such as '{lead.name}'."
            )
        return lead

    def _disambiguate_lead(self, lead: LeadVariant) -> LeadVariant:
        description = disambiguate_names(lead.description, self._duplicate_hashes)
        return lead._replace(description=description)
