"""From a user's tagged sentences to a `Tagger`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from maxent.arrays import Floats, Sparse
from maxent.data.column import numbered
from maxent.designs.chain import Tagged
from maxent.designs.survey import LARGEST_INPUT
from maxent.features.labels import as_labels, class_numbers, sorted_classes
from maxent.features.sentences import Sentences, as_sentences, as_tags
from maxent.features.token_encoders import fit_tokens
from maxent.runtime.threads import serial_blas, threads
from maxent.settings import Settings
from maxent.solvers import solve
from maxent.solvers.plan import plan
from maxent.tag.chain import Chain
from maxent.tag.schemes import Scheme
from maxent.tag.tagger import Tagger, sentence_weights
from maxent.tag.tuning import TagValidation
from maxent.validation.search import Penalty


def _counted(sentences: Any, tags: Any, sample_weight: Any) -> tuple[Sentences, list[Any], Floats]:
    """The weights are of the sentences that have some, and some tokens. The others are left empty."""
    given = as_sentences(sentences)
    tags, lengths = as_tags(tags, given), np.diff(given.ends)
    counts = sentence_weights(sample_weight, given)
    if not (kept := (counts > 0) & (lengths > 0)).any():
        raise ValueError("Nothing can be learnt: no sentence has both a token and a positive weight.")
    if lengths[~kept].any():
        places = np.flatnonzero(np.repeat(kept, lengths)).tolist()
        given, tags = given._replace(tokens=[given.tokens[at] for at in places]), [tags[at] for at in places]
    return given._replace(ends=np.append(0, (lengths * kept).cumsum())), tags, counts[kept]


def _refuse_huge(matrix: Sparse, sentences: Sentences, name: Callable[[int], str]) -> None:
    for entry in np.flatnonzero(np.abs(matrix.data) >= LARGEST_INPUT)[:1]:
        token, value = int(matrix.indptr.searchsorted(entry, "right")) - 1, matrix.data[entry]
        rule = f"values must be smaller than {LARGEST_INPUT:g}"
        raise sentences.error(token, f'has "{name(matrix.indices[entry])}" = {value:g}, but {rule}.')


def train(
    sentences: Any,
    tags: Any,
    sample_weight: Any,
    settings: Settings,
    watch: Callable[[str], None] | None = None,
    score: bool = False,
) -> Tagger:
    """With `score`, or where the prior is chosen, the model has its scores on held-out sentences."""
    sentences, tags, counts = _counted(sentences, tags, sample_weight)
    numbers, distinct = numbered(tags, len(tags))
    classes = sorted_classes([labels := as_labels(distinct)])
    numbers = class_numbers(labels, classes).astype(np.int32)[numbers]
    with threads(settings.n_jobs), serial_blas:
        (encoder, matrix), ends = fit_tokens(sentences), np.unique(sentences.ends)
        if not encoder.n_columns:  # the built-in features are all worth 1
            _refuse_huge(matrix, sentences, encoder.name)
        chain = Chain(Tagged(matrix, numbers, ends, counts), classes, encoder.name, settings)
        scheme = Scheme.of(classes, numbers, ends, counts)
        penalty = Penalty(
            1.0 if settings.tuned else float(settings.prior_variance),
            1.0 if settings.chooses_l1 else float(settings.l1),
        )
        plan(chain.problem(penalty), settings.solver)  # a refusal comes before any fitting
        held_out: dict[str, float] = {}
        previous = None
        if settings.tuned or settings.chooses_l1 or score:
            validation = TagValidation(chain, classes, scheme, watch)
            penalty, held_out = validation.choose(settings)
            previous = validation.folds[0].last if validation.folds and settings.solver == "auto" else None
            del validation
        point, report = solve(
            chain.problem(penalty),
            settings.solver,
            tol=settings.tol,
            max_iter=settings.max_iter,
            seed=settings.seed,
            previous=previous,
            watch=(lambda step: watch(step.progress())) if watch else None,
        )
    chosen = {"prior_variance": (settings.tuned, penalty.variance), "l1": (settings.chooses_l1, penalty.l1)}
    report = replace(report, choices={name: value for name, (auto, value) in chosen.items() if auto})
    linear, transitions = chain.model(point.weights)
    return Tagger(encoder, classes, linear, transitions, scheme, settings, penalty.variance, report, held_out)
