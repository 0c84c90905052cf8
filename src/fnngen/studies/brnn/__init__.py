"""The Bayesian regularised network on two toy examples and on wheat."""

from fnngen.studies.citations import Citation

CITATIONS = (
    Citation(
        "Prediction of genetic values using neural networks",
        ("Paulino Pérez", "Daniel Gianola", "José Crossa"),
        2014,
        "Slides, SLU, Sweden",
    ),
)
