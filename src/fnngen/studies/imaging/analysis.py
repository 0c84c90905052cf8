"""The data and the table of the study of the LD-block CNN."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fnngen.data.dataset import Dataset
from fnngen.datasets.mice import read_mice
from fnngen.errors import make_unknown_name_error
from fnngen.files import StrPath
from fnngen.studies.imaging.brain_volumes import simulate_imaging

TITLES = {"standin": "Simulated stand-in", "mice": "Heterogeneous stock mice"}


def load_study_data(
    seed: int, design: Mapping[str, Any], mice_path: StrPath | None = None
) -> tuple[Dataset, pd.DataFrame]:
    """Read the mice from `mice_path`, or else simulate the stand-in; also return its variants."""
    if mice_path is not None:
        return _read_mice_subset(mice_path, design["chromosomes"], design["traits"])
    return simulate_imaging(
        seed, design["people"], design["regions"], design["traits"], design["genetic_share"]
    )


def summarise_errors(metrics: pd.DataFrame) -> pd.DataFrame:
    """Return the paper's Table 1: the mean and SD of test RMSE and MAE, sorted by RMSE."""
    test_rows = metrics[metrics.split == "test"].assign(rmse=lambda table: np.sqrt(table.mse))
    table = test_rows.groupby(["dataset", "model"], as_index=False).agg(
        runs=("rmse", "count"),
        rmse=("rmse", "mean"),
        rmse_sd=("rmse", "std"),
        mae=("mae", "mean"),
        mae_sd=("mae", "std"),
    )
    return table.sort_values("rmse")


def _read_mice_subset(
    path: StrPath, chromosomes: Sequence[object], traits: Sequence[str]
) -> tuple[Dataset, pd.DataFrame]:
    """Read the mice, with sex as a covariate and cages as the groups that splits keep intact."""
    genotypes, table = read_mice(path)
    chroms = genotypes.variants.chrom
    requested_chroms = list(map(str, chromosomes))
    numeric_columns = list(table.select_dtypes("number"))
    for kind, names, valid_names in (
        ("chromosome", requested_chroms, list(chroms.unique())),
        ("trait", traits, numeric_columns),
    ):
        for name in set(names) - set(valid_names):
            raise make_unknown_name_error(f"{kind} of the mice", name, valid_names)
    variant_mask = chroms.isin(requested_chroms).to_numpy()
    # Converted through a nullable dtype, since R's NA is a signalling NaN.
    values = table[list(traits)].astype("Float64").to_numpy(float, na_value=np.nan)
    data = Dataset(
        np.ascontiguousarray(genotypes.genotypes[:, variant_mask]),
        values / np.nanstd(values, axis=0),  # a common unit for pooled errors; no fit needs it
        covariates=pd.factorize(table.GENDER)[0][:, None].astype(float),
        groups=pd.factorize(table.cage)[0],
        variants=pd.DataFrame({"region": pd.factorize(chroms[variant_mask])[0]}),
        samples=genotypes.samples,
    )
    return data, genotypes.variants.loc[variant_mask, ["chrom", "id"]].reset_index(drop=True)
