from fnngen.files import write_table
from fnngen.jobs import job
from fnngen.plots.style import save_figure
from fnngen.studies.brnn.figures import plot_surface, plot_triangle
from fnngen.studies.brnn.toy_examples import fit_example, read_two_inputs, simulate_triangle_wave

with job(snakemake):
    name = snakemake.wildcards.example
    seed = snakemake.params.seed
    if name == "triangle":
        data = simulate_triangle_wave(seed)
        plot_fit = plot_triangle
    else:
        data = read_two_inputs(snakemake.input[0])
        plot_fit = plot_surface
    model, estimates = fit_example(name, data, seed)
    write_table(estimates, snakemake.output.table)
    save_figure(plot_fit(data, model), *snakemake.output.figure)
