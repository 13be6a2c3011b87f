"""From a model and a table to the folder that a user takes away."""

import copy
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._checks import check_integer
from .._inputs import TextWarning, as_texts, warn
from ..cotc import COTC
from ..io.tables import TextTable
from ..themes import audit
from ..themes.model import ThemeModel
from . import masking
from .answers import check_no_label_is_lost, read_sheet, typed_in
from .audit_sheet import N_AUDITED, audit_sheet
from .codebook import read_codebook
from .codebook_sheet import codebook_sheet, is_as_written
from .comparisons import breakdowns_of, columns_of
from .export import AnyPath, Outputs, Saveable
from .findings import Findings, check_has_responses, examine
from .label_cells import NO_THEME, YOUR_THEME, ThemeNames, join_names
from .page import render_report
from .result_tables import counts_table, new_columns, question_sheet, row_names
from .row_keys import cells_under, column_named, keys_in
from .topics import Topics
from .wording import some

N_QUESTIONS = 40
_NAMES_ALONE = (
    "No row is labelled yet. Until some are, the themes that the model knows only by name get similar shares, "
    "however common they are. Label the questions before you compare them."
)

Audited = Mapping[int, Sequence[str] | None]
Model = ThemeModel | COTC


def theme_model_of(model: Model) -> ThemeModel:
    return model if isinstance(model, ThemeModel) else model.theme_model_


def is_masked(model: Model) -> bool:
    """Whether it was fitted on masked texts. A model from before that was recorded shows it in its texts."""
    marks = (masking.EMAIL, masking.NUMBER)
    return theme_model_of(model).masked_ or any(mark in text for text in model.held_texts() for mark in marks)


def _holds_own_work(path: Path) -> bool:
    """Whether an audit or a codebook in the output folder is other than as a run wrote it."""
    with suppress(ValueError), warnings.catch_warnings(action="ignore", category=TextWarning):
        if path.stem == "codebook":
            return not is_as_written(read_codebook(path))
        frame = read_sheet(path, ["text"]).frame
        return not all(keys_in(frame, path.name)) or any(cells_under(frame, column_named(frame, YOUR_THEME)))
    return True


def open_outputs(
    folder: AnyPath,
    table: TextTable,
    n_questions: int,
    inputs: Sequence[Path | None] = (),
    *,
    has_topics: bool = False,
    verbatim: bool = False,
) -> Outputs:
    def is_read(path: Path) -> bool:
        return any(one and one.exists() and one.samefile(path) for one in inputs)

    own = Path(folder).expanduser()
    sheets = [own / f"{name}.{kind}" for name in ("audit", "codebook") for kind in ("csv", "xlsx")]
    spared = [path.name for path in sheets if path.is_file() and (is_read(path) or _holds_own_work(path))]
    spared += ["model"] * ((own / "model").exists() and is_read(own / "model"))
    tables = ["questions"] * bool(n_questions) + ["audit", "codebook"] + ["counts"] * (not table.sheet)
    models = ["model"] + ["topic_model"] * has_topics
    return Outputs(folder, table, inputs, tables=tables, models=models, spared=spared, verbatim=verbatim)


def _turned_to(model: Model, texts: Sequence[str], embeddings: ArrayLike | None) -> Model:
    """A copy that compares these texts with its last. A COTC that already does keeps its decoder's keywords."""
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        turned = copy.copy(model).update(texts, embeddings=embeddings)
    if isinstance(model, COTC) and isinstance(turned, COTC) and np.array_equal(model.labels_, turned.labels_):
        return model if model.previous_sizes_ == turned.previous_sizes_ else turned
    return turned


def find(
    model: Model,
    texts: Sequence[str],
    audited: Audited,
    embeddings: ArrayLike | None = None,
    **options: Any,
) -> Findings:
    """What the model says of ``texts``, checked against an audit. ``options`` are those of ``examine``."""
    # The report itself shows what was set aside.
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        description = model.describe(texts, embeddings=embeddings)
    checked = audit.check(description, audited)
    for note in checked.notes:
        warn(note)
    if unnamed := list(checked.table.index[(checked.n_true == 0) & (checked.n_predicted > 2)]):
        warn(
            f"The audit never names {some(unnamed)}, which the model gives to several of its rows. If such a theme "
            "is newer than the audit, its share is too low until you go through the sheet again."
        )
    return examine(description, texts, audit=checked, **options)


def write_outputs(
    outputs: Outputs,
    model: Model,
    findings: Findings,
    title: str,
    breakdown: Sequence[pd.Series | str],
    audited: Audited,
    *,
    n_audited: int = N_AUDITED,
    seed: int = 0,
    topics: Topics | None = None,
    masked: bool = False,
    **page: Any,
) -> list[Path]:
    """Write the report, the sheets and the models. ``page`` goes to ``render_report``."""
    table, description = outputs.table, findings.description
    breakdowns = breakdowns_of(findings, breakdown, masked=masked)
    themes = theme_model_of(model)
    is_named = len(themes.drafted_names_) < len(themes.themes_)
    if themes.multi_label and is_named and not themes.n_labels_ and not findings.audit.n_audited:
        warn(_NAMES_ALONE)
        page["caution"] = _NAMES_ALONE
    report = render_report(
        findings, table, title, breakdowns=breakdowns, topics=topics, masked=masked, **page
    )
    models: dict[str, Saveable] = {"model": model, **({"topic_model": topics.model} if topics else {})}
    if masked and any(masking.mask(text) != text for text in model.held_texts()):
        warn("The model has learned from texts that were not masked, so it is not saved with the outputs.")
        del models["model"]

    # An audit goes out again with its labels, so that it can be finished or made larger.
    kept = [row for row in audited if not description.is_labelled[row]]
    drawn = [*dict.fromkeys([*kept, *map(int, audit.audit_rows(description, n_audited, seed))])]
    cells = {row: join_names(names) for row, names in audited.items() if names is not None}
    texts = list(map(masking.mask, table.texts)) if masked else table.texts
    tables = {"questions": question_sheet(findings)} if len(findings.questions) else {}
    if drawn:
        tables["audit"] = audit_sheet(texts, drawn[: max(n_audited, len(kept))], cells)
    tables |= {"codebook": codebook_sheet(findings.clusters), "counts": counts_table(findings, breakdowns)}
    choices = [*sorted(findings.clusters["name"], key=str.casefold), NO_THEME]
    return outputs.write(new_columns(findings, table, topics), report, models, tables, choices)


def write_report(
    model: Model,
    table: TextTable | Iterable[Any],
    folder: str | os.PathLike[str],
    *,
    title: str | None = None,
    breakdown: str | Sequence[str] | None = None,
    audited: Audited | None = None,
    n_questions: int = N_QUESTIONS,
    mask: bool = False,
    verbatim: bool = False,
    embeddings: ArrayLike | None = None,
) -> list[Path]:
    """Write ``report.html``, the table with its themes, the sheets to fill in, and the model.

    The texts need not be those of the fit. The report then has their own keywords and examples, and shows
    what has changed. ``model`` itself is left as it is.

    Parameters
    ----------
    model : ThemeModel or COTC
        Fitted or loaded.
    table : TextTable or list of str
        What ``read_texts`` returns, or the texts alone.
    folder : str or path
        Made if need be. Earlier outputs in it are replaced, once all the new ones are whole.
    title : str, optional
    breakdown : str or list of str, optional
        Columns of ``table`` to count the themes by. A column of dates gives a trend. If the model is
        multi-label, the name of a theme splits the other themes by it.
    audited : dict of int to list of str, optional
        The labels of the rows that ``audit_rows`` drew. The shares then get intervals.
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
    if not isinstance(model, Model):
        raise TypeError(f"model must be a fitted COTC or ThemeModel; got a {type(model).__name__}.")
    check_is_fitted(model)
    check_integer("n_questions", n_questions, 0)
    if not isinstance(table, TextTable):
        texts = as_texts(table, "table")
        table = TextTable(texts, pd.DataFrame({"text": texts}, dtype=object), ["text"])
    mask = mask or is_masked(model)
    texts = list(map(masking.mask, table.texts)) if is_masked(model) else table.texts
    wanted = columns_of(table, breakdown, "breakdown", ThemeNames.of(theme_model_of(model)))
    check_has_responses(texts, model.cleaning_)
    outputs = open_outputs(folder, table, n_questions, verbatim=verbatim)
    model = _turned_to(model, texts, embeddings)
    findings = find(model, texts, audited or {}, embeddings, n_questions=n_questions, masked=mask)
    carried = [(one.text, one.cell) for one in typed_in(table, "the table").cells]
    names = zip(texts, map(join_names, row_names(findings)), strict=True)
    check_no_label_is_lost(outputs.folder, table.columns, [*names, *carried])
    title = "Themes in the texts" if title is None else str(title)
    return write_outputs(outputs, model, findings, title, wanted, audited or {}, masked=mask)
