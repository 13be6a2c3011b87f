"""When two names mean one theme, and when a new name looks like a slip for an old one."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

_NEAR_MISS = 0.85


def theme_key(name: str) -> str:
    """Two names are the same theme if their keys are equal."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def near_misses(name: str, others: Iterable[str]) -> list[str]:
    """Those of ``others`` for which ``name`` may be a slip, the likeliest first."""
    # "Ward 1" and "Ward 2" are meant to differ.
    alike = {
        theme_key(other): other for other in others if re.findall(r"\d+", other) == re.findall(r"\d+", name)
    }
    return [alike[key] for key in difflib.get_close_matches(theme_key(name), alike, cutoff=_NEAR_MISS)]
