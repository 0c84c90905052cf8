"""Checksum-verified downloads, with a mirror directory for machines without internet access."""

import shutil
from pathlib import Path

import pooch
import requests

from fnngen.datasets.sources import SOURCES
from fnngen.errors import InputError
from fnngen.files import StrPath, write_atomically

TIMEOUT = (5, 60)  # connect and read timeouts, in seconds


def fetch_source(name: str, target: StrPath, mirror: StrPath | None = None) -> None:
    """Download the public file `name` to `target`, or copy it from `mirror` if it is there."""
    source = SOURCES[name]
    origin = f"{source.base_url}/{name}"
    with write_atomically(target) as temporary_path:
        if mirror and Path(mirror, name).is_file():
            origin = str(Path(mirror, name))
            shutil.copyfile(origin, temporary_path)
        else:
            try:
                pooch.HTTPDownloader(timeout=TIMEOUT)(origin, str(temporary_path), None)
            except requests.RequestException as error:
                destination = mirror or "a directory set by FNNGEN_MIRROR or `--config mirror=`"
                raise InputError(
                    f"Could not download {name} ({type(error).__name__}). Fetch {origin} on a "
                    f"machine with internet access and copy it to {destination}."
                ) from error
        checksum = pooch.file_hash(str(temporary_path))
        if checksum != source.sha256:
            raise InputError(
                f"{origin} is truncated or altered: its SHA-256 is {checksum}, not {source.sha256}."
            )
