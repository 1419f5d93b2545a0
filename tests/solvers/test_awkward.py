"""Generated awkward problems, judged in extended precision."""

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
import scipy.special

from benchmarks.awkward import generate, judge
from maxent import ChoiceModel, MaxEntClassifier

OUTLIERS_THAT_SPLIT_THE_CLASSES = [201, 498, 758, 852, 944, 1111]
SEPARABLE, OUTLIERS_THAT_LOOK_LIKE_SEPARATION = (
    [565, 834, 201073, 201553, 401608, 902403, 1001679, 619074],
    [51624, 1201202],
)
TILTED_BY_A_CHANGE_OF_BASIS = [51819, 601985, 700730, 704028]
CANCELLING_ONLY_IN_CERTAIN_ROWS = [601472, 705338]
NOISY_OBJECTIVES, TINY_PROBABILITIES_IN_THE_HESSIAN = [911, 1698, 501262, 605908], [1757]


@pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="The oracle needs extended precision.")
@pytest.mark.parametrize(
    "seed",
    [
        *range(40),
        *OUTLIERS_THAT_SPLIT_THE_CLASSES,
        *SEPARABLE,
        *OUTLIERS_THAT_LOOK_LIKE_SEPARATION,
        *TILTED_BY_A_CHANGE_OF_BASIS,
        *CANCELLING_ONLY_IN_CERTAIN_ROWS,
        *NOISY_OBJECTIVES,
        *TINY_PROBABILITIES_IN_THE_HESSIAN,
    ],
)
def test_the_fit_reaches_the_optimum_or_names_separation(seed):
    case = generate(seed)
    outcome, details = judge(case)
    assert outcome in ("converged", "separable"), f"{case.description}: {details}"


@pytest.mark.parametrize(("n_classes", "n_missing"), [(5, 1), (5, 3), (8, 6)])
def test_a_code_for_missing_beside_thousands_of_words(n_classes, n_missing):
    """In the limit, such a row only forbids any class a larger weight on the number than its own has."""
    random, n, n_words, variance = np.random.default_rng(n_missing), 300, 3000, 10.0
    places = np.arange(n).repeat(15), random.zipf(1.15, 15 * n) % n_words
    words, x = scipy.sparse.csr_array((np.ones(15 * n), places), (n, n_words)), random.normal(size=n)
    y = (np.outer(x, np.arange(n_classes)) + random.gumbel(size=(n, n_classes))).argmax(axis=1)
    x[:n_missing], y[:n_missing] = 999_999_999, 1
    X = scipy.sparse.hstack([x[:, None], words], "csr")
    report = MaxEntClassifier(variance, fit_intercept=False).fit(X, y).report_

    rest, labels, own = X[n_missing:], np.eye(n_classes)[y[n_missing:]], np.arange(n_classes) == 1

    def objective(flat):
        """The first row holds class 1's weight on the number, and the others' differences from it."""
        weights = flat.reshape(-1, n_classes).copy()
        weights[0, ~own] += weights[0, 1]
        log_p = scipy.special.log_softmax(rest @ weights, axis=1)
        gradient = rest.T @ (np.exp(log_p) - labels) + weights / variance
        gradient[0, 1] = gradient[0].sum()
        return np.square(weights).sum() / (2 * variance) - (labels * log_p).sum(), gradient.ravel()

    high = np.r_[np.where(own, np.inf, 0.0), np.full(n_words * n_classes, np.inf)]
    bounds, options = scipy.optimize.Bounds(-np.inf, high), {"ftol": 1e-12}
    best = scipy.optimize.minimize(objective, np.zeros(len(high)), jac=True, bounds=bounds, options=options)
    assert report.converged and report.proven
    assert report.objective == pytest.approx(best.fun, rel=1e-4)


@pytest.mark.parametrize("n_levels", [600, 4200])
@pytest.mark.parametrize("job", ["classify", "choose"])
def test_a_code_for_missing_is_no_separation_among_thousands_of_weights(job, n_levels):
    """The coded rows agree with the slope of the others, so they cost nothing at the others' optimum."""
    random, n = np.random.default_rng(0), 8 * n_levels
    levels = scipy.sparse.csr_array((np.ones(n), (np.arange(n), np.arange(n) % n_levels)))
    x = random.normal(size=n)
    y = x + random.logistic(size=n) > 0
    y[:n_levels], y[n_levels : 2 * n_levels] = False, True
    clean = scipy.sparse.hstack([x[:-2, None], levels[:-2]], "csr")
    x, y[-2:] = np.r_[x[:-2], 0, 0] + (np.arange(n) < n - 2) * 1.7e9, False
    X = scipy.sparse.hstack([x[:, None], levels], "csr")
    if job == "classify":
        report = MaxEntClassifier(np.inf).fit(X, y).report_
    else:
        others = scipy.sparse.csr_array((np.full(n, 1.7e9), (np.arange(n), np.zeros(n, int))), X.shape)
        rows, groups = scipy.sparse.vstack([X, others], "csr"), np.tile(np.arange(n), 2)
        report = ChoiceModel().fit(rows, np.r_[y, ~y].astype(float), groups=groups).report_

    def objective(weights):
        scores = clean @ weights
        loss = np.logaddexp(0, np.where(y[:-2], -scores, scores)).sum()
        return loss, (scipy.special.expit(scores) - y[:-2]) @ clean

    best = scipy.optimize.minimize(objective, np.zeros(n_levels + 1), jac=True, method="L-BFGS-B", tol=1e-12)
    assert report.converged
    assert report.objective == pytest.approx(best.fun, rel=1e-4)
