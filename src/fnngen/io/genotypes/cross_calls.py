"""The codes of a cross's calls and sexes, as R/qtl and R/qtl2 define them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fnngen.errors import InputError, format_names
from fnngen.genetics.ploidy import FEMALE, MALE
from fnngen.io.genotypes.pedigree import encode_sex
from fnngen.io.tables.cells import MISSING_CODES
from fnngen.validation.crosses import MAX_ERROR_FRACTION, omit_impossible_x_calls

MISSING_CALLS = MISSING_CODES | {"*", "--", "u"}
MAX_DISTINCT_CALLS = 100
MIN_GENOTYPE_FRACTION = 0.02  # of calls, for a code to be a genotype and not a typing error
# The codes for the dosages 0, 1 and 2, and the partial calls that only exclude one homozygote.
STANDARD_CODINGS = {
    ("A", "H", "B"): ("C", "D"),
    ("0", "1", "2"): (),
    ("1", "2", "3"): ("4", "5"),
    ("-1", "0", "1"): (),
}
_PARTIAL_CALL = re.compile(r"not[ _]?\w\w?", re.I)  # `write.cross` writes `not BB`
_LETTER_CALL = re.compile(r"[A-Za-z]{1,2}")


class CrossCoding(NamedTuple):
    alleles: Sequence[str]  # of the first and the second parent
    dosage_by_call: dict[str, float]  # NaN for a partial call


class CallEncoder:
    """Numbers the distinct calls of a cross, so that each call takes one byte."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.codes: dict[str, int] = {}
        self._counts = np.zeros(MAX_DISTINCT_CALLS, int)

    def encode_cells(self, cells: np.ndarray) -> np.ndarray:
        indices, texts = pd.factorize(cells.ravel())
        codes = [self.codes.setdefault(text.strip(), len(self.codes)) for text in texts]
        if len(self.codes) > MAX_DISTINCT_CALLS:
            raise InputError(
                f"{self.source} has calls such as {format_names(texts)}, which are not a cross's."
            )
        np.add.at(self._counts, codes, np.bincount(indices))
        return np.array(codes, np.uint8)[indices].reshape(cells.shape)

    def count_calls(self, missing: Collection[str]) -> dict[str, int]:
        """Return the number of cells with each text that is not `missing`."""
        return {
            text: int(self._counts[code])
            for text, code in self.codes.items()
            if text not in missing
        }

    def decode_dosages(self, codes: np.ndarray, dosage_by_call: Mapping[str, float]) -> np.ndarray:
        dosages = [dosage_by_call.get(text, np.nan) for text in self.codes]
        return np.array(dosages, np.float32)[codes]


def is_missing_call(text: str) -> bool:
    """Return whether a cell of an R/qtl csv has no dosage under any coding."""
    return text.casefold() in MISSING_CALLS or bool(_PARTIAL_CALL.fullmatch(text))


def infer_coding(counts: Mapping[str, int]) -> CrossCoding:
    """Return the coding that defines the most calls. `counts` has the cells with each text."""
    keeps_case = _are_alleles_case_sensitive(counts)
    calls = {text: _normalise_call(text, keeps_case) for text in counts}
    call_counts: Counter[str] = Counter()
    for text, call in calls.items():
        call_counts[call] += counts[text]
    codings = []
    for codes, partial_calls in STANDARD_CODINGS.items():
        dosage_by_call = dict(zip(codes, (0.0, 1.0, 2.0), strict=True))
        if _are_common(codes[::2], call_counts):
            dosage_by_call |= dict.fromkeys(partial_calls, np.nan)
        codings.append(CrossCoding("AB", dosage_by_call))
    if len(parents := _find_parent_letters(call_counts)) == 2:
        first, second = parents
        letter_calls = (first, second, first * 2, first + second, second + first, second * 2)
        dosage_by_call = {call: 2 * call.count(second) / len(call) for call in letter_calls}
        codings.append(CrossCoding(parents, dosage_by_call | {"H": 1.0}))
    alleles, dosage_by_call = max(
        codings, key=lambda coding: sum(call_counts[call] for call in coding.dosage_by_call)
    )
    return CrossCoding(
        alleles,
        {text: dosage_by_call[call] for text, call in calls.items() if call in dosage_by_call},
    )


def _normalise_call(text: str, keeps_case: bool) -> str:
    call = re.sub(r"(?<=\w)(\.0*|,0+)$", "", unicodedata.normalize("NFKC", text))
    return call if keeps_case else call.upper()


def _count_letters(call_counts: Mapping[str, int]) -> Counter[str]:
    letter_counts: Counter[str] = Counter()
    for call, count in call_counts.items():
        if call.upper() != "H" and _LETTER_CALL.fullmatch(call):
            for letter in call:
                letter_counts[letter] += count
    return letter_counts


def _are_alleles_case_sensitive(counts: Mapping[str, int]) -> bool:
    """Return whether the parents are one letter in both cases, as in `DD`, `Dd` and `dd`."""
    letter_counts = _count_letters(counts)
    if len(letter_counts) < 2 or {"H", "h"} <= counts.keys():
        return False
    (first, first_count), (second, second_count) = letter_counts.most_common(2)
    return first.swapcase() == second and second_count > MAX_ERROR_FRACTION * first_count


def _are_common(calls: Iterable[str], call_counts: Counter[str]) -> bool:
    return min(call_counts[call] for call in calls) > MIN_GENOTYPE_FRACTION * call_counts.total()


def _find_parent_letters(call_counts: Counter[str]) -> list[str]:
    """Return the two commonest letters in the order of the heterozygote, or else alphabetically."""
    parents = sorted(letter for letter, _ in _count_letters(call_counts).most_common(2))
    if _are_common("AHB", call_counts):  # even if a code for a missing call is commoner
        parents = ["A", "B"]
    is_reversed = "".join(parents[::-1]) in call_counts and "".join(parents) not in call_counts
    return parents[::-1] if is_reversed else parents


def encode_cross_sex(labels: Sequence[str] | None) -> np.ndarray | None:
    """In a cross, 0 is a female and 1 a male, unless a 2 shows PLINK's codes."""
    if labels is None:
        return None
    labels = [label.lower().removesuffix(".0") for label in labels]
    aliases = {"females": "f", "males": "m"} | ({} if "2" in labels else {"0": "f"})
    return encode_sex([aliases.get(label, label) for label in labels])


def convert_x_calls(
    dosages: np.ndarray, sex: np.ndarray, directions: np.ndarray | None, source: str
) -> np.ndarray:
    """Convert samples × markers of the X of a backcross or intercross in place, and return them.

    Calls stand for the genotypes that they spell, with a male as a homozygote. The exception is
    R/qtl's internal coding, which has no BB: a male's AB is then his single B, and the AA of a
    female with the direction 1 is BB.

    Args:
        dosages: The calls as the file spells them.
        sex: `MALE`, `FEMALE` or 0 for each sample.
        directions: R/qtl's `pgm`, which is "1" if the paternal grandmother was the second parent.
        source: The cross, for messages.
    """
    is_male = (sex == MALE)[:, None]
    is_forward, is_reverse = (
        ((sex == FEMALE) & (directions == code))[:, None] for code in ("0", "1")
    )
    is_first, is_heterozygous, is_second = (dosages == copies for copies in range(3))
    male_call_count = int((is_male & ~np.isnan(dosages)).sum())
    if not is_second.any():
        has_recoded_males = (is_male & is_heterozygous).sum() > MAX_ERROR_FRACTION * male_call_count
        if has_recoded_males or ((is_forward & is_first).any() and (is_reverse & is_first).any()):
            dosages[(is_male & is_heterozygous) | (is_reverse & is_first)] = 2
            return dosages
    elif not (is_second & ~is_male).any():  # the internal coding may apply to the females alone
        counts = [(females & is_first).sum() for females in (is_forward, is_reverse)]
        if min(counts) > MAX_ERROR_FRACTION * sum(counts):
            dosages[is_reverse & is_first] = 2
            is_first, is_second = (dosages == copies for copies in (0, 2))
    omit_impossible_x_calls(
        dosages, is_male & is_heterozygous, male_call_count, source, "heterozygous X calls of males"
    )
    # A female is homozygous only for her paternal grandmother's allele. The directions may be
    # switched relative to the parents' order, so the calls decide which allele that is.
    as_labelled = (is_forward & is_second) | (is_reverse & is_first)
    if_switched = (is_forward & is_first) | (is_reverse & is_second)
    omit_impossible_x_calls(
        dosages,
        min(as_labelled, if_switched, key=np.count_nonzero),
        int((as_labelled | if_switched).sum()),
        source,
        "X calls of females that contradict the cross direction",
    )
    return dosages
