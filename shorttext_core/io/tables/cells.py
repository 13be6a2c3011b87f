"""From what a cell holds to the text that a person would read in it."""

import re
import unicodedata
from typing import Any

import pandas as pd

from ..._inputs import as_texts, warn
from .columns import cell_text
from .limits import UnreadableError

# The NUL of a fixed-width export, a terminal's colours, and the first half of a Windows line end.
_INVISIBLE = re.compile(r"\x00|\x1b\[[\d;]*m|\r(?=\n)")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_INERT = re.compile(r"\s*(?:[-+]?[$€£]?[.,]?\d[\d.,\s]*(?:[eE][-+]?\d+)?\s?[%$€£]?|[-+=@\s]*)\s*")
# Listed in full, because "#FAIL!" is a hashtag. A CSV file has them in the language of the spreadsheet.
_ERRORS = frozenset(
    """#N/A #NAME? #VALUE! #REF! #DIV/0! #NUM! #NULL! #SPILL! #CALC! #FIELD! #BLOCKED! #CONNECT! #BUSY! #UNKNOWN!
    #ERROR! #GETTING_DATA #NV #WERT! #BEZUG! #ZAHL! #NOM? #VALEUR! #NOMBRE! #N/D #¿NOMBRE? #¡VALOR! #¡REF!
    #¡DIV/0! #¡NUM! #NOME? #VALOR! #VALORE! #RIF! #N/B #NAAM? #WAARDE! #VERW! #Н/Д #ИМЯ? #ЗНАЧ!""".split()  # noqa: SIM905
)
_CONTENT_KEYS = ("text", "content", "children", "elements")


def formula_safe(text: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run; not before a number or a lone dash."""
    return f"'{text}" if _FORMULA.match(text) and not _INERT.fullmatch(text) else text


def is_rich_text(value: Any) -> bool:
    """Whether a value is one message in pieces, such as ``["The ", {"type": "bold", "text": "parcel"}]``."""
    pieces = value if isinstance(value, list) else [value]
    marked = [piece for piece in pieces if not isinstance(piece, str)]
    return bool(marked) and all(isinstance(piece, dict) and "type" in piece for piece in marked)


def _plain(piece: Any) -> str:
    if isinstance(piece, list):
        return "".join(map(_plain, piece))
    if isinstance(piece, dict):
        inner = next((piece[key] for key in _CONTENT_KEYS if key in piece), " ")
        return _plain(inner) + "\n" * isinstance(inner, list)  # what has pieces of its own is a paragraph
    return cell_text(piece)


def as_plain(value: Any) -> Any:
    """Rich text without its formatting. Any other value stays as it is."""
    return _plain(value) if isinstance(value, list | dict) and is_rich_text(value) else value


def _flat(value: Any, name: object) -> Any:
    if not isinstance(value, list | dict):
        return cell_text(value) if isinstance(value, bytes) else value
    if is_rich_text(value):
        return _plain(value)
    if isinstance(value, dict) and value or any(isinstance(item, list | dict) for item in value):
        raise UnreadableError(
            f"the column {name!r} holds records, such as {cell_text(value)[:80]}, where texts should be. "
            f"Name their field that has the text, as in '{name}.text', or save it as a column of its own."
        )
    return " ".join(map(cell_text, value))


def tidy(text: str) -> str:
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text).replace("\xa0", " ")).strip()
    return text[1:].lstrip() if text.startswith("'") and formula_safe(text[1:]) == text else text


def column_texts(column: pd.Series) -> list[str]:
    """One trimmed text for each cell. A spreadsheet's error is a blank, and a formula's guard is dropped."""
    values, name = column.tolist(), column.name
    texts = list(map(tidy, as_texts(_flat(value, name) for value in values)))
    if any(isinstance(value, list) and len(value) > 1 and not is_rich_text(value) for value in values):
        warn(f"The column {name!r} holds lists. The items of each were joined into one text.")
    if errors := [text for text in texts if text in _ERRORS]:
        warn(
            f"Cells of {name!r} with a spreadsheet's error, such as {errors[0]}, were read as blanks: "
            f"{len(errors):,}. A text that starts with =, + or - can turn into one when a spreadsheet opens it."
        )
    return ["" if text in _ERRORS else text for text in texts]
