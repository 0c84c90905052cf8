"""Calls in letters, such as `AG`, `R` or `A/ATT`, as copies of one of each variant's alleles."""

import re
from collections.abc import Collection, Sequence
from itertools import product

import numpy as np
import pandas as pd

from fnngen.numerics.chunks import iter_chunks

ALLELE_LETTERS = "ABCGTDI+abcgtdi"
IUPAC_CODES = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}
DELETION = "-"  # as an allele in HapMap's format
# Until the whole table is parsed, a call in letters is stored as one of these codes.
HETEROZYGOUS_CODE = 9  # for H
FIRST_PAIR_CODE = 10  # plus the index of the pair of `ALLELE_LETTERS`
CHUNK_VARIANTS = 1024  # that are converted from letters at a time
_CODE_BY_PAIR = {
    pair: code for code, pair in enumerate(product(ALLELE_LETTERS, repeat=2), FIRST_PAIR_CODE)
}
_LETTER_CALL = re.compile(r"([A-Za-z+.?0-])[/|: ]?([A-Za-z+.?0-])?")


def parse_letter_call(text: str) -> float:
    """Return the call's code; NaN if an allele is missing, and ∞ if it is no call."""
    if text.upper() == "H":
        return HETEROZYGOUS_CODE
    if not (match := _LETTER_CALL.fullmatch(IUPAC_CODES.get(text.upper(), text))):
        return np.inf
    pair = (match[1], match[2] or match[1])
    return _CODE_BY_PAIR.get(pair, np.inf) if set(pair).isdisjoint("Nn.?0-") else np.nan


def recode_indel_calls(cells: np.ndarray, variants: pd.DataFrame, is_hapmap: bool) -> np.ndarray:
    """Rewrite calls such as `A/ATT` in place, with D for the shorter allele and I for the other.

    If `is_hapmap`, a variant with the allele `-` has the calls `-` and `0` for DD and DI, unless
    its calls are spelled with D and I already.
    """
    for row, alleles in enumerate(variants[["other", "counted"]].to_numpy(object).tolist()):
        if not _is_indel(alleles):
            continue
        letters = dict(zip(_sort_by_length(alleles), "DI", strict=True))
        separators = ["/", "|"]
        if DELETION in alleles:
            if not is_hapmap or not {"D", "I"}.isdisjoint("".join(set(cells[row])).upper()):
                continue
            separators.append("")
        calls = letters | {
            first + separator + second: letters[first] + letters[second]
            for first, separator, second in product(letters, separators, letters)
        }
        if DELETION in alleles:
            calls["0"] = "DI"
        cells[row] = [calls.get(cell.strip(), cell) for cell in cells[row]]
    return cells


def convert_letter_calls(
    values: np.ndarray, variants: pd.DataFrame, table_codes: Collection[float]
) -> tuple[np.ndarray, pd.DataFrame]:
    """Convert samples × variants of codes in place, and add the alleles that the calls show.

    `table_codes` are the distinct codes of the whole table, whatever the regions.
    """
    copy_counts = _build_copy_counts()
    codes = np.fmax(values, 0, out=values).astype(np.uint8)
    pairs = [pair for pair, code in _CODE_BY_PAIR.items() if code in table_codes]
    table_letters = set("".join(map("".join, pairs)).upper())
    is_ab_coded = "B" in table_letters and table_letters <= {"A", "B"}
    has_case_alleles = any(map(_differ_only_in_case, pairs)) or len(table_letters) == 1
    declared_pairs = variants[["other", "counted"]].to_numpy(object).tolist()
    observed_letters = _list_observed_letters(codes)
    keeps_case = np.array(
        [
            _differ_only_in_case(declared) or (has_case_alleles and _differ_only_in_case(observed))
            for declared, observed in zip(declared_pairs, observed_letters, strict=True)
        ],
        bool,
    )
    if any(letter.islower() for pair in pairs for letter in pair):
        codes[:, ~keeps_case] = _build_upper_case_codes()[codes[:, ~keeps_case]]
        observed_letters = _list_observed_letters(codes)
    rows = [
        _choose_alleles(observed, declared, False)
        if is_exact
        else _choose_alleles(observed, [*map(str.upper, declared)], is_ab_coded)
        for observed, declared, is_exact in zip(
            observed_letters, declared_pairs, keeps_case.tolist(), strict=True
        )
    ]
    table = pd.DataFrame(rows, variants.index, ["letter", "other", "counted"], str)
    letter_indices = pd.Index(list(ALLELE_LETTERS)).get_indexer(pd.Index(table.letter))
    for chunk in iter_chunks(len(table), 1, CHUNK_VARIANTS):
        values[:, chunk] = copy_counts[letter_indices[chunk], codes[:, chunk]]
    return values, variants.assign(other=table.other, counted=table.counted)


def _is_indel(alleles: Sequence[str]) -> bool:
    first, second = alleles
    return (len(first) > 1 or len(second) > 1 or DELETION in alleles) and first != second


def _sort_by_length(alleles: Sequence[str]) -> list[str]:
    return sorted(alleles, key=lambda allele: (len(allele.strip(DELETION)), allele))


def _differ_only_in_case(alleles: Sequence[str]) -> bool:
    return len(alleles) == 2 and alleles[0] != alleles[1] == alleles[0].swapcase()


def _list_observed_letters(codes: np.ndarray) -> list[list[str]]:
    """Return, for each variant of samples × variants, the `ALLELE_LETTERS` in its calls."""
    bitmask_by_code = np.zeros(256, np.uint16)
    for pair, code in _CODE_BY_PAIR.items():
        bitmask_by_code[code] = sum(1 << ALLELE_LETTERS.index(letter) for letter in set(pair))
    bitmasks = np.bitwise_or.reduce(bitmask_by_code[codes], axis=0).tolist()
    letters_by_bitmask = {
        bitmask: [letter for index, letter in enumerate(ALLELE_LETTERS) if bitmask >> index & 1]
        for bitmask in set(bitmasks)
    }
    return [letters_by_bitmask[bitmask] for bitmask in bitmasks]


def _choose_alleles(observed: list[str], declared: list[str], is_ab_coded: bool) -> tuple[str, ...]:
    """Return the letter to count in a variant's calls, and its other and counted allele.

    The counted allele is the `declared` one if the `observed` letters agree with it, or else the
    later in the alphabet.
    """
    if is_ab_coded:
        return ("B", *(declared if all(declared) else "AB"))
    if all(declared) and _is_indel(declared) and set(observed) <= {"D", "I"}:
        return ("I" if declared == _sort_by_length(declared) else "D", *declared)
    if all(declared) and set(observed) <= set(declared):
        return (declared[1], *declared)
    pair = [*observed, ".", "."][:2] if len(observed) < 3 else [observed[0], ""]
    return (pair[1], *pair)


def _build_upper_case_codes() -> np.ndarray:
    codes = np.arange(256, dtype=np.uint8)
    for (first, second), code in _CODE_BY_PAIR.items():
        codes[code] = _CODE_BY_PAIR[first.upper(), second.upper()]
    return codes


def _build_copy_counts() -> np.ndarray:
    """Return letters × codes: the copies of each letter, and lastly of any other, in each call."""
    letter_count = len(ALLELE_LETTERS)
    counts = np.full((letter_count + 1, 256), np.nan, np.float32)  # 0 is PLINK's missing call
    identity = np.eye(letter_count + 1, letter_count)
    pair_counts = (identity[:, :, None] + identity[:, None, :]).reshape(len(identity), -1)
    counts[:, FIRST_PAIR_CODE : FIRST_PAIR_CODE + letter_count**2] = pair_counts
    counts[:, HETEROZYGOUS_CODE] = 1
    return counts
