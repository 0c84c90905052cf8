"""Functional neural networks for genetic data."""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# Loaded on first use, so that parsing the Snakefile and `fnngen --help` do not import torch.
_EXPORTS = {
    "BRNN": "fnngen.models.brnn.model",
    "Blend": "fnngen.models.blend.model",
    "Dataset": "fnngen.data.dataset",
    "FLM": "fnngen.models.flm",
    "FNN": "fnngen.models.fnn",
    "FittedModel": "fnngen.api.fitted",
    "LDCNN": "fnngen.models.ldcnn.model",
    "NN": "fnngen.models.nn",
    "Transfer": "fnngen.models.transfer",
    "Visits": "fnngen.data.dataset",
    "compare": "fnngen.api.comparison",
    "estimate_rates": "fnngen.popgen.rates",
    "fit": "fnngen.api.fitting",
    "load": "fnngen.api.fitted",
    "plot_comparison": "fnngen.plots.comparison",
    "plot_curves": "fnngen.plots.fitted",
    "plot_effects": "fnngen.plots.effects",
    "read_blocks": "fnngen.io.plink_blocks",
    "read_cohort": "fnngen.io.cohort",
    "read_genotypes": "fnngen.io.genotypes.reader",
}
__all__ = sorted(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'fnngen' has no attribute {name!r}")
    return getattr(import_module(_EXPORTS[name]), name)


def __dir__() -> list[str]:
    return __all__
