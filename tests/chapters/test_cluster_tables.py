import pandas as pd

from shorttext_book.chapters.cluster_tables import beside_paper, grid_of, in_percent


def test_a_cell_shows_the_mean_the_spread_and_the_quoted_figure_or_says_not_run():
    runs = in_percent(pd.DataFrame({"label": ["A", "A", "B"], "corpus": "tweet", "acc": [0.5, 0.7, 0.4]}))
    cells = beside_paper(
        runs, "acc", pd.DataFrame({"tweet": {"A": 55.0, "C": 9.0}}), ["A", "B", "C"], ["tweet"]
    )
    assert cells["Tw"].tolist() == ["60.0±14.1\n[55.0]", "40.0", "not run\n[9.0]"]


def test_a_study_with_no_record_gives_an_empty_grid():
    nothing = in_percent(pd.DataFrame(columns=["label", "corpus"]))
    assert grid_of(nothing, "acc", ["A"]).isna().all(axis=None)
