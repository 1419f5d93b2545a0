"""The default fit reaches optima that were found independently."""

import pytest

from benchmarks.scorer import objective
from benchmarks.training import ours
from benchmarks.workloads import WORKLOADS

OPTIMA = {"r52": 1366.030, "r52-weak": 51.4766, "banking77": 2373.764, "letter": 13208.057}


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("name", OPTIMA)
def test_the_default_fit_is_within_its_tolerance(name):
    workload = WORKLOADS[name]
    X, y = workload.load()
    model = ours(workload, X, y)
    distance = objective(X, y, model.coef_, model.intercept_, workload.variance) / OPTIMA[name] - 1
    assert model.report_.proven
    assert -2e-6 < distance < model.report_.gap + 2e-6 < 1.02e-4
