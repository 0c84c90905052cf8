"""An X that is named by a number is recognised from its calls, and an autosome never is."""

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from typer.testing import CliRunner

from fnngen import read_genotypes
from fnngen.cli import app
from fnngen.data.dataset import Dataset
from fnngen.data.numbered_x import NumberedXDetector
from fnngen.errors import InputError

CATTLE_CODES = {"30": "X", "31": "Y", "32": "XY", "33": "MT"}
CHROM_SIZE = 40


def simulate_cohort(chroms, hemizygous, haploid="", male_count=40):
    """Males are homozygous on the chromosomes `hemizygous`, and all samples are on `haploid`."""
    rng = np.random.default_rng(0)
    names = np.repeat(chroms.split(), CHROM_SIZE)
    is_male = np.arange(80) < male_count
    is_single = np.outer(is_male, np.isin(names, hemizygous.split()))
    is_single |= np.isin(names, haploid.split())
    first, second = rng.random((2, *is_single.shape)) < 0.4
    variants = pd.DataFrame({"chrom": names, "position": 100_000 * np.arange(1, len(names) + 1)})
    return Dataset(
        np.where(is_single, 2.0 * first, 1.0 * first + second),
        variants=variants.assign(id="", other="A", counted="G"),
        samples=[f"s{index}" for index in range(80)],
        sex=np.where(is_male, 1, 2),
    )


def write_bed(data, path):
    properties = {
        "iid": data.samples,
        "sex": data.sex,
        "chromosome": data.variants.chrom,
        "bp_position": data.positions,
        "allele_1": data.variants.counted,
        "allele_2": data.variants.other,
    }
    to_bed(path, np.array(data.genotypes), properties)
    return path


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (("28 29 30", "30"), CATTLE_CODES),
        (("29 30 31 32 33", "30", "31 33"), CATTLE_CODES),
        (("18 19 20", "20"), {"20": "X"}),
        (("18 19 20 21", "19"), {"19": "X"}),
        (("26 27 28 29", "27"), {"27": "X"}),  # 28 is diploid, so it is not the sheep's Y
        (("29 30 31", ""), {}),
        (("29 30 31", "", "30"), {}),
        (("28 29 30", "28 29 30"), {}),  # the males are haploid or inbred
        (("29 30 38", "30"), {}),
        (("28 29 30", "30", "", 2), {}),
    ],
)
def test_inferred_codes(arguments, expected):
    detector = NumberedXDetector()
    detector.add_block(simulate_cohort(*arguments))
    assert detector.infer_codes() == expected


def test_region_x_selects_cattle_codes(tmp_path):
    path = write_bed(simulate_cohort("1 29 30 31 32", "30", "31"), tmp_path / "g.bed")
    assert set(read_genotypes(path, "chrX").variants.chrom) == {"30", "32"}
    assert read_genotypes(path, "1:1-100000 X:1-8100000").variants.chrom.tolist() == ["1", "30"]


def test_region_x_does_not_select_horse_autosome(tmp_path):
    path = write_bed(simulate_cohort("29 30 31", ""), tmp_path / "g.bed")
    with pytest.raises(InputError, match="no chromosome X"):
        read_genotypes(path, "X")


@pytest.mark.slow
@pytest.mark.parametrize(("hemizygous", "autosome_count"), [("30", 4), ("", 5)])
def test_kinship_excludes_only_hemizygous_number(tmp_path, caplog, hemizygous, autosome_count):
    data = simulate_cohort("1 2 3 29 30", hemizygous)
    trait = pd.DataFrame({"sample": data.samples, "y": np.random.default_rng(1).normal(size=80)})
    trait.to_csv(tmp_path / "y.csv", index=False)
    write_bed(data, tmp_path / "g.bed")
    paths = {"genotypes": "g.bed", "phenotypes": "y.csv", "out": "scan"}
    options = [f"--{option}={tmp_path / name}" for option, name in paths.items()]
    result = CliRunner().invoke(app, ["associate", "--threads=1", *options])
    assert result.exit_code == 0, result.output
    assert f"{autosome_count * CHROM_SIZE} common markers" in caplog.text
