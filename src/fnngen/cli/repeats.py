"""The handling of repeated options. The parser alone would keep only the last value."""

from collections.abc import Collection, Sequence
from typing import Any

from typer.core import TyperCommand, TyperOption

from fnngen.errors import InputError, format_names

# Their values are comma-separated lists, and those of their repeats are concatenated.
LIST_OPTIONS = ("--value", "--covariate-columns", "--categorical", "--missing", "--models", "--at")
# One of these may be followed by several paths, as a shell expands chr*.vcf.
PATH_LIST_OPTIONS = ("--genotypes", "--covariates")


class RepeatCheckingCommand(TyperCommand):
    """A command in which a repeated option accumulates, or must repeat its value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = [parameter for parameter in self.params if isinstance(parameter, TyperOption)]
        repeatable = {
            name: option.multiple
            for option in options
            if not option.is_flag
            for name in option.opts
        }
        values, others = _group_values(args, repeatable, len(self.params) - len(options))
        merged = [
            word
            for name, texts in values.items()
            for text in (texts if repeatable[name] else [_merge_values(name, texts)])
            for word in (name, text)
        ]
        return super().parse_args(ctx, [*merged, *others])


def _group_values(
    words: Sequence[str], option_names: Collection[str], argument_count: int
) -> tuple[dict[str, list[str]], list[str]]:
    """Return each option's values, and the other words: flags, arguments and mistakes."""
    values: dict[str, list[str]] = {}
    others = []
    extended_options = []  # for each further path, the option that it follows
    path_option = None
    remaining = list(reversed(words))
    while remaining and remaining[-1] != "--":
        word = remaining.pop()
        name, equals, value = word.partition("=")
        if name in option_names and (equals or remaining):
            values.setdefault(name, []).append(value if equals else remaining.pop())
            path_option = name if name in PATH_LIST_OPTIONS else None
        elif path_option and not word.startswith("-"):
            values[path_option].append(word)
            extended_options.append((path_option, len(values[path_option]) - 1))
        else:
            others.append(word)
            path_option = None
    others += reversed(remaining)
    if extended_options and sum(not word.startswith("-") for word in others) < argument_count:
        name, index = extended_options[-1]  # as in `predict --genotypes a.vcf model.npz`
        others.insert(0, values[name].pop(index))
    return values, others


def _merge_values(name: str, texts: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(texts))
    if len(distinct) == 1:
        return distinct[0]
    if name in LIST_OPTIONS:
        return ",".join(distinct)
    raise InputError(
        f"{name} takes one value, but is given more than once: {format_names(distinct)}."
    )
