"""The model file: a ZIP archive of one JSON document and the arrays that it names. Loading runs no code."""

import io
import json
import math
import os
import zipfile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from maxent.arrays import Array

VERSION = 1
LARGEST_UNPACKED = 32 * 2**30
_DOCUMENT = "model.json"


def write_model(file: IO[bytes], kind: str, state: dict[str, Any]) -> None:
    arrays: list[Array] = []
    document = {"format": "maxent", "version": VERSION, "kind": kind, "state": _encode(state, arrays)}
    if (size := sum(array.nbytes for array in arrays)) > LARGEST_UNPACKED:
        raise ValueError(
            f"The model takes {size / 2**30:.0f} GiB, and a model file holds {LARGEST_UNPACKED >> 30} GiB."
        )
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document, allow_nan=False))
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, np.ascontiguousarray(array), version=(1, 0), allow_pickle=False)


def read_model(path: str | os.PathLike[str]) -> tuple[str, dict[str, Any]]:
    """The kind of model, and its state."""
    with open(path, "rb") as file:  # noqa: PTH123
        if file.read(4) != b"PK\x03\x04":
            raise ValueError(f"{path} is not a maxent model file.")
        try:
            return _read_archive(zipfile.ZipFile(file))
        except _Refused as refusal:
            raise ValueError(f"{path} {refusal}") from None
        except Exception as error:  # ZIP, JSON and NumPy each have several ways to say so
            raise ValueError(f"{path} is damaged or truncated: {error}.") from None


class _Refused(Exception):
    pass


def _read_archive(archive: zipfile.ZipFile) -> tuple[str, dict[str, Any]]:
    if (size := sum(member.file_size for member in archive.infolist())) > LARGEST_UNPACKED:
        raise _Refused(f"unpacks to {size / 2**30:.0f} GiB, and the limit is {LARGEST_UNPACKED >> 30} GiB.")
    document = json.loads(archive.read(_DOCUMENT)) if _DOCUMENT in archive.namelist() else None
    if not isinstance(document, dict) or document.get("format") != "maxent":
        raise _Refused("is not a maxent model file.")
    if document["version"] > VERSION:
        raise _Refused(
            f"has format version {document['version']}, but this maxent reads {VERSION}. Upgrade maxent."
        )
    return document["kind"], _decode(document["state"], archive)


def _encode(value: Any, arrays: list[Array]) -> Any:
    """Plain JSON, in which an object whose one key starts with $ stands for what JSON lacks."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": repr(value)}
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, list):
        return value if set(map(type, value)) <= {str} else [_encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"$tuple": _encode(list(value), arrays)}
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OT":
            return {"$objects": _encode(value.tolist(), arrays)}
        arrays.append(value)
        return {"$array": f"{len(arrays) - 1}.npy"}
    if isinstance(value, dict):
        if all(type(key) is str and not key.startswith("$") for key in value):
            return {key: _encode(item, arrays) for key, item in value.items()}
        return {"$items": _encode([list(pair) for pair in value.items()], arrays)}
    raise ValueError(
        f"{value!r} cannot be saved: "
        f"a model file holds text, numbers, booleans and tuples, not {type(value).__name__}."
    )


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return value if set(map(type, value)) <= {str} else [_decode(item, archive) for item in value]
    match value:
        case {"$float": text}:
            return float(text)
        case {"$tuple": items}:
            return tuple(_decode(items, archive))
        case {"$objects": items}:
            return np.fromiter(_decode(items, archive), object, len(items))
        case {"$array": name}:
            return _read_array(archive.read(name))
        case {"$items": pairs}:
            return dict(_decode(pairs, archive))
        case dict():
            return {key: _decode(item, archive) for key, item in value.items()}
    return value


def _read_array(data: bytes) -> Array:
    """The header's shape is checked against the bytes present before anything is allocated."""
    header = io.BytesIO(data)
    npy.read_magic(header)
    shape, fortran, dtype = npy.read_array_header_1_0(header)
    array = np.frombuffer(data, dtype, offset=header.tell()).reshape(shape, order="F" if fortran else "C")
    return array.astype(dtype.newbyteorder("="), order="C")
