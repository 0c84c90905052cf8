"""Simulated cohorts in every format, written on first use and cached in results/benchmarks/."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed
from bgen import BgenWriter
from pgenlib import PgenWriter
from timing import is_selected, run_in_subprocess

from fnngen.data.dataset import Dataset
from fnngen.io.genotypes.writing import write_vcf

CACHE_DIRECTORY = Path(__file__).parents[1] / "results" / "benchmarks"
Size = tuple[int, int]  # sample count and variant count
GENE_SIZES = ((100, 200), (2000, 200), (20_000, 200))
GENOME_SIZES = ((100, 2000), (500, 20_000), (5000, 20_000), (500, 200_000))
VISIT_COUNT = 5
POINT_COUNT = 20
BASE_COUNT = 1024
CHROMOSOME_COUNT = 10


def simulate_arrays(
    sample_count: int, variant_count: int, point_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return genotypes in LD blocks, and curves with additive and dominant effects."""
    rng = np.random.default_rng(sample_count + variant_count + point_count)
    genotypes = np.empty((sample_count, variant_count), np.int8)
    for start in range(0, variant_count, 50):
        haplotypes = (rng.uniform(size=(40, 50)) < rng.uniform(0.02, 0.5, 50)).astype(np.int8)
        haplotype_pairs = rng.integers(40, size=(2, sample_count))
        genotypes[:, start : start + 50] = haplotypes[haplotype_pairs].sum(axis=0)
    scores = np.column_stack(
        [
            genotypes[:, : variant_count // 4].sum(axis=1),
            (genotypes[:, -variant_count // 4 :] == 1).sum(axis=1),
        ]
    )
    curves = np.cos(np.outer([3, 7], np.linspace(0, 1, point_count)))
    noise = rng.normal(size=(sample_count, point_count))
    return genotypes, (scores - scores.mean(axis=0)) / scores.std(axis=0) @ curves + noise


def simulate_dataset(sample_count: int, variant_count: int) -> Dataset:
    """Return one gene or, if `variant_count` is 1,000 or more, a genome."""
    genotypes, phenotypes = simulate_arrays(sample_count, variant_count, POINT_COUNT)
    chrom, offsets = np.divmod(
        np.arange(variant_count), variant_count // (CHROMOSOME_COUNT if variant_count > 999 else 1)
    )
    table = pd.DataFrame({"chrom": (chrom + 1).astype(str), "position": 100 * (offsets + 1)})
    table = table.assign(
        id=[f"rs{index + 1}" for index in range(variant_count)], other="A", counted="G"
    )
    return Dataset(
        genotypes,
        phenotypes,
        samples=[f"s{index}" for index in range(sample_count)],
        variants=table,
    )


def write_bed(data: Dataset, path: Path) -> None:
    table = data.variants
    labels = {"chromosome": table.chrom, "bp_position": table.position, "sid": table.id}
    labels |= {"allele_1": table.counted, "allele_2": table.other, "iid": data.samples}
    to_bed(path, data.genotypes, labels, num_threads=1)


def write_pgen(data: Dataset, path: Path) -> None:
    header = ["#CHROM", "POS", "ID", "REF", "ALT"]
    data.variants.to_csv(path.with_suffix(".pvar"), sep="\t", header=header, index=False)
    path.with_suffix(".psam").write_text("\n".join(["#IID", *data.samples]))
    with PgenWriter(bytes(path), len(data), len(data.variants), False) as pgen:
        for dosages in data.genotypes.T:
            pgen.append_biallelic(np.nan_to_num(dosages, nan=-9).astype(np.int8))


def write_bgen(data: Dataset, path: Path) -> None:
    with BgenWriter(str(path), len(data), list(data.samples), "zlib") as bgen:
        for variant, dosages in zip(data.variants.itertuples(), data.genotypes.T, strict=True):
            probabilities = np.maximum(1 - np.abs(dosages[:, None].astype(float) - [0, 1, 2]), 0)
            bgen.add_variant(
                variant.id, variant.id, variant.chrom, variant.position, ["A", "G"], probabilities
            )


def write_calls(
    path: Path,
    header_rows: Iterable[Iterable[object]],
    labels: Iterable[str],
    dosages: np.ndarray,
    codes: Sequence[str] = "012",
) -> None:
    """Write `header_rows`, then each label followed by its row of genotype calls."""
    separator = "," if path.suffix == ".csv" else "\t"
    cells = np.array([(separator + code).encode() for code in codes])
    with path.open("wb") as file:
        file.writelines(f"{separator.join(map(str, row))}\n".encode() for row in header_rows)
        for label, row in zip(labels, dosages, strict=True):
            file.write(label.encode() + cells[row].tobytes() + b"\n")


def write_raw(data: Dataset, path: Path) -> None:
    names = (f"{variant.chrom}:{variant.position}:A:G_G" for variant in data.variants.itertuples())
    header_rows = [["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE", *names]]
    write_calls(
        path, header_rows, (f"0\t{name}\t0\t0\t0\t-9" for name in data.samples), data.genotypes
    )


def write_traw(data: Dataset, path: Path) -> None:
    header_rows = [["CHR", "SNP", "(C)M", "POS", "COUNTED", "ALT", *data.samples]]
    labels = (
        f"{variant.chrom}\t{variant.id}\t0\t{variant.position}\tG\tA"
        for variant in data.variants.itertuples()
    )
    write_calls(path, header_rows, labels, data.genotypes.T)


def write_hapmap(data: Dataset, path: Path) -> None:
    unused_columns = ["assembly#", "center", "protLSID", "assayLSID", "panelLSID", "QCcode"]
    header_rows = [["rs#", "alleles", "chrom", "pos", "strand", *unused_columns, *data.samples]]
    unused_fields = "\tNA" * len(unused_columns)
    labels = (
        f"{variant.id}\tA/G\t{variant.chrom}\t{variant.position}\t+{unused_fields}"
        for variant in data.variants.itertuples()
    )
    write_calls(path, header_rows, labels, data.genotypes.T, ("AA", "AG", "GG"))


def write_qtl(data: Dataset, path: Path) -> None:
    table = data.variants
    header_rows = [
        ["y", "id", *table.id],
        ["", "", *table.chrom],
        ["", "", *table.position / 10**4],
    ]
    labels = map("{:.3f},{}".format, data.phenotypes[:, 0], data.samples, strict=True)
    write_calls(path, header_rows, labels, data.genotypes, "AHB")


def write_qtl2(data: Dataset, path: Path) -> None:
    table = data.variants
    control = {"crosstype": "f2", "geno": "geno.csv", "gmap": "gmap.csv"}
    write_calls(Path("geno.csv"), [["id", *table.id]], data.samples, data.genotypes, "AHB")
    table[["id", "chrom"]].assign(cm=table.position / 10**4).to_csv("gmap.csv", index=False)
    path.write_text(json.dumps(control))


def write_kinship(data: Dataset, path: Path) -> None:
    centred = data.genotypes[:, ::10] - data.genotypes[:, ::10].mean(axis=0, dtype=np.float32)
    kinship = centred @ centred.T
    (kinship[np.tril_indices(len(data))] / kinship.diagonal().mean()).tofile(path)
    path.with_suffix(".id").write_text("".join(f"0\t{name}\n" for name in data.samples))


def write_genes(data: Dataset, path: Path) -> None:
    """Write one gene for every 50 variants."""
    first_variants = data.variants[::50].itertuples()
    path.write_text(
        "".join(
            f"{variant.chrom}\t{variant.position - 1}\t{variant.position + 4900}\tg{variant.id}\n"
            for variant in first_variants
        )
    )


def write_phased(data: Dataset, path: Path) -> None:
    """Write as many haplotypes as `data` has samples."""
    import msprime

    human_parameters = {
        "population_size": 10_000,
        "recombination_rate": 1e-8,
        "sequence_length": 1e6,
    }
    genomes = msprime.sim_ancestry(len(data) // 2, **human_parameters, random_seed=1)
    with path.open("w") as file:
        msprime.sim_mutations(genomes, 1e-8, random_seed=1).write_vcf(file)


def write_table(data: Dataset, path: Path) -> None:
    rng = np.random.default_rng(len(data))
    ids = data.samples
    phenotypes = data.phenotypes.round(3)
    points = POINT_COUNT // VISIT_COUNT * np.arange(VISIT_COUNT) + rng.integers(
        4, size=(len(ids), VISIT_COUNT)
    )
    ages = (55 + 1.5 * (points + rng.random(points.shape))).round(2).ravel()
    values = np.take_along_axis(phenotypes, points, 1).ravel()
    visits = pd.DataFrame({"sample": ids.repeat(VISIT_COUNT), "time": ages, "value": values})
    sample_table = pd.DataFrame({"sample": ids})
    match path.name:
        case "visits.csv":
            visits.to_csv(path, index=False)
        case "early.csv":
            visits.groupby("sample").head(2).to_csv(path, index=False)
        case "visits.xlsx":
            visits.to_excel(path, index=False)
        case "dates.txt":  # the export format of Excel in a German locale
            dates = pd.to_datetime(365 * (ages - 55), unit="D").strftime("%d.%m.%Y")
            visits.assign(time=dates).to_csv(
                path, sep=";", decimal=",", encoding="utf-16", index=False
            )
        case "changing.csv":
            weights = rng.normal(70, 9, len(visits)).round(1)
            visits.drop(columns="value").assign(weight=weights).to_csv(path, index=False)
        case "curves.csv":
            sample_table.join(pd.DataFrame(phenotypes)).to_csv(path, index=False)
        case "number.csv":
            sample_table.assign(value=phenotypes[:, 0]).to_csv(path, index=False)
        case "plots.csv":
            visits.assign(time=np.tile(range(VISIT_COUNT), len(ids))).rename(
                columns={"time": "rep"}
            ).to_csv(path, index=False)
        case "number.psam":
            pd.DataFrame({"#IID": ids, "y": phenotypes[:, 0]}).to_csv(path, sep="\t", index=False)
        case "number.sample":
            rows = map("{0} {0} 0 {1}\n".format, ids, phenotypes[:, 0], strict=True)
            path.write_text("".join(["ID_1 ID_2 missing y\n0 0 0 P\n", *rows]))
        case "covariates.csv":
            sex = rng.choice(["F", "M"], len(ids))
            pc1 = rng.normal(size=len(ids)).round(3)
            sample_table.assign(sex=sex, pc1=pc1).to_csv(path, index=False)
        case "counts.csv":
            counts = pd.DataFrame(rng.poisson(2, (len(ids), BASE_COUNT))).add_prefix("pos")
            sample_table.join(counts).to_csv(path, index=False)


GENOTYPE_WRITERS = {
    "g.vcf": write_vcf,
    "g.bed": write_bed,
    "g.pgen": write_pgen,
    "g.bgen": write_bgen,
    "g.raw": write_raw,
    "g.traw": write_traw,
    "g.hmp.txt": write_hapmap,
    "qtl.csv": write_qtl,
    "qtl2.json": write_qtl2,
}
PHENOTYPE_FILES = (
    "visits.csv",
    "visits.xlsx",
    "dates.txt",
    "plots.csv",
    "number.psam",
    "number.sample",
)
TABLE_FILES = (
    "curves.csv",
    "number.csv",
    "early.csv",
    "covariates.csv",
    "changing.csv",
    "counts.csv",
)
WRITERS = GENOTYPE_WRITERS | dict.fromkeys(PHENOTYPE_FILES + TABLE_FILES, write_table)
WRITERS |= {"k.grm.bin": write_kinship, "genes.bed": write_genes, "phased.vcf": write_phased}


def iter_input_directories(
    row: str, files: Iterable[object], sizes: Iterable[Size]
) -> Iterator[tuple[str, Path]]:
    """Yield the row name and a directory that contains `files`, for each selected size."""
    for size in sizes:
        if is_selected(name := "{}, {} x {}".format(row, *size)):
            directory = CACHE_DIRECTORY / "{}x{}".format(*size)
            directory.mkdir(parents=True, exist_ok=True)
            missing_files = [
                file for file in WRITERS if file in files and not (directory / file).exists()
            ]
            if missing_files:
                run_in_subprocess(partial(_write_files, directory, size, missing_files))
            yield name, directory


def _write_files(directory: Path, size: Size, names: Iterable[str]) -> None:
    os.chdir(directory)
    data = simulate_dataset(*size)
    for name in names:
        WRITERS[name](data, Path(name))
