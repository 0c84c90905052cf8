import pandas as pd
import pytest

from fnngen.genetics.variant_identity import (
    IDENTITY_COLUMNS,
    has_identity,
    identify_variants,
    trim_alleles,
)


def make_variants(*rows):
    columns = ["chrom", "position", "id", "other", "counted"]
    return pd.DataFrame([row.split(",") for row in rows], columns=columns).astype({"position": int})


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("1,5,a,A,G", "chr1,5,b,G,A", True),
        ("1,5,a,A,G", "1,5,a,a,g", True),
        ("1,5,a,A,G", "1,5,a,ATT,GTT", True),
        ("1,5,a,0,G", "1,5,a,.,G", True),
        ("1,5,a,0,G", "1,5,b,0,G", False),
        ("1,5,a,A,G", "1,5,a,A,T", False),
        ("1,5,a,A,AT", "1,5,b,AT,A", False),
        ("1,5,a,A,AT", "1,5,b,AC,ATC", True),
        ("1,5,a,D,d", "1,5,a,d,D", True),
        ("1,5,a,A,G", "1,6,a,A,G", False),
        ("23,5,a,A,G", "X,5,a,A,G", False),
    ],
)
def test_identity_of_two_records(first, second, is_same):
    assert (
        identify_variants(make_variants(first, second)).duplicated(IDENTITY_COLUMNS).any()
        == is_same
    )


def test_id_identifies_variant_at_approximate_position():
    variants = make_variants("1,5,a,A,G", "1,5,b,A,G").assign(approximate=True)
    assert not identify_variants(variants).duplicated(IDENTITY_COLUMNS).any()


def test_empty_table_has_no_identities():
    assert identify_variants(make_variants())[IDENTITY_COLUMNS].shape == (0, 6)


def test_variant_without_position_needs_unique_id():
    variants = make_variants(",1,rs1,A,G", ",2,.,A,G", ",3,rs2,A,G", ",4,rs2,A,G", "1,5,.,A,G")
    assert has_identity(variants).tolist() == [True, False, False, False, True]


def test_trim_alleles_removes_shared_prefix_and_suffix():
    assert trim_alleles(10, "CATT", "CGTT") == (11, "A", "G")
    assert trim_alleles(10, "CAA", "CA") == (10, "CA", "C")
