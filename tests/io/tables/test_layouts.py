"""Tables of field trials and manual edits, whose roles do not follow from name or position."""

import numpy as np
import pandas as pd
import pytest

from fnngen.errors import InputError

NUMERIC_IDS = [str(index) for index in range(1, 61)]
RNG = np.random.default_rng(0)
TRIAL = pd.DataFrame({"code": RNG.permutation(NUMERIC_IDS), "y": RNG.normal(50, 5, 60).round(2)})


@pytest.mark.parametrize("label", ["", "ID", "plot_id"])
def test_plot_numbers_are_ambiguous_with_numeric_ids(read_tables, label):
    plots = pd.concat([TRIAL[:45].assign(rep=rep) for rep in (1, 2, 3)], ignore_index=True)
    text = plots.set_axis(plots.index + 1).sort_values("y").to_csv(index_label=label)
    with pytest.raises(InputError, match="two columns could be the ids"):
        read_tables(text, NUMERIC_IDS, value="y")
    assert len(read_tables(text, NUMERIC_IDS, value="y", sample="code")) == 45


def test_row_numbers_do_not_replace_respelled_ids(read_tables):
    with pytest.raises(InputError, match="two columns could be the ids"):
        read_tables(TRIAL.assign(code="L" + TRIAL.code).to_csv(), NUMERIC_IDS, value="y")


def test_headerless_ids_and_count_are_not_fid_and_iid(read_tables):
    text = TRIAL.assign(count=NUMERIC_IDS)[["code", "count", "y"]].to_csv(
        None, sep=" ", index=False
    )
    with pytest.raises(InputError, match="no header"):
        read_tables(text.partition("\n")[2], NUMERIC_IDS)


def test_count_trait_is_not_id_candidate(read_tables):
    counts = np.random.default_rng(1).integers(1, 200, 200)
    table = pd.DataFrame({"id": range(1, 201), "seeds": counts})
    assert len(read_tables(table, NUMERIC_IDS)) == 60


def test_row_numbers_and_parents_are_not_traits(read_tables):
    table = TRIAL.rename(columns={"code": "id"}).set_axis(range(101, 161)).sort_values("y")
    table = table.assign(sire=NUMERIC_IDS[::-1], No=NUMERIC_IDS)
    assert read_tables(table.to_csv(index_label="X"), NUMERIC_IDS).traits == ("y",)


@pytest.mark.parametrize("separator", "\t;,|")
def test_separator_is_detected_despite_comments_and_extra_cells(read_tables, separator):
    lines = TRIAL.to_csv(sep=separator, index=False).splitlines()
    lines = [line + separator * (index % 3 == 1) for index, line in enumerate(lines)]
    lines.insert(30, "# second batch, May")
    assert read_tables("\n".join(lines), NUMERIC_IDS).phenotypes.sum() == pytest.approx(
        TRIAL.y.sum()
    )


def test_space_separated_row_in_tsv_is_refused(read_tables):
    with pytest.raises(InputError, match=r"line 5, .* another separator"):
        read_tables("FID\tIID\ty\n0\ta\t1\n0\tb\t2\n0\tc\t3\n0 d 4\n")


def test_separator_option_applies_only_to_tables_with_it(read_tables):
    covariates = "id,age\na,30\nb,41\nc,52\n"
    data = read_tables("id y\na 1,5\nb 2,5\nc 3,5\n", covariates=covariates, separator="space")
    assert data.covariates[:, 0].tolist() == [30, 41, 52]


@pytest.mark.parametrize(("mean", "sd", "codes"), [(3400, 500, [7777]), (20, 6, [77, 77, 99, 99])])
def test_survey_codes_are_refused_without_being_outliers(read_tables, mean, sd, codes):
    values = np.append(np.linspace(-2, 2, 60 - len(codes)) * sd + mean, codes)
    table = TRIAL.assign(y=values)
    with pytest.raises(InputError, match="missing-value code"):
        read_tables(table, NUMERIC_IDS)
    assert len(read_tables(table, NUMERIC_IDS, missing=codes)) == 60 - len(codes)
