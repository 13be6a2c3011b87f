"""The mathematics of the theme model, against scikit-learn, SciPy and brute force."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, softmax
from scipy.stats import binom
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from shorttext_core.themes.discovery import new_groups, surprise
from shorttext_core.themes.likeness import Likeness
from shorttext_core.themes.process import _JITTER, condition, fit_logistic_link, fit_sharpness
from shorttext_core.themes.questions import most_informative
from shorttext_core.themes.sample import Sample, keys_of
from shorttext_core.themes.settings import Settings


def blobs(sizes, seed=0, noise=0.6):
    random, labels = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    centres = np.random.default_rng(99).normal(size=(8, 32))
    return normalize(centres[labels] + noise * random.normal(size=(len(labels), 32))).astype(
        np.float32
    ), labels


def sample(texts, embeddings):
    return Sample(list(texts), keys_of(texts), embeddings, np.ones(len(texts), int))


@pytest.fixture(scope="module")
def likeness(support):
    return Likeness(sample(support.texts[:90], blobs([30, 30, 30])[0]), Settings())


def test_the_posterior_and_its_left_out_errors_are_those_of_a_gaussian_process():
    points, targets = blobs([10, 10, 10])[0].astype(float), np.random.default_rng(0).normal(size=(20, 3))
    kernel, seen = np.exp(points @ points.T - 1), np.arange(20)
    weights, errors = condition(
        kernel[:20, :20], sparse.identity(20, format="csr"), np.full(20, 0.1), targets
    )

    def predicted(rows):
        process = GaussianProcessRegressor(RBF(1.0), alpha=0.1 + _JITTER, optimizer=None)
        return process.fit(points[rows], targets[rows]).predict(points)

    np.testing.assert_allclose(kernel[:, :20] @ weights, predicted(seen), atol=1e-4)
    left_out = [targets[row] - predicted(np.delete(seen, row))[row] for row in seen]
    np.testing.assert_allclose(errors, left_out, atol=1e-5)


def test_an_observed_mean_moves_the_posterior_as_a_joint_gaussian_says():
    points, random = blobs([3, 3])[0].astype(float), np.random.default_rng(0)
    kernel, means = (
        np.exp(points @ points.T - 1),
        np.array([[1, 0, 0, 0, 0, 0], [0, 0, 0, 1, 1, 1]]) / [[1], [3]],
    )
    draws = random.multivariate_normal(np.zeros(6), kernel, 200_000)
    seen = draws @ means.T + random.normal(size=(len(draws), 2)) * np.sqrt([0.05, 0.3])
    regression = np.linalg.lstsq(seen, draws)[0].T
    weights, _ = condition(kernel, sparse.csr_matrix(means), np.array([0.05, 0.3]), np.eye(2))
    np.testing.assert_allclose(kernel @ weights, regression, atol=0.01)


def test_the_links_find_the_truth_with_many_labels_and_keep_their_prior_with_none():
    random = np.random.default_rng(0)
    scores = random.normal(0.2, 0.3, size=(4000, 5))
    truth = random.random(scores.shape) < expit(6 * (scores - 0.6))
    plain = LogisticRegression(C=1e9).fit(scores.reshape(-1, 1), truth.ravel())
    expected = plain.coef_[0, 0], -plain.intercept_[0] / plain.coef_[0, 0]
    np.testing.assert_allclose(fit_logistic_link(scores, truth, 9, 0.45), expected, rtol=0.02)
    assert fit_logistic_link(scores[:0], truth[:0], 9, 0.45) == (9, 0.45)
    chosen = random.multinomial(1, softmax(5 * scores, axis=1)) > 0
    assert fit_sharpness(scores, chosen, 15) == pytest.approx(5, rel=0.05)
    assert fit_sharpness(scores[:0], chosen[:0], 15) == pytest.approx(15)


def test_the_letters_are_scikit_learns(likeness):
    counts = CountVectorizer(analyzer="char_wb", ngram_range=(3, 5), binary=True, min_df=2)
    theirs, ours = counts.fit_transform(likeness.pool.texts), likeness.features.letters
    assert np.array_equal((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray())


@pytest.mark.parametrize("seed", range(3))
def test_the_kernel_is_a_covariance_whatever_the_draft(likeness, seed):
    random = np.random.default_rng(seed)
    features = likeness.features._replace(
        peculiar=normalize(random.normal(size=(90, 4))), openness=random.random(90)
    )
    kernel = likeness.kernel(features, features)
    np.testing.assert_allclose(kernel, kernel.T, atol=1e-5)
    assert np.linalg.eigvalsh(kernel).min() > -1e-5


def test_a_text_of_the_pool_is_read_by_the_rule_for_any_text(likeness):
    among_strangers = likeness.read(likeness.pool.followed_by(sample(["new"], blobs([1], seed=5)[0])))
    np.testing.assert_allclose(among_strangers.smoothed[:-1], likeness.features.smoothed, atol=1e-5)
    assert not among_strangers.neighbours.diagonal().any() and among_strangers.neighbours[
        -1
    ].sum() == pytest.approx(1)


def test_lazy_questions_are_the_greedy_ones(likeness):
    features, doubts, chosen = likeness.features, np.random.default_rng(0).random(90), [0, 1, 30, 60]
    kernel = likeness.closeness(features, features, Settings().question_sharpness)
    for _ in range(6):
        chosen.append((doubts * (np.maximum(kernel - kernel[chosen].max(axis=0), 0) @ doubts)).argmax())
    labelled = features.of(np.array(chosen[:4]))
    assert most_informative(likeness, features, labelled, doubts, np.ones(90), 6).tolist() == chosen[4:]


def test_surprise_is_a_binomial_log_likelihood_ratio():
    n_new, n_all = np.array([9, 10, 3]), np.array([10, 10, 12])
    expected = binom.logpmf(n_new, n_all, n_new / n_all) - binom.logpmf(n_new, n_all, 0.3)
    np.testing.assert_allclose(surprise(n_new, n_all, 0.3), expected)


@pytest.mark.parametrize("seed", range(3))
def test_two_new_themes_are_found_apart_and_growth_is_no_new_theme(seed):
    old, (new, labels) = blobs([100, 100, 100], seed + 10)[0], blobs([100, 100, 100, 25, 25], seed)
    counts = np.array([np.bincount(labels[group], minlength=5) for group in new_groups(new, old, Settings())])
    assert sorted(counts.argmax(axis=1)) == [3, 4]
    assert (counts.max(axis=1) >= 0.85 * counts.sum(axis=1).clip(min=25)).all()
    assert new_groups(blobs([220, 60, 60], seed)[0], old, Settings()) == []
