"""The previous file's shares, measured so that they can be compared with this file's (chapter 12)."""

from typing import Any

import numpy as np
from scipy import sparse

from .._inputs import DistinctTexts
from .._parts import parts
from .process import condition
from .sample import Sample, places_of
from .state import State

_TEXTS_TO_IMITATE, _NOISE = 2000, 1.0


def _home_advantage(state: State, now: Sample, now_table: np.ndarray, before_table: np.ndarray) -> np.ndarray:
    """For each id, how much of the fall in its share is owed to a draft's having been fitted on the previous texts.

    A network knows its own texts by heart, and sorts others a little differently. An imitation of it can be asked
    about each text as if it had not seen it, so the imitation's change is the fair one.
    """
    rows = np.argsort(state.previous.keys)[:_TEXTS_TO_IMITATE]
    taught, targets = state.previous[rows], np.eye(state.width)[before_table[rows].argmax(axis=1)]
    known = state.directions(taught)
    each = sparse.identity(len(rows), format="csr")
    weights, errors = condition(np.exp(known @ known.T - 1), each, np.full(len(rows), _NOISE), targets)

    def excess(texts: Sample, table: np.ndarray) -> np.ndarray:
        kernels = (np.exp(state.directions(texts[part]) @ known.T - 1) for part in parts(len(texts), 2048))
        scores = np.vstack([kernel @ weights for kernel in kernels])
        places, own = places_of(texts.keys, taught.keys), table.argmax(axis=1)
        scores[places >= 0] = (targets - errors)[places[places >= 0]]
        # The imitation cannot know a theme that has been discovered since.
        stakes = texts.copies * state.held(texts) * targets.any(axis=0)[own] / texts.copies.sum()
        return np.bincount(own, stakes, state.width) - np.bincount(scores.argmax(axis=1), stakes, state.width)

    by_component = excess(state.previous, before_table) - excess(now, now_table)
    return np.bincount(state.clusters.id_of_component + 1, by_component, state.clusters.n_ids + 1)[1:]


def of_previous_file(state: State, now: Sample, now_table: np.ndarray) -> dict[str, Any]:
    """Three fields of a ``Description``. Labels given since would look like a change, so today's function is used."""
    before, texts = state.clusters.previous_sizes, state.previous
    if not len(texts):
        # A model of format 2 kept only the sizes.
        total = sum(before.values())
        shares = {theme: size / total for theme, size in before.items()}
        return {"previous_sizes": before, "previous_shares": shares, "previous_total": total}
    rows = DistinctTexts(texts.texts, texts.keys, texts.keys, texts.texts)
    table, total = state.probabilities(texts, state.labels_of(rows)), int(texts.copies.sum())
    sizes = texts.copies @ state.clusters.assigned(table)
    means = texts.copies @ state.expected(texts, table) / total
    if state.previous_was_fitted and state.lesson.draft.head:
        means = (means - _home_advantage(state, now, now_table, table)).clip(0, 1)
    discovered = state.clusters.id_of_component[[gate.component for gate in state.lesson.draft.gates]]
    ids = [theme for theme in state.clusters.ids if theme in before or theme not in discovered]
    return {
        "previous_sizes": {theme: int(sizes[theme]) for theme in ids},
        "previous_shares": {theme: float(means[theme]) for theme in ids},
        "previous_total": total,
    }
