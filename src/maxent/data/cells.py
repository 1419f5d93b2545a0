"""The one rule that says what a cell holds: a number, a boolean, a date, a vector, a word or nothing.

The rule sees one cell at a time. `1.200` and `01/02/2024` can each be read in two ways, so a cell gets both
readings, with NaN for one that is impossible, and its file's `Spelling` chooses.
"""

import datetime
import math
import re
from enum import IntEnum
from numbers import Number
from typing import Any, NamedTuple

import numpy as np


class Kind(IntEnum):
    MISSING = 0
    NUMBER = 1
    BOOLEAN = 2
    DATE = 3
    VECTOR = 4
    WORD = 5
    FAULT = 6
    """A spreadsheet's error, or bytes that are not text."""


class Cell(NamedTuple):
    kind: Kind
    first: float = math.nan
    """The value with a decimal point, or with the month first. A date is in days since 1970."""
    second: float = math.nan
    """The value with a decimal comma, or with the day first."""
    unit: str = ""


MICROSECONDS_A_DAY = 86_400_000_000
EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
MISSING_WORDS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "nat", "?", "-", ".")
PARTS = ("%", "‰")
_MISSING, _WORD, _FAULT = Cell(Kind.MISSING), Cell(Kind.WORD), Cell(Kind.FAULT)
_WORDS = {
    **dict.fromkeys(MISSING_WORDS, _MISSING),
    **dict.fromkeys(
        ["#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"], _FAULT
    ),
    **dict.fromkeys(["inf", "+inf", "infinity", "+infinity"], Cell(Kind.NUMBER, math.inf, math.inf)),
    **dict.fromkeys(["-inf", "-infinity"], Cell(Kind.NUMBER, -math.inf, -math.inf)),
    "true": Cell(Kind.BOOLEAN, 1.0, 1.0),
    "false": Cell(Kind.BOOLEAN, 0.0, 0.0),
}
_LONGEST = 48
"""No number or date is longer."""
_TO_ASCII = str.maketrans("０１２３４５６７８９．，－−％\xa0\u202f\u2009’", "0123456789.,--%   '")
CURRENCY = r"[A-Z]{0,3}[$¢-¥₠-₿￥]|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|SEK|NOK|DKK|kr\.?|Rs\.?"
_AMOUNT = re.compile(
    rf"""(?P<sign>[-+])? (?:(?P<before>{CURRENCY})\ ?)? (?(sign)|(?P<inner>[-+(])?)
    (?P<digits>[.,]?[0-9](?:[0-9.,]|[ '](?=[0-9]{{3}}))*) (?P<exponent>[eE][-+]?[0-9]+)? (?P<close>[-)])?
    (?(before)|\ ?(?P<after>{CURRENCY}|[%‰]|°?[^\W\d_]{{1,12}}(?:/[^\W\d_]{{1,3}})?\.?|°)?)""",
    re.VERBOSE,
)
_DIGITS = [  # thousands in threes, or as in India, and then any fraction
    re.compile(
        rf"([0-9]*|[1-9][0-9]{{0,2}}(?:([{group} '])[0-9]{{2,3}})*?(?:[{group} '][0-9]{{3}}))({mark}[0-9]*)?"
    )
    for group, mark in ((",", r"\."), (".", ","))
]
_MONTHS = "january february march april may june july august september october november december"
_CLOCK = r"(?P<clock>[0-9]{1,3}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?)"
_CLOCK += r" ?(?P<half>[AP]M)? ?(?P<zone>Z|UTC|[-+][0-9:]{2,5})?"
_DATE = re.compile(
    r"(?P<a>[0-9]{1,4}|[a-z]{3,9}\.?)(?P<mark>[-/.年 ]) ?(?P<b>[0-9]{1,2}|[a-z]{3,9}\.?)(?:(?P=mark)|[,月]) ?"
    rf"(?P<c>[0-9]{{1,4}})日?(?:(?:T|,? ){_CLOCK})?",
    re.IGNORECASE,
)
_TIME = re.compile(rf"(?:(?P<days>-?[0-9]+) days?,? \+?)?{_CLOCK}", re.IGNORECASE)
_HAS_DIGIT = re.compile(r"\d").search


def is_missing(value: object) -> bool:
    """None, NaN, and pandas's NA and NaT."""
    if isinstance(value, float | np.floating | np.datetime64 | np.timedelta64):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def read_cell(value: Any) -> Cell:
    """What one value is. Only text is parsed: any other value is what its type says."""
    if isinstance(value, str):
        return _read_text(value)
    if is_missing(value):
        return _MISSING
    if isinstance(value, np.datetime64 | np.timedelta64):
        return read_cell(value.astype(f"{value.dtype.char}8[us]").item())
    match value:
        case bool() | np.bool_():
            return Cell(Kind.BOOLEAN, float(value), float(value))
        case complex():
            return _FAULT
        case Number():
            return _certain(Kind.NUMBER, float(str(value)) if isinstance(value, int) else float(value))  # type: ignore[arg-type]
        case datetime.timedelta():
            return _certain(Kind.NUMBER, _in_days(value), "day")
        case datetime.date() | datetime.time():
            return _certain(Kind.DATE, days_of(value))
        case tuple():
            numeric = all(read_cell(item).kind <= Kind.NUMBER and type(item) is not str for item in value)
            return _MISSING if not value else Cell(Kind.VECTOR) if numeric else _WORD
        case bytes():
            return _FAULT
    return _read_text(str(value))


def vector_in(text: str) -> list[float] | None:
    """The numbers of `[0.5, 2]`, or of `[0.5 2.]` as NumPy prints them."""
    try:
        return list(map(float, text.strip()[1:-1].replace(",", " ").split()))
    except ValueError:
        return None


def days_of(moment: datetime.date | datetime.time) -> float:
    """Days since 1970, in UTC if there is a zone. A time alone is a part of a day."""
    if isinstance(moment, datetime.time):
        moment = datetime.datetime.combine(EPOCH.date(), moment)
    elif not isinstance(moment, datetime.datetime):
        moment = datetime.datetime.combine(moment, datetime.time())
    return _in_days((moment if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)) - EPOCH)


def _in_days(span: datetime.timedelta) -> float:
    return span // datetime.timedelta(microseconds=1) / MICROSECONDS_A_DAY


def _certain(kind: Kind, value: float, unit: str = "") -> Cell:
    return Cell(kind, value, value, unit)


def _read_text(text: str) -> Cell:
    text = text.strip()
    if text[:1] == "[" and text[-1] == "]" and (numbers := vector_in(text)) is not None:
        return Cell(Kind.VECTOR) if numbers else _MISSING
    if len(text) > _LONGEST:
        return _WORD
    if not _HAS_DIGIT(text):
        return _WORDS.get(text.lower(), _WORD)
    text = text if text.isascii() else text.translate(_TO_ASCII)
    return _amount(text) or _date(text) or _WORDS.get(text.lower(), _WORD)


def _amount(text: str) -> Cell | None:
    bracketed = text[0] == "(" and text[-1] == ")"
    if not (match := _AMOUNT.fullmatch(text[1:-1] if bracketed else text)):
        return None
    marks = "".join(filter(None, ["()" * bracketed, match["sign"], match["inner"], match["close"]]))
    if marks not in ("", "+", "-", "()") or (match["after"] and match["digits"][-1] in ".,"):  # 1939, May
        return None
    sign, readings = "-" * (marks in ("-", "()")), []
    for pattern in _DIGITS:
        parts = pattern.fullmatch(match["digits"])
        plain = parts and f"{re.sub('[^0-9]', '', parts[1])}.{(parts[3] or '')[1:]}"
        readings.append(float(f"{sign}{plain}{match['exponent'] or ''}") if plain else math.nan)
    first, second = readings
    if math.isnan(first) and math.isnan(second):
        return None
    if abs(first) > abs(second) and match["before"] in ("$", "£", "¥"):  # $1,200
        second = math.nan
    if match["exponent"] and not math.isnan(first + second):  # thousands are not marked beside an exponent
        first, second = (first, math.nan) if "." in text else (math.nan, second) if "," in text else readings
    unit = (match["before"] or match["after"] or "").casefold().rstrip(".")
    return Cell(Kind.NUMBER, first, second, unit.removesuffix("s") if len(unit) > 2 else unit)


def _time_of(match: re.Match[str], whole_days: int = 0) -> datetime.time:
    hour, _, rest = (match["clock"] or "0:00").partition(":")
    hours = int(hour) % 12 + 12 * (match["half"].upper() == "PM") if match["half"] else int(hour)
    return datetime.time.fromisoformat(
        f"{hours - 24 * whole_days:02}:{rest}{(match['zone'] or '').upper().replace('UTC', 'Z')}"
    )


def _day(match: re.Match[str], year: str, month: str, day: str) -> float:
    """NaN if there is no such date, and infinite if its century is in doubt."""
    start = month.lower().rstrip(".")
    named = [number for number, name in enumerate(_MONTHS.split(), 1) if name.startswith(start)]
    try:
        century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
        date = datetime.date(century + int(year), named[0] if named else int(month), int(day))
        days = days_of(datetime.datetime.combine(date, _time_of(match)))
        return math.inf if century and 40 <= int(year) < 69 else days
    except ValueError:
        return math.nan


def _date(text: str) -> Cell | None:
    if match := _DATE.fullmatch(text):
        a, mark, b, c = match.group("a", "mark", "b", "c")
        named = not (a + b).isdigit()
        if not named and (mark == " " or (mark != "/" and len(c) < 4 and len(a) < 4 and len(a + b + c) < 6)):
            return None  # 1 2 2024 is a list, and 1.2.10 a version
        if len(a) == 4 and a.isdigit():
            first = second = _day(match, a, b, c)
        elif len(c) not in (2, 4):
            return None
        else:
            first, second = _day(match, c, a, b), _day(match, c, b, a)
            if named or mark == ".":
                first = second = second if a.isdigit() else first
        return None if math.isnan(first) and math.isnan(second) else Cell(Kind.DATE, first, second)
    if match := _TIME.fullmatch(text):
        whole_days = int(match["clock"].partition(":")[0]) // 24  # in a duration such as 25:17
        try:
            days = whole_days + days_of(_time_of(match, whole_days))
        except ValueError:
            return None
        return (
            _certain(Kind.NUMBER, int(match["days"]) + days, "day")
            if match["days"]
            else _certain(Kind.DATE, days)
        )
    return None
