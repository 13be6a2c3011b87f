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
# **COTC's published scores can be reached, even on a CPU, but not for the reason that its paper gives.** Li et al. (2024) attribute
# them to two modules that teach each other. We run COTC beside two popular clustering tools, BERTopic and EVoC, and beside the
# paper's baselines, chiefly SCCL and RSTC, which train on an encoder and have no TF-IDF module. All get the same corpora and the
# same frozen encoder. "Our default" is the `fast` preset of [chapter 5](05_cotc.ipynb), and a "point" is a percentage point of ACC.
#
# - On four corpora that played no part in its development, our default is about level with BERTopic and with a baseline that
#   trains nothing. If it must also choose the number of clusters, it is behind EVoC. This is the result to expect on new data.
# - On the paper's eight corpora, our default is level with the published mean and well ahead of BERTopic. It is level only because
#   its encoder is newer: with the paper's own encoder, frozen, it is about three points behind.
# - Nearly all of its lead over the baselines is there before any training, and comes from our initialisation. Given the same
#   initialisation, RSTC comes within about a point.
# - Three parts of the initialisation clearly help: *fusion* (describing a text by both its words and its embedding), smoothing, and
#   gap linkage. Three others do not.
# - With the encoder frozen, the three steps by which the paper couples the modules add about a quarter of the gain that it reports.
# - Fine-tuned as published, COTC comes within two points of its published score on Tweet. On GoogleNews-T, where we stopped early, it is
#   above that score from the start. Our RSTC and SCCL fall far short of theirs, so COTC's lead over them is inconclusive.
#
# **The default was developed on every corpus here except the four of the first point.** No fit sees a label and no setting differs
# between corpora, but we chose the rules while looking at the scores. The appendix *The clustering methods of chapter 6*
# describes the baselines, and another has [the smaller studies](14_further_results.ipynb).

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
study = "benchmark"  # the table; "Remaking a cell" lists them
corpus_name = "tweet"  # or "all"
method = "all"  # or a row's label, such as "RSTC" or "Basis"
seed = "all"  # or a number
records_dir = "output/records"  # where the new records go

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
from shorttext_book.chapters.parameters import check_parameters, flag, integer, one_of, string
from shorttext_book.experiments.studies import (
    CORPORA,
    FIELD_CORPORA,
    HELD_OUT_CORPORA,
    baselines,
    field,
    paper_encoder,
    parts,
)
from shorttext_book.experiments.studies import cotc as cotc_studies

OWN_STUDIES = cotc_studies.STUDIES | field.STUDIES | parts.STUDIES | baselines.STUDIES | paper_encoder.STUDIES
del OWN_STUDIES["departures"]  # in the appendix on COTC's settings
check_parameters(
    globals(),
    retrain=flag,
    study=one_of(*OWN_STUDIES, "all"),
    corpus_name=one_of(*CORPORA, *FIELD_CORPORA, *HELD_OUT_CORPORA, "all"),
    method=string,
    seed=integer(also=("all",)),
    records_dir=string,
)

# %% [markdown]
# ## The verdicts
#
# The runs take hours, so we stored the settings and scores of each in a small *record*, and the cells below read those records. **A
# figure in square brackets is quoted from the paper.** Unless a section says otherwise, every method is given the true number of
# classes and the frozen encoder all-MiniLM-L6-v2, or MiniLM for short.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from shorttext_book.chapters.cluster_tables import (
    beside_paper,
    grid_of,
    held_out,
    in_percent,
    listed,
    names,
    plot_methods,
    show,
    variant_scores,
    with_mean,
    with_spread,
)
from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import say
from shorttext_book.chapters.records import Records, machines_of
from shorttext_book.chapters.style import BLUE, GREEN, GREY, ORANGE, PURPLE, use_style
from shorttext_book.chapters.verdicts import difference, paired_difference, verdict
from shorttext_book.experiments.cotc_quoted import quoted
from shorttext_book.experiments.studies import PAPER_CORPORA

use_style()
records = Records(records_dir, retrain, study, corpus_name, method, seed)
runs = {name: in_percent(records.load(name)) for name in OWN_STUDIES}  # one row for each recorded run

EIGHT, FIELD, HDBSCAN = list(PAPER_CORPORA), list(FIELD_CORPORA), "BERTopic's default"
table_1 = pd.concat([runs[name] for name in ("benchmark", "baselines", "fairer_baselines")])
cotc = runs["benchmark"].query("method == 'cotc'")


def gain(table, label, baseline, corpus, score="acc", paired=False):
    """One method's score minus another's on one corpus, with a 95% interval over the seeds."""
    own = table[table["corpus"] == corpus].set_index("seed")
    scores = (own.loc[own["label"] == name, score] for name in (label, baseline))
    return (paired_difference if paired else difference)(*scores)


say(
    f"On Tweet, for example, COTC minus BERTopic is {gain(table_1, 'COTC', 'BERTopic', 'tweet'):.1f} points of ACC."
)

# %% [markdown]
# A difference is always the method's score minus its baseline's, and ± gives its 95% confidence interval. Two runs that begin from
# the same weights and partition are *paired*: we subtract their scores seed by seed, which cancels the luck that they share. For
# other runs we use Welch's interval, which treats the two methods' scores as independent samples. To judge a claim about all eight
# corpora, we take one difference for each corpus and compute the interval of their mean, which we call *pairing by corpus*.
#
# | Verdict | When we give it |
# |---|---|
# | Reproduced | The whole interval lies on the claimed side of zero. We add "but smaller" if it also lies below the paper's own difference. |
# | Not reproduced | The whole interval lies on the other side, or it contains zero but not the paper's difference. |
# | Inconclusive | The interval contains both zero and the paper's difference, or there are fewer than three seeds, or our baseline is too weak to count. |
#
# We count a baseline as too weak if it scores more than 5 points below its published score. That is true of our RSTC, of its variants
# that add TF-IDF, and of our fine-tuned SCCL, so no win over them counts as a reproduction. In the next table COTC is initialised as
# in its paper, from a pre-trained VAE, because a run from *our* initialisation would give co-training undue credit.

# %% tags=["hide-input"]
from_theirs, AS_PUBLISHED = runs["ablation_paper_start"], "COTC, the paper's partition"
joint = from_theirs.query("label == 'Joint'")
frozen = pd.concat([runs["baselines"], joint.assign(label="COTC")])
tuned = runs["as_published"].replace({"label": {"paper": "COTC"}})
BASELINES, DERIVATION = "../book/clustering_baselines.md", "02_derivation.ipynb"
SOURCES = {  # the runs, the paper's table, our table and the methods
    "tuned": (tuned, 1, "fine-tuning", f"{BASELINES}#with-the-encoder-fine-tuned"),
    "encoder": (frozen, 1, "table-1-with-one-frozen-encoder", f"{BASELINES}#methods-on-the-encoder"),
    "words": (frozen, 1, "table-1-with-one-frozen-encoder", f"{BASELINES}#tf-idf-taken-seriously"),
    "ablation": (from_theirs, 2, "the-ablation-in-the-paper", DERIVATION),
    "sum": (from_theirs, 2, "the-ablation-in-the-paper", "04_gmvae_bound.ipynb"),
}


def claim(text, source, label, baseline, score="acc"):
    table, number, section, methods = SOURCES[source]
    ours = grid_of(table, score, [label, baseline]).dropna(axis=1)
    theirs = quoted(number, score).reindex_like(ours)
    each = [gain(table, label, baseline, corpus, score, paired=number == 2) for corpus in ours]
    overall = paired_difference(ours.loc[label], ours.loc[baseline]) if len(each) > 1 else each[0]
    published = (theirs.loc[label] - theirs.loc[baseline]).mean()
    is_weak = (theirs.loc[baseline] - ours.loc[baseline]).mean() > 5
    figure = f"{overall:.1f} [{published:+.1f}]".replace(" [+nan]", "").replace(" ± ", "&nbsp;±&nbsp;")
    clear = f"{sum(one.sign > 0 for one in each)} of {len(each)}" if len(each) > 1 else "–"
    call = verdict(overall, published=published, weak_baseline=is_weak)
    return text, f"**{call}**", figure, clear, f"[table](#{section}), [method]({methods})"


fused = grid_of(frozen, "acc", ["RSTC Linear", "RSTC Concat-1", "RSTC Concat-2"]).mean(axis=1).idxmax()
claims = [
    claim("Fine-tuned as published, COTC beats RSTC on Tweet", "tuned", "COTC", "RSTC"),
    claim("Fine-tuned as published, COTC beats SCCL on Tweet", "tuned", "COTC", "SCCL"),
    claim("Frozen, as in all rows below, COTC beats RSTC", "encoder", "COTC", "RSTC"),
    claim(f"COTC beats fusing the features ({fused})", "words", "COTC", fused),
    claim("COTC beats its TF-IDF module alone (GMVAE)", "words", "COTC", "GMVAE"),
    claim("TF-IDF does better in a GMVAE than in K-Means", "words", "GMVAE", "TF-IDF K-Means"),
    claim("Exchanging graphs helps the encoder module", "ablation", "Graph", "Basis"),
    claim("Aligning the probabilities helps it further", "ablation", "Align", "Graph"),
    claim("The unified objective beats the joint one", "ablation", "Joint", "Align"),
    claim("The three together help the encoder module", "ablation", "Joint", "Basis"),
    claim("The three together help the TF-IDF module", "ablation", "Joint", "Basis", "tfidf_acc"),
    claim("Gumbel-Softmax beats the exact sum", "sum", "Gumbel", "Joint"),
]
say(
    "| Claim | Verdict | ΔACC | Clear on | See |\n|---|---|---|---|---|\n"
    + "".join(f"| {' | '.join(row)} |\n" for row in claims)
)

# %% [markdown]
# ΔACC is the difference in ACC, and "Clear on" counts the corpora on which the interval over three seeds lies wholly above zero.
# The claims that we could not test are named under [Limitations](#limitations).
#
# ## The default against today's tools
#
# Is `COTC(n_clusters=K).fit(texts)`, with nothing else set, better than the usual tools? We compare it with three *peers*: K-Means on
# the embeddings, K-Means after a simple form of chapter 5's smoothing, and BERTopic. Here BERTopic reduces the embeddings to a few
# dimensions with UMAP, a method that keeps neighbours together, and then runs K-Means. We begin with the paper's eight corpora, and
# add two benchmarks that the paper does not use.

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
    f"Its ACC is below the paper's on these corpora: {listed(over_paper[over_paper < 0])}.",
]
for peer in ("BERTopic", "Smoothed K-Means"):
    lead = (acc["COTC"] - acc[peer]).drop(MEAN)
    unclear = [name for name in lead.index[lead >= 0] if gain(table_1, "COTC", peer, name).sign == 0]
    lines.append(
        f"It is below {peer} on these corpora: {listed(lead[lead < 0])}. "
        f"On the following it is ahead, but the interval contains zero: {listed(lead[unclear])}."
    )
say("\n".join(f"- {line}" for line in lines))
with_spread(acc, acc_sd, missing="–")

# %% [markdown]
# ### How much of that is the encoder's?
#
# The paper's encoder is distilbert-base-nli-stsb-mean-tokens, from 2019. MiniLM is newer, and its training data included
# StackExchange and scientific titles, so some of our score is due to the encoder and not to the method. To separate the two, we run three methods on the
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
    f"points on average, and by {check.abs().max():.1f} at most. **MiniLM adds {owed.mean():.1f} points to our default's score**, "
    f"and adds most on `{owed.idxmax()}` ({owed.max():.1f}). On the paper's own encoder, with no fine-tuning, the default is "
    f"{(older.loc['COTC'] - older.loc['K-Means']).mean():+.1f} points from K-Means and "
    f"{behind.mean():+.1f} from the published COTC: ahead on {names(behind.index[behind > 0])}, and furthest behind on "
    f"`{behind.idxmin()}` ({behind.min():+.1f}). RSTC is {(older.loc['RSTC'] - older.loc['K-Means']).mean():+.1f} from the "
    "K-Means partition that it starts from. Our recipe for it is simplified, and on Tweet [its authors' does better](#fine-tuning)."
)
show(beside_paper(runs["paper_encoder"], "acc", published, THREE).rename_axis(columns="ACC"))

# %% [markdown]
# ## On texts as people write them
#
# The benchmarks are titles and snippets, often cleaned, and half of them have classes of exactly equal size. We therefore add eight
# *field corpora* of survey responses, arguments, tickets and questions, with the classes that their collectors gave them. Three of
# the eight are role-played or translated. We keep each distinct text of at most 60 words, and the classes of ten texts or more.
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
# Every method again has the true $K$ and the same encoder, which for the last two corpora is the multilingual MiniLM.
# We add one more peer: average linkage on the smoothed embeddings, which lets the clusters differ in size.


# %%
def field_table(table, score, labels, statistic="mean"):
    return grid_of(table, score, labels, FIELD, statistic).T


FIELD_LOOKS = {"Smoothed linkage": (PURPLE, "D")} | LOOKS
in_field = pd.concat([runs["field"], runs["field_smoothed"]])
field_acc, field_sd = (field_table(in_field, "acc", list(FIELD_LOOKS), how) for how in ("mean", "std"))
plot_methods(field_acc, field_sd, FIELD_LOOKS)
show_figure(
    "COTC and its peers on the field corpora, given the true number of classes.",
    "A dot plot of accuracy for eight field corpora, with marks for COTC and four peers.",
)

# %% tags=["hide-input"]
strongest = field_acc.drop(columns="COTC").mean().idxmax()
field_nmi = field_table(in_field, "nmi", list(FIELD_LOOKS))
field_lead, over_strongest = (
    paired_difference(field_acc["COTC"], field_acc[peer]) for peer in ("BERTopic", strongest)
)
field_start = field_table(in_field, "start_acc", ["COTC"])["COTC"]
say(
    f"COTC's mean ACC is **{field_acc['COTC'].mean():.1f}**. It differs from BERTopic's by {field_lead:.1f} points, and from "
    f"that of the strongest peer, {strongest}, by **{over_strongest:.1f}**. The default was developed on these very corpora, so "
    f"both figures flatter it. Training changes the ACC of the initial partition by {(field_acc['COTC'] - field_start).mean():+.1f} "
    f"points. The long error bar on `{field_sd['COTC'].idxmax()}` comes from [a threshold](#even-or-uneven) in the initialisation."
)
with_spread(with_mean(field_acc), field_sd).T.assign(**{"mean NMI": field_nmi.mean().round(1)}).T

# %% [markdown]
# ## One test on held-out corpora
#
# A method that was developed on some corpora fits them better than it will fit others, even if it never reads their labels. We
# therefore *held out* four corpora. We ran the finished default and its peers on them with three seeds, and changed nothing
# afterwards.
#
# | Corpus | Texts | Classes | Credit |
# |---|---|---|---|
# | `clinc150` | Commands to an assistant, written by crowd workers | 150 intents | Larson et al. (2019) |
# | `dstc11_banking` | Role-played requests to a bank | Intents | Gung et al. (2023) |
# | `hint3_sofmattress` | Messages to a shop's chatbot | Intents | Arora et al. (2020) |
# | `anes_candidates` | Survey responses about presidential candidates | Codes | The ANES 2008 Open Ended Coding Project |
#
# The second and third come from the same collections as two of the field corpora, so even this test favours our default a little.

# %% tags=["hide-input"]
new_acc, new_sd, new_nmi, new_start = (
    grid_of(runs["held_out"], score, list(FIELD_LOOKS)[::-1], HELD_OUT_CORPORA, how).T
    for score, how in (("acc", "mean"), ("acc", "std"), ("nmi", "mean"), ("start_acc", "mean"))
)
new_leads = {peer: paired_difference(new_acc["COTC"], new_acc[peer]) for peer in new_acc.drop(columns="COTC")}
new_best = new_acc.drop(columns=["COTC", "BERTopic"]).mean().idxmax()
new_auto, new_placed = (
    runs["held_out_auto"].groupby("label")[score].mean() for score in ("acc", "placed_acc")
)
say(
    f"COTC's mean ACC is **{new_acc['COTC'].mean():.1f}**. It differs from BERTopic's by **{new_leads['BERTopic']:.1f}** points, and from "
    f"that of the strongest other peer, {new_best}, by {new_leads[new_best]:.1f}. It has the best ACC on "
    f"{(new_acc.idxmax(axis=1) == 'COTC').sum()} of the four corpora. Training changes the ACC of the initialisation by "
    f"{(new_acc - new_start)['COTC'].mean():+z.1f} points.\n\nWhen each method [chooses the number of clusters itself]"
    f"(#when-the-number-of-clusters-is-unknown), COTC scores {new_auto['COTC, K chosen']:.1f}, BERTopic "
    f"{new_placed[HDBSCAN]:.1f} and EVoC {new_placed['EVoC']:.1f}, where each text that those two leave out as noise is given to the nearest cluster."
)
with_spread(with_mean(new_acc), new_sd).T.assign(**{"mean NMI": new_nmi.mean().round(1)}).T

# %% [markdown]
# **The large leads of the two sections above do not carry over.** Given the number of clusters, COTC is within three points of the best
# method on each corpus, so it is a safe choice, but nothing here shows that it is better than its peers. Without that number, it is behind EVoC.
#
# ## Table 1, with one frozen encoder
#
# The paper's Table 1 compares COTC with scores taken from other papers, which used other code and other amounts of training. Here we
# ask which method does best when all of them are given the same embeddings. A method includes its initialisation, so SCCL and RSTC
# begin from K-Means, as published. One row gives RSTC our initialisation too.

# %% tags=["hide-input"]
OUR_RSTC = "RSTC from our initialisation"
table_1 = table_1.replace({"label": {"RSTC from our start": OUR_RSTC}})
ADDED = [
    "Smoothed K-Means",
    "Smoothed linkage",
    "BERTopic",
    "BERTopic, linkage",
    "RSTC, 50 refreshes",
    OUR_RSTC,
]
ROWS = [*quoted(1).index.drop("COTC"), *ADDED, "COTC"]
ours, theirs = grid_of(table_1, "acc", ROWS), quoted(1).reindex(ROWS)
mean_acc = ours.mean(axis=1, skipna=False).sort_values()

ax = plt.subplots(figsize=(7, 5.4))[1]
colours = [BLUE if name == "COTC" else GREEN if name in ADDED else GREY for name in mean_acc.index]
ax.bar_label(
    ax.barh(mean_acc.index, mean_acc, color=colours), fmt="%.1f", label_type="center", color="white", size=9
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

runner_up = mean_acc.drop(["COTC", OUR_RSTC]).idxmax()
ahead = (ours - ours.loc["COTC"]).stack()[lambda gap: gap > 1]
short = (ours - theirs).drop("COTC").stack()[lambda gap: gap < -5]
say(
    f"COTC's mean is {mean_acc['COTC']:.1f}. The strongest baseline that borrows nothing from it is **{runner_up}, with "
    f"{mean_acc[runner_up]:.1f}**, which is told whether a corpus's classes are even in size. "
    "Another method is more than a point ahead of COTC in these cases: "
    + (", ".join(f"{name} on `{corpus}` ({gap:+.1f})" for (name, corpus), gap in ahead.items()) or "none")
    + f". Smoothed linkage, which trains nothing, is above the *published* COTC on "
    f"{names(ours.columns[ours.loc['Smoothed linkage'] > theirs.loc['COTC', EIGHT]])}.\n\n"
    f"A weak baseline flatters the method that it is compared with. Of our baselines' scores, {len(short)} are more than 5 points under "
    f"their published figure, in the rows {', '.join(short.index.unique(0))}. The [appendix]({BASELINES}) gives the reasons that we know. "
    "The table gives our mean ± standard deviation. Its columns abbreviate the paper's eight corpora, in the same order as above. "
    "Its last row is COTC with the paper's initialisation, on which the verdicts rest."
)
all_rows = pd.concat([table_1, joint.assign(label=AS_PUBLISHED)])
show(beside_paper(all_rows, "acc", quoted(1), [*ROWS, AS_PUBLISHED]).rename_axis(columns="ACC"))

# %% tags=["hide-input", "hide-output"]
show(beside_paper(all_rows, "nmi", quoted(1, "nmi"), [*ROWS, AS_PUBLISHED]).rename_axis(columns="NMI"))

# %% [markdown]
# ### Giving the baselines COTC's advantages
#
# Three rows of that table give a baseline something that COTC has: frequent refreshes of its pseudo-labels, our initialisation, or
# clusters of uneven size.

# %% tags=["hide-input"]
FAIRER = {"RSTC, 50 refreshes": "RSTC", OUR_RSTC: "RSTC", "BERTopic, linkage": "BERTopic"}
helped = pd.DataFrame({label: ours.loc[label] - ours.loc[usual] for label, usual in FAIRER.items()})
more_labels, our_start, free_sizes = (helped[label] for label in FAIRER)
over_rstc = pd.Series({name: gain(table_1, "COTC", OUR_RSTC, name).sign for name in EIGHT})
say(
    f"- **More refreshes** change RSTC's mean ACC by {more_labels.mean():+.1f} points.\n"
    f"- **Our initialisation** changes RSTC's mean ACC by {our_start.mean():+.1f}. COTC is then only "
    f"{mean_acc['COTC'] - mean_acc[OUR_RSTC]:.1f} points ahead, clearly so on {(over_rstc > 0).sum()} of the eight corpora.\n"
    f"- **Average linkage** in place of K-Means changes BERTopic's mean ACC by {free_sizes.mean():+.1f}. It gains {free_sizes[free_sizes > 0].mean():.1f} on "
    f"{names(free_sizes.index[free_sizes > 0])}, and loses {-free_sizes[free_sizes < 0].mean():.1f} on the others. Someone who knew "
    f"which of the two to take on each corpus would reach {ours.loc[['BERTopic', 'BERTopic, linkage']].max().mean():.1f}."
)

# %% [markdown]
# So the initialisation counts for far more than the method that trains from it, and neither K-Means nor linkage suits every corpus.
# [Longer training](14_further_results.ipynb#with-the-same-budget) does not close the gap.
#
# ## What does training add?
#
# COTC begins from a partition that needs no training. Each record holds the score of that partition too, so we can subtract
# it from the final score, seed by seed. The difference measures all of the training, and not only the exchange between the two modules.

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
    "What training adds to the initial partition, with one standard deviation over seeds.",
    "Two bar charts of the gain in ACC and in NMI for each corpus.",
)

# %% tags=["hide-input"]
trained = gains.loc[EIGHT].xs("mean", axis=1, level=1).mean()
start_lead = acc.loc[MEAN, "COTC"] - trained["ACC"] - acc.loc[MEAN, "BERTopic"]
say(
    f"On the paper's eight corpora, training adds **{trained['ACC']:.1f}** points of ACC and {trained['NMI']:.1f} of NMI. The "
    f"initialisation alone is {start_lead:.1f} points ahead of BERTopic. The table shows what the fits chose for themselves: even or uneven "
    "cluster sizes, the $\\epsilon_2$ of the transport problem, and the weight of the TF-IDF view (0.5 if both views count equally)."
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
# ### The ablation in the paper
#
# An *ablation* measures what each part of a method contributes. The paper's study has four variants, each of which adds a step to the one
# before. Beware of its names: *Align* minimises the joint loss of chapter 2, and *Joint* minimises the unified one.
#
# | Variant | What the modules share | `settings` |
# |---|---|---|
# | Basis | Nothing but the initial partition | `exchange_graphs=False, objective="joint", alignment_weight=0` |
# | Graph | Each learns from the other's neighbours | `objective="joint", alignment_weight=0` |
# | Align | Their probabilities are pulled together too (equation 19) | `objective="joint"` |
# | Joint | The encoder module's probabilities are the VAE's posterior over clusters (equation 22) | The default |
#
# Our initialisation is strong and already draws on both views, which leaves little for these steps to add. So we run them from the
# paper's initialisation, which clusters the means of a VAE that is pre-trained for 50 epochs on TF-IDF alone. We use all eight
# corpora and three seeds. For each corpus we take the paper's own choice of K-Means or linkage, and RSTC's $\epsilon_2$. The TF-IDF
# graph has its full weight, and training is longer than the default's. Within a corpus and seed, all variants begin from the very
# same weights and partition, so they are paired.

# %% tags=["hide-input"]
STEPS, MODULES = ["Basis", "Graph", "Align", "Joint"], {"acc": "Encoder module", "tfidf_acc": "TF-IDF module"}
VARIANTS = [*STEPS, "Alternating", "Gumbel"]
stairs = {score: grid_of(from_theirs, score, STEPS).mean(axis=1) for score in MODULES}
their_stairs = {score: quoted(2, score).loc[STEPS].mean(axis=1) for score in MODULES}

fig, axes = plt.subplots(1, 2, figsize=(7.5, 3.2), sharey=True)
for ax, (score, module) in zip(axes, MODULES.items(), strict=True):
    ax.plot(stairs[score], "o-", color=BLUE, label="ours, frozen")
    ax.plot(their_stairs[score], "D--", color=ORANGE, label="published, fine-tuned (quoted)")
    ax.set_title(module)
axes[0].set_ylabel("Mean ACC over eight corpora (%)")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
show_figure(
    "The ablation, step by step, as a mean over the paper's eight corpora. A rising line is a step that helps.",
    "Two line charts of mean accuracy over the variants Basis, Graph, Align and Joint, one for each module.",
)

climb, their_climb = (one["acc"]["Joint"] - one["acc"]["Basis"] for one in (stairs, their_stairs))
from_ours = grid_of(runs["ablation"], "acc", STEPS)
our_climb = paired_difference(from_ours.loc["Joint"], from_ours.loc["Basis"])
say(
    f"The three steps add **{climb:.1f}** points to the encoder module, where the paper reports {their_climb:.1f}. From our own "
    f"initialisation, on the same corpora and seeds, they change its ACC by {our_climb:.1f}. "
    "The tables follow the paper's Tables 2 and 12 to 14. In their last two rows, *Alternating* trains the modules in turns, and "
    "*Gumbel* estimates the sum over clusters by Gumbel-Softmax. The [appendix](14_further_results.ipynb#three-objectives-and-two-ways-to-sum-over-clusters) compares them."
)
for score, module in MODULES.items():
    show(beside_paper(from_theirs, score, quoted(2, score), VARIANTS).rename_axis(columns=f"{module}, ACC"))

# %% tags=["hide-input", "hide-output"]
for score, module in zip(("nmi", "tfidf_nmi"), MODULES.values(), strict=True):
    show(beside_paper(from_theirs, score, quoted(2, score), VARIANTS).rename_axis(columns=f"{module}, NMI"))

# %% [markdown]
# The steps add less for us mostly because our Basis is better than the paper's: it keeps nearly all the accuracy of its initial
# partition. The paper does not say how its Basis is initialised. If it starts from K-Means on the embeddings, as RSTC does, then
# some of the published gain comes from the TF-IDF module's initial *partition*, and not from training with that module. Our runs
# cannot distinguish this explanation from another, which is that the steps can achieve more when the encoder is fine-tuned.
#
# ### When does the exchange pay?
#
# A good initial partition may simply leave the modules nothing to teach each other, so we also give them four worse ones. Two are
# made from a single view (*encoder only* and *words only*). In the third (*flipped*), the clusters of 30% of the texts are
# shuffled. In the fourth (*merged and split*), some clusters are joined and others are halved at random.
#
# From each partition we train in three ways: as the default does, as Basis (whose modules share nothing), and with no TF-IDF at all,
# so that the encoder module learns from its own neighbours. The table gives the default's ACC minus the ACC of the initial partition,
# and minus that of each of the other two ways. We use the eight field corpora, Tweet and Banking77, with one seed.

# %% tags=["hide-input"]
exchanged = runs["exchange"].set_index(["label", "corpus"])
AGAINST = {"start_acc": "no training", "apart_acc": "Basis", "alone_acc": "no TF-IDF"}
by_start = {start: exchanged.loc[start] for start in exchanged.index.unique("label")}
pays = pd.DataFrame(
    {
        name: {start: paired_difference(own["acc"], own[score]) for start, own in by_start.items()}
        for score, name in AGAINST.items()
    }
)
cells = pays.map("{:.1f}".format).add_prefix("ΔACC over ")
cells.insert(0, "its ACC", exchanged.groupby("label")["start_acc"].mean().map("{:.1f}".format))
show(cells.rename_axis(columns="Initial partition"))

ax, trends = plt.subplots(figsize=(7, 3.2))[1], {}
for start, colour, marker in (("default", BLUE, "o"), ("encoder only", ORANGE, "s")):
    share, from_words = 100 * by_start[start]["only_by_words"], by_start[start].eval("acc - alone_acc")
    ax.plot(share, from_words, marker, color=colour, label=f"initial partition: {start}")
    trends[start] = spearmanr(share, from_words)
ax.axhline(0, color="black", linewidth=0.8)
ax.set(xlabel="Same-class neighbours that only TF-IDF finds (%)", ylabel="ΔACC over no TF-IDF (points)")
ax.figure.legend(loc="outside upper center", ncols=2)
show_figure(
    "What the TF-IDF module adds in training, against the share of same-class neighbours that only TF-IDF finds. Each corpus has two marks.",
    "A scatter plot of small gains in accuracy against the share of true neighbours that only TF-IDF finds.",
)
say(
    "If the paper's account is right, the gain should rise to the right. The rank correlations are "
    + " and ".join(f"{trend.statistic:.2f} ($p$ = {trend.pvalue:.2f})" for trend in trends.values())
    + ", so the trend has the expected sign, but ten corpora cannot establish it."
)

# %% [markdown]
# **Training mends scattered mistakes, and little else.** It recovers the accuracy that flipping took away, and does so better than
# Basis. But training on the encoder's own neighbours recovers it just as well, so what helps is learning from neighbours, whichever
# view finds them. Training recovers less than half of the accuracy that merging and splitting cost, and very little of what is lost
# by initialising from one view. Whatever the initial partition, the TF-IDF module adds less than a point on average. On these small
# corpora, words help far more in the initialisation than in training.
#
# ## Taking the initial partition apart
#
# If the initialisation does nearly all the work, which of its parts does? We leave out each part of [chapter 5](05_cotc.ipynb)'s
# recipe in turn, train nothing, and score the partition. We use a fixed sample of 6,000 texts and one seed for each large corpus,
# and three seeds for the ten small ones. Besides ACC and NMI we give the *adjusted Rand index* (ARI), which counts the pairs of
# texts that a partition rightly puts together or keeps apart, and is 0 for a random partition.

# %% tags=["hide-input"]
LEFT_OUT = {
    "no_fusion": "No fusion: the embedding alone",
    "no_context": "No context among the descriptions",
    "no_smoothing": "No smoothing",
    "no_ward": "No Ward: K-Means from random centres",
    "no_gap_linkage": "No gap linkage: always even",
    "no_consensus": "No consensus",
}
RULES = {
    "always_uneven": "Always uneven",
    "ramp": "A ramp in place of the threshold",
    "plain": "Ward and K-Means on the smoothed vectors",
    "k_means": "K-Means on the embeddings",
}
apart = runs["start_parts"]
by_variant = {score: variant_scores(apart, score, LEFT_OUT | RULES) for score in ("acc", "nmi", "ari")}
start_acc = by_variant["acc"]
lost = start_acc.drop(columns="default").sub(start_acc["default"], axis=0)
worth = pd.DataFrame(
    {
        f"Δ{score.upper()}": {name: paired_difference(own[name], own["default"]) for name in lost}
        for score, own in by_variant.items()
    }
)
without_one = (lost.sum() - lost) / (len(lost) - 1)
spans = without_one.min().map("{:+z.1f} to ".format) + without_one.max().map("{:+z.1f}".format)
say(
    f"Over {len(lost)} corpora the whole recipe has a mean ACC of {start_acc['default'].mean():.1f}, NMI of "
    f"{by_variant['nmi']['default'].mean():.1f} and ARI of {by_variant['ari']['default'].mean():.1f}. Each row gives a variant minus "
    "the whole recipe, paired by corpus. The fourth column gives the range of the mean ΔACC as each corpus in turn is left out, and the "
    "last gives the mean on the four held-out corpora."
)
cells = worth.map("{:.1f}".format).assign(**{"ΔACC without one corpus": spans.str.replace("-", "−")})
new_parts = variant_scores(runs["held_out_parts"], "acc", LEFT_OUT | RULES).mean()
new_worth = new_parts - new_parts["default"]
cells["ΔACC, held out"] = new_worth.map("{:+z.1f}".format).str.replace("-", "−")
show(cells.rename(LEFT_OUT | RULES))

# %% tags=["hide-input", "hide-output"]
start_acc.rename(columns=lambda name: name.replace("_", " ")).rename_axis(None).round(1)

# %% [markdown]
# **Fusion, smoothing and gap linkage pay.** Each is worth more than two points of ACC on average, whichever corpus is left out.
# None pays everywhere: smoothing costs StackOverflow several points, as the folded table shows. **The context, Ward's partition and
# the consensus do not clearly pay.** Each is worth under a point, and its interval contains zero for all three scores. We left the
# parts out one at a time, so this does not show that all three could go together.
#
# Two cautions apply. First, a variant that lacks one part keeps the whole recipe's choice of even or uneven sizes, so that it
# measures the part and not the threshold. Second, every part was chosen with these corpora in view, and leaving one corpus out of a
# mean cannot undo that bias. The last column is free of it. **On the held-out corpora only smoothing is still worth two points**,
# and plain Ward with K-Means on the smoothed vectors comes within a point of the whole recipe. We changed no default on seeing
# this, since the corpora would then no longer be held out.
#
# ### Even or uneven?
#
# The default measures the *unevenness* of the cluster sizes in a first partition, and uses gap linkage if it exceeds a threshold. A
# threshold makes a *cliff*, a sudden jump in accuracy: a corpus near it can fall on either side, depending on the seed or on the
# precision of the encoder's arithmetic. As an alternative we test a *ramp*, which has no threshold and no consensus. It always uses
# gap linkage, but raises two of its constants from zero to their full values as the unevenness goes from 0.1 to 0.2. They are the
# steepness of the exponential and the weight of $\log n_k$ in the final K-Means.

# %% tags=["hide-input"]
repeats = pd.concat([apart, runs["start_precision"]], ignore_index=True)
repeats["unevenness"] = repeats["choices"].str["evidence"].str["unevenness"]
threshold = apart["settings"].iloc[0]["settings"]["uneven_above"]
unevenness = repeats.groupby("corpus")["unevenness"].mean()[start_acc.index]
swing = start_acc["always_uneven"] - start_acc["no_gap_linkage"]

ax = plt.subplots(figsize=(7, 3.6))[1]
ax.plot(unevenness, swing, "o", color=BLUE, label="always uneven")
ax.plot(unevenness, start_acc["ramp"] - start_acc["no_gap_linkage"], "x", color=ORANGE, label="the ramp")
for name in ("tweet", "nhs_feedback", "banking77_test", "agnews", "stackoverflow"):
    ax.annotate(name, (unevenness[name], swing[name]), (5, 3), textcoords="offset points", size=8)
ax.axvline(threshold, color=GREY, linestyle="--", label="the default's threshold")
ax.axhline(0, color="black", linewidth=0.8)
ax.set(xlabel="Unevenness", ylabel="ACC minus that of always even (points)")
ax.figure.legend(loc="outside upper center", ncols=3)
show_figure(
    "What uneven clusters gain or lose on each corpus. To the right of the dashed line the default gains what the blue dots show, and to its left it gains zero.",
    "A scatter plot of the gain from uneven clusters against unevenness, with large gains and losses close to the threshold.",
)

moves = repeats.groupby("corpus")[["acc", "ramp_acc"]].agg(np.ptp)
cuts = {
    cut: start_acc["no_gap_linkage"] + swing * (unevenness > cut) for cut in np.arange(0.05, 0.25, 0.0025)
}
fair = held_out(pd.DataFrame(cuts))
say(
    f"We repeated {(repeats.groupby('corpus').size() > 1).sum()} corpora with other seeds, or in 32-bit arithmetic in place of 8-bit. "
    "The default's ACC then moves by more than 3 points on "
    f"{listed(moves['acc'][moves['acc'] > 3]).replace('+', '')}. The ramp's ACC does so on "
    f"{listed(moves['ramp_acc'][moves['ramp_acc'] > 3]).replace('+', '')}. The threshold was also set with these corpora in view. "
    f"If each corpus gets the threshold that is best on all the others, the mean ACC is **{fair.mean():.1f}**, against "
    f"{start_acc['default'].mean():.1f} for the default and {start_acc['ramp'].mean():.1f} for the ramp."
)

# %% [markdown]
# The ramp removes the cliff at Banking77, but it does not make every corpus steady, and its mean is lower, though not clearly so. "Always
# uneven" is simpler still and about as good. So the threshold stays, and if you know whether your classes are of similar size, you should say so with the setting `cluster_sizes`.
#
# ## Fine-tuning
#
# Every run so far kept the encoder frozen. Here we fine-tune it on the paper's smallest corpus, Tweet, with one seed. The first table
# uses the paper's encoder, and compares RSTC and SCCL with COTC as published (the `paper` preset). The second uses MiniLM, and our
# own `full` preset. The `paper` run used 32-bit arithmetic and the others 16-bit, on a newer CPU, so their times are not comparable.

# %% tags=["hide-input"]
PUBLISHED_ROW = {"SCCL": "SCCL", "RSTC": "RSTC", "paper": "COTC", "full": "COTC"}
published = quoted(1).loc[list(PUBLISHED_ROW.values())].set_axis(list(PUBLISHED_ROW))
with_minilm = pd.concat([runs["fine_tuned"], runs["baselines_fine_tuned"]])
for title, table in {"The paper's encoder": runs["as_published"], "MiniLM": with_minilm}.items():
    cells = beside_paper(table, "acc", published, list(PUBLISHED_ROW))
    cells["epochs"] = table["choices"].str["epochs"].groupby(table["label"]).mean().map("{:.0f}".format)
    cells["CPU minutes"] = (table.groupby("label")["cpu_seconds"].mean() / 60).map("{:.0f}".format)
    show(cells.rename_axis(columns=title))

# %% tags=["hide-input"]
tweet = tuned.query("corpus == 'tweet'").groupby("label")[["acc", "start_acc"]].mean()
by_authors = runs["authors_recipes"].query("label == 'RSTC, frozen'")["acc"].mean()
short_by = (quoted(1)["tweet"] - tweet["acc"]).dropna()
say(
    f"On the paper's encoder, our run of COTC as published ends {short_by['COTC']:.1f} points below the paper's score. **Its initial partition already "
    f"scores {tweet.loc['COTC', 'start_acc']:.1f}**, and fine-tuning takes it to {tweet.loc['COTC', 'acc']:.1f}. Our default, "
    f"with that encoder frozen, gets {older.loc['COTC', 'tweet']:.1f}.\n\n"
    f"**On that encoder, our RSTC and SCCL fall far short of their quoted figures**, by {short_by['RSTC']:.0f} and {short_by['SCCL']:.0f} points. "
    f"They stay near K-Means ({older.loc['K-Means', 'tweet']:.1f}), from which they start. They follow a simplified recipe and stop "
    "within 200 steps, where their authors allow 3,000. Our COTC also beats both quoted figures, but that only repeats the paper's own "
    "comparison, so the verdict stays inconclusive. The simplification matters: with "
    f"[its authors' recipe]({BASELINES}#two-recipes-for-rstc-and-sccl), RSTC reaches {by_authors:.1f} on the frozen encoder, against "
    f"{older.loc['RSTC', 'tweet']:.1f} with ours. Fine-tuning by that recipe would take a CPU ten hours or more, and was not run."
)

# %% tags=["hide-input"]
early = runs["stopped_early"].iloc[0]
by_epoch = 100 * pd.DataFrame(early["epochs"])[["acc", "changed"]]
say(
    f"**On GoogleNews-T we ran only the first {len(by_epoch)} epochs** of the published method, with one seed, since each takes a CPU core "
    f"about an hour. In the last of them {by_epoch['changed'].iloc[-1]:.1f}% of the texts still changed cluster, whereas the paper goes on until "
    f"under 1% do. The initial partition scores {early['start_acc']:.1f}, which is already above the paper's final "
    f"[{quoted(1).loc['COTC', 'googlenews_t']:.1f}]. The epochs end at {', '.join(by_epoch['acc'].map('{:.1f}'.format))}, so the score was still "
    f"rising, and a whole run may gain more. Our default, with that encoder frozen, gets {older.loc['COTC', 'googlenews_t']:.1f}."
)

# %% [markdown]
# **Is `full` worth a GPU?** Only if a point or two of ACC matter to you. It adds nothing on Tweet, and under two points on samples of
# corpora that leave more room to gain, as [the appendix](14_further_results.ipynb#what-does-fine-tuning-buy) shows.
#
# ## When the number of clusters is unknown
#
# With `n_clusters="auto"`, COTC weighs the evidence for each $K$ against
# [a prior](15_cotc_settings.ipynb#choosing-the-number-of-clusters). Its peers here also choose for themselves: BERTopic with its
# default clustering method, HDBSCAN, and EVoC, which works on a graph of the embeddings. Both look for dense regions, and leave the
# other texts out as *noise*. So that this does not count against them, we also give each such text to the nearest cluster.

# %% tags=["hide-input"]
CHOOSERS = ["COTC, K chosen", HDBSCAN, "EVoC"]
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
    f"{is_near[CHOOSERS[0]].sum()} of the 8 corpora, BERTopic's on {is_near[CHOOSERS[1]].sum()} and EVoC's on "
    f"{is_near['EVoC'].sum()}. The choice is stable: if we draw 90% of a corpus at random {dropped['seed'].nunique()} times, COTC's largest $K$ is at "
    f"most {swings.max():.2f} times its smallest. The table gives mean ACC, with the median $K$ in brackets."
)
cells = with_mean(auto_acc).map("{:.1f}".format).add(found_k.map(" ({:.0f})".format), fill_value="")
cells.insert(0, "true K", field_k.map("{:.0f}".format))
cells = cells.join(with_mean(placed).map("{:.1f}".format).add_suffix(", noise placed"))
cells.reindex([*FIELD, "mean"]).fillna("")

# %% [markdown]
# The prior does much of this work, because with only a thousand texts the evidence often favours no particular $K$. The prior's
# centre, $0.45 \sqrt N$, was set with these corpora in view. It does harm where a few thousand texts hold very many classes, as in
# Tweet and Banking77, so give $K$ if you expect such data. In the larger benchmarks the evidence counts for more. The next table
# compares a chosen $K$ with the true $K$ on the benchmarks, with the same seed.

# %% tags=["hide-input"]
auto = runs["auto_k"].set_index("corpus")
given = cotc.query("seed == 0").set_index("corpus")
true_k, chosen_k = (one["choices"].str["n_clusters"] for one in (given, auto))
table = pd.DataFrame({"true K": true_k, "chosen K": chosen_k}).reindex(auto.index)
for score in ("acc", "nmi"):
    table[f"change in {score.upper()}"] = auto[score] - given[score]
worst = table["change in ACC"].idxmin()
say(
    f"Without the true $K$, mean ACC on these {len(table)} corpora changes by **{table['change in ACC'].mean():+.1f}** points and "
    f"NMI by {table['change in NMI'].mean():+.1f} (one seed). ACC is the harsher score, since it counts all but one piece of a "
    f"divided class as wrong. The worst case is `{worst}`, with {chosen_k[worst]} clusters for {true_k[worst]} classes and a loss of "
    f"**{-table.loc[worst, 'change in ACC']:.0f}** points."
)
table.round(1)

# %% [markdown]
# ## Limitations
#
# The paper's authors name three limitations: COTC must be told the number of clusters, its two modules need separately tuned learning
# rates, and the TF-IDF module costs time and memory. The `fast` preset eases the first and the last, and has the same rates for every
# corpus.
#
# This chapter has limitations of its own. The baselines' schedules are short, and many side studies have one seed. The three
# GoogleNews corpora cover the same news stories and are not independent, so intervals over corpora are somewhat too narrow. ACC
# assumes that the collectors' classes are the one right grouping, which [chapter 12](12_guiding_the_clusters.ipynb) does not.
#
# **What was not run.** One fine-tuned run takes hours on a CPU. We therefore did not finish the published run on GoogleNews-T or begin it
# on StackOverflow and the five other corpora. The study `ablation_fine_tuned` defines the paper's Table 2 with fine-tuning, and has no run. Nor do we
# test the claims of its Tables 4, 5, 6 and 9, which [the appendix](14_further_results.ipynb#the-papers-smaller-tables) repeats only
# with our default, frozen, and without the encoder XLNet. The tables leave out the rows and columns that have no run.

# %% tags=["hide-input"]
small = apart[apart["sizes"].str["texts"] < parts.MOST_TEXTS].set_index(["corpus", "seed"])["acc"]
elsewhere = pd.concat([cotc, in_field.query("method == 'cotc'")]).set_index(["corpus", "seed"])["start_acc"]
drift = (small - elsewhere).dropna().abs()
say(
    f"**The machines differ.** {machines_of(runs)} The rows of Table 1 and of the field corpora join several studies, and so come from several kinds of CPU. "
    f"CPUs round differently, which acts like another seed. We made {len(drift)} initial partitions on two machines each, and "
    f"{(drift > 1).sum()} of them differ in ACC by more than a point. The largest gap is {drift.max():.1f}, on `{drift.idxmax()[0]}`, where "
    "they fell on different sides of the threshold."
)

# %% [markdown]
# ## Remaking a cell
#
# One command reruns any entry, row or table of results, and renders this chapter with the new runs in place of the stored ones:
#
# ```bash
# papermill notebooks/06_cotc_benchmarks.ipynb out.ipynb -p retrain true \
#     -p study baselines -p method RSTC -p corpus_name tweet -p seed 0
# ```
#
# Each run is written to `records_dir` as it ends, and one that is already there is skipped, so after an interruption you give the
# same command again. If a record was made with settings that differ from the current defaults, its table opens with a notice that
# it is stale. These are the studies:

# %% tags=["hide-input", "hide-output"]
minutes = {
    name: one.get("cpu_seconds", one.get("seconds", pd.Series())).sum() / 60 for name, one in runs.items()
}
inventory = {name: (len(one), len(OWN_STUDIES[name]), round(minutes[name])) for name, one in runs.items()}
pd.DataFrame(inventory, ["runs stored", "runs defined", "CPU minutes of those stored"]).T

# %% [markdown]
# **The prose against the records.** This cell checks what the chapter says in words. With `retrain`, your own runs may differ,
# and it is skipped.

# %% tags=["hide-cell"]
if not retrain:
    assert abs(over_paper.mean()) < 1.5 and acc.loc[MEAN, "COTC"] > acc.loc[MEAN, "BERTopic"] + 5
    assert all(new_leads[peer].sign == 0 < new_leads[peer].mean < 3 for peer in ("BERTopic", new_best))
    assert "Smoothed" in new_best and (new_acc.max(axis=1) - new_acc["COTC"]).max() < 3
    assert list(new_worth[list(LEFT_OUT)].index[new_worth[list(LEFT_OUT)] < -2]) == ["no_smoothing"]
    assert new_worth["plain"] > -1 and new_placed["EVoC"] > new_auto["COTC, K chosen"]
    assert field_lead.sign == 1 and len(behind) == 8 and -3.5 < behind.mean() < -2.5
    assert abs((older.loc["RSTC"] - older.loc["K-Means"]).mean()) < 1
    assert 0 < mean_acc["COTC"] - mean_acc[OUR_RSTC] < 1.5 and our_start.mean() > 10
    assert free_sizes.min() < -2 and free_sizes.max() > 2
    assert start_lead > 5 * trained["ACC"] > 0
    assert 0 < climb < their_climb / 2 and runner_up == "GMVAE"
    assert stairs["acc"]["Basis"] - their_stairs["acc"]["Basis"] > (their_climb - climb) / 2
    assert {row[1] for row in claims if "RSTC" in row[0] or "SCCL" in row[0]} == {"**inconclusive**"}
    tuned_epochs = tuned.query("corpus == 'tweet'").set_index("label")["choices"].str["epochs"]
    assert 13 * tuned_epochs["RSTC"] < 200 and 7 * tuned_epochs["SCCL"] < 200  # Tweet's batches in an epoch
    full = runs["fine_tuned"].query("corpus == 'tweet' and label == 'full'")[["acc", "start_acc"]].mean()
    assert abs(full["acc"] - full["start_acc"]) < 0.5
    assert 0 < short_by["COTC"] < 2 and (short_by[["RSTC", "SCCL"]] > 10).all()
    assert tweet.loc["COTC", "start_acc"] > quoted(1).loc[["RSTC", "SCCL"], "tweet"].max()
    assert (tweet.loc[["RSTC", "SCCL"], "acc"] - older.loc["K-Means", "tweet"]).abs().max() < 5
    assert (
        early["start_acc"] > quoted(1).loc["COTC", "googlenews_t"] and by_epoch["acc"].is_monotonic_increasing
    )
    assert over_strongest.sign == 0 and strongest == "Smoothed linkage" and 0.2 < climb / their_climb < 0.3
    cost = {
        start: by_start["default"]["start_acc"].mean() - own["start_acc"].mean()
        for start, own in by_start.items()
    }
    regained = {start: pays.loc[start, "no training"].mean / cost[start] for start in list(cost)[1:]}
    assert regained["flipped"] > 0.95 and regained["merged and split"] < 0.5
    assert max(regained["encoder only"], regained["words only"]) < 0.2
    assert [one.sign for one in pays.loc["flipped"]] == [1, 1, 0] and all(
        one.mean < 1 for one in pays["no TF-IDF"]
    )
    assert all(trend.statistic > 0 and trend.pvalue > 0.05 for trend in trends.values())
    sides = (one.set_index(["corpus", "seed"])["choices"][drift.idxmax()]["init"] for one in (apart, given_k))
    assert set(sides) == {"even", "uneven"}
    paying, doubtful = (
        ["no_fusion", "no_smoothing", "no_gap_linkage"],
        ["no_context", "no_ward", "no_consensus"],
    )
    assert all(one.sign == -1 for one in worth.loc[paying, "ΔACC"]) and (without_one[paying] < -2).all(
        axis=None
    )
    assert all(one.sign == 0 and abs(one.mean) < 1 for one in worth.loc[doubtful].stack())
    assert all(one.sign == 0 and one.mean < 0 for one in worth.loc[["ramp", "always_uneven"], "ΔACC"])
    assert lost.loc["stackoverflow", "no_smoothing"] > 3 and moves["ramp_acc"].max() > 3
    assert moves.loc["banking77_test", "ramp_acc"] < 3 < moves.loc["banking77_test", "acc"]

# %% [markdown]
# ## Summary

# %% tags=["hide-input"]
calls = pd.Series([row[1].strip("*") for row in claims]).value_counts()
say(
    f"- On four held-out corpora, COTC's ACC differs from BERTopic's by {new_leads['BERTopic']:.1f} points. Judge a default on corpora that did not shape it.\n"
    f"- With one default and a frozen encoder, COTC's mean ACC differs from its paper's by "
    f"{over_paper.mean():+.1f} points, from BERTopic's by {(acc['COTC'] - acc['BERTopic'])[MEAN]:+.1f}, and from the "
    f"strongest baseline's, {runner_up}, by {mean_acc['COTC'] - mean_acc[runner_up]:+.1f}.\n"
    f"- On the field corpora, on which it was developed, it differs from BERTopic by {field_lead:.1f} points and from "
    f"{strongest} by {over_strongest:.1f}.\n"
    f"- Measure a method against its own starting point and on its paper's encoder: here training adds "
    f"{trained['ACC']:.1f} points, and the newer encoder {owed.mean():.1f}.\n"
    "- Training mends scattered mistakes by learning from neighbours, and the encoder's own neighbours serve about as well as TF-IDF's.\n"
    "- In the initialisation, fusion, smoothing and gap linkage pay, and the accuracy can jump at the threshold between even and uneven sizes.\n"
    f"- The verdicts on {len(claims)} claims are: "
    + ", ".join(f"*{call}* ({count})" for call, count in calls.items())
    + f".\n- Choosing the number of clusters from the texts costs {auto_loss.mean():.1f} points of ACC on the field corpora, "
    f"{-table['change in ACC'].mean():.1f} on the benchmarks and {-table.loc[worst, 'change in ACC']:.0f} on `{worst}`."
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
# The standard error of the difference is $\sqrt{0.5^2 / 5 + 3^2 / 3} \approx 1.7$. Nearly all of it comes from a standard deviation
# that is estimated from three runs. Student's $t$ distribution then has about two degrees of freedom, so a 95% interval is about
# $\pm 4.3 \times 1.7 \approx \pm 7$ points. A method that varies much between seeds needs many of them.
#
# </details>
#
# ## History and further reading
#
# The first remedy for short texts was to add words to them, from Wikipedia, before K-Means or linkage (Banerjee et al., 2007). Then
# came learned representations on word vectors: STC² (Xu et al., 2017), and Self-Train (Hadifar et al., 2019), which borrows the
# self-training of deep embedded clustering (Xie et al., 2016). With pretrained encoders, SCCL (Zhang et al., 2021) added a
# contrastive loss, and RSTC (Zheng et al., 2023) made the self-training targets by optimal transport, because simply sharpening the
# predictions can collapse to one cluster. COTC brings the words back. Most of the benchmarks were assembled by Rakib et al. (2020).
# In practice the commonest tool is BERTopic (Grootendorst, 2022).
