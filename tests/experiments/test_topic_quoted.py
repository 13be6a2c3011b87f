import pytest

from shorttext_book.experiments.topic_quoted import quoted_scores, quoted_table


def test_the_figures_that_the_papers_prose_repeats():
    assert quoted_scores("GPT-2").loc[("CTM, extended", "stackoverflow"), "accuracy_bayes"] == 0.572
    assert quoted_scores("GPT-2").loc[("CTM", "stackoverflow"), "accuracy_bayes"] == 0.807
    fifty = quoted_scores("T5", 50)
    assert fifty["npmi"].xs("web_snippets", level="corpus")[["CTM", "LCSNTM"]].tolist() == [0.001, 0.115]
    assert "accuracy" not in fifty


@pytest.mark.parametrize(("number", "rows"), [(2, 1), (3, 36), (4, 16), (6, 4)])
def test_each_table_is_whole_on_all_three_corpora(number, rows):
    table = quoted_table(number)
    assert table["corpus"].value_counts().tolist() == [rows] * 3 and table.notna().all(axis=None)
