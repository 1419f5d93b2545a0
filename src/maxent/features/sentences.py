"""Sentences with their tokens end to end, and what turns those tokens into inputs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from maxent.arrays import Array, Floats, Sparse
from maxent.designs.linear import Linear

T = TypeVar("T", bound="Sequence[Any] | Array")


class Sentences(NamedTuple):
    """A token is a word; a tuple of a word and more columns; or features, as a dict or a list of names."""

    tokens: list[Any]
    ends: Array
    """Sentence i has `tokens[ends[i] : ends[i + 1]]`, which may be none. They are int64, and start at 0."""

    def split(self, values: T) -> list[Any]:
        """One value for each token, as a run for each sentence."""
        return [values[start:stop] for start, stop in pairwise(self.ends.tolist())]


class TokenEncoder(ABC):
    n_inputs: int

    @abstractmethod
    def encode(self, sentences: Sentences) -> Sparse:
        """Tokens × inputs, finite, with no input twice in a row. Unknown ones are left out."""

    def scores(self, sentences: Sentences, linear: Linear) -> Floats:
        """Tokens × tags."""
        return linear.scores(self.encode(sentences))

    @abstractmethod
    def name(self, number: int) -> str:
        """An input's name, for people to read."""

    @abstractmethod
    def state(self) -> dict[str, Any]: ...
