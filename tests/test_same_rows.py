"""The same rows give the same answer: in any format or object, saved or not, in any batches and any order."""

import numpy as np
import pandas as pd
import pytest
import scipy.special
from forms import EXACT, OBJECTS, WRITERS, exact, predicted, written
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

import maxent

SENTENCE = "the card never came and where is my new parcel fee too high late again"
WORDS = np.array(SENTENCE.split())


def random_table(seed, n_rows=60):
    """A column of every type, each with nulls or without."""
    g = np.random.default_rng(seed)
    columns = {
        "real": np.round(g.normal(size=n_rows) * 10.0 ** g.integers(-1, 5), g.integers(2, 5)),
        "whole": g.integers(-5, 2000, n_rows),
        "flag": g.random(n_rows) < 0.5,
        "day": pd.Timestamp("2021-01-01") + pd.to_timedelta(g.integers(0, 900, n_rows), "D"),
        "moment": pd.Timestamp("2021-01-01") + pd.to_timedelta(g.integers(0, 10**7, n_rows), "s"),
        "price": [f"${cents / 100:,.2f}" for cents in g.integers(0, 500_000, n_rows)],
        "store_id": g.choice([10, 20, 30], n_rows),
        "town": g.choice(["Málaga", "Köln", "北京", "New York"], n_rows),
        "size": g.choice(["1,5", "2,5", "S", "XL"], n_rows),
        "note": [" ".join(g.choice(WORDS, g.integers(4, 9))) for _ in range(n_rows)],
        "vector": g.normal(size=(n_rows, 3)).round(3).tolist(),
        "order_id": g.permutation(n_rows) + 100,
    }
    frame = pd.DataFrame(columns)
    for name in frame.columns[g.random(len(columns)) < 0.5]:
        kept = g.random(n_rows) > 0.15
        frame[name] = (
            frame[name].astype(object).where(kept, None)
            if name in ("flag", "vector")
            else frame[name].where(kept)
        )
    return frame[g.permutation(frame.columns)], g.choice(["a", "b", "c"], n_rows)


ROLES = {
    **dict.fromkeys(["real", "whole", "price"], "number"),
    **dict.fromkeys(["store_id", "town", "size"], "category"),
    "flag": "boolean",
    "day": "date",
    "moment": "date",
    "note": "text",
    "vector": "vector",
    "order_id": "id",
}


@pytest.mark.parametrize("seed", range(3))
def test_the_reference_is_the_optimum_of_the_table_encoded_by_hand(seed):
    frame, labels = random_table(seed)
    frame = frame.drop(columns="note")
    numbers = frame[["real", "whole", "flag"]].astype(float)
    numbers["price"] = frame.price.str.replace("[$,]", "", regex=True).astype(float)
    for name in ("day", "moment"):
        numbers[name] = (frame[name] - pd.Timestamp(0)).dt.total_seconds() / 86400
    flags = [column.isna() for _, column in numbers.items()] + [frame.vector.isna()]
    numbers[["u", "v", "w"]] = [cell or [np.nan] * 3 for cell in frame.vector]
    numbers = numbers.fillna(numbers.mean())
    indicators = pd.get_dummies(frame[["store_id", "town", "size"]].astype(object))
    X = np.column_stack([(numbers - numbers.mean()) / numbers.std(ddof=0), *flags, indicators]).astype(float)
    oracle = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, labels)
    assert_allclose(exact().fit(frame, labels).predict_proba(frame), oracle.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_every_form_trains_and_predicts_alike(cli, seed):
    g, (frame, labels) = np.random.default_rng(seed), random_table(seed)
    reference = exact().fit(frame, labels)
    expected, names = reference.predict_proba(frame), sorted(reference.get_feature_names_out())
    assert reference.roles_ == ROLES
    files = [written(frame.assign(label=labels), name) for name in WRITERS]

    models = {}
    for name, make in OBJECTS.items():
        order = g.permutation(len(frame))
        models[name] = exact().fit(make(frame.iloc[order].reset_index(drop=True)), labels[order])
        models[name].save(f"{name}.maxent")
    for name in files:
        assert cli("train", name, *EXACT, "-o", f"{name}.maxent").status == 0
        models[name] = maxent.load(f"{name}.maxent")
    for name, model in models.items():
        assert (model.roles_, sorted(model.get_feature_names_out())) == (ROLES, names), name
        for form in g.choice(list(OBJECTS), 3, replace=False):
            assert_allclose(
                model.predict_proba(OBJECTS[form](frame)), expected, atol=1e-5, err_msg=f"{name}, {form}"
            )
        for path in g.choice(files, 2, replace=False):
            assert_allclose(
                predicted(cli, f"{name}.maxent", path), expected, atol=1e-5, err_msg=f"{name}, {path}"
            )


@pytest.mark.filterwarnings("ignore::maxent.errors.ReadWarning")
@pytest.mark.parametrize("form", OBJECTS)
def test_a_rows_answer_does_not_depend_on_its_batch(form):
    frame, labels = random_table(7)
    model = exact().fit(frame, labels)
    expected = model.predict_proba(frame)
    for rows in [[row] for row in range(20)] + [[5, 3, 5], list(range(20, 60))]:
        part = OBJECTS[form](frame.iloc[rows].reset_index(drop=True))
        assert_allclose(model.predict_proba(part), expected[rows], atol=1e-12)


@pytest.mark.parametrize("options", [EXACT, ("--tol", 1e-12)], ids=["given", "tuned"])
@pytest.mark.parametrize("seed", range(3))
def test_files_in_any_formats_and_order_are_read_as_one(cli, seed, options):
    g, (frame, labels) = np.random.default_rng(seed), random_table(seed, 90)
    frame = frame.assign(label=labels)
    whole = cli("train", written(frame, "pandas.parquet"), *options, "--json", "-o", "whole").json
    parts = np.split(g.permutation(len(frame)), [1, 30, 55])
    names = g.choice([name for name in WRITERS if name != "pandas.parquet"], len(parts), replace=False)
    files = [
        written(frame.iloc[rows][g.permutation(frame.columns)], name)
        for rows, name in zip(parts, names, strict=True)
    ]
    several = cli("train", *files, *options, "--json", "-o", "several").json
    assert (several["held_out"] or {}) == pytest.approx(whole["held_out"] or {}, rel=1e-2)
    assert_allclose(
        predicted(cli, "several", "pandas.parquet"), predicted(cli, "whole", "pandas.parquet"), atol=2e-3
    )
    scores = [
        cli("evaluate", "whole", *data, "--json").json["log_loss"] for data in (files, ["pandas.parquet"])
    ]
    assert scores[0] == pytest.approx(scores[1])


def test_plain_records_are_named_features_with_the_tables_answers():
    g = np.random.default_rng(0)
    frame = pd.DataFrame({"age": g.normal(40, 9, 50), "town": g.choice(["Oslo", "Lima"], 50)})
    labels = (frame.age > 40).to_numpy()
    new = pd.DataFrame({"age": [np.nan, 31], "town": ["OSLO", None]})
    table, named = (exact().fit(rows, labels) for rows in (frame, frame.to_dict("records")))
    assert (named.roles_, named.get_feature_names_out().tolist()) == ({}, ["age", "town=Lima", "town=Oslo"])
    assert_allclose(named.predict_proba(new), table.predict_proba(new), atol=1e-6)
    by_hand = scipy.special.softmax(named.coef_ @ [frame.age.mean(), 0, 1] + named.intercept_)
    for missing in (None, np.nan, pd.NA):
        assert_allclose(named.predict_proba([{"age": missing, "town": "Oslo"}])[0], by_hand)
