"""The control file of R/qtl2, in YAML or JSON, alone or in a zip file with the tables it names."""

import json
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from fnngen.errors import InputError, format_names
from fnngen.io.compression import (
    list_zip_members,
    read_zip_member,
    require_size_limit,
    translate_read_errors,
)

CONTROL_SUFFIXES = (".yaml", ".yml", ".json")
TABLE_KEYS = ("geno", "gmap", "pmap", "pheno", "covar")
MAX_CONTROL_BYTES = 10**6  # a control file has a few kilobytes, and YAML is parsed slowly


class ControlFile:
    """Every setting is parsed as a string, since YAML would read the genotype `N` as false."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_zipped = path.suffix.lower() == ".zip"
        self.name = self._find_control_member() if self.is_zipped else path.name
        content = self.read_bytes(PurePosixPath(self.name).name)
        require_size_limit(len(content), f"The control file of {path}", MAX_CONTROL_BYTES)
        try:
            if self.name.lower().endswith(".json"):
                self.settings = json.loads(content, parse_int=str, parse_float=str)
            else:
                self.settings = yaml.load(content, yaml.BaseLoader)
        except (ValueError, yaml.YAMLError, RecursionError) as error:
            raise InputError(f"{path} is not a control file of R/qtl2: {error}") from error
        if not isinstance(self.settings, dict) or not self.get_list("geno"):
            raise InputError(f"{path} is not a control file of R/qtl2: it names no `geno`.")

    def get_list(self, key: str, *default: str) -> list[str]:
        """Return a setting that may be one string or several."""
        value: Any = self.settings.get(key)
        if value is None:
            return list(default)
        values = value if isinstance(value, list) else [value]
        if any(isinstance(item, list | dict) for item in values):
            raise InputError(f"{self.path}: `{key}` must be a name, or a list of names.")
        return list(map(str, values))

    def get_string(self, key: str, default: str = "") -> str:
        return next(iter(self.get_list(key)), default)

    def get_mapping(self, key: str) -> dict[str, str]:
        value = self.settings.get(key) or {}
        if key == "cross_info" and isinstance(value, str):
            return {"file": value}
        if not isinstance(value, dict):
            raise InputError(f"{self.path}: `{key}` must map each code to a value.")
        return {str(code): str(meaning) for code, meaning in value.items()}

    def list_file_names(self) -> list[str]:
        names = [name for key in TABLE_KEYS for name in self.get_list(key)]
        mappings = (self.get_mapping(key) for key in ("sex", "cross_info"))
        return names + [mapping["file"] for mapping in mappings if "file" in mapping]

    def read_bytes(self, name: str) -> bytes:
        """Read a file from the directory of the control file."""
        with translate_read_errors(str(self.path)):
            try:
                if not self.is_zipped:
                    return (self.path.parent / name).read_bytes()
                with zipfile.ZipFile(self.path) as archive:
                    member = str(PurePosixPath(self.name).parent / name)
                    return read_zip_member(archive, member, f"{self.path}: {name}")
            except (KeyError, FileNotFoundError, IsADirectoryError) as error:
                raise InputError(
                    f"{self.path} names the file '{name}', which is missing."
                ) from error

    def _find_control_member(self) -> str:
        """Return its name. The limit on decompressed size applies to all members together."""
        with translate_read_errors(str(self.path)), zipfile.ZipFile(self.path) as archive:
            members = list_zip_members(archive)
            byte_count = sum(member.file_size for member in archive.infolist())
        require_size_limit(byte_count, str(self.path))
        candidates = [name for name in members if name.lower().endswith(CONTROL_SUFFIXES)]
        if len(candidates) != 1:
            raise InputError(
                f"A zip file is read as a cross for R/qtl2, with one control file in YAML or JSON. "
                f"{self.path} has {format_names(candidates) or 'none'}. Extract it, and name the "
                "file to read."
            )
        return candidates[0]
