# Snakemake reads this for every run.
rerun-incomplete: true  # redo the jobs that a killed run had started
# Without `code`, which reruns a script whenever its date changes. The `code` parameter of each rule
# follows the script's syntax tree instead.
rerun-triggers: [mtime, params, input, software-env]
scheduler: greedy  # the default solves an integer program after every job
