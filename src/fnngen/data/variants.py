"""The table that labels a data set's variants.

| Column | Contents |
|---|---|
| `chrom`, `position`, `id` | As in the file. A value that the file lacks is the empty string. |
| `counted`, `other` | The allele that the dosages count, and the one that they do not. |
| `flipped` | Whether `counted` differs from the allele that the file counted. |
| `ref` | The reference allele, if the file's format defines it. |
| `failed` | Present if a record failed a `FILTER`: whether this one did. |
| `approximate` | Present if positions come from a map in cM or Mb. The `id` then identifies. |
| `scale` | 2 if a table's calls of 0, 0.5 and 1 were doubled. Otherwise absent or, in a model, 1. |
| `cm` | In a cross, the position on the genetic map. |
| `region` | The gene or interval that contains the variant. Each region is a separate axis. |
| `block` | The variant's LD block, if the user gave blocks. |
| `mean`, `calls` | The mean dosage, which imputes missing calls, and the number of calls. |
| `absent` | After alignment to a model: whether the file lacks the variant. |

Simulated data, and arrays passed to an estimator, have only the columns that they need.
"""

import logging

import numpy as np
import pandas as pd

from fnngen.errors import InputError
from fnngen.genetics.variant_identity import IDENTITY_COLUMNS, identify_variants, is_unplaced

logger = logging.getLogger(__name__)

VARIANT_COLUMNS = ["chrom", "position", "id", "other", "counted"]


def make_variant_table(**columns: object) -> pd.DataFrame:
    """Return a table of the columns that are not None."""
    return pd.DataFrame({name: values for name, values in columns.items() if values is not None})


def format_variant_names(variants: pd.DataFrame) -> list[str]:
    """Return each variant's `chrom:position` for a message, or its id if that is not exact."""
    is_exact = "approximate" not in variants
    return [
        f"{variant.chrom}:{variant.position}" if variant.chrom and is_exact else variant.id
        for variant in variants.itertuples()
    ]


def flip_alleles(variants: pd.DataFrame, mask: np.ndarray) -> pd.DataFrame:
    """Return the table in which the variants under `mask` count their other allele."""
    if "mean" in variants:
        variants = variants.assign(mean=variants["mean"].mask(mask, 2 - variants["mean"]))
    if "counted" not in variants:
        return variants
    counted = np.asarray(variants.counted.array)
    other = np.asarray(variants.other.array)
    return variants.assign(
        other=pd.array(np.where(mask, counted, other), variants.other.dtype),
        counted=pd.array(np.where(mask, other, counted), variants.counted.dtype),
        flipped=get_flipped_mask(variants) ^ mask,
    )


def get_flipped_mask(variants: pd.DataFrame) -> np.ndarray:
    return np.broadcast_to(variants.get("flipped", False), len(variants))


def sort_usable_variants(variants: pd.DataFrame) -> np.ndarray:
    """Return the rows of the variants in genome order, without unplaced ones and duplicates."""
    identities = identify_variants(variants)[IDENTITY_COLUMNS]
    unplaced = is_unplaced(identities.chrom.to_numpy(object), identities.position.to_numpy())
    duplicates = identities.duplicated().to_numpy() & ~unplaced
    usable = identities[~unplaced & ~duplicates]
    if usable.empty:
        raise InputError("No variant has a position: all are on chromosome 0 or at position 0.")
    colocated = usable.duplicated(["chrom", "position"])
    for mask, description in (
        (unplaced, "on chromosome 0 or at position 0, which are excluded"),
        (duplicates, "duplicates of an earlier position and alleles, which are excluded"),
        (colocated, "at a duplicate position, with other alleles or ids, which are kept"),
    ):
        if mask.any():
            logger.info("Variants: %d %s.", mask.sum(), description)
    return usable.sort_values(IDENTITY_COLUMNS).index.to_numpy()
