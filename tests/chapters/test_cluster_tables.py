import pandas as pd

from shorttext_book.chapters.cluster_tables import beside_paper, grid_of, held_out, in_percent, variant_scores


def test_a_table_shows_the_rows_and_columns_that_have_a_run_and_marks_their_gaps():
    runs = pd.DataFrame(
        {"label": list("AAAB"), "corpus": ["agnews", *["tweet"] * 3], "acc": [0.9, 0.5, 0.7, 0.4]}
    )
    cells = beside_paper(in_percent(runs), "acc", pd.DataFrame({"tweet": {"A": 55.0, "C": 9.0}}), list("ABC"))
    assert cells.to_dict() == {
        "AN": {"A": "90.0", "B": "not run"},
        "Tw": {"A": "60.0±14.1\n[55.0]", "B": "40.0"},
    }


def test_a_variant_is_averaged_over_the_seeds_of_each_corpus():
    runs = pd.DataFrame({"corpus": list("aab"), "ari": [0.1, 0.3, 0.5], "plain_ari": [0.2, 0.6, 0.0]})
    assert variant_scores(in_percent(runs), "ari", ["plain"]).to_dict("list") == {
        "default": [20, 50],
        "plain": [40, 0],
    }


def test_a_corpus_has_no_say_in_the_choice_that_it_is_scored_by():
    scores = pd.DataFrame({"steady": [2, 2, 2], "lucky once": [1, 1, 90]}, list("abc"))
    assert held_out(scores).to_dict() == {"a": 1, "b": 1, "c": 2}


def test_a_study_with_no_record_gives_an_empty_grid():
    nothing = in_percent(pd.DataFrame(columns=["label", "corpus"]))
    assert grid_of(nothing, "acc", ["A"]).isna().all(axis=None)
