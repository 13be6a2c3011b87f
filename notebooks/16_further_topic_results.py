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
# # Further results on topic models
#
# *Run time: about 30 seconds on one CPU core.*
#
# This appendix holds the full tables behind [chapter 9](09_topic_benchmarks.ipynb), which introduces the models. The
# sections follow Tables 2 to 6 of Akash et al. (2023), which we call "the paper", and a final section checks our code
# against other implementations. [Chapter 8](08_lcsntm.ipynb#scoring-topics) defines the scores: NPMI and CWE measure
# the coherence of the keywords, and IRBO measures their diversity. Higher is better in all three.
#
# Every result of ours is read from a stored record. A table cell gives the mean over seeds, followed by the standard
# deviation in round brackets. A cell without round brackets comes from a single run. **A figure in square brackets is
# quoted from the paper.** Unless a section says otherwise, our generator is Flan-T5-small, and the quoted figures are
# for T5-large.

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
retrain = False  # repeat the runs that the next four lines choose, and show the new runs
study = "topics"  # each of the four may be "all"
corpus_name = "tagmynews"
method = "LCSNTM"  # a method, such as "ctm", or a label from a table
seed = 0
records_dir = "output/records"  # where the new records go

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
from shorttext_book.chapters.parameters import check_parameters, flag, integer, one_of, string
from shorttext_book.experiments.studies.topics import FLAN_T5, FORMER_LABELS

OWN_STUDIES = ["topics", "topic_controls", "topic_lengths", "topic_lengths_other_corpora"]
check_parameters(
    globals(),
    retrain=flag,
    study=one_of(*OWN_STUDIES, "all"),
    corpus_name=one_of(*FLAN_T5, "all"),
    method=string,
    seed=integer(also=("all",)),
    records_dir=string,
)
method = FORMER_LABELS.get(method, method)

# %% tags=["hide-input"]
import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import say
from shorttext_book.chapters.records import Records
from shorttext_book.chapters.style import BLUE, GREEN, PURPLE, use_style
from shorttext_book.chapters.topic_tables import (
    CORPORA,
    HEADINGS,
    MODELS,
    quoted_by_length,
    score_table,
    seeds,
    show_table,
    with_epochs,
)
from shorttext_book.experiments.topic_quoted import quoted_scores, quoted_table

use_style()
records = Records(records_dir, retrain=retrain, study=study, corpus=corpus_name, method=method, seed=seed)
runs = {name: records.load(name) for name in OWN_STUDIES}

n_topics = runs["topics"]["settings"].str["n_topics"]
twenty = pd.concat([runs["topics"][n_topics == 20], runs["topic_controls"]])
fifty = runs["topics"][n_topics == 50]
paper = quoted_scores("T5")
SO, NEWS, WEB = CORPORA

# %% [markdown]
# ## The corpora
#
# The table gives the size of each corpus after preprocessing, beside the paper's Table 2. The paper seems to have
# swapped the number of texts and the size of the vocabulary for WebSnippets.

# %% tags=["hide-input"]
sizes = pd.DataFrame({corpus: seeds(twenty, "LDA", corpus, "sizes").iloc[0] for corpus in CORPORA}).T
table_2 = sizes.round(1).map("{:,g}".format) + quoted_table(2).set_index("corpus").map(" [{:,g}]".format)
headings = {"words": "words in the vocabulary", "mean_length": "words per text"}
show_table(table_2.rename(index=CORPORA, columns=headings), "The corpora after preprocessing")

# %% [markdown]
# ## Coherence and diversity
#
# These tables correspond to the paper's Table 3. Only its IRBO is on the same scale as ours, because the paper does not
# say how it computed NPMI or which word vectors it used for CWE. We give NPMI in three forms
# ([chapter 8](08_lcsntm.ipynb#coherence-npmi)):
#
# - The first is our usual one. It counts pairs of keywords in the short texts, and is smoothed by adding a tiny
#   constant to the probability of each pair.
# - The second instead gives the score 0 to an *unseen pair*, that is, to two keywords that never occur in the same
#   text.
# - The third counts the pairs in the *modelled texts*, which are the texts whose words the model reconstructs. It
#   differs from the first only for the models marked "extended".

# %% tags=["hide-input"]
QUALITY = ["npmi", "npmi_unseen_zero", "npmi_modelled", "cwe", "irbo"]
for corpus, name in CORPORA.items():
    table = score_table(twenty, list(MODELS), corpus, QUALITY, paper)
    show_table(with_epochs(table, twenty[twenty["corpus"] == corpus]), f"{name}, 20 topics")

# %% [markdown]
# ### Both scores together
#
# A model can reach a high NPMI simply by repeating the most common words in every topic, so NPMI must be read together
# with IRBO. One model beats another only if it is better in both.

# %% tags=["hide-input"]
NAMED = {"LCSNTM+": BLUE, "CTM+": GREEN, "BTM": PURPLE, "CTM": "black"}
quality = twenty[twenty["label"].isin(MODELS)].groupby(["corpus", "label"])[["irbo", "npmi"]].mean()
figure, axes = plt.subplots(1, 3, figsize=(7.5, 3))
for axis, (corpus, name) in zip(axes, CORPORA.items(), strict=True):
    points = quality.loc[corpus]
    axis.plot(*points.drop(list(NAMED)).T.values, "o", color="0.75", markersize=4, label="the others")
    for label, colour in NAMED.items():
        axis.plot(*points.loc[label], "x" if label == "CTM+" else "o", color=colour, label=label)
    axis.set(title=name, xlabel="diversity (IRBO)")
axes[0].set_ylabel("NPMI in the short texts")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
show_figure(
    "The mean coherence and diversity of each model with 20 topics. The top right is best. LCSNTM+ and CTM+ are the "
    "most coherent models. BTM is the most coherent of the classical short-text models, but it is also the least diverse.",
    "Three scatter plots of coherence against diversity, one for each corpus. LCSNTM+ and CTM+ lie close together at "
    "the top right, and BTM lies a little lower and well to the left.",
)
reranked = twenty.pivot_table("npmi_relevance", "label", "corpus")
lead = (reranked.loc["LCSNTM+"] - reranked.loc[list(MODELS)[:6]].max())[list(CORPORA)]
leads = ", ".join(f"{value:+.3f} on {CORPORA[corpus]}" for corpus, value in lead.items()).replace("-", "−")
say(
    "Part of the lead of LCSNTM+ in NPMI comes from ranking its keywords by relevance, the rule of chapter 8. If "
    "every model uses that rule, "
    f"the NPMI of LCSNTM+ minus that of the best published model that imagines nothing is {leads}."
)

if not retrain:
    for corpus in CORPORA:
        assert set(quality.loc[corpus, "npmi"].nlargest(2).index) == {"LCSNTM+", "CTM+"}
        without_encoder = quality.loc[corpus].loc[list(MODELS)[:5]]
        assert without_encoder["npmi"].idxmax() == quality.loc[corpus, "irbo"].idxmin() == "BTM"

# %% [markdown]
# ### With 50 topics
#
# The paper's Table 3 also gives scores for models with 50 topics. To those scores we add the accuracy of a logistic
# regression on the topic proportions.

# %% tags=["hide-input"]
for corpus, name in CORPORA.items():
    labels = [label for label in MODELS if label in set(fifty["label"])]
    table = score_table(fifty, labels, corpus, ["npmi", "cwe", "irbo", "accuracy"], quoted_scores("T5", 50))
    show_table(with_epochs(table, fifty[fifty["corpus"] == corpus]), f"{name}, 50 topics")

# %% [markdown]
# ## Accuracy of four classifiers
#
# As in the paper's Table 4, four classifiers predict a text's class from its topic proportions, in five-fold
# cross-validation. They are logistic regression, naive Bayes, a linear support vector machine (SVM) and a random
# forest. The table for TagMyNews ends with the published CTM and LCSNTM, trained for the full 100 epochs.

# %% tags=["hide-input"]
CLASSIFIERS = ["accuracy", "accuracy_bayes", "accuracy_svm", "accuracy_forest"]
for corpus, name in CORPORA.items():
    labels = [*MODELS, *(("CTM, 100 epochs", "LCSNTM, 100 epochs") if corpus == NEWS else ())]
    table = score_table(twenty, labels, corpus, CLASSIFIERS, paper)
    table = table.rename(columns={"accuracy": "logistic regression"})
    show_table(with_epochs(table, twenty[twenty["corpus"] == corpus]), f"{name}, 20 topics")

# %% [markdown]
# ## Example topics
#
# The paper's Table 5 shows topics of StackOverflow. So that we cannot pick the best examples, we fix two words in
# advance, "oracle" and "bash". For each word and each model, we find the topic that ranks the word highest, and show
# its first five keywords.


# %% tags=["hide-input"]
def topic_of(word, topics):
    holding = [topic for topic in map(str.split, topics) if word in topic]
    best = min(holding, key=lambda topic: topic.index(word), default=None)
    return " ".join(best[:5]) if best else "(not a keyword of any topic)"


first = twenty[(twenty["corpus"] == SO) & (twenty["seed"] == 0)].set_index("label")["keywords"]
examples = {
    word: {label: topic_of(word, first[label]) for label in MODELS if label in first}
    for word in ("oracle", "bash")
}
show_table(pd.DataFrame(examples), "Topics of StackOverflow, from the first seed")

# %% [markdown]
# ## The length of the continuation
#
# As in the paper's Table 6, we run CTM on texts that were extended by 20 to 100 tokens. We use 5,000 texts of each
# corpus, which is the size of TagMyNews. Our generator is DistilGPT-2, whereas the paper uses GPT-2-large and sets only
# a minimum length. The paper's NPMI and CWE are not on the same scale as ours, so compare only the trends. From 20
# tokens to 100 the paper's NPMI rises. Ours falls when it is counted in the short texts, and rises only when it is
# counted in the modelled texts, which here are the extended ones.

# %% tags=["hide-input"]
lengths, by_length = (
    pd.concat([runs["topic_lengths"], runs["topic_lengths_other_corpora"]]),
    quoted_by_length(),
)
for corpus, name in CORPORA.items():
    labels = list(by_length.index.unique("label"))
    table = score_table(lengths, labels, corpus, ["npmi", "npmi_modelled", "cwe", "irbo"], by_length)
    show_table(table, f"{name}, by the length of the continuation")

# %% [markdown]
# ## Our code against other implementations
#
# Given the same weights, our CTM computes the same loss as its authors' package, contextualized-topic-models. Given the
# same keywords, our NPMI and IRBO equal those of that package and of gensim. For the last four rows, we trained our CTM
# and theirs separately, once each. Those figures are not expected to match exactly, because the two programs draw
# different random numbers.

# %% tags=["hide-input"]
from shorttext_book.experiments.topic_references import RESULT

check = json.loads(RESULT.read_text())
for kind in ("same_weights", "same_keywords"):
    np.testing.assert_allclose(*zip(*check[kind].values(), strict=True), rtol=1e-4)
compared = {
    f"{kind.replace('_', ' ').replace('apart', 'separately')}: {HEADINGS.get(name, name.replace('kl', 'KL'))}": pair
    for kind in ("same_weights", "same_keywords", "trained_apart")
    for name, pair in check[kind].items()
}
table = pd.DataFrame(compared, ["our code", "the reference"]).T
show_table(table.map("{:.5f}".format), "Our code and the reference implementations, on TagMyNews")
