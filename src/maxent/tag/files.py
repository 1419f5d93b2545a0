"""A tagger and files: reading new ones for it, and scoring it on them."""

from collections.abc import Iterator, Sequence
from typing import Any

from maxent.data.options import ReadOptions
from maxent.data.passage import Passage
from maxent.data.source import FileName
from maxent.data.splitting import Splitting
from maxent.data.tagged import TaggedSentences, by_sentence, naming_lines, read_scored
from maxent.data.tagged_file import TaggedFile
from maxent.data.tagged_matching import Match, SentenceMatcher
from maxent.tag.evaluation import TagEvaluation, evaluate
from maxent.tag.tagger import Tagger

_BATCH_SIZE = 1 << 19
"""Characters in a batch. A token takes far more memory than its few characters do."""


def training_file(model: Tagger) -> TaggedFile:
    """A model that was trained in Python takes its columns in order, and then the tag."""
    if model.source:
        return TaggedFile.restore(model.source)
    if not model.encoder.n_columns:
        return TaggedFile(splitting=None)
    columns = [str(number + 1) for number in range(model.encoder.n_columns + 1)]
    splitting = Splitting(characters=bool(model.encoder.state().get("characters")))
    return TaggedFile(columns=columns, inputs=columns[:-1], label=columns[-1], splitting=splitting)


def _by_spelling(model: Tagger) -> dict[str, Any]:
    return {str(tag): tag for tag in model.classes.tolist()}


def sentences_to_predict(
    model: Tagger, path: FileName, options: ReadOptions, label: str | None = None
) -> Iterator[tuple[list[Sequence[Any]], Passage, Match]]:
    """A batch at a time, each with the passage that it was cut from."""
    matcher = SentenceMatcher(training_file(model), _by_spelling(model), options, label, predicting=True)
    for passage, match in matcher.read(path, _BATCH_SIZE):
        yield by_sentence(match.tokens(passage), passage), passage, match


def evaluate_files(
    model: Tagger, paths: Sequence[FileName], options: ReadOptions, label: str | None
) -> TagEvaluation:
    matcher = SentenceMatcher(training_file(model), _by_spelling(model), options, label)
    return evaluate_read(model, read_scored(paths, matcher))


def evaluate_read(model: Tagger, read: TaggedSentences) -> TagEvaluation:
    """One file's number 3 is another's text "3"."""
    known = _by_spelling(model)
    with naming_lines(read.origins):
        return evaluate(
            model, read.sentences, [[known.get(str(tag), tag) for tag in tags] for tags in read.tags]
        )
