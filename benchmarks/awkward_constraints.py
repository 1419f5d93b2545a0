"""Awkward constraint problems whose answers are known, and how `reweight` does on them.

    python -m benchmarks.awkward_constraints [--count 2000] [--first 0] [--solver auto]

Each problem starts from its multipliers. The distribution that they give, and its means, are worked out in
80 digits, and the means are rounded to be the targets. That distribution is then the one right answer, to
within what the rounding can move it. A problem that rounding could move by over 1e-3 is drawn again.
"""

import argparse
import decimal
import math
import sys
import warnings
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np

import maxent

EPSILON = 2.0**-52
exactly = np.frompyfunc(lambda value: Decimal(float(value)), 1, 1)


@dataclass
class Plan:
    """p ∝ base exp(Σ multiplier · column + Σ effect[code]), in the rows that are `possible`."""

    columns: list
    multipliers: list
    margins: list = field(default_factory=list)
    """Pairs of codes and effects."""
    repeats: list = field(default_factory=list)
    """Columns that are combinations of the others, but for rounding."""
    base: np.ndarray | None = None
    possible: np.ndarray | None = None
    excess: float = 0.0
    """What is added to the last column's target, to make it impossible."""
    blur: float = 0.0
    """Near a boundary, the weight that rounding can move on or off it."""


def size(random):
    return int(random.choice([30, 200, 1000]))


def tilted(random, columns, strength=1.0):
    """Multipliers that move each column by about its spread."""
    return [strength * random.normal() / (np.std(column.astype(float)) or 1.0) for column in columns]


def expanded(coefficients, centre, unit):
    """The multipliers of x, x², ... in Σ_k coefficients[k - 1] ((x - centre) / unit)^k."""
    terms = [(k, Decimal(c) / Decimal(unit) ** k) for k, c in enumerate(coefficients, 1)]
    return [
        sum(c * math.comb(k, j) * (Decimal(-centre) ** (k - j) if k > j else 1) for k, c in terms if k >= j)
        for j in range(1, len(terms) + 1)
    ]


def powers(random):
    centre, half = float(random.choice([0, 10, 37, 300, 2000, 1e5])), float(random.choice([2, 5, 12, 50]))
    degree = int(random.integers(2, 7))
    x = centre + np.linspace(-half, half, size(random) + 1)
    x = np.round(random.permutation(x)) if half > 10 else x
    shape = random.normal(0, 3, degree)
    return Plan([x**k for k in range(1, degree + 1)], expanded(shape, centre, half))


def narrow_peak(random):
    """On a support that is up to a million times wider."""
    far = np.geomspace(6, 10 ** random.uniform(1, 6), 100)
    centre = float(random.choice([0, 3, 50]))
    x = centre + np.concatenate([-far[:: random.choice([1, 200])], np.linspace(-5, 5, 101), far])
    shape = [*random.normal(size=random.choice([1, 3])), -random.uniform(0.2, 2)]
    return Plan([x**k for k in range(1, len(shape) + 1)], expanded(shape, centre, 1))


def collinear(random):
    n = size(random)
    net = np.exp(random.normal(size=n)) * 10 ** random.uniform(2, 10) + random.choice([0, 1.7e9])
    fee, other = random.uniform(0, 10, n), random.normal(size=n)
    of_net, of_fee, of_other = map(Decimal, tilted(random, [net, fee, other], 0.7))
    return Plan([net, other, net + fee], [of_net - of_fee, of_other, of_fee])


def mixed_scales(random):
    n, k = size(random), random.integers(1, 9)
    units = 10.0 ** random.integers(-12, 13, k) ** random.choice([1, 1, 2])
    columns = [(random.normal(size=n) + random.choice([0, 5, 1e4, 1e8])) * unit for unit in units]
    return Plan(columns, [random.normal() / unit for unit in units])


def redundant(random):
    plan = random.choice([mixed_scales, powers, heavy_tails, margins])(random)
    for _ in range(random.integers(1, 4)):
        one, other = (plan.columns[j] for j in random.integers(len(plan.columns), size=2))
        plan.repeats.append([one, 0.1 * one + 32, one - 0.3 * other, 0 * one + 0.7][random.integers(4)])
    return plan


def rare_indicators(random):
    n = int(random.choice([1000, 10_000], p=[0.8, 0.2]))
    counts = random.choice([1, 1, 2, 5], random.integers(1, 4))
    columns = [random.permutation(n) < count for count in counts]
    return Plan([*columns, random.normal(size=n)], [*random.uniform(-12, 16, len(counts)), random.normal()])


def heavy_tails(random):
    n = size(random)
    draws = [random.standard_cauchy(n), random.pareto(0.5, n), np.exp(4 * random.normal(size=n))]
    columns = [draws[j] for j in random.permutation(3)[: random.integers(1, 4)]]
    # Either the tail is cut off, or its last rows take much of the weight.
    return Plan(
        columns,
        [-random.random() if c.min() > 0 and random.random() < 0.5 else 8 * random.normal() / abs(c).max()
         for c in columns],
    )  # fmt: skip


def extreme_base(random):
    plan = random.choice([mixed_scales, collinear, margins])(random)
    n, depth = len(plan.columns[0]), random.choice([5, 30, 250])
    if random.random() < 0.5:
        plan.base = np.exp(random.uniform(-1, 1, n) * min(depth, 30)) * (random.random(n) < 0.9)
    else:  # the targets are in the rows that the base all but rules out
        x = random.uniform(-1, 1, n)
        plan.base = np.exp(depth * x)
        plan.columns.append(x)
        plan.multipliers.append(-float(depth) + random.normal())
    return plan


def single_precision(random):
    n = size(random)
    columns = [(random.normal(size=n) + random.choice([0, 100, 1e4])).astype(np.float32) for _ in range(3)]
    return Plan([*columns, columns[0] * columns[0]], [*tilted(random, columns), 0.0])


def margins(random):
    n = size(random)
    codes = [np.unique(random.zipf(1.7, n) % levels, return_inverse=True)[1] for levels in (2, 4, 6)]
    codes = [*codes[: random.integers(1, 4)], *([codes[0] + 2 * (codes[1] > 0)] * random.integers(2))]
    codes = [np.unique(each, return_inverse=True)[1] for each in codes]
    effects = [random.normal(0, random.choice([1, 4]), each.max() + 1) for each in codes]
    # A number that the first margin all but settles.
    small, step = random.normal(size=n), float(random.choice([0, 1e3, 1e8]))
    weight = Decimal(random.normal())
    effects[0] = exactly(effects[0]) - weight * Decimal(step) * np.arange(len(effects[0])).astype(object)
    return Plan(
        [small + step * codes[0]], [weight], list(zip(codes, effects, strict=True)), blur=30 * EPSILON
    )


def _with_a_face(random):
    """A plan, and a combination of its features that is 0 in some rows and positive in the rest.

    The last column has a coefficient of 1 in it.
    """
    n, shape = size(random), random.integers(4)
    if shape == 0:  # a gap between two columns
        a, b = random.integers(0, 1000, (2, n)) + random.choice([0, 10**6])
        gaps = random.integers(1, 20, n) * (np.arange(n) % random.integers(2, 6) > 0)
        plan = Plan([a, b, 3 * a - b + gaps], [*tilted(random, [a, b]), 0.0])
        return plan, [-3, 1, 1], gaps
    if shape == 1:  # a gap between a column and a margin
        codes = np.arange(n) % 3
        gaps = random.integers(1, 20, n) * (np.arange(n) // 3 % 2)
        plan = Plan([7 * codes + gaps], [0.0], [(codes, exactly(random.normal(size=3)))])
        return plan, [1], gaps
    centre, half = int(random.choice([0, 37, 300])), int(random.choice([5, 40]))
    x = centre + np.arange(-half, half + 1)
    one, other = (int(root) for root in centre + random.integers(-4, 4, 2))
    roots = [one, one + random.integers(2)] if shape == 2 else [one, one, other, other + random.integers(2)]
    normal = np.poly(roots)[-2::-1]
    plan = Plan([x**k for k in range(1, len(roots) + 1)], [0.0] * len(roots))
    return plan, normal, np.prod([x - root for root in roots], axis=0)


def on_the_boundary(random):
    plan, _, gaps = _with_a_face(random)
    plan.blur = 30 * EPSILON * np.abs(plan.columns[-1]).max()
    plan.possible, plan.base = gaps == 0, np.exp(random.normal(size=len(gaps)) * random.choice([0, 1, 5]))
    return plan


def near_the_boundary(random):
    plan, normal, gaps = _with_a_face(random)
    plan.blur = 30 * EPSILON * np.abs(plan.columns[-1]).max()
    pull = Decimal(random.uniform(4, 28) / gaps[gaps > 0].min())
    plan.multipliers = [Decimal(w) - pull * int(d) for w, d in zip(plan.multipliers, normal, strict=True)]
    plan.margins = [
        (codes, effects + 7 * pull * np.arange(3).astype(object)) for codes, effects in plan.margins
    ]
    return plan


def beyond_the_boundary(random):
    plan, _, gaps = _with_a_face(random)
    least = max(1e-6, 1e-12 * np.abs(plan.columns[-1]).max())
    plan.possible, plan.excess = gaps == 0, -least * 10 ** random.uniform(0, 4)
    return plan


def empty_cells(random):
    """Two margins, in which some categories of the second take all that their rows' first ones have."""
    n = size(random)
    first, second = random.integers(0, 4, (2, n))
    first[:16], second[:16] = np.divmod(np.arange(16), 4)
    second = np.where(first >= 2, second | 2, second)
    effects = random.normal(0, 2, (2, 4))
    plan = Plan([random.normal(size=n)], [random.normal()], [(first, effects[0]), (second, effects[1])])
    plan.possible = (first >= 2) | (second < 2)
    return plan


KINDS = [
    powers, narrow_peak, collinear, mixed_scales, redundant, rare_indicators, heavy_tails, extreme_base,
    single_precision, margins, on_the_boundary, near_the_boundary, beyond_the_boundary, empty_cells,
]  # fmt: skip


@dataclass
class Case:
    plan: Plan
    arguments: dict
    p: np.ndarray
    doubt: float
    """How far one rounding of each feature and target can move the answer, in standard deviations."""


def _doubt(features, multipliers, p):
    """By Gram-Schmidt under p, keeping track of what each orthonormal column is made of."""
    live = p > Decimal("1e-60")
    features, p = [feature[live] for feature in features], p[live]
    sizes = np.array([(p @ feature**2).sqrt() for feature in features]) * Decimal(EPSILON)
    found, total = [], sum((Decimal(w) * each) ** 2 for w, each in zip(multipliers, sizes, strict=False))
    for j, feature in enumerate(features):
        column, recipe = feature - p @ feature, exactly(np.arange(len(features)) == j)
        for other, weighted, other_recipe in found:
            share = weighted @ column
            column, recipe = column - share * other, recipe - share * other_recipe
        if (length := (p @ column**2).sqrt()) > sizes[j] * Decimal("1e-20"):
            found.append((column / length, p * column / length, recipe / length))
            total += ((recipe * sizes / length) ** 2).sum()
    return math.sqrt(total)


def worked_out(plan):
    n = len(plan.columns[0])
    base = np.ones(n) if plan.base is None else plan.base
    columns = [exactly(column) for column in plan.columns]
    scores = sum(Decimal(w) * column for w, column in zip(plan.multipliers, columns, strict=True))
    for codes, effects in plan.margins:
        scores = scores + np.array([Decimal(effect) for effect in effects])[codes]
    possible = (base > 0) & (True if plan.possible is None else plan.possible)
    top = scores[possible].max()
    p = exactly(base * possible) * [
        min(max(score - top, Decimal(-2000)), Decimal(0)).exp() for score in scores
    ]
    p /= p.sum()
    sample = {f"x{j}": column for j, column in enumerate([*plan.columns, *plan.repeats])}
    means = {name: float(p @ exactly(column)) for name, column in sample.items()}
    means[f"x{len(columns) - 1}"] += plan.excess
    totals = {}
    for number, (codes, _) in enumerate(plan.margins):
        sample[f"m{number}"] = codes
        totals[f"m{number}"] = {code: float(p[codes == code].sum()) for code in np.unique(codes).tolist()}
        columns += [exactly(codes == code) for code in np.unique(codes)]
    arguments = {"sample": sample, "means": means, "totals": totals or None, "base": plan.base}
    return Case(plan, arguments, p.astype(float), _doubt(columns, plan.multipliers, p))


def case_of(seed):
    random = np.random.default_rng(seed)
    with decimal.localcontext(prec=80):
        while (case := worked_out(KINDS[seed % len(KINDS)](random))).doubt > 1e-3:
            pass
    return case


def verdict(case, **options):
    """What is wrong with the product's answer, or that it is right."""
    plan = case.plan
    try:
        with warnings.catch_warnings(record=True, action="always") as warned:
            result = maxent.reweight(**case.arguments, **options)
    except ValueError as error:
        return "right" if plan.excess and isinstance(error, maxent.InfeasibleError) else "refused"
    p, allowed = result.row_weights / result.row_weights.sum(), 1e-7 + 30 * case.doubt
    # Twice the distance between the roots bounds the miss of every feature at all, in standard deviations.
    near = 2 * np.linalg.norm(np.sqrt(p) - np.sqrt(case.p)) <= allowed
    if plan.excess or not (near or (plan.blur and np.abs(p - case.p).max() <= allowed + plan.blur)):
        return "false met"
    if result.report.boundary and (
        case.p[p == 0].sum() > plan.blur or not (plan.blur or plan.possible is not None)
    ):
        return "false boundary"
    plain = plan.possible is not None and case.p[plan.possible].min() > plan.blur
    if plain and (p[~plan.possible].any() or not result.report.boundary):
        return "missed boundary"
    return "false alarm" if warned and case.doubt < 1e-7 else "right"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--solver", default="auto")
    options = parser.parse_args()
    tallies = {kind.__name__: Counter() for kind in KINDS}
    for seed in range(options.first, options.first + options.count):
        kind, outcome = KINDS[seed % len(KINDS)].__name__, verdict(case_of(seed), solver=options.solver)
        tallies[kind][outcome] += 1
        if outcome != "right":
            print(f"seed {seed}, {kind}: {outcome}", flush=True)
    total = sum(tallies.values(), Counter())
    for kind, tally in {**tallies, "all": total}.items():
        print(
            f"{kind.replace('_', ' '):22}",
            ", ".join(f"{count} {name}" for name, count in tally.most_common()),
        )
    sys.exit(total["right"] < options.count)


if __name__ == "__main__":
    main()
