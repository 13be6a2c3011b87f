"""Which column is meant: by its name as a person would type it, or because it alone holds prose."""

import difflib
import json
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

import pandas as pd
import regex

from ..._inputs import is_non_answer, warn
from .limits import UnreadableError

_TEXT_NAMES = frozenset(
    """text comment message feedback review response answer description body content tweet sentence utterance
    query question title subject headline summary verbatim
    kommentar commentaire comentario texte texto""".split()  # noqa: SIM905
)
# Keys in a frame's `attrs`: of the header's rows, where it has several, and of a CSV file's separator.
HEADERS, SEPARATOR = "headers", "separator"
_SAMPLE_ROWS = 2000
_LISTED = 40
# Where words are not spaced, two characters count as one.
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}|[\p{Thai}\p{Lao}\p{Khmer}]{1,4}|\S*\p{L}\S*")
_NUMBER_OR_DATE = regex.compile(r"[-+$€£#]?\d[\d\s.,:/TZ+%-]*(?:[AaPp][Mm])?")
_LETTER = regex.compile(r"[\p{L}\p{M}\s]")


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return not isinstance(value, list | dict) and bool(pd.isna(value))


def cell_text(value: Any) -> str:
    """A cell as a CSV file would hold it."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    return "" if is_blank(value) else str(value)


def is_value(cell: Any) -> bool:
    """Whether a filled cell is a number or a date, which a header seldom is."""
    return not isinstance(cell, str) or bool(_NUMBER_OR_DATE.fullmatch(cell.strip()))


def count_words(text: str) -> int:
    return len(_WORD.findall(text[:300]))


def name_key(name: object) -> str:
    """What is left of a name when case, spacing and the style of apostrophe do not count."""
    key = unicodedata.normalize("NFKC", str(name)[:1000]).casefold().replace("’", "'")
    return " ".join(key.lstrip("'").split())


def is_text_name(name: object) -> bool:
    return name_key(name).removesuffix("s") in _TEXT_NAMES


def names_a_column(row: Iterable[Any], wanted: Sequence[str]) -> bool:
    """Whether a row holds a name that was asked for, or one that text columns often have."""
    keys = set(map(name_key, wanted))
    return any(name_key(cell) in keys or is_text_name(cell) for cell in row if not is_blank(cell))


def listed(names: Iterable[object]) -> str:
    shown = [repr(str(name)[:120] or f"column {position}") for position, name in enumerate(names, 1)]
    return ", ".join(shown[:_LISTED]) + (f" and {len(shown) - _LISTED} more" if len(shown) > _LISTED else "")


def _is_same_number(name: object, wanted: object) -> bool:
    # papermill turns 007 into 7 and 1.10 into 1.1.
    try:
        return isinstance(wanted, int | float) and float(str(name)) == wanted
    except ValueError:
        return False


def matching(names: Sequence[object], wanted: object) -> list[int]:
    """The positions of the names that equal ``wanted``, or failing that, that a person would call equal."""
    return (
        [position for position, name in enumerate(names) if str(name) == str(wanted)]
        or [position for position, name in enumerate(names) if name_key(name) == name_key(wanted)]
        or [position for position, name in enumerate(names) if _is_same_number(name, wanted)]
    )


def positions_named(frame: pd.DataFrame, wanted: object) -> list[int]:
    """A column also answers to a survey's question, to ``"column N"``, and to the end of a nested name."""
    names = [str(name) for name in frame.columns]
    numbered = [f"column {position + 1}" for position in range(len(names))]
    ends = [name if " " in name else name.rpartition(".")[2] for name in names]
    rows = [names, *frame.attrs.get(HEADERS, []), numbered, ends]
    return next(filter(None, (matching(row, wanted) for row in rows)), [])


def find_column(frame: pd.DataFrame, wanted: object) -> int:
    """The position of the one column that answers to ``wanted``."""
    names, found = list(frame.columns), positions_named(frame, wanted)
    if len(found) > 1:
        choices = listed(f"column {position + 1}" for position in found)
        raise UnreadableError(f"it has {len(found)} columns named {str(wanted)!r}. Ask for one of {choices}.")
    if not found:
        by_key = {name_key(name): name for name in chain(*frame.attrs.get(HEADERS, []), names)}
        close = difflib.get_close_matches(name_key(wanted), by_key, n=1)
        hint = f" Did you mean {by_key[close[0]]!r}?" if close else ""
        raise UnreadableError(f"it has no column {str(wanted)!r}.{hint} Its columns are {listed(names)}.")
    return found[0]


def _answers(values: Iterable[Any]) -> list[str]:
    """A sample of the cells that hold words rather than codes, dates or "n/a"."""
    filled = [value for value in values if isinstance(value, str) and value]
    step = max(1, len(filled) // _SAMPLE_ROWS)
    sample = [text[:300] for text in filled[::step] if not is_non_answer(text)]
    return [text for text in sample if len(_LETTER.findall(text)) > 0.65 * len(text)]


def _is_varied(answers: list[str]) -> bool:
    """Not a scale such as "Neither agree nor disagree", which has many words and few values."""
    return len(set(answers)) > min(12, len(answers) / 2)


def is_wordy(answers: list[str]) -> bool:
    distinct = set(answers)
    return sum(map(count_words, distinct)) >= 3 * len(distinct)


def find_text_column(frame: pd.DataFrame, plain: Callable[[Any], Any]) -> int:
    """The position of the one column that clearly holds the texts. ``plain`` unwraps rich text."""
    names = list(frame.columns)
    if len(names) == 1:
        return 0
    is_named = [any(map(is_text_name, str(name).split(".")[-2:])) for name in names]
    cells = [column.tolist() for _, column in frame.items()]
    answers = [_answers(map(plain, c) if named else c) for c, named in zip(cells, is_named, strict=True)]
    worded = [position for position in range(len(names)) if answers[position]]
    wordy = [position for position in worded if is_wordy(answers[position])]
    named = [position for position in worded if is_text_name(names[position])]
    varied = [position for position in worded if _is_varied(answers[position])]
    # A column with a promising name and a handful of values is a category, unless there is nothing else.
    candidates = sorted({*wordy, *named} & set(varied)) or named or wordy or varied
    most = max((len(answers[position]) for position in candidates), default=0)
    candidates = [position for position in candidates if len(answers[position]) >= most / 10]
    if len(candidates) == 1:
        return candidates[0]
    # People seldom write the same words twice, and a column of categories does little else.
    unique = [one for one in candidates if len(set(answers[one])) > len(answers[one]) / 2]
    if len(unique) == 1 and len(answers[unique[0]]) >= most / 2:
        others = listed(names[position] for position in candidates if position not in unique)
        warn(
            f"The texts were taken from {names[unique[0]]!r}, not from {others}, whose values mostly repeat."
        )
        return unique[0]
    likely = listed(names[position] or f"column {position + 1}" for position in candidates)
    cause = f"the texts could be in {likely}" if candidates else "no column clearly holds texts"
    raise UnreadableError(
        f"{cause}. Name the text column, or several to join them. Its columns are {listed(names)}."
    )
