"""TASSEL's files, time-to-event traits and the coordinates of plots."""

import pytest

from fnngen.errors import InputError

TASSEL_FILE = (
    "<Phenotype>\ntaxa\tfactor\tdata\tcovariate\nTaxa\tfarm\tear\tQ1\n"
    "a\t1\t5.5\t0.1\nb\t2\tNaN\t0.2\nc\t3\t7\t0.4\nd\t1\t8\t0.3\n"
)


@pytest.mark.parametrize(
    "text",
    [
        TASSEL_FILE,
        TASSEL_FILE.replace("\t", " "),
        TASSEL_FILE.replace("\t", ",").replace(">", ">,,,"),
        "<Use> factor data covariate\n<Trait> farm ear Q1\n"
        + TASSEL_FILE.split("\n", 3)[3].replace("\t", " "),
    ],
)
def test_tassel_types_assign_roles(read_tables, text):
    data = read_tables(text, covariates=text)
    assert data.traits == ("ear",)
    assert data.phenotypes[:, 0].tolist() == [5.5, 7, 8]
    assert data.covariate_names == ("farm=3", "Q1")


@pytest.mark.parametrize("separator", "\t ")
def test_tassel_header_row_distinguishes_traits(read_tables, separator):
    text = "<Trait>,ear,ear\n<Header name=env>,NY,FL\na,3,4\nb,5,7\nc,6,9\nd,8,8\n"
    assert read_tables(text.replace(",", separator)).traits == ("ear NY", "ear FL")


def test_unknown_tassel_type_is_refused(read_tables):
    with pytest.raises(InputError, match="TASSEL, whose row of types"):
        read_tables(TASSEL_FILE.replace("factor", "fator"))


def format_follow_up(header):
    return f"id,{header}\na,3.5,1,20\nb,8,0,25\nc,1.5,1,31\nd,6,0,28\ne,7,1,22\n"


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("time,status,bmi", {}),
        ("time,stroke,bmi", {"value": "stroke"}),
        ("time,status,bmi", {"value": "time"}),
        ("futime,fustat,bmi", {}),
        ("OS.time,OS,bmi", {"value": "OS.time"}),
        ("months,censored,bmi", {"value": "months"}),
        ("days_to_death,dead,bmi", {"time": "days_to_death", "value": "dead"}),
    ],
)
def test_time_to_event_trait_is_named(read_tables, header, options):
    with pytest.raises(InputError, match="time-to-event"):
        read_tables(format_follow_up(header), **options)


def test_intervals_at_risk_are_named(read_tables):
    with pytest.raises(InputError, match="time-to-event"):
        read_tables("id,start,stop,event\na,0,4,0\na,4,9,1\nb,0,7,0\n")


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("futime,status,bmi", {"value": "status"}),
        ("time,status,bmi", {"value": "bmi"}),
        ("flowering_time,status,bmi", {"value": "flowering_time"}),
        ("days_to_heading,dead,bmi", {"value": "days_to_heading"}),
        ("age,status,bmi", {"time": "age", "value": "status"}),
        ("time,status,bmi", {"value": "status", "skip_check": "time-to-event"}),
    ],
)
def test_other_traits_beside_status_are_read(read_tables, header, options):
    assert read_tables(format_follow_up(header), **options).traits == (options["value"],)


@pytest.mark.parametrize("names", ["days_to_emergence,status", "flowering_time,event"])
def test_labels_distinguish_event_from_category(read_tables, names):
    trait = names.split(",")[0]
    text = f"id,{names}\n" + "a,3.5,{0}\nb,8,{1}\nc,1.5,{0}\nd,6,{1}\n"
    assert read_tables(text.format("landrace", "cultivar"), value=trait).traits == (trait,)
    with pytest.raises(InputError, match="time-to-event"):
        read_tables(text.format("Alive", "Dead"), value=trait)


@pytest.mark.parametrize("second_time", [12, 24])
def test_binary_trait_at_fixed_occasions_is_read(read_tables, second_time):
    text = f"id,time,diabetes\na,12,0\nb,12,1\nc,{second_time},0\nd,{second_time},1\n"
    assert read_tables(text).traits == ("diabetes",)


def test_binary_curve_is_not_time_to_event(read_tables):
    data = read_tables("id,time,status\na,1,0\na,2,1\nb,1,0\nb,2,0\n")
    assert data.phenotypes.tolist() == [[0, 1], [0, 0]]


def format_platform(time_name, coordinates="x,y"):
    rows = [
        f"{line},{rep},{rep},{index},{day},{10 * index + day + rep}\n"
        for index, line in enumerate("ab")
        for rep in (1, 3)
        for day in (2, 5)
    ]
    return f"line,rep,{coordinates},{time_name},area\n" + "".join(rows)


@pytest.mark.parametrize("coordinates", ["x,y", "Row,Col"])
@pytest.mark.parametrize("time_name", ["time", "day", "timepoints", "DAS"])
def test_plot_coordinates_do_not_hide_time(read_tables, time_name, coordinates):
    data = read_tables(format_platform(time_name, coordinates))
    assert data.traits == ("area",)
    assert data.points.tolist() == [2, 5]
    assert data.phenotypes.tolist() == [[4, 7], [14, 17]]


def test_unknown_time_beside_plot_coordinates_needs_time_option(read_tables):
    with pytest.raises(InputError, match="a plot's visits, name the column of their times"):
        read_tables(format_platform("scan"))
    assert read_tables(format_platform("scan"), time="scan").points.tolist() == [2, 5]


def test_field_positions_without_replicate_column_are_ambiguous(read_tables):
    text = "line,x,y,yield\na,1,1,3\nb,1,2,4\nb,2,1,6\na,2,2,5\n"
    with pytest.raises(InputError, match="--average for plots"):
        read_tables(text)
    assert read_tables(text, average=True).phenotypes.tolist() == [[4], [5]]


def test_days_after_sowing_of_each_replicate_are_trait(read_tables):
    data = read_tables("line,rep,DAS,height\na,1,50,3\na,2,52,4\nb,1,60,5\nb,2,64,7\n")
    assert data.traits == ("DAS", "height")


def test_constant_year_does_not_hide_days_after_sowing(read_tables):
    text = "line,year,DAS,height\na,2020,20,3\na,2020,30,5\nb,2020,20,4\nb,2020,30,7\n"
    assert read_tables(text, value="height").points.tolist() == [20, 30]
