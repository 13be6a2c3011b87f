"""The findings as tables: the columns that join the user's own, the questions, and the counts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._inputs import warn
from ..io.tables import TextTable
from .answers import typed_in
from .comparisons import Breakdown
from .earlier_runs import THEME_COLUMN, TYPED, earlier_columns
from .findings import NO_ANSWER, Findings
from .label_cells import NO_THEME, YOUR_THEME, join_names
from .row_keys import EXPORT, KEY, QUESTION, RowKey, cells_under, column_named, digest, names_digest
from .topics import Topics


def row_names(findings: Findings) -> list[list[str]]:
    """Each row's themes, the most probable first; or the word for having none."""
    names = findings.clusters["name"][findings.assigned.columns].to_numpy()
    order = np.argsort(-findings.description.scores, axis=1, kind="stable")
    rows = zip(order, findings.description.assigned, findings.rows["is_response"], strict=True)
    return [
        [*names[best[has[best]]]] or [NO_THEME if responds else NO_ANSWER] for best, has, responds in rows
    ]


def new_columns(findings: Findings, table: TextTable, topics: Topics | None) -> dict[str, np.ndarray]:
    rows, clusters, names = findings.rows, findings.clusters, row_names(findings)
    first = pd.Series([row[0] for row in names])
    broad = rows["cluster"].map(clusters["parent_name"]).astype(object).fillna(first)
    second = rows["second"].map(findings.name)
    columns = {
        "cluster": rows["cluster"],
        "cluster_name": first,
        "confidence": rows["confidence"].round(4),
        **(topics.rows if topics else {}),
        "broad_theme": broad,
        "second_cluster": np.where(rows["second"] >= 0, rows["second"].astype(object), None),
        "second_cluster_name": second,
        "fits_no_theme": rows["fits_no_theme"],
    }
    if findings.description.multi_label:
        columns["themes"] = pd.Series(map(join_names, names))
        columns |= {THEME_COLUMN + findings.name(n): has.astype(int) for n, has in findings.assigned.items()}
    if not (own := column_named(table.frame, YOUR_THEME)):
        columns[YOUR_THEME] = np.full(len(rows), None)
    totals = rows["cluster"].map(clusters["size"]).fillna(0).astype(int)
    fields = zip(
        map(digest, table.texts),
        rows["cluster"],
        totals,
        map(names_digest, broad, second),
        names,
        strict=True,
    )
    columns[KEY] = pd.Series([str(RowKey(EXPORT, *row)) for row in fields])

    beside, is_labelled = cells_under(table.frame, own), findings.description.is_labelled
    typed = [(one.row - 2, one.cell) for one in typed_in(table, "the table").cells]
    if lost := {row: cell for row, cell in typed if cell != beside[row] and not is_labelled[row]}:
        warn(
            f"What was typed over the earlier results, and is no label of the model's, is kept in {TYPED!r}."
        )
    if lost or TYPED in earlier_columns(table.frame):
        columns[TYPED] = pd.Series(lost, rows.index, object)
    return {name: np.asarray(values) for name, values in columns.items()}


def question_sheet(findings: Findings) -> pd.DataFrame:
    asked, names = findings.questions, row_names(findings)
    guesses, scores = [names[row] for row in asked["row"]], findings.description.scores[asked["row"]]
    rest = pd.DataFrame(scores, columns=findings.assigned.columns).mask(
        findings.assigned.values[asked["row"]], 0
    )
    others = rest.idxmax(axis=1).map(findings.name).where(rest.any(axis=1), "").tolist()
    fields = zip(asked["text"], asked["cluster"], others, guesses, strict=True)
    keys = [
        str(RowKey(QUESTION, digest(text), n, 0, names_digest(other), guess))
        for text, n, other, guess in fields
    ]
    columns = {YOUR_THEME: "", "best_guess": list(map(join_names, guesses)), "next_best": others, KEY: keys}
    return pd.DataFrame({"row": asked["row"] + 2, "text": asked["text"], **columns})


def counts_table(findings: Findings, breakdowns: Sequence[Breakdown]) -> pd.DataFrame:
    clusters, rows = findings.clusters, findings.rows

    def tally(ids: pd.Series) -> pd.Series:
        return ids.value_counts().reindex(clusters.index, fill_value=0)

    columns = {
        "cluster_name": clusters["name"],
        "broad_theme": clusters["parent_name"],
        "texts": clusters["size"],
        **clusters[["share", "low", "high", "precision", "recall"]].dropna(axis=1, how="all").round(4),
        "as_second_theme": tally(rows["second"]),
        "fit_no_theme": tally(rows["cluster"][rows["fits_no_theme"]]),
    }
    if findings.previous_sizes is not None:
        columns["previous_texts"] = findings.previous_sizes.reindex(clusters.index, fill_value=0)
    for breakdown in breakdowns:
        columns |= {f"{breakdown.column}: {group}": counts for group, counts in breakdown.counts.items()}
    counts = pd.DataFrame(columns, clusters.index).rename_axis("cluster").reset_index().astype(object)
    for name, responds in ((NO_THEME, True), (NO_ANSWER, False)):
        if n_rows := int(((rows["cluster"] < 0) & (rows["is_response"] == responds)).sum()):
            counts.loc[len(counts), ["cluster", "cluster_name", "texts"]] = -1, name, n_rows
    return counts
