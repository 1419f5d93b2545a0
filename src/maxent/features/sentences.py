"""Sentences with their tokens end to end, and what turns those tokens into inputs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from itertools import accumulate, chain, pairwise
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

import numpy as np

from maxent.arrays import Array, Floats, Sparse
from maxent.designs.linear import Linear
from maxent.errors import RowError

T = TypeVar("T", bound="Sequence[Any] | Array")


class Sentences(NamedTuple):
    """A token is a word; a tuple of a word and more columns; or features, as a dict or a list of names."""

    tokens: list[Any]
    ends: Array
    """Sentence i has `tokens[ends[i] : ends[i + 1]]`, which may be none. They are int64, and start at 0."""
    first_string: int | None = None
    """The first sentence that was given as one string of several characters."""

    @property
    def n_columns(self) -> int | None:
        """1 for words, the length of tuples, 0 for the user's own features, and None without tokens."""
        if not self.tokens:
            return None
        return len(first) if isinstance(first := self.tokens[0], tuple) else int(isinstance(first, str))

    def error(self, token: int, problem: str) -> RowError:
        """`problem` goes on from "token 3", for a token that is numbered end to end."""
        number = int(self.ends.searchsorted(token, "right")) - 1
        return sentence_error(number, f"token {token - self.ends[number]} {problem}")

    def split(self, values: T) -> list[Any]:
        """One value for each token, as a run for each sentence."""
        return [values[start:stop] for start, stop in pairwise(self.ends.tolist())]


class TokenEncoder(ABC):
    n_inputs: int
    n_columns: int
    """1 for plain words, more for tuples, and 0 for the user's own features."""

    def check(self, sentences: Sentences) -> None:
        """Refuse tokens of another form than training had."""
        if (found := sentences.n_columns) is not None and found != self.n_columns:
            trained, given = map(_columns_text, (self.n_columns, found))
            raise sentences.error(0, f"is {given}, but each token in training was {trained}.")

    @abstractmethod
    def encode(self, sentences: Sentences) -> Sparse:
        """Tokens × inputs, finite, with no input twice in a row. Inputs unseen in training are left out."""

    def scores(self, sentences: Sentences, linear: Linear) -> Floats:
        """Tokens × tags."""
        return linear.scores(self.encode(sentences))

    @abstractmethod
    def name(self, number: int) -> str:
        """An input's name, for people to read."""

    @abstractmethod
    def state(self) -> dict[str, Any]: ...


def sentence_error(number: int, problem: str) -> RowError:
    return RowError(number, problem, f"Sentence {number}")


def _columns_text(n_columns: int) -> str:
    forms = "a dict or a list of features", "a word"
    return forms[n_columns] if n_columns < 2 else f"a tuple of {n_columns} columns"


def _form(kind: type) -> str | None:
    forms = (str, "a word"), (tuple, "a tuple"), (Mapping, "a dict"), (list | Set, "a list of names")
    return next((name for base, name in forms if issubclass(kind, base)), None)


def _tag_form(kind: type) -> str | None:
    return "a string" if issubclass(kind, str) else "an integer" if issubclass(kind, Integral) else None


def _first_unlike(values: list[Any], form: Callable[[type], str | None]) -> int | None:
    """The first value that has no form, or another than `values[0]` has."""
    forms = {kind: form(kind) for kind in set(map(type, values))}
    unlike = {kind for kind, name in forms.items() if name is None or name != forms[type(values[0])]}
    return next(i for i, value in enumerate(values) if type(value) in unlike) if unlike else None


def _is_run(value: Any) -> bool:
    return (
        isinstance(value, Iterable)
        and not isinstance(value, str | bytes | Mapping | Set)
        and getattr(value, "ndim", 1) > 0
    )


def _listed(run: Any) -> list[Any]:
    """The items as Python's own values. Those of a table are its rows, as tuples."""
    if len(getattr(run, "shape", ())) == 2:
        return list(map(tuple, np.asarray(run, object).tolist()))
    for method in ("tolist", "to_pylist"):
        if hasattr(run, method):
            return list(getattr(run, method)())
    return list(run)


def _runs(given: Any, what: str) -> list[Any]:
    """One item for each sentence."""
    if type(given) is list:
        return given
    if not _is_run(given) or hasattr(given, "columns"):
        problem = f"Expected a list that holds a list of {what} for each sentence"
        raise ValueError(f"{problem}, but got a {type(given).__name__}.")
    return list(given)


def as_sentences(sentences: Any) -> Sentences:
    """Sentences whose tokens all have one form. A sentence that is a string is its characters."""
    if isinstance(sentences, Sentences):
        return sentences
    runs, first_string = list(_runs(sentences, "tokens")), None
    for number, run in enumerate(runs):
        if type(run) is list:
            continue
        if isinstance(run, str):
            first_string = number if first_string is None and len(run) > 1 else first_string
        elif _is_run(run):
            runs[number] = _listed(run)
        else:
            problem = f"expected a list of tokens, but got {run!r:.40}."
            raise sentence_error(number, f"{problem} Put even a single sentence in a list: [sentence].")
    tokens = list(chain.from_iterable(runs))
    ends = np.fromiter(accumulate(map(len, runs), initial=0), np.int64, len(runs) + 1)
    found = Sentences(tokens, ends, first_string)
    if (odd := _first_unlike(tokens, _form)) is not None:
        if form := _form(type(tokens[odd])):
            first = _form(type(tokens[0]))
            raise found.error(odd, f"is {form}, but the first token is {first}. Give all tokens one form.")
        forms = "a string, a tuple of strings, a dict or a list of names"
        raise found.error(odd, f"is {tokens[odd]!r:.40}, but a token must be {forms}.")
    if tokens and isinstance(tokens[0], tuple):
        if not (width := len(tokens[0])):
            raise found.error(0, "is an empty tuple, but a tuple must start with the word.")
        if len(set(map(len, tokens))) > 1:
            odd = next(i for i, token in enumerate(tokens) if len(token) != width)
            problem = f"is a tuple of {len(tokens[odd])}, but the first token is a tuple of {width}."
            raise found.error(odd, f"{problem} A tuple holds columns: put names of features in a list.")
    return found


def as_tags(tags: Any, sentences: Sentences) -> list[Any]:
    """One tag for each token, end to end. They are all strings, or all integers."""
    runs, lengths = _runs(tags, "tags"), np.diff(sentences.ends).tolist()
    if len(runs) != len(lengths) and all(map(_is_run, runs)):
        raise ValueError(f"There are {len(lengths):,} sentences, but tags for {len(runs):,}.")
    flat: list[Any] = []
    for number, run in enumerate(runs):
        if type(run) is not list:
            if not _is_run(run):
                remedy = "Pass a list of tokens and a list of tags for each sentence, even for a single one."
                raise sentence_error(number, f"expected a list of tags, but got {run!r:.40}. {remedy}")
            run = _listed(run)
        if number < len(lengths) and len(run) != lengths[number]:
            raise sentence_error(number, f"it has {lengths[number]:,} tokens, but {len(run):,} tags.")
        flat += run
    if (odd := _first_unlike(flat, _tag_form)) is not None:
        problem = f"has the tag {flat[odd]!r:.40}, but tags must be all strings or all integers."
        raise sentences.error(odd, problem)
    return flat
