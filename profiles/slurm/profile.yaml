# snakemake --profile profiles/slurm [--profile your/site]; see docs/guide/clusters.md.
# No `default-resources` here: the key is replaced whole, and it belongs to the site.
executor: slurm
jobs: 100
local-cores: 2  # downloads, joins and plots run on the submitting host
retries: 2  # each with twice the memory and time
latency-wait: 60  # a shared disk can be slow to show a new file
keep-going: true
show-failed-logs: true
