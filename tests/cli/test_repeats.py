import sys
from pathlib import Path

import pytest
from typer.main import get_command

import fnngen.cli
from fnngen.errors import InputError

COMMANDS = get_command(fnngen.cli.app).commands
FIT = "--genotypes g --phenotypes y --out o"


def parse_arguments(name, line):
    return COMMANDS[name].make_context(name, line.split()).params


@pytest.mark.parametrize("name", COMMANDS)
def test_no_option_drops_a_repeated_value(name):
    required = {"example": "", "predict": "m --genotypes g --out o", "rates": "h"}.get(name, FIT)
    for option in COMMANDS[name].params:
        if option.param_type_name != "option" or option.is_flag:
            continue
        line = f"{required} {option.opts[0]} 17 {option.opts[0]}=29"
        try:
            value = str(parse_arguments(name, line)[option.name])
        except InputError as error:
            value = str(error)
        assert "17" in value and "29" in value, option.name


def test_equal_repeats_and_lists_are_accepted():
    line = f"{FIT} --seed 3 --seed=3 --change --change --missing -9,-8 --missing=-1 --sheet --seed"
    arguments = parse_arguments("fit", line)
    assert (arguments["seed"], arguments["change"]) == (3, True)
    assert (arguments["missing"], arguments["sheet"]) == ("-9,-8,-1", "--seed")


@pytest.mark.parametrize(
    "line",
    [
        "m --genotypes a b --out o",
        "--genotypes a b m --out o",
        "--genotypes a b --out o m",
        "--genotypes a --out o --genotypes=b -- m",
    ],
)
def test_several_paths_follow_one_option(line):
    arguments = parse_arguments("predict", line)
    assert list(map(str, arguments["genotypes"])) == ["a", "b"]
    assert str(arguments["model"]) == "m"


@pytest.mark.parametrize(
    "arguments",
    [
        "--genotypes c{chrom}.bed --out c2.fam",
        "--genotypes c1.bed c2.bed --out c2.bim",
        "--genotypes c1.bed --covariates a.csv b.csv --out b.csv",
        "--genotypes c1.bed --map a.csv --out a.csv",
    ],
)
def test_output_may_not_replace_any_input(tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    for name in ("c1.bed", "c2.bed", "c2.bim", "c2.fam", "a.csv", "b.csv"):
        Path(name).touch()
    monkeypatch.setattr(sys, "argv", ["fnngen", "fit", "--phenotypes", "y", *arguments.split()])
    with pytest.raises(SystemExit, match="is one of the inputs"):
        fnngen.cli.main()


def test_memory_error_exits_with_one_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fnngen.io.cohort.read_cohort", lambda *_, **__: bytearray(2**62))
    monkeypatch.setattr(sys, "argv", ["fnngen", "compare", *FIT.split()])
    with pytest.raises(SystemExit, match=r"^Error: Out of memory.*$"):
        fnngen.cli.main()
    assert not list(tmp_path.iterdir())
