import math

import pytest

TABLE = "age,home town,label\n20,New York,a\n30,Oslo,b\n25,New York,a\n40,Oslo,b\n"


def test_each_labels_strongest_features(cli, ticket_model):
    strongest = cli("explain", ticket_model, "--json", "--top", 3).json
    assert "parcel" in [entry["feature"] for entry in strongest["shipping"]]
    assert [len(entries) for entries in strongest.values()] == [3] * 4
    assert cli("explain", ticket_model, "--for", "billing", "--top", 1).out.count("\n") == 2


def test_the_shares_add_up_to_the_log_odds_that_predict_gives(cli, ticket_model):
    text = "my card was charged for a lost parcel"
    p = cli("predict", ticket_model, "--json", stdin=text).lines[0]["probabilities"]
    found = cli("explain", ticket_model, text, "--json").json
    total = found["intercept"] + sum(part["share"] for part in found["contributions"])
    assert total == pytest.approx(math.log(p[found["label"]] / p[found["runner_up"]]), abs=1e-12)
    assert "(5 more)" in cli("explain", ticket_model, text, "--top", 3).out


@pytest.mark.parametrize("text", ["zeppelin", "", "z" * 5000], ids=len)
def test_it_says_when_no_feature_is_known(cli, ticket_model, text):
    assert "no known features" in cli("explain", ticket_model, text).out


@pytest.mark.parametrize(
    "row", ["age=21, home town=New York", '{"home town": "New York", "age": 21}', "b.csv"]
)
def test_a_row_of_a_table(cli, row):
    cli("train", "a.csv", "--prior-variance", 1, "-o", "m", a_csv=TABLE, b_csv="age,home town\n21,New York\n")
    parts = cli("explain", "m", row, "--json").json["contributions"]
    assert {part["feature"]: part["value"] for part in parts} == {"age": 21, "home town=New York": 1}


def test_an_event(cli):
    cli("train", "a", "--prior-variance", 1, "-o", "m", a="out sun dry\nin rain\n")
    found = cli("explain", "m", "sun sun", "--json").json
    assert (found["label"], [part["value"] for part in found["contributions"]]) == ("out", [2])
    assert "no label 'up'" in cli("explain", "m", "--for", "up").error
