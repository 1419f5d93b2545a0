"""A tagger's training file: which columns are the word, the features and the tag. A model keeps that."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain, pairwise, takewhile
from operator import eq, lt
from typing import Any, Self

from maxent.data import conll, token_records
from maxent.data.options import UNSTATED, ReadOptions
from maxent.data.passage import Passage, look_like_spans
from maxent.data.source import Source
from maxent.data.splitting import Splitting
from maxent.data.table import name_key
from maxent.errors import FileError, NoRows
from maxent.wording import listed, quoted

_POSITION = re.compile(r"([0-9]{1,18})(?:[-.]([0-9]{1,18}))?")
_SAMPLE = 5000
"""Tokens from which a column's use is judged."""
_VALUES_KEPT = 200


@dataclass(frozen=True)
class TaggedFile:
    options: ReadOptions = UNSTATED
    columns: Sequence[str] = ("1", "2")
    inputs: Sequence[str] = ("1",)
    """The word, and then the features."""
    label: str = "2"
    splitting: Splitting | None = field(default_factory=Splitting)
    """None where the tokens are the user's own features."""
    values: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Each input's commonest values, by which its column is known in another file."""

    def state(self) -> dict[str, Any]:
        return {**asdict(self), "options": self.options.given()}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        try:
            splitting = state["splitting"] and Splitting(**state["splitting"])
            file = cls(**{**state, "options": ReadOptions(**state["options"]), "splitting": splitting})
            pieces = splitting.pieces if splitting else ()
            texts = chain(file.columns, pieces, *dict(file.values).values())
            known = {file.inputs[0], *file.inputs, file.label} <= set(file.columns)
            if known and isinstance(file.values, dict) and all(isinstance(text, str) for text in texts):
                return file
        except (LookupError, TypeError, ValueError):
            pass
        raise ValueError("The model's record of its training file is damaged.")


def find_column(source: Source, columns: Sequence[str], name: str, flag: str) -> str:
    """By its name in any letter case, or in a file of columns by its number."""
    numbers = [] if source.options.format == "tokens" else range(1, len(columns) + 1)
    for spellings in (map(name_key, columns), map(str, numbers), (f"column{n}" for n in numbers)):
        if found := dict(zip(spellings, columns, strict=False)).get(name_key(name)):
            return name if name in columns else found
    problem = f"there is no column {quoted(name)} for {flag}. The columns are {listed(columns)}."
    raise FileError(source.name, problem)


def read_first(source: Source, label: str | None, stated: Mapping[str, str]) -> tuple[Passage, TaggedFile]:
    """The whole of the first training file, and its columns' uses.

    `stated` has what the user said of some columns: "category" or "ignore".
    """
    of_records = source.options.format == "tokens"
    if of_records:
        records = token_records.first_records(source)
        if not records:
            next(token_records.read_token_records(source, ["tokens"]), None)  # to name the line at fault
            raise NoRows(source.name)
        columns = list(dict.fromkeys(key for record in records for key in record))
    else:
        passage = _whole(source, next(conll.read_conll(source), None))
        columns = list(passage.columns)
    label = label and find_column(source, columns, label, "--label")
    roles = {find_column(source, columns, name, f"--{role}"): role for name, role in stated.items()}
    ignored = [name for name in roles if roles[name] == "ignore"]
    if label in ignored:
        raise FileError(source.name, f"{quoted(label)} is the label, so it cannot be given to --ignore.")

    features: list[str] = []
    if of_records:
        word, label = record_keys(source, records, label, ignored, [*roles])
    elif source.options.format == "conllu":
        word, label = "form", label or "upos"
    else:
        word, label, features = _plain_columns(source, passage, label, roles)
    if word in (label, *ignored) or label in ignored:
        problem = f"the word is {quoted(word)} and the tag is {quoted(label)}, and both are needed."
        raise FileError(source.name, f"{problem} See --label and --ignore.")
    asked = [name for name in roles if name not in (word, label, *ignored)]
    inputs = [word, *(name for name in columns if name in (*features, *asked))]
    if of_records:
        passage = _whole(source, next(token_records.read_token_records(source, [*inputs, label]), None))
    else:
        conll.refuse_empty_words(passage, word)

    words = passage.columns[word]
    plain = not of_records or set(map(type, words)) == {str}
    if not plain and inputs[1:]:
        raise FileError(source.name, f"--category needs {quoted(word)} to hold words, not features.")
    counts = {name: Counter(map(str, passage.columns[name][:_SAMPLE])) for name in inputs if plain}
    values = {name: [value for value, _ in each.most_common(_VALUES_KEPT)] for name, each in counts.items()}
    file = TaggedFile(source.options, columns, inputs, label, Splitting.of(words) if plain else None, values)
    if plain and label not in roles:
        _check_tags(source, words, passage.columns[label], label)
    return passage, file


def _whole(source: Source, passage: Passage | None) -> Passage:
    if not (passage and passage.ends[-1]):
        raise NoRows(source.name)
    return passage


def record_keys(
    source: Source,
    records: Sequence[token_records.Record],
    label: str | None,
    ignored: Sequence[str] = (),
    not_tags: Sequence[str] = (),
) -> tuple[str, str]:
    """The keys of the tokens and of the tags."""
    if not (word := token_records.token_key(records, [label, *ignored])):
        raise FileError(source.name, 'there is no list of tokens, as in {"tokens": [...], "tags": [...]}.')
    keys = [label] if label else token_records.tag_keys(records, [word, *not_tags])
    if len(keys) != 1:
        problem = f"the tags may be any of {listed(keys)}. Name one with --label."
        raise FileError(source.name, problem if keys else f"there is no list of tags beside {quoted(word)}.")
    return word, keys[0]


def _plain_columns(
    source: Source, passage: Passage, label: str | None, roles: Mapping[str, str]
) -> tuple[str, str, list[str]]:
    """The word is first, the tag last, and the features between. Positions are none of these."""
    samples = {name: column[:_SAMPLE] for name, column in passage.columns.items()}
    free = [name for name in samples if roles.get(name) != "ignore"]
    if len(free) < 2:
        raise FileError(
            source.name, "a tagger needs a column of words and one of tags, but there is only one."
        )
    meant = [
        name for name in free if name in (label, *roles) or not _are_positions(samples[name], passage.ends)
    ]
    free = meant if meant[1:] else free
    if not label:
        label = ([name for name in free[1:] if name not in roles] or free)[-1]
        spans = [name for name in free if name not in roles and look_like_spans(samples[name])]
        if spans == free[:1]:
            label = free[0]
        elif spans and label not in spans:
            problem = f"column {spans[-1]} has span tags, but is not the last."
            raise FileError(source.name, f"{problem} Pass --label {spans[-1]} or --label {label}.")
    word, *features = free[: free.index(label)] or free[1:]
    while features and _nearly_always(eq, samples[word], passage.ends):  # a document's or a sentence's name
        word, *features = features
    tags = set(samples[label])
    for name in features:
        if name not in roles and 2 * len(tags.intersection(samples[name])) > len(tags.union(samples[name])):
            problem = f"column {name} has the same tags as column {label}, and may give the answer away."
            raise FileError(
                source.name, f"{problem} Pass --label {name}, --ignore {name} or --category {name}."
            )
    return word, label, features


def _are_positions(cells: Sequence[str], ends: Sequence[int]) -> bool:
    """Whether they are numbers such as `7` or `2-7` that rise along each sentence, as IDs and offsets do."""
    found = takewhile(bool, map(_POSITION.fullmatch, cells))
    numbers = [tuple(map(int, match.groups("0"))) for match in found if match]
    return len(numbers) == len(cells) and _nearly_always(lt, numbers, ends)


def _nearly_always(relation: Callable[[Any, Any], bool], cells: Sequence[Any], ends: Sequence[int]) -> bool:
    """Whether it holds between one token's cell and the next one's in the same sentence."""
    starts = set(ends)
    held = [relation(*pair) for place, pair in enumerate(pairwise(cells), 1) if place not in starts]
    return sum(held) > 0.9 * len(held)


def _check_tags(source: Source, words: Sequence[str], tags: Sequence[Any], label: str) -> None:
    distinct = dict.fromkeys(map(str, tags))
    if list(distinct) == ["_"]:
        raise FileError(source.name, f'column {quoted(label)} holds only "_". Choose another with --label.')
    if all(len(tag) > 2 and tag[0] == tag[-1] == '"' for tag in distinct):
        raise FileError(
            source.name, "every tag is in quotes, which here are plain text. Save it without them."
        )
    if len(distinct) > max(100, len(set(words)) // 2):
        examples = f"{len(distinct):,} different values, such as {listed(list(distinct)[:3])}"
        remedy = f"Choose another --label, or if they are tags, pass --label {label} --category {label}."
        raise FileError(source.name, f"column {quoted(label)} has {examples}. {remedy}")
