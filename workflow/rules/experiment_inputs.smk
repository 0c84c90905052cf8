# The input and parameter functions of experiments.smk.


def find_experiment_fit(wildcards):
    return call_or_exit(design.find_fit, EXPERIMENTS, wildcards)


def list_experiment_parts(wildcards):
    experiment = call_or_exit(design.find_experiment, EXPERIMENTS, wildcards)
    return [
        f"{OUT}/experiments/{wildcards.experiment}/parts/{cell}/{label}/{part}.tsv"
        for cell in experiment.cells
        for label in experiment.models
        for part in parts(design.REPLICATES_PER_JOB, experiment.replicate_count)
    ]


def list_experiment_cells(wildcards):
    return [cell._asdict() for cell in EXPERIMENTS[wildcards.experiment].cells.values()]


def compute_experiment_fingerprint(wildcards):
    fit = find_experiment_fit(wildcards)
    return code("experiments/fit.py", fit.models, fit.list_function_references())
