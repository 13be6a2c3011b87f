"""The codebook as a sheet that goes out and comes back, and the edits to a model that it asks for."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from .._inputs import warn
from .._options import option
from ..io.tables.cells import tidy
from ..themes.names import theme_key
from .codebook import Entry
from .label_cells import NONE_OF_THEM, ThemeNames, could_be
from .row_keys import CODEBOOK, KEY, RowKey
from .wording import some

if TYPE_CHECKING:
    from ..themes.model import ThemeModel


def codebook_sheet(themes: pd.DataFrame) -> pd.DataFrame:
    """``themes`` is indexed by id. Each key has a bit for every id, which tells the rows that were deleted."""
    ids, cells = f"{sum(1 << int(n) for n in themes.index):x}", themes[["name", "description", "parent_name"]]
    keys = [RowKey(CODEBOOK, "", n, len(themes), ids, [*map(tidy, row)]) for n, *row in cells.itertuples()]
    sheet = cells.set_axis(["theme", "description", "broad_theme"], axis=1)
    sheet = sheet.assign(id=themes.index, texts=themes["size"], keywords=themes["keywords"].map(", ".join))
    return sheet.assign(**{KEY: list(map(str, keys))})


def restored(entries: Sequence[Entry]) -> list[Entry]:
    """Without the rows that drop a theme, and with the letters that a code page has lost since they went out."""
    originals = [cell for one in entries if one.key for cell in one.key.cells]

    def whole(cell: str, key: RowKey | None) -> str:
        others = (
            one for one in (*(key.cells if key else ()), *originals) if theme_key(one) != theme_key(cell)
        )
        return cell if cell in originals else next((one for one in others if could_be(cell, one)), cell)

    kept = [one for one in entries if theme_key(one.name) not in NONE_OF_THEM]
    return [
        Entry(whole(name, key), whole(says, key), whole(broad, key), key) for name, says, broad, key in kept
    ]


def is_as_written(entries: Sequence[Entry]) -> bool:
    return all(
        one.key and list(one[:3]) == one.key.cells and one.key.total == len(entries) for one in entries
    )


def rename(model: "ThemeModel", names: Mapping[str, str]) -> None:
    """Give themes, known by name or id, new names. Those that then share one merge, and "(no theme)" drops one."""
    themes, groups = ThemeNames.of(model), defaultdict[str, list[int]](list)
    if unknown := [old for old in names if themes.meant(old) is None]:
        raise ValueError(
            f"{option('rename')} names no theme with {some(unknown)}. The themes are {some(themes.current, 40)}."
        )
    wanted = {name: new for old, new in names.items() for name in themes.meant(old) or () if new != name}
    for theme, name in themes.ids.items():
        groups[theme_key(wanted.get(name, name))].append(theme)
    renamed = dict[str | int, str]()
    for key, ids in groups.items():
        olds = [themes.ids[theme] for theme in ids]
        if key in NONE_OF_THEM:
            warn(f"Dropped {some(olds)}.")
            for theme in ids:
                model.drop_theme(theme)
        elif new := next(filter(None, map(wanted.get, olds)), None):
            warn(f"{'Merged' if ids[1:] else 'Renamed'} {some(olds)} as {new!r}.")
            if ids[1:]:
                model.merge_themes(ids)
            renamed[min(ids)] = new
    if renamed:
        model.rename_themes(renamed)


def apply_codebook(model: "ThemeModel", entries: Sequence[Entry]) -> bool:
    """Add what the model lacks, and follow what was changed in a codebook sheet. Returns whether anything was.

    A cell that is as it went out changes nothing, so an older sheet undoes no later edit.
    """
    themes, rows = ThemeNames.of(model), list[Entry]()
    names, listed = dict[str, str](), dict[int, list[str] | None]()
    # Of a row and its copy, the one that keeps the name is the old theme.
    for one in sorted(entries, key=lambda one: not one.key or one.name != one.key.cells[0]):
        if not one.key or one.key.number in listed:
            rows.append(one._replace(key=None))
            continue
        old, today = one.key.cells[0], themes.ids.get(one.key.number)
        meant = listed[one.key.number] = [one.name] if one.name == today else themes.meant(old)
        if meant is None or (today and meant != [today]):
            raise ValueError(
                f"The codebook came from another model, in which {old!r} had the id {one.key.number}. Edit the one "
                f"beside this model; or leave {option('model_path')} out, to fit anew."
            )
        names |= {name: one.name for name in meant if one.name != old}
        rows += [one._replace(name=name) if one.name == old else one for name in meant]
    if len(names) > 2 and set(names) == set(names.values()):
        raise ValueError(
            f"The codebook's names were sorted without the column {KEY}. Undo that, and sort whole rows."
        )
    exported = next((int(one.key.check, 16) for one in entries if one.key), 0)
    deleted = [name for n, name in themes.ids.items() if exported >> n & 1 and [name] not in listed.values()]
    rename(model, dict.fromkeys(deleted, "(no theme)") | names)

    regroups = any(one.broad_theme != (one.key.cells[2] if one.key else "") for one in rows)
    described = [one for one in rows if one.description != (one.key.cells[1] if one.key else "")]
    for one in rows:
        if not (theme := ThemeNames.of(model).today(one.name)):
            warn(f"New theme: {one.name!r}.")
            model.add_theme(theme := one.name, one.description)
        elif one in described:
            model.edit_theme(theme, description=one.description)
        if regroups:
            model.edit_theme(theme, broad_theme=one.broad_theme)
    return bool(regroups or any(one.key for one in described) or model.themes_ != themes.current)
