"""`fnngen associate`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from fnngen.cli.display import console, show_progress
from fnngen.cli.options import (
    TABLE_OPTIONS,
    CovariateFiles,
    GenotypeFiles,
    PhenotypesFile,
    RegionTexts,
    Seed,
    add_table_options,
    parse_settings,
)
from fnngen.cli.outputs import make_scratch_directory, stage_outputs
from fnngen.files import write_table

if TYPE_CHECKING:
    from fnngen.association.inputs import ScanInputs

OUTPUT_NAMES = (
    *("variants.tsv", "genes.tsv", "effect.tsv", "top_effects.tsv"),
    *("effect.png", "manhattan.png", "qq.png"),
)
METHOD_HELP = (
    "score, or by permutation: pointwise, penalised, mixed, wavelet, waveqtl or nugget. "
    "auto is score, but waveqtl for a count matrix."
)
KINSHIP_HELP = (
    "auto estimates it from the file's other chromosomes. Or none, or a GCTA or PLINK matrix."
)
MAX_DEFAULT_THREADS = 4  # with more, reading the file is the bottleneck


@add_table_options([name for name in TABLE_OPTIONS if name not in ("x", "y", "change")])
def associate(
    genotypes: GenotypeFiles,
    phenotypes: PhenotypesFile,
    out: Annotated[Path, Option(help="The directory for the tables and plots.")],
    covariates: CovariateFiles = None,
    region: RegionTexts = None,
    method: Annotated[str, Option(help=METHOD_HELP)] = "auto",
    kinship: Annotated[str, Option(help=KINSHIP_HELP)] = "auto",
    genes: Annotated[Path | None, Option(help="A BED or GFF3 list, to test genes too.")] = None,
    threads: Annotated[int | None, Option(min=1, help="By default, up to four cores.")] = None,
    permutations: Annotated[int, Option(min=1, help="For the permutation methods.")] = 9999,
    variant: Annotated[str | None, Option(help="The variant whose effect is shown.")] = None,
    curve: Annotated[str | None, Option(help="The column of repeated curves' labels.")] = None,
    depth: Annotated[str | None, Option(help="The column of library sizes.")] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Such as functions=8.")
    ] = None,
    seed: Seed = 1,
    **table_options: Any,
) -> None:
    """Test whether each variant changes a curve, and show where along it."""
    from fnngen.association.inputs import read_scan_inputs
    from fnngen.association.methods import select_method_for_trait
    from fnngen.association.options import ScanOptions

    options = ScanOptions(
        genotypes,
        phenotypes,
        covariates,
        region,
        kinship,
        genes,
        variant,
        parse_settings(settings),
        table_options | {"curve": curve, "depth": depth},
    )
    written_names = []
    input_paths = [*genotypes, *options.list_table_files()]
    with stage_outputs(input_paths, directory=out, names=OUTPUT_NAMES) as stage:

        def get_output_path(name: str) -> Path:
            written_names.append(name)
            return stage(out / name)

        with show_progress("Reading"):
            inputs = read_scan_inputs(options)
            method = select_method_for_trait(
                method.lower(), inputs.cohort.trait, options.settings, tests_genes=bool(genes)
            )
        if method == "score":
            threads = threads or min(os.process_cpu_count() or 1, MAX_DEFAULT_THREADS)
            summary, selected = _run_score_test(inputs, threads, out, get_output_path)
        else:
            summary, selected = _run_permutation_test(
                inputs, method, permutations, seed, get_output_path
            )
    console.print(summary)
    console.print(f"Wrote {', '.join(written_names)} in {out}, with the effect of {selected}.")


def _run_score_test(
    inputs: ScanInputs, threads: int, output_directory: Path, get_output_path: Callable[[str], Path]
) -> tuple[str, str]:
    """Return a summary, and the name of the variant in `effect.tsv`."""
    from fnngen.association.genome import scan_genome
    from fnngen.association.null_models import estimate_relatedness
    from fnngen.association.results import GenomeResults
    from fnngen.association.tables import write_genome_tables
    from fnngen.plots.genome_scan import iter_genome_figures
    from fnngen.plots.style import save_figure

    options = inputs.options
    with show_progress("Estimating kinship", inputs.variant_count, "variants") as advance:
        relatedness = estimate_relatedness(inputs, threads, advance)
    with make_scratch_directory(output_directory) as shard_directory:
        total = None if options.region else inputs.variant_count
        with show_progress("Testing", total, "variants") as advance:
            scan_genome(inputs, relatedness, options.region, shard_directory, threads, advance)
        with show_progress("Writing"):
            results = GenomeResults([shard_directory], options.variant)
            if options.genes:
                write_table(results.make_gene_table(), get_output_path("genes.tsv"))
            write_genome_tables(results, inputs.cohort.data.dates, get_output_path)
            for name, figure in iter_genome_figures(results, inputs.cohort.data):
                save_figure(figure, get_output_path(name))
    return results.format_summary(), results.selected_lead.name


def _run_permutation_test(
    inputs: ScanInputs,
    method: str,
    permutations: int,
    seed: int,
    get_output_path: Callable[[str], Path],
) -> tuple[str, str]:
    """Return a summary, and the name of the variant in `effect.tsv`."""
    from fnngen.association.region import read_region, scan_region
    from fnngen.association.tables import make_effect_table
    from fnngen.plots.association import plot_region_scan
    from fnngen.plots.style import save_figure

    with show_progress("Reading"):
        data = read_region(inputs, method)
    with show_progress("Testing", permutations, "permutations") as advance:
        scan = scan_region(inputs, data, method, permutations, seed, advance)
    with show_progress("Estimating the effect"):
        selected = inputs.options.variant or scan.top
        effect = scan.effect(selected)
        variants = scan.append_results(data.variants)
        write_table(variants, get_output_path("variants.tsv"))
        write_table(make_effect_table(selected, effect, data.dates), get_output_path("effect.tsv"))
        allele = variants.counted[scan.names.index(selected)] or "counted"
        title = f"{method}: top variant {scan.top}, site p = {scan.site_p:.2g}"
        y_label = f"Change in {data.traits[0]} per {allele} allele of {selected}"
        labels = ("Time or position", y_label)
        figure = plot_region_scan(variants, effect, method, title, labels, data.dates)
        save_figure(figure, get_output_path("effect.png"))
    summary = f"{title}."
    if effect.details:
        details = ", ".join(f"{name} = {value:.3g}" for name, value in effect.details.items())
        summary += f"\nAlso estimated, for {selected}: {details}."
    return summary, selected
