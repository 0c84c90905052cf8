"""One cohort, written as each program would write it."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from bgen import BgenWriter
from pgenlib import PgenWriter

from fnngen.data.dataset import Dataset
from fnngen.io.genotypes.writing import write_vcf

IUPAC = {"AG": "R", "CT": "Y", "CG": "S", "AT": "W", "GT": "K", "AC": "M"}


def format_numeric_calls(data, shift=0):
    return [
        ["NA" if np.isnan(dosage) else f"{dosage + shift:g}" for dosage in row]
        for row in data.genotypes.T
    ]


def format_letter_calls(data, format_pair="".join):
    return [
        [
            "N"
            if np.isnan(dosage)
            else format_pair(
                sorted([variant.other] * (2 - int(dosage)) + [variant.counted] * int(dosage))
            )
            for dosage in row
        ]
        for variant, row in zip(data.variants.itertuples(), data.genotypes.T, strict=True)
    ]


def write_variant_rows(data, path, calls, properties, separator="\t"):
    table = pd.concat([pd.DataFrame(properties), pd.DataFrame(calls, columns=data.samples)], axis=1)
    table.to_csv(path, sep=separator, index=False)


def write_sample_rows(data, path, calls, names):
    table = pd.DataFrame(calls, list(names), pd.Index(data.samples, name="taxa")).T
    table.to_csv(path, sep="\t")


def format_positional_names(variants):
    return (
        variants.chrom
        + ":"
        + variants.position.astype(str)
        + ":"
        + variants.other
        + ":"
        + variants.counted
    )


def write_dosage_vcf(data, path):
    write_vcf(data, path)
    text = path.read_text().replace("GT,Number=1,Type=String", "DS,Number=A,Type=Float")
    for call, dosage in (("GT", "DS"), ("0/0", "0"), ("0/1", "1.0"), ("1/1", "2"), ("./.", ".")):
        text = text.replace(f"\t{call}", f"\t{dosage}")
    path.write_text(text)


def write_bed(data, path):
    variants = data.variants
    properties = {
        "iid": data.samples,
        "chromosome": variants.chrom,
        "sid": variants.id,
        "bp_position": variants.position,
    }
    to_bed(
        path,
        data.genotypes.copy(),
        properties | {"allele_1": variants.counted, "allele_2": variants.other},
    )


def write_pgen(data, path):
    with PgenWriter(bytes(path), len(data), len(data.variants), False, dosage_present=True) as file:
        for dosages in data.genotypes.T:
            file.append_dosages(np.nan_to_num(dosages, nan=-9).astype(np.float32))
    table = data.variants[["chrom", "position", "id", "other", "counted"]]
    header = ["#CHROM", "POS", "ID", "REF", "ALT"]
    table.to_csv(path.with_suffix(".pvar"), sep="\t", header=header, index=False)
    path.with_suffix(".psam").write_text("\n".join(["#IID", *data.samples]))


def write_bgen(data, path):
    with BgenWriter(str(path), len(data), list(data.samples)) as file:
        for variant, dosages in zip(data.variants.itertuples(), data.genotypes.T, strict=True):
            probabilities = np.maximum(1 - np.abs(dosages[:, None].astype(float) - [0, 1, 2]), 0)
            alleles = [variant.other, variant.counted]
            file.add_variant(
                variant.id,
                variant.id,
                variant.chrom,
                variant.position,
                alleles,
                probabilities,
                bit_depth=16,
            )


def write_hapmap(data, path, format_pair="".join):
    variants = data.variants
    properties = {
        "rs#": variants.id,
        "alleles": variants.other + "/" + variants.counted,
        "chrom": variants.chrom,
        "pos": variants.position,
    }
    unused = ["assembly#", "center", "protLSID", "assayLSID", "panelLSID", "QCcode"]
    write_variant_rows(
        data,
        path,
        format_letter_calls(data, format_pair),
        properties | {"strand": "+"} | dict.fromkeys(unused, "NA"),
    )


def write_traw(data, path):
    variants = data.variants
    properties = {"CHR": variants.chrom, "SNP": variants.id, "(C)M": 0, "POS": variants.position}
    write_variant_rows(
        data,
        path,
        format_numeric_calls(data),
        properties | {"COUNTED": variants.counted, "ALT": variants.other},
    )


def format_cross_calls(data, codes):
    return np.array([*codes, "-"])[np.nan_to_num(data.genotypes, nan=3).astype(int)]


def write_qtl_csv(data, path):
    variants = data.variants
    rows = [["id", *variants.id], ["", *variants.chrom], ["", *(variants.position / 10**6)]]
    rows += [
        [name, *row]
        for name, row in zip(data.samples, format_cross_calls(data, "AHB"), strict=True)
    ]
    pd.DataFrame(rows).to_csv(path, header=False, index=False)


def write_qtl2_zip(data, path):
    variants = data.variants
    control = {"crosstype": "f2", "geno": "geno.csv", "pmap": "map.csv"}
    calls = pd.DataFrame(format_cross_calls(data, ["SS", "SB", "BB"]), data.samples, variants.id)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(
            "x/x.json", json.dumps(control | {"genotypes": {"SS": 1, "SB": 2, "BB": 3}})
        )
        archive.writestr("x/geno.csv", calls.rename_axis("id").to_csv())
        archive.writestr(
            "x/map.csv",
            variants.assign(mb=variants.position / 10**6)[["id", "chrom", "mb"]].to_csv(
                index=False
            ),
        )


WRITERS = {
    "calls.vcf": write_vcf,
    "dosages.vcf": write_dosage_vcf,
    "g.bed": write_bed,
    "g.pgen": write_pgen,
    "g.bgen": write_bgen,
    "g.traw": write_traw,
    "pairs.hmp.txt": write_hapmap,
    "iupac.hmp.txt": lambda data, path: write_hapmap(
        data, path, lambda pair: IUPAC.get("".join(pair), pair[0])
    ),
    "letters.txt": lambda data, path: write_sample_rows(
        data, path, format_letter_calls(data, "/".join), data.variants.id
    ),
    "positional.txt": lambda data, path: write_sample_rows(
        data, path, format_numeric_calls(data), format_positional_names(data.variants)
    ),
    "centred.txt": lambda data, path: write_sample_rows(
        data, path, format_numeric_calls(data, -1), format_positional_names(data.variants)
    ),
    "gapit.txt": lambda data, path: write_sample_rows(
        data, path, format_numeric_calls(data), data.variants.id
    ),
    "cross.csv": write_qtl_csv,
    "cross.zip": write_qtl2_zip,
}


def pytest_generate_tests(metafunc):
    if "file_name" in metafunc.fixturenames:
        metafunc.parametrize("file_name", WRITERS)


@pytest.fixture(scope="session")
def write_genotypes():
    def write_file(data, path):
        WRITERS[path.name](data, path)
        return path

    return write_file


@pytest.fixture(scope="session")
def cohort():
    """A quarter of its variants are A/T or C/G, all with a frequency far from 0.5."""
    rng = np.random.default_rng(0)
    pairs = np.resize(["AG", "CT", "TG", "AT", "GA", "AC", "TC", "GC"], 24)
    palindromic = np.isin(pairs, ["AT", "GC"])
    dosages = rng.binomial(2, np.where(palindromic, 0.12, rng.uniform(0.1, 0.9, 24)), (90, 24))
    variants = {"chrom": np.repeat(["2", "10"], 12), "position": 5000 + 700 * np.arange(24)}
    variants |= {"id": [f"rs{index}" for index in range(24)], "other": [pair[0] for pair in pairs]}
    return Dataset(
        np.where(rng.random(dosages.shape) < 0.03, np.nan, dosages).astype(np.float32),
        variants=pd.DataFrame(variants).assign(counted=[pair[1] for pair in pairs]),
        samples=[f"p{index}" for index in range(90)],
    )
