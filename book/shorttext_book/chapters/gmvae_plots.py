"""The figures of chapter 4. Each function only draws what the chapter has computed."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Ellipse
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from shorttext_core.cotc.gmvae import GaussianMixturePrior, Posterior
from shorttext_core.report.maps import cluster_colours

from .style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED

_REACH, _DOTS = 5, 500


def _outline(axis: Axes, mean: Tensor, log_variance: Tensor, **style: Any) -> None:
    """The ellipse at two standard deviations."""
    (x, y), (width, height) = mean.tolist(), (4 * (log_variance / 2).exp()).tolist()
    axis.add_patch(Ellipse((x, y), width, height, fill=False, **style))


def _name_plane(axis: Axes, title: str) -> None:
    axis.set(title=title, xlabel="first coordinate", ylabel="second coordinate")


def _log_ticks(axis: Axes, ticks: Sequence[float]) -> None:
    axis.set_xscale("log")
    axis.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axis.minorticks_off()


def plot_clouds(
    axes: Sequence[Axes],
    means: Tensor,
    samples: Tensor,
    classes: np.ndarray,
    prior: GaussianMixturePrior | None,
) -> None:
    """The texts in the plane, under the prior's components. With no ``prior``, a standard Gaussian is drawn."""
    colours = np.array(cluster_colours(int(classes.max()) + 1))[classes[:_DOTS]]
    clouds = {r"The means $\mu(t_i)$": means, r"One sample $\tilde h$ of each text": samples}
    for axis, (title, cloud) in zip(axes, clouds.items(), strict=True):
        axis.scatter(cloud[:_DOTS, 0], cloud[:_DOTS, 1], s=7, lw=0, c=colours, antialiased=False)
        axis.set(xlim=(-_REACH, _REACH), ylim=(-_REACH, _REACH))
        _name_plane(axis, title)
        if prior is None:
            _outline(axis, torch.zeros(2), torch.zeros(2), color="black", lw=1, ls="--")
        else:
            for mean, log_variance in zip(prior.means, prior.log_variances, strict=True):
                _outline(axis, mean, log_variance, color="black", lw=1)


def plot_inference_gap(
    variational: Posterior, ticks: Tensor, log_mass: Tensor, surprise: Tensor, gap: Tensor
) -> None:
    """``log_mass`` has a row for each text: its unnormalised true posterior on the grid ``ticks`` × ``ticks``."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(8.4, 3.7))
    text = gap.argsort()[len(gap) // 2]
    density = log_mass[text].softmax(dim=0).reshape(len(ticks), -1).T / (ticks[1] - ticks[0]) ** 2
    figure.colorbar(left.contourf(ticks, ticks, density, levels=12), label=r"true posterior $p(h \mid t_i)$")
    mean, log_variance = variational.mean[text], variational.log_variance[text]
    _outline(left, mean, log_variance, color=ORANGE, lw=2, label=r"$q(h \mid t_i)$")
    (x, y), reach = mean.tolist(), 4 * (log_variance.max() / 2).exp().item()
    left.set(xlim=(x - reach, x + reach), ylim=(y - reach, y + reach), aspect="equal")
    _name_plane(left, "The text with the median gap")
    left.legend(loc="upper right")
    right.scatter(surprise, gap, s=10, lw=0)
    right.axhline(0, color="black", lw=1)
    right.set(xlabel=r"$-\log p(t_i)$", title=f"All {len(gap)} texts")
    right.set_ylabel(r"inference gap, $\ell_i^\mathrm{elbo} + \log p(t_i)$")


def plot_regions(
    axis: Axes, prior: GaussianMixturePrior, posterior: Posterior, text: int, classes: np.ndarray
) -> None:
    """One text's posterior, over the regions of the clusters. A region has the colour of its cluster's class."""
    n_clusters = len(prior.means)
    clusters = prior.log_joint(posterior.mean).argmax(dim=1).numpy()
    overlap = np.histogram2d(clusters, classes, bins=np.arange(n_clusters + 1))[0]
    tints = np.array(cluster_colours(n_clusters))[linear_sum_assignment(overlap, maximize=True)[1]]
    ticks = torch.linspace(-_REACH, _REACH, 150).to(posterior.mean)
    regions = prior.log_joint(torch.cartesian_prod(ticks, ticks)).argmax(dim=1).reshape(len(ticks), -1).T
    axis.imshow(
        regions,
        cmap=ListedColormap(tints),
        vmin=0,
        vmax=n_clusters - 1,
        alpha=0.3,
        origin="lower",
        extent=(-_REACH, _REACH, -_REACH, _REACH),
        aspect="auto",
    )
    axis.plot(*posterior.mean[text], ".", color="black", ms=3)
    _outline(axis, posterior.mean[text], posterior.log_variance[text], color="black", lw=1.5)
    _name_plane(axis, r"One text's $q(h \mid t_i)$")


def plot_excess(axis: Axes, terms: pd.DataFrame, factor: float) -> None:
    """``terms`` holds the alignment and the Jensen gap, with a row for each factor on the width."""
    axis.stackplot(
        terms.index, terms.T, colors=[GREEN, PURPLE], labels=["alignment", "Jensen gap"], alpha=0.7
    )
    axis.axvline(factor, color="black")
    axis.set(title=r"Mean of $\ell'_i - \ell_i^\mathrm{elbo}$", ylabel="nats")
    axis.set_xlabel(r"factor on $\sigma(t_i)$")
    axis.legend(loc="lower left", reverse=True, frameon=True)


def plot_sampled_losses(estimates: Mapping[int, Tensor], joint: Tensor, unified: Tensor) -> None:
    """``estimates`` gives, for each number of samples, an array of draws × texts. The other two are exact."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(8.4, 3.5))
    left.hist(estimates[1].mean(dim=1), bins=25, color=GREY, alpha=0.6, label="equation 19, sampled")
    right.plot(list(estimates), [draws.mean().item() for draws in estimates.values()], "o-", color=GREY)
    for exact, colour, label in [
        (joint, GREEN, "equation 19, exact"),
        (unified, PURPLE, "equation 22, exact"),
    ]:
        left.axvline(exact.mean().item(), color=colour, lw=2, label=label)
        right.axhline(exact.mean().item(), color=colour, lw=2)
    left.set(xlabel="mean loss over the texts, without $R_i$", ylabel="draws", title="One sample of $h$")
    right.set(xlabel="samples of $h$", ylabel="mean loss", title="More samples")
    _log_ticks(right, list(estimates))
    figure.legend(loc="outside lower center", ncols=3)


def plot_gumbel(
    gumbel_softmax: Callable[[Tensor, float], Tensor],
    bias: Mapping[float, float],
    noise: Mapping[float, float],
) -> None:
    left, right = plt.subplots(1, 2, figsize=(8.4, 3.4))[1]
    example = torch.tensor([0.8, 0.15, 0.04, 0.01])
    left.bar(np.arange(4) - 0.3, example, 0.2, color="black", label="$p^b_i$")
    for offset, temperature, colour in [(-0.1, 0.1, BLUE), (0.1, 0.5, ORANGE), (0.3, 2, GREEN)]:
        weights = gumbel_softmax(example.log().expand(50_000, 4), temperature).mean(dim=0)
        left.bar(np.arange(4) + offset, weights, 0.2, color=colour, label=rf"$\tau_g = {temperature}$")
    left.set(xlabel="cluster", ylabel=r"mean of $\tilde c_i$", xticks=range(4), title="One made-up text")
    left.legend()
    right.plot(list(bias), list(bias.values()), "o-", color=RED, label="bias")
    right.plot(list(noise), list(noise.values()), "s-", color=GREY, label="standard deviation")
    right.axhline(0, color="black", lw=1.5, label="the exact sum has neither")
    right.set(xlabel=r"$\tau_g$", ylabel="error for one text (nats)", title="Our texts")
    _log_ticks(right, list(bias))
    right.legend()


def plot_surrogate(
    batch_sizes: Sequence[int],
    values: Sequence[float],
    exact: float,
    predicted: Sequence[float],
    cosines: Sequence[float],
) -> None:
    left, right = plt.subplots(1, 2, figsize=(8.4, 3.3))[1]
    left.axhline(exact, color="black", label="equation 49")
    left.plot(batch_sizes, predicted, "--", color=GREY, label="equation 49 plus the constant")
    left.plot(batch_sizes, values, "o", color=BLUE, label="surrogate")
    left.set(ylabel="graph loss for one text (nats)", title="The value")
    left.legend(loc="upper left", bbox_to_anchor=(0, 0.93))
    right.plot(batch_sizes, cosines, "o-", color=BLUE)
    right.axhline(1, color="black")
    right.set(ylabel="cosine with the exact gradient", ylim=(0, 1.05), title="The mean gradient")
    for axis in (left, right):
        axis.set_xlabel("batch size $B$")
        _log_ticks(axis, batch_sizes)
