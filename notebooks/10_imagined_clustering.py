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
# # Does imagination help clustering?
#
# *Run time: under a minute on one CPU core.*
#
# A short text has too few words, and the two halves of this book make up for that in different ways. COTC
# ([chapter 5](05_cotc.ipynb)) takes extra evidence from a text's neighbours in the corpus. Imagination
# ([chapter 7](07_imagination.ipynb)) takes it from a language model, which writes a continuation of the text. Neither
# of the papers behind these methods asks whether it helps to do both.
#
# We build three ways to give COTC the imagined text, none of which changes COTC itself, and measure them on whole
# corpora. One of them gains about a point of accuracy on one of three corpora, and the others gain nothing. We then ask
# the opposite question: since COTC gives keywords for each cluster, how good is it as a topic model?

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
retrain = False  # repeat the runs that the next three lines choose, and show the new runs
corpus_name = "tagmynews"  # for those runs and for the live example; or "all"
method = "all"  # or a label from a table, such as "As a view"
seed = "all"  # or one seed
records_dir = "output/records"  # where the new records go

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
from shorttext_book.chapters.parameters import check_parameters, flag, integer, one_of, string
from shorttext_book.experiments.studies import STUDIES

OWN_STUDIES = ("imagined_clustering", "cotc_as_topics")
own_runs = [run for study in OWN_STUDIES for run in STUDIES[study]]
check_parameters(
    globals(),
    retrain=flag,
    corpus_name=one_of(*sorted({run.corpus for run in own_runs}), "all"),
    method=one_of(*sorted({name for run in own_runs for name in (run.label, run.method)}), "all"),
    seed=integer(also=("all",)),
    records_dir=string,
)

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from shorttext_book.chapters.cluster_tables import grid_of, in_percent, with_spread
from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import load_corpus, say
from shorttext_book.chapters.records import Records
from shorttext_book.chapters.style import BLUE, GREEN, GREY, ORANGE, PURPLE, use_style
from shorttext_book.chapters.verdicts import difference, paired_difference
from shorttext_book.experiments import imagined_clustering as package
from shorttext_core import Imaginer

use_style()
pd.set_option("display.max_colwidth", None, "display.html.use_mathjax", False)
corpus = load_corpus("tagmynews" if corpus_name == "all" else corpus_name)

# %% [markdown]
# ## Three ways to use the imagined text
#
# COTC reads two views of the $i$-th of $N$ short texts $x_i$: its unit-length embedding $b_i$, and its TF-IDF vector
# $t_i$. From these it finds each text's $L$ nearest neighbours. So the continuation $y_i$ can enter in three places:
# the embedding, the neighbours and the words. Write $e_i$ for the unit-length embedding of the extended text, which is
# $x_i$ followed by $y_i$. This is the vector that the topic model LCSNTM reads in [chapter 8](08_lcsntm.ipynb).
#
# We try each of the three ways on a sample of 500 texts. The continuations come from Flan-T5-small, and ship with the
# package. **They are model-written: they are invented and unfiltered, and state no facts.**

# %%
from shorttext_book.experiments.imagined import load_continuations, sample_of
from shorttext_book.experiments.studies.imagined_clustering import IMAGINERS
from shorttext_core.text.encoders import embed

sample = sample_of(corpus, 500)
texts, labels = sample.texts, sample.labels
imaginer = Imaginer(**IMAGINERS.get(corpus.name, {}), verbose=False)
continuations = load_continuations(sample, imaginer)
extended = [f"{x} {y}" for x, y in zip(texts, continuations, strict=True)]

b, e = embed(texts), embed(extended, max_tokens=512)

# %% [markdown]
# ### As a view
#
# The first way treats $e_i$ as a further view of the text. It concatenates the two embeddings, and gives COTC the
# result in place of $b_i$: $v_i = (b_i, e_i) / \sqrt{2}$. This vector has unit length, and
#
# $$
# v_i^\top v_j = \tfrac12\, b_i^\top b_j + \tfrac12\, e_i^\top e_j .
# $$
#
# The cosine between two texts is thus the mean of two cosines, one for the short texts and one for the extended texts.
# The first layer of COTC's network sees both halves of $v_i$, so training can learn to weight them unequally.

# %%
as_view = np.hstack([b, e]) / np.sqrt(2)

assert np.allclose(as_view @ as_view.T, (b @ b.T + e @ e.T) / 2, atol=1e-5)
assert np.allclose(as_view, package.as_view(b, e), atol=1e-5)

# %% [markdown]
# ### As a source of neighbours
#
# The first way puts invented content into the representation. A more cautious way uses the imagined text only to choose
# the neighbours. We centre the $e_i$ by subtracting their mean over the corpus, and find each text's $L = 10$ nearest
# neighbours by the cosine between the centred vectors. Let $\mathcal N_i$ contain these neighbours, the texts that have
# $i$ among their own neighbours, and $i$ itself. We then average the embeddings of the *short* texts in that set:
#
# $$
# v_i = \frac{\sum_{j \in \mathcal N_i} b_j}{\big\lVert \sum_{j \in \mathcal N_i} b_j \big\rVert}.
# $$
#
# Averaging over neighbours changes a clustering even without imagination, so we need a control that averages but
# imagines nothing. This control, which we call **own neighbours**, uses the same formula but finds the neighbours from
# the $b_i$.


# %%
def neighbours(vectors, L=10):
    centred = normalize(vectors - vectors.mean(axis=0))
    cosines = centred @ centred.T
    np.fill_diagonal(cosines, -np.inf)
    return np.argsort(-cosines, axis=1)[:, :L]


links = np.eye(len(texts))
np.put_along_axis(links, neighbours(e), 1, axis=1)
as_neighbours = normalize(np.maximum(links, links.T) @ b)

agreement = (as_neighbours * package.over_neighbours(b, e, 10)).sum(axis=1)
# A near tie for the tenth place can fall either way, so a few rows may differ.
assert np.mean(agreement > 0.9999) > 0.98

# %% [markdown]
# ### As extra words
#
# Chapter 7 argued that imagination is worth most to a view that knows nothing about the meaning of words. So the third
# way leaves $b_i$ as it is, and appends three imagined words to the text from which $t_i$ is computed. To choose them,
# take a word $w$ that occurs $c_{iw} \ge 1$ times in $y_i$, and that occurs in $n_w$ of the $N$ continuations. Its
# TF-IDF weight is
#
# $$
# (1 + \log c_{iw}) \Big(1 + \log \frac{1 + N}{1 + n_w}\Big).
# $$
#
# The second factor lowers the weight of the words that the generator uses on any subject. A word is eligible if it is
# not already in $x_i$, and if it occurs in at least two short texts. We take the three eligible words with the largest
# weights. The second condition ensures that every keyword of a cluster is a word of the real corpus.

# %%
from shorttext_core.text.words import Vocabulary

vocabulary = Vocabulary.from_texts(texts, max_words=None)
c = vocabulary.counts(continuations).toarray()
tf = 1 + np.log(c.clip(min=1))
idf = 1 + np.log((1 + len(texts)) / (1 + (c > 0).sum(axis=0)))
is_new = (c > 0) & (vocabulary.counts(texts).toarray() == 0)

extra = []
for weights in tf * idf * is_new:
    largest = np.argsort(-weights, kind="stable")[:3]
    extra.append([vocabulary.words[w] for w in largest if weights[w]])
assert extra == package.extra_words(texts, continuations, 3)

examples = pd.DataFrame({"short text": texts, "continuation": continuations})
examples.assign(extra=[", ".join(words) for words in extra]).head(3)

# %% [markdown]
# ### The effect on the neighbours
#
# COTC learns from neighbours, so we can make a first test without any training. We measure the *neighbour precision*,
# the share of a text's ten nearest neighbours that belong to its class. Here and below, the true labels are used only
# for scoring.

# %%
with_words = [" ".join([x, *words]) for x, words in zip(texts, extra, strict=True)]
spaces = {
    "embedding of the short text": b,
    "embedding of the extended text": e,
    "both, as a view": as_view,
    "TF-IDF of the short text": vocabulary.tfidf(texts).toarray(),
    "TF-IDF with extra words": vocabulary.tfidf(with_words).toarray(),
}
precision = pd.DataFrame()
for name, space in spaces.items():
    same_class = labels[neighbours(space)] == labels[:, None]
    precision[name] = 100 * same_class.mean(axis=1)

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(7, 2.6))
axis.barh(
    list(spaces), precision.mean(), xerr=precision.sem(), capsize=3, color=[GREY, ORANGE, BLUE, GREY, GREEN]
)
axis.set(xlabel="neighbour precision (%)", ylabel="neighbours found by")
axis.invert_yaxis()
show_figure(
    "The precision of the neighbours in five representations, with standard errors over the texts. The grey "
    "bars use no imagination. Compare each coloured bar with the nearest grey bar above it.",
    "Five horizontal bars of neighbour precision, for embeddings and TF-IDF with and without imagination.",
)

means = precision.mean().to_numpy()
say(
    f"The embedding of the short text has a precision of {means[0]:.0f}%. Using the extended text instead "
    f"changes that by {means[1] - means[0]:+.1f} points, and using both changes it by "
    f"{means[2] - means[0]:+.1f}. The extra words change the precision of TF-IDF by "
    f"{means[4] - means[3]:+.1f} points, to {means[4]:.0f}%.".replace(" -", " −")
)

# %% [markdown]
# Each of the three ways takes a single call to COTC. Here `K` is the number of clusters. COTC uses the argument
# `embeddings` in place of $b_i$, and computes $t_i$ from the texts that it is given:
#
# ```python
# COTC(K).fit(texts, embeddings=as_view)
# COTC(K).fit(texts, embeddings=as_neighbours)
# COTC(K).fit(with_words, embeddings=b)
# ```
#
# Before you call `predict` on new texts, you must prepare them in the same way, so each of them needs a continuation too.
#
# ## On whole corpora
#
# We test the three ways on three corpora. The texts of the corpus Tweet are strings of keywords, which fall into many
# small classes. The texts of TagMyNews are headlines, which suit our generator's prompt, "Write an article with this
# title". Those of StackOverflow are the titles of questions about programming.
#
# Every run uses COTC's defaults and the true number of classes. We tuned no setting of the three ways, and none differs
# between the corpora. The continuations have 32 tokens, or 50 on StackOverflow, and all but those of TagMyNews were
# generated in 8-bit arithmetic. *Plain COTC* is the default model without imagination. It is given the same 32-bit
# $b_i$ as the other rows, so its scores differ a little from those of [chapter 6](06_cotc_benchmarks.ipynb), which
# embeds in 8 bits.
#
# The results are read from the stored records of three seeds. The following command repeats one run:
#
# ```bash
# papermill notebooks/10_imagined_clustering.ipynb out.ipynb -p retrain true \
#     -p corpus_name tweet -p method "As a view" -p seed 0
# ```


# %% tags=["hide-input"]
def load(study):
    """A study's records. With `retrain`, the runs that the parameters choose are repeated."""
    is_chosen = any(
        corpus_name in ("all", run.corpus)
        and method in ("all", run.label, run.method)
        and seed in ("all", run.seed)
        for run in STUDIES[study]
    )
    choice = {"study": study, "corpus": corpus_name, "method": method, "seed": seed}
    return Records(records_dir, retrain=retrain and is_chosen, **choice).load(study)


CORPORA = {"tweet": "Tweet", "tagmynews": "TagMyNews", "stackoverflow": "StackOverflow"}
WAYS = {"As a view": BLUE, "As neighbours": ORANGE, "As extra words": GREEN, "Own neighbours": PURPLE}
runs = in_percent(load("imagined_clustering"))
ORDER = ["Plain COTC", *WAYS]


def accuracies(name, label):
    return runs[(runs["corpus"] == name) & (runs["label"] == label)].set_index("seed")["acc"]


figure, axes = plt.subplots(1, len(CORPORA), figsize=(8.5, 2.8), sharey=True, squeeze=False)
for axis, (name, title) in zip(axes[0], CORPORA.items(), strict=True):
    accuracy = {label: accuracies(name, label) for label in ORDER}
    axis.axvspan(
        accuracy["Plain COTC"].min(), accuracy["Plain COTC"].max(), color=GREY, alpha=0.2, linewidth=0
    )
    for row, (label, values) in enumerate(accuracy.items()):
        axis.plot(values, [row] * len(values), "o", color=WAYS.get(label, GREY), alpha=0.75)
    axis.set(
        title=title, xlabel="accuracy (%)", yticks=range(len(ORDER)), yticklabels=ORDER, ylim=(4.5, -0.5)
    )
    axis.margins(x=0.12)
    axis.locator_params(axis="x", nbins=4)
show_figure(
    "The clustering accuracy of plain COTC, of the three ways to use imagined text, and of the control. Each "
    "dot is one seed, and the grey band spans the seeds of plain COTC. Each corpus has its own axis.",
    "Dot plots of accuracy, one for each corpus, with rows for plain COTC, three ways to use imagined text, "
    "and the control.",
)

# %% [markdown]
# If one of the three ways helped, its dots would lie to the right of the grey band. The table gives the mean clustering
# accuracy (ACC) and normalised mutual information (NMI), both defined in [chapter 1](01_short_texts.ipynb), with the
# standard deviation over seeds.


# %% tags=["hide-input"]
tables = {
    score.upper(): with_spread(*(grid_of(runs, score, ORDER, list(CORPORA), how) for how in ("mean", "std")))
    for score in ("acc", "nmi")
}
pd.concat(tables).rename(columns=CORPORA).rename_axis(index=[None, None], columns=None)


# %% tags=["hide-input"]
def compare(name, label, reference="Plain COTC"):
    # A view doubles the width of the first layer, so the same seed gives it other initial weights.
    subtract = difference if label == "As a view" else paired_difference
    return subtract(accuracies(name, label), accuracies(name, reference))


comparisons = [(label, "Plain COTC") for label in WAYS] + [("As neighbours", "Own neighbours")]
changes = pd.DataFrame(
    {
        title: {f"{label} − {other}": compare(name, label, other) for label, other in comparisons}
        for name, title in CORPORA.items()
    }
)
say(
    "The next table gives the differences in accuracy, in points, with 95% intervals. "
    'We pair the runs by seed. The exception is "As a view", whose network is wider and so '
    "starts from other weights. For it we use Welch's interval, which treats the runs as independent."
)
changes.map("{:.1f}".format)

# %% tags=["hide-input"]
with_imagination = changes.iloc[:3].to_numpy().ravel()
signs = [change.sign for change in with_imagination]
say(
    f"There are {len(signs)} comparisons between imagination and plain COTC. The interval lies "
    f"above zero for {signs.count(1) or 'none'} of them, and below zero for {signs.count(-1) or 'none'}. The "
    "others are inconclusive."
)
if not retrain:
    gain = compare("stackoverflow", "As a view")
    assert signs.count(1) == gain.sign == 1 and round(gain.mean) == 1
    for name in ("tweet", "stackoverflow"):
        assert compare(name, "As neighbours").sign == compare(name, "Own neighbours").sign == -1
        assert compare(name, "As neighbours", "Own neighbours").sign == 0

# %% [markdown]
# **Imagination clearly helps in only one case: as a view, it gains about a point on StackOverflow.** That interval
# covers COTC's seeds but only one set of continuations, and the gain does not appear on the other two corpora. We should
# not expect much more. A continuation contains no information about the class that its short text lacks
# ([chapter 7](07_imagination.ipynb), exercise 3). It can only spell out what the generator knows, and COTC already has
# two other sources of such knowledge: a pretrained encoder, and real neighbours, which do not drift.
#
# The large losses of "As neighbours" on Tweet and StackOverflow are not caused by imagination, because the control,
# "Own neighbours", loses about as much. A likely cause is that COTC's initialisation already averages each text's
# vectors over its neighbours. Our step means that they are averaged twice, which can merge classes.
#
# These runs use one small generator, short continuations and a frozen encoder. They do not show what a large generator
# would add, or whether imagined texts would be good augmentations (variants of a text that should stay in its cluster)
# for fine-tuning the encoder.
#
# ## COTC's keywords as topics
#
# A cluster with its ten keywords looks just like a topic, so we can score it with the measures of
# [chapter 8](08_lcsntm.ipynb#scoring-topics). NPMI, which runs from $-1$ to 1, measures how often a topic's keywords
# occur together in the short texts. IRBO, which runs from 0 to 1, measures how much the topics differ from one another.
# For a fair comparison with the 20-topic models of [chapter 9](09_topic_benchmarks.ipynb), we fit plain COTC with 20
# clusters on the same texts, and limit its keywords to the same vocabulary. We compare it with four of those models:
# LDA, the biterm topic model (BTM), which is designed for short texts, and two that read embeddings, CTM and our
# variant LCSNTM+.

# %% tags=["hide-input"]
TOPIC_CORPORA = {"tagmynews": "TagMyNews", "stackoverflow": "StackOverflow", "web_snippets": "WebSnippets"}
MODELS = {"COTC": BLUE, "LCSNTM+": ORANGE, "CTM": GREY, "BTM": GREEN, "LDA": PURPLE}
topics = pd.concat([load("cotc_as_topics"), Records().load("topics")], ignore_index=True)
topics = topics[topics["label"].isin(MODELS) & (topics["settings"].str["n_topics"] == 20)]

figure, axes = plt.subplots(1, 3, figsize=(8.5, 3), sharex=True, sharey=True)
for axis, (name, title) in zip(axes, TOPIC_CORPORA.items(), strict=True):
    for label, colour in MODELS.items():
        own = topics[(topics["corpus"] == name) & (topics["label"] == label)]
        marker, layer = ("D", 3) if label == "COTC" else ("o", 2)
        axis.plot(own["irbo"], own["npmi"], marker, color=colour, alpha=0.8, zorder=layer, label=label)
    axis.set(title=title, xlabel="diversity (IRBO)")
axes[0].set_ylabel("coherence (NPMI)")
axes[-1].legend(loc="upper left", bbox_to_anchor=(1, 1))
show_figure(
    "The coherence and diversity of the keywords of COTC (diamonds) and of four topic models (dots). Each "
    "mark is one seed, and the top right is best.",
    "Three scatter plots of NPMI against IRBO, one for each corpus, with a mark for each model and seed.",
)

scores = topics.pivot_table(["npmi", "irbo"], "label", "corpus")
scores = scores.reindex(
    index=list(MODELS), columns=pd.MultiIndex.from_product([["npmi", "irbo"], TOPIC_CORPORA])
)
lead = (scores.loc["COTC"] - scores.loc["LCSNTM+"]).unstack(0).dropna()
say(
    "The scores of COTC, from one seed, minus the mean scores of LCSNTM+ are "
    + "; ".join(
        f"{row.npmi:+.3f} in NPMI and {row.irbo:+z.3f} in IRBO on {TOPIC_CORPORA[name]}"
        for name, row in lead.iterrows()
    ).replace("-", "−")
    + ". The table gives each model's mean over its seeds."
)
table = scores.map(lambda value: "not run" if np.isnan(value) else f"{value:.3f}").rename_axis(None)
pd.concat({score.upper(): table[score] for score in ("npmi", "irbo")}).rename(columns=TOPIC_CORPORA)

# %% [markdown]
# Scores do not show what the keywords are like, so the next table lists the keywords of three of COTC's clusters: the
# largest, a middle-sized one and the smallest. Beside each is the topic of LCSNTM+ that shares the most keywords with
# it.

# %% tags=["hide-input"]
examples = {}
for name in sorted(lead.index, key=lambda name: name != corpus_name)[:1]:
    lists = topics[topics["corpus"] == name].groupby("label")["keywords"].first()
    for size, place in {"largest": 0, "middle": len(lists["COTC"]) // 2, "smallest": -1}.items():
        ours = lists["COTC"][place]
        shared = [len(set(topic.split()) & set(ours.split())) for topic in lists["LCSNTM+"]]
        examples[size] = {
            f"COTC on {TOPIC_CORPORA[name]}": ours,
            "LCSNTM+": lists["LCSNTM+"][np.argmax(shared)],
        }
pd.DataFrame(examples).T

# %% [markdown]
# Good keywords do not make COTC a topic model. COTC assigns a text to one cluster, whereas LCSNTM gives the text
# proportions of several topics. But a text of a few words seldom has more than one subject, so the difference may
# matter little.
#
# ## Summary
#
# - Imagined text can enter COTC as a second embedding, as a way to choose neighbours, or as extra words. Each takes a
#   few lines around `fit(texts, embeddings=...)`. In our runs only the first ever clearly helps, by about a point
#   on one corpus of three.
# - Judge a change against the spread over seeds, and against a control that does the same thing without imagination.
# - Imagining costs many times more than clustering, and must be repeated for every new text, so try plain COTC first.
# - COTC's keywords can be scored as topics, and they need no generator.
#
# ## Exercises
#
# **1.** Give the two embeddings different weights: let $v_i = (\sqrt{1 - a}\; b_i, \sqrt{a}\; e_i)$ with
# $0 \le a \le 1$. What is $v_i^\top v_j$? Why would it be wrong to choose $a$ by the accuracy that it gives?
#
# <details>
# <summary>Solution</summary>
#
# It is $(1 - a)\, b_i^\top b_j + a\, e_i^\top e_j$, so $a = 0$ is plain COTC and $a = 1/2$ is "As a view". Accuracy
# is computed from the true classes, which a user does not have. Moreover, the best of several values of $a$ would tend
# to beat plain COTC by chance alone.
#
# </details>
#
# **2.** Suppose that $e_i = (b_i + z_i)/\sqrt{2}$, where the $z_i$ are random unit vectors in $D$ dimensions, independent
# of everything else. This models continuations that are pure drift. What happens to the cosines $v_i^\top v_j$?
#
# <details>
# <summary>Solution</summary>
#
# Expanding, $e_i^\top e_j = \tfrac12 (b_i^\top b_j + b_i^\top z_j + z_i^\top b_j + z_i^\top z_j)$. The last three terms
# are uncorrelated, each with mean 0 and variance $1/D$. Averaging with $b_i^\top b_j$ shows that $v_i^\top v_j$ is
# $\tfrac34\, b_i^\top b_j$ plus a quarter of those three terms. This noise has a standard deviation of
# $\tfrac14 \sqrt{3/D}$, which is about 0.02 at $D = 384$. The factor $\tfrac34$ does not change which texts are
# nearest, so random drift does little harm. Real drift is worse, because unrelated texts drift to the generator's
# favourite subjects and so become neighbours.
#
# </details>
#
# **3.** Use the imagined text only where it is faithful. Keep $e_i$ where the fidelity of chapter 7, the cosine between
# a text and its continuation, is above its median, and replace it by $b_i$ elsewhere. Does the neighbour precision
# improve?
#
# <details>
# <summary>Solution</summary>
#
# ```python
# fidelity = (b * embed(continuations)).sum(axis=1)
# gated = np.where((fidelity > np.median(fidelity))[:, None], e, b)
# print((labels[neighbours(np.hstack([b, gated]))] == labels[:, None]).mean())
# ```
#
# Compare the result with the first and third bars of this chapter's first figure. The rule drops the worst
# continuations, but the faithful ones that it keeps tend to be those that add the least to their short texts.
#
# </details>
#
# ## History and further reading
#
# Before there were good generators, short texts were extended from other sources. Banerjee et al. (2007) added the
# titles of related Wikipedia articles before clustering, and Phan et al. (2008) added topics from a large external
# corpus before classifying. In both cases the method that benefited read only a bag of words, and so had no other
# outside knowledge. Generated text has been more successful in search. There, doc2query (Nogueira et al., 2019) extends
# a document with likely queries, and HyDE (Gao et al., 2023) replaces a query by the embedding of an imagined document.
