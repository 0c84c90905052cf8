import re
from collections import Counter
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from fnngen.cli.options import add_table_options
from fnngen.errors import InputError
from fnngen.io.tables.options import TableOptions
from fnngen.validation.registry import list_checks

GUIDE = Path(__file__).parents[2] / "docs/guide/files.md"


def test_check_names_are_unique_and_hyphenated():
    counts = Counter(check.name for check in list_checks())
    assert {"outlier", "numeric-id", "decimal-mark"} <= counts.keys()
    assert set(counts.values()) == {1}
    assert all(re.fullmatch(r"[a-z]+(-[a-z]+)*", name) for name in counts)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("numeric-ids", "Did you mean 'numeric-id'"),
        ("outlier", "is overridden by --missing"),
        ("missing-times", "refuses nothing"),
    ],
)
def test_skip_check_rejects_other_names(name, message):
    with pytest.raises(InputError, match=message):
        TableOptions.from_keywords(skip_check=name)


def test_skip_check_option_is_repeatable_and_takes_lists():
    app = typer.Typer()
    received = []

    @app.command()
    @add_table_options()
    def parse_options(**table):
        received.append(TableOptions.from_keywords(**table).skip_check)

    arguments = ["--skip-check", "numeric-id,id-spellings", "--skip-check=unseen-level"]
    CliRunner().invoke(app, arguments, catch_exceptions=False)
    CliRunner().invoke(app, [], catch_exceptions=False)
    assert received == [("numeric-id", "id-spellings", "unseen-level"), ()]


def test_guide_lists_every_check():
    section = GUIDE.read_text(encoding="utf-8").split("## Checks")[1].split("\n## ")[0]
    documented = {line.replace("`", "") for line in section.splitlines() if line.startswith("| `")}
    expected = {
        f"| {check.name} | {check.severity} | {check.override or 'none'} | {check.summary} |"
        for check in list_checks()
    }
    assert documented == {row.replace("`", "") for row in expected}
