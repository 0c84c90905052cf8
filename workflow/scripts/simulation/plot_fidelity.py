from fnngen.jobs.preloaded import hand_over

hand_over()

from fnngen.files import read_results
from fnngen.jobs import job
from fnngen.plots.style import save_figure
from fnngen.studies.simulation.figures import describe_run, plot_fidelity

with job(snakemake):
    boxes, conclusions = map(read_results, (snakemake.input.boxes, snakemake.input.conclusions))
    run_label = describe_run(
        snakemake.wildcards.panel, snakemake.wildcards.solver, boxes.replicates.max()
    )
    figure = plot_fidelity(boxes, conclusions, f"Reproduced beside published. {run_label}")
    save_figure(figure, *snakemake.output)
