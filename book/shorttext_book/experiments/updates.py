"""What ``update`` does to a model that was fitted with no guidance and its own choice of K.

``corrections``: twenty texts go to the cluster that holds most of their class, and then eight right ones
are confirmed, one by one. ``new_theme``: half the corpus is
last month's, and a class that it never saw makes 8% of this month's. ``halves`` and ``guided_halves``: the
months are two random halves, and the report's test looks for a change. The guided kind asks four labels a class.
"""

import warnings
from collections.abc import Callable, Mapping
from copy import copy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from shorttext_core._inputs import TextWarning
from shorttext_core.cotc import COTC
from shorttext_core.io.benchmarks import Corpus
from shorttext_core.report.differences import differences
from shorttext_core.text.encoders import embed

from .corpora import subset
from .guided import current_settings

METHODS = ("update",)
_N_CORRECTIONS, _N_CONFIRMATIONS, _NEW_SHARE, _UNRELATED_COSINE = 20, 8, 0.08, 0.4


def _corrections(corpus: Corpus, model: COTC, random: np.random.Generator) -> dict[str, float]:
    before, embeddings = model.fit(corpus.texts).labels_, embed(corpus.texts, model.encoder_)
    is_placed = before >= 0
    homes = [
        np.bincount(before[is_placed & (corpus.labels == k)]).argmax() for k in range(len(corpus.label_names))
    ]
    home = np.array(homes)[corpus.labels]
    rows = random.permutation(np.flatnonzero(is_placed & (before != home)))[:_N_CORRECTIONS]
    known = np.full(len(before), None)
    known[rows] = [model.cluster_names_[cluster] for cluster in home[rows]]
    after = copy(model).update(corpus.texts, known=known, embeddings=embeddings).labels_
    is_moved, moved = (after != before) & ~np.isin(np.arange(len(before)), rows), {}
    for n, row in enumerate(
        random.permutation(np.flatnonzero(is_placed & (before == home)))[:_N_CONFIRMATIONS], 1
    ):
        known[row] = model.cluster_names_[home[row]]
        confirmed = copy(model).update(corpus.texts, known=known, embeddings=embeddings).labels_
        moved[f"followed_{n}"] = int(((confirmed != before) & pd.isna(known)).sum())
    return {
        "held": float((after[rows] == home[rows]).mean()),
        "followed": int(is_moved.sum()),
        "came_home": int((is_moved & (after == home)).sum()),
        "left_home": int((is_moved & (before == home)).sum()),
        "unrelated": int(
            (is_moved & ((embeddings @ embeddings[rows].T).max(axis=1) < _UNRELATED_COSINE)).sum()
        ),
        **moved,
    }


def _new_theme(corpus: Corpus, model: COTC, random: np.random.Generator) -> dict[str, float]:
    sizes = np.bincount(corpus.labels)
    unseen = random.choice(np.flatnonzero((sizes >= 30) & (sizes <= len(corpus.texts) / 4)))
    old, quiet = np.array_split(random.permutation(np.flatnonzero(corpus.labels != unseen)), 2)
    new = random.permutation(np.flatnonzero(corpus.labels == unseen))[
        : round(len(quiet) * _NEW_SHARE / (1 - _NEW_SHARE))
    ]
    usual = quiet[: round(len(new) * (1 - _NEW_SHARE) / _NEW_SHARE)]
    old_ids, month = (
        list(model.fit(subset(corpus, old).texts).cluster_names_),
        subset(corpus, [*new, *usual]).texts,
    )

    def in_new_themes(texts: list[str]) -> np.ndarray:
        return copy(model).update(texts, discover=True).labels_ > max(old_ids)

    is_found, is_misfit = in_new_themes(month), model.fits_no_theme(month)
    return {
        "n_new": len(new),
        "found": float(is_found[: len(new)].mean()),
        "taken_along": float(is_found[len(new) :].mean()),
        "quiet_month": float(in_new_themes(subset(corpus, quiet).texts).mean()),
        "misfits_new": float(is_misfit[: len(new)].mean()),
        "misfits_usual": float(is_misfit[len(new) :].mean()),
    }


def _halves(
    corpus: Corpus, model: COTC, random: np.random.Generator, labels_per_class: int = 0
) -> dict[str, float]:
    """``counts_differ`` tests the plain counts. ``finds_real`` halves the second month's largest class."""
    first, second = (
        subset(corpus, rows) for rows in np.array_split(random.permutation(len(corpus.texts)), 2)
    )
    known = np.full(len(first.texts), None)
    model.fit(first.texts)
    for _ in range(labels_per_class):
        rows = model.questions(first.texts, len(corpus.label_names))
        known[rows] = np.array(corpus.label_names, dtype=object)[first.labels[rows]]
        model.update(first.texts, known=known)

    def shows_change(texts: list[str]) -> tuple[bool, bool]:
        month = copy(model).update(texts).describe(texts)
        sizes = np.array([month.is_response.sum(), month.previous_total])
        now = pd.Series(month.probabilities[month.is_response].mean(axis=0), month.themes.index)
        means = pd.DataFrame({"now": now, "before": month.previous_shares})
        counts = pd.DataFrame({"now": month.themes["size"], "before": month.previous_sizes}) / sizes
        by_shares, by_counts = (differences(one, sizes, len(one))["is_real"].any() for one in (means, counts))
        return by_shares, by_counts

    shown, by_counts = shows_change(second.texts)
    largest = np.flatnonzero(second.labels == np.bincount(second.labels).argmax())
    fewer = subset(second, np.delete(np.arange(len(second.texts)), largest[::2]))
    return {
        "shows_change": int(shown),
        "counts_differ": int(by_counts),
        "finds_real": int(shows_change(fewer.texts)[0]),
    }


_PROTOCOLS: dict[str, Callable[[Corpus, COTC, np.random.Generator], dict[str, float]]] = {
    "corrections": _corrections,
    "new_theme": _new_theme,
    "halves": _halves,
    "guided_halves": partial(_halves, labels_per_class=4),
}


def score(method: str, corpus: Corpus, seed: int, arguments: Mapping[str, Any]) -> dict[str, Any]:
    protocol = _PROTOCOLS[arguments["protocol"]]
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        scores = protocol(corpus, COTC(verbose=False, random_state=seed), np.random.default_rng(seed))
    return {"settings": current_settings(method, corpus.name, arguments), "scores": scores}
