"""The same rows get the same weights, in whatever form they come."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from maxent import reweight
from tests.forms import OBJECTS, WRITERS, written

N = 40
random = np.random.default_rng(0)
OWNER, CODE, WAVE = random.random(N) < 0.5, random.integers(1, 4, N) * 10, random.integers(0, 2, N)
DAYS, PRICE, SCORE = random.integers(0, 700, N), random.integers(100, 200_000, N) / 100, random.normal(size=N)
SCORE, BASE = SCORE.round(3), random.uniform(1, 3, N).round(2)
ROWS = pd.DataFrame(
    {
        "owner": OWNER,
        "code": CODE.astype(float),
        "wave": pd.to_datetime(np.where(WAVE, "2024-03-01", "2024-09-01")),
        "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(DAYS, "D"),
        "price": [f"${price:,.2f}" for price in PRICE],
        "score": SCORE,
        "pw": BASE,
    }
)
ANSWER = softmax(np.log(BASE) + OWNER + (CODE == 20) - WAVE + DAYS / 700 - PRICE / 2000 + SCORE / 2)
OTHER = ROWS.assign(code=CODE, price=PRICE, pw=ANSWER * 1000)[::-1]
MEANS = {"joined": 18262 + ANSWER @ DAYS, "price": ANSWER @ PRICE, "score": ANSWER @ SCORE}
TOTALS = {
    "owner": {True: ANSWER @ OWNER, False: ANSWER @ ~OWNER},
    "code": {code: ANSWER @ (code == CODE) for code in (10, 20, 30)},
    "wave": {"2024-03-01": ANSWER @ WAVE, "2024-09-01": 1 - ANSWER @ WAVE},
}
LIKE = ("--on", "owner,code,wave,joined,price,score", "--category", "code", "--like-weights", "pw")


@pytest.mark.parametrize("form", OBJECTS)
def test_every_kind_of_object(form):
    sample, on = OBJECTS[form](ROWS), ["owner", ("code",), "wave", "joined", "price", "score"]
    for targets in (
        {"means": MEANS, "totals": TOTALS},
        {"like": OTHER, "on": on, "like_weights": "pw"},
        {"like": OBJECTS[form](OTHER), "on": on, "like_weights": "pw"},
    ):
        assert_allclose(reweight(sample, base="pw", **targets).row_weights, ANSWER, rtol=1e-7)


@pytest.mark.parametrize("name", WRITERS)
def test_every_format(cli, name):
    def weights(sample, *options):
        return cli("reweight", sample, "--base", "pw", "--json", *options).json["row_weights"]

    means = [f"--mean={column}={mean}" for column, mean in MEANS.items()]
    typed = [
        f"--total={column}: " + ", ".join(f"{cell}={total}" for cell, total in cells.items())
        for column, cells in TOTALS.items()
    ]
    stated = pd.DataFrame(
        {column: pd.Timestamp(cell) if column == "wave" else cell, "total": total}
        for column, cells in TOTALS.items()
        for cell, total in cells.items()
    )
    ROWS.to_parquet("sample.parquet")
    assert_allclose(weights(written(ROWS, name), *means, *typed), ANSWER, rtol=1e-7)
    assert_allclose(weights("sample.parquet", *means, "--totals", written(stated, name)), ANSWER, rtol=1e-7)
    assert_allclose(weights("sample.parquet", "--like", written(OTHER, name), *LIKE), ANSWER, rtol=1e-7)
