"""The importance of each LD block to the network: the paper's Figure 2."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from fnngen.data.dataset import Dataset
from fnngen.models import make_model
from fnngen.models.ldcnn import LDCNN
from fnngen.models.ldcnn.importance import rank_blocks
from fnngen.seeds import derive_seed
from fnngen.studies.imaging.analysis import TITLES
from fnngen.studies.imaging.brain_volumes import simulate_strong_trait


def compute_block_importance(
    source: str, data: Dataset, variants: pd.DataFrame, seed: int, settings: Mapping[str, Any]
) -> pd.DataFrame:
    """Rank the blocks by importance, for all traits and, in the stand-in, for a strong trait."""
    cases = {f"All {data.phenotypes.shape[1]} traits": (data, variants)}
    if source == "standin":
        cases["One trait with three strong blocks"] = simulate_strong_trait(data, variants, seed)
    tables = {}
    for name, (case_data, case_variants) in cases.items():
        model = make_model("ldcnn", **{"random_state": derive_seed(seed, source, name), **settings})
        assert isinstance(model, LDCNN)
        model.fit_each([model], [case_data])
        tables[TITLES[source], name] = rank_blocks(model, case_data, case_variants)
    return pd.concat(tables, names=["dataset", "traits"]).reset_index(["dataset", "traits"])
