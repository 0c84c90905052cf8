"""Time a tuned replicate with each solver, against the textbook baseline and scikit-learn.

Then time the default run through Snakemake. Takes about eight minutes, on two idle cores.
"""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import textbook
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import RidgeCV
from sklearn.neural_network import MLPRegressor
from timing import measure_cpu_seconds, print_measurement, run_command, time_call

from fnngen import FLM, NN
from fnngen.data.dataset import Replicate
from fnngen.evaluate.runner import evaluate
from fnngen.numerics.splines import Splines, scale_to_unit
from fnngen.simulate.genomes import simulate_coalescent_panel
from fnngen.simulate.replicates import simulate_replicate
from fnngen.simulate.scenarios import Scenario
from fnngen.studies.simulation.protocol import make_published_models

SEED = 2021  # not one that the solvers were tuned on
BASELINE_REPLICATE_COUNT = 6  # for the textbook baseline and adadelta, which are slow
SNAKEFILE = Path(__file__).parents[1] / "Snakefile"


def time_replicates(
    replicates: list[Replicate], shape: str = "vector", solver: str = "fast", **models: dict
) -> tuple[float, pd.DataFrame]:
    """Return the CPU seconds per replicate, and the test errors, replicates × models."""
    estimators = make_published_models(shape, solver, changes=models)
    seconds, table = time_call(lambda: evaluate("benchmark", replicates, estimators, SEED))
    errors = table[table.split == "test"].pivot(index="replicate", columns="model", values="mse")
    return seconds / len(replicates), errors


def compute_geometric_mean_ratio(errors: object, baseline_errors: object) -> float:
    return float(np.exp(np.mean(np.log(errors) - np.log(baseline_errors))))


def compare_with_textbook(vector_replicates: list[Replicate]) -> float:
    builders = (textbook.build_nn, textbook.build_fnn)
    baseline_seconds, baseline_errors = time_call(
        lambda: [
            [textbook.compute_test_mse(replicate, builder) for builder in builders]
            for replicate in vector_replicates[:BASELINE_REPLICATE_COUNT]
        ]
    )
    baseline_seconds /= BASELINE_REPLICATE_COUNT
    print_measurement("textbook replicate, CPU seconds", baseline_seconds)
    for solver, replicates, target in (
        ("fast", vector_replicates, 380),
        ("adadelta", vector_replicates[:BASELINE_REPLICATE_COUNT], 5),
    ):
        seconds, errors = time_replicates(replicates, solver=solver)
        print_measurement(f"{solver}: CPU seconds per replicate", seconds)
        print_measurement(
            f"{solver}: times as fast as the textbook", baseline_seconds / seconds, f"≥ {target}"
        )
        error_ratio = compute_geometric_mean_ratio(
            errors[["nn", "fnn"]].to_numpy()[:BASELINE_REPLICATE_COUNT], baseline_errors
        )
        print_measurement(
            f"{solver}: test MSE over the textbook's", error_ratio, "≤ 1" * (solver == "fast")
        )
    return baseline_seconds


def compute_mlp_test_mse(replicate: Replicate) -> float:
    _, data, train = replicate
    genotypes = data.genotypes.astype(np.float32)
    phenotypes = data.phenotypes
    training_rows, validation_rows = np.split(np.flatnonzero(train), [160])

    def compute_mse(fit_rows: np.ndarray, score_rows: np.ndarray, lam: float) -> float:
        # scikit-learn halves and averages both terms, so its alpha is our λ.
        mlp = MLPRegressor(
            hidden_layer_sizes=(40,),
            activation="logistic",
            solver="lbfgs",
            alpha=lam,
            random_state=0,
        )
        return np.mean(
            (
                mlp.fit(genotypes[fit_rows], phenotypes[fit_rows]).predict(genotypes[score_rows])
                - phenotypes[score_rows]
            )
            ** 2
        )

    return compute_mse(
        train,
        ~train,
        min(NN.default_lambdas, key=lambda lam: compute_mse(training_rows, validation_rows, lam)),
    )


def compare_with_scikit_learn(vector_replicates: list[Replicate]) -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    baseline_seconds, baseline_errors = time_call(
        lambda: [compute_mlp_test_mse(replicate) for replicate in vector_replicates]
    )
    seconds, errors = time_replicates(vector_replicates, nn={})
    print_measurement(
        "NN: times as fast as MLPRegressor",
        baseline_seconds / len(vector_replicates) / seconds,
        "≥ 10",
    )
    print_measurement(
        "NN: test MSE over MLPRegressor's",
        compute_geometric_mean_ratio(errors.nn, baseline_errors),
        "≤ 1",
    )

    training = [replicate.data.take(replicate.train) for replicate in vector_replicates]
    nn = make_published_models()["nn"]
    serial_seconds = (
        measure_cpu_seconds(
            lambda: [nn.fit(data.genotypes, data.phenotypes) for data in training[:10]], 2
        )
        / 10
    )
    print_measurement(
        "NN, one fit at a time: times as fast as MLPRegressor",
        baseline_seconds / len(vector_replicates) / serial_seconds,
    )

    def fit_ridge(datasets: list, **settings: int) -> None:
        for data in datasets:
            unit_positions = scale_to_unit(data.positions, data.positions[0], data.positions[-1])
            design = data.genotypes @ Splines.from_quantiles(unit_positions, 40)(unit_positions)
            RidgeCV(alphas=grid, **settings).fit(design, data.phenotypes)

    grid = (0.001, 0.01, 0.1, 1, 10)
    settings = {"coding": "additive", "lambdas": grid}
    flm_seconds = measure_cpu_seconds(
        lambda: [
            FLM(data.positions, **settings).fit(data.genotypes, data.phenotypes)
            for data in training
        ]
    )
    tenfold_seconds = (
        measure_cpu_seconds(lambda: fit_ridge(training[:10], cv=10)) * len(training) / 10
    )
    print_measurement(
        "FLM: times as fast as RidgeCV, also ten-fold", tenfold_seconds / flm_seconds, "≥ 1"
    )
    print_measurement(
        "FLM: times as fast as RidgeCV, leave-one-out",
        measure_cpu_seconds(lambda: fit_ridge(training)) / flm_seconds,
        "≥ 1",
    )


def time_workflow(textbook_seconds: float) -> None:
    def run_snakemake(directory: str, argument: str) -> tuple[float, float, float]:
        return run_command(
            "snakemake", "-s", SNAKEFILE, argument, "--config", "device=cpu", directory=directory
        )

    with (
        tempfile.TemporaryDirectory() as serial_directory,
        tempfile.TemporaryDirectory() as parallel_directory,
    ):
        print_measurement("dry run, seconds", run_snakemake(serial_directory, "--dry-run")[0])
        serial_seconds = run_snakemake(serial_directory, "-c1")[0]
        wall_seconds, total_cpu_seconds, megabytes = run_snakemake(parallel_directory, "-c2")
        print_measurement("up-to-date run, seconds", run_snakemake(parallel_directory, "-c2")[0])
    print_measurement("default run on two cores, seconds", wall_seconds)
    print_measurement(
        "default run, CPU time in textbook replicates", total_cpu_seconds / textbook_seconds, "≤ 12"
    )
    print_measurement("default run, two cores over one", serial_seconds / wall_seconds, "≥ 1.7")
    print_measurement("largest job, MB", megabytes, "≤ 1500")


if __name__ == "__main__":
    panel = simulate_coalescent_panel(SEED)
    vector_replicates = [
        simulate_replicate(panel, Scenario(), number, SEED) for number in range(100)
    ]
    matrix_replicates = [
        simulate_replicate(panel, Scenario("matrix"), number, SEED) for number in range(30)
    ]
    time_replicates(vector_replicates[:2])  # warm-up, to exclude imports from the timings
    print_measurement(
        "matrix replicate over vector",
        time_replicates(matrix_replicates, "matrix")[0] / time_replicates(vector_replicates)[0],
        "≤ 3",
    )
    compare_with_scikit_learn(vector_replicates[:50])
    time_workflow(compare_with_textbook(vector_replicates))
