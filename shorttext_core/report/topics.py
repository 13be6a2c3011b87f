"""A topic model's reading of the same file, in which a text may mix several topics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .findings import NO_ANSWER

if TYPE_CHECKING:
    from ..lcsntm import LCSNTM

_N_KEYWORDS, _N_EXAMPLES, _EXAMPLE_CANDIDATES = 8, 3, 50


@dataclass(frozen=True, eq=False)
class Topics:
    model: "LCSNTM"
    rows: pd.DataFrame  # for each input row: its strongest topic and topic_name, then each topic's weight
    topics: pd.DataFrame  # largest first, by id: name, size, share, keywords, examples


def varied(texts: Sequence[str], n: int) -> list[str]:
    """The first ``n`` texts that are not rewordings of an earlier one."""
    kept: dict[str, set[str]] = {}
    for text in texts:
        words = {word.strip(".,!?") for word in text.lower().split()}
        if all(len(words & other) < 0.6 * len(words | other) for other in kept.values()):
            kept[text] = words
        if len(kept) == n:
            break
    return list(kept)


def examine_topics(model: "LCSNTM", texts: Sequence[str], weights: np.ndarray) -> Topics:
    """Describe an LCSNTM's ``weights`` of ``texts``, which are zero for a text that was set aside.

    A topic's share is that of the texts in which it is the strongest. Mean weights would all be near
    1 / topics, since a short text moves the weights little from their prior.
    """
    keywords = model.keywords(_N_KEYWORDS)
    names = [", ".join(words[:3]) for words in keywords]
    strongest = np.where(weights.any(axis=1), weights.argmax(axis=1), -1)
    sizes = np.bincount(strongest[strongest >= 0], minlength=len(names))
    ranked = (
        np.argsort(-column)[: min(_EXAMPLE_CANDIDATES, np.count_nonzero(column))] for column in weights.T
    )
    examples = [varied([texts[row] for row in rows], _N_EXAMPLES) for rows in ranked]
    topics = pd.DataFrame(
        {
            "name": names,
            "size": sizes,
            "share": sizes / sizes.sum(),
            "keywords": keywords,
            "examples": examples,
        }
    )
    rows = pd.DataFrame(
        {
            "topic": strongest,
            "topic_name": np.array([*names, NO_ANSWER], dtype=object)[strongest],
            **{f"topic_{n}_weight": column.astype(float).round(4) for n, column in enumerate(weights.T)},
        }
    )
    return Topics(
        model, rows, topics.rename_axis("topic").sort_values("size", ascending=False, kind="stable")
    )
