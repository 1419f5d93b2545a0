"""Files of tagged sentences, read as one: to train on, or to score a tagger on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from maxent.batch import Origin
from maxent.data.labelled import joint_name
from maxent.data.options import ReadOptions
from maxent.data.passage import Passage
from maxent.data.source import FileName, Source
from maxent.data.tagged_file import TaggedFile, read_first
from maxent.data.tagged_matching import Match, SentenceMatcher
from maxent.errors import FileError, RowError


@dataclass
class TaggedSentences:
    name: str
    sentences: list[Sequence[Any]] = field(default_factory=list)
    tags: list[Sequence[Any]] = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)

    @property
    def n_tokens(self) -> int:
        return sum(map(len, self.tags))

    def add(self, passages: Iterable[tuple[Passage, Match]]) -> None:
        for passage, match in passages:
            self.sentences += by_sentence(match.tokens(passage), passage)
            self.tags += by_sentence(passage.columns[match.label], passage)
            self.origins.append(passage.origin)


def by_sentence(values: Sequence[Any], passage: Passage) -> list[Sequence[Any]]:
    return [values[start:stop] for start, stop in pairwise(passage.ends)]


@contextmanager
def naming_lines(origins: Iterable[Origin]) -> Iterator[None]:
    """Give an error about a sentence the file and the line where that starts."""
    try:
        yield
    except RowError as error:
        number = error.row
        for origin in origins:
            if number < len(origin.lines):
                raise origin.error(number, error.problem) from None
            number -= len(origin.lines)
        raise


def read_training(
    first: Source,
    others: Sequence[FileName],
    options: ReadOptions,
    label: str | None,
    stated: Mapping[str, str],
) -> tuple[TaggedSentences, TaggedFile]:
    """The first file, whose format is settled, settles the columns."""
    passage, training = read_first(first, label, stated)
    read = TaggedSentences(joint_name([first.path, *others]))
    read.add([(passage, Match(str(first.options.format), training.inputs, training.label))])
    matcher = SentenceMatcher(training, known_tags(read), options)
    for path in others:
        read.add(matcher.read(path))
    return read, training


def known_tags(read: TaggedSentences) -> set[str]:
    return {str(tag) for tags in read.tags for tag in tags}


def read_scored(paths: Sequence[FileName], matcher: SentenceMatcher) -> TaggedSentences:
    read = TaggedSentences(joint_name(paths))
    for path in paths:
        read.add(matcher.read(path))
    if not read.n_tokens:
        raise FileError(read.name, "there are no tokens.")
    if known_tags(read).isdisjoint(matcher.known_tags):
        raise FileError(read.name, "none of its tags is one of the model's. Is the column of tags filled in?")
    return read
