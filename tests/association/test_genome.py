"""Genome scans by the command and the workflow: kinship, sex, genes and visit covariates."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from typer.testing import CliRunner

from fnngen.association.genotype_source import GenotypeSource
from fnngen.association.options import ScanOptions
from fnngen.cli import app
from fnngen.errors import InputError
from fnngen.files import read_results
from fnngen.studies.association.cohorts import draw_sibships

SAMPLE_COUNT = 240
STRAIN_COUNT = 60
VARIANT_COUNT = 900
CAUSAL_INDEX = 100
CAUSAL_ID = f"rs{CAUSAL_INDEX}"
SAMPLE_IDS = np.array([f"m{index}" for index in range(SAMPLE_COUNT)], object)
STRAINS = np.arange(SAMPLE_COUNT) % STRAIN_COUNT
DATA_RNG = np.random.default_rng(1)
IS_MALE = DATA_RNG.random(SAMPLE_COUNT) < 0.5
SEX_CODES = 2 - IS_MALE
UNIFORMS = DATA_RNG.random((STRAIN_COUNT, VARIANT_COUNT))
DOSAGES = 2.0 * (DATA_RNG.uniform(0.2, 0.8, VARIANT_COUNT) > UNIFORMS)[STRAINS]
TIMES = DATA_RNG.random((SAMPLE_COUNT, 4))
NOISE = DATA_RNG.normal(0, 0.5, (SAMPLE_COUNT, 4))
STRAIN_EFFECTS = DATA_RNG.normal(size=STRAIN_COUNT)[STRAINS, None]
VALUES = STRAIN_EFFECTS + 2 * DOSAGES[:, [CAUSAL_INDEX]] * (TIMES - 0.5) + NOISE


def write_bed(dosages=DOSAGES, chrom=None, sex=0):
    indices = np.arange(dosages.shape[1])
    chroms = indices // 300 + 1 if chrom is None else [chrom] * len(indices)
    properties = {
        "iid": SAMPLE_IDS,
        "sex": np.broadcast_to(sex, SAMPLE_COUNT),
        "chromosome": list(map(str, chroms)),
        "bp_position": 10**5 * (indices + 1),
        "sid": [f"rs{index}" for index in indices],
    }
    to_bed("g.bed", dosages.astype(float), properties)


def write_visits(values=VALUES, **columns):
    visits = {"sample": SAMPLE_IDS.repeat(4), "time": TIMES.ravel(), "value": values.ravel()}
    pd.DataFrame(visits | columns).to_csv("y.csv", index=False)


def simulate_x_dosages(variant_count, rng):
    """Return diploid dosages whose frequency, like the trait's mean, differs between the sexes."""
    ploidy = np.where(IS_MALE, 1, 2)[:, None]
    frequencies = np.where(IS_MALE, 0.7, 0.3)[:, None]
    return rng.binomial(ploidy, frequencies, (SAMPLE_COUNT, variant_count)) * 2 // ploidy


def compute_false_positive_rate(variants):
    return (variants.p.drop(CAUSAL_ID, errors="ignore") < 0.05).mean()


@pytest.fixture
def run_scan(tmp_path, monkeypatch, saved_figures):
    """Run the command on `g.bed` and `y.csv`, which start with the strains' data."""
    monkeypatch.chdir(tmp_path)
    write_bed()
    write_visits()

    def run_command(*options):
        arguments = ["associate", "--out", "out"]
        for name, default in (("--genotypes", "g.bed"), ("--phenotypes", "y.csv")):
            arguments += [] if name in options else [name, default]
        result = CliRunner().invoke(app, [*arguments, *options], catch_exceptions=False)
        run_command.log = result.output
        return read_results("out/variants.tsv").set_index("variant")

    return run_command


def test_kinship_adjusts_for_strains_and_region_matches_genome(run_scan):
    genome = run_scan()
    assert "inflation" in run_scan.log
    assert genome.p.idxmin() == CAUSAL_ID
    assert compute_false_positive_rate(genome) < 0.1
    top = genome.loc[CAUSAL_ID]
    is_minor = DOSAGES[:, CAUSAL_INDEX].mean() < 1
    assert top.counted == ("A1" if is_minor else "A2")
    assert top.effect_slope == pytest.approx(2 if is_minor else -2, abs=0.3)
    assert top.p_site == pytest.approx(VARIANT_COUNT * top.p, rel=1e-2)
    region = run_scan("--region", "2:35,000,000-36,000,000", "--threads", "2")
    assert region.p.to_numpy() == pytest.approx(genome.p[region.index], rel=1e-3)
    assert compute_false_positive_rate(run_scan("--kinship", "none")) > 0.15


def test_manhattan_plot_draws_each_variant_and_sidak_threshold(run_scan, saved_figures):
    variants = run_scan("--kinship", "none")
    assert saved_figures["manhattan"].get_suptitle() == "value: 900 variants in 240 samples"
    (axes,) = saved_figures["manhattan"].axes
    *point_series, threshold = axes.lines
    points = np.vstack([series.get_xydata() for series in point_series])
    np.testing.assert_allclose(points[points[:, 0].argsort(), 1], variants.statistic, rtol=1e-5)
    assert [label.get_text() for label in axes.get_xticklabels()] == ["1", "2", "3"]
    assert 1 - (1 - 10 ** -threshold.get_ydata()[0]) ** VARIANT_COUNT == pytest.approx(0.05)


def test_qq_plot_draws_order_statistics_and_logged_inflation(run_scan, saved_figures):
    variants = run_scan("--kinship", "none")
    (axes,) = saved_figures["qq"].axes
    _, points = axes.lines
    expected, observed = points.get_data()
    ranks = np.rint(VARIANT_COUNT * 10**-expected + 0.5).astype(int)
    assert (ranks[0], ranks[-1]) == (1, VARIANT_COUNT)
    np.testing.assert_allclose(observed, np.sort(variants.statistic)[-ranks], atol=1e-3)
    assert f"inflation {points.get_label().removeprefix('Inflation factor λ = ')}." in run_scan.log


def test_effect_figure_has_panel_for_each_lead_variant(run_scan, saved_figures):
    variants = run_scan("--kinship", "none")
    leads = variants.statistic[variants.groupby("chrom").statistic.idxmax()].nlargest(3)
    effects = read_results("out/top_effects.tsv").set_index("variant")
    for axes, (name, statistic) in zip(saved_figures["effect"].axes, leads.items(), strict=True):
        assert axes.get_title() == f"{name} ({variants.counted[name]}), −log₁₀ p = {statistic:.1f}"
        _, curve = axes.lines
        expected = effects.loc[name, ["time", "effect"]]
        np.testing.assert_allclose(curve.get_xydata(), expected, rtol=1e-5)


def test_permutation_method_rejects_strains(run_scan):
    with pytest.raises(InputError, match=r"inflate.*--method score"):
        run_scan("--method", "mixed", "--region", "2")


def test_permutation_method_rejects_unlabelled_siblings(run_scan):
    rng = np.random.default_rng(4)
    write_bed(draw_sibships(VARIANT_COUNT, SAMPLE_COUNT // 4, 4, rng).T)
    write_visits(rng.normal(0, 0.5, (SAMPLE_COUNT // 4, 1)).repeat(4, axis=0) + NOISE)
    with pytest.raises(InputError, match=r"inflate.*--method score"):
        run_scan("--method", "mixed", "--region", "2")


def test_single_gene_uses_family_labels_instead_of_markers(run_scan):
    write_bed(DOSAGES[:, 300:330], chrom=2)
    unadjusted = run_scan()
    assert "assumed to be unrelated," in run_scan.log
    assert "inflation" not in run_scan.log
    write_visits(strain=STRAINS.repeat(4))
    assert (run_scan("--family", "strain").se_level / unadjusted.se_level).median() > 1.5


def test_kinship_file_controls_false_positives(run_scan):
    order = np.random.default_rng(5).permutation(SAMPLE_COUNT)
    np.savetxt("k.rel", STRAINS[order, None] == STRAINS[order], "%d")
    pd.DataFrame({"#IID": SAMPLE_IDS[order]}).to_csv("k.rel.id", index=False)
    assert compute_false_positive_rate(run_scan("--kinship", "k.rel")) < 0.1


def test_x_adjusts_for_sex_or_raises_if_unknown(run_scan):
    dosages = simulate_x_dosages(40, np.random.default_rng(6))
    write_visits(3 * IS_MALE[:, None] + NOISE)
    write_bed(dosages, chrom=23)
    with_inferred_sex = run_scan()
    assert with_inferred_sex.p.min() > 1e-4
    write_bed(dosages[:, :2], chrom=23, sex=SEX_CODES)
    assert run_scan().p.to_numpy() == pytest.approx(with_inferred_sex.p[:2], rel=1e-2)
    write_bed(dosages[:, :2], chrom=23)
    for method in ("score", "mixed"):
        with pytest.raises(InputError, match="column `sex`"):
            run_scan("--method", method)


def test_x_with_nonhuman_number_is_detected_from_calls(run_scan):
    rng = np.random.default_rng(2)
    dosages = simulate_x_dosages(8, rng)
    write_visits(3 * IS_MALE[:, None] + NOISE)
    for options in ([], ["--method", "mixed", "--permutations", "99"]):
        write_bed(dosages, chrom="X", sex=SEX_CODES)
        expected = run_scan(*options)
        write_bed(dosages, chrom=30, sex=SEX_CODES)
        assert run_scan(*options).p.tolist() == expected.p.tolist()

    haploid_calls = np.array(["0", "", "1"])[dosages]
    diploid_calls = np.array(["0/0", "0/1", "1/1"])[dosages]
    calls = np.where(IS_MALE[:, None], haploid_calls, diploid_calls)
    rows = [["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *SAMPLE_IDS]]
    rows += [["30", f"{index + 1}", *".AG...", "GT", *row] for index, row in enumerate(calls.T)]
    header = "##fileformat=VCFv4.2\n##contig=<ID=30>\n##FORMAT=<ID=GT,Number=1,Type=String>\n"
    Path("g.vcf").write_text(header + "".join("\t".join(row) + "\n" for row in rows))
    assert run_scan("--genotypes", "g.vcf").p.min() > 1e-3

    # An autosome with the same number is not adjusted for sex.
    autosome = rng.binomial(2, 0.4, (SAMPLE_COUNT, 8))
    write_bed(autosome, chrom=30, sex=SEX_CODES)
    with_sex = run_scan()
    write_bed(autosome, chrom=30)
    assert run_scan().p.tolist() == with_sex.p.tolist()


@pytest.mark.parametrize("layout", ["qtl", "covar", "file"])
def test_x_adjusts_for_intercross_direction(run_scan, layout):
    directions = np.arange(SAMPLE_COUNT) % 2
    maternal = np.random.default_rng(3).integers(2, size=(SAMPLE_COUNT, 6))
    dosages = maternal + np.where(IS_MALE[:, None], maternal, directions[:, None])
    calls = pd.DataFrame(np.array(list("AHB"))[dosages], SAMPLE_IDS).add_prefix("x")
    samples = pd.DataFrame({"sex": np.where(IS_MALE, "m", "f"), "pgm": directions}, SAMPLE_IDS)
    if layout == "qtl":
        path = "g.csv"
        header, rows = samples.join(calls).to_csv(index_label="id").split("\n", 1)
        Path(path).write_text(f"{header}\n,,{',X' * 6}\n,,,1,2,3,4,5,6\n{rows}")
    else:
        path = "g.yaml"
        genetic_map = pd.DataFrame({"chr": "X", "pos": range(6)}, calls.columns)
        tables = {"geno": calls, "covar": samples, "info": samples[["pgm"]], "gmap": genetic_map}
        for name, table in tables.items():
            table.to_csv(f"{name}.csv", index_label="id")
        Path(path).write_text(
            "crosstype: f2\ngeno: geno.csv\ncovar: covar.csv\ngmap: gmap.csv\nsex: {covar: sex}\n"
            f"cross_info: {'{covar: pgm}' if layout == 'covar' else 'info.csv'}"
        )
    write_visits(3 * (directions * ~IS_MALE)[:, None] + NOISE)
    assert run_scan("--genotypes", path).p.min() > 1e-3
    permuted = run_scan("--genotypes", path, "--method", "mixed", "--permutations", "99")
    assert permuted.p.median() > 0.05


def test_duplicate_id_is_replaced_by_full_name(run_scan, monkeypatch):
    bim = Path("g.bim")
    bim.write_text(bim.read_text().replace("rs800", CAUSAL_ID).replace("rs801", "."))
    monkeypatch.setattr("fnngen.association.variant_names.MAX_HASHES_IN_MEMORY", 256)
    variants = run_scan("--kinship", "none")
    assert variants.index.is_unique
    causal = variants.iloc[CAUSAL_INDEX]
    full_name = f"1:10100000:{causal.other}:{causal.counted}"
    assert variants.index[[CAUSAL_INDEX, 801, 802]].tolist() == [full_name, "3:80200000", "rs802"]
    assert read_results("out/effect.tsv").variant[0] == full_name
    run_scan("--kinship", "none", "--variant", variants.index[800])
    assert read_results("out/effect.tsv").variant[0].startswith("3:80100000:")
    with pytest.raises(InputError, match="Several variants"):
        run_scan("--kinship", "none", "--variant", CAUSAL_ID)


def test_visit_covariate_is_adjusted_and_collinear_variant_is_untested(run_scan):
    rng = np.random.default_rng(7)
    dosages = rng.binomial(2, 0.4, (SAMPLE_COUNT, 3))
    write_bed(dosages, chrom=1)
    is_treated = rng.random((SAMPLE_COUNT, 4)) < TIMES * dosages[:, :1] / 2
    lead = (dosages[:, 1] + rng.normal(0, 1e-3, SAMPLE_COUNT)).repeat(4)
    write_visits(3 * is_treated + NOISE, treated=is_treated.ravel().astype(int), lead=lead)
    assert run_scan("--value", "value").p["rs0"] < 1e-10
    adjusted = run_scan("--value", "value", "--covariate-columns", "treated,lead")
    assert adjusted.p["rs0"] > 1e-3
    assert adjusted.p.isna().tolist() == [False, True, False]


@pytest.mark.parametrize("visit_count", [1, 4])
def test_binary_trait_effect_is_log_odds(run_scan, visit_count):
    rng = np.random.default_rng(8)
    dosages = rng.binomial(2, 0.4, (SAMPLE_COUNT, 3))
    write_bed(dosages, chrom=1)
    is_case = rng.logistic(size=(SAMPLE_COUNT, 4)) < dosages[:, :1] - 1
    write_visits(np.where(is_case, "case", "control"))
    if visit_count == 1:
        pd.read_csv("y.csv")[::4].drop(columns="time").to_csv("y.csv", index=False)
    causal = run_scan().loc["rs0"]
    assert abs(causal.effect_level - 1) < 4 * causal.se_level < 1


def test_gene_tests_are_invariant_to_block_size(run_scan, monkeypatch):
    Path("genes.bed").write_text(
        "1\t9000000\t11000000\tnear\n2\t32000000\t50000000\tfar\n9\t1\t9\tabsent\n"
    )
    run_scan("--genes", "genes.bed")
    genes = read_results("out/genes.tsv")
    assert genes.gene.tolist() == ["near", "far"]
    assert "1 of the 3 genes contain no tested variant" in run_scan.log
    assert genes.variants.tolist() == [20, 180]
    assert genes.p[1] > 1e-3
    monkeypatch.setattr("fnngen.association.genotype_source.BLOCK_CALLS", 1)
    run_scan("--genes", "genes.bed")
    assert read_results("out/genes.tsv").p.to_numpy() == pytest.approx(genes.p, rel=1e-3)


@pytest.mark.slow
def test_workflow_matches_command(run_scan, run_snakemake, tmp_path):
    Path("genes.bed").write_text("1\t9000000\t11000000\ta\n3\t70000000\t71000000\tb\n")
    run_scan("--genes", "genes.bed")
    entry = {"genotypes": "g.bed", "phenotypes": "y.csv", "genes": "genes.bed"}
    run_snakemake(tmp_path, "scans", scans={"example": entry})
    assert Path("results/logs/scans/example/3.log").exists()
    for name in ("variants.tsv", "genes.tsv", "effect.tsv", "top_effects.tsv"):
        actual = read_results(f"results/scans/example/{name}")
        pd.testing.assert_frame_equal(read_results(f"out/{name}"), actual, rtol=1e-4, atol=1e-6)


def test_genotype_source_caches_table_and_copies_calls(tmp_path):
    path = tmp_path / "g.csv"
    calls = pd.DataFrame(DOSAGES[:, :3].T, ["1:100", "1:200", "2:100"], SAMPLE_IDS)
    calls.to_csv(path, index_label="marker")
    source = GenotypeSource(ScanOptions(path, "unread.csv"))
    next(source.open(None).blocks()).genotypes[:] = 9
    assert len(pickle.dumps(source)) < 1000
    path.unlink()
    assert (next(source.open(None).blocks()).genotypes == DOSAGES[:, :3]).all()
    with pytest.raises(InputError, match="no genotype file"):
        source.open("2")
