"""A tagger's fit, against an objective that lists every tag sequence."""

from itertools import product

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from numpy.testing import assert_allclose

from maxent import FitWarning, SequenceTagger
from maxent.designs.chain import Tagged
from maxent.settings import Settings
from maxent.solvers.base import Start
from maxent.solvers.dual import dual
from maxent.tag.chain import Chain
from maxent.validation.search import Penalty

N_INPUTS = 6


class Listed:
    """Random sentences, with the features of each of their tag sequences."""

    def __init__(self, n_tags=3, pairs="all", n_sentences=14, size=1.0):
        random, self.n_tags, self.pairs = np.random.default_rng(n_tags), n_tags, pairs
        lengths = random.integers(1, 5 if n_tags < 5 else 3, n_sentences)
        self.rows = [
            random.integers(0, 4, (n, N_INPUTS)) * (random.random((n, N_INPUTS)) < 0.4) for n in lengths
        ]
        self.rows = [x * np.r_[size, np.full(N_INPUTS - 1, 0.5)] for x in self.rows]
        self.tags = np.split(random.permutation(lengths.sum()) % n_tags, lengths.cumsum()[:-1])
        self.counts = random.choice([0.5, 1, 3], n_sentences)
        self.observed = sum(
            c * self.features(x, y) for c, x, y in zip(self.counts, self.rows, self.tags, strict=True)
        )
        self.paths = [
            np.array([self.features(x, np.array(y)) for y in product(range(n_tags), repeat=len(x))])
            for x in self.rows
        ]
        self.features_of_paths = scipy.sparse.csr_array(np.vstack(self.paths))
        self.exists = (
            (self.observed > 0) | (np.arange(len(self.observed)) >= N_INPUTS * n_tags) | (pairs == "all")
        )

    def features(self, x, tags):
        marks = np.eye(self.n_tags)[tags]
        return np.r_[(x.T @ marks).ravel(), (marks[:-1].T @ marks[1:]).ravel()]

    def smooth(self, w, variance):
        scores, sizes = self.features_of_paths @ w, list(map(len, self.paths))
        log_partitions = np.logaddexp.reduceat(scores, np.cumsum(sizes) - sizes)
        masses = np.repeat(self.counts, sizes) * np.exp(scores - np.repeat(log_partitions, sizes))
        value = self.counts @ log_partitions - w @ self.observed + w @ w / (2 * variance)
        return value, masses @ self.features_of_paths - self.observed + w / variance

    def least(self, variance, l1):
        """With each weight as a difference of two that are not negative."""
        units = 1 / np.maximum(np.abs(np.vstack(self.paths)).max(axis=0), 1)

        def objective(both):
            above, below = both.reshape(2, -1) * units
            value, slopes = self.smooth(above - below, variance)
            return value + l1 * (above + below).sum(), np.r_[(l1 + slopes) * units, (l1 - slopes) * units]

        bounds = [(0, None if exists else 0) for exists in np.tile(self.exists, 2)]
        options = {"ftol": 1e-15, "gtol": 1e-10}
        return scipy.optimize.minimize(
            objective, np.zeros(len(bounds)), jac=True, bounds=bounds, options=options
        ).fun

    def fit(self, variance, **options):
        sentences = [
            [{f"x{j}": value for j, value in enumerate(row) if value} for row in x] for x in self.rows
        ]
        return SequenceTagger(variance, pairs=self.pairs, **options).fit(sentences, self.tags, self.counts)

    def objective(self, tagger, variance, l1):
        coef = tagger.coef_ if self.pairs == "all" else tagger.coef_.toarray()
        w = np.r_[coef.T[np.argsort(tagger.get_feature_names_out())].ravel(), tagger.transitions_.ravel()]
        assert not w[~self.exists].any()
        return self.smooth(w, variance)[0] + l1 * np.abs(w).sum()

    def check(self, variance, l1=0.0, **options):
        tagger, least = self.fit(variance, l1=l1, **options), self.least(variance, l1)
        report, found = tagger.report_, self.objective(tagger, variance, l1)
        assert report.converged
        assert report.objective == pytest.approx(found, rel=1e-11)
        assert (
            -1e-8
            <= found / least - 1
            <= (min(report.gap + 1e-9, tagger.tol) if report.proven else tagger.tol)
        )
        return tagger


@pytest.mark.parametrize("pairs", ["all", "observed"])
@pytest.mark.parametrize("solver", ["auto", "dual", "lbfgs", "bfgs", "newton", "gis"])
def test_every_solver_proves_the_same_optimum(solver, pairs):
    assert Listed(pairs=pairs).check(0.5, solver=solver).report_.proven


@pytest.mark.parametrize("pairs", ["all", "observed"])
@pytest.mark.parametrize(
    ("n_tags", "l1", "tol"), [(2, 0, 1e-4), (2, 0.4, 1e-9), (9, 0, 1e-9), (9, 0.4, 1e-4), (26, 0.4, 1e-4)]
)
def test_dual_ascent_takes_any_number_of_tags_and_an_elastic_net(n_tags, pairs, l1, tol):
    tagger = Listed(n_tags, pairs, 20).check(2.0, l1, solver="dual", tol=tol)
    assert (tagger.transitions_ == 0).any() == (l1 > 0) or n_tags == 2


@pytest.mark.parametrize(
    ("variance", "l1", "size"), [(np.inf, 0, 1), (np.inf, 0.5, 1), (1, 0, 1e4), (1, 0.5, 1e4), (1e6, 0, 1)]
)
def test_hard_priors_and_large_features_reach_the_optimum(variance, l1, size):
    Listed(n_sentences=60, size=size).check(variance, l1)


@pytest.mark.parametrize("pairs", ["all", "observed"])
@pytest.mark.parametrize(("variance", "solver"), [(2.0, "lbfgs"), (500.0, "auto"), (np.inf, "auto")])
def test_lbfgs_fits_an_l1_term_with_exact_zeros(variance, solver, pairs):
    tagger = Listed(9, pairs, 20).check(variance, 0.4, solver=solver)
    assert tagger.report_.solver == "lbfgs"
    assert (tagger.transitions_ == 0).any()


def test_improved_iterative_scaling_solves_its_equation():
    case = Listed()
    with pytest.warns(FitWarning):
        tagger = case.fit(2.0, solver="iis", max_iter=1)
    step = np.r_[
        tagger.coef_.T[np.argsort(tagger.get_feature_names_out())].ravel(), tagger.transitions_.ravel()
    ]
    masses = [f.mean(axis=0) * np.exp(step * f[0].sum()) for f in case.paths]
    assert_allclose(case.counts @ masses + step / 2.0, case.observed, atol=1e-8)
    case.check(0.5, solver="iis")


@pytest.mark.parametrize(
    ("solver", "pairs", "words"), [("iis", "observed", "feature total"), ("cd", "all", "listed")]
)
def test_a_solver_that_cannot_do_the_job_is_refused(solver, pairs, words):
    with pytest.raises(ValueError, match=words):
        Listed(9, pairs).fit(1.0, solver=solver)


def test_every_bound_of_the_ascent_is_below_the_optimum_and_they_close_on_it():
    case = Listed()
    ends, matrix = np.cumsum([0, *map(len, case.rows)]), scipy.sparse.csr_array(np.vstack(case.rows))
    tagged = Tagged(matrix, np.concatenate(case.tags).astype(np.int32), ends, case.counts)
    chain, last = Chain(tagged, np.arange(3), str, Settings()), None
    for variance in (1.0, 4.0, 0.5):  # each starts from the last
        problem, least = chain.problem(Penalty(variance, 0.0)), case.least(variance, 0.0)
        for _, iterate in zip(range(40), dual(problem, Start(1e-9, previous=last)), strict=False):
            expected, entropy = problem.design.balanced(iterate.distributions(), np.zeros(0), 0)
            bound = entropy - variance * np.square(case.observed - expected).sum() / 2
            assert bound <= least + 1e-9
            assert iterate.objective == pytest.approx(case.smooth(iterate.weights, variance)[0])
            assert iterate.objective - iterate.gap == pytest.approx(bound, abs=1e-8)
        assert bound == pytest.approx(least, rel=1e-4)
        last = iterate


def test_tags_that_the_words_decide_have_no_finite_optimum_without_a_prior():
    with pytest.warns(FitWarning, match="No finite best fit"):
        tagger = SequenceTagger(np.inf).fit([["a", "b"], ["b", "a", "a"]], [["A", "B"], ["B", "A", "A"]])
    assert tagger.predict([["b", "a"]]) == [["B", "A"]]


def test_copies_and_a_documents_names_do_not_flatter_the_held_out_score():
    """Each document has names of its own with coin-flip tags, and the whole corpus is given twice."""
    random, sentences, tags = np.random.default_rng(0), [], []
    for document in range(60):
        names, marks = [f"n{document}x{k}" for k in range(4)], random.choice(["P", "Q"], 4)
        for chosen in random.integers(4, size=(10, 6)):
            sentences.append([[names[k]] for k in chosen])
            tags.append(marks[chosen].tolist())
    assert SequenceTagger().fit(sentences * 2, tags * 2).model_.held_out["accuracy"] < 0.7


def decided_by_the_word(n_sentences, length=8):
    words = np.random.default_rng(0).integers(12, size=(n_sentences, length))
    return [[{f"w{k}": 1.0} for k in row] for row in words], (words % 4).tolist()


@pytest.mark.parametrize("seed", range(4))
def test_a_corpus_given_many_times_is_held_out_as_well_as_once(seed):
    sentences, tags = decided_by_the_word(40)
    assert SequenceTagger(random_state=seed).fit(sentences * 25, tags * 25).model_.held_out["accuracy"] > 0.95


def test_a_sentence_that_is_most_of_the_corpus_is_not_held_out():
    (long,), (its_tags,) = decided_by_the_word(1, 400)
    assert SequenceTagger().fit([long, long[:2]], [its_tags, its_tags[:2]]).model_.held_out["accuracy"] == 1


def test_one_heavy_sentence_does_not_stop_the_others_being_learnt():
    sentences, tags = decided_by_the_word(100)
    tagger = SequenceTagger().fit(sentences, tags, np.r_[1e6, np.ones(99)])
    assert tagger.evaluate(sentences[1:], tags[1:]).log_loss < 0.1


def test_flags_that_are_false_do_not_change_the_prior():
    sentences, tags = decided_by_the_word(3)
    flagged = [[token | dict.fromkeys("abcdefg", False) for token in tokens] for tokens in sentences]
    plain, other = (SequenceTagger().fit(given[:1], tags[:1]) for given in (sentences, flagged))
    assert other.prior_variance_ == plain.prior_variance_


def test_a_feature_too_large_to_square_is_refused():
    with pytest.raises(ValueError, match=r'Sentence 2: token 1 has "b" = -1e\+200'):
        SequenceTagger().fit([[{"a": 1}], [], [{"a": 1}, {"b": -1e200}]], [[0], [], [0, 1]])


def test_the_threads_do_not_change_the_weights():
    random = np.random.default_rng(0)
    sentences = [[f"w{k}" for k in words] for words in random.zipf(1.3, (1500, 12)) % 999]
    tags = [[f"t{int(word[1:]) * random.integers(1, 3) % 12}" for word in words] for words in sentences]
    one, two = (SequenceTagger(0.3, n_jobs=n).fit(sentences, tags) for n in (1, 2))
    assert np.array_equal(one.coef_, two.coef_)


def test_a_problem_too_large_for_memory_is_refused_at_once():
    """A column of IDs, taken for the tags."""
    ids = [[str(k)] for k in range(200_000)]
    with pytest.raises(ValueError, match="200,000 transitions needs about"):
        SequenceTagger().fit(ids, ids)


def test_observed_pairs_are_crfsuites_where_a_flag_is_false(tmp_path):
    pycrfsuite, random = pytest.importorskip("pycrfsuite"), np.random.default_rng(0)
    numbers = random.integers(6, size=(40, 5)).tolist()
    sentences = [[{"word": str(k % 4), "large": k > 3, "odd": k % 2 == 1} for k in ks] for ks in numbers]
    tags = [["ABC"[k // 2] for k in ks] for ks in numbers]
    trainer = pycrfsuite.Trainer(verbose=False, params={"c2": 0.5, "feature.possible_transitions": True})
    for pair in zip(sentences, tags, strict=True):
        trainer.append(*pair)
    trainer.train(str(tmp_path / "model"))
    report = SequenceTagger(1.0, pairs="observed").fit(sentences, tags).report_
    assert report.objective == pytest.approx(trainer.logparser.last_iteration["loss"], rel=1e-4)


def test_an_error_counts_the_sentences_that_were_left_out():
    with pytest.raises(ValueError, match="Sentence 2"):
        SequenceTagger().fit([[], [{"a": 1}], [{"a": np.nan}]], [[], ["A"], ["B"]], [1, 0, 1])
