"""The one judge of every entrant: the objective in float64, sharing no code with maxent."""

import numpy as np
import scipy.sparse
from scipy.special import logsumexp


def objective(X, y, coef, intercept, variance, l1=0.0):
    """`coef` is classes × inputs. A single row is a two-class model's log-odds, which the classes share."""
    coef = coef.toarray() if scipy.sparse.issparse(coef) else np.asarray(coef, np.float64)
    intercept = np.broadcast_to(intercept, len(coef))
    if len(coef) == 1:
        coef, intercept = np.vstack([-coef, coef]) / 2, np.r_[-intercept, intercept] / 2
    scores = X @ coef.T + intercept
    loss = np.sum(logsumexp(scores, axis=1) - scores[np.arange(len(y)), y])
    return float(loss + np.sum(coef**2) / (2 * variance) + l1 * np.abs(coef).sum())
