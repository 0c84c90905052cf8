"""A cell: one combination of the levels of an experiment's factors."""

from typing import NamedTuple


class Cell(NamedTuple):
    """Exactly one of `sigma` and `heritability` is None."""

    panel: str
    shape: str
    function: str  # a built-in name, or `path/file.py:name`
    p: int
    sigma: float | None
    heritability: float | None
    train: int
    test: int

    @property
    def function_name(self) -> str:
        return self.function.rpartition(":")[2]

    @property
    def name(self) -> str:
        """The value of `dataset`, the directory of the cell's fits, and part of their seeds."""
        noise = f"sigma{self.sigma}" if self.heritability is None else f"h{self.heritability}"
        trait = f"{self.shape}-{self.function_name}-p{self.p}-{noise}"
        return f"{self.panel}-{trait}-train{self.train}-test{self.test}"

    @property
    def noise_variance(self) -> float:
        return (self.sigma or 0) ** 2 if self.heritability is None else 1 - self.heritability

    def get_levels(self) -> dict[str, str | float]:
        """The level of each factor, as the tables show it."""
        levels = self._asdict() | {"function": self.function_name}
        return {factor: level for factor, level in levels.items() if level is not None}
