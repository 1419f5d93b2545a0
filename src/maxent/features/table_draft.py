"""Fitting a table's encoder: give each column a role, then draft it as that role requires."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from maxent.arrays import Floats, Matrix
from maxent.batch import Batch
from maxent.features.columns import Column, columns_of, find_column
from maxent.features.corpus import Corpus, zip_all
from maxent.features.encoder import Draft, Encoder, FinishedDraft
from maxent.features.named import draft_named
from maxent.features.recipes import Recipe
from maxent.features.roles import LEFT_OUT, ROLES, Profile, role_of
from maxent.features.table import NumberEncoder, Part, TableEncoder, joined, read_as
from maxent.features.tokens import Tokenizer
from maxent.runtime.blocks import Blocks


def _names(table: Any) -> list[str]:
    return list(columns_of(table))


def _read(table: Any, names: list[str]) -> dict[str, Column]:
    columns = columns_of(table)
    return {name: columns[name if name in columns else find_column(name, columns)]() for name in names}


def _profiles(block: tuple[dict[str, Column], Floats], names: list[str]) -> tuple[Profile, ...]:
    columns, row_weights = block
    return tuple(Profile.of(columns[name], row_weights) for name in names)


def _column(columns: dict[str, Column], name: str, role: str) -> Any:
    return read_as(columns[name], role)


def _count_missing(block: tuple[Any, Floats], role: str) -> int:
    rows, row_weights = block
    if role == "number":
        missing = np.isnan(rows)
    elif role == "category":
        missing = np.diff(rows.matrix.indptr) == 0
    else:
        missing = np.array([not text or text.isspace() for text in rows], bool)
    return int(np.count_nonzero(missing & (row_weights > 0)))


def _moments(block: tuple[Floats, Floats]) -> Floats:
    """The weight of the rows with a value, the values' weighted sum, and the weight of those not zero."""
    values, row_weights = block
    known = np.nan_to_num(values)
    return np.array([(row_weights * part).sum() for part in (~np.isnan(values), known, known != 0)])


def _draft_number(
    values: Blocks[Floats], row_weights: Blocks[Floats], missing: int, min_count: float
) -> Draft:
    weight, total, held = values.zip(row_weights).sum(_moments).tolist()
    encoder = NumberEncoder(total / weight if weight else 0.0, missing > 0, min_count > max(1, held))
    return FinishedDraft(encoder, values.map(encoder.encode), min_count, np.array([held]))


def _stated_roles(roles: Mapping[str, str], names: list[str]) -> dict[str, str]:
    for name, role in roles.items():
        if role not in ROLES:
            raise ValueError(f'Column "{name}" cannot be {role!r}. A role is one of {", ".join(ROLES)}.')
    return {find_column(str(name), names): role for name, role in roles.items()}


class TableDraft(Draft):
    def __init__(
        self,
        tables: Blocks[Any],
        row_weights: Blocks[Floats],
        min_count: float,
        roles: Mapping[str, str],
        tokenizer: Tokenizer | None,
        expect_text: bool,
    ) -> None:
        names = tables.gather(_names)[0]
        roles = _stated_roles(roles, names)
        wanted = [name for name in names if roles.get(name) not in LEFT_OUT]
        columns = tables.map(_read, wanted)
        unstated = [name for name in wanted if name not in roles]
        profiles = dict(zip(unstated, columns.zip(row_weights).sum(_profiles, unstated), strict=True))
        roles |= {name: role_of(name, profiles[name], alone=len(wanted) == 1) for name in unstated}
        strings = [name for name in unstated if roles[name] == "category" and profiles[name].words]
        if expect_text and "text" not in roles.values() and len(strings) == 1:
            roles[strings[0]] = "text"
        if all(role in LEFT_OUT for role in roles.values()):
            found = ", ".join(
                f'"{name}" is {"an ID" if roles[name] == "id" else "ignored or empty"}' for name in names
            )
            raise ValueError(f"No column is left to learn from: {found or 'the table has none'}.")

        self.min_count = min_count
        self.parts = [Part(name, roles[name], 0, None) for name in names]
        self.drafts: dict[int, Draft] = {}
        for place, (name, role, *_) in enumerate(self.parts):
            if role in LEFT_OUT:
                continue
            rows = columns.map(_column, name, role)
            missing = rows.zip(row_weights).sum(_count_missing, role)
            self.parts[place] = Part(name, role, missing, None)
            if role == "number":
                self.drafts[place] = _draft_number(rows, row_weights, missing, min_count)
            elif role == "category":
                self.drafts[place] = draft_named(rows, row_weights, min_count, sort=True)
            else:
                self.drafts[place] = Corpus(rows, row_weights, min_count, tokenizer)
        self.has_text = "text" in roles.values()
        self.text_length = max(draft.text_length for draft in self.drafts.values())

    def count_terms(self, recipe: Recipe) -> int:
        return sum(draft.count_terms(recipe) for draft in self.drafts.values())

    def prepare(self, recipe: Recipe) -> None:
        for draft in self.drafts.values():
            draft.prepare(recipe)

    @property
    def largest_count(self) -> float:  # type: ignore[override]
        return max(draft.largest_count for draft in self.drafts.values())

    def encode(self, recipe: Recipe, targets: Blocks[Batch]) -> tuple[Encoder, Blocks[Matrix]]:
        parts, matrices = list(self.parts), []
        for place, draft in self.drafts.items():
            column_encoder, encoded = draft.encode(recipe, targets)
            parts[place] = parts[place]._replace(encoder=column_encoder)
            matrices.append(encoded)
        encoder = TableEncoder(parts)
        return encoder, zip_all(matrices).map(joined, encoder.dense)
