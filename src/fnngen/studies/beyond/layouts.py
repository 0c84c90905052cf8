"""The published scenarios and five harder traits, and the layouts of their figures."""

from fnngen.simulate.scenarios import Scenario
from fnngen.studies.simulation.layouts import FIGURES, PUBLISHED_SCENARIOS, FigureLayout

BEYOND_FIGURES = {
    "published": FIGURES["2_3"],
    "harder": FigureLayout("function", ("epistasis", "regional", "sparse", "null")),
}
LOW_HERITABILITY_SCENARIO = Scenario("scalar", "polygenic", sigma=1.7)  # h² ≈ 0.25
BEYOND_SCENARIOS = (
    *PUBLISHED_SCENARIOS,
    *BEYOND_FIGURES["harder"].list_scenarios(),
    LOW_HERITABILITY_SCENARIO,
)
