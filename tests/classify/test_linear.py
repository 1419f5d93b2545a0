import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from maxent.designs.linear import Linear

INF = np.inf


def restored(intercept=(0, 0), link="softmax", **changes):
    state = {"coef": np.eye(2), "intercept": np.array(intercept, float), "link": link}
    return Linear.restore(state | changes, 2, 2)


@pytest.mark.parametrize("link", ["softmax", "ovr"])
@pytest.mark.parametrize("intercept", [(INF, 0), (-INF, -INF), (INF, -INF), (np.nan, 0)])
def test_intercepts_that_give_no_distribution_are_refused(link, intercept):
    with pytest.raises(ValueError, match="intercepts"):
        restored(intercept, link)


@pytest.mark.parametrize(
    ("link", "intercept", "expected"),
    [("softmax", (-INF, 0), [0, 1]), ("ovr", (0, -INF), [1, 0]), ("independent", (INF, -INF), [1, 0])],
)
def test_a_label_may_be_impossible_or_certain(link, intercept, expected):
    assert restored(intercept, link).probabilities(np.ones((1, 2))).tolist() == [expected]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("classes", "ends"),
    [
        ([0, 2], [0, 1, 2]),
        ([0, -1], [0, 1, 2]),
        ([0, 2**40], [0, 1, 2]),
        ([0, 1], [0, 10**9, 2]),
        ([0, 1], [0, -5, 2]),
    ],
)
def test_sparse_weights_that_point_outside_are_refused(dtype, classes, ends):
    with pytest.raises(ValueError, match="point outside"):
        restored(coef={"values": np.ones(2, dtype), "classes": np.array(classes), "ends": np.array(ends)})


def test_saved_tempering_scales_the_evidence_by_its_spread():
    linear = Linear.restore(restored((1, 0), tempering=[3.0, 0.5]).state(), 2, 2)
    assert_allclose(
        linear.probabilities(np.array([[0.0, 4.0]])), softmax([[1, 4 * 3 / (1 + 0.5 * 2)]], axis=1)
    )
