import datetime

import pandas as pd
import pytest

from shorttext_core.io.tables import TextTable
from shorttext_core.report.comparisons import break_down, column_of, columns_of, groups_of, score
from shorttext_core.report.label_cells import ThemeNames


def column(values):
    return column_of(TextTable([], pd.DataFrame({"By": values}, dtype=object), []), "by", "breakdown_column")


def test_dates_become_periods_in_order_even_under_masking():
    days = [datetime.date(2023, 11, 1) + datetime.timedelta(days=7 * n) for n in range(17)][::-1]
    groups, is_time = groups_of(column([*(day.strftime("%Y%m%d") for day in days), None]), masked=True)
    counts = groups.value_counts(sort=False)
    assert is_time and list(counts[counts > 0].items()) == [
        ("Nov 2023", 5), ("Dec 2023", 4), ("Jan 2024", 5), ("Feb 2024", 3), ("(blank)", 1),
    ]  # fmt: skip


def test_several_columns_are_a_list_or_a_string_with_commas():
    table = TextTable([], pd.DataFrame({"Date": ["a"], "Site": ["b"], "Town, county": ["c"]}), [])
    for names, found in [
        ("date, SITE", ["Date", "Site"]),
        (["Site", "Town, county", "site"], ["Site", "Town, county"]),
        ("Town, county", ["Town, county"]),
        (None, []),
    ]:
        assert [values.name for values in columns_of(table, names, "breakdown")] == found
    with pytest.raises(ValueError, match="breakdown .* no column 'Sight'"):
        columns_of(table, "Date, Sight", "breakdown")


def test_a_name_that_is_no_columns_may_be_a_themes():
    table = TextTable([], pd.DataFrame({"Praise": ["a"], "Site": ["b"]}), [])
    names = ["Praise", "Complaint", "Food, drink", "“Too long to wait…”"]
    themes = ThemeNames(names, {"Moan": "Complaint"}, multi_label=True)
    praise, complaint = columns_of(table, "praise, complaint", "breakdown", themes)
    assert (praise.tolist(), complaint) == (["a"], "Complaint")
    assert columns_of(table, ["Food, drink", "moan, Too long to wait"], "breakdown", themes) == [
        names[2], names[1], names[3],
    ]  # fmt: skip
    with pytest.raises(ValueError, match="no column 'Complant'.* themes, 'Praise', .*drink', “Too"):
        columns_of(table, "Complant", "breakdown", themes)
    with pytest.raises(ValueError, match="by a theme needs multi_label=True"):
        columns_of(table, "Complaint", "breakdown", ThemeNames(names))


def test_numbers_keep_their_order_and_many_become_ranges():
    groups, _ = groups_of(column([10, 9, 2.0, None, "NA", 10]))
    assert list(groups.cat.categories[:3]) == ["2", "9", "10"]
    assert groups.tolist() == ["10", "9", "2", "(blank)", "(other)", "10"]
    assert set(groups_of(column(range(1, 101)))[0]) == {f"{n + 1} to {n + 20}" for n in range(0, 100, 20)}
    assert groups_of(column(["007", "012"]))[0].tolist() == ["007", "012"]


def test_rare_values_are_pooled_and_case_does_not_count():
    counts = groups_of(column(["App", "App", "app ", *(f"p{n}" for n in range(20))]))[0].value_counts()
    assert counts["App"] == 3 and counts["(other)"] == 8 and counts.sum() == 23


def test_a_breakdown_counts_each_answer_once(findings):
    counts = break_down(
        findings, column(["gone"] * 6 + ["jo@example.com"] * 15 + [""] * 12), masked=True
    ).counts
    assert counts.to_dict("list") == {"[email]": [14, 1, 0], "(blank)": [0, 7, 4]}


def test_scores_use_only_rows_with_an_answer_and_a_label(findings):
    scores = score(findings, column(["post"] * 20 + ["bank"] * 6 + ["post"] * 3 + [""] * 4))
    assert (scores.n_texts, scores.n_labels, scores.accuracy) == (22, 2, pytest.approx(19 / 22))
    assert scores.matches.to_dict("list") == {"label": ["post", "bank"], "share": [1, pytest.approx(5 / 8)]}


def test_a_wrong_column_names_its_parameter():
    with pytest.raises(ValueError, match="label_column .* no column 'x'.*'By'"):
        column_of(TextTable([], pd.DataFrame({"By": [1]}), []), "x", "label_column")
    with pytest.raises(ValueError, match="breakdown_column .* empty"):
        column([None, " "])
