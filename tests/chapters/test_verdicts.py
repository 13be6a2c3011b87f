import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind, ttest_rel

from shorttext_book.chapters.verdicts import difference, on_all, paired_difference, verdict

GAIN = difference([0.80, 0.81, 0.82], [0.70, 0.71, 0.72])
LOSS = difference([0.70, 0.71, 0.72], [0.80, 0.81, 0.82])
UNCLEAR = difference([0.71, 0.72, 0.73], [0.70, 0.71, 0.72])
TWO_SEEDS = difference([0.9, 0.91], [0.1, 0.11, 0.12])
NOT_RUN = difference([np.nan], [0.1, 0.11, 0.12])


def test_a_difference_is_the_method_minus_the_baseline_with_students_interval():
    half_width = 2.776445 * 0.01 * np.sqrt(2 / 3)  # four degrees of freedom
    assert (GAIN.low, GAIN.mean, GAIN.high) == pytest.approx((0.1 - half_width, 0.1, 0.1 + half_width))
    assert [one.sign for one in (GAIN, LOSS, UNCLEAR, TWO_SEEDS, NOT_RUN)] == [1, -1, 0, 0, 0]


def test_the_interval_is_scipys_for_unequal_spreads_and_numbers_of_seeds():
    first, second = np.random.default_rng(0).normal(size=3), np.random.default_rng(1).normal(1, 4, size=5)
    ours, theirs = difference(first, second), ttest_ind(first, second, equal_var=False).confidence_interval()
    assert (ours.low, ours.high, ours.n_seeds) == pytest.approx((*theirs, 3))


@pytest.mark.filterwarnings("error")
def test_a_method_with_no_randomness_has_an_interval():
    assert difference([0.7] * 3, [0.6] * 3).sign == 1
    assert difference([0.7] * 3, [0.7] * 3).sign == 0
    one_sided = difference([0.7] * 3, [0.59, 0.6, 0.61])
    assert one_sided.high - one_sided.mean == pytest.approx(4.302653 * 0.01 / np.sqrt(3))


def test_a_difference_says_what_it_rests_on():
    assert [f"{GAIN}", f"{LOSS:.2f}"] == ["+0.100 ± 0.023", "−0.10 ± 0.02"]
    assert [f"{TWO_SEEDS:.1f}", f"{NOT_RUN}"] == ["+0.8 (2 seeds)", "not run"]


def test_the_paired_interval_is_scipys_and_pairs_by_index():
    first, second = (pd.Series(scores) for scores in np.random.default_rng(0).normal(size=(2, 5)))
    ours = paired_difference(first, second[::-1].drop(4))
    assert (ours.low, ours.high, ours.n_seeds) == pytest.approx(
        (*ttest_rel(first[:4], second[:4]).confidence_interval(), 4)
    )
    assert paired_difference(first[:2], second).sign == 0
    assert f"{paired_difference(first[:0], second)}" == "not run"


@pytest.mark.parametrize(
    ("ours", "options", "expected"),
    [
        (GAIN, {}, "reproduced"),
        (GAIN, {"published": 0.11}, "reproduced"),
        (GAIN, {"published": 0.01}, "reproduced"),
        (GAIN, {"published": 0.2}, "reproduced, but smaller"),
        (LOSS, {"claimed": -1, "published": -0.05}, "reproduced"),
        (LOSS, {"claimed": -1, "published": -0.2}, "reproduced, but smaller"),
        (LOSS, {}, "not reproduced"),
        (GAIN, {"weak_baseline": True}, "inconclusive"),
        (LOSS, {"weak_baseline": True}, "not reproduced"),
        (UNCLEAR, {}, "inconclusive"),
        (UNCLEAR, {"published": 0.02}, "inconclusive"),
        (UNCLEAR, {"published": 0.05}, "not reproduced"),
        (TWO_SEEDS, {"published": 0.9}, "inconclusive"),
        (NOT_RUN, {}, "not tested"),
    ],
)
def test_the_scale(ours, options, expected):
    assert verdict(ours, **options) == expected


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        (["reproduced", "reproduced"], "reproduced"),
        (["reproduced", "reproduced, but smaller"], "reproduced, but smaller"),
        (["reproduced", "inconclusive"], "inconclusive"),
        (["reproduced", "not tested"], "inconclusive"),
        (["reproduced", "inconclusive", "not reproduced"], "not reproduced"),
        (["not tested"], "not tested"),
    ],
)
def test_a_claim_on_several_corpora(verdicts, expected):
    assert on_all(verdicts) == expected
