"""Panels of any diploid species and demographic model in stdpopsim's catalogue.

The segment has the genome's mean rates. No genetic map is used, so nothing is downloaded.
"""

from collections.abc import Mapping
from typing import NamedTuple

import stdpopsim

from fnngen.data.panel import Panel
from fnngen.errors import InputError, make_unknown_name_error
from fnngen.seeds import derive_seed
from fnngen.simulate.genomes import extract_common_variants, simulate_demography

# Nₑ · (mutation rate + recombination rate) · length, of one human megabase.
DEFAULT_SCALED_LENGTH = 250


class SpeciesPanel(NamedTuple):
    model: stdpopsim.DemographicModel
    population_sizes: dict[str, int]
    length: int
    mutation_rate: float
    recombination_rate: float

    def simulate(self, seed: int) -> Panel:
        genomes = simulate_demography(
            self.model.model,
            self.population_sizes,
            self.length,
            self.mutation_rate,
            self.recombination_rate,
            derive_seed(seed, "panel"),
        )
        return extract_common_variants(genomes)


def plan_species_panel(
    species: str,
    samples: int | Mapping[str, int],
    demography: str | None = None,
    length: int | None = None,
) -> SpeciesPanel:
    """Look the names up. An integer `samples` is divided among the present-day populations."""
    catalogue = {entry.id: entry for entry in stdpopsim.all_species() if entry.ploidy == 2}
    if species not in catalogue:
        raise make_unknown_name_error("diploid species", species, catalogue)
    entry = catalogue[species]
    models = {model.id: model for model in entry.demographic_models}
    if demography is not None and demography not in models:
        if not models:
            raise InputError(f"{species} has no demographic models. Omit `demography`.")
        raise make_unknown_name_error(f"demography of {species}:", demography, models)
    model = models.get(demography) or stdpopsim.PiecewiseConstantSize(entry.population_size)

    populations = [population for population in model.populations if population.allow_samples]
    if isinstance(samples, Mapping):
        names = [population.name for population in populations]
        for name in samples.keys() - set(names):
            raise make_unknown_name_error("population", name, names)
        sizes = {name: int(samples[name]) for name in names if name in samples}
    else:
        names = [each.name for each in populations if not each.default_sampling_time]
        if not names:
            raise InputError(
                f"{demography} has only ancient populations. Give `samples` as a number for each "
                f"of those to sample: {', '.join(each.name for each in populations)}."
            )
        quotient, remainder = divmod(int(samples), len(names))
        sizes = {name: quotient + (index < remainder) for index, name in enumerate(names)}

    mutation_rate = model.mutation_rate or entry.genome.mean_mutation_rate
    recombination_rate = model.recombination_rate or entry.genome.mean_recombination_rate
    scaled_rate = entry.population_size * (mutation_rate + recombination_rate)
    length = int(length or DEFAULT_SCALED_LENGTH / scaled_rate)
    return SpeciesPanel(model, sizes, length, mutation_rate, recombination_rate)
