import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, sem

from shorttext_book.experiments import coverage
from shorttext_book.experiments.coded_corpora import CODED
from shorttext_core.themes.shares import IMAGINED_MISTAKES


@pytest.mark.parametrize("n_true", [0, 1, 40, 150])
def test_wilsons_interval_is_scipys(n_true):
    _, low, high = coverage.wilson(np.arange(150)[:, None] < n_true)
    expected = binomtest(n_true, 150).proportion_ci(method="wilson")
    np.testing.assert_allclose([low[0], high[0]], expected, atol=1e-7)


def test_on_a_huge_file_the_textbook_interval_is_that_of_the_residuals_mean():
    random = np.random.default_rng(0)
    probabilities, truth = random.random((10**6, 1)), random.random((150, 1)) < 0.4
    _, low, high = coverage.textbook(probabilities, np.zeros(10**6, dtype=bool), np.arange(150), truth)
    residuals = truth - probabilities[:150]
    expected = probabilities.mean() + residuals.mean() + np.array([-1.96, 1.96]) * sem(residuals, ddof=0)
    np.testing.assert_allclose([low[0], high[0]], expected, atol=1e-4)


def test_the_stored_study_is_of_todays_interval_and_shows_that_it_covers():
    record = json.loads(coverage.STORED.read_text())
    assert record["imagined_mistakes"] == IMAGINED_MISTAKES
    themes = pd.concat(pd.DataFrame(run.pop("by_theme")).assign(**run) for run in record["runs"])
    for some in (themes, themes[themes["true_share"] < coverage.RARE]):
        assert some.groupby(["corpus", "case"])["ours_covers"].mean().min() >= 0.93
    widths = themes[themes["case"] == "model"].groupby("corpus")[["ours_width", "wilson_width"]].mean()
    assert (widths["ours_width"] / widths["wilson_width"])[list(CODED)].max() <= 0.7
