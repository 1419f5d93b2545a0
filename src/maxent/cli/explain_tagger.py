"""`maxent explain` for a tagger."""

from maxent.cli import console
from maxent.data.options import ReadOptions
from maxent.data.source import FileName, Typed
from maxent.data.tagged import by_sentence, naming_lines
from maxent.tag import explanation
from maxent.tag.files import sentences_to_predict
from maxent.tag.tagger import Tagger
from maxent.wording import shown


def explain_sentences(
    model: Tagger, path: FileName, reading: ReadOptions, top: int, tag: str | None, as_json: bool
) -> None:
    """Each token's decision. With `as_json`, a line for each sentence."""
    typed = isinstance(path, Typed) and "\n" not in str(path)
    if typed and not str(path).lstrip().startswith("{"):
        reading = reading.over(ReadOptions("lines"))
    for sentences, passage, match in sentences_to_predict(model, path, reading):
        with naming_lines([passage.origin]):
            predicted = model.predict(sentences) if sentences else []
        for number, words in enumerate(by_sentence(passage.columns[match.inputs[0]], passage)):
            found = explanation.explain_tokens(model, sentences[number], range(len(words)), tag)
            if as_json:
                parts = [each.to_dict() for each in found]
                console.print_json({"tokens": words, "tags": predicted[number], "explanations": parts}, None)
                continue
            place = "" if typed else f"{passage.origin.where(number)}, "
            for position, (word, each) in enumerate(zip(words, found, strict=True), 1):
                title = shown(f"{place}token {position}: {word}", 100)
                print(title, explanation.explanation_text(each, top), "", sep="\n", flush=True)
