"""The options for reading phenotype and covariate tables, where their contents are ambiguous.

The command's options, the keywords of `fnngen.fit` and the config's keys all have these names.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from fnngen.errors import InputError, make_unknown_name_error
from fnngen.io.tables.cells import MISSING_CODES, normalise_label
from fnngen.validation.registry import validate_skipped_names

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
WIDE_LAYOUTS = ("curve", "traits")


@dataclass(frozen=True)
class TableOptions:
    sample: str | None = None  # the column of ids
    time: str | None = None
    x: str | None = None  # with y, the coordinates on a surface
    y: str | None = None
    value: Sequence[str] = ()  # the trait's column, or several traits'
    family: str | None = None  # a column of either table; splits keep each family whole
    change: bool = False  # model the change since each sample's first visit
    average: bool = False  # rows that repeat a sample and time are replicated plots
    wide: str | None = None  # whether columns such as T3 and T4 are a "curve" or "traits"
    case: str | None = None  # the value that stands for a case, in a binary trait
    covariate_columns: Sequence[str] = ()  # by default, all
    categorical: Sequence[str] = ()  # covariates whose numbers are only labels
    missing: Sequence[str] = ()  # codes for a missing value, in addition to NA and its variants
    separator: str | None = None  # one character, or "tab" or "space"
    decimal: str | None = None  # "." or ","
    date_format: str | None = None  # such as %d/%m/%Y
    sheet: str | None = None  # of a workbook of phenotypes
    covariate_sheet: str | None = None
    map: str | None = None  # the file of chromosomes and positions, for a table of genotypes
    skip_check: Sequence[str] = ()  # plausibility checks that warn instead of refusing

    @property
    def keeps_all_numbers(self) -> bool:
        """Whether `--missing=NA` declares that no other number is a code or an outlier."""
        return any(normalise_label(code) in MISSING_CODES for code in self.missing)

    @property
    def missing_calls(self) -> list[str]:
        """The codes of a missing call. `--missing=genotypes:CODE` applies to no other table."""
        return [code.removeprefix("genotypes:") for code in self.missing]

    @classmethod
    def from_genotype_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """The options among any `keywords` that also apply to genotypes."""
        names = ("missing", "separator", "map", "skip_check")
        return cls.from_keywords(**{name: keywords.get(name) for name in names})

    @classmethod
    def from_keywords(cls, **keywords: Any) -> Self:
        """Validate and convert keywords. A list may be given as one comma-separated text."""
        defaults = {field.name: field.default for field in fields(cls)}
        for name in keywords.keys() - defaults.keys():
            raise make_unknown_name_error("option", name, defaults)
        options: dict[str, Any] = {
            name: _convert_option(value, defaults[name])
            for name, value in keywords.items()
            if value is not None
        }
        if options.get("decimal", ".") not in (".", ","):
            raise InputError(f"The decimal mark is '.' or ',', not '{options['decimal']}'.")
        if options.get("wide", "curve") not in WIDE_LAYOUTS:
            raise make_unknown_name_error("value of --wide:", options["wide"], WIDE_LAYOUTS)
        if separator := options.get("separator"):
            options["separator"] = SEPARATOR_NAMES.get(separator, separator)
            if options["separator"] not in set("\t;,| :^~"):
                raise InputError(
                    f"The separator is tab, space or one of ;,|:^~, not '{separator}'."
                )
        if check_names := options.get("skip_check"):  # each repeat of the option may be a list
            options["skip_check"] = tuple(",".join(check_names).replace(",", " ").split())
            validate_skipped_names(options["skip_check"])
        return cls(**options)


def _convert_option(value: Any, default: Any) -> tuple[str, ...] | bool | str:
    """Convert `value` to the type that the option's `default` implies."""
    if default == ():
        items = value if isinstance(value, list | tuple) else str(value).split(",")
        return tuple(str(item).strip() for item in items)
    return bool(value) if default is False else str(value)
