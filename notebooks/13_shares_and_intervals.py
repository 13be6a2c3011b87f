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
# What a manager takes from a report is a sentence such as "12% of the comments are about waiting". That percentage is
# the theme's **share**. The model of [chapter 12](12_guiding_the_clusters.ipynb) assigns themes to every text, so it
# is tempting to compute a share by counting its predictions. But the model makes mistakes, and the count does not tell
# us how far they have moved it from the truth.
#
# In this chapter we see why the count is biased, and we remove the bias with an **audit**, a small random sample that
# a person labels without seeing the model's guess. We then derive a confidence interval for the corrected share, and
# measure how often it contains the true share. The method does not assume that the model is any good. A good model
# makes the interval narrow, and a bad one only makes it wide. You need to know the mean and the variance of a random
# sample.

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
corpus_name = "nhs_coded"  # for the example; the coverage study is read from its record
n_labelled = 200  # the number of rows that the model learns from
n_audited = 150  # the number of rows in the audit
seed = 0

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
from shorttext_book.chapters.parameters import check_parameters, integer, one_of
from shorttext_book.experiments.coded_corpora import CODED
from shorttext_core.io.benchmarks import EMBEDDED, NAMES

check_parameters(
    globals(),
    corpus_name=one_of(*CODED, *NAMES),
    n_labelled=integer(),
    n_audited=integer(2),
    seed=integer(),
)

# %%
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

# %% [markdown]
# ## A file whose true shares we know
#
# To see an estimate's error, we need a file that people have labelled in full. The default is 1,500 comments by
# patients. In NHS England's pxtextmining project, people read each comment and gave it all the themes that apply. As in
# survey research, we call these true labels the *codes*.

# %%
try:
    file = coverage.load_file(corpus_name, seed)
except CorpusUnavailableError:
    file = coverage.load_file(EMBEDDED, seed)
    say(
        f"> **This run uses the embedded corpus, because `{corpus_name}` could not be "
        "reached.** Its messages are model-written, and only show the code at work. The "
        "coverage study is read from its record, and is not affected."
    )
if n_labelled + n_audited >= (n_texts := len(set(file.texts))):
    raise ValueError(f"n_labelled + n_audited must be less than the {n_texts:,} texts.")

# %% [markdown]
# The codes stand in for an analyst. The model starts from the themes' names and chooses some rows to ask about, and we
# label those rows with their codes. The model never sees the codes of the other rows.

# %%
from shorttext_core import ThemeModel

several = file.name in CODED  # whether a text can have several themes
model = ThemeModel(file.code_names, multi_label=several, verbose=False, random_state=seed)
model.fit(file.texts)
coverage.answer_questions(model, file, n_labelled)

described = model.describe(file.texts)
responses = np.flatnonzero(described.is_response)  # leaves out blanks and "n/a"
y = file.codes[responses]  # the truth, rows × themes
p = described.probabilities[responses].astype(float)  # a labelled row has its label here
given = described.assigned[responses]
is_labelled = described.is_labelled[responses]
say(
    f"The file has {len(y):,} responses and {y.shape[1]} themes. We have labelled "
    f"{is_labelled.sum()} of the responses."
)

# %% [markdown]
# We treat each theme separately. The formulas therefore describe one theme, while the code handles all themes at once,
# with one column for each. Suppose that the file has $N$ responses. Let $y_i$ be 1 if row $i$ has the theme and 0 if
# it does not, and let $p_i$ be the model's probability that it does. The share that we want to know is
#
# $$\theta = \frac{1}{N} \sum_{i=1}^N y_i.$$
#
# This number is a property of the file. If someone labelled every row, we would know it exactly.
#
# ## Why counting is biased
#
# A model makes two kinds of mistake. It can **miss** a row that has the theme (a false negative), or raise a **false
# alarm** on a row that does not (a false positive). Suppose that it finds a fraction $R$ of the rows that have the
# theme, which is called its **recall**, and that it wrongly marks a fraction $F$ of the other rows. Counting its
# predictions then gives $R\,\theta + F\,(1 - \theta)$, which we can write as
#
# $$\hat\theta_{\text{count}} = \theta + \underbrace{F\,(1 - \theta)}_{\text{false alarms}}
#   - \underbrace{(1 - R)\,\theta}_{\text{misses}}. \tag{1}$$
#
# The count is right only if the two kinds of mistake happen to cancel. Take a theme with a share of 2%, and a model
# with $R = 0.8$ and $F = 0.03$. That model is right about 97% of the rows, and yet it reports $0.016 + 0.029$, or
# 4.5%, which is more than twice the true share. A longer file does not help, because $N$ does not appear in equation
# 1.
#
# A second idea is to add up the probabilities, so that ten rows with a probability of 0.3 count as three rows instead
# of none:
#
# $$\hat\theta_{\text{sum}} = \frac{1}{N} \sum_{i=1}^N p_i. \tag{2}$$
#
# This estimate is right if the model is **calibrated**, which means that its probabilities match the true frequencies:
# of ten rows with a probability of 0.3, about three really have the theme. But the model learned its probabilities from
# a few rows that it chose because they were hard, so nothing guarantees that they are calibrated on the other rows. The
# next figure compares both estimates with the true shares of our file.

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
    "Two estimates of each theme's share, divided by the true share. A correct estimate "
    f"lies on the horizontal line. Counting gives between {(counted / theta).min():.2f} and "
    f"{(counted / theta).max():.2f} times the true share, and adding probabilities gives "
    f"between {(summed / theta).min():.2f} and {(summed / theta).max():.2f} times.",
    "Scatter plot of the ratio of estimated to true share against the true share, for two "
    "estimates of each theme.",
)

# %% [markdown]
# An analyst does not know the true shares, and so cannot tell which of these estimates are far off.
#
# ## Correcting the model with an audit
#
# Call $r_i = y_i - p_i$ the **residual** of row $i$. A miss has a residual near $+1$, a false alarm has one near $-1$,
# and a row that the model gets right has one near 0. The residual of a labelled row is exactly 0, because the model
# uses its label as $p_i$. If $U$ is the set of the $M$ unlabelled rows, then
#
# $$\theta = \frac{1}{N} \sum_{i=1}^N p_i + \frac{M}{N} \cdot \frac{1}{M} \sum_{i \in U} r_i. \tag{3}$$
#
# This equation assumes nothing, since we have only added and subtracted the $p_i$. We know its first term. The second
# term contains the mean residual of the unlabelled rows, which we do not know, but which we can estimate from a random
# sample. So we draw $n$ of the unlabelled rows at random and have a person label them. Putting their mean residual
# $\bar r$ in place of the unknown mean gives the **corrected share**:
#
# $$\hat\theta = \frac{1}{N} \sum_{i=1}^N p_i + \frac{M}{N}\, \bar r. \tag{4}$$
#
# Every unlabelled row is equally likely to be drawn, so the expectation of $\bar r$ is the mean residual of $U$. The
# expectation of $\hat\theta$ is therefore $\theta$: the estimate is **unbiased**, however good or bad the model is.
# This method is called **prediction-powered inference** (Angelopoulos et al., 2023).

# %%
drawn = model.audit_rows(file.texts, n_audited, random_state=seed)
audit = np.searchsorted(responses, drawn)  # their positions among the responses

N, M, n = len(y), (~is_labelled).sum(), len(audit)
r = y[audit] - p[audit]
r_bar = r.mean(axis=0)
corrected = p.mean(axis=0) + M / N * r_bar

# %% tags=["hide-input"]
estimates = counted, summed, y[audit].mean(axis=0), corrected
errors = [100 * abs(estimate - theta).mean() for estimate in estimates]
say(
    "Averaged over the themes, the absolute error of a share is {:.2f} percentage points by "
    "counting, {:.2f} by adding probabilities, {:.2f} from the audited rows alone, and "
    "{:.2f} after the correction. These figures come from one audit, and the study below "
    "repeats it many times.".format(*errors)
)

# %% [markdown]
# The argument rests on three conditions, and each of them is a rule for the analyst.
#
# - **The rows must be drawn at random.** The rows that the model asked about cannot serve as an audit, because they
#   are the ones that it finds hardest.
# - **The model must not learn from the audited rows.** If it did, their residuals would be zero, and the model would
#   look perfect.
# - **The auditor must not see the model's guess.** People tend to accept a plausible suggestion, which would hide the
#   model's mistakes.
#
# ## An interval
#
# Another audit would have drawn other rows, and given another estimate. In equation 4, only $\bar r$ depends on the
# draw. If the residuals of $U$ have the variance $\sigma^2$, then the mean of $n$ of them, drawn without replacement,
# has the variance
#
# $$\operatorname{Var}(\bar r) = \frac{\sigma^2}{n} \cdot \frac{M - n}{M - 1}. \tag{5}$$
#
# The second factor is the **finite population correction**. It falls to zero when the audit includes every unlabelled
# row.
#
# Equation 5 shows how the model helps. With no model, all the $p_i$ are 0 and the residuals are the $y_i$ themselves,
# so $\sigma^2$ is about $\theta (1 - \theta)$, as in an opinion poll. A good model has smaller residuals. If it halves
# $\sigma^2$, it is worth about as much as doubling the size of the audit.
#
# The **textbook interval** estimates $\sigma^2$ by the variance $s^2$ of the audit's residuals, and treats $\bar r$ as
# normally distributed. The *standard error* of $\hat\theta$ is its standard deviation over audits, which is $M / N$
# times that of $\bar r$. A 95% interval extends 1.96 standard errors to each side of the estimate:
#
# $$\hat\theta \pm 1.96\, \frac{M}{N} \sqrt{\frac{s^2}{n} \cdot \frac{M - n}{M - 1}}. \tag{6}$$
#
# ### When the audit finds no mistake
#
# Equation 6 fails on rare themes. Suppose that 1% of all rows have a theme that the model misses. An audit of 150 rows
# contains none of those rows with probability $0.99^{150}$, or 22%. In that case $\bar r$ is too low, and for the same
# reason $s^2$ is near zero. So the interval is narrowest exactly when it is in the wrong place.
#
# Finding no mistake in a sample does not show that there is none in the file. We therefore compute each end of the
# interval as if the audit had also found **two imagined mistakes**, of the kind that would move the share towards that
# end. Let $e$ be the residual of each. They add $2\,(e - \bar r)^2$ to the sum of squared deviations, $n s^2$, and
# raise the number of rows to $n + 2$. In equation 6, $s^2 / n$ is the sum of squared deviations divided by the square
# of the number of rows. With the new sum and the new number, the distance from the estimate to that end of the interval
# is
#
# $$w(e) = 1.96\, \frac{M}{N} \sqrt{\frac{n s^2 + 2\,(e - \bar r)^2}{(n + 2)^2} \cdot \frac{M - n}{M - 1}}. \tag{7}$$
#
# When the audit contains many real mistakes, two more change little, and equation 7 gives nearly the same interval as
# equation 6.
#
# It remains to choose $e$. For the upper end we imagine misses. The model could have missed the theme in any row, so we
# take the worst case, which is the unlabelled row with the smallest probability: $e = 1 - \min_U p_i$. For the lower
# end we imagine false alarms. The model can overcount only in rows to which it gives some probability, so we imagine
# picking an unlabelled row with a chance proportional to its $p_i$. As a false alarm, that row has the residual $-p_i$,
# whose expectation is $e = -\sum_U p_i^2 / \sum_U p_i$.
#
# Why do we imagine two mistakes? Suppose that the file is large, so that $M / N$ and the finite population correction
# are both near 1, and that the audit finds no mistake, so that $\bar r$ and $s^2$ are near 0. With $e = 1$, equation 7
# then allows for misses in a fraction of about $1.96 \sqrt 2 / n = 2.77 / n$ of the rows. If the model misses more than
# that, the probability that the audit finds none of its misses is at most $(1 - 2.77 / n)^n \le \exp(-2.77)$, or 6%.
# With one imagined mistake, the probability would be 14%. So in this worst case the interval can still fail a little more
# often than the 5% that it promises, and we measure below how often it really does.
#
# Finally, we clip the estimate and the interval to what is certain. The number of rows with the theme is at least the
# number that a person has labelled with it, and at most that number plus all the rows that nobody has read.


# %%
def w(e):
    variance = (n * r.var(axis=0) + 2 * (e - r_bar) ** 2) / (n + 2) ** 2
    return 1.96 * M / N * np.sqrt(variance * (M - n) / (M - 1))


p_U = p[~is_labelled]
miss, false_alarm = 1 - p_U.min(axis=0), -(p_U**2).sum(axis=0) / p_U.sum(axis=0)

least = (y[is_labelled].sum(axis=0) + y[audit].sum(axis=0)) / N
most = least + (M - n) / N
share = corrected.clip(least, most)
low = (share - w(false_alarm)).clip(least, most)
high = (share + w(miss)).clip(least, most)

# %% [markdown]
# The model's method `shares` does the same computation, as the next cell checks. It also reports each theme's recall
# on the audited rows, and its **precision**, the fraction of the rows assigned to the theme that really have it. For a
# rare theme, these two figures rest on a handful of rows or on none. The table shows the eight most common themes.

# %%
table = model.shares(file.texts, audited={row: file.names_of(row) for row in drawn})
np.testing.assert_allclose(table[["share", "low", "high"]].T, [share, low, high], atol=1e-5)

table.insert(0, "truth", theta)
largest = table.nlargest(8, "truth").rename_axis(None).style.format("{:.1%}", na_rep="–")
largest.format("{:.0%}", ["precision", "recall"], na_rep="–")

# %% [markdown]
# ### Many audits of one file
#
# A 95% interval makes a promise about repetition: of all the audits that we might have drawn, 95% should give an
# interval that contains the true share. The fraction that really do is called the interval's **coverage**.
#
# The next figure repeats the audit on a simulated file of 2,000 rows. The simulated model sees one noisy number for
# each row. Its *skill* is the distance, in standard deviations, between that number's mean in the rows that have the
# theme and its mean in the other rows, so at a skill of 0 the model knows nothing. We also make the model biased: it
# assumes that the theme is half as common as it really is.


# %% tags=["hide-input"]
def draw_audits(axes, percent, skill, size):
    random = np.random.default_rng(seed)
    truth = (np.arange(2000) < 20 * percent)[:, None]
    evidence = skill * (random.normal(skill * truth) - skill / 2)
    belief, none_labelled = expit(logit(percent / 200) + evidence), np.zeros(2000, dtype=bool)
    audits = coverage.repeated_audits(belief, none_labelled, truth, size, 500, seed)
    holds = {name: coverage.covers(one, percent / 100)[:, 0] for name, one in audits.items()}
    widths = {name: 100 * (one.high - one.low).mean() for name, one in audits.items()}
    span = 3.5 * np.sqrt(percent * (100 - percent) / 50)
    titles = {"textbook": "Textbook (eq 6)", "ours": "Imagined mistakes (eq 7)"}
    for ax, (name, title) in zip(axes, titles.items(), strict=True):
        centre, left, right = (100 * values[:40, 0] for values in audits[name])
        colours = [BLUE if held else ORANGE for held in holds[name][:40]]
        ax.hlines(range(40), left, right, colours, lw=1.5)
        ax.scatter(centre, range(40), c=colours, s=5)
        ax.axvline(percent, color="black", lw=1)
        ax.axvline(100 * belief.mean(), color=GREY, lw=1, ls="--")
        ax.set(title=title, xlabel="Share (%)", ylabel="40 audits", yticks=[])
        ax.set_xlim(max(percent - span, -0.5), percent + span)
    return (
        f"The model alone estimates {belief.mean():.1%}. The textbook interval contains the "
        f"true share in {holds['textbook'].mean():.0%} of 500 audits, and ours (equation 7) does in "
        f"{holds['ours'].mean():.0%}. Ours is {widths['ours']:.1f} points wide on average, "
        f"against {widths['wilson']:.1f} for an interval from the audited rows alone."
    )


show_sliders(
    draw_audits,
    {"True share (%)": [2, 10, 30], "Skill": [0, 2, 3, 4], "Audited rows": [50, 150, 400]},
    "Each horizontal line is the interval of one audit, and is orange if it misses the true "
    "share (the black line). The dashed line is the model's own estimate. If you lower the "
    "skill, the intervals widen but stay around the true share. If you make the theme rare "
    "and the audit small, many textbook intervals shrink to dots that miss it.",
    [
        "Forty textbook intervals around the true share.",
        "The same audits' intervals with two imagined mistakes.",
    ],
    start=(2, 3, 150),
)

# %% [markdown]
# ## A coverage study
#
# The factor 1.96 comes from a normal approximation, so the coverage is not guaranteed, and we measure it on real
# texts. In three of our corpora a text can have several themes: the patients' comments, questions to a bank (Casanueva
# et al., 2022) and sentences from restaurant reviews (Jiang et al., 2019). We chose the form of equation 7 while
# looking at these three. The study also uses three corpora from [chapter 6](06_cotc_benchmarks.ipynb), which have one
# theme for each text and played no part in that choice. We read the results below from the study's stored record. To
# compute them again, run `python -m shorttext_book.experiments.coverage`.

# %% tags=["hide-input"]
record = json.loads(coverage.STORED.read_text())
runs = [pd.DataFrame(run.pop("by_theme")).assign(**run) for run in record["runs"]]
themes = pd.concat(runs, ignore_index=True)
main = themes[themes["case"] == "model"]

ESTIMATES = {
    "counted_error": "Counting",
    "summed_error": "Adding probabilities",
    "wilson_error": "Audit alone",
    "ours_error": "Corrected",
}
errors = 100 * main.groupby("corpus", sort=False)[list(ESTIMATES)].mean()
errors = errors.rename(columns=ESTIMATES)
n_best, n_corpora = (errors.idxmin(axis=1) == "Corrected").sum(), len(errors)
errors.loc["Mean"] = errors.mean()
say(
    f"We draw {len(main.groupby(['corpus', 'seed']))} files of at most 1,500 rows from these "
    f"corpora. On each file, a model learns from {coverage.N_LABELLED} rows that it asks "
    f"about, and is then audited {record['n_draws']:,} times with {coverage.N_AUDITED} random "
    "rows. The table gives **the mean absolute error of a share**, in percentage points. The "
    f"corrected share has the smallest error in {n_best} of the {n_corpora} corpora. Where "
    "adding probabilities does as well or better, the model has little bias to correct, and "
    "the audit adds sampling noise of its own. Without an audit, however, we could not know "
    "that the bias is small, and we would have no interval."
)
errors.rename_axis(None).style.format("{:.2f}")

# %% [markdown]
# Next we look at the intervals. Any interval can reach a high coverage by being wide, so we also compare its width
# with that of Wilson's interval (Wilson, 1927). That is the usual interval for an opinion poll, and it uses only the
# audited rows.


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
    f"**Depending on the corpus, the textbook interval has a coverage of {plain.min():.0%} "
    f"to {plain.max():.0%}, and ours of {ours['all'].min():.0%} to {ours['all'].max():.0%}.** "
    f"Ours is {ratio.min():.2f} to {ratio.max():.2f} times as wide as Wilson's. In the table, "
    f"*rare* themes are those with a share under {coverage.RARE:.0%}, and *worst* is the lowest "
    "coverage of any one theme in any one file. The model is not the only reason why ours "
    "is narrower, because Wilson's interval also ignores the labelled rows and the size of the file."
)
by_corpus

# %% tags=["hide-input"]
_, ax = plt.subplots(figsize=(5.5, 3.4))
ax.axhline(95, color=GREY, lw=1)
styles = {"textbook": ("Textbook", ORANGE, "x"), "ours": ("Imagined mistakes", BLUE, "o")}
for name, (label, colour, marker) in styles.items():
    points = 100 * main["true_share"], 100 * main[f"{name}_covers"]
    ax.scatter(*points, 12, colour, marker=marker, lw=0.8, alpha=0.7, label=label)
ax.set(xscale="log", xlabel="True share (%)", ylabel="Coverage (%)")
ax.xaxis.set_major_formatter("{x:g}")
ax.legend(loc="lower right")
show_figure(
    "The coverage of both intervals, with one point for each theme in each file of the study. "
    "The textbook interval is near the promised 95% (the horizontal line) only for common "
    "themes. For rare themes ours mostly covers more often than it promises, so it is wider "
    "than it needs to be.",
    "Scatter plot of coverage against true share. The textbook's points fall far below 95% "
    "at small shares, and ours stay near or above it.",
)

# %% [markdown]
# ### With a bad model
#
# We claimed that the method works with any model, so let us spoil the model in three ways. The table pools all the
# corpora.
#
# - The *useless* model has its probabilities shuffled among the rows.
# - The *blind* model is certain that no row has any theme.
# - The *contrary* model is certain of the opposite of every prediction that the real model makes.

# %% tags=["hide-input"]
cases = ["model", "useless", "blind", "contrary"]
by_model = summaries(themes[themes["case"].isin(cases)], "case")
ruined = by_model.data.drop("model")
say(
    f"Our interval still has a coverage of {ruined['Ours covers', 'all'].min():.0%} or more, "
    f"although for a single theme it can fall to {ruined['Ours covers', 'worst'].min():.0%}. "
    f"The cost is in the width, which reaches {ruined['Width'].max().item():.2f} times that of "
    "Wilson's interval, so a model that is bad enough is worse than none. The blind model is "
    "the same as having no model. Its row therefore shows how much narrower our interval becomes just "
    "by allowing for the labelled rows and the size of the file."
)
by_model

# %% [markdown]
# ### More labels, or a larger audit?
#
# An analyst who has time to read more rows can spend that time in two ways. Giving the model more labels reduces
# $\sigma^2$ in equation 5, and enlarging the audit raises $n$.

# %% tags=["hide-input"]
CHOICES = {
    "model": f"{coverage.N_LABELLED} labelled, {coverage.N_AUDITED} audited",
    "more labels": f"{coverage.N_AUDITED} more labelled",
    "larger audit": f"{coverage.N_AUDITED} more audited",
}
means = themes.groupby(["case", "corpus"])[["ours_width", "f1"]].mean()
spent = 100 * means.groupby("case").mean().loc[list(CHOICES)]
narrower, f1 = 1 - spent["ours_width"] / spent["ours_width"]["model"], spent["f1"]
say(
    "Averaged over the corpora, the larger audit narrows the intervals by "
    f"{narrower['larger audit']:.0%}, and the extra labels narrow them by "
    f"{narrower['more labels']:.0%}. But only the labels improve the model's predictions for "
    "individual rows. Their F1 score, the harmonic mean of precision and recall, goes from "
    f"{f1['model']:.0f}% to {f1['more labels']:.0f}%."
)
spent.columns = ["Width (points)", "F1 (%)"]
spent.rename(CHOICES).rename_axis(None).style.format("{:.1f}")

# %% [markdown]
# To audit a file of your own, fill in the audit sheet of [chapter 11](11_your_own_texts.ipynb#check-the-percentages),
# or open the *Audit* tab of the widget that `model.review(texts)` shows.
#
# ## What the interval does not say
#
# - The interval is about **this file**. If the file is itself a sample of all patients, that adds a sampling error of
#   its own, and the patients who did not respond may have other opinions.
# - It treats **the auditor's labels** as the truth. Another person would label some rows differently.
# - It applies to **each theme separately**. Among twenty 95% intervals, you should expect about one to miss.
#
# ## Summary
#
# - Counting predictions is biased unless the misses and the false alarms cancel, and a longer file does not reduce the
#   bias.
# - The mean probability, corrected by the mean residual of a random audit, is an unbiased estimate for any model.
# - A good model helps by making the residuals small, which makes the interval narrow.
# - For a rare theme, an audit may find no mistake. Two imagined mistakes keep the interval from shrinking to a point.
#
# ## History and further reading
#
# Survey statisticians know equation 4 as the *difference estimator* (Särndal, Swensson and Wretman, 1992).
# Angelopoulos et al. (2023) applied the idea to the predictions of machine learning, and extended it from means to
# quantiles and regressions. Agresti and Coull (1998) improved the interval for an ordinary proportion by adding two
# imagined successes and two imagined failures. Equation 7 is our own adaptation of their idea to residuals, and is not
# part of prediction-powered inference as published.
#
# ## Exercises
#
# **1.** Write the counted share in terms of the true share, the recall $R$ and the precision $P$. When is counting right?
#
# <details>
# <summary>Solution</summary>
#
# The rows that both have the theme and are assigned to it make up a fraction $R\,\theta$ of the file. The same
# fraction is also $P\,\hat\theta_{\text{count}}$. So $\hat\theta_{\text{count}} = \theta R / P$, which is right when
# the precision equals the recall, however low both are.
#
# </details>
#
# **2.** Suppose that the model is calibrated, so that $y_i$ is 1 with probability $p_i$. Show that
# $\sigma^2 = \theta (1 - \theta) - \operatorname{Var}(p)$ in a large file with no labelled rows. Can such a model be
# worse than none?
#
# <details>
# <summary>Solution</summary>
#
# The residuals have a mean of zero, so $\sigma^2 = \mathbb E[p (1 - p)] = \theta - \mathbb E[p^2]$. Substituting
# $\mathbb E[p^2] = \operatorname{Var}(p) + \theta^2$ gives the result. A variance is never negative, so a calibrated
# model is never worse than none.
#
# </details>
#
# **3.** An analyst corrects the model on every audited row that it got wrong, and then computes the shares from the audited
# rows that are left. What goes wrong?
#
# <details>
# <summary>Solution</summary>
#
# The remaining rows were selected for having small residuals, so they are not a random sample. Both $\bar r$ and $s^2$
# are near zero, and the result is a narrow interval around the model's own estimate. It is fine to teach the model
# with the labels of an audit, but you then need a new audit to judge it.
#
# </details>
