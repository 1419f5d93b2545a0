"""One frame in every file format, and as every kind of Python object, by other libraries' writers."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import maxent

EXACT = ("--prior-variance", 1, "--standardize", "--tol", 1e-12, "--no-score")


def exact(**options):
    """The estimator that `EXACT` asks the command for."""
    return maxent.MaxEntClassifier(standardize=True, tol=1e-12, **options)


def _lists_as_text(frame):
    return frame.map(lambda cell: str(cell) if isinstance(cell, list) else cell)


def _semicolons(frame, path):
    frame.to_csv(path, index=False, sep=";", decimal=",", lineterminator="\r\n", encoding="utf-8-sig")


WRITERS = {
    "comma.csv": lambda frame, path: frame.to_csv(path, index=False),
    "semicolon.csv": _semicolons,
    "tab.tsv.gz": lambda frame, path: path.write_bytes(
        gzip.compress(frame.to_csv(index=False, sep="\t").encode())
    ),
    "rows.jsonl": lambda f, path: f.to_json(
        path, orient="records", lines=True, date_format="iso", double_precision=15
    ),
    "rows.json": lambda f, path: f.to_json(
        path, orient="records", indent=1, date_format="iso", double_precision=15
    ),
    "pandas.parquet": lambda frame, path: frame.to_parquet(path),
    "polars.parquet": lambda frame, path: pl.from_pandas(frame).write_parquet(path),
    "book.xlsx": lambda frame, path: _lists_as_text(frame).to_excel(path, index=False),
}

OBJECTS = {
    "pandas": lambda frame: frame,
    "pandas, nullable": lambda frame: frame.convert_dtypes(),
    "pandas, on Arrow": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas, objects": lambda frame: frame.astype(object),
    "polars": pl.from_pandas,
    "polars, lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "lists": lambda frame: frame.to_dict("list"),
    "arrays": lambda frame: {name: np.asarray(column) for name, column in frame.items()},
    "records": lambda frame: frame.to_dict("records"),
    "records, with None": lambda frame: pl.from_pandas(frame).to_dicts(),
}


def written(frame, name):
    WRITERS[name](frame, Path(name))
    return name


def predicted(cli, model, path, *options):
    """The command's probabilities, with the labels in order."""
    answers = cli("predict", model, path, "--json", *options).lines
    return np.array([[p for _, p in sorted(answer["probabilities"].items())] for answer in answers])
