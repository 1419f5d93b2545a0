"""The limits that Linux's control groups put on this process, in either version and at any depth.

psutil reads none of them, and joblib and Dask miss those of a nested group.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

PROCESS = Path("/proc/self")


def _folders(controller: str) -> Iterator[Path]:
    """This process's group, and each above it, wherever the controller may be mounted."""
    with suppress(OSError, ValueError):
        lines = (line.split(":", 2) for line in (PROCESS / "cgroup").read_text().splitlines())
        groups = {name: Path(group) for _, names, group in lines for name in names.split(",")}
        for line in (PROCESS / "mountinfo").read_text().splitlines():
            _, _, _, root, mount, *_, kind, _, options = line.split(" ")
            version_1 = kind == "cgroup" and controller in options.split(",")
            if (version_1 or kind == "cgroup2") and (group := groups.get(controller if version_1 else "")):
                inner = group.relative_to(root) if group.is_relative_to(root) else Path()
                yield from (mount / part for part in (inner, *inner.parents))


def _words(folder: Path, *names: str) -> list[str]:
    """What those of the files that exist hold."""
    words = []
    for name in names:
        with suppress(OSError):
            words += (folder / name).read_text().split()
    return words


@cache
def cpu_quota() -> float:
    """In cores."""
    found = (_words(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us") for folder in _folders("cpu"))
    quotas = (int(words[0]) / int(words[1]) for words in found if len(words) == 2 and words[0].isdigit())
    return min(quotas, default=math.inf)


def free_memory() -> float:
    """The bytes left under the tightest limit. Cached files count as free, since Linux would drop them."""
    free = math.inf
    for folder in _folders("memory"):
        words = _words(
            folder, "memory.max", "memory.limit_in_bytes", "memory.current", "memory.usage_in_bytes"
        )
        if len(words) == 2 and words[0].isdigit():
            lines = _words(folder, "memory.stat")
            stat = dict(zip(lines[::2], lines[1::2], strict=False))
            cached = (
                stat.get(f"total_{name}", stat.get(name, 0)) for name in ("active_file", "inactive_file")
            )
            free = min(free, int(words[0]) - int(words[1]) + sum(map(int, cached)))
    return free
