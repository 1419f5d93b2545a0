"""`maxent train` on tagged sentences: the fit, and what is said of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from maxent.cli import console
from maxent.cli.interrupts import cleaning_up
from maxent.cli.train_report import fit_dict, fit_text
from maxent.data import model_file
from maxent.data.options import UNSTATED, ReadOptions
from maxent.data.source import FileName, Source
from maxent.data.tagged import TaggedSentences, known_tags, naming_lines, read_scored, read_training
from maxent.data.tagged_file import TaggedFile
from maxent.data.tagged_matching import SentenceMatcher
from maxent.runtime.threads import threads
from maxent.settings import Settings
from maxent.tag import fitting
from maxent.tag.evaluation import TagEvaluation
from maxent.tag.files import evaluate_read
from maxent.tag.tagger import Tagger
from maxent.wording import counted, listed, printable, text_table

_USES = {"word": "the word", "feature": "a feature", "label": "the tag", "ignore": "left out"}


def train_tagger(
    first: Source,
    others: Sequence[FileName],
    tests: Sequence[FileName],
    reading: ReadOptions,
    label: str | None,
    roles: Mapping[str, str],
    settings: Settings,
    score: bool,
    output: Path | None,
) -> "TaggerReport":
    with (
        console.announcing_compilation(),
        console.progress(f"reading {first.name}") as watch,
        threads(settings.n_jobs),
    ):
        read, training = read_training(first, others, reading, label, roles)
        known, held = known_tags(read), None
        if tests:  # a fault shows before any fitting
            alike = Path(tests[0]).suffixes[-2:] == first.path.suffixes[-2:]
            held = read_scored(
                tests, SentenceMatcher(training, known, reading.shape() if alike else UNSTATED)
            )
        size = f"{counted(read.n_tokens, 'token')} and {counted(len(known), 'tag')}"
        with naming_lines(read.origins):
            model = fitting.train(
                read.sentences,
                read.tags,
                None,
                settings,
                lambda at: watch(f"{size}: {at}"),
                score and not held,
            )
        model.source = training.state()
        if output:
            with cleaning_up():
                model_file.save(model, output)
        scores = evaluate_read(model, held) if held else model.held_out
    return TaggerReport(model, read, training, held.name if held else None, scores if score else None, output)


@dataclass(frozen=True)
class TaggerReport:
    model: Tagger
    read: TaggedSentences
    training: TaggedFile
    test: str | None
    scores: TagEvaluation | dict[str, float] | None
    output: Path | None

    def as_dict(self) -> dict[str, Any]:
        scores = self.scores
        summary = {
            "format": self.training.options.format,
            "sentences": len(self.read.sentences),
            "tokens": self.read.n_tokens,
            "labels": self.model.classes,
            "scheme": self.model.scheme and self.model.scheme.name,
            "columns": [{"name": name, "role": role} for name, role in self._roles().items()],
            **fit_dict(self.model, self.output),
        }
        if isinstance(scores, TagEvaluation):
            summary["test"] = scores.to_dict()
            scores = {name: getattr(scores, name) for name in ("accuracy", "log_loss", "micro_f1")}
        return {**summary, "held_out": scores or None}

    def as_text(self) -> str:
        sections = [self._what_was_read(), fit_text(self.model, self.output)]
        return "\n\n".join(sections if self.scores is None else [*sections, self._scores(self.scores)])

    def _roles(self) -> dict[str, str]:
        training = self.training
        roles = dict.fromkeys(training.columns, "ignore") | dict.fromkeys(training.inputs, "feature")
        return roles | {training.inputs[0]: "word", training.label: "label"}

    def _what_was_read(self) -> str:
        read, model, format = self.read, self.model, self.training.options.format
        size = f"{counted(read.n_tokens, 'token')} in {counted(len(read.sentences), 'sentence')}"
        tags = f"{counted(len(model.classes), 'tag')}, such as {listed(map(str, model.classes[:3]))}"
        notes = {"label": tags + (f", which mark {model.scheme.name} spans" if model.scheme else "")}
        rows = [
            (f"column {name}" if format == "conll" else name, _USES[role], notes.get(role, ""))
            for name, role in self._roles().items()
        ]
        return f"{printable(f'Read {size} from {read.name} ({format}).')}\n{text_table('<<<', rows)}"

    def _scores(self, scores: TagEvaluation | dict[str, float]) -> str:
        if isinstance(scores, TagEvaluation):
            title, values = f"Scores on {counted(scores.tokens, 'token')} of {self.test}", vars(scores)
        elif scores:
            title, values = "Scores on sentences held out from training", scores
        else:
            return "There are too few sentences to hold any out for a score."
        forms = (
            ("Accuracy", "accuracy", ".2%"),
            ("Span F1", "micro_f1", ".2%"),
            ("Log loss", "log_loss", ".4f"),
        )
        rows = [(name, format(values[key], form)) for name, key, form in forms if values.get(key) is not None]
        return f"{printable(title)}\n{text_table('<>', rows)}"
