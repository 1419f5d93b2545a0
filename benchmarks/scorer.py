"""The one judge of every entrant: the objective in float64, sharing no code with maxent."""

import numpy as np
import scipy.sparse
from scipy.special import entr, logsumexp, softmax


def objective(X, y, coef, intercept, variance, l1=0.0):
    """`coef` is classes × inputs. A single row is a two-class model's log-odds, which the classes share."""
    coef = coef.toarray() if scipy.sparse.issparse(coef) else np.asarray(coef, np.float64)
    intercept = np.broadcast_to(intercept, len(coef))
    if len(coef) == 1:
        coef, intercept = np.vstack([-coef, coef]) / 2, np.r_[-intercept, intercept] / 2
    scores = X @ coef.T + intercept
    loss = np.sum(logsumexp(scores, axis=1) - scores[np.arange(len(y)), y])
    return float(loss + np.sum(coef**2) / (2 * variance) + l1 * np.abs(coef).sum())


def lower_bound(X, y, coef, intercept, variance, l1=0.0, fit_intercept=True):
    """A number that no model's objective is below: the dual value of a multinomial model's probabilities."""
    coef = coef.toarray() if scipy.sparse.issparse(coef) else np.asarray(coef, np.float64)
    p = softmax(X @ coef.T + intercept, axis=1)
    labels = np.eye(p.shape[1])[y]
    for _ in range(1000 * fit_intercept):  # free intercepts allow no error in the class totals
        ratios = labels.sum(axis=0) / p.sum(axis=0)
        if np.abs(ratios - 1).max() < 1e-11:
            break
        p *= ratios
        p /= p.sum(axis=1, keepdims=True)
    errors = np.abs(X.T @ (labels - p))
    if np.isinf(variance):
        return float(entr(labels + (p - labels) * min(1.0, l1 / errors.max())).sum())
    return float(entr(p).sum() - variance * np.sum(np.maximum(errors - l1, 0.0) ** 2) / 2)
