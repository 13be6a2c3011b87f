"""The self-training objective of deep embedded clustering (Xie et al., 2016), for Self-Train and SCCL."""

import torch
from torch import Tensor


def soft_assignments(points: Tensor, centres: Tensor) -> Tensor:
    """Student's kernel with one degree of freedom: p_ik ∝ 1 / (1 + ‖z_i - μ_k‖²)."""
    squares = (points**2).sum(dim=1, keepdim=True) - 2 * points @ centres.T + (centres**2).sum(dim=1)
    kernel = 1 / (1 + squares.clamp(min=0))
    return kernel / kernel.sum(dim=1, keepdim=True)


@torch.no_grad()
def sharpened(assignments: Tensor) -> Tensor:
    """The target q_ik ∝ p_ik² / Σ_j p_jk: more confident, and less in favour of large clusters."""
    weights = assignments**2 / assignments.sum(dim=0)
    return weights / weights.sum(dim=1, keepdim=True)


def self_training_loss(assignments: Tensor, targets: Tensor) -> Tensor:
    """The mean of KL(q_i ‖ p_i)."""
    return torch.nn.functional.kl_div(assignments.log(), targets, reduction="batchmean")
