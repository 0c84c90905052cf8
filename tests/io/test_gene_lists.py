import gzip

import pytest

from fnngen.data.regions import Region
from fnngen.errors import InputError
from fnngen.io.gene_lists import read_genes

GFF3 = """##gff-version 3
1 src chromosome 1 9000 . . . ID=chromosome:1
1 src gene 101 500 . + . ID=gene:E1;Name=A%2C1
1 src mRNA 101 400 . + . ID=transcript:T1;Parent=gene:E1
###
NC_000023.11 src ncRNA_gene 7 9 . - . ID=gene:B
##FASTA
>1
ACGT
""".replace(" ", "\t")
GTF = (
    '1\ts\tgene\t101\t500\t.\t+\t.\tgene_id "E1"; gene_name "A,1";\n'
    'X\ts\tgene\t7\t9\t.\t-\t.\tgene_id "B";\n'
)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("genes.gff3.gz", GFF3),
        ("genes.gtf", GTF),
        ("genes.bed", "track name=x\n1\t100\t5e+02\tA,1\t0\t+\r\n\nX\t6\t9\tB\n"),
        ("exons.txt", "chrom\tstart\tend\tgene\n1\t400\t500\tA,1\n1\t100\t200\tA,1\nX 6 9 B\n"),
    ],
)
def test_all_formats_give_same_genes(tmp_path, name, text):
    (tmp_path / name).write_bytes(gzip.compress(text.encode()) if "gz" in name else text.encode())
    assert read_genes(tmp_path / name) == [Region("1", 101, 500, "A,1"), Region("X", 7, 9, "B")]


@pytest.mark.parametrize(
    ("name", "attributes"),
    [("g.gff3", "ID={};Name=U6"), ("g.gtf", 'gene_id "{}"; gene_name "U6";')],
)
def test_genes_with_same_name_and_different_ids_are_not_merged(tmp_path, name, attributes):
    lines = [
        f"1\ts\tgene\t{start}\t{start + 9}\t.\t+\t.\t{attributes.format(gene_id)}\n"
        for start, gene_id in ((1, "a"), (21, "a"), (51, "b"))
    ]
    (tmp_path / name).write_text("".join(lines))
    assert [gene.name for gene in read_genes(tmp_path / name)] == ["U6 (1:1-30)", "U6 (1:51-60)"]


def test_distant_features_with_same_name_are_not_merged(tmp_path):
    (tmp_path / "g.bed").write_text("1 0 10 U6\n1 5000000 5000010 U6\n2 0 10\n")
    names = [gene.name for gene in read_genes(tmp_path / "g.bed")]
    assert names == ["U6 (1:1-10)", "U6 (1:5000001-5000010)", "2:1-10"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.bed", "APOE 19 44905796 44909393\n1 2.5 3 A\n", "not a start and an end"),
        ("g.bed", "1 20 10 A\n", "line 1"),
        ("g.gff", "1 a gene 1 2\n", "fewer fields"),
        ("g.gff", GFF3.replace("gene\t", "exon\t"), "lists no genes"),
    ],
)
def test_invalid_gene_list_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_genes(tmp_path / name)
