from shorttext_book.chapters.topic_tables import score_table, seeds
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
