"""JSON and JSON Lines, in the layouts that exports and pandas write."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..._inputs import warn
from . import limits
from .columns import listed, name_key
from .limits import UnreadableError

_SPACE = re.compile(r"\s*")
_NOT_STRUCTURE = re.compile(r'(?:"(?:[^"\\]++|\\.)*+"?|[^][{},"]++)++')


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(content := dict(pairs)) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise UnreadableError(f"one object holds the key {key!r} twice. Rename one, or its value is lost.")
    return content


def _documents(text: str) -> Iterator[Any]:
    """Each top-level value, so that either format may come under either extension."""
    decoder, end = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False), 0
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        try:
            document, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise UnreadableError(
                f"it is not valid JSON at line {error.lineno:,}, column {error.colno:,} ({error.msg}), near "
                f"{text[max(0, error.pos - 10) : error.pos + 10]!r}. JSON allows no comments, and no comma "
                "after the last item."
            ) from error
        yield document


def _check_size(text: str) -> None:
    """Count records and values from the punctuation, before any of them is built."""
    if text.count(",") + text.count("\n") <= limits.MAX_ROWS:
        return
    marks = np.frombuffer(_NOT_STRUCTURE.sub("", text).encode(), dtype=np.uint8)
    commas, opens, closes = (np.isin(marks, list(kind)) for kind in (b",", b"[{", b"]}"))
    limits.check_cells(int(commas.sum()))
    depth = np.cumsum(opens.astype(np.int8) - closes, dtype=np.int16)
    n_documents = int((closes & (depth == 0)).sum())
    limits.check_shape(int((commas & (depth == 1)).sum()) + 1 if n_documents == 1 else n_documents)


def _flat(record: Any, prefix: str = "") -> dict[str, Any]:
    if isinstance(record, list) and not prefix:
        return {f"column {position}": value for position, value in enumerate(record, 1)}
    if not isinstance(record, dict):
        return {} if record is None else {"text": record}
    pairs: list[tuple[str, Any]] = []
    for key, value in record.items():
        nested = (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) and value else {prefix + key: value}
        )
        pairs += nested.items()
    return _without_repeats(pairs)


def _list_of_records(content: dict[str, Any]) -> dict[str, list[Any]]:
    """Every list of objects in ``content``, by its path."""
    return {
        path: value
        for path, value in _flat(content).items()
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value)
    }


def _records_in(content: dict[str, Any], wanted: Sequence[str]) -> list[Any]:
    """The rows of a file that is one object."""
    values = list(content.values())
    match content:
        case {"columns": list(names), "data": list(rows)} if all(
            isinstance(row, list) and len(row) == len(names) for row in rows
        ):
            return [_without_repeats(list(zip(map(str, names), row, strict=True))) for row in rows]
    lists = _list_of_records(content)
    lists.pop("schema.fields", None)  # pandas' orient="table"
    lengths = {key: len(value) for key, value in content.items() if isinstance(value, list)}
    if values and len(lengths) == len(content) and len(lists) < len(content):
        if len(set(lengths.values())) == 1:
            return [dict(zip(content, row, strict=True)) for row in zip(*values, strict=True)]
        if not lists:
            raise UnreadableError(f"its lists differ in length ({lengths}), so they do not form a table.")
    if lists:
        keys = set(map(name_key, wanted))
        named = [path for path in lists if keys & set(map(name_key, _flat(lists[path][0])))]
        if len(paths := named or list(lists)) > 1:
            raise UnreadableError(f"it holds several lists of records: {listed(paths)}. Save one as a file.")
        if others := [path for path in lists if path != paths[0]]:
            message = f"Only the records in {paths[0]!r} were read, not those in {listed(others)}."
            warn(message)
        return lists[paths[0]]
    if values and all(isinstance(value, dict) for value in values):
        inner = list(dict.fromkeys(key for value in values for key in value))
        limits.check_cells(len(inner) * len(content))
        if all(map(str.isdigit, inner)) or (len(inner) > len(content) and not all(map(str.isdigit, content))):
            return [{name: column.get(key) for name, column in content.items()} for key in inner]
        return [{"(key)": key, **record} for key, record in content.items()]
    if set(map(name_key, wanted)) & set(map(name_key, _flat(content))) and not lengths:
        return [content]
    if len(lengths) == 1:
        return [{name: value} for name in lengths for value in content[name]]
    if len(content) > 1 and all(re.search(r"\d", key) for key in content):
        return [{"(key)": key, "text": value} for key, value in content.items()]
    return [content]


def read_json(text: str, wanted: Sequence[str], *, is_lines: bool) -> pd.DataFrame:
    """A row for each record. Nested objects become columns such as ``user.name``."""
    _check_size(text)
    records = []
    try:
        for document in _documents(text):
            records.append(document)
            limits.check_shape(len(records))
        if len(records) == 1 and isinstance(records[0], list):
            records = records[0]
        elif len(records) == 1 and isinstance(records[0], dict) and not is_lines:
            records = _records_in(records[0], wanted)
        limits.check_shape(len(records))
        records = [_flat(record) for record in records]
    except RecursionError as error:
        raise UnreadableError("it is nested too deeply to be a table.") from error
    names = list(dict.fromkeys(name for record in records for name in record))
    limits.check_shape(len(records), len(names))
    return pd.DataFrame([[record.get(name) for name in names] for record in records], None, names, object)
