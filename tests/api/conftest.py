import numpy as np
import pandas as pd
import pytest

from fnngen.data.dataset import Dataset


@pytest.fixture(scope="session")
def study():
    """Genotypes with missing calls, a long phenotype table on shared times, and covariates."""
    rng = np.random.default_rng(5)
    dosages = rng.binomial(2, rng.uniform(0.1, 0.9, 12), (80, 12)).astype(np.float32)
    dosages[:, 3] = np.tile([0, 2], 40)  # neither allele is the minor one
    signal = dosages[:, 5] - dosages[:, 5].mean()
    dosages[:, 6:][rng.random((80, 6)) < 0.05] = np.nan
    ids = [f"p{number:03}" for number in range(80)]
    variants = {"chrom": "17", "position": 7_400_000 + 500 * np.arange(12), "id": ""}
    variants = pd.DataFrame(variants).assign(other="A", counted="G", region="17")
    times = np.tile([60.0, 65, 70, 80], 80)
    values = (signal.repeat(4) - 1) * (times - 50) / 10 + rng.normal(0, 0.3, 320)
    return {
        "genotypes": Dataset(dosages, variants=variants, samples=ids),
        "phenotypes": pd.DataFrame({"sample": np.repeat(ids, 4), "time": times, "value": values}),
        "covariates": pd.DataFrame(
            {"sample": ids, "sex": rng.choice(["F", "M"], 80), "pc1": rng.normal(size=80)}
        ),
    }
