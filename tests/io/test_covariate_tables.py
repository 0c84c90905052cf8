import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fnngen
from fnngen.errors import InputError


@pytest.fixture(scope="module")
def inputs():
    """Genotypes, phenotypes, and a table in which `bmi` and `dose` change between visits."""
    rng = np.random.default_rng(0)
    ids = np.array([f"p{index}" for index in range(40)], object)
    variants = pd.DataFrame({"chrom": "1", "position": [100, 200, 300], "id": ""})
    genotypes = fnngen.Dataset(
        rng.binomial(2, 0.4, (40, 3)).astype(np.float32),
        variants=variants.assign(other="A", counted="G", region="1"),
        samples=ids,
    )
    visits = pd.DataFrame({"sample": ids.repeat(3), "time": np.tile([1.0, 2, 3], 40)})
    covariates = visits.assign(
        site=rng.choice(["a", "b", "c"], 40).repeat(3),
        batch=rng.integers(1, 4, 40).repeat(3),
        pc1=rng.normal(size=40).repeat(3),
        bmi=rng.normal(25, 2, 120),
        dose=rng.normal(5, 1, 120),
    )
    return genotypes, visits.assign(value=rng.normal(size=120)), covariates


def split_columns(table, *column_groups):
    """A shuffled table for each group of columns, without repeated rows."""
    return [
        table[["sample", *names.split()]].drop_duplicates().sample(frac=1, random_state=seed)
        for seed, names in enumerate(column_groups)
    ]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"change": True},
        {"categorical": "batch"},
        {"covariate_columns": "site,pc1"},
        {"covariate_columns": "bmi,batch"},
    ],
)
def test_several_tables_equal_their_join(inputs, options):
    genotypes, phenotypes, table = inputs
    tables = split_columns(table, "site batch", "time dose", "pc1 site", "time bmi")
    expected = fnngen.read_cohort(genotypes, phenotypes, table, **options)
    actual = fnngen.read_cohort(genotypes, phenotypes, tables, **options)
    assert actual.covariate_names == expected.covariate_names
    for name in ("covariates", "visit_covariates", "phenotypes"):
        assert_array_equal(getattr(actual, name), getattr(expected, name))


@pytest.mark.parametrize("change", [False, True])
def test_prediction_takes_tables_with_different_visits(inputs, change):
    genotypes, phenotypes, table = inputs
    model = fnngen.fit(genotypes, phenotypes, table, model="flm", change=change)
    sparse = table.assign(dose=table.dose.mask(table.time == 2))
    tables = split_columns(sparse, "site batch pc1", "time dose", "time bmi")
    tables[1] = tables[1].dropna()
    expected = model.predict(genotypes, sparse, at=[1, 2, 3])
    pd.testing.assert_frame_equal(model.predict(genotypes, tables, at=[1, 2, 3]), expected)


def test_sample_needs_a_row_in_each_table(inputs):
    genotypes, phenotypes, table = inputs
    first, second = split_columns(table, "site", "pc1")
    tables = [first.query("sample != 'p1'"), second.query("sample != 'p2'")]
    cohort = fnngen.read_cohort(genotypes, phenotypes, tables)
    assert set(genotypes.samples) - set(cohort.samples) == {"p1", "p2"}


def test_conflicting_or_absent_column_is_refused(inputs):
    genotypes, phenotypes, table = inputs
    first, second = split_columns(table, "site pc1", "pc1")
    with pytest.raises(InputError, match="both have the covariate 'pc1'"):
        fnngen.read_cohort(genotypes, phenotypes, [first, second.assign(pc1=-second.pc1)])
    with pytest.raises(InputError, match="no column 'pc2'"):
        fnngen.read_cohort(genotypes, phenotypes, [first, second], covariate_columns="pc1,pc2")
