"""Recognition of time-to-event traits, whose censored times no model allows for."""

import re
from collections.abc import Sequence

from fnngen.io.tables.table import Table
from fnngen.validation.phenotypes import TIME_TO_EVENT

# These match names as `normalise_column_name` gives them.
_ENDPOINT = r"os|pfs|pfi|dfs|dfi|rfs|dss|efs|surv|survival|overallsurvival|fu|followup"
_UNIT = r"time|days?|weeks?|months?|years?|yrs"
_EVENT_NAME = re.compile(
    rf".*(?<!pr)event(indicator|status)?|.*censor(ed|ing)?|cens|cnsr|({_ENDPOINT}|vital)stat(us)?"
)
_DURATION_NAME = re.compile(
    rf"time|t?stop|(t|{_UNIT})(to|until)(?!flower|head|anth|silk|matur).+|tte|({_ENDPOINT})({_UNIT})"
    r"|survival|followup|(event|censor(ing)?|death)(time|age)|age(at|of)(event|onset|censoring)"
)
# Each of these is evidence only beside one of the specific names above.
_POSSIBLE_EVENT_NAME = re.compile(rf"status|delta|dead|death|died|alive|relapse|{_ENDPOINT}")
_POSSIBLE_DURATION_NAME = re.compile(rf"t|duration|lifespan|aval|{_UNIT}|.+time|time.+")
# `status` and `event` also name categories, such as a landrace or a transgenic line.
_GENERIC_EVENT_NAME = re.compile(r"status|.*event")
_EVENT_LABEL = re.compile(
    r"[\d.,]+|[adfnty]|yes|no|none|true|false|case"
    r"|.*(dead|died|death|deceased|alive|living|surviv|cens|event|fail|relaps|recur|progress).*",
    re.I,
)
MAX_EVENT_LEVELS = 4  # censoring, and up to three competing events
MAX_OCCASIONS = 4  # distinct times that are occasions of measurement, and not follow-up times


def check_time_to_event(table: Table, trait_columns: list[int], time_columns: list[int]) -> None:
    """Refuse a follow-up time as a trait, or as the time at which its event was measured."""
    keys = {column: table.get_column_key(column) for column in table.list_unassigned_columns()}
    if table.has_repeated_samples and not {"start", "tstart"} & {*keys.values()}:
        return  # visits or replicates, unless the rows are intervals at risk
    for event in _list_event_columns(table, keys, trait_columns, time_columns):
        is_specific = _EVENT_NAME.fullmatch(keys[event])
        for duration, key in keys.items():
            is_duration = _DURATION_NAME.fullmatch(key) or (
                is_specific and _POSSIBLE_DURATION_NAME.fullmatch(key)
            )
            is_misread = duration in trait_columns or (
                duration in time_columns and event in trait_columns
            )
            if duration != event and is_duration and is_misread:
                TIME_TO_EVENT.report(
                    f"{table.source}: '{table.names[duration]}' and '{table.names[event]}' look "
                    "like a time-to-event (survival) trait, and no model allows for censoring. Use "
                    "the martingale residuals of a Cox model as a quantitative trait instead. The "
                    "table can be read as it is only if none of its times is censored.",
                    table.options.skip_check,
                )
                return


def _list_event_columns(
    table: Table, keys: dict[int, str], trait_columns: Sequence[int], time_columns: Sequence[int]
) -> list[int]:
    """The columns with a few levels that are named for an event.

    A trait with two levels may have any name, beside a time that has many values and that the
    user has not named.
    """
    columns = [
        column
        for column, key in keys.items()
        if (_EVENT_NAME.fullmatch(key) or _POSSIBLE_EVENT_NAME.fullmatch(key))
        and 2 <= len(levels := _list_levels(table, column)) <= MAX_EVENT_LEVELS
        and (not _GENERIC_EVENT_NAME.fullmatch(key) or any(map(_EVENT_LABEL.fullmatch, levels)))
    ]
    is_follow_up = time_columns and len(_list_levels(table, time_columns[0])) > MAX_OCCASIONS
    if is_follow_up and not table.options.time and len(trait_columns) == 1:
        columns += [
            column
            for column in trait_columns
            if column in keys and len(_list_levels(table, column)) == 2
        ]
    return columns


def _list_levels(table: Table, column: int) -> set[str]:
    return set(table.factorize_labels(column)[1]) - {""}
