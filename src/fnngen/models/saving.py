"""Fitted models as plain data: JSON, with the arrays beside it. Reading them runs no code.

`schema.py` lists the fields of the file.
"""

import json
import re
import zlib
from collections.abc import Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from fnngen import __version__
from fnngen.errors import FnngenError, InputError
from fnngen.files import StrPath, write_atomically
from fnngen.io.compression import compute_decompressed_size, make_memory_error, require_size_limit
from fnngen.models import MODELS, make_model, schema
from fnngen.models.base import Model

# A change to the schema's fields, or to their meaning, needs a new format and a migration.
FORMAT = 2
LEARNED_ATTRIBUTE = re.compile(r"[a-z]\w*_")
MAX_MODEL_BYTES = 2 * 10**9  # after decompression
DAMAGED_FILE_ERRORS = (
    *(BadZipFile, EOFError, zlib.error),
    *(AttributeError, KeyError, RuntimeError, TypeError, ValueError),
)


def write_model(content: Mapping[str, Any], path: StrPath) -> None:
    """Store the attributes of a `FittedModel`, given by name, in one file."""
    arrays: dict[str, Any] = {}
    fields = _rename_keys(content, _invert(schema.FITTED_MODEL_FIELDS))
    description = json.dumps({"release": __version__, "content": _encode(fields, arrays)})
    with write_atomically(path) as partial, partial.open("wb") as file:
        text = np.frombuffer(description.encode(), np.uint8)
        np.savez(file, allow_pickle=False, fnngen_format=FORMAT, json=text, **arrays)


def read_model(path: StrPath) -> dict[str, Any]:
    """What `write_model` stored, in this or any earlier format."""
    if not Path(path).is_file():
        cause = " A model cannot be read from a pipe." if Path(path).is_fifo() else ""
        raise InputError(f"There is no model file {path}.{cause}")
    try:
        arrays = _read_arrays(Path(path))
        if (version := int(arrays["fnngen_format"])) > FORMAT:
            raise InputError(
                f"{path} has format {version}, and this fnngen reads up to {FORMAT}. Upgrade."
            )
        fields = _decode(json.loads(arrays["json"].tobytes())["content"], arrays)
        if not isinstance(fields["estimator"], Model):
            raise TypeError
        fields = _migrate_format_1(fields) if version == 1 else fields
        return _rename_keys(fields, schema.FITTED_MODEL_FIELDS)
    except FnngenError:
        raise
    except MemoryError as error:
        raise make_memory_error(str(path)) from error
    except DAMAGED_FILE_ERRORS as error:
        raise InputError(f"{path} is not a saved fnngen model, or is damaged.") from error


def check_saveable(model: Model) -> None:
    if not model.saveable:
        raise InputError(
            f"A fitted {type(model).__name__} holds its training samples' genotypes, so it is "
            "never saved. It can be compared with other models."
        )


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    """`write_model` does not compress, so its files are within the limit whatever their size."""
    with ZipFile(path) as archive:
        max_bytes = max(MAX_MODEL_BYTES, path.stat().st_size)
        require_size_limit(compute_decompressed_size(archive), str(path), max_bytes)
    with np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)


def _migrate_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """It called the alleles major and minor, and only its estimator had the covariates' SD."""
    names = {"major": "other", "minor": "counted"}
    variants = {names.get(name, name): column for name, column in fields["variants"].items()}
    estimator = fields["estimator"]
    means = fields["covariate_means"]
    scales = estimator.covariate_scale_ if estimator.standardize else ()
    moments = {
        name: (means[name], float(scale))
        for name, scale in zip(means, scales, strict=False)
        if name in fields["levels"]
    }
    return fields | {"variants": variants, "covariate_moments": moments}


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    """The JSON form of a value. Its arrays are added to `arrays`."""
    if isinstance(value, Model):
        return {"model": [_encode(part, arrays) for part in _disassemble_model(value)]}
    if isinstance(value, np.generic):
        return value.item()
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        name = f"array{len(arrays)}"
        arrays[name] = array.astype(str) if array.dtype == object else array
        return {"array": name}
    if isinstance(value, Mapping):
        return {"dict": {name: _encode(item, arrays) for name, item in value.items()}}
    if isinstance(value, list | tuple | range):
        items = [_encode(item, arrays) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    return value


def _decode(value: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    match value:
        case {"model": [name, settings, fields]}:
            model = make_model(name, **_decode(settings, arrays))
            return _restore_fields(model, name, _decode(fields, arrays))
        case {"array": name}:
            return arrays[name]
        case {"dict": dict(items)}:
            return {name: _decode(item, arrays) for name, item in items.items()}
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
        case list():
            return [_decode(item, arrays) for item in value]
    return value


def _disassemble_model(model: Model) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """Its registered name, its settings and its fields."""
    check_saveable(model)
    name = _find_registered_name(model)
    learned = {key: item for key, item in vars(model).items() if LEARNED_ATTRIBUTE.fullmatch(key)}
    field_names = _invert(_get_model_fields(name, learned))
    if unlisted := learned.keys() - field_names.keys():
        raise TypeError(f"models/schema.py has no field of '{name}' for {sorted(unlisted)}.")
    fields = {
        field: _flatten_record(item, schema.RECORDS.get((name, field)))
        for field, item in _rename_keys(learned, field_names).items()
    }
    return name, model.get_params(deep=False), fields


def _restore_fields(model: Model, name: str, fields: Mapping[str, Any]) -> Model:
    """A field that the schema does not allow raises `KeyError`."""
    attributes = _get_model_fields(name, filter(LEARNED_ATTRIBUTE.fullmatch, fields))
    for field, item in fields.items():
        setattr(model, attributes[field], _build_record(item, schema.RECORDS.get((name, field))))
    return model


def _get_model_fields(name: str, own_names: Iterable[str]) -> schema.Fields:
    """`own_names` serve for a model that the schema does not list."""
    common_names = {*schema.COMMON_FIELDS, *schema.COMMON_FIELDS.values()}
    unlisted = {own: own for own in own_names if own not in common_names}
    return {**schema.COMMON_FIELDS, **schema.MODEL_FIELDS.get(name, unlisted)}


def _flatten_record(value: Any, record: schema.Record | None) -> Any:
    if record is None:
        return value
    if isinstance(value, list):
        return [_flatten_record(item, record) for item in value]
    if set(value._fields) != set(record.fields):
        raise TypeError(f"models/schema.py does not list the fields of {record.class_path}.")
    return tuple(_flatten_record(getattr(value, key), each) for key, each in record.fields.items())


def _build_record(value: Any, record: schema.Record | None) -> Any:
    if record is None:
        return value
    if isinstance(value, list):
        return [_build_record(item, record) for item in value]
    module, _, class_name = record.class_path.rpartition(".")
    record_class = getattr(import_module(f"fnngen.models.{module}"), class_name)
    items = zip(record.fields.items(), value, strict=True)
    return record_class(**{key: _build_record(item, each) for (key, each), item in items})


def _find_registered_name(model: Model) -> str:
    class_path = f"{type(model).__module__.removeprefix('fnngen.models.')}.{type(model).__name__}"
    for name, registered_path in MODELS.items():
        if registered_path == class_path:
            return name
    raise InputError(f"Only fnngen's own models can be saved, and {class_path} is not one.")


def _invert(fields: schema.Fields) -> schema.Fields:
    return {attribute: field for field, attribute in fields.items()}


def _rename_keys(values: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {names[key]: value for key, value in values.items()}
