"""Adaptive optimal transport: pseudo-labels that neither collapse nor force equal cluster sizes (chapter 3)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from ._checks import check_integer, check_number

# Terms this far below a row's largest are negligible, and as subnormal numbers they would slow every product.
_LOG_FLOOR = -150.0
_FLOAT32_TINY = 1e-38
_MAX_RETRIES = 40
# A warm start that needs more steps than this is too far off, and starting afresh is quicker.
_WARM_STEPS = 20


class ConvergenceError(RuntimeError):
    """The solver stopped before the transport plan's column sums agreed with the class marginal."""


@dataclass(frozen=True)
class TransportSolution:
    """The result of :func:`adaptive_transport`. It holds float64 tensors if the input was a tensor, and else arrays.

    Attributes
    ----------
    plan : shape (N, K)
        The transport plan. Each row sums to 1/N, and the column of its largest entry is that text's pseudo-label.
    class_marginal : shape (K,)
        The learned share of each class, equal to the plan's column sums.
    potentials : shape (K,)
        The dual variables. Pass them as ``warm_start`` to solve a nearby problem faster.
    n_iter : int
        The number of Newton steps, including those at the larger values of ``epsilon1`` that are solved first.
    """

    plan: Any
    class_marginal: Any
    potentials: Any
    n_iter: int


class _Dual:
    """The dual objective D(g) at one value of ε₁.

    Its argument is ``g - origin``, where ``origin`` is the potential of equal classes. A large ε₂ makes g
    huge, and the small differences that decide the plan would otherwise be rounded away.
    """

    def __init__(self, log_p: Tensor, epsilon1: float, epsilon2: float) -> None:
        self.log_p, self.epsilon1, self.epsilon2 = log_p, epsilon1, epsilon2
        n_classes = log_p.shape[1]
        self.origin = epsilon2 * (n_classes - n_classes / (n_classes - 1))

    def _size_logits(self, g: Tensor) -> Tensor:
        return -torch.asinh((self.origin + g) / (2 * self.epsilon2))

    def sizes(self, g: Tensor) -> Tensor:
        """The root in (0, 1) of ``g b² - (g + 2 ε₂) b + ε₂ = 0``, in a form that is stable at g = 0."""
        return self._size_logits(g).sigmoid()

    def evaluate(self, g: Tensor) -> tuple[float, Tensor]:
        """D(g), and the assignments ``softmax((g + log P) / ε₁)``."""
        scores = (self.log_p + g).div_(self.epsilon1)
        peak = scores.amax(dim=1, keepdim=True)
        weights = scores.sub_(peak).clamp_(min=_LOG_FLOOR).exp_()
        total = weights.sum(dim=1, keepdim=True)
        logits = self._size_logits(g)
        penalty = -(logsigmoid(logits) + logsigmoid(-logits))
        size_terms = ((self.origin + g) * logits.sigmoid() + self.epsilon2 * penalty).sum() - self.origin
        return float(size_terms - self.epsilon1 * (peak + total.log()).mean()), weights.div_(total)

    def curvature(self, g: Tensor, q: Tensor) -> Tensor:
        """Minus the Hessian. The diagonal is a sum of links, as ``c - QᵀQ / N`` cancels for a sharp Q."""
        logits = self._size_logits(g)
        size_curvature = 1 / (self.epsilon2 * (logits.sigmoid() ** -2 + (-logits).sigmoid() ** -2))
        links = (q.T @ q).fill_diagonal_(0) / (len(q) * self.epsilon1)
        return torch.diag(size_curvature + links.sum(dim=1)) - links

    def rescale(self, g: Tensor, columns: Tensor) -> Tensor:
        """A Sinkhorn step in which the sizes move too: bisect ``c exp((x - g) / ε₁) = b(x)`` for x."""
        fixed_sizes = g + self.epsilon1 * (self.sizes(g) / columns).log()
        low, high = torch.minimum(g, fixed_sizes), torch.maximum(g, fixed_sizes)
        for _ in range(30):
            middle = (low + high) / 2
            too_high = columns * ((middle - g) / self.epsilon1).exp() > self.sizes(middle)
            low, high = low.where(too_high, middle), middle.where(too_high, high)
        return (low + high) / 2


def _climb(
    dual: _Dual, g: Tensor, is_done: Callable[[Tensor, Tensor], bool], max_iter: int
) -> tuple[Tensor, Tensor, int]:
    """Newton's method, until ``is_done(sizes, columns)``. Returns potentials, assignments and steps taken."""
    value, q = dual.evaluate(g)
    radius = 3 * dual.epsilon1
    for step in range(max_iter):
        columns = q.mean(dim=0)
        # A column is exponential in its potential, so Newton's quadratic model fails far from the right size.
        if _mismatch(dual.sizes(g), columns) > 0.5:
            g = dual.rescale(g, columns)
            value, q = dual.evaluate(g)
            columns = q.mean(dim=0)
        if is_done(sizes := dual.sizes(g), columns):
            return g, q, step
        gradient, curvature = sizes - columns, dual.curvature(g, q)
        # Near the optimum the gain is below rounding error, which must not reject a good step.
        rounding = 1e-14 * (1 + abs(value) + float(g.abs().max()))
        for _ in range(_MAX_RETRIES):
            # This damping keeps each potential's move within the radius, and vanishes at the optimum.
            move = torch.linalg.solve(curvature + torch.diag(gradient.abs() / radius), gradient)
            promised = float(gradient @ move - move @ curvature @ move / 2)
            new_value, q = dual.evaluate(g + move)
            delivered = (new_value - value + rounding) / (promised + rounding)
            if delivered > 0.75:
                radius *= 3
            elif delivered < 0.25:
                radius = min(radius, float(move.abs().max())) / 3
            if delivered > 1e-4:
                break
        g, value = g + move, new_value
    return g, q, max_iter


def _mismatch(sizes: Tensor, columns: Tensor) -> float:
    """The largest relative difference, so that a tiny class counts as much as a large one."""
    return float((sizes / columns).log().abs().max())


def _annealing(log_p: Tensor, epsilon1: float) -> list[float]:
    """Larger values of ε₁ to solve roughly first: when costs dwarf ε₁, the dual has sharp corners."""
    spread = float((log_p.amax(dim=1) - log_p.amin(dim=1)).max())
    stages = []
    while 20 * epsilon1 < spread:
        stages.append(epsilon1 := 4 * epsilon1)
    return stages[::-1]


def _solve(
    log_p: Tensor, epsilon1: float, epsilon2: float, start: Tensor | None, tolerance: float, max_iter: int
) -> tuple[Tensor, Tensor, Tensor, int]:
    """The assignments, the class sizes, the potentials and the steps taken, for two classes or more."""
    dual, n_iter = _Dual(log_p, epsilon1, epsilon2), 0

    def agree(sizes: Tensor, columns: Tensor) -> bool:
        return bool((sizes - columns).abs().sum() <= tolerance)

    if start is not None:
        g, q, n_iter = _climb(dual, start - dual.origin, agree, min(max_iter, _WARM_STEPS))
        if agree(dual.sizes(g), q.mean(dim=0)) or n_iter == max_iter:
            return q, dual.sizes(g), dual.origin + g, n_iter
    g = torch.zeros_like(log_p[0])
    for smoother in _annealing(log_p, epsilon1):
        stage = _Dual(log_p, smoother, epsilon2)
        g, _, steps = _climb(stage, g, lambda b, c: _mismatch(b, c) <= 0.3, max_iter - n_iter)
        n_iter += steps
    g, q, steps = _climb(dual, g, agree, max_iter - n_iter)
    return q, dual.sizes(g), dual.origin + g, n_iter + steps


def _as_float64(values: Any) -> Tensor:
    if isinstance(values, Tensor):
        # Apple's GPUs have no float64.
        return (values.cpu() if values.is_mps else values).detach().double()
    return torch.from_numpy(np.array(values, dtype=np.float64, order="C"))


def _log_probabilities(probabilities: Any) -> Tensor:
    p = _as_float64(probabilities)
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
    r"""Assign N texts to K classes, and learn the sizes of the classes at the same time.

    This solves

    .. math::

        \min_{r, b}\; \langle r, -\log P \rangle + \epsilon_1 \sum_{ij} r_{ij} (\log r_{ij} - 1)
        - \epsilon_2 \sum_j \left[ \log b_j + \log (1 - b_j) \right]

    subject to :math:`r \mathbf{1} = \mathbf{1} / N` and :math:`r^\top \mathbf{1} = b`, by Newton's method
    on the dual, which is smooth and strictly concave in K variables.

    Parameters
    ----------
    probabilities : array or tensor of shape (N, K)
        Predicted class probabilities, :math:`P`. A zero counts as very unlikely, not as forbidden.
    epsilon1 : float
        The weight of the entropy. Smaller values give a transport plan that is closer to a hard assignment.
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

    if warm_start is not None:
        warm_start = _as_float64(warm_start).to(log_p.device)
        if warm_start.shape != (n_classes,) or not torch.isfinite(warm_start).all():
            raise ValueError(
                f"warm_start must be {n_classes} finite numbers; got shape {tuple(warm_start.shape)}."
            )

    if n_classes == 1:
        q, b, g, n_iter = torch.ones_like(log_p), log_p.new_ones(1), log_p.new_zeros(1), 0
    else:
        q, b, g, n_iter = _solve(log_p, float(epsilon1), float(epsilon2), warm_start, tolerance, max_iter)
    error = float((b - q.mean(dim=0)).abs().sum())
    if error > tolerance or math.isnan(error):
        raise ConvergenceError(
            f"The marginals still differ by {error:.1e} after {n_iter} steps (tolerance {tolerance:.1e}). "
            "Raise max_iter or epsilon1."
        )

    parts = [q / n_texts, b, g]
    plan, marginal, potentials = (
        part if isinstance(probabilities, Tensor) else part.numpy() for part in parts
    )
    return TransportSolution(plan, marginal, potentials, n_iter)
