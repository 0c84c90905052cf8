"""No command replaces an input, starts work that it cannot save, or mixes two runs."""

import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from fnngen.cli import app
from fnngen.cli.outputs import MANIFEST_NAME, make_scratch_directory, stage_outputs
from fnngen.errors import InputError
from fnngen.files import write_table

DATA = "--genotypes g.bed --phenotypes y.csv"
NAMES = ("always.tsv", "sometimes.tsv")


@pytest.fixture(autouse=True)
def create_unreadable_inputs(tmp_path, monkeypatch):
    """A command that starts to parse one of these files fails with another error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    names = "g.bed g.bim g.fam y.csv h.vcf.gz h.vcf.gz.tbi m.npz genotypes.vcf"
    for name in f"{names} effects.tsv metrics.tsv variants.tsv comparison.pdf".split():
        Path(name).write_text(name)
    Path("link").symlink_to(tmp_path)
    Path("alias.csv").symlink_to("y.csv")
    os.mkfifo("pipe")


def snapshot_directory():
    return {path: path.is_file() and path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"fit {DATA} --out new/../y.csv", "one of the inputs"),
        (f"fit {DATA} --out link/y.csv", "one of the inputs"),
        (f"fit {DATA} --out ~/g.fam", "one of the inputs"),
        ("fit --genotypes g --phenotypes alias.csv --out y.csv", "one of the inputs"),
        ("fit --genotypes g --phenotypes y.csv --out g.bim", "one of the inputs"),
        ("fit --genotypes g --phenotypes effects.tsv --out new --plots .", "one of the inputs"),
        (f"fit {DATA} --from m.npz --out m.npz", "one of the inputs"),
        (f"fit {DATA} --out new/Effects.png --plots new", "collide"),
        (f"fit {DATA} --out new --plots new", "collide"),
        (f"fit {DATA} --out new --plots y.csv", "not a directory"),
        (f"fit {DATA} --out link", "is a directory"),
        (f"fit {DATA} --out {'n' * 250}", "cannot be written"),
        ("predict m.npz --genotypes h.vcf.gz --out h.vcf.gz.tbi", "one of the inputs"),
        ("predict m.npz --genotypes g --visits y.csv --out ./y.csv", "one of the inputs"),
        ("predict m.npz --genotypes g --out pipe", "not a regular file"),
        (f"compare {DATA} --blocks comparison.pdf --out .", "one of the inputs"),
        (f"compare {DATA} --covariates metrics.tsv --out new/..", "one of the inputs"),
        (f"associate {DATA} --covariates variants.tsv --out link", "one of the inputs"),
        ("rates h.vcf.gz --samples y.csv --out new/../y.csv", "one of the inputs"),
        ("example new/..", "is not replaced"),
    ],
)
def test_invalid_output_raises_before_reading_inputs(command, cause):
    before = snapshot_directory()
    error = CliRunner().invoke(app, command).exception
    assert isinstance(error, InputError) and cause in str(error)
    assert snapshot_directory() == before


def write_outputs(*names, text="", fail=False):
    with stage_outputs([], directory=Path("out"), names=NAMES) as get_staged_path:
        for name in names:
            get_staged_path(Path("out", name)).write_text(text)
        if fail:
            raise KeyboardInterrupt


def read_outputs():
    return {path.name: path.read_text() for path in Path("out").glob("[!.]*")}


def test_directory_holds_one_complete_run():
    write_outputs(*NAMES, text="first")
    with pytest.raises(KeyboardInterrupt):
        write_outputs(NAMES[0], text="second", fail=True)
    assert read_outputs() == dict.fromkeys(NAMES, "first")
    write_outputs(NAMES[0], text="third")
    assert read_outputs() == {NAMES[0]: "third"}


@pytest.mark.parametrize("first_run", [NAMES[:1], NAMES], ids=["unlisted", "edited"])
def test_user_file_with_output_name_is_not_removed(first_run):
    write_outputs(*first_run, text="first")
    Path("out", NAMES[1]).write_text("mine")
    for _ in range(2):
        write_outputs(NAMES[0])
    assert read_outputs()[NAMES[1]] == "mine"


def test_obsolete_output_is_removed_whatever_its_modification_time():
    write_outputs(*NAMES)
    os.utime(Path("out", NAMES[1]), (0, 0))
    write_outputs(NAMES[0])
    assert set(read_outputs()) == {NAMES[0]}


@pytest.mark.parametrize("manifest", ["not JSON", "[1]", '{"../y.csv": ""}'])
def test_damaged_manifest_removes_nothing(manifest):
    write_outputs(*NAMES)
    Path("out", MANIFEST_NAME).write_text(manifest)
    write_outputs(NAMES[0])
    assert set(read_outputs()) == set(NAMES)
    assert Path("y.csv").exists()


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_replaced_output_keeps_mode_and_symlink(mode):
    Path("y.csv").chmod(mode)
    with stage_outputs([], table=Path("alias.csv")) as get_staged_path:
        partial = get_staged_path(Path("alias.csv"))
        write_table(pd.DataFrame({"a": [1], "b": [2]}), partial)
        assert stat.S_IMODE(partial.stat().st_mode) == 0o600
    assert Path("alias.csv").is_symlink()
    assert Path("y.csv").read_text() == "a,b\n1,2\n"
    assert stat.S_IMODE(Path("y.csv").stat().st_mode) == mode


BLOCKING_COMMAND = """
import time
from pathlib import Path
from fnngen import cli
from fnngen.cli.outputs import make_scratch_directory, stage_outputs

@cli.app.command()
def block():
    out = Path("out")
    with stage_outputs([], directory=out, names=["always.tsv"]) as get_staged_path:
        with make_scratch_directory(out) as scratch:
            (scratch / "part").touch()
            get_staged_path(out / "always.tsv").write_text("partial")
            print("ready", flush=True)
            for _ in range(600):
                time.sleep(0.1)

cli.main()
"""


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_signal_leaves_no_partial_file_after_rerun(signal_number):
    command = [sys.executable, "-c", BLOCKING_COMMAND, "block"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        write_outputs(NAMES[0], text="concurrent")
        assert len(list(Path("out").glob(".partial-*"))) == 2
        process.send_signal(signal_number)
    assert process.returncode
    assert any(Path("out").glob(".partial-*")) == (signal_number == signal.SIGKILL)
    with make_scratch_directory(Path("out")):
        write_outputs(NAMES[0], text="rerun")
    assert not any(Path("out").glob(".partial-*"))
