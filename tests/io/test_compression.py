import gzip
import os
import zipfile
from pathlib import Path

import pytest

from fnngen.errors import InputError
from fnngen.io import compression
from fnngen.io.compression import read_file

CONTENT = b"sample,value\n" + b"a,1\n" * 100


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.fixture(params=["gzip", "zip", "pipe"])
def table_path(request, tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "CHUNK_BYTES", 16)
    monkeypatch.setattr(compression, "MAX_UNMEASURED_BYTES", 100)
    if request.param == "gzip":
        path = tmp_path / "table.csv.gz"
        path.write_bytes(gzip.compress(CONTENT[:50]) + gzip.compress(CONTENT[50:]))
        yield path
    elif request.param == "zip":
        members = {"trial/": b"", "trial/table.csv": CONTENT, "__MACOSX/trial/._table.csv": b"\0"}
        yield write_zip(tmp_path / "table.zip", members)
    else:
        reader, writer = os.pipe()
        os.write(writer, CONTENT)
        os.close(writer)
        yield Path(f"/dev/fd/{reader}")
        os.close(reader)


def test_content_at_size_limit_is_read(table_path, monkeypatch):
    monkeypatch.setattr(compression, "MAX_TABLE_BYTES", len(CONTENT))
    assert read_file(table_path)[1] == CONTENT


def test_content_past_size_limit_is_refused(table_path, monkeypatch):
    monkeypatch.setattr(compression, "MAX_TABLE_BYTES", len(CONTENT) - 1)
    with pytest.raises(InputError, match="exceeds the limit of 412 bytes"):
        read_file(table_path)


def test_zip_with_several_files_is_refused(tmp_path):
    path = write_zip(tmp_path / "tables.zip", {"a.csv": CONTENT, "b.csv": CONTENT})
    with pytest.raises(InputError, match=r"has 'a\.csv', 'b\.csv'"):
        read_file(path)


def test_pipe_that_was_already_read_is_named():
    reader, writer = os.pipe()
    os.close(writer)
    with pytest.raises(InputError, match="read only once"):
        read_file(Path(f"/dev/fd/{reader}"))
    os.close(reader)


def test_truncated_zip_is_refused(tmp_path):
    path = write_zip(tmp_path / "table.zip", {"a.csv": CONTENT})
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="damaged"):
        read_file(path)
