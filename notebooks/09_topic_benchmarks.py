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
# **Rarely, if you have a sentence encoder.** Akash et al. (2023) report that topic models of short
# texts improve when a language model first makes the texts longer. We repeat their comparison on their three corpora,
# with several seeds and with controls, and find:
#
# - Imagining pays for a model that reads only words, such as LDA. A sentence encoder pays more, and generates nothing.
# - The published LCSNTM, trained more briefly than in its paper, scores below the paper's figures and not clearly above CTM, the
#   model that it extends. On TagMyNews we also give it the paper's 100 epochs, and it does worse.
# - Our variant, LCSNTM+, scores above the paper's figures, but not because it imagines. That adds perhaps a point of
#   accuracy on StackOverflow, which three seeds cannot confirm, and nothing on the other two corpora.
# - One of the paper's own generators, BART-large-CNN, brings no clear gain either, on TagMyNews. We did not test its other two.
#
# Four names recur, all from [chapter 8](08_lcsntm.ipynb):
#
# | | Embeds the short text | Embeds the extended text |
# |---|---|---|
# | The published model | **CTM** | **LCSNTM** |
# | With our seven changes | **CTM+** | **LCSNTM+** |
#
# "LDA, extended" is LDA run on the extended texts, and so on. The appendix *The topic models of chapter 9* describes the
# baselines, and lists every departure from the paper.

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
retrain = False  # remake the runs that the next four lines choose, and show those
study = "topics"  # each of the four may be "all"
corpus_name = "tagmynews"
method = "LCSNTM"  # a method, such as "ctm", or a label from a table
seed = 0
records_dir = "output/records"  # where the new records go

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
from shorttext_book.chapters.parameters import check_parameters, flag, integer, one_of, string
from shorttext_book.experiments.studies.topics import FLAN_T5, FORMER_LABELS, STUDIES, WITHOUT_ONE_CHANGE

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
# Every run left a small record, and all our figures are read from those. *Accuracy* is that of logistic regression, which
# tells a text's class from its 20 topic proportions. NPMI and CWE score the coherence of the keywords, and IRBO their
# diversity. **A figure in square brackets is quoted from the paper.**

# %% tags=["hide-input"]
import json
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import say
from shorttext_book.chapters.records import Records, machines_of
from shorttext_book.chapters.style import BLUE, GREEN, GREY, ORANGE, PURPLE, use_style
from shorttext_book.chapters.topic_tables import (
    CORPORA,
    HEADINGS,
    figure_text,
    plot_seeds,
    score_table,
    seeds,
    show_table,
)
from shorttext_book.chapters.verdicts import difference, on_all, paired_difference, verdict
from shorttext_book.experiments.topic_quoted import quoted_scores, quoted_table

use_style()
records = Records(records_dir, retrain=retrain, study=study, corpus=corpus_name, method=method, seed=seed)
runs = {name: records.load(name) for name in STUDIES}

n_topics = runs["topics"]["settings"].str["n_topics"]
twenty = pd.concat([runs["topics"][n_topics == 20], runs["topic_controls"]])
fifty = runs["topics"][n_topics == 50]
paper = quoted_scores("T5")
SO, NEWS, WEB = CORPORA
OUR_NETWORK = [r"(LCSNTM|CTM)\+.*", *(change for change in WITHOUT_ONE_CHANGE if change != "One network")]
SAME_NETWORK = ("|".join(OUR_NETWORK), r"CTM|LCSNTM, (one|CTM's) network|One network, .*")


def gain(label, baseline, corpus, score="accuracy", table=twenty):
    """One model's score minus another's, with a 95% interval over the seeds."""
    paired = any(re.fullmatch(kind, label) and re.fullmatch(kind, baseline) for kind in SAME_NETWORK)
    scores = (seeds(table.set_index("seed"), name, corpus, score) for name in (label, baseline))
    return (paired_difference if paired else difference)(*scores)


# %% [markdown]
# A difference is always the method's score minus its baseline's, and ± gives its 95% interval. Two models with the same network
# get the same first weights from a seed, so we pair their runs by seed; for others we use Welch's interval. The verdicts are those of
# [chapter 6](06_cotc_benchmarks.ipynb). A claim is **reproduced** if the interval lies on the claimed side of zero on every corpus that
# it covers, and **not reproduced** if on some corpus the interval lies on the other side, or holds zero and rules out the paper's
# difference. Otherwise it is **inconclusive**. The paper's NPMI and CWE are on other scales than ours, so for those only the sign counts.
#
# Most of our pretrained models are smaller than the
# paper's. Unless a row names another generator, ours is Flan-T5-small with 32 or 50 tokens, where the quoted figure has
# T5-large with 100 to 200. Our encoder is all-MiniLM-L6-v2, and theirs is paraphrase-distilroberta-base-v2.

# %% tags=["hide-input"]
FULL = ("LCSNTM, 100 epochs", "CTM, 100 epochs")
lengths = pd.concat([runs["topic_lengths"], runs["topic_lengths_other_corpora"]])
table_6 = quoted_table(6)
by_length = table_6.assign(label=table_6["tokens"].map("{} tokens".format)).set_index(["label", "corpus"])


def claim(text, pair, score, corpora, section, claimed=+1, table=twenty, quoted=paper):
    ours = [gain(*pair, corpus, score, table) for corpus in corpora]
    first, second = (quoted.loc[label.removesuffix(", 100 epochs"), score] for label in pair)
    theirs = (first - second)[list(corpora)]
    on_our_scale = theirs if score == "accuracy" else theirs * np.nan
    call = on_all(verdict(one, claimed, other) for one, other in zip(ours, on_our_scale, strict=True))
    figures = "<br>".join(f"{one} [{other:+z.3f}]" for one, other in zip(ours, theirs, strict=True))
    figures = figures.replace(" ± ", "&nbsp;±&nbsp;").replace("-", "−")
    methods = "../book/topic_baselines.md#" + ("lda" if "LDA" in pair else "ctm-and-its-relatives")
    return f"| {text} | **{call}** | {figures} | [table](#{section}), [method]({methods}) |"


extended, published, longer = ("CTM, extended", "CTM"), ("LCSNTM", "CTM"), ("100 tokens", "20 tokens")
with_length = {"table": lengths, "quoted": by_length}
bart = {"table": runs["topic_bart"], "quoted": quoted_scores("BART")}
PAYS, LENGTH, BART, TABLES = "where-imagining-pays", "coherent-in-which-texts", "with-bart", "the-full-tables"
# fmt: off
claims = [
    claim("Extended texts raise CTM's CWE", extended, "cwe", CORPORA, TABLES),
    claim("They raise its NPMI", extended, "npmi", CORPORA, TABLES),
    claim("On TagMyNews they raise LDA's accuracy", ("LDA, extended", "LDA"), "accuracy", [NEWS], PAYS),
    claim("On StackOverflow, drift costs CTM accuracy", extended, "accuracy", [SO], PAYS, claimed=-1),
    claim("There, LCSNTM wins it back", ("LCSNTM", "CTM, extended"), "accuracy", [SO], PAYS),
    claim("LCSNTM is more accurate than CTM", published, "accuracy", CORPORA, PAYS),
    claim("The same on TagMyNews after 100 epochs", FULL, "accuracy", [NEWS], TABLES),
    claim("LCSNTM has a higher NPMI than CTM", published, "npmi", CORPORA, TABLES),
    claim("Imagining 100 tokens gives a higher NPMI than 20 (DistilGPT-2)", longer, "npmi", CORPORA, LENGTH, **with_length),
    claim("With the paper's BART, LCSNTM is more accurate than CTM on TagMyNews", published, "accuracy", [NEWS], BART, **bart),
    claim("With BART, extended texts raise CTM's NPMI there", extended, "npmi", [NEWS], BART, **bart),
]
# fmt: on
say("\n".join(["| Claim | Verdict | Difference | See |", "|---|---|---|---|", *claims]))
epochs = twenty.query("label == 'LCSNTM'")["settings"].str["epochs"]
ONE = "LCSNTM, one network"
say(
    "Several figures in a cell are in the order StackOverflow, TagMyNews, WebSnippets. We count NPMI in the short texts. "
    "The paper does not say where it counts, and in the extended texts the three refuted claims about NPMI would have the paper's "
    "sign, as [a later section](#coherent-in-which-texts) shows. We do not judge its claims for the other baselines, which have one seed here.\n\n"
    f"**The rows named CTM and LCSNTM train for {epochs.min()} to {epochs.max()} epochs, where the paper trains for 100**, and in larger "
    'batches. Only the rows marked "100 epochs" and those [with BART](#with-bart), all on TagMyNews, follow its schedule.\n\n'
    "LCSNTM has one inference network for the mean and another for the variance. With one network for both, it differs "
    "from CTM in nothing but the text that is embedded, so we use that form in the controls below. Its accuracy is within "
    f"{max(abs(gain(ONE, 'LCSNTM', corpus).mean) for corpus in CORPORA):.3f} of LCSNTM's on every corpus."
)

# %% [markdown]
# ## Where imagining pays
#
# To see what imagination is worth, set a model beside the *same* model without it.

# %%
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
show_table(gains, "What imagining adds to accuracy")

# %% tags=["hide-input"]
MODELS = dict.fromkeys(["LDA", "BTM", "GraphBTM", "NQTM", "CLNTM", "CTM", "CTM+"], GREY)
MODELS |= dict.fromkeys(["LDA, extended", "CLNTM, extended", "CTM, extended"], ORANGE)
MODELS |= dict.fromkeys(["LCSNTM", ONE, "LCSNTM+"], BLUE)
KINDS = {"short texts only": GREY, "models the extended text": ORANGE, "reads it, models the short one": BLUE}
accuracy = twenty.pivot_table("accuracy", "label", "corpus")

figure, axes = plt.subplots(1, 3, figsize=(7.5, 4.2), sharey=True)
for axis, corpus in zip(axes, CORPORA, strict=True):
    plot_seeds(axis, twenty, MODELS, corpus, "accuracy")
    theirs = paper["accuracy"].xs(corpus, level="corpus").reindex(list(MODELS))
    tick = axis.scatter(theirs, range(len(MODELS)), marker="|", s=90, color="black")
keys = [plt.Line2D([], [], marker="o", linestyle="", color=colour) for colour in KINDS.values()]
figure.legend([*keys, tick], [*KINDS, "paper (quoted)"], loc="outside upper center", ncols=2)
show_figure(
    "Accuracy with 20 topics; each dot is one seed. The orange models stay below CTM+, which imagines nothing, and "
    "LCSNTM+ stays beside it. The paper's two figures near 0.05 on StackOverflow are those of chance.",
    "Three dot plots, one for each corpus, of the accuracy of thirteen topic models, with ticks for the paper's figures. "
    "CTM+ and LCSNTM+ lie furthest to the right in all three.",
)


def on_each(label, baseline, score="accuracy", table=twenty):
    first, second, third = (gain(label, baseline, corpus, score, table) for corpus in CORPORA)
    return f"{first}, {second} and {third}"


best_of_words = accuracy.loc[["LDA, extended", "CLNTM, extended"]].max()
say(
    "**It pays where a model has no other knowledge from outside the corpus.** LDA and CLNTM gain in five cases of six. "
    "Yet the better of the two still trails CTM on the short texts, by "
    f"{(accuracy.loc['CTM'] - best_of_words).min():.2f} to {(accuracy.loc['CTM'] - best_of_words).max():.2f}. A generator and "
    "a sentence encoder supply much the same knowledge, and the encoder is far cheaper.\n\n"
    "**It harms where the generator does not know the subject.** Extended StackOverflow titles drift, and CTM loses "
    "heavily when it must reconstruct them. Reading them while reconstructing the short text undoes the harm, but adds "
    "little to CTM.\n\n"
    f"**Our lead comes from the seven changes.** From CTM to CTM+, accuracy changes by {on_each('CTM+', 'CTM')}. Beside "
    f"that, imagining is small. With 50 topics it adds {on_each('LCSNTM+', 'CTM+', table=fifty)}, and with 20 it changes NPMI "
    f"by {on_each('LCSNTM+', 'CTM+', 'npmi')}."
)
rows = {
    label: {name: figure_text(seeds(twenty, label, corpus)) for corpus, name in CORPORA.items()}
    for label in ("LDA", "LDA, extended", "CTM", "CTM, extended", "LCSNTM", ONE, "CTM+", "LCSNTM+")
}
best_quoted = quoted_table(4).query("model == 'LCSNTM'").groupby("corpus")["accuracy"].max()
rows = {"The paper's best LCSNTM": best_quoted.rename(CORPORA).map("[{:.3f}]".format).to_dict()} | rows
show_table(pd.DataFrame(rows).T, "Accuracy, with its standard deviation over seeds")

# %% [markdown]
# Two things flatter LCSNTM+ and CTM+. We developed the seven changes on these corpora while looking at these scores, though
# no fit sees a label and no setting differs between corpora. And our encoder's training data included StackExchange
# titles. Expect a smaller lead on new texts.
#
# ### Which of the seven changes pay?
#
# We take LCSNTM+ and undo one of [chapter 8](08_lcsntm.ipynb)'s changes at a time, with three seeds. A negative figure means that the
# change was helping. We ran this study on TagMyNews alone.

# %% tags=["hide-input"]
undone = runs["topic_changes"]
covered = [corpus for corpus, own in undone.groupby("corpus") if set(WITHOUT_ONE_CHANGE) <= set(own["label"])]
worth = pd.DataFrame(
    {
        (corpus, score): {
            change: gain(change, "LCSNTM+", corpus, score, undone) for change in WITHOUT_ONE_CHANGE
        }
        for corpus in covered
        for score in ("accuracy", "npmi", "irbo")
    }
)
show_table(
    worth.map(format).rename(columns=CORPORA | HEADINGS), "LCSNTM+ with one change undone, minus LCSNTM+"
)

# %% [markdown]
# **No single change explains the lead.** On TagMyNews the seven together are worth nearly ten points of accuracy over LCSNTM, yet undoing any
# one of them moves accuracy by less than a point. So the changes stand in for one another: where one is missing, the others do its work.
# Dropout on the inputs is the only one whose loss clearly lowers coherence. To find the smallest set that suffices, one would have
# to add the changes to LCSNTM one at a time, which we have not done.
#
# ### Does the model read what was imagined?
#
# A gain near zero has two readings: the network ignores the imagined text, or reads it and learns nothing new. To tell
# them apart, we spoil it. *Another's continuation* follows each text by what was imagined for a different one. *Another's
# text* replaces the whole extended text.

# %% tags=["hide-input"]
SPOILED = {
    "One network, another's continuation": ONE,
    "One network, another's text": ONE,
    "LCSNTM+, another's continuation": "LCSNTM+",
}
harm = {name: {a: f"{gain(a, b, corpus)}" for a, b in SPOILED.items()} for corpus, name in CORPORA.items()}
show_table(pd.DataFrame(harm), "Accuracy with a spoiled text, minus that with its own")

# %% [markdown]
# Every change is negative, so the models do read the embedding. But a wrong continuation costs much less than a wrong
# text: most of what they use is the short text with which the extended one begins.
#
# ## Coherent in which texts?
#
# Imagined words meet each other in the imagined texts, whether or not they say anything about yours. So the texts in which
# NPMI is counted decide the verdict. To see it, vary the length of what is imagined, as the paper's Table 6 does.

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
    "CTM on TagMyNews headlines extended by DistilGPT-2; each dot is one seed. The more is imagined, the better the topics "
    "describe the imagined texts, and the worse they describe the real ones.",
    "Three line plots against 20 to 100 imagined tokens. NPMI in the extended texts rises, while NPMI in the short texts "
    "and accuracy fall.",
)
KEPT = "CTM, extended, short texts' words"
say(
    "A keyword that no short text holds scores −1, which explains only part of the loss. Limited to the short texts' "
    f"vocabulary, CTM on Flan-T5's extended texts still differs from CTM in NPMI by {on_each(KEPT, 'CTM', 'npmi')}.\n\n"
    "Length harms this model on all three corpora. From 20 tokens to 100, accuracy changes by "
    f"{on_each(*longer, table=lengths)}, and NPMI in the short texts by {on_each(*longer, 'npmi', lengths)}."
)

# %% [markdown]
# Here is Table 6 on all three corpora. Our study of the other two takes 5,000 texts
# of each, as many as TagMyNews has. The paper's generator is GPT-2-large, and its lengths are minimums.
# Its NPMI and CWE are on other scales than ours, so compare the trends: its NPMI rises, as ours does only in the modelled texts.

# %% tags=["hide-input"]
for corpus, name in CORPORA.items():
    labels = list(by_length.index.unique("label"))
    table = score_table(lengths, labels, corpus, ["npmi", "npmi_modelled", "cwe", "irbo"], by_length)
    show_table(table, f"{name}, by length")

# %% [markdown]
# ### Coherence and diversity together
#
# Repeating the commonest words in every topic is an easy way to a high NPMI, so NPMI needs IRBO beside it. One model beats
# another only if it is better in both.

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
    "The best place is the top right. LCSNTM+ and CTM+ are the most coherent, and no other model beats them in both scores. "
    "BTM is the most coherent model without an encoder, and the least diverse.",
    "Three scatter plots of coherence against diversity, one for each corpus. LCSNTM+ and CTM+ nearly coincide at the top "
    "right, and BTM lies a little lower and well to the left.",
)
reranked = twenty.pivot_table("npmi_relevance", "label", "corpus")
lead = (reranked.loc["LCSNTM+"] - reranked.loc[list(MODELS)[:6]].max())[list(CORPORA)]
say(
    "Part of that lead lies in how keywords are ranked. With one ranking for every model, by relevance, the NPMI of "
    "LCSNTM+ differs from the best published short-text model's by {:+.3f}, {:+.3f} and {:+.3f}.".format(
        *lead
    ).replace("-0", "−0")
)

# %% [markdown]
# ## Which generator?
#
# ### With BART
#
# Perhaps our generator is just too small. So BART-large-CNN extends every headline of TagMyNews as in the paper, with two beams
# and 100 to 200 tokens, and the published models train for their 100 epochs. BART runs in 8-bit arithmetic, which takes one
# core about an hour. Its texts ship with the package. The quoted NPMI is on another scale than ours.

# %% tags=["hide-input"]
with_bart, SAME = runs["topic_bart"], "LCSNTM, CTM's network"
labels = ["CTM", "CTM, extended", "LCSNTM", SAME, "CTM+", "LCSNTM+"]
table = score_table(with_bart, labels, NEWS, ["accuracy", "npmi", "npmi_modelled"], bart["quoted"])
show_table(table, "TagMyNews, extended by BART")
say(
    f"LCSNTM is less accurate than CTM here ({gain(*published, NEWS, table=with_bart)}), but BART is not to blame. CTM has one "
    "inference network, and projects the embedding to the vocabulary's size. LCSNTM, as its paper describes it, has two "
    "and no projection. Given CTM's network, it differs from CTM only in the text that it embeds, and the gap closes: "
    f"{gain(SAME, 'CTM', NEWS, table=with_bart)}. The paper's own gain, under a point, lies within that interval, so "
    "three seeds can neither show it nor rule it out. Either way it is small beside what our seven changes add without "
    f"any generator ({gain('CTM+', 'CTM', NEWS, table=with_bart)})."
)

# %% [markdown]
# ### Side by side
#
# Each row changes the generator on TagMyNews. CTM on the extended texts depends most on what was written, so it is the
# sensitive instrument. The *guard* of [chapter 7](07_imagination.ipynb) writes three continuations, and keeps the closest.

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
show_table(pd.DataFrame(changes), "The change in accuracy")

sampled = pd.concat([runs["topic_smollm"], runs["topic_guard"].query("label == 'LCSNTM+: unguarded'")])
say(
    "SmolLM2-360M-Instruct writes 100 fluent tokens for each headline. CTM on those texts is more accurate than on the "
    f"headlines, but its NPMI in the headlines changes by {gain(*extended, NEWS, 'npmi', sampled)}, and it still trails "
    f"CTM+, which imagines nothing: {gain('CTM, extended', 'CTM+', NEWS, table=sampled)} in accuracy. LCSNTM+ does "
    f"better with SmolLM2 than with Flan-T5 ({gain('LCSNTM+', 'LCSNTM+: unguarded', NEWS, table=sampled)}), though not "
    "clearly better than with no generator."
)

# %% [markdown]
# A generator that follows an instruction helps the model that must reconstruct its words. To LCSNTM+, none of the
# table's changes makes a clear difference, though 200 headlines could show only a large one.
#
# ## So, should you imagine?

# %% tags=["hide-input"]
from shorttext_book.experiments.generation_speed import STORED

per_second = json.loads(STORED.read_text())["engines"]["Imaginer, int8"]["tokens_per_second"]
sizes = pd.DataFrame({corpus: seeds(twenty, "LDA", corpus, "sizes").iloc[0] for corpus in CORPORA}).T
say(
    f"At the {per_second:,.0f} tokens a second of chapter 7's fastest engine, imagining StackOverflow would take "
    f"{sizes.loc[SO, 'texts'] * FLAN_T5[SO]['max_new_tokens'] / per_second / 60:.0f} minutes, before the longer texts are "
    f"embedded. Fitting and scoring CTM+ takes {seeds(twenty, 'CTM+', SO, 'cpu_seconds').median():.0f} seconds."
)

# %% [markdown]
# 1. **Start without it.** The package imagines nothing unless you pass an `imaginer`, so
#    `LCSNTM(20).fit(texts, extended=texts)` is CTM+.
# 2. **If the last point matters**, fit LCSNTM+ too, and compare the two over several seeds with `difference`, as above.
# 3. **If your model must be a bag-of-words one**, imagine briefly, with a generator that follows an instruction. Read some
#    continuations first, since on technical texts they drift. Expect keywords that your texts never held.
#
# ## Limitations
#
# The paper's authors name two. A generator that is not tuned to the corpus can leave its subject, the more so the narrower
# that is. And where texts are as short as TagMyNews's, reconstructing them leaves LCSNTM too little to form coherent
# topics from. They suggest steering the generator, of which our guard is a crude form.
#
# This chapter has its own. The paper's BART is run on one corpus, and its encoder on none. Most training is short.
# All seeds read the same imagined texts, so
# the intervals leave out the generator's luck, and one interval in twenty misses by chance. The corpora are English, and no
# person has judged the topics.

# %% tags=["hide-input"]
say(f"{machines_of(runs)} CPUs round differently, which acts like another seed.")

# %% [markdown]
# ## The full tables
#
# A figure in round brackets is the standard deviation over seeds, and a figure without one is a single run.
#
# **The corpora** (the paper's Table 2). It seems to have swapped WebSnippets' counts of texts and of words.

# %% tags=["hide-input", "hide-output"]
table_2 = sizes.round(1).map("{:,g}".format) + quoted_table(2).set_index("corpus").map(" [{:,g}]".format)
show_table(table_2.rename(index=CORPORA, columns={"mean_length": "words per text"}), "After preprocessing")

# %% [markdown]
# **Coherence and diversity** (Table 3). Of the quoted figures, only IRBO is on our scale. "Unseen 0" is the other convention
# for NPMI, under which a pair of words that never meets scores 0. With 50 topics, the published LCSNTM has no run and no row.

# %% tags=["hide-input", "hide-output"]
QUALITY = ["npmi", "npmi_unseen_zero", "npmi_modelled", "cwe", "irbo"]
for corpus, name in CORPORA.items():
    show_table(score_table(twenty, list(MODELS), corpus, QUALITY, paper), f"{name}, 20 topics")
for corpus, name in CORPORA.items():
    labels = [label for label in MODELS if label in set(fifty["label"])]
    table = score_table(fifty, labels, corpus, ["npmi", "cwe", "irbo", "accuracy"], quoted_scores("T5", 50))
    show_table(table, f"{name}, 50 topics")

# %% [markdown]
# **Five-fold accuracy** (Table 4) of logistic regression, naive Bayes, a linear support vector machine and a random forest.

# %% tags=["hide-input", "hide-output"]
CLASSIFIERS = ["accuracy", "accuracy_bayes", "accuracy_svm", "accuracy_forest"]
for corpus, name in CORPORA.items():
    labels = [*MODELS, *(FULL if corpus == NEWS else ())]
    show_table(score_table(twenty, labels, corpus, CLASSIFIERS, paper), f"{name}, 20 topics")

# %% [markdown]
# **Topics of StackOverflow** (Table 5). To avoid picking the best, we fix two words in advance, and show for each model the
# topic that ranks that word highest.


# %% tags=["hide-input", "hide-output"]
def topic_of(word, topics):
    holding = [topic for topic in map(str.split, topics) if word in topic]
    return " ".join(min(holding, key=lambda topic: topic.index(word), default=["in no top ten"])[:5])


first = twenty[(twenty["corpus"] == SO) & (twenty["seed"] == 0)].set_index("label")["keywords"]
examples = {
    word: {label: topic_of(word, first[label]) for label in MODELS if label in first}
    for word in ("oracle", "bash")
}
show_table(pd.DataFrame(examples), "The first seed's topics")

# %% [markdown]
# **Our code against others'.** With the same weights, our CTM gives the loss of its authors' package,
# contextualized-topic-models. With the same keywords, our scores are that package's and gensim's. The last four rows are
# one run of each program, so they also differ by their random numbers.

# %% tags=["hide-input", "hide-output"]
from shorttext_book.experiments.topic_references import RESULT

check = json.loads(RESULT.read_text())
for kind in ("same_weights", "same_keywords"):
    np.testing.assert_allclose(*zip(*check[kind].values(), strict=True), rtol=1e-4)
compared = {
    f"{kind.replace('_', ' ')}: {HEADINGS.get(name, name.replace('kl', 'KL'))}": pair
    for kind in ("same_weights", "same_keywords", "trained_apart")
    for name, pair in check[kind].items()
}
show_table(pd.DataFrame(compared, ["ours", "reference"]).T.map("{:.5f}".format), "On TagMyNews")

# %% [markdown]
# **The prose against the records.** This cell checks what the chapter says in words. With `retrain`, your own runs may
# differ, and it is skipped.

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
        for score in (accuracy[corpus][accuracy.index.isin(list(MODELS))], quality.loc[corpus, "npmi"]):
            assert set(score.nlargest(2).index) == {"LCSNTM+", "CTM+"}
        without_encoder = quality.loc[corpus].loc[list(MODELS)[:5]]
        assert without_encoder["npmi"].idxmax() == quality.loc[corpus, "irbo"].idxmin() == "BTM"
        assert gain(KEPT, "CTM", corpus, "npmi").mean < 0
    assert [gain(*longer, NEWS, score, series).sign for score in TRENDS] == [1, -1, -1]
    assert sum("NPMI" in row and "not reproduced" in row for row in claims) == 3
    modelled = [(extended, twenty), (longer, lengths)]
    assert all(gain(*pair, one, "npmi_modelled", own).mean > 0 for pair, own in modelled for one in CORPORA)
    assert gain(*extended, NEWS, "npmi_modelled", with_bart).sign == 1
    assert 0.085 < gain("LCSNTM+", "LCSNTM", NEWS).mean < 0.1
    assert all(abs(one.mean) < 0.01 for one in worth[NEWS, "accuracy"])
    assert [change for change, one in worth[NEWS, "npmi"].items() if one.sign < 0] == [
        "Dropout on the inputs"
    ]
    assert gain(FULL[0], "LCSNTM", NEWS).mean < 0
    assert (
        gain(
            "CTM, extended: Flan-T5", "CTM, extended: DistilGPT-2", NEWS, table=runs["topic_generators"]
        ).sign
        == 1
    )
    assert {gain(*longer, one, score, lengths).sign for one in CORPORA for score in ("npmi", "accuracy")} == {
        -1
    }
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
# To remake a figure of ours, name its study, corpus, label and seed. Runs that `records_dir` already holds are skipped.
#
# ```bash
# papermill notebooks/09_topic_benchmarks.ipynb out.ipynb -p retrain true \
#     -p study topics -p corpus_name stackoverflow -p method NQTM -p seed 0
# ```
#
# ## Exercises
#
# **1.** A text has $n$ words. How many biterms does it give? What does that do to a corpus of texts of mixed lengths?
#
# <details>
# <summary>Solution</summary>
#
# It gives $n (n - 1) / 2$: none for one word, 6 for four, and 190 for twenty. So BTM learns nothing from a text of one word,
# and counts a text of twenty words about 32 times as much as one of four, where LDA counts it 5 times as much.
#
# </details>
#
# **2.** Two models are run with three seeds each, and both have a standard deviation of 0.01. How large must the difference
# of their means be for its 95% interval to exclude zero?
#
# <details>
# <summary>Solution</summary>
#
# Each mean has the variance $0.01^2 / 3$, so the difference has the standard error $0.01 \sqrt{2/3} = 0.0082$. With four
# degrees of freedom the critical value of Student's $t$ is 2.78, which gives 0.023. An interval that holds zero therefore does not
# show that there is no gain. It shows that any gain is smaller than its upper end, which is why some verdicts are "inconclusive".
#
# </details>
#
# **3.** You have a GPU. Test the paper's claim with its own T5-large.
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
# The texts are imagined once and then come from the cache. The other two are `"gpt2-large"` and `"bart-large-cnn"`.
#
# </details>
#
# ## History and further reading
#
# Probabilistic topic models begin with PLSA (Hofmann, 1999) and LDA (Blei et al., 2003), which learn from the words that
# share a document. Short texts share too few, and three remedies followed. One pools texts into longer ones, by author or
# hashtag (Mehrotra et al., 2013) or by a learned grouping (Zuo et al., 2016). One pools pairs of words over the corpus, as
# BTM does (Yan et al., 2013). One allows a text a single topic (Nigam et al., 2000; Yin and Wang, 2014), which turns topic
# modelling into the clustering of this book's first half.
#
# Neural topic models brought amortised inference: first NVDM (Miao et al., 2016), then ProdLDA (Srivastava and Sutton,
# 2017). GraphBTM (Zhu et al., 2018) and NQTM (Wu et al., 2020) carry the last two remedies over to them. Knowledge from
# outside the corpus came early, from topics learned on a large external collection (Phan et al., 2008), and later from
# pretrained encoders, in CTM (Bianchi et al., 2020) and BERTopic (Grootendorst, 2022). Akash et al. (2023) draw it from a
# generator instead. For the scores, read Lau et al. (2014) on NPMI, Fang et al. (2016) on CWE, and Webber et al. (2010) on
# rank-biased overlap.
