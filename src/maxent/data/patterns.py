"""The files that the user names: one by one, or by a pattern such as `parts/*.csv.gz`."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from maxent.data.source import STDIN, FileName, Partition
from maxent.errors import FileError

_WILDCARD = re.compile(r"[*?[]")


def is_pattern(path: Path) -> bool:
    return bool(_WILDCARD.search(str(path))) and not path.exists()


def matching(given: Sequence[Path]) -> list[FileName]:
    """Each file or folder, with a pattern's files in order. None may come twice."""
    paths = [path for each in given for path in (_matches(each) if is_pattern(each) else [each])]
    seen = set()
    for path in paths:
        if (key := str(path) if str(path) == STDIN else Path(path).resolve(strict=False)) in seen:
            raise FileError(str(path), "this file is named twice, so its rows would count twice.")
        seen.add(key)
    return paths


def _matches(pattern: Path) -> list[FileName]:
    """Folders named `name=value`, where the pattern varies, give a file's rows that value."""
    pattern = pattern.expanduser()
    fixed = next(place for place, part in enumerate(pattern.parts) if _WILDCARD.search(part))
    found: list[FileName] = []
    for name in sorted(glob.glob(os.fspath(pattern), recursive=True)):  # noqa: PTH207  (it may be absolute)
        if Path(name).is_file():
            pairs = (unquote(part).partition("=") for part in Path(name).parts[fixed:-1])
            found.append(path := Partition(name))
            path.keys = {
                key: value.replace("__HIVE_DEFAULT_PARTITION__", "") for key, equals, value in pairs if equals
            }
    if not found:
        raise FileError(str(pattern), "no file matches this pattern.")
    return found
