"""Gene lists in BED, GFF3 or GTF."""

import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import chain, repeat
from pathlib import Path
from urllib.parse import unquote

from fnngen.data.regions import MAX_POSITION, Region
from fnngen.errors import InputError
from fnngen.files import StrPath
from fnngen.io.tables.text import read_text

GFF_SUFFIXES = {".gff", ".gff3", ".gtf"}
NAME_ATTRIBUTES = ("Name", "gene_name", "gene", "ID", "gene_id")  # in order of preference
ID_ATTRIBUTES = ("ID", "gene_id")
MAX_FEATURE_GAP = 1_000_000  # bases between two features of one gene, such as exons
HUMAN_REFSEQ_NAMES = {f"NC_{number:06}": str(number) for number in range(1, 23)}
HUMAN_REFSEQ_NAMES |= {"NC_000023": "X", "NC_000024": "Y"}


def read_genes(path: StrPath) -> list[Region]:
    """Read a uniquely named region for each gene, 1-based and with both ends included.

    Nearby features of one gene, such as its exons, give one region that spans them all. In GFF3 and
    GTF, they must have the same id as well as the same name.
    """
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no file {file}.")
    is_gff = not GFF_SUFFIXES.isdisjoint(suffix.lower() for suffix in file.suffixes)
    features_by_gene: dict[tuple[str, str, str], list[Region]] = {}
    features = _iter_gff_genes(file) if is_gff else zip(repeat(""), _iter_bed_features(file))
    for gene_id, feature in features:
        features_by_gene.setdefault((gene_id, feature.name, feature.chrom), []).append(feature)
    merged = chain.from_iterable(map(_merge_features, features_by_gene.values()))
    genes = list(dict.fromkeys(merged))  # two ids with one name and interval would be one test
    if not genes:
        raise InputError(f"{file} lists no genes{' (features of the type gene)' * is_gff}.")
    name_counts = Counter(gene.name for gene in genes)
    return [
        gene if name_counts[gene.name] == 1 else gene._replace(name=f"{gene.name} ({gene})")
        for gene in genes
    ]


def _merge_features(features: list[Region]) -> list[Region]:
    first, *others = sorted(features)
    genes = [first]
    for feature in others:
        if feature.start - genes[-1].end > MAX_FEATURE_GAP:
            genes.append(feature)
        else:
            genes[-1] = genes[-1]._replace(end=max(genes[-1].end, feature.end))
    return genes


def _iter_bed_features(file: Path) -> Iterator[Region]:
    """BED is 0-based, and excludes the end."""
    is_first_row = True
    for line_number, line in enumerate(read_text(file).splitlines(), 1):
        if not line.strip() or re.match(r"#|(track|browser)\s", line):
            continue
        cells = line.split("\t") if "\t" in line else re.split(r"\s*[,;]\s*|\s+", line.strip())
        chrom, start, end, name = [cell.strip('" ') for cell in [*cells, "", "", ""][:4]]
        is_header = is_first_row and not re.search(r"\d", start + end)
        is_first_row = False
        if not is_header:
            region = _parse_interval(chrom, start, end, f"{file}, line {line_number}", "BED")
            yield region._replace(name=name if name not in ("", ".") else str(region))


def _iter_gff_genes(file: Path) -> Iterator[tuple[str, Region]]:
    """Stream the file, since a genome's annotation takes gigabytes. GFF3 and GTF are in UTF-8."""
    opener = gzip.open if file.suffix.lower() in (".gz", ".bgz") else open
    try:
        with opener(file, "rt", encoding="utf-8-sig") as lines:
            for line_number, line in enumerate(lines, 1):
                if line.startswith(("##FASTA", ">")):
                    return
                if line[0] == "#" or line.isspace():
                    continue
                fields = line.split("\t", 8)
                if len(fields) < 9:
                    raise InputError(f"{file}, line {line_number}: fewer fields than GFF3's 9.")
                if fields[2].lower().endswith("gene"):
                    yield _parse_gff_gene(fields, f"{file}, line {line_number}")
    except (UnicodeError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{file} is not text in UTF-8, or is truncated: {error}.") from error


def _parse_gff_gene(fields: list[str], location: str) -> tuple[str, Region]:
    """Return the gene's id, or the empty string if it has none, and its named region."""
    chrom = HUMAN_REFSEQ_NAMES.get(fields[0].partition(".")[0], unquote(fields[0]))
    region = _parse_interval(chrom, fields[3], fields[4], location, "GFF3")
    attributes = dict(re.findall(r'(?:^|;)\s*(\w+)[= ]"?([^;"\n]*)', fields[8]))
    name = next((attributes[key] for key in NAME_ATTRIBUTES if attributes.get(key)), str(region))
    gene_id = next((attributes[key] for key in ID_ATTRIBUTES if attributes.get(key)), "")
    return gene_id, region._replace(name=unquote(name).removeprefix("gene:"))


def _parse_interval(
    chrom: str, start_text: str, end_text: str, location: str, format_name: str
) -> Region:
    try:  # R writes 100000 as 1e+05
        start, end = (float(text.replace(",", "")) for text in (start_text, end_text))
        is_valid = chrom and 0 <= start <= end < MAX_POSITION and start % 1 == end % 1 == 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise InputError(
            f"{location}: '{start_text[:30]}' and '{end_text[:30]}' are not a start and an end in "
            f"bases, which {format_name} requires after the chromosome."
        )
    first_base = int(start) + (format_name == "BED")
    return Region(chrom, first_base, max(int(end), first_base))
