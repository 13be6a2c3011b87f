import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

from shorttext_core.report.differences import at_the_same_mix, differences


@pytest.mark.parametrize(
    ("counts", "interval"),
    [
        ((56, 70, 48, 80), (0.0524, 0.3339)),
        ((9, 10, 3, 10), (0.1705, 0.8090)),
        ((5, 56, 0, 29), (-0.0381, 0.1926)),
    ],
)
def test_the_interval_is_that_of_newcombes_examples(counts, interval):
    ours, n_ours, theirs, n_theirs = counts
    found = differences(pd.DataFrame([[ours / n_ours, theirs / n_theirs]]), [n_ours, n_theirs])
    assert found.loc[0, ["low", "high"]].tolist() == pytest.approx(interval, abs=1e-4)


@pytest.mark.parametrize("count", range(14, 26))
def test_the_threshold_is_that_of_fishers_test(count):
    p_value = 2 * fisher_exact([[count, 50 - count], [15, 85]], alternative="greater").pvalue
    found = differences(pd.DataFrame([[count / 50, 0.15]]), [50, 100], n_tests=2)
    assert found.at[0, "is_real"] == (2 * p_value < 0.05)


@pytest.mark.parametrize("n_themes", [4, 40])
def test_two_random_halves_show_a_change_in_at_most_one_run_of_twenty(n_themes):
    random, shares = np.random.default_rng(0), 1 / np.arange(3, 3 + n_themes)
    halves = random.binomial(500, shares, (300, 2, n_themes)) / 500
    found = [differences(pd.DataFrame(pair.T), [500, 500], n_themes) for pair in halves]
    assert np.mean([one["is_real"].any() for one in found]) <= 0.05
    assert np.mean([(one["low"] <= 0) & (one["high"] >= 0) for one in found]) == pytest.approx(0.95, abs=0.02)


def test_like_for_like_is_the_mantel_haenszel_difference():
    (a, n), (b, m) = np.array([[8, 30, 5], [10, 100, 7]]), np.array([[60, 2, 0], [90, 20, 0]])
    (ours, theirs), _ = at_the_same_mix(np.array([a / n, b / np.where(m, m, np.nan)]), np.array([n, m]))
    assert ours - theirs == pytest.approx(((a * m - b * n) / (n + m)).sum() / (n * m / (n + m)).sum())
