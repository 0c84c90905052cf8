"""The options of a scan of a user's files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fnngen.data.regions import Regions
from fnngen.files import StrPath, StrPaths, list_paths
from fnngen.io.kinship import list_kinship_files


@dataclass(frozen=True)
class ScanOptions:
    """The options of `fnngen associate`, and of an entry of the config's `scans`.

    Attributes:
        kinship: `auto`, `none`, or the path of a kinship matrix.
        variant: The variant whose effect is reported; by default, the top one.
        settings: The method's settings.
        table_options: The options for reading the tables, including `curve` and `depth`.
    """

    genotypes: StrPaths
    phenotypes: StrPath
    covariates: StrPaths | None = None
    region: Regions = None
    kinship: StrPath = "auto"
    genes: StrPath | None = None
    variant: str | None = None
    settings: Mapping[str, int] = field(default_factory=dict)
    table_options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def assumes_unrelated(self) -> bool:
        return str(self.kinship).lower() == "none"

    @property
    def has_kinship_file(self) -> bool:
        return str(self.kinship).lower() not in ("auto", "none")

    def list_table_files(self) -> list[Path]:
        """Return every input but the genotypes."""
        map_path = self.table_options.get("map")
        paths = (self.phenotypes, *list_paths(self.covariates), self.genes, map_path)
        kinship_files = list_kinship_files(self.kinship) if self.has_kinship_file else []
        return [Path(path) for path in paths if path] + kinship_files
