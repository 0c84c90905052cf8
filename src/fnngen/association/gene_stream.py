"""Buffers each gene's variants while a sorted file is streamed, and tests the gene at its end."""

import logging
from collections.abc import Sequence

import numpy as np

from fnngen.association.score import p_values
from fnngen.association.score.genes import compute_gene_p_values
from fnngen.association.score.null_model import NullModel, VariantTests
from fnngen.association.score.variant_sums import Dosages
from fnngen.data.regions import Region, iter_chrom_runs
from fnngen.errors import InputError
from fnngen.genetics.chromosomes import ChromosomeKind, Chromosomes

logger = logging.getLogger(__name__)

MAX_GENE_CALLS = 2**27
MAX_GENE_VARIANTS = 10_000


class GeneStream:
    """The gene tests of one scan.

    Args:
        genes: The regions to test.
        chromosomes: Those of the genotype file. Without them, the gene list alone decides whether
            the name 23 stands for X.
    """

    def __init__(self, genes: Sequence[Region], chromosomes: Chromosomes | None = None) -> None:
        self._genes = genes
        self._starts = np.array([gene.start for gene in genes], int)
        self._ends = np.array([gene.end for gene in genes], int)
        listed = Chromosomes({gene.chrom for gene in genes})
        self._chromosomes = listed if chromosomes is None else listed.combine(chromosomes)
        self._indices_by_chrom: dict[str, list[int]] = {}
        for index, gene in enumerate(genes):
            name = self._chromosomes.get_sequence_name(gene.chrom)
            self._indices_by_chrom.setdefault(name, []).append(index)
        self._buffers: dict[int, _GeneBuffer] = {}
        self._rows: dict[int, dict[str, object]] = {}
        self._truncated: set[int] = set()
        self._first_positions: dict[str, int] = {}  # of each chromosome's tested variants

    def add_batch(
        self,
        chroms: np.ndarray,
        positions: np.ndarray,
        dosages: Dosages,
        tests: VariantTests,
        null: NullModel,
    ) -> None:
        """Take the file's next batch of variants."""
        if not self._genes:
            return
        log_p = tests.joint_log_p
        for start, stop in iter_chrom_runs(chroms):
            rows = start + np.flatnonzero(tests.tested[start:stop])
            if len(rows):
                self._add_run(chroms[start], rows, positions, dosages, log_p, null)

    def _add_run(
        self,
        chrom: str,
        rows: np.ndarray,
        positions: np.ndarray,
        dosages: Dosages,
        log_p: np.ndarray,
        null: NullModel,
    ) -> None:
        """Take the tested `rows` of a batch that lie on one chromosome."""
        run_positions = positions[rows]
        last_position = run_positions[-1]
        self._first_positions.setdefault(chrom, run_positions[0])
        for index in self._find_overlapping_genes(chrom, run_positions):
            gene = self._genes[index]
            inside = rows[(gene.start <= run_positions) & (run_positions <= gene.end)]
            if not len(inside):
                continue
            if index in self._rows and self._rows[index]["chrom"] != chrom:
                self._report_boundary(index, chrom)
                continue
            if index in self._rows:
                raise InputError(
                    f"The variants of {gene.name or gene} are not contiguous in the genotypes. A "
                    "gene test needs a file that is sorted by chromosome and position."
                )
            buffer = self._buffers.setdefault(index, _GeneBuffer(chrom, null))
            if self._chromosomes.get_kind(chrom) is ChromosomeKind.X:
                # X's null model adjusts for sex, and is valid for pseudoautosomal variants too.
                buffer.chrom = chrom
                buffer.null = null
            buffer.append(chrom, dosages[inside], positions[inside], log_p[inside])
            self._close_if_complete(index, chrom, last_position)  # at once, to free its dosages
        for index in list(self._buffers):
            self._close_if_complete(index, chrom, last_position)

    def flush_genes(self) -> dict[int, dict[str, object]]:
        """The result row of each gene that had tested variants, by its index in `genes`."""
        for index in list(self._buffers):
            self._close_gene(index)
        return self._rows

    def _find_overlapping_genes(self, chrom: str, positions: np.ndarray) -> list[int]:
        name = self._chromosomes.get_sequence_name(chrom)
        indices = np.array(self._indices_by_chrom.get(name, []), int)
        overlaps = self._starts[indices] <= positions.max()
        overlaps &= self._ends[indices] >= positions.min()
        return indices[overlaps].tolist()

    def _report_boundary(self, index: int, chrom: str) -> None:
        """Warn of a gene that was tested before the file reached its other part."""
        if index not in self._truncated:
            self._truncated.add(index)
            row = self._rows[index]
            logger.warning(
                "%s lies on both %s and %s, and is tested on the variants of the first.",
                row["gene"],
                row["chrom"],
                chrom,
            )

    def _close_if_complete(self, index: int, chrom: str, last_position: int) -> None:
        """A gene at either end of a part of X stays open, since another part may continue it."""
        gene = self._genes[index]
        buffer = self._buffers[index]
        is_on_x = self._chromosomes.get_sequence_name(gene.chrom) == "X"
        if chrom != buffer.source_chroms[-1]:
            is_complete = not is_on_x
        else:
            may_start_in_other_part = (
                is_on_x
                and len(buffer.source_chroms) == 1
                and gene.start < self._first_positions[chrom]
            )
            is_complete = last_position > gene.end and not may_start_in_other_part
        if is_complete:
            self._close_gene(index)

    def _close_gene(self, index: int) -> None:
        gene = self._genes[index]
        buffer = self._buffers.pop(index)
        row: dict[str, object] = {
            "gene": gene.name or str(gene),
            "chrom": buffer.chrom,
            "start": gene.start,
            "end": gene.end,
            "variants": buffer.variant_count,
            "p_best_variant": float(p_values.exponentiate_log_p(buffer.min_log_p)),
        }
        if buffer.dosages:
            positions = np.concatenate(buffer.positions)
            row |= compute_gene_p_values(buffer.null, np.vstack(buffer.dosages), positions)
        else:
            logger.warning(
                "%s has %s variants, and a gene test takes at most %s. List its parts separately.",
                row["gene"],
                f"{buffer.variant_count:,}",
                f"{buffer.max_variant_count:,}",
            )
        self._rows[index] = row


class _GeneBuffer:
    """The variants of one gene so far. Their dosages are dropped once they exceed the limit."""

    def __init__(self, chrom: str, null: NullModel) -> None:
        self.chrom = chrom
        self.source_chroms = [chrom]  # several, if the gene crosses a pseudoautosomal boundary
        self.null = null
        self.min_log_p = np.zeros(())
        self.variant_count = 0
        self.max_variant_count = min(MAX_GENE_VARIANTS, MAX_GENE_CALLS // null.sample_count)
        self.dosages: list[np.ndarray] = []
        self.positions: list[np.ndarray] = []

    def append(
        self, chrom: str, dosages: np.ndarray, positions: np.ndarray, log_p: np.ndarray
    ) -> None:
        if chrom != self.source_chroms[-1]:
            self.source_chroms.append(chrom)
        self.min_log_p = np.minimum(self.min_log_p, log_p.min())
        self.variant_count += len(positions)
        self.positions.append(positions)
        self.dosages.append(dosages)
        if self.variant_count > self.max_variant_count:
            self.dosages.clear()
