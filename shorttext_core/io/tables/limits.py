"""How large a user's table may be. Each limit is far above real use, and is checked early."""

from ..._inputs import MAX_TEXTS

MAX_ROWS = MAX_TEXTS
MAX_CELLS = 50_000_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_FILE_BYTES = 500_000_000
MAX_UNPACKED_BYTES = 1_000_000_000

# A title and a header are not texts, so a reader lets this many more rows through.
HEADER_ROWS = 30


class UnreadableError(ValueError):
    """What is wrong with a file. ``read_texts`` puts the file's name before it."""


def _check(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise UnreadableError(
            f"it is over the limit of {limit:,} {unit}. Keep only the columns that you need or split it; "
            "a model that was fitted on one part can assign the others."
        )


def check_file_size(n_bytes: int) -> None:
    _check(n_bytes, MAX_FILE_BYTES, "bytes")


def check_unpacked_size(n_bytes: int) -> None:
    _check(n_bytes, MAX_UNPACKED_BYTES, "bytes when unpacked")


def check_shape(n_rows: int, n_columns: int = 1) -> None:
    _check(n_rows, MAX_ROWS, "rows")
    check_cells(n_rows * n_columns)


def check_cells(n_cells: int) -> None:
    _check(n_cells, MAX_CELLS, "cells")


def long_cell_error(place: str) -> UnreadableError:
    return UnreadableError(
        f"a cell in {place} is over the limit of {MAX_CELL_CHARACTERS:,} characters. Shorten or remove it."
    )
