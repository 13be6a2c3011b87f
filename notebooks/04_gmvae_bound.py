# ---
# jupyter:
#   jupytext:
#     notebook_metadata_filter: kernelspec,-jupytext.text_representation.jupytext_version
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The GMVAE and its bound
#
# *Run time: about two minutes on one CPU core.*
#
# COTC's TF-IDF module is a variational autoencoder whose prior is a Gaussian mixture, a **GMVAE** (Jiang et al.,
# 2017). [Chapter 2](02_derivation.ipynb) derived its two losses and treated the networks as a closed box. Now we open
# it. What does the GMVAE learn, and why does the new ELBO bound the old one plus the alignment?
#
# We give the model a representation of just two dimensions. That lets us draw everything it knows, and compute to
# many digits the expectations that training can only sample. With exact values in hand, we measure what each
# shortcut costs: one sample of $h$, the Gumbel-Softmax trick, and a batch in place of the whole graph. The last
# section puts all of COTC on one page. Equation numbers are those of Li et al. (2024).

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
# On Colab, install the package from the wheel that comes with the book.
import importlib.util
import sys

if "google.colab" in sys.modules and not importlib.util.find_spec("shorttext_core"):
    import re
    import subprocess
    from pathlib import Path

    from google.colab import files

    if not any(Path().glob("shorttext_core-*.whl")):
        files.upload()
    if not (wheels := sorted(Path().glob("shorttext_core-*.whl"), key=lambda file: file.stat().st_mtime)):
        raise RuntimeError(
            "No wheel was uploaded. Download it from this chapter's page, and run this cell again."
        )
    # A second copy is called "... (1).whl", which pip refuses.
    wheel = wheels[-1].replace(re.sub(r"\s*\(\d+\)", "", wheels[-1].name))
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", wheel], check=True)

# %% tags=["parameters"]
corpus_name = "stackoverflow"
seed = 0

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
from shorttext_book.chapters.parameters import check_parameters, integer, one_of
from shorttext_core.io.benchmarks import NAMES

check_parameters(globals(), corpus_name=one_of(*NAMES), seed=integer())

# %%
import math
from copy import deepcopy

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from torch.distributions import Normal
from torch.nn import functional as F
from torch.testing import assert_close

from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import conclude, load_corpus, say
from shorttext_book.chapters.sliders import show_sliders
from shorttext_book.chapters.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, use_style
from shorttext_core.cotc import gmvae
from shorttext_core.cotc.losses import categorical_kl
from shorttext_core.metrics import clustering_accuracy
from shorttext_core.report.maps import cluster_colours

use_style()
torch.manual_seed(seed)
corpus = load_corpus(corpus_name)
is_default_run = (corpus.name, seed) == (
    "stackoverflow",
    0,
)  # the run that the prose describes, and cells check

# %% [markdown]
# A plane has room for only a few clusters, so we make a small corpus from the six largest classes. After that, the
# classes serve only to colour the figures and to score. Each text has a TF-IDF vector $t_i$. It also has $L$
# neighbours $\mathcal{N}^b_i$, which in COTC come from the encoder module, and here straight from the embeddings
# $b_i$.

# %%
from shorttext_core.graphs.neighbours import nearest_neighbours
from shorttext_core.text.encoders import embed
from shorttext_core.text.words import Vocabulary

kept = np.argsort(-np.bincount(corpus.labels), kind="stable")[:6]
rows = np.random.default_rng(seed).permutation(np.flatnonzero(np.isin(corpus.labels, kept)))[:1500]
texts = [corpus.texts[row] for row in rows]
class_ids, classes = np.unique(corpus.labels[rows], return_inverse=True)
N, K, L, TAU = len(texts), len(class_ids), 10, 0.5

vocabulary = Vocabulary.from_texts(texts, max_words=500)
t = torch.tensor(vocabulary.tfidf(texts).toarray())
b = torch.tensor(embed(texts))
graph = torch.tensor(nearest_neighbours(b.numpy(), L)[0])
say(
    f"We have {N:,} texts, $K = {K}$ clusters and a vocabulary of $V = {t.shape[1]}$ words, "
    f"of which a text holds {(t > 0).sum(dim=1).float().mean():.1f} on average."
)

# %% [markdown]
# ## The three parts
#
# The model says that a text is made by drawing a cluster $c$, then a representation $h$ of $D$ numbers from that
# cluster's Gaussian, and then the words and the neighbours from $h$. It has three parts with parameters. We let the
# package create those, and write out what each part computes.
#
# ### The inference network: from words to a Gaussian
#
# A few words cannot pin $h$ down, so the network returns a distribution, the *variational posterior*
# $q(h \mid t_i) = \mathcal{N} \big( h;\, \mu(t_i),\, \operatorname{diag} \sigma^2(t_i) \big)$. It outputs the
# logarithm of the variance, which is free to have either sign. A $\tanh$ keeps the mean bounded: within $\pm 1$ in the
# paper, and within $\pm 3$ here.

# %%
model = gmvae.GMVAE(t.shape[1], K, hidden_size=64, latent_size=2)


def infer(model, t):
    hidden = (t @ model.word_weights + model.hidden_bias).relu()
    return gmvae.Posterior(3 * torch.tanh(model.to_mean(hidden) / 3), model.to_log_variance(hidden))


posterior = infer(model, t)
assert_close(posterior, model.encode(t))
assert_close(posterior, model.encode(t.to_sparse()))  # multiplies only the words present

# %% [markdown]
# Training needs the gradient of an expectation under $q$, and a random draw has no gradient. The *reparameterisation
# trick* (Kingma and Welling, 2013) moves the randomness out of the way:
#
# $$
# \tilde h = \mu(t_i) + \varepsilon \odot \sigma(t_i), \qquad \varepsilon \sim \mathcal{N}(0, I).
# $$
#
# This $\tilde h$ has the right distribution, and for a fixed $\varepsilon$ it is a smooth function of the network's
# outputs. The product $\odot$ is taken entry by entry. (Under its equation 48 the paper prints
# $\varepsilon^\top \sigma$, which is one number and would move every coordinate together.)


# %%
def sample(posterior, noise=None):
    noise = torch.randn_like(posterior.mean) if noise is None else noise
    return posterior.mean + noise * (posterior.log_variance / 2).exp()


# %% [markdown]
# ### The decoder: from a point to words
#
# Each word $w$ has a vector $E_w$, a row of the $V \times D$ matrix $E$, and an offset $a_w$ that takes care of how
# common it is. A word is likely when its vector points along $h$:
#
# $$
# \begin{aligned}
# p(w \mid h) &= \frac{\exp (E_w^\top h + a_w)}{\sum_{v=1}^{V} \exp (E_v^\top h + a_v)}, \\
# -\log p(t_i \mid h) &= -\sum_{w \in t_i} \log p(w \mid h).
# \end{aligned} \tag{46}
# $$
#
# The sum runs over the *set* of words in the text. The TF-IDF weights help the inference network to read a text, but
# they are not what the decoder reconstructs. (The offset is in the linear layer of the paper's Table 11, though not in
# its equation.)


# %%
def word_log_probabilities(model, h):
    E, a = model.decoder.weight, model.decoder.bias
    return (h @ E.T + a).log_softmax(dim=-1)


def word_loss(model, h, t):
    return -((t > 0) * word_log_probabilities(model, h)).sum(dim=-1)


h = sample(posterior)
assert_close(word_loss(model, h, t), model.word_loss(h, t))

# %% [markdown]
# The neighbours have a decoder too, but it has no parameters. It is the contrastive term that
# chapter 2 built, to which we return at the end. The word loss plus the graph loss is the reconstruction loss
# $R_i$.
#
# ### The prior: one Gaussian for each cluster
#
# Cluster $c$ has a weight $\pi_c$, a mean $\mu_c$ and variances $\sigma_c^2$. With $d$ running over the coordinates,
#
# $$
# \begin{aligned}
# & \log p(h, c) = \log \pi_c \\
# & \quad - \frac{1}{2} \sum_{d=1}^{D} \left[ \log 2\pi + \log \sigma_{cd}^2 + \frac{(h_d - \mu_{cd})^2}{\sigma_{cd}^2} \right] .
# \end{aligned}
# $$
#
# (The $\pi$ without a subscript is the circle's.) A log-sum-exp over $c$ gives $\log p(h)$, and a softmax over $c$
# gives $p(c \mid h)$.


# %%
def log_joint(prior, h):
    squares = (h[..., None, :] - prior.means) ** 2 / prior.log_variances.exp()
    log_densities = -0.5 * (math.log(2 * math.pi) + prior.log_variances + squares).sum(dim=-1)
    return prior.weight_logits.log_softmax(dim=0) + log_densities


assert_close(log_joint(model.prior, h), model.prior.log_joint(h))

# %% [markdown]
# ## What it learns
#
# The loss is the negative ELBO:
#
# $$
# \ell_i^\text{elbo} = \mathbb{E}_{q(h \mid t_i)} \big[ R_i + \log q(h \mid t_i) - \log p(h) \big] . \tag{15}
# $$
#
# Its middle term needs no sample. The logarithm of $q$ is
# $-\frac{1}{2} \sum_d \big[ \log 2\pi + \log s_d^2 + (h_d - m_d)^2 / s_d^2 \big]$, where $m$ and
# $s$ are short for $\mu(t_i)$ and $\sigma(t_i)$. Under $q$ the mean of $(h_d - m_d)^2$ is $s_d^2$, so each
# fraction averages to 1. That gives
#
# $$
# \mathbb{E}_q [\log q(h \mid t_i)] = -\frac{1}{2} \sum_{d=1}^{D} \big( \log 2\pi + 1 + \log s_d^2 \big). \tag{50}
# $$


# %%
def mean_log_q(posterior):
    return -0.5 * (math.log(2 * math.pi) + 1 + posterior.log_variance).sum(dim=-1)


def elbo(R, posterior, h, prior):
    return R + mean_log_q(posterior) - log_joint(prior, h).logsumexp(dim=-1)


R = word_loss(model, h, t)
assert_close(elbo(R, posterior, h, model.prior), gmvae.negative_elbo(R, posterior, h, model.prior))

# %% [markdown]
# At the start, all texts sit in one heap, and a mixture has nothing to take hold of. So we train in two stages.
# *Pre-training* is an ordinary autoencoder with a weak pull towards one standard Gaussian. K-Means on its means then
# places the components, and the second stage minimises equation 15.

# %%
from sklearn.cluster import KMeans


def train(latent_size, use_graph, watch=lambda step, model: None):
    """The trained model, in double precision."""
    torch.manual_seed(seed)
    model = gmvae.GMVAE(t.shape[1], K, hidden_size=64, latent_size=latent_size)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)

    def run_stage(loss, first_step):
        for step, batch in enumerate(torch.randint(N, (250, 128)), first_step):
            watch(step, model)
            posterior = infer(model, t[batch])
            h = sample(posterior)
            R = word_loss(model, h, t[batch])
            if use_graph:
                drawn = graph[batch, torch.randint(L, batch.shape)]
                R = R + gmvae.batch_graph_loss(h, sample(infer(model, t[drawn])), TAU, L)
            optimiser.zero_grad()
            loss(R, posterior, h).mean().backward()
            optimiser.step()

    run_stage(lambda R, posterior, h: R + 0.1 * posterior.kl_to_standard_normal(), first_step=0)
    partition = KMeans(K, n_init=5, random_state=seed).fit_predict(infer(model, t).mean.detach().numpy())
    model.prior.start_from(infer(model, t), torch.tensor(partition).long())
    run_stage(lambda R, posterior, h: elbo(R, posterior, h, model.prior), first_step=250)
    watch(500, model)
    return model.double().requires_grad_(False)


snapshots = dict.fromkeys([0, 10, 25, 50, 100, 200, 250, 275, 325, 400, 500])


def keep_snapshot(step, model):
    if step in snapshots:
        snapshots[step] = deepcopy(model).requires_grad_(False)


model = train(latent_size=2, use_graph=True, watch=keep_snapshot)
prior, posterior = model.prior, infer(model, t.double())

# %% tags=["hide-input"]
from matplotlib.patches import Ellipse

colours, fixed_noise = np.array(cluster_colours(K)), torch.randn(N, 2)


def outline(axis, mean, log_variance, **style):
    """The ellipse at two standard deviations."""
    axis.add_patch(Ellipse(mean.tolist(), *(4 * (log_variance / 2).exp()).tolist(), fill=False, **style))


def draw_mixture(axes, step):
    then, has_mixture = snapshots[step], step >= 250
    posterior = infer(then, t)
    clouds = {
        r"The means $\mu(t_i)$": posterior.mean,
        r"One sample $\tilde h$ of each": sample(posterior, fixed_noise),
    }
    for axis, (title, cloud) in zip(axes, clouds.items(), strict=True):
        axis.scatter(*cloud[:500].T, s=7, lw=0, c=colours[classes[:500]], antialiased=False)
        axis.set(
            title=title, xlabel="first coordinate", ylabel="second coordinate", xlim=(-5, 5), ylim=(-5, 5)
        )
        components = (
            zip(then.prior.means, then.prior.log_variances, strict=True)
            if has_mixture
            else [torch.zeros(2, 2)]
        )
        for mean, log_variance in components:
            outline(axis, mean, log_variance, color="black", lw=1, ls="-" if has_mixture else "--")
    if not has_mixture:
        return "Pre-training: the prior is one standard Gaussian, and there are no clusters yet."
    clusters = log_joint(then.prior, posterior.mean).argmax(dim=1).numpy()
    return f"The prior is a mixture, whose clusters have an accuracy of {clustering_accuracy(classes, clusters):.1%}."


show_sliders(
    draw_mixture,
    {"Step": list(snapshots)},
    "The GMVAE as it trains. Each dot is a text, coloured by its true class, which the model never sees. Each ellipse "
    "is a component of the prior, out to two standard deviations. The mixture is placed at step 250.",
    [
        "Scatter plot of the texts' posterior means in the plane, coloured by class, with the prior's ellipses.",
        "The same for one sample from each text's posterior.",
    ],
    start=[500],
)

# %% [markdown]
# Go back to step 0 and move forward. The topics fan out around the origin, because the graph term compares
# *directions*, and most of that sorting is done before there is a mixture. The ellipses are wider than the clouds of
# means, as they should be: a component has to cover the *samples*. Where a cloud of means has a straight edge, it has
# met the $\tanh$'s bound of $\pm 3$.
#
# ### Keywords
#
# The decoder's word vectors live in the same plane as the texts. Moving $h$ from the origin to the centre of cluster
# $c$ raises the logit of word $w$ by $E_w^\top \mu_c$, so the largest entries of $E \mu_c$ are that cluster's
# keywords.

# %%
relevance = prior.means @ model.decoder.weight.T
assert_close(relevance, model.word_relevance())

clusters = log_joint(prior, posterior.mean).argmax(dim=1)
pd.DataFrame(
    {
        "texts": clusters.bincount(minlength=K),
        "keywords": [", ".join(vocabulary.words[w] for w in row) for row in relevance.topk(5).indices],
    }
).rename_axis(columns="cluster")

# %% [markdown]
# In so crowded a space, clusters that lie side by side can borrow each other's keywords. The paper's 128 dimensions
# leave more room.
#
# ### What the graph adds
#
# Is it the words or the encoder's neighbours that sort the texts? We train again without the graph term, and with more
# room.

# %%
models = {(2, True): model} | {key: train(*key) for key in [(2, False), (16, True), (16, False)]}


def accuracy(model):
    clusters = log_joint(model.prior, infer(model, t.double()).mean).argmax(dim=1)
    return clustering_accuracy(classes, clusters.numpy())


scores = pd.Series({key: accuracy(trained) for key, trained in models.items()}).unstack()
table = scores.rename(index="{} dimensions".format, columns={False: "words only", True: "words and graph"})
table.map("{:.1%}".format)

# %% tags=["hide-input"]
by_embeddings = clustering_accuracy(classes, KMeans(K, n_init=5, random_state=seed).fit_predict(b.numpy()))
gains = 100 * (scores[True] - scores[False])
if is_default_run:
    assert gains[2] > 0
conclude(
    corpus,
    f"These are accuracies, for one seed. The graph term changes them by {gains[2]:+.1f} points in 2 dimensions and by "
    f"{gains[16]:+.1f} in 16. For comparison, K-Means on the embeddings, from which the graph came, scores "
    f"{by_embeddings:.1%}.",
)

# %% [markdown]
# ## Checking the bounds
#
# From here on the model is fixed, and we need exact expectations under $q(h \mid t_i)$. *Gauss–Hermite quadrature*
# gives them: a fixed set of values of $\varepsilon$, with weights, such that the weighted sum equals the Gaussian
# expectation for every polynomial up to a high degree. In two dimensions a few hundred points are enough; in 128 this
# would be hopeless.

# %%
nodes, weights = map(torch.tensor, np.polynomial.hermite_e.hermegauss(24))
nodes, weights = torch.cartesian_prod(nodes, nodes), weights.outer(weights).flatten() / weights.sum() ** 2


def expect(function, posterior):
    """The mean of function(h) under each text's q(h | t)."""
    return sum(
        weight * function(sample(posterior, node)) for node, weight in zip(nodes, weights, strict=True)
    )


q = Normal(posterior.mean, (posterior.log_variance / 2).exp())
assert_close(expect(lambda h: q.log_prob(h).sum(dim=1), posterior), mean_log_q(posterior))  # equation 50

# %% [markdown]
# ### The ELBO bounds the evidence
#
# Chapter 2 reached the bound through Jensen's inequality. We can also say exactly how loose it is. Leave the graph
# aside, so that each text stands alone and $R_i = -\log p(t_i \mid h)$. Bayes' rule gives
# $p(t_i \mid h) \, p(h) = p(h \mid t_i) \, p(t_i)$, and putting that into equation 15,
#
# $$
# \begin{aligned}
# \ell_i^\text{elbo} &= \mathbb{E}_q \left[ \log \frac{q(h \mid t_i)}{p(h \mid t_i) \, p(t_i)} \right] \\
# &= -\log p(t_i) + \mathrm{KL} \big( q(h \mid t_i) \,\|\, p(h \mid t_i) \big).
# \end{aligned}
# $$
#
# The last term is the **inference gap**: the divergence of the variational posterior from the true one,
# $p(h \mid t_i)$. In a plane we can compute the true posterior, and the *evidence* $p(t_i)$, by adding up
# $p(t_i \mid h) \, p(h)$ over a fine grid. We use the model that was trained on the words alone, and the first 200
# texts.

# %%
words_only, some = models[2, False], t[:200].double()
variational = infer(words_only, some)
bound = expect(lambda h: elbo(word_loss(words_only, h, some), variational, h, words_only.prior), variational)

widest = max(variational.log_variance.max(), words_only.prior.log_variances.max())
ticks = (3 + 5 * (widest / 2).exp()) * torch.linspace(-1, 1, 171).double()  # wide enough for every Gaussian
grid, log_cell = torch.cartesian_prod(ticks, ticks), 2 * (ticks[1] - ticks[0]).log()
log_mass = (some > 0).double() @ word_log_probabilities(words_only, grid).T
log_mass += log_joint(words_only.prior, grid).logsumexp(dim=1) + log_cell
surprise = -log_mass.logsumexp(dim=1)  # -log p(t)

log_q = (
    Normal(variational.mean[:, None], (variational.log_variance[:, None] / 2).exp()).log_prob(grid).sum(dim=2)
)
inference_gap = categorical_kl(log_q, log_mass)
assert_close(bound, surprise + inference_gap, atol=0.01, rtol=0)

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8.4, 3.7))
typical = inference_gap.argsort()[len(inference_gap) // 2]
density = (log_mass[typical] + surprise[typical] - log_cell).exp().reshape(len(ticks), -1).T
figure.colorbar(left.contourf(ticks, ticks, density, levels=12), label=r"true posterior $p(h \mid t_i)$")
outline(
    left,
    variational.mean[typical],
    variational.log_variance[typical],
    color=ORANGE,
    lw=2,
    label=r"$q(h \mid t_i)$",
)
(x, y), reach = (
    variational.mean[typical].tolist(),
    4 * (variational.log_variance[typical].max() / 2).exp().item(),
)
left.set(
    xlim=(x - reach, x + reach),
    ylim=(y - reach, y + reach),
    aspect="equal",
    title="The text with the median gap",
)
left.set(xlabel="first coordinate of $h$", ylabel="second coordinate of $h$")
left.legend(loc="upper right")
right.scatter(surprise, bound - surprise, s=10, lw=0)
right.axhline(0, color="black", lw=1)
right.set(
    xlabel=r"$-\log p(t_i)$",
    ylabel=r"inference gap, $\ell_i^\mathrm{elbo} + \log p(t_i)$",
    title="All 200 texts",
)
show_figure(
    "The inference gap. On the left, the ellipse is one text's variational posterior, at two standard "
    "deviations, and the shading is its true posterior. On the right, no text falls below zero.",
    "A shaded density with an ellipse around it, and a scatter plot of the gap against minus the log "
    "evidence, all above zero.",
)
say(
    f"The inference gap averages {inference_gap.mean():.2f} nats (units of the natural "
    f"logarithm), out of a loss of {bound.mean():.1f}."
)

# %% [markdown]
# ### The second ELBO, in closed form
#
# Back to the model with the graph. COTC's second ELBO takes its variational posterior of the cluster from the encoder
# module's probabilities $p^b_i$. As a stand-in for that module, we score each embedding against the mean embedding of
# each of the GMVAE's clusters.

# %%
centroids = F.normalize(log_joint(prior, posterior.mean).softmax(dim=1).T @ b.double())
encoder_logits = b.double() @ centroids.T / 0.05
log_p_b, p_b = encoder_logits.log_softmax(dim=1), encoder_logits.softmax(dim=1)

# %% [markdown]
# The paper splits that ELBO into five terms. The first two make up $R_i$, and the third is equation 50:
#
# $$
# \begin{aligned}
# \ell'_i = {} & \mathbb{E}_q [R_i] + \mathbb{E}_q [\log q(h \mid t_i)] \\
# & + \sum_c p^b_i[c] \log \frac{p^b_i[c]}{\pi_c} - \sum_c p^b_i[c] \; \mathbb{E}_q [\log p(h \mid c)] .
# \end{aligned} \tag{47}
# $$
#
# The last term has a closed form too, which $\mathbb{E}_q [\log p(h)]$ in the first ELBO does not, because there the
# logarithm stands outside a sum. Write $h_d - \mu_{cd} = (h_d - m_d) + (m_d - \mu_{cd})$ and square it. Under $q$
# the first square averages to $s_d^2$, and the cross term to zero. This gives
#
# $$
# \begin{aligned}
# & -\mathbb{E}_q [\log p(h \mid c)] \\
# & \quad = \frac{1}{2} \sum_{d=1}^{D} \left[ \log 2\pi + \log \sigma_{cd}^2 + \frac{(m_d - \mu_{cd})^2 + s_d^2}{\sigma_{cd}^2} \right] .
# \end{aligned} \tag{53}
# $$
#
# It is the cost of the text's mean in cluster $c$, plus a charge for the text's spread. We collect what depends on the
# cluster into a cost $A_{ic} = \log p^b_i[c] - \log \pi_c - \mathbb{E}_q [\log p(h \mid c)]$, so that
#
# $$
# \ell'_i = \mathbb{E}_q [R_i] + \mathbb{E}_q [\log q(h \mid t_i)] + \sum_c p^b_i[c] \, A_{ic} .
# $$
#
# Both ELBOs hold the same $R_i$, so it drops out of every comparison, and from here on we set it to zero.


# %%
def mean_log_joint(prior, posterior):
    spread = posterior.log_variance.exp() @ (-prior.log_variances).exp().T
    return log_joint(prior, posterior.mean) - spread / 2


A = log_p_b - mean_log_joint(prior, posterior)
new = mean_log_q(posterior) + (p_b * A).sum(dim=1)

assert_close(mean_log_joint(prior, posterior), expect(lambda h: log_joint(prior, h), posterior))
assert_close(new, gmvae.unified_negative_elbo(0, posterior, encoder_logits, prior))

# %% [markdown]
# ### The bound, and its gap
#
# Since $p(h, c) = p(h) \, p(c \mid h)$, the two ELBOs differ by a mean KL divergence, as chapter 2 showed:
#
# $$
# \ell'_i = \ell_i^\text{elbo} + \mathbb{E}_q \Big[ \sum_c p^b_i[c] \log \frac{p^b_i[c]}{p(c \mid h)} \Big] .
# $$
#
# The alignment loss has $p^t_i[c] = \mathbb{E}_q [p(c \mid h)]$ in that denominator. Add it and subtract it. The terms
# in $\log p^b_i[c]$ cancel, and the inequality of the paper's equation 20 becomes an equation:
#
# $$
# \begin{aligned}
# \ell'_i &= \ell_i^\text{elbo} + \mathrm{KL} \big( p^b_i \,\|\, p^t_i \big) + J_i, \\
# J_i &= \sum_c p^b_i[c] \Big( \log \mathbb{E}_q [p(c \mid h)] - \mathbb{E}_q [\log p(c \mid h)] \Big).
# \end{aligned}
# $$
#
# The logarithm of a mean is at least the mean of the logarithms, so the **Jensen gap** $J_i$ is never negative. We
# compute the three terms on the right by quadrature, and compare their sum with the closed form on the left.


# %%
def alignment_and_gap(posterior):
    p_t = expect(lambda h: log_joint(prior, h).softmax(dim=1), posterior)
    mean_log = expect(lambda h: log_joint(prior, h).log_softmax(dim=1), posterior)
    return categorical_kl(encoder_logits, p_t.log()), (p_b * (p_t.log() - mean_log)).sum(dim=1), p_t


old = expect(lambda h: elbo(0, posterior, h, prior), posterior)
alignment, gap, p_t = alignment_and_gap(posterior)
assert_close(new, old + alignment + gap)
assert (new >= old + alignment - 1e-12).all()

# %% [markdown]
# When is the gap small? If $\log p(c \mid h)$ is a constant plus a small fluctuation $\delta$ of mean zero, the bracket
# in $J_i$ is $\log \mathbb{E} [e^\delta]$. Since $e^\delta \approx 1 + \delta + \delta^2 / 2$, that is about half the
# variance of $\delta$. The fluctuation is
# proportional to the width of $q$, so the gap should shrink with the *square* of that width. To test this, we scale
# every text's $\sigma(t_i)$ by a common factor.

# %%
factors = [0.03, 0.06, 0.25, 0.5, 0.75, 1, 1.5]
scaled = {f: gmvae.Posterior(posterior.mean, posterior.log_variance + 2 * math.log(f)) for f in factors}
terms = pd.DataFrame(
    {f: [term.mean().item() for term in alignment_and_gap(scaled[f])[:2]] for f in factors},
    ["alignment", "gap"],
).T
assert (
    abs(math.log2(terms["gap"][0.06] / terms["gap"][0.03]) - 2) < 0.1
)  # twice the width, four times the gap

# %% tags=["hide-input"]
from matplotlib.colors import ListedColormap
from scipy.optimize import linear_sum_assignment

overlap = np.histogram2d(clusters.numpy(), classes, bins=np.arange(K + 1))[0]
tints = ListedColormap(colours[linear_sum_assignment(overlap, maximize=True)[1]])  # each cluster's class
torn = p_t.amax(dim=1).argsort()[N // 20]  # a text near a border
ticks = torch.linspace(-5, 5, 150).double()
regions = log_joint(prior, torch.cartesian_prod(ticks, ticks)).argmax(dim=1).reshape(150, 150).T


def draw_gap(axes, factor):
    axes[0].imshow(
        regions,
        cmap=tints,
        vmin=0,
        vmax=K - 1,
        alpha=0.3,
        origin="lower",
        extent=(-5, 5, -5, 5),
        aspect="auto",
    )
    axes[0].plot(*posterior.mean[torn], ".", color="black", ms=3)
    outline(axes[0], posterior.mean[torn], scaled[factor].log_variance[torn], color="black", lw=1.5)
    axes[0].set(title=r"One text's $q(h \mid t_i)$", xlabel="first coordinate", ylabel="second coordinate")
    axes[1].stackplot(factors, terms.T, colors=[GREEN, PURPLE], labels=["alignment", "Jensen gap"], alpha=0.7)
    axes[1].axvline(factor, color="black")
    axes[1].set(
        title=r"Mean of $\ell'_i - \ell_i^\mathrm{elbo}$", xlabel=r"factor on $\sigma(t_i)$", ylabel="nats"
    )
    axes[1].legend(loc="upper left", reverse=True, frameon=True)
    return f"The new ELBO exceeds the old by an alignment of {terms['alignment'][factor]:.3f} nats and a gap of {terms['gap'][factor]:.3f}."


show_sliders(
    draw_gap,
    {"Width": factors},
    "The gap in the bound, against the width of the variational posterior; 1 is the trained width. Each tint marks "
    "where one cluster is the likeliest. Narrow the posterior until every draw agrees about the cluster, and the gap "
    "closes.",
    [
        "The plane divided among the clusters, with the ellipse of one text's posterior near a border.",
        "Stacked areas of the alignment and the Jensen gap against the width, with a line at the chosen width.",
    ],
    start=[1],
)

# %% [markdown]
# So the gap is a penalty in its own right. A wide $q$ blurs $p^t_i$, which can make the alignment cheaper, and the gap
# takes that saving back: it charges for a $q$ that is wide in the directions in which the cluster
# probabilities change.
#
# ## What sampling does to the bound
#
# Recall COTC's two objectives, the joint and the unified. Leaving out the encoder module's own losses and the weight
# $\lambda_1$, which they share, they are
#
# $$
# \mathcal{L}_\text{ELBO} + \lambda_2 \mathcal{L}_\text{Align}, \tag{19}
# $$
#
# $$
# \mathcal{L}'_\text{ELBO} . \tag{22}
# $$
#
# Training cannot use quadrature. The paper estimates $p^t_i$ from one sample, as $p(c \mid \tilde h)$. But then the
# alignment term is $\mathrm{KL}(p^b_i \,\|\, p(c \mid \tilde h))$, and the mean of *that* is the alignment plus the
# gap. So **with one sample and $\lambda_2 = 1$, the joint loss of equation 19 is an unbiased estimate of the unified
# loss of equation 22**, and a biased estimate of itself. Only with more samples inside the logarithm do they part.


# %%
def sampled_joint_loss(n_samples):
    """One estimate of the old ELBO plus the alignment, for each text."""
    h = sample(posterior, torch.randn(n_samples, N, 2))
    estimate_of_p_t = log_joint(prior, h).softmax(dim=2).mean(dim=0)
    return elbo(0, posterior, h, prior).mean(dim=0) + categorical_kl(encoder_logits, estimate_of_p_t.log())


sample_counts = [1, 2, 4, 8, 16, 32]
estimates = {
    count: torch.stack([sampled_joint_loss(count) for _ in range(400 // count + 20)])
    for count in sample_counts
}
corpus_means = estimates[1].mean(dim=1)
assert abs(corpus_means.mean() - new.mean()) < 5 * corpus_means.std() / math.sqrt(len(corpus_means))

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8.4, 3.5))
left.hist(corpus_means, bins=25, color=GREY, alpha=0.6, label="equation 19, sampled")
means = [estimates[count].mean() for count in sample_counts]
right.plot(sample_counts, means, "o-", color=GREY)
for value, colour, label in [
    (old + alignment, GREEN, "equation 19, exact"),
    (new, PURPLE, "equation 22, exact"),
]:
    left.axvline(value.mean(), color=colour, lw=2, label=label)
    right.axhline(value.mean(), color=colour, lw=2)
left.set(xlabel="mean loss over the texts, without $R_i$", ylabel="draws", title="One sample of $h$")
right.set(xscale="log", xlabel="samples of $h$", ylabel="mean loss", title="More samples")
right.set_xticks(sample_counts, sample_counts)
right.minorticks_off()
figure.legend(loc="outside lower center", ncols=3)
show_figure(
    "The sampled estimates of equation 19 centre on the exact value of equation *22* (left), and move "
    "towards their own only as samples are added (right).",
    "A histogram centred on the line of equation 22, and a curve that falls from that line towards the "
    "line of equation 19 as samples go from 1 to 32.",
)
say(
    "The spread means that the bound need not hold for a single draw: a text's "
    f"one-sample estimate exceeded its closed-form $\\ell'_i$ in {(estimates[1] > new).double().mean():.0%} of the draws."
)

# %% [markdown]
# ### Does the unified loss give sharper clusters?
#
# The paper argues that the KL term of equation 19 spreads probability over the clusters, and that equation 22 escapes
# this because it has no explicit KL term. We can ask which $p^b_i$ each loss likes best.
#
# The exact alignment is least at $p^b_i = p^t_i$, the *arithmetic* mean of $p(c \mid h)$. For the unified loss, let
# $\bar p[c]$ be $\exp \mathbb{E}_q [\log p(c \mid h)]$, divided by its sum over $c$. Then the part of $\ell'_i$ that
# depends on $p^b_i$ is $\mathrm{KL}(p^b_i \,\|\, \bar p)$ plus a constant, so its best choice is $\bar p$, the
# normalised *geometric* mean. A geometric mean is harsh on a cluster that is very unlikely for some of the draws.

# %%
# log p(c | h) is log p(h, c) less a term that is the same for every c, which the softmax ignores.
geometric = mean_log_joint(prior, posterior).softmax(dim=1)

best = geometric.log().requires_grad_()
gmvae.unified_negative_elbo(0, posterior, best, prior).sum().backward()
assert best.grad.abs().max() < 1e-9

# %% tags=["hide-input"]
if is_default_run:
    assert (geometric.amax(dim=1) > p_t.amax(dim=1)).double().mean() > 0.9
say(
    "Equation 22 prefers the sharper prediction for "
    f"{int((geometric.amax(dim=1) > p_t.amax(dim=1)).sum()):,} of the {N:,} texts. The largest probability "
    f"averages {p_t.amax(dim=1).mean():.2f} under one loss and {geometric.amax(dim=1).mean():.2f} under the other."
)

# %% [markdown]
# So the *exact* losses can differ in the way that the paper says, though not for its reason: equation 22 holds the KL
# term too, only out of sight. And with one sample and $\lambda_2 = 1$, the two losses have the same
# expected gradient. Any difference in training must then come from how the expectations are estimated. One such
# difference is the closed form, which removes the noise in the histogram above. The other is next.
#
# ## Gumbel-Softmax, or the exact sum
#
# The paper does not compute the sum $\sum_c p^b_i[c] \, A_{ic}$. It samples a cluster, in a way that has a gradient
# (Jang et al., 2017). Add to each log-probability an independent *Gumbel* noise $\gamma_c = -\log(-\log u_c)$, with
# $u_c$ uniform between 0 and 1. The argmax of the results is an exact draw from $p^b_i$ (exercise 3). An argmax has no
# gradient, so the paper softens it, with a temperature $\tau_g$:
#
# $$
# \begin{gathered}
# \tilde c_i = \operatorname{softmax} \big( (\log p^b_i + \gamma) / \tau_g \big), \\
# \sum_c p^b_i[c] \, A_{ic} \approx \sum_c \tilde c_i[c] \, A_{ic} .
# \end{gathered} \tag{51}
# $$
#
# The paper writes $\tau$ for both this and the contrastive temperature, and sets both to 0.5. They are separate
# settings.


# %%
def gumbel_softmax(log_p, tau_g):
    gumbel = -torch.empty_like(log_p).exponential_().log()  # -log u has the exponential distribution
    return ((log_p + gumbel) / tau_g).softmax(dim=-1)


torch.manual_seed(seed)
ours = mean_log_q(posterior) + (gumbel_softmax(log_p_b, 0.5) * A).sum(dim=1)
torch.manual_seed(seed)
assert_close(ours, gmvae.unified_negative_elbo(0, posterior, encoder_logits, prior, gumbel_temperature=0.5))

# %% [markdown]
# The estimate is linear in $\tilde c_i$, so it is right on average if $\mathbb{E} [\tilde c_i] = p^b_i$. That holds in
# the limit $\tau_g \to 0$. At the other extreme $\tilde c_i$ is uniform, whatever $p^b_i$ is. We measure what happens
# in between.

# %%
temperatures = [0.05, 0.1, 0.2, 0.5, 1, 2]
copies = log_p_b.expand(200, N, K)
errors = {tau_g: ((gumbel_softmax(copies, tau_g) - p_b) * A).sum(dim=2) for tau_g in temperatures}
bias = {tau_g: error.mean().item() for tau_g, error in errors.items()}
noise = {tau_g: error.var(dim=0).mean().sqrt().item() for tau_g, error in errors.items()}
if is_default_run:
    assert abs(bias[2]) > abs(bias[0.05]) and noise[0.05] > noise[2]

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8.4, 3.4))
example = torch.tensor([0.8, 0.15, 0.04, 0.01])
left.bar(np.arange(4) - 0.3, example, 0.2, color="black", label="$p^b_i$")
for offset, tau_g, colour in [(-0.1, 0.1, BLUE), (0.1, 0.5, ORANGE), (0.3, 2, GREEN)]:
    mean_weights = gumbel_softmax(example.log().expand(50_000, 4), tau_g).mean(dim=0)
    left.bar(np.arange(4) + offset, mean_weights, 0.2, color=colour, label=rf"$\tau_g = {tau_g}$")
left.set(xlabel="cluster", ylabel=r"mean of $\tilde c_i$", xticks=range(4), title="One made-up text")
left.legend()
right.semilogx(temperatures, list(bias.values()), "o-", color=RED, label="bias")
right.semilogx(temperatures, list(noise.values()), "s-", color=GREY, label="standard deviation")
right.axhline(0, color="black", lw=1.5, label="the exact sum has neither")
right.set(xlabel=r"$\tau_g$", ylabel="error for one text (nats)", title="Our texts")
right.set_xticks(temperatures, temperatures)
right.minorticks_off()
right.legend()
show_figure(
    "Gumbel-Softmax. On the left, a higher temperature moves weight from the likely cluster to the "
    "unlikely ones. On the right, lowering it trades bias for noise.",
    "Bars of the mean weights of four clusters at three temperatures, and curves of bias and standard "
    "deviation against the temperature.",
)
say(
    f"At the paper's $\\tau_g = 0.5$, the estimate of a text's loss has a bias of {bias[0.5]:+.2f} nats (standard "
    f"error {errors[0.5].mean(dim=1).std() / math.sqrt(200):.3f}) and a standard deviation of {noise[0.5]:.2f}."
)

# %% [markdown]
# The trick earns its keep where each cluster would need its own pass through a decoder. Here it saves nothing: every
# entry of $\tilde c_i$ is positive, so all $K$ costs $A_{ic}$ are computed anyway, and the exact sum is the same line
# of code with $p^b_i$ in place of $\tilde c_i$.
#
# That does not settle which one *trains* better. The paper reports that the trick helps, and suggests that the noise
# makes the model explore. The package's `unified_negative_elbo` offers both.
#
# ## The graph term in a batch
#
# One shortcut remains. With $\Delta(u, v) = \exp(\cos(u, v) / \tau)$, the graph loss is
#
# $$
# \begin{aligned}
# & -\log p(\mathcal{G}^b_i \mid H) \\
# & \quad = \sum_{j \in \mathcal{N}^b_i} \Big[ -\log \Delta(h_i, h_j) + \log \sum_{k \ne i} \Delta(h_i, h_k) \Big],
# \end{aligned} \tag{49}
# $$
#
# where $H$ is the representations $h_1, \dots, h_N$ of all the texts. One text's loss needs the whole corpus, at every
# step. We make two replacements.
#
# 1. In place of the sum over $L$ neighbours, take $L$ times the term of one neighbour drawn at random. This is
#    unbiased.
# 2. In place of the other $N - 1$ texts, take the rest of a batch of $B$ texts and their $B$ drawn neighbours:
#    $2B - 1$ candidates. This is not.


# %%
def surrogate(h, neighbour_h):
    B = len(h)
    logits = F.normalize(h) @ F.normalize(torch.cat([neighbour_h, h])).T / TAU
    is_self = torch.arange(2 * B) == B + torch.arange(B)[:, None]
    return L * (logits.masked_fill(is_self, -torch.inf).logsumexp(dim=1) - logits.diag())


H = sample(infer(models[16, True], t.double())).requires_grad_()
assert_close(surrogate(H[:64], H[graph[:64, 0]]), gmvae.batch_graph_loss(H[:64], H[graph[:64, 0]], TAU, L))

# %% [markdown]
# If the candidates were a fair sample of the corpus, their sum would be about $(2B - 1) / (N - 1)$ of the full one. The
# surrogate would then differ from the true loss by
#
# $$
# L \log \frac{2B - 1}{N - 1},
# $$
#
# a constant, which has no gradient. They are not quite a fair sample, since the positive is always among them and
# popular neighbours are drawn more often. To see how much that matters, we average the surrogate and its gradient with
# respect to $H$ over many batches, at one sample of $H$ from the 16-dimensional model.


# %%
def value_and_gradient(loss):
    return loss.item(), torch.autograd.grad(loss, H)[0].flatten()


def averaged_surrogate(B):
    """Over enough batches to visit each text about 40 times."""
    total_value, total_gradient, n_batches = 0, 0, 40 * N // B
    for _ in range(n_batches):
        batch = torch.randperm(N)[:B]
        drawn = graph[batch, torch.randint(L, (B,))]
        value, gradient = value_and_gradient(surrogate(H[batch], H[drawn]).mean())
        total_value, total_gradient = total_value + value, total_gradient + gradient
    return total_value / n_batches, total_gradient / n_batches


exact_value, exact_gradient = value_and_gradient(gmvae.graph_loss(H, graph, TAU).mean())
batch_sizes = np.array([B for B in [32, 64, 128, 256] if B <= N])
values, gradients = zip(*map(averaged_surrogate, batch_sizes.tolist()), strict=True)
agreement = [F.cosine_similarity(gradient, exact_gradient, dim=0).item() for gradient in gradients]

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8.4, 3.3))
left.axhline(exact_value, color="black", label="equation 49")
left.plot(
    batch_sizes,
    exact_value + L * np.log((2 * batch_sizes - 1) / (N - 1)),
    "--",
    color=GREY,
    label="plus the constant",
)
left.plot(batch_sizes, values, "o", color=BLUE, label="surrogate")
left.set(ylabel="graph loss for one text (nats)", title="The value")
left.legend(loc="lower right")
right.plot(batch_sizes, agreement, "o-", color=BLUE)
right.axhline(1, color="black")
right.set(ylabel="cosine with the exact gradient", ylim=(0, 1.05), title="The mean gradient")
for axis in (left, right):
    axis.set(xscale="log", xlabel="batch size $B$")
    axis.set_xticks(batch_sizes, batch_sizes)
    axis.minorticks_off()
show_figure(
    "The batch surrogate against the true graph loss. Its value is off by about the constant (left), "
    "while its mean gradient points nearly the same way (right).",
    "Two plots against the batch size: the surrogate's value below the true loss, and the cosine of its "
    "gradient with the true one.",
)
at = min(2, len(batch_sizes) - 1)
if is_default_run:
    assert agreement[at] > 0.9
say(
    f"At $B = {batch_sizes[at]}$ the surrogate is {values[at]:.1f} nats where the true loss is {exact_value:.1f}, and the "
    f"cosine between their gradients is {agreement[at]:.2f}. Some of the shortfall from 1 is the noise left in our average."
)

# %% [markdown]
# Training uses only the gradient, so the right panel is the one that justifies the surrogate. The left one matters when
# you read a training curve. An "ELBO" computed with the surrogate is **no longer a bound** on the evidence, and its
# values cannot be compared across batch sizes. The relation between the two ELBOs is untouched, since both hold the
# same $R_i$.
#
# ## COTC on one page
#
# We now hold every piece: the losses of [chapter 2](02_derivation.ipynb), the pseudo-labels of
# [chapter 3](03_optimal_transport.ipynb), and this chapter's GMVAE. Here they are together, in the form that the
# package runs by default. It departs from the paper in two large ways, which [chapter 5](05_cotc.ipynb) weighs. The
# encoder stays frozen. And the **initial partition**, for which the paper clusters the pre-trained GMVAE's means, is
# made from both views.

# %% tags=["hide-input"]
stages = {
    "b": (0, 4, "embeddings $b_i$", BLUE),
    "t": (2, 4, "TF-IDF vectors $t_i$", ORANGE),
    "smooth": (1, 3, "1. link neighbours by both views, and smooth", GREY),
    "start": (1, 2, "2. initial partition: the consensus of three", GREY),
    "heads": (0, 1, "3. pre-train\nthe heads", BLUE),
    "vae": (2, 1, "3. pre-train the GMVAE,\nplace its mixture", ORANGE),
    "refresh": (0, -0.3, "4. refresh pseudo-labels\nand both graphs", GREEN),
    "descend": (2, -0.3, "4. gradient steps\non equation 22", GREEN),
    "clusters": (1, -1.5, r"5. clusters: the largest entry of $p^b_i$", BLUE),
}
links = (
    "b smooth, t smooth, smooth start, start heads, start vae, heads refresh, vae refresh, descend clusters"
)
figure, axis = plt.subplots(figsize=(5.2, 4.6))
frames = {}
for name, (x, y, label, colour) in stages.items():
    frame = {"boxstyle": "round,pad=0.45", "facecolor": (colour, 0.2), "edgecolor": colour}
    frames[name] = axis.text(x, y, label, ha="center", va="center", bbox=frame).get_bbox_patch()
for link in [*links.split(", "), "refresh descend"]:
    tail, head = link.split()
    line = {"arrowstyle": "<->" if tail == "refresh" else "->", "color": "black"}
    axis.annotate(
        "",
        stages[head][:2],
        stages[tail][:2],
        arrowprops=line | {"patchA": frames[tail], "patchB": frames[head]},
    )
axis.set(xlim=(-0.9, 2.9), ylim=(-1.9, 4.4))
axis.axis("off")
show_figure(
    "The stages of a fit. Nothing is trained before step 3, and step 4 is the co-training.",
    "A flow chart from embeddings and TF-IDF vectors, through smoothing and an initial partition, to pre-training, "
    "a loop of refreshes and gradient steps, and the clusters.",
)

# %% [markdown]
# > **Algorithm: COTC with a frozen encoder**
# >
# > *Given* embeddings $b_i$, TF-IDF vectors $t_i$, and the number of clusters $K$.
# >
# > 1. **Smooth.** Link each text to its nearest neighbours by both views. Twice, replace each text's vectors by a
# >    weighted mean of its own and its neighbours', which cancels what is peculiar to it.
# > 2. **Partition** three versions of the smoothed vectors, each by K-Means from Ward's tree. Describe each text by the
# >    three clusters that it fell in, and partition those votes: their *consensus* is the initial partition.
# > 3. **Pre-train** the GMVAE on the words and the graph, and fit a component to each cluster. Pre-train the heads,
# >    with the partition as their pseudo-labels.
# > 4. **Co-train.** In each epoch:
# >    - refresh the pseudo-labels by optimal transport, and each module's graph from its representations;
# >    - on each batch, step on $\mathcal{L}_\text{Contr} + \mathcal{L}_\text{Cluster} + \lambda_1 \mathcal{L}'_\text{ELBO}$,
# >      where each module draws its neighbours from the *other's* graph.
# > 5. **Return** the largest entry of each $p^b_i$.
#
# The next two cells use nothing from the package, and no function from above. First come steps 1 and 2.

# %%
from sklearn.cluster import AgglomerativeClustering
from torch import nn


def nearest(similarity, n=10):
    return similarity.fill_diagonal_(-torch.inf).topk(n).indices


def principal(x, size, power=1.0):
    """The leading principal components, at unit length. A power below 1 evens out their spreads."""
    left, spreads, _ = torch.pca_lowrank(x, min(size, *x.shape), niter=6)
    return F.normalize(left * spreads**power)


def ward_k_means(x, K):
    labels = torch.tensor(AgglomerativeClustering(K, linkage="ward").fit_predict(x.numpy()))
    for _ in range(30):
        labels = (x @ F.normalize(F.one_hot(labels, K).T.float() @ x).T).argmax(dim=1)
    return labels


def initial_partition(b, t, K):
    b = F.normalize(b - b.mean(dim=0))
    graph = nearest(b @ b.T + 0.5 * t @ t.T, 15)
    links = torch.zeros(len(b), len(b)).scatter(1, graph, 1 / torch.arange(1, 16).expand_as(graph))  # by rank
    links = links + links.T + torch.eye(len(b))
    words = principal(t, 128)
    context = principal(t @ F.normalize(t.T @ b), 128)  # a word stands for the texts that use it
    details, themes = (
        F.normalize(links @ F.normalize(links @ torch.cat(parts, dim=1)))
        for parts in ([b, words], [b, words, context])
    )
    versions = (
        principal(details, 2 * K, power=0.5),
        principal(details, max(2 * K, 32)),
        principal(themes, max(2 * K, 32)),
    )
    votes = F.normalize(torch.cat([F.one_hot(ward_k_means(x, K), K) for x in versions], dim=1).float())
    return ward_k_means(F.normalize(torch.cat([votes, 0.5 * versions[0]], dim=1)), K), graph[:, :10]


# %% [markdown]
# Then the two modules and their training, steps 3 to 5. The comments give the paper's equations.


# %%
def info_nce(anchors, positives):
    logits = F.normalize(anchors) @ F.normalize(torch.cat([positives, anchors])).T / 0.5
    is_self = torch.eye(len(anchors), 2 * len(anchors)).roll(len(anchors), dims=1).bool()
    return -logits.masked_fill(is_self, -torch.inf).log_softmax(dim=1).diag()


def transport_labels(log_p, epsilon1=0.1, epsilon2=0.01):
    """Equation 23, by climbing chapter 3's dual."""
    log_p, g = log_p.double(), torch.zeros(log_p.shape[1], dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([g], max_iter=100, line_search_fn="strong_wolfe")

    def minus_dual():
        optimiser.zero_grad()
        share = torch.sigmoid(-torch.asinh(g / (2 * epsilon2)))
        loss = epsilon1 * ((log_p + g) / epsilon1).logsumexp(dim=1).mean() - g @ share
        (loss := loss + epsilon2 * (share * (1 - share)).log().sum()).backward()
        return loss

    optimiser.step(minus_dual)
    return (log_p + g).argmax(dim=1)


class Modules(nn.Module):
    def __init__(self, size, V, K):
        super().__init__()
        self.shared = nn.Sequential(nn.Linear(size, 256), nn.ReLU())
        self.f, self.g = nn.Linear(256, 128), nn.Linear(256, K)
        self.inference = nn.Sequential(nn.Linear(V, 256), nn.ReLU(), nn.Linear(256, 2 * 128))
        self.decoder = nn.Linear(128, V)
        self.log_pi, self.mu_c, self.log_var_c = (
            nn.Parameter(torch.zeros(shape)) for shape in [K, (K, 128), (K, 128)]
        )

    def heads(self, b):
        hidden = self.shared(b)
        return self.f(hidden), self.g(hidden).log_softmax(dim=1)  # 5, 6

    def infer(self, t):
        mean, log_var = self.inference(t).chunk(2, dim=1)
        mean = 3 * torch.tanh(mean / 3)
        return mean, log_var, mean + torch.randn_like(mean) * (log_var / 2).exp()

    def encoder_loss(self, b, neighbour_b, labels):
        _, log_p = self.heads(b)
        h, log_ps = zip(*(self.heads(F.dropout(x, 0.2)) for x in (b, b, neighbour_b)), strict=True)
        contrast = info_nce(h[0], h[1]) + info_nce(h[0], h[2])  # 4
        cross_entropy = sum(F.nll_loss(each, labels, reduction="none") for each in log_ps)  # 7
        consistency = sum((log_p.exp() * (log_p - each)).sum(dim=1) for each in log_ps)  # 8
        return contrast + cross_entropy + consistency, log_p

    def tfidf_loss(self, t, neighbour_t, log_p=None):
        mean, log_var, h = self.infer(t)
        R = -((t > 0) * self.decoder(h).log_softmax(dim=1)).sum(dim=1)  # 48
        R = R + 10 * info_nce(h, self.infer(neighbour_t)[2])  # 49, in a batch
        if log_p is None:  # pre-training: a weak pull towards one standard Gaussian
            return R + 0.1 * (mean**2 + log_var.exp() - 1 - log_var).sum(dim=1) / 2
        squares = ((mean[:, None] - self.mu_c) ** 2 + log_var.exp()[:, None]) / self.log_var_c.exp()
        to_component = (self.log_var_c - log_var[:, None] - 1 + squares).sum(dim=2) / 2  # 50 and 53
        return R + (log_p.exp() * (log_p - self.log_pi.log_softmax(dim=0) + to_component)).sum(dim=1)  # 47


def fit_cotc(b, t, K, epochs=8):
    labels, graph = initial_partition(b, t, K)
    b, has_words = (b - b.mean(dim=0)) / b.var(dim=0).mean().sqrt(), t.any(dim=1)
    model, start = Modules(b.shape[1], t.shape[1], K), labels

    def descend(loss, n_steps, optimiser):
        for _ in range(n_steps):
            rows = torch.randperm(len(b))[:256]
            optimiser.zero_grad()
            loss(
                rows, torch.randint(10, rows.shape)
            ).mean().backward()  # each text draws one of its neighbours
            optimiser.step()

    def unified(rows, drawn):
        loss, log_p = model.encoder_loss(b[rows], b[graph_t[rows, drawn]], labels[rows])
        return loss + 0.1 * has_words[rows] * model.tfidf_loss(t[rows], t[graph_b[rows, drawn]], log_p)  # 22

    # 3. Pre-train.
    optimiser = torch.optim.Adam(model.parameters(), lr=2e-3)
    descend(
        lambda rows, drawn: has_words[rows] * model.tfidf_loss(t[rows], t[graph[rows, drawn]]), 100, optimiser
    )
    descend(
        lambda rows, drawn: model.encoder_loss(b[rows], b[graph[rows, drawn]], labels[rows])[0], 60, optimiser
    )
    with torch.no_grad():
        mean, log_var, _ = model.infer(t)
        members = F.one_hot(labels, K).T + 1 / len(b)  # each cluster also gets one average text
        weights = F.normalize(members, p=1)
        model.log_pi[:], model.mu_c[:] = members.sum(dim=1).log(), weights @ mean
        model.log_var_c[:] = (weights @ (mean**2 + log_var.exp()) - model.mu_c**2).log()

    # 4. Co-train.
    for _ in range(epochs):
        with torch.no_grad():
            (h_b, log_p), h_t = model.heads(b), model.infer(t)[0]
        graph_b, graph_t = (nearest(F.normalize(h) @ F.normalize(h).T) for h in (h_b, h_t))  # 11 and 3
        graph_t[~has_words] = graph[~has_words]
        labels = transport_labels(log_p)
        descend(unified, 20, optimiser)

    return model, start, model.heads(b)[1].argmax(dim=1)  # 5.


# %% [markdown]
# We train it from nothing on a sample of *all* the classes, and give the package the same texts and embeddings.

# %%
from shorttext_core import COTC

rows = np.random.default_rng(seed).permutation(len(corpus.texts))[:2000]
texts, classes = [corpus.texts[row] for row in rows], corpus.labels[rows]
b, t, K = (
    torch.tensor(embed(texts)),
    torch.tensor(Vocabulary.from_texts(texts).tfidf(texts).toarray()),
    len(set(classes)),
)

torch.manual_seed(seed)
page, start, clusters = fit_cotc(b, t, K)
package = COTC(K, random_state=seed, verbose=False).fit(texts, embeddings=b.numpy())

partitions = {
    "K-Means on the embeddings": KMeans(K, n_init=3, random_state=seed).fit_predict(b.numpy()),
    "The page's initial partition": start.numpy(),
    "The page, after co-training": clusters.numpy(),
    "The package": package.labels_,
}
k_means, initial, trained, packaged = found = [
    clustering_accuracy(classes, each) for each in partitions.values()
]
if is_default_run:
    assert abs(trained - packaged) < 0.1 and initial - k_means > abs(trained - initial)
pd.DataFrame({"accuracy": found}, list(partitions)).map("{:.1%}".format)

# %% [markdown]
# On StackOverflow, most of the gain over K-Means is there before any training. The page and the package need not end
# at the same partition. They draw other random numbers, and the package does more: it smooths a third time, it has a second initial partition
# for classes of very uneven size, it weighs the words less where TF-IDF keeps few of them, it chooses $\epsilon_2$,
# and it trusts the TF-IDF module's graph only as far as that proves reliable. But on one batch, with the same weights
# and noise, the page's objective must be exactly that of the package's losses.

# %%
from shorttext_core.cotc import losses
from shorttext_core.transport import adaptive_transport

own, other, x = slice(0, 64), slice(64, 128), (b - b.mean(dim=0)) / b.var(dim=0).mean().sqrt()
torch.manual_seed(seed)
encoder_side, log_p = page.encoder_loss(x[own], x[other], start[own])
ours = encoder_side.mean() + 0.1 * page.tfidf_loss(t[own], t[other], log_p).mean()

vae = gmvae.GMVAE(t.shape[1], K)
vae.decoder, vae.prior.weight_logits, vae.prior.means, vae.prior.log_variances = (
    page.decoder,
    page.log_pi,
    page.mu_c,
    page.log_var_c,
)
torch.manual_seed(seed)
hs, logits = zip(*(page.heads(F.dropout(x[part], 0.2)) for part in (own, own, other)), strict=True)
(mean, log_var, h), (_, _, neighbour_h) = page.infer(t[own]), page.infer(t[other])
R = vae.word_loss(h, t[own]) + gmvae.batch_graph_loss(h, neighbour_h, TAU, L)
theirs = (
    losses.contrastive_loss(hs, TAU)
    + losses.cross_entropy_loss(logits, start[own])
    + losses.consistency_loss(log_p, logits)
)
theirs += 0.1 * gmvae.unified_negative_elbo(R, gmvae.Posterior(mean, log_var), log_p, vae.prior).mean()
assert_close(ours, theirs, rtol=1e-4, atol=1e-4)

log_p = page.heads(x)[1].detach()
plan = adaptive_transport(log_p.double().softmax(dim=1), epsilon1=0.1, epsilon2=0.01).plan
assert (transport_labels(log_p) == plan.argmax(dim=1)).float().mean() > 0.97

# %% [markdown]
# ## Summary
#
# - The GMVAE maps each text to a Gaussian, reconstructs the set of its words and its neighbours from a sample, and
#   fits one component to each cluster. The largest entries of $E \mu_c$ are the cluster's keywords.
# - The negative ELBO exceeds $-\log p(t_i)$ by the inference gap, the KL divergence of the variational posterior from
#   the true one.
# - The second ELBO is the first, plus the alignment, plus a Jensen gap that grows with the width of $q(h \mid t_i)$.
# - With one sample of $h$, equation 19 at $\lambda_2 = 1$ estimates equation 22.
# - The Gumbel-Softmax estimate is biased and noisy, and the exact sum costs the same.
# - The batch surrogate for the graph term is a training signal, not a bound.
# - A whole fit is an initial partition, pre-training, and co-training. With a frozen encoder, the first does most of
#   the work.
#
# [Chapter 5](05_cotc.ipynb) runs the package's `COTC` on whole corpora, and weighs each of its choices.
#
# ## History and further reading
#
# The variational autoencoder was found twice, by Kingma and Welling (2013) and by Rezende et al. (2014); Kingma and
# Welling (2019) is the tutorial. Miao et al. (2016) gave it a bag-of-words decoder like ours. A mixture prior makes it
# a clustering method. COTC's first ELBO, in which the mixture supplies the cluster's posterior, follows VaDE (Jiang et
# al., 2017); the name GMVAE is from Dilokthanakul et al. (2016).
#
# Cremer et al. (2018) split the inference gap into what the Gaussian family costs and what amortisation costs.
# Gumbel-Softmax was also found twice, by Jang et al. (2017) and, as the Concrete distribution, by Maddison et al.
# (2017).
#
# ## Exercises
#
# **1.** Show that
#
# $$
# \begin{aligned}
# \ell'_i = {} & \mathbb{E}_q [R_i] + \mathrm{KL}(p^b_i \,\|\, \pi) \\
# & + \sum_c p^b_i[c] \, \mathrm{KL} \big( q(h \mid t_i) \,\|\, p(h \mid c) \big).
# \end{aligned}
# $$
#
# What does each KL term ask for?
#
# <details><summary>Solution</summary>
#
# The $p^b_i[c]$ sum to 1, so $\mathbb{E}_q [\log q] = \sum_c p^b_i[c] \, \mathbb{E}_q [\log q]$. Joined with the last
# term of equation 47, this is $\sum_c p^b_i[c] \, \mathbb{E}_q [\log q - \log p(h \mid c)]$, the weighted KL. It pulls
# the text's Gaussian towards the components that the encoder module names, and pulls $p^b_i$ towards the components
# that are near the text. The other KL fits the weights $\pi$ to the encoder module's predictions, and mildly
# discourages those from being certain.
#
# </details>
#
# **2.** With everything else fixed, which $\pi_c$, $\mu_c$ and $\sigma_c^2$ minimise $\sum_i \ell'_i$?
#
# <details><summary>Solution</summary>
#
# Let $n_c = \sum_i p^b_i[c]$. The weights enter through $-\sum_c n_c \log \pi_c$, which is least at $\pi_c = n_c / N$.
# Setting the derivatives of equation 53 to zero gives, coordinate by coordinate,
#
# $$
# \begin{aligned}
# \mu_c &= \frac{1}{n_c} \sum_i p^b_i[c] \, \mu(t_i), \\
# \sigma_c^2 &= \frac{1}{n_c} \sum_i p^b_i[c] \big[ (\mu(t_i) - \mu_c)^2 + \sigma^2(t_i) \big] .
# \end{aligned}
# $$
#
# This is the M-step of expectation–maximisation for a Gaussian mixture, with each text's own variance added. It is why
# the ellipses are wider than their clouds. `start_from` does the same for a hard partition, after adding one average
# text to each cluster.
#
# </details>
#
# **3.** Show that $\arg\max_c \, (\log p[c] + \gamma_c)$ is a draw from $p$.
#
# <details><summary>Solution</summary>
#
# The variable $e_c = -\log u_c$ is exponential with rate 1, and $\log p[c] + \gamma_c = -\log (e_c / p[c])$. So the
# argmax is the $c$ with the smallest $e_c / p[c]$, which is exponential with rate $p[c]$. Cluster $c$ has the value $x$
# with density $p[c] \, e^{-p[c] x}$, and all the others exceed $x$ with probability $e^{-(1 - p[c]) x}$. The product is
# $p[c] \, e^{-x}$, whose integral over $x > 0$ is $p[c]$.
#
# </details>
#
# **4.** A text holds no word of the vocabulary. What are its word loss and its $q(h \mid t_i)$? Why should it have no
# neighbours in the TF-IDF module's graph?
#
# <details><summary>Solution</summary>
#
# The word loss is an empty sum, zero. The network sees only its biases, so all such texts get the same Gaussian,
# whatever they are about. They would be each other's nearest neighbours, and the encoder module would be taught that
# they belong together.
#
# </details>
#
# **5.** The graph term depends on $h$ only through cosines. What would it do to the *length* of $\mu(t_i)$ if nothing
# held it back? What does hold it back?
#
# <details><summary>Solution</summary>
#
# The loss is taken at a sample, and noise of a fixed size turns a long vector less than a short one. So the term gains
# from longer means and smaller variances, however far they go. The $\tanh$ bounds the means, and the term
# $\mathbb{E}_q [\log q]$ grows as the variances shrink. The learned prior is little help, since its components can
# follow the means outwards.
#
# </details>
