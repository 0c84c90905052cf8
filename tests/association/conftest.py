import pytest


@pytest.fixture
def saved_figures(monkeypatch):
    """Collect the figures that the command saves, by output name, instead of rendering them."""
    figures = {}

    def record_figure(figure, path):
        name = next(name for name in ("manhattan", "qq", "effect") if name in path.name)
        figures[name] = figure
        path.touch()

    monkeypatch.setattr("fnngen.plots.style.save_figure", record_figure)
    return figures
