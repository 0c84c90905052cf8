"""False-positive rate, power and coverage of each method, on simulated counts."""

from collections.abc import Callable, Iterable, Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from fnngen.association.curves import Curves
from fnngen.association.scan import associate
from fnngen.seeds import derive_seed, make_generator
from fnngen.studies.association.counts import CURVE_COUNTS, EFFECTS, TIMES, simulate_counts

SIGNIFICANCE_LEVEL = 0.05
# Estimating a rate near 5% needs more data sets than estimating power does.
DATASETS_PER_REPLICATE = dict.fromkeys(EFFECTS, 2) | {"null": 10}


def run_replicates(
    replicates: Iterable[int],
    methods: Sequence[str],
    permutations: int,
    seed: int,
    advance: Callable[[], object] = lambda: None,
) -> pd.DataFrame:
    """Return a row for each data set and method. All methods share the data and permutations."""
    rows = []
    for replicate in replicates:
        for effect, design in product(EFFECTS, CURVE_COUNTS):
            for index in range(DATASETS_PER_REPLICATE[effect]):
                key = {"effect": effect, "design": design, "replicate": replicate, "set": index}
                dataset_seed = derive_seed(seed, "association", *key.values())
                results = evaluate_methods(effect, design, methods, permutations, dataset_seed)
                rows += [key | result for result in results]
        advance()
    return pd.DataFrame(rows)


def evaluate_methods(
    effect_name: str, design: str, methods: Sequence[str], permutations: int, seed: int
) -> list[dict[str, object]]:
    """Simulate one data set, and return each method's p-value and the metrics of its band."""
    truth = EFFECTS[effect_name]
    data = simulate_counts(truth, CURVE_COUNTS[design], make_generator(seed))
    curves = Curves(data.counts, TIMES, data.individuals, data.depths)
    rows = []
    for method in methods:
        scan = associate(
            curves,
            data.genotypes,
            data.ancestry,
            method=method,
            permutations=permutations,
            seed=seed,
        )
        row: dict[str, object] = {"method": method, "p": scan.site_p}
        row |= dict.fromkeys(("coverage", "width", "error"), np.nan)
        if truth.any():
            effect = scan.effect()
            row["coverage"] = np.mean((effect.lower <= truth) & (truth <= effect.upper))
            row["width"] = np.mean(effect.upper - effect.lower)
            row["error"] = np.sqrt(np.mean((effect.estimate - truth) ** 2))
        rows.append(row)
    return rows


def summarise_rates(results: pd.DataFrame) -> pd.DataFrame:
    """Return the rejection rate at 5% with Jeffreys' 95% interval, and the bands' mean metrics."""
    groups = results.assign(rejected=results.p <= SIGNIFICANCE_LEVEL).groupby(
        ["effect", "design", "method"], sort=False
    )
    table = groups[["rejected", "coverage", "width", "error"]].mean()
    table.insert(0, "sets", groups.size())
    alpha = table.sets * table.rejected + 0.5
    beta = table.sets * (1 - table.rejected) + 0.5
    table.insert(2, "lower", np.minimum(betaincinv(alpha, beta, 0.025), table.rejected))
    table.insert(3, "upper", np.maximum(betaincinv(alpha, beta, 0.975), table.rejected))
    return table.reset_index()
