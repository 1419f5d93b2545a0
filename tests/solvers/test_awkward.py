"""Generated awkward problems, judged in extended precision."""

import numpy as np
import pytest

from benchmarks.awkward import generate, judge

OUTLIERS_THAT_SPLIT_THE_CLASSES = [201, 498, 758, 852, 944, 1111]
SEPARABLE = [565, 834]
NOISY_OBJECTIVES, TINY_PROBABILITIES_IN_THE_HESSIAN = [911, 1698], [1757]


@pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="The oracle needs extended precision.")
@pytest.mark.parametrize(
    "seed",
    [
        *range(40),
        *OUTLIERS_THAT_SPLIT_THE_CLASSES,
        *SEPARABLE,
        *NOISY_OBJECTIVES,
        *TINY_PROBABILITIES_IN_THE_HESSIAN,
    ],
)
def test_the_fit_reaches_the_optimum_or_names_separation(seed):
    case = generate(seed)
    outcome, details = judge(case)
    assert outcome in ("converged", "separable"), f"{case.description}: {details}"
