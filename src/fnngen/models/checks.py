"""Validation of the arrays that a user passes to a model, and their conversion to a `Dataset`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from fnngen.data.dataset import Dataset, Visits
from fnngen.data.variants import make_variant_table
from fnngen.errors import InputError, format_names


def build_checked_dataset(
    G: ArrayLike,
    Y: ArrayLike | None,
    covariates: ArrayLike | None = None,
    visits: Sequence[Any] | None = None,
    groups: ArrayLike | None = None,
    positions: ArrayLike | None = None,
    points: ArrayLike | None = None,
    regions: ArrayLike | None = None,
    blocks: ArrayLike | None = None,
    binary: bool = False,
) -> Dataset:
    """Build a `Dataset` from the arguments of `Model.fit` or, if Y is None, `Model.predict`."""
    genotypes = check_numeric_array("G", G)
    sample_count, variant_count = genotypes.shape
    checked_visits = None if visits is None else _check_visits(visits, sample_count)
    row_count = sample_count if checked_visits is None else len(checked_visits.rows)
    if Y is None:
        phenotypes = np.empty((row_count, 0))
    else:
        phenotypes = _check_phenotypes(
            Y, row_count, "sample" if visits is None else "visit", binary
        )
    if visits is not None and (phenotypes.shape[1] > 1 or np.isnan(phenotypes).any()):
        raise InputError("With `visits=`, Y must have one column and no missing values.")
    if covariates is not None:
        covariates = check_numeric_array("covariates", covariates, sample_count, "sample")
        covariates = covariates.reshape(sample_count, -1)
    checked_points = None
    if points is not None and visits is None:
        checked_points = _check_coordinates("points", points, phenotypes.shape[1], "column of Y")
    if positions is not None:
        positions = check_numeric_array("positions", positions, variant_count, "variant")
    if regions is not None:
        regions = _check_length("regions", regions, variant_count, "variant")
    if blocks is not None:
        blocks = _check_length("blocks", blocks, variant_count, "variant")
    return Dataset(
        genotypes,
        phenotypes,
        make_variant_table(position=positions, region=regions, block=blocks),
        points=checked_points,
        covariates=covariates,
        visits=checked_visits,
        groups=None if groups is None else _check_length("groups", groups, sample_count, "sample"),
        binary=binary,
    )


def _check_phenotypes(Y: ArrayLike, row_count: int, row_name: str, binary: bool) -> np.ndarray:
    phenotypes = check_numeric_array("Y", Y, row_count, row_name, allow_missing=True).reshape(
        row_count, -1
    )
    observed = ~np.isnan(phenotypes)
    if not observed.any(axis=0).all():
        raise InputError(f"Column {np.argmin(observed.any(axis=0))} of Y has only missing values.")
    if binary and not np.isin(phenotypes[observed], (0, 1)).all():
        raise InputError("With binary=True, Y must be coded 0 and 1, but it has other values.")
    return phenotypes if phenotypes.dtype.kind == "f" else phenotypes.astype(float)


def _check_visits(visits: Sequence[Any], sample_count: int) -> Visits:
    if len(visits) not in (2, 3):
        raise InputError(
            "`visits` must be (rows of G, times), or (rows of G, times, baseline times)."
        )
    rows = check_numeric_array("The rows of `visits`", visits[0])
    if rows.ndim != 1 or (rows % 1).any() or rows.min() < 0:
        raise InputError("The rows of `visits` must be zero-based row indices of G.")
    if rows.max() >= sample_count:
        raise InputError(f"`visits` refers to row {rows.max():g}, but G has {sample_count} rows.")
    times = [
        _check_coordinates("times", values, len(rows), "visit")
        for values in visits[1:]
        if values is not None
    ]
    return Visits(rows.astype(int), *times)


def _check_coordinates(name: str, values: ArrayLike, length: int, item_name: str) -> np.ndarray:
    array = check_numeric_array(name, values, length, item_name).reshape(length, -1).astype(float)
    if array.shape[1] > 2:
        raise InputError(f"{name} must have 1 column, or 2 for a surface, not {array.shape[1]}.")
    return array[:, 0] if array.shape[1] == 1 else array


def _check_length(name: str, values: ArrayLike, length: int, item_name: str) -> np.ndarray:
    array = np.atleast_1d(np.asarray(values))
    if len(array) != length:
        raise InputError(f"{name} needs an entry for each {item_name}: {length}, not {len(array)}.")
    return array


def check_numeric_array(
    name: str,
    values: ArrayLike,
    length: int | None = None,
    item_name: str = "",
    allow_missing: bool = False,
) -> np.ndarray:
    """Return `values` as a finite numeric array; `allow_missing` allows NaN.

    A numeric dtype is preserved, since a large G may fit in memory only as int8.
    """
    with as_input_error():
        array = check_array(
            values if length is None else _check_length(name, values, length, item_name),
            ensure_2d=name == "G",
            allow_nd=name != "G",
            ensure_all_finite="allow-nan" if allow_missing else True,
            input_name=name,
        )
    return array if array.dtype.kind in "fiu" else array.astype(float)


def get_column_labels(G: ArrayLike, covariates: ArrayLike | None) -> dict[str, np.ndarray]:
    """Return the column labels of each argument that is a DataFrame.

    Scikit-learn's check of feature names ignores labels that are not strings, such as positions.
    """
    return {
        name: np.array([str(label) for label in table.columns])
        for name, table in (("G", G), ("covariates", covariates))
        if table is not None and hasattr(table, "columns")
    }


def check_column_labels(
    expected: Mapping[str, np.ndarray], actual: Mapping[str, np.ndarray]
) -> None:
    for name in expected.keys() & actual.keys():
        if not np.array_equal(expected[name], actual[name]):
            raise InputError(
                f"The columns of {name} must be those of the fit, in the same order: "
                f"{format_names(expected[name])}. They are {format_names(actual[name])}."
            )


@contextmanager
def as_input_error() -> Iterator[None]:
    """Re-raise a ValueError as an InputError."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error
