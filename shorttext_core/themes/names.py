"""When two names mean one theme, and when a new name looks like a slip for an old one."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import regex

_LOOKALIKES = str.maketrans("‘’‚ʼ`´“”„‐‑‒–—−", "''''''\"\"\"------")
_UNSEEN = regex.compile(r"[\s\p{Cf}\ufe0f]+")
_SHARED_LETTERS = 0.85


@lru_cache(4096)
def theme_key(name: str) -> str:
    """Two names are the same theme if their keys are equal: case, spacing and typography do not count."""
    return _UNSEEN.sub("", unicodedata.normalize("NFKC", name.translate(_LOOKALIKES)).casefold())


def near_misses(name: str, others: Iterable[str]) -> list[str]:
    """Those of ``others`` that ``name`` may misspell: they are within two edits, and share most letters."""
    key = theme_key(name)
    within_two_edits = regex.compile(f"(?:{regex.escape(key)}){{e<=2}}")
    return [
        other
        for other in others
        if re.findall(r"\d+", other) == re.findall(r"\d+", name)  # "Ward 1" and "Ward 2" are meant to differ
        and difflib.SequenceMatcher(None, key, theme_key(other)).quick_ratio() >= _SHARED_LETTERS
        and within_two_edits.fullmatch(theme_key(other))
    ]
