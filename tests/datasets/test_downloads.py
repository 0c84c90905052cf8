import hashlib
import socket
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from fnngen.datasets.downloads import fetch_source
from fnngen.datasets.sources import SOURCES, Source
from fnngen.errors import InputError

CONTENT = b"some public data"


def register_source(monkeypatch, port):
    source = Source(f"http://127.0.0.1:{port}", hashlib.sha256(CONTENT).hexdigest(), "nobody")
    monkeypatch.setitem(SOURCES, "file.txt", source)


@pytest.fixture
def served_path(tmp_path, monkeypatch):
    """The path of the file that a loopback server serves."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        register_source(monkeypatch, server.server_port)
        yield tmp_path / "file.txt"
        server.shutdown()


@pytest.fixture
def unreachable_server(monkeypatch):
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        register_source(monkeypatch, unlistening_socket.getsockname()[1])
        yield


def test_download_writes_target(served_path, tmp_path):
    served_path.write_bytes(CONTENT)
    fetch_source("file.txt", tmp_path / "out/file.txt")
    assert (tmp_path / "out/file.txt").read_bytes() == CONTENT


@pytest.mark.parametrize("use_mirror", [False, True])
def test_checksum_mismatch_raises_and_leaves_no_file(served_path, tmp_path, use_mirror):
    served_path.write_bytes(CONTENT[:-1])
    with pytest.raises(InputError, match="truncated or altered"):
        fetch_source("file.txt", tmp_path / "out/file.txt", tmp_path if use_mirror else None)
    assert not list((tmp_path / "out").iterdir())


def test_connection_error_suggests_mirror_and_mirror_is_used(unreachable_server, tmp_path):
    with pytest.raises(InputError, match=r"file\.txt.*FNNGEN_MIRROR"):
        fetch_source("file.txt", tmp_path / "out/file.txt")
    (tmp_path / "file.txt").write_bytes(CONTENT)
    fetch_source("file.txt", tmp_path / "out/file.txt", tmp_path)
    assert (tmp_path / "out/file.txt").read_bytes() == CONTENT
