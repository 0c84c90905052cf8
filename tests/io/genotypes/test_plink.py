"""PLINK's and Oxford's files, some of which PLINK 2 itself writes."""

import logging
import re
import shutil
import subprocess
from compression import zstd

import numpy as np
import pandas as pd
import pytest
from bgen import BgenWriter
from numpy.testing import assert_allclose, assert_array_equal

from fnngen import fit
from fnngen.errors import InputError
from fnngen.io.genotypes.reader import load_genotypes, read_genotypes, read_genotypes_at


def rewrite_lines(path, transform):
    path.write_text("".join(f"{line}\n" for line in transform(path.read_text().splitlines())))


def test_fam_with_extra_columns_gives_families_and_sex(cohort, write_genotypes, tmp_path):
    path = write_genotypes(cohort.take(np.arange(3)), tmp_path / "g.bed")
    lines = "f1 José 0 0 1 -9 0.5 NA\nf1 Josè 0 0 2 -9 1 2\n0 c 0 0 0 -9 NA 3\n"
    path.with_suffix(".fam").write_bytes(lines.encode("cp1252"))
    actual = read_genotypes(path)
    assert list(actual.samples) == ["José", "Josè", "c"]
    assert (actual.family_ids.tolist(), actual.sex.tolist()) == (["f1", "f1", ""], [1, 2, 0])


@pytest.mark.parametrize(("suffix", "message"), [(".fam", "lost a line"), (".bim", "23 variants")])
def test_fam_or_bim_with_missing_line_is_refused(
    cohort, write_genotypes, tmp_path, suffix, message
):
    path = write_genotypes(cohort, tmp_path / "g.bed")
    rewrite_lines(path.with_suffix(suffix), lambda lines: lines[1:])
    with pytest.raises(InputError, match=message):
        read_genotypes(path)


@pytest.mark.parametrize(
    ("chroms", "expected_x"), [("22 23", "23"), ("23 30", None), ("23 X", "X"), ("23 Z", None)]
)
def test_23_is_x_only_with_human_codes(cohort, write_genotypes, tmp_path, chroms, expected_x):
    data = cohort.with_variant_columns(chrom=np.repeat(chroms.split(), 12))
    path = write_genotypes(data, tmp_path / "g.bed")
    assert set(read_genotypes(path, "23").variants.chrom) == {"23"}
    if expected_x:
        assert set(read_genotypes(path, "chrX").variants.chrom) == {expected_x}
    else:
        with pytest.raises(InputError, match="30 in cattle"):
            read_genotypes(path, "X")


@pytest.mark.parametrize("line", ["1 rs{0} 0 3.{1} {2}", "0 rs{0} 0 0 {2}", "0 rs{0} 0 1{0} {2}"])
def test_approximate_or_null_map_keeps_all_variants(cohort, write_genotypes, tmp_path, line):
    path = write_genotypes(cohort, tmp_path / "g.bed")
    vcf = write_genotypes(cohort, tmp_path / "calls.vcf")
    alleles = cohort.variants.counted + " " + cohort.variants.other
    lines = [line.format(index, index // 12, pair) for index, pair in enumerate(alleles)]
    rewrite_lines(path.with_suffix(".bim"), lambda _: lines)
    trait = pd.DataFrame({"sample": cohort.samples, "y": np.nansum(cohort.genotypes, axis=1)})
    models = [fit(file, trait, model="gblup") for file in (vcf, path)]
    predictions = [model.predict(file).predicted for model in models for file in (vcf, path)]
    assert_allclose(predictions, [predictions[0]] * 4, atol=1e-4)


def test_zstd_compressed_bim(cohort, write_genotypes, tmp_path):
    bim = write_genotypes(cohort, tmp_path / "g.bed").with_suffix(".bim")
    (tmp_path / "g.bim.zst").write_bytes(zstd.compress(bim.read_bytes()))
    bim.unlink()
    for name in ("g", "g.bim.zst"):
        assert_array_equal(load_genotypes(tmp_path / name).genotypes, cohort.genotypes)


def test_bgen_ids_come_from_sample_file(cohort, write_genotypes, tmp_path):
    path = write_genotypes(cohort.take(np.arange(2)), tmp_path / "g.bgen")
    path.with_suffix(".sample").write_text("ID_1 ID_2 missing sex\n0 0 0 D\nf a 0 2\nf b 0 1\n")
    actual = read_genotypes(path)
    assert (actual.samples.tolist(), actual.sex.tolist()) == (["a", "b"], [2, 1])
    rewrite_lines(path.with_suffix(".sample"), lambda lines: lines[:-1])
    with pytest.raises(InputError, match="lists 1 samples"):
        read_genotypes(path)


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "{chrom} {id} 0 {position} {counted} {other}"),
        ("# A comment\n", "{chrom} {id} {position} {counted} {other}"),
        ("##a\n#b\n#CHROM ALT REF CM ID POS\n", "{chrom} {counted} {other} 0 {id} {position}"),
        ("#CHROM POS ID REF ALT FORMAT a a\n", "{chrom} {position} {id} {other} {counted} GT 0 1"),
    ],
)
def test_pvar_layouts_give_same_variants(cohort, write_genotypes, tmp_path, header, line):
    path = write_genotypes(cohort, tmp_path / "g.pgen")
    expected = read_genotypes(path).variants
    lines = [line.format(**variant) for variant in cohort.variants.to_dict("records")]
    path.with_suffix(".pvar").write_text(header + "\n".join(lines))
    pd.testing.assert_frame_equal(read_genotypes(path).variants, expected)


def test_psam_with_comments_and_sample_sources(cohort, write_genotypes, tmp_path):
    path = write_genotypes(cohort.take(np.arange(2)), tmp_path / "g.pgen")
    path.with_suffix(".psam").write_text("#comment\n#IID SID SEX\na blood F\na saliva F\n")
    actual = read_genotypes(path)
    assert (actual.samples.tolist(), actual.sex.tolist()) == (["a_blood", "a_saliva"], [2, 2])


@pytest.mark.parametrize("provisional", [[False] * 11, [True] * 11, [True, False] * 5 + [True]])
def test_provisional_ref_is_not_reference(tmp_path, provisional):
    """The pgen has the fixed-width storage mode 2, with a byte for each variant."""
    flags = np.packbits(provisional, bitorder="little").tobytes()
    storage = {0: b"\x40", 11: b"\x80"}.get(sum(provisional), b"\xc0" + flags)
    counts = np.array([11, 3], "<u4").tobytes()
    (tmp_path / "g.pgen").write_bytes(b"\x6c\x1b\x02" + counts + storage + b"\x24" * 11)
    (tmp_path / "g.pvar").write_text("".join(f"1 v{index} {index} G A\n" for index in range(1, 12)))
    (tmp_path / "g.psam").write_text("#IID\na\nb\nc\n")
    actual = read_genotypes(tmp_path / "g.pgen", "1:2-11")
    assert actual.variants.ref.tolist() == np.where(provisional, "", "A")[1:].tolist()
    assert_array_equal(actual.genotypes.T, [[0, 1, 2]] * 10)


@pytest.mark.skipif(not shutil.which("plink2"), reason="needs PLINK 2")
def test_provisional_flags_in_second_index_block(tmp_path):
    confirmed = [3, 2**16 - 1, 2**16 + 2]
    for command in (
        f"--dummy 4 {2**16 + 9} --seed 1 --make-bed --out in",
        "--bfile in --ref-allele ref.txt 5 2 --make-pgen --out out",
    ):
        arguments = ["plink2", "--threads", "1", "--memory", "640", *command.split()]
        subprocess.run(arguments, cwd=tmp_path, check=True, capture_output=True)
        lines = (tmp_path / "in.bim").read_text().splitlines(True)
        (tmp_path / "ref.txt").write_text("".join(lines[index] for index in confirmed))
    assert np.flatnonzero(read_genotypes(tmp_path / "out").variants.ref != "").tolist() == confirmed


def test_negative_position_excludes_variant(cohort, write_genotypes, tmp_path):
    path = write_genotypes(cohort, tmp_path / "g.bed")
    rewrite_lines(path.with_suffix(".bim"), lambda lines: ["2 rs0 0 -5000 G A", *lines[1:]])
    assert_array_equal(read_genotypes(path).genotypes, cohort.genotypes[:, 1:])


def test_bgen_null_probability_is_divided_out(tmp_path):
    probabilities = np.array([[0, 0, 0.9], [0.25, 0.25, 0], [0, 0, 0]])
    with BgenWriter(str(tmp_path / "g.bgen"), 3, list("abc"), "zlib", layout=1) as file:
        file.add_variant("v", "v", "1", 5, ["A", "G"], probabilities)
    assert_allclose(read_genotypes(tmp_path / "g.bgen").genotypes[:, 0], [2, 0.5, np.nan])


def test_bgen_leaves_root_logger_unchanged(cohort, write_genotypes, tmp_path, monkeypatch):
    path = write_genotypes(cohort, tmp_path / "g.bgen")
    with monkeypatch.context() as patch:
        patch.setattr(logging.root, "handlers", [])
        read_genotypes(path)
        assert logging.root.handlers == []


SOURCE_VCF = """##fileformat=VCFv4.2
##contig=<ID=1>
##contig=<ID=X>
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=DS,Number=A,Type=Float,Description="">
#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c
1 10 rs1 A G . PASS . GT:DS 0/0:0.25 0/1:1.25 ./.:.
1 20 rs2 C T . LowQual . GT 0/0 0/1 1/1
1 30 rs3 C T,G . . . GT 0/2 1/1 0/1
X 9000000 rs4 G A . . . GT 1 0/1 0
"""


@pytest.mark.skipif(not shutil.which("plink2"), reason="needs PLINK 2")
@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("out.pvar.zst", "--make-pgen vzs"),
        ("out", "dosage=DS --make-pgen"),
        ("out.pgen", "dosage=DS --var-filter --make-bpgen"),
        ("out.bgen", "dosage=DS --var-filter --export bgen-1.2 ref-first"),
        ("out.bgen", "dosage=DS --var-filter --export bgen-1.1 ref-first"),
        ("out.vcf", "dosage=DS --export vcf vcf-dosage=DS"),
        ("out.raw", "dosage=DS --var-filter --export A include-alt"),
    ],
)
def test_plink2_exports_match_source_vcf(tmp_path, name, command):
    text = SOURCE_VCF.replace(" ", "\t")
    if "dosage" in command:  # PLINK cannot yet import dosages beside several ALTs
        text = re.sub(r".*rs3.*\n", "", text)
    (tmp_path / "in.vcf").write_text(
        text if "dosage" in command else re.sub(r":[^\t\n]+", "", text)
    )
    (tmp_path / "in.psam").write_text("#IID SEX\na 1\nb 2\nc 1\n")
    base_command = "plink2 --psam in.psam --threads 1 --memory 640 --out out --vcf in.vcf"
    subprocess.run(
        [*base_command.split(), *command.split()], cwd=tmp_path, check=True, capture_output=True
    )
    expected = load_genotypes(tmp_path / "in.vcf").diploid()
    actual = load_genotypes(tmp_path / name)
    assert (actual.samples.tolist(), len(actual.variants)) == (["a", "b", "c"], 2)
    assert_allclose(actual.aligned_to(expected.variants).genotypes, expected.genotypes, atol=1e-3)
    if "dosage" not in command:
        site = pd.DataFrame(
            {"chrom": ["1"], "position": 30, "id": "", "other": "C", "counted": "G"}
        )
        actual = read_genotypes_at(tmp_path / name, site).aligned_to(site)
        assert_array_equal(actual.genotypes.T, [[1, 0, 0]])
