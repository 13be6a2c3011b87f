"""The key beside each row of a sheet, which says what the row was when it went out (see book/formats.md).

It is ASCII, so that no spreadsheet or code page changes it, and opaque, so that "Replace all" does not.
"""

import base64
import hashlib
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

from .._checks import check_format_version
from ..io.tables.cells import column_texts, tidy
from .masking import mask

KEY = "shorttext_key"
FORMAT_VERSION = 1
EXPORT, QUESTION, AUDIT, CODEBOOK = "eqac"

_WITHIN_A_CELL = 16_000  # characters, so that a text which a workbook has cut is still found
_FORM = re.compile(r"v1([eqac])\.([0-9a-f]*)\.(-?\d+)\.(\d+)\.([0-9a-f]*)\.([\w-]*)", re.ASCII)


class RowKey(NamedTuple):
    sheet: str  # EXPORT, QUESTION, AUDIT or CODEBOOK
    text: str  # the digest of the row's text
    number: int  # the theme's id; in an audit, the row's place in the draw
    total: int  # the rows exported with that theme; in an audit, the rows drawn
    check: str = ""  # a digest of the row's other names; in an audit, of the file; in a codebook, all the ids
    cells: Sequence[str] = ()  # what the cells that may be typed over held

    def __str__(self) -> str:
        packed = base64.urlsafe_b64encode("\0".join(self.cells).encode(errors="replace")).decode().rstrip("=")
        return f"v{FORMAT_VERSION}{self.sheet}.{self.text}.{self.number}.{self.total}.{self.check}.{packed}"


def digest(text: str) -> str:
    """The same for a text and for what is read back from a sheet that holds it."""
    spaced = " ".join(tidy(text).split())[:_WITHIN_A_CELL]
    return hashlib.blake2b(spaced.encode(errors="replace"), digest_size=8).hexdigest()


def file_digest(texts: Iterable[str]) -> str:
    """The same for the same texts in any order, masked or not."""
    digests = sorted(digest(mask(text)) for text in texts if text.strip())
    return hashlib.blake2b("".join(digests).encode(), digest_size=8).hexdigest()


@lru_cache(4096)
def names_digest(*names: str) -> str:
    """Only of the letters that every code page keeps."""
    return digest(re.sub("[^A-Za-z0-9]", "", "".join(names)))[:4]


def parse_key(cell: str, source: str) -> RowKey | None:
    if version := re.match(r"v(\d+)[a-z]\.", cell):
        check_format_version(source, int(version[1]), FORMAT_VERSION)
    if not (found := _FORM.fullmatch(cell)) or len(found[6]) % 4 == 1:
        return None
    cells = base64.urlsafe_b64decode(found[6] + "==").decode(errors="replace").split("\0") if found[6] else []
    return RowKey(found[1], found[2], int(found[3]), int(found[4]), found[5], cells)


def column_named(frame: pd.DataFrame, *names: str) -> str | None:
    """The first of our ``names`` that heads a column, however it was retyped: "Your Theme" is ``your_theme``."""
    heads = {re.sub(r"[\W_]", "", str(head)).lower().removesuffix("s"): head for head in frame.columns[::-1]}
    return next(filter(None, (heads.get(name.replace("_", "").removesuffix("s")) for name in names)), None)


def cells_under(frame: pd.DataFrame, head: str | None) -> list[str]:
    """The cells of a column as trimmed strings; blanks if there is no such column."""
    return [""] * len(frame) if head is None else column_texts(frame.iloc[:, list(frame.columns).index(head)])


def keys_in(frame: pd.DataFrame, source: str) -> list[RowKey | None]:
    """Each row's key. A row that was added by hand has none, and nor has any row of a user's own table."""
    return [parse_key(cell, source) for cell in cells_under(frame, column_named(frame, KEY))]
