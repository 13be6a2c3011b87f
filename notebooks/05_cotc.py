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
# We have the objective ([chapter 2](02_derivation.ipynb)), the pseudo-labels
# ([chapter 3](03_optimal_transport.ipynb)) and the TF-IDF module ([chapter 4](04_gmvae_bound.ipynb)). This chapter
# trains them together and watches what happens.
#
# It also closes a gap between the paper and practice. Li et al. (2024) fine-tune a transformer on a GPU, are told the
# number of clusters, and pick the initial clustering for each corpus. You have a laptop and a file. We will see how
# the package's default, the `fast` preset, makes those choices from the texts alone, and measure what each of its
# departures from the paper is worth.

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
n_texts = 6000  # a random sample of at most this many
preset = "fast"  # "full" and "paper" fine-tune the encoder, and want a GPU
objective = "unified"  # or "joint", or "alternating"
encoder = "auto"
seed = 0

# %% tags=["hide-cell"]
from shorttext_core.chapters.parameters import check_parameters, integer, one_of, string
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

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from shorttext_core.chapters.notices import conclude, load_corpus, say
from shorttext_core.chapters.style import BLUE, GREEN, GREY, ORANGE, use_style
from shorttext_core.metrics import clustering_accuracy, nmi

use_style()
pd.set_option("display.max_colwidth", None, "display.html.use_mathjax", False)
corpus = load_corpus(corpus_name)

# %% [markdown]
# ## One fit
#
# COTC counts copies of a text once and sets blanks aside. We do the same to a random sample, so that our rows line up
# with the model's. The true classes give us $K$; after that they serve only to score.

# %%
from shorttext_core import COTC
from shorttext_core._inputs import distinct_texts

distinct = distinct_texts(corpus.texts, warn=False)
sample = np.random.default_rng(seed).permutation(len(distinct.texts))[:n_texts]
texts, classes = [distinct.texts[i] for i in sample], corpus.labels[distinct.first_rows[sample]]
N, K = len(texts), len(set(classes))

model = COTC(
    K, preset=preset, encoder=encoder, settings={"objective": objective}, verbose=False, random_state=seed
)
model.fit(texts)
say(
    f"On $N$ = {N:,} texts of `{corpus.name}` with $K$ = {K}, ACC is "
    f"{clustering_accuracy(classes, model.labels_):.1%} and NMI is {nmi(classes, model.labels_):.1%}."
)

# %% [markdown]
# That call went through four stages. (With `preset="full"`, a fifth repeats the fourth with the encoder unfrozen.)
#
# | Stage | What is learned | From what |
# |---|---|---|
# | 1. Start | Nothing: an initial partition is computed | A graph of neighbours |
# | 2. Pre-train the VAE | Its encoder and decoder | The words and a fixed graph, with no clusters yet |
# | 3. Learn the start | The two heads and the mixture prior | The initial partition |
# | 4. Co-train | Everything | The full objective, with fresh graphs and pseudo-labels |
#
# Stage 4 is *self-training*: the model takes its own predictions for the truth. That improves a partition text by text,
# but cannot split a cluster that holds two classes. So the start decides most of the score, and we look at it first.
#
# ## The start
#
# ### Smoothing
#
# First *centre* the embeddings: subtract their mean, which all texts share, and scale each to unit length. Think of what
# is left as the text's topic plus noise, the noise being all that is peculiar to the text. If $n$ texts share a topic
# and their noise is independent, their mean is the same topic plus noise of $1 / n$ the variance. We do not know which
# texts share a topic, but a text's nearest neighbours are a good
# guess ([chapter 1](01_short_texts.ipynb)).
#
# Let $A_{ij} = 1$ if either of the texts $i$ and $j$ is among the other's $L$ neighbours, or if $i = j$. One round of
# smoothing is
#
# $$
# v_i \leftarrow \frac{\sum_j A_{ij} v_j}{\left\lVert \sum_j A_{ij} v_j \right\rVert},
# $$
#
# starting from the centred embeddings. We find neighbours with both views: the cosine of the embeddings plus half the
# cosine of the TF-IDF vectors.

# %%
from scipy import sparse
from sklearn.preprocessing import normalize

from shorttext_core.cotc.settings import Settings
from shorttext_core.cotc.views import Views
from shorttext_core.text.encoders import embed

embeddings = embed(texts, model.encoder_)
views = Views(texts, embeddings, Settings(), seed=seed)

graph = views.joint_graph  # row i lists the neighbours of text i
A = sparse.csr_matrix((np.ones(graph.size), (np.arange(N).repeat(graph.shape[1]), graph.ravel())), (N, N))
A = A.maximum(A.T) + sparse.identity(N)

rounds = [normalize(embeddings - embeddings.mean(axis=0))]
for _ in range(8):
    rounds.append(normalize(A @ rounds[-1]))

np.testing.assert_allclose(rounds[2], views.meaning, atol=1e-4)

# %%
from sklearn.cluster import KMeans

from shorttext_core.graphs import partitions

shown, from_random, from_ward = [0, 1, 2, 4, 8], [], []
for r in shown:
    vectors = np.float32(rounds[r])
    fits = [KMeans(K, n_init=1, random_state=s).fit_predict(vectors) for s in range(4)]
    from_random.append([100 * clustering_accuracy(classes, labels) for labels in fits])
    ward = partitions.MergeTree(vectors, views.groups, "ward").cut(K)  # explained below
    from_ward.append(100 * clustering_accuracy(classes, partitions.settle(vectors, ward)))

plt.scatter(np.repeat(shown, 4), from_random, color=GREY, label="from a random start")
plt.plot(shown, from_ward, marker="o", color=BLUE, label="from Ward's partition")
plt.gca().set(xlabel="Rounds of smoothing", ylabel="ACC of K-Means (%)", xticks=shown)
plt.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
plt.show()

# %% [markdown]
# The blue line rises where smoothing helps. Expect little rise on StackOverflow, where many of a title's neighbours
# have another tag. What
# smoothing is worth depends on the corpus; [chapter 6](06_cotc_benchmarks.ipynb) compares K-Means with and without it on
# ten. Each further round reaches more texts of other topics, so the package stops at two.
#
# Now look at the height of each column of grey dots: K-Means depends a good deal on its random
# start. The package therefore starts it from *Ward's partition*, which needs no seed: begin with each text alone, and
# keep merging the two clusters that add least to the K-Means objective. For clusters of $n_k$ and $n_l$ texts with
# means $\bar v_k$ and $\bar v_l$, the addition is
#
# $$
# \frac{n_k n_l}{n_k + n_l} \left\lVert \bar v_k - \bar v_l \right\rVert^2
# $$
#
# (exercise 1). To save memory on more than 3,500 texts, the merging begins from tight groups of a few texts
# (`views.groups`). `settle` then runs K-Means by cosine from that partition.
#
# Any one description of the texts has its quirks. So the package clusters several, writes down each text's cluster in
# each, and clusters those votes. This *consensus* keeps what the descriptions agree on. They are made from these, all
# smoothed, alone or side by side:
#
# | Description | What it is |
# |---|---|
# | Meaning | The embedding |
# | Context | Each word stands for the mean embedding of the texts that use it, and a text for the sum of its words |
# | Words | TF-IDF, reduced to its 128 main directions |
# | Links | The leading eigenvectors of the graph of neighbours by embedding |
#
# `views.everything` is the first three, side by side.
#
# ### Three questions that need no labels
#
# **Can the words be trusted?** TF-IDF drops small words and word order. A title loses little by that. A request loses
# a lot: "my card has not arrived" and "when will my card arrive?" ask different things in nearly the same keywords. So
# we measure *word coverage*, the share of all tokens that TF-IDF keeps. At one half or more, the consensus is
# of meaning and words. Below that, it is of meaning, context and links. The same test picks the *starting graph*, which
# training begins with: neighbours by both views in the first case, and by the embedding alone in the second.
#
# **Are the clusters of uneven size?** The factor $n_k n_l / (n_k + n_l)$ makes large clusters expensive, so Ward and
# K-Means cut a large class in pieces sooner than leave a tiny one alone. *Average linkage* drops the factor: it merges
# the two clusters whose texts are most alike on average. That suits classes of 1 to 400 texts, but on an even corpus it
# spends its clusters on outliers. The graph tells the two cases apart, because cutting through a real class severs many
# links between neighbours. A link between two random texts is severed with probability
# $1 - \sum_k (n_k / N)^2$, so we compare partitions by
#
# $$
# \text{cut} = \frac{\text{share of links that join two clusters}}{1 - \sum_k (n_k / N)^2}.
# $$

# %%
from shorttext_core.cotc.start import uneven_partition

graph = views.graph  # the starting graph


def cut(labels, graph):
    # One link for each cluster is added, so that a perfect partition does not score 0.
    severed = ((labels[graph] != labels[:, None]).sum() + labels.max() + 1) / (graph.size + 1)
    return severed / (1 - np.sum((np.bincount(labels) / len(labels)) ** 2))


candidates = {
    "Ward, then K-Means": partitions.settle(
        views.everything, partitions.MergeTree(views.everything, views.groups, "ward").cut(K)
    ),
    "Average linkage": uneven_partition(views, K),
}
for labels in candidates.values():
    assert np.isclose(cut(labels, graph), partitions.cut_share(labels, graph))

for name, labels in {**candidates, "True classes": classes}.items():
    sizes = np.sort(np.bincount(labels))[::-1]
    plt.plot(
        np.arange(1, (sizes > 0).sum() + 1),
        sizes[sizes > 0],
        marker=".",
        label=f"{name}: cut {cut(labels, graph):.2f}",
    )
plt.gca().set(xlabel="Cluster, from the largest", ylabel="Texts", yscale="log")
plt.gca().xaxis.get_major_locator().set_params(integer=True)
plt.legend()
plt.show()

# %% [markdown]
# Compare each curve with the true sizes: on an even corpus, linkage makes a few clusters too large and ends in a tail
# of tiny ones. Being free to do so, it nearly always cuts fewer links, often fewer than the true classes do. So the
# package takes it only when its cut is under 0.7 of the consensus's.
# The records of the benchmark show where each corpus falls on both questions.

# %% tags=["hide-input"]
from shorttext_core.chapters.records import Records
from shorttext_core.experiments.studies import STUDIES

recorded = Records().load("benchmark").query("method == 'cotc'")
evidence = pd.json_normalize(list(recorded["choices"])).set_index(recorded["corpus"].to_numpy())
evidence = evidence.groupby(level=0, sort=False)[
    ["evidence.word_coverage", "evidence.uneven_cut_ratio"]
].mean()

fig, axes = plt.subplots(1, 2, figsize=(7, 3.4), sharey=True)
questions = [
    ("Word coverage", 0.5, "encoder only", "both views"),
    ("Cut of linkage / cut of consensus", 0.7, "uneven", "even"),
]
for ax, column, (title, threshold, below, above) in zip(axes, evidence, questions, strict=True):
    ax.scatter(evidence[column], evidence.index, c=np.where(evidence[column] < threshold, ORANGE, BLUE))
    ax.axvline(threshold, color=GREY, linestyle="--")
    ax.text(threshold, 1.02, f"← {below}  ", ha="right", transform=ax.get_xaxis_transform())
    ax.text(threshold, 1.02, f"  {above} →", ha="left", transform=ax.get_xaxis_transform())
    ax.set(xlabel=title)
    ax.grid(axis="y", alpha=0.3)
axes[0].invert_yaxis()
plt.show()

# %% [markdown]
# Both thresholds were set with these corpora in view, so the gaps around them are no independent test. A corpus near a
# line could go either way, and `choices_` tells you where yours fell.
#
# **Does smoothing do harm?** A class smaller than a neighbourhood is averaged away. So linkage also runs on the raw
# embeddings, and wins if its *silhouette* is higher by 0.1. A text's silhouette is $(d' - d) / \max(d, d')$, where $d$
# is its mean cosine distance to its own cluster and $d'$ to the nearest other one. Its mean over texts is near 1 for
# clusters that stand far apart, and near 0 for clusters that overlap.
#
# ### Two more choices
#
# The transport's $\epsilon_2$ should guard against collapse without undoing the sizes that the start found. It is 0.001
# after a linkage start or where 0.01 would move more than 2% of the texts, and otherwise 0.01.
#
# The last choice is how much the encoder listens to the TF-IDF module. In the contrastive loss, each text's third view
# is a neighbour from that module's graph. Where words are a poor guide, such neighbours pull the clusters apart. So
# whenever training rebuilds that graph, we compare the cut of the current clusters on it and on the starting graph,
# and draw from the TF-IDF graph with probability
#
# $$
# \omega = \min\left(1, \frac{\text{cut on the starting graph}}{\text{cut on the TF-IDF graph}}\right)^2,
# $$
#
# and otherwise from the starting graph. At $\omega = 1$ the two modules are equal partners, as in the paper, so the model
# reports $\omega / 2$ as the weight of the TF-IDF view. Here is all that our fit chose:

# %%
choices = pd.json_normalize(model.choices_).iloc[0]
choices.map(lambda value: f"{value:.3g}" if isinstance(value, float) else value).to_frame("value")

# %% [markdown]
# ## Co-training
#
# Each step draws a batch and descends the objective of chapter 2. In its unified form that is
#
# $$
# \mathcal L = \mathcal L_{\text{Contr}} + \mathcal L_{\text{CE}} + \mathcal L_{\text{Consist}}
# + \lambda_1 \mathcal L'_{\text{ELBO}}.
# $$
#
# The pseudo-labels and both graphs need the whole corpus, so they are refreshed only now and then. The model changes
# fastest at the beginning, and the paper spreads the refreshes logarithmically. It gives no formula. With $M$ refreshes
# in $T$ steps, ours puts refresh $j = 0, \dots, M - 1$ at step $T (10^{j/M} - 1) / 9$.

# %%
from shorttext_core.cotc.loop import refresh_steps
from shorttext_core.cotc.settings import PRESETS

settings, T = PRESETS["fast"], 1000
schedules = []
for M in (settings.label_refreshes, settings.graph_refreshes):
    schedules.append([int(T * (10 ** (j / M) - 1) / 9) for j in range(M)])
    assert set(schedules[-1]) == refresh_steps(T, M)

fig, ax = plt.subplots(figsize=(7, 1.6))
ax.eventplot(schedules, colors=[BLUE, ORANGE], linelengths=0.7)
ax.set(yticks=[0, 1], yticklabels=["Pseudo-labels", "Both graphs"], xlabel="Step, of 1,000", xlim=(-10, T))
plt.show()

# %% [markdown]
# Between two ticks the targets stand still, and the networks catch up with them. The model keeps the mean of each loss
# over each epoch. They add up as the equation says, with $\lambda_1 = 0.1$:

# %%
history = model.history_.set_index("epoch")
losses = history.iloc[1:].drop(columns=["stage", "labels", "changed", "loss"])

tfidf_side = losses["elbo"] + losses.get("alignment", 0)  # the unified objective has no alignment term
total = losses["contrastive"] + losses["cross_entropy"] + losses["consistency"] + 0.1 * tfidf_side
np.testing.assert_allclose(total, history["loss"].iloc[1:], rtol=1e-4)

fig, axes = plt.subplots(1, losses.shape[1], figsize=(8, 2.4))
for ax, name in zip(axes, losses, strict=True):
    ax.plot(losses[name], marker=".")
    ax.set(title="negative ELBO" if name == "elbo" else name.replace("_", " "), xlabel="Epoch")
    ax.xaxis.get_major_locator().set_params(integer=True)
axes[0].set_ylabel("Loss")
plt.show()

# %% [markdown]
# Mind the scales. The contrastive loss (Chen et al., 2020) cannot come near zero: a batch holds many texts of each topic, and they count as
# negatives. A loss may also jump at a refresh, since its targets have moved. Falling losses show that the modules are
# coming to agree, but two modules can agree on a mistake. For that we need the true classes.

# %%
scores = pd.DataFrame(
    {
        "ACC": [100 * clustering_accuracy(classes, labels) for labels in history["labels"]],
        "NMI": [100 * nmi(classes, labels) for labels in history["labels"]],
    }
)
fig, (left, right) = plt.subplots(1, 2, figsize=(8, 3))
scores.plot(ax=left, marker=".", color=[BLUE, GREEN], xlabel="Epoch (0 is the start)", ylabel="Score (%)")
right.plot(100 * history["changed"], marker=".", color=ORANGE)
right.axhline(100 * PRESETS[preset].tolerance, color=GREY, linestyle="--", label="stopping rule")
right.set(xlabel="Epoch", ylabel="Texts that changed cluster (%)", ylim=(0, None))
right.legend()
plt.show()

gain = scores.iloc[-1] - scores.iloc[0]
conclude(
    corpus,
    f"From the start to epoch {len(scores) - 1}, ACC moved by {gain['ACC']:+.1f} points and NMI by {gain['NMI']:+.1f}. "
    "That is one seed on one sample; [chapter 6](06_cotc_benchmarks.ipynb) has five seeds on ten corpora.",
)

# %% [markdown]
# The model never sees the left panel. It stops on the right one, when few texts still change cluster, or at its limit
# on epochs. To keep the epoch with the best ACC would be to use the labels.
#
# ## Keywords
#
# The VAE's decoder gives the words the probabilities $\operatorname{softmax}(E h + a)$, where $E$ has a row for each
# word and the bias $a$ holds how common the word is. Put the centre $\mu_k$ of a mixture component in place of $h$.
# Then $E \mu_k$ says how much cluster $k$ raises the logit of each word, and its largest entries are the paper's
# keywords.

# %%
vae, words = model._network.vae, np.array(model._vocabulary.words)  # private parts, opened to teach
E, mu = vae.decoder.weight.detach().cpu().numpy(), vae.prior.means.detach().cpu().numpy()
relevance = mu @ E.T
np.testing.assert_allclose(relevance, vae.word_relevance().detach().cpu(), atol=1e-3)

raw = dict(zip(model._clusters.id_of_component, words[np.argsort(-relevance)[:, :5]], strict=True))
summary = model.summary().set_index("cluster").head(10)
pd.DataFrame(
    {
        "texts": summary["size"],
        "commonest class": [
            corpus.label_names[np.bincount(classes[model.labels_ == k]).argmax()] for k in summary.index
        ],
        "largest entries of E·μ": [", ".join(raw[k]) for k in summary.index],
        "model.keywords(5)": [", ".join(found[:5]) for found in summary["keywords"]],
    }
)

# %% [markdown]
# These are the ten largest clusters. The raw ranking can list a word that no text of the cluster holds, or one word in
# two forms. `keywords` multiplies how often the cluster uses a word by how strongly it prefers it, taking the mean of
# the decoder's log ratio and the observed one. It then drops repeats, and shows a word as a phrase where that is how it
# is mostly used.
#
# ## The map, before and after
#
# t-SNE lays out a sample so that neighbours stay together. On the left it gets the encoder's embeddings $b_i$, and on
# the right the learned representations $h^b_i$. The colours are the true classes in both.

# %%
from shorttext_core.chapters.plots import plot_map
from shorttext_core.graphs.neighbours import nearest_neighbours
from shorttext_core.report.maps import project

spaces = {"Before": embeddings, "After": model.transform(texts)}
fig, axes = plt.subplots(1, 2, figsize=(8, 4))
for ax, (title, vectors) in zip(axes, spaces.items(), strict=True):
    precision = (classes[nearest_neighbours(vectors, 10)[0]] == classes[:, None]).mean()
    plot_map(
        project(vectors[:2000], seed),
        classes[:2000],
        ax,
        f"{title}: {precision:.0%} of neighbours share a class",
    )
plt.show()

# %% [markdown]
# Training draws each cluster together, whether it is right or wrong, so tidy islands prove nothing. Look for stray
# colours *inside* the islands, and at the figure in each title, which does not depend on t-SNE.
#
# ## How sure is it?
#
# A softmax only compares clusters, so it can be sure of a text that fits none. The package mixes the probabilities with
# the uniform distribution for a text that lies unusually far from its cluster's centroid. The order of the clusters
# stays the same, and the largest probability, the *confidence*, falls.

# %%
from scipy.optimize import linear_sum_assignment

table = pd.crosstab(model.labels_, classes)
matched_rows, matched_columns = linear_sum_assignment(table, maximize=True)
class_of = dict(zip(table.index[matched_rows], table.columns[matched_columns], strict=True))
is_right = np.array([class_of.get(k) for k in model.labels_]) == classes

surest_first, kept = np.argsort(-model.confidence_), np.arange(1, N + 1)
plt.plot(100 * kept[N // 20 :] / N, (100 * is_right[surest_first].cumsum() / kept)[N // 20 :])
plt.gca().set(xlabel="Texts kept, most confident first (%)", ylabel="ACC among them (%)")
plt.show()

# %% [markdown]
# The right end is the overall ACC. The more the curve rises to the left, the more you gain by leaving the least
# confident texts to a person.
#
# ## Choosing the number of clusters
#
# With `n_clusters="auto"` the package stops Ward's merging at many values of $K$ and takes the silhouette $S(K)$ of each
# partition, on the raw embeddings. The largest $S$ is a poor guide. News holds many knots of near-copies, so there $S$ keeps rising
# long after the topics are found. We look for a $K$ that stands out from the scales around it:
#
# $$
# \text{criterion}(K) = S(K) - \tfrac12 \left[ S(K / 3) + S(3K) \right].
# $$
#
# A trend that is straight in $\log K$ cancels, and a peak or a shoulder remains. (Below $K = 6$, $S(2)$ stands in for
# $S(K / 3)$.) Each partition gets a few steps of K-Means, on a sample of at most 6,000 texts, and $K$ goes up to $2 \sqrt N$.

# %%
from shorttext_core.cotc.choose_k import choose_n_clusters

chosen, curve = choose_n_clusters(views, verbose=False)
ks, S = curve["n_clusters"].to_numpy(), curve["silhouette"].to_numpy()
coarser, finer = (np.interp(np.log(ks * ratio), np.log(ks), S) for ratio in (1 / 3, 3))
inside = 3 * ks <= ks.max()  # past this, the package uses finer cuts than it reports
np.testing.assert_allclose((S - (coarser + finer) / 2)[inside], curve["score"][inside], atol=1e-6)

plt.plot(ks, S, marker=".", color=GREEN, label="silhouette")
plt.plot(ks, curve["score"], marker=".", color=BLUE, label="criterion")
plt.axvline(chosen, color=ORANGE, linestyle="--", label=f"chosen: {chosen}")
plt.axvline(K, color=GREY, linestyle=":", label=f"true: {K}")
plt.gca().set(xscale="log", xlabel="Number of clusters, K", ylabel="Score")
plt.gca().xaxis.set_major_formatter("{x:g}")
plt.legend()
plt.show()

# %% [markdown]
# Any other peak of the blue curve is another level of detail that the texts support. A fitted model keeps the curve as
# `k_criterion_`.
#
# ## How `fast` departs from the paper
#
# | The paper | `fast` | Why |
# |---|---|---|
# | distilbert-base-nli-stsb-mean-tokens | all-MiniLM-L6-v2 | Newer and smaller; the two were not compared |
# | Fine-tunes the encoder | Freezes it and trains a small adapter, one layer that feeds both heads | Texts are encoded once, not four times an epoch |
# | Two views by word substitution | Dropout on the embedding | New words would need new encodings |
# | K-Means or linkage on the VAE's means, picked for each corpus | The start above | The pick needs the true class sizes |
# | Gives no $\epsilon_2$; Zheng et al. (2023) pick one for each corpus | Chosen from the start | That pick needs the class sizes too |
# | The third view always comes from the TF-IDF graph | With probability $\omega$ | Words are not always a good guide |
# | Pre-trains the VAE on the raw TF-IDF graph | On the starting graph | Its neighbours are better |
# | Gumbel-Softmax | The exact sum over clusters | No bias, at the same cost |
# | Two hidden layers of 2,048 units in the VAE, deep heads | One shared layer of 256 on each side | Speed |
# | 50 epochs of pre-training, up to 25 of training, batches of 128 | 5 and up to 8, batches of 256, higher rates, fewer refreshes | Speed |
# | 32 tokens (the paper does not say; this is our `paper` preset) | 128 | Tickets are longer than tweets |
#
# To see what each is worth, we undo them one at a time, on three small corpora. (The paper's starts come with its long
# pre-training, which they need. $\epsilon_2 = 0.1$ is the value that
# Zheng et al. use for even corpora, and without dropout a frozen encoder's two views are the same.) The figure is read
# from the records of those runs. Each cell is one seed, less the mean of the default's five.

# %% tags=["hide-input"]
departures = Records().load("departures").query("label != 'COTC'")
default = recorded.groupby("corpus").agg(acc=("acc", "mean"), sd=("acc", "std"), cpu=("cpu_seconds", "mean"))
departures["change"] = 100 * (departures["acc"] - departures["corpus"].map(default["acc"]))
departures["cost"] = departures["cpu_seconds"] / departures["corpus"].map(default["cpu"])
change = departures.pivot_table("change", "label", "corpus", sort=False, dropna=False)

ax = plt.subplots(figsize=(7, 4.2))[1]
sns.heatmap(change, annot=True, fmt="+z.1f", cmap="RdBu", vmin=-10, vmax=10, linewidths=1, ax=ax)
ax.collections[0].colorbar.set_label("Change in ACC (points)")
ax.set(xlabel="Corpus", ylabel="")
plt.show()

cost, worst = departures.groupby("label")["cost"].mean(), change.mean(axis=1).nsmallest(3)
slow = cost[["The paper's networks", "The paper's schedule and rates"]]
say(
    f"Red means that undoing the departure costs accuracy. The default's own standard deviation over seeds is at most "
    f"{100 * default['sd'][change.columns].max():.1f} points here, so changes under about twice that may be noise. "
    "The largest mean losses come from "
    + "; ".join(f"*{name}* ({value:+.1f})" for name, value in worst.items())
    + ". "
    f"The paper's networks take {slow.iloc[0]:.1f} times the CPU time, and its schedule {slow.iloc[1]:.1f} times. "
    f"{len(departures)} of these {sum(run.label != 'COTC' for run in STUDIES['departures'])} runs are recorded."
)

# %% [markdown]
# It is the start and $\epsilon_2$ that matter. The other departures change little, and the paper's pre-training graph
# does no worse than ours. The
# encoder is missing from the figure, and **the worth of fine-tuning, and with it of the contextual views, is not
# measured here**; [chapter 6](06_cotc_benchmarks.ipynb) has those runs. To remake the
# figure, run `python -m shorttext_core.experiments run departures`.
#
# ### Every setting
#
# `preset="full"` runs `fast` and then fine-tunes. `preset="paper"` restores the left column of the table, except for
# the three arguments `encoder`, `init` and `epsilon2`; the paper's own start is `init="kmeans"` or `init="agglomerative"`.
# Any value below can be replaced, as in `COTC(settings={"n_neighbours": 5})`.

# %% tags=["hide-input"]
from dataclasses import asdict

meanings = {
    "max_tokens": "Tokens of a text that the encoder reads",
    "max_words": "Size of the VAE's vocabulary",
    "n_neighbours": "L; fewer in a corpus of under 400 texts",
    "augmenter": "Masked language model for the contextual views",
    "architecture": "small, or paper (its Tables 10 and 11)",
    "embedding_dropout": "Dropout that makes a view of an embedding",
    "objective": "unified, joint or alternating",
    "elbo_weight": "λ1",
    "alignment_weight": "λ2, in the joint and alternating objectives",
    "temperature": "τ, in the contrastive and graph losses",
    "gumbel_temperature": "None takes the exact sum",
    "epsilon1": "Weight of the transport's entropy",
    "vae_epochs": "Epochs of VAE pre-training",
    "vae_graph": "Its graph: both (the starting graph) or tfidf",
    "head_steps": "Steps in which the heads learn the start",
    "start_rate": "Their learning rate meanwhile",
    "frozen_epochs": "Most epochs with the encoder frozen",
    "fine_tune_epochs": "Most epochs of fine-tuning, after those",
    "min_steps_per_epoch": "A small corpus is repeated to fill them",
    "tolerance": "Stop when a smaller share changes cluster",
    "label_refreshes": "Refreshes of the pseudo-labels in a stage",
    "graph_refreshes": "Refreshes of both graphs in a stage",
    "batch_size": "Texts in a step",
    "encoder_rate": "Adam's rate for the encoder",
    "head_rate": "For the heads",
    "vae_rate": "For the VAE's networks",
    "mixture_rate": "For the mixture prior",
    "exchange_graphs": "Whether each module learns from the other's neighbours",
    "anchored": "Whether ω may be under 1",
    "sample_size": "A larger corpus is first fitted on a sample of this size",
    "whole_corpus_epochs": "Epochs on all texts after that",
}
values = {
    name: {k: str(v).rpartition("/")[2] for k, v in asdict(one).items()} for name, one in PRESETS.items()
}
assert meanings.keys() == values["fast"].keys()
pd.DataFrame({**values, "meaning": meanings})

# %% [markdown]
# ## Summary
#
# - Self-training mends texts, not clusters, so the initial partition decides most of the score.
# - Smoothing over neighbours, Ward's partition and a consensus give a strong start with no training.
# - Whether to trust the words, and whether the sizes are uneven, can be read from the texts. So can $K$, roughly.
# - Co-training then moves the texts near the borders. It also yields a model that assigns new texts, a confidence for
#   each, and keywords.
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
# A round multiplies by $A$ with its rows scaled to sum to 1: the transition matrix of a random walk on the graph. The
# walk can stay in place and can reach every text, so its powers tend to a matrix with equal rows. Every text then gets
# the same vector. Differences inside a well-linked group fade first, and differences between groups last, which is why
# a few rounds help.
#
# </details>
#
# **3.** Can co-training repair a bad start? Join two clusters of the start, cut a third in half at random, and train
# from there.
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
# Compare both figures with the fit above. No term of the objective rewards moving a whole cluster across the map, so
# expect the joined classes to stay joined.
#
# </details>
