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
# *Run time: about one minute on one CPU core.*
#
# COTC's TF-IDF module is a variational autoencoder whose prior is a Gaussian mixture, a **GMVAE** (Jiang et al., 2017).
# [Chapter 2](02_derivation.ipynb) derived two losses for it without looking inside its networks. Both are negative
# evidence lower bounds (ELBOs). In the *first ELBO* the mixture itself supplies a text's cluster probabilities. In the
# *second ELBO*, which COTC minimises, the encoder module supplies them. This chapter builds the networks and asks two
# questions. What does the GMVAE learn? And by how much does the second loss exceed the sum of the first and the
# alignment loss?
#
# We give the model a representation $h$ of just two dimensions. That lets us draw everything it has learned, and
# compute accurately the expectations that training can only sample. With those exact values, we measure the cost of
# three approximations that training makes. Training draws a single sample of $h$, it samples a cluster (by the
# Gumbel-Softmax trick) instead of summing over the clusters, and it uses a batch in place of the whole neighbour graph.
# Equation numbers are those of Li et al. (2024).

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

import numpy as np
import pandas as pd
import torch
from torch.distributions import Normal
from torch.nn import functional as F
from torch.testing import assert_close

from shorttext_book.chapters import gmvae_plots
from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import conclude, load_corpus, say
from shorttext_book.chapters.sliders import show_sliders
from shorttext_book.chapters.style import use_style
from shorttext_core.cotc import gmvae
from shorttext_core.cotc.losses import categorical_kl
from shorttext_core.metrics import clustering_accuracy

use_style()
torch.manual_seed(seed)
corpus = load_corpus(corpus_name)
# The prose describes this run, and some cells check what it says.
is_default_run = (corpus.name, seed) == ("stackoverflow", 0)

# %% [markdown]
# A plane has room for only a few clusters, so we make a small corpus from the six largest classes. After that, we use
# the classes only to colour the figures and to score the clusters. Each text has a TF-IDF vector $t_i$ and a set
# $\mathcal{N}^b_i$ of $L$ neighbours. In COTC the neighbours come from the encoder module. Here we find them directly
# from the embeddings $b_i$.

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
    f"of which a text contains {(t > 0).sum(dim=1).float().mean():.1f} on average."
)

# %% [markdown]
# ## The three parts
#
# Recall from chapter 2 how the model assumes that a text is generated. First a cluster $c$ is drawn. Then a
# representation $h$ of $D$ numbers is drawn from that cluster's Gaussian. Finally the text's words and neighbours are
# drawn, given $h$. Three parts of the model have parameters: the inference network, the decoder and the prior. We let
# the package create the parameters, and write out what each part computes.
#
# ### The inference network: from words to a Gaussian
#
# A few words do not determine $h$, so the network returns a distribution, the *variational posterior*
# $q(h \mid t_i) = \mathcal{N} \big( h;\, \mu(t_i),\, \operatorname{diag} \sigma^2(t_i) \big)$. The network outputs the
# logarithm of the variance, because a logarithm may have either sign and so needs no constraint. A $\tanh$ keeps the
# mean bounded: within $\pm 1$ in the paper, and within $\pm 3$ here.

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
# trick* (Kingma and Welling, 2013) writes the draw as a function of noise that does not depend on the network:
#
# $$
# \tilde h = \mu(t_i) + \varepsilon \odot \sigma(t_i), \qquad \varepsilon \sim \mathcal{N}(0, I).
# $$
#
# This $\tilde h$ has the right distribution, and for a fixed $\varepsilon$ it is a smooth function of the network's
# outputs. The product $\odot$ is taken entry by entry. (Below its equation 48, the paper prints this product as
# $\varepsilon^\top \sigma$, which is one number and would move every coordinate together.)


# %%
def sample(posterior, noise=None):
    noise = torch.randn_like(posterior.mean) if noise is None else noise
    return posterior.mean + noise * (posterior.log_variance / 2).exp()


# %% [markdown]
# ### The decoder: from a point to words
#
# Each word $w$ has a vector $E_w$, which is a row of the $V \times D$ matrix $E$, and an offset $a_w$ that accounts for
# how common the word is. A word is likely when its vector points in the direction of $h$:
#
# $$
# \begin{aligned}
# p(w \mid h) &= \frac{\exp (E_w^\top h + a_w)}{\sum_{v=1}^{V} \exp (E_v^\top h + a_v)}, \\
# -\log p(t_i \mid h) &= -\sum_{w \in t_i} \log p(w \mid h).
# \end{aligned} \tag{46}
# $$
#
# The sum in the second line runs over the *set* of words in the text, so a repeated word counts once. We call this sum
# the *word loss*. The TF-IDF weights help the inference network to read a text, but they are not what the decoder
# reconstructs. (The paper's equation has no offset, but the linear layer in its Table 11 does.)


# %%
def word_log_probabilities(model, h):
    E, a = model.decoder.weight, model.decoder.bias
    return (h @ E.T + a).log_softmax(dim=-1)


def word_loss(model, h, t):
    return -((t > 0) * word_log_probabilities(model, h)).sum(dim=-1)


h = sample(posterior)
assert_close(word_loss(model, h, t), model.word_loss(h, t))

# %% [markdown]
# The neighbours have a decoder too, but it has no parameters. Its loss, the *graph loss*, is the contrastive term that
# chapter 2 built, and we return to it at the end of this chapter. The word loss plus the graph loss is the
# reconstruction loss $R_i$.
#
# ### The prior: one Gaussian for each cluster
#
# Cluster $c$ has a weight $\pi_c$, a mean $\mu_c$ and variances $\sigma_c^2$. With $d$ running over the coordinates,
# the joint density $p(h, c) = \pi_c \, p(h \mid c)$ has the logarithm
#
# $$
# \begin{aligned}
# & \log p(h, c) = \log \pi_c \\
# & \quad - \frac{1}{2} \sum_{d=1}^{D} \left[ \log 2\pi + \log \sigma_{cd}^2 + \frac{(h_d - \mu_{cd})^2}{\sigma_{cd}^2} \right] .
# \end{aligned}
# $$
#
# (The $\pi$ without a subscript is the constant 3.14….) From these $K$ numbers we get
# $\log p(h) = \log \sum_c \exp \log p(h, c)$, an operation called *log-sum-exp*. Their softmax is $p(c \mid h)$.


# %%
def log_joint(prior, h):
    squares = (h[..., None, :] - prior.means) ** 2 / prior.log_variances.exp()
    log_densities = -0.5 * (math.log(2 * math.pi) + prior.log_variances + squares).sum(dim=-1)
    return prior.weight_logits.log_softmax(dim=0) + log_densities


assert_close(log_joint(model.prior, h), model.prior.log_joint(h))

# %% [markdown]
# ## What it learns
#
# We train the model on the first of the two losses:
#
# $$
# \ell_i^\text{elbo} = \mathbb{E}_{q(h \mid t_i)} \big[ R_i + \log q(h \mid t_i) - \log p(h) \big] . \tag{15}
# $$
#
# The expectation of its middle term can be computed without sampling. The logarithm of $q$ is
# $-\frac{1}{2} \sum_d \big[ \log 2\pi + \log s_d^2 + (h_d - m_d)^2 / s_d^2 \big]$, where $m$ and $s$ are short for
# $\mu(t_i)$ and $\sigma(t_i)$. Under $q$ the mean of $(h_d - m_d)^2$ is $s_d^2$, so each fraction averages to 1. That
# gives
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
# An untrained network maps all texts to nearly the same point, so there are no clusters for a mixture to fit. We
# therefore train in two stages. *Pre-training* minimises the reconstruction loss plus a small multiple of the KL
# divergence of $q(h \mid t_i)$ from a standard Gaussian, which stands in for the prior. We then cluster the posterior
# means with K-Means, and fit one component of the mixture to each cluster. The second stage minimises equation 15.

# %%
from sklearn.cluster import KMeans


def train(latent_size, use_graph, watch=None):
    """The trained model, in double precision."""
    torch.manual_seed(seed)
    model = gmvae.GMVAE(t.shape[1], K, hidden_size=64, latent_size=latent_size)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)

    for step, batch in enumerate(torch.randint(N, (500, 128))):
        if step == 250:
            everything = infer(model, t)
            labels = KMeans(K, n_init=5, random_state=seed).fit_predict(everything.mean.detach().numpy())
            model.prior.start_from(everything, torch.tensor(labels).long())
        if watch:
            watch(step, model)
        posterior = infer(model, t[batch])
        h = sample(posterior)
        R = word_loss(model, h, t[batch])
        if use_graph:
            drawn = graph[batch, torch.randint(L, batch.shape)]
            R = R + gmvae.batch_graph_loss(h, sample(infer(model, t[drawn])), TAU, L)
        if step < 250:
            loss = R + 0.1 * posterior.kl_to_standard_normal()
        else:
            loss = elbo(R, posterior, h, model.prior)
        optimiser.zero_grad()
        loss.mean().backward()
        optimiser.step()
    if watch:
        watch(500, model)
    return model.double().requires_grad_(False)


snapshots = dict.fromkeys([0, 10, 25, 50, 100, 200, 250, 275, 325, 400, 500])


def keep_snapshot(step, model):
    if step in snapshots:
        snapshots[step] = deepcopy(model).requires_grad_(False)


model = train(latent_size=2, use_graph=True, watch=keep_snapshot)
prior, posterior = model.prior, infer(model, t.double())

# %% tags=["hide-input"]
fixed_noise = torch.randn(N, 2)


def draw_mixture(axes, step):
    then, has_mixture = snapshots[step], step >= 250
    posterior = infer(then, t)
    samples = sample(posterior, fixed_noise)
    gmvae_plots.plot_clouds(axes, posterior.mean, samples, classes, then.prior if has_mixture else None)
    if not has_mixture:
        return "Pre-training: the prior is one standard Gaussian, and there are no clusters yet."
    clusters = log_joint(then.prior, posterior.mean).argmax(dim=1).numpy()
    return f"The prior is a mixture, whose clusters have an accuracy of {clustering_accuracy(classes, clusters):.1%}."


show_sliders(
    draw_mixture,
    {"Step": list(snapshots)},
    "The GMVAE as it trains. Each dot is one of the first 500 texts, coloured by its true class, which the model never sees. Each ellipse "
    "is a component of the prior, out to two standard deviations. The mixture is placed at step 250.",
    [
        "Scatter plot of the texts' posterior means in the plane, coloured by class, with the prior's ellipses.",
        "The same for one sample from each text's posterior.",
    ],
    start=[500],
)

# %% [markdown]
# Move the slider back to step 0 and then forward. The classes fan out around the origin, because the graph loss
# compares the *directions* of the representations. Most of that sorting happens before there is a mixture. The left
# panel shows the posterior means, and the right panel shows one sample from each posterior. The ellipses are wider than
# the clouds of means, because a component has to cover the *samples*. Where a cloud of means has a straight edge, it
# has reached the bound of $\pm 3$ that the $\tanh$ sets.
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
# Two dimensions are crowded, so clusters that lie side by side can share keywords. The paper's 128 dimensions leave
# more room.
#
# ### What the graph adds
#
# Is it the words or the encoder's neighbours that sort the texts? To find out, we train the model with and without the
# graph loss, in 2 dimensions and in 16.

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
    f"These are accuracies, for one seed. The graph loss changes them by {gains[2]:+.1f} points in 2 dimensions and by "
    f"{gains[16]:+.1f} in 16. For comparison, K-Means on the embeddings, from which the graph came, scores "
    f"{by_embeddings:.1%}.",
)

# %% [markdown]
# ## Checking the bounds
#
# From here on the model is fixed, and we need exact expectations under $q(h \mid t_i)$. *Gauss–Hermite quadrature*
# computes them. It evaluates the function at a fixed set of values of the noise $\varepsilon$, and takes a weighted sum
# of the results. The values and weights are chosen so that this sum equals the Gaussian expectation for every
# polynomial up to a high degree. In two dimensions a few hundred points are enough, but their number grows
# exponentially with the dimension, so in 128 dimensions the method would be hopeless.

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
# $p(t_i \mid h) \, p(h) = p(h \mid t_i) \, p(t_i)$, and if we substitute this into equation 15, we get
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
gmvae_plots.plot_inference_gap(variational, ticks, log_mass, surprise, bound - surprise)
show_figure(
    "The inference gap. On the left, the ellipse is one text's variational posterior, at two standard "
    "deviations, and the shading is its true posterior. On the right, no text has a negative gap.",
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
# We return to the model that was trained with the graph. In COTC's second ELBO, the variational posterior of the
# cluster is the encoder module's prediction $p^b_i$. This chapter has no encoder module, so we imitate one. We average
# the embeddings in each of the GMVAE's clusters. A text's logits are the cosines of its embedding with those averages,
# divided by a temperature.

# %%
centroids = F.normalize(log_joint(prior, posterior.mean).softmax(dim=1).T @ b.double())
encoder_logits = b.double() @ centroids.T / 0.05
log_p_b, p_b = encoder_logits.log_softmax(dim=1), encoder_logits.softmax(dim=1)

# %% [markdown]
# The paper splits the second ELBO into five terms. The first two are the word loss and the graph loss, which we write
# together as $R_i$, and the third is equation 50:
#
# $$
# \begin{aligned}
# \ell'_i = {} & \mathbb{E}_q [R_i] + \mathbb{E}_q [\log q(h \mid t_i)] \\
# & + \sum_c p^b_i[c] \log \frac{p^b_i[c]}{\pi_c} - \sum_c p^b_i[c] \; \mathbb{E}_q [\log p(h \mid c)] .
# \end{aligned} \tag{47}
# $$
#
# The last term has a closed form too. (Its counterpart in the first ELBO, $\mathbb{E}_q [\log p(h)]$, has none, because
# $p(h)$ is a sum over clusters inside the logarithm.) To compute the last term, recall that $m$ and $s$ are the mean
# and the standard deviation of $q$. Write $h_d - \mu_{cd} = (h_d - m_d) + (m_d - \mu_{cd})$ and square both sides.
# Under $q$, the square $(h_d - m_d)^2$ averages to $s_d^2$, and the cross term averages to zero. This gives
#
# $$
# \begin{aligned}
# & -\mathbb{E}_q [\log p(h \mid c)] \\
# & \quad = \frac{1}{2} \sum_{d=1}^{D} \left[ \log 2\pi + \log \sigma_{cd}^2 + \frac{(m_d - \mu_{cd})^2 + s_d^2}{\sigma_{cd}^2} \right] .
# \end{aligned} \tag{53}
# $$
#
# This is minus the log-density of the text's mean in cluster $c$, plus a penalty for the text's own variance. We collect
# all that depends on the cluster into a cost $A_{ic} = \log p^b_i[c] - \log \pi_c - \mathbb{E}_q [\log p(h \mid c)]$, so that
#
# $$
# \ell'_i = \mathbb{E}_q [R_i] + \mathbb{E}_q [\log q(h \mid t_i)] + \sum_c p^b_i[c] \, A_{ic} .
# $$
#
# Both ELBOs contain the same $R_i$, so it drops out of every comparison, and from here on we set it to zero.


# %%
def mean_log_joint(prior, posterior):
    spread = posterior.log_variance.exp() @ (-prior.log_variances).exp().T
    return log_joint(prior, posterior.mean) - spread / 2


A = log_p_b - mean_log_joint(prior, posterior)
second = mean_log_q(posterior) + (p_b * A).sum(dim=1)

assert_close(mean_log_joint(prior, posterior), expect(lambda h: log_joint(prior, h), posterior))
assert_close(second, gmvae.unified_negative_elbo(0, posterior, encoder_logits, prior))

# %% [markdown]
# ### The bound, and its gap
#
# Since $p(h, c) = p(h) \, p(c \mid h)$, the two ELBOs differ by a mean KL divergence, as chapter 2 showed:
#
# $$
# \ell'_i = \ell_i^\text{elbo} + \mathbb{E}_q \Big[ \sum_c p^b_i[c] \log \frac{p^b_i[c]}{p(c \mid h)} \Big] .
# $$
#
# The alignment loss, $\mathrm{KL}(p^b_i \,\|\, p^t_i)$, is the same sum with $p^t_i[c] = \mathbb{E}_q [p(c \mid h)]$ in
# the denominator. Let $J_i$ be the mean KL divergence minus the alignment loss. The terms in $\log p^b_i[c]$ cancel in
# this difference, and the inequality of the paper's equation 20 becomes an equality:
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


first = expect(lambda h: elbo(0, posterior, h, prior), posterior)
alignment, gap, p_t = alignment_and_gap(posterior)
assert_close(second, first + alignment + gap)
assert (second >= first + alignment - 1e-12).all()

# %% [markdown]
# When is the gap small? Write $\log p(c \mid h)$ as its mean under $q$ plus a small fluctuation $\delta$. The mean
# cancels from the large parentheses in $J_i$, which leaves $\log \mathbb{E}_q [e^\delta]$. Since
# $e^\delta \approx 1 + \delta + \delta^2 / 2$ and $\delta$ has mean zero, this is about half the variance of $\delta$.
# The fluctuation is proportional to the width $\sigma(t_i)$ of $q$, so the gap should shrink with the *square* of that
# width. To test this, we scale every text's $\sigma(t_i)$ by a common factor.

# %%
factors = [0.03, 0.06, 0.25, 0.5, 0.75, 1, 1.5]
scaled = {f: gmvae.Posterior(posterior.mean, posterior.log_variance + 2 * math.log(f)) for f in factors}
terms = pd.DataFrame(
    {f: [term.mean().item() for term in alignment_and_gap(scaled[f])[:2]] for f in factors},
    ["alignment", "gap"],
).T
# Twice the width gives four times the gap.
assert abs(math.log2(terms["gap"][0.06] / terms["gap"][0.03]) - 2) < 0.1

# %% tags=["hide-input"]
near_a_border = int(p_t.amax(dim=1).argsort()[N // 20])


def draw_gap(axes, factor):
    gmvae_plots.plot_regions(axes[0], prior, scaled[factor], near_a_border, classes)
    gmvae_plots.plot_excess(axes[1], terms, factor)
    return (
        f"The second loss exceeds the first by an alignment of {terms['alignment'][factor]:.3f} nats "
        f"and a Jensen gap of {terms['gap'][factor]:.3f}."
    )


show_sliders(
    draw_gap,
    {"Width": factors},
    "The Jensen gap against the width of the variational posterior, where 1 is the trained width. On the left, each "
    "tint marks the region in which one cluster is the likeliest. As the posterior narrows, its draws come to agree "
    "about the cluster, and the gap on the right closes.",
    [
        "The plane divided among the clusters, with the ellipse of one text's posterior near a border.",
        "Stacked areas of the alignment and the Jensen gap against the width, with a line at the chosen width.",
    ],
    start=[1],
)

# %% [markdown]
# So the Jensen gap acts as a penalty of its own. A wide $q$ spreads $p^t_i$ over more clusters, which can lower the
# alignment loss. The gap discourages such widening, because it grows when $q$ is wide in the directions in which the
# cluster probabilities change.
#
# ## What sampling does to the bound
#
# Recall COTC's two objectives, the joint one (equation 19) and the unified one (equation 22). Both contain the encoder
# module's contrastive and cluster losses, and both multiply the rest by $\lambda_1$. If we leave out what they share,
# they become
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
# alignment term is $\mathrm{KL}(p^b_i \,\|\, p(c \mid \tilde h))$, whose mean over $\tilde h$ is, as we just saw, the
# alignment loss plus the Jensen gap. So **with one sample and $\lambda_2 = 1$, the joint loss of equation 19 is an
# unbiased estimate of the unified loss of equation 22**, and a biased estimate of its own exact value. The two
# objectives differ on average only if $p^t_i$ is estimated from several samples.


# %%
def sampled_joint_loss(n_samples):
    """One estimate of the first ELBO plus the alignment, for each text."""
    h = sample(posterior, torch.randn(n_samples, N, 2))
    estimate_of_p_t = log_joint(prior, h).softmax(dim=2).mean(dim=0)
    return elbo(0, posterior, h, prior).mean(dim=0) + categorical_kl(encoder_logits, estimate_of_p_t.log())


sample_counts = [1, 2, 4, 8, 16, 32]
estimates = {
    count: torch.stack([sampled_joint_loss(count) for _ in range(400 // count + 20)])
    for count in sample_counts
}
corpus_means = estimates[1].mean(dim=1)
assert abs(corpus_means.mean() - second.mean()) < 5 * corpus_means.std() / math.sqrt(len(corpus_means))

# %% tags=["hide-input"]
gmvae_plots.plot_sampled_losses(estimates, joint=first + alignment, unified=second)
show_figure(
    "With one sample of $h$, the estimates of equation 19 centre on the exact value of equation *22* (left). They "
    "approach the exact value of equation 19 only as samples are added (right).",
    "A histogram centred on the line of equation 22, and a curve that falls from that line towards the "
    "line of equation 19 as samples go from 1 to 32.",
)
say(
    "Because the estimates scatter, the bound need not hold for a single draw. A text's one-sample estimate "
    f"exceeded its closed-form $\\ell'_i$ in {(estimates[1] > second).double().mean():.0%} of the draws."
)

# %% [markdown]
# ### Does the unified loss give sharper clusters?
#
# A prediction is *sharp* if it puts most of its probability on one cluster. The paper argues that the KL term of
# equation 19, the alignment loss, spreads probability over the clusters, and that equation 22 gives sharper predictions
# because it has no explicit KL term. To test the argument, we find the $p^b_i$ that minimises each loss.
#
# The exact alignment loss is smallest at $p^b_i = p^t_i$, which is the *arithmetic* mean of $p(c \mid h)$. For the
# unified loss, let $\bar p[c]$ be $\exp \mathbb{E}_q [\log p(c \mid h)]$, divided by its sum over $c$. This is the
# normalised *geometric* mean of $p(c \mid h)$. The part of $\ell'_i$ that depends on $p^b_i$ is
# $\sum_c p^b_i[c] \big( \log p^b_i[c] - \mathbb{E}_q [\log p(c \mid h)] \big)$. This equals
# $\mathrm{KL}(p^b_i \,\|\, \bar p)$ plus a constant, so the unified loss is smallest at $p^b_i = \bar p$. A geometric
# mean gives little weight to a cluster that is very unlikely in even a few of the draws, so it tends to be sharper.

# %%
# log p(c | h) is log p(h, c) minus a term that is the same for every c, which the softmax ignores.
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
    f"averages {p_t.amax(dim=1).mean():.2f} under equation 19 and {geometric.amax(dim=1).mean():.2f} under equation 22."
)

# %% [markdown]
# So the *exact* losses can differ in the way that the paper says, though not for the reason that it gives: equation 22
# contains the KL term too, implicitly. With one sample and $\lambda_2 = 1$, however, the two losses have the same
# expected gradient. Any difference in training must then come from how the expectations are estimated. The estimates
# differ in two ways. First, equation 22 can use the closed form of equation 53, which removes the noise seen in the
# histogram above. Second, the paper estimates the sum over clusters in equation 22 with the Gumbel-Softmax trick.
#
# ## Gumbel-Softmax, or the exact sum
#
# The paper does not compute the sum $\sum_c p^b_i[c] \, A_{ic}$. It samples a cluster instead, in a way that can be
# differentiated (Jang et al., 2017). The method adds to each log-probability $\log p^b_i[c]$ an independent *Gumbel*
# noise $\gamma_c = -\log(-\log u_c)$, with $u_c$ uniform between 0 and 1. The argmax of the results is an exact draw
# from $p^b_i$ (exercise 3). An argmax has no gradient, so the paper replaces it by a softmax with a temperature
# $\tau_g$. The result $\tilde c_i$ approximates a one-hot vector for the sampled cluster:
#
# $$
# \begin{gathered}
# \tilde c_i = \operatorname{softmax} \big( (\log p^b_i + \gamma) / \tau_g \big), \\
# \sum_c p^b_i[c] \, A_{ic} \approx \sum_c \tilde c_i[c] \, A_{ic} .
# \end{gathered} \tag{51}
# $$
#
# The paper writes $\tau$ both for this temperature and for that of the contrastive loss, and sets both to 0.5. They are
# separate settings.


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
# the limit $\tau_g \to 0$. As $\tau_g \to \infty$, however, $\tilde c_i$ becomes uniform, whatever $p^b_i$ is. We
# measure what happens in between.

# %%
temperatures = [0.05, 0.1, 0.2, 0.5, 1, 2]
copies = log_p_b.expand(200, N, K)
errors = {tau_g: ((gumbel_softmax(copies, tau_g) - p_b) * A).sum(dim=2) for tau_g in temperatures}
bias = {tau_g: error.mean().item() for tau_g, error in errors.items()}
noise = {tau_g: error.var(dim=0).mean().sqrt().item() for tau_g, error in errors.items()}
if is_default_run:
    assert abs(bias[2]) > abs(bias[0.05]) and noise[0.05] > noise[2]

# %% tags=["hide-input"]
gmvae_plots.plot_gumbel(gumbel_softmax, bias, noise)
show_figure(
    "The Gumbel-Softmax estimate. A higher temperature moves weight from the likely cluster to the "
    "unlikely ones (left). A lower temperature reduces the bias, but increases the noise (right).",
    "Bars of the mean weights of four clusters at three temperatures, and curves of bias and standard "
    "deviation against the temperature.",
)
say(
    f"At the paper's $\\tau_g = 0.5$, the estimate of a text's loss has a bias of {bias[0.5]:+.2f} nats (standard "
    f"error {errors[0.5].mean(dim=1).std() / math.sqrt(200):.3f}) and a standard deviation of {noise[0.5]:.2f}."
)

# %% [markdown]
# Sampling one cluster saves work in models where each cluster needs its own pass through a decoder. Here it saves
# nothing: every entry of $\tilde c_i$ is positive, so all $K$ costs $A_{ic}$ are computed anyway, and the exact sum is
# the same line of code with $p^b_i$ in place of $\tilde c_i$.
#
# The cost does not tell us which of the two *trains* a better model. The paper reports that the trick helps, and
# suggests that the noise makes the model explore. The package's `unified_negative_elbo` offers both.
#
# ## The graph term in a batch
#
# One approximation remains. With $\Delta(u, v) = \exp(\cos(u, v) / \tau)$, the graph loss is
#
# $$
# \begin{aligned}
# & -\log p(\mathcal{G}^b_i \mid H) \\
# & \quad = \sum_{j \in \mathcal{N}^b_i} \Big[ -\log \Delta(h_i, h_j) + \log \sum_{k \ne i} \Delta(h_i, h_k) \Big],
# \end{aligned} \tag{49}
# $$
#
# where $H$ holds the representations $h_1, \dots, h_N$ of all the texts. To compute one text's loss, we would have to
# run the inference network on the whole corpus at every step. We therefore train on a *surrogate*, a cheaper loss that
# makes two replacements.
#
# 1. In place of the sum over $L$ neighbours, it takes $L$ times the term of one neighbour drawn at random. This
#    replacement is unbiased.
# 2. In place of the other $N - 1$ texts, it takes $2B - 1$ candidates: the rest of a batch of $B$ texts, and their $B$
#    drawn neighbours. This replacement is biased.


# %%
def surrogate(h, neighbour_h):
    B = len(h)
    logits = F.normalize(h) @ F.normalize(torch.cat([neighbour_h, h])).T / TAU
    is_self = torch.arange(2 * B) == B + torch.arange(B)[:, None]
    return L * (logits.masked_fill(is_self, -torch.inf).logsumexp(dim=1) - logits.diag())


H = sample(infer(models[16, True], t.double())).requires_grad_()
assert_close(surrogate(H[:64], H[graph[:64, 0]]), gmvae.batch_graph_loss(H[:64], H[graph[:64, 0]], TAU, L))

# %% [markdown]
# If the candidates were a fair sample of the corpus, the sum of $\Delta(h_i, h_k)$ over them would be about
# $(2B - 1) / (N - 1)$ times the sum over all the other texts. The surrogate would then differ from the true loss by
#
# $$
# L \log \frac{2B - 1}{N - 1},
# $$
#
# which is a constant and has no gradient. But the candidates are not quite a fair sample, since the text's own
# neighbour is always among them and a text that is the neighbour of many others is drawn more often. To see how much
# that matters, we fix one sample of $H$ from the 16-dimensional model, and average the surrogate and its gradient with
# respect to $H$ over many batches.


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
predicted = exact_value + L * np.log((2 * batch_sizes - 1) / (N - 1))
gmvae_plots.plot_surrogate(batch_sizes.tolist(), values, exact_value, predicted, agreement)
show_figure(
    "The batch surrogate against the true graph loss. Its value differs from the true one by about the predicted "
    "constant (left), while its mean gradient points in nearly the same direction (right).",
    "Two plots against the batch size: the surrogate's value below the true loss, and the cosine of its "
    "gradient with the true one.",
)
at = min(2, len(batch_sizes) - 1)
if is_default_run:
    assert agreement[at] > 0.9
say(
    f"At $B = {batch_sizes[at]}$ the surrogate is {values[at]:.1f} nats where the true loss is {exact_value:.1f}, and the "
    f"cosine between their gradients is {agreement[at]:.2f}. The cosine falls short of 1 partly because our average is still noisy."
)

# %% [markdown]
# Training uses only the gradient, so the right panel is the one that justifies the surrogate. The left one matters when
# you read a training curve. An "ELBO" computed with the surrogate is **not a bound** on the evidence, and its values
# cannot be compared across batch sizes. The relation between the two ELBOs still holds, since both contain the same
# $R_i$.
#
# ## Summary
#
# - The GMVAE maps each text to a Gaussian, reconstructs the set of its words and its neighbours from a sample, and
#   fits one component to each cluster. The largest entries of $E \mu_c$ are the cluster's keywords.
# - The negative ELBO exceeds $-\log p(t_i)$ by the inference gap, the KL divergence of the variational posterior from
#   the true one.
# - The second negative ELBO is the first, plus the alignment loss, plus a Jensen gap that grows with the width of
#   $q(h \mid t_i)$.
# - With one sample of $h$ and $\lambda_2 = 1$, the joint loss of equation 19 is an unbiased estimate of the unified loss
#   of equation 22.
# - The Gumbel-Softmax estimate is biased and noisy, and the exact sum over clusters costs no more to compute.
# - The batch surrogate has nearly the gradient of the graph loss, but a loss that uses it is not a bound.
#
# We have now built every part of the method. Chapter 5 assembles them, beginning with
# [COTC on one page](05_cotc.ipynb#cotc-on-one-page).
#
# ## History and further reading
#
# The variational autoencoder was proposed independently by Kingma and Welling (2013) and by Rezende et al. (2014), and
# Kingma and Welling (2019) wrote a tutorial on it. Miao et al. (2016) gave it a bag-of-words decoder like ours. A mixture
# prior makes it a clustering method. COTC's first ELBO, in which the mixture supplies the cluster's posterior, follows
# VaDE (Jiang et al., 2017), while the name GMVAE comes from Dilokthanakul et al. (2016).
#
# Cremer et al. (2018) split the inference gap into two parts: the cost of restricting $q$ to Gaussians, and the cost of
# using one network for all inputs. Gumbel-Softmax was proposed by Jang et al. (2017) and, under the name of the Concrete
# distribution, by Maddison et al. (2017).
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
# The $p^b_i[c]$ sum to 1, so $\mathbb{E}_q [\log q] = \sum_c p^b_i[c] \, \mathbb{E}_q [\log q]$. Adding the last term
# of equation 47 gives $\sum_c p^b_i[c] \, \mathbb{E}_q [\log q - \log p(h \mid c)]$, which is the weighted sum of KL
# divergences in the second line. This sum pulls the text's Gaussian towards the components that the encoder module
# finds likely, and pulls $p^b_i$ towards the components that are near the text. The other KL term fits the weights
# $\pi$ to the encoder module's predictions, and mildly discourages those predictions from being certain.
#
# </details>
#
# **2.** With everything else fixed, which $\pi_c$, $\mu_c$ and $\sigma_c^2$ minimise $\sum_i \ell'_i$?
#
# <details><summary>Solution</summary>
#
# Let $n_c = \sum_i p^b_i[c]$. The weights enter through $-\sum_c n_c \log \pi_c$, which is smallest at $\pi_c = n_c / N$.
# Setting the derivatives of equation 53 to zero gives, coordinate by coordinate,
#
# $$
# \begin{aligned}
# \mu_c &= \frac{1}{n_c} \sum_i p^b_i[c] \, \mu(t_i), \\
# \sigma_c^2 &= \frac{1}{n_c} \sum_i p^b_i[c] \big[ (\mu(t_i) - \mu_c)^2 + \sigma^2(t_i) \big] .
# \end{aligned}
# $$
#
# These are the weighted mean and variance of the texts' means, as in the M-step of the expectation–maximisation
# algorithm for a Gaussian mixture, except that each text's own variance is added. That addition is why the ellipses are
# wider than their clouds. The method `start_from` applies these formulas to a partition, in which every $p^b_i[c]$ is 0
# or 1. It first adds one average text to each cluster, in case the cluster is small.
#
# </details>
#
# **3.** Show that $\arg\max_c \, (\log p[c] + \gamma_c)$ is a draw from $p$.
#
# <details><summary>Solution</summary>
#
# The variable $e_c = -\log u_c$ is exponential with rate 1, and $\log p[c] + \gamma_c = -\log (e_c / p[c])$. So the
# argmax is the $c$ with the smallest $e_c / p[c]$, which is exponential with rate $p[c]$. This ratio takes the value
# $x$ with density $p[c] \, e^{-p[c] x}$, and the ratios of all the other clusters exceed $x$ with probability
# $e^{-(1 - p[c]) x}$. The product is $p[c] \, e^{-x}$, whose integral over $x > 0$ is $p[c]$.
#
# </details>
#
# **4.** Suppose that a text contains no word of the vocabulary. What are its word loss and its $q(h \mid t_i)$? Why
# should it have no neighbours in the TF-IDF module's graph?
#
# <details><summary>Solution</summary>
#
# The word loss is an empty sum, zero. The network sees only its biases, so all such texts get the same Gaussian,
# whatever they are about. They would be each other's nearest neighbours, and the encoder module would be taught that
# they belong together.
#
# </details>
#
# **5.** The graph loss depends on $h$ only through cosines. What would it do to the *length* of $\mu(t_i)$ if nothing
# held it back? What does hold it back?
#
# <details><summary>Solution</summary>
#
# The loss is evaluated at a sample, and noise of a fixed size changes the direction of a long vector less than that of
# a short one. So the graph loss always gains from longer means and smaller variances. The $\tanh$ bounds the means, and
# the term $\mathbb{E}_q [\log q]$ grows as the variances shrink. The learned prior is of little help, since its
# components can follow the means outwards.
#
# </details>
