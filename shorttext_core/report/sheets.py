"""A table as a CSV file or a workbook in which every text stays a text."""

import datetime
import io
import math
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd

from .._inputs import warn
from ..io.tables.cells import formula_safe
from ..io.tables.columns import cell_text, is_blank
from .label_cells import YOUR_THEME
from .row_keys import column_named

# What XML cannot hold, and what would be mistaken for Excel's own escape of it.
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ESCAPED_RETURN = re.compile(b"(?<!_x005F)_x000D_")
_NOT_IN_TITLES = re.compile(r"[][\\/*?:]")
_EXACT_IN_EXCEL = 10**15
_FIRST_EXACT_DAY = (1900, 3, 1)  # Excel has no earlier year, and a 29 February in this one
_CELL_UNITS = 32_767  # of UTF-16, in which an emoji takes two
# Any separator, since a spreadsheet may part cells at another than ours, and run what follows.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
CHOICES_SHEET = "Theme list"


def _rows(frame: pd.DataFrame) -> Iterator[Sequence[Any]]:
    yield list(frame.columns)
    yield from zip(*(column.tolist() for _, column in frame.items()), strict=True)


def write_csv(
    frame: pd.DataFrame, path: Path, *, verbatim: bool = False, separator: str = ",", decimal: str = "."
) -> None:
    def cell(value: Any) -> str:
        text = cell_text(value) if verbatim else formula_safe(cell_text(value))
        if isinstance(value, float):
            return text.replace(".", decimal)
        return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text

    # Without a byte-order mark, Excel does not take the file for UTF-8.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        file.writelines((separator.join(map(cell, row)) or '""') + "\r\n" for row in _rows(frame))


def _keeps_its_type(value: Any) -> bool:
    if isinstance(value, float | Decimal):
        return math.isfinite(value)
    if isinstance(value, int):
        return abs(value) < _EXACT_IN_EXCEL
    if isinstance(value, datetime.date) and (value.year, value.month, value.day) < _FIRST_EXACT_DAY:
        return False
    is_time = isinstance(value, datetime.date | datetime.time | datetime.timedelta)
    return is_time and getattr(value, "tzinfo", None) is None


def _add_sheet(book: Any, frame: pd.DataFrame, title: str) -> Any:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    sheet = book.create_sheet(_NOT_IN_TITLES.sub(" ", title)[:31])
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
        if len(units := (text := cell_text(value)).encode("utf-16-le", "replace")) > 2 * _CELL_UNITS:
            warn(
                f"A workbook's cell holds {_CELL_UNITS:,} characters. Longer texts are whole only in the CSV."
            )
            text = units[: 2 * _CELL_UNITS].decode("utf-16-le", "ignore")
        result = WriteOnlyCell(sheet)
        # Not through `value`, which would cut the text at a length that counts the escapes too.
        result._value = _NEEDS_ESCAPE.sub(lambda m: f"_x{ord(m[0]):04X}_", text)
        result.data_type = "s"
        if is_header:
            result.font = Font(bold=True)
        return result

    for index, row in enumerate(_rows(frame)):
        sheet.append([cell(value, index == 0) for value in row])
    return sheet


def _offer_choices(sheet: Any, frame: pd.DataFrame, n_choices: int) -> None:
    """A drop-down under ``your_theme``, which still takes a new name or several."""
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    if len(frame) and (head := column_named(frame, YOUR_THEME)):
        letter = get_column_letter(list(frame.columns).index(head) + 1)
        source, cells = f"'{CHOICES_SHEET}'!$A$2:$A${n_choices + 1}", f"{letter}2:{letter}{len(frame) + 1}"
        choice = DataValidation("list", source, allow_blank=True, showErrorMessage=False, sqref=cells)
        sheet.data_validations.append(choice)


def write_workbook(sheets: Mapping[str, pd.DataFrame], path: Path, choices: Sequence[str] = ()) -> None:
    """Numbers and dates keep their types, and every text is a string cell, which no spreadsheet runs."""
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    for title, frame in sheets.items():
        sheet = _add_sheet(book, frame, title)
        if choices:
            _offer_choices(sheet, frame, len(choices))
    if choices:  # on a sheet, since a list in the rule itself can hold no comma and only 255 characters
        _add_sheet(book, pd.DataFrame({"theme": choices}), CHOICES_SHEET).sheet_state = "hidden"
    book.save(saved := io.BytesIO())
    # Not every program knows Excel's escapes. All know XML's, which openpyxl cannot be made to write.
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            target.writestr(name, _ESCAPED_RETURN.sub(b"&#13;", source.read(name)))
