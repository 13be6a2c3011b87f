"""The start of a guided fit: named themes first, then any groups that no name or answer claims (chapter 12)."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.preprocessing import normalize

from .._inputs import warn
from ..cotc.choose_k import choose_n_clusters
from ..cotc.settings import Settings
from ..cotc.start import choose_start
from ..cotc.views import Views
from ..graphs.partitions import cluster_sums, indicator
from ..graphs.smoothing import centred
from .guidance import GUIDANCE, Likeness, guided_rows, infer_plan, name_prior, partition_prior


@dataclass(frozen=True)
class Codebook:
    """The named themes. The first few were listed in ``themes``, and have been embedded beside the texts."""

    names: list[str]
    name_vectors: np.ndarray
    text_vectors: np.ndarray


@dataclass(frozen=True)
class GuidedStart:
    names: list[str]
    rows: np.ndarray  # all, or a sample
    plan: np.ndarray  # of those rows, with a column for each id
    ids: np.ndarray  # those that have texts, each of which gets a component of the networks
    labels: np.ndarray  # for all texts, a place in `ids`
    k_criterion: pd.DataFrame | None


def _fits_some_text(codebook: Codebook) -> np.ndarray:
    """Whether each listed name has texts near it, both outright and compared with the other names."""
    mean, names = normalize(codebook.text_vectors.mean(axis=0, keepdims=True)), codebook.name_vectors
    cosines = centred(codebook.text_vectors) @ normalize(names - names @ mean.T * mean).T
    best = np.sort(cosines, axis=0)[-3:].mean(axis=0)
    return best >= max(GUIDANCE.least_name_cosine, np.median(best) / 2)


def _prior_of_names(codebook: Codebook, likeness: Likeness, answers: np.ndarray) -> np.ndarray:
    prior = np.zeros((len(answers), len(codebook.names)), dtype=np.float32)
    if not (n_listed := len(codebook.name_vectors)):
        return prior
    prior[:, :n_listed] = name_prior(likeness, codebook.text_vectors, codebook.name_vectors)
    is_unfit = ~_fits_some_text(codebook) & ~np.isin(np.arange(n_listed), answers)
    if is_unfit.all():
        warn("No text is close to any of the themes' names, so expect little of them. Describe the themes.")
    else:
        prior[:, np.flatnonzero(is_unfit)] = -GUIDANCE.evidence_weight
    return prior


def _claimed(found: np.ndarray, prior: np.ndarray, answers: np.ndarray, n_free: int | None) -> np.ndarray:
    """For each cluster found without guidance, the named theme that takes it, or else a new column after them."""
    sizes, n_named = np.bincount(found), prior.shape[1]
    by_name = cluster_sums(prior, found) / sizes.clip(min=1)[:, None] / GUIDANCE.name_weight
    votes = np.zeros_like(by_name)
    np.add.at(votes, (found[answers >= 0], answers[answers >= 0]), 1)
    # A name claims the clusters that suit it nearly as well as its best one; an answer claims outright.
    claims = np.minimum(by_name / by_name.max(axis=0).clip(min=1e-6), by_name).clip(min=0) + 2 * votes
    weakest = np.argsort(claims.max(axis=1), kind="stable")
    free = weakest[: int((claims.max(axis=1) < GUIDANCE.claim_share).sum()) if n_free is None else n_free]
    columns = (claims + 1e-3 * by_name).argmax(axis=1)
    columns[free[np.argsort(-sizes[free], kind="stable")]] = n_named + np.arange(len(free))
    return columns


def _first_plan(
    texts: list[str],
    embeddings: np.ndarray,
    answers: np.ndarray,
    codebook: Codebook,
    n_clusters: int | str,
    given: np.ndarray | None,
    settings: Settings,
    seed: int,
) -> tuple[np.ndarray, pd.DataFrame | None]:
    likeness, n_named, k_criterion = Likeness(texts, embeddings), len(codebook.names), None
    prior = _prior_of_names(codebook, likeness, answers)
    if n_clusters != n_named or given is not None:
        n_free = None if n_clusters == "auto" else int(n_clusters) - n_named
        if (found := given) is None:
            views = Views(texts, embeddings, settings, seed)
            if n_free is None:
                n_clusters, k_criterion = choose_n_clusters(views, False)
            found = choose_start(views, min(max(int(n_clusters), n_named + 1), len(texts))).labels
        columns = _claimed(found, prior, answers, n_free)
        width = max(n_named, columns.max() + 1)
        # A name alone cannot tell what it does not cover, so the groups that the texts form have a say.
        groups = partition_prior(indicator(columns[found], width).toarray(), answers)
        prior = np.pad(prior, ((0, 0), (0, width - n_named))) + GUIDANCE.group_share * groups
    upheld = np.where(prior.max(axis=1) > 0, prior.argmax(axis=1), -1)
    return softmax(infer_plan(likeness, prior, answers, upheld), axis=1).astype(np.float32), k_criterion


def guided_start(
    texts: list[str],
    embeddings: np.ndarray,
    answers: np.ndarray,
    codebook: Codebook,
    n_clusters: int | str,
    given: np.ndarray | None,
    settings: Settings,
    seed: int,
) -> GuidedStart:
    """``given`` is the user's own initial partition, in which the named themes then look for their places."""
    rows, n_named = guided_rows(answers), len(codebook.names)
    codebook = replace(codebook, text_vectors=codebook.text_vectors[rows])
    given = None if given is None else given[rows]
    sampled = [texts[row] for row in rows], embeddings[rows], answers[rows]
    plan, k_criterion = _first_plan(*sampled, codebook, n_clusters, given, settings, seed)
    plan = plan[:, np.union1d(np.arange(n_named), plan.argmax(axis=1))]
    ids, sampled_labels = np.unique(plan.argmax(axis=1), return_inverse=True)
    centre = embeddings[rows].mean(axis=0)
    centres = normalize(cluster_sums(centred(embeddings[rows]), sampled_labels))
    labels = (embeddings @ centres.T - centre @ centres.T).argmax(axis=1)
    labels[rows], labels[answers >= 0] = sampled_labels, np.searchsorted(ids, answers[answers >= 0])
    return GuidedStart(codebook.names, rows, normalize(plan, "l1"), ids, labels, k_criterion)
