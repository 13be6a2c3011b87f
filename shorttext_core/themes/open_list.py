"""An open list of themes: the named ones, and then the clusters that no name or label claims (chapter 12)."""

from dataclasses import replace

import numpy as np

from ..graphs.partitions import cluster_sums
from .clusters import Clusters
from .settings import Settings
from .state import State


def _claimed(
    clusters: np.ndarray, by_name: np.ndarray, votes: np.ndarray, n_free: int | None, settings: Settings
) -> np.ndarray:
    """For each cluster, the id of the named theme that takes it, or else an id of its own after theirs.

    ``by_name`` has the standard scores of the texts of ``clusters``, and ``votes`` each cluster's labels by theme.
    """
    sizes, n_named = np.bincount(clusters, minlength=len(votes)), votes.shape[1]
    suits = cluster_sums(by_name, clusters, len(votes)) / sizes.clip(min=1)[:, None]
    # A name claims the clusters that suit it nearly as well as its best one; a label claims outright.
    claims = np.minimum(suits / suits.max(axis=0).clip(min=1e-6), suits).clip(min=0) + 2 * votes
    weakest = np.argsort(claims.max(axis=1), kind="stable")
    free = weakest[: int((claims.max(axis=1) < settings.claim_share).sum()) if n_free is None else n_free]
    ids = (claims + 1e-3 * suits).argmax(axis=1)
    ids[free[np.argsort(-sizes[free], kind="stable")]] = n_named + np.arange(len(free))
    return ids


def with_clusters(named: State, drafted: State, n_free: int | None) -> State:
    """A name alone cannot tell what it does not cover, so the clusters become a draft that is lightly held."""
    lesson, likeness, shift = named.lesson, named.classifier.likeness, drafted.width
    clusters, n_named = drafted.inferred(lesson.pool).argmax(axis=1), len(named.clusters.ids)
    by_name = np.zeros((len(clusters), n_named), dtype=np.float32)
    if lesson.codebook.words:
        scores = lesson.codebook.standard_scores(likeness, likeness.features)
        by_name[:, lesson.codebook.components] = scores * lesson.codebook.fits_some_text(likeness)
    votes = cluster_sums(lesson.targets[:, :n_named].astype(np.float32), clusters[lesson.labelled], shift)
    ids = _claimed(clusters, by_name, votes, n_free, lesson.settings)
    themes = Clusters(
        np.zeros(0, int), 0, given_names=named.clusters.given_names, descriptions=named.clusters.descriptions
    )
    state = replace(
        named,
        clusters=themes.with_components([*ids.tolist(), *named.clusters.id_of_component.tolist()]),
        centres=np.vstack([drafted.centres, named.centres]),
        labels=tuple(
            replace(one, components=tuple(shift + k for k in one.components)) for one in named.labels
        ),
    )
    codebook = replace(lesson.codebook, components=shift + lesson.codebook.components)
    return state.relearned(
        lesson.pool[:0], replace(drafted.lesson.draft, trust=lesson.settings.claimed_trust), codebook
    )
