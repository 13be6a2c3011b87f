import pandas as pd
import pytest

from shorttext_book.chapters.topic_tables import compare, score_table, seeds, with_epochs
from shorttext_book.experiments.records import Experiment, results, write_record
from shorttext_book.experiments.topic_quoted import quoted_scores


def test_a_table_keeps_our_figures_the_quoted_ones_and_the_missing_ones_apart(tmp_path):
    planned = [Experiment("ctm", "tagmynews", seed, label="CTM") for seed in range(3)]
    assert seeds(results(planned, tmp_path).query("ran"), "CTM", "tagmynews").empty
    for run, npmi in zip(planned, (-0.1, -0.2, -0.3), strict=True):
        write_record(run, {"scores": {"npmi": npmi}}, tmp_path)
    runs = results(planned, tmp_path)
    table = score_table(runs, ["CTM", "LCSNTM", "LCSNTM+"], "tagmynews", ["npmi"], quoted_scores())
    assert table["NPMI"].tolist() == ["−0.200 (0.100) [−0.009]", "not run [0.007]", "not run"]


@pytest.mark.parametrize(
    ("label", "baseline", "is_paired"),
    [
        ("LCSNTM+", "CTM+", True),
        ("Both embeddings", "LCSNTM+", True),
        ("LCSNTM, one network: DistilBERT", "CTM: DistilBERT", True),
        ("LCSNTM", "CTM", False),
        ("One network", "LCSNTM+", False),
        ("CTM+", "CTM", False),
    ],
)
def test_a_steady_gain_over_scattered_seeds_is_clear_only_between_paired_runs(label, baseline, is_paired):
    rows = [(baseline, seed, score) for seed, score in enumerate([0.5, 0.6, 0.7])]
    rows += [(label, 2, 0.711), (label, 0, 0.51), (label, 1, 0.609)]
    runs = pd.DataFrame(rows, columns=["label", "seed", "accuracy"]).assign(corpus="tagmynews")
    gain = compare(runs, label, baseline, "tagmynews")
    assert (gain.mean, gain.sign) == (pytest.approx(0.01), int(is_paired))


def test_the_rows_of_the_published_models_say_how_long_they_trained():
    epochs = [("CTM", 25), ("LCSNTM", 25), ("LCSNTM", 9), ("LCSNTM+", 25)]
    runs = pd.DataFrame([{"label": label, "settings": {"epochs": n}} for label, n in epochs])
    assert with_epochs(pd.DataFrame(index=["CTM", "LCSNTM", "LCSNTM+"]), runs).index.tolist() == [
        "CTM (25 of the paper's 100 epochs)",
        "LCSNTM (9 to 25 of the paper's 100 epochs)",
        "LCSNTM+",
    ]
