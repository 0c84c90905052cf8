"""A user's genotypes as the panel that simulations draw from."""

import logging

import numpy as np

from fnngen.data.dataset import Dataset
from fnngen.data.panel import Panel
from fnngen.data.recoding import recode_dataset
from fnngen.data.variants import sort_usable_variants
from fnngen.errors import InputError, format_names
from fnngen.io.genotypes.filters import drop_failed_records

logger = logging.getLogger(__name__)


def make_panel(genotypes: Dataset) -> Panel:
    """Keep the common variants. Dosages, and the means that impute missing calls, are rounded."""
    genotypes = drop_failed_records(genotypes)
    if len(regions := genotypes.variants.region.unique()) > 1:
        raise InputError(
            f"A panel is one interval of one chromosome, but {genotypes.source} has "
            f"{format_names(regions)}. Name one as the panel's `region`."
        )
    data = genotypes.take_variants(sort_usable_variants(genotypes.variants))
    data = recode_dataset(data.take(np.argsort(data.samples)))
    panel = Panel.from_common_variants(data.genotypes.round(), np.asarray(data.positions))
    logger.info("The panel has %d samples and %d common variants.", *panel.genotypes.shape)
    return panel
