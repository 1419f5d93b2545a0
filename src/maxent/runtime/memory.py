"""Refusing at once a job that cannot fit in memory."""

from pathlib import Path

_ALWAYS_FITS = 1 << 28


def available_bytes() -> int:
    """The free memory, or a container's limit if that is lower."""
    import psutil

    limit = Path("/sys/fs/cgroup/memory.max")
    text = limit.read_text().strip() if limit.exists() else ""
    available = int(psutil.virtual_memory().available)
    return min(available, int(text)) if text.isdigit() else available


def require_memory(needed: float, what: str, remedy: str) -> None:
    if needed > _ALWAYS_FITS and needed > (available := available_bytes()):
        raise ValueError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is available. {remedy}"
        )
