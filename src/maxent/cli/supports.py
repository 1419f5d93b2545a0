"""A support, and events on it, as they are typed: `1..6`, `0..1:0.25`, `red,green`, `2 or 6`, `x>=4`."""

import math
import operator
import re
from collections import Counter
from fractions import Fraction

import numpy as np

from maxent.arrays import Array
from maxent.constrain.distribution import check_support_size
from maxent.typed import NUMBER, number
from maxent.wording import quoted

_RANGE = re.compile(rf"({NUMBER})\s*\.\.\s*({NUMBER})(?:\s*:\s*({NUMBER}))?")
_PLAIN = re.compile(rf"(?![-+]?0\d)({NUMBER})(\s*/\s*{NUMBER})?")
_COMPARISON = re.compile(r"(?:[xX]\s*)?(<=|>=|!=|==?|<|>)\s*(.+)")
_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "!=": operator.ne}
_EXACT = 2**53


def parse_support(text: str) -> Array:
    """Numbers if every item is a number or a range, and otherwise the items as text."""
    items = [item.strip() for item in text.split(",")]
    if "" in items:
        raise ValueError(f"--support takes 1..6, 0..1:0.1 or a list such as 1,2,5, but got {quoted(text)}.")
    if all(_RANGE.fullmatch(item) or _PLAIN.fullmatch(item) for item in items):
        check_support_size(sum(_steps(item)[2] for item in items if ".." in item))
        points = np.concatenate([_points(item) for item in items])
        if not np.isfinite(points).all():
            raise ValueError("--support holds a number that is too large.")
        whole = (points == np.floor(points)).all() and np.abs(points).max() <= _EXACT
        points = points.astype(np.int64) if whole else points
        ordered = np.sort(points)
        repeated = ordered[1:][ordered[1:] == ordered[:-1]].tolist()
    elif ranges := [item for item in items if ".." in item]:
        raise ValueError(
            f"--support has {quoted(ranges[0])}, but a range is like 1..6, and goes only with numbers."
        )
    else:
        points, repeated = (
            np.array(items, object),
            [item for item, uses in Counter(items).items() if uses > 1],
        )
    if repeated:
        raise ValueError(f"--support lists {quoted(str(repeated[0]))} twice. To favour a point, use --base.")
    return points


def _steps(item: str) -> tuple[Fraction, Fraction, int]:
    """A range's start, step and length."""
    match = _RANGE.fullmatch(item)
    assert match is not None
    start, stop, step = (Fraction(part or 1) for part in match.groups())
    if step <= 0 or stop < start:
        raise ValueError(f"In --support, {quoted(item)} must go upwards, by a step above 0.")
    return start, step, (stop - start) // step + 1


def _points(item: str) -> Array:
    if ".." not in item:
        return np.array([number("--support", item)])
    start, step, count = _steps(item)
    # One division of whole numbers, so that the third step of 0.1 is the 0.3 that an event names.
    unit = math.lcm(start.denominator, step.denominator)
    if (abs(start) + count * step + 1) * unit > _EXACT:
        raise ValueError(f"In --support, {quoted(item)} needs more digits than a floating-point number has.")
    return np.asarray((int(start * unit) + int(step * unit) * np.arange(count)) / unit)


def parse_event(text: str, points: Array) -> tuple[str, Array]:
    """The event's name, and which points are in it."""
    text = text[2:-1].strip() if text[:2] in ("P(", "p(") and text.endswith(")") else text
    named = points.dtype.kind == "O" and text in points
    inside = np.zeros(len(points), bool)
    for item in [text] if named else re.split(r",|\s+or\s+", text):
        inside |= _members(item.strip(), points)
    return f"P({text})", inside


def _members(item: str, points: Array) -> Array:
    if points.dtype.kind == "O":
        members = points == item
    elif (match := _RANGE.fullmatch(item)) and not match[3]:
        return np.asarray((points >= float(match[1])) & (points <= float(match[2])))
    elif (match := _COMPARISON.fullmatch(item)) and match[1] in _TESTS:
        return np.asarray(_TESTS[match[1]](points, number("--probability", match[2])))
    elif match or _PLAIN.fullmatch(item):
        members = points == number("--probability", match[2] if match else item)
    else:
        raise ValueError(f"--probability takes events like 2, 2 or 6, 1..3 and x>=4, but got {quoted(item)}.")
    if not members.any():
        raise ValueError(f"--probability names {quoted(item)}, which is not in the support.")
    return np.asarray(members)
