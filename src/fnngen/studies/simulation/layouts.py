"""The published scenarios, and the layouts of their figures."""

from typing import Any, NamedTuple

from fnngen.simulate.scenarios import SHAPES, Scenario

SIGMAS = (0.3, 0.6, 1.2)


class FigureLayout(NamedTuple):
    """A row for each noise level, and a column for each level of one factor."""

    factor: str
    levels: tuple[Any, ...]

    def list_scenarios(self) -> list[Scenario]:
        return [
            Scenario(sigma=sigma, **{self.factor: level})
            for sigma in SIGMAS
            for level in self.levels
        ]


FIGURES = {
    "2_2": FigureLayout("shape", SHAPES),
    "2_3": FigureLayout("function", ("polyno", "logist", "linear")),
    "2_4": FigureLayout("p", (80, 200, 500)),
}
PUBLISHED_SCENARIOS = tuple(
    dict.fromkeys(scenario for layout in FIGURES.values() for scenario in layout.list_scenarios())
)
