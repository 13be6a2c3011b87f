"""What the analyst typed: a codebook of themes, and a theme beside some rows (chapter 12)."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from .._inputs import DistinctTexts, as_texts, warn

_NEAR_MISS = 0.85


def _key(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def read_themes(themes: Any) -> dict[str, str]:
    """Each theme's name, with the words that an encoder should read for it."""
    if themes is None:
        return {}
    # An iterator would be empty at the next fit.
    if (
        isinstance(themes, str | Iterator)
        or not isinstance(themes, Iterable)
        or getattr(themes, "ndim", 1) != 1
    ):
        raise ValueError(
            f"themes must be a list of names, or a dict from name to description; got {themes!r}."
        )
    descriptions = as_texts(list(themes.values()), "themes") if isinstance(themes, Mapping) else None
    readings: dict[str, str] = {}
    for place, name in enumerate(themes):
        if not isinstance(name, str) or not _key(name):
            raise ValueError(f"A theme's name must be a non-empty string; got {name!r}.")
        if twins := [other for other in readings if _key(other) == _key(name)]:
            raise ValueError(f"themes lists one name twice, as {twins[0]!r} and as {name!r}.")
        words = " ".join(re.sub(r"[_./]|(?<=[a-z])(?=[A-Z][a-z])", " ", name).lower().split()) or name
        readings[str(name)] = (
            f"{words}: {descriptions[place]}" if descriptions and descriptions[place] else words
        )
    return readings


def read_known(known: Any, n_rows: int) -> dict[int, str]:
    """The name beside each answered row. As in scikit-learn, -1 is no answer."""
    if known is None:
        return {}
    if isinstance(known, str | Mapping) or not isinstance(known, Iterable):
        raise TypeError(f"known must list a theme's name or None for each row; got a {type(known).__name__}.")
    values = known if hasattr(known, "shape") else list(known)
    names = as_texts(values, "known")
    if len(names) != n_rows:
        raise ValueError(f"known must hold a name or None for each of {n_rows:,} texts; got {len(names):,}.")
    return {
        row: name.strip()
        for row, (name, value) in enumerate(zip(names, values, strict=True))
        if _key(name) and not (isinstance(value, Real) and value == -1)
    }


def _warn_of_a_near_miss(name: str, others: Sequence[str]) -> None:
    # "Ward 1" and "Ward 2" are meant to differ.
    alike = {_key(other): other for other in others if re.findall(r"\d+", other) == re.findall(r"\d+", name)}
    if close := difflib.get_close_matches(_key(name), alike, n=1, cutoff=_NEAR_MISS):
        warn(
            f"{name!r} is taken as a new theme, though it is close to {alike[close[0]]!r}. If it is a slip, "
            "correct it and start again, or merge the two."
        )


def match_answers(
    typed: Mapping[int, str], rows: DistinctTexts, themes: Mapping[int, str], next_id: int
) -> tuple[np.ndarray, list[str]]:
    """For each distinct text its theme's id, or -1; and the names that are new, whose ids begin at ``next_id``."""
    id_of = {_key(name): theme for theme, name in reversed(list(themes.items()))}
    answers, first_row, opened = np.full(len(rows.texts), -1), dict[int, int](), list[str]()
    if blank := [row for row in typed if rows.positions[row] < 0]:
        warn(
            f"{len(blank):,} answers stand beside a blank text and are not used, the first in row {blank[0]}."
        )
    for row, name in typed.items():
        if (place := rows.positions[row]) < 0:
            continue
        if _key(name) not in id_of:
            _warn_of_a_near_miss(name, [*themes.values(), *opened])
            id_of[_key(name)] = next_id + len(opened)
            opened.append(name)
        if answers[place] not in (-1, id_of[_key(name)]):
            raise ValueError(
                f"Rows {first_row[place]} and {row}, counted from 0, hold the same text, {rows.texts[place][:60]!r}, "
                f"with contradictory answers: {typed[first_row[place]]!r} and {name!r}. Keep one of the two."
            )
        answers[place] = id_of[_key(name)]
        first_row.setdefault(place, row)
    return answers, opened
