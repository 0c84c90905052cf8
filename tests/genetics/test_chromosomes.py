import numpy as np
import pytest

from fnngen.genetics.chromosomes import Chromosomes, list_possible_names


@pytest.mark.parametrize(
    ("names", "expected_kinds"),
    [
        ("0 22 23 24 25 26", "unplaced autosome X Y PAR MT"),
        ("chr1 chrX chrY XY chrM scaffold_7", "autosome X Y PAR MT autosome"),
        ("23 PAR1 PAR2", "X PAR PAR"),
        ("23 24 25 26 27", "autosome autosome autosome autosome autosome"),
        ("23 X", "autosome X"),
        ("24 25 X", "autosome autosome X"),
        ("23 25 MT", "autosome autosome MT"),
        ("23 Z W", "autosome Z W"),
    ],
)
def test_kind_depends_on_all_names(names, expected_kinds):
    chromosomes = Chromosomes(names.split())
    assert [chromosomes.get_kind(name) for name in names.split()] == expected_kinds.split()


def test_canonical_name_ignores_spelling():
    names = np.array(["chr01", "1", "chr23", "x", "M", "25"], object)
    canonical_names = Chromosomes(["1", "23"]).get_canonical_names(names)
    assert canonical_names.tolist() == ["1", "1", "X", "X", "MT", "XY"]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [("23", "X", "X"), ("23 29", "X", "23"), ("23", "23 X", "23"), ("X", "23 30", "23")],
)
def test_combined_naming_needs_both_files_to_allow_human_codes(first, second, expected):
    combined = Chromosomes(first.split()).combine(Chromosomes(second.split()))
    assert combined.get_canonical_name("23") == expected


def test_names_are_listed_once_and_only_for_ambiguous_name():
    calls = []

    def list_names():
        calls.append(1)
        return ["23", "30"]

    chromosomes = Chromosomes(list_names)
    assert chromosomes.is_sex_chromosome("X")
    assert not calls
    assert chromosomes.is_autosomal("23")
    assert chromosomes.is_autosomal("24")
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("name", "expected_ploidy", "is_sex_chromosome", "is_autosomal"),
    [
        ("1", [2, 2, 2], False, True),
        ("", [2, 2, 2], False, True),
        ("X", [2, 1, 2], True, False),
        ("Y", [1, 1, 0], True, False),
        ("Z", [2, 2, 1], True, False),
        ("W", [1, 0, 1], True, False),
        ("PAR1", [2, 2, 2], False, False),
        ("MT", [1, 1, 1], False, False),
    ],
)
def test_ploidy_by_sex(name, expected_ploidy, is_sex_chromosome, is_autosomal):
    chromosomes = Chromosomes([name])
    assert chromosomes.get_ploidy(name, np.arange(3)).tolist() == expected_ploidy
    assert chromosomes.is_sex_chromosome(name) == is_sex_chromosome
    assert chromosomes.is_autosomal(name) == is_autosomal


def test_possible_names_pair_letters_with_codes():
    assert list_possible_names("chrX") == list_possible_names("23") == {"23", "X"}
    assert list_possible_names("chr7") == {"7"}
