"""Sums and products with their rounding errors, for features that cancel each other almost wholly."""

from fractions import Fraction
from typing import Any

import numpy as np

from maxent.arrays import Array, Floats


def two_sum(a: Any, b: Any) -> tuple[Floats, Floats]:
    """a + b, and what rounding took from it (Knuth)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _leading(values: Any, exponents: Array, bits: int) -> Floats:
    """The values rounded to so many bits below 2 ** exponents."""
    return np.asarray(np.ldexp(np.rint(np.ldexp(values, bits - exponents)), exponents - bits))


def _two_product(a: Floats, b: Any) -> tuple[Floats, Floats]:
    """a b, and what rounding took from it (Dekker)."""
    product, (a_high, b_high) = a * b, (_leading(factor, np.frexp(factor)[1], 26) for factor in (a, b))
    a_low, b_low = a - a_high, b - b_high
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def parts(number: Fraction) -> tuple[float, float]:
    """The nearest float, and what rounding took from it."""
    return float(number), float(number - Fraction(float(number)))


def decimal_remainders(points: Floats) -> Floats | None:
    """What rounding took from decimals of up to 15 digits. None if the points are not such decimals."""
    largest = np.abs(points).max()
    for unit in (10.0**places for places in range(23) if largest * 10.0**places < 1e15):
        if all(np.array_equal(np.rint(some * unit) / unit, some) for some in (points[:100], points)):
            scaled, lost = _two_product(points, np.float64(unit))
            return np.asarray((np.rint(scaled) - scaled - lost) / unit)
    return None


def precise_power(points: Floats, remainders: Floats, centre: Fraction, power: int) -> tuple[Floats, Floats]:
    """(points + remainders - centre) ** power, and what rounding took from it."""
    near, centre_rest = parts(centre)
    base, lost = two_sum(points, -near)
    base, base_rest = values, rest = two_sum(base, lost + (remainders - centre_rest))
    for _ in range(power - 1):
        rest = rest * base + values * base_rest
        values, lost = _two_product(values, base)
        rest += lost
    return values, rest


def precise_product(left: Floats, right: Floats, right_rest: Floats) -> Floats:
    """left @ (right + right_rest), with some 20 more bits than a plain product keeps through cancellation.

    The leading bits of the two are multiplied with no rounding at all (Ozaki, Ogita, Oishi and Rump 2012).
    """
    units = np.ldexp(1.0, np.frexp(np.abs(right).max(axis=1))[1])
    left, right, right_rest = left * units, right / units[:, None], right_rest / units[:, None]
    bits = (52 - len(right).bit_length()) // 2
    left_high = _leading(left, np.frexp(np.abs(left).max(axis=1, keepdims=True))[1], bits)
    right_high = _leading(right, np.frexp(np.abs(right).max(axis=0))[1], bits)
    small = left_high @ (right - right_high + right_rest) + (left - left_high) @ right
    return np.asarray(left_high @ right_high + small)
