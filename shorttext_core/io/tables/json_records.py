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
from .cells import as_plain, is_rich_text
from .columns import is_text_name, is_wordy, listed, name_key
from .limits import UnreadableError

_SAMPLE = 200
_ASKED_FOR = 3
# An archive for a browser is a script that gives its data a name: window.tweets = [...]
_ASSIGNMENT = re.compile(r"\s*(?:(?:export|var|let|const)\s+)*[\w$.]+\s*=\s*(?=[\[{])")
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


def _lists_of_records(records: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    """The objects that ``records`` hold in lists, by the path of the list."""
    lists: dict[str, list[Any]] = {}
    for record in records:
        for path, value in record.items():
            if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
                lists.setdefault(path, []).extend(value)
    return lists


def _promise(records: Sequence[Any], wanted: Sequence[str], path: str = "") -> int:
    """How surely the records hold the texts. Short of a field asked for, prose and a fitting name count 1 each."""
    fields: dict[str, list[Any]] = {}
    for record in records[:: max(1, len(records) // _SAMPLE)]:
        for name, value in _flat(record).items():
            fields.setdefault(name, []).append(value)
    keys, best = set(map(name_key, wanted)), 0
    for name, values in fields.items():
        if keys & {name_key(name), name_key(f"{path}.{name}")}:
            return _ASKED_FOR
        is_named = is_text_name(last := re.split(r"[._ ]", name)[-1])
        # "messages" is a list of records, and "message" one text, perhaps in pieces.
        values = list(map(as_plain, values)) if is_named and not last.endswith("s") else values
        texts = {value for value in values if isinstance(value, str)}
        if len(texts) > 1:
            if name_key(name.rpartition(".")[2]) in keys:
                return _ASKED_FOR
            best = max(best, is_named + is_wordy(list(texts)))
    return best


def _choose_list(lists: dict[str, list[Any]], wanted: Sequence[str]) -> list[Any]:
    """The records of the list most likely to hold the texts; of two as likely, the less deeply nested."""
    ranks = {path: (_promise(records, wanted, path), -path.count(".")) for path, records in lists.items()}
    path, *rivals = (path for path in lists if ranks[path] == max(ranks.values()))
    if rivals:
        raise UnreadableError(
            f"it holds several lists of records: {listed([path, *rivals])}. Name the text column with its "
            f"list, as in '{path}.text'."
        )
    if others := [other for other in lists if other != path]:
        warn(f"Only the records in {path!r} were read, not those in {listed(others)}.")
    is_asked_by_path = any(name_key(name).startswith(name_key(f"{path}.")) for name in wanted)
    return [{path: record} for record in lists[path]] if is_asked_by_path else lists[path]


def _out_of_pages(records: list[dict[str, Any]], wanted: Sequence[str]) -> list[dict[str, Any]]:
    """The records themselves or, where they are pages that only wrap the texts, those inside."""
    if not (lists := _lists_of_records(records)):
        return records
    ranks = {path: _promise(inner, wanted, path) for path, inner in lists.items()}
    own, path = _promise(records, wanted), max(ranks, key=ranks.__getitem__)
    # A ticket with a text of its own has a few replies, where a page with a title has many records.
    is_page = not own or ranks[path] == _ASKED_FOR or len(lists[path]) >= 5 * len(records)
    if ranks[path] > own and is_page:
        inner = _choose_list(lists, wanted)
        limits.check_shape(len(inner))
        n_pages = f"{len(records):,} page{'s' * (len(records) > 1)}"
        warn(
            f"The rows are the {len(inner):,} records inside the file's {n_pages}, whose own fields were left out."
        )
        return _out_of_pages([_flat(record) for record in inner], wanted)
    if own <= ranks[path] == 2 and not is_rich_text(lists[path]):
        warn(f"The lists in {path!r} hold texts too. To read those, name the column as in '{path}.text'.")
    return records


def _records_in(content: dict[str, Any], wanted: Sequence[str]) -> list[Any]:
    """The rows of a file that is one object."""
    values = list(content.values())
    match content:
        case {"columns": list(names), "data": list(rows)} if all(
            isinstance(row, list) and len(row) == len(names) for row in rows
        ):
            return [_without_repeats(list(zip(map(str, names), row, strict=True))) for row in rows]
    lists = _lists_of_records([_flat(content)])
    lists.pop("schema.fields", None)  # pandas' orient="table"
    lengths = {key: len(value) for key, value in content.items() if isinstance(value, list)}
    if values and len(lengths) == len(content) and len(lists) < len(content):
        if len(set(lengths.values())) == 1:
            return [dict(zip(content, row, strict=True)) for row in zip(*values, strict=True)]
        if not lists:
            raise UnreadableError(f"its lists differ in length ({lengths}), so they do not form a table.")
    if lists:
        return _choose_list(lists, wanted)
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
    if assignment := _ASSIGNMENT.match(text):
        text = text[assignment.end() :].rstrip().removesuffix(";")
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
        if all(isinstance(page, list) and all(isinstance(item, dict) for item in page) for page in records):
            records = [record for page in records for record in page]
        limits.check_shape(len(records))
        records = _out_of_pages([_flat(record) for record in records], wanted)
    except RecursionError as error:
        raise UnreadableError("it is nested too deeply to be a table.") from error
    names = list(dict.fromkeys(name for record in records for name in record))
    limits.check_shape(len(records), len(names))
    return pd.DataFrame([[record.get(name) for name in names] for record in records], None, names, object)
