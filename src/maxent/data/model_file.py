"""The model file: a ZIP archive of one JSON document and the arrays that it names. Loading runs no code."""

import io
import json
import math
import zipfile
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.lib import format as npy

from maxent.arrays import Array
from maxent.data.atomic import replacing
from maxent.data.migrations import upgraded
from maxent.data.source import FileName

VERSION = 2
LARGEST_UNPACKED = 32 * 2**30
_DOCUMENT = "model.json"


class Savable(Protocol):
    kind: ClassVar[str]

    def state(self) -> dict[str, Any]: ...

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self: ...


def save(model: Savable, path: FileName) -> None:
    """A failed or interrupted save leaves any old file as it was."""
    kind, state = model.kind, model.state()
    arrays: list[Array] = []
    document = {"format": "maxent", "version": VERSION, "kind": kind, "state": _encode(state, arrays)}
    if (size := sum(array.nbytes for array in arrays)) > LARGEST_UNPACKED:
        raise ValueError(
            f"The model takes {size / 2**30:.0f} GiB, and a model file holds {LARGEST_UNPACKED >> 30} GiB."
        )
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document, allow_nan=False))
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, np.ascontiguousarray(array), version=(1, 0), allow_pickle=False)


def load(path: FileName, *classes: type[Savable]) -> Any:
    """The model in a file, which must be of one of these classes."""
    version, kind, state = _read(path)
    for model_class in (each for each in classes if each.kind == kind):
        try:
            return model_class.restore(upgraded(version, kind, state))
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
            raise ValueError(f"{path} is damaged: {error}.") from None
    wanted = " or ".join(each.kind for each in classes)
    raise ValueError(f"{path} holds a {kind} model, but a {wanted} model is needed here.")


def _read(path: FileName) -> tuple[int, str, dict[str, Any]]:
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


def _read_archive(archive: zipfile.ZipFile) -> tuple[int, str, dict[str, Any]]:
    if (size := sum(member.file_size for member in archive.infolist())) > LARGEST_UNPACKED:
        raise _Refused(f"unpacks to {size / 2**30:.0f} GiB, and the limit is {LARGEST_UNPACKED >> 30} GiB.")
    document = json.loads(archive.read(_DOCUMENT)) if _DOCUMENT in archive.namelist() else None
    if not isinstance(document, dict) or document.get("format") != "maxent":
        raise _Refused("is not a maxent model file.")
    if document["version"] > VERSION:
        raise _Refused(
            f"has format version {document['version']}, but this maxent reads {VERSION}. Upgrade maxent."
        )
    return document["version"], document["kind"], _decode(document["state"], archive)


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
