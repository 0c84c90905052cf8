"""The kinship that a scan reads from a file, or estimates from a sample of markers."""

import gzip
from compression import zstd

import numpy as np
import pandas as pd
import pytest

from fnngen.data import marker_sample
from fnngen.data.dataset import Dataset
from fnngen.errors import InputError
from fnngen.genetics.marker_kinship import MarkerKinship
from fnngen.io.kinship import read_kinship
from fnngen.studies.association.cohorts import draw_sibships

SAMPLE_IDS = np.array([f"m{index}" for index in range(7)], object)


@pytest.mark.parametrize("suffix", ["grm.bin", "grm.gz", "grm.sp", "rel", "rel.bin", "rel.zst"])
def test_kinship_formats_give_same_matrix(tmp_path, suffix):
    matrix = np.cov(np.random.default_rng(1).normal(size=(6, 20)))
    rows, columns = np.tril_indices(6)
    entries = matrix[rows, columns]
    gcta_lines = map("{}\t{}\t9\t{}\n".format, rows + 1, columns + 1, entries, strict=True)
    sparse_lines = map("{}\t{}\t{}\n".format, rows, columns, entries, strict=True)
    triangle = "".join(
        " ".join(map(str, row[: index + 1])) + "\n" for index, row in enumerate(matrix)
    )
    content = {
        "grm.bin": entries.astype("<f4").tobytes(),
        "grm.gz": gzip.compress("".join(gcta_lines).encode()),
        "grm.sp": "".join(sparse_lines).encode(),
        "rel": triangle.encode(),
        "rel.bin": matrix.tobytes(),
        "rel.zst": zstd.compress(triangle.encode()),
    }[suffix]
    path = tmp_path / f"k.{suffix}"
    path.write_bytes(content)
    (tmp_path / f"k.{suffix[:3]}.id").write_text("".join(f"f\t{name}\n" for name in SAMPLE_IDS[:6]))
    actual = read_kinship(tmp_path / "k", SAMPLE_IDS[[4, 0, 2]]).toarray()
    assert actual == pytest.approx(matrix[[4, 0, 2]][:, [4, 0, 2]], rel=1e-5)
    with pytest.raises(InputError, match="each sample once, unlike 'm6'"):
        read_kinship(path, SAMPLE_IDS)
    path.write_bytes(content[: len(content) // 3])
    with pytest.raises(InputError, match="kinship"):
        read_kinship(path, SAMPLE_IDS[:6])


def test_low_rank_kinship_finds_siblings_in_thinned_markers(monkeypatch):
    monkeypatch.setattr(marker_sample, "MAX_MARKER_COUNT", 2500)
    variants = pd.DataFrame({"chrom": "1", "position": np.arange(4000) * 10**4})
    genome = Dataset(draw_sibships(4000, 150, 4, np.random.default_rng(1)).T, variants=variants)
    blocks = [genome.take_variants(slice(start, start + 333)) for start in range(0, 4000, 333)]
    sample = marker_sample.sample_markers(blocks, np.arange(600))
    assert (sample.positions % (2 * 10**4) == 0).all()
    assert len(sample.positions) > 1800
    close_kinship = MarkerKinship(sample).compute_low_rank().close_relatives.toarray()
    sibships = np.arange(600) // 4
    assert ((close_kinship > 0.3) == (sibships[:, None] == sibships)).all()
