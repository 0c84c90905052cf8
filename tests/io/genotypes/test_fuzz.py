"""A corrupt file gives a result or an InputError, and reformatting does not change a result."""

import re
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fnngen.data.dataset import Dataset
from fnngen.errors import InputError
from fnngen.io.gene_lists import read_genes
from fnngen.io.genotypes.reader import (
    is_cross,
    load_genotypes,
    read_cross_tables,
    read_genotypes_at,
)
from fnngen.popgen.ms import read_ms

pytestmark = pytest.mark.slow

ITERATIONS = 120
FUZZ_TOKENS = [
    *(b"", b" ", b"\t", b",", b";", b"\n", b"\r", b'"', b"#", b"\0", b"\xe9", b"\xef\xbb\xbf"),
    *(b"-1", b"0", b"3", b"1e400", b"nan", b"inf", b"9" * 30, b"1.5", b"NA", b".", b"A,C", b"X"),
    *(b"[", b"{}", b"null", b":", b"id", b"pos", b"sex", "²".encode(), "٣".encode()),
]
TEXT_SUFFIXES = {"g.bed": (".bim", ".fam"), "g.pgen": (".pvar", ".psam")}


def corrupt_bytes(data, rng):
    """Replace, delete or repeat a few fields or lines, or truncate the data."""
    for _ in range(rng.integers(1, 4)):
        tokens = data.splitlines(True) if rng.random() < 0.3 else re.split(rb"(\W)", data)
        if not tokens:
            break
        target, other = (
            int(len(tokens) * rng.random() ** 2) for _ in range(2)
        )  # biased to the start
        token = FUZZ_TOKENS[rng.integers(len(FUZZ_TOKENS))]
        mutations = [
            [token],
            [token],
            [tokens[target], token],
            [],
            [tokens[target]] * 2,
            [tokens[other]],
        ]
        tokens[target : target + 1] = mutations[rng.integers(len(mutations))]
        data = b"".join(tokens[: target if rng.random() < 0.05 else None])
    return data


def check_all_read_modes(path, variants):
    for read in (
        load_genotypes,
        lambda file: load_genotypes(file, "2"),
        lambda file: read_genotypes_at(file, variants),
    ):
        try:
            data = read(path)
            if is_cross(path, Dataset(np.empty((0, 0)), cross=True)):
                read_cross_tables(path)
        except InputError:
            continue
        assert not ((data.genotypes < 0) | (data.genotypes > 2)).any()
        assert len(set(data.samples)) == len(data)
        assert data.positions.dtype.kind == "i"


def test_corrupt_genotype_file_gives_result_or_input_error(
    cohort, write_genotypes, tmp_path, file_name
):
    if file_name == "g.bgen":
        pytest.skip("the bgen library does all the parsing")
    small = cohort.take(np.arange(6)).take_variants(slice(9, 14))
    path = write_genotypes(small, tmp_path / file_name)
    rng = np.random.default_rng(0)
    files = [path.with_suffix(suffix) for suffix in TEXT_SUFFIXES.get(file_name, ())] or [path]
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            archive.extractall(tmp_path)
        files = sorted((tmp_path / "x").iterdir())
        path = tmp_path / "x/x.json"
    for iteration in range(ITERATIONS):
        original = (file := files[iteration % len(files)]).read_bytes()
        file.write_bytes(corrupt_bytes(original, rng))
        check_all_read_modes(path, small.variants)
        file.write_bytes(original)


@pytest.mark.parametrize(
    "name", ["g.traw", "pairs.hmp.txt", "letters.txt", "centred.txt", "gapit.txt", "cross.csv"]
)
def test_table_is_independent_of_delimiter_quoting_and_encoding(
    cohort, write_genotypes, tmp_path, name
):
    path = write_genotypes(cohort.take(np.arange(12)), tmp_path / name)
    rng = np.random.default_rng(0)
    expected = load_genotypes(path)
    rows = [re.split("[\t,]", line) for line in path.read_text().splitlines()]
    for _ in range(ITERATIONS // 4):
        separator = rng.choice(["\t", ",", ";", ", "])
        line_ending = rng.choice(["\n", "\r\n", "\n\n"])
        quote = rng.choice(["", '"'])
        title = rng.choice(["", "Genotypes of the trial\n", "# calls\n"])
        lines = (separator.join(quote + cell + quote for cell in row) + line_ending for row in rows)
        path.write_bytes((title + "".join(lines)).encode(rng.choice(["utf-8-sig", "utf-16"])))
        actual = load_genotypes(path)
        assert_array_equal(actual.genotypes, expected.genotypes)
        assert (*actual.samples, *actual.variants.id) == (*expected.samples, *expected.variants.id)


@pytest.mark.parametrize(
    ("name", "read", "text"),
    [
        ("g.bed", read_genes, "track name=x\n1\t100\t500\tA\n2\t6\t9\tB\n"),
        ("g.gff3", read_genes, "##gff-version 3\n1\ts\tgene\t7\t9\t.\t-\t.\tID=B;Name=C\n"),
        ("a.ms", read_ms, "ms 3 1 -t 2 \n//\nsegsites: 2\npositions: 0.1 0.5\n10\n01\n00\n"),
    ],
)
def test_corrupt_gene_list_or_ms_file_gives_result_or_input_error(tmp_path, name, read, text):
    rng = np.random.default_rng(0)
    refusal_count = 0
    for _ in range(10 * ITERATIONS):
        (tmp_path / name).write_bytes(corrupt_bytes(text.encode(), rng))
        try:
            assert len(read(tmp_path / name))
        except InputError:
            refusal_count += 1
    assert 0 < refusal_count < 10 * ITERATIONS
