"""Tables 1 to 4 of Lee (2010): the published, the reproduced and, if known, the exact errors."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from fnngen.popgen.network import make_network
from fnngen.popgen.samples import HaplotypeSamples
from fnngen.popgen.statistics import ENCODINGS, STATISTICS, compute_statistics, encode_samples
from fnngen.popgen.theory import estimate_watterson_theta
from fnngen.seeds import derive_seed
from fnngen.studies.coalescent.designs import (
    FULL_RANGE,
    HAPLOTYPE_COUNT,
    THESIS_THETA,
    Design,
    Discrete,
    Uniform,
)
from fnngen.studies.coalescent.exact_errors import ExactErrors

type Estimator = Callable[[HaplotypeSamples], np.ndarray]
type Row = dict[str, Any]
HIDDEN_UNIT_COUNT = 10
MAX_Z_SCORE = 4  # in standard deviations of one test set's error
NO_RECOMBINATION = Discrete(0)
LD_STATISTICS = " ".join(STATISTICS[1:])

# Values of θ: (training samples, the network's published error, Watterson's).
TABLE_1 = {
    (1, 2): (1000, 0.330, 0.330),
    (1, 5): (1000, 0.088, 0.134),
    (1, 10): (1000, 0.048, 0.040),
    (2, 5): (1000, 0.226, 0.474),
    (1, 2, 5, 10): (2000, 0.476, 0.399),
}
# The test range of θ: (the network's published errors in two test sets, Watterson's).
TABLE_2 = {
    (0, 5): ((1.1320, 1.5501), (0.5826, 1.3697)),
    (2.5, 7.5): ((0.5510, 1.3145), (0.7743, 1.9135)),
    (5, 10): ((1.4281, 1.4421), (2.8885, 2.8617)),
}
# (Inputs, training samples): the published error.
TABLE_3 = {
    ("S9", 1000): 0.082,
    ("S10", 1000): 0.101,
    ("S9 S10", 1000): 0.100,
    (LD_STATISTICS, 1000): 0.105,
    (LD_STATISTICS, 10_000): 0.101,
}
# Inputs: the published error. For the padded encodings, the thesis only reports poor results.
TABLE_4 = {
    "S4": 2.4742,
    "S5": 2.4913,
    "S6": 2.4935,
    "S7": 2.5046,
    "S8": 2.3435,
    "S9": 2.1155,
    "S10": 2.0227,
} | dict.fromkeys([LD_STATISTICS, *ENCODINGS], np.nan)
THETA_TRAINING_DESIGN = Design(FULL_RANGE, NO_RECOMBINATION)
FIGURE_TEST_DESIGN = Design(Uniform(2.5, 7.5), NO_RECOMBINATION)


@dataclass
class ThesisExperiments:
    """Each network is trained once and scored on `test_sets` sets. `scale` resizes every set."""

    seed: int
    test_sets: int
    scale: float = 1
    device: str = "auto"

    def __post_init__(self) -> None:
        # The rows of a table share their samples.
        self._get_samples = cache(self._draw_samples)

    def compute_table1(self) -> pd.DataFrame:
        """Return the misclassification rate among discrete values of θ."""
        rows: list[Row] = []
        for thetas, (size, network_error, watterson_error) in TABLE_1.items():
            design = Design(Discrete(*thetas), NO_RECOMBINATION)
            published_errors = ([network_error], [watterson_error])
            rows += self._iter_theta_rows(design, size, design, size // 2, published_errors)
        return _add_verdicts(rows)

    def compute_table2(self) -> pd.DataFrame:
        """Return the mean absolute error of θ."""
        rows: list[Row] = []
        for bounds, published_errors in TABLE_2.items():
            test_design = Design(Uniform(*bounds), NO_RECOMBINATION)
            rows += self._iter_theta_rows(
                THETA_TRAINING_DESIGN, 10_000, test_design, 1000, published_errors
            )
        return _add_verdicts(rows)

    def compute_table3(self) -> pd.DataFrame:
        """Return the misclassification rate between ρ = 0 and ρ = 10."""
        design = Design(THESIS_THETA, Discrete(0, 10))
        rows = [
            self._compute_rho_row(design, inputs, training_size, published_error)
            for (inputs, training_size), published_error in TABLE_3.items()
        ]
        return _add_verdicts(rows)

    def compute_table4(self) -> pd.DataFrame:
        """Return the mean absolute error of ρ."""
        design = Design(THESIS_THETA, FULL_RANGE)
        rows = [
            self._compute_rho_row(design, inputs, 10_000, published_error)
            for inputs, published_error in TABLE_4.items()
        ]
        constant_row = self._score_estimator(
            lambda samples: np.full(len(samples), 5.0), design, "rho", 1000
        )
        return _add_verdicts([*rows, constant_row | {"estimator": "constant", "exact": 2.5}])

    def compute_estimates(self) -> pd.DataFrame:
        """Return the points of Figures 3 and 4: the first test set of Table 2's middle range."""
        samples, true_rates = self._get_samples(FIGURE_TEST_DESIGN, 1000, "test", 0)
        network = self._train_network(THETA_TRAINING_DESIGN, "theta", "S", 10_000)
        estimates = {"network": network(samples), "watterson": _apply_watterson(samples)}
        return pd.DataFrame({"theta": true_rates["theta"], **estimates})

    def _iter_theta_rows(
        self,
        training_design: Design,
        training_size: int,
        test_design: Design,
        test_size: int,
        published_errors: tuple[Sequence[float], Sequence[float]],
    ) -> Iterator[Row]:
        """Yield a row per value of `published_errors`: the network's, then Watterson's."""
        exact = ExactErrors(training_design.theta, test_design.theta)
        network = self._train_network(training_design, "theta", "S", training_size)
        estimators: list[tuple[Estimator, Row]] = [
            (network, {"estimator": "network", "training": training_size, "exact": exact.network}),
            (_apply_watterson, {"estimator": "watterson", "exact": exact.watterson}),
        ]
        for (estimator, row), errors in zip(estimators, published_errors, strict=True):
            row |= self._score_estimator(estimator, test_design, "theta", test_size)
            for error in errors:
                yield row | {"inputs": "S", "best": exact.best, "printed": error}

    def _compute_rho_row(
        self, design: Design, inputs: str, training_size: int, published_error: float
    ) -> Row:
        network = self._train_network(design, "rho", inputs, training_size)
        return self._score_estimator(network, design, "rho", 1000) | {
            "estimator": "network",
            "inputs": inputs,
            "training": training_size,
            "printed": published_error,
        }

    def _train_network(self, design: Design, rate: str, inputs: str, size: int) -> Estimator:
        training_samples, true_rates = self._get_samples(design, size, "training")
        seed = derive_seed(self.seed, design, "network")
        model = make_network(
            seed, self.device, scale_inputs=inputs not in ENCODINGS, hidden=HIDDEN_UNIT_COUNT
        )
        model.fit(_compute_inputs(training_samples, inputs), true_rates[rate])
        return lambda samples: model.predict(_compute_inputs(samples, inputs))

    def _score_estimator(self, estimator: Estimator, design: Design, rate: str, size: int) -> Row:
        prior = getattr(design, rate)
        test_sets = (
            self._get_samples(design, size, "test", index) for index in range(self.test_sets)
        )
        losses = np.array(
            [prior.compute_loss(estimator(samples), rates[rate]) for samples, rates in test_sets]
        )
        return {
            "design": str(design),
            "reproduced": losses.mean(),
            "se": losses.mean(axis=1).std(ddof=1) / np.sqrt(self.test_sets),
            "printed_sd": losses.std() / np.sqrt(size),
        }

    def _draw_samples(
        self, design: Design, size: int, *seed_labels: object
    ) -> tuple[HaplotypeSamples, dict[str, np.ndarray]]:
        return design.draw_samples(round(size * self.scale), self.seed, *seed_labels, size)


def _compute_inputs(samples: HaplotypeSamples, names: str) -> np.ndarray:
    if names == "S":  # on a log scale, since the boundaries between low θ need most resolution
        return np.log1p(samples.site_counts)[:, None]
    if names in ENCODINGS:
        return encode_samples(samples, names)
    return compute_statistics(samples, names.split())


def _apply_watterson(samples: HaplotypeSamples) -> np.ndarray:
    return estimate_watterson_theta(samples.site_counts, HAPLOTYPE_COUNT)


def _add_verdicts(rows: Sequence[Row]) -> pd.DataFrame:
    """Flag published values that sampling error, in a test set of their size, cannot explain."""
    columns = "design estimator inputs training printed printed_sd reproduced se exact best"
    table = pd.DataFrame(rows, columns=columns.split()).astype({"training": "Int64"})
    margin = MAX_Z_SCORE * table.printed_sd
    # A network may be undertrained, but Watterson's estimator has no free parameter.
    misses_exact = (table.estimator == "watterson") & ((table.printed - table.exact).abs() > margin)
    is_impossible = misses_exact | (table.printed < table.best - margin)
    difference_sd = np.hypot(table.printed_sd, table.se)
    is_different = (table.printed - table.reproduced).abs() > MAX_Z_SCORE * difference_sd
    table["verdict"] = np.select(
        [is_impossible, is_different], ["cannot be right", "not reproduced"], "agrees"
    )
    table.loc[table.printed.isna(), ["printed_sd", "verdict"]] = np.nan
    return table
