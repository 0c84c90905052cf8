"""A differential test of crosses against R/qtl's own `write.cross` and `read.cross`."""

import shutil
import subprocess
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fnngen

pytestmark = pytest.mark.slow

CROSS_TYPES = ("f2", "bc", "riself", "risib", "dh")
ALLELES = ("AB", "SB", "Dd")
EXPORTS = ("csv.csv", "csvr.csv", "csvs_gen.csv", "csvsr_gen.csv")
SCRIPT = """
library(qtl)
set.seed(1)

# The copies of the second parent's allele in a cross, by R/qtl's own expansion of X.
write_dosages <- function(cross, file) {
  type <- class(cross)[1]
  if (type %in% c("f2", "bc")) {
    cross$geno$X$data <- reviseXdata(
      type, "simple", getsex(cross), geno = cross$geno$X$data, cross.attr = attributes(cross)
    )
  }
  copies <- if (type %in% c("f2", "bc")) c(0, 1, 2, NA, NA) else c(0, 2)
  calls <- pull.geno(cross)
  calls[] <- copies[calls]
  write.csv(calls, file, row.names = FALSE)
}

for (type in c("f2", "bc", "riself", "risib", "dh")) {
  has_x <- type %in% c("f2", "bc")
  map <- sim.map(c(90, 70, 60), n.mar = 6, include.x = has_x, eq.spacing = FALSE)
  cross <- sim.cross(
    map, n.ind = 120, type = if (type == "dh") "bc" else type,
    missing.prob = 0.05, partial.missing.prob = if (type == "f2") 0.05 else 0
  )
  class(cross)[1] <- type
  y <- 2 * (pull.geno(cross)[, 2] %in% 1) + rnorm(120)
  cross$pheno <- data.frame(y = y, id = paste0("s", 1:120))
  if (has_x) cross$pheno$sex <- rbinom(120, 1, 0.5)
  if (type == "f2") cross$pheno$pgm <- rbinom(120, 1, 0.5)
  for (name in c("AB", "SB", "Dd")) {
    alleles <- strsplit(name, "")[[1]]
    attr(cross, "alleles") <- alleles
    stem <- paste(type, name, sep = "-")
    for (format in c("csv", "csvr", "csvs", "csvsr")) {
      write.cross(cross, format, paste(stem, format, sep = "-"))
    }
    homozygotes <- strrep(alleles, 2)
    codes <- if (has_x) {
      c(homozygotes[1], name, homozygotes[2], paste("not", rev(homozygotes)))
    } else {
      homozygotes
    }
    files <- paste0(stem, "-csv.csv")
    if (has_x) {
      # Miscall X in six samples, which makes some genotypes impossible for their sex or direction.
      cells <- read.csv(files, colClasses = "character", na.strings = NULL)
      for (marker in markernames(cross, "X")) cells[3:8, marker] <- sample(codes[1:3], 6, TRUE)
      cells[nrow(cells), 5] <- "typo"
      files <- c(files, paste0(stem, "-errors.csv"))
      write.csv(cells, files[2], row.names = FALSE)
    }
    for (file in files) {
      parsed <- read.cross("csv", file = file, genotypes = codes, alleles = alleles)
      class(parsed)[1] <- type
      write_dosages(parsed, paste0(file, ".expected"))
    }
  }
}
"""


@pytest.fixture(scope="module")
def export_directory(tmp_path_factory):
    probe = ["Rscript", "-e", "library(qtl)"]
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("R with the package qtl is not installed")
    directory = tmp_path_factory.mktemp("rqtl")
    (directory / "export.R").write_text(SCRIPT)
    subprocess.run(["Rscript", "export.R"], cwd=directory, check=True)
    return directory


def assert_dosages_match(path, expected_path, alleles):
    """Inbred lines have no heterozygote to show the parents' order, so the allele's name does."""
    actual = fnngen.read_genotypes(path)
    expected = pd.read_csv(expected_path)
    assert list(actual.variants.id) == list(expected)
    assert {*actual.variants.other, *actual.variants.counted} == set(alleles)
    is_second = (actual.variants.counted == alleles[1]).to_numpy()
    assert is_second.all() or not (actual.genotypes == 1).any()
    assert_array_equal(np.where(is_second, actual.genotypes, 2 - actual.genotypes), expected)


@pytest.mark.parametrize(("cross_type", "alleles"), list(product(CROSS_TYPES, ALLELES)))
def test_dosages_of_every_export_equal_read_cross(export_directory, cross_type, alleles):
    stem = export_directory / f"{cross_type}-{alleles}"
    for export in EXPORTS:
        assert_dosages_match(f"{stem}-{export}", f"{stem}-csv.csv.expected", alleles)


@pytest.mark.parametrize(("cross_type", "alleles"), list(product(("f2", "bc"), ALLELES)))
def test_invalid_calls_are_missing_as_in_read_cross(export_directory, cross_type, alleles):
    path = export_directory / f"{cross_type}-{alleles}-errors.csv"
    assert_dosages_match(path, f"{path}.expected", alleles)


@pytest.mark.parametrize(("cross_type", "alleles"), list(product(CROSS_TYPES, ALLELES[1:])))
def test_model_predicts_equally_from_every_export(export_directory, cross_type, alleles):
    paths = [export_directory / f"{cross_type}-{alleles}-{export}" for export in EXPORTS]
    trait = pd.read_csv(paths[0]).iloc[2:].set_index("id").y
    models = [fnngen.fit(path, trait, model="gblup") for path in paths]
    expected, *others = (
        model.predict(path).select_dtypes(float) for model, path in product(models, paths)
    )
    assert np.corrcoef(expected.iloc[:, 0], trait)[0, 1] > 0.3
    for actual in others:
        assert_allclose(actual, expected, rtol=1e-6)
