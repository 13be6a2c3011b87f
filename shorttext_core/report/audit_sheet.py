"""The audit sheet: random rows go out with no guess beside them, and their labels come back to judge the model."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from .._inputs import warn
from .._options import option
from ..io.tables import TextTable
from .answers import find_rows, label_column, read_sheet
from .label_cells import YOUR_THEME, ThemeNames, Typed
from .row_keys import AUDIT, KEY, RowKey, cells_under, digest, file_digest, keys_in
from .wording import some

N_AUDITED = 150


def audit_sheet(texts: Sequence[str], rows: Sequence[int], cells: Mapping[int, str]) -> pd.DataFrame:
    """The sheet for ``rows`` of ``texts``, in the order of the draw. ``cells`` are the labels so far, by row."""
    file = file_digest(texts)
    keys = [RowKey(AUDIT, digest(texts[row]), place, len(rows), file) for place, row in enumerate(rows)]
    columns = {
        "row": [row + 2 for row in rows],
        "text": [texts[row] for row in rows],
        YOUR_THEME: [cells.get(row, "") for row in rows],
        KEY: list(map(str, keys)),
    }
    return pd.DataFrame(columns)


def read_audit(path: Path, table: TextTable) -> dict[int, Typed]:
    """For each drawn row of ``table``, in the order of the draw, its cell, which may be blank."""
    sheet = read_sheet(path, table.columns)
    keys, letters = keys_in(sheet.frame, path.name), frozenset("".join(sheet.texts))
    typed = zip(sheet.texts, cells_under(sheet.frame, label_column(sheet.frame)), keys, strict=True)
    cells = [
        Typed(text, cell, path.name, row, key, letters)
        for row, (text, cell, key) in enumerate(typed, 2)
        if key or text
    ]
    drawn = {one.key.number: one for one in cells if one.key}
    first = next(filter(None, keys), None)
    if first and first.sheet != AUDIT:
        raise ValueError(
            f"{path.name} is no random sample, so it cannot judge the model. Fill in the audit sheet."
        )
    if not first:
        warn(
            f"{path.name} has no column {KEY}. The intervals hold only if its rows were drawn at random from this file."
        )
    elif len(drawn) < len(cells):
        warn(f"Rows that were added to {path.name} were not drawn at random, and are left out.")
    if first and len(drawn) < first.total:
        warn(
            f"{first.total - len(drawn)} of the {first.total} rows were deleted from {path.name}. If they were "
            "picked out, say as hard ones, the rest are no random sample, and the intervals may miss."
        )
    cells = [drawn[place] for place in sorted(drawn)] or cells
    audited, found = dict[int, Typed](), find_rows(cells, table.texts)
    if not all(found) or (first and first.check != file_digest(table.texts)):
        raise ValueError(
            f"{path.name} was drawn from another file, or from this one before rows were changed: "
            f"{sum(map(bool, found))} of its {len(found)} texts are here. It is no random sample of this file, and "
            f"says nothing of its shares. Run without {option('audit_path')}, and fill in the new audit sheet."
        )
    for one, rows in zip(cells, found, strict=True):  # copies of a text may have been drawn more than once
        audited[next((row for row in rows if row not in audited), rows[0])] = one
    if not any(one.cell for one in cells):
        raise ValueError(
            f"{path.name} holds no labels, so it cannot check the shares. Type themes under {YOUR_THEME!r}."
        )
    return audited


def audited_labels(cells: Mapping[int, Typed], themes: ThemeNames) -> dict[int, list[str] | None]:
    """Each row's themes, or None. An audit opens no theme, since it never teaches."""
    labels = themes.read(one for one in cells.values() if one.cell)
    if lacking := sorted({name for names in labels.values() for name in names} - set(themes.current)):
        warn(
            f"The audit names {some(lacking)}, which the model lacks, so they get no share. Add them to the codebook."
        )
    known = {one: [name for name in names if name not in lacking] for one, names in labels.items()}
    return {row: known.get(one) for row, one in cells.items()}
