"""What is chosen on held-out rows does well on new ones, and the held-out score says how well."""

import numpy as np
import pytest
import scipy.sparse
from scipy.special import expit, softmax
from sklearn.metrics import f1_score

from maxent import MaxEntClassifier, TextClassifier
from maxent.classify.training import labelled, train
from maxent.runtime.blocks import LocalBlocks
from maxent.settings import Settings


@pytest.fixture
def g():
    return np.random.default_rng(0)


def trained(rows, labels, weights=None, score=True, **options):
    settings = Settings(**{"prior_variance": "auto"} | options)
    return train(LocalBlocks([labelled(rows, labels, weights)]), settings, score=score)


def words(g, prefix, vocabulary, count):
    return " ".join(f"{prefix}{word}" for word in g.integers(vocabulary, size=count))


def test_long_rare_spam_is_found_and_the_model_is_its_weights(g):
    spam = g.random(6000) < 0.13
    texts = [
        f"{words(g, 'w', 2000, 15)} {words(g, 's', 200, 15)}" if s else words(g, "w", 2000, 8) for s in spam
    ]
    labels = spam ^ (g.random(6000) < 0.005)
    model = TextClassifier().fit(texts[:4000], labels[:4000])
    assert model.score(texts[4000:], labels[4000:]) > 0.99
    assert model.model_.held_out["accuracy"] == pytest.approx(0.995, abs=0.005)
    scores = model.model_.encode(texts[:50]) @ model.coef_.T + model.intercept_
    assert model.predict_proba(texts[:50]) == pytest.approx(softmax(scores, axis=1))


@pytest.mark.parametrize("variance", ["auto", 10.0])
@pytest.mark.parametrize("form", ["texts", "tokens", "weights", "numbers"])
def test_copies_do_not_give_away_coin_flips(g, form, variance):
    rows, labels = [words(g, "w", 2000, 10) for _ in range(300)], g.integers(2, size=300).tolist()
    if form in ("tokens", "numbers"):
        rows = [text.split() for text in rows] if form == "tokens" else g.normal(size=(300, 200)).tolist()
    data = (rows, labels, np.full(300, 3)) if form == "weights" else (rows * 3, labels * 3)
    assert trained(*data, prior_variance=variance).held_out["accuracy"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("pattern", ["{text}{mark}", "{start} {text}", "{text} {serial}", "{backwards}"])
@pytest.mark.parametrize("length", [4, 10])
def test_near_copies_do_not_give_away_coin_flips(g, pattern, length):
    texts = [words(g, "w", 2000, length) for _ in range(300)]
    rows = [
        pattern.format(
            text=text,
            mark=mark,
            start=start,
            serial=g.integers(10**9),
            backwards=" ".join(text.split()[:: -1 if mark else 1]),
        )
        for text in texts
        for start, mark in [("", ""), ("RT", "!"), ("Fwd:", ".")]
    ]
    labels = np.repeat(g.integers(2, size=300), 3)
    assert trained(rows, labels).held_out["accuracy"] == pytest.approx(0.5, abs=0.1)


EDITS = {
    "changed": lambda g, text: (
        text[: (at := g.integers(9))] + words(g, "w", 2000, 2).split() + text[at + 2 :]
    ),
    "added": lambda g, text: text + words(g, "w", 2000, 2).split(),
    "dropped": lambda g, text: np.delete(text, g.choice(10, 2, replace=False)).tolist(),
    "quoted": lambda g, text: words(g, "w", 2000, 7).split() + text,
}


@pytest.mark.parametrize("n_copies", [1, 4])
@pytest.mark.parametrize("edit", EDITS)
def test_edited_copies_do_not_give_away_coin_flips(g, edit, n_copies):
    texts = [words(g, "w", 2000, 10) for _ in range(300)]
    texts += [" ".join(EDITS[edit](g, text.split())) for text in texts * n_copies]
    model = trained(texts, np.tile(g.integers(2, size=300), n_copies + 1), features="words")
    assert model.held_out["accuracy"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("blank", ["word", "serial", "number"])
@pytest.mark.parametrize(("n_classes", "n_each"), [(20, 8), (10, 20)])
def test_classes_that_follow_templates_are_learnt_in_every_fold(g, blank, n_classes, n_each):
    templates, codes = [words(g, "w", 9000, 8) for _ in range(20)], np.tile(np.arange(20), 2 * n_each)
    if blank == "number":
        rows = np.c_[np.tile(np.eye(20), 8)[codes], g.normal(size=len(codes))]
    else:
        rows = [f"{templates[code]} {words(g, 'x', 60 if blank == 'word' else 10**9, 2)}" for code in codes]
    labels, half = codes % n_classes, len(codes) // 2
    model = MaxEntClassifier(prior_variance="auto") if blank == "number" else TextClassifier()
    assert model.fit(rows[:half], labels[:half]).model_.held_out["accuracy"] > 0.99
    assert model.predict_proba(rows[half:])[np.arange(half), labels[half:]].mean() > 0.95


def test_edited_copies_with_a_set_of_labels_to_themselves_are_no_template(g):
    texts = [words(g, "w", 2000, 10) for _ in range(100)]
    texts = [" ".join(EDITS["added"](g, text.split())) for text in texts * 6]
    labels = np.tile(g.integers(2, size=(100, 8)), (6, 1))
    assert trained(texts, labels, features="words").held_out["accuracy"] < 0.2


def test_edited_copies_that_balance_the_classes_do_not_give_away_the_rare_one(g):
    texts = [words(g, "w", 2000, 10) for _ in range(500)]
    texts += [" ".join(EDITS["changed"](g, texts[row].split())) for row in g.integers(400, 500, size=300)]
    assert trained(texts, np.arange(800) >= 400, features="words").held_out["accuracy"] < 0.6


@pytest.mark.parametrize(
    ("n_stock", "skew", "length", "n_others"),
    [(2000, 1, 6, 0), (2000, 1, 6, 2), (700, 0, 6, 1), (2000, 0, 2, 0)],
)
def test_texts_drawn_from_a_stock_score_as_new_draws_do(g, n_stock, skew, length, n_others):
    shares = 1 / np.arange(1, n_stock + 1) ** skew
    codes = g.choice(n_stock, 4000, p=shares / shares.sum())
    stock, labels = [words(g, "w", 3000, length) for _ in shares], g.integers(4, size=n_stock)[codes]
    texts = [f"{stock[code]} {words(g, 'town', 100, n_others)}" for code in codes]
    model = trained(texts[:2000], labels[:2000], features="words")
    for n_learnt, score in [
        (1600, model.held_out["accuracy"]),
        (2000, np.mean(model.predict(texts[2000:]) == labels[2000:])),
    ]:
        known = np.isin(codes[2000:], codes[:n_learnt]).mean()
        assert score == pytest.approx(known + (1 - known) / 4, abs=0.05)


@pytest.mark.parametrize("times", ["geometric", "poisson"])
def test_uneven_copies_do_not_give_away_coin_flips(g, times):
    counts = g.geometric(0.4, 400) if times == "geometric" else g.poisson(3, 400)
    texts, labels = [words(g, "w", 2000, 8) for _ in counts], g.integers(2, size=400)
    model = trained(np.repeat(texts, counts).tolist(), np.repeat(labels, counts))
    assert model.held_out["accuracy"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("in_a_table", [False, True])
@pytest.mark.parametrize("difference", ["order", "rare words"])
def test_texts_that_count_the_same_words_are_not_one_row(g, difference, in_a_table):
    letters = [g.permutation(list("abcdefghijklmnopqrstuvwxyz")) for _ in range(400)]
    texts = [(" " if difference == "order" else "").join(each) + " ltd" for each in letters]
    rows = [{"name": text, "size": 1} for text in texts] if in_a_table else texts
    batches = LocalBlocks([labelled(rows, g.integers(2, size=400))])
    settings = Settings(prior_variance="auto", min_count=3, features="words+characters")
    model = train(batches, settings, roles={"name": "text"} if in_a_table else None)
    assert model.held_out["accuracy"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("form", ["towns", "merchants"])
def test_what_new_rows_bring_again_is_learnt_and_scored(g, form):
    shares = np.ones(400) if form == "towns" else 1 / np.arange(1, 401)
    codes = g.choice(400, 5000, p=shares / shares.sum())
    stock = [
        {"town": f"t{code}", "country": f"c{code % 60}"} if form == "towns" else words(g, "w", 3000, 3)
        for code in range(400)
    ]
    rows, labels = [stock[code] for code in codes], g.integers(4, size=400)[codes]
    model = trained(rows[:3000], labels[:3000])
    accuracy = np.mean(model.predict(rows[3000:]) == labels[3000:])
    assert accuracy >= np.isin(codes[3000:], codes[:3000]).mean() - 0.01
    assert model.held_out["accuracy"] == pytest.approx(accuracy, abs=0.025)


@pytest.mark.parametrize("form", ["rows", "counts", "shares"])
def test_a_level_that_decides_the_label_is_learnt_with_confidence(g, form):
    codes = np.arange(5) if form == "counts" else g.integers(5, size=5000)
    weights = {"rows": None, "counts": np.full(5, 1000), "shares": g.uniform(0.5, 2, 5000)}[form]
    rows = [{"level": "abcde"[code]} for code in codes]
    model = trained(rows, codes % 3, weights)
    assert model.held_out["accuracy"] == 1
    assert model.probabilities(rows).max(axis=1).min() > 0.99


@pytest.mark.parametrize("others", [0, 30])
@pytest.mark.parametrize("scale", [1e2, 1e4, 1e7])
def test_a_signal_in_the_difference_of_two_large_columns_is_found(g, scale, others):
    net, fee = np.exp(g.normal(size=6000)) * scale, g.uniform(0, 10, 6000)
    rows = np.column_stack([net, net + fee, g.normal(size=(6000, others))])
    labels = g.random(6000) < expit(fee - 5)
    model, best = trained(rows[:3000], labels[:3000]), np.mean((fee > 5) == labels)
    assert model.held_out["accuracy"] == pytest.approx(best, abs=0.02)
    assert np.mean(model.predict(rows[3000:]) == labels[3000:]) == pytest.approx(best, abs=0.02)


@pytest.mark.parametrize("form", ["sparse", "wide"])
def test_a_difference_is_found_in_a_sparse_matrix_and_behind_many_columns(g, form):
    net, fee = np.exp(g.normal(size=3000)) * 1e4, g.uniform(0, 10, 3000)
    rows = np.column_stack([g.normal(size=(3000, 210 * (form == "wide"))), net, net + fee])
    rows = scipy.sparse.csr_array(rows) if form == "sparse" else rows
    assert trained(rows, g.random(3000) < expit(fee - 5)).held_out["accuracy"] > 0.8


@pytest.mark.parametrize(("offset", "step"), [(1e13, 1), (20_000, 1 / 86_400_000)])
def test_rows_far_from_zero_are_held_out_like_any_others(g, offset, step):
    rows = offset + step * g.integers(10, size=(300, 150))
    assert trained(rows, np.arange(300) % 2).held_out["accuracy"] == pytest.approx(0.5, abs=0.1)


def test_copies_of_many_measurements_share_a_fold_whatever_their_time_stamps(g):
    rows = np.column_stack([np.tile(g.normal(size=(300, 250)), (3, 1)), g.uniform(size=900)])
    assert trained(rows, np.arange(900) % 2).held_out["accuracy"] == pytest.approx(0.5, abs=0.1)


def test_a_code_for_unknown_does_not_hide_the_rest_of_its_column(g):
    rows, unknown = g.normal(size=(3000, 20)), g.random(3000) < 0.02
    labels = np.where(unknown, True, rows[:, 0] > 0)
    rows[unknown, 0] = 999_999
    assert trained(rows, labels).held_out["accuracy"] > 0.97


@pytest.mark.parametrize("weight", [1e-6, 1e6])
def test_the_scale_of_the_weights_does_not_change_what_is_chosen(g, weight):
    labels = g.integers(2, size=200)
    texts = [f"{words(g, 'w', 500, 10)} {words(g, f't{label}x', 80, 1)}" for label in labels]
    plain, scaled = (trained(texts, labels, np.full(200, w), features="words:binary") for w in (1, weight))
    assert scaled.prior_variance * weight == pytest.approx(plain.prior_variance, rel=0.02)


def test_a_large_sparse_input_does_not_hide_the_small_ones(g):
    rows = (g.random((2000, 30)) < 0.2) * np.r_[1e6, np.ones(29)]
    labels = rows[:, 1:6].sum(axis=1) > 0
    assert trained(scipy.sparse.csr_array(rows), labels).held_out["accuracy"] > 0.99


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"prior_variance": 1.0},
        {"class_weight": "balanced"},
        {"class_weight": {2: 30}, "prior_variance": 1.0},
        {"multiclass": "ovr"},
        {"l1": "auto"},
        {"solver": "gis", "max_iter": 1},
        {"solver": "gis", "max_iter": 2, "prior_variance": np.inf},
    ],
    ids=str,
)
def test_the_held_out_score_is_that_of_the_saved_model_on_new_rows(g, options):
    rows = g.random((23_000, 8))
    scores = (rows - 0.5) @ g.normal(0, 2, (8, 3)) - [0, 1.5, 3]
    labels = (scores + g.gumbel(size=scores.shape)).argmax(axis=1)
    model = trained(rows[:3000], labels[:3000], **options)
    log_p = model.log_probabilities(rows[3000:])
    new = {
        "accuracy": log_p.argmax(axis=1) == labels[3000:],
        "log_loss": -log_p[np.arange(20_000), labels[3000:]],
    }
    for name, values in new.items():
        assert model.held_out[name] == pytest.approx(values.mean(), abs=3 * values.std() / np.sqrt(1000))


def test_the_held_out_score_honours_row_weights(g):
    rows, noisy = g.normal(size=(2000, 3)), g.random(2000) < 0.5
    labels = np.where(noisy, g.random(2000) < 0.5, rows[:, 0] > 0)
    assert trained(rows, labels, np.where(noisy, 1e-3, 1.5), prior_variance=1.0).held_out["accuracy"] > 0.97


def test_multilabel_scores_are_those_of_new_rows(g):
    rows = g.normal(size=(12_000, 10))
    labels = (rows @ g.normal(size=(10, 12)) - 3 + g.logistic(size=(12_000, 12)) > 0).astype(int)
    model, truth = trained(rows[:2000], labels[:2000]), labels[2000:]
    answers, p = model.predict(rows[2000:]), model.probabilities(rows[2000:])
    new = {f"{kind}_f1": f1_score(truth, answers, average=kind) for kind in ("micro", "macro")}
    new["accuracy"] = (answers == truth).all(axis=1).mean()
    new["log_loss"] = -np.log(np.where(truth, p, 1 - p)).sum(axis=1).mean()
    assert model.held_out == pytest.approx(new, abs=0.025, rel=0.04)


def test_choosing_among_recipes_does_not_flatter_small_samples_of_noise(g):
    samples = [([words(g, "w", 300, 8) for _ in range(60)], g.permutation(60) % 2) for _ in range(12)]
    accuracy = np.mean([trained(*sample).held_out["accuracy"] for sample in samples])
    assert accuracy == pytest.approx(0.5, abs=0.5 / np.sqrt(60))


def test_a_score_is_made_only_if_asked_for_and_possible(g):
    assert trained(g.normal(size=(40, 2)), [0, 1] * 20, score=False, prior_variance=1.0).held_out == {}
    for options in {}, {"prior_variance": 1.0}, {"max_iter": 5}, {"l1": "auto"}:
        assert trained([[0.0], [1.0]], ["a", "b"], **options).held_out == {}


@pytest.mark.parametrize("variance", [1.0, np.inf, "auto"])
def test_auto_l1_finds_the_few_inputs_that_matter(g, variance):
    rows = g.normal(size=(3300, 150))
    labels = g.random(3300) < expit(1.5 * rows[:, :3].sum(axis=1))

    def fitted(**options):
        model = MaxEntClassifier(**options).fit(rows[:300], labels[:300])
        return model, -model.predict_log_proba(rows[300:])[np.arange(3000), labels[300:] * 1].mean()

    model, loss = fitted(prior_variance=variance, l1="auto")
    assert loss < 1.05 * min(fitted(prior_variance=np.inf, l1=l1)[1] for l1 in (1, 2, 4, 8, 16, 32))
    assert model.coef_[1, :3].all()
    assert np.count_nonzero(model.coef_[1]) < 50
    choices = model.report_.choices
    fixed = {"prior_variance": model.prior_variance_, "l1": choices["l1"], "standardize": variance == "auto"}
    assert fitted(**fixed)[1] == pytest.approx(loss)


@pytest.mark.parametrize("beside", ["text", "levels"])
def test_a_difference_is_found_beside_inputs_that_need_a_strong_prior(g, beside):
    net, fee = np.exp(g.normal(size=6000)) * 1e4, g.uniform(0, 10, 6000)
    noise = [words(g, "w", 500, 8) if beside == "text" else f"c{g.integers(1000)}" for _ in net]
    table, y = {"net": net, "gross": net + fee, "noise": noise}, g.random(6000) < expit(fee - 5)
    training, test = ({name: column[part] for name, column in table.items()} for part in np.s_[:3000, 3000:])
    model = TextClassifier(features="words") if beside == "text" else MaxEntClassifier("auto")
    model.fit(training, y[:3000])
    best = np.mean((fee > 5)[3000:] == y[3000:])
    assert model.report_.converged
    assert model.score(test, y[3000:]) == pytest.approx(best, abs=0.01)
    assert model.model_.held_out["accuracy"] == pytest.approx(best, abs=0.025)


@pytest.mark.parametrize(("n_rows", "n_categories", "l1"), [(120, 15, 0.0), (400, 1, "auto")])
def test_a_difference_survives_wide_rows_and_the_search_for_l1(g, n_rows, n_categories, l1):
    large, small = g.normal(size=(2, 2000)) * [[1000], [1]]
    levels = {f"c{j}": g.choice(list("abcdefghijklmn"), 2000) for j in range(n_categories)}
    table, y = {"a": large, "b": large + small, **levels}, g.random(2000) < expit(4 * small)
    model = MaxEntClassifier("auto", l1=l1).fit({k: cells[:n_rows] for k, cells in table.items()}, y[:n_rows])
    assert model.score(table, y) == pytest.approx(np.mean((small > 0) == y), abs=0.03)


def test_a_constant_with_gaps_is_not_standardised_into_a_signal(g):
    x, y = g.normal(size=300), g.integers(2, size=300)
    model = MaxEntClassifier("auto").fit({"x": x, "fee": np.where(g.random(300) < 0.2, np.nan, 0.7)}, y)
    assert model.report_.converged
    assert model.coef_[:, model.get_feature_names_out() == "fee"] == pytest.approx(0, abs=1e-6)
