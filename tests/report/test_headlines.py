import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

from shorttext_core.report.comparisons import break_down
from shorttext_core.report.headlines import differences, headlines


@pytest.fixture
def said(counted_findings):
    def sentences(*groups, values=(), previous=None):
        findings = counted_findings(*groups, previous=previous)
        column = pd.Series(
            np.repeat(values, list(map(sum, groups))) if values else [], name="Site", dtype=object
        )
        breakdowns = [break_down(findings, column)] if values else []
        return [headline.sentence.striptags() for headline in headlines(findings, breakdowns)]

    return sentences


def test_the_largest_themes_come_first_and_a_tie_is_not_broken(said):
    assert said((20, 50, 30)) == ["The largest themes are Parcels (50%) and Logins (30%)."]
    assert said((25, 50, 25)) == ["The largest theme is Parcels (50%)."]
    assert said((5, 5, 5)) == ["No theme leads: the largest hold 5 texts each."]
    assert said((0, 5, 0)) == ["Every text is in one theme, Parcels."]


def test_a_trend_is_stated_in_the_order_of_time(said):
    months = ["2024-04", "2024-03", "2024-02", "2024-01"]
    assert said((50, 10, 40), (50, 10, 40), (20, 40, 40), (20, 40, 40), values=months)[1:] == [
        "Cards rose from 20% of texts (Jan 2024 to Feb 2024) to 50% (Mar 2024 to Apr 2024).",
        "Parcels fell from 40% of texts (Jan 2024 to Feb 2024) to 10% (Mar 2024 to Apr 2024).",
    ]


def test_a_peak_is_stated_where_there_is_no_trend(said):
    usual, months = (10, 45, 45), [f"2024-0{n}" for n in range(1, 5)]
    assert said(usual, (44, 28, 28), (40, 30, 30), usual, values=months)[1:] == [
        "Cards peaked at 44% of texts (Feb 2024), against 20% at other times."
    ]


def test_the_group_that_stands_out_is_named(said):
    assert said((60, 20, 20), (10, 45, 45), (10, 45, 45), values=["North", "South", ""])[1:] == [
        "Where Site is “North”, Cards is 60% of texts, against 10% elsewhere."
    ]


def test_the_same_shares_of_few_texts_are_no_finding(said):
    assert len(said((6, 2, 2), (1, 4, 5), values=["North", "South"])) == 1


def test_what_is_new_and_what_has_changed(said):
    assert said((20, 60, 20), previous={0: 100, 2: 100})[1:] == [
        "New since the previous file: Logins (20%).",
        "Cards fell from 50% of texts in the previous file to 20%.",
    ]
    assert said((20, 60, 20), previous={0: 25, 2: 55, 3: 20})[1:] == [
        "No theme has clearly grown or shrunk since the previous file."
    ]


def test_chance_alone_seldom_makes_a_difference():
    random, shares = np.random.default_rng(0), np.arange(1, 11) / 55
    draws = ([pd.Series(random.multinomial(n, shares)) for n in (150, 400)] for _ in range(100))
    assert sum(differences(*pair)["is_real"].any() for pair in draws) <= 8


@pytest.mark.parametrize("count", range(14, 26))
def test_the_threshold_is_that_of_fishers_test(count):
    p_value = 2 * fisher_exact([[count, 50 - count], [15, 85]], alternative="greater").pvalue
    found = differences(pd.Series([count, 50 - count]), pd.Series([15, 85]))
    assert found.at[0, "is_real"] == (2 * p_value < 0.05)
