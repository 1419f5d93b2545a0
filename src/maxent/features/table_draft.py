"""Fitting a table's encoder: give each column a role, then sum up what that role needs."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from maxent.arrays import Matrix
from maxent.batch import Batch
from maxent.data.table import Scale, Table, name_key
from maxent.features.columns import LevelSums, NumberSums
from maxent.features.corpus import Corpus, zip_all
from maxent.features.encoder import Draft, Encoder
from maxent.features.recipes import Recipe
from maxent.features.roles import LEFT_OUT, MAGNITUDES, ROLES, assign_roles
from maxent.features.table import Part, TableEncoder, joined
from maxent.features.tokens import Tokenizer
from maxent.runtime.blocks import Blocks

Roles = Mapping[str, tuple[str, Scale]]


def _names(batch: Batch) -> list[str]:
    return list(batch.rows.columns)


def _header(names: list[list[str]]) -> Table:
    """A table with no rows and every block's columns. Records may show a column only in a later block."""
    columns = dict.fromkeys(names[0])
    for later in names[1:]:
        keys = set(map(name_key, columns))
        columns |= dict.fromkeys(name for name in later if name_key(name) not in keys)
    return Table(columns, 0)  # type: ignore[arg-type]


def _sums(batch: Batch, roles: Roles, stated: Mapping[str, str]) -> tuple[Any, ...]:
    """For each column, its sums; or for text, the number of empty cells."""
    worded = frozenset(name for name, (role, _) in roles.items() if role not in MAGNITUDES)
    table, weights = replace(batch.rows.matched(roles, complete=True), worded=worded), batch.weights

    def sums(name: str, role: str, scale: Scale) -> Any:
        if role == "text":
            return int(np.count_nonzero(weights[table.columns[name].is_blank()]))
        if role == "category":
            return LevelSums.of(table, name, weights, name in stated)
        return NumberSums.of(table, name, weights, scale)

    return tuple(sums(name, *role) for name, role in roles.items())


def _texts(batch: Batch, name: str) -> Any:
    return batch.rows.matched([name], complete=True).columns[name].texts()


def _encoded(batch: Batch, parts: list[Part], dense: bool) -> Matrix:
    table = batch.rows.matched([part.name for part in parts], complete=True)
    return joined([part.encode(table) for part in parts], dense)


class TableDraft(Draft):
    """Each run of columns between the texts is encoded once, by the code that will encode new rows."""

    def __init__(
        self,
        batches: Blocks[Batch],
        min_count: float,
        stated: Mapping[str, str],
        tokenizer: Tokenizer | None,
        expect_text: bool,
    ) -> None:
        header = _header(batches.gather(_names))
        for name, role in stated.items():
            if role not in ROLES:
                raise ValueError(f'Column "{name}" cannot be {role!r}. A role is one of {", ".join(ROLES)}.')
        self.stated, self.min_count = dict(stated), min_count
        own = {header.require(name): role for name, role in stated.items()}
        roles = assign_roles(batches, list(header.columns), own, expect_text)
        if not (used := {name: role for name, role in roles.items() if role[0] not in LEFT_OUT}):
            found = (
                f'"{n}" is {"an ID" if role == "id" else "ignored or empty"}'
                for n, (role, _) in roles.items()
            )
            raise ValueError(f"No column is left to learn from: {', '.join(found) or 'the table has none'}.")

        parts = {name: Part(name, role) for name, (role, _) in roles.items()}
        self.corpora: dict[str, Corpus] = {}
        self._largest_count, weights = 0.0, batches.map(attrgetter("weights"), light=True)
        for (name, (role, scale)), sums in zip(used.items(), batches.sum(_sums, used, own), strict=True):
            if role == "text":
                parts[name] = Part(name, role, sums)
                self.corpora[name] = Corpus(batches.map(_texts, name), weights, min_count, tokenizer)
            elif role == "vector" and not sums.sums.size:
                raise ValueError(f'Column "{name}" holds no vector.')
            else:
                parts[name] = Part(name, role, sums.missing, sums.encoder(scale, min_count))
                self._largest_count = max(self._largest_count, sums.largest_count)
        self.parts, self.has_text = list(parts.values()), bool(self.corpora)
        self.text_length = max((corpus.text_length for corpus in self.corpora.values()), default=0.0)
        dense = not self.has_text and TableEncoder(self.parts, self.stated).dense
        self._runs: list[str | Blocks[Matrix]] = []
        for is_text, group in groupby((parts[name] for name in used), lambda part: part.role == "text"):
            run = list(group)
            self._runs += [part.name for part in run] if is_text else [batches.map(_encoded, run, dense)]

    def count_terms(self, recipe: Recipe) -> int:
        return sum(corpus.count_terms(recipe) for corpus in self.corpora.values())

    def prepare(self, recipe: Recipe) -> None:
        for corpus in self.corpora.values():
            corpus.prepare(recipe)

    @property
    def largest_count(self) -> float:  # type: ignore[override]
        return max([self._largest_count, *(corpus.largest_count for corpus in self.corpora.values())])

    def encode(self, recipe: Recipe, targets: Blocks[Batch]) -> tuple[Encoder, Blocks[Matrix]]:
        texts = {name: corpus.encode(recipe, targets) for name, corpus in self.corpora.items()}
        parts = [
            part._replace(encoder=texts[part.name][0]) if part.name in texts else part for part in self.parts
        ]
        first, *rest = (texts[run][1] if isinstance(run, str) else run for run in self._runs)
        return TableEncoder(parts, self.stated), zip_all([first, *rest]).map(joined, False) if rest else first
