"""PLINK's `.blocks.det` files."""

import numpy as np
import pandas as pd
import pytest

from fnngen import read_blocks
from fnngen.errors import InputError

BLOCKS_TEXT = """\
 CHR          BP1          BP2           KB  NSNPS SNPS
   1          100          300        0.201      3 rs1|rs2|rs3
   1          500          600        0.101      2 rs5|rs6
  23          100          200        0.101      2 rs8|rs9
"""
VARIANTS = pd.DataFrame(
    {"chrom": ["chr1"] * 7 + ["chrX"] * 2, "position": [*range(100, 800, 100), 100, 200]}
)


def read_block_labels(tmp_path, text, encoding="utf-8"):
    (tmp_path / "plink.blocks.det").write_bytes(text.encode(encoding))
    return pd.factorize(read_blocks(tmp_path / "plink.blocks.det", VARIANTS))[0]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (BLOCKS_TEXT, "utf-8"),
        (BLOCKS_TEXT + BLOCKS_TEXT, "utf-8"),
        (BLOCKS_TEXT.lower().replace("\n", "\r\n\r\n"), "utf-16"),
        (
            "\n".join(",".join(line.split()) for line in f"Blocks\n{BLOCKS_TEXT}".splitlines()),
            "utf-8-sig",
        ),
    ],
)
def test_variants_get_block_or_singleton_labels(tmp_path, text, encoding):
    np.testing.assert_array_equal(
        read_block_labels(tmp_path, text, encoding), [0, 0, 0, 1, 2, 2, 3, 4, 4]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("* rs1 rs2 rs3\n", "beside the .blocks file"),
        (BLOCKS_TEXT.replace("00 ", "01 "), "same genome build"),
        (BLOCKS_TEXT.splitlines()[0], "No block"),
        (BLOCKS_TEXT.replace("500", "250"), "overlap at 1:250"),
        (BLOCKS_TEXT.replace("500", "5x0"), "line 3"),
    ],
)
def test_invalid_blocks_file_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_block_labels(tmp_path, text)


def test_skipped_bounds_check_accepts_shifted_blocks(tmp_path):
    path = tmp_path / "shifted.blocks.det"
    path.write_text("CHR BP1 BP2\n1 90 210\n")
    with pytest.raises(InputError, match="--skip-check block-bounds"):
        read_blocks(path, VARIANTS)
    labels = read_blocks(path, VARIANTS, skip_check=["block-bounds"])
    assert pd.factorize(labels)[0].tolist() == [0, 0, 1, 2, 3, 4, 5, 6, 7]


def test_blocks_of_autosome_23_do_not_apply_to_x(tmp_path):
    labels = read_block_labels(tmp_path, BLOCKS_TEXT + "29 100 200\n")
    assert labels[-2] != labels[-1]
