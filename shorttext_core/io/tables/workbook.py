"""One sheet of an Excel workbook, as rows of values."""

import datetime
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.styles.numbers import is_datetime
from openpyxl.utils.escape import unescape
from openpyxl.utils.exceptions import InvalidFileException

from ..._inputs import warn
from . import limits
from .columns import is_blank, listed, matching, name_key
from .limits import UnreadableError

_NOTE_LINES = 10
# SyntaxError is the base of the XML parsers' errors.
_DAMAGE = (zipfile.BadZipFile, zlib.error, InvalidFileException, SyntaxError, LookupError, EOFError)


@contextmanager
def _opened(path: Path, *, results: bool) -> Iterator[openpyxl.Workbook]:
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        try:
            with zipfile.ZipFile(file) as archive:
                limits.check_unpacked_size(sum(entry.file_size for entry in archive.infolist()))
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=results)) as book:
                for sheet in book.worksheets:
                    sheet.reset_dimensions()  # some programs declare too few rows
                yield book
        except UnreadableError:
            raise
        except (*_DAMAGE, OSError, ValueError, TypeError) as error:
            raise UnreadableError(
                f"it is damaged or is not an Excel workbook ({error}). Save it again as .xlsx or .csv."
            ) from error


def _top_rows(sheet: Any) -> list[list[Any]]:
    rows = islice(sheet.iter_rows(values_only=True), 10 * limits.HEADER_ROWS)
    return [cells for row in rows if (cells := [value for value in row if not is_blank(value)])]


def _choose_sheet(book: openpyxl.Workbook, sheet: object, wanted: Sequence[str]) -> str:
    titles = [sheet.title for sheet in book.worksheets]
    if sheet is not None:
        if not (found := matching(titles, sheet)):
            raise UnreadableError(f"it has no sheet named {str(sheet)!r}. Its sheets are {listed(titles)}.")
        return titles[found[0]]
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    rows = {sheet.title: top for sheet in visible if (top := _top_rows(sheet))}
    keys = set(map(name_key, wanted))
    named = [title for title in rows if keys & set(map(name_key, chain(*rows[title])))]
    # A few lines in one column are a "Read me".
    tables = [title for title in rows if len(rows[title]) > _NOTE_LINES or max(map(len, rows[title])) > 1]
    title, *rivals = named or tables or list(rows) or titles[:1]
    if rivals:
        raise UnreadableError(f"it has several sheets. Set sheet to one of {listed(rows)}.")
    if others := [other for other in rows if other != title]:
        message = f"Only the sheet {title!r} was read, not {listed(others)}. To choose another, set sheet."
        warn(message)
    return title


def _value(cell: Any) -> Any:
    """The value that a person sees: a date with no midnight after it, a code with its leading zeros."""
    value = cell.value
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date() if is_datetime(cell.number_format.lower()) == "date" else value
    if type(value) is int and value >= 0 and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return value


def read_workbook(path: Path, sheet: object, wanted: Sequence[str]) -> tuple[str, list[list[Any]]]:
    """The title and the rows of the sheet asked for, or of the only one that can be meant."""
    rows: list[list[Any]] = []
    formulas: dict[int, list[int]] = {}
    n_cells = n_characters = 0
    with _opened(path, results=False) as book:
        title = _choose_sheet(book, sheet, wanted)
        for index, cells in enumerate(book[title].iter_rows()):
            row = [_value(cell) for cell in cells]
            if positions := [position for position, cell in enumerate(cells) if cell.data_type == "f"]:
                formulas[index] = positions
            limits.check_shape(index - limits.HEADER_ROWS)
            limits.check_cells(n_cells := n_cells + len(row))
            # A workbook stores a repeated text once, so its archive's size does not bound the table's.
            n_characters += sum(len(value) for value in row if isinstance(value, str))
            limits.check_unpacked_size(n_characters)
            rows.append(row)
    if formulas:
        with _opened(path, results=True) as book:
            for index, (row, cells) in enumerate(zip(rows, book[title].iter_rows(), strict=True)):
                for position in formulas.get(index, ()):
                    # With no stored result, the "formula" is a text that a script wrote, such as "=) thanks".
                    if cells[position].value is not None or cells[position].data_type == "str":
                        row[position] = _value(cells[position])
                    elif not isinstance(row[position], str):
                        row[position] = getattr(row[position], "text", None)
    return title, rows
