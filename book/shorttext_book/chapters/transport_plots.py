"""Chapter 3's figures. The chapter runs the solvers, and these functions draw what they did."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.optimize import linear_sum_assignment

from shorttext_core.report.maps import PALETTE

from .style import BLUE, GREEN, GREY, ORANGE, RED

ShareFormula = Callable[[np.ndarray, float], np.ndarray]


def self_training(points: np.ndarray, groups: np.ndarray, histories: Mapping[str, list[np.ndarray]]) -> None:
    """A column for the true groups, and one for each rule's labels in every round."""
    k, n_rounds = groups.max() + 1, max(map(len, histories.values()))
    colours, panels = np.array(PALETTE[:k]), {"True groups": [groups] * n_rounds, **histories}
    _, axes = plt.subplots(2, len(panels), figsize=(8.8, 4.5), sharey="row", height_ratios=[3, 2])
    for (name, history), (above, below) in zip(panels.items(), axes.T, strict=True):
        overlap = np.histogram2d(history[-1], groups, bins=np.arange(k + 1))[0]
        matched = linear_sum_assignment(overlap, maximize=True)[1]  # gives each cluster its group's colour
        rounds = matched[np.array(history)]
        above.scatter(*points.T, c=colours[rounds[-1]], s=5, linewidths=0)
        above.set(title=name, xlabel="first coordinate", aspect="equal")
        counts = np.array([np.bincount(labels, minlength=k) for labels in rounds])
        below.stackplot(np.arange(1, n_rounds + 1), counts.T, colors=colours, linewidth=0)
        below.set(xlabel="round", xlim=(1, n_rounds), ylim=(0, len(points)))
    axes[0, 0].set_ylabel("second coordinate")
    axes[1, 0].set_ylabel("points in each cluster")


def shares(stable: ShareFormula, printed: ShareFormula) -> None:
    _, (left, right) = plt.subplots(1, 2, figsize=(8.4, 3))
    s = np.linspace(-1, 1, 801)
    for epsilon2 in [1, 0.1, 0.01]:
        left.plot(s, stable(s, epsilon2), label=rf"$\epsilon_2 = {epsilon2}$")
    left.set(xlabel="potential $s$", ylabel="share $b(s)$", title="The share that goes with a potential")
    left.set_xticks([-1, -0.5, 0, 0.5, 1])
    left.legend()

    s = np.geomspace(1e-17, 1e-6, 200)
    series = 0.5 - s / 8  # at ε₂ = 1 the next term is of order s³, far below rounding
    for formula, name, colour in [(printed, "equation 30", RED), (stable, "sigmoid form", BLUE)]:
        right.loglog(s, np.maximum(abs(formula(s, 1) - series), 1e-17), ".", ms=3, color=colour, label=name)
    right.set(xlabel="potential $s$", ylabel="error in $b(s)$")
    right.set_title(r"Rounding near $s = 0$, at $\epsilon_2 = 1$")
    right.legend(markerscale=3)


def iterations(errors_of: Mapping[tuple[str, float], np.ndarray]) -> None:
    """The error after each step, by the variant's name and ε₂. The first variant is the printed one."""
    names, weights = (list(dict.fromkeys(key[part] for key in errors_of)) for part in (0, 1))
    figure, axes = plt.subplots(1, len(weights), figsize=(8.8, 3.3), sharey=True)
    styles = [(RED, 1, 1e11), (ORANGE, 3.5, 1e8), (BLUE, 1, 1e5)]  # the last is the height of a note
    for (name, epsilon2), errors in errors_of.items():
        axis, (colour, width, height) = axes[weights.index(epsilon2)], styles[names.index(name)]
        axis.semilogy(np.arange(1, len(errors) + 1), errors, color=colour, lw=width, label=name)
        if not np.isfinite(errors).all():
            step = np.isfinite(errors).argmin() + 1
            axis.annotate(f"NaN at step {step}", (step, height), color=colour, weight="bold", size=9)
        axis.set(title=rf"$\epsilon_2 = {epsilon2}$", xlabel="step", ylim=(1e-17, 1e13))
    axes[0].set_ylabel("error in row and column sums")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)


def stability(grid: np.ndarray, eigenvalues: np.ndarray, settled: np.ndarray, estimate: np.ndarray) -> None:
    _, axis = plt.subplots(figsize=(7, 3.2))
    axis.axhspan(-100, -1, color=RED, alpha=0.08, lw=0)
    axis.plot(grid, estimate, "--", color=GREY, label="rough estimate")
    axis.plot(grid[settled], eigenvalues[settled], "o", color=BLUE, label="the iteration converged")
    axis.plot(grid[~settled], eigenvalues[~settled], "X", color=RED, ms=7, label="it did not converge")
    axis.set_yscale("symlog", linthresh=1)
    axis.set_yticks([1, 0, -1, -10, -100], ["1", "0", "−1", "−10", "−100"])
    axis.set(xscale="log", xlabel=r"$\epsilon_2$", ylabel="lowest eigenvalue", ylim=(-100, 1.2))
    axis.legend(loc="lower right")


def newton(
    dual: Callable[[np.ndarray], float], path: np.ndarray, errors_of: Mapping[float, np.ndarray]
) -> None:
    """The path on the dual of two clusters, beside the errors on five clusters by ε₂."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8.4, 3.5))
    first, second = np.linspace(-0.2, 0.05, 45), np.linspace(-0.05, 0.2, 45)
    heights = [[dual(np.array([x, y])) for x in first] for y in second]
    levels = np.quantile(heights, [0.1, 0.25, 0.4, 0.55, 0.7, 0.82, 0.92, 0.98])
    contours = left.contour(first, second, heights, levels, colors=BLUE, linewidths=0.8)
    left.clabel(contours, levels[2::2], fontsize=8, fmt="%.3f")
    left.plot(*path.T, "o-", color=ORANGE, ms=5)
    left.annotate("start", path[0], xytext=(6, -12), textcoords="offset points")
    left.set(xlabel="$g_1$ (large cluster)", ylabel="$g_2$ (small cluster)")
    left.set_title(r"$D(g)$ for two clusters, $\epsilon_2 = 0.01$")
    for epsilon2, errors in errors_of.items():
        right.semilogy(np.maximum(errors, 1e-16), "o-", ms=3, label=rf"$\epsilon_2 = {epsilon2}$")
    right.set(xlabel="Newton step", ylabel="error in column sums", title="All five clusters")
    right.xaxis.get_major_locator().set_params(integer=True)
    right.legend(loc="lower left")


def solution(axes: Sequence[Axes], P: np.ndarray, Q: np.ndarray, b: np.ndarray, groups: np.ndarray) -> None:
    """The soft assignments ``Q`` that come from the predictions ``P``, and the shares ``b``."""
    (left, right), (n, k), sizes = axes, P.shape, np.bincount(groups)
    every_tenth = np.lexsort([-P[np.arange(n), groups], groups])[5::10]  # by group, surest first
    left.imshow(Q[every_tenth], vmin=0, vmax=1, aspect="auto", extent=(0.5, k + 0.5, n, 0))
    left.hlines(sizes.cumsum()[:-1], 0.5, k + 0.5, color=ORANGE, lw=1)
    left.set(title="$Q$: white is 0, dark is 1", xlabel="cluster", ylabel="points, group by group")

    clusters, labelled = np.arange(1, k + 1), np.bincount(Q.argmax(axis=1), minlength=k) / n
    right.bar(clusters - 0.2, b, 0.4, color=BLUE, label="share $b_j$")
    right.bar(clusters + 0.2, labelled, 0.4, color=GREY, label="pseudo-labels")
    right.hlines(sizes / n, clusters - 0.45, clusters + 0.45, color=ORANGE, lw=2, label="true group")
    right.set(title="Cluster sizes", xlabel="cluster", ylabel="fraction of all points")
    right.set(ylim=(0, 0.56), xticks=clusters)
    right.legend()


def _sizes(axis: Axes, labels: np.ndarray, **style: Any) -> None:
    sizes = np.sort(np.unique(labels, return_counts=True)[1])[::-1]
    axis.semilogy(np.arange(1, len(sizes) + 1), sizes, **style)


def on_a_corpus(
    in_use: pd.Series, accuracy: pd.Series, found: Mapping[tuple[str, str], np.ndarray], classes: np.ndarray
) -> None:
    """The first three arguments are indexed by the initialisation and the rule."""
    _, axes = plt.subplot_mosaic("ua;ss", figsize=(8.4, 5.8))
    for panel, values, label in [("u", in_use, "non-empty clusters"), ("a", 100 * accuracy, "accuracy (%)")]:
        for origin, colour, marker in [("untrained head", ORANGE, "s"), ("K-Means", BLUE, "o")]:
            curve = values[origin]
            axes[panel].plot(list(curve.index), curve, marker=marker, color=colour, label=f"from {origin}")
        axes[panel].set(xlabel=r"argmax, then $\epsilon_2$", ylabel=label, ylim=(0, None))
    axes["u"].legend()

    below = axes["s"]
    _sizes(below, classes, color="black", lw=2.5, label="true classes")
    for name, colour in [("argmax", RED), ("0.001", GREEN), ("10", GREY)]:
        label = name if name == "argmax" else rf"$\epsilon_2 = {name}$"
        _sizes(below, found["untrained head", name], color=colour, label=label)
    below.set(xlabel="clusters, largest first", ylabel="texts", title="Sizes reached from the untrained head")
    below.legend(ncols=2)
