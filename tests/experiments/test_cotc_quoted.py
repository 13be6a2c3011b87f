import pytest

from shorttext_book.experiments.cotc_quoted import quoted
from shorttext_book.experiments.studies import PAPER_CORPORA


@pytest.mark.parametrize(("label", "mean"), [("COTC", 83.8), ("RSTC", 75.8), ("GMVAE", 76.4)])
def test_table_1_has_the_published_means(label, mean):
    assert quoted(1).loc[label, list(PAPER_CORPORA)].mean(skipna=False) == pytest.approx(mean, abs=0.05)


def test_the_tables_agree_where_they_print_the_same_run():
    cotc = quoted(1).loc["COTC"]
    for number, label in [(2, "Joint"), (4, "TF-IDF"), (6, "0%"), (9, "COTC")]:
        row = quoted(number).loc[label]
        assert row.equals(cotc[row.index].rename(label))
    assert quoted(2, "tfidf_nmi").loc["Basis"].to_dict() == quoted(1, "nmi").loc["GMVAE"].to_dict()
