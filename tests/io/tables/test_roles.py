"""The roles that columns and rows are assigned from their contents."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fnngen.errors import InputError

NUMERIC_IDS = [str(index) for index in range(1, 31)]
SHUFFLED_IDS = np.random.default_rng(0).permutation(NUMERIC_IDS).tolist()


def format_trial_table(header, row="{number},{line},{line}.5", lines=SHUFFLED_IDS):
    rows = (row.format(number=number, line=line) for number, line in enumerate(lines, 1))
    return "\n".join([header, *rows])


@pytest.mark.parametrize(
    "text",
    [
        format_trial_table('"","Taxa","yield"'),
        format_trial_table("Taxa\tyield", "{number}\t{line}\t{line}.5"),
        format_trial_table("X,line,yield"),
        format_trial_table("plot,Acc,yield"),
        format_trial_table("yield,Acc", "{line}.5,{line}"),
        format_trial_table("id,Acc,yield", "P{number},{line},{line}.5"),
        format_trial_table(",Taxa,yield", lines=[*SHUFFLED_IDS[:10], *map(str, range(100, 120))]),
        format_trial_table(",yield", "{number},{number}.5"),
    ],
)
def test_id_column_is_chosen_by_matches(read_tables, text):
    data = read_tables(text, NUMERIC_IDS)
    assert data.traits == ("yield",) and len(data) >= 10
    assert_array_equal(data.phenotypes[:, 0], data.samples.astype(float) + 0.5)


@pytest.mark.parametrize("first", ["id", "", "Entry"])
def test_ambiguous_id_columns_are_both_named(read_tables, first):
    text = format_trial_table(f"{first},Acc,yield")
    with pytest.raises(InputError, match=f"two columns could be the ids.*{first or 'unnamed'}"):
        read_tables(text, NUMERIC_IDS)
    data = read_tables(text, NUMERIC_IDS, sample="Acc", value="yield")
    assert_array_equal(data.phenotypes[:, 0], data.samples.astype(float) + 0.5)


def test_row_numbers_do_not_replace_unmatched_ids(read_tables):
    with pytest.raises(InputError, match="the unnamed one and 'Taxa', which match 30 and 0"):
        read_tables(
            format_trial_table(",Taxa,yield", "{number},L{line},{line}.5"),
            NUMERIC_IDS,
            value="yield",
        )


def test_single_numeric_id_is_matched_only_in_id_column(read_tables):
    text = "id,smoker,y\n3,1,2.5\n1,0,4.5\n2,1,7\n"
    assert read_tables(text, ["1"], value="y").phenotypes.tolist() == [[4.5]]
    with pytest.raises(InputError, match="no sample in common"):
        read_tables("id,smoker,y\n3,1,2.5\n", ["1"], value="y")


def test_shared_late_time_is_not_outlier(read_tables):
    rows = "".join(
        f"{line},{day},{line}.{day}\n" for line in NUMERIC_IDS for day in (*range(25), 365)
    )
    assert read_tables("id,day,y\n" + rows, NUMERIC_IDS).points[-1] == 365
    with pytest.raises(InputError, match="'20240' is an outlier"):
        read_tables("id,day,y\n" + rows + "1,20240,1.5\n", NUMERIC_IDS)


def test_integer_trait_overlapping_ids_remains_trait(read_tables):
    text = "Acc,days\n" + "".join(
        f"{line},{10 + index % 17}\n" for index, line in enumerate(SHUFFLED_IDS)
    )
    assert read_tables(text, NUMERIC_IDS).traits == ("days",)


def test_ids_resembling_totals_or_comments_are_kept(read_tables):
    ids = ["NA", "Total", "# 4", "(1)", "mean", "---"]
    text = "id,y\n" + "".join(f"{name},{index}\n" for index, name in enumerate(ids)) + "Sum,15\n"
    data = read_tables(text, ids)
    assert data.phenotypes[:, 0].tolist() == [ids.index(name) for name in sorted(ids)]
    text = "trait,sample,value\nHDL,a,1.5\nTotal,a,5\nHDL,b,0.5\nTotal,b,4\n"
    assert read_tables(text).traits == ("HDL", "Total")


def format_wide_table(header, values="0 1 1|1 0 1|1 1 0|0 0 0"):
    rows = [row.split()[: len(header.split())] for row in values.split("|")]
    lines = (f"{'abcd'[index]} {' '.join(row)}\n" for index, row in enumerate(rows))
    return f"id {header}\n" + "".join(lines)


def test_phecodes_are_traits_and_time_labels_are_times(read_tables):
    data = read_tables(format_wide_table("X070.2 X250.2 X401.1"))
    assert (data.traits, data.binary, data.points) == (("X070.2", "X250.2", "X401.1"), True, None)
    for header in ("X0 X6 X24", "X60 X65 X70", "week4 week8 week24"):
        assert len(read_tables(format_wide_table(header)).points) == 3
    names = " ".join(f"wk{index}{end}" for end in ("", "sm") for index in (1, 2))
    assert list(read_tables(format_wide_table(names, "5 6 7 8|3 4 5 6")).points) == [1, 2]


@pytest.mark.parametrize(
    "text", [format_wide_table("M05 M32 M45"), format_wide_table("T3 T4", "1.5 90|2.5 110|2 100")]
)
def test_ambiguous_wide_header_needs_wide_option(read_tables, text):
    with pytest.raises(InputError, match="times of a curve, or separate traits"):
        read_tables(text)
    assert read_tables(text, wide="curve").points is not None
    assert len(read_tables(text, wide="traits").traits) > 1


def test_time_column_must_vary_within_samples(read_tables):
    text = "id,age,{},y\na,50,1,3\na,{},2,5\nb,60,1,4\nb,60,2,7\n"
    assert list(read_tables(text.format("week", 50), value="y").points) == [1, 2]
    with pytest.raises(InputError, match="each of 'age', 'week' could be the time"):
        read_tables(text.format("week", 51))


def test_replicates_are_averaged(read_tables):
    text = "line,rep,block,yield\na,1,x,3\na,2,z,5\na,3,z,NA\nb,1,z,4\nb,2,z,9\nc,1,x,1\n"
    data = read_tables(text, covariate_columns="block")
    assert (data.traits, data.phenotypes[:, 0].tolist()) == (("yield",), [4, 6.5, 1])
    assert data.covariates[:, 0].tolist() == [0.5, 1, 0]
    curves = read_tables("line,plot,day1,day2\na,1,3,5\na,2,4,\nb,3,1,2\n")
    assert curves.phenotypes.tolist() == [[3.5, 5], [1, 2]]
    assert not read_tables("line,rep,ill\na,1,0\na,2,1\nb,1,1\n").binary


@pytest.mark.parametrize("text", ["line,y\na,3\na,5\nb,6", "line,rep,y\na,1,3\na,1,5\nb,1,6"])
def test_unlabelled_repeats_need_average_option(read_tables, text):
    with pytest.raises(InputError, match=r"lines 2 and 3.*--average.*--time"):
        read_tables(text)
    assert read_tables(text, average=True).phenotypes[:, 0].tolist() == [4, 6]


def test_covariates_are_encoded(read_tables):
    text = "id,site,Sex,age\na,2,F,50\na,2,,50\nb,1,male ,\nc,3,female,70\n"
    phenotypes = "id,y\nc,1\nb,2.5\na,4\n"
    data = read_tables(phenotypes, covariates=text, categorical="site")
    assert data.covariate_names == ("age", "Sex=male", "site=2", "site=3")
    assert_array_equal(data.covariates, [[50, 0, 1, 0], [np.nan, 1, 0, 0], [70, 0, 0, 1]])
    with pytest.raises(InputError, match="'3', which the model never saw"):
        read_tables(phenotypes, covariates=text, like={"site": ["1", "2"]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,age\n1,50\n2,5O\n3,70", "line 3, column 'age': '5O' is not a number"),
        ("id,age\n1,50\n1,51\n2,60", "second value for the repeated id '1'"),
        (format_trial_table("id,weight", "{line},{line} kg"), "30 different texts"),
        (
            format_trial_table("id,age", "{number},5{number}.5").replace(",51.5", ",77775"),
            "is an outlier",
        ),
    ],
)
def test_invalid_covariates_are_refused(read_tables, text, message):
    with pytest.raises(InputError, match=message):
        read_tables(format_trial_table("id,y", "{line},{line}.5"), NUMERIC_IDS, covariates=text)


def test_time_varying_covariates_align_with_visits(read_tables):
    phenotypes = "id,time,y\na,0,1\na,1,2\na,2,4\nb,0,3\nb,1,5\nb,2,8\n"
    text = "id,time,dose,sex\nb,2,9,\nb,0,1,M\na,1,4,F\na,0,2,F\na,2,,F\n"
    data = read_tables(phenotypes, covariates=text)
    assert data.visits.rows.tolist() == [0, 0, 0, 1, 1, 1]
    assert data.visit_covariates.T.tolist() == [[2, 4, 4, 1, 1, 9], [0, 0, 0, 1, 1, 1]]
    assert_allclose(data.covariates, [[3, 0], [5, 1]])
    changes = read_tables(phenotypes, covariates=text, change=True)
    assert changes.covariate_changes().T.tolist() == [[2, 2, 0, 8], [0, 0, 0, 0]]
    with pytest.raises(InputError, match="at other times"):
        read_tables(phenotypes, covariates="id,time,dose\na,60,1\na,61,2\nb,60,3\n")


def test_dataframe_default_index_is_not_id(read_tables):
    frame = pd.DataFrame({"y": np.array(SHUFFLED_IDS, float) + 0.5, "Acc": map(int, SHUFFLED_IDS)})
    data = read_tables(frame, NUMERIC_IDS)
    assert_array_equal(data.phenotypes[:, 0], data.samples.astype(float) + 0.5)
