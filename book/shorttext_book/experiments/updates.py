"""What ``update`` does to a model that was fitted with no guidance and its own choice of K.

``corrections``: twenty texts go to the cluster that holds most of their class. ``new_theme``: half the corpus is
last month's, and a class that it never saw makes 8% of this month's.
"""

import time
import warnings
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from shorttext_core._inputs import TextWarning
from shorttext_core.cotc import COTC
from shorttext_core.io.benchmarks import Corpus, subset
from shorttext_core.text.encoders import embed

from .guided import current_settings

METHODS = ("update",)
_N_CORRECTIONS, _NEW_SHARE, _UNRELATED_COSINE = 20, 0.08, 0.4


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
    started = time.process_time()
    after = model.update(corpus.texts, known=known, embeddings=embeddings).labels_
    seconds, is_moved = (
        time.process_time() - started,
        (after != before) & ~np.isin(np.arange(len(before)), rows),
    )
    return {
        "held": float((after[rows] == home[rows]).mean()),
        "followed": int(is_moved.sum()),
        "came_home": int((is_moved & (after == home)).sum()),
        "left_home": int((is_moved & (before == home)).sum()),
        "unrelated": int(
            (is_moved & ((embeddings @ embeddings[rows].T).max(axis=1) < _UNRELATED_COSINE)).sum()
        ),
        "update_seconds": round(seconds, 2),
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
        return deepcopy(model).update(texts, discover=True).labels_ > max(old_ids)

    is_found, is_misfit = in_new_themes(month), model.fits_no_theme(month)
    return {
        "n_new": len(new),
        "found": float(is_found[: len(new)].mean()),
        "taken_along": float(is_found[len(new) :].mean()),
        "quiet_month": float(in_new_themes(subset(corpus, quiet).texts).mean()),
        "misfits_new": float(is_misfit[: len(new)].mean()),
        "misfits_usual": float(is_misfit[len(new) :].mean()),
    }


def score(method: str, corpus: Corpus, seed: int, arguments: Mapping[str, Any]) -> dict[str, Any]:
    protocol = {"corrections": _corrections, "new_theme": _new_theme}[arguments["protocol"]]
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        scores = protocol(corpus, COTC(verbose=False, random_state=seed), np.random.default_rng(seed))
    return {"settings": current_settings(method, corpus.name, arguments), "scores": scores}
