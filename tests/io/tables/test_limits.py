"""Limits on the size of workbooks and saved models, and reading under a memory cap."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
from openpyxl import Workbook

from fnngen.errors import InputError
from fnngen.io.tables import grid, workbook
from fnngen.models import saving

SAVED_MODEL = Path(__file__).parents[2] / "api/format1/fnn.npz"


def write_workbook(path, formatted_cells=(), **values):
    book = Workbook()
    for row in (["sample", "y"], [], ["a", 1.5], ["b", 4]):
        book.active.append(row)
    for address in formatted_cells:
        book.active[address].number_format = "0.00"
    for address, value in values.items():
        book.active[address] = value
    book.save(path)
    return path


def test_empty_formatted_cells_add_no_text(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", ["XFD1", "XFD3", "C900000", "XFD1048576"])
    text = workbook.read_sheet_as_tsv(path.read_bytes(), "t.xlsx", ["sample"], None)
    assert text == "sample\ty\n\t\na\t1.5\nb\t4\n"


def test_note_in_last_column_adds_one_column(tmp_path, read_tables):
    path = write_workbook(tmp_path / "t.xlsx", XFD3="checked")
    assert len(grid.open_grid(path).head[0]) == 3
    assert read_tables(path).phenotypes.tolist() == [[1.5], [4]]


@pytest.mark.parametrize(("limit", "unit"), [("WORKBOOK_BYTES", "bytes"), ("SHEET_CELLS", "cells")])
def test_workbook_past_limit_is_refused(tmp_path, read_tables, monkeypatch, limit, unit):
    monkeypatch.setattr(workbook, f"MAX_{limit}", 7)
    with pytest.raises(InputError, match=f"exceeds the limit of 7 {unit}"):
        read_tables(write_workbook(tmp_path / "t.xlsx"))


def test_zipped_workbook_is_read(tmp_path, read_tables):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.write(write_workbook(tmp_path / "t.xlsx"), "t.xlsx")
    assert read_tables(tmp_path / "t.zip").phenotypes.tolist() == [[1.5], [4]]


def test_lack_of_memory_is_input_error(read_tables, monkeypatch):
    monkeypatch.setattr(grid, "decode_text", lambda *_: bytes(2**62))
    with pytest.raises(InputError, match=r"not enough memory to read .*table\.csv"):
        read_tables("id,y\na,1\n")


def test_model_limit_applies_only_to_compressed_files(tmp_path, monkeypatch):
    with np.load(SAVED_MODEL) as arrays:
        np.savez_compressed(tmp_path / "small.npz", **arrays)
        np.savez_compressed(tmp_path / "large.npz", padding=np.zeros(10**6), **arrays)
    assert saving.read_model(tmp_path / "small.npz")["estimator"]
    monkeypatch.setattr(saving, "MAX_MODEL_BYTES", 1)
    assert saving.read_model(SAVED_MODEL)["estimator"]
    with pytest.raises(InputError, match="exceeds the limit"):
        saving.read_model(tmp_path / "large.npz")


def test_model_with_overstated_array_shape_is_refused(tmp_path):
    header = {"descr": "<f8", "fortran_order": False, "shape": (2**55,)}
    with zipfile.ZipFile(tmp_path / "m.npz", "w") as archive, archive.open("json.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="not enough memory"):
        saving.read_model(tmp_path / "m.npz")
