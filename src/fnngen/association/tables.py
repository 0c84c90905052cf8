"""The output tables of a scan of a user's files."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from fnngen.association.effect import Effect
from fnngen.association.results import GenomeResults
from fnngen.files import write_table
from fnngen.io.tables.cells import format_dates


def make_effect_table(variant: str, effect: Effect, has_dates: bool) -> pd.DataFrame:
    """Return `effect.table()` with the variant's name, and with times as text of full precision."""
    times = [f"{time:.15g}".replace("nan", "NA") for time in effect.points]
    table = effect.table().assign(time=format_dates(effect.points) if has_dates else times)
    table.insert(0, "variant", variant)
    return table


def write_genome_tables(
    results: GenomeResults, has_dates: bool, get_output_path: Callable[[str], Path]
) -> None:
    """Write the variants and the effects. `get_output_path` maps a file name to its path."""
    write_table(results.iter_variant_tables(), get_output_path("variants.tsv"))
    effect_tables = [
        make_effect_table(lead.name, lead.effect, has_dates)
        for lead in results.list_reported_leads()
    ]
    write_table(effect_tables[0], get_output_path("effect.tsv"))
    write_table(effect_tables, get_output_path("top_effects.tsv"))
