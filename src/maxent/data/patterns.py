"""Patterns that name many files, such as `parts/*.csv.gz`."""

import glob
import re
from pathlib import Path

from maxent.errors import FileError


def is_pattern(data: Path) -> bool:
    return bool(re.search(r"[*?[]", str(data))) and not data.exists()


def matching(data: Path) -> list[Path]:
    """The files that a pattern names, in order; or the one file or folder."""
    if str(data) == "-":
        raise ValueError(
            "Workers cannot read standard input. Name a file, or a pattern such as 'parts/*.csv'."
        )
    if not is_pattern(data):
        data.stat()
        return [data]
    names = glob.glob(str(data.expanduser()), recursive=True)  # noqa: PTH207  (Path.glob has no absolute form)
    if not (paths := [path for path in map(Path, sorted(names)) if path.is_file()]):
        raise FileError(str(data), "no file matches this pattern.")
    return paths
