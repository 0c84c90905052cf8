"""Comparison of each of our fits with the dissertation's fit of the same replicate."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fnngen.errors import InputError
from fnngen.files import StrPath
from fnngen.seeds import PUBLISHED_SEED, Seed
from fnngen.simulate.scenarios import Scenario
from fnngen.studies.simulation.layouts import FIGURES, SIGMAS

FIT_KEY = ["dataset", "replicate", "model", "split"]
MODEL_BY_METHOD = {"FLM1": "flm", "NN1": "nn", "FN1": "fnn"}
LAST_MATCHED_REPLICATE = 20  # the settings were inferred by matching replicates 1 to 20


def read_published_fits(paths: Sequence[StrPath]) -> pd.DataFrame:
    """Read every fit's error from the author's files for Figures 2.2, 2.3 and 2.4, in order."""
    tables: list[pd.DataFrame] = []
    for path, layout in zip(paths, FIGURES.values(), strict=True):
        table = pd.read_csv(path, dtype={"type": str})
        names = [
            str(Scenario(sigma=SIGMAS[noise - 1], **{layout.factor: level}))
            for level, noise in zip(table["type"], table.noise, strict=True)
        ]
        fits = {
            "dataset": names,
            "replicate": table["index"],
            "model": table.method.map(MODEL_BY_METHOD),
        }
        tables += (
            pd.DataFrame(fits | {"split": split, "published_mse": table[column]})
            for split, column in (("train", "mse1"), ("test", "mse2"))
        )
    return pd.concat(tables).dropna().drop_duplicates(FIT_KEY)


def pair_fits(metrics: pd.DataFrame, published: pd.DataFrame, seed: Seed) -> pd.DataFrame:
    """Join the fits that both tables have, dropping further replicates and other models."""
    if seed != PUBLISHED_SEED:
        raise InputError(f"Pairing fits requires seed=published, not seed={seed}.")
    return metrics[[*FIT_KEY, "mse"]].merge(published, on=FIT_KEY)


def summarise_paired_agreement(fits: pd.DataFrame) -> pd.DataFrame:
    """Summarise our errors relative to the published ones, by scenario and for `all` together.

    Each row appears twice: for all replicates, and for those not used to infer the settings.
    """
    ratio = fits.mse / fits.published_mse
    fits = fits.assign(log_ratio=np.log(ratio), relative_error=(ratio - 1).abs())
    fits = pd.concat([fits.assign(dataset="all"), fits])
    held_out_fits = fits[fits.replicate > LAST_MATCHED_REPLICATE]
    fits = pd.concat(
        [
            fits.assign(from_replicate=1),
            held_out_fits.assign(from_replicate=LAST_MATCHED_REPLICATE + 1),
        ]
    )
    groups = fits.groupby(["from_replicate", "dataset", "model", "split"], sort=False)
    fractions = {
        f"within_{percent:g}_percent": groups.relative_error.agg(
            lambda errors, tolerance=percent / 100: (errors <= tolerance).mean()
        )
        for percent in (0.1, 1, 5)
    }
    table = {"fits": groups.size(), "ratio": np.exp(groups.log_ratio.mean()), **fractions}
    return pd.DataFrame(table).reset_index()
