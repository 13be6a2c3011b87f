"""CSV, TSV and plain text, as rows of strings."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from ..._inputs import warn
from . import limits
from .columns import names_a_column
from .limits import UnreadableError

_SEPARATORS = ("\t", ";", ",", "|")
_SAMPLE_ROWS = 500
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[;,\t]*(?=[\r\n])', re.IGNORECASE)
# Not str.splitlines, which also breaks at characters that occur inside texts.
_LINE = re.compile(r"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+")
_NO_SEPARATOR = "\ud800"  # no decoded file holds half of a surrogate pair


class _QuotingError(UnreadableError):
    pass


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(text))


@contextmanager
def _long_cells_allowed() -> Iterator[None]:
    previous = csv.field_size_limit(limits.MAX_CELL_CHARACTERS)
    try:
        yield
    finally:
        csv.field_size_limit(previous)


def _sample(text: str, separator: str) -> list[list[str]]:
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True)
    rows = []
    try:
        for row in islice((row for row in reader if row and row != [""]), _SAMPLE_ROWS):
            rows.append(row)
    except csv.Error:
        pass  # the rows so far are enough to judge by, and the full read names the line
    return rows


def _table_score(text: str, separator: str, wanted: Sequence[str]) -> float:
    """How well ``separator`` cuts the text into a table: 0 if it does not, or is only punctuation."""
    rows = _sample(text, separator)
    cut = [index for index, row in enumerate(rows) if len(row) > 1]
    if not cut:
        return 0
    width, count = Counter(len(rows[index]) for index in cut).most_common(1)[0]
    evenness = count / (len(rows) - cut[0])
    score = evenness + (len(rows[cut[0]]) == width) / 10
    if evenness > 0.5 and any(names_a_column(rows[index], wanted) for index in cut[:10]):
        return 1 + score
    start = text[:100_000]
    is_spaced = separator != "\t" and start.count(separator + " ") >= 0.8 * start.count(separator)
    if cut[0] == 0:
        is_table = len(cut) >= len(rows) / 2 and (evenness == 1 or not is_spaced)
    else:  # the first line is a title above a table, or else the header of a single column
        is_even = evenness >= 0.8 and count >= max(2, len(rows) / 2)
        is_table = is_even and not is_spaced and not names_a_column(rows[0], wanted)
    return score if is_table else 0


def _is_padded(text: str, separator: str) -> bool:
    """Whether the header has a space after each separator, which then belongs to no cell."""
    line = next((line for line in islice(_lines(text), limits.HEADER_ROWS) if separator in line), "")
    return 0 < line.count(separator) == line.count(separator + " ")


def _parse(text: str, separator: str, **dialect: Any) -> Iterator[list[str]]:
    reader = csv.reader(_lines(text), delimiter=separator, strict=True, **dialect)
    start = 1
    try:
        for row in reader:
            yield row
            start = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error) and reader.line_num == start:
            raise limits.long_cell_error(f"line {start:,}") from error
        raise _QuotingError(
            f"a quotation mark on line {start:,} opens a cell that does not end properly, or only past the "
            f"limit of {limits.MAX_CELL_CHARACTERS:,} characters. Put the whole text in quotation marks "
            "and double those inside it, or save the file again from a spreadsheet."
        ) from error


def _rows(text: str, separator: str, **dialect: Any) -> list[list[str]]:
    n_lines = max(text.count("\n"), text.count("\r"))
    if n_lines > limits.MAX_ROWS or text.count(separator) > limits.MAX_CELLS:
        n_cells = 0
        for n_rows, row in enumerate(filter(None, _parse(text, separator, **dialect)), -limits.HEADER_ROWS):
            limits.check_shape(n_rows)
            limits.check_cells(n_cells := n_cells + len(row))
        limits.check_cells(n_lines)
    return list(_parse(text, separator, **dialect))


def _tab_rows(text: str) -> list[list[str]]:
    """Many programs write tabs with no quoting, so that a quotation mark is only a character."""
    tabs_per_line = Counter(line.count("\t") for line in _lines(text) if line.strip("\r\n"))
    if len(tabs_per_line) > 1:
        return _rows(text, "\t")
    try:
        rows = _rows(text, "\t")
        if sum(map(bool, rows)) == tabs_per_line.total():
            return rows
    except _QuotingError:
        pass
    return _rows(text, "\t", quoting=csv.QUOTE_NONE)


def _one_column(text: str) -> list[list[str]]:
    try:
        return _rows(text, _NO_SEPARATOR)
    except _QuotingError:  # typed by hand: "Fast" delivery, they said
        message = "The quotation marks do not follow the rules of CSV, so each line was read as one text."
        warn(message)
        return _rows(text, _NO_SEPARATOR, quoting=csv.QUOTE_NONE)


def read_delimited(text: str, wanted: Sequence[str]) -> tuple[list[list[str]], str]:
    """The rows of a CSV or TSV file, and its separator. ``wanted`` are column names, which help to tell it."""
    with _long_cells_allowed():
        if hint := _EXCEL_HINT.match(text):
            text, separator = text[hint.end() :], hint[1]
        else:
            scores = {separator: _table_score(text, separator, wanted) for separator in _SEPARATORS}
            separator = max(scores, key=scores.__getitem__)
            if not scores[separator]:
                return _one_column(text), ""
        if separator == "\t":
            return _tab_rows(text), separator
        return _rows(text, separator, skipinitialspace=_is_padded(text, separator)), separator


def is_tabbed(text: str) -> bool:
    """Whether a .txt file is a table, as Excel's "Unicode Text" is."""
    with _long_cells_allowed():
        rows = _sample(text, "\t")
    return len(rows) > 1 and sum(any(row[1:]) and any(row[:-1]) for row in rows) >= 0.6 * len(rows)


def read_lines(text: str) -> list[list[str]]:
    """One row for each line, with quotation marks and commas left as they are."""
    with _long_cells_allowed():
        return _rows(text, _NO_SEPARATOR, quoting=csv.QUOTE_NONE)
