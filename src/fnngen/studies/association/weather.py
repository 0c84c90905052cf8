"""Functional analysis of variance: the deviations of Canada's regional temperatures."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import rdata

from fnngen.association import Curves, Effect, Scan, associate
from fnngen.files import StrPath


def scan_groups(curves: Curves, labels: np.ndarray, **options: Any) -> dict[str, Scan]:
    """Test each group, with the contrasts among the other groups as covariates."""
    names, codes = np.unique(labels, return_inverse=True)
    indicators = np.eye(len(names))[codes]
    scans = {}
    for index, name in enumerate(map(str, names)):
        others = np.delete(indicators, index, axis=1)
        # With a common reference group, these contrasts give effects that sum to zero.
        contrast = indicators[:, index] - others[:, 0]
        other_contrasts = others[:, 1:] - others[:, :1]
        scans[name] = associate(curves, contrast, other_contrasts, names=[name], **options)
    return scans


def read_weather(path: StrPath) -> tuple[np.ndarray, np.ndarray]:
    """Return stations × days of mean temperature in °C, and each station's region."""
    weather = rdata.read_rda(path)["CanadianWeather"]
    return weather["dailyAv"].sel(dim_2="Temperature.C").to_numpy().T, weather["region"]


def estimate_regional_effects(
    temperatures: np.ndarray, regions: np.ndarray, methods: Iterable[str], **options: Any
) -> tuple[dict[str, dict[str, Effect]], pd.DataFrame]:
    """Return each method's effect curve for each region, and a table of their tests."""
    curves = Curves(temperatures, np.arange(1, 366))
    effects = {}
    rows = []
    for method in methods:
        scans = scan_groups(curves, regions, method=method, **options)
        effects[method] = {region: scan.effect() for region, scan in scans.items()}
        rows += [
            (method, region, effects[method][region].estimate.mean(), *scan.statistics, scan.site_p)
            for region, scan in scans.items()
        ]
    columns = ["method", "region", "mean_effect", "statistic", "p"]
    return effects, pd.DataFrame(rows, columns=columns)
