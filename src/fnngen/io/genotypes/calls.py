"""The cells of a genotype table, as dosages: 0 to 2, −1/0/1, 0/0.5/1, or letters."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from math import isnan

import numpy as np
import pandas as pd

from fnngen.errors import InputError
from fnngen.io.genotypes.letter_calls import (
    HETEROZYGOUS_CODE,
    convert_letter_calls,
    parse_letter_call,
)
from fnngen.io.tables.cells import MISSING_CODES
from fnngen.validation.genotype_tables import (
    FractionCounts,
    clip_imputed_dosages,
    is_halved_coding,
    make_invalid_call_error,
)
from fnngen.validation.genotypes import is_centred_coding

MAX_OVERSHOOT = 0.5  # of an imputed value beyond its coding's range, exclusive
_VCF_CALL = re.compile(r"([01])[/|]([01])")


class CallParser:
    """Parses calls chunk by chunk, and infers their coding from all that it has parsed.

    One region may not show the coding, so calls outside it are parsed until `is_coding_known`.

    Args:
        source: The table, for messages.
        missing: Further codes for a missing call.
        skip_check: The names given to `--skip-check`.
        has_frequencies: Whether the table declares that its values run from 0 to 1.
    """

    def __init__(
        self,
        source: str,
        missing: Collection[str],
        skip_check: Collection[str],
        has_frequencies: bool,
    ) -> None:
        self.source = source
        # --missing also applies to the phenotypes, where 0 may be a code for a missing value.
        self.missing = {code for code in missing if not 0 <= _parse_number(code) <= 2}
        self.skip_check = skip_check
        self.has_frequencies = has_frequencies
        self.letter_codes: set[float] = set()
        self.maximum = 0.0  # of the numbers
        self.fraction_counts = FractionCounts()
        self.first_negative_cell = ""  # the location and text of a −1, for a message
        self.has_vcf_calls = False  # such as 0/1, beside which a single 1 is haploid
        self.is_centred = False  # whether `convert_to_dosages` has added 1 to the values
        self.is_halved = False  # whether `convert_to_dosages` has doubled the values

    @property
    def is_coding_known(self) -> bool:
        """Whether the calls are certainly dosages from 0 to 2."""
        return self.maximum >= 1 + MAX_OVERSHOOT

    @property
    def has_unit_range(self) -> bool:
        """Whether the calls are numbers from 0 to about 1, which may be halved dosages."""
        is_numeric = not (self.letter_codes or self.has_vcf_calls)
        return is_numeric and self.maximum < 1 + MAX_OVERSHOOT / 2 and not self.is_centred

    def parse_cells(
        self, cells: np.ndarray, line_numbers: np.ndarray, column_names: Sequence[str]
    ) -> np.ndarray:
        """Convert rows × columns of text to the values that `convert_to_dosages` takes."""
        codes, distinct_cells = pd.factorize(cells.ravel())
        texts = [cell.strip() for cell in distinct_cells]
        values = np.array([self.parse_cell(text) for text in texts], np.float32)
        self.has_vcf_calls = self.has_vcf_calls or any(map(_VCF_CALL.fullmatch, texts))
        if self.has_vcf_calls and "1" in texts:
            values[np.array(texts) == "1"] = 2

        def describe_first_cell(mask: np.ndarray) -> str:
            row, column = divmod(int(mask[codes].argmax()), cells.shape[1])
            location = f"{self.source}, line {line_numbers[row]}, column '{column_names[column]}'"
            return f"{location}: '{cells[row, column][:60]}'"

        if np.isinf(values).any():
            numbers = list(map(_parse_number, texts))
            raise make_invalid_call_error(describe_first_cell(np.isinf(values)), texts, numbers)
        if not self.first_negative_cell and (is_negative := values <= -MAX_OVERSHOOT).any():
            self.first_negative_cell = describe_first_cell(is_negative)
        self.letter_codes.update(values[values >= HETEROZYGOUS_CODE].tolist())
        self.maximum = values[values < HETEROZYGOUS_CODE].max(initial=self.maximum)
        if (values % 1 > 0).any():
            self.fraction_counts.add_values(values, np.bincount(codes))
        return values[codes].reshape(cells.shape)

    def convert_to_dosages(
        self, values: np.ndarray, variants: pd.DataFrame, is_model_halved: bool | None
    ) -> tuple[np.ndarray, pd.DataFrame]:
        """Convert samples × variants in place, and add the alleles that the calls show.

        A variant with more than two alleles gets an empty `counted` and a non-empty `other`.
        `is_model_halved` is None, or whether a model's training table was coded 0, 0.5, 1.
        """
        if self.letter_codes:
            if self.first_negative_cell or self.maximum > 0 or self.fraction_counts.total:
                raise InputError(f"{self.source} mixes calls in letters with calls in numbers.")
            return convert_letter_calls(values, variants, self.letter_codes)
        if self.first_negative_cell and is_centred_coding(
            values,
            has_two=self.is_coding_known,
            is_declared_missing=-1 in map(_parse_number, self.missing),
            location=self.first_negative_cell,
            source=self.source,
        ):
            self.is_centred = True
            values += 1
        else:
            if self.first_negative_cell:
                values[values <= -MAX_OVERSHOOT] = np.nan
            self.is_halved = self.has_unit_range and is_halved_coding(
                self.fraction_counts, self.has_frequencies, is_model_halved, self.source
            )
            if self.is_halved:
                values *= 2
        if self.fraction_counts.total:
            clip_imputed_dosages(values, self.source, self.skip_check)
        return values, variants

    def parse_cell(self, text: str) -> float:
        """Return a number or a letter code; NaN if the call is missing, and ∞ if it is no call."""
        number = _parse_number(text)
        if -1 - MAX_OVERSHOOT < number < 2 + MAX_OVERSHOOT:
            return number
        if text.casefold() in MISSING_CODES or text in self.missing:
            return np.nan
        if not isnan(number):
            return np.nan if number in map(_parse_number, self.missing) else np.inf
        if match := _VCF_CALL.fullmatch(text):
            return int(match[1]) + int(match[2])
        normalised = unicodedata.normalize("NFKC", text)
        return parse_letter_call(text) if normalised == text else self.parse_cell(normalised)


def _parse_number(text: str) -> float:
    try:
        return float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return np.nan
