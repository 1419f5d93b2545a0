"""The files that the user names: one by one, or by a pattern such as `parts/*.csv.gz`."""

import glob
import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from maxent.data.source import STDIN, FileName, Partition
from maxent.errors import FileError

_WILDCARD = re.compile(r"[*?[]")
_NULL = "__HIVE_DEFAULT_PARTITION__"


def is_pattern(path: Path) -> bool:
    return bool(_WILDCARD.search(str(path))) and not path.exists()


def matching(given: Sequence[Path]) -> list[FileName]:
    """Each file or folder, with a pattern's files in order. None may come twice.

    Below the folder that all of `given` share, one named `name=value` gives its rows that value.
    """
    given = [each.expanduser() if is_pattern(each) else each for each in given]
    paths = [path for each in given for path in (_matches(each) if is_pattern(each) else [each])]
    seen = set()
    for path in paths:
        if (key := str(path) if str(path) == STDIN else path.resolve()) in seen:
            raise FileError(str(path), "this file is named twice, so its rows would count twice.")
        seen.add(key)
    levels = zip(*(path.absolute().parts for path in (*given, *paths)), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [_partition(path, shared) for path in paths]


def _matches(pattern: Path) -> list[Path]:
    names = sorted(glob.glob(os.fspath(pattern), recursive=True))  # noqa: PTH207  (it may be absolute)
    if not (found := [path for path in map(Path, names) if path.is_file()]):
        raise FileError(str(pattern), "no file matches this pattern.")
    return found


def folder_keys(path: Path, skipped: int = 0) -> dict[str, str]:
    """The names and values of the `name=value` folders on the way to a file, past the first so many parts."""
    folders = path.absolute().parts[skipped : None if path.is_dir() else -1]
    pairs = (unquote(folder).partition("=") for folder in folders)
    return {key: value.replace(_NULL, "") for key, equals, value in pairs if equals}


def _partition(path: Path, shared: int) -> Partition:
    partition = Partition(path)
    partition.keys = folder_keys(path, shared)
    return partition
