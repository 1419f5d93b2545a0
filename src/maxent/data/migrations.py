"""The states of older model files, brought up to the present format as they are read."""

import datetime
import json
from contextlib import suppress
from typing import Any

import numpy as np

from maxent.data.levels import text_of
from maxent.options import in_command

State = dict[str, Any]


def upgraded(version: int, kind: str, state: State) -> State:
    return _from_1(kind, state) if version == 1 else state


def spelled_in_1(value: Any) -> Any:
    """A time, or a list of objects, as the text that format 1 made of it. It quoted an object's numbers."""
    if isinstance(value, datetime.datetime):
        return value.isoformat("T" if in_command() else " ")
    if not isinstance(value, tuple):
        return value
    items = [text_of(spelled_in_1(item)) for item in value]
    for place, item in enumerate(items):
        if item.startswith("{"):
            with suppress(ValueError):
                items[place] = json.dumps(
                    json.loads(item, parse_int=str, parse_float=str), ensure_ascii=False
                )
    return " ".join(items)


def _from_1(kind: str, state: State) -> State:
    """Format 1 kept the training file's decimal mark apart from the columns, and levels as they were spelled.

    The levels stay so, since two may share one canonical form, and a level finds its own spelling first.
    """
    source, encoder = state.get("source") or {}, state["encoder"]
    if kind == "choices" and source:
        options = {name: source.get(name) for name in ("decimal", "encoding")}
        state["source"] = source = {
            "group": source.get("group"),
            "offset": source.get("offset"),
            "options": options,
        }
    source.pop("roles", None)
    if encoder["kind"] == "named":
        encoder["means"] = np.zeros(len(encoder["numeric"]))
    if encoder["kind"] == "table":
        habit = {".": 0, ",": 1}.get(source.get("options", {}).get("decimal"), 2)
        encoder["stated"] = {column["name"]: column["role"] for column in encoder["columns"]}
        for column in encoder["columns"]:
            old = column["encoder"]
            if column["role"] in ("category", "text"):
                column["of_format_1"] = True
            if column["role"] == "category":
                column["encoder"] = {"levels": old["names"]}
            elif column["role"] == "number":
                means, dropped = np.array([old["mean"]]), np.array([old["dropped"]])
                column["encoder"] = {
                    "means": means,
                    "dropped": dropped,
                    "flagged": old["flagged"],
                    "unit": "",
                    "habit": habit,
                }
    return state
