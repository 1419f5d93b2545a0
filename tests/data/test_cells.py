"""The one rule for cells, and the canonical form of levels."""

import datetime
import decimal
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from maxent.data.cells import Kind, read_cell
from maxent.data.column import Column
from maxent.data.levels import Levels, level_of

NAN = float("nan")


@pytest.mark.parametrize(
    ("text", "point", "comma", "unit"),
    [
        ("12", 12, 12, ""),
        ("1.200", 1.2, 1200, ""),
        ("1,200", 1200, 1.2, ""),
        ("0.200", 0.2, NAN, ""),
        ("1.234,5", NAN, 1234.5, ""),
        ("1,234,567.5", 1234567.5, NAN, ""),
        ("12,34,567", 1234567, NAN, ""),
        ("1'234.5", 1234.5, NAN, ""),
        ("1\xa0200", 1200, 1200, ""),
        ("−2,5", NAN, -2.5, ""),
        ("(3)", -3, -3, ""),
        ("4-", -4, -4, ""),
        ("１．５", 1.5, NAN, ""),
        ("1.234e3", 1234, NAN, ""),
        ("1,5E-03", NAN, 0.0015, ""),
        ("$573.27", 573.27, NAN, "$"),
        ("$1,200", 1200, NAN, "$"),
        ("-$5", -5, -5, "$"),
        ("$-5", -5, -5, "$"),
        ("($5.50)", -5.5, NAN, "$"),
        ("$ (5.50)", -5.5, NAN, "$"),
        ("12,50 €", NAN, 12.5, "€"),
        ("USD 7", 7, 7, "usd"),
        ("12.5%", 12.5, NAN, "%"),
        ("3.2 kg", 3.2, NAN, "kg"),
        ("2 years", 2, 2, "year"),
        ("-3 °C", -3, -3, "°c"),
        ("1 days 12:00:00", 1.5, 1.5, "day"),
    ],
)
def test_numbers_as_people_write_them(text, point, comma, unit):
    kind, *readings, found = read_cell(text)
    assert (kind, found) == (Kind.NUMBER, unit)
    assert_array_equal(readings, [point, comma])


@pytest.mark.parametrize(
    "text",
    [
        "1 2",
        "1,2,3",
        "1.2.10",
        "2+",
        "18-24",
        "1_000",
        "0x1F",
        "--1",
        "(1",
        "A1",
        "SKU 12",
        "2024-02-30",
        "25:61",
        "1/2",
    ],
)
def test_what_only_resembles_a_number_or_a_date_is_a_word(text):
    assert read_cell(text).kind == Kind.WORD


@given(
    st.datetimes(datetime.datetime(1970, 1, 1), datetime.datetime(2039, 12, 31)),
    st.sampled_from(
        [
            *(
                "%Y-%m-%d",
                "%Y/%m/%d",
                "%Y-%m-%dT%H:%M:%S.%fZ",
                "%Y-%m-%d %H:%M:%S+02:00",
                "%d.%m.%Y",
                "%d.%m.%y %H:%M",
            ),
            *(
                "%d %b %Y",
                "%d-%b-%y",
                "%B %d, %Y",
                "%m/%d/%Y",
                "%d/%m/%Y",
                "%m/%d/%y %I:%M %p",
                "%d-%m-%Y",
                "%Y年%m月%d日",
            ),
        ]
    ),
)
def test_a_date_is_its_days_since_1970(moment, form):
    text = moment.strftime(form)
    parsed = datetime.datetime.strptime(text, form.replace("+02:00", "%z"))
    days = (parsed if parsed.tzinfo else parsed.replace(tzinfo=datetime.UTC)).timestamp() / 86400
    cell = read_cell(text)
    assert (cell.kind, cell.second if form.startswith("%d") else cell.first) == (
        Kind.DATE,
        pytest.approx(days, abs=1e-9),
    )


@given(
    st.lists(
        st.one_of(
            st.floats().map(repr),
            st.decimals(-2000, 2000, places=3).map(str),
            st.text("0123456789.e+- ", max_size=6),
            st.text("0123456789,-", max_size=6),
            st.sampled_from(["NA", "1,200", "-0,5", "?"]),
        )
    )
)
def test_arrows_parser_agrees_with_the_rule(texts):
    cells, expected = Column(texts).cells, list(map(read_cell, texts))
    assert cells.kinds.tolist() == [cell.kind for cell in expected]
    assert_array_equal(
        [cells.first, cells.second], [[c.first for c in expected], [c.second for c in expected]]
    )


@pytest.mark.parametrize(
    "values",
    [
        [True, np.True_, "TRUE", " true ", "True"],
        [10, 10.0, np.float32(10), "10", "10.0", decimal.Decimal("10.00")],
        [
            datetime.date(2024, 3, 1),
            pd.Timestamp("2024-03-01"),
            np.datetime64("2024-03-01T00", "ns"),
            "2024-03-01T00:00:00.000",
        ],
        ["Köln", unicodedata.normalize("NFD", "Köln")],
        [None, NAN, pd.NA, pd.NaT, "", " "],
    ],
)
def test_one_value_has_one_level(values):
    assert len(set(map(level_of, values))) == 1


def test_an_unseen_level_finds_the_only_known_one_with_its_meaning():
    levels = Levels(["Oslo", "US", "us", "02134", "1.10", "1.1", "2.5", "true"])
    found = [levels.find(value) for value in ("OSLO", "us", "Us", 2134, "1.10", 1.1, "2,5", 1, "Lima", None)]
    assert found == [0, 2, -1, 3, 4, 5, 6, 7, -1, -1]


@pytest.mark.parametrize(
    ("values", "numbers"),
    [
        ([datetime.date(1970, 1, 2), datetime.datetime(1970, 1, 2, 12)], [1, 1.5]),
        (pa.array([86_400 * 10**9 + 1], pa.timestamp("ns", "Asia/Tokyo")), [1]),
        (np.array([36, "NaT"], "m8[h]"), [1.5, NAN]),
        ([1.234, "5", None, decimal.Decimal("0.5")], [1.234, 5, NAN, 0.5]),
        (np.ma.array([1, 2], mask=[False, True]), [1, NAN]),
    ],
)
def test_typed_values_are_what_their_types_say(values, numbers):
    cells = Column(values).cells
    assert_array_equal([cells.first, cells.second], [numbers, numbers])
