"""CoNLL columns and CoNLL-U: a token a line, and an empty line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from maxent.batch import Origin
from maxent.data.passage import Passage
from maxent.data.source import Source, split_lines
from maxent.errors import FileError
from maxent.wording import counted, quoted

CONLLU = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
DOCSTART = "-DOCSTART-"
_SPACE = " \t\r\n"
"""Other white space, such as a no-break space, can be a token."""
_CELL = re.compile(f"[^{_SPACE}]+")
_NO_WORD = re.compile(r"[0-9]+[-.][0-9]+")
"""The ID of a multiword range or of an empty node."""
_SETTING = re.compile(r"# ?[\w. ]+ = ")
_SENTENCE_END = re.compile(rf"(?m)^(?!#|{DOCSTART})[ \t]*\S.*\n(?:[ \t\r]*\n|{DOCSTART})")
_HEADER = re.compile(r"(?i)(word|token|form)s?\s(.*\s)?(\w+_)?(tag|label|ner|chunk|pos|entity|bio|iob)s?\s*")


@dataclass(frozen=True)
class LineForm:
    """How a file's lines become cells."""

    tabs: bool
    width: int
    conllu: bool = False

    @classmethod
    def of(cls, lines: Sequence[str]) -> Self:
        """The usual number of columns. Tabs alone part them, unless nearly all lines have spaces as well."""
        lines = [line for line in lines if line.strip(_SPACE) and not line.startswith(DOCSTART)]
        lines = [line for line in lines if not line.startswith("#")] or lines
        spaced = Counter(len(_CELL.findall(line)) for line in lines)
        tabbed = Counter(line.rstrip(_SPACE).count("\t") + 1 for line in lines if "\t" in line)
        ((width, count),) = spaced.most_common(1) or [(1, 0)]
        if 2 * tabbed.total() <= len(lines):
            return cls(False, width)
        ((tab_width, _),) = tabbed.most_common(1)
        return cls(False, width) if width > tab_width and count == len(lines) > 9 else cls(True, tab_width)

    @property
    def names(self) -> Sequence[str]:
        return CONLLU if self.conllu else [str(number + 1) for number in range(self.width)]

    def cells(self, line: str) -> list[str]:
        if not (self.tabs and "\t" in line):
            return _CELL.findall(line)
        cells = [cell.strip(" ") or cell for cell in line.rstrip(_SPACE).split("\t")]
        return cells if len(cells) <= self.width or self.conllu else list(filter(None, cells))

    def is_comment(self, line: str, starts_sentence: bool) -> bool:
        """In plain CoNLL `#` is a token, unless its line stands above a sentence and cannot be one."""
        if self.conllu or not line.startswith("#"):
            return line.startswith("#")
        untabbed = self.tabs and "\t" not in line and line.startswith("# ")
        too_long = line[1:2].isspace() and len(self.cells(line)) > self.width
        return starts_sentence and bool(untabbed or too_long or _SETTING.match(line))

    def with_cell(self, line: str, place: int, cell: str, replacing: bool) -> str:
        """The line with `cell` as its column at `place`, and all its spacing as it was."""
        body = line.rstrip(_SPACE)
        end = line[len(body) :]
        if self.tabs and "\t" in line and body.count("\t") + 1 == self.width:
            cells = body.split("\t")
            if place == self.width:  # an empty last column is there to be filled
                end = end.removeprefix("\t")
            cells[place : place + replacing] = [cell]
            return "\t".join(cells) + end
        spans = [match.span() for match in _CELL.finditer(body)]
        if replacing:
            start, stop = spans[place - self.width]
            return body[:start] + cell + body[stop:] + end
        gap = "\t" if "\t" in body or self.width == 1 else " "
        if place == self.width:
            return body + gap + cell + end
        return body[: spans[place][0]] + cell + gap + body[spans[place][0] :] + end


def layout_of(source: Source) -> LineForm:
    return (
        LineForm(True, len(CONLLU), True) if source.options.format == "conllu" else LineForm.of(source.head)
    )


def first_sentences(source: Source, layout: LineForm) -> list[list[list[str]]]:
    """The cells of the first lines, sentence by sentence, whether or not they are well formed."""
    sentences: list[list[list[str]]] = [[]]
    for line in source.head[_has_header(source) :]:
        if not line.strip(_SPACE) or line.startswith(DOCSTART):
            sentences.append([])
        elif not layout.is_comment(line, not sentences[-1]):
            sentences[-1].append(layout.cells(line))
    return list(filter(None, sentences))


def await_sentence(source: Source) -> None:
    """A pipe may have brought only a comment or a few tokens so far, which do not show the columns."""
    while not _SENTENCE_END.search("".join(source.head)) and source.extend_head():
        pass


def is_conllu(source: Source) -> bool:
    """Whether lines have ten columns, of which the first counts each sentence's words, and one is `_`."""
    sentences = first_sentences(source, LineForm(True, len(CONLLU), True))
    if not sentences:
        return any(map(_SETTING.match, source.head))
    rows = [row for sentence in sentences for row in sentence]
    return 2 * sum(len(row) == len(CONLLU) and "_" in row for row in rows) >= len(rows) and 2 * sum(
        first[0] in ("1", "0.1") or first[0][:2] == "1-" for first, *_ in sentences
    ) > len(sentences)


def _has_header(source: Source) -> bool:
    """Whether the first line is like `word tag`."""
    return bool(source.head and _HEADER.fullmatch(source.head[0]))


def read_conll(source: Source) -> Iterator[Passage]:
    """Runs of whole sentences. Together their `text` is the whole file."""
    layout, header = layout_of(source), _has_header(source)
    width, conllu = layout.width, layout.conllu
    separator, other = "\t " if layout.tabs else " \t"
    text: list[str] = []
    cells: list[str] = []
    places: list[int] = []
    ends, first_line, whole = [0], 1, 0

    def passage(n_lines: int) -> Passage:
        size = ends[-1]
        columns = {name: cells[j : size * width : width] for j, name in enumerate(layout.names)}
        origin = Origin(source.name, [first_line + places[start] for start in ends[:-1]], "line")
        return Passage(dict(columns), ends, origin, text[:n_lines], places[:size])

    for _, block in source.blocks():
        start = len(text)
        text += split_lines(block)
        for place in range(start + (header and first_line + start == 1), len(text)):
            line = text[place]
            row = line.rstrip(_SPACE).split(separator)
            if len(row) != width or other in line or "" in row or line[0] in "#-":
                if row == [""] or line.startswith(DOCSTART):
                    whole = place + 1
                    if len(places) > ends[-1]:
                        ends.append(len(places))
                    continue
                if layout.is_comment(line, len(places) == ends[-1]):
                    continue
                if len(row := layout.cells(line)) != width:
                    raise FileError(source.name, _ragged(layout, row), first_line + place)
            if conllu and not row[0].isdigit():
                if _NO_WORD.fullmatch(row[0]):
                    continue
                problem = f"{quoted(row[0])} is no word's number. For plain columns, pass --format conll."
                raise FileError(source.name, problem, first_line + place)
            if conllu and row[0] == "1" and len(places) > ends[-1]:
                raise FileError(
                    source.name, "a new sentence needs an empty line above it.", first_line + place
                )
            cells += row
            places.append(place)
        if source.spent and whole:
            yield passage(whole)
            cells, places = cells[ends[-1] * width :], [place - whole for place in places[ends[-1] :]]
            text, ends, first_line, whole = text[whole:], [0], first_line + whole, 0
    if len(places) > ends[-1]:
        ends.append(len(places))
    if text:
        yield passage(len(text))


def refuse_empty_words(passage: Passage, word: str) -> None:
    words, places = passage.columns[word], passage.places
    if "" in words:
        line = passage.origin.lines[0] + places[words.index("")] - places[0]
        raise FileError(passage.origin.name, "the word is empty. Fill it in, or remove the line.", line)


def _ragged(layout: LineForm, row: list[str]) -> str:
    found = f"the line has {counted(len(row), 'column')}"
    if layout.conllu:
        return f"{found}, but CoNLL-U has 10, with tabs between. For plain columns, pass --format conll."
    spaces = " A word that holds a space needs tabs between the columns." * (
        len(row) > layout.width and not layout.tabs
    )
    return f"{found}, but the first lines have {layout.width}.{spaces}"
