"""The result tables of a comparison of models."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from fnngen.data.splits import TEST_FRACTION
from fnngen.evaluate.summary import (
    compute_genetic_gains,
    compute_paired_differences,
    summarise_metrics,
)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Metrics on every split, and the summary tables derived from them.

    Attributes:
        metrics: A row for each replicate, model and split (`train` or `test`), with its scores.
        score: The column to summarise. A binary trait has `auc` and `log_loss` in its place.
        held_out: The test fraction of splits of one data set; 0 for independent replicates.

    Examples:
        >>> scores = {"replicate": [1, 1, 2, 2], "model": ["mean", "flm"] * 2, "mse": [4, 3, 5, 3]}
        >>> metrics = pd.DataFrame(scores).assign(dataset="cohort", split="test")
        >>> Comparison(metrics).differences[["model", "versus", "difference"]].values.tolist()
        [['flm', 'mean', -1.5]]
    """

    metrics: pd.DataFrame
    score: str = "mse"
    held_out: float = TEST_FRACTION

    @property
    def scores(self) -> list[str]:
        return ["auc", "log_loss"] if "auc" in self.metrics else [self.score]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The mean, standard deviation and quantiles of each score over the replicates."""
        tables = [summarise_metrics(self.metrics, score) for score in self.scores]
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Paired differences, with 95% intervals corrected for overlap (Nadeau and Bengio)."""
        tables = [
            compute_paired_differences(self.metrics, score, self.held_out) for score in self.scores
        ]
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def gains(self) -> pd.DataFrame:
        """The proportion of the test error of the model `covariates` that each model removes.

        It has no rows unless `covariates` is among the models.
        """
        return compute_genetic_gains(self.metrics, self.scores[-1], self.held_out)

    def verdicts(self) -> list[str]:
        """Return one sentence for each row of `gains`."""
        sentences = []
        for row in self.gains.itertuples():
            prefix = f"For {row.trait}, with" if "trait" in self.gains else "With"
            direction = "lower" if row.gain >= 0 else "raise"
            change = f"{direction} the test error by {abs(row.gain):.1%}"
            conclusion = "too few splits for an interval"
            if row.replicates > 1:
                interval = f"95% interval of the gain: {row.low:.1%} to {row.high:.1%}"
                conclusion = f"{'a' if row.low > 0 else 'no'} clear gain ({interval})"
            sentences.append(f"{prefix} {row.model}, genotypes {change}: {conclusion}.")
        return sentences
