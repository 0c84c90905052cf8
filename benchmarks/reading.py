"""The time to read a region, relative to each format's bare library, and memory by file size."""

import ctypes
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import cyvcf2.cyvcf2
import numpy as np
import pandas as pd
from bed_reader import open_bed
from bgen import BgenReader
from cyvcf2 import VCF, Writer
from inputs import write_bed, write_bgen, write_pgen
from pgenlib import PgenReader, PvarReader
from timing import measure_cpu_seconds, print_measurement

from fnngen import read_genotypes
from fnngen.data.dataset import Dataset
from fnngen.io.genotypes.writing import write_vcf

START = 100_001
END = 200_000  # a variant every 100 bases, so the region has 1,000
REGION = f"1:{START}-{END}"
SIZES = ((100, 40_000), (2500, 2000), (10_000, 2000))


def simulate_cohort(sample_count: int, variant_count: int) -> Dataset:
    rng = np.random.default_rng(0)
    dosages = rng.binomial(
        2, rng.uniform(0.01, 0.5, variant_count), (sample_count, variant_count)
    ).astype("f4")
    dosages[rng.random(dosages.shape) < 0.01] = np.nan
    table = pd.DataFrame({"chrom": "1", "position": 100 * np.arange(1, variant_count + 1)})
    table = table.assign(id="rs" + table.position.astype(str), other="A", counted="G")
    return Dataset(dosages, variants=table, samples=[f"s{index}" for index in range(sample_count)])


def write_vcfs(data: Dataset, directory: Path) -> None:
    write_vcf(data, directory / "a.vcf")
    field = '##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">\n'
    text = (directory / "a.vcf").read_text().replace("##FORMAT", field + "##FORMAT")
    text = text.replace("./.", "0/0")  # imputation leaves no missing calls
    for call, dosage in (("GT", "DS"), ("0/0", 0), ("0/1", 1), ("1/1", 2)):
        text = text.replace(f"\t{call}", f"\t{call}:{dosage}")
    (directory / "ds.vcf").write_text(text)
    htslib = ctypes.CDLL(cyvcf2.cyvcf2.__file__)  # cyvcf2 does not wrap its indexer
    for name in ("a.vcf.gz", "a.bcf", "ds.vcf.gz", "ds.bcf"):
        reader = VCF(directory / f"{name.partition('.')[0]}.vcf")
        writer = Writer(str(directory / name), reader)
        for record in reader:
            writer.write_record(record)
        writer.close()
        htslib.bcf_index_build(bytes(directory / name), 14)


def write_other_formats(data: Dataset, directory: Path) -> None:
    write_bed(data, directory / "a.bed")
    write_pgen(data, directory / "a.pgen")
    write_bgen(data, directory / "a.bgen")
    table = data.variants
    calls = np.array(["0", "1", "2", "NA"], object)[
        np.nan_to_num(data.genotypes.T, nan=3).astype(int)
    ]
    rows = [["chrom", "pos", *data.samples]]
    rows += [
        ["1", str(position), *row] for position, row in zip(table.position, calls, strict=True)
    ]
    (directory / "a.tsv").write_text("\n".join(map("\t".join, rows)))


def read_bare_vcf(path: Path) -> np.ndarray:
    file = VCF(path, gts012=True, strict_gt=True)
    records = (
        (record for record in file if START <= record.POS <= END)
        if path.suffix == ".vcf"
        else file(REGION)
    )
    if path.name.startswith("ds"):
        return np.array([record.format("DS")[:, 0] for record in records]).T
    codes = np.array([record.gt_types.copy() for record in records], dtype=np.float32)
    codes[codes == 3] = np.nan
    return codes.T


def read_bare_bed(path: Path) -> np.ndarray:
    with open_bed(path, num_threads=1) as file:
        inside = (file.chromosome == "1") & (file.bp_position >= START) & (file.bp_position <= END)
        assert len(file.iid)
        return file.read(np.s_[:, inside])


def read_bare_pgen(path: Path) -> np.ndarray:
    samples = pd.read_csv(path.with_suffix(".psam"), sep="\t")
    pvar = PvarReader(bytes(path.with_suffix(".pvar")))
    inside = [
        index
        for index in range(pvar.get_variant_ct())
        if pvar.get_variant_chrom(index) == b"1" and START <= pvar.get_variant_pos(index) <= END
    ]
    dosages = np.empty((len(inside), len(samples)), np.float32)
    PgenReader(bytes(path), pvar=pvar).read_dosages_list(np.array(inside, np.uint32), dosages)
    dosages[dosages < 0] = np.nan
    return dosages.T


def read_bare_bgen(path: Path) -> np.ndarray:
    with BgenReader(str(path)) as file:
        assert file.samples
        return np.array([variant.alt_dosage for variant in file.fetch("1", START, END)]).T


def read_bare_table(path: Path) -> np.ndarray:
    table = pd.read_csv(path, sep="\t")
    return table[table.pos.between(START, END)].to_numpy(np.float32)[:, 2:].T


BARE_READERS = dict.fromkeys(("a.vcf", "a.vcf.gz", "a.bcf", "ds.vcf.gz", "ds.bcf"), read_bare_vcf)
BARE_READERS |= {
    "a.bed": read_bare_bed,
    "a.pgen": read_bare_pgen,
    "a.bgen": read_bare_bgen,
    "a.tsv": read_bare_table,
}


def measure_peak_bytes(path: Path) -> int:
    tracemalloc.start()
    read_genotypes(path, REGION)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def write_files(directory: Path, sample_count: int, variant_count: int) -> Path:
    directory.mkdir()
    write_vcfs(data := simulate_cohort(sample_count, variant_count), directory)
    write_other_formats(data, directory)
    return directory


def time_reading(directory: Path) -> None:
    for name, read_bare in BARE_READERS.items():
        read_with_fnngen = partial(read_genotypes, directory / name, REGION)
        read_with_library = partial(read_bare, directory / name)
        np.testing.assert_allclose(read_with_fnngen().genotypes, read_with_library(), atol=1e-6)
        print_measurement(
            f"{name}, {directory.name}: ours / bare",
            measure_cpu_seconds(read_with_fnngen) / measure_cpu_seconds(read_with_library),
            "≤ 1.5",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root:
        for size in SIZES:
            time_reading(write_files(Path(root, "{:,} × {:,}".format(*size)), *size))
        short_directory, long_directory = (
            write_files(Path(root, str(count)), 20, count) for count in (40_000, 160_000)
        )
        for name in BARE_READERS:
            baseline = measure_peak_bytes(short_directory / name)
            growth = measure_peak_bytes(long_directory / name) / baseline
            print_measurement(f"{name}: memory, for a file four times as long", growth, "≈ 1")
