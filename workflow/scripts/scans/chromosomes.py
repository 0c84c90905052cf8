from fnngen.association.genotype_source import GenotypeSource
from fnngen.files import write_atomically
from fnngen.jobs import job
from fnngen.jobs.scans import format_job_list, parse_scan_options

with job(snakemake), write_atomically(snakemake.output[0]) as path:
    options = parse_scan_options(snakemake.params.settings)
    path.write_text(format_job_list(GenotypeSource(options).open(options.region)), "utf-8")
