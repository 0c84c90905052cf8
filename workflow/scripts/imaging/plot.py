from fnngen.files import read_results
from fnngen.jobs import job
from fnngen.plots.importance import plot_importance
from fnngen.plots.style import save_figure

with job(snakemake):
    table = read_results(snakemake.input[0])
    tables = dict(list(table.groupby("traits", sort=False)))
    save_figure(plot_importance(tables, f"{table.dataset[0]}: block importance"), *snakemake.output)
