"""The sample lists of binary genotype files: PLINK's fam and psam, and Oxford's sample."""

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import median_low

import numpy as np

from fnngen.errors import InputError
from fnngen.genetics.ploidy import FEMALE, MALE
from fnngen.io.tables.text import read_text

FAM_FIELDS = ["FID", "IID", "PAT", "MAT", "SEX"]
USED_FIELDS = {*FAM_FIELDS, "SID"}
OXFORD_FIELDS = {"ID_1": "FID", "ID_2": "IID", "ID": "IID"}
SEX_CODES = {"1": MALE, "m": MALE, "male": MALE, "2": FEMALE, "f": FEMALE, "female": FEMALE}

type SampleLabels = tuple[Sequence[str], np.ndarray | None, np.ndarray | None]  # ids, FIDs, sex


def read_pedigree(path: Path) -> SampleLabels:
    """Read the sample ids, FIDs and sex. Further columns are ignored."""
    comment = r"#(?!FID|IID)" if path.suffix == ".psam" else r"#[# ]"  # a fam's FID may be `#12`
    text = re.sub(rf"\A({comment}.*\n|\n)+", "", read_text(path))
    lines = list(filter(str.strip, text.split("\n")))
    names = FAM_FIELDS
    min_width = 5  # PLINK's --no-pheno omits the sixth field
    if lines and (path.suffix == ".sample" or lines[0].startswith(("#FID", "#IID"))):
        names = [OXFORD_FIELDS.get(name, name) for name in lines[0].lstrip("#").upper().split()]
        lines = lines[2 if path.suffix == ".sample" else 1 :]  # its second line has the types
        if "IID" not in names:
            names[0] = "IID"
        min_width = 1 + max(index for index, name in enumerate(names) if name in USED_FIELDS)
    fields, width = _split_fields(lines, min_width, path)
    columns = {
        name: fields[index::width] for index, name in enumerate(names) if name in USED_FIELDS
    }
    ids, family_ids, sex = make_sample_labels(
        columns["IID"], columns.get("FID"), columns.get("SEX")
    )
    if "SID" in columns and len(set(ids)) < len(ids):  # several samples of one individual
        ids = [f"{name}_{source}" for name, source in zip(ids, columns["SID"], strict=True)]
    return ids, family_ids, sex


def _split_fields(lines: list[str], min_width: int, path: Path) -> tuple[list[str], int]:
    """Return the fields of all lines in one list, and the number in each line."""
    width = len(lines[0].split()) if lines else min_width
    if width >= min_width and all(len(line.split()) == width for line in lines):
        return " ".join(lines).split(), width
    width = lines[0].strip().count("\t") + 1  # tab-separated ids may contain spaces
    if width < min_width or any(line.strip().count("\t") + 1 != width for line in lines):
        expected = max(median_low(len(line.split()) for line in lines), min_width)
        invalid_line = next(line for line in lines if len(line.split()) != expected)
        raise InputError(f"{path}: the line '{invalid_line[:60]}' does not have {expected} fields.")
    return "\t".join(map(str.strip, lines)).split("\t"), width


def make_sample_labels(
    ids: Sequence[str], families: Sequence[str] | None, sex: Sequence[str] | None
) -> SampleLabels:
    """Ids that are unique only within a family become `FID_IID`."""
    if families is not None and len(set(ids)) < len(ids):
        ids = [f"{family}_{name}" for family, name in zip(families, ids, strict=True)]
    family_ids = np.array(["" if family == "0" else family for family in families or ()], object)
    return ids, family_ids if any(family_ids) else None, encode_sex(sex)


def encode_sex(labels: Sequence[str] | None) -> np.ndarray | None:
    """Return `MALE`, `FEMALE` or 0 for each sample, or None if no sample's sex is known."""
    codes = np.array([SEX_CODES.get(label.lower(), 0) for label in labels or ()], np.int8)
    return codes if codes.any() else None
