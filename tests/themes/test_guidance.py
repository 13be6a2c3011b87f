"""The mathematics of guidance, against scikit-learn, SciPy and brute force."""

import numpy as np
import pytest
from scipy.stats import binom
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.preprocessing import normalize

from shorttext_core.themes import guidance
from shorttext_core.themes.discovery import new_groups, surprise
from shorttext_core.themes.guidance import GUIDANCE, Likeness


def blobs(sizes, seed=0, noise=0.6):
    random, labels = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    centres = np.random.default_rng(99).normal(size=(8, 32))
    return normalize(centres[labels] + noise * random.normal(size=(len(labels), 32))).astype(
        np.float32
    ), labels


@pytest.fixture(scope="module")
def likeness():
    return Likeness([f"row {n * 7919 % 1000}" for n in range(90)], blobs([30, 30, 30])[0])


@pytest.fixture
def answers():
    given = np.full(90, -1)
    given[[0, 1, 30, 60]] = [0, 0, 1, 2]
    return given


def test_the_evidence_is_a_gaussian_process_posterior(likeness, answers):
    prior, rows = np.random.default_rng(0).normal(size=(90, 3)), answers >= 0
    targets = GUIDANCE.evidence_weight * np.eye(3)[answers[rows]] - prior[rows]
    process = GaussianProcessRegressor(RBF(1.0), alpha=GUIDANCE.answer_noise, optimizer=None)
    expected = prior + process.fit(likeness.vectors[rows], targets).predict(likeness.vectors)
    np.testing.assert_allclose(guidance.evidence(likeness, prior, answers), expected, atol=1e-3)


def test_one_answer_a_theme_is_enough_and_a_wrong_one_still_holds(likeness, answers):
    answers[2] = 1
    labels = guidance.infer_plan(likeness, np.zeros((90, 3)), answers).argmax(axis=1)
    assert labels[2] == 1 and (labels == np.repeat([0, 1, 2], 30)).mean() > 0.95


def test_lazy_questions_are_the_greedy_ones(likeness, answers):
    doubts, kernel = (
        np.random.default_rng(0).random(90),
        likeness.kernel(np.arange(90), GUIDANCE.question_sharpness),
    )
    chosen = list(np.flatnonzero(answers >= 0))
    for _ in range(6):
        gains = doubts * (np.maximum(kernel - kernel[chosen].max(axis=0), 0) @ doubts)
        chosen.append(gains.argmax())
    assert guidance.most_informative(likeness, doubts, np.ones(90), answers, 6).tolist() == chosen[4:]


def test_surprise_is_a_binomial_log_likelihood_ratio():
    n_new, n_all = np.array([9, 10, 3]), np.array([10, 10, 12])
    expected = binom.logpmf(n_new, n_all, n_new / n_all) - binom.logpmf(n_new, n_all, 0.3)
    np.testing.assert_allclose(surprise(n_new, n_all, 0.3), expected)


@pytest.mark.parametrize("seed", range(3))
def test_two_new_themes_are_found_apart_and_growth_is_no_new_theme(seed):
    old = blobs([100, 100, 100], seed + 10)[0]
    new, labels = blobs([100, 100, 100, 25, 25], seed)
    counts = np.array([np.bincount(labels[group], minlength=5) for group in new_groups(new, old)])
    assert (
        sorted(counts.argmax(axis=1)) == [3, 4]
        and (counts.max(axis=1) >= 0.85 * counts.sum(axis=1).clip(min=25)).all()
    )
    assert new_groups(blobs([220, 60, 60], seed)[0], old) == []
