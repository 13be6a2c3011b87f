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
# The two halves of this book treat one ailment, the lack of words in a short text, with different medicine. COTC
# ([chapter 5](05_cotc.ipynb)) borrows evidence from a text's neighbours in the corpus. Imagination
# ([chapter 7](07_imagination.ipynb)) borrows it from a language model. Neither paper asks whether the two add up.
#
# We build three ways to hand COTC the imagined text, none of which changes COTC itself, and measure them on whole
# corpora. Then we turn the question round: COTC gives keywords for each cluster, so how good a topic model is it?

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
retrain = False  # make the chosen runs again, and show them in place of the stored ones
corpus_name = "tagmynews"  # of the live example and of those runs; or "all"
method = "all"  # a table's label, such as "As a view"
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

from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import load_corpus, say
from shorttext_book.chapters.records import Records, machines_of
from shorttext_book.chapters.style import BLUE, GREEN, GREY, ORANGE, PURPLE, use_style
from shorttext_book.chapters.verdicts import difference
from shorttext_book.experiments import imagined_clustering as package
from shorttext_core import Imaginer

use_style()
pd.set_option("display.max_colwidth", None, "display.html.use_mathjax", False)
corpus = load_corpus("tagmynews" if corpus_name == "all" else corpus_name)

# %% [markdown]
# ## Three ways in
#
# COTC reads two things about the $i$-th of $N$ short texts $x_i$: its unit-length embedding $b_i$, and its TF-IDF
# vector $t_i$. From these it finds each text's $L$ neighbours. So there are three places where the continuation $y_i$
# can enter: the embedding, the neighbours and the words. Write $e_i$ for the unit-length embedding of the extended
# text, which is $x_i$ followed by $y_i$. It is the vector that LCSNTM reads in [chapter 8](08_lcsntm.ipynb).
#
# We build each way on a small sample. The continuations are Flan-T5-small's, and ship with the package.
# **They are model-written: invented, unfiltered, and no statement of fact.**

# %%
from shorttext_book.experiments.imagined import load_continuations, sample_of
from shorttext_book.experiments.studies.imagined_clustering import IMAGINERS
from shorttext_core.text.encoders import embed

sample = sample_of(corpus, 500)
texts, labels = sample.texts, sample.labels
continuations = load_continuations(sample, Imaginer(**IMAGINERS.get(corpus.name, {}), verbose=False))

b = embed(texts)
e = embed([f"{x} {y}" for x, y in zip(texts, continuations, strict=True)], max_tokens=512)

# %% [markdown]
# ### As a view
#
# Put the two embeddings side by side, as one vector $v_i = (b_i, e_i) / \sqrt{2}$. It has unit length, and
#
# $$
# v_i^\top v_j = \tfrac12\, b_i^\top b_j + \tfrac12\, e_i^\top e_j .
# $$
#
# Two texts are now alike as far as they are alike on average, as written and as imagined. COTC's first layer sees both
# halves, and is free to weigh them otherwise.

# %%
as_view = np.hstack([b, e]) / np.sqrt(2)

assert np.allclose(as_view @ as_view.T, (b @ b.T + e @ e.T) / 2, atol=1e-5)
assert np.allclose(as_view, package.as_view(b, e), atol=1e-5)

# %% [markdown]
# ### As a source of neighbours
#
# A view lets invented content into the representation. A more cautious way lets the imagination only *point*. Find each
# text's $L = 10$ nearest texts by the cosine of the $e_i$, minus their mean. Let $\mathcal N_i$ hold these, the texts that
# chose $i$ in turn, and $i$ itself. Then average the embeddings of the real texts:
#
# $$
# v_i = \frac{\sum_{j \in \mathcal N_i} b_j}{\big\lVert \sum_{j \in \mathcal N_i} b_j \big\rVert}.
# $$
#
# Averaging over neighbours changes a clustering by itself, whoever chose them. So this way needs a control,
# **own neighbours**: the same formula, with the neighbours found from the $b_i$.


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
assert np.mean(agreement > 0.9999) > 0.98  # a near tie for the tenth place can fall either way

# %% [markdown]
# ### As extra words
#
# Chapter 7 argued that imagination has most to offer to the view that knows nothing about words. So we leave $b_i$
# alone, and append three words to the text from which $t_i$ is made. A word $w$ that occurs $c_{iw} \ge 1$ times in
# $y_i$, and in $n_w$ of all the continuations, has the TF-IDF weight
#
# $$
# (1 + \log c_{iw}) \Big(1 + \log \frac{1 + N}{1 + n_w}\Big).
# $$
#
# We take the three heaviest among those that $x_i$ lacks and at least two short texts use. The second factor discounts the
# generator's favourite words, and the last condition keeps every keyword a word of the real corpus.

# %%
from shorttext_core.text.words import Vocabulary

vocabulary = Vocabulary.from_texts(texts, max_words=None)
c, own = (vocabulary.counts(documents).toarray() for documents in (continuations, texts))
weight = (1 + np.log(c.clip(min=1))) * (1 + np.log((1 + len(texts)) / (1 + (c > 0).sum(axis=0))))
weight[(c == 0) | (own > 0)] = 0
heaviest = np.argsort(-weight, axis=1, kind="stable")[:, :3]
extra = [[vocabulary.words[w] for w in best if weight[i, w]] for i, best in enumerate(heaviest)]

assert extra == package.extra_words(texts, continuations, 3)
pd.DataFrame({"short text": texts, "continuation": continuations, "extra": map(", ".join, extra)}).head(3)

# %% [markdown]
# ### What each does to the neighbours
#
# COTC learns from neighbours, so a first test needs no training: what share of a text's ten neighbours have its class?
# Here and below, the labels only score.

# %%
with_words = [" ".join([x, *words]) for x, words in zip(texts, extra, strict=True)]
spaces = {
    "embedding of the short text": b,
    "embedding of the extended text": e,
    "both, as a view": as_view,
    "TF-IDF of the short text": vocabulary.tfidf(texts).toarray(),
    "TF-IDF with extra words": vocabulary.tfidf(with_words).toarray(),
}
precision = 100 * pd.DataFrame(
    {name: (labels[neighbours(space)] == labels[:, None]).mean(axis=1) for name, space in spaces.items()}
)

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(7, 2.6))
axis.barh(
    list(spaces), precision.mean(), xerr=precision.sem(), capsize=3, color=[GREY, ORANGE, BLUE, GREY, GREEN]
)
axis.set(xlabel="neighbours that have the text's class (%)", ylabel="neighbours found by")
axis.invert_yaxis()
show_figure(
    "How often a text's neighbours have its class, by what they were found with.",
    "Five horizontal bars of neighbour precision, for embeddings and TF-IDF with and without imagination.",
)

means = precision.mean().to_numpy()
say(
    f"Compare each coloured bar with the grey one above it; the whiskers are standard errors over {len(texts)} texts. "
    f"Against the short text's embedding, the extended text's changes the share by {means[1] - means[0]:+.1f} points, and "
    f"the two together by {means[2] - means[0]:+.1f}. Extra words change that of TF-IDF by {means[4] - means[3]:+.1f}, "
    f"to {means[4]:.0f}%, where the plain embedding has {means[0]:.0f}%."
)

# %% [markdown]
# Each way is one call. `embeddings=` replaces $b_i$, and the texts supply $t_i$:
#
# ```python
# COTC(K).fit(texts, embeddings=as_view)
# COTC(K).fit(texts, embeddings=as_neighbours)
# COTC(K).fit(with_words, embeddings=b)
# ```
#
# New texts must be prepared in the same way before `predict`, so each of them has to be imagined too.

# %% [markdown]
# ## On whole corpora
#
# TagMyNews holds headlines, which is what our generator's prompt asks about. Tweet holds strings of keywords in many small
# classes. The study also defines runs on StackOverflow, whose classes hang on technical names that a small generator may not know.
# We have not made those; the command below does, with `-p corpus_name stackoverflow`.
#
# Every run has COTC's defaults and the true number of classes. No setting of the three ways was tuned, and none differs
# between corpora. The continuations have 32 tokens, or 50 for StackOverflow; those of Tweet and StackOverflow were
# written in 8-bit arithmetic. Plain COTC is the benchmark of [chapter 6](06_cotc_benchmarks.ipynb). The runs are read from their
# records; this command remakes one cell of the table:
#
# ```bash
# papermill notebooks/10_imagined_clustering.ipynb out.ipynb -p retrain true \
#     -p corpus_name tweet -p method "As a view" -p seed 0
# ```


# %% tags=["hide-input"]
def load(study):
    """A study's records, with the runs that the parameters choose made afresh."""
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
plain = (
    Records().load("benchmark").query("method == 'cotc' and corpus in @CORPORA").assign(label="Plain COTC")
)
runs = pd.concat([plain, load("imagined_clustering")], ignore_index=True)
runs[["acc", "nmi"]] *= 100
covered = set(runs.loc[runs["label"].isin(WAYS), "corpus"])
CORPORA = {name: title for name, title in CORPORA.items() if name in covered}
ORDER = ["Plain COTC", *WAYS]


def accuracies(name, label):
    return runs.loc[(runs["corpus"] == name) & (runs["label"] == label), "acc"]


figure, axes = plt.subplots(1, len(CORPORA), figsize=(8.5, 2.8), sharey=True, squeeze=False)
for axis, (name, title) in zip(axes[0], CORPORA.items(), strict=True):
    accuracy = {label: accuracies(name, label) for label in ORDER}
    axis.axvspan(
        accuracy["Plain COTC"].min(), accuracy["Plain COTC"].max(), color=GREY, alpha=0.2, linewidth=0
    )
    for row, (label, values) in enumerate(accuracy.items()):
        axis.plot(values, [row] * len(values), "o", color=WAYS.get(label, GREY), alpha=0.75)
        if values.empty:
            axis.text(
                0.5, row, "not run", transform=axis.get_yaxis_transform(), ha="center", va="center", size=9
            )
    axis.set(
        title=title, xlabel="accuracy (%)", yticks=range(len(ORDER)), yticklabels=ORDER, ylim=(4.5, -0.5)
    )
    axis.margins(x=0.12)
    axis.locator_params(axis="x", nbins=4)
show_figure(
    "Each way of imagining, with a dot for each seed. The grey band spans plain COTC's seeds.",
    "Dot plots of accuracy, one for each corpus, with a row for plain COTC and each of four ways.",
)

# %% [markdown]
# Each dot is one seed, and the grey band spans the seeds of plain COTC. A way helps only if its dots lie to the right of
# the band. Mind the axes: each corpus has its own. The table gives the means, with the standard deviation over seeds
# and, in brackets, their number.


# %% tags=["hide-input"]
def cell(values):
    spread = f" ± {values.std():.1f}" if len(values) > 1 else ""
    return f"{values.mean():.1f}{spread} ({len(values)})"


tables = {
    score.upper(): runs.pivot_table(score, "label", "corpus", cell).reindex(
        index=ORDER, columns=list(CORPORA)
    )
    for score in ("acc", "nmi")
}
pd.concat(tables).rename(columns=CORPORA).rename_axis(index=[None, None], columns=None).fillna("not run")


# %% tags=["hide-input"]
def compare(name, label, reference="Plain COTC"):
    return difference(accuracies(name, label), accuracies(name, reference))


def in_words(label, reference="Plain COTC"):
    return ", ".join(f"{compare(name, label, reference):.1f} on {title}" for name, title in CORPORA.items())


imagining = list(WAYS)[:3]
changes = [compare(name, label) for name in CORPORA for label in imagining]
outcomes = pd.DataFrame([(one.mean, one.sign) for one in changes]).dropna()
say(
    "These are the changes in points of accuracy, with Welch's 95% intervals over the seeds:\n\n"
    + "\n".join(f"- **{label}**, against plain COTC: {in_words(label)}." for label in imagining)
    + f"\n- **As neighbours**, against its control: {in_words('As neighbours', 'Own neighbours')}.\n\n"
    f"Of the {len(outcomes)} comparisons with plain COTC, {(outcomes[1] > 0).sum()} have an interval above zero and "
    f"{(outcomes[1] < 0).sum()} below; the mean change is {outcomes[0].mean():+.1f} points. "
    f"{machines_of({'imagined_clustering': runs})} CPUs round differently, which acts like another seed."
)
if runs.groupby(["label", "corpus"]).size().min() < 3:
    say("**Some cells have fewer than three seeds, so a small change above or below may be chance.**")
elif not (outcomes[1] > 0).any():
    say("**No way of imagining clearly beats plain COTC, on any of the corpora.**")
elif outcomes[0].mean() <= 0:
    say("**Imagination does not help COTC on average.** With so few seeds, a lone gain can be chance.")

# %% [markdown]
# Why might imagination have little to give? The continuation holds no information that the short text lacks (chapter 7,
# exercise 3). It can only spell out what the generator knows, and COTC already has two such sources: a pretrained encoder,
# and real neighbours, which do not drift. Read the control with care, too. COTC smooths over neighbours by itself, so
# averaging beforehand smooths twice, which can dissolve small classes whoever chose the neighbours.
#
# These runs try one small generator, short continuations and a frozen encoder. They do not settle what a large
# generator would add, nor what imagined texts would do as the augmentations of a fine-tuned encoder.
#
# ## COTC's keywords as topics
#
# A cluster with its ten keywords looks just like a topic, so we score it as [chapter 9](09_topic_benchmarks.ipynb) scores
# topics. NPMI, from $-1$ to 1, says how often a topic's words occur together in the short texts. IRBO, from 0 to 1, says
# how much the topics differ from one another. To make the comparison even, plain COTC is fitted with 20 clusters on the
# texts that the topic models get, and its keywords are limited to their vocabulary. It uses no imagination.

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
    "Coherence against diversity, for COTC's keywords and four topic models.",
    "Three scatter plots of NPMI against IRBO, one for each corpus, with a mark for each model and seed.",
)

scores = topics.pivot_table(["npmi", "irbo"], "label", "corpus")
scores = scores.reindex(
    index=list(MODELS), columns=pd.MultiIndex.from_product([["npmi", "irbo"], TOPIC_CORPORA])
)
lead = (scores.loc["COTC"] - scores.loc["LCSNTM+"]).unstack(0).dropna()
say(
    "Each mark is one seed, and the best place is the top right. COTC's keywords minus LCSNTM+'s: "
    + "; ".join(
        f"{row.npmi:+.3f} in NPMI and {row.irbo:+z.3f} in IRBO on {TOPIC_CORPORA[name]}"
        for name, row in lead.iterrows()
    )
    + ". The table gives the means over seeds."
)
table = scores.map(lambda value: "not run" if np.isnan(value) else f"{value:.3f}").rename_axis(None)
pd.concat({score.upper(): table[score] for score in ("npmi", "irbo")}).rename(columns=TOPIC_CORPORA)

# %% [markdown]
# Numbers hide what the lists are like. Here are three of COTC's, each with the topic of LCSNTM+ that shares most words.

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
# The rows go from COTC's largest cluster to its smallest. Good keywords do not make COTC a topic model: it gives a text one
# cluster, where LCSNTM gives it proportions of several topics. But a text of a few words seldom has more than one subject.
#
# ## Summary
#
# - Imagined text can enter COTC as a second embedding, as the judge of who is whose neighbour, or as extra words. Each is
#   a few lines around `fit(texts, embeddings=...)`. In the runs made, none clearly helps.
# - A change must be judged against the spread over seeds, and against a control that does the same with no imagination.
# - Imagining costs many times what the clustering does, and must be repeated for every new text. Try plain COTC first.
# - COTC's keywords can be scored as topics, and need no generator.
#
# ## Exercises
#
# **1.** Weigh the view: let $v_i = (\sqrt{1 - a}\; b_i, \sqrt{a}\; e_i)$ with $0 \le a \le 1$. What is $v_i^\top v_j$?
# Why may $a$ not be chosen from the table above?
#
# <details>
# <summary>Solution</summary>
#
# It is $(1 - a)\, b_i^\top b_j + a\, e_i^\top e_j$, so $a = 0$ is plain COTC and $a = 1/2$ our view. The table's accuracies
# use the true classes, which a user does not have. The best of several values of $a$ would also beat plain COTC by chance
# alone, since $a = 0$ is among them.
#
# </details>
#
# **2.** Suppose that $e_i = (b_i + z_i)/\sqrt{2}$, where the $z_i$ are random unit vectors in $D$ dimensions, independent
# of everything else: an imagination that is all drift. What does the view do to the cosines?
#
# <details>
# <summary>Solution</summary>
#
# Expanding, $e_i^\top e_j = \tfrac12 (b_i^\top b_j + b_i^\top z_j + z_i^\top b_j + z_i^\top z_j)$. The last three terms
# are uncorrelated, each with mean 0 and variance $1/D$. So $v_i^\top v_j = \tfrac34\, b_i^\top b_j$ plus noise with a
# standard deviation of $\tfrac14 \sqrt{3/D}$, which is about 0.02 at $D = 384$. Random drift does little harm. Real drift is
# worse than random: unrelated texts drift to the same favourite subjects, and so become neighbours.
#
# </details>
#
# **3.** Let the imagination speak only where it is faithful: use $e_i$ where the fidelity of chapter 7 is above its median,
# and $b_i$ elsewhere. Do the neighbours improve?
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
# Compare with the first and third bars of the first figure. The gate drops the worst continuations, but the faithful ones
# that it keeps are those that add least.
#
# </details>
#
# ## History and further reading
#
# Lengthening short texts is an old idea. To cluster them, Banerjee et al. (2007) added the titles of related Wikipedia articles. To
# classify them, Phan et al. (2008) added topics that were learned on a large outside collection. Both helped a bag of words, which has no
# other knowledge. Generated text has had more success in search, where doc2query (Nogueira et al., 2019) adds likely questions to a
# document, and HyDE (Gao et al., 2023) embeds an imagined answer in place of the question.
