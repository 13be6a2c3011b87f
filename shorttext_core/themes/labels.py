"""What the analyst typed: a codebook of themes, and labels beside some rows (chapter 12)."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from .._inputs import DistinctTexts, as_texts, warn
from .names import near_misses, theme_key


@dataclass(frozen=True)
class Label:
    text: str  # as typed, so that the label finds its row however the text is cleaned later
    read: str
    components: tuple[int, ...]
    n_splits: int = 0  # that had been made before it
    is_drafted: bool = False  # whether the draft was made with it, as in a model of format 2


def check_name(name: Any) -> str:
    if not isinstance(name, str) or not theme_key(name):
        raise ValueError(f"A theme's name must be a non-empty string; got {name!r}.")
    return str(name)


def reading(name: str, description: str) -> str:
    """The words that an encoder should read for a theme."""
    words = " ".join(re.sub(r"[_./]|(?<=[a-z])(?=[A-Z][a-z])", " ", name).lower().split()) or name
    return f"{words}: {description}" if description else words


def read_themes(themes: Any) -> dict[str, str]:
    """Each theme's name, with its description or ``""``."""
    if themes is None:
        return {}
    # An iterator would be empty at the next fit.
    is_collection = isinstance(themes, Iterable) and not isinstance(themes, str | Iterator)
    if not is_collection or getattr(themes, "ndim", 1) != 1:
        raise ValueError(
            f"themes must be a list of names, or a dict from name to description; got {themes!r}."
        )
    descriptions = as_texts(list(themes.values()), "themes") if isinstance(themes, Mapping) else None
    described: dict[str, str] = {}
    for place, name in enumerate(map(check_name, themes)):
        if twins := [other for other in described if theme_key(other) == theme_key(name)]:
            raise ValueError(f"themes lists one name twice, as {twins[0]!r} and as {name!r}.")
        described[name] = descriptions[place] if descriptions else ""
    return described


def _names_in(value: Any, row: int, multi_label: bool) -> list[str] | None:
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        name = as_texts([value], "known")[0]
        return [name.strip()] if theme_key(name) and not (isinstance(value, Real) and value == -1) else None
    if isinstance(value, Mapping) or not all(isinstance(name, str) and theme_key(name) for name in value):
        raise TypeError(f"Row {row} of known must be a name, a list of names or None; got {value!r}.")
    names = list({theme_key(name): name.strip() for name in value}.values())
    if len(names) > 1 and not multi_label:
        raise ValueError(
            f"Row {row} of known has several themes, {names}. Keep one, or use a ThemeModel with multi_label=True."
        )
    return sorted(names) if isinstance(value, set | frozenset) else names


def read_known(known: Any, n_rows: int, multi_label: bool) -> dict[int, list[str]]:
    """The names beside each labelled row. As in scikit-learn, -1 is no label."""
    if known is None:
        return {}
    if isinstance(known, str | Mapping) or not isinstance(known, Iterable) or hasattr(known, "columns"):
        raise TypeError(f"known must list a theme's name or None for each row; got a {type(known).__name__}.")
    if len(values := list(known)) != n_rows:
        raise ValueError(f"known must hold a name or None for each of {n_rows:,} texts; got {len(values):,}.")
    found = (
        (row, _names_in(value, row, multi_label)) for row, value in enumerate(values) if value is not None
    )
    return {row: names for row, names in found if names is not None}


def match_labels(
    typed: Mapping[int, list[str]], rows: DistinctTexts, id_of: Mapping[str, int], next_id: int
) -> tuple[dict[int, frozenset[int]], list[str]]:
    """For the first labelled row of each distinct text, its themes' ids; and the new names, from ``next_id`` on."""
    names, id_of = list(id_of), {theme_key(name): theme for name, theme in id_of.items()}
    labels, first_row, opened = dict[int, frozenset[int]](), dict[int, int](), list[str]()
    if blank := [row for row in typed if rows.positions[row] < 0 and typed[row]]:
        warn(
            f"{len(blank):,} labels stand beside a blank text and are not used, the first in row {blank[0]}."
        )
    for row, given in typed.items():
        if (place := rows.positions[row]) < 0:
            continue
        for name in (name for name in given if theme_key(name) not in id_of):
            if close := near_misses(name, [*names, *opened]):
                warn(
                    f"{name!r} is taken as a new theme, though it is close to {close[0]!r}. If it is a slip, "
                    "correct it and start again, or merge the two."
                )
            id_of[theme_key(name)] = next_id + len(opened)
            opened.append(name)
        ids, first = frozenset(id_of[theme_key(name)] for name in given), first_row.setdefault(place, row)
        if labels.setdefault(first, ids) != ids:
            raise ValueError(
                f"Rows {first} and {row}, counted from 0, hold the same text, {rows.texts[place][:60]!r}, with "
                f"contradictory answers: {'; '.join(typed[first])!r} and {'; '.join(given)!r}. Keep one of the two."
            )
    return labels, opened
