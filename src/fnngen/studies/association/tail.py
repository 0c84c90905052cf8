"""How often the score test rejects a true null at levels down to 10⁻⁶."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc, chdtri

from fnngen.association.score.null_model import NullModel
from fnngen.seeds import make_generator
from fnngen.studies.association.cohorts import draw_dosages, simulate_unrelated

SAMPLE_COUNT = 2000
# name: (allele frequency, whether the noise is log-normal)
DESIGNS = {"common, normal": (0.3, False), "rare, log-normal": (0.005, True)}
LEVELS = (1e-5, 1e-6)
VARIANT_COUNT = 50_000
VARIANT_BATCH_COUNT = 10
TRAITS_PER_REPLICATE = 20  # so that a replicate makes a million tests
# Only a variant whose uncorrected score has a p-value below this is tested in full. The column
# `weakest` has the largest such p-value among those rejected, and so shows the screen's margin.
SCREEN_P_VALUE = 5e-4


def run_replicates(replicates: range, seed: int) -> pd.DataFrame:
    """Rejection counts by design and level. The replicates share variants, but not traits."""
    rows = []
    for design, (frequency, skewed) in DESIGNS.items():
        cohort_rng = make_generator(seed, "tail", design, replicates[0])
        cohort = replace(simulate_unrelated(SAMPLE_COUNT, cohort_rng), skewed=skewed)
        frequencies = np.full((VARIANT_COUNT // VARIANT_BATCH_COUNT, 1), frequency)
        dosages = np.vstack(
            [
                draw_dosages(frequencies, SAMPLE_COUNT, cohort_rng)
                for _ in range(VARIANT_BATCH_COUNT)
            ]
        )
        deviations = dosages.std(axis=1, keepdims=True).clip(1e-9)
        for replicate in replicates:
            rng = make_generator(seed, "tail", design, "traits", replicate)
            nulls = [
                cohort.fit_null_model(cohort.draw_trait(rng)) for _ in range(TRAITS_PER_REPLICATE)
            ]
            all_z = dosages @ np.hstack([_compute_unit_scores(null) for null in nulls]) / deviations
            for null, z_scores in zip(nulls, np.hsplit(all_z, len(nulls)), strict=True):
                rows += [(design, *row) for row in _count_rejections(null, dosages, z_scores)]
    columns = ["design", "level", "tests", "rejected", "without_saddlepoint", "weakest"]
    return sum_rejections(pd.DataFrame(rows, columns=columns))


def sum_rejections(counts: pd.DataFrame) -> pd.DataFrame:
    """The totals by design and level, with each rejection rate as a multiple of its level."""
    aggregations = dict.fromkeys(("tests", "rejected", "without_saddlepoint"), "sum")
    groups = counts.groupby(["design", "level"], sort=False, as_index=False)
    table = groups.agg(aggregations | {"weakest": "max"})
    expected = table.tests * table.level
    return table.assign(
        ratio=table.rejected / expected, ratio_without=table.without_saddlepoint / expected
    )


def _count_rejections(
    null: NullModel, dosages: np.ndarray, z_scores: np.ndarray
) -> Iterator[tuple[float, int, int, int, float]]:
    """For each of `LEVELS`, the columns from `level` to `weakest`."""
    single_statistics = (z_scores[:, :2] ** 2).max(axis=1)
    curve_statistics = (z_scores[:, 2:] ** 2).sum(axis=1)
    passed = single_statistics > chdtri(1, SCREEN_P_VALUE)
    passed |= curve_statistics > chdtri(null.function_count, SCREEN_P_VALUE)
    screen_p = np.minimum(
        chdtrc(1, single_statistics[passed]), chdtrc(null.function_count, curve_statistics[passed])
    )
    tests = null.test(dosages[passed])
    normal_tests = tests._replace(log_p=null.compute_log_p(tests.normal_statistics))
    for level in LEVELS:
        rejected = tests.joint_log_p <= np.log(level)
        normal_count = (normal_tests.joint_log_p <= np.log(level)).sum()
        yield level, len(dosages), rejected.sum(), normal_count, screen_p[rejected].max(initial=0)


def _compute_unit_scores(null: NullModel) -> np.ndarray:
    """Samples × columns of unit length: for the level, the slope, and the curve's directions."""
    single = null.scores @ null.axes[:2].T
    columns = [single / np.linalg.norm(single, axis=0), np.linalg.qr(null.scores)[0]]
    return np.hstack(columns, dtype=np.float32)
