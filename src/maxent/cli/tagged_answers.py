"""A tagger's predictions: the file written back with its tags, or JSON Lines."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, TextIO

import numpy as np

from maxent.data.passage import Passage
from maxent.data.tagged import by_sentence, naming_lines
from maxent.data.tagged_matching import Match
from maxent.data.writers import json_text
from maxent.tag.tagger import Tagger
from maxent.wording import CONTROL, escaped


class TaggedAnswers:
    """With `keep`, tags that the file already has stay beside the model's."""

    def __init__(self, model: Tagger, stream: TextIO, top: int | None, keep: bool, as_json: bool) -> None:
        if top and not as_json:
            raise ValueError("A tagger's file has room for one tag a token, so --top needs --json.")
        self.model, self.stream, self.top, self.keep, self.as_json = model, stream, top, keep, as_json
        self.numbers = {tag: number for number, tag in enumerate(model.classes.tolist())}

    def write(self, sentences: list[Sequence[Any]], passage: Passage, match: Match) -> None:
        if self.keep and (match.format == "lines" or (match.format == "conllu" and not self.as_json)):
            raise ValueError(f"--keep needs room for more columns, and {match.format} has none.")
        with naming_lines([passage.origin]):
            tags = self.model.predict(sentences) if sentences else []
        if self.as_json:
            lines = [json_text(answer) + "\n" for answer in self._answers(sentences, tags, passage, match)]
        elif match.format == "tokens":
            lines = [
                json_text(self._record(*pair, match.label)) + "\n"
                for pair in zip(passage.text, tags, strict=True)
            ]
        elif match.format == "lines":
            pairs = zip(sentences, tags, strict=True)
            lines = ["".join(map("{}\t{}\n".format, *pair)) + "\n" for pair in pairs]
        else:
            lines = self._columns(tags, passage, match)
        text = "".join(lines)
        self.stream.write(CONTROL.sub(escaped, text) if self.stream.isatty() else text)
        self.stream.flush()

    def _record(self, record: dict[str, Any], tags: list[Any], key: str) -> dict[str, Any]:
        while self.keep and key in record:
            key = f"predicted_{key}"
        return record | {key: tags}

    def _columns(self, tags: list[list[Any]], passage: Passage, match: Match) -> list[str]:
        layout, lines = match.layout, list(passage.text)
        assert layout
        column = layout.names.index(match.label) if match.has_label else int(match.label) - 1
        column, replacing = (layout.width, False) if self.keep else (column, match.has_label)
        for place, tag in zip(passage.places, chain.from_iterable(tags), strict=True):
            lines[place] = layout.with_cell(lines[place], column, str(tag), replacing)
        return lines

    def _answers(
        self, sentences: list[Sequence[Any]], tags: list[list[Any]], passage: Passage, match: Match
    ) -> list[dict[str, Any]]:
        if not sentences:
            return []
        model, answers = self.model, []
        words = by_sentence(passage.columns[match.inputs[0]], passage)
        spans = model.spans(sentences) if model.scheme else None
        for number, p in enumerate(model.probabilities(sentences)):
            chosen = p[np.arange(len(p)), np.array([self.numbers[tag] for tag in tags[number]], int)]
            answer = {"tokens": words[number], "tags": tags[number], "probabilities": chosen}
            if self.top:
                ranking = np.argsort(-p, axis=1, kind="stable")[:, : self.top]
                rows = model.classes[ranking].tolist(), np.take_along_axis(p, ranking, axis=1).tolist()
                answer["top"] = [dict(zip(*row, strict=True)) for row in zip(*rows, strict=True)]
            if spans:
                answer["spans"] = [span._asdict() for span in spans[number]]
            if self.keep:
                part = slice(*passage.ends[number : number + 2])
                cells = {name: column[part] for name, column in passage.columns.items()}
                answer["input"] = passage.text[number] if match.format == "tokens" else cells
            answers.append(answer)
        return answers
