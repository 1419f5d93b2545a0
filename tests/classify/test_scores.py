import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import make_classification, make_multilabel_classification

from maxent import MaxEntClassifier
from maxent.classify.evaluation import threshold


@pytest.fixture(scope="module")
def case():
    X, y = make_classification(900, n_informative=6, n_classes=4, weights=[0.2, 0.5, 0.29], random_state=0)
    model = MaxEntClassifier(prior_variance=0.01).fit(X[:500], y[:500])
    return model, X[500:], y[500:]


def test_scores_agree_with_scikit_learn(case):
    model, X, y = case
    found, answers = model.evaluate(X, y), model.predict(X)
    assert found.accuracy == metrics.accuracy_score(y, answers)
    assert (found.baseline_label, found.baseline) == (1, np.mean(y == 1))
    assert found.log_loss == pytest.approx(metrics.log_loss(y, model.predict_proba(X)))
    assert found.micro_f1 == pytest.approx(metrics.f1_score(y, answers, average="micro"))
    assert found.macro_f1 == pytest.approx(metrics.f1_score(y, answers, average="macro"))
    expected = metrics.precision_recall_fscore_support(y, answers, zero_division=0)
    np.testing.assert_allclose(np.array(found.labels)[:, 1:5].T, expected)
    assert found.never_predicted == sorted(set(y) - set(answers)) == [3]


def test_confusions_are_the_matrix_off_its_diagonal_commonest_first(case):
    model, X, y = case
    pairs, matrix = model.evaluate(X, y).confusions, metrics.confusion_matrix(y, model.predict(X))
    assert set(pairs) == {(i, j, matrix[i, j]) for i, j in np.argwhere(matrix) if i != j}
    assert [pair.rows for pair in pairs] == sorted((pair.rows for pair in pairs), reverse=True)


def test_calibration_error_by_its_definition(case):
    model, X, y = case
    p, right = model.predict_proba(X).max(axis=1), model.predict(X) == y
    gaps = [abs((right - p)[(k / 15 < p) & (p <= (k + 1) / 15)].sum()) for k in range(15)]
    assert model.evaluate(X, y).calibration_error == pytest.approx(sum(gaps) / len(y))


@pytest.mark.parametrize("wanted", [0.1, 0.75, 0.85])
def test_the_threshold_keeps_the_most_answers_at_the_precision(case, wanted):
    model, X, y = case
    p, right = model.predict_proba(X).max(axis=1), model.predict(X) == y
    found = model.evaluate(X, y, precision=wanted).threshold
    kept = p >= found.min_probability
    assert (found.precision, found.coverage) == pytest.approx((right[kept].mean(), kept.mean()))
    assert found.coverage == max(np.mean(p >= cut) for cut in p if right[p >= cut].mean() >= wanted)


def test_a_threshold_cannot_part_equal_probabilities():
    assert threshold(np.array([0.9, 0.9, 0.6]), np.array([True, False, True]), np.ones(3), 0.9) is None


def test_disagreements_are_the_most_confident_errors(case):
    model, X, y = case
    p = model.predict_proba(X).max(axis=1) * (model.predict(X) != y)
    assert [entry.row for entry in model.evaluate(X, y, disagreements=3).disagreements] == list(
        np.argsort(-p)[:3]
    )


def test_unseen_labels_are_errors_and_all_unseen_is_refused(case):
    model, X, _ = case
    labels = model.predict(X[:4])
    labels[0] = 9
    found = model.evaluate(X[:4], labels)
    assert (found.accuracy, found.unseen) == (0.75, {9: 1})
    assert found.log_loss == pytest.approx(-model.predict_log_proba(X[1:4]).max(axis=1).mean())
    with pytest.raises(ValueError, match='None of these labels \\("x"\\)'):
        model.evaluate(X[:1], ["x"])


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([0], {}, "2 rows, but y has 1 labels"),
        ([0, None], {}, "Row 1"),
        ([[0], [1, 2]], {}, "lists of labels"),
        ([0, 1], {"precision": 95}, "0.95"),
    ],
)
def test_bad_input_is_refused(case, labels, options, message):
    with pytest.raises(ValueError, match=message):
        case[0].evaluate(case[1][:2], labels, **options)


def test_multi_label_scores_agree_with_scikit_learn():
    X, Y = make_multilabel_classification(300, random_state=0)
    model = MaxEntClassifier(prior_variance=0.1).fit(X[:200], Y[:200])
    X, Y = X[200:], Y[200:]
    found, answers, p = model.evaluate(X, Y), model.predict(X), model.predict_proba(X)
    assert found.accuracy == metrics.accuracy_score(Y, answers)
    assert found.micro_f1 == pytest.approx(metrics.f1_score(Y, answers, average="micro"))
    assert found.macro_f1 == pytest.approx(metrics.f1_score(Y, answers, average="macro"))
    assert found.log_loss == pytest.approx(sum(map(metrics.log_loss, Y.T, p.T)))
    assert model.evaluate(X, [np.flatnonzero(row).tolist() for row in Y]) == found
    assert "Micro F1" in str(found)
