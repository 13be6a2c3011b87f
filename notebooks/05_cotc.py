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
# # COTC: joint training, live
#
# *Run time: about 2 minutes on one CPU core.*
#
# We have derived the objective ([chapter 2](02_derivation.ipynb)), the pseudo-labels
# ([chapter 3](03_optimal_transport.ipynb)) and the TF-IDF module ([chapter 4](04_gmvae_bound.ipynb)). This chapter
# first assembles them into the algorithm of Li et al. (2024), and trains it from scratch.
#
# That algorithm improves an initial partition of the texts, and the paper chooses how to make this partition separately for each
# corpus. We therefore go on to build an initialisation of our own, which needs no such choice and no training. We follow one text
# through both initialisations, and finish with the package's default, which combines ours with the paper's objective. Equation
# numbers are the paper's.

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
n_texts = 6000  # a random sample of at most this many
preset = "fast"  # "full" and "paper" fine-tune the encoder, and want a GPU
objective = "unified"  # or "joint", or "alternating"
encoder = "auto"
seed = 0

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
from shorttext_book.chapters.parameters import check_parameters, integer, one_of, string
from shorttext_core.io.benchmarks import NAMES

check_parameters(
    globals(),
    corpus_name=one_of(*NAMES),
    n_texts=integer(500),
    preset=one_of("fast", "full", "paper"),
    objective=one_of("unified", "joint", "alternating"),
    encoder=string,
    seed=integer(),
)

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from shorttext_book.chapters import cotc_plots
from shorttext_book.chapters.cotc_sample import embed_as_the_default, sample_of
from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import conclude, load_corpus, say
from shorttext_book.chapters.style import use_style
from shorttext_core.metrics import clustering_accuracy, nmi

use_style()
pd.set_option("display.max_colwidth", None, "display.html.use_mathjax", False)
corpus = load_corpus(corpus_name)
texts, classes = sample_of(corpus, n_texts, seed)  # distinct texts, none of them blank
embeddings = embed_as_the_default(texts, encoder)
N, K = len(texts), len(set(classes))
# The prose describes this run, and some cells check what it says.
is_default_run = (corpus.name, n_texts, encoder, seed) == ("stackoverflow", 6000, "auto", 0)

# %% [markdown]
# ## COTC on one page
#
# COTC has two modules. The *encoder module* reads a text's embedding $b_i$, and the *TF-IDF module* reads its TF-IDF vector
# $t_i$. The TF-IDF module is the variational autoencoder (VAE) of chapter 4. Each module computes a representation of the text,
# $h^b_i$ or $h^t_i$, and each is trained to bring a text close to the neighbours that the *other* module finds for it.

# %% tags=["hide-input"]
cotc_plots.plot_method()
show_figure(
    "The paper's method, with its equation numbers. The green arrows show what the two modules give each other.",
    "A flow chart from a text to its embedding and its TF-IDF vector, through the two modules and their losses, to "
    "one objective. Three arrows between the modules carry neighbours and cluster probabilities.",
)

# %% [markdown]
# > **Algorithm: COTC, as published**
# >
# > *Given* texts $x_1, \dots, x_N$, a pre-trained encoder, and the number of clusters $K$.
# >
# > 1. **Pre-train** the VAE for 50 epochs, to reconstruct each text's words and its nearest neighbours among the TF-IDF vectors.
# > 2. **Initialise.** Cluster the VAE's means $\mu(t_i)$. Fit a component of the mixture to each cluster, and train the
# >    cluster head $g$ for 100 steps to predict this *initial partition*.
# > 3. **Co-train.** For each batch of texts:
# >    - at scheduled steps, called *refreshes*, recompute the neighbours in both modules (equations 3 and 11), and recompute the
# >      pseudo-labels by optimal transport (equations 23 and 38);
# >    - take a gradient step on the objective of equation 22, which updates all the weights, including the encoder's.
# > 4. **Stop** when an epoch changes the cluster of fewer than 1% of the texts, or after 25 epochs. Assign each text
# >    to the cluster with the largest probability in $p^b_i$.
#
# The code that follows is the whole algorithm, except that it calls chapter 3's solver for the transport problem.
#
# ### The networks
#
# A projection head $f$ and a cluster head $g$ read the embedding $b_i = \mathcal{B}(x_i)$:
#
# $$
# h^b_i = f(b_i), \qquad p^b_i = \operatorname{softmax} g(b_i). \tag{5, 6}
# $$
#
# In the TF-IDF module, two networks give the mean $\mu(t_i)$ and the variances $\sigma^2(t_i)$ of a Gaussian, and the
# representation is $h^t_i = \mu(t_i)$. A decoder predicts words, and the prior is a mixture with weights $\pi_c$, means
# $\mu_c$ and variances $\sigma_c^2$. The layers are those of the paper's Tables 10 and 11.

# %%
import math

import torch
from torch import nn
from torch.nn import functional as F

L, TAU, LAMBDA1, BATCH_SIZE = 10, 0.5, 0.1, 128


def mlp(inputs, hidden, outputs):
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class Networks(nn.Module):
    def __init__(self, encoder, V, K, hidden=2048):
        super().__init__()
        self.encoder, size = encoder, encoder.size
        self.f = mlp(size, size, 128)
        first_layer = nn.Dropout(0.1), nn.Linear(size, size), nn.ReLU()
        self.g = nn.Sequential(*first_layer, nn.Dropout(0.1), mlp(size, size, K))
        self.mu = mlp(V, hidden, 128).append(nn.Tanh())
        self.log_var = mlp(V, hidden, 128)
        self.decoder = nn.Linear(128, V)
        self.log_pi = nn.Parameter(torch.zeros(K))
        self.mu_c = nn.Parameter(torch.zeros(K, 128))
        self.log_var_c = nn.Parameter(torch.zeros(K, 128))


# %% [markdown]
# The encoder can embed three versions of a text. Version 0 is the text itself. Versions 1 and 2 are its *contextual
# augmentations*, in which a masked language model has replaced a tenth of the words. The paper fine-tunes the encoder, and
# reports about 30 minutes of GPU time for a run. To avoid that cost we also define a frozen encoder, which looks up stored
# embeddings and augments them with dropout. Both encoders scale the unit-length embedding so that its entries are about 1 in
# size.


# %%
class FineTunedEncoder(nn.Module):
    def __init__(self, transformer, versions, size):
        super().__init__()
        self.transformer, self.size = transformer, size
        self.tokens = [transformer.tokenize(version) for version in versions]

    def forward(self, rows, version=0):
        return math.sqrt(self.size) * self.transformer([self.tokens[version][row] for row in rows])


class FrozenEncoder(nn.Module):
    def __init__(self, embeddings):
        super().__init__()
        self.table, self.size = torch.tensor(embeddings), embeddings.shape[1]

    def forward(self, rows, version=0):
        return math.sqrt(self.size) * F.dropout(self.table[rows], 0.2, training=version > 0)


# %% [markdown]
# ### The encoder module's losses
#
# A text has three augmentations, $m = 1, 2, 3$. The third is one of its neighbours in the TF-IDF module's graph. The contrastive
# loss asks the first augmentation to pick out each of the other two from the rest of the batch. With the similarity
# $\Delta(u, v) = \exp(\cos(u, v) / \tau)$, the loss of text $i$ is
#
# $$
# \ell_i^\text{Contr} = -\sum_{m=2}^{3} \log \frac{\Delta(h_i^{b(1)}, h_i^{b(m)})}{\sum_{h} \Delta(h_i^{b(1)}, h)}, \tag{4}
# $$
#
# where $h$ runs over augmentations 1 and $m$ of all the texts in the batch, except $h_i^{b(1)}$ itself.


# %%
def info_nce(anchors, positives):
    B = len(anchors)
    logits = F.normalize(anchors) @ F.normalize(torch.cat([positives, anchors])).T / TAU
    is_itself = torch.arange(2 * B) == B + torch.arange(B)[:, None]
    return -logits.masked_fill(is_itself, -torch.inf).log_softmax(dim=1).diag()


def contrastive_loss(nets, augmented):
    h1, h2, h3 = (nets.f(b) for b in augmented)
    return info_nce(h1, h2) + info_nce(h1, h3)


# %% [markdown]
# The cluster loss asks every augmentation to predict the text's one-hot pseudo-label $q_i$, and to agree with the
# prediction for the text itself:
#
# $$
# \ell_i^\text{Cluster} = \sum_{m=1}^{3} \Big[ -q_i^\top \log p_i^{b(m)} + \mathrm{KL} \big( p^b_i \,\|\, p_i^{b(m)} \big) \Big]. \tag{7, 8}
# $$


# %%
def cluster_loss(nets, augmented, log_p, pseudo_labels):
    loss = 0
    for b in augmented:
        log_p_m = nets.g(b).log_softmax(dim=1)
        loss += F.nll_loss(log_p_m, pseudo_labels, reduction="none")
        loss += (log_p.exp() * (log_p - log_p_m)).sum(dim=1)
    return loss


# %% [markdown]
# ### The TF-IDF module's loss
#
# From a sample $\tilde h_i$ of the text's Gaussian, the module reconstructs the text's words and its $L$ neighbours
# $\mathcal{N}^b_i$ in the encoder module's graph:
#
# $$
# \begin{aligned}
# R_i = {} & -\sum_{w \in t_i} \log p(w \mid \tilde h_i) \\
# & - \sum_{j \in \mathcal{N}^b_i} \log \frac{\Delta(\tilde h_i, \tilde h_j)}{\sum_{k \ne i} \Delta(\tilde h_i, \tilde h_k)}.
# \end{aligned} \tag{48, 49}
# $$
#
# As in chapter 4, we estimate the second line from the batch and one neighbour of each text.


# %%
def sample(mean, log_var):
    return mean + torch.randn_like(mean) * (log_var / 2).exp()


def reconstruct(nets, t, neighbour_t):
    mean, log_var = nets.mu(t), nets.log_var(t)
    h = sample(mean, log_var)
    neighbour_h = sample(nets.mu(neighbour_t), nets.log_var(neighbour_t))
    word_loss = -((t > 0) * nets.decoder(h).log_softmax(dim=1)).sum(dim=1)
    return word_loss + L * info_nce(h, neighbour_h), mean, log_var


# %% [markdown]
# The negative ELBO adds to $R_i$ a cost for the text's cluster. Here $\tilde c_i$ is a Gumbel-Softmax sample from the *encoder*
# module's prediction $p^b_i$, and the KL divergence between two Gaussians combines the paper's equations 50 and 53:
#
# $$
# \begin{aligned}
# \ell'_i = R_i + \sum_c \tilde c_i[c] \Big[ & \log \frac{p^b_i[c]}{\pi_c} \\
# & + \mathrm{KL} \big( q(h \mid t_i) \,\|\, p(h \mid c) \big) \Big].
# \end{aligned} \tag{47}
# $$


# %%
def gaussian_kl(mean, log_var, prior_mean, prior_log_var):
    squares = ((mean - prior_mean) ** 2 + log_var.exp()) / prior_log_var.exp()
    return (prior_log_var - log_var - 1 + squares).sum(dim=-1) / 2


def negative_elbo(nets, t, neighbour_t, log_p):
    R, mean, log_var = reconstruct(nets, t, neighbour_t)
    kl = gaussian_kl(mean[:, None], log_var[:, None], nets.mu_c, nets.log_var_c)
    c = F.gumbel_softmax(log_p, tau=TAU)
    return R + (c * (log_p - nets.log_pi.log_softmax(dim=0) + kl)).sum(dim=1)


# %% [markdown]
# ### The objective
#
# The objective is the mean of these losses over a batch of $B$ texts:
#
# $$
# \mathcal{L}'_\text{Joint} = \frac{1}{B} \sum_i \big( \ell_i^\text{Contr} + \ell_i^\text{Cluster} + \lambda_1 \ell'_i \big). \tag{22}
# $$
#
# In the code, `near_t` holds one neighbour of each text from the TF-IDF module's graph, and `near_b` holds one from the encoder
# module's. Notice that each module is trained on the neighbour that the other module found.


# %%
def augment(nets, rows, near_t):
    return nets.encoder(rows, 1), nets.encoder(rows, 2), nets.encoder(near_t)


def objective_of(nets, t, pseudo_labels, rows, near_t, near_b):
    augmented = augment(nets, rows, near_t)
    log_p = nets.g(nets.encoder(rows)).log_softmax(dim=1)
    loss = contrastive_loss(nets, augmented)
    loss += cluster_loss(nets, augmented, log_p, pseudo_labels[rows])
    loss += LAMBDA1 * negative_elbo(nets, t[rows], t[near_b], log_p)
    return loss.mean()


# %% [markdown]
# ### Pre-training and initialisation
#
# A text's neighbours are the $L$ other texts whose representations have the largest cosines with its own (equations 3 and 11).
# The paper does not state the loss for pre-training (step 1). We use $R_i$ plus 0.1 times the KL divergence from a standard
# Gaussian. The learning rates are the paper's.


# %%
def neighbours(h):
    cosines = F.normalize(h) @ F.normalize(h).T
    return cosines.fill_diagonal_(-torch.inf).topk(L).indices


def draw(graph, rows):
    return graph[rows, torch.randint(L, rows.shape)]


def batches(n):
    return torch.randperm(n).tensor_split(math.ceil(n / BATCH_SIZE))


def adam(nets):
    rates = {"encoder": 5e-6, "f": 5e-4, "g": 5e-4, "mu": 1e-3, "log_var": 1e-3, "decoder": 1e-3}
    groups = [{"params": getattr(nets, part).parameters(), "lr": rate} for part, rate in rates.items()]
    groups.append({"params": [nets.log_pi, nets.mu_c, nets.log_var_c], "lr": 1e-5})
    return torch.optim.Adam(groups, fused=True)


def descend(optimiser, loss):
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def pretrain(nets, t):
    graph, optimiser, zero = neighbours(t), adam(nets), torch.zeros(1)
    for _ in range(50):
        for rows in batches(len(t)):
            R, mean, log_var = reconstruct(nets, t[rows], t[draw(graph, rows)])
            descend(optimiser, (R + 0.1 * gaussian_kl(mean, log_var, zero, zero)).mean())


# %% [markdown]
# Step 2 hands the initial partition to both modules, so that cluster $c$ means the same in each. Each component of the mixture is
# given the overall mean and variance of the Gaussians of its texts (exercise 2 of chapter 4).


# %%
@torch.no_grad()
def place_mixture(nets, t, labels):
    mean, variance = nets.mu(t), nets.log_var(t).exp()
    members = F.one_hot(labels, len(nets.log_pi)).T + 1 / len(t)  # plus one average text
    weights = F.normalize(members, p=1)
    nets.log_pi[:] = members.sum(dim=1).log()
    nets.mu_c[:] = weights @ mean
    nets.log_var_c[:] = (weights @ (mean**2 + variance) - nets.mu_c**2).log()


def initialise(nets, t, labels):
    place_mixture(nets, t, labels)
    graph, optimiser = neighbours(t), adam(nets)
    for _ in range(100):
        rows = torch.randperm(len(t))[:BATCH_SIZE]
        with torch.no_grad():  # only the head learns
            augmented = augment(nets, rows, draw(graph, rows))
        descend(optimiser, sum(F.cross_entropy(nets.g(b), labels[rows]) for b in augmented))


# %% [markdown]
# ### Co-training
#
# The pseudo-label of a text is the cluster with the largest entry in the text's row of the transport plan (equation 38). That
# plan and the neighbours depend on the whole corpus, so they are refreshed only from time to time. The paper spaces the refreshes
# logarithmically, which puts most of them early, but gives no formula. With $M$ refreshes in $T$ steps, we put refresh
# $j = 0, \dots, M - 1$ at step $T (10^{j/M} - 1) / 9$.

# %%
from shorttext_core.transport import adaptive_transport


@torch.no_grad()
def read(nets, t):
    """The representations of all texts in both modules, and their cluster probabilities."""
    nets.eval()
    b = torch.cat([nets.encoder(rows) for rows in torch.arange(len(t)).split(1024)])
    outputs = nets.f(b), nets.mu(t), nets.g(b).softmax(dim=1)
    nets.train()
    return outputs


def co_train(nets, t, epsilon2, epochs=25, M=25):
    T = epochs * len(batches(len(t)))
    refreshes = {int(T * (10 ** (j / M) - 1) / 9) for j in range(M)}
    optimiser, step, clusters = adam(nets), 0, read(nets, t)[2].argmax(dim=1)
    for _ in range(epochs):
        for rows in batches(len(t)):
            if step in refreshes:
                h_b, h_t, p_b = read(nets, t)
                graph_b, graph_t = neighbours(h_b), neighbours(h_t)
                pseudo_labels = adaptive_transport(p_b, 0.1, epsilon2).plan.argmax(dim=1)
            near_t, near_b = draw(graph_t, rows), draw(graph_b, rows)
            descend(optimiser, objective_of(nets, t, pseudo_labels, rows, near_t, near_b))
            step += 1
        previous, clusters = clusters, read(nets, t)[2].argmax(dim=1)
        if (clusters != previous).float().mean() < 0.01:
            break
    return clusters.numpy()


# %% [markdown]
# ### A run
#
# To finish in seconds on a CPU, we scale the method down in three ways. We take at most 1,500 texts, we freeze the encoder (by
# default all-MiniLM-L6-v2, which is smaller than the paper's), and we give the VAE 256 hidden units in place of 2,048. We also
# leave out the few texts with no word in the vocabulary, which the package treats as a special case. The true classes give us
# $K$, and otherwise serve only to score.
#
# Two choices depend on the corpus. One is how to cluster the VAE's means. The paper uses K-Means on StackOverflow and three other
# corpora. On the four whose classes are very uneven in size, it uses *agglomerative clustering*, which repeatedly merges the
# closest clusters. The other is $\epsilon_2$, which sets how hard the transport problem pushes towards clusters of equal size.
# The paper gives no value, so we take the one that Zheng et al. (2023) use on StackOverflow.

# %%
from copy import deepcopy
from dataclasses import replace

from sklearn.cluster import KMeans

from shorttext_core.text.words import Vocabulary

vocabulary = replace(Vocabulary.from_texts(texts[:1500], max_words=2048), sublinear=False)
few = np.flatnonzero(vocabulary.tfidf(texts[:1500]).getnnz(axis=1))
few_texts, few_classes, few_K = [texts[row] for row in few], classes[few], len(set(classes[few]))
t = torch.tensor(vocabulary.tfidf(few_texts).toarray())

torch.manual_seed(seed)
nets = Networks(FrozenEncoder(embeddings[few]), t.shape[1], few_K, hidden=256)
pretrain(nets, t)
pretrained, vae_means = deepcopy(nets), nets.mu(t).detach().numpy()
paper_initial = KMeans(few_K, n_init=10, random_state=seed).fit_predict(vae_means)
initialise(nets, t, torch.tensor(paper_initial).long())
paper_final = co_train(nets, t, epsilon2=0.1)

# %% tags=["hide-input"]
by_k_means = KMeans(few_K, n_init=3, random_state=seed).fit_predict(embeddings[few])
plain, before, after = (
    clustering_accuracy(few_classes, one) for one in (by_k_means, paper_initial, paper_final)
)
conclude(
    corpus,
    f"On {len(few):,} texts of `{corpus.name}` with $K$ = {few_K}, the initial partition has a clustering accuracy (ACC) of "
    f"{before:.1%}, and co-training takes it to **{after:.1%}**. K-Means on the embeddings scores {plain:.1%}.",
)

# %% [markdown]
# ### Is this what the package computes?
#
# The package's version of the published method is `COTC(preset="paper")`. To compare it with our code, we use the paper's
# networks: the VAE has its full width, and the encoder is a transformer that receives gradients. We give both versions the same
# weights, the same batch and the same random numbers. They must then agree on the mixture, on the objective, and on its gradient
# with respect to every weight. Any altered texts will do as augmentations for this check, so we drop the first or the last word.

# %%
from scipy import sparse
from torch.testing import assert_close

from shorttext_book.chapters.cotc_twin import gradients, switch_off_dropout, twin_of
from shorttext_core.cotc.features import FineTunedFeatures
from shorttext_core.cotc.loop import CoTraining
from shorttext_core.cotc.settings import PRESETS
from shorttext_core.text.encoders import DEFAULT_ENCODER, load_encoder

transformer, originals = load_encoder(DEFAULT_ENCODER, max_tokens=32), few_texts[:24]
altered = [[" ".join(text.split()[kept]) for text in originals] for kept in (slice(1, None), slice(-1))]
page = Networks(FineTunedEncoder(transformer, [originals, *altered], 384), t.shape[1], few_K)
twin, labels = twin_of(page), torch.tensor(paper_initial).long()
switch_off_dropout(page, twin)

place_mixture(page, t, labels)
twin.vae.prior.start_from(twin.vae.encode(t), labels)
assert_close([page.log_pi, page.mu_c, page.log_var_c], list(twin.vae.prior.parameters()), atol=1e-4, rtol=0)

rows, near_t, near_b = torch.arange(24).split(8)
package = CoTraining(twin, sparse.csr_matrix(t), PRESETS["paper"], seed)
package.pseudo_labels = labels.numpy()
package.tfidf_graph, package.encoder_graph = near_t[:, None].numpy(), near_b[:, None].numpy()
torch.manual_seed(seed)
terms = package.loss_terms(FineTunedFeatures(transformer, originals, altered), rows.numpy())
theirs = package.total_loss(terms)

torch.manual_seed(seed)
torch.rand(4, 8, 384)  # the package first draws a dropout mask, which this preset does not use
ours = objective_of(page, t, labels, rows, near_t, near_b)

our_gradient, their_gradient = gradients(page, twin, ours, theirs)
difference = (our_gradient - their_gradient).norm() / their_gradient.norm()
assert_close(ours, theirs)
assert difference < 1e-4
say(
    f"The objective is {ours:.4f} by the code above and {theirs:.4f} by the package. Over "
    f"{len(our_gradient):,} weights, the two gradients differ by {difference:.0e} of their length."
)

# %% [markdown]
# [Chapter 6](06_cotc_benchmarks.ipynb#fine-tuning) reports a whole run of that preset, fine-tuning included, and the
# [appendix](15_cotc_settings.ipynb#the-paper-preset) lists what we had to choose where the paper is silent.
#
# ## Our initialisation
#
# Co-training is a form of *self-training*: the model learns from its own predictions. Self-training can move single texts to a
# better cluster, but it rarely splits a cluster that holds two classes (exercise 3). So the final score depends heavily on the
# initial partition. The paper's initialisation needs 50 epochs of pre-training, ignores the embeddings, and is chosen with
# knowledge of the class sizes, which a user does not have. This section builds our replacement, which is not in the paper. We
# state it first, and then explain each step and its terms.
#
# > **Algorithm: our initialisation**
# >
# > 1. **Smooth.** Describe each text by its embedding and its words together. Replace each description by a weighted mean of
# >    itself and the descriptions of the text's neighbours, and do so three times.
# > 2. **Partition** the smoothed vectors by Ward's method, which merges clusters from the bottom up, followed by K-Means.
# > 3. **Measure** how uneven the sizes of those clusters are.
# > 4. If they are uneven, **return** a partition by gap linkage. Otherwise, return the consensus of three partitions.
#
# ### Smoothing
#
# We first *centre* the embeddings: we subtract their mean, which all texts share, and scale each to unit length. Think of what is
# left as the text's topic plus noise, where the noise is everything peculiar to that text. If $n$ texts share a topic and their
# noise is independent, their mean is the same topic plus noise with $1 / n$ of the variance. We do not know which texts share a
# topic, but a text's nearest neighbours mostly have the same topic as it does ([chapter 1](01_short_texts.ipynb)).
#
# We find 15 neighbours of each text, by the cosine of the embeddings plus half the cosine of the TF-IDF vectors. A near neighbour
# is likelier to share the topic than a far one. So let $R_{ij} = 1 / r$ if text $j$ is the $r$-th neighbour of text $i$, and 0 if
# it is not a neighbour. (This $R$ is not the reconstruction loss.) The weights $A = R + R^\top + I$ count each link in both
# directions, and include the text itself. One round of smoothing replaces the vector $v_i$ of every text by
#
# $$
# v_i \leftarrow \frac{\sum_j A_{ij} v_j}{\left\lVert \sum_j A_{ij} v_j \right\rVert}.
# $$
#
# Before the first round, $v_i$ is the concatenation of three descriptions of the text, each centred and of unit length.
#
# | Description | How it is computed |
# |---|---|
# | Embedding | The frozen encoder reads the text |
# | Words | The TF-IDF vector is reduced to 128 dimensions by a singular value decomposition |
# | Context | Each word is given the mean embedding of the texts that use it, and a text gets the TF-IDF-weighted sum over its words |

# %%
from sklearn.preprocessing import normalize

from shorttext_core.cotc.views import Views
from shorttext_core.graphs.smoothing import principal


def smoothed(views, n_rounds):
    graph, n = views.joint_graph, views.n_texts  # row i lists the neighbours of text i, nearest first
    rows, places = np.nonzero(graph >= 0)
    R = sparse.csr_matrix((1 / (places + 1), (rows, graph[rows, places])), (n, n))
    A = R + R.T + sparse.identity(n)
    v = normalize(np.hstack([views.embeddings, views.context, views.words]))
    v = principal(v, 160)  # keep the leading principal components, to save time
    for _ in range(n_rounds):
        v = np.float32(normalize(A @ v))
    return v


settings = PRESETS["fast"]
views = Views(texts, embeddings, settings, seed)  # views.themes holds the package's smoothed vectors
np.testing.assert_allclose(smoothed(views, 3), views.themes, atol=1e-4)

# %% [markdown]
# K-Means depends on the random centres from which it starts. We start it from *Ward's partition* instead, which needs no random
# numbers. Ward's method puts each text in a cluster of its own, and then repeatedly merges the two clusters whose merger adds
# least to the K-Means objective, the sum of squared distances from each text to its cluster's mean. The merges form a tree, which
# we can *cut* at any number of clusters. Merging clusters of $n_k$ and $n_l$ texts with means $\bar v_k$ and $\bar v_l$ adds
# (exercise 1)
#
# $$
# \frac{n_k n_l}{n_k + n_l} \left\lVert \bar v_k - \bar v_l \right\rVert^2 .
# $$
#
# To save memory on more than 3,500 texts, the merging begins from small groups of similar texts (`views.groups`). The function
# `settle` runs K-Means from a given partition, with the cosine as its measure of closeness. We try this on our sample, and on a
# second corpus of requests to an online shop's chatbot, which has a few large classes and many small ones.

# %%
from shorttext_core.graphs.partitions import MergeTree, gap_linkage, settle


def ward_k_means(vectors, views, k):
    return settle(vectors, MergeTree(vectors, views.groups, "ward").cut(k))


def accuracies(views, classes, n_rounds):
    v, k = smoothed(views, n_rounds), len(set(classes))
    found = {start: KMeans(k, n_init=1, random_state=start).fit_predict(v) for start in range(3)}
    found["ward"] = ward_k_means(v, views, k)
    return {start: 100 * clustering_accuracy(classes, labels) for start, labels in found.items()}


requests = load_corpus("hint3_curekart")
request_views = Views(requests.texts, embed_as_the_default(requests.texts), settings, seed)
cases = [(corpus.name, views, classes), (requests.name, request_views, requests.labels)]
by_rounds = {
    name: pd.DataFrame({n_rounds: accuracies(own, true, n_rounds) for n_rounds in (0, 1, 3, 8)}).T
    for name, own, true in cases
}

# %% tags=["hide-input"]
cotc_plots.plot_smoothing(by_rounds)
show_figure(
    "The accuracy of K-Means after each number of rounds of smoothing. Each grey dot is a run from random centres.",
    "For each corpus, accuracy against rounds of smoothing: a line for K-Means from Ward's partition, and three dots "
    "at each round for random centres.",
)
gains = {name: table["ward"][3] - table["ward"][0] for name, table in by_rounds.items()}
if is_default_run:
    assert by_rounds["stackoverflow"]["ward"].idxmax() <= 1
conclude(
    corpus,
    "From Ward's partition, three rounds of smoothing change the ACC by "
    + " and by ".join(f"{gain:+.1f} points on `{name}`" for name, gain in gains.items())
    + ".",
)

# %% [markdown]
# **On StackOverflow, three rounds of smoothing lower the accuracy.** A title's class is usually given away by one word, such as
# *oracle*, while many of its neighbours ask a similar question about another product. Averaging dilutes that word. We keep
# smoothing because it helps on average over the eighteen corpora of
# [chapter 6](06_cotc_benchmarks.ipynb#taking-the-initial-partition-apart), which removes each part of the initialisation
# in turn. The best number of rounds differs between corpora, and the package's three is a compromise.
#
# ### Clusters of uneven size
#
# The factor $n_k n_l / (n_k + n_l)$ makes it expensive to merge large clusters. So Ward's method, like K-Means, would
# rather cut a large class into pieces than give a small class a cluster of its own. That does no harm on a benchmark whose
# classes were sampled to be equal. In a real inbox, though, one complaint may fill a third of the messages while
# twenty others share the rest.
#
# Dropping the factor gives a rule much like *average linkage*, which merges the two clusters whose texts are closest on average.
# That rule has the opposite fault: it wastes clusters on single outliers. We want something in between. Let $d$ be the cosine
# distance (one minus the cosine) between two clusters' means. We found that clusters closer than about 0.2 are usually parts of
# one class, and clusters further apart than about 0.5 are usually different classes. Outside that range the exact distance tells
# us little more, so we let the sizes decide, as Ward does. Inside it, the distance should decide. With $\operatorname{clip}$
# limiting $d$ to that range, we define the cost of a merge as
#
# $$
# \frac{n_k n_l}{n_k + n_l} \; d \; \exp\big(30 \operatorname{clip}(d,\, 0.2,\, 0.5)\big).
# $$
#
# Inside the range, adding 0.1 to the distance multiplies the exponential by about twenty. We call this rule *gap linkage*, and
# apply it to the 200 small clusters that we get by cutting Ward's tree early. A final K-Means then adds $0.02 \log n_k$ to a
# text's cosine with the centre of cluster $k$, which favours large clusters, as a mixture with unequal weights would.

# %%
linkage = gap_linkage(0.2, 0.5, 30)
d, ones = np.array([0.1, 0.3, 0.4, 0.9]), np.ones(4)
by_formula = d * np.exp(30 * np.clip(d, 0.2, 0.5))
np.testing.assert_allclose(linkage(1 - d, 1.0, ones, ones), by_formula / np.exp(30 * 0.2), rtol=1e-6)

axes = plt.subplots(1, 2, figsize=(8, 3.4), sharey=True)[1]
for axis, (name, own, true) in zip(axes, cases, strict=True):
    k, tree = len(set(true)), MergeTree(own.themes, own.groups, "ward")
    by_ward = settle(own.themes, tree.cut(k))
    by_gap = settle(own.themes, MergeTree(own.themes, tree.cut(200), linkage).cut(k), size_pull=0.02)
    cotc_plots.plot_sizes(axis, name, true, by_ward, by_gap)
show_figure(
    "The sizes of the clusters and of the true classes, on a logarithmic scale. Where the classes are uneven (right), "
    "Ward's largest cluster is far smaller than the largest class, and that of gap linkage comes closer.",
    "Two panels of cluster sizes in falling order on a log scale, each with a curve for Ward, gap "
    "linkage and the true classes.",
)

# %% [markdown]
# ### Even or uneven?
#
# Neither Ward's method nor gap linkage suits every corpus, and we have no labels with which to choose. But K-Means favours even
# sizes, so if its clusters come out uneven, the classes very likely are uneven too. To measure this, we divide the standard
# deviation of the clusters' sizes by their mean, $N / K$. We also divide by $\log K$, because equal classes are cut less evenly
# when there are many of them:
#
# $$
# \text{unevenness} = \frac{\operatorname{sd}(n_1, \dots, n_K)}{(N / K) \log K}.
# $$
#
# The package uses gap linkage if this exceeds 0.125. The figure shows where the corpora of chapter 6 fall.

# %%
from shorttext_core.cotc.start import choose_start, unevenness

sizes = np.bincount(by_ward)
assert np.isclose(unevenness(by_ward), sizes.std() / sizes.mean() / np.log(len(sizes)))

# %% tags=["hide-input"]
from shorttext_book.chapters.records import Records

recorded = pd.concat([Records().load(name) for name in ("benchmark", "field")], ignore_index=True)
cotc_plots.plot_unevenness(recorded.query("method == 'cotc'"), settings.uneven_above)
show_figure(
    "The unevenness of each corpus, with a dot for each recorded run. The runs to the right of the line use gap linkage.",
    "A dot plot of unevenness for eighteen corpora, with a dashed threshold at 0.125.",
)

# %% [markdown]
# **This threshold is the main weakness of our initialisation.** A single number chooses between two quite different
# partitions, and several corpora lie close to the line. On such a corpus, another seed, another CPU or a slight change in
# the embeddings can tip the choice, and the accuracy then moves by many points. Banking77 is an example, and
# [chapter 6](06_cotc_benchmarks.ipynb#even-or-uneven) has the measurements. We also set the threshold and the three
# constants of gap linkage with these corpora in view, so they may suit yours less well.
#
# A fitted model reports the unevenness in `choices_`. If you know whether your classes are similar in size, bypass the
# threshold with `settings={"cluster_sizes": "even"}` or `"uneven"`.
#
# ### The consensus, for even sizes
#
# When the sizes are even, two risks remain. K-Means may stop at a poor optimum, and the context description may merge similar
# classes because they share words. So we make two more partitions, from smoothed vectors that leave out the context
# (`views.details`). For one of them we first shrink the strongest principal components, so that the weaker ones count for more
# (`flat`). Each text then has three *votes*, which are its clusters in the three partitions. We write the votes as one-hot
# vectors, append `flat` to break ties, and cluster the result. This gives a *consensus* that keeps what the partitions agree on.
# We compute it for the texts on which we ran the paper's algorithm.

# %%
few_views = Views(few_texts, embeddings[few], replace(settings, cluster_sizes="even"), seed)
size = int(np.clip(2 * few_K, 32, 128))
flat = principal(few_views.details, 2 * few_K, flatten=True)
versions = principal(few_views.themes, size), flat, principal(few_views.details, size)
votes = normalize(np.hstack([np.eye(few_K, dtype="f")[ward_k_means(v, few_views, few_K)] for v in versions]))
with_ties_broken = normalize(np.hstack([votes, 0.5 * flat]))
our_initial = settle(flat, ward_k_means(with_ties_broken, few_views, few_K))

assert clustering_accuracy(choose_start(few_views, few_K).labels, our_initial) > 0.99

# %% [markdown]
# ## One text through both
#
# The function `initialise` accepts any partition. So we can co-train the same pre-trained networks again, with the same
# code, and change nothing but the initialisation.

# %%
torch.manual_seed(seed)
initialise(pretrained, t, torch.tensor(our_initial).long())
our_final = co_train(pretrained, t, epsilon2=0.1)

# %% [markdown]
# To see what each stage does, we follow a text that the paper's initial partition misplaces and the other three partitions get
# right. For each stage, the table describes the text's ten nearest neighbours and names its cluster after the matching class.

# %% tags=["hide-input"]
from shorttext_book.chapters.one_text import Stage, follow, matched_classes

stages = {
    "TF-IDF vector": Stage(sparse.csr_matrix(t)),
    "Embedding": Stage(embeddings[few]),
    "Paper's initialisation": Stage(vae_means, paper_initial),
    "Paper's, co-trained": Stage(read(nets, t)[0].numpy(), paper_final),
    "Our initialisation": Stage(few_views.themes, our_initial),
    "Ours, co-trained": Stage(read(pretrained, t)[0].numpy(), our_final),
}
partitions = paper_initial, paper_final, our_initial, our_final
is_right = [matched_classes(one, few_classes) == few_classes for one in partitions]
text = int(np.argmax(~is_right[0] & np.all(is_right[1:], axis=0)))
known_words = ", ".join(f"`{vocabulary.words[word]}`" for word in t[text].nonzero().flatten())
say(
    f"The text is `{few_texts[text].replace('`', '')}`, of the class `{corpus.label_names[few_classes[text]]}`. "
    f"The paper's initialisation sees only its words in the vocabulary: {known_words}."
)
follow(text, stages, few_texts, few_classes, corpus.label_names)

# %% [markdown]
# The first two rows are the two views before any learning. Then K-Means on the VAE's means puts the text in the wrong cluster.
# That can happen even when its neighbours are right, because K-Means compares a text only with the clusters' centres. Co-training
# asks a text to agree with its neighbours, and so moves it. Our initialisation averages the text with its neighbours before it
# clusters. We picked this text to show a correction, so we also score all the texts. Co-training closes most of the gap between
# the two initialisations, and which one ends ahead can change with the sample.

# %% tags=["hide-input"]
lead = 100 * (is_right[3].mean() - is_right[1].mean())
conclude(
    corpus,
    f"Co-training takes the ACC from {is_right[0].mean():.1%} to {is_right[1].mean():.1%} with the paper's initialisation, "
    f"and from {is_right[2].mean():.1%} to {is_right[3].mean():.1%} with ours. **In this run ours ends {abs(lead):.1f} points "
    f"{'ahead' if lead > 0 else 'behind'}.** That is one seed on one small sample. The "
    "[appendix](15_cotc_settings.ipynb#how-the-default-departs-from-the-paper) compares the two on three other corpora.",
)

# %% [markdown]
# ## The package's default
#
# A *preset* is a named group of settings. The default one, `fast`, is our variant of the method for a laptop. It starts from our
# initialisation and minimises the paper's objective, with a frozen encoder, smaller networks and a few epochs. It also chooses
# $\epsilon_2$ from the texts, and relies on the TF-IDF module's neighbours only as far as they agree with the clusters. The
# preset `full` does the same and then fine-tunes the encoder. The appendix describes [these
# choices](15_cotc_settings.ipynb#what-the-default-chooses-from-the-texts), measures [each departure from the
# paper](15_cotc_settings.ipynb#how-the-default-departs-from-the-paper), and explains how the package [chooses the number of
# clusters](15_cotc_settings.ipynb#choosing-the-number-of-clusters) when it is not given one. Here we fit the default to our whole
# sample.

# %%
from shorttext_core import COTC

model = COTC(
    K, preset=preset, encoder=encoder, settings={"objective": objective}, verbose=False, random_state=seed
)
model.fit(texts)
say(
    f"On {N:,} texts of `{corpus.name}` with $K$ = {K}, ACC is "
    f"{clustering_accuracy(classes, model.labels_):.1%} and NMI is {nmi(classes, model.labels_):.1%}. "
    "The model made these choices:"
)
choices = pd.json_normalize(model.choices_).iloc[0]
choices.map(lambda value: f"{value:.3g}" if isinstance(value, float) else value).to_frame("value")

# %% [markdown]
# ### Watching it train
#
# The model records the mean of each loss in each epoch. The losses add up as in equation 22, with $\lambda_1 = 0.1$.

# %%
history = model.history_.set_index("epoch")
losses = history.iloc[1:].drop(columns=["stage", "labels", "changed", "loss"])

tfidf_side = losses["elbo"] + losses.get("alignment", 0)  # the unified objective has no alignment term
total = losses["contrastive"] + losses["cross_entropy"] + losses["consistency"] + 0.1 * tfidf_side
np.testing.assert_allclose(total, history["loss"].iloc[1:], rtol=1e-4)

cotc_plots.plot_losses(losses)
show_figure(
    "The mean of each loss over each epoch. Each panel has its own scale.",
    "One small line chart for each term of the objective, against the epoch.",
)

# %% [markdown]
# The contrastive loss (Chen et al., 2020) cannot come near zero, because a batch holds many texts of each topic and they count as
# negatives. A loss may also rise after a refresh, since its targets have moved. Falling losses show that the modules are coming
# to agree, but two modules can agree on a mistake. To detect such a mistake, we need the true classes.

# %% tags=["hide-input"]
changed = history["changed"].iloc[1:].tolist()
scores = cotc_plots.plot_progress(history["labels"].tolist(), changed, classes, PRESETS[preset].tolerance)
show_figure(
    "The scores against the true classes (left), and the share of texts that changed cluster in each epoch (right).",
    "Left, ACC and NMI by epoch. Right, the share of texts that changed cluster, with a dashed line "
    "at the stopping rule.",
)
gain = scores.iloc[-1] - scores.iloc[0]
conclude(
    corpus,
    f"From the initial partition to epoch {len(scores) - 1}, ACC moved by {gain['ACC']:+.1f} points and NMI by {gain['NMI']:+.1f}. "
    "That is one seed on one sample, and [chapter 6](06_cotc_benchmarks.ipynb) repeats the measurement on many corpora.",
)

# %% [markdown]
# The model never sees the left panel, and we must not keep the epoch with the best ACC, because that would use the true classes.
# Training stops when the curve on the right falls below the dashed line, or when it reaches its limit on epochs.
#
# ### Keywords
#
# As in chapter 4, the decoder's matrix $E$ has a row for each word, and $\mu_c$ is the mean of a mixture component. The vector
# $E \mu_c$ says how much cluster $c$ raises the logit of each word, and its largest entries are the paper's keywords.

# %%
vae, words = model._network.vae, np.array(model._vocabulary.words)  # private, and opened here to teach
E, mu = vae.decoder.weight.detach().cpu().numpy(), vae.prior.means.detach().cpu().numpy()
relevance = mu @ E.T
np.testing.assert_allclose(relevance, vae.word_relevance().detach().cpu(), atol=1e-3)

raw = dict(zip(model._clusters.id_of_component, words[np.argsort(-relevance)[:, :5]], strict=True))
summary = model.summary().set_index("cluster").head(10)
commonest = [np.bincount(classes[model.labels_ == k]).argmax() for k in summary.index]
pd.DataFrame(
    {
        "texts": summary["size"],
        "commonest class": [corpus.label_names[each] for each in commonest],
        "largest entries of E·μ": [", ".join(raw[k]) for k in summary.index],
        "model.keywords(5)": [", ".join(found[:5]) for found in summary["keywords"]],
    }
)

# %% [markdown]
# These are the ten largest clusters. The paper's ranking can list a word that no text of the cluster contains, or two forms of
# one word. The model's `keywords` method therefore scores a word by multiplying how often the cluster uses it by how strongly the
# cluster prefers it. The preference is the log ratio of the word's probability in the cluster to that in the corpus, averaged
# between the decoder's estimate and the observed counts. The method then drops repeated forms, and shows a phrase in place of a
# word that mostly occurs in that phrase.
#
# ### The map, before and after
#
# We draw t-SNE maps (chapter 1) of the embeddings $b_i$ on the left, and of the learned representations $h^b_i$ on the right.

# %% tags=["hide-input"]
cotc_plots.plot_maps({"Before": embeddings, "After": model.transform(texts)}, classes, 2000, seed)
show_figure(
    f"The same {min(N, 2000):,} texts before and after training, coloured by true class.",
    "Two t-SNE maps side by side: the encoder's embeddings, and the learned representations.",
)

# %% [markdown]
# Training draws each cluster together whether it is right or wrong, so tidy islands prove nothing. Look instead for
# stray colours *inside* the islands, and at the percentage in each title, which does not depend on t-SNE.
#
# ### How sure is it?
#
# A softmax only compares the clusters with each other, so it can be sure about a text that fits none of them. When a text
# lies unusually far from its cluster's centroid, the package therefore mixes its probabilities with the uniform
# distribution. That leaves the ranking of the clusters unchanged, but lowers the largest probability, which we call the
# *confidence*.

# %% tags=["hide-input"]
cotc_plots.plot_confidence(model.confidence_, matched_classes(model.labels_, classes) == classes)
show_figure(
    "The accuracy among the most confident texts, against the share of texts that is kept.",
    "A curve of accuracy against the share of texts kept, most confident first.",
)

# %% [markdown]
# The right end of the curve is the overall ACC. The more the curve rises towards the left, the more you gain by leaving
# the least confident texts for a person to read.
#
# ## Summary
#
# - The paper's algorithm pre-trains a VAE, clusters its means, and then trains both modules on one objective, while it
#   refreshes their neighbours and the pseudo-labels.
# - Self-training corrects single texts but rarely whole clusters, so much depends on the initial partition.
# - Our initialisation needs no training. It smooths the embeddings and words over neighbours, and merges texts from the
#   bottom up. Smoothing helps on average, but it hurts on StackOverflow.
# - K-Means cuts large classes into pieces, so for uneven sizes we merge by gap linkage. One threshold decides whether the
#   sizes are uneven, and the accuracy on a corpus near that threshold can move by many points.
# - Training also yields a model that assigns new texts, a confidence for each text, and keywords for each cluster.
#
# ## Exercises
#
# **1.** Show that merging two clusters adds $\frac{n_k n_l}{n_k + n_l} \lVert \bar v_k - \bar v_l \rVert^2$ to the sum
# of squared distances from each text to its cluster's mean.
#
# <details><summary>Solution</summary>
#
# For any point $c$, $\sum_{i \in k} \lVert v_i - c \rVert^2 = \sum_{i \in k} \lVert v_i - \bar v_k \rVert^2 + n_k \lVert
# \bar v_k - c \rVert^2$, because the cross term sums to zero. Take for $c$ the merged mean, $(n_k \bar v_k + n_l \bar
# v_l) / n$ with $n = n_k + n_l$. Then $\bar v_k - c = (n_l / n)(\bar v_k - \bar v_l)$, and likewise for $l$. The addition
# is $(n_k n_l^2 + n_l n_k^2) / n^2 = n_k n_l / n$ times $\lVert \bar v_k - \bar v_l \rVert^2$.
#
# </details>
#
# **2.** What do the smoothed vectors tend to after very many rounds, if we take plain averages and the graph is
# connected?
#
# <details><summary>Solution</summary>
#
# A round multiplies by $A$ with its rows scaled to sum to 1: the transition matrix of a random walk on the graph. The walk can
# stay in place and can reach every text, so its powers tend to a matrix with equal rows. Every text then gets the same vector.
# Differences inside a well-linked group fade first, and those between groups fade much later, which is why a few rounds help.
#
# </details>
#
# **3.** Can co-training repair a bad initial partition? Join two initial clusters, halve a third at random, and train from there.
#
# <details><summary>Solution</summary>
#
# ```python
# bad = history["labels"].iloc[0].copy()
# bad[bad == 1] = 0
# bad[(bad == 2) & (np.random.default_rng(0).random(N) < 0.5)] = 1
# again = COTC(K, init=bad, random_state=seed).fit(texts)
# print(clustering_accuracy(classes, bad), clustering_accuracy(classes, again.labels_))
# ```
#
# Compare both accuracies with that of the fit above. No term of the objective rewards moving a whole group of texts at once, so
# expect the joined classes to stay joined.
#
# </details>
#
# ## History and further reading
#
# Co-training comes from Blum and Mitchell (1998), who let two classifiers of web pages label examples for each other.
# SCAN (Van Gansbeke et al., 2020) showed how much self-training gains from a good initialisation, which it finds by
# clustering each image together with its nearest neighbours. Ward's (1963) method of merging is far older. Clustering the
# votes of several partitions is known as a *cluster ensemble* (Strehl and Ghosh, 2002). Gap linkage is our own.
