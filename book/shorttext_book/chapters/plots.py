"""Plots that more than one chapter draws."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes

from shorttext_core.report.maps import cluster_colours

from .style import BLUE, ORANGE

if TYPE_CHECKING:
    from shorttext_core.cotc import COTC


def plot_map(points: np.ndarray, labels: np.ndarray, ax: Axes, title: str = "") -> None:
    colours = np.array(cluster_colours(int(labels.max()) + 1))
    ax.scatter(points[:, 0], points[:, 1], c=colours[labels], s=6, linewidths=0, alpha=0.8)
    ax.set(title=title, xlabel="t-SNE 1", ylabel="t-SNE 2", xticks=[], yticks=[])


def plot_k_criterion(model: "COTC", ax: Axes | None = None) -> Axes:
    """The criterion of ``n_clusters="auto"`` against K. Its other peaks are the other good choices."""
    if model.k_criterion_ is None:
        raise ValueError("This model was given its number of clusters. Fit it with n_clusters='auto'.")
    ax = ax or plt.subplots()[1]
    curve, chosen = model.k_criterion_, model.choices_["n_clusters"]
    ax.plot(curve["n_clusters"], curve["score"], color=BLUE, marker="o", markersize=3)
    ax.axvline(chosen, color=ORANGE, linestyle="--", label=f"chosen: {chosen}")
    ax.set(xscale="log", xlabel="Number of clusters, K", ylabel="Criterion (higher is better)")
    ticks = [k for k in (2, 3, 5, 10, 20, 30, 50, 100, 200, 300) if k <= curve["n_clusters"].max()]
    ax.set_xticks(ticks, map(str, ticks))
    ax.minorticks_off()
    ax.legend()
    return ax
