"""A text's second theme: one to which a part of the text, read alone, clearly belongs.

The whole text's next best cluster would not do. It is as close for a vague text as for one on two themes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import regex

from ..io.tables.columns import count_words

_BREAK = regex.compile(
    r"(?<=[.!?;])\s+|[。！？；，]|,?\s+(?:and|but|also|however|und|aber|et|mais|y|pero|e|ma|mas|maar)\s+|,\s+",
    regex.IGNORECASE,
)
_MIN_WORDS, _MAX_CLAUSES = 3, 6
_CLEARLY = 0.5  # more probable than all other themes together


def clauses(text: str) -> list[str]:
    """The first clauses of a text, if it has several."""
    found = [part.strip() for part in _BREAK.split(text) if count_words(part) >= _MIN_WORDS]
    return found[:_MAX_CLAUSES] if len(found) > 1 else []


def second_themes(model: Any, texts: Sequence[str], labels: np.ndarray) -> np.ndarray:
    """For each text, the other cluster that its surest clause belongs to, or -1."""
    second = np.full(len(texts), -1)
    found = [
        (row, clause) for row, text in enumerate(texts) for clause in clauses(model.cleaning_.read(text))
    ]
    if found:
        rows, parts = np.array([row for row, _ in found]), [clause for _, clause in found]
        probabilities = model.predict_proba(parts)
        clusters, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
        counts = (clusters != labels[rows]) & (confidence > _CLEARLY) & ~model.fits_no_theme(parts)
        for place in np.flatnonzero(counts)[np.argsort(confidence[counts], kind="stable")]:
            second[rows[place]] = clusters[place]
    return second
