"""`fnngen rates`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from fnngen.cli.display import console, show_progress
from fnngen.cli.options import RegionTexts, Seed
from fnngen.cli.outputs import stage_outputs
from fnngen.errors import InputError
from fnngen.files import write_table
from fnngen.popgen import defaults


def rates(
    haplotypes: Annotated[
        list[Path],
        Argument(help="The output of ms, or phased VCF or BCF files, or a {chrom} pattern."),
    ],
    regions: RegionTexts = None,
    window: Annotated[
        int | None, Option(help="The window size in bases. By default, one window per region.")
    ] = None,
    samples: Annotated[
        Path | None, Option(help="A file of one population's sample IDs, one per line.")
    ] = None,
    out: Annotated[Path | None, Option(help="The output table. By default, stdout.")] = None,
    level: Annotated[float, Option(help="The coverage of the intervals.")] = defaults.LEVEL,
    max_theta: Annotated[float, Option(help="The largest θ to train on.")] = defaults.MAX_RATE,
    max_rho: Annotated[float, Option(help="The largest ρ to train on.")] = defaults.MAX_RATE,
    max_haplotypes: Annotated[
        int, Option(help="Use a random subset of at most this many haplotypes.")
    ] = defaults.MAX_HAPLOTYPES,
    simulations: Annotated[
        int, Option(help="The number of simulations to train on.")
    ] = defaults.SIMULATIONS,
    seed: Seed = 1,
) -> None:
    """Estimate the mutation rate θ = 4Nu and the recombination rate ρ = 4Nc, with intervals.

    The model is a neutral locus in one population of constant size.
    """
    with stage_outputs([*haplotypes, samples], table=out) as get_staged_path:
        sample_ids = None if samples is None else _read_sample_ids(samples)
        from fnngen.popgen.rates import estimate_rates

        with show_progress("Training", simulations, "simulations") as advance:
            table = estimate_rates(
                haplotypes,
                regions,
                window,
                samples=sample_ids,
                level=level,
                max_theta=max_theta,
                max_rho=max_rho,
                max_haplotypes=max_haplotypes,
                simulations=simulations,
                seed=seed,
                advance=advance,
            )
        table = table.round(3)
        if out:
            write_table(table, get_staged_path(out))
    if out:
        console.print(f"Wrote {out}.")
    else:
        echo(table.to_csv(sep="\t", index=False, na_rep="NA"), nl=False)


def _read_sample_ids(path: Path) -> list[str]:
    from fnngen.io.tables.text import read_text

    if ids := [name for line in read_text(path).splitlines() if (name := line.strip())]:
        return ids
    raise InputError(f"{path} lists no samples.")
