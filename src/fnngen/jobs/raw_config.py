"""The config as raw text, before YAML parses `yes` as a boolean or `2027_01_04` as a number."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

PARSERS: tuple[Any, ...] = (yaml.safe_load, int, float)  # of a config file, and of `--config`


class _TextLoader(yaml.SafeLoader):
    """Leaves every value as text."""


for _tag in ("bool", "int", "float", "null", "timestamp"):
    _TextLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", _TextLoader.construct_scalar)  # type: ignore[type-var]


def read_raw_config(files: Iterable[Path], arguments: Iterable[str]) -> dict[str, Any]:
    """The config files, with the `key=value` arguments of `--config` merged over them."""
    raw: dict[str, Any] = {}
    for file in files:
        text = Path(file).read_text(encoding="utf-8")
        try:
            raw = _overlay(raw, json.loads(text, parse_int=str, parse_float=str))
        except ValueError:
            raw = _overlay(raw, yaml.load(text, _TextLoader) or {})
    # Snakemake itself keeps the text of whatever is nested in an argument.
    return raw | {
        key: value
        for key, _, value in (argument.partition("=") for argument in arguments)
        if not value.startswith(("{", "["))
    }


def find_raw_text(value: object, candidates: Iterable[Any]) -> str:
    """The raw text that was parsed as `value`. A config that a program passes in has none."""
    for text in candidates:
        for parse in PARSERS if isinstance(text, str) else ():
            with suppress(ValueError, yaml.YAMLError):
                if type(parsed := parse(text)) is type(value) and parsed == value:
                    return str(text)
    return str(value)


def _overlay(base: Any, override: Any) -> Any:
    if isinstance(base, Mapping) and isinstance(override, Mapping):
        return {**base, **{key: _overlay(base.get(key), override[key]) for key in override}}
    return override
