"""Plausibility checks: tests of input that can be parsed, but is probably not what the user meant.

`policy.py` defines a `Check` and what each severity does. `registry.py` collects every `Check` that
is a module-level constant in this package, so a new module needs no registration.

To add a check, declare it beside the function that tests for it:

    MERGED_SAMPLES = Check("merged-samples", Severity.REFUSE, "A merge wrote ./. for every 0/0.")
    UNITS = Check("units", Severity.REFUSE, "A covariate has other units.", "--extrapolate")

    def check_not_merged(data: Dataset, skip_check: Collection[str]) -> None:
        if is_merged(data):
            MERGED_SAMPLES.report(f"{data.source} has no 0/0 calls.", skip_check)

    def check_units(data: Dataset, extrapolate: bool) -> None:
        if has_other_units(data):
            UNITS.report("The covariate 'age' has other units.", overridden=extrapolate)

Give the option that settles the question, if there is one. Any other refusal is overridden by
`--skip-check NAME`, whose value is `TableOptions.skip_check`. `report` returns if the refusal is
overridden, so the code after it must then give a usable result. Input that cannot be used at all,
such as a truncated file, is no plausibility check: its reader raises `InputError`.

This package lies between `data/` and `io/`. Checks take arrays, DataFrames and a `Dataset`, never a
file or a model, and the reader or the function in `api/` calls them after parsing. List each check
in docs/guide/files.md.
"""
