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
# # COTC against its paper and its peers
#
# *Run time: about 20 seconds on one CPU core.*
#
# Is `COTC(n_clusters=K).fit(texts)`, with nothing else set, a good way to cluster short texts? This chapter puts it
# beside the figures of Li et al. (2024) and beside what you might use today, on ten corpora. It then asks what
# co-training adds, what is lost when $K$ is unknown, how long a fit takes, and what a larger encoder buys.
#
# The runs take hours, so each left a record, and every table here is read from those. Read them with three cautions:
#
# - **The default was developed on these corpora**: the paper's eight, and the two others too. No fit sees a label and no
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
    import glob
    import subprocess

    from google.colab import files

    wheel = (glob.glob("shorttext_core-*.whl") or list(files.upload()))[0]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", wheel], check=True)

# %% tags=["parameters"]
retrain = False  # run the benchmark again on corpus_name, and show those runs in place of the stored ones
corpus_name = "tweet"  # or "all", which takes over an hour
records_dir = "output/records"  # where the new records go

# %% tags=["hide-cell"]
from shorttext_core._notebook import check_parameters, flag, one_of, string
from shorttext_core.experiments.studies import CORPORA

check_parameters(globals(), retrain=flag, corpus_name=one_of(*CORPORA, "all"), records_dir=string)

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display

from shorttext_core._notebook import say
from shorttext_core.experiments.records import PACKAGED_RECORDS, results
from shorttext_core.experiments.studies import PAPER_CORPORA, STUDIES
from shorttext_core.report.style import BLUE, GREEN, GREY, ORANGE, PURPLE, use_style

use_style()
EIGHT, MEAN = list(PAPER_CORPORA), "mean of eight"
retrained = [run for run in STUDIES["benchmark"] if retrain and corpus_name in ("all", run.corpus)]

if retrained:
    from shorttext_core.experiments.run import run_experiment

    if not importlib.util.find_spec("bertopic"):
        say("BERTopic keeps its stored runs. To run it too, install the extra `peers`.")
        retrained = [run for run in retrained if run.method != "bertopic"]
    for experiment in retrained:
        run_experiment(experiment, records_dir)


def load(study):
    """One row for each recorded run, with scores in percent."""
    runs = pd.concat(
        results([run], records_dir if run in retrained else PACKAGED_RECORDS) for run in STUDIES[study]
    )
    runs = runs.reset_index(drop=True).query("ran")
    return runs.assign(**{name: 100 * runs[name] for name in runs.filter(regex="acc$|nmi$")})


benchmark = load("benchmark")
cotc = benchmark.query("method == 'cotc'")

# %% [markdown]
# ## Accuracy
#
# Every method is given the true number of classes and the same embeddings.
#
# | Method | What it does |
# |---|---|
# | K-Means | On the embeddings, the best of three starts |
# | Smoothed K-Means | The same, after two rounds of the smoothing of [chapter 5](05_cotc.ipynb) |
# | BERTopic | The package of Grootendorst (2022): UMAP to five dimensions, then K-Means in place of its HDBSCAN, so that it can use $K$ and assigns every text |
# | COTC | The `fast` preset |
# | Paper | COTC as quoted from Table 1 of Li et al. (2024), a mean of five runs |

# %%
paper = pd.DataFrame(  # quoted from Li et al. (2024), Table 1
    {
        "acc": [87.56, 90.32, 87.78, 53.20, 90.50, 83.53, 86.10, 91.33],
        "nmi": [67.09, 77.09, 79.19, 46.09, 96.33, 92.07, 93.49, 95.09],
    },
    index=EIGHT,
)
ORDER, METHODS = [*EIGHT, MEAN, *CORPORA[8:]], ["K-Means", "Smoothed K-Means", "BERTopic", "COTC"]


def by_seed(runs, score):
    """A row for each corpus and for the mean of the eight, and a column for each seed."""
    table = runs.pivot_table(score, "corpus", "seed").reindex(ORDER)
    table.loc[MEAN] = table.loc[EIGHT].mean(skipna=False)
    return table


def summarise(score):
    tables = {name: by_seed(benchmark[benchmark["label"] == name], score) for name in METHODS}
    means = pd.DataFrame({name: table.mean(axis=1) for name, table in tables.items()})
    means["Paper (quoted)"] = pd.concat([paper[score], pd.Series({MEAN: paper[score].mean()})])
    return means, pd.DataFrame({name: table.std(axis=1) for name, table in tables.items()})


def with_spread(means, spreads):
    cells = means.map("{:.1f}".format) + spreads.reindex_like(means).map(" ± {:.1f}".format)
    return cells.replace(" ± nan", "", regex=True).replace("nan", "–")


(acc, acc_sd), (nmi, nmi_sd) = summarise("acc"), summarise("nmi")

# %% tags=["hide-input"]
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
plt.show()

# %% [markdown]
# In each row, compare the blue dot with the black bar, and then with the peers. Here are the same figures, as a mean
# and a standard deviation over seeds. First ACC:

# %%
with_spread(acc, acc_sd)

# %% [markdown]
# And NMI, which gives partial credit for a class that is split cleanly in two:

# %%
with_spread(nmi, nmi_sd)


# %% tags=["hide-input"]
def listed(differences):
    return ", ".join(f"`{name}` ({value:+.1f})" for name, value in differences.items()) or "none"


seeds = benchmark.groupby("label")["seed"].nunique()
over_paper = (acc["COTC"] - acc["Paper (quoted)"])[EIGHT]
lines = [
    f"Over the eight corpora, COTC has a mean ACC of **{acc.loc[MEAN, 'COTC']:.1f}** and a mean NMI of "
    f"**{nmi.loc[MEAN, 'COTC']:.1f}** ({seeds['COTC']} seeds). The paper reports {paper['acc'].mean():.1f} and "
    f"{paper['nmi'].mean():.1f}; BERTopic gets {acc.loc[MEAN, 'BERTopic']:.1f} and {nmi.loc[MEAN, 'BERTopic']:.1f} "
    f"({seeds['BERTopic']} seeds).",
    f"Corpora where its ACC is below the paper's: {listed(over_paper[over_paper < 0])}.",
]
for peer in ("BERTopic", "Smoothed K-Means"):
    lead = (acc["COTC"] - acc[peer]).drop(MEAN)
    narrow = lead[(lead >= 0) & (lead < np.hypot(acc_sd["COTC"], acc_sd[peer]).drop(MEAN))]
    lines.append(
        f"Corpora where it is below {peer}: {listed(lead[lead < 0])}. "
        f"Ahead by less than the spread over seeds: {listed(narrow)}."
    )
lines.append(
    f"Its largest standard deviation over seeds is {acc_sd['COTC'].max():.1f}, on `{acc_sd['COTC'].idxmax()}`."
)
say("\n".join(f"- {line}" for line in lines))

# %% [markdown]
# ## What does co-training add?
#
# COTC begins from a partition that needs no training. Each record holds the score of that start too, so we can take
# the difference seed by seed.

# %%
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
    ax.set_xlabel(f"Gain in {score.upper()} over the start (points)")
axes[0].invert_yaxis()
plt.show()

# %%
choices = pd.json_normalize(list(cotc["choices"])).set_index(cotc["corpus"].to_numpy()).groupby(level=0)
pd.DataFrame(
    {
        "start": choices["init"].agg(lambda names: " or ".join(names.unique())),
        "ε2": choices["epsilon2"].agg(lambda values: " or ".join(map(str, values.unique()))),
        "TF-IDF weight": choices["view_weights.tfidf"].mean().round(2),
        "ACC of the start": by_seed(cotc, "start_acc").mean(axis=1).round(1),
        "ACC after": acc["COTC"].round(1),
        "CPU seconds": cotc.groupby("corpus")["cpu_seconds"].mean().map("{:.0f}".format),
    }
).reindex(ORDER).astype(object).fillna("")

# %% tags=["hide-input"]
gain = gains["acc"].mean(axis=1)
start_lead = by_seed(cotc, "start_acc").mean(axis=1)[MEAN] - acc.loc[MEAN, "BERTopic"]
say(
    f"Co-training adds **{gain[MEAN]:.1f}** points of ACC and {gains['nmi'].mean(axis=1)[MEAN]:.1f} of NMI on average, "
    f"and most on `{gain.idxmax()}` ({gain.max():+.1f}). The start alone is {start_lead:.1f} points ahead of BERTopic. "
    + ("So most of the lead is the start's, not the training's. " if start_lead > gain[MEAN] else "")
    + "The times are for one thread, with the embeddings already cached."
)

# %% [markdown]
# ## When the number of clusters is unknown
#
# With `n_clusters="auto"`, COTC takes the peak of the criterion of chapter 5. ACC would punish every extra cluster, so we
# compare by NMI, with the same seed.

# %%
auto = load("auto_k").set_index("corpus")
given = cotc.query("seed == 0").set_index("corpus")
true_k, chosen_k = (runs["choices"].str["n_clusters"] for runs in (given, auto))

fig, axes = plt.subplots(2, 5, figsize=(9, 4), sharex=True)
for ax, (name, curve) in zip(axes.flat, auto["k_criterion"].items(), strict=False):
    ax.plot(curve["n_clusters"], curve["score"], color=BLUE, label="criterion")
    ax.axvline(chosen_k[name], color=ORANGE, linestyle="--", label="chosen K")
    ax.axvline(true_k[name], color="black", linestyle=":", label="true K")
    ax.set(xscale="log", title=name, yticks=[])
    ax.xaxis.set_major_formatter("{x:g}")
fig.supxlabel("Number of clusters, K", size=10)
fig.supylabel("Criterion (own scale in each panel)", size=10)
fig.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
plt.show()

# %% [markdown]
# A sharp peak means that the texts have one natural number of groups. Where the curve has several, the labels name
# just one of the good answers: news can be sorted by section, or by story.

# %%
table = pd.DataFrame(
    {"true K": true_k, "chosen K": chosen_k, "NMI, K given": given["nmi"], "NMI, K chosen": auto["nmi"]}
)
table = table.reindex(CORPORA)
loss = table["NMI, K chosen"] - table["NMI, K given"]
say(
    f"Without the true $K$, mean NMI on the eight corpora changes by **{loss[EIGHT].mean(skipna=False):+.1f}** points "
    f"(one seed). The worst case is `{loss.idxmin()}` ({loss.min():+.1f})."
)
table.round(1)

# %% [markdown]
# ## Time and memory
#
# Each run here is a fresh process with an empty embedding cache, timed from its first import to its labels. The model's
# files are already on disk. BERTopic runs unseeded, because a seed would hold its UMAP to one core.

# %%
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
# Both methods pay the same for encoding. A fresh process also makes BERTopic compile UMAP, which a second fit in the same
# process does not repeat. The benchmark's records show what is left once that is done and the embeddings are at hand:

# %%
warm = benchmark.query("corpus in ['tweet', 'stackoverflow']").pivot_table(
    "cpu_seconds", "corpus", "label", "median"
)
warm[METHODS].map("{:.0f} s".format).rename_axis(index=None, columns="CPU time, one thread")

# %% [markdown]
# So for many fits on the same texts, BERTopic is the quicker.
#
# ## What does a larger encoder buy?
#
# all-MiniLM-L12-v2 has twice the layers of the default. all-mpnet-base-v2 has twice the layers and twice the width. The
# work for each token grows with the layers and with the square of the width, so they cost about 2 and 8 times as much to
# run.

# %%
encoders = load("encoders").groupby(["corpus", "label"], sort=False)["acc"]
means, spreads = encoders.mean().unstack(sort=False), encoders.std().unstack(sort=False)
change = means.sub(means["all-MiniLM-L6-v2"], axis=0).iloc[:, 1:]
say(
    f"ACC over {encoders.size().min()} seeds. Against the default, "
    + "; ".join(
        f"{name} gives {column.mean():+.1f} points on average ({column.min():+.1f} to {column.max():+.1f})"
        for name, column in change.items()
    )
    + "."
)
with_spread(means, spreads).rename_axis(index=None, columns=None)

# %% [markdown]
# A larger encoder buys nothing that you can count on here, and it multiplies the time spent encoding. That is why the
# smallest is the default. The comparison does favour it, since the default's rules were developed with it. If your texts
# differ in fine shades of meaning, as Banking77's do, and you have a GPU or few texts, pass
# `encoder="all-mpnet-base-v2"` and compare the clusters.
#
# ## Fine-tuning
#
# The `full` and `paper` presets fine-tune the encoder, which is practical only on a GPU. Both keep our encoder and our
# label-free start here, so even the second is no exact replication of the paper.

# %%
tuned = load("fine_tuned")
cells = pd.DataFrame("not run", index=EIGHT, columns=["full", "paper"])
for (name, preset), runs in tuned.groupby(["corpus", "label"]):
    cells.loc[name, preset] = f"ACC {runs['acc'].mean():.1f} ({len(runs)} of 3 seeds)"
cells

# %% [markdown]
# ## Remaking the records
#
# Set `retrain = True` above, or run the studies from a terminal. The command skips what is already recorded, so give it
# a new folder, and start it again if it is interrupted.
#
# ```bash
# python -m shorttext_core.experiments run benchmark auto_k encoders speed --records my_records
# ```
#
# ## Summary

# %% tags=["hide-input"]
say(
    f"- With one default and a frozen encoder, COTC's mean ACC differs from its paper's by "
    f"{over_paper.mean():+.1f} points, and from BERTopic's by {(acc['COTC'] - acc['BERTopic'])[MEAN]:+.1f}. "
    f"It is ahead of the paper on {(over_paper > 0).sum()} of the eight corpora.\n"
    f"- Measure a method against its own starting point: here co-training adds {gain[MEAN]:.1f} points.\n"
    f"- Choosing the number of clusters from the texts changes mean NMI by {loss[EIGHT].mean():+.1f} points."
)

# %% [markdown]
# ## Exercises
#
# **1.** The mean of eight corpora hides how the gain is spread. Compute COTC's lead over BERTopic separately for the
# corpora that got a linkage start and for the others.
#
# <details><summary>Solution</summary>
#
# ```python
# lead = (acc["COTC"] - acc["BERTopic"]).drop(MEAN)
# lead.groupby(choices["init"].first().str.endswith("linkage")).mean()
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
