import numpy as np
import pytest
from matplotlib.image import imread
from numpy.testing import assert_array_equal

from fnngen.files import read_results
from fnngen.plots.style import save_figure
from fnngen.studies.coalescent.assessment import measure_accuracy, train_estimator
from fnngen.studies.coalescent.designs import FULL_RANGE, Discrete, Uniform
from fnngen.studies.coalescent.exact_errors import ExactErrors
from fnngen.studies.coalescent.scatterplots import plot_joint_estimates, plot_thesis_figure
from fnngen.studies.coalescent.thesis import ThesisExperiments


@pytest.mark.parametrize(
    ("training", "test", "expected"),
    [
        (Discrete(1, 5), Discrete(1, 5), {"watterson": 0.082, "best": 0.053}),
        (Discrete(1, 2, 5, 10), Discrete(1, 2, 5, 10), {"watterson": 0.322, "best": 0.312}),
        (FULL_RANGE, Uniform(0, 5), {"watterson": 0.934, "network": 1.080}),
        (FULL_RANGE, Uniform(5, 10), {"watterson": 2.344, "network": 1.325}),
    ],
)
def test_exact_errors_match_independent_calculation(training, test, expected):
    exact_errors = ExactErrors(training, test)
    assert {name: getattr(exact_errors, name) for name in expected} == pytest.approx(
        expected, abs=1e-3
    )


def assert_matches_exact_errors(table):
    tolerance = np.maximum(4 * table.se, 0.03 * table.exact * (table.estimator == "network"))
    assert ((table.reproduced - table.exact).abs() <= tolerance).all(), table


def test_table_2_matches_exact_errors_and_flags_impossible_values():
    table = ThesisExperiments(seed=5, test_sets=10, scale=0.2, device="cpu").compute_table2()
    assert_matches_exact_errors(table)
    is_flagged = table.verdict == "cannot be right"
    assert is_flagged[table.estimator == "watterson"].all()
    assert table.printed[is_flagged & (table.estimator == "network")].tolist() == [0.551]


@pytest.mark.slow
def test_tables_1_and_2_match_exact_errors_at_full_size():
    experiments = ThesisExperiments(seed=5, test_sets=20, device="cpu")
    assert_matches_exact_errors(experiments.compute_table1())
    assert_matches_exact_errors(experiments.compute_table2())


@pytest.mark.slow
def test_joint_estimator_outperforms_thesis_with_nominal_coverage():
    estimator = train_estimator(5, 1, "cpu", lambda total: lambda count: None)
    errors, _ = measure_accuracy(estimator, test_set_count=20)
    joint = errors[errors.estimator == "joint"].set_index("design")
    assert joint.mae["θ = 4; ρ ~ U(0, 10)"] <= 2.00
    assert joint.mae["θ ~ U(0, 10); ρ = 0"] <= 1.15
    assert joint.cover90.between(0.88, 0.92).all()


@pytest.mark.slow
def test_workflow_writes_tables_and_figures(run_snakemake, tmp_path):
    run_snakemake(tmp_path, "coalescent", coalescent={"test_sets": 2, "scale": 0.01})
    directory = tmp_path / "results/coalescent"
    for number, row_count in ((1, 10), (2, 12), (3, 5), (4, 12)):
        assert read_results(directory / f"table{number}.tsv").reproduced.count() == row_count
    assert read_results(directory / "joint.tsv").cover90.count() == 4
    # Each file must be the plot of its own table. test_scatterplots.py checks what the plots draw.
    estimates = read_results(directory / "data/estimates.tsv")
    expected_figures = {
        "fig3": plot_thesis_figure(estimates, "network"),
        "fig4": plot_thesis_figure(estimates, "watterson"),
        "joint": plot_joint_estimates(read_results(directory / "data/points.tsv")),
    }
    for stem, figure in expected_figures.items():
        save_figure(figure, tmp_path / "expected.png")
        assert_array_equal(imread(directory / f"{stem}.png"), imread(tmp_path / "expected.png"))
