from fnngen.files import write_table
from fnngen.jobs import job
from fnngen.plots.style import save_figure
from fnngen.studies.association.method_figures import plot_effect_grid
from fnngen.studies.association.weather import estimate_regional_effects, read_weather

with job(snakemake):
    params = snakemake.params
    temperatures, regions = read_weather(snakemake.input[0])
    effects, table = estimate_regional_effects(
        temperatures, regions, params.methods, seed=params.seed, **params.settings
    )
    write_table(table, snakemake.output.table)
    title = f"Temperature at {len(regions)} Canadian stations, with 95% pointwise bands"
    labels = ("Day of the year", "°C above the mean of the four regions")
    save_figure(plot_effect_grid(effects, title, labels), *snakemake.output.figure)
