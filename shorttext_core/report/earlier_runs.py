"""An exported table that comes back: which of its columns a run added, and what was typed over them."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import pandas as pd

from .._inputs import warn
from .label_cells import NO_THEME, YOUR_THEME, ThemeNames, could_be, is_remark, join_names, split_names
from .masking import mask
from .row_keys import EXPORT, KEY, RowKey, cells_under, column_named, names_digest

COUNTS_SHEET = "Cluster counts"
TYPED = "typed_name"
THEME_COLUMN = "theme: "  # and the name, for its column of 0 and 1

_FIRST = ("cluster", "cluster_name", "confidence")
_LATER = re.compile(
    r"(topic(?:_name|_\d+_weight)?|broad_theme|second_cluster(?:_name)?|fits_no_theme|themes|typed_name)(?:_\d+)?"
)


def earlier_columns(frame: pd.DataFrame) -> dict[str, str]:
    """For each column that an earlier run added, its name in ``frame``: ``cluster`` may be ``cluster_2``."""
    heads = [str(head) for head in frame.columns]
    found = {name: head for name in _FIRST for head in heads if re.fullmatch(rf"{name}(?:_\d+)?", head)}
    key, is_released = column_named(frame, KEY), column_named(frame, "fits_no_theme", YOUR_THEME)
    if not (key or is_released and len(found) == len(_FIRST)):
        return {}
    for head in heads[min(map(heads.index, found.values()), default=len(heads)) :]:
        if (later := _LATER.fullmatch(head)) or head.startswith(THEME_COLUMN):
            found[later[1] if later else head] = head
    if not any(name.startswith(THEME_COLUMN) for name in found):
        found.pop("themes", None)  # then it is the user's own
    return found | ({KEY: key} if key else {})


def released_keys(frame: pd.DataFrame, themes: ThemeNames, sizes: Mapping[int, int]) -> list[RowKey | None]:
    """Keys for an export from before there were any. ``sizes`` are the model's, for the file that it last read.

    A row went out under the model's name for its id. If no row of a whole table bears that name, and they are
    not the model's rows, the table is older than the model, and they went out under their commonest name.
    If each name still has its number of rows, an id that disagrees with it is what was typed.
    """
    earlier, keys = earlier_columns(frame), {}
    ids, names = (cells_under(frame, earlier.get(name)) for name in _FIRST[:2])
    if sizes and all(names.count(name) == sizes.get(number) for number, name in themes.ids.items()):
        id_of = {name: str(number) for number, name in themes.ids.items()}
        ids = [id_of.get(name, cluster) for name, cluster in zip(names, ids, strict=True)]
    for cluster, cells in pd.Series(names).groupby(pd.Series(ids)):
        if not re.fullmatch(r"-?\d+", cluster):
            continue
        number, name = int(cluster), cells.value_counts(sort=False).idxmax()
        if own := themes.ids.get(number):
            borne = [
                cell for cell in cells.unique() if could_be(cell, mask(own)) or themes.meant(cell) == [own]
            ]
            is_current = len(cells) == sizes.get(number) or len(frame) < sum(sizes.values())
            name = borne[0] if borne else own if is_current else name
        keys[cluster] = RowKey(EXPORT, "", number, sizes.get(number, 0), "", [name])
    return list(map(keys.get, ids))


def typed_over(frame: pd.DataFrame, keys: Sequence[RowKey | None], source: str) -> list[list[str]]:
    """For each row, the labels that were typed over its results, as cells."""
    earlier = earlier_columns(frame)
    heads = [*map(earlier.get, _FIRST[:2]), earlier.get("themes") or column_named(frame, "best_guess")]
    ticks = {
        h.removeprefix(THEME_COLUMN): cells_under(frame, h) for h in earlier if h.startswith(THEME_COLUMN)
    }
    others = [
        column_named(frame, "next_best"),
        earlier.get("broad_theme"),
        earlier.get("second_cluster_name"),
    ]
    other_cells = [cells_under(frame, head) for head in others if head]
    typed, unused = [], []
    for row, (key, number, first, joined) in enumerate(
        zip(keys, *(cells_under(frame, h) for h in heads), strict=True)
    ):
        typed.append(cells := list[str]())
        if key is None or not (names := key.cells):
            continue
        if joined and not could_be(joined, join_names(names)):
            cells.append(joined)
        if first and not could_be(first, names[0]):
            cells.append("; ".join([first, *(join_names([name]) for name in names[1:])]))
        if number.removesuffix(".0") not in ("", str(key.number)):
            cells.append(
                "; ".join([NO_THEME if number == "-1" else number, *(join_names([n]) for n in names[1:])])
            )
        ticked = [
            name
            for name, column in ticks.items()
            if column[row].lower() not in ("", "0", "0.0", "false", "no")
        ]
        if (
            ticks
            and (was := [tick for tick in ticks if any(could_be(tick, name) for name in names)]) != ticked
        ):
            unlisted = [name for name in names if key.number >= 0 and not any(could_be(t, name) for t in was)]
            cells.append(join_names([*ticked, *unlisted]))
        if key.check and other_cells and key.check != names_digest(*(column[row] for column in other_cells)):
            unused.append(row + 2)
    if unused:
        columns = " or ".join(filter(None, others))
        warn(f"What was changed under {columns} in {source} is not used, first in row {unused[0]}.")
    return typed


def retyped_themes(keys: Sequence[RowKey | None], typed: Sequence[list[str]]) -> dict[str, Counter[str]]:
    """The themes that were typed over in every one of their rows, with the names that took their place."""
    totals = {key.cells[0]: key.total for key in keys if key and key.cells and key.number >= 0}
    successors: dict[str, Counter[str]] = defaultdict(Counter)
    for key, cells in zip(keys, typed, strict=True):
        if key and cells:
            now = split_names(cells[0])
            added = [
                new for new in now if not is_remark(new) and not any(could_be(new, old) for old in key.cells)
            ]
            for name in key.cells:
                if added and not any(could_be(new, name) for new in now):
                    successors[name][added[0]] += 1
    return {name: counts for name, counts in successors.items() if 1 < counts.total() == totals.get(name)}
