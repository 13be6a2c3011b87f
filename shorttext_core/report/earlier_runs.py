"""An exported table that comes back: which of its columns a run added, and what was typed over them."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import dropwhile, filterfalse

import pandas as pd

from .._inputs import warn
from .label_cells import NO_THEME, YOUR_THEME, ThemeNames, could_be, is_remark, join_names, split_names
from .masking import mask
from .row_keys import EXPORT, KEY, RowKey, cells_under, column_named, names_digest

COUNTS_SHEET = "Cluster counts"
TYPED = "typed_name"
THEME_COLUMN = "theme: "  # and the name, for its column of 0 and 1

_FIRST = ("cluster", "cluster_name", "confidence")
_MINUS_ONE = re.compile(r"[-−–]1([.,]0+)?|\(1\)|1-")
_UNTICKED = re.compile(r"|0([.,]0+)?|false|no|-", re.IGNORECASE)
_LATER = re.compile(
    r"(topic(?:_name|_\d+_weight)?|broad_theme|second_cluster(?:_name)?|fits_no_theme|themes|typed_name)(?:_\d+)?"
)


def earlier_columns(frame: pd.DataFrame) -> dict[str, str]:
    """For each column that an earlier run added, its name in ``frame``: ``cluster`` may be ``cluster_2``."""
    heads = {str(head): "_".join(str(head).lower().split()) for head in frame.columns}
    found = {name: head for name in _FIRST for head in heads if re.fullmatch(rf"{name}(_\d+)?", heads[head])}
    key, is_released = column_named(frame, KEY), column_named(frame, "fits_no_theme", YOUR_THEME)
    if not (key or is_released and len(found) == len(_FIRST)):
        return {}
    for head in dropwhile(lambda head: head not in found.values(), heads):
        if later := _LATER.fullmatch(heads[head]):
            found[later[1]] = head
        elif head.lower().startswith(THEME_COLUMN):
            found[THEME_COLUMN + head[len(THEME_COLUMN) :].strip()] = head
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
            borne = [one for one in cells.unique() if could_be(one, mask(own)) or themes.today(one) == own]
            is_current = len(cells) == sizes.get(number) or len(frame) < sum(sizes.values())
            name = borne[0] if borne else own if is_current else name
        keys[cluster] = RowKey(EXPORT, "", number, sizes.get(number, 0), "", [name])
    return list(map(keys.get, ids))


def _typed_in_row(key: RowKey, number: str, first: str, joined: str, ticks: Mapping[str, bool]) -> list[str]:
    cells, others = [], [join_names([name]) for name in key.cells[1:]]
    if joined and not could_be(joined, join_names(key.cells)):
        cells.append(joined)
    was = {tick: any(could_be(tick, name) for name in key.cells) for tick in ticks}
    if was != ticks:
        # A theme whose column was deleted stays, unless the list of themes was retyped as well.
        unlisted = [name for name in key.cells if not cells and not any(could_be(one, name) for one in ticks)]
        cells.append(join_names([*filter(ticks.get, ticks), *unlisted]))
    if first and not could_be(first, key.cells[0]):
        cells.append("; ".join([first, *others]))
    number = "-1" if _MINUS_ONE.fullmatch(number) else re.sub(r"[.,]0+$", "", number)
    if number not in ("", str(key.number)):
        cells.append("; ".join([NO_THEME if number == "-1" else number, *others]))
    return cells


def typed_over(frame: pd.DataFrame, keys: Sequence[RowKey | None], source: str) -> list[list[str]]:
    """For each row, the labels that were typed over its results, as cells."""
    earlier = earlier_columns(frame)
    heads = [*map(earlier.get, _FIRST[:2]), earlier.get("themes") or column_named(frame, "best_guess")]
    results = zip(keys, *(cells_under(frame, head) for head in heads), strict=True)
    ticks = {name: cells_under(frame, earlier[name]) for name in earlier if name.startswith(THEME_COLUMN)}
    others = [column_named(frame, "next_best"), *map(earlier.get, ("broad_theme", "second_cluster_name"))]
    other_cells = [cells_under(frame, head) for head in others if head]
    typed, unused = [], []
    for row, (key, *cells) in enumerate(results):
        ticked = {
            name.removeprefix(THEME_COLUMN): not _UNTICKED.fullmatch(ticks[name][row]) for name in ticks
        }
        typed.append(_typed_in_row(key, cells[0], cells[1], cells[2], ticked) if key and key.cells else [])
        if (
            key
            and key.check
            and other_cells
            and key.check != names_digest(*(one[row] for one in other_cells))
        ):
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
            added = [new for new in now if not any(could_be(new, old) for old in key.cells)]
            gone = [old for old in key.cells if not any(could_be(new, old) for new in now)]
            for old, new in zip(gone, filterfalse(is_remark, added), strict=False):
                successors[old][new] += 1
    return {name: counts for name, counts in successors.items() if 1 < counts.total() == totals.get(name)}
