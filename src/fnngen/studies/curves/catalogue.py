"""The study's data sets. No model's settings are tuned to any one of them."""

from typing import NamedTuple


class DatasetSpec(NamedTuple):
    file: str  # a key of `SOURCES`
    title: str
    size: str  # a key of `curves.splits` in the config
    region: str | None = None
    trait: str | None = None  # the column, in a file of scalar traits


DATASETS = {
    "moore": DatasetSpec("input_rev.csv", "Moore", "small"),
    "moore-chr1": DatasetSpec("input_rev.csv", "Moore, chromosome 1", "small", "1"),
    "grav2": DatasetSpec("grav2.zip", "grav2", "small"),
    "grav2-chr1": DatasetSpec("grav2.zip", "grav2, chromosome 1", "small", "1"),
    "gough": DatasetSpec("gough.zip", "Gough", "large"),
    "gough-chr10": DatasetSpec(
        "gough.zip", "Gough, 10:110–130 Mb", "medium", "10:110000000-130000000"
    ),
    **{
        f"wheat-{k}": DatasetSpec("wheat.RData", f"Wheat, environment {k}", "medium", trait=f"E{k}")
        for k in range(1, 5)
    },
    "mice-bmi": DatasetSpec("mice.RData", "Mice, BMI", "large", trait="Obesity.BMI"),
    "mice-weight": DatasetSpec("mice.RData", "Mice, weight", "large", trait="Obesity.EndNormalBW"),
    "mice-hdl": DatasetSpec("mice.RData", "Mice, HDL", "large", trait="Biochem.HDL"),
}
# The data sets whose fitted curves are plotted, with their x and y labels.
CURVE_AXIS_LABELS = {
    "moore": ("Minutes", "Root angle, degrees"),
    "grav2": ("Minutes", "Root angle, degrees"),
    "gough": ("Weeks", "Weight, g"),
}
