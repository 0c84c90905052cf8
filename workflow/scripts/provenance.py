from pathlib import Path

from fnngen.jobs import job
from fnngen.jobs.provenance import write_provenance
from fnngen.studies.citations import list_citations

with job(snakemake):
    write_provenance(
        Path(snakemake.output[0]),
        snakemake.wildcards.directory,
        snakemake.config,
        snakemake.input.sources,
        snakemake.input.results,
        list_citations(snakemake.wildcards.directory.partition("/")[0]),
        repository=Path(__file__).parents[2],
        fixed={key: value for key, value in snakemake.params.settings.items() if key != "seed"},
    )
