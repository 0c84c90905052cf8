"""Writing genotypes as a plain VCF file."""

import numpy as np

from fnngen.data.dataset import Dataset
from fnngen.files import StrPath, write_atomically

GT_BY_DOSAGE = np.array(["0/0", "0/1", "1/1", "./."], dtype=object)


def write_vcf(data: Dataset, path: StrPath) -> None:
    """Write a data set whose dosages are integers or NaN."""
    columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    header = [
        "##fileformat=VCFv4.2",
        f"##source={data.source}",
        *(f"##contig=<ID={chrom}>" for chrom in data.variants.chrom.unique()),
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        "\t".join([*columns, *data.samples]),
    ]
    with write_atomically(path) as partial_path, partial_path.open("w", encoding="utf-8") as file:
        print(*header, sep="\n", file=file)
        for variant, dosages in zip(data.variants.itertuples(), data.genotypes.T, strict=True):
            calls = "\t".join(GT_BY_DOSAGE[np.nan_to_num(dosages, nan=3).astype(int)])
            site = (variant.chrom, variant.position, variant.id or ".")
            alleles = (variant.other, variant.counted)
            print(*site, *alleles, ".", ".", ".", "GT", calls, sep="\t", file=file)
