from fnngen.files import write_table
from fnngen.jobs import job
from fnngen.plots.association import plot_region_scan
from fnngen.plots.style import save_figure
from fnngen.studies.association.dnase import read_dnase, scan_dnase

with job(snakemake):
    data = read_dnase(**snakemake.input)
    scan = scan_dnase(data, seed=snakemake.params.seed, **snakemake.params.settings)
    table = scan.append_results(data.snps)
    effect = scan.effect()
    write_table(table, snakemake.output.scan)
    write_table(effect.table().rename(columns={"time": "position"}), snakemake.output.effect)
    allele = table.set_index("variant").counted[scan.top]
    title = f"DNase-seq, WaveQTL: top SNP {scan.top}, site p = {scan.site_p:.2g}"
    labels = ("Base on chromosome 17", f"Reads at the mean depth, per {allele} allele")
    save_figure(plot_region_scan(table, effect, "waveqtl", title, labels), *snakemake.output.figure)
