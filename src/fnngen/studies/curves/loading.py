"""The study's data sets, read from the downloads, and their splits."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from fnngen.api.fitting import prepare_training_data
from fnngen.data.dataset import Dataset, Replicate
from fnngen.data.splits import random_splits
from fnngen.datasets.mice import read_mice
from fnngen.datasets.wheat import read_wheat
from fnngen.files import StrPath
from fnngen.io.cohort import read_cohort
from fnngen.seeds import Seed
from fnngen.studies.curves.catalogue import DATASETS


def read_dataset(name: str, path: StrPath) -> Dataset:
    """Read a data set. Both mouse populations have sex as a covariate; wheat has no map."""
    spec = DATASETS[name]
    if spec.trait is None:
        return read_cohort(path, path, region=spec.region)
    if spec.file == "wheat.RData":
        data = read_wheat(path, spec.trait)
        marker_ids = [f"marker{index}" for index in range(len(data.variants))]
        return data.with_variant_columns(chrom="", id=marker_ids, other="0", counted="1")
    data, table = read_mice(path)
    values = table[spec.trait].to_numpy(float)
    is_male = (table.GENDER == "M").to_numpy(float)
    data = replace(data, phenotypes=values[:, None], covariates=is_male[:, None])
    return data.take(~np.isnan(values))


def iter_splits(
    name: str, data: Dataset, split_numbers: Iterable[int], seed: Seed
) -> Iterator[Replicate]:
    """Yield random 80:20 splits, each prepared as `fit` would prepare its training set."""
    for split in random_splits(data, split_numbers, seed, f"curves/{name}"):
        yield split._replace(data=prepare_training_data(data, split.train))
