"""The ranking of LD blocks by their importance in a fitted model."""

import pandas as pd

from fnngen.data.dataset import Dataset
from fnngen.models.interfaces import SupportsBlockImportance


def rank_blocks(
    model: SupportsBlockImportance, data: Dataset, variants: pd.DataFrame
) -> pd.DataFrame:
    """Return a row per block, in descending order of `importance`, its fraction of the total.

    `variants` has a row per variant. Each of its columns becomes a column of the result, with the
    block's distinct values joined by `|`.
    """
    importance = model.importance_in(data)
    blocks = variants.astype(str).groupby(model.blocks_)
    table = blocks.agg(lambda values: "|".join(filter(None, dict.fromkeys(values))))
    table.insert(0, "block", table.index + 1)
    table.insert(1, "importance", importance / (importance.sum() or 1))
    table.insert(2, "variants", blocks.size())
    table = table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
    table.insert(0, "rank", table.index + 1)
    return table
