"""The tables of Akash et al. (2023). Every figure here is quoted, and none is measured by this package."""

from pathlib import Path

import pandas as pd

FOLDER = Path(__file__).with_name("quoted")


def quoted_table(number: int) -> pd.DataFrame:
    """Table 2, 3, 4 or 6, with the records' names for corpora and scores."""
    return pd.read_csv(FOLDER / f"akash2023_table{number}.csv", comment="#")


def quoted_scores(generator: str = "T5", n_topics: int = 20) -> pd.DataFrame:
    """Tables 3 and 4 for one generator, indexed by our ``label`` and ``corpus``.

    The paper does not say how many topics Table 4 has. It is given with 20.
    """
    table = quoted_table(3).query("n_topics == @n_topics").drop(columns="n_topics")
    if n_topics == 20:
        table = table.merge(quoted_table(4), how="left")
    table = table[table["generator"].isin(["none", generator])]
    on_extended = (table["generator"] != "none") & (table["model"] != "LCSNTM")
    table = table.assign(label=table["model"].mask(on_extended, table["model"] + ", extended"))
    return table.set_index(["label", "corpus"]).drop(columns=["model", "generator"]).sort_index()
