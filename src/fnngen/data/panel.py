"""A panel: the genomes of a population, from which simulations draw their samples."""

from pathlib import Path
from typing import NamedTuple, Self
from zipfile import ZipFile

import numpy as np

from fnngen.data.dataset import Dataset
from fnngen.files import StrPath, write_atomically

MIN_FREQUENCY = 0.01


class Panel(NamedTuple):
    genotypes: np.ndarray  # samples × variants, int8 counts of the minor allele
    positions: np.ndarray  # variants, ascending

    @classmethod
    def from_common_variants(cls, counts: np.ndarray, positions: np.ndarray) -> Self:
        """Flip counts of either allele to the minor one, and keep 0.01 < frequency < 0.5."""
        frequency = counts.mean(axis=0) / 2
        minor = np.minimum(frequency, 1 - frequency)
        is_common = (minor > MIN_FREQUENCY) & (minor < 0.5)
        data = Dataset(counts[:, is_common].astype(np.int8))
        return cls(data.turned(frequency[is_common] > 0.5).genotypes, positions[is_common])

    @classmethod
    def load(cls, path: StrPath) -> Self:
        with np.load(path) as arrays:
            return cls(**arrays)

    def save(self, path: StrPath) -> None:
        with write_atomically(path) as partial:
            np.savez(partial, genotypes=self.genotypes, positions=self.positions)

    def compute_frequencies(self) -> np.ndarray:
        return self.genotypes.mean(axis=0) / 2

    def compute_ld_decay(self, distances: np.ndarray) -> np.ndarray:
        """The mean r² of variants that are so many variants apart."""
        scaled = (self.genotypes - self.genotypes.mean(axis=0)) / self.genotypes.std(axis=0)
        return np.array(
            [np.mean((scaled[:, :-d] * scaled[:, d:]).mean(axis=0) ** 2) for d in distances]
        )


def read_1000g(ped: StrPath, info: StrPath) -> Panel:
    """The dissertation's megabase of chromosome 17 from 1000 Genomes phase 1."""
    with ZipFile(ped) as archive, archive.open("ped.txt") as text:
        counts = np.loadtxt(text, dtype=np.int8)
    variants = np.genfromtxt(Path(info), names=True, dtype=None, encoding="utf-8")
    return Panel.from_common_variants(counts, variants["posi"])
