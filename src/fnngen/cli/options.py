"""The options that the subcommands share."""

import inspect
import json
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fnngen.errors import InputError

GenotypeFiles = Annotated[
    list[Path],
    Option(
        metavar="<path>...",
        help="A VCF, BCF, PLINK or BGEN file, a cross, or a table. Or several files, or a pattern "
        "such as chr{chrom}.pgen.",
    ),
]
PhenotypesFile = Annotated[Path, Option(help="A CSV, TSV or Excel table, long or wide.")]
CovariateFiles = Annotated[
    list[Path] | None,
    Option(metavar="<path>...", help="A table with a row for each sample, or several tables."),
]
BlocksFile = Annotated[
    Path | None,
    Option(help="For ldcnn: PLINK's .blocks.det, in place of the blocks that it finds."),
]
RegionTexts = Annotated[
    list[str] | None,
    Option(
        "--region",
        metavar="REGION",
        help="Such as 17 or chr17:7,400,000-7,500,000. Repeat it for each gene.",
    ),
]
Seed = Annotated[int, Option(help="Every random number derives from it.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A model's setting, such as hidden=20. Repeatable."),
]

# The help text of each field of `TableOptions`.
TABLE_OPTIONS = {
    "sample": "The column of sample ids.",
    "time": "The column of times or dates.",
    "x": "The column of a surface's first coordinate.",
    "y": "The column of a surface's second coordinate.",
    "value": "The trait's column, or several with commas.",
    "family": "The column of families, which splits keep whole.",
    "change": "Model the change since each sample's first visit.",
    "average": "Rows that repeat a sample and time are replicates: take their mean.",
    "wide": "Whether columns such as T3 and T4 are a curve or traits, where that is unclear.",
    "case": "The value that stands for a case, in a binary trait.",
    "covariate_columns": "The covariates to use; without --covariates, from the phenotypes' table.",
    "categorical": "Covariates whose numbers are only labels.",
    "missing": "Further codes for a missing value, such as -999 or COLUMN:99.",
    "separator": "The separator, such as ; or tab, where it cannot be detected.",
    "decimal": "The decimal mark, where it cannot be detected.",
    "date_format": "The date format, such as %d/%m/%Y, where it cannot be detected.",
    "sheet": "The phenotypes' sheet in a workbook.",
    "covariate_sheet": "The covariates' sheet in a workbook.",
    "map": "A file of chromosomes and positions, for a genotype table that has none.",
    "skip_check": "A plausibility check that should warn instead of refusing. Repeatable.",
}
# These choose what a model is fitted to, and so `predict` has no use for them.
PHENOTYPE_ONLY_OPTIONS = ("family", "change", "wide", "case", "covariate_columns", "categorical")

type Command = Callable[..., None]


def add_table_options(names: Iterable[str] = TABLE_OPTIONS) -> Callable[[Command], Command]:
    """Give a command that takes `**table` an option for each of the `names`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run_command(**arguments: Any) -> None:
            command(**arguments)

        *explicit_parameters, _ = inspect.signature(command).parameters.values()
        signature = inspect.Signature([*explicit_parameters, *map(_make_table_parameter, names)])
        run_command.__signature__ = signature  # type: ignore[attr-defined]
        return run_command

    return decorate


def parse_settings(texts: Iterable[str] | None) -> dict[str, Any]:
    """`hidden=20` as a number, `lambdas=1,10` as a list, and `coding=additive` as text."""
    settings: dict[str, Any] = {}
    for text in texts or ():
        name, equals, value = (part.strip() for part in text.partition("="))
        if not equals or not value:
            raise InputError(f"Write a setting as KEY=VALUE, not '{text}'.")
        try:
            values = json.loads(f"[{value.strip('[]()').lower().replace('none', 'null')}]")
        except ValueError:
            values = [value]
        parsed = values[0] if len(values) == 1 else values
        if settings.setdefault(name, parsed) != parsed:
            raise InputError(f"--set gives {name} more than once: {settings[name]} and {parsed}.")
    return settings


def _make_table_parameter(name: str) -> inspect.Parameter:
    is_flag = name in ("change", "average")
    text_type = {"skip_check": list[str], "map": Path}.get(name, str)
    option = Option(
        f"--{name.replace('_', '-')}",
        help=TABLE_OPTIONS[name],
        rich_help_panel="Reading the tables",
    )
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if is_flag else None,
        annotation=Annotated[bool if is_flag else text_type | None, option],
    )
