"""From the trained modules to clusters and their keywords: a theme model's first draft (chapter 5)."""

import numpy as np
import torch
from scipy.special import softmax
from sklearn.preprocessing import normalize

from .._inputs import DistinctTexts
from .._parts import parts
from ..graphs.partitions import cluster_sums
from ..themes.clusters import Clusters
from ..themes.draft import Draft, Head
from ..themes.sample import Sample
from ..themes.state import State
from .stages import Fitted

# A text keeps its full confidence if it lies at least as near its cluster as this share of texts do not.
_ATYPICAL_SHARE = 0.2


def offsets_that_fill_every_cluster(logits: np.ndarray) -> np.ndarray:
    """Raise each empty cluster's logit just enough to win the text that suits it best."""
    offsets = np.zeros(logits.shape[1], dtype=np.float32)
    # With few texts to a cluster, one cluster's gain often empties another, so small corpora get more rounds.
    for _ in range(len(offsets) * (20 if len(logits) < 10 * len(offsets) else 2)):
        shifted = logits + offsets
        labels = shifted.argmax(axis=1)
        sizes = np.bincount(labels, minlength=len(offsets))
        if sizes.all():
            break
        empty = sizes.argmin()
        shortfalls = np.sort((shifted.max(axis=1) - shifted[:, empty])[sizes[labels] > 1])
        # Halfway to the next text, so that rounding cannot move either.
        offsets[empty] += max(shortfalls[:2].mean(), shortfalls[0] + 1e-3)
    return offsets


def _decoder_relevance(fitted: Fitted, sizes: np.ndarray) -> list[dict[str, float]]:
    """log p(word | μ_k) - log p(word): E·μ, put on one scale for all components."""
    vae = fitted.network.vae
    if not vae:
        return [{} for _ in sizes]
    with torch.no_grad():
        log_p = (vae.word_relevance() + vae.decoder.bias).log_softmax(dim=1).cpu()
        overall = (log_p + torch.from_numpy(sizes / sizes.sum()).log()[:, None]).logsumexp(dim=0)
    return [dict(zip(fitted.vocabulary.words, row, strict=True)) for row in (log_p - overall).tolist()]


def drafted_state(rows: DistinctTexts, texts: Sample, fitted: Fitted) -> State:
    logits, blocks = fitted.outputs.encoder_log_p, list(parts(len(texts)))
    offsets, draft = offsets_that_fill_every_cluster(logits), Draft(texts.embeddings.mean(axis=0))
    labels = (logits + offsets).argmax(axis=1)
    sums = [
        cluster_sums(draft.directions(texts.embeddings[part]), labels[part], len(offsets)) for part in blocks
    ]
    centroids = normalize(np.sum(sums, axis=0))
    cosines = np.vstack([draft.directions(texts.embeddings[part]) @ centroids.T for part in blocks])
    usual = np.quantile(cosines[np.arange(len(labels)), labels], _ATYPICAL_SHARE)
    weights = {name: value.cpu().numpy() for name, value in fitted.network.state_dict().items()}
    usual_cosine = np.array(max(usual, 1e-3), np.float32)
    head = Head.of(weights, offsets=offsets, centroids=centroids, usual_cosine=usual_cosine)
    probabilities = np.empty_like(logits)
    for part in blocks:
        sharp = softmax(logits[part] + offsets, axis=1)
        probabilities[part] = head.tempered(sharp, draft.directions(texts.embeddings[part]))

    sizes = np.bincount(labels, rows.copies, len(offsets))
    rank_by_size = np.argsort(np.argsort(-sizes, kind="stable"))
    # Only texts that the encoder cannot tell apart leave a component empty; it is no cluster of its own.
    rank_by_size[sizes == 0] = 0
    clusters = Clusters(rank_by_size, len(sizes)).describing(
        rows, texts.embeddings, probabilities, cosines, _decoder_relevance(fitted, sizes)
    )
    return State.first(texts, Draft(draft.centre, head), clusters, multi_label=False)
