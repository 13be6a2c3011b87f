"""A codebook as people keep it: a file of names with or without descriptions, or a list typed on one line."""

import csv
import json
import os
import warnings
from collections.abc import Iterable, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import regex

from .._inputs import TextWarning, warn
from .._options import option
from ..io.tables import read_texts
from ..io.tables.cells import column_texts, tidy
from ..io.tables.columns import name_key
from ..io.tables.decoding import read_text
from ..io.tables.delimited import read_delimited
from ..themes.names import theme_key
from .row_keys import CODEBOOK, RowKey, parse_key

# For each field of an Entry, in the order in which they are preferred.
_HEADS = (
    ["name", "theme", "label", "category", "topic", "cluster", "code", "thema", "thème", "tema"],
    ["description", "definition", "meaning", "beschreibung", "descripción", "note"],
    ["broad theme", "parent", "parent theme"],
    ["shorttext key"],
)
_HEADER_ROWS = 8
_FILE_NAME = regex.compile(r".*\.(?:csv|tsv|tab|txt|md|jsonl?|xls[xm]?|ods|parquet)", regex.IGNORECASE)
_BULLET = regex.compile(r"^(?:[-*•]|\d+[.)])\s+")
# With the fence around a chat's table. Not a hashtag that is a name, nor the heading of a column of numbers.
_COMMENT = regex.compile(r"^(?:```|#(?![\w-]+(?:[:,;\t]|\r?$)|[,;\t])).*\n?", regex.MULTILINE)


class Entry(NamedTuple):
    name: str
    description: str = ""
    broad_theme: str = ""
    key: RowKey | None = None  # in a sheet that a run wrote; its cells are the three above, as they went out


def _place_of(heads: list[str], row: list[str]) -> int | None:
    """The first cell that is a heading such as "Theme", "Themes" or "Theme name"."""
    before = f"(?:(?:{'|'.join(_HEADS[0])})s? )*"
    cells = [name_key(cell).replace("_", " ") for cell in row]
    found = (
        at for head in heads for at, cell in enumerate(cells) if regex.fullmatch(f"{before}{head}s?", cell)
    )
    return next(found, None)


def _entry(row: list[str], places: list[int | None], source: str) -> Entry:
    """A column that was deleted from our own sheet is as it went out."""
    key = None if places[3] is None else parse_key(row[places[3]], source)
    before = key.cells if key and key.sheet == CODEBOOK else [""] * 3
    name, says, broad = (old if at is None else row[at] for at, old in zip(places, before, strict=False))
    return Entry(name, says, broad, key)


def _from_rows(rows: list[list[str]], source: str) -> list[Entry]:
    columns = list(zip_longest(*(map(tidy, row) for row in rows), fillvalue=""))
    rows = [list(row) for row in zip(*columns, strict=True) if any(row)]
    for number, row in enumerate(rows[:_HEADER_ROWS]):
        name, *others = places = [_place_of(heads, row) for heads in _HEADS]
        if name is not None and any(place is not None for place in others):
            return [_entry(row, places, source) for row in rows[number + 1 :]]
        # "Labels" or "Category" may be a theme too: below the first row, or where some words describe it.
        if (
            name is not None
            and not number
            and ("theme" in name_key(row[name]) or " " not in "".join(row[name + 1 :]))
        ):
            warn(f"The codebook's first line, {row[name]!r}, was read as a heading and not as a theme.")
            rows = [row[name:] for row in rows[1:]]
            break
    worded = [
        cells for cells in zip(*rows, strict=True) if any(cell and not cell.isdigit() for cell in cells)
    ]
    return [Entry(*cells) for cells in zip(*worded[:2], strict=True)]


def _rows_of_lines(text: str) -> list[list[str]]:
    lines = [_BULLET.sub("", line.strip()) for line in text.splitlines() if line.strip()]
    rows = [regex.split(r"\t|:\s|：", line, maxsplit=1) for line in lines]
    # In "Access: parking" and "Access: phones", the colon is part of the name.
    return rows if len({row[0] for row in rows}) == len(rows) else [[line] for line in lines]


def _from_file(path: Path) -> list[Entry]:
    if not path.stat().st_size:
        raise ValueError(f"Cannot read {path.name}: it is empty.")
    suffix = path.suffix.lower()
    try:
        if suffix in (".txt", ".md", "", ".csv", ".tsv"):
            text = _COMMENT.sub("", read_text(path, None))
            is_table = suffix in (".csv", ".tsv") or _HEADS[3][0] in text.replace("_", " ")
            return _from_rows(
                read_delimited(text, _HEADS[0])[0] if is_table else _rows_of_lines(text), path.name
            )
        content = json.loads(read_text(path, None)) if suffix == ".json" else None
    except ValueError as error:
        raise ValueError(f"Cannot read {path.name}: {error}") from None
    if isinstance(content, dict) and all(isinstance(value, str | None) for value in content.values()):
        return [Entry(name, description or "") for name, description in content.items()]
    has_names = suffix in (".json", ".jsonl", ".parquet")
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        frame = read_texts(path, "column 1", header_row="auto" if has_names else 0).frame
    rows = [list(row) for row in zip(*(column_texts(column) for _, column in frame.items()), strict=True)]
    header = list(map(str, frame.columns))
    rows = [header] * (has_names and _place_of(_HEADS[0], header) is not None) + rows
    return _from_rows([row for row in rows if not _COMMENT.match(row[0])], path.name)


def codebook_file(themes: object) -> Path | None:
    """The file that ``themes`` names, or None if it is a list of names."""
    if not isinstance(themes, str | os.PathLike):
        return None
    path = os.path.expanduser(themes)
    if os.path.isfile(path):
        return Path(path)
    if isinstance(themes, os.PathLike) or _FILE_NAME.fullmatch(themes):
        raise FileNotFoundError(f"There is no codebook {os.path.abspath(path)}.")
    return None


def read_codebook(themes: object) -> list[Entry]:
    """From a file, a list, a dict, or names with commas between them; or semicolons, if names hold commas."""
    if file := codebook_file(themes):
        entries = _from_file(file)
    elif isinstance(themes, str):
        line, separator = " ".join(themes.split()), ";" if ";" in themes else ","
        entries = [
            Entry(name) for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
    elif isinstance(themes, Mapping):
        entries = [Entry(str(name), str(description or "")) for name, description in themes.items()]
    elif isinstance(themes, Iterable):
        entries = [Entry(str(name)) for name in themes]
    else:
        raise ValueError(f"{option('themes')} must be a file or a list of names; got {themes!r}.")

    entries = [
        Entry(one.name.strip(), one.description.strip(), *one[2:]) for one in entries if theme_key(one.name)
    ]
    if entries[1:] and entries[-1] == Entry("Total"):
        entries.pop()  # the sum under a column of counts
    if not entries or any(one.key and one.key.sheet != CODEBOOK for one in entries):
        raise ValueError(f"The codebook {file or themes!s} names no theme.")
    keys = [theme_key(one.name) for one in entries if not one.key]
    if twice := [one.name for one in entries if not one.key and keys.count(theme_key(one.name)) > 1]:
        raise ValueError(f"The codebook lists {twice[-1]!r} twice. Give each theme one line.")
    return entries
