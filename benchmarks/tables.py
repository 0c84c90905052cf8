"""Reading, checking and matching a long table of a million rows, beside a bare pandas.read_csv."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import print_measurement, time_call

from fnngen.data.dataset import Dataset
from fnngen.io.cohort import match_tables

SAMPLE_COUNT = 100_000
VISIT_COUNT = 10


def make_tables() -> dict[str, tuple[pd.DataFrame, dict]]:
    """Each table by name, with the keywords of its CSV dialect."""
    rng = np.random.default_rng(0)
    row_count = SAMPLE_COUNT * VISIT_COUNT
    ids = np.repeat([f"S{index:06}" for index in range(SAMPLE_COUNT)], VISIT_COUNT)
    times = np.tile(np.arange(VISIT_COUNT), SAMPLE_COUNT)
    full = pd.DataFrame({"sample": ids, "time": times, "value": rng.normal(size=row_count)})
    rounded = full.round(3)
    irregular = rounded.assign(time=(times + rng.random(row_count)).round(4))
    incomplete = rounded.assign(value=rounded.value.mask(rng.random(row_count) < 0.1))
    return {
        "three decimals": (rounded, {}),
        "all decimals": (full, {}),
        "irregular times, shuffled": (
            irregular.drop_duplicates(["sample", "time"]).sample(frac=1),
            {},
        ),
        "missing values, semicolons and decimal commas": (incomplete, {"sep": ";", "decimal": ","}),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "long.csv")
        for name, (table, dialect) in make_tables().items():
            table.to_csv(path, index=False, **dialect)
            genotypes = Dataset(np.empty((SAMPLE_COUNT, 0)), samples=list(table["sample"].unique()))
            readers = (
                partial(match_tables, genotypes, path),
                partial(pd.read_csv, path, **dialect),
            )
            seconds = [[time_call(reader)[0] for reader in readers] for _ in range(3)]
            fnngen_seconds, pandas_seconds = np.min(seconds, axis=0)
            print_measurement(f"{name}: fnngen / pandas", fnngen_seconds / pandas_seconds, "≤ 4")
