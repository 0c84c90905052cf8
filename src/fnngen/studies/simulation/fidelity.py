"""Comparison of reproduced results with the dissertation's."""

from importlib.resources import files

import numpy as np
import pandas as pd

from fnngen.evaluate.summary import QUANTILES, compute_paired_differences, summarise_metrics
from fnngen.simulate.scenarios import Scenario
from fnngen.studies.simulation.layouts import FIGURES

BOX_KEY = ["dataset", "model", "split"]


def read_published_boxes() -> pd.DataFrame:
    """Read the quantiles of the 100 replicates behind each box of Figures 2.2 to 2.4."""
    with files(__package__).joinpath("published_quartiles.tsv").open() as file:
        table = pd.read_csv(file, sep="\t", dtype={"figure": str, "column": str})
    table["dataset"] = [
        str(Scenario(sigma=sigma, **{FIGURES[figure].factor: level}))
        for figure, level, sigma in zip(
            table.figure.str.replace(".", "_"), table.column, table.sigma, strict=True
        )
    ]
    table["model"] = table.model.str.lower()
    return table.drop_duplicates(BOX_KEY)[[*BOX_KEY, *QUANTILES]]


def compare_boxes(metrics: pd.DataFrame) -> pd.DataFrame:
    """Join each box to the published one; `place` locates its median relative to that box."""
    published = read_published_boxes().set_index(BOX_KEY).add_prefix("published_").reset_index()
    reproduced = summarise_metrics(metrics)[[*BOX_KEY, "replicates", *QUANTILES]]
    table = reproduced.merge(published, on=BOX_KEY)
    outside = [table["median"] < table.published_q25, table["median"] > table.published_q75]
    return table.assign(
        deviation=table["median"] / table.published_median - 1,
        place=np.select(outside, ["below", "above"], "inside"),
    )


def compare_conclusions(metrics: pd.DataFrame) -> pd.DataFrame:
    """Return paired differences in test MSE, and whether their signs match the published ones."""
    table = compute_paired_differences(metrics)
    medians = (
        read_published_boxes().query("split == 'test'").set_index(["dataset", "model"])["median"]
    )
    model_medians, versus_medians = (
        medians.reindex(pd.MultiIndex.from_frame(table[["dataset", column]])).to_numpy()
        for column in ("model", "versus")
    )
    published = model_medians - versus_medians
    is_significant = (table.low > 0) | (table.high < 0)
    return table.assign(
        published_difference=published,
        verdict=np.select(
            [np.isnan(published), ~is_significant, table.difference * published > 0],
            ["unpublished", "unclear", "holds"],
            "reversed",
        ),
    )


def summarise_box_agreement(boxes: pd.DataFrame) -> pd.DataFrame:
    """Count the medians inside, below and above the published box, and average |deviation|."""
    splits = boxes.groupby("split", sort=False)
    counts = {
        location: splits.place.agg(lambda values, value=location: (values == value).sum())
        for location in ("inside", "below", "above")
    }
    deviation = splits.deviation.agg(lambda values: values.abs().mean())
    return pd.DataFrame({"boxes": splits.size(), **counts, "deviation": deviation}).reset_index()
