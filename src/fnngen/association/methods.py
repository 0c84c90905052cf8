"""The registry of methods, and the selection of one by name."""

import inspect
import logging
from collections.abc import Callable, Mapping

import pandas as pd

from fnngen.association.curves import Curves
from fnngen.association.permutation.method import PermutationMethod
from fnngen.association.permutation.mixed import Mixed
from fnngen.association.permutation.nugget import Nugget
from fnngen.association.permutation.penalised import Penalised
from fnngen.association.permutation.pointwise import Pointwise
from fnngen.association.permutation.wavelet_mixed import WaveletMixed
from fnngen.association.permutation.waveqtl import WaveQTL
from fnngen.association.score.method import ScoreMethod
from fnngen.association.trait import Trait
from fnngen.errors import InputError, make_unknown_name_error

logger = logging.getLogger(__name__)

# The permutation methods. The only other method is `score`.
METHODS: dict[str, Callable[..., PermutationMethod]] = {
    method.name: method for method in (Pointwise, Penalised, Mixed, WaveletMixed, WaveQTL, Nugget)
}
MIN_COUNT_POINTS = 32  # shorter rows of integers are more likely clinical scores than read counts
# Genomic coordinates lie above any count of days or hours, and below Unix timestamps.
MIN_COORDINATE = 10**5
MAX_COORDINATE = 10**9


def select_method(
    name: str, curves: Curves | None, settings: Mapping[str, int], has_positions: bool = False
) -> str:
    """Resolve `auto`, and validate the name and the keys of `settings`.

    `auto` is `waveqtl` if `curves` are a count matrix, and otherwise `score`.
    """
    if name == "auto":
        name = (
            WaveQTL.name if curves and is_count_matrix(curves, has_positions) else ScoreMethod.name
        )
    if name not in (ScoreMethod.name, *METHODS):
        raise make_unknown_name_error("method", name, ["auto", ScoreMethod.name, *METHODS])
    known_keys = ["functions"]
    if name in METHODS:
        known_keys = list(inspect.signature(METHODS[name]).parameters)[2:]
    if unknown_keys := [key for key in settings if key not in known_keys]:
        listing = ", ".join(known_keys) or "none"
        raise InputError(f"'{name}' has no setting '{unknown_keys[0]}'. It has: {listing}.")
    return name


def select_method_for_trait(
    name: str, trait: Trait, settings: Mapping[str, int], tests_genes: bool
) -> str:
    """Like `select_method`, but `auto` is `score` wherever only that method applies."""
    may_be_count_matrix = (
        name == "auto"
        and trait.times is not None
        and trait.visit_covariates is None
        and not (tests_genes or trait.is_binary or (trait.values % 0.5).any())
        and _has_one_depth_per_curve(trait)
    )
    curves = trait.curves if may_be_count_matrix else None
    return select_method(name, curves, settings, trait.has_positions)


def is_count_matrix(curves: Curves, has_positions: bool) -> bool:
    """Whether complete rows of counts have library sizes, named positions or coordinates.

    Whole numbers alone are no evidence, since heights and scores are often rounded.
    """
    if not curves.has_counts or len(curves.points) < MIN_COUNT_POINTS:
        return False
    has_depths = curves.relative_depths.min() < curves.relative_depths.max()
    if has_positions or has_depths or MIN_COORDINATE <= curves.points[0] < MAX_COORDINATE:
        return True
    logger.info("Using the score test. If the values are read counts, pass --method waveqtl.")
    return False


def _has_one_depth_per_curve(trait: Trait) -> bool:
    if trait.depths is None:
        return True
    labels = [] if trait.curve_labels is None else [trait.curve_labels]
    return bool(
        pd.Series(trait.depths).groupby([trait.sample_indices, *labels]).nunique().max() == 1
    )
