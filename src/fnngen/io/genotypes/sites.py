"""The sites at which a second file is read for a model."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from fnngen.data.regions import Region, group_rows_by_chrom
from fnngen.genetics.chromosomes import list_possible_sequence_names, normalize_chromosome_name
from fnngen.genetics.variant_identity import AllelePair, is_unplaced, normalize_allele

MAX_QUERY_GAP = 1_000_000  # bases between two sites; a longer gap starts a new index query


class Site(NamedTuple):
    position: int
    alleles: AllelePair
    ref: str  # empty if the model's file did not define it


class ModelSites:
    """A model's variants by chromosome.

    The sites of X, PAR1, 23 and the like are pooled, since the second file's naming is not yet
    known. `match_variants` separates them afterwards.

    Attributes:
        regions: The intervals that cover the sites. If the model identifies its variants by id,
            there are none, and every record is read.
    """

    def __init__(self, variants: pd.DataFrame) -> None:
        self._sites: dict[str, list[Site]] = defaultdict(list)
        self._cache: dict[str, tuple[list[int], list[Site]]] = {}
        self.regions: list[Region] = []
        self.variants = variants
        if "approximate" in variants or (variants.chrom == "").any():
            return
        table = variants.assign(ref=variants.get("ref", "")).sort_values("position")
        keys = {chrom: normalize_chromosome_name(chrom) for chrom in table.chrom.unique()}
        rows = table[["chrom", "position", "other", "counted", "ref"]].to_numpy(object).tolist()
        for chrom, position, other, counted, ref in rows:
            alleles = (normalize_allele(other), normalize_allele(counted))
            self._sites[keys[chrom]].append(Site(position, alleles, normalize_allele(ref)))
        for key, sites in self._sites.items():
            names = sorted(list_possible_sequence_names(key))
            positions = np.array([site.position for site in sites])
            for run in np.split(positions, np.flatnonzero(np.diff(positions) > MAX_QUERY_GAP) + 1):
                self.regions += [Region(name, int(run[0]), int(run[-1])) for name in names]

    def find_sites(self, chrom: str, start: int, end: int) -> list[Site]:
        """Return the sites from `start` to `end`, inclusive."""
        positions, sites = self._get_chromosome(chrom)
        return sites[bisect_left(positions, start) : bisect_right(positions, end)]

    def select_variants(self, variants: pd.DataFrame, in_regions: np.ndarray) -> np.ndarray:
        """Return a mask of a file's variants that lie at a site, or can only be matched by id."""
        if not self.regions or "approximate" in variants:
            return np.ones(len(variants), bool)
        chroms = variants.chrom.to_numpy(object)
        positions = variants.position.to_numpy()
        selected = (chroms == "") | is_unplaced(chroms, positions)
        for chrom, rows in group_rows_by_chrom(chroms).items():
            candidates = rows[in_regions[rows]]
            site_positions, _ = self._get_chromosome(chrom)
            selected[candidates] |= np.isin(positions[candidates], site_positions)
        return selected

    def iter_unlisted_variants(
        self, chrom: str, start: int, end: int, record_ref: str
    ) -> Iterator[tuple[int, str, str]]:
        """Yield position, REF and ALT of the model's variants in a record that lacks their ALT.

        Such a record gives the reference sequence only at its start. Elsewhere the model must
        know the reference allele.
        """
        for position, alleles, model_ref in self.find_sites(chrom, start, end):
            if max(map(len, alleles)) == 1 and position - start < len(record_ref):
                ref = normalize_allele(record_ref[position - start])
                # On the other strand, the reference base is neither allele.
                yield position, ref, alleles[alleles[0] == ref] if ref in alleles else "."
            elif model_ref and model_ref in alleles:
                yield position, model_ref, alleles[alleles[0] == model_ref]

    def _get_chromosome(self, chrom: str) -> tuple[list[int], list[Site]]:
        """Return the sorted positions and the sites on a chromosome of the second file."""
        if chrom not in self._cache:
            names = list_possible_sequence_names(chrom)
            sites = sorted(site for name in names for site in self._sites.get(name, ()))
            self._cache[chrom] = ([site.position for site in sites], sites)
        return self._cache[chrom]
