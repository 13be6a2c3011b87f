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
# # COTC's settings
#
# *Run time: about 20 seconds on one CPU core.*
#
# This appendix to [chapter 5](05_cotc.ipynb) is for looking things up. It explains the choices that the default `COTC`
# makes from the texts, measures each of its departures from Li et al. (2024), and lists every setting of the three presets.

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
corpus_name = "stackoverflow"  # on which the number of clusters is chosen
n_texts = 2000  # a random sample of at most this many
seed = 0

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
from shorttext_book.chapters.parameters import check_parameters, integer, one_of
from shorttext_core.io.benchmarks import NAMES

check_parameters(globals(), corpus_name=one_of(*NAMES), n_texts=integer(500), seed=integer())

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from shorttext_book.chapters.cotc_plots import plot_choice_of_k
from shorttext_book.chapters.cotc_sample import embed_as_the_default, sample_of
from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import conclude, load_corpus, say
from shorttext_book.chapters.records import Records
from shorttext_book.chapters.style import BLUE, ORANGE, use_style
from shorttext_core.cotc.settings import PRESETS

use_style()
corpus, settings = load_corpus(corpus_name), PRESETS["fast"]
texts, classes = sample_of(corpus, n_texts, seed)
N = len(texts)

# %% [markdown]
# ## Choosing the number of clusters
#
# With `n_clusters="auto"`, the package merges the [smoothed vectors](05_cotc.ipynb#smoothing) by Ward's method, and
# cuts the tree of merges at many values of $K$. It scores each partition by its *silhouette* (Rousseeuw, 1987), which
# it computes on the embeddings before smoothing. The silhouette of a text is $(d' - d) / \max(d, d')$, where $d$ is its
# mean cosine distance to the texts of its own cluster, and $d'$ is the same for the nearest other cluster. The mean
# over all texts, $S(K)$, is near 1 if the clusters stand far apart and near 0 if they overlap. We work with the
# *separation* $G = S / (1 - S)$, which has no upper limit.
#
# The $K$ with the largest separation is often a poor choice. A news corpus, for example, holds many small groups of
# near-duplicates, so its separation keeps rising long after the topics have been found. We look instead for a $K$ whose
# separation stands above that of a coarser and of a finer partition. With $\bar G$ for the mean separation over all the
# values of $K$ (on a logarithmic scale, and taken as at least 0.03 so that we never divide by almost nothing),
# we define the *evidence* for $K$, which is unrelated to the evidence in the
# ELBO:
#
# $$
# \text{evidence}(K) = \frac{G(K) - \tfrac12 \left[ G(K / 3) + G(3K) \right]}{\bar G}.
# $$
#
# Any trend that is linear in $\log K$ cancels in this difference, while a peak remains, as does a point at which the
# rise levels off. For a thousand real texts, however, the evidence is often nearly the same for every $K$. Its maximum
# is then an accident, which moves when you drop a few rows. We steady the choice in two ways. First, we add a prior
# which says that $K$ is usually near $0.45 \sqrt N$. The evidence counts for more against the prior in a larger corpus,
# where chance peaks are smaller:
#
# $$
# \begin{aligned}
# \text{score}(K) = {} & 3.3 \max\Big(1, \frac{N}{2000}\Big)^2 \text{evidence}(K) \\
# & - \frac12 \Big( \frac{1}{1.3} \log \frac{K}{0.45 \sqrt N} \Big)^2 .
# \end{aligned}
# $$
#
# Second, in place of the $K$ with the best score, we average $\log K$ with weights proportional to
# $\exp(\text{score})$, and take the exponential of that average, rounded to a whole number. A single sharp peak still
# gets nearly all the weight. The result is at most $2 \sqrt N$, and for about 800 texts or more it is at least 4. This
# rule is our own, and we set its constants on the corpora of [chapter 6](06_cotc_benchmarks.ipynb), which also measures
# what it costs not to know $K$.

# %%
from shorttext_core.cotc.choose_k import choose_n_clusters
from shorttext_core.cotc.views import Views

views = Views(texts, embed_as_the_default(texts), settings, seed)
chosen, curve = choose_n_clusters(views, verbose=False)
ks, S = curve["n_clusters"].to_numpy(), curve["silhouette"].to_numpy()
logs, G = np.log(ks), S / (1 - S)
coarser, finer = (np.interp(logs + step, logs, G) for step in (-np.log(3), np.log(3)))
evidence = (G - (coarser + finer) / 2) / max(np.average(G, weights=np.gradient(logs)), 0.03)
score = 3.3 * max(1, N / 2000) ** 2 * evidence - 0.5 * (np.log(ks / (0.45 * N**0.5)) / 1.3) ** 2

# Near the ends of the range, the package also uses partitions that it does not report.
inside = (3 * ks.min() <= ks) & (3 * ks <= ks.max())
np.testing.assert_allclose(score[inside], curve["score"][inside], rtol=0.02, atol=0.05)
assert chosen == round(np.exp(curve["weight"] @ logs))

# %% tags=["hide-input"]
plot_choice_of_k(curve, chosen, len(set(classes)))
show_figure(
    "The silhouette at each $K$ (left), and the score that combines its evidence with the prior (right).",
    "Two curves against the number of clusters on a log scale, with vertical lines at the chosen and "
    "the true number.",
)
conclude(
    corpus,
    f"On {N:,} texts of `{corpus.name}`, which have {len(set(classes))} classes, the rule chooses $K$ = {chosen}.",
)

# %% [markdown]
# A second peak in the score means that the texts also support a coarser or a finer grouping. A fitted model keeps the
# curve as `k_criterion_`, and the model's method `hierarchy` groups the clusters into a few broad themes.
#
# ## What the default chooses from the texts
#
# Besides $K$ and the [choice between even and uneven sizes](05_cotc.ipynb#even-or-uneven), the default makes three
# choices from the texts. A fitted model reports them in `choices_`.
#
# ### How far to trust the words
#
# TF-IDF drops stop words and word order. A title loses little by that, but a request can lose a lot: "my card has not
# arrived" and "when will my card arrive?" ask different things with nearly the same keywords. So we measure the *word
# coverage* $q$, which is the share of all tokens that TF-IDF keeps, and give the words the weight $\min(1, q / 0.55)^2$.
#
# That weight multiplies the words' contribution in two places. One is the two extra partitions of the
# [consensus](05_cotc.ipynb#the-consensus-for-even-sizes), which leave out the context description. The other is the
# *starting graph*, which links each text to its neighbours by the embeddings and the words together, and which is used
# in pre-training.
#
# ### How hard to push towards equal sizes
#
# The weight $\epsilon_2$ of the transport problem ([chapter 3](03_optimal_transport.ipynb)) should prevent the clusters
# from collapsing, without undoing the sizes that the initialisation found. The default is 0.01. It is lowered to 0.001
# if the initial clusters are uneven, or if the pseudo-labels at 0.01 would move more than 2% of the texts to another
# cluster.
#
# ### How far to trust the TF-IDF module's neighbours
#
# In the paper, a text's third augmentation is always a neighbour from the TF-IDF module's graph. Where words are a poor
# guide, such neighbours pull the clusters apart. We therefore judge a graph by how many of its links join two different
# clusters. If the clusters have sizes $n_k$, a link between two random texts does so with probability
# $1 - \sum_k (n_k / N)^2$. We divide by this probability, so that a graph's *cut* is 0 if every link stays inside a
# cluster, and about 1 if the links are random:
#
# $$
# \text{cut} = \frac{\text{share of links that join two clusters}}{1 - \sum_k (n_k / N)^2}.
# $$
#
# Whenever training refreshes the graphs, it takes each neighbour from the TF-IDF graph with probability
#
# $$
# \omega = \min\left(1, \frac{\text{cut on the starting graph}}{\text{cut on the TF-IDF graph}}\right)^2,
# $$
#
# and otherwise from the starting graph. At $\omega = 1$ the two modules are equal partners, as in the paper, so the model
# reports $\omega / 2$ as the weight of the TF-IDF view.
#
# ## When the targets are refreshed
#
# A *refresh* recomputes the pseudo-labels or the neighbour graphs, which are the targets of training. With $M$
# refreshes in $T$ steps, refresh $j = 0, \dots, M - 1$ takes place at step $T (10^{j/M} - 1) / 9$. The default
# refreshes the pseudo-labels more often than the graphs, because the search for neighbours costs more.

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
    "The steps at which the default would refresh the pseudo-labels and the graphs in a training of 1,000 steps. "
    "The intervals between refreshes of the pseudo-labels grow as training goes on.",
    "Two rows of ticks along 1,000 steps: eight refreshes of the pseudo-labels and two of the graphs.",
)

# %% [markdown]
# ## How the default departs from the paper
#
# | The paper | The default, `fast` | Why |
# |---|---|---|
# | Uses distilbert-base-nli-stsb-mean-tokens | Uses all-MiniLM-L6-v2 | It is smaller, and more accurate ([chapter 6](06_cotc_benchmarks.ipynb)) |
# | Fine-tunes the encoder | Freezes it, and trains one layer that feeds both heads | Each text is encoded once, not four times in every epoch |
# | Makes two augmentations by substituting words | Applies dropout to the embedding | Altered texts would have to be encoded |
# | Clusters the VAE's means by K-Means or agglomeratively, depending on the corpus | Uses [our initialisation](05_cotc.ipynb#our-initialisation) | The paper's choice needs the true class sizes |
# | Gives no $\epsilon_2$, and Zheng et al. (2023) pick one for each corpus | Chooses it from the initial partition | Their choice needs the class sizes too |
# | Always takes the third augmentation from the TF-IDF graph | Does so with probability $\omega$ | Words are not always a good guide |
# | Pre-trains the VAE on the raw TF-IDF graph | Pre-trains it on the starting graph | More of its neighbours share a class |
# | Uses Gumbel-Softmax | Sums over the clusters exactly | The sum has no bias and costs the same |
# | Has deep heads, and two hidden layers of 2,048 units in the VAE | Has one shared layer of 256 units in each module | It is faster |
# | Pre-trains for 50 epochs, and trains for up to 25 | Pre-trains for 2 and trains for up to 4, with higher learning rates and fewer refreshes | It is faster |
# | Computes in 32 bits | Runs the encoder in 8 bits, for 2,000 texts or more on an x86 CPU | It is faster |
# | States no limit on tokens, and our `paper` preset reads 32 | Reads 128 tokens | Tickets are longer than tweets |
# | Feeds raw embeddings to the heads, and pre-trains only the cluster head | Standardises the embeddings, and pre-trains both heads | A short training leaves no time to learn a scale or a projection |
# | Uses word counts in TF-IDF | Uses one plus their logarithm | Repeating a word adds little evidence |
#
# To see what each departure is worth, we undo them one at a time on small corpora. Each cell of the figure is the ACC
# of one run minus that of the default with the same seed. Three rows need some explanation.
#
# - The paper chooses the initial partition for each corpus, and Zheng et al. (2023) do the same for $\epsilon_2$. The
#   rows for these two departures show the *best* of their choices on each corpus, which a user could not know. We also
#   give the paper's initial partitions the 50 epochs of pre-training that they need.
# - In the row without dropout on the embedding, the first two augmentations are identical, because the encoder is
#   frozen.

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
    "The change in ACC when one departure from the paper is undone. Red means that undoing it costs accuracy, and "
    "blue that it gains." + (" A blank cell was not run." if change.isna().any(axis=None) else ""),
    "A heat map of the change in accuracy, with a row for each departure undone and a column for each "
    "corpus.",
)

worst = change.mean(axis=1).nsmallest(3)[lambda mean: mean < -0.05]
say(
    "With one seed, a change of under a point or two may be noise. The largest mean losses come from "
    + "; ".join(f"*{name}* ({value:+.1f})" for name, value in worst.items())
    + f". The largest mean gain comes from *{change.mean(axis=1).idxmax()}* ({change.mean(axis=1).max():+.1f})."
)

# %% [markdown]
# A large change is not always the direct effect of the departure. One threshold decides whether the initial clusters
# are [even or uneven](05_cotc.ipynb#even-or-uneven) in size. On a corpus near that threshold, such as Banking77, a
# slight change in the embeddings can tip the decision and move the accuracy by many points. That is why the row *No
# int8*, which runs the encoder in 32 bits, can show a large loss there, although 32-bit arithmetic is more precise than
# 8-bit arithmetic.
#
# The figure leaves out fine-tuning and the contextual augmentations that go with it.
# [Chapter 6](06_cotc_benchmarks.ipynb#fine-tuning) measures those.
#
# ## The paper preset
#
# `preset="paper"` restores the left column of the table above. The encoder, the initialisation and $\epsilon_2$ are
# arguments of `COTC` itself, so the preset leaves them to you. For example, the published method on Tweet is
#
# ```python
# COTC(89, preset="paper", init="agglomerative", epsilon2=0.001, clean=False,
#      encoder="sentence-transformers/distilbert-base-nli-stsb-mean-tokens")
# ```
#
# Where the paper is silent, the preset has to make a choice.
#
# | The paper does not say | The preset's choice | Why |
# |---|---|---|
# | Which words TF-IDF leaves out | Stop words, and words that occur in only one text | The paper's own keywords (Tables 3 and 8) include no stop word |
# | What the VAE's pre-training minimises | The word and graph losses, plus 0.1 times the KL divergence from a standard Gaussian | At full weight, the KL term can outweigh a short text's few words and collapse the means that are to be clustered |
# | The length (norm) of an embedding | $\sqrt{768}$, so that its entries are about 1 | The package keeps only an embedding's direction, and this is the scale that a layer norm gives |
# | How equation 13 is computed in a batch | One sampled neighbour is contrasted with the batch | The whole corpus cannot be encoded at every step |
# | The limit on tokens, the dropout rate and the number of refreshes | 32, 0.1 and 100 | These are usual values for short texts |
# | What becomes of exact copies of a text | They count once | Otherwise a text's neighbours would be its own copies |
#
# ## Every setting
#
# You can replace any value below, as in `COTC(settings={"n_neighbours": 5})`. The table gives the values in each
# preset. Training has up to two *stages*: co-training with a frozen encoder, and the fine-tuning that follows it.

# %% tags=["hide-input"]
from dataclasses import asdict

meanings = {
    "max_tokens": "The most tokens of a text that the encoder reads",
    "encoder_precision": "The encoder's arithmetic: auto, float32 or int8",
    "max_words": "The size of the VAE's vocabulary",
    "sublinear_tf": "Whether TF-IDF takes one plus the logarithm of a count",
    "n_neighbours": "L, the number of neighbours in training; a corpus of under 400 texts gets fewer",
    "tfidf_weight_in_graph": "The weight of the TF-IDF cosine in finding neighbours",
    "trusted_word_coverage": "The word coverage below which the words count for less",
    "augmenter": "The masked language model for the contextual augmentations",
    "start_neighbours": "The number of neighbours in smoothing; a corpus of under 900 texts gets fewer",
    "smoothing_rounds": "The number of rounds of smoothing",
    "cluster_sizes": "The sizes of the initial clusters: auto, even or uneven",
    "uneven_above": "The unevenness above which auto means uneven",
    "near_distance": "The distance from which gap linkage's cost rises steeply",
    "far_distance": "The distance at which that steep rise ends",
    "gap_steepness": "The steepness of that rise",
    "size_pull": "The weight of a cluster's log size in the K-Means that follows gap linkage",
    "k_prior_factor": "The centre of the prior on K, as a multiple of √N",
    "k_prior_width": "The standard deviation of that prior, in log K",
    "k_evidence_weight": "The weight of the evidence for K against the prior",
    "k_believed_from": "The number of texts above which that weight grows",
    "k_scale_ratio": "The ratio between K and the two values that it is compared with",
    "architecture": "The networks: small, or paper for those of its Tables 10 and 11",
    "embedding_dropout": "The dropout rate with which an embedding is augmented",
    "standardised": "Whether the embeddings are centred and scaled before the heads read them",
    "objective": "The objective: unified, joint or alternating",
    "elbo_weight": "λ1, the weight of the TF-IDF module's loss",
    "alignment_weight": "λ2, the weight of the alignment in the joint and alternating objectives",
    "temperature": "τ, the temperature of the contrastive and graph losses",
    "gumbel_temperature": "The temperature of Gumbel-Softmax; None takes the exact sum",
    "epsilon1": "ε1, the weight of the entropy in the transport problem",
    "usual_epsilon2": "ε2 for even clusters",
    "weak_epsilon2": "ε2 for uneven clusters, or where the usual one would move too many texts",
    "moved_by_transport": "The largest share of texts that the usual ε2 may move",
    "vae_epochs": "The number of epochs of the VAE's pre-training",
    "vae_graph": "The graph of that pre-training: both (the starting graph) or tfidf",
    "vae_kl_weight": "The weight of the KL term in that pre-training",
    "head_steps": "The number of steps in which the heads learn the initial partition",
    "head_epochs": "A limit on those steps, in epochs",
    "start_rate": "The heads' learning rate during those steps",
    "pretrain_projection": "Whether the projection head learns during those steps too",
    "frozen_epochs": "The most epochs of co-training with the encoder frozen",
    "fine_tune_epochs": "The most epochs of fine-tuning that follow",
    "min_steps_per_epoch": "The fewest steps in an epoch; a small corpus is repeated to fill them",
    "tolerance": "Training stops when a smaller share of texts changes cluster in an epoch",
    "label_refreshes": "The number of refreshes of the pseudo-labels in a stage",
    "graph_refreshes": "The number of refreshes of both graphs in a stage",
    "exact_search_size": "The number of texts above which training on a CPU uses approximate neighbours",
    "batch_size": "The number of texts in a step",
    "encoder_rate": "Adam's learning rate for the encoder",
    "head_rate": "The learning rate for the heads",
    "vae_rate": "The learning rate for the VAE's networks",
    "mixture_rate": "The learning rate for the mixture prior",
    "falling_rates": "Whether the heads' learning rate falls to zero over each stage",
    "exchange_graphs": "Whether each module learns from the other's neighbours",
    "anchored": "Whether ω may be below 1, so that some neighbours come from the starting graph",
    "sample_size": "A larger corpus is first fitted on a sample of this size",
    "sampled_per_cluster": "That sample has at least this many texts for each cluster",
    "whole_corpus_epochs": "The number of epochs on the whole corpus, after the fit on the sample",
    "whole_corpus_size": "The most texts that those epochs see",
    "whole_label_refreshes": "The number of refreshes of the pseudo-labels in those epochs",
    "whole_graph_refreshes": "The number of refreshes of the graphs in those epochs",
    "anchor_size": "The number of dimensions in which the whole corpus's starting graph is found",
}
values = {
    name: {k: str(v).rpartition("/")[2] for k, v in asdict(one).items()} for name, one in PRESETS.items()
}
assert meanings.keys() == values["fast"].keys()
pd.DataFrame({**values, "meaning": meanings}).style  # a plain frame would hide its middle rows
