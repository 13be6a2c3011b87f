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
# # Does COTC reproduce?
#
# *Run time: about 40 seconds on one CPU core.*
#
# Li et al. (2024) compare COTC with figures taken from other papers, made with other code and other budgets. Here every
# method runs on the same corpora and, if it has an encoder, on the same one. We then go through the paper's other tables
# and figures, with its number beside ours, and end with a verdict on each claim. Benchmarks are tidier than real files, so
# we also run COTC and its peers on eight *field corpora*.
#
# The runs take hours, so each left a record, and every table here is read from those. Read them with three cautions:
#
# - **The default was developed on these corpora**: the paper's eight, the two others, and the field corpora too. No fit sees a label and no
#   setting differs between corpora, but we chose the rules while looking at these scores. Expect less on new data.
# - **Our encoder is not the paper's.** We use all-MiniLM-L6-v2, frozen; the paper fine-tunes
#   distilbert-base-nli-stsb-mean-tokens. Ours is newer, and its training data included StackExchange and scientific
#   titles. A lead over the paper is not all the method's. The peers share our encoder, so they are the fair comparison.
# - **A frozen encoder neither confirms nor refutes a claim about fine-tuning.**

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
retrain = False  # run the chosen cells of a table again, and show those runs in place of the stored ones
study = "benchmark"  # the table; the last section lists them
corpus_name = "tweet"  # or "all"
method = "all"  # or a row's label, such as "RSTC" or "Basis"
seed = "all"  # or a number
records_dir = "output/records"  # where the new records go

# %% tags=["hide-cell"]
from shorttext_core.chapters.parameters import check_parameters, flag, integer, one_of, string
from shorttext_core.experiments.studies import CORPORA, FIELD_CORPORA, baselines, field
from shorttext_core.experiments.studies import cotc as cotc_studies

OWN_STUDIES = cotc_studies.STUDIES | field.STUDIES | baselines.STUDIES
del OWN_STUDIES["departures"]  # chapter 5's
check_parameters(
    globals(),
    retrain=flag,
    study=one_of(*OWN_STUDIES, "all"),
    corpus_name=one_of(*CORPORA, *FIELD_CORPORA, "all"),
    method=string,
    seed=integer(also=("all",)),
    records_dir=string,
)

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from IPython.display import display

from shorttext_core.chapters.figures import show_figure
from shorttext_core.chapters.notices import say
from shorttext_core.chapters.records import Records
from shorttext_core.chapters.style import BLUE, GREEN, GREY, ORANGE, PURPLE, use_style
from shorttext_core.chapters.verdicts import difference, verdict
from shorttext_core.experiments.studies import PAPER_CORPORA

use_style()
records = Records(records_dir, retrain, study, corpus_name, method, seed)
EIGHT, MEAN = list(PAPER_CORPORA), "mean of eight"


def load(name):
    """One row for each recorded run, with ACC and NMI in percent."""
    runs = records.load(name)
    if runs.empty:
        return runs.assign(acc=np.nan, nmi=np.nan)
    return runs.assign(**{score: 100 * runs[score] for score in runs.filter(regex="acc$|nmi$")})


benchmark = load("benchmark")
cotc = benchmark.query("method == 'cotc'")

# %% [markdown]
# The next cell holds every figure that we quote from the paper, and the helpers that lay out the tables.

# %% tags=["hide-input"]
SHORT = dict(zip(EIGHT, ["AN", "SS", "SO", "Bio", "GN-TS", "GN-T", "GN-S", "Tw"], strict=True))


def quoted(rows, columns=EIGHT):
    return pd.DataFrame(rows, index=columns, dtype=float).T


# All quoted from Li et al. (2024).
# fmt: off
TABLE_1 = {
    "acc": quoted({
        "TF-IDF K-Means": [34.39, 30.85, 58.52, 29.13, 69.00, 58.36, 62.30, 54.34],
        "K-Means": [65.95, 55.83, 60.55, 39.50, 65.71, 55.53, 56.62, 53.44],
        "K-Means_IC": [66.30, 63.84, 74.96, 40.44, 79.81, 68.88, 74.48, 66.54],
        "STC²-LPI": [None, 76.98, 51.14, 43.37, None, None, None, None],
        "Self-Train": [None, 72.69, 59.38, 40.06, None, None, None, None],
        "SCCL": [83.10, 79.90, 70.83, 42.49, 82.51, 69.01, 73.44, 73.10],
        "RSTC": [84.24, 80.10, 83.30, 48.40, 83.27, 72.27, 79.32, 75.20],
        "GMVAE": [82.62, 80.11, 82.90, 48.17, 83.37, 79.98, 80.65, 73.23],
        "RSTC Linear": [84.45, 83.21, 78.79, 50.17, 83.72, 74.29, 81.57, 78.20],
        "RSTC Concat-1": [85.79, 80.90, 82.41, 49.34, 83.74, 79.31, 82.91, 75.61],
        "RSTC Concat-2": [85.80, 82.54, 78.55, 49.24, 84.03, 74.46, 81.23, 83.62],
        "COTC": [87.56, 90.32, 87.78, 53.20, 90.50, 83.53, 86.10, 91.33],
    }),
    "nmi": quoted({
        "TF-IDF K-Means": [12.19, 18.67, 59.02, 25.12, 87.78, 79.14, 83.00, 78.47],
        "K-Means": [31.55, 32.07, 51.79, 32.63, 86.60, 78.38, 80.50, 78.99],
        "K-Means_IC": [42.03, 42.77, 70.27, 32.16, 92.91, 83.55, 88.53, 84.84],
        "STC²-LPI": [None, 62.56, 49.10, 38.02, None, None, None, None],
        "Self-Train": [None, 56.74, 52.81, 34.46, None, None, None, None],
        "SCCL": [61.96, 63.78, 69.21, 39.16, 93.01, 85.10, 87.98, 86.66],
        "RSTC": [62.45, 69.74, 74.11, 40.12, 93.15, 87.39, 89.40, 87.35],
        "GMVAE": [55.76, 58.96, 71.44, 40.57, 93.48, 90.25, 90.04, 88.86],
        "RSTC Linear": [60.86, 71.17, 76.14, 45.18, 93.26, 88.67, 91.17, 89.42],
        "RSTC Concat-1": [63.26, 69.99, 78.45, 45.00, 93.79, 91.06, 91.55, 88.50],
        "RSTC Concat-2": [63.11, 70.74, 73.95, 43.15, 93.55, 87.70, 90.60, 90.30],
        "COTC": [67.09, 77.09, 79.19, 46.09, 96.33, 92.07, 93.49, 95.09],
    }),
}
ABLATION = {
    "acc": quoted({  # Table 2
        "Basis": [85.55, 80.78, 83.23, 50.97, 83.25, 74.79, 79.98, 83.32],
        "Graph": [86.06, 88.30, 86.35, 52.16, 87.08, 81.76, 82.13, 87.27],
        "Align": [86.56, 89.03, 87.22, 52.55, 89.85, 82.73, 85.23, 90.64],
        "Joint": [87.56, 90.32, 87.78, 53.20, 90.50, 83.53, 86.10, 91.33],
    }),
    "nmi": quoted({  # Table 12
        "Basis": [62.97, 68.95, 76.12, 43.23, 93.28, 87.65, 90.18, 89.94],
        "Graph": [63.88, 73.57, 78.89, 45.64, 95.22, 91.42, 92.04, 92.89],
        "Align": [66.13, 75.68, 78.33, 44.90, 96.22, 91.62, 93.14, 94.27],
        "Joint": [67.09, 77.09, 79.19, 46.09, 96.33, 92.07, 93.49, 95.09],
    }),
    "tfidf_acc": quoted({  # Table 13
        "Basis": [82.62, 80.11, 82.90, 48.17, 83.37, 79.98, 80.65, 73.23],
        "Graph": [84.89, 87.41, 84.12, 49.68, 85.07, 80.82, 82.11, 74.99],
        "Align": [85.83, 88.95, 85.04, 51.55, 87.86, 81.68, 84.40, 87.65],
        "Joint": [87.26, 90.00, 86.87, 52.41, 90.35, 83.36, 86.03, 91.05],
    }),
    "tfidf_nmi": quoted({  # Table 14
        "Basis": [55.76, 58.96, 71.44, 40.57, 93.48, 90.25, 90.04, 88.86],
        "Graph": [60.57, 71.91, 78.77, 44.25, 94.44, 91.13, 91.17, 89.70],
        "Align": [63.94, 74.80, 75.07, 43.39, 94.33, 90.83, 92.29, 92.85],
        "Joint": [66.16, 76.53, 78.97, 45.69, 96.19, 91.91, 93.41, 94.72],
    }),
}
TABLE_4 = quoted(
    {
        "TF-IDF": [87.56, 87.78, 53.20, 90.50, 91.33],
        "Bag of words": [87.41, 84.91, 52.68, 89.15, 88.43],
        "Word2Vec": [34.24, 28.06, 27.50, 74.06, 14.36],
    },
    ["agnews", "stackoverflow", "biomedical", "googlenews_ts", "tweet"],
)
TABLE_5_TWEET = quoted(
    {"bert-base-uncased": [73.87, 89.81], "roberta-base": [71.08, 90.45], "xlnet-base-cased": [10.07, 71.97]},
    ["RSTC", "COTC"],
)
TABLE_6 = quoted(
    {"acc": [87.78, 87.13, 84.32, 83.59, 81.72], "nmi": [79.19, 78.54, 77.29, 77.20, 76.60]},
    ["0%", "1%", "2%", "3%", "4%"],
).T
TABLE_9 = {"acc": 75.28, "nmi": 48.27}
# fmt: on
paper = pd.DataFrame({score: table.loc["COTC"] for score, table in TABLE_1.items()})


def grid_of(runs, score, rows, columns=EIGHT, statistic="mean"):
    """A statistic over seeds, for each label and corpus. It is NaN where nothing was run."""
    if runs.empty:
        return pd.DataFrame(np.nan, rows, columns)
    return (
        runs.groupby(["label", "corpus"])[score].agg(statistic).unstack().reindex(index=rows, columns=columns)
    )


def with_spread(means, spreads, missing="not run"):
    cells = means.map("{:.1f}".format) + spreads.reindex_like(means).map(" ± {:.1f}".format)
    return cells.replace(" ± nan", "", regex=True).replace("nan", missing)


def beside_paper(runs, score, theirs, rows, columns=EIGHT):
    """Our mean and standard deviation, with the paper's figure in brackets."""
    ours = with_spread(*(grid_of(runs, score, rows, columns, how) for how in ("mean", "std")))
    cells = ours.replace(" ± ", "±", regex=True) + theirs.reindex_like(ours).map("\n[{:.1f}]".format).replace(
        "\n[nan]", ""
    )
    return cells.rename(columns=SHORT).rename_axis(index=None, columns=None)


def show(table):
    """A wide table, with the paper's figure under ours."""
    style = [{"selector": "td, th", "props": "padding: 0.3em 0.4em; vertical-align: top"}]
    style += [{"selector": "td", "props": "white-space: pre"}]
    display(table.style.set_table_styles(style))


def names(corpora):
    return ", ".join(f"`{name}`" for name in corpora) or "no corpus"


# %% [markdown]
# ## The default against today's tools
#
# First the question that a user has: is `COTC(n_clusters=K).fit(texts)`, with nothing else set, better than what you
# would otherwise use? Every method is given the true number of classes and the same embeddings. The peers are K-Means,
# K-Means after a plain form of the smoothing of [chapter 5](05_cotc.ipynb), and BERTopic's UMAP followed by K-Means. We describe
# them with the other baselines below.

# %% tags=["hide-input"]
ORDER, PEERS = [*EIGHT, MEAN, *CORPORA[8:]], ["K-Means", "Smoothed K-Means", "BERTopic", "COTC"]


def by_seed(runs, score):
    """A row for each corpus and for the mean of the eight, and a column for each seed."""
    table = runs.pivot_table(score, "corpus", "seed").reindex(ORDER)
    table.loc[MEAN] = table.loc[EIGHT].mean(skipna=False)
    return table


def summarise(score):
    tables = {name: by_seed(benchmark[benchmark["label"] == name], score) for name in PEERS}
    means = pd.DataFrame({name: table.mean(axis=1) for name, table in tables.items()})
    means["Paper (quoted)"] = pd.concat([paper[score], pd.Series({MEAN: paper[score].mean()})])
    return means, pd.DataFrame({name: table.std(axis=1) for name, table in tables.items()})


(acc, acc_sd), (nmi, nmi_sd) = summarise("acc"), summarise("nmi")

fig, ax = plt.subplots(figsize=(7.5, 5))
styles = zip(acc, [GREY, GREEN, ORANGE, BLUE, "black"], "v^so|", [-0.24, -0.12, 0.12, 0, 0], strict=True)
for name, colour, marker, shift in styles:
    size = (
        {"markersize": 14, "markeredgewidth": 2}
        if marker == "|"
        else {"markersize": 7 if name == "COTC" else 5}
    )
    ax.errorbar(
        acc[name],
        np.arange(len(acc)) + shift,
        xerr=acc_sd.get(name),
        fmt=marker,
        color=colour,
        label=name,
        **size,
    )
ax.set(
    yticks=range(len(acc)), yticklabels=acc.index, xlabel="ACC (%), with one standard deviation over seeds"
)
ax.invert_yaxis()
ax.grid(axis="y", alpha=0.3)
fig.legend(loc="outside upper center", ncols=5, columnspacing=1, handletextpad=0.3)
show_figure(
    "COTC, its peers and the paper's figure on each benchmark.",
    "A dot plot of accuracy for ten corpora and the mean of the paper's eight, with a mark for each "
    "of four methods and the published result.",
)

# %% [markdown]
# In each row, compare the blue dot with the black bar, and then with the peers. The last two corpora are not the paper's.
# Here are the same figures, as a mean and a standard deviation over seeds:

# %% tags=["hide-input"]
with_spread(acc, acc_sd, missing="–")


# %% tags=["hide-input"]
def listed(differences):
    return ", ".join(f"`{name}` ({value:+.1f})" for name, value in differences.items()) or "none"


seeds = benchmark.groupby("label")["seed"].nunique()
over_paper = (acc["COTC"] - acc["Paper (quoted)"])[EIGHT]
lines = [
    f"Over the eight corpora, COTC has a mean ACC of **{acc.loc[MEAN, 'COTC']:.1f}** and a mean NMI of "
    f"**{nmi.loc[MEAN, 'COTC']:.1f}** (seeds recorded: {seeds['COTC']}). The paper reports {paper['acc'].mean():.1f} and "
    f"{paper['nmi'].mean():.1f}; BERTopic gets {acc.loc[MEAN, 'BERTopic']:.1f} and {nmi.loc[MEAN, 'BERTopic']:.1f} "
    f"({seeds['BERTopic']} seeds).",
    f"Corpora where its ACC is below the paper's: {listed(over_paper[over_paper < 0])}.",
]
for peer in ("BERTopic", "Smoothed K-Means"):
    lead = (acc["COTC"] - acc[peer]).drop(MEAN)
    narrow = lead[(lead >= 0) & (lead < np.hypot(acc_sd["COTC"].fillna(0), acc_sd[peer]).drop(MEAN))]
    lines.append(
        f"Corpora where it is below {peer}: {listed(lead[lead < 0])}. "
        f"Ahead by less than the spread over seeds: {listed(narrow)}."
    )
if acc_sd["COTC"].notna().any():
    widest = acc_sd["COTC"].idxmax()
    lines.append(f"Its largest standard deviation over seeds is {acc_sd['COTC'][widest]:.1f}, on `{widest}`.")
say("\n".join(f"- {line}" for line in lines))

# %% [markdown]
# ## On texts as people write them
#
# The benchmarks are titles and snippets, often cleaned, and half of them have classes of exactly equal size. The field corpora
# are survey answers, arguments, tickets and questions, with the classes that their collectors gave them. We keep each distinct
# text of at most 60 words, and the classes of ten texts or more.
#
# | Corpus | Texts | Classes | Credit |
# |---|---|---|---|
# | `nhs_feedback` | Patients' comments | Themes | NHS England's pxtextmining project |
# | `argkp_keypoints` | Arguments in a debate | Key points | Bar-Haim et al. (2020), Friedman et al. (2021) |
# | `corefx_issues` | Titles of bug reports | Areas of the code | .NET Foundation |
# | `hint3_curekart` | Messages to a shop's chatbot | Intents | Arora et al. (2020) |
# | `dstc11_insurance` | Role-played requests to an insurer | Intents | Gung et al. (2023) |
# | `covid_questions` | Questions about COVID-19 | Categories | Wei et al. (2020) |
# | `de_xsid_intents` | Commands to an assistant, translated into German | Intents | van der Goot et al. (2021) |
# | `ja_sib200` | Sentences translated into Japanese | Topics | Adelani et al. (2024) |
#
# Every method again has the true $K$ and the same encoder, which for the last two is the multilingual MiniLM.

# %% tags=["hide-input"]
FIELD, FIELD_PEERS = list(FIELD_CORPORA), ["K-Means", "BERTopic", "COTC"]
in_field = load("field")


def field_table(runs, score, labels, statistic="mean", corpora=FIELD):
    return grid_of(runs, score, labels, corpora, statistic).T.rename_axis(index=None, columns=None)


def with_mean(table):
    return pd.concat([table, table.mean(skipna=False).to_frame("mean").T])


field_acc, field_sd = (field_table(in_field, "acc", FIELD_PEERS, how) for how in ("mean", "std"))
ax = plt.subplots(figsize=(7.5, 3.8))[1]
for name, colour, marker, shift in zip(
    FIELD_PEERS, (GREY, ORANGE, BLUE), "vso", (-0.15, 0.15, 0), strict=True
):
    ax.errorbar(
        field_acc[name], np.arange(8) + shift, xerr=field_sd[name], fmt=marker, color=colour, label=name
    )
ax.set(yticks=range(8), yticklabels=FIELD, xlabel="ACC (%), with one standard deviation over seeds")
ax.invert_yaxis()
ax.grid(axis="y", alpha=0.3)
ax.figure.legend(loc="outside upper center", ncols=3)
show_figure(
    "COTC and its peers on the field corpora, given the true number of classes.",
    "A dot plot of accuracy for eight field corpora, with marks for K-Means, BERTopic and COTC.",
)

field_lead, field_nmi = field_acc["COTC"] - field_acc["BERTopic"], field_table(in_field, "nmi", FIELD_PEERS)
field_start = field_table(in_field, "start_acc", ["COTC"])["COTC"]
say(
    f"COTC's mean ACC is **{field_acc['COTC'].mean():.1f}**, against {field_acc['BERTopic'].mean():.1f} for BERTopic and "
    f"{field_acc['K-Means'].mean():.1f} for K-Means. Its lead over BERTopic runs from {field_lead.min():+.1f} on "
    f"`{field_lead.idxmin()}` to {field_lead.max():+.1f} on `{field_lead.idxmax()}`. In NMI, which cares less about "
    f"a large class being cut in pieces, it is {(field_nmi['COTC'] - field_nmi['BERTopic']).mean():+.1f}. "
    f"Co-training changes the ACC of the initial partition by {(field_acc['COTC'] - field_start).mean():+.1f} points. "
    f"A long whisker, as on `{field_sd['COTC'].idxmax()}`, is a corpus so near the threshold below that seeds fall on both sides."
)
pd.concat(
    {"ACC": with_spread(with_mean(field_acc), field_sd), "NMI": with_mean(field_nmi).map("{:.1f}".format)},
    axis=1,
)

# %% [markdown]
# ### Even or uneven?
#
# Much of that lead comes from one choice: whether to allow clusters of very different size ([chapter 5](05_cotc.ipynb)). Here
# we force it each way, with one seed. We also test its threshold on corpora that had no say in it: for each corpus in turn, we
# take the threshold that is best on all the others.

# %% tags=["hide-input"]
forced = load("field_sizes")
tried = list(forced["corpus"].unique())
sizes = field_table(forced, "acc", ["Even", "Uneven"], corpora=tried)
unevenness = forced["choices"].str["evidence"].str["unevenness"].groupby(forced["corpus"]).first()[tried]


def with_threshold(threshold):
    return sizes["Uneven"].where(unevenness > threshold, sizes["Even"])


THRESHOLDS = np.arange(0.05, 0.25, 0.0025)
outcomes = pd.DataFrame({threshold: with_threshold(threshold) for threshold in THRESHOLDS})
for name in tried:
    others = outcomes.drop(name).mean()
    best = np.median(others.index[np.isclose(others, others.max())])
    sizes.loc[name, "Threshold from the others"] = with_threshold(best)[name]
sizes.insert(
    2, "The default's choice", with_threshold(forced["settings"].iloc[0]["settings"]["uneven_above"])
)

swing = sizes["Uneven"] - sizes["Even"]
say(
    f"Uneven clusters gain most on `{swing.idxmax()}` ({swing.max():+.1f}) and lose most on `{swing.idxmin()}` "
    f"({swing.min():+.1f}). The last column is the fairer guide to a new corpus, though only the threshold is left out: "
    "the other constants saw all of these."
)
with_mean(sizes).round(1)

# %% [markdown]
# ## The baselines
#
# Each baseline is a small estimator in `shorttext_core.experiments.baselines`. All are given the true $K$.
# Those that read words
# read COTC's TF-IDF vectors $t_i$, and those that need an encoder read its embeddings $b_i$. Throughout, $c_i$ is the
# cluster of text $i$, $\mu_k$ the centre of cluster $k$, and $p_i[k]$ the probability that a method gives to $c_i = k$.
# Where a schedule is shorter than the publication's, it is so that the whole table runs on one core; the lengths are
# arguments.
#
# ### Methods that train no network
#
# **TF-IDF K-Means** and **K-Means** (the paper's BERT-K-Means) put the vectors $z_i = t_i$ or $z_i = b_i$, each of unit
# length, as near as they can to their cluster's centre:
#
# $$
# \min_{c,\, \mu} \sum_{i=1}^N \lVert z_i - \mu_{c_i} \rVert^2 .
# $$
#
# We keep the best of three starts by this same objective. It favours clusters of even size, so it tends to split a large
# class and to merge small ones.
#
# **Smoothed K-Means** and **Smoothed linkage** are not in the paper. They ask how far its idea of sharing neighbours
# between the views goes with no training at all. Centre the embeddings, and link each text to the ten with the largest
# $\cos(b_i, b_j) + \tfrac12 \cos(t_i, t_j)$. Let $\mathcal{N}_i$ hold text $i$ and every text linked to it in either
# direction. Starting from the centred embeddings, apply
#
# $$
# z_i \leftarrow \frac{\sum_{j \in \mathcal{N}_i} z_j}{\big\lVert \sum_{j \in \mathcal{N}_i} z_j \big\rVert}
# $$
#
# twice. The first method then runs K-Means. The second starts with each text alone and merges the two clusters $A$ and
# $A'$ with the largest mean cosine, $\sum_{i \in A} \sum_{j \in A'} z_i^\top z_j / (|A|\,|A'|)$, until $K$ remain. That
# is *average linkage*, which leaves the sizes free. In a large corpus it starts from small groups of nearest texts.
#
# **BERTopic** (Grootendorst, 2022) is what many would pick today, and we run the real package. UMAP (McInnes et al.,
# 2018) gives each pair of texts a strength $w_{ij}$ between 0 and 1 from their 15 nearest embeddings. It then places
# the texts in five dimensions, where a strength $v_{ij}$ falls with distance, so as to minimise
#
# $$
# -\sum_{i \ne j} \big[ w_{ij} \log v_{ij} + (1 - w_{ij}) \log (1 - v_{ij}) \big] .
# $$
#
# We cluster those points by K-Means, because the package's default, HDBSCAN, takes no $K$ and leaves texts unassigned.
#
# **K-Means_IC** (Rakib et al., 2020) starts from TF-IDF K-Means and lets the typical texts of each cluster outvote the
# odd ones. In each round an isolation forest (Liu et al., 2008) sets aside the tenth of each cluster that random cuts
# separate soonest. A cluster still larger than $\rho N / K$ is cut to that size at random, with $\rho$ drawn between
# 0.7 and 0.85. On the set $S$ of texts that remain, logistic regression with a weight matrix $W$ and biases $w$ solves
#
# $$
# \min_{W,\, w} \; \tfrac12 \lVert W \rVert^2 - \sum_{i \in S} \log \operatorname{softmax}(W t_i + w)[c_i]
# $$
#
# and reassigns the texts outside $S$. We run 10 rounds with 5 trees, where the authors' code has 50 with 100, and we
# stop the classifier's solver early.
#
# ### Methods on word vectors
#
# Both of these read 48-dimensional skip-gram vectors (Mikolov et al., 2013), which gensim trains once on the corpus
# itself. For StackOverflow and Biomedical their authors trained the vectors on much larger collections.
#
# **STC²-LPI** (Xu et al., 2017) lets TF-IDF teach a convolutional network. Let $A_{ij} = \exp(-\lVert t_i - t_j
# \rVert^2 / 2)$ if either text is among the other's 15 nearest, and 0 otherwise. *Locality-preserving indexing* (He et
# al., 2004) finds the $M$ directions $a$ in word space along which neighbours differ least,
#
# $$
# \min_a \; \frac{\sum_{i,j} A_{ij} \, (a^\top t_i - a^\top t_j)^2}{\sum_{i,j} A_{ij} \, (a^\top t_i)^2} ,
# $$
#
# each uncorrelated with those before it. Bit $y_{im}$ is 1 if text $i$ is above the median along direction $m$. Two
# layers of convolution and pooling over the text's word vectors (Kalchbrenner et al., 2014) give features $h_i$, and a
# logistic layer on them gives each bit a probability $\hat y_{im}$. The network minimises
#
# $$
# -\sum_{i,m} \big[ y_{im} \log \hat y_{im} + (1 - y_{im}) \log (1 - \hat y_{im}) \big] ,
# $$
#
# and K-Means clusters the $h_i$. The authors chose $M$ for each corpus; we take $2K$, and 20 at least. We train for 150
# batches, not for 10 to 15 epochs.
#
# **Self-Train** (Hadifar et al., 2019) averages a text's word vectors with the weights $0.1 / (0.1 + f)$, where $f$ is
# the word's share of all tokens, and removes the direction that all texts have in common (Arora et al., 2017). An autoencoder
# compresses the result to 20 numbers $z_i$, and K-Means gives the first centres. The encoding network and the centres
# then learn from their own sharpened guesses, as in *deep embedded clustering* (Xie et al., 2016):
#
# $$
# p_i[k] \propto \frac{1}{1 + \lVert z_i - \mu_k \rVert^2}, \quad
# q_i[k] \propto \frac{p_i[k]^2}{\sum_j p_j[k]},
# $$
#
# $$
# \mathcal{L}_\text{DEC} = \frac1N \sum_i \mathrm{KL}(q_i \,\Vert\, p_i) ,
# $$
#
# where $p_i$ and the target $q_i$ each sum to 1 over $k$, and no gradient passes through $q_i$. Our autoencoder is about
# a quarter as wide as the authors', and trains for a fixed number of steps.
#
# ### Methods on the encoder
#
# **SCCL** (Zhang et al., 2021) applies $\mathcal{L}_\text{DEC}$ to the embeddings themselves, and adds a contrast. A
# projection head maps two augmentations of each of a batch's $B$ texts to $2B$ vectors $h_u$, and each must pick out
# its twin $h_{u'}$:
#
# $$
# \mathcal{L}_\text{Inst} = -\frac{1}{2B} \sum_{u} \log \frac{\exp(\cos(h_u, h_{u'}) / \tau)}{\sum_{v \ne u} \exp(\cos(h_u, h_v) / \tau)} .
# $$
#
# The loss is $\mathcal{L}_\text{DEC} + 10\, \mathcal{L}_\text{Inst}$ with $\tau = 0.5$, as in the authors' code, and a
# text goes to the nearest centre. We standardise the embeddings, since at unit length $p_i$ would be nearly flat. With
# the encoder frozen, a small residual layer learns in its place for 150 steps, and dropout makes the augmentations.
#
# **RSTC** (Zheng et al., 2023) is the method that COTC builds on. A cluster head first learns the K-Means partition.
# From then on, the adaptive transport of [chapter 3](03_optimal_transport.ipynb) turns the head's own predictions into
# one-hot pseudo-labels $q_i$. Both augmentations must predict the pseudo-label, which the authors call class-wise contrast:
#
# $$
# \mathcal{L} = -\frac1B \sum_i q_i^\top \big( \log p_i^{(1)} + \log p_i^{(2)} \big) + 10\, \mathcal{L}_\text{Inst} ,
# $$
#
# where $p_i^{(m)}$ is the prediction for augmentation $m$, and $\tau = 1$. We pass the publication's $\epsilon_2$ for each
# corpus, which reflects how even its true classes are: a hint that our COTC does not get. We use chapter 3's solver, and
# leave out the steps of contrast alone with which the authors' code begins on some corpora. With the encoder frozen,
# the heads and the dropout are those of COTC's fast preset, trained for 250 steps.
#
# ### TF-IDF taken seriously
#
# **GMVAE** (Jiang et al., 2017) is COTC's TF-IDF module alone, with its neighbours fixed by raw TF-IDF. It minimises
# the negative ELBO of [chapter 4](04_gmvae_bound.ipynb),
#
# $$
# \begin{aligned}
# \mathbb{E}_{q(h \mid t_i)} \Big[ & R_i + \log q(h \mid t_i) \\
# & - \log \sum_k \pi_k \, \mathcal{N}(h;\, \mu_k, \operatorname{diag} \sigma_k^2) \Big] ,
# \end{aligned}
# $$
#
# where $q(h \mid t_i)$ is the variational posterior of the text's hidden representation $h$, $R_i$ is the loss of
# reconstructing its words and neighbours from $h$, and $\pi_k$, $\mu_k$ and $\sigma_k^2$ are the weight, mean and
# variances of component $k$. A text goes to the most responsible component. As in Li et al. (2024), the components
# start from K-Means on the first four corpora and from linkage on GoogleNews and Tweet, which is again a hint about the
# class sizes. The network is the fast preset's, trained for 360 steps in all, where the paper's pre-training alone takes 50
# epochs.
#
# **RSTC Linear**, **Concat-1** and **Concat-2** (Li et al., 2024) are the obvious ways to give RSTC both views. An
# autoencoder compresses $t_i$ to a code $\hat t_i$ of the same size as $b_i$, and RSTC minimises its own loss on,
# respectively,
#
# $$
# \tfrac12 (b_i + \hat t_i), \qquad [b_i;\, \hat t_i], \qquad [b_i;\, t_i] ,
# $$
#
# where the semicolon joins two vectors end to end. The paper gives neither the autoencoder nor the scales. Ours has one
# linear layer each way, and each part has unit length.
#
# ## Table 1, with one frozen encoder
#
# Every encoder here is frozen, and is MiniLM. The published figures of SCCL, RSTC and COTC come from fine-tuning another
# encoder, so this table neither confirms nor refutes them. It asks which *method* makes most of the same features.
# A method includes its initial partition: SCCL and RSTC begin from K-Means, as published, and COTC from the partition of chapter 5. A
# baseline trains for a few hundred steps here, and COTC takes longer. Below the table, we give the baselines
# COTC's time too.

# %% tags=["hide-input"]
table_1 = pd.concat([benchmark, load("baselines")]).query("corpus in @EIGHT")
ROWS = [*TABLE_1["acc"].index[:-1], "Smoothed K-Means", "Smoothed linkage", "BERTopic", "COTC"]
ours, theirs = grid_of(table_1, "acc", ROWS), TABLE_1["acc"].reindex(ROWS)
mean_acc = ours.mean(axis=1, skipna=False).sort_values()
mean_by_seed = table_1.groupby(["label", "seed"])["acc"].agg(
    lambda one: one.mean() if len(one) == 8 else np.nan
)

ax = plt.subplots(figsize=(7, 4.8))[1]
colours = [
    BLUE if name == "COTC" else GREY if name in TABLE_1["acc"].index else GREEN for name in mean_acc.index
]
ax.barh(mean_acc.index, mean_acc, xerr=mean_by_seed.groupby("label").std()[mean_acc.index], color=colours)
for place, value in enumerate(mean_acc):
    ax.text(
        1,
        place,
        "not run on all eight" if np.isnan(value) else f"{value:.1f}",
        va="center",
        size=9,
        color="black" if np.isnan(value) else "white",
    )
marks = ax.plot(
    theirs.mean(axis=1, skipna=False)[mean_acc.index], mean_acc.index, "D", color=ORANGE, mec="black"
)
handles = [plt.Rectangle((0, 0), 1, 1, color=colour) for colour in (GREY, GREEN)]
ax.figure.legend(
    [*handles, *marks],
    ["the paper's baselines", "added here", "published (quoted)"],
    loc="outside upper center",
    ncols=3,
)
ax.set(xlabel="Mean ACC over the eight corpora (%), with one standard deviation over seeds", xlim=(0, 90))
show_figure(
    "Every method with the same frozen encoder (bars), beside its published mean (diamonds).",
    "Horizontal bars of mean accuracy for fifteen methods in order, with diamonds for the published figures.",
)

# %% [markdown]
# A bar is our run, and a diamond the published mean, which STC²-LPI and Self-Train have for three corpora only. A mean
# hides where a method wins, so the next figure gives each method's distance from COTC on each corpus.

# %% tags=["hide-input"]
behind = (ours - ours.loc["COTC"]).loc[mean_acc.index[::-1]].drop("COTC")
ax = plt.subplots(figsize=(7.5, 4.8))[1]
sns.heatmap(
    behind, annot=True, fmt="+.1f", cmap="RdBu", vmin=-30, vmax=30, linewidths=1, annot_kws={"size": 9}, ax=ax
)
ax.collections[0].colorbar.set_label("ACC less COTC's (points)")
ax.set_xticklabels(EIGHT, rotation=30, ha="right")
ax.set(xlabel="", ylabel="")
show_figure(
    "Each method's ACC less COTC's. Red is behind COTC, and blue ahead.",
    "A heat map of differences in accuracy, with a row for each baseline and a column for each corpus.",
)

fewest_seeds = int(grid_of(table_1, "acc", ROWS, statistic="count").fillna(0).min().min())
runner_up, ahead = mean_acc.drop("COTC").idxmax(), behind.stack()[lambda gap: gap > 0]
say(
    f"The best mean after COTC's {mean_acc['COTC']:.1f} is that of {runner_up}, {mean_acc[runner_up]:.1f}. "
    "Cells where another method is ahead: "
    + (", ".join(f"{name} on `{corpus}` ({gap:+.1f})" for (name, corpus), gap in ahead.items()) or "none")
    + f". Smoothed linkage, which trains nothing, is above the *published* COTC on "
    f"{names(paper.index[ours.loc['Smoothed linkage'] > paper['acc']])}. The fewest seeds in a cell is {fewest_seeds}."
)

# %% [markdown]
# The full tables give our mean ± standard deviation and, in brackets, the figure quoted from the paper's Table 1. The
# columns are the corpora in the order above. First ACC, then NMI.

# %% tags=["hide-input"]
for score in ("acc", "nmi"):
    show(beside_paper(table_1, score, TABLE_1[score], ROWS).rename_axis(columns=score.upper()))

# %% [markdown]
# ### With the same budget
#
# Would the baselines catch up if they had COTC's time? On two corpora we lengthen the schedule of every baseline that has
# one until it takes as long as COTC, or longer. The seed is the same throughout.

# %% tags=["hide-input"]
longer = load("equal_budget")
first_seed = table_1.query("seed == 0")
budgeted, LONGER = list(longer["corpus"].unique()), list(longer["label"].unique())
usual_acc, long_acc = (grid_of(runs, "acc", LONGER, budgeted) for runs in (first_seed, longer))
cotc_acc = grid_of(first_seed, "acc", ["COTC"], budgeted).iloc[0]

fig, axes = plt.subplots(1, len(budgeted), figsize=(7.5, 3.4), sharey=True, squeeze=False)
for ax, name in zip(axes[0], budgeted, strict=True):
    ax.hlines(LONGER, usual_acc[name], long_acc[name], color=GREY, linewidth=1)
    ax.plot(usual_acc[name], LONGER, "o", color=GREY, mfc="white", label="Table 1's schedule")
    ax.plot(long_acc[name], LONGER, "o", color=GREEN, label="Longer schedule")
    ax.axvline(cotc_acc[name], color=BLUE, label="COTC")
    ax.set(title=name, xlabel="ACC (%), one seed")
axes[0, 0].invert_yaxis()
fig.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
show_figure(
    "What a longer schedule does for each baseline. The blue line is COTC.",
    "For two corpora, pairs of dots joining each baseline's accuracy on its usual and its longer schedule.",
)

moved = (long_acc - usual_acc).stack()
say(
    f"The longer schedules change ACC by {moved.mean():+z.1f} points on average, from {moved.min():+.1f} to "
    f"{moved.max():+.1f}. COTC less the best of them: {listed(cotc_acc - long_acc.max())}. The table gives ACC "
    "and CPU seconds, with Table 1's schedule and then with the longer one."
)
cells = {}
for name in budgeted:
    for heading, score, form in (("ACC", "acc", "{:.1f}"), ("seconds", "cpu_seconds", "{:.0f}")):
        before, after = (
            grid_of(runs, score, [*LONGER, "COTC"], [name])[name].map(form.format)
            for runs in (first_seed, longer)
        )
        cells[name, heading] = (before + " → " + after).str.removesuffix(" → nan")
show(pd.DataFrame(cells).rename_axis(None))

# %% [markdown]
# ### Where a baseline falls short of its publication
#
# A weak baseline flatters the method that it is compared with. These cells are more than 5 points of ACC under the
# published figure:

# %% tags=["hide-input"]
short = (ours - theirs).drop("COTC")
say(
    "\n".join(f"- {name}: {listed(row[row < -5])}" for name, row in short.iterrows() if (row < -5).any())
    or "None."
)

# %% [markdown]
# We looked into each, with these findings.
#
# - **SCCL, RSTC and the three fusions** end close to the K-Means partition that they start from. On GoogleNews and
#   Tweet that partition cuts the large classes into pieces, and a frozen encoder cannot move the pieces together. The
#   short schedule is not the cause, as the longer runs above show. On GoogleNews-T, RSTC started from smoothed linkage
#   kept nearly all of that start's higher score. The published gains come with a
#   fine-tuned encoder, which this table does not test. A start that is this decisive also makes the scores vary with
#   the seed.
# - **K-Means_IC** mends the edges of its clusters and is slow to change the partition: the longer run above closes
#   only part of the gap. TF-IDF K-Means leaves one huge cluster of texts
#   that have no strong word, and the classifier learns to put them back there. On StackOverflow, neither the authors' 50
#   rounds nor a larger forest with a converged classifier changed that, while a start from word vectors gained several
#   points. We follow Li et al. (2024) in starting from TF-IDF, but the authors' code mentions a start from K-Means on GloVe
#   vectors, so the quoted figures may rest on another start. That code also prints purity under the name of accuracy. We
#   could not confirm how the quoted figures were made.
# - **STC²-LPI** has a small part of its published training, and no number of bits chosen for the corpus. The longer
#   run above does not close the gap. We did not try other numbers of bits.
#
# ### Asking a language model
#
# The paper's Table 9 gives a language model the four class names of AgNews and asks it to pick one. That is no longer
# clustering, since the names are most of the answer, but it is what many would try first.
#
# **Zero-shot** classification shows a language model the text, the question "What is the topic?" and a list of the
# class names $n_1, \dots, n_K$. It takes
#
# $$
# c_i = \arg\max_k \; \log P(n_k \mid \text{the prompt for } x_i) ,
# $$
#
# where $P$ is the model's probability of beginning its reply with that name, up to the first token that tells it from
# the others. Li et al. (2024) let Qwen2-7B-Instruct write its reply after one example. We score the names with
# flan-t5-base (Chung et al., 2022), with no example, on a sample. One caution: AG News is among the tasks on which
# FLAN models were tuned (Wei et al., 2022), so for this model the test is not truly zero-shot.

# %% tags=["hide-input"]
asked, on_agnews = load("zero_shot"), cotc.query("corpus == 'agnews'")
zero_shot = pd.DataFrame(
    {
        **{
            f"{run.label}, on {run.arguments['corpus_sample']:,} texts": [run.acc, run.nmi]
            for run in asked.itertuples()
        },
        "COTC": [on_agnews["acc"].mean(), on_agnews["nmi"].mean()],
        "Qwen2-7B-Instruct (quoted)": list(TABLE_9.values()),
        "COTC (quoted)": list(paper.loc["agnews"]),
    },
    index=["ACC", "NMI"],
).T
display(zero_shot.round(1))
if asked.empty:
    say("*Our language model was not run.*")

# %% [markdown]
# ## What does co-training add?
#
# COTC begins from a partition that needs no training. Each record holds the score of that partition too, so we can take
# the difference seed by seed.

# %% tags=["hide-input"]
gains = {score: by_seed(cotc, score) - by_seed(cotc, f"start_{score}") for score in ("acc", "nmi")}

fig, axes = plt.subplots(1, 2, figsize=(7.5, 4), sharey=True, sharex=True)
for ax, (score, gain) in zip(axes, gains.items(), strict=True):
    ax.barh(
        gain.index,
        gain.mean(axis=1),
        xerr=gain.std(axis=1),
        color=[PURPLE if name == MEAN else BLUE for name in gain.index],
    )
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_xlabel(f"Gain in {score.upper()} (points)")
axes[0].invert_yaxis()
show_figure(
    "What co-training adds to the initial partition, with one standard deviation over seeds.",
    "Two bar charts of the gain in ACC and in NMI for each corpus.",
)

# %% tags=["hide-input"]
choices = pd.json_normalize(list(cotc["choices"])).set_index(cotc["corpus"].to_numpy()).groupby(level=0)
pd.DataFrame(
    {
        "sizes": choices["init"].agg(lambda names: " or ".join(names.unique())),
        "ε2": choices["epsilon2"].agg(lambda values: " or ".join(map(str, values.unique()))),
        "TF-IDF weight": choices["view_weights.tfidf"].mean().round(2),
        "ACC before": by_seed(cotc, "start_acc").mean(axis=1).round(1),
        "ACC after": acc["COTC"].round(1),
        "CPU seconds": cotc.groupby("corpus")["cpu_seconds"].mean().map("{:.0f}".format),
    }
).reindex(ORDER).astype(object).fillna("")

# %% tags=["hide-input"]
gain = gains["acc"].mean(axis=1)
start_lead = by_seed(cotc, "start_acc").mean(axis=1)[MEAN] - acc.loc[MEAN, "BERTopic"]
say(
    f"Co-training adds **{gain[MEAN]:.1f}** points of ACC and {gains['nmi'].mean(axis=1)[MEAN]:.1f} of NMI on average, "
    f"and most on `{gain.idxmax()}` ({gain.max():+.1f}). The initial partition alone is {start_lead:.1f} points ahead of BERTopic. "
    + ("So most of the lead is not the training's. " if start_lead > gain[MEAN] else "")
    + "The times are for one thread, with the embeddings already cached."
)

# %% [markdown]
# ## Which part does the work?
#
# The paper builds COTC in four steps. Each is a setting of the one training loop, on top of the step before.
#
# | Variant | What the modules share | `settings` |
# |---|---|---|
# | Basis | Nothing but the initial partition | `exchange_graphs=False, objective="joint", alignment_weight=0` |
# | Graph | Each learns from the other's neighbours | `objective="joint", alignment_weight=0` |
# | Align | Their probabilities are pulled together too (eq 19) | `objective="joint"` |
# | Joint | The encoder's probabilities are the VAE's posterior (eq 22) | The default |
#
# Our initial partition, or *start*, is strong and already draws on both views, which leaves little for the parts to add. So we also run them from
# the paper's start: a VAE pre-trained for 50 epochs on TF-IDF alone, the TF-IDF graph at full weight, and the paper's own
# choice, for each corpus, of K-Means or linkage and of $\epsilon_2$. Within a corpus and seed, all variants begin from the
# very same weights and partition, so their differences are far less noisy than the scores themselves. The runs from the paper's
# start have a longer schedule than the default's, and cover all eight corpora. Those from ours cover fewer, and the figures keep to
# the corpora that have both.

# %% tags=["hide-input"]
STEPS = ["Basis", "Graph", "Align", "Joint"]
ablations = {"our start": load("ablation"), "the paper's start": load("ablation_paper_start")}
is_complete = [grid_of(runs, "acc", STEPS).notna().all() for runs in ablations.values()]
ablated = [name for name in EIGHT if all(complete[name] for complete in is_complete)]
MODULES = {"acc": "Encoder module", "tfidf_acc": "TF-IDF module"}

SOURCES = {"our start": BLUE, "the paper's start": GREEN, "published (quoted)": ORANGE}
stairs = {
    (module, source): grid_of(ablations[source], score, STEPS, ablated)
    if source in ablations
    else ABLATION[score].loc[STEPS, ablated]
    for score, module in MODULES.items()
    for source in SOURCES
}

fig, axes = plt.subplots(1, 2, figsize=(7.5, 3.2), sharey=True)
for ax, module in zip(axes, MODULES.values(), strict=True):
    for source, colour in SOURCES.items():
        line = "o-" if source in ablations else "D--"
        ax.plot(stairs[module, source].mean(axis=1), line, color=colour, label=source)
    ax.set_title(module)
axes[0].set_ylabel("Mean ACC (%)")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
show_figure(
    "The ablation, step by step. A rising line is a part that helps.",
    "Two line charts of mean accuracy over the variants Basis, Graph, Align and Joint, one for each module.",
)

n_runs = (ablations["our start"]["label"] == "Joint").sum()
say(
    f"Each of our points is a mean over {names(ablated)} ({n_runs} runs). "
    "The points of ACC that each step adds:"
)
climb = pd.DataFrame({key: table.mean(axis=1).diff().iloc[1:] for key, table in stairs.items()}).T
display(climb.assign(**{"All three": climb.sum(axis=1)}).map("{:+z.1f}".format))

say("The three parts together, corpus by corpus:")
total = pd.DataFrame(
    {", ".join(key): table.loc["Joint"] - table.loc["Basis"] for key, table in stairs.items()}
)
fig, ax = plt.subplots(figsize=(7.5, 2.8))
sns.heatmap(
    total.T,
    annot=True,
    fmt="+z.1f",
    cmap="RdBu",
    vmin=-15,
    vmax=15,
    linewidths=1,
    cbar=False,
    annot_kws={"size": 9},
    ax=ax,
)
ax.set_xticklabels([SHORT[name] for name in ablated], rotation=0)
ax.set(xlabel="ACC of Joint less that of Basis (points)", ylabel="")
show_figure(
    "What the three parts add together, on each corpus.",
    "A heat map of the accuracy of Joint less that of Basis, by corpus, module and start.",
)

# %% [markdown]
# With a frozen encoder, Basis keeps nearly all that its start gave it, and the three parts add far less than in the paper.
# The paper does not say how its Basis is initialised. If it starts from the encoder's own K-Means, as RSTC does, then
# some of the published climb is the worth of the TF-IDF module's *start*, and not of training with it. Our runs cannot
# tell that apart from the effect of fine-tuning, which gives the parts more to change.
#
# The full tables follow the paper's Tables 2 and 12 to 14, with its figures in brackets. They have two more rows, for the
# next question.

# %% tags=["hide-input", "hide-output"]
VARIANTS = [*STEPS, "Alternating", "Gumbel"]
for score, title in {
    "acc": "Encoder module, ACC",
    "nmi": "Encoder module, NMI",
    "tfidf_acc": "TF-IDF module, ACC",
    "tfidf_nmi": "TF-IDF module, NMI",
}.items():
    tables = {
        start: beside_paper(runs, score, ABLATION[score], VARIANTS) for start, runs in ablations.items()
    }
    show(pd.concat(tables).rename_axis(columns=title))

# %% [markdown]
# ### Three objectives, and two ways to sum over clusters
#
# [Chapter 2](02_derivation.ipynb) derived three ways to train the two modules: in turns (eq 10 and 18), on the sum of
# their losses (eq 19), and on the unified bound (eq 22). The paper prefers the last, and says that it gives sharper
# probabilities. It also estimates the sum over clusters by Gumbel-Softmax, where we take it exactly.

# %% tags=["hide-input"]
OBJECTIVES = {
    "Alternating": "alternating (eq 10, 18)",
    "Align": "joint (eq 19)",
    "Joint": "unified (eq 22), exact sum",
    "Gumbel": "unified (eq 22), Gumbel-Softmax",
}
objectives = pd.concat(
    {
        f"From {start}": pd.DataFrame(
            {
                heading: grid_of(runs, score, list(OBJECTIVES), ablated)
                .mean(axis=1, skipna=False)
                .map(form.format)
                for heading, score, form in [
                    ("ACC", "acc", "{:.1f}"),
                    ("NMI", "nmi", "{:.1f}"),
                    ("largest probability", "encoder_confidence", "{:.3f}"),
                ]
            }
        )
        for start, runs in ablations.items()
    },
    axis=1,
)
display(objectives.rename(OBJECTIVES).rename_axis(None).replace("nan", "not run"))
spans = [np.ptp(grid_of(runs, "acc", list(OBJECTIVES), ablated).mean(axis=1)) for runs in ablations.values()]
say(
    f"These are means over the same corpora. The four lie within {spans[0]:.1f} points of ACC from our start, and within "
    f"{spans[1]:.1f} from the paper's. The last column of each half is the mean of each text's largest probability: "
    "the sharper the assignments, the nearer it is to 1."
)

# %% [markdown]
# ## Sensitivity
#
# The paper's Figures 3, 5 and 6 vary the number of neighbours $L$, the weight $\lambda_1$ of the ELBO and the Gumbel
# temperature $\tau_g$. We vary each in the default, with one seed. The initial partition has a graph of its own,
# so none of them changes it; at $L = 0$ (the stars) the modules exchange no neighbours.
# The *precision* of the neighbours is the share of the TF-IDF module's links that join two texts of one class.

# %% tags=["hide-input"]
varied = load("sensitivity")
varied[["setting", "value"]] = varied["label"].str.split(" = ", expand=True)
varied = varied.astype({"value": float}).sort_values("value")
default = varied.query("label == 'L = 10'").set_index("corpus")["acc"]
varied["change"] = varied["acc"] - varied["corpus"].map(default)
varied["precision"] = 100 * varied["tfidf_precision"].where(varied["label"] != "L = 0")

fig, axes = plt.subplots(2, 2, figsize=(7.5, 5.2))
panels = [
    ("L", "change", "Neighbours, $L$"),
    ("L", "precision", "Neighbours, $L$"),
    ("λ1", "change", r"Weight of the ELBO, $\lambda_1$"),
    ("τg", "change", r"Gumbel temperature, $\tau_g$"),
]
reach = max(1, 1.1 * varied["change"].abs().max())
for ax, (setting, column, xlabel) in zip(axes.flat, panels, strict=True):
    rows = varied[varied["setting"] == setting]
    for (name, runs), colour in zip(rows.groupby("corpus"), (BLUE, ORANGE, GREEN), strict=False):
        is_none = runs["value"] == 0
        ax.plot(runs["value"][~is_none], runs[column][~is_none], "o-", color=colour, label=name)
        ax.plot(runs["value"][is_none], runs[column][is_none], "*", color=colour, markersize=10)
    ax.set(xlabel=xlabel, xscale="linear" if setting == "L" else "log", ylabel="Neighbour precision (%)")
    ax.set_xticks(rows["value"].unique(), [f"{value:g}" for value in rows["value"].unique()])
    ax.minorticks_off()
    if column == "change":
        ax.axhline(0, color="black", linewidth=0.8)
        ax.set(ylabel="Change in ACC (points)", ylim=(-reach, reach))
fig.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
show_figure(
    "The change in ACC as each setting varies, and the precision of the TF-IDF module's neighbours.",
    "Four line charts against the number of neighbours, the weight of the ELBO and the Gumbel temperature.",
)

largest = varied.groupby("setting")["change"].agg(lambda changes: changes.abs().max())
say(
    f"The three panels of ACC share one scale. The largest change is {largest['L']:.1f} points for $L$, "
    f"{largest['λ1']:.1f} for $\\lambda_1$ and {largest['τg']:.1f} for $\\tau_g$, where zero is the exact sum. "
    f"The corpora recorded are {names(default.index)}."
)

# %% tags=["hide-input", "hide-output"]
varied.pivot_table(["acc", "nmi", "precision"], ["setting", "value"], "corpus").map("{:.1f}".format).replace(
    "nan", "–"
)

# %% [markdown]
# ## What the clusters look like
#
# The paper's Figures 4 and 7 map SearchSnippets and StackOverflow, and its Tables 3 and 8 list their keywords. Below, the
# same 2,000 texts are mapped by t-SNE from the encoder's embeddings and from COTC's representation, coloured by true class.
#
# The stars repeat the paper's Figure 1: a text (the large star) and its three nearest neighbours by TF-IDF, all of one
# class, which the encoder finds unlike. So as not to pick a flattering example, we take all such quartets, keep the
# twentieth that the encoder scatters most, and show the middle one of those.

# %% tags=["hide-input"]
from shorttext_core.chapters.plots import plot_map

cases = load("case_study").set_index("corpus")
if cases.empty:
    say("*Not run.*")
else:
    fig, axes = plt.subplots(len(cases), 2, figsize=(7.5, 3.6 * len(cases)), squeeze=False)
    for row, (name, drawn) in zip(axes, cases["map"].items(), strict=True):
        for ax, when, title in zip(row, ("before", "after"), ("the encoder", "COTC"), strict=True):
            points = np.array(drawn[when])
            plot_map(points, np.array(drawn["classes"]), ax, f"{name}: {title}")
            ax.scatter(*points[:4].T, marker="*", s=[330, 130, 130, 130], color="white", edgecolor="black")
    show_figure(
        "The same texts by the encoder (left) and by COTC (right). The stars are one quartet.",
        "t-SNE maps coloured by true class, two for each corpus, with four texts starred.",
    )

# %% [markdown]
# COTC draws islands where the encoder has a continent. That alone proves nothing, since training on pseudo-labels
# separates wrong clusters as cleanly as right ones: look at how pure each island's colour is. Here are StackOverflow's four
# starred texts, with the cluster that each method gives them:

# %% tags=["hide-input"]
from shorttext_core import load_benchmark
from shorttext_core.io.downloads import CorpusUnavailableError

if "stackoverflow" in cases.index:
    drawn = cases.loc["stackoverflow", "map"]
    try:
        titles = load_benchmark("stackoverflow").texts
        starred = [titles[row] for row in drawn["example_rows"]]
    except CorpusUnavailableError:
        starred = [f"row {row} (the corpus could not be reached)" for row in drawn["example_rows"]]
    with pd.option_context("display.max_colwidth", None):
        display(
            pd.DataFrame(
                {
                    f"Titles tagged {drawn['class_names'][drawn['classes'][0]]}": starred,
                    **drawn["example_clusters"],
                }
            )
        )
say(
    " ".join(
        f"Of the {case.map['n_quartets']} scattered quartets of `{case.Index}`, COTC puts {case.quartets_joined:.0%} "
        f"wholly in one cluster, and K-Means on the embeddings {case.kmeans_quartets_joined:.0%}."
        for case in cases.itertuples()
    )
)

# %% [markdown]
# And the five best keywords of each cluster. They come from the fit alone; the last two columns say which true class is
# commonest in the cluster, and how common.

# %% tags=["hide-input"]
for name, case in cases.iterrows():
    found = pd.DataFrame(case["clusters"])
    found = found.assign(
        keywords=found["keywords"].str.join(", "), purity=found["purity"].map("{:.0%}".format)
    )
    missed = sorted(set(case["map"]["class_names"]) - set(found["main_class"]))
    say(
        f"**`{name}`.** "
        + (
            f"No cluster is mainly of the class {' or '.join(missed)}."
            if missed
            else "Each class has its cluster."
        )
    )
    with pd.option_context("display.max_colwidth", None):
        display(found.rename(columns={"main_class": "main class", "purity": "its share"}))

# %% [markdown]
# ## Other words, other encoders, and noise
#
# ### In place of TF-IDF
#
# The paper's Table 4 gives the VAE raw counts, and then Word2Vec. We replace TF-IDF everywhere, in the initial partition too. The word
# vectors are trained on the corpus, and a text is the mean of its words' vectors. Eq 46 decodes the *set* of non-zero
# entries, which for a dense vector is all of them, so for Word2Vec our decoder is Gaussian. The paper does not say what its
# decoder is there.

# %% tags=["hide-input"]
featured, FEATURES = load("word_features"), list(TABLE_4.index)
by_feature = grid_of(featured, "acc", FEATURES, list(TABLE_4)).dropna(axis=1)
fig, axes = plt.subplots(1, 2, figsize=(7.5, 3), sharey=True)
for ax, table, title in zip(
    axes, (by_feature, TABLE_4[list(by_feature)]), ("Ours", "Published (quoted)"), strict=True
):
    table.rename(columns=SHORT).T.plot.bar(ax=ax, color=[BLUE, GREEN, ORANGE], rot=0, width=0.8, legend=False)
    ax.set(title=title, xlabel="", ylabel="ACC (%)", ylim=(0, 100))
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
show_figure(
    "ACC with three kinds of word features, here and in the paper.",
    "Two grouped bar charts of accuracy for TF-IDF, bag of words and Word2Vec.",
)
show(beside_paper(featured, "acc", TABLE_4, FEATURES, list(TABLE_4)).rename_axis(columns="ACC, one seed"))

# %% [markdown]
# ### Encoders that were not trained for sentences
#
# The paper's Table 5 says that RSTC depends on a good encoder, while COTC can lean on its words. We repeat it on Tweet,
# with the mean of each model's last layer, frozen. That is a harder test than the paper's, in which fine-tuning can mend a
# poor encoder. XLNet's weights could not be fetched when the records were made, so its row is not run.

# %% tags=["hide-input"]
on_tweet = table_1.query("corpus == 'tweet' and label in ['RSTC', 'COTC']")
based = pd.concat(
    [
        on_tweet.assign(corpus=on_tweet["label"], label="all-MiniLM-L6-v2"),
        load("rstc_encoders").assign(corpus="RSTC"),
        load("base_models").assign(corpus="COTC"),
    ]
)
BASES = ["all-MiniLM-L6-v2", *TABLE_5_TWEET.index]
by_base, base_sd = (grid_of(based, "acc", BASES, ["RSTC", "COTC"], how) for how in ("mean", "std"))
ax = by_base.dropna().plot.barh(xerr=base_sd, color=[GREY, BLUE], width=0.75, figsize=(7, 2.6))
ax.set(xlabel="ACC on Tweet (%), with one standard deviation over seeds", ylabel="", xlim=(0, 100))
ax.invert_yaxis()
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
show_figure(
    "RSTC and COTC on Tweet, with encoders that were not trained for sentences.",
    "Pairs of horizontal bars of accuracy, one pair for each encoder.",
)
show(beside_paper(based, "acc", TABLE_5_TWEET, BASES, ["RSTC", "COTC"]).rename_axis(columns="ACC on Tweet"))

# %% [markdown]
# ### Texts that do not belong
#
# The paper's Table 6 adds titles from Biomedical to StackOverflow, and keeps $K = 20$. We fit on all the texts and score the
# original ones. The paper does not say whether it counts the intruders as errors, so the dotted line shows our figure if
# they are.

# %% tags=["hide-input"]
noisy = load("noise").set_index("label").reindex(TABLE_6.index).rename_axis("label")
ax = plt.subplots(figsize=(7, 3))[1]
ax.plot(noisy["acc"], "o-", color=BLUE, label="ours")
ax.plot(
    noisy["acc"] / (1 + np.arange(5) / 100), "o:", color=BLUE, mfc="white", label="ours, intruders as errors"
)
ax.plot(TABLE_6["acc"], "D--", color=ORANGE, label="published (quoted)")
ax.set(xlabel="Biomedical titles added, as a share of StackOverflow", ylabel="ACC (%), one seed")
ax.legend()
show_figure(
    "ACC on StackOverflow as titles from another corpus are added. A missing point was not run.",
    "Three lines of accuracy against a share of added titles from 0 to 4%.",
)
cells = noisy[["acc", "nmi"]].map("{:.1f}".format).replace("nan", "not run") + TABLE_6.map(
    "\n[{:.1f}]".format
)
show(cells.rename(columns=str.upper).T)

# %% [markdown]
# Once there are enough intruders, they can take a cluster of their own and leave two tags to share one, which would cost a
# twentieth at a stroke. For your own data, allow a few more clusters than the topics that you expect.
#
# ## Fine-tuning
#
# All of the above froze the encoder. Four methods can really fine-tune MiniLM, on contextual augmentations, each until fewer than
# 1% of the texts change cluster in an epoch (0.5% for `full`). COTC's `full` preset fine-tunes after the default's frozen
# training. Its `paper` preset has the paper's networks, rates and schedule, but our encoder and our label-free initial partition, so it
# is no exact replication. A step takes seconds on a CPU; the cells that show as not run wait for a GPU.
#
# SCCL and RSTC have their authors' heads, rates and batch sizes, but COTC's stopping rule. SCCL's authors instead run a
# fixed 3,000 steps, and RSTC's test for change every 50 steps, which on Tweet is about four epochs.

# %% tags=["hide-input"]
tuned = pd.concat([load("fine_tuned"), load("baselines_fine_tuned")])
FROZEN_TWIN = {"SCCL": "SCCL", "RSTC": "RSTC", "paper": "COTC", "full": "COTC"}
published = TABLE_1["acc"].loc[list(FROZEN_TWIN.values())].set_axis(list(FROZEN_TWIN))
show(beside_paper(tuned, "acc", published, list(FROZEN_TWIN)).rename_axis(columns="ACC, fine-tuned"))

frozen = table_1.set_index(["label", "corpus", "seed"])["acc"]
tuned["frozen"] = [
    frozen.get((FROZEN_TWIN[run.label], run.corpus, run.seed), np.nan) for run in tuned.itertuples()
]
side_by_side = (
    tuned.assign(
        epochs=tuned["choices"].str["epochs"],
        minutes=tuned["cpu_seconds"] / 60,
        device=tuned["hardware"].str["gpu"].fillna("CPU"),
    )
    .groupby(["corpus", "label", "device"])
    .agg(
        **{
            "seeds": ("seed", "count"),
            "ACC frozen": ("frozen", "mean"),
            "ACC fine-tuned": ("acc", "mean"),
            "epochs in all": ("epochs", "mean"),
            "CPU minutes": ("minutes", "mean"),
        }
    )
)
say("The runs that exist, each beside the frozen run of the same seed:")
display(side_by_side.round(1).rename_axis([None] * 3))

# %% [markdown]
# A few runs on one corpus show that the code runs to its stopping rule, and little more. **COTC's two fine-tuning presets have
# no recorded run**, so whether fine-tuning closes the distance to the paper on AgNews and SearchSnippets
# is not measured. Neither is the time on a GPU, since the code written for one has only been run on a CPU.

# %% [markdown]
# ## In practice
#
# Three questions that the paper does not ask.
#
# ### When the number of clusters is unknown
#
# With `n_clusters="auto"`, COTC weighs the evidence for each $K$ against a prior (chapter 5). Its peers here also choose for
# themselves: BERTopic as it comes, with HDBSCAN, and EVoC, which clusters a graph of the embeddings by density. Both leave some
# texts out as noise. So that this does not count against them, we also give each such text to the nearest cluster.

# %% tags=["hide-input"]
CHOOSERS = ["COTC, K chosen", "BERTopic's default", "EVoC"]
unknown, dropped, given_k = (
    runs.assign(k=runs["choices"].str["n_clusters"])
    for runs in (load("field_auto"), load("field_stability"), in_field.query("method == 'cotc'"))
)
field_k, found_k = field_table(given_k, "k", ["COTC"])["COTC"], field_table(unknown, "k", CHOOSERS, "median")
auto_acc, placed = field_table(unknown, "acc", CHOOSERS), field_table(unknown, "placed_acc", CHOOSERS[1:])
is_near = found_k.div(field_k, axis=0).apply(lambda ratio: ratio.between(0.5, 2))
swings = dropped.groupby("corpus")["k"].agg(lambda k: k.max() / k.min())
auto_loss = field_acc["COTC"] - auto_acc[CHOOSERS[0]]
say(
    f"Not knowing $K$ costs COTC **{auto_loss.mean():.1f}** points of ACC on the field corpora, and most on "
    f"`{auto_loss.idxmax()}` ({auto_loss.max():.1f}). Its $K$ is within a factor of two of the true one on "
    f"{is_near[CHOOSERS[0]].sum()} of the 8, BERTopic's on {is_near[CHOOSERS[1]].sum()} and EVoC's on "
    f"{is_near['EVoC'].sum()}. Among {dropped['seed'].nunique()} random nine-tenths of a corpus, its largest $K$ is at "
    f"most {swings.max():.2f} times its smallest. The table gives mean ACC, with the median $K$ in brackets."
)
cells = with_mean(auto_acc).map("{:.1f}".format).add(found_k.map(" ({:.0f})".format), fill_value="")
cells.insert(0, "true K", field_k.map("{:.0f}".format))
cells = cells.join(with_mean(placed).map("{:.1f}".format).add_suffix(", noise placed"))
cells.reindex([*FIELD, "mean"]).fillna("")

# %% [markdown]
# The prior does much of this work: in a thousand texts the evidence is often flat, and the prior's $0.45 \sqrt N$ was set with
# these corpora in view. The benchmarks are larger, so there the evidence decides. We compare by NMI, with the same seed.

# %% tags=["hide-input"]
auto = load("auto_k").set_index("corpus")
given = cotc.query("seed == 0").set_index("corpus")
true_k, chosen_k = (runs["choices"].str["n_clusters"] for runs in (given, auto))

n_rows = 1 + (len(auto) > 5)
fig, axes = plt.subplots(
    n_rows, -(-len(auto) // n_rows), figsize=(8, 1 + 1.6 * n_rows), sharex=True, squeeze=False
)
for ax, (name, curve) in zip(axes.flat, auto["k_criterion"].items(), strict=False):
    ax.plot(curve["n_clusters"], curve["score"], color=BLUE, label="score")
    ax.axvline(chosen_k[name], color=ORANGE, linestyle="--", label="chosen K")
    ax.axvline(true_k[name], color="black", linestyle=":", label="true K")
    ax.set(xscale="log", title=name, yticks=[])
    ax.xaxis.set_major_formatter("{x:g}")
fig.supxlabel("Number of clusters, K", size=10)
fig.supylabel("Score (own scale in each panel)", size=10)
fig.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
show_figure(
    "The score of each $K$ on the benchmarks, with the chosen and the true number.",
    "Small line charts of the score against the number of clusters on a log scale, one for each corpus.",
)

# %% [markdown]
# A sharp peak means that the texts have one natural number of groups. Where the curve has several, the labels name
# just one of the good answers: news can be sorted by section, or by story.

# %% tags=["hide-input"]
table = pd.DataFrame(
    {"true K": true_k, "chosen K": chosen_k, "NMI, K given": given["nmi"], "NMI, K chosen": auto["nmi"]}
)
table = table.reindex(CORPORA)
loss = table["NMI, K chosen"] - table["NMI, K given"]
say(
    f"Without the true $K$, mean NMI on these {loss.count()} corpora changes by **{loss.mean():+.1f}** points "
    f"(one seed). The worst case is `{loss.idxmin()}` ({loss.min():+.1f}). The others were not run."
)
table.dropna().round(1)

# %% [markdown]
# ### Time and memory
#
# Each run here is a fresh process with an empty embedding cache, timed from its first import to its labels. The model's
# files are already on disk. BERTopic runs unseeded, because a seed would hold its UMAP to one core. The machine was not idle:
# other work took up to one of its two cores, and most during BERTopic's run on StackOverflow, so the ratios are rough.

# %% tags=["hide-input"]
speed = load("speed")
if speed.empty:
    say("*Not run.*")
else:
    speed = speed.assign(gigabytes=speed["peak_bytes"] / 1e9)
    wall, machine = speed.pivot_table("seconds", "corpus", "label"), speed["hardware"].iloc[0]
    ratios = " and ".join(
        f"{value:.2f} on `{name}`" for name, value in (wall["COTC"] / wall["BERTopic"]).items()
    )
    say(
        f"COTC's wall time over BERTopic's is {ratios}. One run each, on {machine['threads']} cores of an {machine['cpu']}."
    )
    columns = {"seconds": "wall time (s)", "gigabytes": "peak memory (GB)", "acc": "ACC"}
    display(
        speed.set_index(["corpus", "label"])[list(columns)]
        .rename(columns=columns)
        .rename_axis([None, None])
        .round(1)
    )

# %% [markdown]
# COTC encodes in 8-bit integers here, and BERTopic in 32-bit floats. A fresh process also makes BERTopic compile UMAP, which a second fit in the same
# process does not repeat. The benchmark's records show roughly what is left once that is done and the embeddings are at hand:

# %% tags=["hide-input"]
warm = benchmark.query("corpus in ['tweet', 'stackoverflow']").pivot_table(
    "cpu_seconds", "corpus", "label", "median"
)
warm[PEERS].map("{:.0f} s".format).rename_axis(index=None, columns="CPU time, one thread")

# %% [markdown]
# ### What does a larger encoder buy?
#
# all-MiniLM-L12-v2 has twice the layers of the default. all-mpnet-base-v2 has twice the layers and twice the width. The
# work for each token grows with the layers and with the square of the width, so they cost about 2 and 8 times as much to
# run.

# %% tags=["hide-input"]
LARGE, ENCODERS = "all-mpnet-base-v2", ["all-MiniLM-L6-v2", "all-MiniLM-L12-v2", "all-mpnet-base-v2"]
encoded = pd.concat(
    [in_field.query("method == 'cotc'").assign(label=ENCODERS[0]), load("field_encoder"), load("encoders")]
)
compared = list(encoded.loc[encoded["label"] == LARGE, "corpus"].unique())
means, spreads = (field_table(encoded, "acc", ENCODERS, how, compared) for how in ("mean", "std"))
change = means[LARGE] - means[ENCODERS[0]]
if compared:
    say(
        f"Against the default, {LARGE} changes ACC by **{change.mean():+.1f}** points on average, from "
        f"{change.min():+.1f} on `{change.idxmin()}` to {change.max():+.1f} on `{change.idxmax()}`. It is ahead on "
        f"{(change > 0).sum()} of these {len(change)} corpora."
    )
    display(with_spread(means, spreads))
else:
    say("*Not run.* The studies are `field_encoder` and `encoders`.")

# %% [markdown]
# The smallest stays the default, for small corpora too. The larger one is five times the download, multiplies the time for every
# later `predict`, and reads only English; and a file's clusters would change in kind as it grew past some size. If your texts
# differ in fine shades of meaning and you have a GPU or few texts, pass `encoder="all-mpnet-base-v2"` and compare the clusters.

# %% [markdown]
# ## Verdicts
#
# A difference is always the method's score less its baseline's, so a positive one favours the method. A claim is
# **reproduced** if we ran the same comparison on three seeds or more, and the 95% interval of the difference lies wholly
# on the claimed side of zero, on every corpus that the claim covers. It is **not reproduced** if we ran that comparison and
# an interval reaches zero or lies on the other side. Otherwise it is **not tested**.
#
# The paper's claims are about a fine-tuned encoder, and the last row is the only one that would test them as they stand. Every
# other verdict is about the same comparison *with our frozen encoder*, and does not refute a result that was got by fine-tuning.


# %% tags=["hide-input"]
def judge(runs, method, baseline, corpora, published, score="acc", claimed=+1):
    """One row of the table. ``published`` holds the paper's scores by label and corpus, if it gives numbers."""

    def seeds_of(label, corpus):
        return runs.loc[(runs["label"] == label) & (runs["corpus"] == corpus), score]

    each = [difference(seeds_of(method, corpus), seeds_of(baseline, corpus)) for corpus in corpora]
    ran = [one.mean for one in each if one.n_seeds]
    quoted = None if published is None else (published.loc[method] - published.loc[baseline])[corpora].mean()
    return {
        "ours": f"{np.mean(ran):+z.1f}" if ran else "not run",
        "published (quoted)": "–" if quoted is None else f"{quoted:+z.1f}",
        "clear on": f"{sum(one.sign == claimed for one in each)} of {len(each)}",
        "verdict": verdict(*each, claimed=claimed),
    }


best_published = mean_acc[theirs.dropna().index.drop("COTC")].idxmax()
best_fused = mean_acc[["RSTC Linear", "RSTC Concat-1", "RSTC Concat-2"]].idxmax()
from_theirs, poor = ablations["the paper's start"], ["bert-base-uncased", "roberta-base"]
by_encoder = based.assign(label=based["corpus"], corpus=based["label"])
on_one = pd.concat([on_agnews, asked.assign(label="Zero-shot")])
table_9 = quoted({"COTC": [paper.loc["agnews", "acc"]], "Zero-shot": [TABLE_9["acc"]]}, ["agnews"])
claims = {
    f"COTC beats the best of its baselines ({best_published})": judge(
        table_1, "COTC", best_published, EIGHT, theirs
    ),
    f"Co-training beats fusing the features ({best_fused})": judge(
        table_1, "COTC", best_fused, EIGHT, theirs
    ),
    "TF-IDF does better in a GMVAE than in K-Means": judge(table_1, "GMVAE", "TF-IDF K-Means", EIGHT, theirs),
    "Exchanging graphs helps the encoder module †": judge(
        from_theirs, "Graph", "Basis", EIGHT, ABLATION["acc"]
    ),
    "Aligning probabilities helps it further †": judge(from_theirs, "Align", "Graph", EIGHT, ABLATION["acc"]),
    "The unified objective beats the joint one †": judge(
        from_theirs, "Joint", "Align", EIGHT, ABLATION["acc"]
    ),
    "The three together help the TF-IDF module †": judge(
        from_theirs, "Joint", "Basis", EIGHT, ABLATION["tfidf_acc"], "tfidf_acc"
    ),
    "Gumbel-Softmax beats the exact sum †": judge(from_theirs, "Gumbel", "Joint", EIGHT, None),
    "Ten neighbours beat none": judge(varied, "L = 10", "L = 0", list(default.index), None),
    "TF-IDF beats a bag of words": judge(featured, "TF-IDF", "Bag of words", list(by_feature), TABLE_4),
    "TF-IDF beats Word2Vec": judge(featured, "TF-IDF", "Word2Vec", list(by_feature), TABLE_4),
    "On plain BERT and RoBERTa, COTC beats RSTC": judge(by_encoder, "COTC", "RSTC", poor, TABLE_5_TWEET.T),
    "Noise of 4% costs a few points": judge(
        noisy.reset_index(),
        "4%",
        "0%",
        ["stackoverflow"],
        TABLE_6[["acc"]].set_axis(["stackoverflow"], axis=1),
        claimed=-1,
    ),
    "COTC beats a language model that is told the classes": judge(
        on_one, "COTC", "Zero-shot", ["agnews"], table_9
    ),
    "Fine-tuned, COTC beats RSTC": judge(tuned, "paper", "RSTC", EIGHT, published),
}
verdicts = pd.DataFrame(claims).T
calls = verdicts["verdict"]
verdicts

# %% [markdown]
# † From the paper's start. The first two columns are mean differences in ACC, and a dash stands where the paper shows a curve and
# gives no number. The third counts the corpora on which the whole interval lies on the claimed side.
#
# The leads over RSTC, its fusions and SCCL are not the work of co-training. Those methods start from K-Means and COTC from a
# far better partition, and the ablation shows how little training adds to either start of COTC's.
#
# ## Remaking a cell
#
# One command reruns any cell, row or table, and renders this chapter with the new runs in place of the stored ones:
#
# ```bash
# papermill notebooks/06_cotc_benchmarks.ipynb out.ipynb -p retrain true \
#     -p study baselines -p method RSTC -p corpus_name tweet -p seed 0
# ```
#
# Each run is written to `records_dir` as it ends, and one that is already there is skipped, so after an interruption you
# give the same command again. If a record was made with other settings than today's defaults, its table opens with a notice
# that it is stale. These are the studies:

# %% tags=["hide-input"]
from shorttext_core.experiments.records import results

inventory = {name: results(runs) for name, runs in OWN_STUDIES.items()}
pd.DataFrame(
    [
        (
            name,
            runs["ran"].sum(),
            len(runs),
            round(runs.get("cpu_seconds", runs.get("seconds", runs["ran"])).sum() / 60),
        )
        for name, runs in inventory.items()
    ],
    columns=["study", "runs stored", "runs defined", "CPU minutes of those stored"],
).set_index("study").rename_axis(None)

# %% [markdown]
# ## Summary

# %% tags=["hide-input"]
say(
    f"- With one default and a frozen encoder, COTC's mean ACC differs from its paper's by "
    f"{over_paper.mean():+.1f} points, from BERTopic's by {(acc['COTC'] - acc['BERTopic'])[MEAN]:+.1f}, and from the "
    f"best other method's, {runner_up}, by {mean_acc['COTC'] - mean_acc[runner_up]:+.1f}.\n"
    f"- On the field corpora it leads BERTopic by {field_lead.mean():.1f} points, mostly by letting large classes stay whole.\n"
    f"- Measure a method against its own starting point: here co-training adds {gain[MEAN]:.1f} points.\n"
    f"- Of the {len(calls)} claims, "
    + "; ".join(
        f"{count} {'is' if count == 1 else 'are'} {call}"
        for call, count in pd.Series(calls).value_counts().items()
    )
    + f".\n- Choosing the number of clusters from the texts costs {auto_loss.mean():.1f} points of ACC on the field corpora."
)

# %% [markdown]
# ## Exercises
#
# **1.** The mean of eight corpora hides how the gain is spread. Compute COTC's lead over BERTopic separately for the
# corpora that got uneven clusters and for the others.
#
# <details><summary>Solution</summary>
#
# ```python
# lead = (acc["COTC"] - acc["BERTopic"]).drop(MEAN)
# lead.groupby(choices["init"].first()).mean()
# ```
#
# K-Means cuts large classes in pieces, so it is at its weakest where the sizes are most uneven.
#
# </details>
#
# **2.** Two methods have standard deviations of 0.5 and 3 over five and three seeds. How large must the difference of
# their means be before you believe it?
#
# <details><summary>Solution</summary>
#
# The standard error of the difference is $\sqrt{0.5^2 / 5 + 3^2 / 3} \approx 1.7$. Nearly all of it comes from a spread
# estimated on three runs, which leaves about two degrees of freedom, so a 95% interval is about $\pm 4.3 \times 1.7
# \approx \pm 7$ points. A method that varies much between seeds needs many of them.
#
# </details>
