from fnngen.jobs.preloaded import hand_over

hand_over()

from fnngen.files import read_results, write_table
from fnngen.jobs import job
from fnngen.plots.style import save_figure
from fnngen.studies.simulation.figures import describe_run, plot_paired_fits
from fnngen.studies.simulation.paired import (
    pair_fits,
    read_published_fits,
    summarise_paired_agreement,
)

with job(snakemake):
    published = read_published_fits(snakemake.input.published)
    fits = pair_fits(
        read_results(snakemake.input.metrics), published, snakemake.params.replicate_seed
    )
    write_table(summarise_paired_agreement(fits), snakemake.output.table)
    run_label = describe_run("1000g", snakemake.wildcards.solver, fits.replicate.nunique())
    save_figure(
        plot_paired_fits(fits, f"Each fit beside the published one. {run_label}"),
        *snakemake.output.figure,
    )
