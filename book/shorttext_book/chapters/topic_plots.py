"""The figures of chapter 8. Each function draws one, and the chapter gives it its caption."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import pyplot as plt

from ..experiments.topics import FittedTopics
from .style import BLUE, GREEN, GREY, ORANGE, RED

_BOXES = {
    "x": (0, 0.5, "short\ntext $x$", BLUE),
    "long": (1.25, 0, "extended\ntext", ORANGE),
    "w": (2.6, 1, "bag of\nwords $w$", BLUE),
    "b": (2.6, 0, "embedding\n$b$", ORANGE),
    "q": (3.95, 0.5, "inference\nnetworks", GREY),
    "theta": (5.4, 0.5, "proportions\n$\\theta$", GREY),
    "out": (6.9, 0.5, "bag of\nwords $w$", BLUE),
}
_ARROWS = [
    ("x", "w", "count"),
    ("x", "long", "imagine"),
    ("long", "b", ""),
    ("w", "q", ""),
    ("b", "q", ""),
    ("q", "theta", "$\\mu, \\sigma$"),
    ("theta", "out", "$\\beta$"),
]
_CLASSES_SHOWN = 12


def plot_elbo(shifts: np.ndarray, elbos: np.ndarray, log_evidence: float) -> None:
    _, axis = plt.subplots(figsize=(6.5, 2.9))
    axis.axhline(log_evidence, color="black", label=r"$\log p(w)$")
    axis.plot(shifts, elbos, color=BLUE, label="ELBO")
    axis.fill_between(shifts, elbos, log_evidence, color=ORANGE, alpha=0.25, linewidth=0, label="gap")
    axis.set(xlabel=r"how far $q$ leans towards the first topic: $\mu_1 = -\mu_2$", ylabel="log probability")
    axis.legend(loc="lower center")


def plot_triangles(draws: Mapping[float, tuple[np.ndarray, np.ndarray]]) -> None:
    """For each concentration, proportions of three topics from the Dirichlet and from its approximation."""
    corners = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])
    _, axes = plt.subplots(2, len(draws), figsize=(7.5, 4.6))
    for column, (concentration, pair) in zip(axes.T, draws.items(), strict=True):
        rows = zip(column, pair, ("Dirichlet", "Laplace"), (BLUE, ORANGE), strict=True)
        for axis, thetas, name, colour in rows:
            axis.fill(*corners.T, fill=False, edgecolor=GREY, linewidth=0.8)
            axis.scatter(*(thetas @ corners).T, s=5, color=colour, alpha=0.5, linewidth=0)
            for k, (x, y) in enumerate(corners):
                axis.text(x, y + (0.04 if y else -0.11), rf"$\theta_{k + 1} = 1$", ha="center", size=8)
            axis.set(aspect="equal", xlim=(-0.15, 1.15), ylim=(-0.15, 1.02))
            axis.set_title(rf"{name}, $\alpha_k$ = {concentration:g}", size=10)
            axis.axis("off")


def plot_blends(words: Sequence[str], topics: np.ndarray, mixture: np.ndarray, product: np.ndarray) -> None:
    _, (left, right) = plt.subplots(1, 2, figsize=(8, 2.9), sharey=True)
    pd.DataFrame(topics.T, words, ["sport", "law"]).plot.bar(color=[GREEN, GREY], rot=0, ax=left)
    blends = pd.DataFrame({"mixture (LDA)": mixture, "product (ProdLDA)": product}, words)
    blends.plot.bar(color=[BLUE, ORANGE], rot=0, ax=right)
    left.set(title="two topics", xlabel="word", ylabel="probability")
    right.set(title="both in equal proportions", xlabel="word")


def plot_lcsntm_diagram() -> None:
    _, axis = plt.subplots(figsize=(8.5, 2.1))
    patches = {}
    for name, (x, y, label, colour) in _BOXES.items():
        frame = {"boxstyle": "round,pad=0.45", "facecolor": (colour, 0.2), "edgecolor": colour}
        patches[name] = axis.text(x, y, label, ha="center", va="center", size=9, bbox=frame).get_bbox_patch()
    for start, end, label in _ARROWS:
        (x0, y0), (x1, y1) = _BOXES[start][:2], _BOXES[end][:2]
        line = {"arrowstyle": "->", "color": "black", "patchA": patches[start], "patchB": patches[end]}
        axis.annotate("", (x1, y1), (x0, y0), arrowprops=line)
        x, y = (0.35, 0) if label == "imagine" else ((x0 + x1) / 2 - 0.03, (y0 + y1) / 2 + 0.09)
        axis.text(x, y, label, ha="center", size=9)
    axis.set(xlim=(-0.5, 7.5), ylim=(-0.35, 1.35))
    axis.axis("off")


def plot_classes_by_topics(
    fits: Mapping[str, FittedTopics], labels: np.ndarray, label_names: Sequence[str]
) -> None:
    """A heat map for each model of the largest classes' mean proportions, on one colour scale."""
    classes = pd.Series(labels).value_counts().index[:_CLASSES_SHOWN]
    means = [pd.DataFrame(fit.proportions).groupby(labels).mean().loc[classes] for fit in fits.values()]
    _, axes = plt.subplots(len(fits), 1, figsize=(8, 3.1 * len(fits)), squeeze=False)
    for axis, (name, fit), mean in zip(axes.flat, fits.items(), means, strict=True):
        order = np.argsort(mean.to_numpy().argmax(axis=0), kind="stable")
        sns.heatmap(
            mean[order],
            vmin=0,
            vmax=max(each.max(axis=None) for each in means),
            cmap="Blues",
            cbar_kws={"label": "mean proportion"},
            xticklabels=[fit.keywords[k][0] for k in order],
            yticklabels=[label_names[label] for label in classes],
            ax=axis,
        )
        axis.set(xlabel=f"topic of {name}, named by its first keyword", ylabel="class")
        plt.setp(axis.get_xticklabels(), rotation=45, ha="right", rotation_mode="anchor")


def plot_pair_scores(scores: Mapping[str, np.ndarray]) -> None:
    """A histogram of the NPMI of keyword pairs for each of three sets of keywords."""
    _, axis = plt.subplots(figsize=(7, 3))
    for (name, values), colour in zip(scores.items(), (GREY, ORANGE, BLUE), strict=True):
        axis.hist(values, 40, range=(-1, 1), histtype="step", linewidth=1.6, color=colour, label=name)
    axis.set(xlabel="NPMI of a pair of keywords", ylabel="pairs")
    axis.legend()


def plot_runs(results: pd.DataFrame, random_npmi: float, largest_class: float, embedding: float) -> None:
    """Each run's NPMI and accuracy, beside what chance and the whole embedding score."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8, 3), sharey=True)
    left.axvline(random_npmi, color=GREY, linestyle=":", label="random words")
    right.axvline(largest_class, color=GREY, linestyle=":", label="always the largest class")
    right.axvline(embedding, color=RED, linestyle="--", label="the whole embedding")
    for axis, score, name in ((left, "npmi", "NPMI"), (right, "accuracy", "accuracy")):
        axis.scatter(results[score], results["model"], color=BLUE, alpha=0.7)
        axis.set(xlabel=name)
        axis.grid(axis="y", color="0.9")
        axis.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, columnspacing=1, fontsize=8)
    left.invert_yaxis()
