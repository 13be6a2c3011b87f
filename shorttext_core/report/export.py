"""The files of one run: the user's table with its new columns, the report and the saved models."""

import csv
import datetime
import math
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from decimal import Decimal
from itertools import chain, count
from pathlib import Path
from typing import Any

import pandas as pd

from .._inputs import warn
from ..io.atomic import atomic_file, atomic_folder
from ..io.models import check_replaceable
from ..io.tables import TextTable
from ..io.tables.columns import cell_text, is_blank

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_INERT = re.compile(r"\s*(?:[-+]?[$€£]?[.,]?\d[\d.,\s]*(?:[eE][-+]?\d+)?\s?[%$€£]?|[-+=@\s]*)\s*")
# What XML cannot hold, and what would be mistaken for Excel's own escape of it.
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_EXACT_IN_EXCEL = 10**15


def with_columns(frame: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """``frame`` with new columns on its right. A name that is taken gets ``_2``, or the next free number."""
    result = frame.copy(deep=False)
    for name, values in columns.items():
        free = next(n for n in chain([name], (f"{name}_{i}" for i in count(2))) if n not in result.columns)
        if free != name:
            message = f"The file already has a column {name!r}. It is kept, and the new one is {free!r}."
            warn(message)
        result[free] = values
    return result


def formula_safe(text: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run; not before a number or a lone dash."""
    return f"'{text}" if _FORMULA.match(text) and not _INERT.fullmatch(text) else text


def _rows(frame: pd.DataFrame) -> Iterator[Sequence[Any]]:
    yield list(frame.columns)
    yield from zip(*(column.tolist() for _, column in frame.items()), strict=True)


def write_csv(frame: pd.DataFrame, path: Path, *, verbatim: bool = False) -> None:
    # Without a byte-order mark, Excel does not take the file for UTF-8.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        texts = (map(cell_text, row) for row in _rows(frame))
        csv.writer(file).writerows(texts if verbatim else (map(formula_safe, row) for row in texts))


def _keeps_its_type(value: Any) -> bool:
    if isinstance(value, float | Decimal):
        return math.isfinite(value)
    if isinstance(value, int):
        return abs(value) < _EXACT_IN_EXCEL
    is_time = isinstance(value, datetime.date | datetime.time | datetime.timedelta)
    return is_time and getattr(value, "tzinfo", None) is None


def write_workbook(frame: pd.DataFrame, path: Path, title: str) -> None:
    """Numbers and dates keep their types, and every text is a string cell, which no spreadsheet runs."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(frame.shape[1])}{len(frame) + 1}"
    for position, (name, column) in enumerate(frame.head(200).items(), 1):
        longest = max(len(cell_text(value)) for value in [name, *column.tolist()])
        sheet.column_dimensions[get_column_letter(position)].width = min(60, longest + 4)

    def cell(value: Any, is_header: bool) -> Any:
        if is_blank(value) and not isinstance(value, str):
            return None
        if _keeps_its_type(value):
            return value
        text = WriteOnlyCell(sheet, _NEEDS_ESCAPE.sub(lambda m: f"_x{ord(m[0]):04X}_", cell_text(value)))
        text.data_type = "s"
        if is_header:
            text.font = Font(bold=True)
        return text

    for index, row in enumerate(_rows(frame)):
        sheet.append([cell(value, index == 0) for value in row])
    book.save(path)


def _is_within(path: Path, target: Path) -> bool:
    # samefile sees through links, and through case where the file system ignores it.
    return target.exists() and any(
        place.exists() and place.samefile(target) for place in (path.resolve(), *path.resolve().parents)
    )


class Outputs:
    """Where a run writes. Making one checks every clash, so that none comes to light after a long fit.

    A saved model that is read from ``folder/model`` is an input: it stays as it is.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        table: TextTable,
        input_path: str | os.PathLike[str] | None = None,
        model_path: str | os.PathLike[str] | None = None,
        *,
        has_topics: bool = False,
    ) -> None:
        self.folder, self._table = Path(folder).expanduser(), table
        saved = Path(model_path).expanduser() if model_path else None
        own_model = self.folder / "model"
        self._keeps_model = bool(
            saved and saved.exists() and own_model.exists() and saved.samefile(own_model)
        )
        self._files = ["clusters.csv", *["clusters.xlsx"] * bool(table.sheet), "report.html"]
        self._folders = [*["model"] * (not self._keeps_model), *["topic_model"] * has_topics]

        inputs = [Path(path).expanduser() for path in (input_path, model_path) if path]
        for target in self.paths:
            for path in inputs:
                if _is_within(path, target) or _is_within(target, path):
                    raise ValueError(
                        f"Writing {target} would change the input {path}. Choose another output_dir."
                    )
        for name in self._files:
            if (self.folder / name).is_dir():
                raise IsADirectoryError(f"{self.folder / name} is a folder. Choose another output_dir.")
        for name in self._folders:
            check_replaceable(self.folder / name)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.folder).close()
        except OSError as error:
            raise OSError(
                f"Cannot write to {self.folder} ({error.strerror}). Choose another output_dir."
            ) from None

    @property
    def paths(self) -> list[Path]:
        return [self.folder / name for name in (*self._files, *self._folders)]

    def write(
        self,
        columns: Mapping[str, Any],
        report: str,
        model: Any,
        topic_model: Any = None,
        *,
        verbatim: bool = False,
    ) -> list[Path]:
        """Write everything and return the paths. No earlier file is replaced until all are whole."""
        frame = with_columns(self._table.frame, columns)
        models = {"model": model, "topic_model": topic_model}
        saved = [name for name in self._folders if models[name] is not None]
        with ExitStack() as stack:
            drafts = {name: stack.enter_context(atomic_file(self.folder / name)) for name in self._files}
            write_csv(frame, drafts["clusters.csv"], verbatim=verbatim)
            if self._table.sheet:
                write_workbook(frame, drafts["clusters.xlsx"], self._table.sheet)
            drafts["report.html"].write_text(report, encoding="utf-8", errors="replace", newline="")
            for name in saved:
                models[name].save(stack.enter_context(atomic_folder(self.folder / name)))

        if self._keeps_model:
            message = f"{self.folder / 'model'} is this run's input, so it was left as it is."
            warn(message)
        current = {*self._files, *saved, *["model"] * self._keeps_model}
        for name in sorted({"clusters.xlsx", *models} - current):
            if (self.folder / name).exists():
                warn(f"{self.folder / name} is not from this run.")
        return [self.folder / name for name in (*self._files, *saved)]
