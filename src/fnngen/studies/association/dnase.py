"""WaveQTL's public example: DNase-seq counts, and the SNPs near them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fnngen.association import Curves, Scan, associate
from fnngen.files import StrPath

START_POSITION = 10_160_989  # on chromosome 17


class DnaseData(NamedTuple):
    """Shim and Stephens' example. Its files have no ids, and list individuals in one order."""

    counts: np.ndarray  # individuals × bases
    positions: np.ndarray  # bases
    depths: np.ndarray  # individuals
    components: np.ndarray  # individuals × principal components
    dosages: np.ndarray  # individuals × SNPs, of the counted allele
    snps: pd.DataFrame  # variant, position, counted, other


def read_dnase(
    counts: StrPath, genotypes: StrPath, depths: StrPath, components: StrPath
) -> DnaseData:
    count_matrix = np.loadtxt(counts)
    genotype_table = pd.read_csv(genotypes, sep=r"\s+", header=None)
    snps = genotype_table.iloc[:, :3].set_axis(["variant", "counted", "other"], axis=1)
    snps.insert(1, "position", snps.variant.str.split(".").str[1].astype(int))
    return DnaseData(
        count_matrix,
        START_POSITION + np.arange(count_matrix.shape[1]),
        np.loadtxt(depths),
        np.loadtxt(components),
        genotype_table.iloc[:, 3:].to_numpy(float).T,
        snps,
    )


def scan_dnase(data: DnaseData, **options: Any) -> Scan:
    curves = Curves(data.counts, data.positions, depths=data.depths)
    return associate(
        curves, data.dosages, data.components, method="waveqtl", names=data.snps.variant, **options
    )
