"""A codebook as people keep it: a file of names with or without descriptions, or a list typed on one line."""

import csv
import json
import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import regex

from .._inputs import TextWarning
from ..io.tables import read_texts
from ..io.tables.cells import column_texts
from ..io.tables.columns import name_key
from ..io.tables.decoding import read_text

# In the order in which they are preferred.
_NAME_HEADS = ["name", "theme", "label", "category", "topic", "cluster", "code", "thema", "thème", "tema"]
_DESCRIPTION_HEADS = ["description", "definition", "meaning", "beschreibung", "descripción", "notes"]
_HEADER_ROWS = 5
_FILE_NAME = regex.compile(r".*\.(?:csv|tsv|tab|txt|md|jsonl?|xls[xm]?|ods|parquet)", regex.IGNORECASE)
_BULLET = regex.compile(r"^(?:[-*•]|\d+[.)])\s+")

Entry = tuple[str, str]


def _place_of(heads: list[str], row: list[str]) -> int | None:
    """The first cell that is a heading such as "Theme", "Themes" or "Theme name"."""
    keys = [[word.removesuffix("s") for word in name_key(cell).replace("_", " ").split()] for cell in row]
    known = {head.removesuffix("s") for head in (*_NAME_HEADS, *heads)}
    return next(
        (
            place
            for head in heads
            for place, words in enumerate(keys)
            if words[-1:] == [head.removesuffix("s")] and known.issuperset(words)
        ),
        None,
    )


def _from_rows(rows: list[list[str]]) -> list[Entry]:
    rows = [row for row in rows if any(row)]
    for number, row in enumerate(rows[:_HEADER_ROWS]):
        name, description = _place_of(_NAME_HEADS, row), _place_of(_DESCRIPTION_HEADS, row)
        # Below the first row, "Category" alone may be a theme; beside "Description" it is a heading.
        if name is not None and (number == 0 or description is not None):
            rows = rows[number + 1 :]
            if description is not None:
                return [(row[name], row[description]) for row in rows]
            rows = [row[name:] for row in rows]
            break
    columns = [
        cells for cells in zip(*rows, strict=True) if any(cell and not cell.isdigit() for cell in cells)
    ]
    return (
        list(zip(columns[0], columns[1] if columns[1:] else [""] * len(rows), strict=True)) if columns else []
    )


def _from_lines(text: str) -> list[Entry]:
    lines = [_BULLET.sub("", line.strip()) for line in text.splitlines() if line.strip()]
    rows = [[*map(str.strip, regex.split(r"\t|: ", line, maxsplit=1)), ""][:2] for line in lines]
    # In "Access: parking" and "Access: phones", the colon is part of the name.
    return _from_rows(rows if len({name for name, _ in rows}) == len(rows) else [[line] for line in lines])


def _from_file(path: Path) -> list[Entry]:
    suffix = path.suffix.lower()
    try:
        if suffix in (".txt", ".md", ""):
            return _from_lines(read_text(path, None))
        content = json.loads(read_text(path, None)) if suffix == ".json" else None
    except ValueError as error:
        raise ValueError(f"Cannot read {path.name}: {error}") from None
    if isinstance(content, dict) and all(isinstance(value, str | None) for value in content.values()):
        return [(name, description or "") for name, description in content.items()]
    has_names = suffix in (".json", ".jsonl", ".parquet")
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        frame = read_texts(path, "column 1", header_row="auto" if has_names else 0).frame
    columns = [column_texts(column) for _, column in frame.items()]
    rows = [list(row) for row in zip(*columns, strict=True)]
    header = list(map(str, frame.columns))
    return _from_rows([header, *rows] if has_names and _place_of(_NAME_HEADS, header) is not None else rows)


def codebook_file(themes: Any) -> Path | None:
    """The file that ``themes`` names, or None if it is a list of names."""
    if not isinstance(themes, str | os.PathLike):
        return None
    path = os.path.expanduser(themes)
    if os.path.isfile(path):
        return Path(path)
    if isinstance(themes, os.PathLike) or _FILE_NAME.fullmatch(themes):
        raise FileNotFoundError(f"There is no codebook {os.path.abspath(path)}.")
    return None


def read_codebook(themes: Any) -> dict[str, str]:
    """Each theme's name and its description, which may be empty.

    ``themes`` is a file, a list, a dict, or names with commas between them; or semicolons, if names hold commas.
    """
    if file := codebook_file(themes):
        entries = _from_file(file)
    elif isinstance(themes, str):
        names = next(
            csv.reader(
                [" ".join(themes.split())], delimiter=";" if ";" in themes else ",", skipinitialspace=True
            )
        )
        entries = [(name, "") for name in names]
    elif isinstance(themes, Mapping):
        entries = [(str(name), str(description or "")) for name, description in themes.items()]
    elif isinstance(themes, Iterable):
        entries = [(str(name), "") for name in themes]
    else:
        raise ValueError(f"themes must be a file or a list of names; got {themes!r}.")

    codebook: dict[str, Entry] = {}
    for name, description in entries:
        if name_key(name) in codebook:
            raise ValueError(f"The codebook lists {name.strip()!r} twice. Give each theme one line.")
        if name.strip():
            codebook[name_key(name)] = name.strip(), description.strip()
    if not codebook:
        raise ValueError(f"The codebook {file or themes!s} names no theme.")
    return dict(codebook.values())
