"""The comparison of each planned job with the records of its outputs.

Snakemake calls input functions for every job that it plans, in a dry run too. One is added to each
rule. It adds no file, but stops a run that would replace another seed's results, and forces a job
whose parameters or input set differ from the record. Snakemake makes the second check itself, but
only while its own `.snakemake/` directory exists.
"""

import sys
from collections.abc import Callable, Collection
from typing import Any

from fnngen.errors import InputError
from fnngen.jobs.records import read_records
from fnngen.jobs.seeds import check_seed, parse_seed


def add_job_checks(workflow: Any, outdir: str, study_directories: Collection[str]) -> None:
    """Call this after the last rule is defined. `workflow` is the Snakefile's global."""
    if workflow.is_main_process:
        for rule in workflow.rules:
            if rule.output and str(rule.output[0]).startswith(f"{outdir}/"):
                rule.set_input(_make_job_check(workflow, rule, outdir, study_directories))


def _make_job_check(
    workflow: Any, rule: Any, outdir: str, study_directories: Collection[str]
) -> Callable[[Any], list[str]]:
    is_running = False

    def check_job(wildcards: Any) -> list[str]:
        nonlocal is_running
        if is_running:  # `expand_input` calls every input function, this one included
            return []
        values = dict(wildcards.items())
        is_running = True
        try:
            inputs, _, _, awaits_checkpoint = rule.expand_input(values)
        finally:
            is_running = False
        outputs, _ = rule.expand_output(values)
        params, _ = rule.expand_params(values, inputs, outputs, job=None)
        if (seed := params.get("seed", values.get("seed"))) is not None:
            try:
                check_seed(str(outputs[0]), parse_seed(seed), outdir, study_directories)
            except InputError as error:
                sys.exit(f"Error: {error}")

        record = read_records(map(str, outputs), outdir)
        is_changed = {
            "PARAMS": set(record["param"]) != set(map(repr, params)),
            "INPUT": not awaits_checkpoint and set(record["input"]) != set(map(str, inputs)),
        }
        triggers = workflow.dag_settings.rerun_triggers
        has_record = record["input"] or record["param"]
        if has_record and any(is_changed.get(trigger.name) for trigger in triggers):
            workflow.dag.forcefiles.update(outputs)
        return []

    return check_job
