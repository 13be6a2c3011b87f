"""The tables of Li et al. (2024). Every figure here is quoted, and none is measured by this package."""

import pandas as pd

from .topic_quoted import FOLDER


def quoted(number: int, score: str = "acc") -> pd.DataFrame:
    """Table 1, 2, 4, 5, 6 or 9, in percent: a row for each of our labels and a column for each corpus.

    Table 2 also has the scores of Tables 12 to 14: ``nmi``, ``tfidf_acc`` and ``tfidf_nmi``.
    """
    table = pd.read_csv(FOLDER / f"li2024_table{number}.csv", comment="#")
    return table.pivot_table(score, "label", "corpus", sort=False).rename_axis(index=None, columns=None)
