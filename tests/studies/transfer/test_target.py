from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from numpy.testing import assert_array_equal

from fnngen.files import read_results
from fnngen.io.genotypes.writing import write_vcf
from fnngen.plots.style import save_figure
from fnngen.simulate.scaling import standardise
from fnngen.simulate.standins import simulate_named_gene
from fnngen.studies.transfer.boxplots import plot_transfer_figure
from fnngen.studies.transfer.planning import FIGURE_EXPERIMENTS

COHORT_SIZES = {"source": 1500, "near": 700, "distant": 700, "study": 100}


def assert_figures_plot_their_tables(directory, stems, is_simulated, tmp_path):
    """test_boxplots.py checks what the plots draw."""
    assert sorted(path.stem for path in directory.glob("*.png")) == sorted(stems)
    for stem in stems:
        paths = [directory / f"parts/{name}.tsv" for name in FIGURE_EXPERIMENTS[stem]]
        figure = plot_transfer_figure(read_results(*paths), stem, is_simulated, clip=False)
        save_figure(figure, tmp_path / "expected.png")
        assert_array_equal(imread(directory / f"{stem}.png"), imread(tmp_path / "expected.png"))


def test_transfer_runs_on_user_files(run_snakemake, tmp_path):
    rng = np.random.default_rng(0)
    gene = simulate_named_gene({"EUR": 900}, 5, rng)
    value = standardise(gene.genotypes.sum(axis=1)) + rng.normal(size=900)
    pd.DataFrame({"sample": gene.samples, "cpd": value}).to_csv(tmp_path / "y.csv", index=False)
    source = replace(gene, genotypes=gene.genotypes[:700], samples=gene.samples[:700])
    write_vcf(source, tmp_path / "source1.vcf")
    # The study lacks two of the SNPs, and counts the other allele of the rest.
    swapped = gene.variants[2:].rename(columns={"other": "counted", "counted": "other"})
    study = replace(
        gene, genotypes=2 - gene.genotypes[700:, 2:], samples=gene.samples[700:], variants=swapped
    )
    write_vcf(study, tmp_path / "study.vcf")
    cohorts = {
        "source": {"genotypes": "source{chrom}.vcf", "phenotypes": "y.csv", "value": "cpd"},
        "study": {"genotypes": "study.vcf", "phenotypes": "y.csv"},
    }
    settings = {"genes": {"CHRNA5": "1:1000000-1100000"}, "cohorts": cohorts}
    directory = tmp_path / "results/transfer/measured/fast"
    run_snakemake(
        tmp_path, directory.relative_to(tmp_path) / "fig4_7.png", replicates=2, transfer=settings
    )
    assert_figures_plot_their_tables(directory, ["fig4_7"], False, tmp_path)
    test_rows = read_results(directory / "parts/study.tsv").query("split == 'test'")
    assert list(test_rows.model[:4]) == ["nn", "transfer", "unchanged", "pooled"]
    assert set(test_rows.trait) == {"CHRNA5"}
    assert (test_rows.r > 0.2).all()  # with flipped alleles, the source's r would be negative
    assert (
        test_rows.explained.mean() > 0.25
    )  # of at most 0.5; the published λ would give a few per cent


@pytest.mark.slow
def test_transfer_and_consistency_run_on_simulated_data(run_snakemake, tmp_path):
    run_snakemake(
        tmp_path,
        "transfer",
        "consistency",
        replicates=2,
        transfer={"people": COHORT_SIZES, "share": 0.05, "adam_splits": 1},
        consistency={"sizes": [125, 250, 500], "test": 100},
    )
    directory = tmp_path / "results/transfer/simulated/fast"
    stems = [*(f"fig4_{number}" for number in range(3, 8)), "other_snps", "solvers"]
    assert_figures_plot_their_tables(directory, stems, True, tmp_path)
    metrics = read_results(directory / "metrics.tsv")
    assert metrics.dataset.str.startswith("simulated-").all()
    assert metrics.explained.count() == 5 * 2 * (2 * (2 * 5 + 5 * 4) + 2 * 2)
    assert [path.stem for path in tmp_path.glob("results/consistency/*.png")] == ["excess_error"]
    assert len(read_results(tmp_path / "results/consistency/slopes.tsv").dropna()) == 6
