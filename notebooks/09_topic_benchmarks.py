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
# # Is imagination worth its cost?
#
# *Run time: under a minute on one CPU core.*
#
# **Rarely, if you have a pretrained encoder.** Akash et al. (2023), "the paper" of this chapter, report that topic
# models of short texts improve when a language model first *imagines* a continuation of each text. We repeat their
# comparison on their three corpora: question titles (StackOverflow), news headlines (TagMyNews) and search results
# (WebSnippets). We add several seeds, and controls that isolate the effect of the imagined text. These are our
# findings:
#
# - Imagining helps a model that reads only words, such as LDA. But a sentence encoder helps more, and needs no
#   generation.
# - The published LCSNTM, which we train for a fraction of the paper's 100 epochs, is less accurate than the paper's
#   best LCSNTM. It is not clearly better than CTM, the model that it extends. On TagMyNews we also train it for the
#   full 100 epochs, and it does worse than after the short training.
# - Our variant, LCSNTM+, is more accurate than the paper's best LCSNTM, but not because it imagines. Imagining adds
#   perhaps one percentage point of accuracy on StackOverflow, which three seeds cannot confirm, and nothing on the
#   other two corpora.
# - On TagMyNews, imagining also brings no clear gain when we try two other encoders, or one of the paper's own
#   generators, BART-large-CNN.
#
# Four models from [chapter 8](08_lcsntm.ipynb) appear throughout:
#
# | | Embeds the short text | Embeds the extended text |
# |---|---|---|
# | As published | **CTM** | **LCSNTM** |
# | With our seven changes | **CTM+** | **LCSNTM+** |
#
# All four reconstruct the words of the short text, that is, they are trained to make those words probable. In contrast,
# "CTM, extended" is CTM run on the extended texts, so it must reconstruct the imagined words too, and likewise for any
# other model marked "extended". The baselines read only words. They are LDA, three models designed for short texts
# (BTM, GraphBTM and NQTM), and a neural topic model with a contrastive loss (CLNTM). The appendix *The topic models of
# chapter 9* describes them, and lists every departure from the paper. The appendix
# [Further results on topic models](16_further_topic_results.ipynb) has the full tables.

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
from shorttext_book.experiments.studies.topics import FLAN_T5, FORMER_LABELS, STUDIES

check_parameters(
    globals(),
    retrain=flag,
    study=one_of(*STUDIES, "all"),
    corpus_name=one_of(*FLAN_T5, "all"),
    method=string,
    seed=integer(also=("all",)),
    records_dir=string,
)
method = FORMER_LABELS.get(method, method)

# %% [markdown]
# ## The verdicts
#
# All our results are read from the stored records of earlier runs. Unless a section says otherwise, a model has 20
# topics. *Accuracy* is that of a logistic regression that predicts a text's class from its topic proportions, and one
# *point* of accuracy is 0.01. NPMI and CWE score the coherence of the keywords, and IRBO scores their diversity
# ([chapter 8](08_lcsntm.ipynb#scoring-topics)). **A figure in square brackets is quoted from the paper.**

# %% tags=["hide-input"]
import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import say
from shorttext_book.chapters.records import Records, machines_of
from shorttext_book.chapters.style import BLUE, GREY, ORANGE, use_style
from shorttext_book.chapters.topic_tables import (
    CORPORA,
    HEADINGS,
    MODELS,
    compare,
    figure_text,
    plot_seeds,
    quoted_by_length,
    score_table,
    seeds,
    show_table,
    with_epochs,
)
from shorttext_book.chapters.verdicts import on_all, verdict
from shorttext_book.experiments.studies.topics import ENCODERS, WITHOUT_ONE_CHANGE
from shorttext_book.experiments.topic_quoted import quoted_scores, quoted_table

use_style()
records = Records(records_dir, retrain=retrain, study=study, corpus=corpus_name, method=method, seed=seed)
runs = {name: records.load(name) for name in STUDIES}

n_topics = runs["topics"]["settings"].str["n_topics"]
twenty = pd.concat([runs["topics"][n_topics == 20], runs["topic_controls"]])
fifty = runs["topics"][n_topics == 50]
paper = quoted_scores("T5")
SO, NEWS, WEB = CORPORA


def gain(label, baseline, corpus, score="accuracy", table=twenty):
    """One model's score minus another's, with a 95% interval over the seeds."""
    return compare(table, label, baseline, corpus, score)


# %% [markdown]
# A difference is always the method's score minus its baseline's, and the number after ± is half the width of its 95%
# interval over three seeds. If two models have the same network and vocabulary, a seed gives them the same initial
# weights, so we pair their runs by seed. For other models we use Welch's interval, which treats the two sets of runs as
# independent. We call a difference *clear* if its interval excludes zero. Each of the paper's claims gets one of the
# verdicts of [chapter 6](06_cotc_benchmarks.ipynb):
#
# | Verdict | When we give it |
# |---|---|
# | Reproduced | The interval lies on the claimed side of zero on every corpus that the claim covers. We add "but smaller" if the interval excludes the difference that the paper reports. |
# | Not reproduced | On some corpus the interval lies on the other side of zero, or it contains zero and excludes the paper's difference. |
# | Inconclusive | Neither of the above holds. |
#
# The paper's NPMI and CWE are not on the same scale as ours, so for those scores we compare only the sign of a
# difference.
#
# Most of our pretrained models are smaller than the paper's. Unless a row names another generator, ours is
# Flan-T5-small, which writes 32 or 50 tokens, and the quoted figure is for T5-large, which writes 100 to 200. Our
# encoder is all-MiniLM-L6-v2, and the paper's is paraphrase-distilroberta-base-v2.

# %% tags=["hide-input"]
FULL = ("LCSNTM, 100 epochs", "CTM, 100 epochs")
lengths = pd.concat([runs["topic_lengths"], runs["topic_lengths_other_corpora"]])


def claim(text, pair, score, corpora, section, claimed=+1, table=twenty, quoted=paper):
    ours = [gain(*pair, corpus, score, table) for corpus in corpora]
    first, second = (quoted.loc[label.removesuffix(", 100 epochs"), score] for label in pair)
    theirs = (first - second)[list(corpora)]
    on_our_scale = theirs if score == "accuracy" else theirs * np.nan
    call = on_all(verdict(one, claimed, other) for one, other in zip(ours, on_our_scale, strict=True))
    figures = "<br>".join(f"{one} [{other:+z.3f}]" for one, other in zip(ours, theirs, strict=True))
    figures = figures.replace(" ± ", "&nbsp;±&nbsp;").replace("-", "−")
    methods = "../book/topic_baselines.md#" + ("lda" if "LDA" in pair else "ctm-and-its-relatives")
    return f"| {text} | **{call}** | {figures} | [table]({section}), [method]({methods}) |"


extended, published, longer = ("CTM, extended", "CTM"), ("LCSNTM", "CTM"), ("100 tokens", "20 tokens")
with_length = {"table": lengths, "quoted": quoted_by_length()}
bart = {"table": runs["topic_bart"], "quoted": quoted_scores("BART")}
PAYS, BART = "#where-imagining-pays", "#with-bart"
COHERENCE, CLASSIFIERS, LENGTH = (
    f"16_further_topic_results.ipynb#{section}"
    for section in (
        "coherence-and-diversity",
        "accuracy-of-four-classifiers",
        "the-length-of-the-continuation",
    )
)
# fmt: off
claims = [
    claim("Extended texts raise CTM's CWE", extended, "cwe", CORPORA, COHERENCE),
    claim("Extended texts raise CTM's NPMI", extended, "npmi", CORPORA, COHERENCE),
    claim("On TagMyNews, extended texts raise LDA's accuracy", ("LDA, extended", "LDA"), "accuracy", [NEWS], PAYS),
    claim("On StackOverflow, extended texts lower CTM's accuracy", extended, "accuracy", [SO], PAYS, claimed=-1),
    claim("On StackOverflow, LCSNTM is more accurate than CTM on extended texts", ("LCSNTM", "CTM, extended"), "accuracy", [SO], PAYS),
    claim("LCSNTM is more accurate than CTM (both trained briefly)", published, "accuracy", CORPORA, PAYS),
    claim("After 100 epochs, LCSNTM is more accurate than CTM on TagMyNews", FULL, "accuracy", [NEWS], CLASSIFIERS),
    claim("LCSNTM has a higher NPMI than CTM (both trained briefly)", published, "npmi", CORPORA, COHERENCE),
    claim("Imagining 100 tokens gives CTM a higher NPMI than imagining 20 (DistilGPT-2)", longer, "npmi", CORPORA, LENGTH, **with_length),
    claim("With the paper's BART, LCSNTM is more accurate than CTM on TagMyNews", published, "accuracy", [NEWS], BART, **bart),
    claim("With the paper's BART, extended texts raise CTM's NPMI on TagMyNews", extended, "npmi", [NEWS], BART, **bart),
]
# fmt: on
say("\n".join(["| The paper's claim | Verdict | Difference | See |", "|---|---|---|---|", *claims]))
epochs = twenty.query("label == 'LCSNTM'")["settings"].str["epochs"]
ONE = "LCSNTM, one network"
say(
    "Where a cell has three differences, they are for StackOverflow, TagMyNews and WebSnippets, in that order. "
    "We compute NPMI from the short texts, and the paper does not say which texts it uses. If we computed it from "
    "the extended texts, the three claims about NPMI that are not reproduced would have the paper's sign, as "
    "[a later section](#coherent-in-which-texts) explains. We do not judge the paper's claims about the other "
    "baselines, which we ran with only one seed.\n\n"
    f"**The models named CTM and LCSNTM train for {epochs.min()} to {epochs.max()} epochs, whereas the paper trains "
    'for 100**, and they use larger batches. Only the runs marked "100 epochs" and those [with BART](#with-bart), all '
    "on TagMyNews, follow the paper's schedule.\n\n"
    "LCSNTM has one inference network for the mean of the variational posterior and another for its variance. If we "
    "give it one network for both, "
    f'it differs from our briefly trained CTM only in the text that it embeds. We call that model "{ONE}", and use it in the controls '
    f"below. Its accuracy is within {max(abs(gain(ONE, 'LCSNTM', corpus).mean) for corpus in CORPORA):.3f} of "
    "LCSNTM's on every corpus."
)

# %% [markdown]
# ## Where imagining pays
#
# To see what imagination is worth, we compare each model with the *same* model without imagination.

# %% tags=["hide-input"]
PAIRS = {
    "LDA, extended": "LDA",
    "CLNTM, extended": "CLNTM",
    "CTM, extended": "CTM",
    "LCSNTM": "CTM",
    "LCSNTM+": "CTM+",
}
gains = pd.DataFrame(
    {
        name: {f"{a} − {b}": f"{gain(a, b, corpus)}" for a, b in PAIRS.items()}
        for corpus, name in CORPORA.items()
    }
)
show_table(gains, "Accuracy with imagination minus accuracy without it")

# %% tags=["hide-input"]
KINDS = {
    "uses only the short text": GREY,
    "reconstructs the extended text": ORANGE,
    "reads the extended text, reconstructs the short one": BLUE,
}
accuracy = twenty.pivot_table("accuracy", "label", "corpus")

figure, axes = plt.subplots(1, 3, figsize=(7.5, 4.2), sharey=True)
for axis, corpus in zip(axes, CORPORA, strict=True):
    plot_seeds(axis, twenty, MODELS, corpus, "accuracy")
    theirs = paper["accuracy"].xs(corpus, level="corpus").reindex(list(MODELS))
    tick = axis.scatter(theirs, range(len(MODELS)), marker="|", s=90, color="black")
keys = [plt.Line2D([], [], marker="o", linestyle="", color=colour) for colour in KINDS.values()]
figure.legend([*keys, tick], [*KINDS, "paper (quoted)"], loc="outside upper center", ncols=2)
show_figure(
    "The accuracy of each model with 20 topics. Each dot is one seed, and each black tick is a figure from the "
    "paper. The orange models are all less accurate than CTM+, which imagines nothing, and LCSNTM+ is about as "
    "accurate as CTM+. The paper's two figures near 0.05 on StackOverflow are what guessing among its classes would score.",
    "Three dot plots, one for each corpus, of the accuracy of thirteen topic models, with ticks for the paper's figures. "
    "CTM+ and LCSNTM+ lie furthest to the right in all three.",
)


def on_each(label, baseline, score="accuracy", table=twenty):
    first, second, third = (gain(label, baseline, corpus, score, table) for corpus in CORPORA)
    return f"{first}, {second} and {third}"


best_of_words = accuracy.loc[["LDA, extended", "CLNTM, extended"]].max()
say(
    "**Imagining helps a model that has no other knowledge from outside the corpus.** LDA and CLNTM, which read "
    "only words, gain in five of the six combinations of model and corpus, although most of these were run with "
    "only one seed. The exception is LDA on StackOverflow. Yet even with extended texts, the better of the two "
    "models is less accurate than CTM on the "
    f"short texts, by {(accuracy.loc['CTM'] - best_of_words).min():.2f} to "
    f"{(accuracy.loc['CTM'] - best_of_words).max():.2f}. A generator and a sentence encoder supply much the same "
    "knowledge, and the encoder is far cheaper.\n\n"
    "**Imagining does harm where the generator does not know the subject.** The continuations of StackOverflow's "
    "titles drift, and CTM loses a great deal of accuracy when it must reconstruct them. LCSNTM avoids this loss by "
    "reconstructing only the short text, but it gains little over CTM.\n\n"
    "**The lead of LCSNTM+ comes from our seven changes.** On the three corpora, the accuracy of CTM+ minus that of "
    f"CTM is {on_each('CTM+', 'CTM')}. By comparison, the effect of imagining is small, and it stays small under "
    f"other measures. LCSNTM+ minus CTM+ is {on_each('LCSNTM+', 'CTM+', table=fifty)} in accuracy with 50 topics, "
    f"and {on_each('LCSNTM+', 'CTM+', 'npmi')} in NPMI with 20 topics."
)
rows = {
    label: {name: figure_text(seeds(twenty, label, corpus)) for corpus, name in CORPORA.items()}
    for label in ("LDA", "LDA, extended", "CTM", "CTM, extended", "LCSNTM", ONE, "CTM+", "LCSNTM+")
}
best_quoted = quoted_table(4).query("model == 'LCSNTM'").groupby("corpus")["accuracy"].max()
rows = {"The paper's best LCSNTM": best_quoted.rename(CORPORA).map("[{:.3f}]".format).to_dict()} | rows
show_table(
    with_epochs(pd.DataFrame(rows).T, twenty),
    "Mean accuracy, with the standard deviation over seeds in round brackets",
)

# %% [markdown]
# Two things favour LCSNTM+ and CTM+ here. First, we developed the seven changes on these corpora while looking at these
# scores, although no model is trained on a label and no setting differs between corpora. Second, our encoder's training
# data included titles from StackExchange, the family of sites to which StackOverflow belongs. Expect a smaller lead on
# new texts.
#
# ### Does a weaker encoder gain more?
#
# If the generator and the encoder supply the same knowledge, then imagining should help most when the encoder is
# weak. We test this on 1,000 headlines of TagMyNews, with the same Flan-T5 continuations and three encoders:
#
# | Encoder | Full name | What it is |
# |---|---|---|
# | DistilBERT | distilbert-base-uncased | A language model that was never trained to embed sentences; we average its token vectors |
# | MiniLM-L3 | paraphrase-MiniLM-L3-v2 | A sentence encoder with three layers, from the same series as the paper's encoder |
# | MiniLM-L6 | all-MiniLM-L6-v2 | The book's encoder, with six layers and far more training data |
#
# We measure an encoder's strength by the accuracy of a model that uses that encoder and imagines nothing. For each
# encoder, the table gives that accuracy and the change that imagining makes, both for the published model and for our
# variant.

# %% tags=["hide-input"]
by_encoder = runs["topic_encoders"]
columns, added = {}, {}
for plain, imagining in {"CTM": ONE, "CTM+": "LCSNTM+"}.items():
    added[plain] = {
        name: gain(f"{imagining}: {name}", f"{plain}: {name}", NEWS, table=by_encoder) for name in ENCODERS
    }
    columns[plain] = {name: figure_text(seeds(by_encoder, f"{plain}: {name}", NEWS)) for name in ENCODERS}
    columns[f"{imagining} − {plain}"] = {name: f"{change}" for name, change in added[plain].items()}
show_table(pd.DataFrame(columns), "Accuracy without imagination, and the change that imagining makes")

# %% [markdown]
# **We find no sign that a weaker encoder gains more.** LCSNTM+ is about a point less accurate than CTM+ with each of
# the three encoders, and with MiniLM-L6 that small loss is clear. For the published model the result is inconclusive,
# because its accuracy on so few texts varies by several points from seed to seed.
#
# The test is limited, however, because none of the encoders turns out to be weak. With CTM+, their accuracies lie
# within five points of one another, and with CTM, DistilBERT is the best of the three. Any of them may already know
# what this generator can add about a headline. The large gains in this chapter are those of the models that have no
# encoder at all.
#
# ### Which of the seven changes pay?
#
# We take LCSNTM+ and undo one of [its seven changes](08_lcsntm.ipynb#lcsntm-our-variant) at a time, on TagMyNews with three
# seeds. A negative difference means that the model is worse without the change, so the change was helping.

# %% tags=["hide-input"]
undone = runs["topic_changes"]
worth = pd.DataFrame(
    {
        score: {change: gain(change, "LCSNTM+", NEWS, score, undone) for change in WITHOUT_ONE_CHANGE}
        for score in ("accuracy", "npmi", "irbo")
    }
)
show_table(
    worth.map(format).rename(columns=HEADINGS),
    "The score of LCSNTM+ with one change undone, minus its score with all seven",
)

# %% [markdown]
# **No single change explains the lead.** On TagMyNews, the seven changes together add nearly ten points of accuracy to
# LCSNTM. Yet undoing any one of them changes the mean accuracy by less than a point, and none of these differences is
# clear. This suggests that the changes overlap, so that when one is missing the others make up for it. Coherence (NPMI)
# falls clearly only when we undo the dropout on the inputs. When we undo the initial partition, its mean even rises. To
# find the smallest set of changes that suffices, one would have to add them to LCSNTM one at a time, which we have not
# done.
#
# ### Does the model read what was imagined?
#
# A gain near zero has two possible explanations: the network ignores the imagined text, or it reads that text and
# learns nothing new from it. Only a network that reads the text can be harmed by a wrong one, so we give the model
# wrong texts, in two ways. With *another's continuation*, each short text is followed by the continuation of a
# different text. With *another's text*, the whole extended text is replaced by that of a different text. "One network"
# is short for "LCSNTM, one network".

# %% tags=["hide-input"]
SPOILED = {
    "One network, another's continuation": ONE,
    "One network, another's text": ONE,
    "LCSNTM+, another's continuation": "LCSNTM+",
}
harm = {name: {a: f"{gain(a, b, corpus)}" for a, b in SPOILED.items()} for corpus, name in CORPORA.items()}
show_table(pd.DataFrame(harm), "Accuracy with the wrong text minus accuracy with the right one")

# %% [markdown]
# Every difference is negative, although only four of the nine intervals exclude zero, so the models do read the
# embedding. But a wrong continuation costs much less than a wholly wrong text. Most of what the models use is therefore
# the short text at the start of the extended one.
#
# ## Coherent in which texts?
#
# NPMI counts how often keywords occur together in a reference corpus, which can be either the short texts or the
# extended ones. Imagined words occur together in the extended texts whether or not they say anything about the real
# texts, so the choice of reference corpus can decide a verdict. To show this, we vary the length of the continuations,
# as the paper's Table 6 does.

# %% tags=["hide-input"]
TRENDS = {
    "npmi_modelled": "NPMI in the extended texts",
    "npmi": "NPMI in the short texts",
    "accuracy": "accuracy",
}
series = runs["topic_lengths"]
tokens = series["label"].str.split().str[0].astype(int)
figure, axes = plt.subplots(1, 3, figsize=(7.5, 2.5))
for axis, (score, title) in zip(axes, TRENDS.items(), strict=True):
    axis.scatter(tokens, series[score], s=18, color=ORANGE)
    axis.plot(series[score].groupby(tokens).mean(), color=ORANGE)
    axis.set(title=title, xlabel="imagined tokens", xticks=[20, 30, 50, 100])
show_figure(
    "CTM on the headlines of TagMyNews, extended by DistilGPT-2. Each dot is one seed, and the lines join the "
    "means. Longer continuations raise the NPMI in the extended texts (left), but lower the NPMI in the real "
    "headlines (middle) and the accuracy (right).",
    "Three line plots against 20 to 100 imagined tokens. NPMI in the extended texts rises, while NPMI in the short texts "
    "and accuracy fall.",
)
KEPT = "CTM, extended, short texts' words"
say(
    "Longer continuations harm CTM on all three corpora, so we do not reproduce the paper's claim that they "
    f"help. From 20 tokens to 100, accuracy changes by {on_each(*longer, table=lengths)}, and NPMI in the short texts "
    f"changes by {on_each(*longer, 'npmi', lengths)}. [The appendix]({LENGTH}) has the scores at every length.\n\n"
    "One reason for the low NPMI is that an imagined keyword may occur in no short text, and then all its pairs "
    "score −1. But this is only part of the explanation. If we train CTM on Flan-T5's extended texts and allow it "
    "only the vocabulary of the short texts, its NPMI minus "
    f"that of plain CTM is still {on_each(KEPT, 'CTM', 'npmi')}."
)

# %% [markdown]
# ## Which generator?
#
# ### With BART
#
# Perhaps our generator is simply too small. To test this, we let BART-large-CNN extend every headline of TagMyNews as
# in the paper, writing 100 to 200 tokens by beam search with two beams, and we train the published models for their
# full 100 epochs. In 8-bit arithmetic the generation takes about an hour on one core, and the continuations ship with
# the package. In the table, the *modelled texts* are those whose words the model reconstructs. The quoted NPMI is not
# on the same scale as ours.

# %% tags=["hide-input"]
with_bart, SAME = runs["topic_bart"], "LCSNTM, CTM's network"
labels = ["CTM", "CTM, extended", "LCSNTM", SAME, "CTM+", "LCSNTM+"]
table = score_table(with_bart, labels, NEWS, ["accuracy", "npmi", "npmi_modelled"], bart["quoted"])
show_table(table, "TagMyNews extended by BART: mean (standard deviation over seeds) [the paper's figure]")
say(
    f"LCSNTM is less accurate than CTM here ({gain(*published, NEWS, table=with_bart)}), but the cause is its network "
    "and not BART. The published CTM has one inference network, and first projects the embedding to the size of the "
    "vocabulary with a linear layer, which our briefly trained CTM omits. "
    "LCSNTM, as its paper describes it, has two networks and no projection. If we give LCSNTM the network of CTM, the "
    "two differ only in the text that they embed, and the difference in accuracy shrinks to "
    f"{gain(SAME, 'CTM', NEWS, table=with_bart)}. The paper's own gain, which is less than a point, lies within that "
    "interval, so three seeds can neither confirm it nor rule it out. In either case it is small compared with what "
    f"our seven changes add without any generator ({gain('CTM+', 'CTM', NEWS, table=with_bart)})."
)

# %% [markdown]
# ### Side by side
#
# Each row of the next table compares two generators on TagMyNews, or compares a generator with no imagination. We show
# the effect on two models. The first, "CTM, extended", must reconstruct what the generator wrote, so it is the most
# sensitive to the choice of generator. The second, LCSNTM+, is the package's default. The *guard* of
# [chapter 7](07_imagination.ipynb#a-guard-against-drift) writes three continuations and keeps the one whose embedding
# is closest to that of the short text.

# %% tags=["hide-input"]
CHANGES = {
    "Flan-T5 − DistilGPT-2": ("topic_generators", "Flan-T5", "DistilGPT-2"),
    "BART, 50 tokens − Flan-T5 (200 headlines)": ("topic_generators_sample", "BART", "Flan-T5"),
    "guarded − unguarded (1,000 headlines)": ("topic_guard", "guarded", "unguarded"),
}
AGAINST_NONE = {
    "SmolLM2-360M − none (1,000 headlines)": "topic_smollm",
    "BART, as in the paper − none": "topic_bart",
}
changes = {
    reader: {
        row: f"{gain(f'{reader}: {new}', f'{reader}: {old}', NEWS, table=runs[name])}"
        for row, (name, new, old) in CHANGES.items()
    }
    | {row: f"{gain(reader, PAIRS[reader], NEWS, table=runs[name])}" for row, name in AGAINST_NONE.items()}
    for reader in ("CTM, extended", "LCSNTM+")
}
show_table(pd.DataFrame(changes), "Accuracy with the first generator minus accuracy with the second")

sampled = pd.concat([runs["topic_smollm"], runs["topic_guard"].query("label == 'LCSNTM+: unguarded'")])
say(
    "The chat model SmolLM2-360M-Instruct writes 100 tokens of fluent text for each headline. "
    "CTM is more accurate on those extended texts "
    f"than on the headlines. But its NPMI, counted in the headlines, changes by {gain(*extended, NEWS, 'npmi', sampled)}, and it "
    f"is still less accurate than CTM+, which imagines nothing ({gain('CTM, extended', 'CTM+', NEWS, table=sampled)}). "
    "LCSNTM+ is more accurate with SmolLM2 than with Flan-T5 "
    f"({gain('LCSNTM+', 'LCSNTM+: unguarded', NEWS, table=sampled)}), but not clearly more accurate than with no generator."
)

# %% [markdown]
# Flan-T5 and SmolLM2 were both trained to follow instructions, and such a generator helps "CTM, extended", which must
# reconstruct the imagined words. For LCSNTM+, no row of the table shows a clear difference, although a sample of 200
# headlines could reveal only a large one.
#
# ## So, should you imagine?

# %% tags=["hide-input"]
from shorttext_book.experiments.generation_speed import STORED

per_second = json.loads(STORED.read_text())["engines"]["Imaginer, int8"]["tokens_per_second"]
sizes = pd.DataFrame({corpus: seeds(twenty, "LDA", corpus, "sizes").iloc[0] for corpus in CORPORA}).T
say(
    f"At {per_second:,.0f} tokens per second, the best speed in chapter 7, imagining StackOverflow would take "
    f"{sizes.loc[SO, 'texts'] * FLAN_T5[SO]['max_new_tokens'] / per_second / 60:.0f} minutes, and the longer texts "
    "would then still have to be embedded. By comparison, fitting and scoring CTM+ takes "
    f"{seeds(twenty, 'CTM+', SO, 'cpu_seconds').median():.0f} seconds. We therefore advise the following."
)

# %% [markdown]
# 1. **Start without imagination.** The package imagines nothing unless you pass an `imaginer`, so
#    `LCSNTM(20).fit(texts, extended=texts)` is CTM+.
# 2. **If one more point of accuracy matters**, fit LCSNTM+ too, and compare the two over several seeds, as
#    [chapter 8](08_lcsntm.ipynb#which-step-pays) does.
# 3. **If you must use a bag-of-words model**, imagine short continuations with a generator that follows an
#    instruction. Read some of them first, because they drift on technical texts. Expect keywords that never occur in
#    your texts.
#
# ## Limitations
#
# The paper's authors name two limitations. A generator that is not tuned to the corpus can leave its subject,
# especially if that subject is narrow. And when texts are as short as those of TagMyNews, reconstructing them gives
# LCSNTM too little evidence to form coherent topics. The authors suggest steering the generator towards the subject of
# the text, and our guard is a crude way to do that.
#
# Our comparison has limitations of its own. Most of our training is shorter than the paper's. All seeds read the same
# continuations, so the intervals leave out the randomness of the generator. We also report many 95% intervals, and
# about one in twenty will miss the true value by chance. The corpora are all in English, and no person has judged the
# topics.
#
# We did not run the following, so they have no rows in our tables:
#
# - the paper's T5-large, its GPT-2-large and its encoder;
# - the published LCSNTM with 50 topics;
# - on StackOverflow and WebSnippets, the studies of BART, the 100-epoch schedule, the encoders and the seven changes.

# %% tags=["hide-input"]
say(f"Different CPUs round differently, which has the same effect as changing the seed. {machines_of(runs)}")

# %% [markdown]
# ## Checking and repeating the runs
#
# The folded cell checks the statements of this chapter against the records. It is skipped with `retrain`, because
# your own runs may differ from ours.

# %% tags=["hide-cell"]
if not retrain:
    word_gains = [
        gain(f"{name}, extended", name, corpus).mean for name in ("LDA", "CLNTM") for corpus in CORPORA
    ]
    assert sum(one > 0 for one in word_gains) == 5 and (accuracy.loc["CTM"] > best_of_words).all()
    assert all(gain(label, "CTM", corpus).sign == 0 for label in ("LCSNTM", ONE) for corpus in CORPORA)
    assert not (accuracy.loc[["LCSNTM", ONE]] >= best_quoted).any(axis=None)
    assert (accuracy.loc["LCSNTM+"] > best_quoted).all() and gain("CTM, extended", "CTM", SO).mean < -0.2
    assert 0.005 < gain("LCSNTM+", "CTM+", SO).mean < 0.015 and gain("LCSNTM+", "CTM+", SO).sign == 0
    assert all(gain("LCSNTM+", "CTM+", corpus).mean < 0.002 for corpus in (NEWS, WEB))
    for corpus in CORPORA:
        continuation, text, ours = (gain(a, b, corpus).mean for a, b in SPOILED.items())
        assert text < 2 * continuation < 0 and ours < 0
        assert set(accuracy.loc[list(MODELS), corpus].nlargest(2).index) == {"LCSNTM+", "CTM+"}
        assert gain(KEPT, "CTM", corpus, "npmi").mean < 0
    assert [gain(*longer, NEWS, score, series).sign for score in TRENDS] == [1, -1, -1]
    assert sum("NPMI" in row and "not reproduced" in row for row in claims) == 3
    modelled = [(extended, twenty), (longer, lengths)]
    assert all(gain(*pair, one, "npmi_modelled", own).mean > 0 for pair, own in modelled for one in CORPORA)
    assert gain(*extended, NEWS, "npmi_modelled", with_bart).sign == 1
    assert 0.085 < gain("LCSNTM+", "LCSNTM", NEWS).mean < 0.1
    assert all(abs(one.mean) < 0.01 and one.sign == 0 for one in worth["accuracy"])
    assert worth["npmi"]["An initial partition"].mean > 0 > gain("LDA, extended", "LDA", SO).mean
    assert sum(gain(a, b, corpus).sign for a, b in SPOILED.items() for corpus in CORPORA) == -4
    assert [change for change, one in worth["npmi"].items() if one.sign < 0] == ["Dropout on the inputs"]
    assert [one.sign for one in added["CTM+"].values()] == [0, 0, -1]
    assert all(-0.015 < one.mean < -0.005 for one in added["CTM+"].values())
    assert all(one.sign == 0 and one.high - one.mean > 0.04 for one in added["CTM"].values())
    strength = by_encoder.groupby("label")["accuracy"].mean()
    assert np.ptp(strength[[f"CTM+: {name}" for name in ENCODERS]]) < 0.05
    assert strength[[f"CTM: {name}" for name in ENCODERS]].idxmax() == "CTM: DistilBERT"
    assert gain(FULL[0], "LCSNTM", NEWS).mean < 0
    generators = ("CTM, extended: Flan-T5", "CTM, extended: DistilGPT-2")
    assert gain(*generators, NEWS, table=runs["topic_generators"]).sign == 1
    for score in ("npmi", "accuracy"):
        assert all(gain(*longer, corpus, score, lengths).sign == -1 for corpus in CORPORA)
    smollm_signs = {
        extended: 1,
        ("CTM, extended", "CTM+"): -1,
        ("LCSNTM+", "LCSNTM+: unguarded"): 1,
        ("LCSNTM+", "CTM+"): 0,
    }
    assert {pair: gain(*pair, NEWS, table=sampled).sign for pair in smollm_signs} == smollm_signs
    bart_signs = {published: -1, (SAME, "CTM"): 0, ("CTM+", "CTM"): 1, ("LCSNTM+", "CTM+"): 0}
    assert {pair: gain(*pair, NEWS, table=with_bart).sign for pair in bart_signs} == bart_signs
    their_gain = bart["quoted"]["accuracy"].xs(NEWS, level="corpus")[list(published)].diff(-1).iloc[0]
    assert 0 < their_gain < min(0.01, gain(SAME, "CTM", NEWS, table=with_bart).high)
    for name, new, old in CHANGES.values():
        assert gain(f"LCSNTM+: {new}", f"LCSNTM+: {old}", NEWS, table=runs[name]).sign == 0

# %% [markdown]
# To repeat one of our runs, name its study (the group of runs to which it belongs), corpus, method and seed. Runs that
# `records_dir` already holds are skipped.
#
# ```bash
# papermill notebooks/09_topic_benchmarks.ipynb out.ipynb -p retrain true \
#     -p study topics -p corpus_name stackoverflow -p method NQTM -p seed 0
# ```
#
# ## Exercises
#
# **1.** The biterm topic model (BTM) learns from *biterms*, the unordered pairs of words within a text. How many
# biterms does a text of $n$ words give? What does that mean for a corpus whose texts differ in length?
#
# <details>
# <summary>Solution</summary>
#
# It gives $n (n - 1) / 2$ biterms: none for one word, 6 for four, and 190 for twenty. So BTM learns nothing from a text
# of one word, and counts a text of twenty words about 32 times as much as one of four, where LDA counts it 5 times as
# much.
#
# </details>
#
# **2.** Two models are run with three seeds each, and both have a standard deviation of 0.01. How large must the difference
# of their means be for its 95% interval to exclude zero?
#
# <details>
# <summary>Solution</summary>
#
# Each mean has the variance $0.01^2 / 3$, so the difference has the standard error $0.01 \sqrt{2/3} = 0.0082$. Six runs
# and two estimated means leave four degrees of freedom, for which a 95% interval from Student's $t$ extends 2.78
# standard errors to each side. So the difference must exceed 0.023. An interval that contains zero therefore does not
# show that there is no gain. It shows only that any gain is smaller than the interval's upper end, which is why some
# verdicts are "inconclusive".
#
# </details>
#
# **3.** If you have a GPU, test the paper's claim with its own T5-large.
#
# <details>
# <summary>Solution</summary>
#
# ```python
# from shorttext_core import load_benchmark
# from shorttext_book.experiments.topics import score_topic_model
#
# corpus = load_benchmark("tagmynews")
# large = {"model": "t5-large", "min_new_tokens": 100, "max_new_tokens": 200, "top_k": 50, "temperature": 1.0}
# for seed in range(3):
#     control = score_topic_model("ctm", corpus, seed, {"preset": "paper"})
#     imagined = score_topic_model("lcsntm", corpus, seed, {"preset": "paper", "imaginer": large})
#     print(control["scores"]["accuracy"], imagined["scores"]["accuracy"])
# ```
#
# The continuations are generated once, and the later seeds read them from the cache. The paper's other two generators
# are `"gpt2-large"` and `"bart-large-cnn"`.
#
# </details>
#
# ## History and further reading
#
# Probabilistic topic models begin with probabilistic latent semantic analysis (Hofmann, 1999) and LDA (Blei et al.,
# 2003), which learn from the words that occur together in a document. Short texts have too few words for that, and
# three remedies followed. The first pools texts into longer ones, by author or hashtag (Mehrotra et al., 2013) or by a
# learned grouping (Zuo et al., 2016). The second pools the pairs of words of the whole corpus, as BTM does (Yan et al.,
# 2013). The third allows each text only a single topic (Nigam et al., 2000; Yin and Wang, 2014), which turns topic
# modelling into the clustering of this book's first half.
#
# Neural topic models introduced amortised inference, first in the neural variational document model (Miao et al., 2016)
# and then in ProdLDA (Srivastava and Sutton, 2017). GraphBTM (Zhu et al., 2018) and NQTM (Wu et al., 2020) carry the
# second and third remedies over to neural models. Knowledge from outside the corpus came first from topics learned on a
# large external collection (Phan et al., 2008), and later from pretrained encoders, in CTM (Bianchi et al., 2020) and
# BERTopic (Grootendorst, 2022). Akash et al. (2023) draw that knowledge from a generator instead. For the scores, read
# Lau et al. (2014) on NPMI, Fang et al. (2016) on CWE, and Webber et al. (2010) on rank-biased overlap.
