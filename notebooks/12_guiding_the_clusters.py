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
# complaint, and nothing in the texts says which of these the team wants. The team has to say so. It can name its
# **themes**, and it can **label** some rows by writing their themes beside them. A comment often has several themes, as
# in "The nurses were kind, but I waited four hours", and a clustering cannot say that at all.
#
# Neither paper offers this, so the model of this chapter, `ThemeModel`, is our own. It is one function from a text to the
# probabilities of its themes, learned from the names, from the labels and, as a first draft, from COTC's clusters. We
# derive that function, choose which rows to label, and measure how often the result is right.
# [Chapter 11](11_your_own_texts.ipynb) runs the same loop from a spreadsheet, and
# [chapter 13](13_shares_and_intervals.ipynb) turns its probabilities into shares with intervals.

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
corpus_name = "hint3_curekart"  # of the live examples; the measurements come from stored runs
seed = 0

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
from shorttext_book.chapters.parameters import check_parameters, integer, one_of
from shorttext_core.io.benchmarks import NAMES

check_parameters(globals(), corpus_name=one_of(*NAMES), seed=integer())

# %% tags=["hide-cell"]
import json
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import load_corpus, say
from shorttext_book.chapters.records import Records
from shorttext_book.chapters.style import BLUE, GREY, ORANGE, use_style
from shorttext_book.experiments import theme_speed
from shorttext_core import TextWarning

use_style()
pd.set_option("display.max_colwidth", 90, "display.html.use_mathjax", False)
warnings.simplefilter("ignore", TextWarning)
records = Records()

# %% [markdown]
# ## The loop
#
# We start from the names of the themes, let the model ask about some rows, label those, and repeat. The corpus's true
# classes play the analyst. We keep a quarter of the texts from the model, and score it on those alone. The default corpus
# holds real messages to a shop's chatbot (Arora et al., 2020), each with one theme.

# %%
from shorttext_core import ThemeModel

corpus = load_corpus(corpus_name)
rows = np.random.default_rng(seed).permutation(np.unique(corpus.texts, return_index=True)[1])[:2000]
everything = np.array([corpus.texts[row] for row in rows], dtype=object)
classes = np.array(corpus.label_names, dtype=object)[corpus.labels[rows]]
is_unseen = np.arange(len(rows)) % 4 == 0
texts, truth = everything[~is_unseen], classes[~is_unseen]
themes = sorted(set(classes))
K, known = len(themes), np.full(len(texts), None)


def accuracy(model):
    found = np.array(model.themes_)[model.predict_proba(everything[is_unseen]).argmax(axis=1)]
    return (found == classes[is_unseen]).mean()


model = ThemeModel(themes).fit(texts)
progress = {0: accuracy(model)}
for n in (2 * K, K, K):
    asked = model.questions(texts, n)
    known[asked] = truth[asked]
    model.update(texts, known=known)
    progress[model.n_labels_] = accuracy(model)
pd.DataFrame({"Accuracy on unseen texts": progress}).rename_axis("Labels").round(2).T

# %% [markdown]
# With `multi_label=True` the loop is the same, and a label is a list of all the themes of its text. The rest of the
# chapter explains what `update` and `questions` do. Here is the whole method first.
#
# > **Algorithm: the theme model**
# >
# > **Input:** a pool of texts, the themes' names, labels $y_a$ for some rows $a \in A$, and perhaps a draft.
# >
# > 1. Describe each text by its embedding, its runs of letters and its neighbours in the pool, and so define how alike
# >    two texts are (equation 1).
# > 2. Give each text a prior score $m(x)$ for each theme, from the theme's name and from the draft.
# > 3. Correct the prior by the labels of similar texts, with a Gaussian process (equation 2).
# > 4. Score each labelled text as if its own label were missing (equation 3).
# > 5. On those scores, fit the link that turns a score into a probability: a logistic function for several themes a text
# >    (equation 4), or a softmax after self-training for one (equation 5).
# >
# > **Output:** a function from any text to its probabilities. A labelled text keeps its label.
#
# The **pool** is a random sample of at most 4,000 texts, together with the labelled ones. Every step costs time and
# memory in proportion to the pool, however large the corpus is.
#
# ## From labels to scores
#
# ### How alike two texts are
#
# Let $b(x)$ be the embedding of a text, centred and scaled to unit length. Two more descriptions make up for what the
# encoder misses. The vector $t(x)$ has a 1 for each run of three to five letters in the text, which matches names, codes
# and misspellings that the encoder has never met. The vector $s(x)$ is the text's embedding and spelling averaged with
# those of its nearest neighbours in the pool, as in the initialisation of [chapter 5](05_cotc.ipynb). Our measure of
# likeness, the **kernel**, adds three terms:
#
# $$\kappa(x, x') = \underbrace{e^{\bar c - 1}}_{\text{same subject}}
#   + \underbrace{\lambda\, t^\top t'}_{\text{same words}}
#   + \underbrace{\nu\, c\,(1 + c) / 2}_{\text{paraphrase}}. \tag{1}$$
#
# Here $c = b^\top b'$ is the cosine of the embeddings, and $\bar c$ is a weighted mean of $c$ and $s^\top s'$. The third
# term matters little until there is a draft, and we return to it then.
#
# A text of the pool is never its own neighbour. It is therefore described exactly as a new text would be, which will
# matter when we compare two months.
#
# ### A name is a prior
#
# A theme's name is a short text too, so the encoder can read it, with its description if it has one. The prior score
# $m_k(x)$ rises with the cosine between the text and the name of theme $k$, and with the runs of letters that they share.
# Names differ from texts in style: "Parking" is nearer to "Food" than to "I could not find a space". So we centre the names
# on their own mean, and the texts on theirs.
#
# ### The Gaussian process
#
# For each theme we want a score $f(x)$ that is near 1 where the theme applies and near 0 elsewhere. We assume that similar
# texts have similar scores, and a **Gaussian process** says just that: the scores of any set of texts are jointly Gaussian,
# with the mean $m$ and the covariance $\kappa$. The labels $y_A$ are observations of $f$ with a little noise, of variance
# $\sigma^2$. Conditioning a Gaussian on them gives the posterior mean
#
# $$f(x) = m(x) + \kappa(x, A)\,\alpha, \qquad \alpha = C^{-1} (y_A - m(A)), \qquad C = \kappa(A, A) + \sigma^2 I. \tag{2}$$
#
# In words, $y_A - m(A)$ is how much each label surprises the prior. The weights $\alpha$ are what is left of each surprise
# once the other labels have explained what they can, and each text receives them in proportion to its likeness. All themes
# share the matrix $C$, so one solve serves them all.
#
# The same matrix tells us how well the model does on texts that it has not seen. If we left out the label of row $a$ and
# solved again, its score would be
#
# $$f_{-a}(x_a) = y_a - \alpha_a \,/\, (C^{-1})_{aa}. \tag{3}$$
#
# The cell below computes equations 2 and 3 with no names, so that $m = 0$, and checks both.

# %%
from shorttext_core.text.encoders import embed
from shorttext_core.themes.likeness import Likeness
from shorttext_core.themes.sample import Sample, keys_of
from shorttext_core.themes.settings import Settings

pool = Sample(list(texts), keys_of(texts), embed(texts, model.encoder_), np.ones(len(texts), int))
likeness, A = Likeness(pool, Settings()), np.flatnonzero(pd.notna(known))
kappa = likeness.kernel(likeness.features, likeness.features.of(A)).astype(float)
y = (known[A, None] == np.array(themes)).astype(float)

C = kappa[A] + Settings().label_noise * np.eye(len(A))
alpha = np.linalg.solve(C, y)
f = kappa @ alpha
left_out = y - alpha / np.diag(np.linalg.inv(C))[:, None]

solved_again = C[0, 1:] @ np.linalg.solve(C[1:, 1:], y[1:])
np.testing.assert_allclose(left_out[0], solved_again, atol=1e-8)
np.testing.assert_allclose(f[A], y, atol=0.2)

# %% [markdown]
# ## From scores to probabilities
#
# A score is not yet a probability. The model is **calibrated** if, of all the statements that it makes with probability
# 0.8, about 80% are true. We cannot calibrate on the labelled texts' own scores, because $f$ fits them almost perfectly.
# The left-out scores of equation 3 are honest, so we fit the link to those.
#
# **With several themes for a text,** each theme is a question of its own, and
#
# $$p_k(x) = \frac{1}{1 + e^{-\beta\,(f_k(x) - \tau)}}. \tag{4}$$
#
# All themes share the slope $\beta$ and the midpoint $\tau$, since a rare theme has too few labels to fit its own. The prior
# score also includes the share of the labels that have the theme. Until there are labels, we know nothing of those shares, so we
# give the names twice their weight and shift the scores until a text has about two themes. This guess fades over the first labels.
#
# A text is given every theme with $p_k > 0.35$. That is
# below a half because the F1 score punishes a missed theme as well as a wrong one, and the best threshold is half
# of the best F1 that can be reached (Lipton et al., 2014), which is about 0.7 here.
#
# **With one theme for a text,** the themes compete, and the unlabelled texts have something to add. A text tends to share
# its neighbours' theme, to lie near its theme's centre $\mu_k$, and to belong to a large theme rather than a small one. So
#
# $$p_k(x) \propto \exp \beta \Big(f_k(x) + w_1 \operatorname*{mean}_{j \sim x} Q_{jk}
#   + w_2\, s(x)^\top \mu_k + w_3 \log \pi_k\Big), \tag{5}$$
#
# where $j \sim x$ are the neighbours of $x$, and $Q$ holds the probabilities of the pool, from which the centres $\mu_k$ and
# the sizes $\pi_k$ are estimated. $Q$ depends on equation 5 itself, so we apply the equation to the pool ten times, with
# the labelled rows fixed. This is **self-training**. It widens the gaps between the themes' scores without any new
# evidence, so we divide $\beta$ by the factor by which it widened them.

# %%
from scipy.special import softmax
from sklearn.preprocessing import normalize

w, s, pull = Settings(), likeness.features.smoothed, 0
for _ in range(w.rounds):
    Q = softmax(w.sharpness * (f + pull), axis=1)
    Q[A] = y
    pull = (
        w.neighbour_weight * (likeness.features.neighbours @ Q)
        + w.centre_weight * (s @ normalize(Q.T @ s).T)
        + w.size_weight * np.log(Q.mean(axis=0) + 1e-9)
    )

by_hand = np.array(themes)[(f + pull).argmax(axis=1)]
packaged = ThemeModel(clean=False).fit(texts, known=known)
assert (by_hand == np.array(packaged.themes_)[packaged.predict(texts).argmax(axis=1)]).mean() > 0.95

# %% [markdown]
# ## Clusters as a first draft
#
# Often nobody knows the themes yet, and `ThemeModel.from_clusters` starts from a fitted COTC. Its clusters become themes,
# and its probabilities join the prior mean. The analyst may then do two quite different things. She may correct a few
# mistakes, and expect the other rows to stay where they are. Or she may label rows with names of her own, and expect her
# themes to replace the clusters. The model is not told which, and it does not choose between two modes. Each cluster $c$ has
# a weight that falls gradually as labels arrive:
#
# $$h_c = \frac{1}{\big(1 + n_c \min(n_c, \bar n)^2\big)^2}. \tag{6}$$
#
# Here $n_c$ counts the labels in the cluster, and $\bar n$ is the mean number of labels for a theme. The weight therefore falls
# quickly only when the analyst labels the corpus broadly. A label that names a theme of her own counts as one, and a label that confirms
# the draft counts as a half. A correction, which moves a text from one cluster to another, is not counted. That text was picked because
# it was wrong, so it says little about the rest of its cluster.
#
# The weight acts in three places. It scales the cluster's part in the prior. The first two terms of the kernel are scaled by
# $\sqrt{1 - h}$ for each of the two texts, so in a cluster with $h = 1$ only the third term is left. That term then
# compares what sets each text apart from its cluster's mean, so a correction reaches its paraphrases and little else. Lastly,
# a text's probabilities are a mixture of the corrected draft, with weight $h$, and of equation 4 or 5.
#
# A cluster with no label in it has $h = 1$, and keeps its rows. A theme that has a name but no label is protected in a
# similar way: the Gaussian process observes that the mean score of the texts that best fit its name is 1. If labels do take
# most of a theme's rows, `update` warns.

# %% tags=["hide-input"]
corrections = records.load("corrections")
moved = corrections[["followed", *(f"followed_{n}" for n in range(1, 9))]].mean()
mean = corrections[["held", "came_home", "left_home", "unrelated"]].mean()
say(
    f"To test this, we cluster each of {len(corrections)} field corpora of [chapter 6](06_cotc_benchmarks.ipynb), and send twenty "
    f"misplaced texts to the cluster that holds most of their class. The model keeps {mean['held']:.0%} of these corrections. On average "
    f"{moved.iloc[0]:.1f} other rows move too, of which {mean['came_home']:.1f} go into their class's cluster and {mean['left_home']:.1f} leave it. "
    f"Only {mean['unrelated']:.1f} of them are unlike every corrected text (with a cosine below 0.4). The table shows what happens when we "
    "also confirm some texts that were already right: the number of rows that move grows gradually, without a jump."
)
pd.DataFrame({"Other rows that move": moved.to_numpy()}).rename_axis("Confirmations").T.style.format("{:.0f}")

# %% [markdown]
# `COTC(themes=...)` and `COTC.update` call this same model. If `n_clusters` equals the number of names, there is no draft. A
# larger number, or `"auto"`, leaves room for themes that nobody thought of: the clusters that no name or label claims stay as
# themes of their own.
#
# ## Which rows to label
#
# Letting the model choose the rows is called **active learning**. A label is worth most where the model is in doubt and many
# other doubtful texts are near. Let $u_i$, between 0 and 1, be the doubt about text $i$. It is large if the two likeliest themes
# are close or, with several themes, if many probabilities are far from both 0 and 1. It is 1 for the texts of a theme that has
# no label yet. With a narrow kernel $\kappa^*$, a set of labels $A$ covers this much of the doubt:
#
# $$F(A) = \sum_i u_i \max_{a \in A} \kappa^*(x_i, x_a). \tag{7}$$
#
# `questions` adds, one at a time, the text whose gain in $F$, times its own doubt, is largest. A second text from the same spot
# gains nothing, so a batch of questions is varied. The first questions go to the themes with no label, one to each.

# %%
asked = model.questions(texts, 5)
guesses = model.predict_proba(texts[asked])
pd.DataFrame(
    {
        "Text": texts[asked],
        "Likeliest theme": np.array(model.themes_)[guesses.argmax(axis=1)],
        "Probability": guesses.max(axis=1).round(2),
    }
)

# %% [markdown]
# ## How often it is right
#
# These scores cannot be set beside the ACC of chapter 6, whose methods are told nothing. We chose the model's weights while
# looking at these same corpora, so expect a little less on yours.
#
# ### Several themes for a text
#
# In three corpora, people gave each text all the codes that apply: NHS patient feedback, requests to a bank (Casanueva et al.,
# 2022) and restaurant reviews (Jiang et al., 2019). The model gets the codes' names and 1,500 texts, and is scored on 500 others
# that it could not ask about. The score is the **micro-F1**: twice the number of codes rightly given, over the number given plus
# the number that people gave.
#
# *Plain* is a logistic regression on the embedding for each theme, with balanced classes. *SetFit* (Tunstall et al., 2022) first
# fine-tunes the encoder on pairs of labelled texts. It is our implementation, and has 5 pairs of each kind for a label where its
# paper has 20, to keep it within minutes on a CPU.

# %% tags=["hide-input"]
coded = records.load("coded")
lines = {
    "ThemeModel, its own questions": (BLUE, "-"),
    "ThemeModel, random rows": (BLUE, "--"),
    "SetFit, random rows": (ORANGE, ""),
    "Plain, random rows": (GREY, "--"),
}
_, ax = plt.subplots()
for label, (colour, line) in lines.items():
    curves = coded.loc[coded["label"] == label, "curve"]
    f1 = 100 * np.mean([curve["f1"] for curve in curves], axis=0)
    ax.plot(curves.iloc[0]["n_labels"], f1, color=colour, ls=line, marker="o", ms=4, label=label)
ax.set(xlabel="Labelled rows", ylabel="Micro-F1 (%)")
ax.legend()
own = coded[coded["label"] == "ThemeModel, its own questions"]
show_figure(
    f"Micro-F1 on unseen texts, as the mean of the three coded corpora and of {own['seed'].nunique()} draws of their texts "
    f"(SetFit has the first draw only). With its own questions, the model reaches {100 * own['f1_200'].mean():.1f}% at 200 "
    f"labels and {100 * own['f1_400'].mean():.1f}% at 400. The table has each corpus at 200 labels.",
    "Rising curves of micro-F1 against the number of labelled rows, for the theme model and two baselines.",
)
at_200 = 100 * coded.pivot_table("f1_200", "label", "corpus", sort=False).loc[list(lines)]
at_200.assign(Mean=at_200.mean(axis=1)).rename_axis(index=None, columns=None).style.format("{:.1f}")

# %% [markdown]
# The patient feedback is much harder than the other two, and it is the corpus most like a real survey. Its codes overlap, and
# many are rare. Do not expect the mean on such a file. Our short run of SetFit does no better than the plain regression on average, and
# its full schedule, which we did not run here, may do better.
#
# ### One theme for a text
#
# Here we use the eight field corpora with a closed list of themes, and call the model through `COTC`. *Probe* is a strong simple
# baseline: logistic regression on smoothed embeddings and words, averaged with the neighbours. With names alone, *Plain* takes the
# nearest name, and *Probe* moves each name halfway to the texts that it attracts. BERTopic runs in its semi-supervised and
# zero-shot modes.

# %% tags=["hide-input"]
studies = {
    "guided_names": "Names alone (six English corpora)",
    "guided_examples": "Three random examples a theme",
    "guided_random": "Four random labels a theme, unseen texts",
    "guided_asked_unseen": "Four asked labels a theme, unseen texts",
    "guided_asked": "The same, scored on the rows left unasked",
}
runs = {study: records.load(study).replace({"label": {"COTC": "ThemeModel"}}) for study in studies}
means = pd.DataFrame(
    {title: 100 * runs[study].groupby("label")["acc"].mean() for study, title in studies.items()}
).T
first_draw = runs["guided_examples"].query("seed == 0").pivot_table("acc", "corpus", "label")
first_draw = 100 * first_draw.dropna().mean()
by_corpus = 100 * runs["guided_asked_unseen"].pivot_table("acc", "corpus", "label")
lead = by_corpus["ThemeModel"] - by_corpus["Probe"]
say(
    "The table gives the mean accuracy in percent; a dash marks a method that is not part of that protocol. The examples are "
    f"drawn three times. SetFit was run on the first draw of the six English corpora, where it scores {first_draw['SetFit']:.1f} and the theme model "
    f"{first_draw['ThemeModel']:.1f}. With asked labels and unseen texts, the theme model minus the probe is {lead.mean():+.1f} points, "
    f"with a standard error of {lead.sem():.1f} over the corpora. So with one theme for a text, a simple probe does about as well."
)
means[["Plain", "Probe", "BERTopic", "ThemeModel"]].rename_axis(columns=None).style.format(
    "{:.1f}", na_rep="–"
)

# %% [markdown]
# The last two rows show why the texts that are scored must be ones that could not be asked about. A model that asks about the
# hard rows removes them from the test.
#
# ### Whether the probabilities can be believed

# %% tags=["hide-input"]
panels = {
    "Several themes, 200 asked labels": (own, BLUE),
    "One theme, four asked labels a theme": (runs["guided_asked_unseen"], ORANGE),
    "One theme, three random examples": (runs["guided_examples"], GREY),
}
_, ax = plt.subplots(figsize=(5.5, 4.5))
ax.plot([0, 1], [0, 1], color="0.6", lw=0.8)
surest = []
for label, (study, colour) in panels.items():
    bins = sum(pd.DataFrame(one) for one in study["calibration"].dropna()).query("n >= 30")
    ax.plot(
        bins["expected"] / bins["n"], bins["true"] / bins["n"], color=colour, marker="o", ms=4, label=label
    )
    surest.append(f"{bins['true'].iloc[-1] / bins['n'].iloc[-1]:.0%}")
ax.set(xlabel="The model's probability", ylabel="Share that is true")
ax.legend(loc="upper left", fontsize="small")
show_figure(
    "Calibration on texts that were not labelled, pooled over the corpora. A point below the diagonal is overconfident. Of the "
    f"assignments with a probability above 0.9, {surest[0]}, {surest[1]} and {surest[2]} are right, in the order of the legend.",
    "Three curves of the share of true statements against the model's probability, near a diagonal line.",
)

# %% [markdown]
# Calibration holds on average, not for each corpus or theme. The probabilities of a rare theme tend to add up to more than its
# share, and those of a draft that no label has touched are not calibrated at all. For a share that you will act on, use the audit
# of [chapter 13](13_shares_and_intervals.ipynb).
#
# A model with one theme for a text must put every text somewhere, even one that lies outside the codebook. It can only learn
# otherwise from rows that are labelled `[]`, for no theme. Here we drop a quarter of the themes from the codebook:

# %%
outside = themes[::4]
with_none = [[] if name in outside else name for name in known]
partial = ThemeModel([name for name in themes if name not in outside]).fit(texts, known=with_none)
is_flagged, is_outside = partial.fits_no_theme(everything[is_unseen]), np.isin(classes[is_unseen], outside)
say(
    f"`fits_no_theme` marks {is_flagged[is_outside].mean():.0%} of the unseen texts that lie outside the codebook, and "
    f"{is_flagged[~is_outside].mean():.0%} of the others."
)

# %% [markdown]
# ## Next month's file
#
# ### Has a share changed?
#
# A change in a share means something only if both months were sorted by the same rule. Two things can break that. Labels given in
# the second month change the function, so the model keeps a sample of the first month's texts, and sorts them again. And COTC's
# network knows the texts of its fit by heart, so it sorts new texts a little differently, and small clusters seem to shrink. To
# measure this bias, the model fits a Gaussian process to imitate the network. By equation 3, the imitation can judge each old text as if
# it had never seen it, so the change that it reports is fair. The earlier month's shares are corrected to show that change.

# %% tags=["hide-input"]
halves = records.load("halves")
columns = {
    "counts_differ": "Plain counts show a change",
    "shows_change": "The report shows a change",
    "finds_real": "It finds a planted change",
}
say(
    "We cut each field corpus into two random halves, fit on one, and update on the other. Any change is then a false alarm. For the "
    "last column we remove half of the largest class from the second half, so that there is a change to find. The guided runs have "
    "four asked labels a class. The table counts runs."
)
counts = halves.groupby("label", sort=False)[list(columns)].sum().rename(columns=columns)
counts.assign(Runs=halves["label"].value_counts()).rename_axis(None)

# %% [markdown]
# The false alarms are gone, but caution has a price. With only some hundreds of texts in each half, the report also misses many of the
# planted changes. A report that shows no change does not prove that there was none.
#
# ### Is there a new theme?
#
# A classifier scatters a new theme over the old ones. To notice one, we pool the new file with texts that the model has seen. If
# nothing has changed, new texts make up the same share $\rho$ of every region. For a ball that holds $n$ texts, $c$ of them new,
# the log likelihood ratio against that is
#
# $$c \log \frac{c}{n \rho} + (n - c) \log \frac{n - c}{n (1 - \rho)}. \tag{8}$$
#
# With `discover=True`, `update` scans the balls around every new text. The best of $N$ balls scores about $\log N$ by chance, so a
# ball must clearly beat that, and hold next to no old texts. It is then grown along the direction that sets it apart from the old
# texts. If five old texts lie nearly as far along that direction as the group does, it is an old theme that has grown, and is left
# alone. Otherwise a logistic regression learns to recognise the group, and it joins the draft. Here we hide one class from the first
# half of the corpus:

# %%
from shorttext_core import COTC

hidden = pd.Series(classes).value_counts(normalize=True).sub(0.08).abs().idxmin()
is_first_month = (np.arange(len(classes)) < len(classes) / 2) & (classes != hidden)
first_month, next_month = everything[is_first_month], everything[~is_first_month]

monthly = ThemeModel.from_clusters(COTC(verbose=False, random_state=seed).fit(first_month), first_month)
month = monthly.update(next_month, discover=True).describe(next_month)

is_new = month.assigned[:, ~month.themes.index.isin(month.previous_sizes)].any(axis=1)
found = is_new[classes[~is_first_month] == hidden].mean()
say(f"The hidden class is `{hidden}`, and {found:.0%} of it is in a new theme.")
sizes = month.themes.assign(before=pd.Series(month.previous_sizes))[["name", "before", "size"]]
sizes.tail(4).style.format(precision=0, na_rep="new", escape="html")

# %% tags=["hide-input"]
months = records.load("new_theme")
say(
    f"In {len(months)} stored runs, a random class makes 8% of the month. At least 70% of that class is found in "
    f"{(months['found'] >= 0.7).sum()} runs, and none of it in {(months['found'] == 0).sum()}, because a small class whose texts lie "
    f"among the old ones leaves no ball of its own. On average {months['taken_along'].mean():.1%} of the other rows are taken along. "
    f"A month with no new class moves no row in {(months['quiet_month'] == 0).sum()} runs, and "
    f"{months['quiet_month'].max():.1%} of its rows in the worst."
)

# %% [markdown]
# ## Editing the themes
#
# There is seldom one right number of themes. `merge_themes`, `split_theme`, `drop_theme` and `rename_themes` change the themes that
# they name and no other. `add_theme` adds a name to the prior. The model also joins the themes' centres into about $\sqrt K$ broad
# themes by Ward's linkage, unless `edit_theme` has given them one.

# %%
monthly.split_theme(0, next_month, into=2)
monthly.describe(next_month).themes.sort_values("parent")[["parent", "name", "size"]].head(10)

# %% tags=["hide-input"]
speed = (
    pd.DataFrame(json.loads(theme_speed.STORED.read_text())["runs"]).groupby(["n_texts", "n_labels"]).max()
)
costs = [
    f"{run.cpu_seconds:.1f} seconds and {run.peak_bytes / 1e9:.1f} GB for {n_texts:,} texts and {n_labels:,} labels"
    for (n_texts, n_labels), run in speed.iterrows()
]
say(
    f"On one CPU core and with the texts already embedded, an `update` with new labels takes {', and '.join(costs)}."
)

# %% [markdown]
# ## Summary
#
# - A name is a prior, and a Gaussian process hands each label's surprise to similar texts.
# - Scores that did not see their own labels come free with the solve, and they calibrate the probabilities.
# - Clusters are a draft that wears away where labels arrive. A correction moves only its paraphrases.
# - Let the model choose the questions, and score it on texts that it could not ask about.
# - Compare two months by one rule. A new theme is a region where the new file has many texts and the old one had next to none.
#
# ## History and further reading
#
# Equations 2 and 3 are derived in Rasmussen and Williams's *Gaussian Processes for Machine Learning* (2006). Fitting a logistic link
# to held-out scores is due to Platt (1999). Zhu, Ghahramani and Lafferty (2003) spread a few labels over a graph of neighbours.
# Settles's *Active Learning Literature Survey* (2009) covers asking by doubt and by density. Equation 8 is a simpler form of the
# spatial scan statistic, with which Kulldorff (1997) found clusters of disease.
#
# ## Exercises
#
# **1.** With one label, $m = 0$ and no noise, what does equation 2 give? What would that do to a codebook in which only one theme
# has labels?
#
# <details>
# <summary>Solution</summary>
#
# It gives $f(x) = y_a\,\kappa(x, x_a) / \kappa(x_a, x_a)$. Even an unrelated text has $\kappa \approx e^{-1}$, so the labelled theme
# gains everywhere and would overrun the others. This is why the model also observes the best texts of each theme that has no label.
#
# </details>
#
# **2.** Derive equation 3. Write the inverse of $C$ in blocks, with row $a$ apart from the others.
#
# <details>
# <summary>Solution</summary>
#
# Let $r = y - m$, let $B$ be $C$ without row and column $a$, and let $c$ be the rest of column $a$. Row $a$ of $C^{-1}$ is
# $(C^{-1})_{aa}\,(1, -c^\top B^{-1})$. So $\alpha_a = (C^{-1})_{aa}\,(r_a - c^\top B^{-1} r_{-a})$, and the bracket is
# $y_a - f_{-a}(x_a)$.
#
# </details>
#
# **3.** Show that a text's gain in equation 7 can only fall as $A$ grows. How does that save work?
#
# <details>
# <summary>Solution</summary>
#
# The gain of $a$ is $\sum_i u_i \max(0, \kappa^*_{ia} - \max_{a' \in A} \kappa^*_{ia'})$, and the inner maximum only grows. An old
# gain is thus an upper bound. We renew only the largest one, and if it is still the largest, it is the best.
#
# </details>
#
# **4.** Two months are equally large, with 3,000 texts in all. About how many texts does a new theme need to pass a threshold of
# $\log 3000 + 2.5$?
#
# <details>
# <summary>Solution</summary>
#
# With $c = n$ and $\rho = 1/2$, equation 8 is $n \log 2$, so $n \ge 10.5 / 0.69$. It needs sixteen texts with no old one among them.
#
# </details>
