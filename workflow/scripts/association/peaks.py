from fnngen.files import read_results, write_table
from fnngen.jobs import job
from fnngen.plots.style import save_figure
from fnngen.studies.association.crosses import find_peaks
from fnngen.studies.association.score_figures import plot_crosses

with job(snakemake):
    scans = {
        name: read_results(path).astype({"chrom": str}) for name, path in snakemake.input.items()
    }
    write_table(find_peaks(scans), snakemake.output.peaks)
    save_figure(plot_crosses(scans), *snakemake.output.figure)
