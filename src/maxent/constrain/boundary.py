"""Targets on the boundary of what is possible, and the rows that they leave with no weight.

They are on it if some direction d has d · (f_i - targets) <= 0 in every row, and < 0 in some. Those rows can
have no weight, and the multipliers run off along d. No row is left out without such a direction, to within
the rounding of the features and their targets: a row that is merely light stays.
"""

from typing import Any

import numpy as np

from maxent.arrays import Array, Floats
from maxent.constrain.basis import ROUNDING, Basis, Products, each_alone, orthogonal
from maxent.constrain.face import Face
from maxent.runtime.threads import checkpoint

TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


def at_ends(face: Face) -> Face | None:
    """Keep only the rows at the end of a feature's range, wherever that end is the target.

    It is None if the targets cannot be met on the rows that remain.
    """
    while not len(face.outside()):
        (low, high), n = face.reach, len(face.numbers)
        near = np.minimum(ROUNDING * face.target_sizes, 1e-12 * (high - low))
        signs = ((high <= near).astype(np.float64) - (low >= -near)) * (low < high)
        staying = np.ones(face.n_rows, bool)
        for feature in np.flatnonzero(signs[:n]):
            staying &= face.numbers[feature] == (high if signs[feature] > 0 else low)[feature]
        for cells in face.cells if signs.any() else ():
            staying &= (signs[n:] >= 0)[cells]
        if staying.all():  # even with a share within rounding of 1, beside others that are not 0
            return face
        if not staying.any():
            break
        face = face.narrowed(staying, signs)
    return None


def inward(face: Face, normals: Floats, limits: Floats) -> Floats:
    """The move of the means' targets, within `limits`, that takes them furthest behind all these normals."""
    from scipy.optimize import linprog

    n, spans = len(face.numbers), np.abs(normals) @ limits
    room = [face.piece.scores(normal).max() - normal @ face.observed for normal in normals]
    table = np.column_stack([(normals * limits)[:, :n] / spans[:, None], np.ones(len(normals))])
    best: Any = linprog(
        np.append(np.zeros(n), -1), table, room / spans, bounds=[(-1, 1)] * n + [(None, None)]
    )
    return np.asarray(best.x[:n] * limits[:n] if best.success else np.zeros(n))


def beneath(basis: Basis, heavy: Array, weights: Floats) -> Face | None:
    """A smaller face that holds the targets and the `heavy` rows, if there is one.

    Its normal is a combination that is 0 in those rows.
    """
    face, n, mass = basis.face, len(basis.face.numbers), heavy.astype(np.float64)
    products = Products(face.piece, mass, face.observed, basis.independent)
    is_cell = np.arange(len(weights)) >= n
    if products.whole:
        cells = products.independent_cells(1e-9)
        suspects = each_alone(basis.independent & ~cells)
        if not suspects[n:].any() and products.far_from_dependent(ROUNDING * face.target_sizes):
            return None
    else:  # too many cells to try each, but their weights have run off along the normal
        cells = basis.independent & is_cell
        suspects = np.column_stack([each_alone(basis.independent & ~cells), weights * cells])
    found = orthogonal(face, suspects, cells, mass, centred=False)
    flat = found.lengths <= found.noise
    if not flat.any():
        return None
    # A combination that is fitted to the heavy rows is less sure in a row that lies far from them.
    columns = face.combined(found.mix)
    distances = 1 + np.linalg.norm(columns[~flat] / found.lengths[~flat, None], axis=0)
    noise = 16 * found.noise + 1e-12 * np.abs(found.mix[n:]).max(axis=0, initial=0.0)
    heights = np.where(heavy | (np.abs(columns[flat]) <= noise[flat, None] * distances), 0.0, columns[flat])
    staying, signs = np.ones(face.n_rows, bool), np.zeros(len(weights))
    while downward := _downward(heights * staying):  # one direction may leave rows that another removes
        signs = np.where(signs, signs, _signs(face, found.mix[:, flat] @ downward[0]))
        staying &= ~downward[1]
    return None if staying.all() else at_ends(face.narrowed(staying, signs))


def _downward(heights: Floats) -> tuple[Floats, Array] | None:
    """A combination of the heights that is nowhere above 0, and the rows in which it is below."""
    from scipy.optimize import linprog

    rows = np.flatnonzero(heights.any(axis=0))
    if not len(rows):
        return None
    # Only each row's direction matters. These are spread as evenly as a change of basis can make them.
    rays, change = heights[:, rows], np.eye(len(heights))
    for _ in range(3):
        scales = 1 / np.maximum(np.abs(rays).max(axis=1, keepdims=True), 1e-300)
        rays = rays * scales
        rays /= np.abs(rays).max(axis=0)
        _, values, vectors = np.linalg.svd(np.linalg.qr(rays.T, "r"), full_matrices=False)
        turn = (vectors / values[:, None].clip(1e-300))[values > 1e-13 * values[0]]
        rays, change = turn @ rays, turn @ (change * scales)
    rays /= np.linalg.norm(rays, axis=0).clip(1e-300)

    chosen = np.arange(0, len(rows), len(rows) // 200 + 1)
    while True:
        checkpoint()
        best: Any = linprog(
            rays.mean(axis=1), rays[:, chosen].T, np.zeros(len(chosen)), bounds=(-1, 1), options=TIGHT
        )
        if not best.success:
            return None
        levels = best.x @ rays
        above = np.setdiff1d(np.flatnonzero(levels > 1e-10), chosen)
        if not len(above):
            break
        above = above[np.argsort(-levels[above])]
        chosen = np.union1d(chosen, above[:: len(above) // 100 + 1])
    below = np.zeros(heights.shape[1], bool)
    below[rows] = levels < -1e-6
    return (best.x @ change, below) if below.any() else None


def _signs(face: Face, normal: Floats) -> Floats:
    """The signs of the features that make up a normal."""
    system = face.system
    for owner in range(len(system.means), len(system.constraints)):  # a constant on a margin changes nothing
        cells = (system.owners == owner) & (face.spread > 0)
        if cells.any():
            normal[cells] -= np.quantile(normal[cells], 0.5, method="higher")
    strength = np.abs(normal) * face.spread
    return np.asarray(np.sign(normal) * (strength > 1e-9 * strength.max()))
