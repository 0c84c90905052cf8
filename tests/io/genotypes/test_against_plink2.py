"""Simulated cohorts in every export of PLINK 2 and bcftools, against PLINK 2's `--export A`."""

import shutil
import subprocess
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fnngen

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not all(map(shutil.which, ("plink2", "bcftools"))), reason="needs both"),
]

SAMPLE_COUNT = 150
SPECIES_OPTIONS = {"human": "", "cattle": "--cow"}
AUTOSOME_COUNTS = {"human": 22, "cattle": 29}
PAR_END = 2_000_000
HEADER = """##fileformat=VCFv4.3
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">
"""
# The file to read, and the options that write it from the pgen `base`.
PLINK_EXPORTS = {
    "zstd.pvar.zst": "--make-pgen vzs",
    "numbers.pgen": "--make-pgen --output-chr 26",
    "prefixed.pgen": "--make-pgen --output-chr chrM",
    "merged.pgen": "--make-pgen --merge-par",
    "text.vcf": "--export vcf vcf-dosage=DS",
    "numbers.vcf.gz": "--export vcf-4.2 bgz vcf-dosage=DS --output-chr 26",
    "binary.bcf": "--export bcf vcf-dosage=DS",
    "hds.vcf": "--export vcf vcf-dosage=HDS-force",
}
BIALLELIC_EXPORTS = {
    "hybrid.pgen": "--make-bpgen",
    "ds.vcf": "--export vcf vcf-dosage=DS-force",
    "gp.vcf": "--export vcf vcf-dosage=GP",
    "v11.bgen": "--export bgen-1.1",
    "v12.bgen": "--export bgen-1.2 ref-first",
    "v13.bgen": "--export bgen-1.3 --output-chr 26",
    "samples.raw": "--export A",
    "alleles.raw": "--export A include-alt",
    "variants.traw": "--export Av",
}
HARD_CALL_EXPORTS = {
    "letters.bed": "--make-bed",
    "numbers.bed": "--make-bed --output-chr 26",
    "major.bed": "--make-bed --maj-ref force",
}
BCFTOOLS_EXPORTS = {
    "view.bcf": "view -Ob",
    "view.vcf.gz": "view -Oz",
    "split.vcf": "norm -m-",
}


class Exports(NamedTuple):
    paths: list
    expected: pd.DataFrame  # samples × variant ids: the dosages of ALT
    alts: pd.Series


def iter_sites(species, x_spacing):
    """Yield the chromosome, position, REF and ALT of each record."""
    for chrom in range(1, AUTOSOME_COUNTS[species] + 1):
        yield chrom, 1000, "A", "G"
        yield chrom, 2000, *[("C", "G"), ("T", "TAA"), ("GC", "G"), ("T", "C")][chrom % 4]
    yield AUTOSOME_COUNTS[species], 3000, "A", "AT"
    yield AUTOSOME_COUNTS[species], 3000, "AT", "A"
    yield AUTOSOME_COUNTS[species], 4000, "C", "T,G"
    for position in (500_000, 900_000, *range(3_000_000, 140_000_000, x_spacing)):
        yield "X", position, "G", "A"
    for chrom in ("Y", "MT"):
        yield chrom, 3_000_000 if chrom == "Y" else 700, "T", "C"


def write_source_vcf(path, species, has_dosages, is_male, rng):
    samples = [f"s{index}" for index in range(SAMPLE_COUNT)]
    # Dosages without GT need many variants on X to show which samples are haploid.
    sites = list(iter_sites(species, 600_000 if has_dosages else 10_000_000))
    chroms = dict.fromkeys(site[0] for site in sites)
    lines = [HEADER + "\n".join(f"##contig=<ID={chrom}>" for chrom in chroms)]
    lines.append(" ".join(["#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT", *samples]))
    for index, (chrom, position, ref, alt) in enumerate(sites):
        if has_dosages and "," in alt:  # PLINK 2 cannot import dosages of several ALTs
            continue
        is_par = species == "human" and position < PAR_END
        male_ploidy, female_ploidy = {"X": (1 + is_par, 2), "Y": (1, 0), "MT": (1, 1)}.get(
            chrom, (2, 2)
        )
        frequency = rng.uniform(0.15, 0.3) if position == 3000 else rng.uniform(0.15, 0.85)
        cells = []
        for ploidy in np.where(is_male, male_ploidy, female_ploidy):
            alleles = (rng.random(ploidy) < frequency) * rng.integers(1, 2 + ("," in alt), ploidy)
            call = "/".join(map(str, np.sort(alleles)))
            dosage = np.clip(alleles.sum() + rng.choice([0, 0, 0.04, -0.04, 0.3, -0.3]), 0, ploidy)
            if not ploidy or rng.random() < 0.02:
                cells.append("/".join("." * max(ploidy, 1)) + ":." * has_dosages)
            else:
                cells.append(call + f":{dosage:.2f}" * has_dosages)
        fields = [chrom, position, f"rs{index}", ref, alt, ". . .", "GT" + ":DS" * has_dosages]
        lines.append(" ".join([*map(str, fields), *cells]))
    path.write_text("\n".join(lines).replace(" ", "\t") + "\n")
    sexes = pd.DataFrame({"#IID": samples, "SEX": np.where(is_male, 1, 2)})
    sexes.to_csv(path.with_suffix(".psam"), sep="\t", index=False)


@pytest.fixture(
    scope="module",
    params=[(species, kind) for species in SPECIES_OPTIONS for kind in ("calls", "dosages")],
    ids="-".join,
)
def exports(request, tmp_path_factory):
    species, kind = request.param
    directory = tmp_path_factory.mktemp("exports")

    def run_command(command):
        process = subprocess.run(command.split(), cwd=directory, capture_output=True, text=True)
        assert process.returncode == 0, f"{command}: {process.stderr}"

    rng = np.random.default_rng([AUTOSOME_COUNTS[species], len(kind)])
    has_dosages = kind == "dosages"
    is_male = rng.random(SAMPLE_COUNT) < 0.5
    write_source_vcf(directory / "source.vcf", species, has_dosages, is_male, rng)
    plink = f"plink2 --threads 1 --memory 640 {SPECIES_OPTIONS[species]}"
    options = "dosage=DS" * has_dosages + " --split-par b38" * (species == "human")
    run_command(f"{plink} --psam source.psam --vcf source.vcf {options} --make-pgen --out base")
    biallelic = BIALLELIC_EXPORTS | ({} if has_dosages else HARD_CALL_EXPORTS)
    commands = PLINK_EXPORTS | {name: f"{each} --max-alleles 2" for name, each in biallelic.items()}
    for name, options in commands.items():
        (directory / name.replace(".", "-")).mkdir()
        prefix = f"{name.replace('.', '-')}/{name.partition('.')[0]}"
        run_command(f"{plink} --pfile base {options} --out {prefix}")
    for name, options in BCFTOOLS_EXPORTS.items():
        run_command(f"bcftools {options} -o {name} source.vcf")
    run_command("bcftools index view.bcf")
    derived = list(BCFTOOLS_EXPORTS)
    if has_dosages:
        run_command("bcftools annotate -x FORMAT/GT -o no-gt.vcf source.vcf")
        derived.append("no-gt.vcf")

    variants = pd.read_csv(directory / "base.pvar", sep="\t", comment="#", header=None, index_col=2)
    raw = pd.read_csv(directory / "samples-raw/samples.raw", sep="\t", index_col="IID")
    expected = 2 - raw.filter(like="rs").rename(columns=lambda name: name.partition("_")[0])
    paths = [directory / name for name in ("source.vcf", "base.pgen", *derived)]
    paths += [directory / name.replace(".", "-") / name for name in commands]
    return Exports(paths, expected, variants[4])


def test_dosages_match_plink2_additive_export(exports):
    for path in exports.paths:
        data = fnngen.read_genotypes(path).diploid()
        data = data.take_variants(data.variants.id.isin(exports.expected.columns).to_numpy())
        data = data.turned((data.variants.counted != data.variants.id.map(exports.alts)).to_numpy())
        actual = pd.DataFrame(data.genotypes, data.samples, data.variants.id)
        assert_allclose(
            actual.loc[exports.expected.index, exports.expected.columns],
            exports.expected,
            atol=5e-3,
            err_msg=path.name,
        )


@pytest.mark.parametrize("exports", [("human", "calls"), ("cattle", "calls")], indirect=True)
def test_region_x_selects_same_variants_from_every_export(exports):
    for region in ("X", "X:600000-50000000"):
        expected = fnngen.read_genotypes(exports.paths[0], region).variants.id.tolist()
        for path in exports.paths:
            if path.suffix != ".raw":  # it has no positions
                actual = fnngen.read_genotypes(path, region).variants.id.tolist()
                assert actual == expected, path


@pytest.mark.parametrize("exports", [("human", "dosages"), ("cattle", "calls")], indirect=True)
def test_model_of_each_export_predicts_same_from_all(exports, caplog):
    rng = np.random.default_rng(0)
    dosages = exports.expected.fillna(exports.expected.mean())
    values = dosages @ rng.normal(size=dosages.shape[1])
    trait = pd.DataFrame({"sample": dosages.index, "y": (values / values.std()).to_numpy()})
    for training_path in exports.paths:
        data = fnngen.read_genotypes(training_path)
        # Only some formats hold the record with several ALTs.
        data = data.take_variants(data.variants.id.isin(dosages.columns).to_numpy())
        model = fnngen.fit(data, trait, model="gblup")
        assert len(model.variants) == dosages.shape[1], training_path.name
        expected = model.predict(data).predicted
        assert np.corrcoef(expected, trait.y)[0, 1] > 0.8
        for path in exports.paths:
            message = f"fitted on {training_path.name}, predicted from {path.name}"
            predictions = model.predict(path)
            assert predictions["sample"].tolist() == trait["sample"].tolist(), message
            actual = predictions.predicted
            assert "absent" not in caplog.text, message
            assert_allclose(actual, expected, atol=5e-3, err_msg=message)


@pytest.mark.parametrize("exports", [("human", "calls"), ("cattle", "calls")], indirect=True)
def test_model_of_split_record_predicts_same_from_joined_record(exports):
    paths = {path.name: path for path in exports.paths}
    data = fnngen.read_genotypes(paths["split.vcf"])
    data = data.take_variants((data.variants.position == 4000).to_numpy())
    values = np.nan_to_num(data.genotypes) @ [1, -2]
    trait = pd.DataFrame({"sample": data.samples, "y": values})
    model = fnngen.fit(data, trait, model="gblup")
    expected = model.predict(data).predicted
    assert np.corrcoef(expected.fillna(0), values)[0, 1] > 0.9
    for name in ("source.vcf", "base.pgen", "view.bcf", *PLINK_EXPORTS):
        assert_allclose(model.predict(paths[name]).predicted, expected, atol=1e-5, err_msg=name)
