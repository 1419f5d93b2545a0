"""The way in: the encoder that suits the rows, fitted or restored."""

from collections.abc import Mapping
from operator import attrgetter
from typing import Any

from maxent.arrays import Matrix, NamedMatrix
from maxent.batch import Batch
from maxent.features.corpus import Corpus
from maxent.features.encoder import Draft, Encoder
from maxent.features.forms import DESCRIPTIONS, form_of, settled
from maxent.features.named import NamedEncoder, as_named, draft_named
from maxent.features.numeric import ArrayEncoder, draft_array
from maxent.features.recipes import Recipe
from maxent.features.state import damaged, field
from maxent.features.table import TableEncoder
from maxent.features.table_draft import TableDraft
from maxent.features.text import TextEncoder
from maxent.features.tokens import Tokenizer
from maxent.runtime.blocks import Blocks


def _survey(rows: Any) -> tuple[str | None, bool]:
    """The rows' form, and whether their names come in an order of their own."""
    return form_of(rows), isinstance(rows, NamedMatrix)


def draft_encoder(
    batches: Blocks[Batch],
    *,
    min_count: float = 1,
    roles: Mapping[str, str] | None = None,
    tokenizer: Tokenizer | None = None,
    expect_text: bool = False,
) -> Draft:
    """Read and count the rows. `roles` overrules what the named columns of a table are taken to be.

    With `expect_text`, a table's only column of strings is text, and rows with no text are an error.
    """
    if tokenizer is not None and not callable(tokenizer):
        raise ValueError(f"tokenizer must be a function from a string to its tokens, not {tokenizer!r}.")
    expect_text = expect_text or tokenizer is not None
    rows, row_weights = (batches.map(attrgetter(name), light=True) for name in ("rows", "weights"))
    rows = rows.map(settled, light=True)
    forms, ordered = zip(*rows.gather(_survey), strict=True)
    form, *others = list(dict.fromkeys(filter(None, forms))) or ["named"]
    if others:
        raise ValueError(f"Some rows are {DESCRIPTIONS[form]}, and others {DESCRIPTIONS[others[0]]}.")
    if roles and form != "table":
        raise ValueError(f"Roles are for the columns of a table, but these rows are {DESCRIPTIONS[form]}.")
    draft: Draft
    if form == "array":
        draft = draft_array(rows, row_weights, min_count)
    elif form == "named":
        draft = draft_named(rows.map(as_named), row_weights, min_count, sort=not any(ordered))
    elif form == "text":
        draft = Corpus(rows, row_weights, min_count, tokenizer)
    else:
        draft = TableDraft(rows, row_weights, min_count, roles or {}, tokenizer, expect_text)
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
