"""From a model and a table to the folder that a user takes away."""

import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._checks import check_integer
from .._inputs import as_texts, warn
from ..io.tables import TextTable
from ..io.tables.columns import matching
from . import masking
from .answers import YOUR_THEME, answers_in, check_no_answer_is_lost, question_sheet
from .comparisons import Breakdown, Scores, break_down, columns_of
from .export import Outputs
from .findings import NO_ANSWER, Findings, examine
from .page import render_report
from .topics import Topics

N_QUESTIONS = 40

_DIGEST = re.compile(r"(?=.*[a-f])[0-9a-f]{12,}")


def open_outputs(
    folder: str | os.PathLike[str], table: TextTable, n_questions: int, *inputs: Any, **options: Any
) -> Outputs:
    tables = ["questions"] * bool(n_questions) + ["counts"] * (not table.sheet)
    return Outputs(folder, table, *inputs, tables=tables, **options)


def _new_columns(findings: Findings, table: TextTable, topics: Topics | None) -> dict[str, Any]:
    rows, clusters = findings.rows, findings.clusters
    columns = {
        "cluster": rows["cluster"],
        "cluster_name": rows["cluster"].map(clusters["name"]).fillna(NO_ANSWER),
        "confidence": rows["confidence"].round(4),
        **(topics.rows if topics else {}),
        "broad_theme": rows["cluster"].map(clusters["parent_name"]).fillna(NO_ANSWER),
        "second_cluster": np.where(rows["second"] >= 0, rows["second"].astype(object), None),
        "second_cluster_name": rows["second"].map(clusters["name"]).fillna(""),
        "fits_no_theme": rows["fits_no_theme"],
    }
    if not matching(list(table.frame.columns), YOUR_THEME):
        columns[YOUR_THEME] = np.full(len(rows), None)
    return {name: np.asarray(values) for name, values in columns.items()}


def _counts(findings: Findings, breakdowns: Sequence[Breakdown]) -> pd.DataFrame:
    clusters, rows = findings.clusters, findings.rows

    def tally(ids: pd.Series) -> pd.Series:
        return ids.value_counts().reindex(clusters.index, fill_value=0)

    columns = {
        "cluster_name": clusters["name"],
        "broad_theme": clusters["parent_name"],
        "texts": clusters["size"],
        "share": clusters["share"].round(4),
        "as_second_theme": tally(rows["second"]),
        "fit_no_theme": tally(rows["cluster"][rows["fits_no_theme"]]),
    }
    if findings.previous_sizes is not None:
        columns["previous_texts"] = findings.previous_sizes.reindex(clusters.index, fill_value=0)
    for breakdown in breakdowns:
        columns |= {f"{breakdown.column}: {group}": counts for group, counts in breakdown.counts.items()}
    counts = pd.DataFrame(columns, clusters.index).astype(object)
    if n_aside := len(rows) - findings.n_texts:
        counts.loc[-1, ["cluster_name", "texts"]] = NO_ANSWER, n_aside
    return counts.rename_axis("cluster").reset_index()


def _strings(content: Any) -> Iterator[str]:
    if isinstance(content, dict):
        content = [
            item
            for key, value in content.items()
            if key not in ("encoder", "sha256")
            for item in (key, value)
        ]
    if isinstance(content, list):
        for item in content:
            yield from _strings(item)
    elif isinstance(content, str) and not _DIGEST.fullmatch(content):
        yield content


def _holds_what_masking_hides(model: Any) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        description = json.loads(Path(folder, "model.json").read_text(encoding="utf-8"))
    return any(masking.mask(text) != text for text in _strings(description))


def write_outputs(
    outputs: Outputs,
    model: Any,
    findings: Findings,
    table: TextTable,
    title: str,
    breakdown: Iterable[pd.Series] = (),
    *,
    scores: Scores | None = None,
    topics: Topics | None = None,
    settings: Mapping[str, object] | None = None,
    notice: str = "",
    masked: bool = False,
    check_model: bool = True,
    verbatim: bool = False,
) -> list[Path]:
    """Write the report, the tables and the models. ``check_model=False`` vouches that the model is masked."""
    breakdowns = [break_down(findings, values, masked=masked) for values in breakdown]
    report = render_report(
        findings,
        table,
        title,
        breakdowns=breakdowns,
        scores=scores,
        topics=topics,
        settings=settings,
        notice=notice,
        masked=masked,
    )
    if masked and check_model and _holds_what_masking_hides(model):
        warn("The model has learned from texts that were not masked, so it is not saved with the outputs.")
        model = None
    counts = _counts(findings, breakdowns)
    tables = {"questions": question_sheet(findings)} if len(findings.questions) else {}
    return outputs.write(
        _new_columns(findings, table, topics),
        report,
        model,
        topics and topics.model,
        verbatim=verbatim,
        counts=counts,
        tables=tables if table.sheet else tables | {"counts": counts},
    )


def write_report(
    model: Any,
    table: TextTable | Iterable[Any],
    folder: str | os.PathLike[str],
    *,
    title: str | None = None,
    breakdown: str | Sequence[str] | None = None,
    n_questions: int = N_QUESTIONS,
    mask: bool = False,
    verbatim: bool = False,
    embeddings: Any = None,
) -> list[Path]:
    """Write ``report.html``, the table with its clusters, the rows most worth answering, and the model.

    The texts need not be those of the fit. The report then has their own keywords and examples, and shows
    what has changed. ``model`` itself is left as it is.

    Parameters
    ----------
    model : COTC
        Fitted or loaded.
    table : TextTable or list of str
        What ``read_texts`` returns, or the texts alone.
    folder : str or path
        Made if need be. Earlier outputs in it are replaced, once all the new ones are whole.
    title : str, optional
    breakdown : str or list of str, optional
        Columns of ``table`` to count the themes by. A column of dates gives a trend.
    n_questions : int
        The number of rows in ``questions.csv``; 0 writes none.
    mask : bool
        Hide e-mail addresses and long numbers everywhere but in your own table. A model that holds any is
        not saved.
    verbatim : bool
        Put no apostrophe before a cell of a CSV file that a spreadsheet would run as a formula.
    embeddings : array of shape (n_texts, n_dimensions), optional
        For a model that was fitted on given embeddings.

    Returns
    -------
    list of Path
        What was written.
    """
    if not hasattr(model, "summary"):
        raise TypeError(f"model must be a fitted COTC; got a {type(model).__name__}.")
    check_is_fitted(model)
    check_integer("n_questions", n_questions, 0)
    if not isinstance(table, TextTable):
        texts = as_texts(table, "table")
        table = TextTable(texts, pd.DataFrame({"text": texts}, dtype=object), ["text"])
    columns = columns_of(table, breakdown, "breakdown")
    outputs = open_outputs(folder, table, n_questions)
    model = copy(model).update(table.texts, embeddings=embeddings)
    description = model.describe(table.texts, embeddings=embeddings)
    findings = examine(description, table.texts, n_questions=n_questions, masked=mask)
    names = map(model.cluster_names_.get, findings.rows["cluster"], [NO_ANSWER] * len(table.texts))
    carried = [(answer.text, answer.theme) for answer in answers_in(table, "").answers]
    check_no_answer_is_lost(outputs.folder, table, [*zip(table.texts, names, strict=True), *carried])
    title = "Themes in the texts" if title is None else str(title)
    return write_outputs(outputs, model, findings, table, title, columns, masked=mask, verbatim=verbatim)
