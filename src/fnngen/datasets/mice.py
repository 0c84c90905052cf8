"""The heterogeneous stock mice of Valdar et al. (2006), as distributed in the R package BGLR."""

import pandas as pd
import rdata

from fnngen.data.dataset import Dataset
from fnngen.files import StrPath


def read_mice(path: StrPath) -> tuple[Dataset, pd.DataFrame]:
    """Read all 10,346 SNPs, and a phenotype table with the samples in the same order.

    Positions are the map's `mbp` × 10⁶, counted from 1; they behave like genetic distances.
    """
    tables = rdata.read_rda(path)
    markers = tables["mice.map"]
    phenotypes = tables["mice.pheno"].reset_index(drop=True)
    # A marker's name is `<id>_<counted allele>`.
    name_parts = [str(name).rpartition("_") for name in markers.snp_id]
    counted_alleles = [allele for _, _, allele in name_parts]
    allele_pairs = [str(pair).split(";") for pair in markers.alleles]
    other_alleles = [
        second if first == counted else first
        for (first, second), counted in zip(allele_pairs, counted_alleles, strict=True)
    ]
    chroms = list(map(str, markers.chr))
    variants = pd.DataFrame(
        {
            "chrom": chroms,
            "position": (markers.mbp.to_numpy(float) * 1e6).round().astype(int) + 1,
            "id": [marker_id for marker_id, _, _ in name_parts],
            "other": other_alleles,
            "counted": counted_alleles,
            "region": chroms,
        }
    )
    samples = phenotypes["SUBJECT.NAME"].astype(str).to_numpy(object)
    dosages = tables["mice.X"].to_numpy().astype("float32")
    return Dataset(dosages, variants=variants, samples=samples, source="BGLR's mice"), phenotypes
