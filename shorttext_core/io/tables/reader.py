"""A user's file of texts, in whatever form it was saved."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ..._checks import check_integer
from ..._inputs import is_non_answer
from ..._options import option
from . import limits
from .cells import as_plain, column_texts
from .chat_logs import read_chat_log
from .columns import SEPARATOR, find_column, find_text_column, is_text_name, name_key, positions_named
from .decoding import read_text
from .delimited import is_tabbed, read_delimited, read_lines
from .headers import as_table
from .json_records import read_json
from .limits import UnreadableError

_WORKBOOK, _PARQUET = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), (".parquet", ".pq")
_JSON = (".json", ".jsonl", ".ndjson", ".js")
_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", *_JSON, *_WORKBOOK, *_PARQUET)
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_TEXT_COLUMNS = "text_columns"  # the key in `attrs` by which a reader that knows them says so
_CODE_FENCE = re.compile(r"\A```\w+(?=[\r\n])(.*[\r\n])```\s*\Z", re.DOTALL)
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:')


@dataclass(frozen=True, eq=False)
class TextTable:
    """The texts of a file, and the table that they came from.

    Attributes
    ----------
    texts : list of str
        One text for each row of ``frame``, in order. An empty cell gives ``""``.
    frame : DataFrame
        The whole table, as it was read. The cells of a CSV file stay strings, so ``00123`` keeps its zeros.
    columns : list of str
        The names of the columns that the texts were taken from.
    sheet : str or None
        The sheet that was read, if the file is a workbook.
    """

    texts: list[str] = field(repr=False)
    frame: pd.DataFrame = field(repr=False)
    columns: list[str]
    sheet: str | None = None


def _read_frame(
    path: Path, wanted: Sequence[str], sheet: object, header_row: int | str, encoding: str | None
) -> tuple[pd.DataFrame, str | None]:
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        signature = file.read(4)
    if suffix not in _SUFFIXES:
        raise UnreadableError(f"its name must end in one of {', '.join(_SUFFIXES)}.")
    if not signature:
        raise UnreadableError("it is empty.")
    limits.check_file_size(path.stat().st_size)

    if suffix in _WORKBOOK or signature in (_ZIP, _OLD_OFFICE):
        from .workbook import read_workbook

        title, rows = read_workbook(path, sheet, wanted)
        return as_table(rows, wanted, header_row, is_delimited=False), title
    if sheet is not None:
        raise UnreadableError(f"{option('sheet')} is {sheet!r}, but only a workbook has sheets.")
    if suffix in _PARQUET:
        from .parquet import read_parquet

        return read_parquet(path), None
    text = read_text(path, encoding)
    if suffix != ".txt" and (copied_from_a_chat := _CODE_FENCE.match(text)):
        text = copied_from_a_chat[1]
    if suffix in _JSON or (header_row == "auto" and _JSON_START.match(text)):
        return read_json(text, wanted, is_lines=suffix in (".jsonl", ".ndjson")), None
    if suffix != ".txt":
        return _read_separated(text, wanted, header_row), None
    return _read_plain_text(text, wanted, header_row), None


def _read_separated(text: str, wanted: Sequence[str], header_row: int | str) -> pd.DataFrame:
    rows, separator = read_delimited(text, wanted)
    frame = as_table(rows, wanted, header_row, is_delimited=True)
    frame.attrs[SEPARATOR] = separator
    return frame


def _read_plain_text(text: str, wanted: Sequence[str], header_row: int | str) -> pd.DataFrame:
    rows, is_table = read_lines(text), is_tabbed(text)
    if header_row == "auto":
        chat = read_chat_log(["".join(row) for row in rows], needs_senders=is_table)
        if chat is not None:
            chat.attrs[_TEXT_COLUMNS] = ["text"]
            return chat
    if is_table:
        return _read_separated(text, wanted, header_row)
    first = name_key("".join(rows[0])) if rows else ""
    if header_row == "auto":
        header_row = int(first in map(name_key, wanted) or is_text_name(first))
    if header_row == 0 and set(map(name_key, wanted)) - {"text", "column 1"}:
        # Lines have no column names, so whoever asks for one has a table under this extension.
        return _read_separated(text, wanted, "auto")
    return as_table(rows, wanted, header_row, is_delimited=True)


def _check_cell_lengths(frame: pd.DataFrame) -> None:
    for name, column in frame.items():
        for row, value in enumerate(column.tolist(), 1):
            if isinstance(value, str) and len(value) > limits.MAX_CELL_CHARACTERS:
                raise limits.long_cell_error(f"row {row:,} of column {name!r}")


def text_positions(frame: pd.DataFrame, asked: Sequence[Any]) -> list[int]:
    """The positions of the columns asked for, or else of the one that clearly holds the texts."""
    if len(asked) == 1 and isinstance(asked[0], str) and not positions_named(frame, asked[0]):
        parts = asked[0].split(",")
        if any(positions_named(frame, part) for part in parts):
            asked = [part.strip() for part in parts]
    if asked:
        return list(dict.fromkeys(find_column(frame, name) for name in asked))
    return [find_text_column(frame, as_plain)]


def _joined(parts: Sequence[str]) -> str:
    """One text from several cells, as sentences. An "n/a" beside a real response is left out."""
    answers = list(dict.fromkeys(part for part in parts if not is_non_answer(part)))
    if not answers:
        return next(filter(None, parts), "")
    return " ".join([*(part + "." * part[-1].isalnum() for part in answers[:-1]), answers[-1]])


def read_texts(
    path: str | os.PathLike[str],
    column: str | int | Sequence[str | int] | None = None,
    *,
    sheet: str | None = None,
    header_row: int | str = "auto",
    encoding: str | None = None,
) -> TextTable:
    """Read a file of texts, one for each row.

    Parameters
    ----------
    path : str or path
        A CSV, TSV, TXT, JSON, JSONL or Parquet file, or a workbook (XLSX, XLS, ODS).
    column : str or list of str, optional
        The name of the text column, in any case. If you give several names, as a list or separated by commas,
        their cells are joined row by row. The default is the one column that clearly holds texts.
    sheet : str, optional
        The name of a workbook's sheet. It is needed only if several sheets could hold the texts.
    header_row : int or "auto"
        The row that names the columns, counted from 1 as in a spreadsheet. Pass 0 if there is none.
    encoding : str, optional
        The encoding of a text file, such as ``"cp1251"``. By default it is detected.

    Returns
    -------
    TextTable
        Its ``texts`` has one text for each row, and its ``frame`` is the whole table.

    Raises
    ------
    ValueError
        If the file is damaged, over a limit or ambiguous. The message names the cause and the choices.

    Warns
    -----
    TextWarning
        If something had to be guessed or left out, such as a title above the header.
    """
    return read_table(path, column, text_positions, sheet=sheet, header_row=header_row, encoding=encoding)


def read_table(
    path: str | os.PathLike[str],
    column: Any,
    choose: Callable[[pd.DataFrame, Sequence[Any]], list[int]],
    *,
    sheet: str | None = None,
    header_row: int | str = "auto",
    encoding: str | None = None,
) -> TextTable:
    """``read_texts`` for a caller who knows more: ``choose`` takes the place of ``text_positions``."""
    check_integer("header_row", header_row, 0, also=("auto",))
    file = Path(path).expanduser()
    if file.is_dir():
        raise IsADirectoryError(f"{file} is a folder. Pass one file of texts.")
    if not file.exists():
        raise FileNotFoundError(f"There is no file {file.absolute()}.")
    asked = [] if column is None else list(column) if isinstance(column, list | tuple) else [column]
    wanted = [part for name in asked for part in {str(name), *str(name).split(",")} if part.strip()]
    try:
        frame, title = _read_frame(file, wanted, sheet, header_row, encoding)
        if frame.empty:
            raise UnreadableError("it has a header and no rows." if len(frame.columns) else "it is empty.")
        _check_cell_lengths(frame)
        positions = choose(frame, asked or frame.attrs.pop(_TEXT_COLUMNS, []))
        parts = [column_texts(frame.iloc[:, position]) for position in positions]
    except UnreadableError as error:
        raise ValueError(f"Cannot read {file.name}: {error}") from None
    texts = parts[0] if len(parts) == 1 else [_joined(row) for row in zip(*parts, strict=True)]
    names = [frame.columns[position] or f"column {position + 1}" for position in positions]
    return TextTable(texts if parts else [""] * len(frame), frame, names, title)
