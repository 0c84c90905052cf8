"""Times that are written inside labels, in a header or in a column."""

import pytest

from fnngen.errors import InputError


def format_wide(names):
    values = ";".join(str(10 + index) for index in range(len(names)))
    return f"id;{';'.join(names)}\na;{values}\nb;{values}\n"


def format_long(labels):
    return "id,time,y\n" + "".join(f"a,{label},{10 + row}\n" for row, label in enumerate(labels))


@pytest.mark.parametrize("format_table", [format_wide, format_long])
@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["Week-2", "Week-4", "Week-12"], [2, 4, 12]),
        (["height-d-0", "height-d-5"], [0, 5]),
        (["Day - 3", "Day - 9"], [3, 9]),
        (["Day–3", "Day–9"], [3, 9]),
        (["Day-3", "Day0", "Day3"], [-3, 0, 3]),
        (["Day -9", "Day -3"], [-9, -3]),
        (["Day−9", "Day−3"], [-9, -3]),
        (["day_-3", "day_0"], [-3, 0]),
        (["Day--3", "Day-0", "Day-3"], [-3, 0, 3]),
        (["-9 h", "-3 h"], [-9, -3]),
        (["week1", "Week 2", "week_3"], [1, 2, 3]),
    ],
)
def test_hyphen_is_separator_or_minus_sign(read_tables, format_table, labels, expected):
    data = read_tables(format_table(labels))
    assert data.points.tolist() == expected
    assert data.phenotypes[0].tolist() == [10, 11, 12][: len(labels)]


@pytest.mark.parametrize(
    ("names", "expected"), [(["D-9", "D-3", "D-1"], [1, 3, 9]), (["D0", "D-3", "D-9"], [-9, -3, 0])]
)
def test_header_that_ascends_under_other_sign_is_refused(read_tables, names, expected):
    with pytest.raises(InputError, match="minus sign or a separator"):
        read_tables(format_wide(names))
    assert read_tables(format_wide(names), skip_check="hyphen-sign").points.tolist() == expected


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["mass_3", "mass_10", "site"], [3, 10]),
        (["mass-3", "mass-10"], [3, 10]),
        (["OD600 (0.5 h)", "OD600 (1.5 h)"], [0.5, 1.5]),
        (["3DAP_leaf2", "10DAP_leaf2"], [3, 10]),
        (["lai|week 2|CO:0031", "lai|week 5|CO:0047"], [2, 5]),
        (["trait31 after 1 day", "trait47 after 5 days"], [1, 5]),
        (["glucose at -30 min", "glucose at 30 min"], [-30, 30]),
        (["ndvi-1970-01-31", "ndvi-1970-02-02"], [30, 32]),
        (["ndvi_1970_01_31", "ndvi_1970_02_02"], [30, 32]),
        (["ndvi 31.01.1970", "ndvi 02.02.1970"], [30, 32]),
        (["ndvi19700131", "ndvi19700202"], [30, 32]),
    ],
)
def test_wide_curve_takes_varying_number(read_tables, names, expected):
    assert read_tables(format_wide(names)).points is None
    data = read_tables(format_wide(names), wide="curve")
    assert data.points.tolist() == expected
    assert data.phenotypes[0].tolist() == [10, 11]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["mass_1", "mass_2", "area_1", "area_2"], "several curves.*'mass_1', 'area_1'"),
        (["mass_1_4", "mass_2_8"], "not times in one format"),
        (["mass 7 days", "mass 14 days", "mass 1 month"], "'mass 1 month' seems to be a time"),
        (["mass_1", "mass_01", "mass_2"], "times repeat"),
    ],
)
def test_wide_curve_without_one_time_axis_is_refused(read_tables, names, message):
    with pytest.raises(InputError, match=message):
        read_tables(format_wide(names), wide="curve")


def test_serial_dates_are_numbers_with_warning(read_tables, caplog):
    text = format_long([45100, 45107])
    read_tables(text)
    assert "serial numbers" not in caplog.text
    assert read_tables(text.replace("time", "date")).points.tolist() == [45100, 45107]
    assert "serial numbers" in caplog.text
