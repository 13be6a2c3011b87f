"""Adaptive optimal transport: pseudo-labels that neither collapse nor force equal cluster sizes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ._checks import check_integer, check_number

# Terms this far below a row's largest are negligible, and as subnormal numbers they would slow every product.
_LOG_FLOOR = -150.0
_FLOAT32_TINY = 1e-38


class ConvergenceError(RuntimeError):
    """The solver stopped before the marginals agreed."""


@dataclass(frozen=True)
class TransportSolution:
    """The result of :func:`adaptive_transport`, in float64 arrays or tensors, as the input was.

    Attributes
    ----------
    plan : shape (N, K)
        Each row sums to 1/N. A row's largest entry is that text's pseudo-label.
    class_marginal : shape (K,)
        The learned share of each class, equal to the plan's column sums.
    potentials : shape (K,)
        The dual variables. Pass them as ``warm_start`` to solve a nearby problem faster.
    n_iter : int
        Newton steps taken.
    """

    plan: Any
    class_marginal: Any
    potentials: Any
    n_iter: int


def class_marginal(potentials: Tensor, epsilon2: float) -> Tensor:
    """The root in (0, 1) of ``g b² - (g + 2 ε₂) b + ε₂ = 0``, in a form that is stable at g = 0."""
    return torch.sigmoid(-torch.asinh(potentials / (2 * epsilon2)))


def dual(potentials: Tensor, log_p: Tensor, epsilon1: float, epsilon2: float) -> tuple[float, Tensor]:
    """The dual objective D(g), and the assignments ``softmax((g + log P) / ε₁)``."""
    scores = (log_p + potentials).div_(epsilon1)
    peak = scores.amax(dim=1, keepdim=True)
    weights = scores.sub_(peak).clamp_(min=_LOG_FLOOR).exp_()
    total = weights.sum(dim=1, keepdim=True)
    b, one_minus_b = class_marginal(potentials, epsilon2), class_marginal(-potentials, epsilon2)
    size_terms = potentials * b - epsilon2 * (b.log() + one_minus_b.log())
    return float(size_terms.sum() - epsilon1 * (peak + total.log()).mean()), weights.div_(total)


def _newton(
    log_p: Tensor, g: Tensor, epsilon1: float, epsilon2: float, tolerance: float, max_iter: int
) -> tuple[Tensor, Tensor, int]:
    """Climb the dual from ``g``. Returns the potentials, their assignments and the steps taken."""
    value, q = dual(g, log_p, epsilon1, epsilon2)
    for step in range(max_iter):
        b, columns = class_marginal(g, epsilon2), q.mean(dim=0)
        gradient = b - columns
        if gradient.abs().sum() <= tolerance:
            return g, q, step
        size_curvature = 1 / (epsilon2 * (b**-2 + class_marginal(-g, epsilon2) ** -2))
        curvature = torch.diag(size_curvature + columns / epsilon1) - q.T @ q / (len(q) * epsilon1)
        direction = torch.linalg.solve(curvature, gradient)
        slope = float(gradient @ direction)
        # Near the optimum the gain is below rounding error, which must not reject a good step.
        rounding = 1e-14 * (1 + abs(value) + float(g.abs().max()))
        length = 1.0
        while True:
            new_value, q = dual(g + length * direction, log_p, epsilon1, epsilon2)
            gain = new_value - value
            if gain >= 1e-4 * length * slope - rounding or length < 1e-14:
                break
            # The top of the parabola through what is known, kept within safe bounds.
            length *= min(0.5, max(0.1, length * slope / (2 * (length * slope - gain))))
        g, value = g + length * direction, new_value
    return g, q, max_iter


def _log_probabilities(probabilities: Any) -> Tensor:
    if isinstance(probabilities, Tensor):
        p = probabilities.detach().double()
    else:
        p = torch.from_numpy(np.array(probabilities, dtype=np.float64, order="C"))
    if p.ndim != 2 or 0 in p.shape:
        raise ValueError(f"probabilities must have shape (texts, classes); got {tuple(p.shape)}.")
    if not torch.isfinite(p).all() or (p < 0).any():
        raise ValueError("probabilities must be finite and not negative. Apply a softmax to logits first.")
    if (empty := (p.sum(dim=1) == 0).nonzero()).numel():
        raise ValueError(f"Every row of probabilities needs a positive entry; row {int(empty[0])} has none.")
    # A zero is a softmax that underflowed: very unlikely, but not forbidden.
    smallest = min(_FLOAT32_TINY, float(p.where(p > 0, 1.0).min()))
    return p.clamp(min=smallest).log()


def adaptive_transport(
    probabilities: Any,
    epsilon1: float = 0.1,
    epsilon2: float = 0.01,
    *,
    warm_start: Any = None,
    tolerance: float = 1e-9,
    max_iter: int = 200,
) -> TransportSolution:
    r"""Assign N texts to K classes whose sizes are learned too.

    Solves

    .. math::

        \min_{r, b}\; \langle r, -\log P \rangle + \epsilon_1 \sum_{ij} r_{ij} (\log r_{ij} - 1)
        - \epsilon_2 \sum_j \left[ \log b_j + \log (1 - b_j) \right]

    subject to :math:`r \mathbf{1} = \mathbf{1} / N` and :math:`r^\top \mathbf{1} = b`, by Newton's method
    on the dual, which is smooth and strictly concave in K variables.

    Parameters
    ----------
    probabilities : array or tensor of shape (N, K)
        Predicted class probabilities, :math:`P`.
    epsilon1 : float
        The weight of the entropy. Smaller values give a harder plan.
    epsilon2 : float
        The weight of the penalty on class sizes. Larger values give more equal classes.
    warm_start : array or tensor of shape (K,), optional
        The ``potentials`` of an earlier solution.
    tolerance : float
        The largest total difference allowed between the plan's column sums and the class marginal.
    max_iter : int
        The largest number of Newton steps.

    Returns
    -------
    TransportSolution

    Raises
    ------
    ConvergenceError
        If the marginals still differ after ``max_iter`` steps.
    """
    for name, number in [("epsilon1", epsilon1), ("epsilon2", epsilon2), ("tolerance", tolerance)]:
        check_number(name, number)
    check_integer("max_iter", max_iter, 1)
    log_p = _log_probabilities(probabilities)
    n_texts, n_classes = log_p.shape

    if n_classes == 1:
        g, q, b, n_iter = log_p.new_zeros(1), torch.ones_like(log_p), log_p.new_ones(1), 0
    else:
        if warm_start is None:
            g = log_p.new_full((n_classes,), epsilon2 * (n_classes - n_classes / (n_classes - 1)))
        else:
            g = torch.as_tensor(warm_start).to(log_p)
            if g.shape != (n_classes,) or not torch.isfinite(g).all():
                raise ValueError(
                    f"warm_start must be {n_classes} finite numbers; got shape {tuple(g.shape)}."
                )
        g, q, n_iter = _newton(log_p, g, epsilon1, epsilon2, tolerance, max_iter)
        b = class_marginal(g, epsilon2)
        error = float((b - q.mean(dim=0)).abs().sum())
        if error > tolerance or math.isnan(error):
            raise ConvergenceError(
                f"The marginals still differ by {error:.1e} after {n_iter} steps (tolerance {tolerance:.1e}). "
                "Raise max_iter or epsilon1."
            )

    parts = [q / n_texts, b, g]
    plan, marginal, potentials = (
        parts if isinstance(probabilities, Tensor) else [part.numpy() for part in parts]
    )
    return TransportSolution(plan, marginal, potentials, n_iter)
