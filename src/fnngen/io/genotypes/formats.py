"""The files and the format that a genotype path stands for.

The Snakefile imports this module, so it imports no heavy library.
"""

import logging
import zipfile
from pathlib import Path, PurePosixPath

from fnngen.errors import InputError
from fnngen.files import StrPath
from fnngen.io.genotypes.control import CONTROL_SUFFIXES, ControlFile

logger = logging.getLogger(__name__)

PLINK_SETS = ((".bed", ".bim", ".fam"), (".pgen", ".pvar", ".psam"), (".pgen", ".bim", ".fam"))
FORMAT_BY_SUFFIX = {
    ".bed": "bed",
    ".pgen": "pgen",
    ".bgen": "bgen",
    **dict.fromkeys((".vcf", ".bcf", ".gvcf"), "vcf"),
    **dict.fromkeys((".zip", *CONTROL_SUFFIXES), "qtl2"),
}
CONVERSION_COMMANDS = {
    ".ped": "plink --file NAME --make-bed",
    ".tped": "plink --tfile NAME --make-bed",
    ".gen": "plink2 --data NAME ref-first --make-pgen",
}
MTIME_TOLERANCE_SECONDS = 60  # a file and its index may be copied in either order


def list_genotype_files(path: StrPath) -> list[Path]:
    """Return every file that a path stands for, the main one first.

    A PLINK set may be named by any of its files, or by their prefix.
    """
    file = Path(path).expanduser()
    member = file.with_suffix("") if file.name.endswith((".pvar.zst", ".bim.zst")) else file
    if layouts := [suffixes for suffixes in PLINK_SETS if member.suffix in suffixes]:
        file_sets = [_list_plink_files(member.with_suffix(""), suffixes) for suffixes in layouts]
    else:
        file_sets = [_list_plink_files(file, suffixes) for suffixes in PLINK_SETS]
        file_sets = [files for files in file_sets if not file.is_file() and files[0].exists()]
    if file_sets:
        return next((files for files in file_sets if all(map(Path.exists, files))), file_sets[0])
    if file.suffix == ".bgen" and file.with_suffix(".sample").is_file():
        return [file, file.with_suffix(".sample")]
    if file.suffix.lower() in CONTROL_SUFFIXES and file.is_file():
        return [file, *(file.parent / name for name in ControlFile(file).list_file_names())]
    return [file]


def _list_plink_files(prefix: Path, suffixes: tuple[str, ...]) -> list[Path]:
    calls, variants, samples = (Path(f"{prefix}{suffix}") for suffix in suffixes)
    compressed = Path(f"{variants}.zst")
    use_compressed = compressed.exists() and not variants.exists()
    return [calls, compressed if use_compressed else variants, samples]


def detect_genotype_format(file: Path) -> str:
    """Return `vcf`, `bed`, `pgen`, `bgen`, `qtl2` or, for any other file name, `table`."""
    suffixes = [suffix.lower() for suffix in file.suffixes]
    suffix = next((suffix for suffix in reversed(suffixes) if suffix not in (".gz", ".bgz")), "")
    if command := CONVERSION_COMMANDS.get(suffix):
        raise InputError(f"{suffix} files are not read. Convert it with `{command}`.")
    if suffix in (".tbi", ".csi", ".bgi"):
        raise InputError(f"{file} is an index. Name {file.with_suffix('')} instead.")
    if FORMAT_BY_SUFFIX.get(suffix, "vcf") != "vcf" and suffix != file.suffix.lower():
        raise InputError(f"{file} is compressed. Decompress it first.")
    if suffix == ".zip" and not is_zipped_cross(file):
        return "table"
    return FORMAT_BY_SUFFIX.get(suffix, "table")


def is_zipped_cross(file: Path) -> bool:
    """Return whether `file` is a zip file with a control file of R/qtl2. Any other is a table."""
    if file.suffix.lower() != ".zip" or not file.is_file():
        return False
    try:
        with zipfile.ZipFile(file) as archive:
            members = [PurePosixPath(name) for name in archive.namelist()]
    except (zipfile.BadZipFile, OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{file} is not a zip file, or is damaged.") from error
    # macOS adds a hidden metadata file for each member, with the same suffix.
    return any(
        member.suffix.lower() in CONTROL_SUFFIXES and not member.name.startswith(".")
        for member in members
    )


def find_index(file: Path, *suffixes: str) -> Path | None:
    """Return the file's index, unless it is older than the file."""
    for index in (Path(f"{file}{suffix}") for suffix in suffixes):
        if index.exists():
            if index.stat().st_mtime + MTIME_TOLERANCE_SECONDS > file.stat().st_mtime:
                return index
            logger.warning("%s is older than its file, so the whole file is read.", index)
    return None
