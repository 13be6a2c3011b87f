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
# # Guiding the clusters
#
# *Run time: about a minute on one CPU core.*
#
# A set of texts can be grouped in many right ways. Patients' comments fall into groups by ward, by mood and by
# complaint, and nothing in the texts says which of these the team wants. The team has to say so, and a little is enough:
# the names of its themes, or a theme beside a few dozen rows.
#
# Neither paper offers this, so the method of this chapter, **guided COTC**, is our own. We derive how an answer spreads
# to other texts, which texts to ask about, how far a correction should reach, and how a new theme shows in next month's
# file. [Chapter 11](11_your_own_texts.ipynb) runs the same loop from a spreadsheet.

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
corpus_name = "hint3_curekart"  # of the live examples; the measurements come from stored runs
seed = 0

# %% tags=["hide-cell"]
from shorttext_book.chapters.parameters import check_parameters, integer, one_of
from shorttext_core.io.benchmarks import NAMES

check_parameters(globals(), corpus_name=one_of(*NAMES), seed=integer())

# %% tags=["hide-cell"]
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import load_corpus, say
from shorttext_book.chapters.records import Records
from shorttext_book.chapters.style import BLUE, GREY, ORANGE, use_style
from shorttext_core import TextWarning

use_style()
pd.set_option("display.max_colwidth", 90, "display.html.use_mathjax", False)
warnings.simplefilter("ignore", TextWarning)
records = Records()

# %% [markdown]
# ## The loop
#
# The corpus's true classes play the analyst: they answer the rows that the model asks about, and no others. The default
# corpus holds real messages to a shop's chatbot (Arora et al., 2020). It is one on which guidance does well; the
# measurements further down cover eight.

# %%
from shorttext_core import COTC

corpus = load_corpus(corpus_name)
rows = np.random.default_rng(seed).permutation(np.unique(corpus.texts, return_index=True)[1])[:2000]
texts = [corpus.texts[row] for row in rows]
truth = np.array(corpus.label_names)[corpus.labels[rows]]
themes = sorted(set(truth.tolist()))
K, known = len(themes), np.full(len(texts), None)


def accuracy(model):
    """On the rows that were not answered."""
    names = np.array([model.cluster_names_.get(label) for label in model.labels_])
    return (names == truth)[pd.isna(known)].mean()


model = COTC(n_clusters=K, themes=themes, verbose=False, random_state=seed).fit(texts)
progress = {0: accuracy(model)}
for n in (2 * K, K, K):
    asked = model.questions(texts, n)
    known[asked] = truth[asked]
    model.update(texts, known=known)
    progress[pd.notna(known).sum()] = accuracy(model)
pd.DataFrame({"Accuracy": progress}).rename_axis("Answers").round(2).T

# %% [markdown]
# An `n_clusters` equal to the number of names closes the list of themes. A larger one, or `"auto"`, leaves room for themes
# that nobody thought of: COTC first clusters as usual, and the clusters that no name or answer claims stay as themes of
# their own.
#
# ## An answer is a fixed row of the plan
#
# [Chapter 3](03_optimal_transport.ipynb) made pseudo-labels from a plan $Q$, with a row of $K$ probabilities for each
# text. If the analyst says that text $a$ belongs to theme $k$, every other entry of row $a$ gets an infinite cost, and the
# row is $y_a$, the $k$-th unit vector. That holds the answer, but teaches little: a few dozen fixed rows among thousands
# hardly move the networks. As in [chapter 5](05_cotc.ipynb), the initial partition decides the score, so the answers must
# shape that.
#
# ### From the answered texts to the others
#
# Describe text $i$ by a unit vector $z_i$: its embedding beside the TF-IDF of its letter triples, which match across
# typos and inflections, and both again after smoothing over neighbours. Let $f_i$ be its $K$ logits, and assume that like
# texts have like logits. A **Gaussian process** says just that. Each column of $f$ is Gaussian, with a prior mean $m$ and
# the covariance
#
# $$\kappa_{ij} = \exp(z_i^\top z_j - 1).$$
#
# We observe $w\,y_a$ at the answered rows $A$, with noise of variance $\sigma^2$; $w$ says how many logits an answer is
# worth. Conditioning a Gaussian gives the posterior mean
#
# $$f = m + \kappa_{\cdot A}\,(\kappa_{AA} + \sigma^2 I)^{-1}\,(w\,y_A - m_A). \tag{1}$$
#
# Read it from the right: the surprise at each answer, less what the other answers already explain, is handed to every
# text in proportion to its likeness. The system has one equation for each answer, so it is solved at once.

# %%
from shorttext_core.text.encoders import embed
from shorttext_core.themes import guidance
from shorttext_core.themes.guidance import GUIDANCE as G

embeddings = embed(texts, model.encoder_)
likeness = guidance.Likeness(texts, embeddings)
answers = np.array([-1 if name is None else themes.index(name) for name in known])

z, A = likeness.vectors, np.flatnonzero(answers >= 0)
y, m = np.eye(K)[answers[A]], np.zeros((len(texts), K))
kappa = np.exp(z @ z[A].T - 1)
f = m + kappa @ np.linalg.solve(kappa[A] + G.answer_noise * np.eye(len(A)), G.evidence_weight * y - m[A])

np.testing.assert_allclose(f, guidance.evidence(likeness, m, answers), atol=0.02)

# %% [markdown]
# ### Letting the other texts speak
#
# Equation 1 uses the unanswered texts only through the smoothing. They know more: a text tends to share its neighbours'
# theme, to lie near its theme's centre $\mu_k$, and to belong to a large theme rather than a small one. So we do
# **self-training**. With the answered rows fixed, we repeat
#
# $$Q_{ik} \propto \exp\Big(f_{ik} + \beta \operatorname*{mean}_{j \sim i} Q_{jk} + \gamma\, \tilde z_i^\top \mu_k
#   + \delta \log b_k\Big), \tag{2}$$
#
# where $j \sim i$ are the neighbours, $\tilde z_i$ is the smoothed half of $z_i$, and $\mu_k$ and the size $b_k$ are
# estimated from the last $Q$. Bayes' rule would set $\delta = 1$. We take half of that, because a size estimated from the
# plan feeds on itself.

# %%
from scipy.special import softmax
from sklearn.preprocessing import normalize

Q = softmax(f, axis=1)
for _ in range(G.rounds):
    Q[A] = y
    centres = normalize(Q.T @ likeness.smoothed)
    Q = softmax(
        f
        + G.neighbour_weight * (likeness.neighbour_mean @ Q)
        + G.centre_weight * (likeness.smoothed @ centres.T)
        + G.size_weight * np.log(Q.mean(axis=0) + 1e-9),
        axis=1,
    )
Q[A] = y

assert (Q.argmax(axis=1) == guidance.infer_plan(likeness, m, answers).argmax(axis=1)).mean() > 0.995

# %% [markdown]
# ## A name is a prior
#
# A theme's name is a short text too, so the encoder can read it, and its description if there is one. The cosines between
# the texts and the names, scaled to a common spread, become the prior mean $m$. With no answers, equation 1 is $f = m$, and
# equation 2 does the rest. Names differ from texts in style: "Parking" is nearer to "Food" than to "I could not find a
# space". So the names are centred on their own mean, and the texts on theirs.
#
# Co-training then starts from this plan, with the answered rows fixed in every transport. Whether that pays is measured
# below.
#
# ## Which texts to ask about
#
# An answer is worth most where the model is in doubt and many other doubtful texts are near. Let $u_i$ be the square of one
# minus the margin between the two likeliest themes of text $i$, and let $\kappa$ now be narrow. A set of answers $A$ covers
#
# $$F(A) = \sum_i u_i \max_{a \in A} \kappa_{ia} \tag{3}$$
#
# of the doubt. `questions` adds, one at a time, the text $a$ whose gain in $F$, times its own doubt $u_a$, is largest. A
# second text from the same spot gains nothing, so a batch of questions is varied. Before there are answers, every $u_i$
# is 1, and the questions are typical texts from all over the corpus.

# %%
asked = model.questions(texts, 5)
pd.DataFrame(
    {
        "Text": [texts[row] for row in asked],
        "Its theme so far": [model.cluster_names_[label] for label in model.labels_[asked]],
    }
)

# %% [markdown]
# ## What guidance buys
#
# We measure on the eight field corpora of [chapter 6](06_cotc_benchmarks.ipynb), with a closed list of themes. The score is
# the accuracy on the texts that were not answered. It cannot be set beside that chapter's ACC, whose methods are told
# nothing. The weights above were chosen while looking at these same corpora, so expect a little less on yours.
#
# | Method | With answers | With names alone |
# |---|---|---|
# | Plain | Logistic regression on the embedding | The nearest name |
# | Probe | The same on smoothed embeddings and words, then averaged with the neighbours | Each name moves halfway to the texts that it attracts |
# | BERTopic | Its semi-supervised mode, with K-Means | Its zero-shot mode |
# | SetFit | Our implementation: fine-tune the encoder on pairs of answers, then logistic regression | |
# | COTC | The plan of equation 2 | The same |
# | COTC's networks | What co-training makes of that plan | The same |

# %% tags=["hide-input"]
METHODS = ["Plain", "Probe", "BERTopic", "SetFit", "COTC", "COTC's networks"]
runs = {name: records.load(f"guided_{name}") for name in ("examples", "asked", "random", "names")}


def by_corpus(study):
    table = 100 * study.pivot_table("acc", "corpus", "label", sort=False)
    if "networks_acc" in study:
        table["COTC's networks"] = 100 * study.groupby("corpus")["networks_acc"].mean()
    table = table[[method for method in METHODS if method in table]].rename_axis(index=None, columns=None)
    table.loc["Mean"] = table.mean(skipna=False)
    return table


examples, names = by_corpus(runs["examples"]), by_corpus(runs["names"])
both = examples.drop("Mean")[["SetFit", "COTC"]].dropna()
first_draw = runs["examples"].query("label == 'COTC' and seed == 0").set_index("corpus")
say(
    f"**Three random examples of each theme** give COTC {examples.loc['Mean', 'COTC']:.1f}%, against the probe's "
    f"{examples.loc['Mean', 'Probe']:.1f}%, as the mean of three draws. SetFit has the first draw only, on {len(both)} of the "
    f"corpora; there it scores {both['SetFit'].mean():.1f}%, and COTC on that draw "
    f"{100 * first_draw['acc'][both.index].mean():.1f}%."
)
examples.style.format("{:.1f}", na_rep="not run")

# %% tags=["hide-input"]
say(
    f"**Names alone**, on the English corpora, give {names.loc['Mean', 'COTC']:.1f}%, against "
    f"{names.loc['Mean', 'Plain']:.1f}% for the nearest name. The plan draws no random numbers, so one run is enough. "
    f"The range is wide, from {names['COTC'].min():.0f}% to {names['COTC'].max():.0f}%: a name helps only if it says what "
    "its texts are about."
)
names.style.format("{:.1f}", na_rep="not run")

# %% tags=["hide-input"]
added = [table.loc["Mean", "COTC's networks"] - table.loc["Mean", "COTC"] for table in (examples, names)]
say(
    f"**What the networks add** to the training-free plan is {added[0]:+.1f} points with examples and {added[1]:+.1f} with "
    "names. They know only the embeddings of a text, and co-training pulls towards the groups that the texts would form "
    "unguided. So the labels of a guided fit are the plan's. The model remembers them, and a later text follows its nearest "
    "remembered texts. The networks still give `transform`."
)

# %% [markdown]
# **Asking pays more than anything else.** Each run below starts with $2K$ answers and adds rounds of $K/2$.
# There is one run for each corpus.

# %% tags=["hide-input"]
curves = {
    "COTC, its own questions": ("asked", "COTC", BLUE, "-"),
    "Probe, its own questions": ("asked", "Probe", ORANGE, "-"),
    "COTC, random rows": ("random", "COTC", BLUE, "--"),
    "Plain, random rows": ("random", "Plain", GREY, "--"),
}
at_4k = {}
_, ax = plt.subplots()
for title, (study, label, colour, line) in curves.items():
    own = runs[study][runs[study]["label"] == label]
    mean = 100 * np.mean([curve["acc"] for curve in own["curve"]], axis=0)
    ax.plot(
        own["curve"].iloc[0]["answers_per_class"], mean, line, color=colour, marker="o", ms=3, label=title
    )
    at_4k[title] = 100 * own.groupby("corpus", sort=False)["acc"].mean()
ax.set(xlabel="Answers for each theme", ylabel="Accuracy (%)")
ax.legend()
at_4k = pd.DataFrame(at_4k).rename_axis(None)
at_4k.loc["Mean"] = at_4k.mean()
show_figure(
    f"Accuracy against the number of answers, as the mean of the field corpora. At four answers a theme, COTC reaches "
    f"{at_4k.iloc[-1, 0]:.1f}% with its own questions and {at_4k.iloc[-1, 2]:.1f}% with random rows. The table has that point.",
    "Four rising curves of accuracy against two to six answers a theme, for chosen questions and for random rows.",
)
at_4k.style.format("{:.1f}")

# %% [markdown]
# ## Corrections that stay local
#
# An analyst who reads the table and corrects twenty rows has also accepted all the others. Those twenty are the model's
# mistakes, not a sample of the corpus, and learning the themes afresh from them would move hundreds of texts. So `update`
# tells two cases apart:
#
# - **A survey.** There are as many answers as themes, they touch themes that hold half the texts, and a fifth of the new
#   ones confirm the model or name a new theme; in later rounds, one is enough. Equations 1 and 2 run again, with the current plan as a
#   fading prior mean.
# - **Corrections.** A text follows a corrected one only if it is nearer to that text than to the centre of its own theme,
#   and their cosine is above a half.
#
# Either way the networks stay as they are. The model remembers the texts with their new rows of the plan, and a text that it
# has not seen follows the nearest ones that it remembers.

# %% tags=["hide-input"]
corrections = records.load("corrections")
columns = {
    "held": "Share that held",
    "followed": "Others that moved",
    "came_home": "…into their class's cluster",
    "left_home": "…out of it",
    "unrelated": "…with no cosine of 0.4 to a corrected text",
}
largest = corrections[corrections["corpus"] == "nhs_feedback"]["update_seconds"].mean()
say(
    "We fit each field corpus with no guidance, and send twenty texts to the cluster that holds most of their class. These "
    f"are the means of {len(corrections)} runs. On the largest corpus, already embedded, the update takes {largest:.1f} CPU seconds."
)
corrections[list(columns)].mean().rename(columns).round(1).to_frame("Mean")

# %% [markdown]
# ## Next month's file
#
# A classifier must put every text somewhere, so it scatters a new theme over the old ones. To notice one, pool the new file
# with texts that the model remembers. If nothing has changed, new texts make up the same share $\pi$ of every region. For a
# ball that holds $n$ texts, $c$ of them new, the log likelihood ratio against that is
#
# $$c \log \frac{c}{n \pi} + (n - c) \log \frac{n - c}{n (1 - \pi)}. \tag{4}$$
#
# With `discover=True`, `update` scans the balls around every new text. The best of $N$ balls scores about $\log N$ by chance,
# so a ball must clearly beat that, and hold next to no old texts. It is then grown along the direction that sets it apart
# from the old texts. If five old texts lie nearly as far along that direction as the group does, it is an old theme that
# has grown, and is left alone. Here we hide one class from the first half of the corpus:

# %%
hidden = pd.Series(truth).value_counts(normalize=True).sub(0.08).abs().idxmin()
is_first_month = (np.arange(len(texts)) < len(texts) / 2) & (truth != hidden)
first_month, next_month = (np.array(texts)[rows] for rows in (is_first_month, ~is_first_month))

monthly = COTC(verbose=False, random_state=seed).fit(first_month)
monthly.update(next_month, discover=True)

summary = monthly.summary().set_index("cluster")
summary["last month"] = pd.Series(monthly.previous_sizes_)
is_new = ~np.isin(monthly.labels_, list(monthly.previous_sizes_)) & (monthly.labels_ >= 0)
say(
    f"The hidden class is `{hidden}`, and {is_new[truth[~is_first_month] == hidden].mean():.0%} of it is in a new theme."
)
summary[["name", "last month", "size"]].tail(4).style.format(precision=0, na_rep="new", escape="html")

# %% tags=["hide-input"]
months = records.load("new_theme")
columns = {
    "found": "Of the new class, in a new theme",
    "taken_along": "Of the other rows",
    "quiet_month": "Of a month with no new class",
}
say(
    f"In {len(months)} stored runs, a random class makes 8% of the month. Seven tenths of it or more are found in "
    f"{(months['found'] >= 0.7).sum()} runs, and none of it in {(months['found'] == 0).sum()}: a small class whose texts lie "
    f"among the old ones leaves no ball of its own. A month with no new class moves no row in {(months['quiet_month'] == 0).sum()} "
    f"runs, and {months['quiet_month'].max():.1%} of its rows in the worst. With no discovery, `fits_no_theme` marks {months['misfits_new'].mean():.0%} of the new class and "
    f"{months['misfits_usual'].mean():.0%} of the other rows."
)
months.groupby("corpus", sort=False)[list(columns)].mean().rename(columns=columns).rename_axis(
    None
).style.format("{:.0%}")

# %% [markdown]
# ## Broader and finer
#
# There is seldom one right $K$. `hierarchy()` joins the clusters' centres into about $\sqrt K$ broad themes by Ward's
# linkage, and `split_cluster` cuts one cluster and leaves the others alone.

# %%
monthly.split_cluster(0, next_month, into=2)
levels = monthly.hierarchy()
levels["name"] = levels["cluster"].map(monthly.cluster_names_)
levels.sort_values("parent").set_index(["parent", "cluster"])[["name"]].head(12)

# %% [markdown]
# ## Summary
#
# - An answer is a fixed row of the plan, and a name is a prior mean. A Gaussian process hands both to similar texts, and
#   self-training lets the unanswered texts settle the rest.
# - Let the model choose the questions: the same number of answers goes much further.
# - Corrections are not a sample, so they move only their neighbours.
# - A new theme is a region where the new file has many texts and the old one had next to none.
#
# ## History and further reading
#
# Zhu, Ghahramani and Lafferty (2003) spread a few labels over a graph of neighbours, and equation 1 is the
# subject of Rasmussen and Williams's *Gaussian Processes for Machine Learning* (2006). Settles's *Active Learning Literature
# Survey* (2009) covers asking by doubt and by density. Equation 4 is a simpler form of the spatial scan statistic, with which Kulldorff (1997)
# found clusters of disease. SetFit is from Tunstall et al. (2022).
#
# ## Exercises
#
# **1.** With one answer, $m = 0$ and no noise, what does equation 1 give? What does that do to a codebook in which only one
# theme has answers?
#
# <details>
# <summary>Solution</summary>
#
# $f_i = w\,\kappa_{ia}\,y_a$. Even an unrelated text has $\kappa_{ia} \approx e^{-1}$, so the answered theme gains everywhere
# and would overrun the others. The package therefore lets each unanswered theme's most typical text stand in as its answer
# in equation 1, without fixing that row.
#
# </details>
#
# **2.** Show that a text's gain in equation 3 can only fall as $A$ grows. How does that save work?
#
# <details>
# <summary>Solution</summary>
#
# The gain of $a$ is $\sum_i u_i \max(0, \kappa_{ia} - \max_{a' \in A} \kappa_{ia'})$, and the inner maximum only grows. An
# old gain is thus an upper bound. Renew the largest alone; if it is still the largest, it is the best.
#
# </details>
#
# **3.** Two months are equally large, with 3,000 texts in all. About how many texts does a new theme need
# to pass a threshold of $\log 3000 + 2.5$?
#
# <details>
# <summary>Solution</summary>
#
# With $c = n$ and $\pi = 1/2$, equation 4 is $n \log 2$, so $n \ge 10.5 / 0.69$: sixteen texts with no old one among them.
#
# </details>
