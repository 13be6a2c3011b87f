"""What an earlier run added to a table that now comes back, perhaps edited in a spreadsheet."""

import re

import pandas as pd

from .cells import column_texts
from .columns import cell_text, name_key

COUNTS_SHEET = "Cluster counts"
TYPED = "typed_name"

_ID, _SHARE = r"-1|\d+", r"[01]|0?[.,]\d+(?:[eE]-\d+)?|1[.,]0+|\d[.,]?\d*[eE]-\d+|\d+(?:[.,]\d+)? ?%"
# Each group counts only if it is there whole, in this order, and with cells of these forms.
_GROUPS = ({"cluster": _ID, "cluster_name": ".*", "confidence": _SHARE}, {"topic": _ID, "topic_name": ".*"})
_FURTHER = re.compile(rf"{TYPED}|broad_theme|(?:second|cluster|fits)_\D.*|topic_\d+.*")


def _holds(column: pd.Series, form: str) -> bool:
    cells = [text for value in column.head(2000).tolist() if (text := cell_text(value).strip())]
    return sum(bool(re.fullmatch(form, cell, re.DOTALL)) for cell in cells) > len(cells) / 2


def earlier_columns(frame: pd.DataFrame) -> dict[str, str]:
    """For each column that an earlier run added, its name in ``frame``: ``cluster`` may be ``cluster_2``."""
    names = [str(name) for name in frame.columns]

    def located(group: dict[str, str], start: int) -> dict[str, int]:
        found, end = {}, len(names)
        for name, form in reversed(group.items()):
            places = [p for p in range(start, end) if re.fullmatch(rf"{name}(?:_\d+)?", names[p])]
            places = [p for p in places if names.count(names[p]) == 1 and _holds(frame.iloc[:, p], form)]
            if not places:
                return {}
            found[name] = end = places[-1]
        return found

    if not (clusters := located(_GROUPS[0], 1)):
        return {}
    last = clusters["confidence"]
    added = {name: names[p] for name, p in (clusters | located(_GROUPS[1], last)).items()}
    further = (name for name in names[last:] if _FURTHER.fullmatch(name) and names.count(name) == 1)
    return {name: name for name in further if name not in added.values()} | added


def typed_names(frame: pd.DataFrame) -> list[str]:
    """For each row, the name that was typed over its ``cluster_name``, or ``""``.

    A name counts as typed where it is not the commonest of its cluster. Where two are as common, both count.
    """
    if not (earlier := earlier_columns(frame)):
        return [""] * len(frame)
    ids, names = (column_texts(frame[earlier[name]]) for name in ("cluster", "cluster_name"))
    usual = {}
    for cluster, keys in pd.Series(map(name_key, names)).groupby(ids):
        modes = keys.mode()
        usual[cluster] = modes[0] if len(modes) == 1 and cluster else None
    kept = column_texts(frame[TYPED]) if TYPED in earlier else [""] * len(frame)
    rows = zip(ids, names, kept, strict=True)
    return [name if name and name_key(name) != usual[cluster] else before for cluster, name, before in rows]
