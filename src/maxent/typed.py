"""Numbers and `NAME=NUMBER` pairs as they are typed in options. Nothing typed is evaluated as code."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction

from maxent.wording import quoted

NUMBER = r"[-+]?(?:\d+(?:\.\d+|\.(?!\.))?|\.\d+)(?:[eE][-+]?\d{1,3})?"
_QUOTIENT = re.compile(rf"\s*({NUMBER}|[-+]?inf)\s*(?:/\s*({NUMBER})\s*)?")


def number(flag: str, text: str) -> float:
    """A decimal number, a fraction such as 1/6, or inf."""
    if not (match := _QUOTIENT.fullmatch(text)) or not float(match[2] or 1):
        raise ValueError(f"{flag} needs a number, such as 0.25 or 1/6, but got {quoted(text.strip())}.")
    return float(match[1]) / float(match[2] or 1)


def fraction(flag: str, text: str) -> Fraction:
    """A finite `number`, with every digit that was typed."""
    if not math.isfinite(number(flag, text)):
        raise ValueError(f"{flag} needs a finite number, but got {quoted(text.strip())}.")
    above, _, below = text.partition("/")
    return Fraction(above) / Fraction(below or 1)


def pair(flag: str, text: str, form: str) -> tuple[str, float]:
    """`NAME=NUMBER`, in which the name may hold an = of its own. `form` shows the user what is wanted."""
    name, _, value = text.rpartition("=")
    if not name.strip():
        raise ValueError(f"{flag} takes {form}, but got {quoted(text.strip())}.")
    return name.strip(), number(flag, value)


def pairs(flag: str, texts: Sequence[str] | None, form: str) -> dict[str, float]:
    found: dict[str, float] = {}
    for name, value in (pair(flag, text, form) for text in texts or ()):
        if name in found:
            raise ValueError(f"{flag} gives {quoted(name)} twice.")
        found[name] = value
    return found
