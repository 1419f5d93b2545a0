"""The way in: the encoder that suits the rows, fitted or restored."""

from collections.abc import Mapping
from dataclasses import replace
from operator import attrgetter
from typing import Any

from maxent.arrays import Matrix, NamedMatrix
from maxent.batch import Batch
from maxent.data.frames import from_records
from maxent.data.table import Table
from maxent.features.corpus import Corpus
from maxent.features.encoder import Draft, Encoder
from maxent.features.forms import DESCRIPTIONS, are_dicts, are_records, form_of
from maxent.features.named import NamedEncoder, as_named, draft_named
from maxent.features.numeric import ArrayEncoder, as_matrix, draft_array
from maxent.features.recipes import Recipe
from maxent.features.state import damaged, field
from maxent.features.table import TableEncoder
from maxent.features.table_draft import TableDraft
from maxent.features.text import TextEncoder, checked_texts
from maxent.features.tokens import Tokenizer
from maxent.runtime.blocks import Blocks


def _survey(batch: Batch, want_table: bool) -> tuple[str | None, bool]:
    """The rows' form, and whether their names come in an order of their own."""
    rows = batch.rows
    records = bool(len(batch)) and are_dicts(rows) and (want_table or are_records(rows))
    return "records" if records else form_of(rows), isinstance(rows, NamedMatrix)


def _read(batch: Batch, form: str) -> Batch:
    """The batch with its rows checked, in the one type that their form's encoder takes."""
    rows, origin = batch.rows, batch.origin
    with origin.naming_rows():
        if form == "table":
            if not isinstance(rows, Table) and not are_dicts(rows):
                raise ValueError("Some rows are records, and others are not.")
            rows = replace(rows, origin=origin) if isinstance(rows, Table) else from_records(rows, origin)
        else:
            rows = {"array": as_matrix, "named": as_named, "text": checked_texts}[form](rows)
    return replace(batch, rows=rows)


def draft_encoder(
    batches: Blocks[Batch],
    *,
    min_count: float = 1,
    roles: Mapping[str, str] | None = None,
    tokenizer: Tokenizer | None = None,
    expect_text: bool = False,
) -> Draft:
    """Read and count settled rows. `roles` overrules what the named columns of a table are taken to be.

    With `expect_text`, a table's only column of strings is text, and rows with no text are an error.
    """
    if tokenizer is not None and not callable(tokenizer):
        raise ValueError(f"tokenizer must be a function from a string to its tokens, not {tokenizer!r}.")
    expect_text = expect_text or tokenizer is not None
    forms, ordered = zip(*batches.gather(_survey, expect_text or roles is not None), strict=True)
    if records := "records" in forms:
        forms = tuple("table" if form in ("records", "named") else form for form in forms)
    form, *others = list(dict.fromkeys(filter(None, forms))) or ["named"]
    if others:
        raise ValueError(f"Some rows are {DESCRIPTIONS[form]}, and others {DESCRIPTIONS[others[0]]}.")
    if roles and form != "table":
        raise ValueError(f"Roles are for the columns of a table, but these rows are {DESCRIPTIONS[form]}.")
    batches = batches.map(_read, form, light=form != "named" and not records)
    rows, row_weights = (batches.map(attrgetter(name), light=True) for name in ("rows", "weights"))
    draft: Draft
    if form == "array":
        draft = draft_array(rows, row_weights, min_count)
    elif form == "named":
        draft = draft_named(rows, row_weights, min_count, sort=not any(ordered))
    elif form == "text":
        draft = Corpus(rows, row_weights, min_count, tokenizer)
    else:
        draft = TableDraft(batches, min_count, roles or {}, tokenizer, expect_text)
    if expect_text and not draft.has_text:
        found = (
            "no column was found to be text" if form == "table" else f"these rows are {DESCRIPTIONS[form]}"
        )
        raise ValueError(f"A recipe of features or a tokenizer needs raw text, but {found}.")
    return draft


def fit_encoder(
    batches: Blocks[Batch],
    *,
    min_count: float = 1,
    roles: Mapping[str, str] | None = None,
    features: str = "words",
    tokenizer: Tokenizer | None = None,
) -> tuple[Encoder, Blocks[Matrix]]:
    """An encoder for rows like these, and the rows encoded. Any text follows the recipe `features`."""
    recipe = Recipe.parse(features)
    draft = draft_encoder(batches, min_count=min_count, roles=roles, tokenizer=tokenizer)
    return draft.fit(recipe, batches)


def restore_encoder(state: dict[str, Any], tokenizer: Tokenizer | None = None) -> Encoder:
    """The encoder that gave this `state()`, which does not hold a user's `tokenizer`."""
    kind = field(state, "kind", str)
    encoder: Encoder
    if kind == "array":
        encoder = ArrayEncoder.restore(state)
    elif kind == "named":
        encoder = NamedEncoder.restore(state)
    elif kind == "text":
        encoder = TextEncoder.restore(state, tokenizer)
    elif kind == "table":
        encoder = TableEncoder.restore(state, tokenizer)
    else:
        raise damaged("kind")
    return encoder
