"""Users' rows to matrices: arrays, dicts, token lists, text and tables, each with a fitted encoder."""

from maxent.features.encoder import ColumnSummary, Draft, Encoder
from maxent.features.fitting import draft_encoder, fit_encoder, restore_encoder
from maxent.features.forms import count_rows
from maxent.features.recipes import Recipe
from maxent.features.roles import ROLES
from maxent.features.tokens import Tokenizer

__all__ = [
    "ROLES",
    "ColumnSummary",
    "Draft",
    "Encoder",
    "Recipe",
    "Tokenizer",
    "count_rows",
    "draft_encoder",
    "fit_encoder",
    "restore_encoder",
]
