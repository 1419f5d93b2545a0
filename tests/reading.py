"""What the reading layer makes of a file, as plain lists."""

from types import SimpleNamespace

from maxent.data.labelled import read_training
from maxent.data.options import UNSTATED
from maxent.data.table import Table


def texts(table):
    return {name: [text.strip() for text in column.texts()] for name, column in table.columns.items()}


def plain(batch, **more):
    """A batch, with a table's cells as trimmed text."""
    inputs = texts(batch.rows) if isinstance(batch.rows, Table) else batch.rows
    lines = [batch.origin.line(row) for row in range(len(batch))]
    return SimpleNamespace(inputs=inputs, labels=batch.targets.tolist(), lines=lines, rows=batch.rows, **more)


def read_labelled(path, options=UNSTATED, label=None, roles=None):
    files = read_training([path], options or UNSTATED, label, None, roles or {})
    (batch,) = files.batches.items
    return plain(batch, unlabelled=files.census.unlabelled, training=files.training)
