import numpy as np
import pytest
from bed_reader import to_bed

from fnngen.io.genotypes.reader import open_genotypes


@pytest.mark.parametrize("sample_count", [3, 9, 16, 4001])
def test_packed_calls_index_like_array(tmp_path, sample_count):
    rng = np.random.default_rng(sample_count)
    dosages = rng.choice(np.array([0, 1, 2, np.nan], np.float32), (sample_count, 71))
    to_bed(tmp_path / "g.bed", dosages)
    file = open_genotypes(tmp_path / "g.bed", None)
    file.keep_packed = True
    (calls,) = (block.genotypes for block in file.blocks())
    assert (calls.shape, calls.size, len(calls)) == (dosages.shape, dosages.size, sample_count)
    mask = rng.random(71) < 0.5
    for index in np.s_[:, :], np.s_[:, 3:8], np.s_[:, ::7], np.s_[:, mask], np.s_[:, :0], [2, 0]:
        np.testing.assert_array_equal(calls[index], dosages[index])
