"""Writing a file all at once or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def _naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """A full disk is reported with no file's name, and a refusal with that of the draft."""
    try:
        yield
    except OSError as error:
        if error.strerror and (not error.filename or str(error.filename).endswith(".tmp")):
            error.filename = os.fspath(path)
        raise


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A new file that takes the place of `path` only if the block ends without an error."""
    target = Path(path)
    if target.exists() and not target.is_file():  # a device or a pipe must not be renamed over
        with _naming(path), target.open("wb") as stream:
            yield stream
        return
    target = target.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {target.parent} to write {target.name} in.")
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with _naming(path), draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
