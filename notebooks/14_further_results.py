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
# # Further results on COTC
#
# *Run time: about 20 seconds on one CPU core.*
#
# This appendix to [chapter 6](06_cotc_benchmarks.ipynb) holds its smaller studies. They show how the method behaves,
# and add no verdict of their own. As in that chapter, every score is read from the stored record of a run, **a figure in
# square brackets is quoted from Li et al. (2024)**, and a method is given the true number of classes and a frozen
# all-MiniLM-L6-v2 unless a section says otherwise.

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
retrain = False  # run the chosen cells of a table again, and show those runs in place of the stored ones
study = "sensitivity"  # or "all"
corpus_name = "tweet"  # or "all"
method = "all"  # or a row's label
seed = "all"  # or a number
records_dir = "output/records"  # where the new records go

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
from shorttext_book.chapters.parameters import check_parameters, flag, integer, one_of, string
from shorttext_book.experiments.studies import CORPORA, FIELD_CORPORA

# fmt: off
OWN_STUDIES = [
    "benchmark", "baselines", "equal_budget", "sensitivity", "case_study", "word_features", "base_models", "rstc_encoders",
    "noise", "zero_shot", "field", "field_sizes", "auto_k", "speed", "field_encoder", "encoders", "ablation_paper_start",
    "fine_tuned", "fine_tuned_samples",
]
# fmt: on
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
from IPython.display import display

from shorttext_book.chapters.cluster_tables import (
    beside_paper,
    grid_of,
    in_percent,
    listed,
    show,
    with_mean,
    with_spread,
)
from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import say
from shorttext_book.chapters.records import Records, machines_of
from shorttext_book.chapters.style import BLUE, GREEN, GREY, ORANGE, use_style
from shorttext_book.chapters.verdicts import paired_difference
from shorttext_book.experiments.cotc_quoted import quoted

use_style()
records = Records(records_dir, retrain, study, corpus_name, method, seed)
runs = {name: in_percent(records.load(name)) for name in OWN_STUDIES}
table_1, cotc = pd.concat([runs["benchmark"], runs["baselines"]]), runs["benchmark"].query("method == 'cotc'")
say(f"{machines_of(runs)} CPUs round differently, which acts like another seed.")

# %% [markdown]
# ## With the same budget
#
# Would the baselines catch up if they had more time? In chapter 6 they train for only a few hundred steps. On two corpora, we
# lengthen the training of each baseline until it takes at least as long as COTC's. All runs have the same seed.

# %% tags=["hide-input"]
longer = runs["equal_budget"]
first_seed = table_1.query("seed == 0")
budgeted, LONGER = list(longer["corpus"].unique()), list(longer["label"].unique())
usual_acc, long_acc = (grid_of(one, "acc", LONGER, budgeted) for one in (first_seed, longer))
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
    f"{moved.max():+.1f}. COTC's ACC minus that of the best longer run is as follows: "
    f"{listed(cotc_acc - long_acc.max())}."
)

# %% [markdown]
# ## Three objectives, and two ways to sum over clusters
#
# [Chapter 2](02_derivation.ipynb) derived three ways to train the two modules: in turns (equations 10 and 18), on the
# sum of their losses (equation 19), and on the unified bound (equation 22). The paper prefers the last, and says that
# it gives sharper probabilities. It also estimates the sum over clusters by Gumbel-Softmax, whereas our default
# computes the sum exactly. These runs belong to [chapter 6's
# ablation](06_cotc_benchmarks.ipynb#the-ablation-in-the-paper), and begin from the paper's initialisation.

# %% tags=["hide-input"]
OBJECTIVES = {
    "Alternating": "Alternating (eq 10, 18)",
    "Align": "Align: the sum of the losses (eq 19)",
    "Joint": "Joint: unified (eq 22), exact sum",
    "Gumbel": "Gumbel: unified (eq 22), Gumbel-Softmax",
}
SHOWN = {"acc": "ACC", "nmi": "NMI", "encoder_confidence": "largest probability"}
objectives = runs["ablation_paper_start"].groupby("label")[list(SHOWN)].mean().loc[list(OBJECTIVES)]
say(
    f"Averaged over the eight corpora, the four variants lie within {np.ptp(objectives['acc']):.1f} points of each other in ACC. The last column is the mean of each "
    "text's largest probability: the sharper the assignments, the nearer it is to 1."
)
objectives.round({"acc": 1, "nmi": 1}).round(3).rename(index=OBJECTIVES, columns=SHOWN).rename_axis(None)

# %% [markdown]
# ## Sensitivity
#
# The paper's Figures 3, 5 and 6 vary the number of neighbours $L$, the weight $\lambda_1$ of the ELBO and the Gumbel
# temperature $\tau_g$. We vary each of them in turn, on three corpora with one seed, and keep our default otherwise.
# None of the three affects the initialisation, which builds a graph of its own. The value $L = 0$ stands for modules
# that exchange no neighbours, and $\tau_g = 0$ for the exact sum over clusters. The figure marks these two runs with
# stars. The *precision* of the neighbours is the share of the TF-IDF module's links that join two texts of the same
# class.

# %% tags=["hide-input"]
varied = runs["sensitivity"].copy()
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
    for (name, own), colour in zip(rows.groupby("corpus"), (BLUE, ORANGE, GREEN), strict=False):
        is_none = own["value"] == 0
        ax.plot(own["value"][~is_none], own[column][~is_none], "o-", color=colour, label=name)
        ax.plot(own["value"][is_none], own[column][is_none], "*", color=colour, markersize=10)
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

is_heavy = varied["label"] == "λ1 = 1"
heavy = varied[is_heavy].set_index("corpus")["change"]
say(
    f"The three panels of ACC share one scale. The one large change comes from ten times the default's $\\lambda_1$, which costs "
    f"`{heavy.idxmin()}` {-heavy.min():.1f} points. No other value moves ACC by more than {varied['change'][~is_heavy].abs().max():.1f}, "
    "so there is little to gain by tuning these three settings."
)
if not retrain:
    assert list(varied["change"][varied["change"].abs() > 1.5]) == [heavy.min()]

# %% tags=["hide-input", "hide-output"]
varied.pivot_table(["acc", "nmi", "precision"], ["setting", "value"], "corpus").map("{:.1f}".format).replace(
    "nan", "–"
)

# %% [markdown]
# ## What the clusters look like
#
# The paper's Figures 4 and 7 show maps of the corpora SearchSnippets and StackOverflow, and its Tables 3 and 8 list
# their keywords. Below, we draw two t-SNE maps of the same 2,000 texts, one from the encoder's embeddings and one from
# COTC's representations. The colours are the true classes.
#
# The stars repeat the example of the paper's Figure 1. They mark a *quartet*: a text (the large star) and its three
# nearest neighbours by TF-IDF, all four of the same class. The paper's point is that an encoder can place such texts
# far apart. To avoid choosing a flattering example, we rank all quartets by how far apart the encoder places them, call
# the top 5% the *scattered* quartets, and show the one in the middle of that top group.

# %% tags=["hide-input"]
from shorttext_book.chapters.plots import plot_map

cases = runs["case_study"].set_index("corpus")
fig, axes = plt.subplots(len(cases), 2, figsize=(7.5, 3.6 * len(cases)), squeeze=False)
for row, (name, drawn) in zip(axes, cases["map"].items(), strict=True):
    for ax, when, title in zip(row, ("before", "after"), ("the encoder", "COTC"), strict=True):
        points = np.array(drawn[when])
        plot_map(points, np.array(drawn["classes"]), ax, f"{name}: {title}")
        ax.scatter(*points[:4].T, marker="*", s=[330, 130, 130, 130], color="white", edgecolor="black")
show_figure(
    "The same texts as the encoder (left) and COTC (right) represent them. The stars are one quartet.",
    "t-SNE maps coloured by true class, two for each corpus, with four texts starred.",
)

# %% [markdown]
# COTC separates groups that run into each other in the encoder's map. That alone proves nothing, since training on pseudo-labels
# separates wrong clusters as cleanly as right ones. What counts is whether each group has one colour. Here are StackOverflow's four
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
# The folded tables give the five best keywords of each cluster. The keywords come from the fit alone. The last two columns name
# the true class that is commonest in the cluster, and give its share of the cluster.

# %% tags=["hide-input", "hide-output"]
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
# ## The paper's smaller tables
#
# **In place of TF-IDF** (Table 4). We replace the TF-IDF vectors both in the VAE and in the initialisation, with one seed.
# We first use raw word counts, and then the mean of the text's Word2Vec vectors, which are dense word vectors that we
# train on the corpus. The decoder of equation 46 predicts which entries of a vector are not zero, which makes no sense
# for a dense vector, so for Word2Vec we use a Gaussian decoder. The paper does not say which decoder it uses. The
# columns are AgNews, StackOverflow, Biomedical, GoogleNews-TS and Tweet.

# %%
theirs_4 = quoted(4)
show(beside_paper(runs["word_features"], "acc", theirs_4, theirs_4.index, theirs_4.columns))

# %% tags=["hide-input"]
ours_4 = grid_of(runs["word_features"], "acc", theirs_4.index, theirs_4.columns)
over_counts, over_vectors = (
    paired_difference(ours_4.loc["TF-IDF"], ours_4.loc[name]) for name in ("Bag of words", "Word2Vec")
)
their_lead = (theirs_4.loc["TF-IDF"] - theirs_4).mean(axis=1)
say(
    f"Paired by corpus, TF-IDF minus raw counts is {over_counts:.1f} points [{their_lead['Bag of words']:+.1f}], so **we find no "
    f"gain from weighting the words**. TF-IDF minus Word2Vec is {over_vectors:.1f} [{their_lead['Word2Vec']:+.1f}]. "
    "Word2Vec costs Biomedical and Tweet about nine points, but it does not collapse as it does in the paper. A likely reason is that our initialisation also reads the embeddings, "
    "whereas the paper's rests on the word features alone."
)
if not retrain:
    assert over_counts.mean < 0 and over_vectors.high < their_lead["Word2Vec"] / 2
    assert (ours_4.loc["TF-IDF"] - ours_4.loc["Word2Vec"])[["biomedical", "tweet"]].between(8, 10).all()

# %% [markdown]
# **Encoders that were not trained for sentences** (Table 5). The paper says that RSTC depends on a good encoder, while
# COTC can lean on its words. We repeat the test on Tweet, with each encoder frozen. A text's embedding is the mean of
# its tokens' vectors in the encoder's last layer. That is a harder test than the paper's, in which fine-tuning can mend
# a poor encoder. Our RSTC also follows a simplified
# recipe, which the appendix *The clustering methods of chapter 6* describes.

# %%
based = pd.concat(
    runs[name].assign(label=f"{model} on " + runs[name]["label"])
    for model, name in (("RSTC", "rstc_encoders"), ("COTC", "base_models"))
)
show(beside_paper(based, "acc", quoted(5), quoted(5).index, ["tweet"]).replace("\n", " ", regex=True))

# %% [markdown]
# **Texts that do not belong** (Table 6). We add titles from Biomedical to StackOverflow, and keep $K$ at 20. We fit on
# all the texts and score only the original ones. The paper does not say whether it counts the added texts as errors.
# Once there are enough added texts, they can take a cluster of their own. Two of the 20 classes must then share a
# cluster, which costs about five points of ACC. For your own data, allow a few more clusters than the topics that you
# expect.

# %%
show(beside_paper(runs["noise"], "acc", quoted(6), quoted(6).index, ["stackoverflow"]).T)

# %% [markdown]
# **Asking a language model** (Table 9). The model is given a text and the four class names of AgNews, and picks one.
# That is classification and not clustering, since the names tell the model what the groups are. The paper uses
# Qwen2-7B-Instruct. We use flan-t5-base, on 1,000 texts. This model has an advantage, because AG News is among the
# tasks that it was tuned on.

# %%
asked = pd.concat([cotc, runs["zero_shot"].assign(label="Zero-shot")])
show(beside_paper(asked, "acc", quoted(9), quoted(9).index, ["agnews"]).T)

# %% [markdown]
# ## Forcing even or uneven clusters
#
# [Chapter 6](06_cotc_benchmarks.ipynb#even-or-uneven) compares the even and the uneven initialisation before any
# training. The table gives the ACC after training, for one seed, with `cluster_sizes` set to `"even"` and to
# `"uneven"`.

# %% tags=["hide-input"]
forced = runs["field_sizes"]
with_mean(grid_of(forced, "acc", ["Even", "Uneven"], list(forced["corpus"].unique())).T).round(1)

# %% [markdown]
# ## The evidence for each number of clusters
#
# With `n_clusters="auto"`, COTC gives each $K$ a score and takes the best, as the
# [appendix on its settings](15_cotc_settings.ipynb#choosing-the-number-of-clusters) describes. These are the scores on the benchmarks.

# %% tags=["hide-input"]
auto, given = runs["auto_k"].set_index("corpus"), cotc.query("seed == 0").set_index("corpus")
true_k, chosen_k = (one["choices"].str["n_clusters"] for one in (given, auto))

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
# A sharp peak means that the texts have one natural number of groups. Where the curve has several peaks, the true classes
# are just one of several good groupings: news can be sorted by section, or by story.

# %% [markdown]
# ## Time and memory
#
# Each run here is a fresh process with no stored embeddings, timed from its first import until it returns the clusters.
# The encoder's files are already on disk. BERTopic runs without a seed, because a seed would restrict its UMAP step to
# one core.

# %% tags=["hide-input"]
speed = runs["speed"]
speed = speed.assign(gigabytes=speed["peak_bytes"] / 1e9)
wall, machine = speed.pivot_table("seconds", "corpus", "label"), speed["hardware"].iloc[0]
ratios = " and ".join(f"{value:.2f} on `{name}`" for name, value in (wall["COTC"] / wall["BERTopic"]).items())
say(
    f"The ratio of COTC's wall time to BERTopic's is {ratios}. We timed one run of each, on {machine['threads']} cores of an {machine['cpu']}."
)
columns = {"seconds": "wall time (s)", "gigabytes": "peak memory (GB)", "acc": "ACC"}
display(
    speed.set_index(["corpus", "label"])[list(columns)]
    .rename(columns=columns)
    .rename_axis([None, None])
    .round(1)
)

# %% [markdown]
# COTC runs the encoder in 8-bit integers here, and BERTopic runs it in 32-bit floats. In a fresh process BERTopic must
# also compile UMAP's code, which it does not repeat for a second fit in the same process.

# %% tags=["hide-input"]
from shorttext_book.experiments.scale import read_measurements

for n_texts, warm in read_measurements().get("warm", {}).items():
    say(
        f"With UMAP compiled and the embeddings already computed, {int(n_texts):,} texts of Banking77 take COTC {warm['COTC']:.1f} "
        f"seconds and BERTopic {warm['BERTopic']:.1f}. The manual's page *Large corpora* goes up to a million texts."
    )

# %% [markdown]
# ## What does a larger encoder buy?
#
# We compare the default encoder with two larger ones. The first, all-MiniLM-L12-v2, has twice as many layers. The
# second, all-mpnet-base-v2, has twice as many layers and twice the width, which is the length of each token's vector.
# The work for each token grows with the layers and with the square of the width, so they cost about 2 and 8 times as
# much to run.

# %% tags=["hide-input"]
LARGE, ENCODERS = "all-mpnet-base-v2", ["all-MiniLM-L6-v2", "all-MiniLM-L12-v2", "all-mpnet-base-v2"]
encoded = pd.concat(
    [
        runs["field"].query("method == 'cotc'").assign(label=ENCODERS[0]),
        runs["field_encoder"],
        runs["encoders"],
    ]
)
compared = list(encoded.loc[encoded["label"] == LARGE, "corpus"].unique())
means, spreads = (grid_of(encoded, "acc", ENCODERS, compared, how).T for how in ("mean", "std"))
deeper, wider = (paired_difference(means[name], means[ENCODERS[0]]) for name in ENCODERS[1:])
change = means[LARGE] - means[ENCODERS[0]]
say(
    f"Paired over these {len(change)} corpora, {ENCODERS[1]} changes the default's ACC by {deeper:.1f} points, and {LARGE} by "
    f"**{wider:.1f}**. The latter's change ranges from {change.min():+.1f} on `{change.idxmin()}` to {change.max():+.1f} on "
    f"`{change.idxmax()}`. The first six corpora have three seeds, and the others two."
)
if not retrain:
    assert deeper.sign == wider.sign == 0
display(with_spread(means, spreads))


# %% [markdown]
# **Neither larger encoder is clearly better on average.** The smallest is the default because of its cost. The
# largest is five times as big to download, slows every later `predict`, and reads only English. Choosing the encoder by
# the size of the corpus would also change a file's clusters abruptly as the file grew. A single corpus can still gain a
# few points, so if you have a GPU or few texts, pass `encoder="all-mpnet-base-v2"` and compare the clusters.
#
# ## What does fine-tuning buy?
#
# The `full` preset runs the default, which is called `fast`, and then fine-tunes the encoder. Tweet leaves it little room to gain, so we
# also run it on random samples of 3,000 texts, with one seed. We measure the gain within a run, from its last frozen epoch to its end.

# %% tags=["hide-input"]
samples = runs["fine_tuned_samples"]
fast = samples.query("label == 'fast'").set_index("corpus")
full = pd.concat([samples, runs["fine_tuned"]]).query("label == 'full' and seed == 0").set_index("corpus")
before = full["epochs"].map(
    lambda epochs: 100 * [one for one in epochs if one["stage"] == "frozen"][-1]["acc"]
)
from_tuning = full["acc"] - before
say(
    f"Fine-tuning changes ACC by these amounts: {listed(from_tuning)}. On the StackOverflow sample, `full` takes one CPU core "
    f"{full.loc['stackoverflow', 'cpu_seconds'] / 60:.0f} minutes and `fast` {fast.loc['stackoverflow', 'cpu_seconds']:.0f} seconds."
)
if not retrain:
    assert from_tuning.max() < 2 and (before - fast["acc"])["biomedical"] > 5
    assert fast.loc["biomedical", "choices"]["init"] != full.loc["biomedical", "choices"]["init"]
presets = pd.DataFrame({"fast": fast["acc"], "full, before fine-tuning": before, "full": full["acc"]})
presets.map("{:.1f}".format).replace("nan", "–").rename_axis(index=None, columns="ACC")

# %% [markdown]
# On Biomedical, `full` ends far ahead of `fast`, but it was ahead before any fine-tuning. It embeds in 32 bits where `fast` uses 8, and
# that put the two runs on different sides of [the threshold](06_cotc_benchmarks.ipynb#even-or-uneven). Comparing the presets would credit fine-tuning with that luck.
#
# So few runs are thin evidence. They suggest that `full` adds between nothing and two points, and is worth a GPU only if so small a
# gain matters to you. Setting `cluster_sizes` or [labelling some rows](12_guiding_the_clusters.ipynb) can gain more, at far less cost.
