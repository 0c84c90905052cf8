"""The models on real curves from three crosses, and on single traits of wheat and mice."""

from fnngen.studies.citations import Citation

CITATIONS = (
    Citation(
        "High-throughput computer vision introduces the time axis to a quantitative trait map of "
        "a plant growth response",
        year=2013,
        published="Moore et al., Genetics 195:1077",
        part="the root angles of two Arabidopsis experiments",
    ),
    Citation(
        "Genetics of rapid and extreme size evolution in island mice",
        year=2015,
        published="Gray et al., Genetics 201:213",
        part="the weights of the Gough Island cross",
    ),
)
