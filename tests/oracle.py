"""The classifier's objective in plain NumPy and SciPy, sharing no code with maxent."""

import numpy as np
import scipy.optimize
import scipy.sparse
from scipy.special import log_softmax, softmax


def dense(matrix):
    return matrix.toarray() if scipy.sparse.issparse(matrix) else np.asarray(matrix, float)


def one_hot(y):
    return (np.asarray(list(y))[:, None] == np.unique(list(y))).astype(float)


def objective(model, X, y, variance=1.0, l1=0.0, weights=1.0):
    W = dense(model.coef_)
    loss = -np.sum(weights * (one_hot(y) * log_softmax(X @ W.T + model.intercept_, axis=1)).sum(axis=1))
    return loss + (W**2).sum() / (2 * variance) + l1 * np.abs(W).sum()


def optimum(X, y, variance=1.0, l1=0.0, weights=1.0, observed_pairs=False, intercept=True):
    """The least objective, by SciPy's L-BFGS-B on the weights' positive and negative parts."""
    X, Y = dense(X), one_hot(y)
    c = np.broadcast_to(weights, len(X))[:, None]
    mask = np.abs(X).T @ (c * Y) > 0 if observed_pairs else np.ones((X.shape[1], Y.shape[1]), bool)

    def value_and_gradient(flat):
        (up, down), b = flat[: 2 * mask.size].reshape(2, *mask.shape), flat[2 * mask.size :] * intercept
        W = (up - down) * mask
        scores = X @ W + b
        residuals = c * (softmax(scores, axis=1) - Y)
        slope = (X.T @ residuals + W / variance) * mask
        value = (
            -(c * Y * log_softmax(scores, axis=1)).sum()
            + (W**2).sum() / (2 * variance)
            + l1 * (up + down).sum()
        )
        return value, np.r_[(l1 + slope).ravel(), (l1 - slope).ravel(), residuals.sum(axis=0) * intercept]

    bounds = [(0, None)] * (2 * mask.size) + [(None, None)] * Y.shape[1]
    options = {"ftol": 1e-15, "gtol": 1e-9, "maxiter": 20_000, "maxfun": 50_000}
    start = np.zeros(len(bounds))
    return scipy.optimize.minimize(value_and_gradient, start, jac=True, bounds=bounds, options=options).fun


def sample(n_rows=120, n_inputs=12, n_classes=3, density=0.3, seed=0, binary=False):
    """Non-negative sparse rows, with noisy labels that depend on them."""
    random = np.random.default_rng(seed)
    X = (random.random((n_rows, n_inputs)) < density) * (
        1.0 if binary else random.uniform(0.2, 1.5, (n_rows, n_inputs))
    )
    scores = X @ random.normal(size=(n_inputs, n_classes)) + random.gumbel(size=(n_rows, n_classes))
    y = scores.argmax(axis=1)
    y[:n_classes] = range(n_classes)
    return scipy.sparse.csr_array(X), y
