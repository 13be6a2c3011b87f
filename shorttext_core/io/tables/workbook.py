"""One sheet of a workbook, as rows of values."""

import zipfile
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from ..._inputs import warn
from ..._options import option
from . import limits
from .columns import is_blank, listed, matching, name_key
from .limits import UnreadableError
from .stored_cells import stored_cells

_NOTE_LINES = 10


def _top_rows(book: CalamineWorkbook, title: str) -> list[list[Any]]:
    rows = book.get_sheet_by_name(title).to_python(nrows=10 * limits.HEADER_ROWS)
    return [cells for row in rows if (cells := [value for value in row if not is_blank(value)])]


def _choose_sheet(book: CalamineWorkbook, sheet: object, wanted: Sequence[str]) -> str:
    shown = {s.name: s.visible for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet}
    titles = list(shown)
    if sheet is not None:
        if not (found := matching(titles, sheet)):
            raise UnreadableError(f"it has no sheet named {str(sheet)!r}. Its sheets are {listed(titles)}.")
        return titles[found[0]]
    visible = [title for title in titles if shown[title] == SheetVisibleEnum.Visible]
    # A sheet of counts only sums up the rows of another.
    visible = [title for title in visible if not title.endswith(" counts")] or visible
    rows = {title: top for title in visible if (top := _top_rows(book, title))}
    keys = set(map(name_key, wanted))
    named = [title for title in rows if keys & set(map(name_key, chain(*rows[title])))]
    # A few lines in one column are a "Read me".
    tables = [title for title in rows if len(rows[title]) > _NOTE_LINES or max(map(len, rows[title])) > 1]
    title, *rivals = named or tables or list(rows) or titles[:1]
    if rivals:
        raise UnreadableError(f"it has several sheets. Set {option('sheet')} to one of {listed(rows)}.")
    if others := [other for other in rows if other != title]:
        warn(
            f"Only the sheet {title!r} was read, not {listed(others)}. To choose another, set {option('sheet')}."
        )
    return title


def _value(cell: Any) -> Any:
    return int(cell) if isinstance(cell, float) and cell.is_integer() else None if cell == "" else cell


def read_workbook(path: Path, sheet: object, wanted: Sequence[str]) -> tuple[str, list[list[Any]]]:
    """The title and the rows of the sheet asked for, or of the only one that can be meant."""
    try:
        parts = zipfile.ZipFile(path).infolist() if zipfile.is_zipfile(path) else []
        limits.check_unpacked_size(sum(part.file_size for part in parts))
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            title = _choose_sheet(book, sheet, wanted)
            cells = book.get_sheet_by_name(title)
        limits.check_shape(cells.height - limits.HEADER_ROWS, cells.width)
        rows = [list(map(_value, row)) for row in cells.to_python(skip_empty_area=False)]
        if any(part.filename == "xl/workbook.xml" for part in parts):
            for row, column, value in stored_cells(path, title):
                rows += [[] for _ in range(row + 1 - len(rows))]
                rows[row] += [None] * (column + 1 - len(rows[row]))
                rows[row][column] = value
    except PasswordError as error:
        raise UnreadableError("it has a password. Save it again with none.") from error
    except (CalamineError, zipfile.BadZipFile, SyntaxError, LookupError, OSError) as error:
        message = (
            f"it is damaged or is not an Excel workbook ({error}). Open it, and save it as .xlsx or .csv."
        )
        raise UnreadableError(message) from error
    # A workbook stores a repeated text once, so its archive's size does not bound the table's.
    limits.check_unpacked_size(sum(len(value) for row in rows for value in row if isinstance(value, str)))
    return title, rows
