"""`fnngen associate` on one region: count matrices, visits and invalid input."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

from fnngen.association import Curves, associate
from fnngen.association.inputs import read_scan_inputs
from fnngen.association.options import ScanOptions
from fnngen.association.region import read_region
from fnngen.cli import app
from fnngen.errors import InputError
from fnngen.files import read_results

SAMPLE_IDS = [f"s{index:02}" for index in range(40)]
POSITIONS = 10_160_989 + np.arange(37)
DATA_RNG = np.random.default_rng(1)
DOSAGES = DATA_RNG.binomial(2, 0.3, (40, 3))
DEPTHS = DATA_RNG.integers(2e7, 6e7, 80)
INDIVIDUALS = np.repeat(np.arange(40), 2)
RATES = 3 + 4 * np.outer(DOSAGES[INDIVIDUALS, 1], np.arange(37) < 9)
COUNTS = DATA_RNG.poisson(RATES * DEPTHS[:, None] / DEPTHS.mean())
REPEATED_CURVES = pd.DataFrame(COUNTS, columns=POSITIONS).assign(
    sample=np.array(SAMPLE_IDS)[INDIVIDUALS], run=["a", "b"] * 40, depth=DEPTHS
)
SINGLE_CURVES = REPEATED_CURVES[::2].drop(columns="run")
SCALAR_TRAIT = SINGLE_CURVES[["sample", "depth"]]


def write_genotypes(path, dosages=DOSAGES, ref="C", alt="T"):
    variants = pd.DataFrame(
        {"chrom": 17, "pos": [100, 200, 300], "id": ["rs1", "rs2", "."], "ref": ref, "alt": alt}
    )
    variants.join(pd.DataFrame(dosages.T, columns=SAMPLE_IDS)).to_csv(path, index=False)
    return path


@pytest.fixture
def genotype_path(tmp_path):
    return write_genotypes(tmp_path / "genotypes.csv")


def run_associate(genotype_path, phenotypes, *options):
    directory = genotype_path.parent
    phenotypes.to_csv(directory / "curves.csv", index=False)
    files = ["--genotypes", genotype_path, "--phenotypes", directory / "curves.csv"]
    arguments = ["associate", *files, "--out", directory / "out", "--permutations", 99, *options]
    CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return [read_results(directory / "out" / name) for name in ("variants.tsv", "effect.tsv")]


def make_visit_table():
    """Return five visits of each sample, at which rs1 has the effect `day` / 100."""
    rng = np.random.default_rng(2)
    individuals = np.repeat(np.arange(40), 5)
    days = 70 * np.tile(np.arange(5), 40) + rng.integers(70, size=200)
    values = DOSAGES[individuals, 0] * days / 100 + rng.normal(0, 0.3, 200)
    return pd.DataFrame({"sample": np.array(SAMPLE_IDS)[individuals], "day": days, "value": values})


def test_shuffled_repeated_count_matrix_matches_library(genotype_path):
    shuffled = REPEATED_CURVES.sample(frac=1, random_state=0)
    variants, effect = run_associate(genotype_path, shuffled, "--curve", "run", "--depth", "depth")
    scan = associate(Curves(COUNTS, POSITIONS, INDIVIDUALS, DEPTHS), DOSAGES, permutations=99)
    assert variants.variant.tolist() == ["rs1", "rs2", "17:300"]
    assert variants.statistic.tolist() == pytest.approx(scan.statistics, rel=1e-5)
    assert variants.p.tolist() == pytest.approx(scan.p_values)
    assert (effect.variant == "rs2").all()
    assert effect.time.tolist() == POSITIONS.tolist()
    assert effect.effect.tolist() == pytest.approx(scan.effect().estimate, rel=1e-5)
    height, width, _ = imread(genotype_path.parent / "out/effect.png").shape
    assert width / height == pytest.approx(7.5 / 6, abs=0.01)


def test_region_figure_draws_output_tables(genotype_path, saved_figures):
    variants, effect = run_associate(genotype_path, SINGLE_CURVES, "--depth", "depth")
    figure = saved_figures["effect"]
    scan_axes, effect_axes = figure.axes
    assert figure.get_suptitle() == "waveqtl: top variant rs2, site p = 0.01"
    is_significant = variants.p_site <= 0.05
    for points, mask in zip(scan_axes.collections, (is_significant, ~is_significant), strict=True):
        expected = variants.loc[mask, ["position", "statistic"]]
        np.testing.assert_allclose(points.get_offsets(), expected, rtol=1e-5)
    _, curve = effect_axes.lines
    np.testing.assert_allclose(curve.get_xydata(), effect[["time", "effect"]], rtol=1e-5)
    band = pd.DataFrame(effect_axes.collections[0].get_paths()[0].vertices).groupby(0)[1]
    np.testing.assert_allclose(band.agg(["min", "max"]), effect[["lower", "upper"]], rtol=1e-5)
    assert effect_axes.get_ylabel().endswith("per T allele of rs2")


@pytest.mark.parametrize(("method", "max_p"), [("auto", 1e-6), ("mixed", 0.01)])
def test_irregular_dates_recover_effect(genotype_path, method, max_p):
    visits = make_visit_table()
    days = visits.pop("day").to_numpy()
    dates = np.datetime64("2020-01-01") + days.astype("timedelta64[D]")
    variants, effect = run_associate(genotype_path, visits.assign(date=dates), "--method", method)
    assert variants.p_site[0] <= max_p
    assert effect.time[0].startswith(str(dates.min()))
    assert effect.effect.iloc[-1] == pytest.approx(days.max() / 100, abs=0.3)


def test_only_permutation_methods_need_constant_depth_within_curve(genotype_path):
    visits = make_visit_table().rename(columns={"day": "time"})
    visits = visits.assign(value=(10 + 3 * visits.value).round(), depth=100 + visits.index % 5)
    variants, _ = run_associate(genotype_path, visits, "--depth", "depth", "--method", "score")
    assert variants.p_site[0] < 1e-6
    with pytest.raises(InputError, match=r"one depth above zero.*s00"):
        run_associate(genotype_path, visits, "--depth", "depth", "--method", "mixed")


@pytest.mark.parametrize("header", ["{}", "pos{}", "chr17:{}", "bin_{}", "X{}", "{:,}", "{:.7E}"])
def test_region_is_invariant_to_header_allele_and_depth_table(genotype_path, tmp_path, header):
    reference_options = ScanOptions(genotype_path, SINGLE_CURVES, table_options={"depth": "depth"})
    reference_inputs = read_scan_inputs(reference_options)
    expected = read_region(reference_inputs, "mixed")
    flipped_path = write_genotypes(tmp_path / "flipped.csv", 2 - DOSAGES, "T", "C")
    headers = {position: header.format(position) for position in POSITIONS}
    counts = SINGLE_CURVES.drop(columns="depth").rename(columns=headers)
    depths = SINGLE_CURVES[["sample", "depth"]]
    inputs = read_scan_inputs(
        ScanOptions(flipped_path, counts, depths, table_options={"depth": "Depth"})
    )
    actual = read_region(inputs, "mixed")
    assert not actual.covariates.size
    assert actual.variants.equals(expected.variants)
    assert (actual.genotypes == expected.genotypes).all()
    curves = inputs.cohort.trait.curves
    assert (curves.points == POSITIONS).all()
    assert (curves.values == reference_inputs.cohort.trait.curves.values).all()


@pytest.mark.parametrize(
    ("phenotypes", "options", "message"),
    [
        (REPEATED_CURVES, [], "--curve"),
        (SINGLE_CURVES, ["--depth", "reads"], "numeric column 'reads'"),
        (SINGLE_CURVES.assign(depth=np.arange(40)), ["--depth", "depth"], "above zero.*s00"),
        (SCALAR_TRAIT, ["--method", "mixed"], "no curve"),
        (SCALAR_TRAIT.assign(age=np.arange(40.0) ** 0.5), [], "--value"),
        (SINGLE_CURVES, ["--kinship", "relatives"], "auto, none, or a matrix"),
        (SINGLE_CURVES, ["--method", "score", "--region", "5"], "no chromosome 5"),
        (SINGLE_CURVES, ["--method", "score", "--variant", "rs9"], "called 'rs9'"),
        (SINGLE_CURVES, ["--variant", "rs9"], "called 'rs9'"),
        (SINGLE_CURVES, ["--set", "names=1"], "no setting 'names'"),
    ],
)
def test_invalid_input_raises_and_writes_nothing(genotype_path, phenotypes, options, message):
    with pytest.raises(InputError, match=message):
        run_associate(genotype_path, phenotypes, *options)
    assert not (genotype_path.parent / "out").exists()


def test_association_does_not_import_torch():
    modules = "sys, fnngen.cli, fnngen.association.genome, fnngen.plots.genome_scan"
    subprocess.run(
        [sys.executable, "-c", f"import {modules}; assert 'torch' not in sys.modules"], check=True
    )
