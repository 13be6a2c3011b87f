"""The audit sheet: random rows go out with no guess beside them, and their labels come back to judge the model."""

from collections.abc import Mapping, Sequence

import pandas as pd

from .label_cells import YOUR_THEME
from .row_keys import AUDIT, KEY, RowKey, digest, file_digest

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
