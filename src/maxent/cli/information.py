"""maxent information"""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from maxent.cli.options import AsJson, LabelColumn, LabelReading, Roles


def information(
    data: Annotated[
        Path, Argument(help="Labelled rows: a file, a folder, or - for standard input.", metavar="DATA")
    ],
    *,
    label: LabelColumn = None,
    top: Annotated[int, Option(metavar="N", help="List this many. 0 lists them all.")] = 25,
    bins: Annotated[
        int, Option(metavar="N", help="Cut numbers into this many bins of about equal size.")
    ] = 10,
    base: Annotated[
        float | None, Option(metavar="B", help="The logarithm's base: 2 for bits. By default, nats.")
    ] = None,
    as_json: AsJson = False,
    roles: Roles,
    reading: LabelReading,
) -> None:
    """Rank a file's columns or words by their mutual information with the label."""
    from maxent.classify.ranking import rank
    from maxent.cli import console
    from maxent.data.labelled import read_training
    from maxent.errors import FileError
    from maxent.wording import counted, listed, paragraph, quoted, text_table

    if top < 0 or bins < 2 or not (base is None or 1 < base < math.inf):
        raise ValueError("--top must be 0 or more, --bins 2 or more, and --base above 1.")
    unit, scale = (
        ("nats", 1.0) if base is None else ("bits" if base == 2 else f"base {base:g}", 1 / math.log(base))
    )
    with console.announcing_compilation():
        files = read_training([data], reading, label, None, roles)
        (batch,), label, unlabelled = (
            files.batches.gather(lambda batch: batch),
            files.training.label,
            files.census.unlabelled,
        )
        # A row with several labels has its set of them as one outcome.
        labels = [each if isinstance(each, str) else "\0".join(sorted(each)) for each in batch.targets]
        if len(set(labels)) == 1:
            raise FileError(
                files.name, f"every row has the label {quoted(labels[0])}, so nothing tells of it."
            )
        whole, found, left_out = rank(batch.rows, labels, files.roles, bins)
    shown = [
        {
            "name": name,
            "kind": kind,
            "mutual_information": value * scale,
            "share": value / whole,
            "chance": chance * scale,
        }
        for name, kind, value, chance in found[: top or None]
    ]
    if as_json:
        facts = {
            "rows": len(labels),
            "unlabelled_rows": unlabelled,
            "unit": unit,
            "left_out": left_out,
        }
        console.print_json({"label": label, "label_entropy": whole * scale, **facts, "ranking": shown})
        return
    subject = quoted(label) if label else "The label"
    sizes = f"{counted(len(set(labels)), 'value')} in {counted(len(labels), 'row')}"
    rows = [
        (name, kind, f"{value * scale:.4f}", f"{value / whole:.1%}", f"{chance * scale:.4f}")
        for name, kind, value, chance in found[: top or None]
    ]
    print(paragraph(f"{subject} has {sizes}, and an entropy of {whole * scale:.4f} ({unit})."), end="\n\n")
    print(text_table("<<>>>", [("input", "kind", "information", "of the entropy", "by chance"), *rows]))
    notes = [f"{len(found) - len(rows):,} more are not shown. See --top."] * (len(found) > len(rows))
    notes += [f"Left out as IDs or as empty: {listed(left_out)}."] * bool(left_out)
    notes += [f"Left out {counted(unlabelled, 'row')} with no label."] * bool(unlabelled)
    if notes:
        print("", *map(paragraph, notes), sep="\n")
