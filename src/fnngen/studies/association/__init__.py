"""The error rates and power of the association tests, and two real examples."""

from fnngen.studies.citations import Citation

CITATIONS = (
    Citation(
        "Functional data analysis",
        published="Unsigned notes",
    ),
    Citation(
        "Wavelet-based genetic association analysis of functional phenotypes arising from "
        "high-throughput sequencing assays",
        ("Heejung Shim", "Matthew Stephens"),
        2015,
        "Annals of Applied Statistics",
        "the DNase-seq example",
    ),
)
