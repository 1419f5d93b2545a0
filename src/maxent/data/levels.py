"""Categories and labels: the one form in which a value is kept, and how a new value finds a known one."""

import datetime
import math
import re
import unicodedata
from collections.abc import Hashable, Iterable
from decimal import Decimal
from typing import Any

import numpy as np

from maxent.data.cells import Kind, is_missing, read_cell

_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]*))(?:\.0+|(,)00?)")
_PLAIN_WHOLE = re.compile(r"-?[0-9]+(\.[0-9]+)?(e\+[0-9]{1,3})?")
_ISO_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:.{2,24}")


def text_of(value: Any) -> str:
    """Text as it is, and any other value as a person would type it. A missing value is empty."""
    if isinstance(value, str):
        return value
    if is_missing(value):
        return ""
    match value:
        case bool() | np.bool_():
            return "true" if value else "false"
        case float() | np.floating() | Decimal():
            return (
                str(value).removesuffix(".0") if not isinstance(value, Decimal) else f"{value.normalize():f}"
            )
        case np.datetime64():
            return text_of(value.astype("M8[us]").item())
        case datetime.datetime():
            moment = value.astimezone(datetime.UTC).replace(tzinfo=None) if value.tzinfo else value
            return moment.isoformat().removesuffix("T00:00:00")
        case datetime.timedelta():
            return f"{value.days} days {(datetime.datetime.min + value % datetime.timedelta(1)).time()}"
        case tuple() | list():
            return " ".join(map(text_of, value))
        case bytes():
            return value.decode(errors="backslashreplace")
    return str(value)


def trimmed(value: Any) -> str:
    """A label: as it was typed, but for the spaces around it and the way that Unicode composes it."""
    return unicodedata.normalize("NFC", text_of(value).strip())


def level_of(value: Any, decimal_commas: bool = False) -> str:
    """The canonical form of a category: `TRUE` is `true`, `10.0` is `10`, and a date is in ISO's form."""
    text = trimmed(value)
    if not text[-1:].isdigit() and text[-1:] != "Z":
        return lower if len(text) < 6 and (lower := text.lower()) in ("true", "false") else text
    if (whole := _WHOLE.fullmatch(text)) and (decimal_commas or not whole[2]):
        return whole[1]
    if _ISO_TIME.fullmatch(text):
        try:
            return text_of(datetime.datetime.fromisoformat(text))
        except (ValueError, OverflowError):
            pass
    return text


def _meaning(level: str) -> Hashable:
    """What two spellings have in common: a number, a date, or text in any letter case."""
    kind, *readings, unit = read_cell(level)
    values = {value for value in readings if not math.isnan(value)}
    if len(values) > 1 and "," not in level and kind == Kind.NUMBER:
        values = {readings[0]}
    if len(values) != 1:
        return " ".join(level.casefold().split())
    if abs(value := values.pop()) >= 2**53:  # a float would confuse long codes
        return Decimal(level) if _PLAIN_WHOLE.fullmatch(level) else level.casefold()
    if value % 1 and float(np.float32(value)) == value:  # 0.10000000149011612 is a float32's 0.1
        value = float(str(np.float32(value)))
    return value, "day" if kind == Kind.DATE else unit


class Levels:
    """Known values, in order. A new one is the first of these that fits: one spelled the same; one with the
    same canonical form; or the only one with the same meaning."""

    def __init__(self, known: Iterable[Any]) -> None:
        self.known = list(known)
        self._spellings = {trimmed(value): place for place, value in enumerate(self.known)}
        self._spellings |= {value: place for place, value in enumerate(self.known) if isinstance(value, str)}
        self._meanings: dict[Hashable, int] | None = None

    def find(self, value: Any) -> int:
        """The value's place, or -1."""
        for spell in (text_of, trimmed):
            if (place := self._spellings.get(spell(value))) is not None:
                return place
        level = level_of(value)
        if (place := self._spellings.get(level)) is not None or not level:
            return -1 if place is None else place
        if self._meanings is None:
            meanings: dict[Hashable, int] = {}
            for place, known in enumerate(self.known):
                meaning = _meaning(level_of(known))
                meanings[meaning] = -1 if meaning in meanings else place
            self._meanings = meanings
        return self._meanings.get(_meaning(level), -1)

    def matched(self, value: Any) -> Any:
        """The known value that this one stands for, or else itself."""
        return self.known[place] if (place := self.find(value)) >= 0 else value
