"""Recognition of an X that a file names by a number, as PLINK does in non-human species."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from fnngen.data.dataset import Dataset
from fnngen.data.regions import iter_chrom_runs
from fnngen.genetics.chromosomes import (
    LIVESTOCK_AUTOSOME_COUNTS,
    NUMBERED_NAMES,
    make_codes,
    parse_chromosome_number,
)
from fnngen.genetics.ploidy import (
    FEMALE,
    MALE,
    MAX_SAMPLED_CALLS,
    count_heterozygous_calls,
    has_hemizygous_samples,
)

MIN_SAMPLES_PER_SEX = 10  # fewer may be homozygous along a whole autosome, by descent
MAX_HETEROZYGOUS_FRACTION = 0.01  # that errors explain on a haploid chromosome


class NumberedXDetector:
    """Collects the evidence of each numbered chromosome's ploidy from blocks of calls."""

    def __init__(self) -> None:
        self._variant_counts: Counter[int] = Counter()
        self._hemizygous_variant_counts: Counter[int] = Counter()
        self._sampled_call_counts: Counter[int] = Counter()
        self._heterozygous_call_counts: Counter[int] = Counter()

    def observe_blocks(self, blocks: Iterable[Dataset]) -> Iterator[Dataset]:
        """Yield each block after `add_block` has taken it."""
        for block in blocks:
            self.add_block(block)
            yield block

    def add_block(self, block: Dataset) -> None:
        sex = block.sex
        if sex is not None and min(map(np.sum, (sex == MALE, sex == FEMALE))) < MIN_SAMPLES_PER_SEX:
            sex = None
        chroms = np.asarray(block.variants.chrom.array)
        for start, stop in iter_chrom_runs(chroms):
            if not (number := parse_chromosome_number(chroms[start])):
                continue
            step = 1 + len(block) * (stop - start) // MAX_SAMPLED_CALLS
            calls = block.take_variants(slice(start, stop, step)).diploid().genotypes
            haploid = None if block.haploid is None else block.haploid[:, start:stop:step]
            self._variant_counts[number] += stop - start
            self._sampled_call_counts[number] += calls.size
            self._heterozygous_call_counts[number] += int(count_heterozygous_calls(calls).sum())
            if has_hemizygous_samples(calls, haploid, sex):
                self._hemizygous_variant_counts[number] += stop - start

    def infer_codes(self) -> dict[str, str]:
        """Return the names that numbers stand for, or none without enough evidence.

        X is the first chromosome that is mostly hemizygous in some samples. It must follow a
        diploid one and be among the last four, which rules out haplodiploid species. The numbers
        after it are Y, XY and MT only in PLINK's livestock, and only if Y and MT are haploid.
        """
        counts = self._variant_counts
        hemizygous = [
            number
            for number, count in self._hemizygous_variant_counts.items()
            if count > counts[number] / 2
        ]
        if not hemizygous:
            return {}
        x_number = min(hemizygous)
        diploid = set(filter(self._has_heterozygotes, counts))
        is_near_end = max(counts) < x_number + len(NUMBERED_NAMES)
        if not (is_near_end and x_number in diploid and min(diploid) < x_number):
            return {}
        codes = make_codes(x_number - 1)
        haploid_numbers = {int(code) for code, name in codes.items() if name in ("Y", "MT")}
        if x_number - 1 in LIVESTOCK_AUTOSOME_COUNTS and diploid.isdisjoint(haploid_numbers):
            return codes
        return {str(x_number): "X"}

    def _has_heterozygotes(self, number: int) -> bool:
        max_error_count = MAX_HETEROZYGOUS_FRACTION * self._sampled_call_counts[number]
        return self._heterozygous_call_counts[number] > max_error_count
