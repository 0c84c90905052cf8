from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from openpyxl import Workbook

from fnngen.errors import InputError
from fnngen.io.tables.cells import parse_number

CLEAN_TABLE = "sample,time,value\n007,0,1234.5\n007,6,-2\nZoë,0,0.25\nZoë,6,NA\n"
EXPECTED_OBSERVATIONS = [("007", 0, 1234.5), ("007", 6, -2), ("Zoë", 0, 0.25)]


def list_observations(data):
    visits, values = data.observations()
    return sorted(zip(data.samples[visits.rows], visits.times, values, strict=True))


def list_values(data):
    return data.phenotypes[~np.isnan(data.phenotypes)].tolist()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN_TABLE,
        CLEAN_TABLE.replace(",", ";").replace(".", ","),
        CLEAN_TABLE.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN_TABLE.replace("1234.5", '"1,234.5"').replace("-", "−"),
        CLEAN_TABLE.replace(",", "\t").replace("NA", "."),
        CLEAN_TABLE.replace(",", "   ").replace("NA", "nan"),
        CLEAN_TABLE.replace(",", " , ").replace("\n", ",\r\n\r\n").replace("NA", "#N/A"),
        f"Study 4, export\nDate:,2024-01-02\n,,\n{CLEAN_TABLE},,\nTotal,,1232.75\nChecked twice\n",
        CLEAN_TABLE.replace(
            "sample,time,value", "Subject ID,TIME (months),Score\n,(months),(points)"
        ),
        CLEAN_TABLE.replace("sample,time", "RID,Age"),
        CLEAN_TABLE.replace("sample,time,value", "participant_id,age_at_visit,score"),
        "mouse,6,0\n007,-2,1234.5\nZoë,,0.25\n",
        CLEAN_TABLE.replace(",0,", ",Week 0,").replace(",6,", ",week 6,"),
        '"id" "time" "y"\n"1" "007" 0 1234.5\n"2" "007" 6 -2\n"3" "Zoë" 0 0.25\n',
        "value,notes,time,IID\n0.25,late; cold,0,Zoë\n-2,,6,007\n1234.5,,0,007\n",
        "RID,group,time,value\n007,patient,0,1234.5\n007,patient,6,-2\nZoë,patient,0,0.25\n",
        "sample,6,0\n007,-2,1234.5\nZoë,,0.25\n",
        ",X0,X6\n007,1234.5,-2\nZoë,0.25,NA\n",
        "sep=;\n# made by hand\n" + CLEAN_TABLE.replace(",", ";"),
        CLEAN_TABLE.replace("\n", "\r"),
        f"{CLEAN_TABLE}# weighed on Monday, by hand, twice, after a fast\nTotal,1232.75\n",
        CLEAN_TABLE.replace(",", " ") + "Grand total of all 1232.75\n",
        '"id","time","y"\n"1","007",0,1234.5\n"2","007",6,-2\n"3","Zoë",0,0.25\n',
        f"№ 4\n{CLEAN_TABLE}",
        "notes,sample,time,value\n,007,0,1234.5\n,007,6,-2\n,Zoë,0,0.25\n",
        CLEAN_TABLE.replace(",", "|"),
        'id,time,value,notes\n007,0,1234.5,"late,\ncold"\n007,6,-2,\nZoë,0,0.25,5\'11"\n',
        "sample,sex,bmi_month0,bmi_month6\n007,F,1234.5,-2\nZoë,M,0.25,\n",
    ],
)
def test_format_variants_match_clean_table(read_tables, text):
    assert list_observations(read_tables(text)) == EXPECTED_OBSERVATIONS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings_are_detected(read_tables, encoding):
    for text in (CLEAN_TABLE, f"# {CLEAN_TABLE}", f"§ 4\n{CLEAN_TABLE}"):
        assert list_observations(read_tables(text, encoding=encoding)) == EXPECTED_OBSERVATIONS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_late_non_ascii_ids_stay_distinct(read_tables, encoding):
    ids = [*(f"sample{index}" for index in range(8000)), "Zoë", "Zoé"]
    text = "id,y\n" + "".join(f"{name},{index}\n" for index, name in enumerate(ids))
    assert list_values(read_tables(text, ids[-2:], encoding)) == [8001, 8000]


def test_separator_option_resolves_ambiguity(read_tables):
    text = "id y\na 1,5\nb 2,25\nc 3,5\n"
    with pytest.raises(InputError, match="--separator"):
        read_tables(text)
    assert list_values(read_tables(text, separator="space")) == [1.5, 2.25, 3.5]


def test_workbook_with_cover_sheet_padded_ids_and_dates(tmp_path, read_tables):
    workbook = Workbook()
    workbook.active.append(["About this study"])
    sheet = workbook.create_sheet("Visits")
    for row in (["Visits"], [], ["Sample", "Date", "Value"]):
        sheet.append(row)
    for day, value in ((1, 1.234), (7, 500)):
        sheet.append([7, datetime(1970, 1, day), value])
        sheet.cell(sheet.max_row, 1).number_format = "000"
    workbook.save(tmp_path / "study.xlsx")
    data = read_tables(tmp_path / "study.xlsx")
    assert data.dates
    assert list_observations(data) == [("007", 0, 1.234), ("007", 6, 500)]

    workbook.create_sheet("People").append(["sample", "sex"])
    workbook.save(tmp_path / "study.xlsx")
    with pytest.raises(InputError, match="each of the sheets 'Visits', 'People'"):
        read_tables(tmp_path / "study.xlsx")
    assert read_tables(tmp_path / "study.xlsx", sheet="Visits").dates


def test_dataframe_index_as_ids(read_tables):
    frame = pd.DataFrame({0: [1234.5, 0.25], 6: [-2, None]}, index=["007", "Zoë"])
    assert list_observations(read_tables(frame)) == EXPECTED_OBSERVATIONS


@pytest.mark.parametrize(
    "date_format",
    ["%Y-%m-%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%y", "%d-%b-%Y", "%Y/%m/%d %H:%M"],
)
def test_dates_are_converted_to_days(read_tables, date_format):
    first, second = (f"{datetime(2024, 2, day):{date_format}}" for day in (1, 15))
    for text in (f"id,time,y\na,{first},3\na,{second},5\n", f"id,{first},{second}\na,3,5\n"):
        assert list_observations(read_tables(text)) == [("a", 19754, 3), ("a", 19768, 5)]


@pytest.mark.parametrize(
    ("text", "message", "options", "expected"),
    [
        ("id;y\na;1,234\nb;2,500\nc;3", "decimal mark or", {"decimal": ","}, [1.234, 2.5, 3]),
        ("id;y\na;1.234\nb;950\nc;3", "decimal mark or", {"decimal": ","}, [1234, 950, 3]),
        ("id,y\na,3\nb,-999\nc,4\nd,5", "missing-value code", {"missing": -999}, [3, 4, 5]),
        ("id,y\na,3\nb,-9\nc,4", "missing-value code", {"missing": "NA"}, [3, -9, 4]),
        ("id,y\na,3\nb,n.d.\nc,4\nd,5", "line 3, .*not a number", {"missing": "N.D."}, [3, 4, 5]),
        ("id,y\na,3\nb,-3\nc,4\nd,9\ne,-1", "missing=-3,-1 ", {"missing": "-3,-1"}, [3, 4, 9]),
        ("id,y\na,AD\nb,CN", "--case", {"case": "ad"}, [1, 0]),
        ("id,ill,y\na,0,3\nb,1,5", "binary traits", {"value": "Y"}, [3, 5]),
        ("id,when,y\na,1,3\na,2,5", "'a' is repeated, on lines 2 and 3", {"time": "when"}, [3, 5]),
        (
            "id,time,y\na,01/02/2024,3\na,03/04/2024,5",
            "day or the month first",
            {"date_format": "%d/%m/%Y"},
            [3, 5],
        ),
        ("id,time,trait,value\na,1,x,3\na,2,z,5", "Name one", {"value": "z"}, [5]),
    ],
)
def test_option_resolves_ambiguous_table(read_tables, text, message, options, expected):
    with pytest.raises(InputError, match=message):
        read_tables(text)
    assert list_values(read_tables(text, **options)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("sample,value\n", "no rows"),
        ("sample,time,y\n,1,3\n,2,4\n", "column of sample ids is empty"),
        ("sample,y\na,1,5\nb,2\nc,3\nd,4", "line 2: 3 cells under a header of 2"),
        ("RID,y\na,1,5\nb,2,5\nc,3,1", "3 cells under a header of 2"),
        ("sample,y\na,1\nb,2\nc,3\nd;4", "line 5, .* another separator"),
        ('sample,y\na,1\nb,2\n"c,3\nd,4', "line 4: a quotation mark"),
        ("sample,time,y\na,1,3\n,2,4\nb,1,5", "line 3: .* no sample id"),
        ("sample,time,y\na,1,3\na,1.0,4", "repeated at the same time"),
        ('sample,y\na,1\n"b,2\nc,3\n"d",4\ne,5', "line 3: a quotation mark"),
        ("sample,X1,X2,X3\na,1,2,3\nb,1,2,3\nc,1,2,3\nd,1,3", "line 5: 3 cells under"),
        ("name,id,y\nx,a,1\nx,b,2\nx,c,4\nDoe, J,d,3", "line 5: 4 cells under"),
        ("sample,y,Y\na,1,3", "more than one column"),
        ("sample,y\na,1\nb,inf\nc,3", "'inf' is not a number"),
        ("sample,time,y\na,2024-02-01,3\na,2024-02-31,4", "'2024-02-31' is not a time"),
        ("sample,baseline,week 4,week 8\na,1,2,3", "'baseline' seems to be a time"),
        ("sample,trait,value\na,x,1\na,z,2\na,x,3", "line 4, .* repeated"),
    ],
)
def test_error_message_names_the_fault(read_tables, text, message):
    with pytest.raises(InputError, match=message):
        read_tables(text)


@pytest.mark.parametrize("pair", ["1 0", "2 1", "Case control", "TRUE false", "yes No"])
def test_binary_labels_are_recoded(read_tables, pair):
    data = read_tables("id,ill\na,{}\nb,{}\nc,NA\n".format(*pair.split()))
    assert data.binary
    assert list_values(data) == [1, 0]


@pytest.mark.parametrize(
    "text",
    [
        "1001 56.3 101\n1001 62.6 112\n",
        "s1,0.5,2\ns2,0.7,3\n",
        "s1,50,F\ns2,60,M\ns3,70,F\n",
        "ann,3\nbo,4\n",
    ],
)
def test_data_row_is_not_read_as_header(read_tables, text):
    with pytest.raises(InputError, match="has no header"):
        read_tables(text, ["1001", "s2", "s3", "bo", "ann"])


def test_single_trait_with_r_row_names(read_tables):
    data = read_tables('"bmi"\n"007"\t20.5\n"008"\t31\n')
    assert (data.traits, list(data.samples)) == (("bmi",), ["007", "008"])


@pytest.mark.parametrize(
    "text", ["id,y1,y2\na,3,5\nb,4,\n", "id,trait,value\na,y1,3\nb,y1,4\na,y2,5\n"]
)
def test_several_traits_are_not_read_as_curve(read_tables, text):
    data = read_tables(text)
    assert (data.traits, data.times()) == (("y1", "y2"), None)
    assert_array_equal(data.phenotypes, [[3, 5], [4, np.nan]])


@given(st.floats(-1e12, 1e12))
def test_parse_number_accepts_either_decimal_mark(value):
    english = f"{value:,.4f}"
    german = english.translate(str.maketrans(",.", ".,"))
    assert parse_number(english, ".") == parse_number(german, ",") == float(f"{value:.4f}")
