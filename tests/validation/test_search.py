import math

import pytest

from maxent.validation.search import Penalty, Search


def valley(at, width=3.0):
    """Flat, but for a dip around one value."""
    return lambda value: 1 - 0.5 * math.exp(-((math.log(value / at) / width) ** 2))


@pytest.mark.parametrize("best", [0.01, 1, 300, 1e8, 1e14])
def test_the_best_variance_is_found_beyond_any_plateau(best):
    choice = Search(5000, 1, True).vary(lambda p: valley(best)(p.variance), Penalty(1, 0), ["variance"])
    assert abs(math.log2(choice.refined.variance / best)) <= 1


def test_leaps_end_where_the_loss_is_far_worse():
    tried = []

    def loss(penalty):
        tried.append(penalty.variance)
        return valley(16)(penalty.variance)

    Search(5000, 1, True).vary(loss, Penalty(1, 0), ["variance"])
    assert tried == [1, 4, 16, 64, 4100]


def test_a_step_over_the_least_loss_is_taken_half_back():
    def loss(penalty):
        return 1 + 0.05 * math.log(penalty.variance / 8.4) ** 2

    assert Search(1000, 1, False).vary(loss, Penalty(1, 0), ["variance"]).refined.variance == 8


def test_two_numbers_are_varied_in_turn():
    def loss(penalty):
        return valley(64)(penalty.variance) + valley(1 / 27)(penalty.l1)

    choice = Search(5000, 1, False).vary(loss, Penalty(1, 1), ["l1", "variance", "l1"])
    assert choice.refined[:2] == pytest.approx((64, 1 / 27), rel=0.01)


def test_with_nothing_scored_the_start_stands():
    assert Search(2, 1, True).vary(lambda _: math.nan, Penalty(3, 0), ["variance"]).refined == Penalty(3, 0)
