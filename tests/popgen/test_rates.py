import gzip
import io

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from fnngen.cli import app
from fnngen.errors import InputError
from fnngen.popgen.coalescent import simulate_samples
from fnngen.popgen.rates import estimate_rates, read_haplotypes
from fnngen.popgen.samples import HaplotypeSamples

MS_OUTPUT = """ms 4 3 -t 2 -T
1234 5678 9012

//
((1:0.1,2:0.1):0.3,(3:0.2,4:0.2):0.2);
segsites: 3
positions: 0.1000 0.2500 0.9000 
100
010
011
000

//
segsites: 0

//
segsites: 1
positions: 0.5000 
1
0
0
0
"""  # noqa: W291
FAST_OPTIONS = {"max_theta": 10, "max_rho": 2, "simulations": 1000}


def write_vcf(directory, *records, sample_ids="AB", fields="GT"):
    """A record is 'position REF ALT call call …'."""
    lines = ["##fileformat=VCFv4.2", '##FORMAT=<ID=GT,Number=1,Type=String,Description="">']
    lines.append('##FORMAT=<ID=PS,Number=1,Type=Integer,Description="">')
    lines.append("\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *sample_ids]))
    for position, ref, alt, *calls in map(str.split, records):
        lines.append("\t".join(["chr2", position, ".", ref, alt, ".", ".", ".", fields, *calls]))
    (directory / "in.vcf").write_text("\n".join(lines) + "\n")
    return directory / "in.vcf"


def write_ms(directory, samples):
    lines = []
    for sample in (samples[[index]] for index in range(len(samples))):
        lines += ["//", f"segsites: {sample.site_counts[0]}"]
        lines.append("positions: " + " ".join(map(str, sample.positions)))
        lines += ["".join(map(str, row)) for row in sample.alleles.T.astype(int)]
    (directory / "in.ms").write_text("\n".join(lines))
    return directory / "in.ms"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.ms", MS_OUTPUT.encode()),
        ("windows.txt", MS_OUTPUT.replace("\n", "\r\n").encode("utf-8-sig")),
        ("powershell.txt", MS_OUTPUT.encode("utf-16")),
        ("spaced.out", MS_OUTPUT.replace("\n", "\n\n").replace("011", "0 1 1").encode()),
        ("packed.ms.gz", gzip.compress(MS_OUTPUT.encode(), mtime=0)),
    ],
)
def test_read_ms_handles_encodings_and_compression(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    loci, samples = read_haplotypes(tmp_path / name)
    assert loci.replicate.tolist() == [1, 2, 3]
    assert samples.site_counts.tolist() == [3, 0, 1]
    assert samples.positions.tolist() == [0.1, 0.25, 0.9, 0.5]
    assert samples.alleles.tolist() == [[1, 0, 0, 0], [0, 1, 1, 0], [0, 0, 1, 0], [1, 0, 0, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MS_OUTPUT[:-2], "Replicate 3 .* has 3 haplotypes, not 4"),
        (MS_OUTPUT.replace("011", "012"), "haplotype 3 must be 3 alleles"),
        (MS_OUTPUT.replace("0.2500 ", ""), "with 3 numbers"),
        (MS_OUTPUT.replace("0.9000", "900"), "outside 0 to 1"),
        (MS_OUTPUT.replace("0.9000", "0,9"), "not a number"),
        ("sample,snp1\nA,2\n", "neither `ms` output"),
    ],
)
def test_malformed_ms_output_raises(tmp_path, text, message):
    (tmp_path / "in.ms").write_text(text)
    with pytest.raises(InputError, match=message):
        read_haplotypes(tmp_path / "in.ms")


def test_vcf_is_split_into_snp_windows(tmp_path):
    path = write_vcf(
        tmp_path,
        *("5 A C 0|1 0|0", "101 A C 0|1 1/1", "150 A CT 0|1 0|0", "160 A C,G 0|1 0|2"),
        *("200 G T 1|0 0|1", "301 A C 1|1 1|1", "350 A C 0|0 1|0", "351 A C 0|1 0|0"),
    )
    loci, samples = read_haplotypes(path, "2:101-350", window=100)
    assert loci.iloc[:, :3].to_numpy().tolist() == [["chr2", 101, 200], ["chr2", 301, 350]]
    assert samples.site_counts.tolist() == [2, 1]
    assert samples.alleles.tolist() == [[0, 1, 1, 1], [1, 0, 0, 1], [0, 0, 1, 0]]
    np.testing.assert_allclose(samples.positions, [0.005, 0.995, 0.99])
    loci, samples = read_haplotypes(path, samples=["B"])
    assert loci.iloc[:, :3].to_numpy().tolist() == [["chr2", 5, 351]]
    assert samples.alleles.tolist() == [[0, 1], [1, 0]]


def test_haploid_call_gives_one_haplotype(tmp_path):
    _, samples = read_haplotypes(write_vcf(tmp_path, "5 A C 1 0|1", "9 A C 0 1|0"))
    assert samples.alleles.tolist() == [[1, 0, 1], [0, 1, 0]]


@pytest.mark.parametrize(
    ("second_record", "options", "message"),
    [
        ("9 A C 0|0 0/1", {}, "'B' .* is unphased at chr2:9"),
        ("9 A C 0|1:9 0|0:.", {}, "'A' .* new phase set"),
        ("9 A C 0 0|1", {}, "'A' .* changes ploidy"),
        ("9 A C .|. 0|1", {}, "1 of 2 SNPs .* missing calls"),
        ("9 A C 0|0 0|1", {"region": "3"}, "no chromosome 3"),
        ("9 A C 0|0 0|1", {"samples": ["A", "Z"]}, "lacks the samples 'Z'"),
        ("9 A C 0|0 0|1", {"samples": ["A"]}, "`haplotypes` must lie between 4"),
        ("9 A C 0|0 0|1", {"window": 0}, "at least 1 base"),
        ("9 A C 0|0 0|1", {"level": 90}, "`level` must lie between"),
    ],
)
def test_invalid_vcf_or_option_raises(tmp_path, second_record, options, message):
    path = write_vcf(tmp_path, "5 A C 0|1:5 0|0:.", second_record, fields="GT:PS")
    with pytest.raises(InputError, match=message):
        estimate_rates(path, **options)


def test_excess_sites_and_filtered_data_raise_before_training(tmp_path):
    samples = simulate_samples(200, 0, seed=2)
    common = np.isin(samples.alleles.sum(axis=1), range(2, 19))
    filtered = HaplotypeSamples.from_sites(samples.alleles[common], samples.positions[common])
    for data, message in ((samples, "too many for θ ≤ 20"), (filtered, "are singletons")):
        with pytest.raises(InputError, match=message):
            estimate_rates(write_ms(tmp_path, data), advance=pytest.fail)


def test_cli_rates_match_for_ms_and_vcf(tmp_path):
    simulated = simulate_samples([1, 8, 80], 1, haplotype_count=12, seed=6)
    bases = (simulated.positions * 10**6).astype(int)
    samples = HaplotypeSamples(simulated.alleles, (bases + 0.5) / 10**6, simulated.site_counts)
    records = (
        f"{base + 1} A C " + " ".join(f"{a}|{b}" for a, b in 1 - site.reshape(-1, 2))
        for base, site in zip(
            bases + 10**6 * simulated.locus_indices, simulated.alleles, strict=True
        )
    )
    vcf = write_vcf(tmp_path, *records, sample_ids="ABCDEF")
    options = [f"--{name.replace('_', '-')}={value}" for name, value in FAST_OPTIONS.items()]
    result = CliRunner().invoke(
        app, ["rates", str(vcf), "--region=2:1-3,000,000", "--window=1000000", *options]
    )
    assert "neutral" in result.stderr
    assert "1 of 3 loci refused" in result.stderr
    output_path = tmp_path / "rates.tsv"
    CliRunner().invoke(
        app, ["rates", str(write_ms(tmp_path, samples)), f"--out={output_path}", *options]
    )
    windows, replicates = (
        pd.read_csv(source, sep="\t") for source in (io.StringIO(result.stdout), output_path)
    )
    pd.testing.assert_frame_equal(windows.loc[:, "haplotypes":], replicates.loc[:, "haplotypes":])
    assert windows.theta[0] < windows.theta[1]
    assert windows.theta.isna().tolist() == [False, False, True]


def test_max_haplotypes_subsamples(tmp_path):
    samples = simulate_samples(3, 1, haplotype_count=300, seed=6)
    table = estimate_rates(write_ms(tmp_path, samples), max_haplotypes=8, **FAST_OPTIONS)
    assert table.haplotypes[0] == 8
    assert 0 < table.sites[0] < samples.site_counts[0]


def simulate_records(theta, inbred=False, seed=3):
    """Simulate six diploid samples, or twelve inbred lines, over 1 Mb."""
    simulated = simulate_samples(theta, 20, haplotype_count=12, seed=seed)
    calls = simulated.alleles.astype(int).repeat(2 if inbred else 1, axis=1)
    return simulated, {
        int(position * 10**6) + 1: " ".join(f"{a}|{b}" for a, b in site.reshape(-1, 2))
        for position, site in zip(simulated.positions, calls, strict=True)
    }


def test_filtered_and_duplicate_records_are_skipped(tmp_path):
    records = ["5 A C 0|1 0|0", "5 a c 0|1 0|0", "7 A C 0|1 0|0", "7 A G 0|0 1|0", "9 A C 1|1 0|1"]
    path = write_vcf(tmp_path, *records, "11 A T 0/1 0|0")
    path.write_text(path.read_text().replace("T\t.\t.", "T\t.\tLowQual"))
    assert read_haplotypes(path)[1].alleles.tolist() == [[0, 1, 0, 0], [1, 1, 0, 1]]


@pytest.mark.parametrize("residual_call", ["", "0|1", "0/1"])
def test_inbred_lines_give_one_haplotype_each(tmp_path, residual_call):
    simulated, records = simulate_records(20, inbred=True)
    records[0] = (residual_call or "0|0") + " 0|0" * 11
    lines = (f"{position + 1} A C {calls}" for position, calls in records.items())
    _, samples = read_haplotypes(write_vcf(tmp_path, *lines, sample_ids="ABCDEFGHIJKL"))
    assert np.array_equal(samples.alleles[-len(simulated.alleles) :], simulated.alleles)


@pytest.mark.parametrize("has_missing_calls", [False, True])
def test_uncalled_window_has_no_estimate(tmp_path, has_missing_calls):
    _, records = simulate_records(60)
    gap = [position for position in records if 510_000 < position < 740_000]
    if has_missing_calls:  # as SNPs with missing calls, which are few in the file as a whole
        records |= dict.fromkeys(gap[:3], ".|. " * 6)
        gap = gap[3:]
    lines = (
        f"{position} A C {calls}" for position, calls in records.items() if position not in gap
    )
    path = write_vcf(tmp_path, *lines, sample_ids="ABCDEF")
    loci, _ = read_haplotypes(path, "2:1-1,000,000", 250_000)
    assert (loci.uncalled > 0.2).tolist() == [False, False, True, False]
    if has_missing_calls:
        table = estimate_rates(path, "2:1-1,000,000", 250_000, max_theta=30, simulations=1000)
        assert np.isnan(table.theta[2]) and "no calls" in table.note[2]
    with pytest.raises(InputError, match="has no calls"):
        estimate_rates(path, advance=pytest.fail)


@pytest.mark.parametrize(
    ("record", "expected"),
    [("A . .|. .|. 0|0", 0.3), ("A . .|. 0|0 0|0", 0), ("A <NON_REF> 0|0:0 0|0:0 0|0:9", 0.3)],
)
def test_uncalled_invariant_sites_count_as_uncalled(tmp_path, record, expected):
    snps = [f"{position} A G 0|1 1|0 0|0" for position in (1, 50, 100, 101, 200)]
    sites = [f"{position} {record}" for position in (*range(10, 30), *range(60, 70), 12)]
    records = sorted(snps + sites, key=lambda line: int(line.split()[0]))
    path = write_vcf(tmp_path, *records, sample_ids="ABC", fields="GT:DP")
    path.write_text(path.read_text().replace("ID=PS", "ID=DP"))
    loci, _ = read_haplotypes(path, window=100)
    assert loci.uncalled.tolist() == pytest.approx([expected, 0])
