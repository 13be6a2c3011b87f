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
# *Run time: about 30 seconds on one CPU core.*
#
# **Its scores can be reached, and on a CPU, but not for the reason that its paper gives.** Li et al. (2024) credit two modules
# that teach each other. We run COTC and its baselines on the same corpora with the same frozen encoder, and find:
#
# - Our default is level with the published mean, and well ahead of BERTopic, also on real tickets and survey answers.
# - It owes the tie to a newer encoder. On the paper's own, frozen, it is about three points behind the published mean.
# - Nearly all of its lead over the baselines is there before any training, in the initial partition of
#   [chapter 5](05_cotc.ipynb). Given that partition, the baseline RSTC comes within about a point.
# - With the encoder frozen, the paper's three ways of sharing between the modules add far less than it reports.
# - Fine-tuned as published, on Tweet, COTC comes within two points of its paper and beats RSTC and SCCL, which fall far short of
#   theirs. There too, most of the score is its initial partition's. On the other seven corpora, fine-tuning is **not tested**.
#
# **The default was developed on these corpora**, the real ones too. No fit sees a label and no setting differs between corpora,
# but we chose the rules while looking at these scores. Expect less on new data. The appendix
# *The clustering methods of chapter 6* describes the baselines.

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
from shorttext_book.chapters.parameters import check_parameters, flag, integer, one_of, string
from shorttext_book.experiments.studies import CORPORA, FIELD_CORPORA, baselines, field, paper_encoder
from shorttext_book.experiments.studies import cotc as cotc_studies

OWN_STUDIES = cotc_studies.STUDIES | field.STUDIES | baselines.STUDIES | paper_encoder.STUDIES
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

# %% [markdown]
# ## The verdicts
#
# The runs take hours, so each left a small record, and all our figures are read from those. **A figure in square brackets is
# quoted from the paper.** Unless a section says otherwise, every method is given the true number of classes and a frozen
# all-MiniLM-L6-v2.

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
    names,
    plot_methods,
    show,
    with_mean,
    with_spread,
)
from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import say
from shorttext_book.chapters.records import Records
from shorttext_book.chapters.style import BLUE, GREEN, GREY, ORANGE, use_style
from shorttext_book.chapters.verdicts import difference, verdict
from shorttext_book.experiments.cotc_quoted import quoted
from shorttext_book.experiments.studies import PAPER_CORPORA

use_style()
records = Records(records_dir, retrain, study, corpus_name, method, seed)
runs = {name: in_percent(records.load(name)) for name in OWN_STUDIES}  # one row for each recorded run

EIGHT, FIELD = list(PAPER_CORPORA), list(FIELD_CORPORA)
table_1 = pd.concat([runs[name] for name in ("benchmark", "baselines", "fairer_baselines")])
cotc = runs["benchmark"].query("method == 'cotc'")


def gain(table, label, baseline, corpus, score="acc"):
    """One method's score less another's, with Welch's 95% interval over the seeds."""
    own = table[table["corpus"] == corpus]
    return difference(*(own.loc[own["label"] == name, score] for name in (label, baseline)))


say(
    f"On Tweet, for example, COTC less BERTopic is {gain(table_1, 'COTC', 'BERTopic', 'tweet'):.1f} points of ACC."
)

# %% [markdown]
# A difference is always the method's score less its baseline's, so a positive one favours the method. A claim is
# **reproduced** if we ran the same comparison on three seeds or more, and the 95% interval of the difference lies wholly
# on the claimed side of zero, on every corpus that the claim covers. It is **not reproduced** if we ran that comparison and
# an interval reaches zero or lies on the other side. Otherwise it is **not tested**. Where a run fine-tunes, which takes a CPU
# up to hours, one seed counts, and its sign decides.
#
# The same comparison means the same two methods, each from its published initial partition. So COTC here begins as in its paper,
# from a pre-trained VAE. A run from *our* initial partition (†) would credit co-training with work that is not its own: it shows a
# figure, and earns no verdict.

# %% tags=["hide-input"]
from_theirs = runs["ablation_paper_start"]
as_published = pd.concat([runs["baselines"], from_theirs.query("label == 'Joint'").assign(label="COTC")])
tuned = runs["as_published"].replace({"label": {"paper": "COTC"}})
based = pd.concat(
    runs[name].assign(label=f"{method} on " + runs[name]["label"])
    for method, name in (("RSTC", "rstc_encoders"), ("COTC", "base_models"))
)
asked = pd.concat([cotc, runs["zero_shot"].assign(label="Zero-shot")])


def claim(text, table, pair, number, score="acc", corpora=None, **options):
    theirs = quoted(number, score).loc[list(pair)].diff(-1).iloc[0] if number else None
    each = [gain(table, *pair, corpus, score) for corpus in corpora or theirs.index]
    ran = {corpus: one.mean for corpus, one in zip(corpora or theirs.index, each, strict=True) if one.n_seeds}
    figure = f"{np.mean(list(ran.values())):+z.1f}" if ran else "not run"
    figure += f" [{theirs[list(ran) or corpora or theirs.index].mean():+.1f}]" if number else ""
    clear = sum(one.sign == options.get("claimed", +1) for one in each)
    call = verdict(*each, same_comparison="†" not in text, **options)
    seen = f"{clear} of {len(each)}" if all(one.n_seeds >= 3 for one in each) else "–"
    return text, f"**{call}**", figure.replace("-", "−"), seen


def best_of(labels):
    return grid_of(as_published, "acc", labels).mean(axis=1).idxmax()


best, fused = best_of(["SCCL", "RSTC", "GMVAE"]), best_of(["RSTC Linear", "RSTC Concat-1", "RSTC Concat-2"])
on_tweet = {"corpora": ["tweet"], "takes_hours": True}
elsewhere = {"corpora": [name for name in EIGHT if name != "tweet"], "takes_hours": True}
# fmt: off
claims = [
    claim("Fine-tuned as published, COTC beats RSTC on Tweet (one seed)", tuned, ("COTC", "RSTC"), 1, **on_tweet),
    claim("There it beats SCCL (one seed)", tuned, ("COTC", "SCCL"), 1, **on_tweet),
    claim("It beats RSTC on the other seven corpora", tuned, ("COTC", "RSTC"), 1, **elsewhere),
    claim("And SCCL", tuned, ("COTC", "SCCL"), 1, **elsewhere),
    claim(f"Frozen, as in all rows below, COTC beats its best baseline ({best})", as_published, ("COTC", best), 1),
    claim(f"It beats fusing the features ({fused})", as_published, ("COTC", fused), 1),
    claim("TF-IDF does better in a GMVAE than in K-Means", as_published, ("GMVAE", "TF-IDF K-Means"), 1),
    claim("Exchanging graphs helps the encoder module", from_theirs, ("Graph", "Basis"), 2),
    claim("Aligning probabilities helps it further", from_theirs, ("Align", "Graph"), 2),
    claim("The unified objective beats the joint one", from_theirs, ("Joint", "Align"), 2),
    claim("The three together help the encoder module", from_theirs, ("Joint", "Basis"), 2),
    claim("And the TF-IDF module", from_theirs, ("Joint", "Basis"), 2, "tfidf_acc"),
    claim("Gumbel-Softmax beats the exact sum", from_theirs, ("Gumbel", "Joint"), None, corpora=EIGHT),
    claim("TF-IDF beats a bag of words †", runs["word_features"], ("TF-IDF", "Bag of words"), 4),
    claim("TF-IDF beats Word2Vec †", runs["word_features"], ("TF-IDF", "Word2Vec"), 4),
    claim("On plain BERT, COTC beats RSTC †", based, ("COTC on bert-base-uncased", "RSTC on bert-base-uncased"), 5),
    claim("Noise of 4% costs a few points †", runs["noise"], ("4%", "0%"), 6, claimed=-1),
    claim("COTC beats a language model that is told the classes †", asked, ("COTC", "Zero-shot"), 9),
]
# fmt: on
say(
    "| Claim | Verdict | ACC | Clear on |\n|---|---|---|---|\n"
    + "".join(f"| {' | '.join(row)} |\n" for row in claims)
)

# %% [markdown]
# The third column is the mean difference over the corpora. The last counts the corpora on which the whole interval lies on the
# claimed side. With three seeds the intervals are wide, so "not reproduced" often means a gain that is small or uneven, and not
# one that is absent.
#
# ## The default against today's tools
#
# First the question that a user has: is `COTC(n_clusters=K).fit(texts)`, with nothing else set, better than what you
# would otherwise use? The peers are K-Means, K-Means after a plain form of chapter 5's smoothing, and BERTopic's UMAP followed by
# K-Means. The last two corpora are not the paper's.

# %%
LOOKS = {
    "K-Means": (GREY, "v"),
    "Smoothed K-Means": (GREEN, "^"),
    "BERTopic": (ORANGE, "s"),
    "COTC": (BLUE, "o"),
}
MEAN, PAPER = "mean of eight", "Paper (quoted)"


def summarise(score):
    means = grid_of(table_1, score, list(LOOKS), CORPORA).T.assign(**{PAPER: quoted(1, score).loc["COTC"]})
    means.loc[MEAN] = means.loc[EIGHT].mean(skipna=False)
    return means.loc[[*EIGHT, MEAN, *CORPORA[8:]]]


acc, nmi = summarise("acc"), summarise("nmi")
acc_sd = grid_of(table_1, "acc", list(LOOKS), CORPORA, "std").T
plot_methods(acc, acc_sd, LOOKS | {PAPER: ("black", "x")})
show_figure(
    "COTC, its peers and the paper's figure on each benchmark. Compare the blue dot with the black cross, and then with the peers.",
    "A dot plot of accuracy for ten corpora and the mean of the paper's eight, with a mark for each "
    "of four methods and the published result.",
)

# %% tags=["hide-input"]
n_seeds = table_1.groupby("label")["seed"].nunique()
over_paper = (acc["COTC"] - acc[PAPER])[EIGHT]
lines = [
    f"Over the eight corpora, COTC has a mean ACC of **{acc.loc[MEAN, 'COTC']:.1f}** and a mean NMI of "
    f"**{nmi.loc[MEAN, 'COTC']:.1f}** ({n_seeds['COTC']} seeds). The paper reports {acc.loc[MEAN, PAPER]:.1f} and "
    f"{nmi.loc[MEAN, PAPER]:.1f}; BERTopic gets {acc.loc[MEAN, 'BERTopic']:.1f} and {nmi.loc[MEAN, 'BERTopic']:.1f} "
    f"({n_seeds['BERTopic']} seeds).",
    f"Corpora where its ACC is below the paper's: {listed(over_paper[over_paper < 0])}.",
]
for peer in ("BERTopic", "Smoothed K-Means"):
    lead = (acc["COTC"] - acc[peer]).drop(MEAN)
    unclear = [name for name in lead.index[lead >= 0] if gain(table_1, "COTC", peer, name).sign == 0]
    lines.append(
        f"Corpora where it is below {peer}: {listed(lead[lead < 0])}. "
        f"Ahead, but within the interval: {listed(lead[unclear])}."
    )
say("\n".join(f"- {line}" for line in lines))
with_spread(acc, acc_sd, missing="–")

# %% [markdown]
# ### How much of that is the encoder's?
#
# The paper's encoder is distilbert-base-nli-stsb-mean-tokens, from 2019. MiniLM is newer, and its training data included
# StackExchange and scientific titles, so a lead over the paper is not all the method's. To part the two, we run three methods on the
# paper's encoder, frozen. K-Means trains nothing, so it also checks our corpora and our scoring against the paper's.

# %%
THREE = ["K-Means", "RSTC", "COTC"]
on_theirs = grid_of(runs["paper_encoder"], "acc", THREE).dropna(axis=1)
by_encoder = {
    "MiniLM, frozen": grid_of(table_1, "acc", THREE),
    "The paper's encoder, frozen": on_theirs,
    "Published, with RSTC and COTC fine-tuned (quoted)": quoted(1).loc[THREE],
}
encoder_means = pd.DataFrame(
    {name: one[on_theirs.columns].mean(axis=1) for name, one in by_encoder.items()}
).T
encoder_means.round(1).rename_axis(columns="Mean ACC")

# %% tags=["hide-input"]
minilm, older, published = by_encoder.values()
owed, check = (minilm - older).loc["COTC"].dropna(), (older - published).loc["K-Means"].dropna()
behind = (older - published).loc["COTC"].dropna()
say(
    f"These are means over {len(owed)} corpora. K-Means differs from its published row by {check.mean():+z.1f} "
    f"points on average, and by {check.abs().max():.1f} at most. **Of our default's score, {owed.mean():.1f} points are MiniLM's**, "
    f"and most on `{owed.idxmax()}` ({owed.max():.1f}). On the paper's own encoder, with no fine-tuning, the default is "
    f"{(older.loc['COTC'] - older.loc['K-Means']).mean():+.1f} points from K-Means and "
    f"{behind.mean():+.1f} from the published COTC: ahead on {names(behind.index[behind > 0])}, and furthest behind on "
    f"`{behind.idxmin()}` ({behind.min():+.1f}). RSTC is {(older.loc['RSTC'] - older.loc['K-Means']).mean():+.1f} from the "
    "K-Means that it starts from, so its published gain does not appear on a frozen encoder."
)
show(beside_paper(runs["paper_encoder"], "acc", published, THREE).rename_axis(columns="ACC"))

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

# %%
FIELD_PEERS = ["K-Means", "BERTopic", "COTC"]
field_acc, field_sd = (grid_of(runs["field"], "acc", FIELD_PEERS, FIELD, how).T for how in ("mean", "std"))
plot_methods(field_acc, field_sd, {name: LOOKS[name] for name in FIELD_PEERS})
show_figure(
    "COTC and its peers on the field corpora, given the true number of classes.",
    "A dot plot of accuracy for eight field corpora, with marks for K-Means, BERTopic and COTC.",
)


# %% tags=["hide-input"]
def field_table(table, score, labels, statistic="mean", corpora=FIELD):
    return grid_of(table, score, labels, corpora, statistic).T


in_field = runs["field"]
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

# %%
forced = runs["field_sizes"]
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
# ## Table 1, with one frozen encoder
#
# The paper compares COTC with figures taken from other papers, made with other code and other budgets. Here we ask which
# *method* makes most of the same features. A method includes its initial partition: SCCL and RSTC begin from K-Means, as
# published. Since ours is most of COTC's lead, we also hand it to RSTC, and let BERTopic have clusters of uneven size.

# %% tags=["hide-input"]
ADDED = [
    "Smoothed K-Means",
    "Smoothed linkage",
    "BERTopic",
    "BERTopic, linkage",
    "RSTC, 50 refreshes",
    "RSTC from our start",
]
ROWS = [*quoted(1).index.drop("COTC"), *ADDED, "COTC"]
ours, theirs = grid_of(table_1, "acc", ROWS), quoted(1).reindex(ROWS)
mean_acc = ours.mean(axis=1, skipna=False).sort_values(na_position="first")

ax = plt.subplots(figsize=(7, 5.4))[1]
colours = [BLUE if name == "COTC" else GREEN if name in ADDED else GREY for name in mean_acc.index]
ax.barh(mean_acc.index, mean_acc.fillna(0), color=colours)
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
ax.set(xlabel="Mean ACC over the eight corpora (%)", xlim=(0, 90))
show_figure(
    "Every method with the same frozen encoder (bars), beside its published mean (diamonds).",
    "Horizontal bars of mean accuracy for eighteen methods in order, with diamonds for the published figures.",
)

runner_up = mean_acc.drop("COTC").idxmax()
ahead = (ours - ours.loc["COTC"]).stack()[lambda gap: gap > 1]
short = (ours - theirs).drop("COTC").stack()[lambda gap: gap < -5]
say(
    f"The best mean after COTC's {mean_acc['COTC']:.1f} is that of {runner_up}, {mean_acc[runner_up]:.1f}. "
    "Cells where another method is more than a point ahead: "
    + (", ".join(f"{name} on `{corpus}` ({gap:+.1f})" for (name, corpus), gap in ahead.items()) or "none")
    + f". Smoothed linkage, which trains nothing, is above the *published* COTC on "
    f"{names(ours.columns[ours.loc['Smoothed linkage'] > theirs.loc['COTC', EIGHT]])}.\n\n"
    f"A weak baseline flatters the method that it is compared with. {len(short)} of our cells are more than 5 points under "
    f"their published figure, in the rows {', '.join(short.index.unique(0))}. The appendix gives the reasons that we know. "
    "The full tables give our mean ± standard deviation, for the corpora in the order above."
)

# %% tags=["hide-input", "hide-output"]
for score in ("acc", "nmi"):
    show(beside_paper(table_1, score, quoted(1, score), ROWS).rename_axis(columns=score.upper()))

# %% [markdown]
# ### With a fairer start
#
# Three of those rows give a baseline something that COTC has: many refreshes of its pseudo-labels, our initial partition, or clusters of free size.

# %% tags=["hide-input"]
FAIRER = {"RSTC, 50 refreshes": "RSTC", "RSTC from our start": "RSTC", "BERTopic, linkage": "BERTopic"}
helped = pd.DataFrame({label: ours.loc[label] - ours.loc[usual] for label, usual in FAIRER.items()})
more_labels, our_start, free_sizes = (helped[label] for label in FAIRER)
over_rstc = pd.Series({name: gain(table_1, "COTC", "RSTC from our start", name).sign for name in EIGHT})
say(
    f"- **More refreshes** change RSTC's mean ACC by {more_labels.mean():+.1f} points.\n"
    f"- **Our initial partition** changes it by {our_start.mean():+.1f}. COTC is then only "
    f"{mean_acc['COTC'] - mean_acc['RSTC from our start']:.1f} points ahead, clearly so on {(over_rstc > 0).sum()} of the eight corpora.\n"
    f"- **Average linkage** changes BERTopic's by {free_sizes.mean():+.1f}. It gains {free_sizes[free_sizes > 0].mean():.1f} on "
    f"{names(free_sizes.index[free_sizes > 0])}, and loses {-free_sizes[free_sizes < 0].mean():.1f} on the others. Someone who knew "
    f"which of the two to take on each corpus would reach {ours.loc[['BERTopic', 'BERTopic, linkage']].max().mean():.1f}."
)

# %% [markdown]
# So the partition counts for far more than the method that trains on it, and neither K-Means nor linkage suits every corpus.
#
# ### With the same budget
#
# Would the baselines catch up with more time? They train for a few hundred steps above. On two corpora we lengthen the schedule of every baseline that has
# one until it takes as long as COTC, or longer. The seed is the same throughout.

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
    f"{moved.max():+.1f}. COTC less the best of them: {listed(cotc_acc - long_acc.max())}."
)

# %% [markdown]
# ## What does co-training add?
#
# COTC begins from a partition that needs no training. Each record holds the score of that partition too, so we can take
# the difference seed by seed.

# %%
added = cotc.assign(ACC=cotc["acc"] - cotc["start_acc"], NMI=cotc["nmi"] - cotc["start_nmi"])
gains = added.groupby("corpus")[["ACC", "NMI"]].agg(["mean", "std"]).loc[list(CORPORA)]

fig, axes = plt.subplots(1, 2, figsize=(7.5, 3.6), sharey=True, sharex=True)
for ax, score in zip(axes, ("ACC", "NMI"), strict=True):
    ax.barh(gains.index, gains[score, "mean"], xerr=gains[score, "std"], color=BLUE)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_xlabel(f"Gain in {score} (points)")
axes[0].invert_yaxis()
show_figure(
    "What co-training adds to the initial partition, with one standard deviation over seeds.",
    "Two bar charts of the gain in ACC and in NMI for each corpus.",
)

# %% tags=["hide-input"]
trained = gains.loc[EIGHT].xs("mean", axis=1, level=1).mean()
start_lead = acc.loc[MEAN, "COTC"] - trained["ACC"] - acc.loc[MEAN, "BERTopic"]
say(
    f"On the paper's eight, co-training adds **{trained['ACC']:.1f}** points of ACC and {trained['NMI']:.1f} of NMI. The "
    f"initial partition alone is {start_lead:.1f} points ahead of BERTopic. The table shows what each fit chose."
)
choices = pd.json_normalize(list(cotc["choices"])).set_index(cotc["corpus"].to_numpy()).groupby(level=0)
pd.DataFrame(
    {
        "sizes": choices["init"].agg(lambda names: " or ".join(names.unique())),
        "ε2": choices["epsilon2"].agg(lambda values: " or ".join(map(str, values.unique()))),
        "TF-IDF weight": choices["view_weights.tfidf"].mean().round(2),
    }
).loc[list(CORPORA)]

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
# start have a longer schedule than the default's.

# %% tags=["hide-input"]
STEPS = ["Basis", "Graph", "Align", "Joint"]
ablations = {"our start": runs["ablation"], "the paper's start": runs["ablation_paper_start"]}
is_complete = [grid_of(one, "acc", STEPS).notna().all() for one in ablations.values()]
ablated = [name for name in EIGHT if all(complete[name] for complete in is_complete)]
MODULES = {"acc": "Encoder module", "tfidf_acc": "TF-IDF module"}

SOURCES = {"our start": BLUE, "the paper's start": GREEN, "published (quoted)": ORANGE}
stairs = {
    (module, source): grid_of(ablations[source], score, STEPS, ablated)
    if source in ablations
    else quoted(2, score).loc[STEPS, ablated]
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

ours_n, theirs_n = (one.groupby(["corpus", "label"]).size().min() for one in ablations.values())
say(
    f"Each point is a mean over {len(ablated)} of the eight corpora. The fewest seeds in a cell are {ours_n} from our start and {theirs_n} from "
    "the paper's. These are the points of ACC that each step adds:"
)
climb = pd.DataFrame({key: table.mean(axis=1).diff().iloc[1:] for key, table in stairs.items()}).T
display(climb.assign(**{"All three": climb.sum(axis=1)}).map("{:+z.1f}".format))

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
    tables = {start: beside_paper(one, score, quoted(2, score), VARIANTS) for start, one in ablations.items()}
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
                heading: grid_of(one, score, list(OBJECTIVES), ablated)
                .mean(axis=1, skipna=False)
                .map(form.format)
                for heading, score, form in [
                    ("ACC", "acc", "{:.1f}"),
                    ("NMI", "nmi", "{:.1f}"),
                    ("largest probability", "encoder_confidence", "{:.3f}"),
                ]
            }
        )
        for start, one in ablations.items()
    },
    axis=1,
)
display(objectives.rename(OBJECTIVES).rename_axis(None).replace("nan", "not run"))
spans = [np.ptp(grid_of(one, "acc", list(OBJECTIVES), ablated).mean(axis=1)) for one in ablations.values()]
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
from shorttext_book.chapters.plots import plot_map

cases = runs["case_study"].set_index("corpus")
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
# All of these run our default, so they show how *it* behaves, and test no claim.
#
# **In place of TF-IDF** (Table 4). We give the VAE and the initial partition raw counts, and then the mean of word vectors that
# were trained on the corpus. Eq 46 decodes the *set* of non-zero entries, which for a dense vector is all of them, so for Word2Vec
# our decoder is Gaussian. The paper does not say what its decoder is there.

# %%
theirs_4 = quoted(4)
show(beside_paper(runs["word_features"], "acc", theirs_4, theirs_4.index, theirs_4.columns))

# %% [markdown]
# **Encoders that were not trained for sentences** (Table 5). The paper says that RSTC depends on a good encoder, while COTC can lean
# on its words. We repeat it on Tweet, with the mean of each model's last layer, frozen. That is a harder test than the paper's,
# in which fine-tuning can mend a poor encoder.

# %%
show(beside_paper(based, "acc", quoted(5), quoted(5).index, ["tweet"]).replace("\n", " ", regex=True))

# %% [markdown]
# **Texts that do not belong** (Table 6). Titles from Biomedical are added to StackOverflow, and $K$ stays 20. We fit on all the texts
# and score the original ones; the paper does not say whether it counts the intruders as errors. Once there are enough of them,
# they can take a cluster of their own and leave two tags to share one, which costs a twentieth at a stroke. For your own data,
# allow a few more clusters than the topics that you expect.

# %%
show(beside_paper(runs["noise"], "acc", quoted(6), quoted(6).index, ["stackoverflow"]).T)

# %% [markdown]
# **Asking a language model** (Table 9). It is given the four class names of AgNews and picks one. That is no longer clustering,
# since the names are most of the answer. Ours is flan-t5-base on 1,000 texts, and AG News is among the tasks that it was tuned
# on; the paper's is Qwen2-7B-Instruct.

# %%
show(beside_paper(asked, "acc", quoted(9), quoted(9).index, ["agnews"]).T)

# %% [markdown]
# ## Fine-tuning
#
# All of the above froze the encoder. The study `as_published` fine-tunes the paper's own: COTC's `paper` preset, with the paper's
# initial partition for each corpus, beside RSTC and SCCL. The studies `fine_tuned` and `baselines_fine_tuned` do the like with MiniLM,
# give COTC our initial partition, and add the `full` preset. One run takes a CPU hours on all but the smallest corpus, Tweet.
# The encoder's passes ran in bfloat16, and the times, which are not all from one machine, show only the order of the cost.

# %% tags=["hide-input"]
PUBLISHED_ROW = {"SCCL": "SCCL", "RSTC": "RSTC", "paper": "COTC", "full": "COTC"}
published = quoted(1).loc[list(PUBLISHED_ROW.values())].set_axis(list(PUBLISHED_ROW))
for title, table, labels in [
    ("The paper's encoder", runs["as_published"], list(PUBLISHED_ROW)[:3]),
    ("MiniLM", pd.concat([runs["fine_tuned"], runs["baselines_fine_tuned"]]), list(PUBLISHED_ROW)),
]:
    if table.empty:
        say(f"*{title}, fine-tuned: not run.*")
        continue
    done = [name for name in EIGHT if name in set(table["corpus"])]
    cells = beside_paper(table, "acc", published, labels, done)
    epochs = table["choices"].str["epochs"].groupby(table["label"]).mean()
    cells["epochs"] = epochs.map("{:.0f}".format)
    cells["CPU minutes"] = (table.groupby("label")["cpu_seconds"].mean() / 60).map("{:.0f}".format)
    say(f"**{title}, fine-tuned.** The other {8 - len(done)} corpora are not run.")
    show(cells.fillna("–"))

# %% tags=["hide-input"]
tweet = tuned.query("corpus == 'tweet'").groupby("label")[["acc", "start_acc"]].mean()
full = runs["fine_tuned"].query("corpus == 'tweet' and label == 'full'")[["acc", "start_acc"]].mean()
short_by = (quoted(1)["tweet"] - tweet["acc"]).dropna()
say(
    f"On the paper's encoder, the published COTC ends {short_by['COTC']:.1f} points below its paper. **Its initial partition already "
    f"scores {tweet.loc['COTC', 'start_acc']:.1f}**, and fine-tuning takes it to {tweet.loc['COTC', 'acc']:.1f}. Our default, "
    f"with that encoder frozen, gets {older.loc['COTC', 'tweet']:.1f}.\n\n"
    f"**On that encoder, our RSTC and SCCL fall far short of their quoted figures**, by {short_by['RSTC']:.0f} and {short_by['SCCL']:.0f} points. "
    f"They stay near K-Means ({older.loc['K-Means', 'tweet']:.1f}), from which they start. They fine-tune for under 200 steps, where "
    "SCCL's authors take 3,000. So our margins in the table of verdicts overstate COTC's lead. Their sign is safe, since our "
    "COTC also beats both quoted figures.\n\n"
    f"With MiniLM, `full` goes from {full['start_acc']:.1f} to {full['acc']:.1f} on Tweet: in this one run, fine-tuning buys nothing."
)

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
    one.assign(k=one["choices"].str["n_clusters"])
    for one in (runs["field_auto"], runs["field_stability"], in_field.query("method == 'cotc'"))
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
# these corpora in view. It does harm where a few thousand texts hold very many classes, as in Tweet and Banking77: if you expect
# that, give $K$. In the larger benchmarks the evidence counts for more. We compare runs with the same seed.

# %% tags=["hide-input"]
auto = runs["auto_k"].set_index("corpus")
given = cotc.query("seed == 0").set_index("corpus")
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
# A sharp peak means that the texts have one natural number of groups. Where the curve has several, the labels name
# just one of the good answers: news can be sorted by section, or by story.

# %% tags=["hide-input"]
table = pd.DataFrame({"true K": true_k, "chosen K": chosen_k}).reindex(auto.index)
for score in ("acc", "nmi"):
    table[f"change in {score.upper()}"] = auto[score] - given[score]
worst = table["change in ACC"].idxmin()
say(
    f"Without the true $K$, mean ACC on these {len(table)} corpora changes by **{table['change in ACC'].mean():+.1f}** points and "
    f"NMI by {table['change in NMI'].mean():+.1f} (one seed). ACC is the harsher score, since it counts all but one piece of a "
    f"divided class as wrong. The worst case is `{worst}`, with {chosen_k[worst]} clusters for {true_k[worst]} classes."
)
table.round(1)

# %% [markdown]
# ### Time and memory
#
# Each run here is a fresh process with an empty embedding cache, timed from its first import to its labels. The model's
# files are already on disk. BERTopic runs unseeded, because a seed would hold its UMAP to one core.

# %% tags=["hide-input"]
speed = runs["speed"]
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
# process does not repeat.

# %% tags=["hide-input"]
from shorttext_book.experiments.scale import read_measurements

for n_texts, warm in read_measurements().get("warm", {}).items():
    say(
        f"Once that is done, and with the embeddings at hand, {int(n_texts):,} texts of Banking77 take COTC {warm['COTC']:.1f} "
        f"seconds and BERTopic {warm['BERTopic']:.1f}. The manual's page *Large corpora* goes up to a million texts."
    )

# %% [markdown]
# ### What does a larger encoder buy?
#
# all-MiniLM-L12-v2 has twice the layers of the default. all-mpnet-base-v2 has twice the layers and twice the width. The
# work for each token grows with the layers and with the square of the width, so they cost about 2 and 8 times as much to
# run.

# %% tags=["hide-input"]
LARGE, ENCODERS = "all-mpnet-base-v2", ["all-MiniLM-L6-v2", "all-MiniLM-L12-v2", "all-mpnet-base-v2"]
encoded = pd.concat(
    [in_field.query("method == 'cotc'").assign(label=ENCODERS[0]), runs["field_encoder"], runs["encoders"]]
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
    display(with_spread(means.dropna(axis=1, how="all"), spreads))
else:
    say("*Not run.* The studies are `field_encoder` and `encoders`.")

# %% [markdown]
# The smallest stays the default, for small corpora too. The larger one is five times the download, multiplies the time for every
# later `predict`, and reads only English; and a file's clusters would change in kind as it grew past some size. If your texts
# differ in fine shades of meaning and you have a GPU or few texts, pass `encoder="all-mpnet-base-v2"` and compare the clusters.

# %% [markdown]
# ## Limitations
#
# The paper's authors name three. COTC must be told the number of clusters. Its two modules need different learning rates, which take
# some tuning. And the TF-IDF module costs time and memory that an encoder alone does not. The `fast` preset eases the first and the
# last, and has one set of rates for every corpus.
#
# This chapter has its own. The encoder is fine-tuned on one corpus only, the baselines' schedules are short, and the side studies
# have one seed. ACC assumes that the collectors' classes are the one right grouping, which [chapter 12](12_guiding_the_clusters.ipynb) gives up.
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

# %% tags=["hide-input", "hide-output"]
from shorttext_book.experiments.records import results

inventory = {name: results(planned) for name, planned in OWN_STUDIES.items()}
pd.DataFrame(
    [
        (
            name,
            one["ran"].sum(),
            len(one),
            round(one.get("cpu_seconds", one.get("seconds", one["ran"])).sum() / 60),
        )
        for name, one in inventory.items()
    ],
    columns=["study", "runs stored", "runs defined", "CPU minutes of those stored"],
).set_index("study").rename_axis(None)

# %% [markdown]
# **The prose against the records.** This cell checks what the chapter says in words. With `retrain`, your own runs may differ,
# and it is skipped.

# %% tags=["hide-cell"]
if not retrain:
    assert abs(over_paper.mean()) < 1.5 and acc.loc[MEAN, "COTC"] > acc.loc[MEAN, "BERTopic"] + 5
    assert field_lead.mean() > 3 and len(behind) == 8 and -3.5 < behind.mean() < -2.5
    assert abs((older.loc["RSTC"] - older.loc["K-Means"]).mean()) < 1
    assert 0 < mean_acc["COTC"] - mean_acc["RSTC from our start"] < 1.5 and our_start.mean() > 10
    assert free_sizes.min() < -2 and free_sizes.max() > 2
    assert start_lead > 5 * trained["ACC"] > 0
    climbs = climb.sum(axis=1)["Encoder module"]
    assert (climbs.drop("published (quoted)") < climbs["published (quoted)"] / 2).all()
    assert [row[1] for row in claims[:4]] == ["**reproduced**"] * 2 + ["**not tested**"] * 2
    tuned_epochs = tuned.query("corpus == 'tweet'").set_index("label")["choices"].str["epochs"]
    assert 13 * tuned_epochs["RSTC"] < 200 and 7 * tuned_epochs["SCCL"] < 200  # Tweet's batches in an epoch
    assert abs(full["acc"] - full["start_acc"]) < 0.5
    assert 0 < short_by["COTC"] < 2 and (short_by[["RSTC", "SCCL"]] > 10).all()
    assert tweet.loc["COTC", "start_acc"] > quoted(1).loc[["RSTC", "SCCL"], "tweet"].max()
    assert (tweet.loc[["RSTC", "SCCL"], "acc"] - older.loc["K-Means", "tweet"]).abs().max() < 5
    assert sizes["The default's choice"].mean() > sizes[["Even", "Uneven"]].mean().max()

# %% [markdown]
# ## Summary

# %% tags=["hide-input"]
calls = pd.Series([row[1].strip("*") for row in claims]).value_counts()
say(
    f"- With one default and a frozen encoder, COTC's mean ACC differs from its paper's by "
    f"{over_paper.mean():+.1f} points, from BERTopic's by {(acc['COTC'] - acc['BERTopic'])[MEAN]:+.1f}, and from the "
    f"best other method's, {runner_up}, by {mean_acc['COTC'] - mean_acc[runner_up]:+.1f}.\n"
    f"- On the field corpora it leads BERTopic by {field_lead.mean():.1f} points, mostly by letting large classes stay whole.\n"
    f"- Measure a method against its own starting point and on its paper's encoder: here co-training adds "
    f"{trained['ACC']:.1f} points, and the newer encoder {owed.mean():.1f}.\n"
    f"- Of the {len(claims)} claims, "
    + "; ".join(f"{count} {'is' if count == 1 else 'are'} {call}" for call, count in calls.items())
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
#
# ## History and further reading
#
# The first remedy for short texts was to add words to them, from Wikipedia, before K-Means or linkage (Banerjee et al., 2007). Then
# came learned representations on word vectors: STC² (Xu et al., 2017), and Self-Train (Hadifar et al., 2019), which borrows the
# self-training of deep embedded clustering (Xie et al., 2016). With pretrained encoders, SCCL (Zhang et al., 2021) added a contrastive
# loss, and RSTC (Zheng et al., 2023) replaced the sharpened targets, which can collapse to one cluster, by optimal transport. COTC
# brings the words back. Most of the benchmarks were assembled by Rakib et al. (2020). In practice the commonest tool is BERTopic
# (Grootendorst, 2022).
