"""Chapter 2's figures. The chapter computes the losses, and these functions draw them."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
import torch
from matplotlib.patches import FancyBboxPatch, Rectangle
from torch import Tensor, nn
from torch.distributions import Normal

from shorttext_core.cotc.gmvae import GMVAE
from shorttext_core.report.maps import cluster_colours

from .style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED

Point = tuple[float, float]

_TOPIC_OF_TEXT = torch.arange(15) // 5


def _box(x: float, y: float, symbol: str, name: str, colour: str, width: float = 13) -> None:
    shape = FancyBboxPatch(
        (x - width / 2, y - 3.2), width, 6.4, "round,pad=0.5", fc="white", ec=colour, lw=1.6
    )
    plt.gca().add_patch(shape)
    plt.text(x, y + 1.2, symbol, ha="center", va="center", size=13)
    plt.text(x, y - 2.2, name, ha="center", va="center", size=8.5)


def _arrow(
    start: Point, end: Point, colour: str, bend: float = 0, heads: str = "-|>", line: str = "-"
) -> None:
    style = {"arrowstyle": heads, "color": colour, "lw": 1.6, "ls": line, "shrinkA": 0, "shrinkB": 0}
    plt.annotate("", end, start, arrowprops=style | {"connectionstyle": f"arc3,rad={bend}"})


def _note(x: float, y: float, text: str, align: str = "center") -> None:
    plt.text(x, y, text, ha=align, va="center", size=9, color="black")


def two_modules() -> None:
    _, axis = plt.subplots(figsize=(8.8, 4.7))
    axis.set(xlim=(0, 100), ylim=(0, 56))
    axis.axis("off")
    for bottom, colour, name, height in [(36, BLUE, "Encoder module", 53), (1, ORANGE, "TF-IDF module", 3)]:
        axis.add_patch(FancyBboxPatch((14, bottom), 85, 19, "round,pad=0.6", fc=colour, alpha=0.1, lw=0))
        axis.text(15, height, name, va="center", weight="bold")
    _box(5.5, 28, "$x_i$", "text", GREY, width=8)
    _box(22, 41, "$b_i$", "embedding", BLUE)
    _box(45, 41, "$h^b_i$", "representation", BLUE)
    _box(68, 41, "$p^b_i$", "probabilities", BLUE)
    _box(92.5, 41, "$q_i$", "pseudo-label", BLUE, width=11)
    _box(22, 15, "$t_i$", "TF-IDF vector", ORANGE)
    _box(45, 15, "$h^t_i$", "representation", ORANGE)
    _box(68, 15, "$p^t_i$", "probabilities", ORANGE)

    _arrow((6, 31.8), (15, 41), GREY, bend=-0.3)
    _arrow((6, 24.2), (15, 15), GREY, bend=0.3)
    _note(6, 41.5, r"encoder $\mathcal{B}$")
    _note(6, 14.5, "count words")
    _arrow((29, 41), (38, 41), BLUE)
    _note(33.5, 42.8, "head $f$")
    _arrow((24, 44.8), (65, 44.8), BLUE, bend=-0.2)
    _note(45, 50.7, "head $g$")
    _arrow((75, 41), (86.5, 41), BLUE)
    _note(80.7, 42.8, "transport")
    _arrow((93, 44.8), (70, 44.8), BLUE, bend=0.4, line="--")
    _note(81.5, 50.9, "self-training")
    _arrow((29, 15), (38, 15), ORANGE)
    _note(33.5, 16.8, "inference")
    _arrow((52, 15), (61, 15), ORANGE)
    _note(56.5, 16.8, "mixture")
    _arrow((45, 11.2), (22, 11.2), ORANGE, bend=-0.3, line="--")
    _note(34, 6, "reconstruct the words")

    _arrow((42.5, 18.8), (42.5, 37.2), GREEN)
    _note(41, 28, "graph $\\mathcal{G}^t$: its neighbours\nare the positives", align="right")
    _arrow((47.5, 37.2), (47.5, 18.8), GREEN)
    _note(49, 28, "graph $\\mathcal{G}^b$: its links are\nreconstructed", align="left")
    _arrow((68, 18.8), (68, 37.2), GREEN, heads="<|-|>")
    _note(69.5, 28, "alignment: predict\nthe same cluster", align="left")


def mirrored_spaces() -> list[Tensor]:
    """Fifteen points in three groups, and their mirror image, turned."""
    generator = torch.Generator().manual_seed(1)
    angle = 2.1 * _TOPIC_OF_TEXT + 0.28 * (torch.arange(15) % 5) + 0.03 * torch.randn(15, generator=generator)
    radius = 0.6 + 0.4 * torch.rand(15, generator=generator)
    return [radius[:, None] * torch.stack([a.cos(), a.sin()], dim=1) for a in [angle, 3 - angle]]


def linked_spaces(spaces: Sequence[Tensor], graph: Tensor) -> None:
    _, axes = plt.subplots(1, 2, figsize=(7, 3.4), sharey=True)
    titles = ["One space", "The same space, mirrored and rotated"]
    for axis, space, title in zip(axes, spaces, titles, strict=True):
        for i, linked in enumerate(graph.tolist()):
            for j in linked:
                axis.plot(*space[[i, j]].T, color=GREY, lw=0.8, zorder=0)
        axis.scatter(*space.T, c=np.array(cluster_colours(3))[_TOPIC_OF_TEXT], s=170)
        for i, (x, y) in enumerate(space):
            axis.text(x, y, i + 1, color="white", ha="center", va="center", size=8, weight="bold")
        axis.set(
            title=title, xlabel="first coordinate", aspect="equal", xlim=(-1.15, 1.15), ylim=(-1.15, 1.15)
        )
    axes[0].set_ylabel("second coordinate")


def contrast(cosines: Tensor) -> None:
    """``cosines`` has a row for each anchor and a column for each positive."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(8.4, 3.4), width_ratios=[1, 1.15])
    n = len(cosines)
    image = left.imshow(cosines, vmin=0, extent=(0.5, n + 0.5, n + 0.5, 0.5))
    figure.colorbar(image, label="cosine", shrink=0.9)
    left.set(xlabel="neighbour of text", ylabel="anchor of text", title="Anchors and positives, untrained")
    left.set(xticks=range(1, n + 1), yticks=range(1, n + 1))
    for i in range(n):
        left.add_patch(Rectangle((i + 0.5, i + 0.5), 1, 1, fill=False, ec=ORANGE, lw=2))

    s = torch.linspace(-1, 1, 41)
    for tau in [0.1, 0.5, 2]:
        right.plot(s, 100 * (s / tau).softmax(dim=0), label=rf"$\tau = {tau}$")
    right.set(xlabel="a negative's cosine", ylabel="its part of the push (%)", xticks=[-1, -0.5, 0, 0.5, 1])
    right.set_title("Which negatives are pushed")
    right.legend()


def two_clusters(p: float | Tensor) -> Tensor:
    """The logits of the distribution (p, 1 - p)."""
    p = torch.as_tensor(p)
    return torch.stack([p, 1 - p], dim=-1).log()


def cluster_losses(p: Tensor, cross_entropy: Tensor, consistencies: Mapping[float, Tensor]) -> None:
    """One panel for each probability that the original text gives to its pseudo-label."""
    _, axes = plt.subplots(1, 2, figsize=(8.4, 3.1), sharey=True)
    for axis, (own, consistency) in zip(axes, consistencies.items(), strict=True):
        total = cross_entropy + consistency
        axis.plot(p, cross_entropy, color=BLUE, label="cross-entropy")
        axis.plot(p, consistency, color=ORANGE, label="consistency")
        axis.plot(p, total, color="black", label="their sum")
        axis.plot(p[total.argmin()], total.min(), "o", color="black")
        axis.set(xlabel="an augmentation's probability of the pseudo-label", ylim=(0, 3.5), xlim=(0, 1))
        axis.set_title(f"The head {'agrees with' if own > 0.5 else 'doubts'} the pseudo-label")
    axes[0].set_ylabel("loss")
    axes[0].legend()


def alignment(p: Tensor, loss: Tensor) -> None:
    figure, axis = plt.subplots(figsize=(5.2, 3.9))
    filled = axis.contourf(p, p, loss, levels=np.linspace(0, 2.5, 11), extend="max")
    figure.colorbar(filled, label=r"$\mathrm{KL}(p^b_i \,\|\, p^t_i)$")
    for name, (x, y), offset in [("A", (0.5, 0.98), (8, -14)), ("B", (0.98, 0.5), (-18, 4))]:
        axis.plot(x, y, "o", color=RED, clip_on=False)
        axis.annotate(name, (x, y), xytext=offset, textcoords="offset points", weight="bold", color=RED)
    axis.set_xlabel("encoder module's probability of cluster 1")
    axis.set_ylabel("TF-IDF module's probability of cluster 1")
    axis.set_aspect("equal")


def one_dimensional_example() -> tuple[Tensor, Tensor, Tensor]:
    """A grid of values of h, log p(h | c) p(c) for two clusters on it, and one text's density q(h)."""
    line = torch.linspace(-6, 6, 1201)
    log_joint = Normal(torch.tensor([-1.5, 1.5]), 1).log_prob(line[:, None]) + two_clusters(0.6)
    return line, log_joint, Normal(-0.4, 0.7).log_prob(line).exp()


def mixture(line: Tensor, log_joint: Tensor, q: Tensor, p_t: Tensor) -> None:
    _, (above, below) = plt.subplots(2, figsize=(7, 4.2), sharex=True)
    for cluster, colour in enumerate([BLUE, ORANGE]):
        label = rf"$p(h \mid c)\,p(c)$, $c = {cluster + 1}$"
        above.fill_between(line, log_joint[:, cluster].exp(), color=colour, alpha=0.4, lw=0, label=label)
    above.plot(line, q, color="black", label=r"$q(h \mid t_i)$")
    above.set(ylabel="density", xlim=(-4.5, 4.5))
    above.legend()
    below.plot(line, log_joint.softmax(dim=1)[:, 0], color=BLUE, label=r"$p(c = 1 \mid h)$")
    below.axhline(p_t[0], color="black", ls="--", lw=1, label="its mean under $q$: $p^t_i[1]$")
    below.set(xlabel="representation $h$", ylabel="probability")
    below.legend(loc="lower left")


def bound(p: Tensor, inside: Tensor, outside: Tensor) -> None:
    """The KL with the expectation over h inside it, and with the expectation outside it."""
    _, axis = plt.subplots(figsize=(7, 3.3))
    axis.plot(p, outside, color=PURPLE, lw=2, label=r"$\ell'_i$")
    axis.fill_between(
        p, inside, outside, color=PURPLE, alpha=0.15, lw=0, label="the gap in Jensen's inequality"
    )
    axis.plot(p, inside, color=GREEN, lw=2, label=r"$\ell_i^\mathrm{elbo} + \mathrm{KL}(p^b_i \,\|\, p^t_i)$")
    axis.axhline(0, color=GREY, ls="--", label=r"$\ell_i^\mathrm{elbo}$")
    for curve, colour in [(outside, PURPLE), (inside, GREEN)]:
        axis.plot(p[curve.argmin()], curve.min(), "o", color=colour)
    axis.set(xlabel="encoder module's probability of cluster 1", xlim=(0, 1))
    axis.set_ylabel(r"loss minus $\ell_i^\mathrm{elbo}$")
    axis.legend()


def _gradient_norm(loss: Tensor, parameters: Sequence[Tensor]) -> float:
    found = torch.autograd.grad(loss, parameters, retain_graph=True, materialize_grads=True)
    return torch.cat([gradient.flatten() for gradient in found]).norm().item()


def gradient_norms(
    losses: Mapping[str, Tensor], encoder_module: nn.Module, tfidf_module: GMVAE
) -> pd.DataFrame:
    """A row for each loss, and a column for each group of parameters: three groups in each module."""
    groups: dict[str, Sequence[Tensor]] = {
        "shared\nlayer": [*encoder_module.get_submodule("shared").parameters()],
        "head $f$": [*encoder_module.get_submodule("f").parameters()],
        "head $g$": [*encoder_module.get_submodule("g").parameters()],
        "inference\nnetwork": [tfidf_module.word_weights, *tfidf_module.to_mean.parameters()],
        "word\nmatrix $E$": [*tfidf_module.decoder.parameters()],
        "mixture\n$\\pi, \\mu_c, \\sigma_c$": [*tfidf_module.prior.parameters()],
    }
    norms = [[_gradient_norm(loss, group) for group in groups.values()] for loss in losses.values()]
    return pd.DataFrame(norms, index=list(losses), columns=list(groups))


def gradients(norms: pd.DataFrame) -> None:
    _, axis = plt.subplots(figsize=(6.6, 3.4))
    sns.heatmap(
        norms > 0, annot=norms, fmt=".2f", mask=norms == 0, cmap=[BLUE], cbar=False, linewidths=2, ax=axis
    )
    axis.axvline(3, color="black", lw=1)
    axis.tick_params(rotation=0, length=0)
    axis.set(xlabel="parameters", ylabel="loss")
    for x, name in [(1.5, "Encoder module"), (4.5, "TF-IDF module")]:
        axis.text(x, -0.2, name, ha="center", weight="bold")


def training(histories: Mapping[str, pd.DataFrame]) -> None:
    figure, axes = plt.subplots(1, 3, figsize=(8.8, 3.3))
    titles = {"encoder": "Encoder module", "tfidf": "TF-IDF module", "agreement": "Both modules"}
    for axis, (column, title) in zip(axes, titles.items(), strict=True):
        for (name, history), colour in zip(histories.items(), [GREY, GREEN, PURPLE], strict=True):
            axis.plot(100 * history[column], color=colour, lw=2, label=name)
        axis.set(title=title, xlabel="epoch")
        axis.set_ylabel("texts they agree on (%)" if column == "agreement" else "accuracy (%)")
        axis.xaxis.get_major_locator().set_params(integer=True)
    axes[1].sharey(axes[0])
    axes[0].autoscale()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
