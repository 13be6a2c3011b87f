"""The corrected share and its interval, against enumeration, exact probabilities and simulation."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import hypergeom

from shorttext_core.themes.shares import corrected_shares

SHARES = np.array([0.01, 0.02, 0.03, 0.05, 0.1, 0.3, 0.6, 0.97])
N_ROWS, N_LABELLED, N_AUDITED = 1500, 200, 150


def audits(probabilities, truth, is_labelled, n_draws, n=N_AUDITED):
    """share, low and high, each as draws × themes."""
    random = np.random.default_rng(0)
    probabilities = np.where(is_labelled[:, None], truth, probabilities)
    draws = (random.choice(np.flatnonzero(~is_labelled), n, replace=False) for _ in range(n_draws))
    return np.stack(
        [corrected_shares(probabilities, is_labelled, rows, truth[rows]) for rows in draws], axis=1
    )


def test_over_all_possible_audits_the_estimate_is_the_true_share():
    truth = np.array([1, 1, 0, 1, 0, 0, 1, 0, 0, 1], dtype=bool)[:, None]
    probabilities = np.array([1, 1, 0, 0.9, 0.1, 0.2, 0.8, 0.3, 0.2, 0.7])[:, None]
    is_labelled = np.arange(10) < 3
    estimates = [
        corrected_shares(probabilities, is_labelled, rows, truth[rows]).share
        for rows in map(np.array, combinations(range(3, 10), 2))
    ]
    assert np.mean(estimates) == pytest.approx(0.5) and np.std(estimates) > 0.05


def test_a_large_audit_gives_the_spread_that_repeated_audits_show():
    random = np.random.default_rng(1)
    probabilities = random.beta(1, 2, (3000, 1))
    truth = random.random((3000, 1)) < probabilities**2
    share, low, high = audits(probabilities, truth, np.arange(3000) < 1000, 2000, n=1000)
    assert (high - low).mean() / 2 == pytest.approx(1.96 * share.std(), rel=0.04)
    assert share.mean() == pytest.approx(truth.mean(), abs=0.001)


MODELS = {
    "good": lambda truth, random: np.where(
        truth, random.beta(3, 2, truth.shape), random.beta(0.1, 3, truth.shape)
    ),
    "noise": lambda truth, random: random.random(truth.shape),
    "shuffled": lambda truth, random: random.permutation(truth) * 0.9,
    "constant": lambda truth, random: np.full(truth.shape, 0.5),
    "never": lambda truth, random: np.zeros(truth.shape),
    "always": lambda truth, random: np.ones(truth.shape),
    "inverted": lambda truth, random: 1.0 - truth,
    "blind to half": lambda truth, random: 1.0 * (truth & (random.random(truth.shape) < 0.5)),
    "sure of too many": lambda truth, random: 1.0 * (truth | (random.random(truth.shape) < 0.02)),
}


@pytest.mark.parametrize("model", MODELS)
def test_the_interval_covers_whatever_the_model(model):
    random = np.random.default_rng(2)
    truth = random.random((N_ROWS, len(SHARES))) < SHARES
    # The labelled rows are no random sample: they favour the rare themes.
    is_labelled = np.isin(
        np.arange(N_ROWS), np.argsort(random.random(N_ROWS) - 0.2 * truth[:, 1])[:N_LABELLED]
    )
    _, low, high = audits(MODELS[model](truth, random), truth, is_labelled, 1000)
    covers = (low <= truth.mean(axis=0)) & (truth.mean(axis=0) <= high)
    assert covers.mean() >= 0.94 and covers[:, SHARES < 0.03].mean() >= 0.93
    assert covers.mean(axis=0).min() >= 0.9


def test_the_exact_coverage_of_a_theme_that_the_model_never_sees():
    n_rows, rows = 1300, np.arange(N_AUDITED)
    blind, is_labelled = np.zeros((n_rows, N_AUDITED + 1)), np.zeros(n_rows, dtype=bool)
    seen = np.arange(N_AUDITED + 1)
    _, low, high = corrected_shares(blind, is_labelled, rows, rows[:, None] < seen)
    coverage = [
        hypergeom.pmf(seen, n_rows, size, N_AUDITED) @ ((low <= size / n_rows) & (size / n_rows <= high))
        for size in range(1, n_rows // 2)
    ]
    assert np.mean(coverage) > 0.945 and np.mean(coverage[:39]) > 0.95 and min(coverage) > 0.9


@pytest.mark.parametrize("seed", range(20))
def test_the_interval_is_ordered_and_keeps_to_what_was_seen(seed):
    random = np.random.default_rng(seed)
    n_rows = random.integers(2, 30)
    truth, is_labelled = random.random((n_rows, 4)) < 0.3, np.arange(n_rows) < random.integers(n_rows)
    n = random.integers(1, (~is_labelled).sum() + 1)
    share, low, high = audits(random.random(truth.shape).round(seed % 2), truth, is_labelled, 5, n)
    assert (truth[is_labelled].sum(axis=0) / n_rows <= low).all()
    assert (low <= share).all() and (share <= high).all() and (high <= 1).all()
    assert ((low < high) == (n < (~is_labelled).sum())).mean() > 0.9


def test_an_audit_of_every_row_leaves_no_doubt():
    random = np.random.default_rng(3)
    truth = random.random((40, 3)) < 0.3
    for end in audits(random.random(truth.shape), truth, np.arange(40) < 10, 1, n=30):
        np.testing.assert_allclose(end[0], truth.mean(axis=0))
