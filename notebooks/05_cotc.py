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

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import conclude, load_corpus, say
from shorttext_book.chapters.style import BLUE, GREEN, GREY, ORANGE, use_style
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
# | 1. Initial partition | Nothing: it is computed | A graph of neighbours |
# | 2. Pre-train the VAE | Its encoder and decoder | The words and a fixed graph, with no clusters yet |
# | 3. Learn the partition | The two heads and the mixture prior | The initial partition |
# | 4. Co-train | Everything | The full objective, with fresh graphs and pseudo-labels |
#
# Stage 4 is *self-training*: the model takes its own predictions for the truth. That improves a partition text by text,
# but cannot split a cluster that holds two classes. So the initial partition decides most of the score, and
# we look at it first.
#
# ## The initial partition
#
# ### Smoothing
#
# First *centre* the embeddings: subtract their mean, which all texts share, and scale each to unit length. Think of what
# is left as the text's topic plus noise, the noise being all that is peculiar to the text. If $n$ texts share a topic
# and their noise is independent, their mean is the same topic plus noise of $1 / n$ the variance. We do not know which
# texts share a topic, but a text's nearest neighbours mostly
# do ([chapter 1](01_short_texts.ipynb)).
#
# We find 15 neighbours with both views: the cosine of the embeddings plus half the cosine of the TF-IDF vectors. A near
# neighbour is likelier to share the topic than a far one, so let $R_{ij} = 1 / r$ if text $j$ is the $r$-th neighbour of
# text $i$, and 0 if it is none. With $A = R + R^\top + I$, one round of smoothing is
#
# $$
# v_i \leftarrow \frac{\sum_j A_{ij} v_j}{\left\lVert \sum_j A_{ij} v_j \right\rVert}.
# $$
#
# What we smooth is three descriptions side by side, each centred and of unit length:
#
# | Description | What it is |
# |---|---|
# | Meaning | The embedding |
# | Context | Each word stands for the mean embedding of the texts that use it, and a text for the sum of its words |
# | Words | TF-IDF, reduced to its 128 main directions |

# %%
from scipy import sparse
from sklearn.preprocessing import normalize

from shorttext_core.cotc.settings import PRESETS
from shorttext_core.cotc.views import Views
from shorttext_core.graphs.smoothing import principal
from shorttext_core.text.encoders import embed

settings = PRESETS["fast"]
embeddings = embed(texts, model.encoder_, precision=model.encoder_precision_)
views = Views(texts, embeddings, settings, seed)

graph = views.joint_graph  # row i lists the neighbours of text i, nearest first
rows, places = np.nonzero(graph >= 0)
R = sparse.csr_matrix((1 / (places + 1), (rows, graph[rows, places])), (N, N))
A = R + R.T + sparse.identity(N)

together = normalize(np.hstack([views.embeddings, views.context, views.words]))
rounds = [principal(together, 160)]  # its main directions, to save time
for _ in range(8):
    rounds.append(np.float32(normalize(A @ rounds[-1])))

np.testing.assert_allclose(rounds[3], views.themes, atol=1e-4)

# %%
from sklearn.cluster import KMeans

from shorttext_core.graphs.partitions import MergeTree, gap_linkage, settle

shown, from_random, from_ward = [0, 1, 3, 8], [], []
for r in shown:
    fits = [KMeans(K, n_init=1, random_state=s).fit_predict(rounds[r]) for s in range(4)]
    from_random.append([100 * clustering_accuracy(classes, labels) for labels in fits])
    ward = MergeTree(rounds[r], views.groups, "ward").cut(K)  # explained below
    from_ward.append(100 * clustering_accuracy(classes, settle(rounds[r], ward)))

plt.scatter(np.repeat(shown, 4), from_random, color=GREY, label="from random centres")
plt.plot(shown, from_ward, marker="o", color=BLUE, label="from Ward's partition")
plt.gca().set(xlabel="Rounds of smoothing", ylabel="ACC of K-Means (%)", xticks=shown)
plt.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
show_figure(
    "K-Means on the smoothed vectors. The blue line rises where smoothing helps, and the grey dots "
    "show how much the random centres matter.",
    "Accuracy against rounds of smoothing: a line for K-Means from Ward's partition, and four dots a "
    "round for random centres.",
)

# %% [markdown]
# What smoothing is worth depends on the corpus. Expect little on StackOverflow, where many of a title's neighbours have
# another tag; [chapter 6](06_cotc_benchmarks.ipynb) leaves out this and each other part in turn, on eighteen corpora. Each further
# round reaches more texts of other topics, so the package stops at three.
#
# Now look at the height of each column of grey dots: K-Means depends a good deal on its random centres. The package
# therefore begins it from *Ward's partition*, which needs no seed: begin with each text alone, and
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
# ### Clusters of uneven size
#
# The factor $n_k n_l / (n_k + n_l)$ makes large clusters expensive, so Ward and K-Means cut a large class in pieces
# sooner than leave a small one alone. Most benchmarks do not mind, since their classes were sampled to be equal. Real
# files do: one complaint fills a third of the inbox, and twenty others share the rest.
#
# Dropping the factor gives *average linkage*, which has the opposite fault: it spends its clusters on outliers. We
# want something in between. Let $d$ be the cosine distance between two clusters' means. Under about 0.2, they are
# shades of one theme. Over about 0.5, they are plainly two. In both ranges distance has little more to say, and the
# merge that misplaces fewest texts is the best. It is in between that distance should decide. So the cost of a merge is
#
# $$
# \frac{n_k n_l}{n_k + n_l} \; d \; \exp\big(30 \operatorname{clip}(d,\, 0.2,\, 0.5)\big).
# $$
#
# Inside the range, 0.1 more distance weighs as much as twenty times the size. We call this *gap linkage*. It joins the
# pieces of a fine cut of Ward's tree, and a last K-Means adds $0.02 \log n_k$ to each cosine, as a mixture with unequal
# weights would. We try it on a corpus with few large classes and many small ones, as well as on ours.

# %%
from shorttext_core.cotc.start import unevenness

linkage = gap_linkage(0.2, 0.5, 30)
d, sizes = np.array([0.1, 0.3, 0.4, 0.9]), np.ones(4)
by_formula = d * np.exp(30 * np.clip(d, 0.2, 0.5))
np.testing.assert_allclose(linkage(1 - d, 1.0, sizes, sizes), by_formula / np.exp(30 * 0.2), rtol=1e-6)

requests = load_corpus("hint3_curekart")
request_views = Views(requests.texts, embed(requests.texts), settings, seed)

fig, axes = plt.subplots(1, 2, figsize=(8, 3.4), sharey=True)
cases = [(corpus.name, views, classes), (requests.name, request_views, requests.labels)]
for ax, (name, own, true) in zip(axes, cases, strict=True):
    k = len(set(true))
    tree = MergeTree(own.themes, own.groups, "ward")
    by_ward = settle(own.themes, tree.cut(k))
    by_gap = settle(own.themes, MergeTree(own.themes, tree.cut(200), linkage).cut(k), size_pull=0.02)
    for method, labels, colour in [
        ("Ward", by_ward, BLUE),
        ("Gap linkage", by_gap, ORANGE),
        ("", true, GREY),
    ]:
        sizes = np.sort(np.unique(labels, return_counts=True)[1])[::-1]
        label = f"{method}: ACC {clustering_accuracy(true, labels):.0%}" if method else "True classes"
        ax.plot(np.arange(1, len(sizes) + 1), sizes, marker=".", color=colour, label=label)
    ax.set(title=name, xlabel="Cluster, from the largest", yscale="log")
    ax.xaxis.get_major_locator().set_params(integer=True)
    ax.legend()
axes[0].set_ylabel("Texts")
show_figure(
    "The sizes of the clusters, beside those of the true classes. Ward's stay level even where the "
    "classes do not; gap linkage lets a large class stay whole.",
    "Two panels of cluster sizes in falling order on a log scale, each with a curve for Ward, gap "
    "linkage and the true classes.",
)

# %% [markdown]
# ### Even or uneven?
#
# Neither suits every corpus, and we have no labels to choose by. But K-Means *wants* even sizes. If even its clusters come out
# uneven, the classes very likely are. We take the standard deviation of their sizes over their mean, and divide by $\log K$,
# since equal classes too are cut less evenly when there are many:
#
# $$
# \text{unevenness} = \frac{\operatorname{sd}(n_1, \dots, n_K)}{(N / K) \log K}.
# $$
#
# Above 0.125 the package takes gap linkage. The records show where each corpus of chapter 6 falls.

# %%
sizes = np.bincount(by_ward)
assert np.isclose(unevenness(by_ward), sizes.std() / sizes.mean() / np.log(len(sizes)))

# %% tags=["hide-input"]
from shorttext_book.chapters.records import Records

recorded = pd.concat([Records().load(name) for name in ("benchmark", "field")]).query("method == 'cotc'")
found = recorded["choices"].str["evidence"].str["unevenness"]
order = list(found.groupby(recorded["corpus"].to_numpy()).mean().sort_values().index)

ax = plt.subplots(figsize=(7, 4.4))[1]
is_uneven = found > settings.uneven_above
ax.scatter(found, recorded["corpus"].map(order.index), c=np.where(is_uneven, ORANGE, BLUE), alpha=0.7)
ax.axvline(settings.uneven_above, color=GREY, linestyle="--")
for words, side in (("← even  ", "right"), ("  uneven →", "left")):
    ax.text(settings.uneven_above, 1.02, words, ha=side, transform=ax.get_xaxis_transform())
ax.set(xlabel="Unevenness", yticks=range(len(order)), yticklabels=order)
ax.grid(axis="y", alpha=0.3)
show_figure(
    "The unevenness of each corpus, with a dot for each seed. Those to the right of the line get gap "
    "linkage.",
    "A dot plot of unevenness for eighteen corpora, with a dashed threshold at 0.125.",
)

# %% [markdown]
# The threshold and the three numbers of gap linkage were set with these corpora in view, and several lie near the line.
# `choices_` tells you where yours fell. If you know that your classes are of like size, or that they are not, say so with
# `settings={"cluster_sizes": "even"}` or `"uneven"`. [Chapter 6](06_cotc_benchmarks.ipynb) measures what a wrong choice costs.
#
# For even clusters, the danger is a poor optimum of K-Means, and like classes that their shared words run together. So
# two more partitions are made without the context, one of them after shrinking the strongest directions. The package writes
# down each text's cluster in all three, and clusters those votes. This *consensus* keeps what they agree on;
# [chapter 4](04_gmvae_bound.ipynb) builds it in code.
#
# In those two, and in the *starting graph* that training begins with, the words count only as far as they can be trusted.
# TF-IDF drops small words and word order. A title loses little by that. A request loses
# a lot: "my card has not arrived" and "when will my card arrive?" ask different things in nearly the same keywords. So
# we measure *word coverage* $q$, the share of all tokens that TF-IDF keeps, and weigh the words by $\min(1, q / 0.55)^2$.
#
# ### Two more choices
#
# The transport's $\epsilon_2$ should guard against collapse without undoing the sizes that we found. It is 0.001
# for uneven clusters or where 0.01 would move more than 2% of the texts, and otherwise 0.01.
#
# The last choice is how much the encoder listens to the TF-IDF module. In the contrastive loss, each text's third
# augmentation is a neighbour from that module's graph. Where words are a poor guide, such neighbours pull the clusters
# apart. A link between two random texts joins two clusters with probability $1 - \sum_k (n_k / N)^2$, so we judge a graph by
#
# $$
# \text{cut} = \frac{\text{share of links that join two clusters}}{1 - \sum_k (n_k / N)^2}.
# $$
#
# Whenever training refreshes the TF-IDF graph, it draws from that graph with probability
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

T, schedules = 1000, []
for M in (settings.label_refreshes, settings.graph_refreshes):
    schedules.append([int(T * (10 ** (j / M) - 1) / 9) for j in range(M)])
    assert set(schedules[-1]) == refresh_steps(T, M)

fig, ax = plt.subplots(figsize=(7, 1.6))
ax.eventplot(schedules, colors=[BLUE, ORANGE], linelengths=0.7)
ax.set(yticks=[0, 1], yticklabels=["Pseudo-labels", "Both graphs"], xlabel="Step, of 1,000", xlim=(-10, T))
show_figure(
    "Refreshes crowd at the beginning, when the model changes fastest.",
    "Two rows of ticks along 1,000 steps: eight refreshes of the pseudo-labels and two of the graphs.",
)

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
show_figure(
    "The mean of each loss over each epoch, each on its own scale.",
    "One small line chart for each term of the objective, against the epoch.",
)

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
scores.plot(
    ax=left, marker=".", color=[BLUE, GREEN], xlabel="Epoch (0 is the initial partition)", ylabel="Score (%)"
)
right.plot(100 * history["changed"], marker=".", color=ORANGE)
right.axhline(100 * PRESETS[preset].tolerance, color=GREY, linestyle="--", label="stopping rule")
right.set(xlabel="Epoch", ylabel="Texts that changed cluster (%)", ylim=(0, None))
right.legend()
show_figure(
    "The scores by the true classes (left), and the share of texts that change cluster (right), which "
    "is all that the model can see.",
    "Left, ACC and NMI by epoch. Right, the share of texts that changed cluster, with a dashed line "
    "at the stopping rule.",
)

gain = scores.iloc[-1] - scores.iloc[0]
conclude(
    corpus,
    f"From the initial partition to epoch {len(scores) - 1}, ACC moved by {gain['ACC']:+.1f} points and NMI by {gain['NMI']:+.1f}. "
    "That is one seed on one sample; [chapter 6](06_cotc_benchmarks.ipynb) has eighteen corpora.",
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
vae, words = model._network.vae, np.array(model._vocabulary.words)  # private, and opened here to teach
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
from shorttext_book.chapters.plots import plot_map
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
show_figure(
    "The same texts before and after training, coloured by true class.",
    "Two t-SNE maps side by side: the encoder's embeddings, and the learned representations.",
)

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
show_figure(
    "Accuracy among the most confident texts.",
    "A curve of accuracy against the share of texts kept, most confident first.",
)

# %% [markdown]
# The right end is the overall ACC. The more the curve rises to the left, the more you gain by leaving the least
# confident texts to a person.
#
# ## Choosing the number of clusters
#
# With `n_clusters="auto"` the package stops Ward's merging at many values of $K$ and takes the silhouette $S(K)$ of each
# partition, on the raw embeddings. A text's silhouette is $(d' - d) / \max(d, d')$, where $d$ is its mean cosine distance to
# its own cluster and $d'$ to the nearest other one. The mean over texts is near 1 for clusters that stand far apart, and near 0
# for clusters that overlap. We work with the *separation* $G = S / (1 - S)$, which has no ceiling.
#
# The largest $G$ is a poor guide. News holds many knots of near-copies, so there it keeps rising
# long after the topics are found. We look for a $K$ that stands out from the scales around it, in units of the mean separation
# $\bar G$:
#
# $$
# \text{evidence}(K) = \frac{G(K) - \tfrac12 \left[ G(K / 3) + G(3K) \right]}{\bar G}.
# $$
#
# A trend that is straight in $\log K$ cancels, and a peak or a shoulder remains. But in a thousand real texts the curve is often
# flat, and its highest point is then an accident that moves when you drop a few rows. Two things steady it. A prior says that
# $K$ is usually near $0.45 \sqrt N$, and gives way as the corpus grows and its chance peaks flatten:
#
# $$
# \text{score}(K) = 3.3 \max\Big(1, \frac{N}{2000}\Big)^2 \text{evidence}(K) - \frac12 \Big( \frac{1}{1.3} \log \frac{K}{0.45 \sqrt N} \Big)^2 .
# $$
#
# And we take not the best $K$ but the mean of $\log K$, with weights in proportion to $\exp(\text{score})$. One sharp peak
# still gets all the weight. $K$ goes up to $2 \sqrt N$, and is at least 4 from about 800 texts on. The constants were set on the corpora of
# chapter 6.

# %%
from shorttext_core.cotc.choose_k import choose_n_clusters

chosen, curve = choose_n_clusters(views, verbose=False)
ks, S = curve["n_clusters"].to_numpy(), curve["silhouette"].to_numpy()
logs, G = np.log(ks), S / (1 - S)
coarser, finer = (np.interp(logs + step, logs, G) for step in (-np.log(3), np.log(3)))
evidence = (G - (coarser + finer) / 2) / max(np.average(G, weights=np.gradient(logs)), 0.03)
score = 3.3 * max(1, N / 2000) ** 2 * evidence - 0.5 * (np.log(ks / (0.45 * N**0.5)) / 1.3) ** 2

inside = (3 * ks.min() <= ks) & (3 * ks <= ks.max())  # outside, the package uses cuts that it does not report
np.testing.assert_allclose(score[inside], curve["score"][inside], rtol=0.02, atol=0.05)
assert chosen == round(np.exp(curve["weight"] @ logs))

fig, axes = plt.subplots(1, 2, figsize=(8, 3), sharex=True)
for ax, column, colour in zip(axes, ("silhouette", "score"), (GREEN, BLUE), strict=True):
    ax.plot(ks, curve[column], marker=".", color=colour)
    ax.axvline(chosen, color=ORANGE, linestyle="--", label=f"chosen: {chosen}")
    ax.axvline(K, color=GREY, linestyle=":", label=f"true: {K}")
    ax.set(xscale="log", xlabel="Number of clusters, K", ylabel=column.capitalize())
    ax.xaxis.set_major_formatter("{x:g}")
axes[1].legend()
show_figure(
    "The silhouette at each $K$ (left), and the score made of it and the prior (right).",
    "Two curves against the number of clusters on a log scale, with vertical lines at the chosen and "
    "the true number.",
)

# %% [markdown]
# Any other peak of the blue curve is another level of detail that the texts support. A fitted model keeps the curve as
# `k_criterion_`, and `hierarchy()` groups its clusters into a few broad themes.
#
# ## How `fast` departs from the paper
#
# | The paper | `fast` | Why |
# |---|---|---|
# | distilbert-base-nli-stsb-mean-tokens | all-MiniLM-L6-v2 | Smaller, and more accurate ([chapter 6](06_cotc_benchmarks.ipynb)) |
# | Fine-tunes the encoder | Freezes it and trains a small adapter, one layer that feeds both heads | Texts are encoded once, not four times an epoch |
# | Two augmentations by word substitution | Dropout on the embedding | New words would need new encodings |
# | K-Means or linkage on the VAE's means, picked for each corpus | The initial partition above | The pick needs the true class sizes |
# | Gives no $\epsilon_2$; Zheng et al. (2023) pick one for each corpus | Chosen from the initial partition | That pick needs the class sizes too |
# | The third augmentation always comes from the TF-IDF graph | With probability $\omega$ | Words are not always a good guide |
# | Pre-trains the VAE on the raw TF-IDF graph | On the starting graph | Its neighbours are better |
# | Gumbel-Softmax | The exact sum over clusters | No bias, at the same cost |
# | Two hidden layers of 2,048 units in the VAE, deep heads | One shared layer of 256 on each side | Speed |
# | 50 epochs of pre-training, up to 25 of training | 2 and up to 4, higher rates, fewer refreshes | Speed |
# | 32-bit arithmetic | The encoder in 8 bits, for 2,000 texts or more on an x86 CPU | Speed |
# | 32 tokens (the paper does not say; this is our `paper` preset) | 128 | Tickets are longer than tweets |
# | The heads read raw embeddings, and only the cluster head is pre-trained | Standardised embeddings, and both heads | So short a training leaves no time to learn a scale or a projection |
# | Word counts in TF-IDF | One plus their logarithm | A repeated word is weak evidence |
#
# To see what each is worth, we undo them one at a time, on small corpora. Where the publications choose for each corpus, as they do
# the initial partition and $\epsilon_2$, the figure shows the *best* of their choices on that corpus, which a user could not know.
# The paper's initial partitions come with its long pre-training, which they need. Without dropout, a frozen encoder's two
# augmentations are the same. Each cell is one seed, minus the default with the same seed.

# %% tags=["hide-input"]
departures = Records().load("departures")
default = departures.query("label == 'COTC'").set_index("corpus")
departures = departures.query("label != 'COTC'").copy()
departures["change"] = 100 * (departures["acc"] - departures["corpus"].map(default["acc"]))
departures["label"] = departures["label"].replace(
    {
        ".* on the VAE means": "The better of the paper's two partitions",
        "ε2 = .*": "The best of three fixed ε2",
    },
    regex=True,
)
change = departures.pivot_table("change", "label", "corpus", "max", sort=False, dropna=False)

ax = plt.subplots(figsize=(7, 4.2))[1]
sns.heatmap(change, annot=True, fmt="+z.1f", cmap="RdBu", vmin=-10, vmax=10, linewidths=1, ax=ax)
ax.collections[0].colorbar.set_label("Change in ACC (points)")
ax.set(xlabel="Corpus", ylabel="")
show_figure(
    "What each departure is worth. Red means that undoing it costs accuracy.",
    "A heat map of the change in accuracy, with a row for each departure undone and a column for each "
    "corpus.",
)

worst = change.mean(axis=1).nsmallest(3)[lambda mean: mean < -0.05]
say(
    "With one seed, a change of under a point or two may be noise. The largest mean losses come from "
    + "; ".join(f"*{name}* ({value:+.1f})" for name, value in worst.items())
    + f". The largest mean gain comes from *{change.mean(axis=1).idxmax()}* ({change.mean(axis=1).max():+.1f})."
)

# Gumbel-Softmax changes only the training, so any gap between the initial partitions is no departure's doing.
same_start = departures.query("label == 'Gumbel-Softmax'").set_index("corpus")
offset = (100 * (same_start["start_acc"] - default["start_acc"])).dropna()
if offset.any():
    say(
        "**Read each column against its offset, not against zero.** The runs were not all made on one kind of CPU, "
        "and a run that changes only the training already starts from another ACC than the default: "
        + ", ".join(f"{value:+z.1f} on `{name}`" for name, value in offset.items())
        + ". A cell near its column's offset shows no effect."
    )

# %% [markdown]
# A large change need not be the departure's own. The initial partition decides once whether the clusters are even in size,
# and on a corpus near that threshold, as Banking77 is, a slight change to the embeddings can tip the decision. That is why
# 32-bit arithmetic can cost points there, though 8 bits know nothing that 32 do not.
#
# The worth of fine-tuning, and with it of the contextual augmentations, is measured on Tweet alone, in
# [chapter 6](06_cotc_benchmarks.ipynb).
#
# ### The `paper` preset
#
# `preset="full"` runs `fast` and then fine-tunes. `preset="paper"` restores the left column of the table, but for what
# COTC's own arguments choose. The published method on Tweet is
#
# ```python
# COTC(89, preset="paper", init="agglomerative", epsilon2=0.001, clean=False,
#      encoder="sentence-transformers/distilbert-base-nli-stsb-mean-tokens")
# ```
#
# Where the paper is silent, the preset has to choose:
#
# | The paper does not give | `paper` takes | Why |
# |---|---|---|
# | Which words TF-IDF leaves out | Stop words, and words of one text alone | Its own keywords (Tables 3 and 8) hold no stop word |
# | The loss of the VAE's pre-training | Words and graph, plus 0.1 of the KL to a standard Gaussian | At full weight, the KL can outweigh a short text's few words and erase the means that are then clustered |
# | The length of an embedding | $\sqrt{768}$, so that its entries are about 1 | The package keeps only an embedding's direction; this is the scale of a layer norm |
# | How equation 13 is computed in a batch | One sampled neighbour against the batch | The whole corpus does not fit in a step |
# | The limit on tokens, the dropout rate, the number of refreshes and the limit on epochs | 32, 0.1, 100 and 25 | Usual values for short texts |
# | What becomes of exact copies | They count once | Else a text's neighbours are its own copies |
#
# ### Every setting
#
# Any value below can be replaced, as in `COTC(settings={"n_neighbours": 5})`.

# %% tags=["hide-input"]
from dataclasses import asdict

meanings = {
    "max_tokens": "Tokens of a text that the encoder reads",
    "encoder_precision": "auto, float32 or int8",
    "max_words": "Size of the VAE's vocabulary",
    "sublinear_tf": "Whether TF-IDF takes one plus the logarithm of a count",
    "n_neighbours": "L; fewer in a corpus of under 400 texts",
    "tfidf_weight_in_graph": "Weight of the TF-IDF cosine in finding neighbours",
    "trusted_word_coverage": "Under this word coverage, words count for less",
    "augmenter": "Masked language model for the contextual augmentations",
    "start_neighbours": "Neighbours in smoothing; fewer under 900 texts",
    "smoothing_rounds": "Rounds of smoothing",
    "cluster_sizes": "auto, even or uneven",
    "uneven_above": "The unevenness from which auto means uneven",
    "near_distance": "Gap linkage: where distance begins to decide",
    "far_distance": "Where it stops",
    "gap_steepness": "How steeply the cost rises in between",
    "size_pull": "Weight of a cluster's log size in the last K-Means",
    "k_prior_factor": "The prior's K, over √N",
    "k_prior_width": "Its standard deviation in log K",
    "k_evidence_weight": "Weight of the evidence against the prior",
    "k_believed_from": "Number of texts from which that weight grows",
    "k_scale_ratio": "Ratio of K to the scales that it is compared with",
    "architecture": "small, or paper (its Tables 10 and 11)",
    "embedding_dropout": "Dropout that makes an augmentation of an embedding",
    "standardised": "Whether the heads read embeddings less their mean, over their spread",
    "objective": "unified, joint or alternating",
    "elbo_weight": "λ1",
    "alignment_weight": "λ2, in the joint and alternating objectives",
    "temperature": "τ, in the contrastive and graph losses",
    "gumbel_temperature": "None takes the exact sum",
    "epsilon1": "Weight of the transport's entropy",
    "usual_epsilon2": "ε2 for even clusters",
    "weak_epsilon2": "ε2 otherwise",
    "moved_by_transport": "Largest share of texts that the usual ε2 may move",
    "vae_epochs": "Epochs of VAE pre-training",
    "vae_graph": "Its graph: both (the starting graph) or tfidf",
    "vae_kl_weight": "Weight of its KL term",
    "head_steps": "Steps in which the heads learn the initial partition",
    "head_epochs": "A limit on those, in epochs",
    "start_rate": "Their learning rate meanwhile",
    "pretrain_projection": "Whether the projection head learns meanwhile too",
    "frozen_epochs": "Most epochs with the encoder frozen",
    "fine_tune_epochs": "Most epochs of fine-tuning, after those",
    "min_steps_per_epoch": "A small corpus is repeated to fill them",
    "tolerance": "Stop when a smaller share changes cluster",
    "label_refreshes": "Refreshes of the pseudo-labels in a stage",
    "graph_refreshes": "Refreshes of both graphs in a stage",
    "exact_search_size": "On a CPU, more texts than this get approximate neighbours in training",
    "batch_size": "Texts in a step",
    "encoder_rate": "Adam's rate for the encoder",
    "head_rate": "For the heads",
    "vae_rate": "For the VAE's networks",
    "mixture_rate": "For the mixture prior",
    "falling_rates": "Whether the heads' rate falls to zero over each stage",
    "exchange_graphs": "Whether each module learns from the other's neighbours",
    "anchored": "Whether ω may be under 1",
    "sample_size": "A larger corpus is first fitted on a sample of this size",
    "sampled_per_cluster": "Or of this many texts for each cluster, if that is more",
    "whole_corpus_epochs": "Epochs on the whole corpus after that",
    "whole_corpus_size": "Most texts that those epochs see",
    "whole_label_refreshes": "Their refreshes of the pseudo-labels",
    "whole_graph_refreshes": "Their refreshes of the graphs",
    "anchor_size": "Dimensions in which their starting graph is found",
}
values = {
    name: {k: str(v).rpartition("/")[2] for k, v in asdict(one).items()} for name, one in PRESETS.items()
}
assert meanings.keys() == values["fast"].keys()
pd.DataFrame({**values, "meaning": meanings}).style  # a plain frame would hide its middle rows

# %% [markdown]
# ## Summary
#
# - Self-training mends texts, not clusters, so the initial partition decides most of the score.
# - Smoothing over neighbours and merging from the bottom up give a strong one with no training.
# - K-Means cuts large classes in pieces. Where the sizes are uneven, let the gaps between clusters decide.
# - Whether they are uneven can usually be read from the texts. So can $K$, roughly, with a prior to steady it.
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
# **3.** Can co-training repair a bad initial partition? Join two of its clusters, cut a third in half at random, and train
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
#
# ## History and further reading
#
# Co-training is from Blum and Mitchell (1998), who let two classifiers of web pages label examples for each other. That
# self-training needs a good start is a lesson of SCAN (Van Gansbeke et al., 2020), which first clusters each image with its nearest
# neighbours. Ward's (1963) merging is far older, and the silhouette is from Rousseeuw (1987). Clustering the votes of several
# partitions is a *cluster ensemble* (Strehl and Ghosh, 2002). Gap linkage and the score for $K$ are our own.
