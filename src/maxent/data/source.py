"""A file or standard input, gzipped or not, as blocks of whole lines."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias

from maxent.data.options import UNSTATED, ReadOptions
from maxent.errors import FileError
from maxent.runtime.cached import cached_property

FileName: TypeAlias = str | PathLike[str]

STDIN = "-"
MAX_LINE = 64 << 20
"""The most characters in a line, a cell or a document."""

_BLOCK = 1 << 20
_SAMPLE = 1 << 18
_HEAD = 2000
_GZIP = b"\x1f\x8b"


class Typed(str):
    """Text to be read as if it were piped in."""


class Partition(str):
    """A file's path, with the `name=value` folders that a pattern matched on the way to it."""

    keys: dict[str, str]


def absolute(path: FileName) -> FileName:
    """The same file, for a process in another folder."""
    whole = Partition(Path(path).absolute())
    whole.keys = getattr(path, "keys", {})
    return whole


def split_lines(text: str) -> Iterator[str]:
    """The lines of `text` with their ends, which are LF, CRLF or CR and nothing else."""
    return io.StringIO(text, newline="")


def count_lines(text: str) -> int:
    """The number of line ends in `text`."""
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def _starts_utf8(data: bytes) -> bool:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data)
    except UnicodeError:
        return False
    return True


def _likely_encoding(data: bytes, tried: str) -> str:
    """What to advise for bytes that could not be decoded."""
    if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf-16"
    if "16" in tried or 0 in data[:4]:
        return "utf-16-be" if data[:1] == b"\0" else "utf-16-le"
    return "cp1252"


class Source:
    """Text that is read once, from start to end, and whose start can be looked at first.

    With `batch_size`, `spent` tells a reader when to hand on the rows it has: after about that many
    characters, or on standard input whenever the next read might wait. Without it, a file is one batch.
    """

    def __init__(
        self,
        path: FileName,
        options: ReadOptions = UNSTATED,
        batch_size: int | None = None,
        habits: ReadOptions = UNSTATED,
    ) -> None:
        """`habits` are how a model's training file was read. They settle only what this file leaves open."""
        self.options, self.habits = options, habits
        self.keys = path.keys if isinstance(path, Partition) else {}
        self._typed = (
            io.BytesIO(f"{path}\n".encode(errors="surrogateescape")) if isinstance(path, Typed) else None
        )
        self.path = Path(STDIN if self._typed else path)
        self.is_stdin = str(self.path) == STDIN
        self.name = "the input" if self._typed else "standard input" if self.is_stdin else str(path)
        self.encoding = "UTF-8" if self._typed or not options.encoding else options.encoding
        self.batch_size = batch_size
        self.spent = False
        self._files = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._files.close()

    @cached_property
    def head(self) -> list[str]:
        """The first lines, with their ends."""
        return list(islice(split_lines(self._start[0]), _HEAD))

    def extend_head(self) -> bool:
        """Wait for more of the first lines, and say whether there were any."""
        first, blocks = self._start
        if len(self.head) == _HEAD or not (more := next(blocks, (0, ""))[1]):
            return False
        vars(self).update(_start=(first + more, blocks))
        del vars(self)["head"]
        return True

    def blocks(self) -> Iterator[tuple[int, str]]:
        """Runs of whole lines, each with the number of its first line."""
        size = 0
        for line, block in chain([(1, self._start[0])], self._start[1]):
            size = len(block) + (0 if self.spent else size)
            self.spent = self.batch_size is not None and (self.is_stdin or size >= self.batch_size)
            yield line, block

    def lines(self) -> Iterator[str]:
        """Every line, with its end. `spent` can be true only at the last line of a block."""
        for _, block in self.blocks():
            lines, spent, self.spent = list(split_lines(block)), self.spent, False
            yield from lines[:-1]
            self.spent = spent
            yield from lines[-1:]

    @cached_property
    def _start(self) -> tuple[str, Iterator[tuple[int, str]]]:
        blocks = self._cut(self._decode())
        _, first = next(blocks, (1, ""))
        if "\0" in first[:4]:
            raise FileError(
                self.name, "this is not text, or is UTF-16. Try --encoding utf-16, utf-16-le or utf-16-be."
            )
        return first, blocks

    def _read(self) -> Iterator[bytes]:
        if self.is_stdin and not self._typed and sys.stdin is None:
            raise FileError(self.name, "it is closed. Name a file.")
        stream: Any = self._typed or (
            sys.stdin.buffer if self.is_stdin else self._files.enter_context(self.path.open("rb"))
        )
        if not hasattr(stream, "peek"):
            stream = io.BufferedReader(stream)
        live = self.is_stdin and self.batch_size is not None
        if stream.peek(2)[:2] == _GZIP:
            stream, live = self._files.enter_context(gzip.GzipFile(fileobj=stream)), False
        size = max(_SAMPLE, min(_BLOCK, self.batch_size or _BLOCK))
        try:
            while data := stream.read1(size) if live else stream.read(size):
                yield data
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise FileError(self.name, f"the gzip data is damaged or cut short ({error}).") from None

    def _decode(self) -> Iterator[str]:
        """A model's training encoding holds for a new file that is not UTF-8, as its first accents show."""
        codec = codecs.lookup(self.encoding).name
        decoder = codecs.getincrementaldecoder("utf-8-sig" if codec == "utf-8" else codec)()
        habit = None if self._typed or self.options.encoding else self.habits.encoding
        for data in chain(self._read(), [b""]):
            if habit and not (data.isascii() and b"\0" not in data):
                if b"\0" in data or not _starts_utf8(data):
                    self.encoding, decoder = habit, codecs.getincrementaldecoder(habit)()
                habit = None
            yield decoder.decode(data, final=not data)

    def _cut(self, pieces: Iterator[str]) -> Iterator[tuple[int, str]]:
        line, held, length = 1, [""], 0
        try:
            for piece in pieces:
                # A final CR is held back, since it may be the first half of a CRLF.
                cut = max(piece.rfind("\n"), piece.rfind("\r", 0, -1)) + 1
                if cut:
                    block = "".join([*held, piece[:cut]])
                    yield line, block
                    line, held, length = line + count_lines(block), [], 0
                held.append(piece[cut:])
                length += len(piece) - cut
                if length > MAX_LINE:
                    raise FileError(
                        self.name, f"the line is over the limit of {MAX_LINE:,} characters.", line
                    )
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += count_lines(
                    "".join(held) + error.object[: error.start].decode(self.encoding, "ignore")
                )
            likely = _likely_encoding(getattr(error, "object", b""), self.encoding)
            problem = f"the text is not {self.encoding}. Name its encoding, as in --encoding {likely}."
            raise FileError(self.name, problem, line) from None
        if length:
            yield line, "".join(held)
