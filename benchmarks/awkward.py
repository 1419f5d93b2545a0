"""Awkward but realistic classifier and choice problems, each judged by `benchmarks.awkward_oracle`.

python -m benchmarks.awkward [COUNT [FIRST_SEED]]
"""

import sys
import warnings
from collections import Counter
from typing import NamedTuple

import numpy as np
import scipy.sparse

from benchmarks.awkward_oracle import Oracle
from benchmarks.timing import header, row
from maxent import ChoiceModel, FitWarning, MaxEntClassifier

FAULTS = ("false claim", "refused", "standard error", "parameter count", "unconverged")


# Each kind gives some columns, and the well-scaled signals that they hide.
def plain(random, n):
    x = random.normal(size=n)
    return [x], [x]


def scaled(random, n):
    x = random.normal(size=n)
    return [x * 10 ** random.uniform(-8, 10)], [x]


def offset(random, n):
    x = random.normal(size=n)
    return [(x + 10 ** random.uniform(2, 9)) * 10 ** random.uniform(-2, 3)], [x]


def net_and_gross(random, n):
    net, fee = np.exp(random.normal(size=n)) * 10 ** random.uniform(2, 9), random.uniform(0, 10, n)
    return [net, net + fee], [(fee - 5) / 3]


def start_and_end(random, n):
    start, minutes = (
        np.round(1.7e9 + random.uniform(0, 10 ** random.uniform(5, 8), n)),
        random.integers(1, 60, n),
    )
    unit = random.choice([1, 1000])
    return [start * unit, (start + minutes) * unit], [(minutes - 30) / 17]


def powers(random, n):
    years = random.integers(2000, 2025, n).astype(float)
    x, degree = (years - 2012) / 7, random.integers(2, 5)
    return [years**power for power in range(1, degree + 1)], [x, x**degree / degree]


def heavy_tail(random, n):
    x = random.normal(size=n)
    values = np.exp(random.uniform(1, 5) * x) if random.random() < 0.5 else random.standard_cauchy(n) ** 3
    return [values], [np.clip(values, -30, 30) * random.choice([0.1, 1])]


def missing_code(random, n):
    x = random.normal(size=n)
    values, code = (x + 1.7e9, 0) if random.random() < 0.5 else (x, 999_999_999)
    values[:2] = code
    return [values], [x]


def duplicates(random, n):
    x = random.normal(size=n) * (unit := 10 ** random.uniform(-3, 6))
    return [x, x * random.choice([1, -2])], [x / unit]


def parts_and_total(random, n):
    parts = random.integers(0, top := 10 ** random.integers(1, 8), (2, n)).astype(float)
    return [*parts, parts.sum(axis=0)], list(3 * parts / top - 1.5)


def category(random, n):
    levels = np.eye(size := random.integers(2, 5))[random.integers(size, size=n)].T
    return list(levels), [levels[0] - levels[1]]


def constant(random, n):
    return [np.full(n, random.choice([0, 1, 0.1, 1e6]))], []


def mostly_zero(random, n):
    x = random.exponential(size=n) * (random.random(n) < 0.15)
    return [x * 10 ** random.uniform(0, 6)], [x]


KINDS = (
    plain, scaled, offset, net_and_gross, start_and_end, powers, heavy_tail, missing_code, duplicates,
    parts_and_total, category, constant, mostly_zero,
)  # fmt: skip


class Case(NamedTuple):
    """`counts` is groups × candidates. A classifier has a row for each group, and a choice for each cell."""

    description: str
    choice: bool
    rows: object
    counts: np.ndarray
    options: dict


def generate(seed):
    random = np.random.default_rng(seed)
    choice, n_groups, width = (
        random.random() < 0.4,
        random.choice([40, 100, 250]),
        random.choice([2, 2, 3, 4]),
    )
    n = n_groups * width if choice else n_groups
    kinds = [KINDS[k] for k in random.choice(len(KINDS), random.integers(1, 4), replace=False)]
    parts = [kind(random, n) for kind in kinds]
    columns = [column for part in parts for column in part[0]]
    signals = np.column_stack([random.normal(size=n)] + [signal for part in parts for signal in part[1]])
    rows = np.column_stack([signals[:, 0], *columns])[:, random.permutation(len(columns) + 1)]
    traits = [kind.__name__ for kind in kinds]

    def has(trait, chance):
        if found := random.random() < chance:
            traits.append(trait)
        return found

    strength = 30 if has("nearly separable", 0.1) else 0.7
    scores = signals @ random.normal(size=(signals.shape[1], 1 if choice else width)) * strength
    scores = scores.reshape(n_groups, width) + random.gumbel(size=(n_groups, width))
    if not choice and has("rare class", 0.2):
        scores[:, -1] -= 4
    chosen = scores.argmax(axis=1)
    chosen[-width:] = range(width)
    counts = np.eye(width)[chosen]
    if has("large weights", 0.15):
        counts *= 10 ** random.uniform(3, 8)
    elif has("uneven weights", 0.15):
        counts *= 10 ** random.uniform(-3, 3, (n_groups, 1))
    if has("float32", 0.1):
        rows = rows.astype(np.float32)
    if has("sparse", 0.25):  # empty columns keep the matrix sparse on its way to the solver
        rows = scipy.sparse.hstack([scipy.sparse.csr_array(rows), scipy.sparse.csr_array((n, 60))], "csr")
    options = {"prior_variance": random.choice([np.inf, np.inf, 1.0, 1.0, 100.0, 1e6])}
    if choice and has("bounds", 0.2):
        options["bounds"] = (0, None)
    if not choice:
        options["l1"] = random.choice([0.01, 1.0, 10.0]) if has("l1", 0.35) else 0.0
        options["fit_intercept"] = not has("no intercept", 0.1)
        options["pairs"] = "observed" if has("observed pairs", 0.15) else "all"
    traits += [f"variance {options['prior_variance']:g}", f"{n_groups} × {width}"]
    return Case(("choice: " if choice else "classifier: ") + ", ".join(traits), choice, rows, counts, options)


def fitted(case, **options):
    with warnings.catch_warnings(action="ignore", category=FitWarning):
        if case.choice:
            groups = np.arange(case.counts.size) // case.counts.shape[1]
            return ChoiceModel(**case.options | options).fit(case.rows, case.counts.ravel(), groups=groups)
        labels, weights = case.counts.argmax(axis=1), case.counts.sum(axis=1)
        return MaxEntClassifier(**case.options | options).fit(case.rows, labels, weights)


def _dense(matrix):
    return np.asarray(matrix.toarray() if scipy.sparse.issparse(matrix) else matrix, float)


def restated(case, model):
    """The oracle for a case; the model's weights in its order; and which inputs it has."""
    rows, (n_groups, width), options = _dense(case.rows), case.counts.shape, case.options
    used = rows.any(axis=0)
    if case.choice:
        features, weights = rows[:, used].reshape(n_groups, width, -1), model.coef_[used]
        penalised = np.ones(len(weights))
    else:
        inputs = np.c_[rows[:, used], np.ones(n_groups)]
        exists = np.abs(inputs).T @ case.counts > (0 if options["pairs"] == "observed" else -1)
        exists[-1] = options["fit_intercept"]
        features = np.einsum("ij,kl->ikjl", inputs, np.eye(width))[:, :, exists]
        weights = np.vstack([_dense(model.coef_).T[used], model.intercept_])[exists]
        penalised = np.nonzero(exists)[0] < used.sum()
    precision, l1 = penalised / options["prior_variance"], penalised * options.get("l1", 0.0)
    return Oracle(features, case.counts, precision, l1, "bounds" in options), weights, used


def judge(case, **options):
    """One of `FAULTS` and its details; or "converged" or "separable", rightly."""
    try:
        model = fitted(case, **options)
    except (ValueError, ArithmeticError) as error:
        return "refused", repr(error)
    report, (oracle, weights, used) = model.report_, restated(case, model)
    if oracle.separable:
        found = {"unbounded": "separable", "converged": "false claim"}.get(report.status, "unconverged")
        if found == "separable" and oracle.objective(weights) > oracle.optimum + 1e-4 * case.counts.sum():
            return "unconverged", "separable, and said so, but far from the least objective"
        return found, f"separable, and {report.status}"
    distance = oracle.objective(weights) / oracle.optimum - 1
    details = f"{report.message} It is {distance:.1e} from it."
    if distance < -1e-9:
        raise ArithmeticError(f"The oracle was beaten: {details}")
    if not report.converged:
        return "false claim" if report.status == "unbounded" else "unconverged", details
    if distance > model.tol or (report.proven and distance > 2 * report.gap + 1e-10):
        return "false claim", details
    if case.choice and "bounds" not in case.options:
        errors = model.standard_errors_[used]
        if not np.allclose(errors, oracle.standard_errors, rtol=0.01, atol=0, equal_nan=True):
            if not oracle.settled:
                raise ArithmeticError("The oracle's Hessian had not settled.")
            return "standard error", f"{errors} for {oracle.standard_errors}"
        if np.isinf(case.options["prior_variance"]) and model.summary().n_parameters != oracle.rank:
            return "parameter count", f"{model.summary().n_parameters} for {oracle.rank}"
    return "converged", details


def main(count=2000, first=0):
    outcomes = Counter()
    for seed in range(first, first + count):
        case = generate(seed)
        try:
            outcome, details = judge(case)
        except ArithmeticError as error:
            outcome, details = "not judged", str(error)
        outcomes[outcome] += 1
        if outcome not in ("converged", "separable"):
            print(f"{seed} {outcome} ({case.description}): {details}", file=sys.stderr)
    names = ("converged", "separable", *FAULTS, "not judged")
    header("Problems", *(name.capitalize() for name in names))
    row(f"{count:,}", *(f"{outcomes[name]:,}" for name in names))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
