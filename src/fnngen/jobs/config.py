"""The workflow's config, checked before any work starts."""

import os
import sys
from collections.abc import Callable, Mapping
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import jsonschema
import yaml

from fnngen.data.regions import parse_regions
from fnngen.errors import InputError, make_unknown_name_error
from fnngen.jobs.raw_config import find_raw_text, read_raw_config
from fnngen.models import make_models, parse_model_name
from fnngen.simulate.scenarios import MAX_SNPS

LITERALS = {"true": True, "false": False, "null": None}
BOOLEAN_WORDS = {"yes": True, "on": True, "no": False, "off": False}
PANEL_KEYS = {
    "genotypes": {"map", "region", "skip_check"},
    "species": {"demography", "samples", "length"},
}
# What the schema's `format` can name, beside `path`, which is expanded and not checked.
FORMAT_CHECKER = jsonschema.FormatChecker(())


def call_or_exit[Result](check: Callable[..., Result], *arguments: Any) -> Result:
    """Exit on an `InputError` with its message, which Snakemake would print after a traceback."""
    try:
        return check(*arguments)
    except InputError as error:
        sys.exit(f"Error: {error}")


def load_config(
    given: Mapping[str, Any],
    defaults_path: Path,
    schema_path: Path,
    raw: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """The user's settings merged over the defaults, and validated. `raw` holds their text."""
    schema = _read_yaml(schema_path)
    default_config = _merge_config(
        None, _read_yaml(defaults_path), read_raw_config([defaults_path], ()), schema
    )
    config = _merge_config(default_config, given, raw, schema)
    validator = jsonschema.Draft202012Validator(schema, format_checker=FORMAT_CHECKER)
    if (error := jsonschema.exceptions.best_match(validator.iter_errors(config))) is not None:
        key_path = ".".join(map(str, error.absolute_path))
        if error.validator == "additionalProperties":
            known = error.schema["properties"]
            key = next(key for key in error.instance if key not in known)
            raise make_unknown_name_error(
                f"config key in {key_path}:" if key_path else "config key", key, known
            )
        raise InputError(f"Config key '{key_path}': {error.cause or f'{error.message}.'}")
    for name in config["panels"].keys() & {*MAX_SNPS, "panels"}:
        raise InputError(f"The name '{name}' is taken. Call your panel something else.")
    for name, panel in config["panels"].items():
        if "species" in panel:
            _check_species(name, panel)
    check_panel(config["panel"], config)
    if config["gpu_partition"] and "device" not in given and config["device"] == "cpu":
        config["device"] = "auto"
    config["mirror"] = config["mirror"] or _expand_home(os.environ.get("FNNGEN_MIRROR", "")) or None
    config["outdir"] = os.path.normpath(config["outdir"])
    return config


def check_panel(name: str, config: Mapping[str, Any]) -> None:
    if name not in (known := [*MAX_SNPS, *config["panels"]]):
        raise make_unknown_name_error("panel", name, known)


@FORMAT_CHECKER.checks("regions", raises=InputError)
def _check_regions(regions: Any) -> bool:
    if isinstance(regions, str | list):
        parse_regions(regions if isinstance(regions, str) else list(map(str, regions)))
    return True


@FORMAT_CHECKER.checks("models", raises=InputError)
def _check_models(models: Any) -> bool:
    """Making a model imports torch, so only those that have settings are made."""
    for label in models if isinstance(models, list | Mapping) else ():
        entry = models[label] if isinstance(models, Mapping) else None
        if isinstance(entry, Mapping) and entry:
            make_models({label: entry})
        else:
            parse_model_name(str(label))
    return True


@FORMAT_CHECKER.checks("panel", raises=InputError)
def _check_panel_settings(panel: Any) -> bool:
    """A panel is either read from `genotypes` or simulated for a `species`."""
    if not isinstance(panel, Mapping):
        return True
    if ("genotypes" in panel) == ("species" in panel):
        raise InputError("A panel needs either `genotypes` or `species`.")
    source = "species" if "species" in panel else "genotypes"
    for key in panel.keys() & PANEL_KEYS["genotypes" if source == "species" else "species"]:
        raise InputError(f"`{key}` does not apply to a panel with `{source}`.")
    return True


def _check_species(name: str, settings: Mapping[str, Any]) -> None:
    from fnngen.simulate.species import plan_species_panel  # imports msprime

    try:
        plan_species_panel(**settings)
    except InputError as error:
        raise InputError(f"Config key 'panels.{name}': {error}") from error


def _merge_config(default: Any, given: Any, raw: Any, schema: Mapping[str, Any]) -> Any:
    """Blocks with fixed keys merge; any other value, such as a choice of models, is replaced."""
    if isinstance(given, Mapping):
        raw = raw if isinstance(raw, Mapping) else {}
        additional_schema = schema.get("additionalProperties")
        merged = dict(default or {}) if "properties" in schema else {}
        for key, value in given.items():
            key = key if isinstance(key, str) else find_raw_text(key, raw)
            value_schema = schema.get("properties", {}).get(
                key, additional_schema if isinstance(additional_schema, dict) else {}
            )
            merged[key] = _merge_config(merged.get(key), value, raw.get(key), value_schema)
        return merged
    if isinstance(given, list):
        raw_items = chain(raw if isinstance(raw, list) else (), repeat(None))
        # In a list of texts, such as `missing`, even NULL is one.
        items = schema.get("items", {})
        if items.get("type") == "string" and not any(isinstance(v, dict | list) for v in given):
            given = [find_raw_text(value, [next(raw_items)]) for value in given]
        return [_merge_config(None, value, next(raw_items), items) for value in given]
    types = schema.get("type", ())
    if given is None or (given == "null" and "null" in types):
        return None
    if "string" in types:
        text = given if isinstance(given, str) else find_raw_text(given, [raw])
        return _expand_home(text) if schema.get("format") == "path" else text
    # `--config` passes on as text whatever is nested, and `true` in lower case.
    return _parse_scalar(given, "boolean" in types) if isinstance(given, str) else given


def _parse_scalar(text: str, is_boolean: bool) -> Any:
    for parse in (int, float):
        try:
            return parse(text)
        except ValueError:
            pass
    return (LITERALS | BOOLEAN_WORDS if is_boolean else LITERALS).get(text.lower(), text)


def _expand_home(path: str) -> str:
    return os.path.expanduser(path)  # noqa: PTH111 (a Path would respell the rest)


def _read_yaml(path: Path) -> Any:
    return yaml.load(path.read_text(encoding="utf-8"), yaml.CSafeLoader)
