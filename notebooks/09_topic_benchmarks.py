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
# Akash et al. (2023) report that topic models of short texts improve when a language model first makes the texts
# longer, and that LCSNTM, the model of [chapter 8](08_lcsntm.ipynb), gets the benefit without the drift. This chapter
# repeats their comparison of seven models on three corpora, and adds what it lacks: several seeds, and controls that
# tell imagination apart from everything else in the model. By the end you can decide whether to imagine your own texts.
#
# Each run left a record, and every figure of ours is read from those. Read them with three cautions:
#
# - **Our generators are small.** The paper writes 100 to 200 tokens with models of 400 to 800 million weights. Unless a
#   study names another generator, we use Flan-T5-small, for 32 tokens on TagMyNews and 50 on the other corpora. What fails
#   here might work at their scale.
# - **Our encoder is not the paper's.** We use all-MiniLM-L6-v2, whose training data included StackExchange titles; the
#   paper uses paraphrase-distilroberta-base-v2. A lead over the paper is not all the method's.
# - **LCSNTM's default was developed on these three corpora**, while we looked at these scores. No fit sees a label and
#   no setting differs between corpora, but of the baselines only LDA and GraphBTM had any such attention. Expect a smaller lead on new data.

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
retrain = False  # remake the runs that the next four lines choose, and show those
study = "topics"  # each of the four may be "all"
corpus_name = "tagmynews"
method = "LCSNTM"  # a method, such as "ctm", or a label from a table
seed = 0
records_dir = "output/records"  # where the new records go

# %% tags=["hide-cell"]
from shorttext_core.chapters.parameters import check_parameters, flag, integer, one_of, string
from shorttext_core.experiments.studies.topics import STUDIES, T5

check_parameters(
    globals(),
    retrain=flag,
    study=one_of(*STUDIES, "all"),
    corpus_name=one_of(*T5, "all"),
    method=string,
    seed=integer(also=("all",)),
    records_dir=string,
)

# %%
import json
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display

from shorttext_core.chapters.notices import say
from shorttext_core.chapters.records import Records
from shorttext_core.chapters.style import BLUE, GREEN, GREY, ORANGE, RED, use_style

use_style()
records = Records(records_dir, retrain=retrain, study=study, corpus=corpus_name, method=method, seed=seed)
runs = {name: records.load(name) for name in STUDIES}

# %% tags=["hide-cell"]
NAMES = {"stackoverflow": "StackOverflow", "tagmynews": "TagMyNews", "web_snippets": "WebSnippets"}
SCORES = {"accuracy": "accuracy", "npmi": "NPMI", "cwe": "CWE", "irbo": "IRBO"}
CLASSIFIERS = {"accuracy_bayes": "MNB", "accuracy_svm": "SVM", "accuracy": "LR", "accuracy_forest": "RF"}
SHORT = ["LDA", "BTM", "GraphBTM", "NQTM", "CLNTM", "CTM"]
EXTENDED = ["LDA, extended", "CLNTM, extended", "CTM, extended"]
MODELS = [*SHORT, *EXTENDED, "LCSNTM, plain", "Own embedding", "LCSNTM"]
COLOURS = dict.fromkeys([*SHORT, "Own embedding"], GREY) | dict.fromkeys(EXTENDED, ORANGE)
SO, NEWS, WEB = NAMES

# Quoted from Akash et al. (2023). The extended rows and LCSNTM are those with T5-large.
# fmt: off
TABLE_2 = pd.DataFrame([[19899, 2013, 4.49], [4918, 1410, 3.88], [4067, 12329, 14.52]], list(NAMES))
TABLE_3 = {  # for each corpus: NPMI, CWE and IRBO with 20 topics
    "LDA":             [0.041, 0.129, 0.985,   -0.040, 0.107, 0.998,  -0.045, 0.163, 0.995],
    "BTM":             [0.062, 0.137, 0.889,   -0.032, 0.127, 0.971,   0.009, 0.192, 0.918],
    "GraphBTM":        [-0.154, 0.096, 0.790,  -0.134, 0.072, 0.960,  -0.154, 0.115, 0.944],
    "NQTM":            [-0.080, 0.119, 0.990,  -0.059, 0.095, 0.959,  -0.177, 0.096, 0.996],
    "CLNTM":           [-0.074, 0.124, 0.814,  -0.063, 0.104, 0.752,  -0.110, 0.248, 1.000],
    "CTM":             [0.021, 0.139, 0.995,   -0.009, 0.158, 0.996,   0.002, 0.209, 0.999],
    "LDA, extended":   [0.066, 0.139, 0.998,   -0.001, 0.156, 0.964,   0.008, 0.193, 0.996],
    "CLNTM, extended": [0.017, 0.174, 0.997,   -0.022, 0.252, 1.000,  -0.095, 0.230, 0.999],
    "CTM, extended":   [0.101, 0.139, 1.000,    0.034, 0.211, 0.999,   0.033, 0.246, 1.000],
    "LCSNTM, plain":   [0.109, 0.137, 0.995,    0.007, 0.161, 0.993,   0.012, 0.234, 1.000],
}
TABLE_3_FIFTY = {
    "LDA":             [0.011, 0.120, 0.989,  -0.062, 0.096, 0.999,  -0.061, 0.144, 0.997],
    "BTM":             [0.074, 0.138, 0.920,  -0.029, 0.124, 0.975,  0.010, 0.188, 0.953],
    "GraphBTM":        [-0.183, 0.097, 0.952,  -0.140, 0.074, 0.986,  -0.136, 0.107, 0.972],
    "NQTM":            [-0.099, 0.099, 0.992,  -0.057, 0.092, 0.951,  -0.156, 0.091, 0.992],
    "CLNTM":           [-0.141, 0.111, 0.925,  -0.086, 0.088, 0.978,  -0.059, 0.188, 0.759],
    "CTM":             [0.099, 0.135, 0.979,  -0.006, 0.164, 0.982,  0.001, 0.224, 0.998],
    "LDA, extended":   [0.054, 0.145, 0.997,  -0.012, 0.153, 0.990,  -0.035, 0.170, 0.998],
    "CLNTM, extended": [0.029, 0.167, 0.996,  0.016, 0.215, 0.997,  -0.074, 0.230, 0.998],
    "CTM, extended":   [0.109, 0.157, 0.994,  0.039, 0.201, 0.994,  0.013, 0.234, 1.000],
    "LCSNTM":          [0.109, 0.140, 0.976,  0.012, 0.153, 0.978,  0.115, 0.221, 0.995],
}
TABLE_4 = {  # for each corpus: MNB, SVM, LR and RF
    "LDA":             [0.643, 0.617, 0.643, 0.586,  0.335, 0.328, 0.370, 0.311,  0.531, 0.575, 0.591, 0.402],
    "NQTM":            [0.050, 0.050, 0.050, 0.050,  0.274, 0.143, 0.278, 0.282,  0.397, 0.380, 0.438, 0.376],
    "CLNTM":           [0.051, 0.051, 0.066, 0.095,  0.254, 0.187, 0.264, 0.262,  0.215, 0.150, 0.472, 0.716],
    "CTM":             [0.807, 0.832, 0.833, 0.770,  0.564, 0.662, 0.675, 0.529,  0.712, 0.850, 0.856, 0.632],
    "LDA, extended":   [0.605, 0.584, 0.618, 0.556,  0.564, 0.599, 0.631, 0.477,  0.657, 0.717, 0.724, 0.532],
    "CLNTM, extended": [0.594, 0.517, 0.656, 0.501,  0.660, 0.662, 0.676, 0.509,  0.712, 0.801, 0.820, 0.648],
    "CTM, extended":   [0.658, 0.693, 0.710, 0.637,  0.614, 0.717, 0.732, 0.557,  0.696, 0.826, 0.843, 0.601],
    "LCSNTM, plain":   [0.815, 0.829, 0.834, 0.739,  0.565, 0.671, 0.676, 0.557,  0.703, 0.852, 0.852, 0.647],
}
BEST_LCSNTM = pd.Series([0.834, 0.682, 0.852], list(NAMES))  # Table 4, LR, over the three generators
TABLE_6 = pd.DataFrame(  # TagMyNews
    {"npmi": [0.032, 0.037, 0.044, 0.045], "cwe": [0.189, 0.201, 0.199, 0.201], "irbo": [0.991, 0.992, 0.992, 0.990]},
    [20, 30, 50, 100],
)
# fmt: on


def by_corpus(table, scores=("npmi", "cwe", "irbo")):
    return pd.DataFrame(table, pd.MultiIndex.from_product([NAMES, scores]))


paper = pd.concat([by_corpus(TABLE_3), by_corpus(TABLE_4, CLASSIFIERS)]).sort_index()

# One table of all runs. A study with no record yet has no scores, and its cells show as not run.
COLUMNS = ["label", "corpus", "seed", "settings", "keywords", "sizes", "cpu_seconds", *SCORES | CLASSIFIERS]
COLUMNS += ["npmi_unseen_zero", "npmi_relevance", "irbo_relevance", "npmi_modelled", "absent"]
runs = {name: table.reindex(columns=COLUMNS) for name, table in runs.items()}
n_topics = runs["topics"]["settings"].map(lambda settings: settings["n_topics"])
twenty = pd.concat([runs["topics"][n_topics == 20], runs["topic_controls"]])
fifty = runs["topics"][n_topics == 50]


def values(table, label, corpus, score):
    """One value for each seed."""
    return table.loc[(table["label"] == label) & (table["corpus"] == corpus), score]


def means(table, score, labels):
    return pd.DataFrame(
        {c: [values(table, label, c, score).mean() for label in labels] for c in NAMES}, labels
    )


def cell(seeds, quoted=np.nan):
    text = "not run" if seeds.empty else f"{seeds.mean():z.3f}"
    return text + f" ± {seeds.std():.3f}" * (len(seeds) > 1) + f" [{quoted:.3f}]" * int(pd.notna(quoted))


def scores_of(table, labels, corpus, scores=SCORES, quoted=None):
    theirs = (pd.DataFrame() if quoted is None else quoted.loc[corpus]).reindex(
        index=list(scores), columns=labels
    )
    return pd.DataFrame(
        {
            heading: [cell(values(table, label, corpus, score), theirs.loc[score, label]) for label in labels]
            for score, heading in scores.items()
        },
        labels,
    )


def show(table, caption=""):
    """A compact table. Rows with no run are named under it."""
    missing = table.map(lambda text: text.startswith("not run")).all(axis=1)
    if missing.all():
        return say(f"*{caption}: not run.*")
    style = [{"selector": "td, th", "props": "white-space: nowrap; padding: 0.2em 0.5em; font-size: 0.85em"}]
    style += [{"selector": "caption", "props": "caption-side: top; font-weight: bold"}]
    display(table[~missing].style.set_table_styles(style).set_caption(caption))
    if missing.any():
        labels = (label if isinstance(label, str) else ", ".join(label) for label in table.index[missing])
        say(f"*Not run: {'; '.join(labels)}.*")


def report(*sentences):
    """Say the sentences whose figures were all measured."""
    if measured := [sentence for sentence in sentences if not re.search(r"\bnan\b|not run", sentence)]:
        say(" ".join(measured))


def listed(corpora):
    return " and ".join(", ".join(NAMES[name] for name in corpora).rsplit(", ", 1)) or "no corpus"


def dots(axis, table, labels, corpus, score, colours):
    """A row for each label, with a dot for each seed."""
    for row, label in enumerate(labels):
        seeds = values(table, label, corpus, score)
        axis.scatter(seeds, [row] * len(seeds), s=26, color=colours.get(label, BLUE), alpha=0.75, linewidth=0)
        if seeds.empty:
            axis.text(
                0.5, row, "not run", transform=axis.get_yaxis_transform(), ha="center", va="center", size=8
            )
    axis.set(
        yticks=range(len(labels)), yticklabels=labels, ylim=(len(labels) - 0.5, -0.5), xlabel=SCORES[score]
    )
    axis.grid(axis="y", color="0.92")
    axis.set_axisbelow(True)


# %% [markdown]
# ## The corpora and the models
#
# StackOverflow holds question titles in 20 classes, TagMyNews headlines in 7, and WebSnippets search results in 8. We
# prepare them as in chapter 8. Throughout the chapter, **a figure in square brackets is quoted from the paper**.

# %% tags=["hide-input"]
sizes = pd.DataFrame({corpus: values(twenty, "LDA", corpus, "sizes").iloc[0] for corpus in NAMES}).T
sizes = sizes.round(1).map("{:,g}".format) + TABLE_2.set_axis(sizes.columns, axis=1).map(" [{:,g}]".format)
show(sizes.rename(index=NAMES, columns={"mean_length": "words per text"}))

# %% [markdown]
# The first two match the paper's closely. So does WebSnippets, if the paper has swapped its counts of texts and of words,
# as seems likely.
#
# In what follows there are $K$ topics and $V$ words. A text has the bag of words $w$ and the proportions $\theta$,
# topic $k$ gives word $v$ the probability $\phi_{kv}$, and a neural decoder gives it $p_v$.
#
# **LDA** (Blei et al., 2003) maximises a lower bound on $\sum_{\text{texts}} \log \int p(\theta) \prod_v
# (\sum_k \theta_k \phi_{kv})^{w_v} d\theta$, with separate proportions for every text. We use scikit-learn's online
# variational method. Its default priors of $1 / K$ do badly here: the update takes about a half off every count, which
# ties each word of a short text to the first topic that it meets. We add a half to both priors, and take as $\theta$ the
# topics' shares of the text's own words.
#
# **BTM**, the biterm topic model (Yan et al., 2013), gives up on a $\theta$ for each text, which four words cannot
# determine. It pools the *biterms* of the corpus, all the unordered pairs $(u, v)$ of words that share a text. Each
# biterm draws one topic from the corpus's proportions $\pi$, and both its words from that topic. The log-likelihood is
#
# $$
# \sum_{(u, v)} \log \sum_k \pi_k\, \phi_{ku}\, \phi_{kv}.
# $$
#
# The package bitermplus samples each biterm's topic in turn, 100 times over, under Dirichlet priors of $50 / K$ on $\pi$
# and 0.01 on $\phi$. A text's $\theta$ is the mean of its biterms' posteriors.
#
# **GraphBTM** (Zhu et al., 2018) pools less: three random texts at a time. Their biterm counts $A_{uv}$ are the edges of
# a graph of words. With $D$ the diagonal matrix of the row sums of $A + I$, a graph convolution with weights $W$ maps
# the words' features $H$ to $\max(0, D^{-1/2} (A + I) D^{-1/2} H W)$. Three of them, starting from $H = A$, let words
# that never met inform each other through a common neighbour. The result feeds ProdLDA's inference network, and the
# loss is its negative ELBO, with biterms in place of words:
#
# $$
# -\mathbb{E}_q \sum_{(u, v)} (\log p_u + \log p_v) + \mathrm{KL}(q \,\|\, \text{prior}).
# $$
#
# We use ordinary dropout of 0.2 where the authors' program has 0.6, and do not scale down the first term as it does for
# long documents. The model has no $\theta$ for a single text; we give it the text's own graph, so its accuracy is ours.
#
# **NQTM** (Wu et al., 2020) holds that a short text has about one topic. Its encoder's $\theta$ is replaced by the nearest
# of $K$ learned codes, $e$, which start as the pure topics. The decoder reads $e$, and its gradient is handed to $\theta$
# unchanged. Let $S$ be the top 20 words of each of the *other* topics, and let $\operatorname{sg}$ stop a gradient:
#
# $$
# \begin{aligned}
# & -\sum_v w_v \log p_v - \sum_{v \in S} \log (1 - p_v) \\
# & + \frac1K \Big( \lVert \operatorname{sg}(\theta) - e \rVert^2 + 0.1\, \lVert \theta - \operatorname{sg}(e) \rVert^2 \Big).
# \end{aligned}
# $$
#
# The second term, which joins for the last quarter of training, pushes topics apart. The authors sample the other topics,
# and we sum over them. The last term draws codes and proportions together.
#
# **CLNTM** (Nguyen and Luu, 2021) makes two blurred copies of a text, by replacing some counts with what the decoder
# expects. Blurring the words of lowest TF-IDF should keep the meaning, and gives the latent vector $z^+$. Blurring those
# of highest TF-IDF should change it, and gives $z^-$. With $z$ the text's own, the loss is
#
# $$
# -\text{ELBO} - \log \frac{e^{z \cdot z^+}}{e^{z \cdot z^+} + \gamma\, e^{z \cdot z^-}}.
# $$
#
# The weight $\gamma$ rises from 1 to 1.5 and falls again; the authors estimate its starting value, and we fix it. We blur
# 15 words, but at most half of a text's, since otherwise the two copies of a headline would be the same.
#
# **CTM** (Bianchi et al., 2020) minimises ProdLDA's negative ELBO with an inference network that also reads the text's
# embedding; chapter 8 derives it. The tables hold it in four forms, which cross two choices:
#
# | | Embeds the short text | Embeds the extended text |
# |---|---|---|
# | The model as published | **CTM** | **LCSNTM, plain** |
# | With the additions of our `fast` preset | **Own embedding** | **LCSNTM** |
#
# Within a row, only imagination differs. Finally, **"extended"** after a name means that the model is simply run on
# the extended texts, with their most frequent words, as many as the short texts have.
#
# **All training is shorter than published**, so that the whole chapter can be remade on a CPU. The neural baselines take
# 600 steps of Adam on 200 texts each, at a raised learning rate (less so for GraphBTM, whose rectified units otherwise
# stop firing), and the four forms of CTM about as many. LDA makes whole
# passes until it has read 60,000 texts. The baselines might gain from more.
#
# ## Can the instruments be trusted?
#
# We compared our CTM with its authors' package, contextualized-topic-models, and our metrics with that package's and
# with gensim's. `python -m shorttext_core.experiments.topic_references` repeats the comparison.

# %% tags=["hide-input"]
from shorttext_core.experiments.topic_references import RESULT

check = json.loads(RESULT.read_text())
kinds = {"same_weights": "same weights", "same_keywords": "same keywords", "trained_apart": "trained apart"}
pairs = {
    f"{kinds[kind]}: {SCORES.get(name, name.replace('kl', 'KL'))}": pair
    for kind in kinds
    for name, pair in check[kind].items()
}
show(pd.DataFrame(pairs, ["ours", "reference"]).T.map("{:.5f}".format))
for kind in ("same_weights", "same_keywords"):
    np.testing.assert_allclose(*zip(*check[kind].values(), strict=True), rtol=1e-4)
long, brief = (
    " and ".join(f"{SCORES[s]} {cell(values(twenty, label, NEWS, s))}" for s in ("accuracy", "npmi"))
    for label in ("CTM, paper preset", "CTM")
)
report(
    "With the same weights the two networks give the same loss, and with the same keywords the metrics agree. The last "
    f"four rows are one run of each program on TagMyNews, for {check['settings']['epochs']} epochs, so they also differ "
    "by their random numbers.",
    f"As for the shorter training: with all of its published settings, CTM reaches {long} on TagMyNews, against {brief} "
    "in the tables below.",
    "Throughout, ± is the standard deviation over seeds, and a figure without it is a single run.",
)

# %% [markdown]
# ## All the models
#
# First the proportions: how well does logistic regression tell a text's class from its 20 numbers?


# %% tags=["hide-input"]
def overview(score):
    figure, axes = plt.subplots(1, 3, figsize=(8.5, 4), sharey=True)
    for axis, corpus in zip(axes, NAMES, strict=True):
        dots(axis, twenty, MODELS, corpus, score, COLOURS)
        axis.set_title(NAMES[corpus])
    keys = {"short text": GREY, "models the extended text": ORANGE, "reads it, models the short one": BLUE}
    for label, colour in keys.items():
        axes[0].scatter([], [], s=26, color=colour, label=label)
    return figure, axes


figure, axes = overview("accuracy")
for axis, corpus in zip(axes, NAMES, strict=True):
    theirs = paper.loc[corpus, "accuracy"].reindex(MODELS)
    axis.scatter(theirs, range(len(MODELS)), marker="|", s=90, color="black", label="paper (quoted)")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, columnspacing=1)
plt.show()

accuracy = means(twenty, "accuracy", MODELS)
overall = accuracy.dropna(axis=1).mean(axis=1)
report(
    "Each dot is one seed. Read down to CTM to see what a pretrained embedding is worth, and then compare the last two "
    "rows, which differ by imagination alone.",
    f"Averaged over {listed(accuracy.dropna(axis=1))}, the best model of bare short texts stands at "
    f"{overall[SHORT[:-1]].max():.3f}, CTM at {overall['CTM']:.3f}, our preset without imagination at "
    f"{overall['Own embedding']:.3f}, and with it at {overall['LCSNTM']:.3f}.",
)

# %% [markdown]
# Then the keywords. Every NPMI is counted in the short texts, with the smoothing of chapter 8, and a pair with a word that
# no short text holds scores −1. The paper states no convention, so its NPMI has no place on this axis.

# %% tags=["hide-input"]
figure, axes = overview("npmi")
coherence, diversity = means(twenty, "npmi", MODELS), means(twenty, "irbo", MODELS)
for axis, corpus in zip(axes, NAMES, strict=True):
    repetitive = coherence[corpus].where(diversity[corpus] < 0.97)
    axis.scatter(
        repetitive, range(len(MODELS)), s=130, facecolor="none", edgecolor=RED, label="IRBO under 0.97"
    )
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, columnspacing=1)
plt.show()

# %% [markdown]
# Further right is more coherent. A ringed model repeats words from topic to topic, which is an easy way to be coherent:
# the commonest words meet each other often. So a fair rival is one without a ring.
#
# The next table sets our default against the paper's best LCSNTM in accuracy, and against its best fair rival on short
# texts in NPMI. Part of a lead may come from how we rank keywords, since the baselines rank by their own weights. So the
# last two rows give every model one rule: the relevance of chapter 8, without its square root.

# %% tags=["hide-input"]
rivals = coherence.loc[SHORT].where(diversity.loc[SHORT] >= 0.97)
reranked = means(twenty, "npmi_relevance", SHORT).where(means(twenty, "irbo_relevance", SHORT) >= 0.97)
standing = {
    corpus: {
        "accuracy": cell(values(twenty, "LCSNTM", corpus, "accuracy"), BEST_LCSNTM[corpus]),
        "IRBO": cell(values(twenty, "LCSNTM", corpus, "irbo")),
        "NPMI": cell(values(twenty, "LCSNTM", corpus, "npmi")),
        "best fair rival": f"{rivals[corpus].max():z.3f} ({rivals[corpus].idxmax()})",
        "NPMI, one rule": cell(values(twenty, "LCSNTM", corpus, "npmi_relevance")),
        "best fair rival, one rule": f"{reranked[corpus].max():z.3f} ({reranked[corpus].idxmax()})",
    }
    for corpus in NAMES
}
show(pd.DataFrame(standing).rename(columns=NAMES), "LCSNTM with 20 topics")


def where(condition):
    return listed(condition.index[condition])


say(
    f"The default is more accurate than the paper's best LCSNTM on {where(accuracy.loc['LCSNTM'] > BEST_LCSNTM)}. On "
    f"TagMyNews the paper's best from any model is {paper.loc[NEWS, 'accuracy'].max():.3f} (quoted), and ours reaches "
    f"{accuracy.loc['LCSNTM', NEWS]:.3f}. Its NPMI is above every fair rival's on "
    f"{where(coherence.loc['LCSNTM'] > rivals.max())}; under one rule, on "
    f"{where(means(twenty, 'npmi_relevance', ['LCSNTM']).iloc[0] > reranked.max())}."
)

# %% [markdown]
# ### The full tables
#
# **Coherence and diversity** (the paper's Table 3). Of the quoted figures, only IRBO is on our scale; in NPMI and CWE,
# compare the order of the rows. "NPMI, 0" is the other convention, under which a pair that never meets scores 0.

# %% tags=["hide-input"]
QUALITY = {"npmi": "NPMI", "npmi_unseen_zero": "NPMI, 0", "cwe": "CWE", "irbo": "IRBO"}
for corpus, name in NAMES.items():
    show(scores_of(twenty, MODELS, corpus, QUALITY, quoted=paper), f"{name}, 20 topics")

# %% [markdown]
# **Five-fold accuracy** (Table 4) of multinomial naive Bayes, a linear support vector machine after five passes, logistic
# regression, and a random forest of depth 3. These are the paper's settings, except that our forest has 50 trees of 2,000
# texts each, where the paper's has 200 trees. The paper does not say how many topics it used here. Its accuracies near 0.05
# on StackOverflow are those of guessing, and must be failed runs.

# %% tags=["hide-input", "hide-output"]
for corpus, name in NAMES.items():
    show(scores_of(twenty, MODELS, corpus, CLASSIFIERS, quoted=paper), f"{name}, 20 topics")

# %% [markdown]
# **With 50 topics.** The figures quoted beside LCSNTM are those of the published model. The schedules are those of 20
# topics, which may be why GraphBTM loses accuracy here; we did not test that.

# %% tags=["hide-input", "hide-output"]
labels = [label for label in MODELS if label != "LCSNTM, plain"]
for corpus, name in NAMES.items():
    table = scores_of(fifty, labels, corpus, SCORES, quoted=by_corpus(TABLE_3_FIFTY))
    show(table, f"{name}, 50 topics")

# %% [markdown]
# ### What the topics look like
#
# The paper's Table 5 shows chosen topics of StackOverflow. To avoid choosing, we fix two words in advance, and show for each
# model the topic that ranks that word highest (first seed).


# %% tags=["hide-input"]
def topic_of(word, topics):
    holding = [topic for topic in map(str.split, topics) if word in topic]
    return (
        " ".join(min(holding, key=lambda topic: topic.index(word))[:5])
        if holding
        else "in no topic's top ten"
    )


first = twenty[(twenty["corpus"] == SO) & (twenty["seed"] == 0)].set_index("label")["keywords"]
examples = {word: first.map(lambda topics, word=word: topic_of(word, topics)) for word in ("oracle", "bash")}
show(pd.DataFrame(examples).reindex(MODELS).fillna("not run").rename_axis(None))

# %% [markdown]
# Look for words that belong to another subject, and for words such as "use" that belong to none.
#
# ## Is the gain larger than the luck of a seed?
#
# The paper gives one figure for each model. With three seeds of each we can put an interval around the difference that imagination
# makes. Welch's interval assumes only that each model's scores scatter normally.

# %%
from scipy.stats import ttest_ind


def difference(table, label, control, corpus, score):
    """The gain of `label` over `control`, and the ends of its 95% interval."""
    first, second = (values(table, each, corpus, score).astype(float) for each in (label, control))
    if min(len(first), len(second)) < 2:
        return first.mean() - second.mean(), np.nan, np.nan
    low, high = ttest_ind(first, second, equal_var=False).confidence_interval()
    return first.mean() - second.mean(), low, high


# %% tags=["hide-input"]
CONTRASTS = {
    "as published, 20 topics": (twenty, "LCSNTM, plain", "CTM"),
    "our preset, 20 topics": (twenty, "LCSNTM", "Own embedding"),
    "our preset, 50 topics": (fifty, "LCSNTM", "Own embedding"),
}
gains = pd.DataFrame(
    [
        (corpus, name, score, *difference(*contrast, corpus, score))
        for corpus in NAMES
        for name, contrast in CONTRASTS.items()
        for score in ("accuracy", "npmi")
    ],
    columns=["corpus", "contrast", "score", "gain", "low", "high"],
).dropna(subset="gain")
figure, axes = plt.subplots(1, 2, figsize=(8.5, 3.6), sharey=True)
for axis, (score, rows) in zip(axes, gains.groupby("score"), strict=True):
    for place, row in enumerate(rows.itertuples()):
        colour = GREEN if row.low > 0 else RED if row.high < 0 else GREY
        axis.errorbar(row.gain, place, xerr=row.high - row.gain, fmt="o", markersize=5, color=colour)
    axis.axvline(0, color="black", linewidth=0.8)
    labels = rows["corpus"].map(NAMES) + ": " + rows["contrast"]
    axis.set(yticks=range(len(rows)), yticklabels=labels, ylim=(len(rows) - 0.5, -0.5))
    axis.set_xlabel(f"gain in {SCORES[score]}")
    axis.locator_params(axis="x", nbins=5)
plt.show()


def tally(score):
    rows = gains[gains["score"] == score].dropna()
    return (
        f"of {len(rows)} comparisons, there is a clear gain in {(rows['low'] > 0).sum()} and a clear loss in "
        f"{(rows['high'] < 0).sum()}, and the mean change is {rows['gain'].mean():+z.3f}"
    )


report(
    "A grey interval crosses zero: the change is within the spread over seeds. Green is a gain beyond it, and red a loss.",
    f"In accuracy, {tally('accuracy')}. In NPMI, {tally('npmi')}.",
    "One interval in twenty misses by chance, and all seeds read the same imagined texts, so the luck of the generator is "
    "not in these intervals.",
)

# %% [markdown]
# ### Another text's imagination
#
# A change near zero has two readings: the network ignores the imagined text, or reads it and learns nothing new. To tell
# them apart we spoil it. *Another's continuation* follows each text by what was imagined for a different one. *Another's
# text* replaces the whole extended text, so that the embedding is pure noise.

# %% tags=["hide-input"]
CONTROLS = ["CTM", "LCSNTM, plain", "Another's continuation, plain", "Another's text, plain"]
CONTROLS += ["Own embedding", "LCSNTM", "Another's continuation"]
figure, axes = plt.subplots(1, 3, figsize=(8.5, 2.7), sharey=True)
for axis, corpus in zip(axes, NAMES, strict=True):
    dots(axis, twenty, CONTROLS, corpus, "accuracy", COLOURS | {c: RED for c in CONTROLS if "Another" in c})
    axis.set_title(NAMES[corpus])
plt.show()

show(scores_of(twenty, CONTROLS, NEWS), "TagMyNews, 20 topics")


def change(table, label, control, score="accuracy", corpus=NEWS):
    gain, low, high = difference(table, label, control, corpus, score)
    if np.isnan(low):
        return "not run" if np.isnan(gain) else f"{gain:+z.3f} (one seed)"
    return f"{gain:+z.3f} ({'beyond' if low * high > 0 else 'within'} the spread)"


report(
    "The further the red dots fall, the more the model depends on what it is given.",
    "On TagMyNews, another's text in place of its own changes the published model's accuracy by "
    f"{change(twenty, CONTROLS[3], CONTROLS[1])}.",
    f"Another's continuation changes it by {change(twenty, CONTROLS[2], CONTROLS[1])}.",
    "Our preset averages the extended text's embedding with the short text's, and there that change is "
    f"{change(twenty, CONTROLS[6], CONTROLS[5])}.",
)

# %% [markdown]
# ## Modelling the extended texts directly
#
# The paper's first claim needs no new model: run any topic model on the longer texts, and its topics become more coherent.
# But coherent *in which texts*? Imagined words meet each other in the imagined texts, whether or not they say anything
# about yours. So we count NPMI in both, and show the share of keywords that no short text holds.

# %% tags=["hide-input"]
direct = {
    (name, label.split(",")[0]): {
        "NPMI": values(twenty, label, corpus, "npmi").mean() - coherence.loc[label.split(",")[0], corpus],
        "NPMI, own texts": values(twenty, label, corpus, "npmi_modelled").mean()
        - coherence.loc[label.split(",")[0], corpus],
        "CWE": difference(twenty, label, label.split(",")[0], corpus, "cwe")[0],
        "accuracy": difference(twenty, label, label.split(",")[0], corpus, "accuracy")[0],
        "absent keywords": values(twenty, label, corpus, "absent").mean(),
    }
    for corpus, name in NAMES.items()
    for label in EXTENDED
}
direct = pd.DataFrame(direct).T
shown = direct.map("{:+z.3f}".format).assign(
    **{"absent keywords": direct["absent keywords"].map("{:.0%}".format)}
)
show(shown.mask(direct.isna(), "not run"), "The change from short to extended texts, 20 topics")

rises, n_pairs = (direct > 0).sum(), direct["NPMI"].count()
kept = means(twenty, "npmi", ["CTM, extended, short texts' words"]).iloc[0] - coherence.loc["CTM"]
report(
    f"Counted in the short texts, NPMI rises in {rises['NPMI']} of {n_pairs} cases. Counted in the texts that each model "
    f"was given, it rises in {rises['NPMI, own texts']}, and CWE rises in {rises['CWE']}. The paper does not say in which "
    "texts it counted.",
    "If CTM on the extended texts may use only the short texts' vocabulary, so that no keyword is absent, its NPMI changes "
    f"by {kept.mean():+z.3f} on {listed(kept.dropna().index)}{', on average' * int(kept.count() > 1)}.",
    f"Accuracy changes by {direct['accuracy'].drop('CTM', level=1).mean():+z.3f} on average for LDA and CLNTM, which have "
    f"no other source of outside knowledge, and by {direct['accuracy'].xs('CTM', level=1).mean():+z.3f} for CTM, which "
    "already has an encoder.",
)

# %% [markdown]
# ## Which generator, how long, and with a guard?
#
# These studies use TagMyNews. Each shows our default, and also CTM on the extended texts, which depends most on what was
# written. The grey rows use no generator.
#
# ### The generator
#
# Our GPT-2 is DistilGPT-2, with 30 tokens. T5 does better here, and is the generator of the other two corpora.
# BART-large-CNN is too slow on a CPU for the whole corpus, so it is compared on a sample of 200 headlines and 10 topics,
# with 50 tokens from BART. So few texts can show only a large difference.


# %% tags=["hide-input"]
def by_reader(names):
    groups = {"CTM": "CTM, extended", "Own embedding": "LCSNTM"}
    labels = [label for own, reader in groups.items() for label in (own, *(f"{reader}: {n}" for n in names))]
    return labels, COLOURS | {label: ORANGE for label in labels if "extended" in label}


whole, sample = runs["topic_generators"], runs["topic_generators_sample"]
labels, colours = by_reader(["T5", "GPT-2", "BART"])
panels = {
    title: table for title, table in {"whole corpus": whole, "200 headlines": sample}.items() if len(table)
}
figure, axes = plt.subplots(1, len(panels), figsize=(8, 3), sharey=True, squeeze=False)
for axis, (title, table) in zip(axes[0], panels.items(), strict=True):
    dots(axis, table, labels, NEWS, "accuracy", colours)
    axis.set_title(title)
plt.show()

show(scores_of(whole, by_reader(["T5", "GPT-2"])[0], NEWS), "Whole corpus")
show(scores_of(sample, labels, NEWS), "200 headlines")
t5_lead = change(whole, "CTM, extended: T5", "CTM, extended: GPT-2")
report(
    f"On the whole corpus, T5 in place of GPT-2 changes the accuracy of CTM on extended texts by {t5_lead}, and that of "
    f"LCSNTM by {change(whole, 'LCSNTM: T5', 'LCSNTM: GPT-2')}.",
    f"On the sample, BART in place of T5 changes them by {change(sample, 'CTM, extended: BART', 'CTM, extended: T5')} and "
    f"{change(sample, 'LCSNTM: BART', 'LCSNTM: T5')}.",
)

# %% [markdown]
# ### The length
#
# The paper's Table 6 runs CTM on 20 to 100 tokens from GPT-2, and finds that longer texts give more coherent topics.

# %% tags=["hide-input"]
LENGTHS = {n: f"{n} tokens" for n in TABLE_6.index}
TRENDS = {"npmi": "NPMI", "npmi_modelled": "NPMI, own texts", "cwe": "CWE", "accuracy": "accuracy"}
series = runs["topic_lengths"]
tokens = series["label"].map({label: n for n, label in LENGTHS.items()})
figure, axes = plt.subplots(1, 4, figsize=(8.5, 2.4))
for axis, (score, heading) in zip(axes, TRENDS.items(), strict=True):
    axis.scatter(tokens, series[score], s=18, color=ORANGE)
    axis.plot(series[score].groupby(tokens).mean(), color=ORANGE)
    axis.set(xlabel="new tokens", ylabel=heading, xticks=[20, 50, 100])
plt.show()

longer = {score: change(series, "100 tokens", "20 tokens", score) for score in TRENDS}
report(
    f"Each dot is one seed. From 20 to 100 tokens, NPMI changes by {longer['npmi']}; counted in the extended texts "
    f"themselves, by {longer['npmi_modelled']}. Accuracy changes by {longer['accuracy']}. The more that is imagined, the "
    "more the topics describe the imagined texts, and the less they describe the real ones."
)
show(scores_of(series, list(LENGTHS.values()), NEWS, TRENDS | {"irbo": "IRBO"}), "Ours: DistilGPT-2")
show(TABLE_6.rename(index=LENGTHS, columns=SCORES).map("[{:.3f}]".format), "Quoted: GPT-2-large")

# %% [markdown]
# ### The drift guard
#
# The guard of [chapter 7](07_imagination.ipynb) writes three continuations and keeps the one closest to the short text, at
# about three times the cost. Does the topic model notice? This study uses 1,000 headlines.

# %% tags=["hide-input"]
guard, (labels, colours) = runs["topic_guard"], by_reader(["unguarded", "guarded"])
if len(guard):
    figure, axes = plt.subplots(1, 2, figsize=(8, 2.4), sharey=True)
    for axis, score in zip(axes, ("accuracy", "npmi"), strict=True):
        dots(axis, guard, labels, NEWS, score, colours)
    plt.show()

show(scores_of(guard, labels, NEWS), "The guard, on 1,000 headlines")
report(
    f"The guard changes the accuracy of CTM on extended texts by {change(guard, labels[2], labels[1])}, and that of LCSNTM "
    f"by {change(guard, labels[5], labels[4])}. It changes the NPMI of the first by "
    f"{change(guard, labels[2], labels[1], 'npmi')}. The test that matters is against not imagining at all: there, "
    f"guarded LCSNTM's accuracy differs by {change(guard, labels[5], labels[3])}."
)

# %% [markdown]
# ## The paper's claims
#
# Each verdict follows from the records by a rule in the hidden cell. "Not reproduced" means not with our small generators,
# and "within the spread" that the mean change has the claimed sign, but could be the luck of the seeds.


# %% tags=["hide-input"]
def verdict(n_holding, n_cases):
    if not n_cases:
        return "Not run"
    return "Holds" if n_holding == n_cases else "Partly" if n_holding else "Not reproduced"


def signed(changes):
    return ", ".join("not run" if np.isnan(each) else f"{each:+z.3f}" for each in changes)


def their_gain(label, control, score):
    return [paper.loc[(corpus, score), label] - paper.loc[(corpus, score), control] for corpus in NAMES]


def claim(text, label, control, score, corpora=NAMES, sign=1):
    """A claim holds on a corpus if the whole interval of the change lies on its side of zero."""
    ours = np.array([difference(twenty, label, control, corpus, score) for corpus in corpora])
    theirs = [paper.loc[(corpus, score), label] - paper.loc[(corpus, score), control] for corpus in corpora]
    ran = ours[np.isfinite(ours[:, 0])]
    one_seed = np.isnan(ran[:, 1])
    holds = np.where(one_seed, sign * ran[:, 0] > 0, (sign * ran[:, 1:] > 0).all(axis=1))
    result = verdict(holds.sum(), len(ran))
    if result == "Not reproduced" and sign * ran[:, 0].mean() > 0:
        result = "Within the spread"
    result += " (one seed)" if one_seed.all() and len(ran) else " (partly one seed)" if one_seed.any() else ""
    return text, f"[{signed(theirs)}]", signed(ours[:, 0]), result


def count_claim(text, score, column):
    theirs = sum(gain > 0 for label in EXTENDED for gain in their_gain(label, label.split(",")[0], score))
    return text, f"[{theirs} of 9 cases]", f"{rises[column]} of {n_pairs}", verdict(rises[column], n_pairs)


def length_claim(text, score):
    gain, low, _ = difference(series, "100 tokens", "20 tokens", NEWS, score)
    theirs = TABLE_6["npmi"][100] - TABLE_6["npmi"][20]
    return text, f"[{theirs:+.3f}]", signed([gain]), verdict(int(low > 0), int(np.isfinite(low)))


def best_of(table):
    return int((table.loc["LCSNTM, plain"] >= table.max()).sum())


published = accuracy.drop(["Own embedding", "LCSNTM"])
their_best = best_of(paper.xs("accuracy", level=1).T)
claims = [
    count_claim("Extending the texts raises NPMI, counted in the short texts", "npmi", "NPMI"),
    count_claim("The same, counted in the texts modelled", "npmi", "NPMI, own texts"),
    count_claim("Extending the texts raises CWE", "cwe", "CWE"),
    claim("On StackOverflow, drift costs CTM accuracy", "CTM, extended", "CTM", "accuracy", [SO], sign=-1),
    claim("There, LCSNTM wins it back", "LCSNTM, plain", "CTM, extended", "accuracy", [SO]),
    claim("LCSNTM has a higher NPMI than CTM", "LCSNTM, plain", "CTM", "npmi"),
    claim("LCSNTM is more accurate than CTM", "LCSNTM, plain", "CTM", "accuracy"),
    (
        "LCSNTM is the most accurate model",
        f"[{their_best} of 3 corpora]",
        f"{best_of(published)} of {published.loc['LCSNTM, plain'].count()}",
        verdict(best_of(published), published.loc["LCSNTM, plain"].count()),
    ),
    length_claim("From 20 to 100 tokens, NPMI rises, counted in the short texts", "npmi"),
    length_claim("The same, counted in the texts modelled", "npmi_modelled"),
]
rows = [f"| {text} | {theirs} | {ours} | **{result}** |" for text, theirs, ours, result in claims]
say("\n".join(["| Claim | Paper (quoted) | Ours | Verdict |", "|---|---|---|---|", *rows]))

# %% [markdown]
# LCSNTM is here the published model, with T5 and logistic regression. Three figures in a cell are StackOverflow, TagMyNews
# and WebSnippets, and a claim about a difference holds only where it exceeds the spread over seeds. The counts of cases
# rest mostly on single runs, and the paper's could be either kind of NPMI. Notice how small the paper's own gains in accuracy over CTM are.
#
# ## So, should you imagine?

# %% tags=["hide-input"]
from shorttext_core.experiments.generation_speed import STORED

speed = json.loads(STORED.read_text())
per_second = speed["engines"]["Imaginer, int8"]["tokens_per_second"]
n_texts = values(twenty, "LDA", SO, "sizes").iloc[0]["texts"]
report(
    f"**The cost.** At the {per_second:,.0f} tokens a second of chapter 7's fastest engine, imagining StackOverflow takes "
    f"{n_texts * T5[SO]['max_new_tokens'] / per_second / 60:.0f} minutes, before the longer texts are embedded. "
    f"Fitting and scoring the topic model takes {values(twenty, 'Own embedding', SO, 'cpu_seconds').median():.0f} seconds."
)

bought = accuracy.loc["LCSNTM"] - accuracy.loc["Own embedding"]
free = accuracy.loc["Own embedding"] - accuracy.loc["CTM"]
answer = "yes" if bought.min() > 0.01 else "only for the last point or so" if bought.max() > 0.005 else "no"
say(
    f"**With a sentence encoder and a generator this small: {answer}.** On StackOverflow, TagMyNews and WebSnippets, "
    f"imagination changes our default's accuracy by {signed(bought)}, and the published model's by "
    f"{signed(accuracy.loc['LCSNTM, plain'] - accuracy.loc['CTM'])}. Going from the published CTM to our preset, which "
    f"generates nothing, changes it by {signed(free)}."
)

bare = direct["accuracy"].drop("CTM", level=1).groupby(level=0, sort=False).mean()
say(
    f"**If your model reads only bags of words**, the extended texts change the mean accuracy of LDA and CLNTM by "
    f"{signed(bare)}. The better of the two then differs from CTM on the short texts by "
    f"{signed(accuracy.loc[EXTENDED[:2]].max() - accuracy.loc['CTM'])}, so try an encoder first."
)

drift = accuracy.loc["CTM, extended"] - accuracy.loc["CTM"]
say(
    f"**Which texts?** Modelling the extended texts in place of the short ones changes CTM's accuracy by {signed(drift)}. "
    f"Drift costs most on {NAMES[drift.idxmin()]}. If your texts are like those, keep imagined words out of what the model "
    "reconstructs, as LCSNTM does."
)
report(
    f"**Which generator?** To a model of the extended texts, Flan-T5 in place of GPT-2 is worth {t5_lead} in accuracy, and "
    f"100 of GPT-2's tokens in place of 20 are worth {longer['accuracy']}. So take a generator that follows an "
    f"instruction, and try it brief first. To LCSNTM, the choice between the two is worth {change(whole, 'LCSNTM: T5', 'LCSNTM: GPT-2')}."
)

# %% [markdown]
# ## Summary
#
# - Compare a model that imagines with the *same* model given the short text's own embedding, over several seeds. That
#   control costs seconds: `LCSNTM(20).fit(texts, extended=texts)`.
# - A generator and a sentence encoder supply the same thing, knowledge from outside the corpus. Measure what the second
#   adds once you have the first.
# - A coherence score needs its reference texts, its convention and a diversity score beside it.
# - These results are for small generators and short continuations. The paper's large ones are not run here.
#
# To remake any cell, name its study, corpus, label and seed. Runs that the folder already holds are skipped.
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
# degrees of freedom the critical value of Student's $t$ is 2.78, which gives 0.023. A grey interval therefore does not show
# that there is no gain. It shows that any gain is smaller than the interval's upper end.
#
# </details>
#
# **3.** You have a GPU. Test the paper's claim with its own T5.
#
# <details>
# <summary>Solution</summary>
#
# ```python
# from shorttext_core import load_benchmark
# from shorttext_core.experiments.topics import score_topic_model
#
# corpus, large = load_benchmark("tagmynews"), {"model": "t5-large", "max_new_tokens": 200}
# for seed in range(3):
#     control = score_topic_model("ctm", corpus, seed, {"preset": "paper"})
#     imagined = score_topic_model("lcsntm", corpus, seed, {"preset": "paper", "imaginer": large})
#     print(control["scores"]["accuracy"], imagined["scores"]["accuracy"])
# ```
#
# The texts are imagined once and then come from the cache. The other two are `"gpt2-large"` and `"bart-large-cnn"`.
#
# </details>
