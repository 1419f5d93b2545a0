"""Reading another file of sentences the way a tagger's training file was read."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from maxent.data import conll, token_records
from maxent.data.documents import TEXT
from maxent.data.formats import format_by_name
from maxent.data.options import SENTENCES, ReadOptions
from maxent.data.passage import Passage
from maxent.data.reader import read_as
from maxent.data.sentence_formats import sentences_by_name
from maxent.data.source import FileName, Source
from maxent.data.splitting import read_text
from maxent.data.tagged_file import TaggedFile, find_column, record_keys
from maxent.errors import FileError
from maxent.wording import counted, listed, quoted

_Columns = Mapping[str, Sequence[str]]
_RECORD = re.compile(r'\s*(\{\s*["}]|\[\s*(\{|\[?"[^"\n]*"[],]))')
"""The start of JSON. Its reader refuses what is not an object a line."""
_WORDLIKE = re.compile(r"\w")
_UNIVERSAL_TAGS = frozenset(
    "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split()  # noqa: SIM905
)


class Match(NamedTuple):
    """Where one file has a tagger's inputs and its tags."""

    format: str
    inputs: Sequence[str]
    label: str
    """The column or key that holds the tags, or that would."""
    has_label: bool = True
    layout: conll.LineForm | None = None

    def tokens(self, passage: Passage) -> Sequence[Any]:
        """Words, or tuples of a word and its features."""
        words, *features = (passage.columns[name] for name in self.inputs)
        if self.format == "tokens":
            features = [list(map(str, column)) for column in features]
        return list(zip(words, *features, strict=True)) if features else words


@dataclass(frozen=True)
class SentenceMatcher:
    """Reads files like `training`. Unless `predicting`, they must have tags."""

    training: TaggedFile
    known_tags: Collection[str]
    options: ReadOptions
    label: str | None = None
    """The column of tags, if the user names one."""
    predicting: bool = False

    def read(self, path: FileName, batch_size: int | None = None) -> Iterator[tuple[Passage, Match]]:
        with Source(path, self.options, batch_size, self.training.options) as source:
            format = read_as(source, self._format(source))
            if format != "tokens" and not self.training.splitting:
                problem = "the model was trained on tokens with their own features, so it needs JSON Lines."
                raise FileError(source.name, problem)
            if format == "lines":
                yield from self._text(source)
            elif format == "tokens":
                match = self._in_records(source)
                keys = dict.fromkeys([*match.inputs, *[match.label] * (not self.predicting)])
                yield from ((each, match) for each in token_records.read_token_records(source, list(keys)))
            else:
                conll.await_sentence(source)
                match = self._in_conllu(source) if format == "conllu" else self._in_columns(source)
                for passage in conll.read_conll(source):
                    if not self.predicting:
                        conll.refuse_empty_words(passage, match.inputs[0])
                    yield passage, match

    def _format(self, source: Source) -> str:
        known = self.options.format or sentences_by_name(source) or format_by_name(source)
        if known in ("jsonl", "parquet") or (not known and _RECORD.match("".join(source.head))):
            return "tokens"
        if known in SENTENCES or (known == "lines" and self.predicting):
            return str(known)
        if self.options.format or known not in (None, "tsv"):
            wanted = "conll, conllu, jsonl or parquet" + ", or lines of text" * self.predicting
            raise FileError(source.name, f"this is {known}, but a tagger reads {wanted}. See --format.")
        if conll.is_conllu(source):
            return "conllu"
        return "conll" if not self.predicting or self._has_columns(source) or known else "lines"

    def _has_columns(self, source: Source) -> bool:
        """Whether the first lines are a token each. Otherwise they are text."""
        layout, training = conll.LineForm.of(source.head), self.training
        runs = conll.first_sentences(source, layout)
        rows = [row for run in runs for row in run]
        if any(line.startswith(conll.DOCSTART) for line in source.head):
            return True
        even = [row for row in rows if len(row) == layout.width]
        if not even or len(even) < 0.75 * len(rows):
            return False
        if layout.width == 1:
            characters = training.splitting and training.splitting.characters
            return len(even) == len(rows) > 1 and not (characters and any(cell[1:] for (cell,) in even))
        if 2 * sum(any(cell.count(" ") > 1 for cell in row[:2]) for row in even) > len(even):
            raise FileError(source.name, "a column holds texts. Keep only that one, or pass --format conll.")
        if layout.tabs or (len(runs) > 1 and len(even) == len(rows) > 4 * len(runs)):
            return True
        usual = len(training.columns) if training.options.format == "conll" else len(training.inputs) + 1
        known = {"_", *self.known_tags}.union(
            *(training.values.get(name, ()) for name in training.inputs[1:])
        )
        # Marks are tags in some sets, but any text may end with one.
        columns = ([cell for cell in cells if _WORDLIKE.search(cell)] for cells in zip(*even, strict=True))
        return (layout.width <= usual or len(even) > 2) and any(
            2 * sum(cell in known for cell in cells) > len(cells)
            for place, cells in enumerate(columns)
            if place or training.label == "1"
        )

    def _text(self, source: Source) -> Iterator[tuple[Passage, Match]]:
        assert self.training.splitting
        if self.label:
            raise FileError(source.name, "plain lines have no column for --label. See --format.")
        for passage in read_text(source, self.training.splitting):
            if self.training.inputs[1:] and passage.ends[-1]:
                raise self._lacking(source, "lines of text")
            yield passage, Match("lines", [TEXT], "", has_label=False)

    def _lacking(self, source: Source, found: str) -> FileError:
        features, trained = self.training.inputs[1:], self.training.options.format
        columns = f"{'columns' if features[1:] else 'column'} {listed(features)}"
        problem = f"beside each word, the model needs training's {columns}, but this has {found}."
        how = (
            "with " + " ".join(f"--ignore {name}" for name in features)
            if trained == "conll"
            else "without them"
        )
        remedy = f"For a model of words alone, train {how}. For another format, pass --format."
        return FileError(source.name, f"{problem} {remedy}")

    def _in_records(self, source: Source) -> Match:
        training, records = self.training, token_records.first_records(source)
        keys, inputs = token_records.list_keys(records), list(training.inputs)
        if not records:
            return Match("tokens", inputs, training.label)
        alike = training.options.format == "tokens"
        if inputs[1:] and not set(inputs[1:]) <= set(keys):
            raise self._lacking(source, f"the lists {listed(keys)}")
        label = self.label or (training.label if training.label in keys else None)
        if self.predicting:
            label = label or (training.label if alike else "tags")
        word, label = record_keys(source, records, label, inputs[1:], inputs[1:])
        if alike and not self.label and not self.predicting and label != training.label:
            problem = f"there is no {quoted(training.label)}. If {quoted(label)} holds the tags, name it"
            raise FileError(source.name, f"{problem} with --label.")
        return Match("tokens", [inputs[0] if inputs[0] in keys else word, *inputs[1:]], label)

    def _in_conllu(self, source: Source) -> Match:
        training, alike = self.training, self.training.options.format == "conllu"
        if training.inputs[1:] and not alike:
            raise self._lacking(source, "the columns of CoNLL-U")
        label = training.label if alike else "upos" if set(self.known_tags) <= _UNIVERSAL_TAGS else None
        if not (label := self.label or label):
            raise FileError(source.name, "name the column for this model's tags, as in --label xpos.")
        inputs = training.inputs if alike else ["form"]
        if (label := find_column(source, conll.CONLLU, label, "--label")) in ("id", *inputs):
            raise FileError(source.name, f"{quoted(label)} cannot hold the tags. Choose another --label.")
        layout = conll.layout_of(source)
        self._check_filled(source, _first_columns(source, layout), inputs)
        return Match("conllu", inputs, label, layout=layout)

    def _in_columns(self, source: Source) -> Match:
        """Columns come in training's order: all of them, or only those in use; with or without the tag."""
        training, layout = self.training, conll.layout_of(source)
        own, columns = layout.names, _first_columns(source, layout)
        if not columns:  # there may be no tokens at all, or the reader will find a line too long
            return Match("conll", [own[0]] * len(training.inputs), own[-1], layout=layout)

        def holds_tags(place: int) -> bool:
            cells = columns[own[place]]
            return 2 * sum(cell in self.known_tags or cell == "_" for cell in cells) > len(cells)

        orders = [list(training.columns)] * (training.options.format == "conll")
        orders.append([*training.inputs, training.label])
        if not training.inputs[1:]:
            orders.append([*training.inputs, *[""] * (len(own) - 2), training.label])
        if self.label:
            place = own.index(find_column(source, own, self.label, "--label"))
            orders = [[name for name in order if name != training.label] for order in orders]
            orders = [[*order[:place], training.label, *order[place:]] for order in orders]
        tagged = [order for order in orders if len(order) == len(own)]
        sure = [order for order in tagged if self.label or holds_tags(order.index(training.label))]
        if not training.inputs[1:]:
            orders.append([*training.inputs, *[""] * (len(own) - 1), training.label])
        untagged = [order for order in orders if len(order) == len(own) + 1 and self.predicting]
        as_trained = [order for order in tagged if order == list(training.columns)]
        # Where the tags were, one value on every line stands for them. Other values are worth keeping.
        blank = [order for order in as_trained if len(set(columns[own[order.index(training.label)]])) == 1]
        if self.predicting:
            kept = [name if name != training.label else "" for name in training.columns]
            as_trained = [[*kept, training.label]] * len(as_trained)
        for order in (*sure, *blank, *untagged, *as_trained):
            has_label = len(order) == len(own)
            names = order if has_label else [name for name in order if name != training.label]
            inputs = [own[names.index(name)] for name in training.inputs]
            self._check_order(source, columns, inputs)
            self._check_filled(source, columns, inputs)
            return Match("conll", inputs, str(order.index(training.label) + 1), has_label, layout)
        found = counted(len(own), "column")
        if self.predicting and training.inputs[1:]:
            raise self._lacking(source, found)
        needs = f"a word{', its features' * (len(training.inputs) > 1)} and one of the model's tags"
        raise FileError(source.name, f"each line needs {needs}, as in training, but these have {found}.")

    def _check_order(self, source: Source, columns: _Columns, inputs: Sequence[str]) -> None:
        """Refuse a file in which training's values stand in another column, or tags stand in their place."""
        found, tags = {name: _lettered(cells) for name, cells in columns.items()}, _lettered(self.known_tags)
        names = dict(zip(inputs, self.training.inputs, strict=True))
        usual = {own: _lettered(self.training.values.get(name, ())) for own, name in names.items()}
        fits = {own: len(found[own] & usual[own]) for own in inputs}
        for own in (own for own in inputs if usual[own]):
            shared = {other: len(cells & usual[own]) for other, cells in found.items()}
            best = max(shared, key=shared.__getitem__)
            if shared[best] > max(3, 3 * fits[own], fits.get(best, 0)):
                instead = f"column {best} seems to"
            elif len(found[own] & (tags - usual[own])) > max(1, len(found[own]) / 2):
                instead = "it has the model's tags"
            else:
                continue
            what = "the words" if own == inputs[0] else f"training's column {quoted(names[own])}"
            problem = f"column {own} should hold {what}, but {instead}."
            raise FileError(source.name, f"{problem} Give the file training's columns, in the same order.")

    def _check_filled(self, source: Source, columns: _Columns, inputs: Sequence[str]) -> None:
        for name, own in zip(self.training.inputs[1:], inputs[1:], strict=True):
            commonest = self.training.values.get(name, "_")[:3]
            if len(cells := columns.get(own, ())) > 1 and set(cells) == {"_"} and "_" not in commonest:
                raise self._lacking(source, f'only "_" in column {own}')


def _first_columns(source: Source, layout: conll.LineForm) -> _Columns:
    """The cells of the first tokens, by column."""
    rows = [row for run in conll.first_sentences(source, layout) for row in run if len(row) == layout.width]
    rows = [row for row in rows if row[0].isdigit()] if layout.conllu else rows
    return dict(zip(layout.names, zip(*rows, strict=True), strict=False))


def _lettered(cells: Iterable[str]) -> set[str]:
    """Marks and numbers are left out, since columns of any kind have them."""
    return {cell.lower() for cell in set(cells) if any(map(str.isalpha, cell))}
