from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_rel

from fnngen.data.dataset import Dataset, Replicate, Visits
from fnngen.data.splits import assign_folds, draw_training_mask
from fnngen.evaluate.metrics import compute_metrics
from fnngen.evaluate.runner import evaluate
from fnngen.evaluate.summary import compute_paired_differences
from fnngen.simulate.replicates import simulate_replicate
from fnngen.simulate.scenarios import Scenario
from fnngen.studies.simulation.fidelity import (
    compare_boxes,
    compare_conclusions,
    read_published_boxes,
)
from fnngen.studies.simulation.protocol import make_published_models


def test_test_set_affects_neither_fit_nor_lambda(panel):
    replicate = simulate_replicate(panel, Scenario(p=80), 1, seed=3)
    genotypes = replicate.data.genotypes.copy()
    phenotypes = replicate.data.phenotypes.copy()
    genotypes[~replicate.train] = 1
    phenotypes[~replicate.train] = 99
    corrupted = replicate._replace(
        data=replace(replicate.data, genotypes=genotypes, phenotypes=phenotypes)
    )
    original_metrics, corrupted_metrics = (
        evaluate("d", [r], make_published_models(), 1) for r in (replicate, corrupted)
    )
    assert " ".join(original_metrics) == "dataset replicate model split mse mae r explained lambda"
    pd.testing.assert_frame_equal(
        original_metrics[original_metrics.split == "train"],
        corrupted_metrics[corrupted_metrics.split == "train"],
    )
    assert (corrupted_metrics[corrupted_metrics.split == "test"].mse > 1000).all()


def test_metrics_skip_missing_values():
    observed = np.array([[1.0], [3], [np.nan]])
    predicted = np.array([[2.0], [3], [7]])
    assert compute_metrics(observed, predicted, np.array([1.0])) == pytest.approx(
        {"mse": 0.5, "mae": 0.5, "r": 1, "explained": 0.75}
    )


@given(st.lists(st.integers(0, 9), min_size=2).filter(lambda g: len(set(g)) > 1), st.integers(0, 9))
def test_splits_keep_families_and_visits_together(groups, seed):
    samples = np.arange(len(groups))
    groups = np.array(groups)
    rows = np.tile(samples, 2)
    data = Dataset(samples[:, None], rows[:, None], visits=Visits(rows, rows), groups=groups)
    training_mask = draw_training_mask(data, np.random.default_rng(seed))
    folds = assign_folds(data, 3, np.random.default_rng(1))
    assert 0 < training_mask.sum() < len(training_mask)
    assert not set(groups[training_mask]) & set(groups[~training_mask])
    assert all(len(set(folds[groups == group])) == 1 for group in groups)
    training_data = data.take(training_mask)
    np.testing.assert_array_equal(
        training_data.genotypes[training_data.visits.rows], training_data.phenotypes
    )


def make_metrics(**errors):
    return pd.concat(
        pd.DataFrame(
            {"dataset": str(Scenario()), "replicate": range(len(mse)), "model": model}
        ).assign(split="test", mse=mse)
        for model, mse in errors.items()
    )


def test_paired_intervals_match_t_test_and_widen_with_overlap():
    a, b = np.random.default_rng(0).normal(size=(2, 20))
    uncorrected, corrected = (
        compute_paired_differences(make_metrics(a=a, b=b), held_out=h) for h in (0, 0.2)
    )
    np.testing.assert_allclose(
        uncorrected[["low", "high"]].iloc[0], ttest_rel(b, a).confidence_interval()
    )
    np.testing.assert_allclose(
        (corrected.high - corrected.low) / (uncorrected.high - uncorrected.low), np.sqrt(6)
    )


def test_fidelity_classifies_boxes_and_conclusions():
    assert len(read_published_boxes()) == 126
    jitter = np.random.default_rng(0).normal(0, 0.001, (3, 9))
    metrics = make_metrics(flm=0.65 + jitter[0], nn=0.3 + jitter[1], fnn=0.6 + jitter[2])
    assert list(compare_boxes(metrics).place) == ["inside", "below", "above"]
    assert list(compare_conclusions(metrics).verdict) == ["holds", "holds", "reversed"]


@pytest.mark.slow
def test_errors_match_original_program_on_its_replicates(reference_directory):
    directory = reference_directory / "reference/replicates"
    original = pd.read_csv(directory / "original.tsv", sep="\t").set_index(["dataset", "model"])
    tables = []
    for path in sorted(directory.glob("*.npz")):
        arrays = dict(np.load(path))
        train = arrays.pop("train")
        arrays["variants"] = pd.DataFrame({"position": arrays.pop("positions")})
        replicates = [Replicate(seed, Dataset(**arrays), train) for seed in range(10)]
        tables.append(evaluate(path.stem, replicates, make_published_models(), seed=1))
    test = pd.concat(tables).query("split == 'test'").join(original.test_mse, ["dataset", "model"])
    ratios = np.exp(np.log(test.mse / test.test_mse).groupby(test.model).mean())
    print(ratios)
    assert (ratios <= 1.03).all()
