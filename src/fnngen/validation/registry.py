"""The table of all plausibility checks."""

import pkgutil
from collections.abc import Iterable
from importlib import import_module

from fnngen import validation
from fnngen.errors import InputError, make_unknown_name_error
from fnngen.validation.policy import Check


def list_checks() -> list[Check]:
    """Every `Check` that a module of this package declares, sorted by name."""
    checks = {
        value
        for module in pkgutil.iter_modules(validation.__path__, f"{validation.__name__}.")
        for value in vars(import_module(module.name)).values()
        if isinstance(value, Check)
    }
    return sorted(checks, key=lambda check: check.name)


def validate_skipped_names(names: Iterable[str]) -> None:
    """Refuse a value of `--skip-check` that does not name a skippable check."""
    checks = {check.name: check for check in list_checks()}
    skippable = [name for name, check in checks.items() if check.is_skippable]
    for name in names:
        if name not in checks:
            raise make_unknown_name_error("check", name, skippable)
        if name not in skippable:
            option = checks[name].option
            reason = f"is overridden by {option}" if option else "refuses nothing"
            raise InputError(f"--skip-check does not apply to the check '{name}', which {reason}.")
