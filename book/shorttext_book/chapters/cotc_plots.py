"""The figures of chapter 5 and its appendix."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from shorttext_core.graphs.neighbours import nearest_neighbours
from shorttext_core.metrics import clustering_accuracy, nmi
from shorttext_core.report.maps import project

from .plots import plot_map
from .style import BLUE, GREEN, GREY, ORANGE, PURPLE

_BOXES = {
    "x": (2, 5, "text $x_i$", GREY),
    "b": (0, 4.2, "embedding $b_i$", BLUE),
    "t": (4, 4.2, "TF-IDF vector $t_i$", ORANGE),
    "heads": (0, 2.8, "Encoder module\n\nheads $f$ and $g$\n\n$h^b_i$ and $p^b_i$", BLUE),
    "vae": (4, 2.8, "TF-IDF module\n\nGMVAE\n\n$h^t_i$", ORANGE),
    "own": (0, 1.2, "contrastive loss (4)\ncluster losses (7, 8)", BLUE),
    "elbo": (4, 1.2, "negative\nELBO (47)", ORANGE),
    "sum": (2, 0.1, "one objective (22)", PURPLE),
}
_FLOW = ["x b", "x t", "b heads", "t vae", "heads own", "vae elbo", "own sum", "elbo sum"]
_EXCHANGES = [
    (3.2, 3.3, 0.75, "neighbours by $h^t$ (3)"),
    (2.75, 0.75, 3.3, "neighbours by $h^b$ (11)"),
    (2.3, 0.75, 3.3, "probabilities $p^b_i$"),
]


def plot_method() -> None:
    """The diagram of the paper's method."""
    axis = plt.subplots(figsize=(5.4, 4.9))[1]
    frames = {}
    for name, (x, y, label, colour) in _BOXES.items():
        frame = {"boxstyle": "round,pad=0.45", "facecolor": (colour, 0.2), "edgecolor": colour}
        frames[name] = axis.text(x, y, label, ha="center", va="center", bbox=frame).get_bbox_patch()
    for tail, head in map(str.split, _FLOW):
        line = {"arrowstyle": "->", "color": "black", "patchA": frames[tail], "patchB": frames[head]}
        axis.annotate("", _BOXES[head][:2], _BOXES[tail][:2], arrowprops=line)
    for y, start, end, label in _EXCHANGES:
        axis.annotate("", (end, y), (start, y), arrowprops={"arrowstyle": "->", "color": GREEN, "lw": 2})
        axis.text(2, y + 0.1, label, ha="center")
    axis.set(xlim=(-1, 5), ylim=(-0.25, 5.3))
    axis.axis("off")


def _count_epochs(axis: Axes, label: str = "Epoch") -> None:
    axis.set_xlabel(label)
    axis.xaxis.set_major_locator(MaxNLocator("auto", integer=True))


def plot_progress(
    partitions: Sequence[np.ndarray], changed: Sequence[float], classes: np.ndarray, tolerance: float
) -> pd.DataFrame:
    """Returns the ACC and NMI, in percent, of the initial partition and of the partition after each epoch."""
    rows = [(clustering_accuracy(classes, labels), nmi(classes, labels)) for labels in partitions]
    scores = 100 * pd.DataFrame(rows, columns=["ACC", "NMI"])
    left, right = plt.subplots(1, 2, figsize=(8, 3))[1]
    scores.plot(ax=left, marker=".", color=[BLUE, GREEN], ylabel="Score (%)")
    _count_epochs(left, "Epoch (0 is the initial partition)")
    right.plot(np.arange(1, len(changed) + 1), 100 * np.asarray(changed), marker=".", color=ORANGE)
    right.axhline(100 * tolerance, color=GREY, linestyle="--", label="training stops below this line")
    right.set(ylabel="Texts that changed cluster (%)", ylim=(0, 125 * max(*changed, tolerance)))
    _count_epochs(right)
    right.legend(loc="upper right")
    return scores


def plot_losses(losses: pd.DataFrame) -> None:
    axes = plt.subplots(1, losses.shape[1], figsize=(8, 2.4))[1]
    for axis, name in zip(axes, losses, strict=True):
        axis.plot(losses[name], marker=".")
        axis.set_title("negative ELBO" if name == "elbo" else name.replace("_", " "))
        _count_epochs(axis)
    axes[0].set_ylabel("Loss")


def plot_smoothing(accuracies: Mapping[str, pd.DataFrame]) -> None:
    """A panel for each corpus. Its table has a row for each number of rounds: ``ward``, and then random starts."""
    figure, axes = plt.subplots(1, len(accuracies), figsize=(8, 3.4), squeeze=False)
    for axis, (name, table) in zip(axes[0], accuracies.items(), strict=True):
        random = table.drop(columns="ward").stack()
        axis.scatter(random.index.get_level_values(0), random, color=GREY, label="from random centres")
        axis.plot(table["ward"], marker="o", color=BLUE, label="from Ward's partition")
        axis.set(title=name, xlabel="Rounds of smoothing", xticks=table.index)
    axes[0, 0].set_ylabel("ACC of K-Means (%)")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)


def plot_sizes(axis: Axes, name: str, classes: np.ndarray, by_ward: np.ndarray, by_gap: np.ndarray) -> None:
    curves = [("True classes", classes, GREY), ("Ward", by_ward, BLUE), ("Gap linkage", by_gap, ORANGE)]
    for label, labels, colour in curves:
        sizes = np.sort(np.unique(labels, return_counts=True)[1])[::-1]
        score = "" if labels is classes else f": ACC {clustering_accuracy(classes, labels):.0%}"
        axis.plot(np.arange(1, len(sizes) + 1), sizes, marker=".", color=colour, label=label + score)
    axis.set(title=name, xlabel="Cluster, from the largest", ylabel="Texts", yscale="log")
    axis.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    axis.legend(loc="lower left")


def plot_unevenness(runs: pd.DataFrame, threshold: float) -> None:
    """A row for each corpus and a dot for each run. Seeds are set apart in height, or they would hide each other."""
    found = runs["choices"].str["evidence"].str["unevenness"]
    order = list(found.groupby(runs["corpus"]).mean().sort_values().index)
    seeds = runs.groupby("corpus")["seed"].rank()
    heights = runs["corpus"].map(order.index) + 0.22 * (seeds - seeds.mean())
    axis = plt.subplots(figsize=(7, 5))[1]
    axis.scatter(found, heights, s=14, c=np.where(found > threshold, ORANGE, BLUE))
    axis.axvline(threshold, color=GREY, linestyle="--")
    for words, side in (("← even  ", "right"), ("  uneven →", "left")):
        axis.text(threshold, 1.02, words, ha=side, transform=axis.get_xaxis_transform())
    axis.set(xlabel="Unevenness", yticks=range(len(order)), yticklabels=order)
    axis.grid(axis="y", alpha=0.3)


def plot_maps(spaces: Mapping[str, np.ndarray], classes: np.ndarray, n_drawn: int, seed: int) -> None:
    """A t-SNE map of the first texts in each space. Its title scores the ten neighbours of every text."""
    axes = plt.subplots(1, len(spaces), figsize=(8, 4))[1]
    for axis, (name, vectors) in zip(axes, spaces.items(), strict=True):
        precision = (classes[nearest_neighbours(vectors, 10)[0]] == classes[:, None]).mean()
        title = f"{name}: {precision:.0%} of neighbours share a class"
        plot_map(project(vectors[:n_drawn], seed), classes[:n_drawn], axis, title)


def plot_confidence(confidence: np.ndarray, is_right: np.ndarray) -> None:
    kept = np.arange(1, len(confidence) + 1)
    accuracy = is_right[np.argsort(-confidence)].cumsum() / kept
    steady = slice(len(kept) // 20, None)  # the accuracy of fewer texts is mostly noise
    plt.plot(100 * kept[steady] / len(kept), 100 * accuracy[steady])
    plt.gca().set(xlabel="Texts kept, most confident first (%)", ylabel="ACC among them (%)")


def plot_choice_of_k(curve: pd.DataFrame, chosen: int, true: int) -> None:
    axes = plt.subplots(1, 2, figsize=(8, 3), sharex=True)[1]
    for axis, column, colour in zip(axes, ("silhouette", "score"), (GREEN, BLUE), strict=True):
        axis.plot(curve["n_clusters"], curve[column], marker=".", color=colour)
        axis.axvline(chosen, color=ORANGE, linestyle="--", label=f"chosen: {chosen}")
        axis.axvline(true, color="black", linestyle=":", label=f"true: {true}")
        axis.set(xscale="log", xlabel="Number of clusters, K", ylabel=column.capitalize())
        axis.xaxis.set_major_formatter("{x:g}")
    axes[1].legend(loc="upper left")
