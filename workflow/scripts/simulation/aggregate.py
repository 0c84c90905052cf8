from fnngen.jobs.preloaded import hand_over

hand_over()

from fnngen.evaluate.summary import summarise_metrics
from fnngen.files import read_results, write_table
from fnngen.jobs import job
from fnngen.studies.simulation.fidelity import (
    compare_boxes,
    compare_conclusions,
    summarise_box_agreement,
)

with job(snakemake):
    metrics = read_results(*snakemake.input)
    boxes = compare_boxes(metrics)
    write_table(metrics, snakemake.output.metrics)
    write_table(summarise_metrics(metrics), snakemake.output.summary)
    write_table(boxes, snakemake.output.fidelity)
    write_table(summarise_box_agreement(boxes), snakemake.output.agreement)
    write_table(compare_conclusions(metrics), snakemake.output.differences)
