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
# # Shares that can be trusted
#
# *Run time: about a minute on one CPU core.*
#
# What a manager takes from a report is a sentence such as "12% of the comments are about waiting". That percentage is the
# theme's **share**. The model of [chapter 12](12_guiding_the_clusters.ipynb) gives every text its themes, so it is tempting
# to count them. But the model makes mistakes, and a count does not say how far they have moved it.
#
# In this chapter we see why the count is biased, and remove the bias with an **audit**: a small random sample that a person
# labels without seeing the model's guess. We then derive an interval for the corrected share, and measure how often it holds
# the truth. The method asks nothing of the model. A good model makes the interval narrow, and a bad one only makes it wide.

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
corpus_name = "nhs_coded"  # of the live example; the coverage study comes from stored runs
n_labelled = 200  # rows that teach the model
n_audited = 150  # rows that judge it
seed = 0

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
from shorttext_book.chapters.parameters import check_parameters, integer, one_of
from shorttext_book.experiments.coded_corpora import CODED
from shorttext_core.io.benchmarks import EMBEDDED, NAMES

check_parameters(
    globals(), corpus_name=one_of(*CODED, *NAMES), n_labelled=integer(), n_audited=integer(2), seed=integer()
)

# %% tags=["hide-cell"]
import json
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import expit, logit

from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import say
from shorttext_book.chapters.sliders import show_sliders
from shorttext_book.chapters.style import BLUE, GREY, ORANGE, use_style
from shorttext_book.experiments import coverage
from shorttext_core import TextWarning
from shorttext_core.io.downloads import CorpusUnavailableError

use_style()
pd.set_option("display.html.use_mathjax", False)
warnings.simplefilter("ignore", TextWarning)

try:
    file = coverage.load_file(corpus_name, seed)
except CorpusUnavailableError:
    file = coverage.load_file(EMBEDDED, seed)
    say(
        f"> **This run uses the embedded corpus, because `{corpus_name}` could not be reached.** Its messages are "
        "model-written. They show the code at work; the coverage study is read from stored runs, and is not affected."
    )
if n_labelled + n_audited >= len(set(file.texts)):
    raise ValueError(f"n_labelled and n_audited must add up to less than the {len(set(file.texts)):,} texts.")

# %% [markdown]
# ## A file whose true shares we know
#
# To see an estimate's error, we need a file that people have labelled in full. The default is 1,500 patients' comments, to
# each of which the coders of NHS England's pxtextmining project gave all the themes that apply. Their codes play the analyst.
# The model starts from the themes' names, asks about some rows, and learns from their labels. It never sees the other codes.

# %%
from shorttext_core import ThemeModel

model = ThemeModel(file.code_names, multi_label=file.name in CODED, verbose=False, random_state=seed)
model.fit(file.texts)
coverage.answer_questions(model, file, n_labelled)

described = model.describe(file.texts)
responses = np.flatnonzero(described.is_response)  # a blank or "n/a" has no theme, and is not counted
y = file.codes[responses]  # the truth, rows × themes
p = described.probabilities[responses].astype(float)  # in a labelled row, its label
given = described.assigned[responses]
is_labelled = described.is_labelled[responses]
say(f"There are {len(y):,} responses and {y.shape[1]} themes, and {is_labelled.sum()} rows are labelled.")

# %% [markdown]
# Every theme is treated by itself, so the formulas speak of one theme, while the code handles all of them at once, as
# columns. The file has $N$ rows. Let $y_i$ be 1 if row $i$ has the theme and 0 if not, and let $p_i$ be the model's
# probability that it does. The share that we want is
#
# $$\theta = \frac{1}{N} \sum_{i=1}^N y_i.$$
#
# It is a fact about this file. If someone labelled every row, no uncertainty would be left.
#
# ## Why counting is biased
#
# A model errs in two ways. It **misses** a row that has the theme, or it raises a **false alarm** on a row that does not.
# Suppose that it finds a fraction $R$ of the rows with the theme, its **recall**, and wrongly marks a fraction $F$ of the
# others. Counting its predictions then gives $R\,\theta + F\,(1 - \theta)$, or
#
# $$\hat\theta_{\text{count}} = \theta + \underbrace{F\,(1 - \theta)}_{\text{false alarms}}
#   - \underbrace{(1 - R)\,\theta}_{\text{misses}}. \tag{1}$$
#
# The count is right only if the two kinds of mistake happen to cancel. Take a theme with a share of 2%, and a model with
# $R = 0.8$ and $F = 0.03$. That model is right about 97% of the rows, and yet it reports $0.016 + 0.029$, or 4.5%: more than
# twice the truth. A longer file does not help, because $N$ does not appear in equation 1.
#
# A second idea is to add up the probabilities, so that ten rows at 0.3 count as three and not as none:
#
# $$\hat\theta_{\text{sum}} = \frac{1}{N} \sum_{i=1}^N p_i. \tag{2}$$
#
# This is right if the model is **calibrated**, which means that three in ten of such rows really have the theme. But the
# model learnt its probabilities from a few rows that it chose for being hard, and nothing guarantees that they suit the rest.

# %% tags=["hide-input"]
theta, counted, summed = y.mean(axis=0), given.mean(axis=0), p.mean(axis=0)
_, ax = plt.subplots(figsize=(5.5, 3.4))
ax.axhline(1, color=GREY, lw=1)
ax.scatter(100 * theta, counted / theta, color=ORANGE, marker="x", label="Counting predictions")
ax.scatter(100 * theta, summed / theta, color=BLUE, s=18, label="Adding probabilities")
ax.set(xscale="log", xlabel="True share (%)", ylabel="Estimate ÷ true share", ylim=(0, None))
ax.xaxis.set_major_formatter("{x:g}")
ax.xaxis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in "25" else "")
ax.legend()
show_figure(
    f"Two estimates of each theme's share; a right one lies on the line. Counting gives from {(counted / theta).min():.2f} to "
    f"{(counted / theta).max():.2f} times the truth, and adding probabilities from {(summed / theta).min():.2f} to "
    f"{(summed / theta).max():.2f} times. An analyst, who lacks the true shares, cannot tell which themes are off.",
    "Scatter plot of the ratio of estimated to true share against the true share, for two estimates of each theme.",
)

# %% [markdown]
# ## Correcting the model with an audit
#
# Call $r_i = y_i - p_i$ the **residual** of row $i$. A miss has a residual near $+1$, a false alarm one near $-1$, and a
# row that the model gets right one near 0. A labelled row has no residual at all, since its $p_i$ is its label. If $U$ is
# the set of the $M$ unlabelled rows, then
#
# $$\theta = \frac{1}{N} \sum_{i=1}^N p_i + \frac{M}{N} \cdot \frac{1}{M} \sum_{i \in U} r_i. \tag{3}$$
#
# Nothing has been assumed: we have only added and subtracted the $p_i$. We know the first term. The second holds the
# model's mean residual, which we do not know. But a mean is just what a random sample can estimate. So we draw $n$ of the
# unlabelled rows at random, have a person label them, and put their mean residual $\bar r$ in its place:
#
# $$\hat\theta = \frac{1}{N} \sum_{i=1}^N p_i + \frac{M}{N}\, \bar r. \tag{4}$$
#
# Every unlabelled row is equally likely to be drawn, so the expectation of $\bar r$ is the mean residual of $U$, and
# $\hat\theta$ is **unbiased**, whatever the model. This is **prediction-powered inference** (Angelopoulos et al., 2023).

# %%
drawn = model.audit_rows(file.texts, n_audited, random_state=seed)
audit = np.searchsorted(responses, drawn)  # the same rows, as positions among the responses

N, M, n = len(y), (~is_labelled).sum(), len(audit)
r = y[audit] - p[audit]
r_bar = r.mean(axis=0)
corrected = p.mean(axis=0) + M / N * r_bar

# %% tags=["hide-input"]
errors = [
    100 * abs(estimate - theta).mean() for estimate in (counted, summed, y[audit].mean(axis=0), corrected)
]
say(
    "The mean error of a share is {:.2f} points by counting, {:.2f} by adding probabilities, {:.2f} from the audited rows "
    "alone, and {:.2f} after the correction. That is one audit; the study below repeats it.".format(*errors)
)

# %% [markdown]
# The argument has three conditions, and each is a rule for the analyst.
#
# - **The rows are drawn at random.** The rows that the model asked about cannot serve, because they are its hardest.
# - **The audited rows do not teach the model.** If they did, their residuals would be zero, and it would look perfect.
# - **The person does not see the guess.** People tend to accept a plausible suggestion, which hides the mistakes.
#
# ## An interval
#
# Another audit would have drawn other rows, and given another estimate. Only $\bar r$ depends on the draw. If the residuals
# of $U$ have the variance $\sigma^2$, the mean of $n$ rows drawn without replacement has the variance
#
# $$\operatorname{Var}(\bar r) = \frac{\sigma^2}{n} \cdot \frac{M - n}{M - 1}. \tag{5}$$
#
# The second factor is the **finite population correction**. It falls to zero when the audit covers every row.
#
# Equation 5 shows what the model is good for. With no model, all $p_i$ are 0, the residuals are the $y_i$ themselves, and
# $\sigma^2$ is about $\theta (1 - \theta)$, as in any opinion poll. A model that halves $\sigma^2$ is worth as much as an
# audit of twice the size.
#
# The **textbook interval** estimates $\sigma^2$ by the variance $s^2$ of the audit's residuals, and goes 1.96 standard
# errors to each side:
#
# $$\hat\theta \pm 1.96\, \frac{M}{N} \sqrt{\frac{s^2}{n} \cdot \frac{M - n}{M - 1}}. \tag{6}$$
#
# ### When the audit meets no mistake
#
# Equation 6 fails on rare themes. Suppose that the model misses a theme in 1% of the rows. An audit of 150 rows contains
# none of them with probability $0.99^{150}$, or 22%. Then $\bar r$ is too low, and $s^2$ is near zero for the same reason.
# The interval is at its narrowest exactly when it is in the wrong place.
#
# Seeing no mistake does not show that there is none. So we compute each end of the interval as if the audit had also met
# **two imagined mistakes** of the kind that would push the share that way. If their residual is $e$, that end lies at the
# distance
#
# $$w(e) = 1.96\, \frac{M}{N} \sqrt{\frac{n s^2 + 2\,(e - \bar r)^2}{(n + 2)^2} \cdot \frac{M - n}{M - 1}} \tag{7}$$
#
# from the estimate. When the audit holds many real mistakes, two more change little, and we are back at equation 6.
#
# For the upper end we imagine misses. The theme could hide in any row, so we take the worst case, $e = 1 - \min_U p_i$. For
# the lower end we imagine false alarms. The model can overcount only where it puts its probability, so we take a row in
# proportion to its $p_i$, whose expected residual as a false alarm is $e = -\sum_U p_i^2 / \sum_U p_i$.
#
# Why two? In a large file, an audit with no mistake now leaves room for misses in $1.96 \sqrt 2 / n = 2.77 / n$ of the
# rows. A model that misses more than that gets through the audit unnoticed with a probability of at most $\exp(-2.77)$, or
# 6%, which is close to the 5% that we allow. With one imagined mistake it would be 14%.
#
# Last, we use what is certain. The share cannot be less than the rows that were seen to have the theme, nor more than those
# and all the unseen rows together.


# %%
def w(e):
    variance = (n * r.var(axis=0) + 2 * (e - r_bar) ** 2) / (n + 2) ** 2
    return 1.96 * M / N * np.sqrt(variance * (M - n) / (M - 1))


p_U = p[~is_labelled]
miss, false_alarm = 1 - p_U.min(axis=0), -(p_U**2).sum(axis=0) / p_U.sum(axis=0)

least = (y[is_labelled].sum(axis=0) + y[audit].sum(axis=0)) / N
most = least + (M - n) / N
share = corrected.clip(least, most)
low, high = (share - w(false_alarm)).clip(least, most), (share + w(miss)).clip(least, most)

# %% [markdown]
# That is all that `shares` does. It also reports each theme's recall on the audited rows, and its **precision**, the
# fraction of the rows given the theme that really have it. For a rare theme these two rest on a handful of rows, or on none.

# %%
table = model.shares(file.texts, audited={row: file.names_of(row) for row in drawn})
np.testing.assert_allclose(table[["share", "low", "high"]].T, [share, low, high], atol=1e-5)

table.insert(0, "truth", theta)
table = table.rename_axis(None)
table.nlargest(8, "truth").style.format("{:.1%}", na_rep="–").format(
    "{:.0%}", ["precision", "recall"], na_rep="–"
)

# %% [markdown]
# ### Many audits of one file
#
# A 95% interval makes a promise about repetition: of all the audits that we might have drawn, 95% give an interval that
# holds the true share. The fraction that really do is the interval's **coverage**.
#
# The figure repeats the audit on a simulated file of 2,000 rows. Its model sees one noisy number for each row, and its
# *skill* is the distance, in standard deviations, between the rows with the theme and those without. At a skill of 0 it
# knows nothing. It takes the theme to be half as common as it is, so it is biased.


# %% tags=["hide-input"]
def draw_audits(axes, percent, skill, size):
    random = np.random.default_rng(seed)
    truth = (np.arange(2000) < 20 * percent)[:, None]
    belief = expit(logit(percent / 200) + skill * (random.normal(skill * truth) - skill / 2))
    audits = coverage.repeated_audits(belief, np.zeros(2000, dtype=bool), truth, size, 500, seed)
    holds = {name: coverage.covers(one, percent / 100)[:, 0] for name, one in audits.items()}
    widths = {name: 100 * (one.high - one.low).mean() for name, one in audits.items()}
    span = 3.5 * np.sqrt(percent * (100 - percent) / 50)
    for ax, name, title in zip(
        axes, ("textbook", "ours"), ("Textbook (6)", "Imagined mistakes (7)"), strict=True
    ):
        centre, left, right = (100 * values[:40, 0] for values in audits[name])
        colours = [BLUE if held else ORANGE for held in holds[name][:40]]
        ax.hlines(range(40), left, right, colours, lw=1.5)
        ax.scatter(centre, range(40), c=colours, s=5)
        ax.axvline(percent, color="black", lw=1)
        ax.axvline(100 * belief.mean(), color=GREY, lw=1, ls="--")
        ax.set(title=title, xlabel="Share (%)", ylabel="40 audits", yticks=[])
        ax.set_xlim(max(percent - span, -0.5), percent + span)
    return (
        f"The model alone says {belief.mean():.1%}. Of 500 audits, the textbook interval holds the truth in "
        f"{holds['textbook'].mean():.0%} and ours in {holds['ours'].mean():.0%}. Ours is {widths['ours']:.1f} points wide; "
        f"with no model, the audit would give {widths['wilson']:.1f}."
    )


show_sliders(
    draw_audits,
    {"True share (%)": [2, 10, 30], "Skill": [0, 2, 3, 4], "Audited rows": [50, 150, 400]},
    "Each line is one audit's interval, and is orange if it misses the true share, the black line. The dashed line is the "
    "model's own estimate. Lower the skill, and the intervals widen but stay around the truth. Make the theme rare and the "
    "audit small, and the textbook intervals shrink to dots that miss it.",
    [
        "Forty textbook intervals around the true share.",
        "The same audits' intervals with two imagined mistakes.",
    ],
    start=(2, 3, 150),
)

# %% [markdown]
# ## A coverage study
#
# The normal approximation behind 1.96 is no proof, so we measure the coverage on real texts. Three corpora have several
# themes for a text: the patients' comments, questions to a bank (Casanueva et al., 2022) and sentences from restaurant
# reviews (Jiang et al., 2019). We chose the form of equation 7 while looking at these three. The other three are field
# corpora of [chapter 6](06_cotc_benchmarks.ipynb), with one theme for a text, and played no part in that choice.

# %% tags=["hide-input"]
record = json.loads(coverage.STORED.read_text())
themes = pd.concat(pd.DataFrame(run.pop("by_theme")).assign(**run) for run in record["runs"]).reset_index(
    drop=True
)
main = themes[themes["case"] == "model"]

ESTIMATES = {
    "counted_error": "Counting",
    "summed_error": "Adding probabilities",
    "wilson_error": "Audit alone",
    "ours_error": "Corrected",
}
errors = 100 * main.groupby("corpus", sort=False)[list(ESTIMATES)].mean().rename(columns=ESTIMATES)
errors.loc["Mean"] = errors.mean()
say(
    f"We draw {len(main.groupby(['corpus', 'seed']))} files of at most 1,500 rows from the corpora. On each, a model learns from "
    f"{coverage.N_LABELLED} rows that it asks about, and is audited "
    f"{record['n_draws']:,} times with {coverage.N_AUDITED} random rows. The first table gives **the mean error of a "
    f"share**, in percentage points. The corrected share has the smallest in "
    f"{(errors.drop('Mean').idxmin(axis=1) == 'Corrected').sum()} of the {len(errors) - 1} corpora. Where adding probabilities "
    "does as well, the model was well calibrated, and the audit's own noise costs as much as it corrects. Only the audit "
    "can tell us that, though, and only it gives an interval."
)
errors.rename_axis(None).style.format("{:.2f}")

# %% [markdown]
# Next come the intervals. An interval can always cover by being wide, so we also compare its width with that of Wilson's
# interval (Wilson, 1927), the usual one for a poll, computed from the audited rows alone.


# %% tags=["hide-input"]
def summary(rows):
    rare = rows[rows["true_share"] < coverage.RARE]
    return pd.Series(
        {
            ("Textbook covers", "all"): rows["textbook_covers"].mean(),
            ("Textbook covers", "rare"): rare["textbook_covers"].mean(),
            ("Ours covers", "all"): rows["ours_covers"].mean(),
            ("Ours covers", "rare"): rare["ours_covers"].mean(),
            ("Ours covers", "worst"): rows["ours_covers"].min(),
            ("Width", "÷ Wilson's"): rows["ours_width"].mean() / rows["wilson_width"].mean(),
        }
    )


def summaries(rows, by):
    table = rows.groupby(by, sort=False).apply(summary, include_groups=False).rename_axis(None)
    return table.style.format("{:.1%}", na_rep="–").format("{:.2f}", ["Width"])


by_corpus = summaries(main, "corpus")
ours, ratio = by_corpus.data["Ours covers"], by_corpus.data["Width"].squeeze()
plain = by_corpus.data["Textbook covers", "all"]
say(
    f"**The textbook interval covers {plain.min():.0%} to {plain.max():.0%} of the time, and ours {ours['all'].min():.0%} to "
    f"{ours['all'].max():.0%}**, at {ratio.min():.2f} to {ratio.max():.2f} of Wilson's width. *Rare* themes have a share under "
    f"{coverage.RARE:.0%}, and *worst* is the one theme and model with the lowest coverage. Not all of the gain in width is the "
    "model's: Wilson's interval also ignores the labelled rows and the size of the file."
)
by_corpus

# %% tags=["hide-input"]
_, ax = plt.subplots(figsize=(5.5, 3.4))
ax.axhline(95, color=GREY, lw=1)
for name, label, colour, marker in (
    ("textbook", "Textbook", ORANGE, "x"),
    ("ours", "Imagined mistakes", BLUE, "o"),
):
    ax.scatter(
        100 * main["true_share"],
        100 * main[f"{name}_covers"],
        12,
        colour,
        marker=marker,
        lw=0.8,
        alpha=0.7,
        label=label,
    )
ax.set(xscale="log", xlabel="True share (%)", ylabel="Coverage (%)")
ax.xaxis.set_major_formatter("{x:g}")
ax.legend(loc="lower right")
show_figure(
    "The coverage of each theme, for each model of the study. The textbook interval is near the promised 95% only for common "
    "themes. Ours errs on the safe side for rare ones, where it is wider than it need be.",
    "Scatter plot of coverage against true share. The textbook's points fall far below 95% at small shares; ours stay near or above it.",
)

# %% [markdown]
# ### With a bad model
#
# We claimed that the method asks nothing of the model, so let us ruin the model. The *useless* one has its probabilities
# shuffled among the rows. The *blind* one is certain that no row has any theme. The *contrary* one is certain of the
# opposite of every prediction. The table pools the corpora.

# %% tags=["hide-input"]
by_model = summaries(themes[themes["case"].isin(["model", "useless", "blind", "contrary"])], "case")
ruined = by_model.data.drop("model")
say(
    f"Our interval still covers {ruined['Ours covers', 'all'].min():.0%} of the time or more, though a single theme can fall "
    f"to {ruined['Ours covers', 'worst'].min():.0%}. The price is width, up to {ruined['Width'].max().item():.2f} times "
    "Wilson's: a model that is bad enough does harm. The blind model is the same as no model, so its row shows how much of "
    "our gain comes from the labelled rows and the size of the file."
)
by_model

# %% [markdown]
# ### More labels, or a larger audit?
#
# An analyst with time for more rows can spend it in two ways. More labels shrink $\sigma^2$ in equation 5, and a larger
# audit raises $n$.

# %% tags=["hide-input"]
CHOICES = {
    "model": f"{coverage.N_LABELLED} labelled, {coverage.N_AUDITED} audited",
    "more labels": f"{coverage.N_AUDITED} more labelled",
    "larger audit": f"{coverage.N_AUDITED} more audited",
}
spent = (
    100
    * themes.groupby(["case", "corpus"])[["ours_width", "f1"]]
    .mean()
    .groupby("case")
    .mean()
    .loc[list(CHOICES)]
)
width, f1 = spent["ours_width"], spent["f1"]
say(
    f"As the mean of the corpora, the larger audit narrows the intervals by {1 - width['larger audit'] / width['model']:.0%}, and "
    f"the further labels by {1 - width['more labels'] / width['model']:.0%}. But only labels improve the themes of single rows: "
    f"their F1, the harmonic mean of precision and recall, goes from {f1['model']:.0f}% to {f1['more labels']:.0f}%."
)
spent.rename(CHOICES).rename_axis(None).set_axis(["Width (points)", "F1 (%)"], axis=1).style.format("{:.1f}")

# %% [markdown]
# To audit a file of your own, fill in the audit sheet of [chapter 11](11_your_own_texts.ipynb), or open the tab *Audit* of
# `model.review(texts)`.
#
# ## What the interval does not say
#
# - It is about **this file**. If the file is itself a sample of all patients, that adds a sampling error of its own, and
#   those who did not reply may think otherwise.
# - Its truth is **the auditor's labels**. Another person would code some rows differently.
# - It holds for **each theme by itself**. Among twenty 95% intervals, expect one to miss.
#
# ## Summary
#
# - Counting predictions is biased unless misses and false alarms cancel, and a longer file does not cure that.
# - The mean probability plus the mean residual of a random, blind audit is unbiased for any model.
# - The model's part is to make the residuals small, and so the interval narrow.
# - An audit may meet no mistake on a rare theme. Two imagined mistakes keep the interval from collapsing.
#
# ## History and further reading
#
# Survey statisticians know equation 4 as the *difference estimator* (Särndal, Swensson and Wretman, 1992). Angelopoulos et al.
# (2023) brought the idea to machine-learnt predictions, and extended it from means to quantiles and regressions. Agresti and
# Coull (1998) mended the interval of a plain proportion by adding two imagined successes and two failures. Equation 7 is our
# own adaptation of that device to residuals, and is not part of prediction-powered inference as published.
#
# ## Exercises
#
# **1.** Write the counted share in terms of the true share, the recall $R$ and the precision $P$. When is counting right?
#
# <details>
# <summary>Solution</summary>
#
# The rows that have the theme and are given it make up $R\,\theta$ of the file, and also $P\,\hat\theta_{\text{count}}$. So
# $\hat\theta_{\text{count}} = \theta R / P$, which is right when precision equals recall, however low both are.
#
# </details>
#
# **2.** Suppose that the model is calibrated, so that $y_i$ is 1 with probability $p_i$. Show that
# $\sigma^2 = \theta (1 - \theta) - \operatorname{Var}(p)$ in a large file with no labelled rows. Can such a model do harm?
#
# <details>
# <summary>Solution</summary>
#
# The residuals have mean zero and $\sigma^2 = \mathbb E[p (1 - p)] = \theta - \mathbb E[p^2]$. Put
# $\mathbb E[p^2] = \operatorname{Var}(p) + \theta^2$. A variance is never negative, so a calibrated model is never worse
# than none.
#
# </details>
#
# **3.** An analyst corrects the model on every audited row that it got wrong, and then computes the shares from the audited
# rows that are left. What goes wrong?
#
# <details>
# <summary>Solution</summary>
#
# The rows that are left were chosen for having small residuals, so they are no random sample. Both $\bar r$ and $s^2$ are
# near zero, and the interval is a narrow one around the model's own estimate. Teaching the model with an audit is fine,
# but it then takes a new audit to judge it.
#
# </details>
