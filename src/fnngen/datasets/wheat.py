"""CIMMYT's wheat lines, as distributed in the R package BGLR."""

import numpy as np
import rdata

from fnngen.data.dataset import Dataset
from fnngen.files import StrPath

ENVIRONMENTS = ("E1", "E2", "E3", "E4")


def read_wheat(path: StrPath, environment: str = "E1") -> Dataset:
    """Read 599 lines with 1,279 DArT markers, and their grain yield in `environment`."""
    tables = rdata.read_rda(path, default_encoding="ascii")
    yields = np.asarray(tables["wheat.Y"])[:, [ENVIRONMENTS.index(environment)]]
    return Dataset(np.ascontiguousarray(tables["wheat.X"], np.int8), yields)
