"""The losses of COTC's encoder module (chapter 2). Equation numbers are those of Li et al. (2024).

Each function returns a mean over the batch. ``views`` are a text's augmentations: two contextual ones
and, where there is a graph, a TF-IDF neighbour.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F


def info_nce(anchors: Tensor, positives: Tensor, temperature: float) -> Tensor:
    """For each anchor, -log of its positive's share among all other anchors and all positives. Shape (B,)."""
    anchors, positives = F.normalize(anchors, dim=1), F.normalize(positives, dim=1)
    logits = (anchors / temperature) @ torch.cat([positives, anchors]).T
    logits.diagonal(offset=len(anchors)).fill_(-torch.inf)
    return F.cross_entropy(logits, torch.arange(len(anchors), device=anchors.device), reduction="none")


def contrastive_loss(views: Sequence[Tensor], temperature: float) -> Tensor:
    """Eq 4: the first view's projection picks out each other view of the same text."""
    return torch.stack([info_nce(views[0], view, temperature).mean() for view in views[1:]]).sum()


def cross_entropy_loss(view_logits: Sequence[Tensor], pseudo_labels: Tensor) -> Tensor:
    """Eq 7: every view predicts the text's pseudo-label."""
    return torch.stack([F.cross_entropy(logits, pseudo_labels) for logits in view_logits]).sum()


def categorical_kl(logits_p: Tensor, logits_q: Tensor) -> Tensor:
    """KL(softmax(logits_p) ‖ softmax(logits_q)) for each row. Log-probabilities are valid logits."""
    log_p, log_q = logits_p.log_softmax(dim=-1), logits_q.log_softmax(dim=-1)
    return (log_p.exp() * (log_p - log_q)).sum(dim=-1)


def consistency_loss(logits: Tensor, view_logits: Sequence[Tensor]) -> Tensor:
    """Eq 8: every view predicts what the original text predicts."""
    return torch.stack([categorical_kl(logits, view).mean() for view in view_logits]).sum()


def alignment_loss(encoder_logits: Tensor, tfidf_logits: Tensor) -> Tensor:
    """Eq 9: the two modules predict the same cluster probabilities."""
    return categorical_kl(encoder_logits, tfidf_logits).mean()
