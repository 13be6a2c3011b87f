"""What the page says, read from its HTML. What it does in a browser is in test_page.py."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from shorttext_core.io.tables import TextTable
from shorttext_core.report.comparisons import breakdowns_of
from shorttext_core.report.findings import examine
from shorttext_core.report.page import render_report
from shorttext_core.themes.audit import check

NAMES = ("Cards", "Parcels", "Logins")
MONTHS = ["2024-01", "2024-02", "2024-03", "2024-04"]


def page_of(findings, wanted=()):
    table = TextTable([], pd.DataFrame(), ["Text"])
    html = render_report(findings, table, "Title", breakdowns=breakdowns_of(findings, wanted))
    return BeautifulSoup(html.partition("<script")[0], "html.parser")


def words(page, selector):
    return [" ".join(one.get_text().split()).removesuffix(" Details") for one in page.select(selector)]


@pytest.fixture
def report(counted_findings):
    """The page for groups of rows, each with its numbers of cards, parcels and logins and its value in each column."""

    def make(*groups, previous=None, **columns):
        sizes = list(map(sum, groups))
        wanted = [
            pd.Series(np.repeat(values, sizes), name=name, dtype=object) for name, values in columns.items()
        ]
        return page_of(counted_findings(*groups, previous=previous), wanted)

    return make


@pytest.fixture
def said(report):
    return lambda *groups, **options: words(report(*groups, **options), "#findings li")


def test_the_largest_themes_come_first_and_a_tie_is_not_broken(said):
    assert said((20, 50, 30)) == ["The largest themes are Parcels (50%) and Logins (30%)."]
    assert said((25, 50, 25)) == ["The largest theme is Parcels (50%)."]
    assert said((5, 5, 5)) == ["No theme leads: the largest hold 33% each."]
    assert said((0, 5, 0)) == ["Every response was placed in one theme, Parcels."]


def test_a_trend_is_stated_in_the_order_of_time_and_its_chart_has_its_numbers(report):
    page = report((55, 10, 35), (45, 10, 45), (25, 40, 35), (15, 40, 45), Date=MONTHS[::-1])
    assert words(page, "#findings li")[1:] == [
        "The theme Cards rose from 20% of responses (Jan 2024 to Feb 2024) to 50% (Mar 2024 to Apr 2024). "
        "The 95% interval of the difference is +21 to +38 points.",
        "The theme Parcels fell from 40% of responses (Jan 2024 to Feb 2024) to 10% (Mar 2024 to Apr 2024). "
        "The 95% interval of the difference is −38 to −22 points.",
    ]
    assert words(page, page.select("#findings .more")[1]["href"] + " .pair p") == [
        "Jan 2024 to Feb 2024 200 responses 20%",
        "Mar 2024 to Apr 2024 200 responses 50%",
    ]


def test_a_peak_is_stated_where_there_is_no_trend(said):
    usual = (10, 45, 45)
    [peak] = said(usual, (44, 28, 28), (40, 30, 30), usual, Date=MONTHS)[1:]
    assert peak.startswith(
        "The theme Cards peaked at 44% of responses (Feb 2024), against 20% at other times"
    )


def test_the_group_that_stands_out_is_named(said):
    [found] = said((60, 20, 20), (10, 45, 45), (10, 45, 45), Site=["North", "South", ""])[1:]
    assert found.startswith(
        "Where Site is “North”, 60% of responses have the theme Cards, against 10% elsewhere"
    )


def test_the_same_shares_of_few_texts_or_a_single_group_are_no_finding(said):
    assert len(said((6, 2, 2), (1, 4, 5), Site=["North", "South"])) == 1
    assert len(said((60, 20, 20), Site=["North"], Date=["2024-01"])) == 1


def test_a_trend_that_is_only_one_site_falling_silent_is_said_to_be_that(report):
    north, south = (120, 40, 40), (20, 90, 90)
    page = report(
        north, south, south, south, Date=MONTHS[:1] * 2 + MONTHS[1:2] * 2, Site=["North", *["South"] * 3]
    )
    said = words(page, "#findings li")
    assert not any("fell" in one or "rose" in one for one in said)
    assert (
        "The mix of “Site” explains why the theme Cards seems to fall over time: “North” went from 50% of the "
        "responses to 0%. Among responses with the same “Site”, the difference is 0 points (95% interval: −6 to +5)."
    ) in said
    assert said[-1].startswith("Where Site is “North”") and said[-1].endswith(
        "remains when responses with the same “Date” are compared."
    )
    assert words(page, "#breakdown-finding-2 h3") == [
        "All together",
        "Like for like",
        "Site: South",
        "Site: North",
    ]
    assert words(page, "#breakdown-finding-2 b") == ["35%", "10%", "10%", "10%", "10%", "10%", "60%"]


def test_a_trend_within_each_site_holds_though_the_mix_changes(said):
    groups = (180, 60, 60), (30, 35, 35), (30, 35, 35), (15, 140, 145)
    found = said(*groups, Date=MONTHS[:1] * 2 + MONTHS[1:2] * 2, Site=["North", "South"] * 2)
    assert any(
        one.startswith("The theme Cards fell") and one.endswith("the same “Site” are compared.")
        for one in found
    )


def test_columns_that_go_together_cannot_be_told_apart(said):
    found = said((60, 20, 20), (10, 45, 45), Date=MONTHS[:2], Site=["North", "South"])
    assert "The mix of “Site” may explain why the theme Cards seems to fall over time" in found[2]
    assert "cannot be told apart from the mix of “Date”" in found[3]


def test_a_difference_between_groups_may_be_the_mix_too(said):
    groups = (180, 60, 60), (10, 45, 45), (60, 20, 20), (30, 135, 135)
    found = said(*groups, Site=["North", "North", "South", "South"], Channel=["App", "Phone"] * 2)
    assert found[1].startswith(
        "The mix of “Channel” explains why the theme Cards is commoner where Site is “North”"
    )


def test_what_is_new_and_what_has_changed(report, said):
    page = report((20, 60, 20), previous={0: 100, 2: 100})
    assert words(page, "#findings li")[1:] == [
        "New since the previous file: Logins (20%).",
        "The theme Cards fell from 50% of responses in the previous file to 20%. "
        "The 95% interval of the difference is −40 to −19 points.",
    ]
    assert words(page, "#changes tbody tr")[0] == "Cards 50.0%20.0% ▼ −30.0 −39.6 to −18.8"
    assert said((20, 60, 20), previous={0: 25, 2: 55, 3: 20})[1:] == [
        "No theme has clearly grown or shrunk since the previous file."
    ]


def test_each_further_breakdown_raises_the_bar(said):
    groups, sites = [(31, 35, 34), (12, 44, 44)], ["North", "South"]
    assert len(said(*groups, Site=sites)) == 2
    assert len(said(*groups, Site=sites, **dict.fromkeys("ABCD", ["Same"] * 2))) == 1


def test_several_themes_add_to_more_than_all_and_one_can_split_another(described):
    texts = ["card login"] * 60 + ["card"] * 40 + ["parcel login"] * 10 + ["parcel"] * 90
    findings = examine(described(texts, multi_label=True, names=NAMES), texts)
    page = page_of(findings, ["logins"])
    largest, split = words(page, "#findings li")
    assert "add to more than 100%" in largest and "these add to 135%" in words(page, "#overview .lead")[0]
    assert split.startswith(
        "Of the responses in Cards, 60% also have the theme Logins, against 10% of the other"
    )
    assert words(page, "#breakdown tbody tr > *") == [
        "Cards (100)",
        "60% 50–69%",
        "Parcels (100)",
        "10% 6–17%",
    ]
    assert breakdowns_of(findings, ["logins"])[0].counts["Logins"].to_dict() == {0: 60, 2: 10, 3: 70}
    with pytest.raises(ValueError, match="'Praise', which is neither"):
        breakdowns_of(findings, ["Praise"])


def test_each_theme_that_a_breakdown_names_gets_its_finding(described):
    texts = ["card login"] * 60 + ["card parcel"] * 40 + ["login"] * 20 + ["parcel"] * 10 + ["other"] * 200
    page = page_of(examine(described(texts, multi_label=True, names=NAMES), texts), ["Parcels", "Logins"])
    first, second = words(page, "#breakdown figcaption")
    assert "60% also have the theme Logins" in first and "40% also have the theme Parcels" in second


def test_sentences_that_follow_each_other_have_a_space_between_them(report):
    groups = (120, 40, 40), (20, 90, 90), (20, 90, 90), (1, 1, 1)
    page = report(*groups, Date=MONTHS[:1] + MONTHS[:3], Site=["North", *["South"] * 3])
    assert "changing mix" in page.get_text() and not re.search(r"[a-z)]\.[A-Z]", " ".join(words(page, "p")))


def test_a_name_that_quotes_a_text_has_one_pair_of_quotation_marks(described):
    texts = ["card login"] * 60 + ["card"] * 40 + ["parcel login"] * 10 + ["parcel"] * 90
    names = ("Cards", "Parcels", "“I could not log in to my account”")
    page = page_of(examine(described(texts, multi_label=True, names=names), texts), names[2:])
    assert words(page, "#breakdown h2") == [f"Themes split by {names[2]}"]
    assert "By “I could not log in…”" in words(page, "nav a")
    assert "quotation marks is one typical response" in words(page, "#findings .lead")[0]


def test_an_audit_corrects_the_shares_everywhere_and_says_how_far_to_trust_them(described):
    texts = ["card", "parcel"] * 500
    description = described(texts, names=NAMES, n_labels=120)
    audited = {row: [NAMES[1 if row % 4 == 0 else row % 2]] for row in range(80)}
    audit = check(description, audited)
    page = page_of(examine(description, texts, audit=audit), [pd.Series(["North"] * 1000, name="Site")])
    cards = audit.table.loc["Cards"]
    assert cards["share"] < 0.35 and audit.verdict in words(page, "#trust")[0]
    assert f"Cards 500 {cards['share']:.1%} {100 * cards['low']:.1f}–{cards['high']:.1%}" in words(
        page, "#overview li"
    )
    assert words(page, "#audit td")[3:6] == ["Cards", "50% 20 of 40", "100% 20 of 20"]
    assert words(page, "#breakdown td")[1].startswith(f"{cards['share']:.0%} ")
    low, high = map(int, words(page, "#breakdown td small")[1].rstrip("%").split("–"))
    assert low <= round(100 * cards["low"]) and high >= round(100 * cards["high"])
    assert "120 labelled texts, over all rounds" in words(page, "#about dd")


def test_without_an_audit_the_shares_are_called_unchecked(report):
    [notice] = words(report((1, 2, 3)), "header #trust")
    assert "unchecked estimates" in notice and "audit.csv" in notice and "--audit" in notice


def test_no_theme_is_shown_as_zero(counted_findings):
    findings = counted_findings((3000, 1, 0))
    assert words(page_of(findings), "#overview li")[1:] == ["Logins 0 none found", "Parcels 1 <0.1%"]
    corrected_to_zero = replace(findings, clusters=findings.clusters.assign(share=[1, 0, 0]))
    assert "Parcels 1 <0.1%" in words(page_of(corrected_to_zero), "#overview li")
