# The input functions of simulation.smk.

from fnngen.studies.simulation.costs import estimate_fit_cost, get_replicates_per_job


def list_scenario_parts(wildcards):
    size = call_or_exit(get_replicates_per_job, wildcards, config)
    return [f"{SIMULATION_DIRECTORY}/parts/{{scenario}}/{part}.tsv" for part in parts(size)]


def estimate_part_cost(wildcards):
    return estimate_fit_cost(wildcards, len(config["simulation"]["models"]))


def list_simulation_results(panel):
    directory = f"simulation/{panel}/{config['solver']}"
    figure_stems = [*(f"fig{number}" for number in FIGURES), "fidelity"]
    table_names = [*SIMULATION_TABLES]
    seed = get_directory_seed(directory, panel)
    sources = [f"{OUT}/panels/{panel}.npz", rules.panel_1000g.input if panel == "1000g" else []]
    if (panel, seed) == ("1000g", "published"):
        figure_stems.append("paired")
        table_names.append("paired")
        sources.append(PUBLISHED_FITS)
    return study(
        directory,
        [figure(f"{OUT}/{directory}/{stem}") for stem in figure_stems],
        [f"{OUT}/{directory}/{name}.tsv" for name in table_names],
        sources=[*sources, get_seed_marker(directory, panel)],
        panel=panel,
        solver=config["solver"],
    )
