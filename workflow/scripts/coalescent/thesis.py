from fnngen.files import write_table
from fnngen.jobs import job
from fnngen.runtime import make_progress_logger
from fnngen.studies.coalescent.thesis import ThesisExperiments

with job(snakemake):
    params = snakemake.params
    experiments = ThesisExperiments(params.seed, **params.sizes, device=snakemake.config["device"])
    advance = make_progress_logger("Lee (2010)", len(snakemake.output), "tables")
    for name, path in snakemake.output.items():
        write_table(getattr(experiments, f"compute_{name}")(), path)
        advance()
