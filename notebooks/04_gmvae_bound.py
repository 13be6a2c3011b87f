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
# *Run time: about 1 minute on two CPU cores.*
#
# COTC's TF-IDF module is a variational autoencoder whose prior is a Gaussian mixture, a **GMVAE** (Jiang et al.,
# 2017). [Chapter 2](02_derivation.ipynb) derived its two losses and treated the networks as a closed box. Now we open
# it. What does the GMVAE learn, and why does the new ELBO bound the old one plus the alignment?
#
# We give the model a representation of just two dimensions. That lets us draw everything it knows, and compute to
# many digits the expectations that training can only sample. With exact values in hand, we measure what each
# shortcut costs: one sample of $h$, the Gumbel-Softmax trick, and a batch in place of the whole graph. Equation
# numbers are those of Li et al. (2024).

# %% tags=["hide-cell"]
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

# %% tags=["hide-cell"]
from shorttext_core.chapters.parameters import check_parameters, integer, one_of
from shorttext_core.io.benchmarks import NAMES

check_parameters(globals(), corpus_name=one_of(*NAMES), seed=integer())

# %%
import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from torch.distributions import Normal
from torch.nn import functional as F
from torch.testing import assert_close

from shorttext_core.chapters.notices import conclude, load_corpus, say
from shorttext_core.chapters.style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, use_style
from shorttext_core.cotc import gmvae
from shorttext_core.cotc.losses import categorical_kl
from shorttext_core.metrics import clustering_accuracy
from shorttext_core.report.maps import cluster_colours

use_style()
torch.manual_seed(seed)
corpus = load_corpus(corpus_name)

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
# A few words cannot pin $h$ down, so the network returns a distribution,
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
# outputs. The product $\odot$ is taken entry by entry. (Under equation 48 the paper prints $\varepsilon^\top \sigma$,
# which is one number and would move every coordinate together.)


# %%
def sample(posterior, noise=None):
    noise = torch.randn_like(posterior.mean) if noise is None else noise
    return posterior.mean + noise * (posterior.log_variance / 2).exp()


# %% [markdown]
# ### The decoder: from a point to words
#
# Each word $w$ has a vector $E_w$, a row of the $V \times D$ matrix $E$, and an offset $a_w$ that takes care of how
# common it is. Equation 46 makes a word likely when its vector points along $h$:
#
# $$
# \begin{aligned}
# p(w \mid h) &= \frac{\exp (E_w^\top h + a_w)}{\sum_{v=1}^{V} \exp (E_v^\top h + a_v)}, \\
# -\log p(t_i \mid h) &= -\sum_{w \in t_i} \log p(w \mid h).
# \end{aligned}
# $$
#
# The sum runs over the *set* of words in the text. The TF-IDF weights help the inference network to read a text, but
# they are not what the decoder rebuilds. (The offset is in the linear layer of the paper's Table 11, though not in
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
# The neighbours have a decoder too, but it has no parameters. It is the contrastive term of equation 13, which
# chapter 2 built and to which we return at the end. The word loss plus the graph loss is the reconstruction loss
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
# The loss is the negative ELBO of equation 15:
#
# $$
# \ell_i^\text{elbo} = \mathbb{E}_{q(h \mid t_i)} \big[ R_i + \log q(h \mid t_i) - \log p(h) \big] .
# $$
#
# Its middle term needs no sample. The logarithm of $q$ is
# $-\frac{1}{2} \sum_d \big[ \log 2\pi + \log s_d^2 + (h_d - m_d)^2 / s_d^2 \big]$, where $m$ and
# $s$ are short for $\mu(t_i)$ and $\sigma(t_i)$. Under $q$ the mean of $(h_d - m_d)^2$ is $s_d^2$, so each
# fraction averages to 1. That gives equation 50:
#
# $$
# \mathbb{E}_q [\log q(h \mid t_i)] = -\frac{1}{2} \sum_{d=1}^{D} \big( \log 2\pi + 1 + \log s_d^2 \big).
# $$


# %%
def mean_log_q(posterior):
    return -0.5 * (math.log(2 * math.pi) + 1 + posterior.log_variance).sum(dim=-1)


def elbo(R, posterior, h, prior):
    return R + mean_log_q(posterior) - log_joint(prior, h).logsumexp(dim=-1)


R = word_loss(model, h, t)
assert_close(elbo(R, posterior, h, model.prior), gmvae.negative_elbo(R, posterior, h, model.prior))

# %% [markdown]
# At the start, all texts sit in one heap, and a mixture has nothing to take hold of. So we train in two stages. The
# warm-up is an ordinary autoencoder with a weak pull towards one standard Gaussian. K-Means on its means then places
# the components, and the second stage minimises equation 15.

# %%
from sklearn.cluster import KMeans


def train(latent_size, use_graph):
    """The trained model, in double precision, and the texts' means after the warm-up."""
    torch.manual_seed(seed)
    model = gmvae.GMVAE(t.shape[1], K, hidden_size=64, latent_size=latent_size)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)

    def run_stage(loss):
        for batch in torch.randint(N, (250, 128)):
            posterior = infer(model, t[batch])
            h = sample(posterior)
            R = word_loss(model, h, t[batch])
            if use_graph:
                drawn = graph[batch, torch.randint(L, batch.shape)]
                R = R + gmvae.batch_graph_loss(h, sample(infer(model, t[drawn])), TAU, L)
            optimiser.zero_grad()
            loss(R, posterior, h).mean().backward()
            optimiser.step()

    run_stage(lambda R, posterior, h: R + 0.1 * posterior.kl_to_standard_normal())
    warm = infer(model, t).mean.detach()
    partition = KMeans(K, n_init=5, random_state=seed).fit_predict(warm.numpy())
    model.prior.start_from(infer(model, t), torch.tensor(partition).long())
    run_stage(lambda R, posterior, h: elbo(R, posterior, h, model.prior))
    return model.double().requires_grad_(False), warm


model, warm = train(latent_size=2, use_graph=True)
prior, posterior = model.prior, infer(model, t.double())

# %% tags=["hide-input"]
from matplotlib.patches import Ellipse

colours = np.array(cluster_colours(K))


def outline(axis, mean, log_variance, **style):
    """The ellipse at two standard deviations."""
    axis.add_patch(Ellipse(mean.tolist(), *(4 * (log_variance / 2).exp()).tolist(), fill=False, **style))


figure, axes = plt.subplots(1, 2, figsize=(8.4, 4.7), sharex=True, sharey=True)
for axis, means, title in zip(
    axes, [warm, posterior.mean], ["After the warm-up", "With the mixture"], strict=True
):
    for index, class_id in enumerate(class_ids):
        name = corpus.label_names[class_id]
        axis.scatter(*means[classes == index].T, s=6, lw=0, color=colours[index], label=name)
    axis.set(title=title, xlabel="first coordinate of $h$", aspect="equal")
for cluster in range(K):
    outline(axes[1], prior.means[cluster], prior.log_variances[cluster], color="black", lw=1)
    ring = {"boxstyle": "circle,pad=0.15", "fc": "white", "lw": 0, "alpha": 0.8}
    axes[1].text(*prior.means[cluster], cluster, ha="center", va="center", weight="bold", bbox=ring)
axes[0].set_ylabel("second coordinate of $h$")
handles, names = axes[0].get_legend_handles_labels()
figure.legend(
    handles, names, loc="outside lower center", ncols=6 if max(map(len, names)) < 12 else 3, markerscale=3
)
plt.show()

# %% [markdown]
# Each dot is a text's mean $\mu(t_i)$, coloured by its true class, which the model never saw. Each ellipse is a
# component of the prior, out to two standard deviations. The topics fan out around the origin, because the graph term
# compares *directions*. The ellipses are wider than their clouds of dots, as they should be: a component has to cover
# the samples of $h$, and each dot is only the centre of a Gaussian. Where a cloud has a straight edge, it has met the
# $\tanh$'s bound of $\pm 3$.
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

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(6.2, 4.8))
E = model.decoder.weight
axis.scatter(*E.T, s=7, lw=0, color=GREY, alpha=0.6)
reach, leaders = 1.15 * E.norm(dim=1).max().item(), relevance.argmax(dim=1).tolist()
for cluster, direction in enumerate(F.normalize(prior.means)):
    axis.annotate("", (reach * direction).tolist(), (0, 0), arrowprops={"arrowstyle": "-|>", "color": BLUE})
    axis.text(*(1.1 * reach * direction), cluster, color=BLUE, ha="center", va="center", weight="bold")
for word in set(leaders):
    axis.plot(*E[word], "o", color=RED, ms=5)
    ground = {"fc": "white", "lw": 0, "alpha": 0.8, "pad": 1}
    axis.annotate(
        vocabulary.words[word], E[word].tolist(), xytext=(5, 5), textcoords="offset points", bbox=ground
    )
limits = (-1.25 * reach, 1.25 * reach)
axis.set(
    xlabel="first coordinate of $E_w$",
    ylabel="second coordinate of $E_w$",
    aspect="equal",
    xlim=limits,
    ylim=limits,
)
plt.show()

# %% [markdown]
# Each dot is now a word, and each arrow is the direction of a cluster's centre. A cluster's first keyword, in red, is
# the word that reaches furthest along its arrow. Words that every topic uses stay near the origin. In so crowded a
# space, clusters that lie side by side can borrow each other's keywords. The paper's 128 dimensions leave
# more room.
#
# ### What the graph adds
#
# Is it the words or the encoder's neighbours that sort the texts? We train again without the graph term, and with more
# room.

# %%
models = {(2, True): model} | {key: train(*key)[0] for key in [(2, False), (16, True), (16, False)]}


def accuracy(model):
    clusters = log_joint(model.prior, infer(model, t.double()).mean).argmax(dim=1)
    return clustering_accuracy(classes, clusters.numpy())


scores = pd.Series({key: accuracy(trained) for key, trained in models.items()}).unstack()
table = scores.rename(index="{} dimensions".format, columns={False: "words only", True: "words and graph"})
table.map("{:.1%}".format)

# %% tags=["hide-input"]
by_embeddings = clustering_accuracy(classes, KMeans(K, n_init=5, random_state=seed).fit_predict(b.numpy()))
gains = 100 * (scores[True] - scores[False])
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
# The slack is the distance from the network's guess to the true posterior $p(h \mid t_i)$. In a plane we can compute
# that posterior, and the *evidence* $p(t_i)$, by adding up $p(t_i \mid h) \, p(h)$ over a fine grid. We use the model
# that was trained on the words alone, and the first 200 texts.

# %%
words_only, some = models[2, False], t[:200].double()
guess = infer(words_only, some)
bound = expect(lambda h: elbo(word_loss(words_only, h, some), guess, h, words_only.prior), guess)

widest = max(guess.log_variance.max(), words_only.prior.log_variances.max())
ticks = (3 + 5 * (widest / 2).exp()) * torch.linspace(-1, 1, 171).double()  # wide enough for every Gaussian
grid, log_cell = torch.cartesian_prod(ticks, ticks), 2 * (ticks[1] - ticks[0]).log()
log_mass = (some > 0).double() @ word_log_probabilities(words_only, grid).T
log_mass += log_joint(words_only.prior, grid).logsumexp(dim=1) + log_cell
surprise = -log_mass.logsumexp(dim=1)  # -log p(t)

log_guess = Normal(guess.mean[:, None], (guess.log_variance[:, None] / 2).exp()).log_prob(grid).sum(dim=2)
slack = categorical_kl(log_guess, log_mass)
assert_close(bound, surprise + slack, atol=0.01, rtol=0)

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8.4, 3.7))
typical = slack.argsort()[len(slack) // 2]
density = (log_mass[typical] + surprise[typical] - log_cell).exp().reshape(len(ticks), -1).T
figure.colorbar(left.contourf(ticks, ticks, density, levels=12), label=r"true posterior $p(h \mid t_i)$")
outline(left, guess.mean[typical], guess.log_variance[typical], color=ORANGE, lw=2, label=r"$q(h \mid t_i)$")
(x, y), reach = guess.mean[typical].tolist(), 4 * (guess.log_variance[typical].max() / 2).exp().item()
left.set(
    xlim=(x - reach, x + reach),
    ylim=(y - reach, y + reach),
    aspect="equal",
    title="The text with the median slack",
)
left.set(xlabel="first coordinate of $h$", ylabel="second coordinate of $h$")
left.legend(loc="upper right")
right.scatter(surprise, bound - surprise, s=10, lw=0)
right.axhline(0, color="black", lw=1)
right.set(
    xlabel=r"$-\log p(t_i)$", ylabel=r"slack, $\ell_i^\mathrm{elbo} + \log p(t_i)$", title="All 200 texts"
)
plt.show()
say(
    "On the left, the ellipse is the network's guess, at two standard deviations, and the shading is the "
    f"truth. On the right, no text falls below zero. The slack averages {slack.mean():.2f} nats (units of the natural "
    f"logarithm), out of a loss of {bound.mean():.1f}."
)

# %% [markdown]
# ### The second ELBO, in closed form
#
# Back to the model with the graph. COTC's second ELBO takes its guess at the cluster from the encoder module's
# probabilities $p^b_i$. As a stand-in for that module, we score each embedding against the mean embedding of each of
# the GMVAE's clusters.

# %%
centroids = F.normalize(log_joint(prior, posterior.mean).softmax(dim=1).T @ b.double())
encoder_logits = b.double() @ centroids.T / 0.05
log_p_b, p_b = encoder_logits.log_softmax(dim=1), encoder_logits.softmax(dim=1)

# %% [markdown]
# Equation 47 splits that ELBO into five terms. The first two make up $R_i$, and the third is equation 50:
#
# $$
# \begin{aligned}
# \ell'_i = {} & \mathbb{E}_q [R_i] + \mathbb{E}_q [\log q(h \mid t_i)] \\
# & + \sum_c p^b_i[c] \log \frac{p^b_i[c]}{\pi_c} - \sum_c p^b_i[c] \; \mathbb{E}_q [\log p(h \mid c)] .
# \end{aligned}
# $$
#
# The last term has a closed form too, which $\mathbb{E}_q [\log p(h)]$ in the first ELBO does not, because there the
# logarithm stands outside a sum. Write $h_d - \mu_{cd} = (h_d - m_d) + (m_d - \mu_{cd})$ and square it. Under $q$
# the first square averages to $s_d^2$, and the cross term to zero. This gives the bracket of equation 53:
#
# $$
# \begin{aligned}
# & -\mathbb{E}_q [\log p(h \mid c)] \\
# & \quad = \frac{1}{2} \sum_{d=1}^{D} \left[ \log 2\pi + \log \sigma_{cd}^2 + \frac{(m_d - \mu_{cd})^2 + s_d^2}{\sigma_{cd}^2} \right] .
# \end{aligned}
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
# in $\log p^b_i[c]$ cancel, and the inequality of equation 20 becomes an equation:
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
# proportional to the width of $q$, so the gap should shrink with the *square* of that width. To test this, we narrow
# every text's Gaussian by a common factor.

# %%
factors = np.geomspace(1 / 32, 1, 6)
narrowed = [gmvae.Posterior(posterior.mean, posterior.log_variance + 2 * math.log(f)) for f in factors]
mean_gaps = [alignment_and_gap(narrow)[1].mean().item() for narrow in narrowed]
assert abs(math.log2(mean_gaps[1] / mean_gaps[0]) - 2) < 0.1

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(8.4, 3.6))
left.loglog(alignment, new - old, ".", ms=3, alpha=0.6, mew=0)
ends = [alignment.min(), (new - old).max()]
left.plot(ends, ends, color="black", lw=1, label="equality")
left.set(xlabel=r"$\mathrm{KL}(p^b_i \,\|\, p^t_i)$", ylabel=r"$\ell'_i - \ell_i^\mathrm{elbo}$")
left.set_title("Equation 20, text by text")
left.legend(loc="lower right")
right.loglog(factors, mean_gaps[0] * (factors / factors[0]) ** 2, "--", color=GREY, label="a square law")
right.loglog(factors, mean_gaps, "o", color=PURPLE, label="measured")
right.set(xlabel=r"factor on $\sigma(t_i)$", ylabel="mean Jensen gap", title="The gap closes as $q$ narrows")
right.legend()
plt.show()
say(
    "Every text lies on or above the line, and the difference between its two coordinates is its gap. On average the alignment is "
    f"{alignment.mean():.2f} nats and the gap {gap.mean():.2f}. The gap is a penalty in its own right: it charges for a "
    "$q$ that is wide in the directions in which the cluster probabilities change."
)

# %% [markdown]
# ## What sampling does to the bound
#
# Recall COTC's two objectives. The joint loss, equation 19, holds the first ELBO plus $\lambda_2$ times the alignment.
# The unified loss, equation 22, has the second ELBO in their place. The rest is the same, so we leave it out.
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
plt.show()
say(
    "The estimates of equation 19 centre on the exact value of equation *22*, and move towards their own only as samples are "
    "added. The spread also means that the bound need not hold for a single draw: a text's "
    f"one-sample estimate exceeded its closed-form $\\ell'_i$ in {(estimates[1] > new).double().mean():.0%} of the draws."
)

# %% [markdown]
# ### Does the unified loss give sharper clusters?
#
# The paper argues that the KL term of equation 19 spreads probability over the clusters, and that equation 22 escapes
# this because it has no explicit KL term. We can ask which $p^b_i$ each loss likes best.
#
# The exact alignment is least at $p^b_i = p^t_i$, the *arithmetic* mean of $p(c \mid h)$. For the unified loss, let
# $\bar p[c]$ be $\exp \mathbb{E}_q [\log p(c \mid h)]$, divided by its sum over $c$. Then the part of $\ell'_i$ that depends
# on $p^b_i$ is $\mathrm{KL}(p^b_i \,\|\, \bar p)$ plus a constant, so its best choice is $\bar p$, the normalised *geometric*
# mean. A geometric mean is harsh on a cluster that is very unlikely for some of the draws.

# %%
# log p(c | h) is log p(h, c) less a term that is the same for every c, which the softmax ignores.
geometric = mean_log_joint(prior, posterior).softmax(dim=1)

best = geometric.log().requires_grad_()
gmvae.unified_negative_elbo(0, posterior, best, prior).sum().backward()
assert best.grad.abs().max() < 1e-9

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(4.8, 3.9))
axis.scatter(p_t.amax(dim=1), geometric.amax(dim=1), s=7, lw=0, alpha=0.6)
axis.axline((1, 1), slope=1, color="black", lw=1)
axis.set(xlabel="under equation 19, exact", ylabel="under equation 22", aspect="equal")
axis.set_title("Largest entry of the best $p^b_i$")
plt.show()
say(
    f"A dot above the line is a text for which equation 22 prefers the sharper prediction, and "
    f"{int((geometric.amax(dim=1) > p_t.amax(dim=1)).sum()):,} of the {N:,} texts are there. The largest probability "
    f"averages {p_t.amax(dim=1).mean():.2f} under one loss and {geometric.amax(dim=1).mean():.2f} under the other."
)

# %% [markdown]
# So the *exact* losses can differ in the way that the paper says, though not for its reason: equation 22 holds the KL term
# too, only out of sight. And with one sample and $\lambda_2 = 1$, the two losses have the same
# expected gradient. Any difference in training must then come from how the expectations are estimated. One such
# difference is the closed form, which removes the noise in the histogram above. The other is next.
#
# ## Gumbel-Softmax, or the exact sum
#
# The paper does not compute the sum $\sum_c p^b_i[c] \, A_{ic}$. It samples a cluster, in a way that has a gradient (Jang
# et al., 2017). Add to each log-probability an independent *Gumbel* noise $\gamma_c = -\log(-\log u_c)$, with $u_c$
# uniform between 0 and 1. The argmax of the results is an exact draw from $p^b_i$ (exercise 3). An argmax has no
# gradient, so equation 51 softens it, with a temperature $\tau_g$:
#
# $$
# \begin{gathered}
# \tilde c_i = \operatorname{softmax} \big( (\log p^b_i + \gamma) / \tau_g \big), \\
# \sum_c p^b_i[c] \, A_{ic} \approx \sum_c \tilde c_i[c] \, A_{ic} .
# \end{gathered}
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
# the limit $\tau_g \to 0$. At the other extreme $\tilde c_i$ is uniform, whatever $p^b_i$ is. We measure what happens in
# between.

# %%
temperatures = [0.05, 0.1, 0.2, 0.5, 1, 2]
copies = log_p_b.expand(200, N, K)
errors = {tau_g: ((gumbel_softmax(copies, tau_g) - p_b) * A).sum(dim=2) for tau_g in temperatures}
bias = {tau_g: error.mean().item() for tau_g, error in errors.items()}
noise = {tau_g: error.var(dim=0).mean().sqrt().item() for tau_g, error in errors.items()}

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
plt.show()
say(
    "On the left, a higher temperature moves weight from the likely cluster to the unlikely ones. On the right, lowering it "
    f"trades bias for noise. At the paper's $\\tau_g = 0.5$, the estimate of a text's loss has a bias of {bias[0.5]:+.2f} nats (standard "
    f"error {errors[0.5].mean(dim=1).std() / math.sqrt(200):.3f}) and a standard deviation of {noise[0.5]:.2f}."
)

# %% [markdown]
# The trick earns its keep where each cluster would need its own pass through a decoder. Here it saves nothing: every
# entry of $\tilde c_i$ is positive, so all $K$ costs $A_{ic}$ are computed anyway, and the exact sum is the same line of
# code with $p^b_i$ in place of $\tilde c_i$.
#
# That does not settle which one *trains* better. The paper reports that the trick helps, and suggests that the noise
# makes the model explore. The package's `unified_negative_elbo` offers both.
#
# ## The graph term in a batch
#
# One shortcut remains. With $\Delta(u, v) = \exp(\cos(u, v) / \tau)$, the graph loss of equation 49 is
#
# $$
# \begin{aligned}
# & -\log p(\mathcal{G}^b_i \mid H) \\
# & \quad = \sum_{j \in \mathcal{N}^b_i} \Big[ -\log \Delta(h_i, h_j) + \log \sum_{k \ne i} \Delta(h_i, h_k) \Big],
# \end{aligned}
# $$
#
# where $H$ is the representations $h_1, \dots, h_N$ of all the texts. One text's loss needs the whole corpus, at every
# step. We make two replacements.
#
# 1. In place of the sum over $L$ neighbours, take $L$ times the term of one neighbour drawn at random. This is unbiased.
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
batch_sizes = np.array([B for B in [16, 32, 64, 128, 256] if B <= N])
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
plt.show()
at = min(3, len(batch_sizes) - 1)
say(
    f"At $B = {batch_sizes[at]}$ the surrogate is {values[at]:.1f} nats where the true loss is {exact_value:.1f}, and the "
    f"cosine between their gradients is {agreement[at]:.2f}. Some of the shortfall from 1 is the noise left in our average."
)

# %% [markdown]
# Training uses only the gradient, so the right panel is the one that justifies the surrogate. The left one matters when
# you read a training curve. An "ELBO" computed with the surrogate is **no longer a bound** on the evidence, and its values
# cannot be compared across batch sizes. The relation between the two ELBOs is untouched, since both hold the same $R_i$.
#
# ## Summary
#
# - The GMVAE maps each text to a Gaussian, rebuilds the set of its words and its neighbours from a sample, and fits one
#   component to each cluster. The largest entries of $E \mu_c$ are the cluster's keywords.
# - The negative ELBO exceeds $-\log p(t_i)$ by the KL divergence from the guess to the true posterior.
# - The second ELBO is the first, plus the alignment, plus a Jensen gap that grows with the width of $q(h \mid t_i)$.
# - With one sample of $h$, equation 19 at $\lambda_2 = 1$ estimates equation 22.
# - The Gumbel-Softmax estimate is biased and noisy, and the exact sum costs the same.
# - The batch surrogate for the graph term is a training signal, not a bound.
#
# All the parts are now on the table. [Chapter 5](05_cotc.ipynb) trains them together.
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
