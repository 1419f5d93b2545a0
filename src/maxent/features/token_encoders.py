"""Fitting and restoring the encoder that suits a form of token."""

from typing import Any

from maxent.arrays import Sparse
from maxent.features.own_features import OwnFeatureEncoder
from maxent.features.sentences import Sentences, TokenEncoder
from maxent.features.state import damaged, field
from maxent.features.words import WordEncoder


def fit_tokens(sentences: Sentences) -> tuple[TokenEncoder, Sparse]:
    """An encoder, and the tokens × inputs that it gives these sentences. Common inputs come first."""
    if not sentences.tokens:
        raise ValueError("There is nothing to learn from: no training sentence has a token.")
    return WordEncoder.fit(sentences) if sentences.n_columns else OwnFeatureEncoder.fit(sentences)


def restore_token_encoder(state: Any) -> TokenEncoder:
    for encoder in (WordEncoder, OwnFeatureEncoder):
        if field(state, "kind", str) == encoder.kind:
            return encoder.restore(state)
    raise damaged("kind")
