"""From the rows of a sheet or a CSV file to a table: where the header is, and whether there is one."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import pandas as pd

from ..._inputs import warn
from ..._options import option
from . import limits
from .columns import HEADERS, cell_text, count_words, is_blank, is_value, listed, names_a_column
from .limits import UnreadableError
from .surveys import column_names, count_header_rows, is_sparse_second_header, lacks_an_id

Row = list[Any]

_SAMPLE_ROWS = 200
_SENTENCE_WORDS = 4
_YEAR = re.compile(r"(?:19|20)\d\d")


def _filled(row: Row) -> set[int]:
    return {position for position, value in enumerate(row) if not is_blank(value)}


def _first_table_row(rows: Sequence[Row], wanted: Sequence[str]) -> int:
    """The index of the first row that is not a title, a line of export details or a row of group names."""
    filled = [_filled(row) for row in rows[:_SAMPLE_ROWS]]
    uses = Counter(position for positions in filled for position in positions)
    used = {position for position, count in uses.items() if count >= max(uses.values()) / 5}
    top = [index for index in range(min(len(filled), limits.HEADER_ROWS)) if filled[index]]
    if not top:
        return next(index for index, row in enumerate(rows) if _filled(row))

    def spans_table(index: int) -> bool:
        if len(filled[index]) == 1 and str(rows[index][0]).startswith("# "):
            return False
        unnamed_index = {0} if 1 in filled[index] else set()  # as pandas writes it
        return len((filled[index] | unnamed_index) & used) > len(used) / 2

    def is_labels(index: int) -> bool:
        return not any(is_value(rows[index][position]) for position in filled[index])

    first = next(filter(spans_table, top), top[0])
    is_named = names_a_column(rows[first], wanted)
    # Details such as "Exported, 5 May" can span a narrow table. Then a better header follows them closely.
    for index in (index for index in top if first < index <= first + 10 and is_labels(index)):
        above = filled[first:index]
        is_wider = len(filled[index]) > max(map(len, above))
        follows_gap = not above[-1]
        has_name = names_a_column(rows[index], wanted)
        is_second = sum(map(bool, above)) == 1
        if is_wider + follows_gap + (has_name and not is_named) >= 2:
            return index
        if has_name and is_second and (is_wider or not (is_named or is_labels(first))):
            return index
    return first


def _is_header(rows: Sequence[Row], wanted: Sequence[str]) -> bool | None:
    """Whether the first row names the columns; None where nothing in the table tells."""
    head, body = rows[0], [row for row in rows[1:_SAMPLE_ROWS] if row != rows[0]]
    if names_a_column(head, wanted) or (is_blank(head[0]) and len(_filled(head)) == len(head) - 1 > 0):
        return True
    looks_like_data = False
    for position in _filled(head):
        below = [row[position] for row in body if position < len(row) and not is_blank(row[position])]
        if below and sum(map(is_value, below)) >= 0.9 * len(below):
            if not is_value(head[position]):
                return True
            is_year = _YEAR.fullmatch(str(head[position])) and not _YEAR.fullmatch(str(below[0]))
            looks_like_data |= not is_year
        looks_like_data |= head[position] in below
    return False if looks_like_data else None


def _guess_header(rows: Sequence[Row], wanted: Sequence[str]) -> bool:
    if (is_header := _is_header(rows, wanted)) is not None:
        if not is_header:
            _warn("The first row looks like data, so the columns were numbered.", 1)
        return is_header
    cells = [cell_text(cell).strip() for cell in rows[0] if not is_blank(cell)]
    sentences = [cell for cell in cells if count_words(cell) >= _SENTENCE_WORDS]
    if len(cells) > 1 and not sentences:
        return True
    # A survey's header is its question, above answers that are mostly not questions.
    n_asking = sum(any(cell_text(cell).endswith("?") for cell in row) for row in rows[1:_SAMPLE_ROWS])
    is_question = (
        any(cell.endswith(("?", ":")) for cell in sentences) and n_asking < len(rows[:_SAMPLE_ROWS]) / 10
    )
    if sentences and not is_question and len(cells) == 1:
        _warn(f"The first row, {listed(cells)}, was read as a text.", 1)
        return False
    _warn(f"The first row, {listed(cells)}, was read as the header.", 0)
    return True


def _warn(finding: str, header_row: int | None = None) -> None:
    warn(f"{finding} If that is wrong, set {option('header_row', header_row)}.")


def _check_widths(rows: Sequence[Row], start: int, width: int) -> None:
    """In a CSV file, a row wider or narrower than the first has a loose separator or line break."""
    short, needed = [], max(_filled(rows[start]), default=0) + 1  # a separator may end some lines only
    for number, row in enumerate(rows[start:], start + 1):
        if len(row) > width and _filled(row[width:]):
            raise UnreadableError(
                f"row {number:,} has {len(row)} cells where row {start + 1} has {width}: {listed(row)}. Put "
                f"quotation marks around a text that holds the separator, or set {option('header_row')} if row "
                f"{start + 1} is not the header. A .txt file is read as one text a line."
            )
        if len(row) < needed and _filled(row):
            short.append(number)
    if short:
        warn(
            f"Rows with fewer than {needed} cells were filled with blanks: {len(short):,}, from row "
            f"{short[0]:,} on. A line break in a text without quotation marks has this effect."
        )


def as_table(
    rows: list[Row], wanted: Sequence[str], header_row: int | str, *, is_delimited: bool
) -> pd.DataFrame:
    """Every row under the header, up to the last that holds anything. ``header_row`` 0 means no header."""
    # A line of "" is a blank text, written on purpose; bare separators are a spreadsheet's padding.
    while rows and not _filled(rows[-1]) and not (is_delimited and rows[-1] == [""]):
        rows.pop()
    if not any(map(_filled, rows)):
        raise UnreadableError("it is empty.")
    if isinstance(header_row, str):
        start = _first_table_row(rows, wanted)
        start -= start > 0 and is_sparse_second_header(rows[start - 1 : start + _SAMPLE_ROWS])
        top = rows[start : start + _SAMPLE_ROWS]
        has_header = count_header_rows(top) > 1 or _guess_header(top, wanted)
        if not has_header:  # then there is no telling a title from a sparse row, so all are kept
            start = next(index for index, row in enumerate(rows) if _filled(row))
        elif above := [cell for row in rows[:start] for cell in row if not is_blank(cell)]:
            finding = f"Row {start + 1} was read as the header, and what stands above it was left out"
            _warn(f"{finding} ({listed(above[:3])}).")
    else:
        start, has_header = max(0, header_row - 1), header_row > 0
        if has_header and (start >= len(rows) or not _filled(rows[start])):
            raise UnreadableError(f"{option('header_row')} is {header_row}, and that row is empty.")

    if is_delimited and rows[start]:
        _check_widths(rows, start, len(rows[start]))
    width = max(map(len, rows[start:]))
    n_headers = has_header and count_header_rows(rows[start : start + _SAMPLE_ROWS], header_row == "auto")
    heads, body = rows[start : start + n_headers], rows[start + n_headers :]
    if is_delimited and width > 1:
        body = [row for row in body if len(row) > 1 or _filled(row)]  # an empty line is not a record
    limits.check_shape(len(body), width)
    kept = [
        position
        for position in range(width)
        if any(position < len(row) and not is_blank(row[position]) for row in chain(heads, body))
    ]
    missing = "" if is_delimited else None
    heads = [[cell_text(row[position]) if position < len(row) else "" for position in kept] for row in heads]
    numbered = ["text"] if len(kept) == 1 else [f"column {number + 1}" for number in range(len(kept))]
    cells = [[row[position] if position < len(row) else missing for position in kept] for row in body]
    frame = pd.DataFrame(cells, columns=column_names(heads) if heads else numbered, dtype=object)
    if len(heads) > 1:
        frame.attrs[HEADERS] = heads
        warn(
            f"Rows {start + 1} to {start + len(heads)} were read as a survey's header rows, not as responses "
            f"({listed(filter(None, heads[1][-3:]))}). A column answers to its name in any of them."
            + f" If that is wrong, set {option('header_row', start + 1)}."
            * (count_header_rows(rows[start : start + _SAMPLE_ROWS], may_infer=False) == 1)
        )
    elif heads and header_row == "auto" and len(body) > 2 and lacks_an_id(rows[start : start + _SAMPLE_ROWS]):
        warn(
            f"Row {start + 2} has no id or date, but was read as a response. If it is a second header, delete it."
        )
    return frame
