import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.special import logit

from maxent import MaxEntClassifier

X = np.array([[1, 0], [2, 1], [0, 1], [1, 2], [3, 1], [2, 3]], float)
Y = list("aabbcc")


def test_the_reference_fit_term_by_term():
    found = MaxEntClassifier().fit(X, Y).explain([1, 1])
    assert (found.label, found.runner_up) == ("b", "a")
    assert found.log_odds == pytest.approx(np.log(0.43546048 / 0.41206324), abs=1e-6)
    shares = [0.24315480 + 0.70891576, -0.85782433 - 0.044181356]
    assert [part.share for part in found.contributions] == pytest.approx(shares, abs=1e-6)


@pytest.mark.parametrize("pairs", ["all", "observed"])
def test_shares_add_up_for_any_label(pairs):
    model = MaxEntClassifier(pairs=pairs).fit(scipy.sparse.csr_array(X), Y)
    log_p = dict(zip("abc", model.predict_log_proba(X[5:])[0], strict=True))
    found = model.explain(scipy.sparse.csr_array(X[5:]), label="a")
    assert found.runner_up == max(log_p, key=log_p.get)
    total = found.intercept + sum(part.share for part in found.contributions)
    assert [total, found.log_odds] == pytest.approx([log_p["a"] - log_p[found.runner_up]] * 2, abs=1e-13)


def test_a_multi_label_answer_is_weighed_against_its_absence():
    model = MaxEntClassifier().fit(X, [["a"], ["a", "b"], ["b"], ["b"], ["a"], ["a", "b"]])
    found = model.explain(X[4])
    assert (found.label, found.runner_up) == ("a", None)
    assert found.log_odds == pytest.approx(logit(model.predict_proba(X[4:5])[0, 0]))


def test_one_row_in_any_form():
    frame = pd.DataFrame(X, columns=["p", "q"])
    model = MaxEntClassifier().fit(frame, Y)
    assert model.explain(frame.iloc[1]) == model.explain(frame[1:2]) == model.explain({"q": 1, "p": 2})
    with pytest.raises(ValueError, match="one row, but got 6"):
        model.explain(frame)


def test_a_measurement_is_strong_with_either_sign_and_a_word_only_in_favour():
    assert [w.weight for w in MaxEntClassifier().fit(X, Y).strongest_features(1)["b"]] == pytest.approx(
        [-0.8578243]
    )
    words = MaxEntClassifier().fit([["red", "apple"], ["red"], ["bus"]], ["food", "food", "road"])
    strongest = {label: [w.feature for w in found] for label, found in words.strongest_features().items()}
    assert strongest == {"food": ["red", "apple"], "road": ["bus"]}
