"""The experiments of Chapter 4, and further baselines, as models for the shared runner."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fnngen.data.dataset import Dataset, Replicate
from fnngen.data.splits import random_splits
from fnngen.errors import InputError
from fnngen.evaluate.runner import evaluate, fit_replicates
from fnngen.models.base import Model
from fnngen.models.fnn import FNN
from fnngen.models.network.distinct import MergedRows, find_distinct_inputs
from fnngen.models.nn import NN
from fnngen.models.transfer import Transfer
from fnngen.seeds import make_generator
from fnngen.simulate.scaling import standardise

NETWORK_SETTINGS: dict[str, Any] = {"coding": "additive", "hidden": (16, 4), "output_bias": False}
PUBLISHED_LAMBDAS = (1, 10, 100, 1000)
LOG_LAMBDAS = {"constraint": (2, 1.5, 1, 0.5, 0), "penalty": (-0.5, -1, -1.5, -2, -2.5)}
BASIS_SIZE = 8  # of the FNN, as in the dissertation's analysis of one gene
BATCH_SIZE = 100

type Cohorts = Mapping[str, Dataset]  # one gene, by cohort


class PooledNN(NN):
    """An NN on the source and the target together, each standardised separately.

    λ is chosen on the target's validation samples only.
    """

    source: MergedRows

    def _merge_rows(
        self, data: Dataset, training_mask: np.ndarray
    ) -> tuple[MergedRows, MergedRows]:
        patterns = find_distinct_inputs(data)
        training_rows = self.source | MergedRows.from_samples(data, patterns, training_mask)
        return training_rows, MergedRows.from_samples(data, patterns, ~training_mask)


@dataclass(frozen=True)
class TransferExperiments:
    """Each `run_` method returns a metrics table, in which a gene is a `trait`."""

    genes: Sequence[Cohorts]
    split_numbers: Sequence[int]
    seed: int
    solver: str = "fast"
    device: str = "cpu"
    lambdas: Sequence[float] | None = PUBLISHED_LAMBDAS  # None selects the library's default grid

    def run_experiment(self, name: str) -> pd.DataFrame:
        if name in LOG_LAMBDAS:
            return self.run_regularisation(name)
        if name.startswith("fnn-"):
            return self.run_other_snps(name.removeprefix("fnn-"))
        return self.run_solvers() if name == "solvers" else self.run_transfer(name)

    def run_regularisation(self, kind: str) -> pd.DataFrame:
        """Run Figures 4.3 and 4.4: a model for each λ, without transfer."""
        models = {
            f"log_lambda={log_lambda:g}": self._make_network(kind, 10**log_lambda)
            for log_lambda in LOG_LAMBDAS[kind]
        }
        return self._evaluate_models(kind, "near", [gene["near"] for gene in self.genes], models)

    def run_solvers(self) -> pd.DataFrame:
        """Compare the solvers at each regularisation's smallest λ, where a fit learns most."""
        genes = [gene["near"] for gene in self.genes]
        tables = []
        for kind, log_lambdas in LOG_LAMBDAS.items():
            min_lambda = 10 ** min(log_lambdas)
            models = {
                solver: self._make_network(kind, min_lambda).set_params(solver=solver)
                for solver in ("adam", "fast")
            }
            tables.append(self._evaluate_models(f"solvers-{kind}", "near", genes, models))
        return pd.concat(tables)

    def run_transfer(self, target: str) -> pd.DataFrame:
        """Run Figures 4.5 to 4.7, with the unchanged source and the pooled data as baselines."""
        tables = []
        network = self._make_network("constraint", self.lambdas)
        for gene in self.genes:
            source_model = self._fit_source(network, gene["source"])
            pooled = PooledNN(**network.get_params())
            pooled.source = _standardise_and_merge(gene["source"])
            models = {
                "nn": network,
                "transfer": Transfer(source_model, lambdas=self.lambdas, device=self.device),
                "unchanged": Transfer(source_model, refit=False),
                "pooled": pooled,
            }
            tables.append(self._evaluate_models(target, target, [gene[target]], models))
        return pd.concat(tables)

    def run_other_snps(self, target: str) -> pd.DataFrame:
        """Transfer an FNN to a target that is genotyped on other SNPs than the source."""
        tables = []
        network = FNN(
            coding="additive",
            n_basis=BASIS_SIZE,
            hidden=BASIS_SIZE,
            tuning="holdout",
            device=self.device,
        )
        for gene in self.genes:
            source = gene["source"]
            rng = make_generator(self.seed, "arrays", source.traits)
            source_columns, target_columns = draw_array_columns(source.genotypes.shape[1], rng)
            other_snps_model = self._fit_source(network, source.take_variants(source_columns))
            same_snps_model = self._fit_source(network, source.take_variants(target_columns))
            models = {
                "fnn": network,
                "transfer": Transfer(other_snps_model, device=self.device),
                "unchanged": Transfer(other_snps_model, refit=False),
                "transfer-same": Transfer(same_snps_model, device=self.device),
            }
            data = gene[target].take_variants(target_columns)
            tables.append(self._evaluate_models(f"fnn-{target}", target, [data], models))
        return pd.concat(tables)

    def _make_network(self, regularisation: str, lambdas: Sequence[float] | float | None) -> NN:
        settings = {"solver": self.solver, "device": self.device, **NETWORK_SETTINGS}
        return NN(regularisation=regularisation, lambdas=lambdas, **settings)

    def _fit_source(self, template: Model, data: Dataset) -> Model:
        replicate = Replicate(0, data, np.ones(len(data), bool))
        return fit_replicates("source", [replicate], "source", template, self.seed)[0]

    def _evaluate_models(
        self, name: str, cohort: str, genes: Sequence[Dataset], models: Mapping[str, Model]
    ) -> pd.DataFrame:
        def iter_splits() -> Iterator[Replicate]:
            for data in genes:
                yield from random_splits(data, self.split_numbers, self.seed, cohort)

        return evaluate(name, iter_splits(), models, self.seed, batch=BATCH_SIZE, by_trait=True)


def draw_array_columns(
    variant_count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw the columns of two genotyping arrays: a third of the SNPs shared, a third private.

    Both have the first and last SNP, so that they span the same interval.
    """
    if variant_count < BASIS_SIZE:
        raise InputError(
            f"Two arrays need a gene of at least {BASIS_SIZE} SNPs, not {variant_count}."
        )
    interior_columns = 1 + rng.permutation(variant_count - 2)
    private_count = variant_count // 3
    columns = np.arange(variant_count)
    source_columns = np.delete(columns, interior_columns[:private_count])
    target_columns = np.delete(columns, interior_columns[-private_count:])
    return source_columns, target_columns


def _standardise_and_merge(data: Dataset) -> MergedRows:
    data = replace(data, phenotypes=standardise(data.phenotypes))
    return MergedRows.from_samples(data, find_distinct_inputs(data), np.ones(len(data), bool))
