"""The studies of the Bayesian regularised network and the LD-block CNN, at minimal size."""

import pytest

from fnngen.files import read_results

IMAGING_CONFIG = {
    "models": {"mean": {}, "lasso": {}, "ldcnn": {"channels": 8, "hidden": 8, "max_epochs": 2}},
    "standin": {"people": 80, "regions": 5, "traits": 4},
    "mice": {"chromosomes": [19], "traits": ["Biochem.HDL", "Obesity.BMI"]},
}
BRNN_CONFIG = {"environments": [2], "models": {"gblup": {}, "brnn": {"max_epochs": 3}}}


@pytest.mark.slow
def test_imaging_stand_in_writes_table_1(run_snakemake, tmp_path):
    target = "results/imaging/standin/table1.tsv"
    run_snakemake(tmp_path, target, replicates=2, imaging=IMAGING_CONFIG)
    table = read_results(tmp_path / target)
    assert set(table.model) == set(IMAGING_CONFIG["models"])
    assert set(table.dataset) == {"Simulated stand-in"}
    assert (table.runs == 2).all()
    assert table.rmse.is_monotonic_increasing
    assert (table.mae < table.rmse).all()


@pytest.mark.slow
def test_brnn_and_imaging_run_on_public_data(run_snakemake, tmp_path, reference_directory):
    config = {
        "imaging": IMAGING_CONFIG,
        "brnn": BRNN_CONFIG,
        "mirror": str(reference_directory / "data"),
    }
    run_snakemake(tmp_path, "brnn", "imaging", replicates=2, **config)
    results = tmp_path / "results"
    assert read_results(results / "brnn/wheat/correlations.tsv").gblup.item() > 0.3
    residual_variance = read_results(results / "brnn/triangle/fit.tsv").residual_variance.item()
    assert 0.08**2 < residual_variance < 0.16**2
    importance = read_results(results / "imaging/mice/importance.tsv").importance
    assert importance.sum() == pytest.approx(1, abs=1e-4)
