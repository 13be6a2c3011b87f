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
# A set of texts can be grouped in many valid ways. Patients' comments fall into groups by ward, by mood and by
# complaint, and nothing in the texts says which grouping a team wants. An analyst on the team has to say so. She can
# name the **themes**, whose list is called the **codebook**, and she can **label** some rows by writing their themes
# beside them. A comment also often has several themes, as in "The nurses were kind, but I waited four hours", whereas a
# clustering puts each text in exactly one group.
#
# Neither of the two papers behind this book takes such guidance, so the model of this chapter, `ThemeModel`, is our
# own. It is a function from a text to the probabilities of its themes. It learns from the themes' names and from the
# labels, and it can start from the clusters of COTC ([chapter 5](05_cotc.ipynb)), which we then call the **draft**. We
# derive the function, choose which rows to label, and measure how often the result is right.
# [Chapter 11](11_your_own_texts.ipynb) shows how to guide the model from a spreadsheet, and
# [chapter 13](13_shares_and_intervals.ipynb) uses its probabilities to estimate each theme's **share**, the fraction of
# the texts that have it.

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
corpus_name = "hint3_curekart"  # for the examples; the measurements come from stored runs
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
# We start from the names of the $K$ themes. The model then chooses some rows, which we call its *questions*. We label
# those rows, update the model, and repeat. In this chapter the corpus's true classes stand in for the analyst's labels.
# We hold out a quarter of the texts, which the model never sees, and measure its accuracy on those alone. The default
# corpus holds real messages to a shop's chatbot (Arora et al., 2020), each with one theme.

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
# With `multi_label=True`, a text can have several themes. The loop is the same, but a label is a list of all the themes
# of its text. The rest of the chapter explains what `update` and `questions` do, starting with an outline of `update`.
#
# The model learns from a **pool**, which is a random sample of at most 4,000 texts together with the labelled ones. The
# time and memory that learning takes therefore depend on the size of the pool, however large the corpus is.
#
# > **Algorithm: the theme model**
# >
# > **Input:** a pool of texts, the themes' names, a set $A$ of rows with their labels $y_a$, and optionally a draft.
# >
# > 1. Represent each text by its embedding, its character n-grams and its neighbours in the pool, and use these to
# >    define the similarity of two texts (equation 1).
# > 2. Give each text $x$ a prior score $m(x)$ for each theme, from the theme's name and from the draft.
# > 3. Correct the prior score with the labels of similar texts, using a Gaussian process (equation 2).
# > 4. Score each labelled text as if its own label were missing (equation 3).
# > 5. On those scores, fit a *link function* that turns a score into a probability. It is a logistic function if a text
# >    can have several themes (equation 4), and a softmax if each text has one (equation 5).
# >
# > **Output:** a function from any text to the probabilities of its themes. A labelled text keeps its label.
#
# ## From labels to scores
#
# ### How alike two texts are
#
# We represent a text $x$ by three vectors. The second and third make up for what the pretrained encoder misses.
#
# - $b(x)$ is the text's embedding, from which we subtract the pool's mean before scaling it to unit length.
# - $t(x)$ has a 1 for each *character n-gram* in the text, that is, each run of three to five letters. It matches
#   names, product codes and misspellings that the encoder has never seen.
# - $s(x)$ is the *smoothed* vector. It joins the embedding to a compressed form of the n-grams, and averages the result
#   with those of the text's nearest neighbours in the pool, as in the initialisation of [chapter 5](05_cotc.ipynb).
#
# The similarity of two texts $x$ and $x'$ is called the **kernel**. We write $b$ for $b(x)$, $b'$ for $b(x')$, and so
# on. Our kernel is a sum of three terms:
#
# $$\kappa(x, x') = \underbrace{e^{\bar c - 1}}_{\text{same subject}}
#   + \underbrace{\lambda\, t^\top t'}_{\text{same words}}
#   + \underbrace{\nu\, c\,(1 + c) / 2}_{\text{paraphrase}}. \tag{1}$$
#
# Here $c = b^\top b'$ is the cosine of the embeddings, $\bar c$ is a weighted mean of $c$ and $s^\top s'$, and
# $\lambda$ and $\nu$ are positive weights. The third term matters little unless there is a draft, so we return to it in
# the section on drafts.
#
# A text in the pool never counts as its own neighbour. It is therefore represented exactly as a new text would be,
# which will matter when we compare this month's texts with next month's.
#
# ### A name is a prior
#
# Before any row is labelled, all that we know about a theme is its name. The name is a short text too, so the encoder
# can embed it, together with the theme's description if there is one. The **prior score** $m_k(x)$ rises with the
# cosine between the text $x$ and the name of theme $k$, and with the n-grams that the two share.
#
# Names differ from texts in style, and their embeddings show it: "Parking" is nearer to "Food" than to "I could not
# find a space". To remove this difference, we subtract the names' mean from each name, just as we subtract the texts'
# mean from each text.
#
# ### The Gaussian process
#
# Take one theme, so that we can drop the index $k$. We want a score $f(x)$ that is near 1 if the theme applies to $x$
# and near 0 if it does not. We assume that similar texts have similar scores. A **Gaussian process** makes this
# assumption precise: the scores of any set of texts are jointly Gaussian, each score has the mean $m(x)$, and two
# scores have the covariance $\kappa(x, x')$.
#
# The label $y_a$ is 1 if row $a$ has the theme and 0 otherwise. We treat it as an observation of the score $f(x_a)$,
# with a little Gaussian noise of variance $\sigma^2$. Let the vectors $y_A$ and $m(A)$ hold the labels and the prior
# scores of the labelled rows. Let the matrix $\kappa(A, A)$ hold the kernel between those rows, and the row vector
# $\kappa(x, A)$ the kernel between $x$ and each of them. The labels and the score of $x$ are jointly Gaussian, so the
# standard formula for conditioning a Gaussian gives the score's mean after seeing the labels. We take this *posterior
# mean* as our score:
#
# $$f(x) = m(x) + \kappa(x, A)\,\alpha, \qquad \alpha = C^{-1} (y_A - m(A)), \qquad C = \kappa(A, A) + \sigma^2 I. \tag{2}$$
#
# In words, $y_A - m(A)$ is the prior's error on each labelled row. Multiplying by $C^{-1}$ turns the errors into
# weights $\alpha$, and keeps similar labelled rows from correcting the same error twice. Each text then adds these
# weights to its prior score, in proportion to its similarity to each labelled row. The matrix $C$ is the same for all
# themes, so we only have to factorise it once.
#
# The same matrix tells us how well the model does on texts whose labels it has not seen. If we left out the label of
# row $a$ and solved equation 2 again, that row would get the following **leave-one-out score**, which exercise 2
# derives:
#
# $$f_{-a}(x_a) = y_a - \alpha_a \,/\, (C^{-1})_{aa}. \tag{3}$$
#
# The next cell computes equations 2 and 3 without the names, so that $m = 0$. It checks equation 3 by really leaving
# out the first label, and checks that the scores of the labelled rows are close to their labels.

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
# A score is not yet a probability, and we want probabilities that can be taken at face value. The model is
# **calibrated** if, for example, about 80% of the statements that it makes with probability 0.8 are true. We cannot
# calibrate it on the labelled texts' own scores, because $f$ fits their labels almost perfectly and would seem never to
# be wrong. The leave-one-out scores of equation 3 behave like the scores of new texts, so we fit the link function to
# those, by maximising the likelihood of the labels under a weak prior.
#
# **With several themes for a text,** each theme is a separate yes-or-no question. The probability of theme $k$ is a
# logistic function of its score:
#
# $$p_k(x) = \frac{1}{1 + e^{-\beta\,(f_k(x) - \tau)}}. \tag{4}$$
#
# All themes use the same slope $\beta$ and midpoint $\tau$, because a rare theme has too few labels to fit its own. To
# tell common themes from rare ones, we add to each theme's prior score the fraction of the labelled rows that have the
# theme. Before there are any labels, those fractions are unknown. We then double the weight of the names, and shift the
# scores until the average text has about two themes. Both adjustments fade as the first labels arrive.
#
# A text is given every theme with $p_k > 0.35$. Why is the threshold below a half? We judge the model by its **F1
# score**, the harmonic mean of *precision* (the fraction of the assigned themes that are right) and *recall* (the
# fraction of the true themes that are assigned). For calibrated probabilities, the threshold that maximises F1 is half
# of that maximum (Lipton et al., 2014). The best F1 here is about 0.7, and half of it is 0.35.
#
# **With one theme for a text,** the themes compete in a softmax, and the unlabelled texts carry information too. A text
# tends to have the same theme as its neighbours, to lie near its theme's centre $\mu_k$, and to belong to a large theme
# rather than a small one. We add a term to the score for each of these tendencies, with fixed weights $w_1$, $w_2$ and
# $w_3$:
#
# $$p_k(x) \propto \exp \beta \Big(f_k(x) + w_1 \operatorname*{mean}_{j \sim x} Q_{jk}
#   + w_2\, s(x)^\top \mu_k + w_3 \log \pi_k\Big), \tag{5}$$
#
# where $j \sim x$ runs over the neighbours of $x$, and $Q_{jk}$ is the probability that text $j$ of the pool has theme
# $k$. The centre $\mu_k$ is the mean of the pool's smoothed vectors, weighted by column $k$ of $Q$ and scaled to unit
# length. The size $\pi_k$ is the mean of that column.
#
# This definition is circular, because $Q$ itself comes from equation 5. We therefore start from the scores $f$ alone
# and apply the equation to the pool ten times, keeping the labelled rows fixed at their labels. Learning from one's own
# predictions in this way is called **self-training**. It widens the gap between a text's two highest scores without any
# new evidence, which would make the model overconfident. So in the final probabilities we divide $\beta$ by the factor
# by which the average gap has grown.
#
# In the next cell, `pull` is the sum of the three added terms. The last line checks that the loop agrees with
# `ThemeModel` on nearly all texts.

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
# Often nobody knows the themes yet, so `ThemeModel.from_clusters` starts from a fitted COTC. Each cluster becomes a
# theme, and COTC's probability for the cluster is added to the prior score. The analyst may then do two quite different
# things. She may correct a few mistakes, and expect the other rows to stay where they are. Or she may label rows with
# names of her own, and expect her themes to replace the clusters.
#
# The model is not told which of these she intends, so it has to serve both. It gives each cluster $k$ a weight $h_k$
# that says how far the draft is still trusted there. The weight starts at 1 and falls gradually as labels arrive:
#
# $$h_k = \frac{1}{\big(1 + n_k \min(n_k, \bar n)^2\big)^2}. \tag{6}$$
#
# Here $n_k$ counts the labels in the cluster, and $\bar n$ is the mean number of labels per theme. Because of the
# minimum, the weight falls quickly only when both are large, that is, when the analyst labels rows all over the corpus.
#
# Not all labels count equally. A label that names one of the analyst's own themes counts as one, and a label that
# confirms the draft counts as a half. A *correction*, which moves a text from one cluster to another, is not counted.
# The analyst picked that text because it was misplaced, so it says little about the rest of its cluster.
#
# A text's own weight $h$ is the mean of the $h_k$ under the draft's probabilities for that text. The weights act in
# three places.
#
# - **In the prior score,** each cluster's probability is multiplied by $h_k$.
# - **In the kernel,** the first two terms are multiplied by $\sqrt{1 - h}$ for each of the two texts, so only the third
#   term is left where $h = 1$. For that term, we first subtract the cluster's mean from each embedding, so that it
#   compares what sets the two texts apart from their clusters. A correction therefore affects the paraphrases of the
#   corrected text and little else.
# - **In the probabilities,** we mix two distributions. The draft's probabilities, moved towards the scores $f$, have
#   the weight $h$, and those of equation 4 or 5 have the weight $1 - h$.
#
# A cluster with no label in it has $h_k = 1$, and keeps its rows. A theme that has a name but no label also needs
# protection, or the labelled themes would take its rows (exercise 1). We give the Gaussian process one extra
# observation for such a theme: the texts that best fit its name have a mean score of 1. If labels nevertheless take
# most of a theme's rows, `update` warns.
#
# We test the corrections on the *field corpora* of [chapter 6](06_cotc_benchmarks.ipynb), which resemble an analyst's
# files more closely than the papers' benchmarks do.

# %% tags=["hide-input"]
corrections = records.load("corrections")
moved = corrections[["followed", *(f"followed_{n}" for n in range(1, 9))]].mean()
mean = corrections[["held", "came_home", "left_home", "unrelated"]].mean()
say(
    f"We cluster each of these {len(corrections)} corpora, and make twenty corrections, which move "
    f"misplaced texts to the cluster that holds most of their class. The model keeps {mean['held']:.0%} of these corrections. On average "
    f"{moved.iloc[0]:.1f} other rows move too, of which {mean['came_home']:.1f} go into their class's cluster and {mean['left_home']:.1f} leave it. "
    f"Only {mean['unrelated']:.1f} of the moved rows are unlike every corrected text (with a cosine below 0.4). The table shows what happens when we "
    "also confirm some texts that were already right: the number of rows that move grows gradually, without a jump."
)
pd.DataFrame({"Other rows that move": moved.to_numpy()}).rename_axis("Confirmations").T.style.format("{:.0f}")

# %% [markdown]
# `COTC(themes=...)` and `COTC.update` use this same theme model. If `n_clusters` equals the number of names in
# `themes`, there is no draft. A larger number, or `"auto"`, leaves room for themes that nobody thought of: a cluster
# that matches none of the names or labels remains a theme of its own. Since such clusters should give way to the named
# themes, their weights $h_k$ start well below 1.
#
# ## Which rows to label
#
# Letting the model choose the rows to label is called **active learning**. A label is worth most if the model is
# uncertain about its text, and also about many similar texts. Let $u_i$, between 0 and 1, be the uncertainty about text
# $i$. With one theme for a text, $u_i$ is large if the two likeliest themes have nearly the same probability. With
# several, it is large if many probabilities are far from both 0 and 1. We set it to 1 for the texts of a theme that has
# no label yet.
#
# A label resolves the uncertainty about nearby texts only. We measure nearness with $\kappa^*$, a power of the first
# term of equation 1, which is 1 for identical texts and falls quickly as they differ. If each text is served by its
# nearest labelled row, the total uncertainty that a set $A$ of labelled rows covers is
#
# $$F(A) = \sum_i u_i \max_{a \in A} \kappa^*(x_i, x_a). \tag{7}$$
#
# The *gain* of a text is the amount by which $F$ would rise if we added the text to $A$. The method `questions` picks
# texts greedily, one at a time, and each time it takes the text with the largest product of gain and uncertainty. A
# near copy of a text that is already picked gains almost nothing, so a batch of questions is varied. Up to half
# of a batch goes to the themes that have no label, one question to each. Here are the next five questions of the model that we
# trained above.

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
# The scores in this section cannot be compared with the clustering accuracy (ACC) of chapter 6, because the methods
# there get neither names nor labels. We also chose the theme model's settings while looking at the corpora on which we
# score it here, so expect slightly lower scores on your own texts.
#
# ### Several themes for a text
#
# We use three corpora in which people gave each text all the themes that apply: NHS patient feedback, requests to a
# bank (Casanueva et al., 2022) and restaurant reviews (Jiang et al., 2019). Survey researchers call such themes
# *codes*. The model gets the themes' names and 1,500 texts, and is scored on 500 other texts that it could not ask
# about. The score is the **micro-F1**, which is F1 computed over all texts and themes together. It is twice the number
# of correct assignments, divided by the number of assignments that the model made plus the number that people made.
#
# We compare the model with two baselines. *Plain* fits a logistic regression on the embeddings for each theme, with the
# positive and the negative rows weighted equally. *SetFit* (Tunstall et al., 2022) first fine-tunes the encoder on
# pairs of labelled texts, so that texts with the same theme get similar embeddings. We use our own implementation of
# it. To keep a run within minutes on a CPU, it draws 5 similar and 5 dissimilar pairs for each labelled row, where the
# SetFit paper draws 20 of each.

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
    f"Micro-F1 on unseen texts, as the mean of the three corpora and of {own['seed'].nunique()} random samples of their texts "
    f"(SetFit was run on the first sample only). With its own questions, the model reaches {100 * own['f1_200'].mean():.1f}% at 200 "
    f"labels and {100 * own['f1_400'].mean():.1f}% at 400. The table gives each corpus's score at 200 labels.",
    "Rising curves of micro-F1 against the number of labelled rows, for the theme model and two baselines.",
)
at_200 = 100 * coded.pivot_table("f1_200", "label", "corpus", sort=False).loc[list(lines)]
at_200.assign(Mean=at_200.mean(axis=1)).rename_axis(index=None, columns=None).style.format("{:.1f}")

# %% [markdown]
# The patient feedback is much harder than the other two corpora, because its themes overlap and many are rare. It is
# also the corpus most like a real survey, so on such a file you should expect less than the mean of the three. Our
# short run of SetFit does no better than the plain regression on average. Its full training schedule, which we did not
# run here, may do better.
#
# ### One theme for a text
#
# Here we use the eight field corpora, and call the theme model through `COTC`. The list of themes is *closed*, which
# means that every text belongs to one of them. We compare the model with three baselines.
#
# - *Plain* is again a logistic regression on the embeddings. With names alone, it gives each text the nearest name.
# - *Probe* is a simple but strong baseline. It fits a logistic regression on smoothed embeddings and words, and
#   averages each text's probabilities with those of its neighbours. With names alone, it first moves each name's
#   embedding halfway to the texts that are nearest to that name.
# - *BERTopic*, a widely used library that clusters embeddings, runs in its semi-supervised mode when there are labels,
#   and in its zero-shot mode when there are only names.
#
# Each row of the table is one way to guide the methods. An *asked* label is the label of a row that the method chose
# itself, and *unseen* texts are held out, so that the method cannot ask about them.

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
    "The table gives the mean accuracy in percent; a dash marks a method that was not run in that setting. The random examples are "
    f"drawn three times. SetFit was run on the first draw of the six English corpora, where it scores {first_draw['SetFit']:.1f} and the theme model "
    f"{first_draw['ThemeModel']:.1f}. With asked labels and unseen texts, the theme model's accuracy minus the probe's is {lead.mean():+.1f} points, "
    f"with a standard error of {lead.sem():.1f} over the corpora. So with one theme for a text, a simple probe does about as well."
)
means[["Plain", "Probe", "BERTopic", "ThemeModel"]].rename_axis(columns=None).style.format(
    "{:.1f}", na_rep="–"
)

# %% [markdown]
# The last two rows show why a model must be scored on texts that it could not ask about. If we score it on the rows
# that it left unlabelled, it has removed the hardest rows from its own test by asking about them.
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
    "Calibration on texts that were not labelled, pooled over the corpora. Each point groups the predictions with similar "
    "probabilities, and shows how many of them are true. Below the diagonal, the model is overconfident. Of the "
    f"assignments with a probability above 0.9, {surest[0]}, {surest[1]} and {surest[2]} are right, in the order of the legend.",
    "Three curves of the share of true statements against the model's probability, near a diagonal line.",
)

# %% [markdown]
# The model is calibrated on average, but not for each corpus or theme. The probabilities of a rare theme tend to add up
# to more than its true share, and those of a draft that has no labels yet are not calibrated at all. Before you act on
# a share, check it against a random sample of labelled rows, as [chapter 13](13_shares_and_intervals.ipynb) explains.
#
# A model with one theme for a text must put every text somewhere, even a text whose subject is not in the codebook. It
# can learn to leave such texts out only from rows that are labelled with the empty list `[]`, which means "no theme".
# The method `fits_no_theme` marks the texts that it leaves out, and also those that are far from every theme.
# To test it, we drop a quarter of the themes from the codebook, and replace their labels with `[]`.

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
# A change in a share means something only if both months' texts were classified by the same rule. This can fail in two
# ways.
#
# First, labels that are given in the second month change the classifier. The model therefore keeps a sample of the
# first month's texts, and classifies them again with the current classifier.
#
# Second, COTC's network has memorised the texts that it was trained on, so it treats new texts a little differently,
# and small clusters seem to shrink. To measure this bias, the model fits a Gaussian process that imitates the network's
# assignments. With the leave-one-out scores of equation 3, the imitation can classify each old text as if it had never
# seen it, so it treats both months alike. We then correct the first month's shares so that they show the change that
# the imitation finds.

# %% tags=["hide-input"]
halves = records.load("halves")
columns = {
    "counts_differ": "Plain counts show a change",
    "shows_change": "The report shows a change",
    "finds_real": "It finds a planted change",
}
say(
    "We cut each field corpus into two random halves, fit on one, and update on the other. Any change that is reported is then a false alarm. For the "
    "last column we remove half of the largest class from the second half, so that there is a change to find. The guided runs have "
    "four asked labels per class. Each entry of the table is a number of runs."
)
counts = halves.groupby("label", sort=False)[list(columns)].sum().rename(columns=columns)
counts.assign(Runs=halves["label"].value_counts()).rename_axis(None)

# %% [markdown]
# Unlike plain counts of the predictions, the report raises no false alarms, but its caution has a price. With only a
# few hundred texts in each half, it also misses many of the changes that we planted. A report that shows no change does
# not prove that there was none.
#
# ### Is there a new theme?
#
# A classifier knows only the old themes, so it scatters the texts of a new theme among them. To notice a new theme, we
# put the new file's texts together with old texts that the model has seen. Let $\rho$ be the fraction of all these
# texts that are new. If nothing has changed, the new texts make up about that same fraction of every region of the
# embedding space.
#
# The regions that we test are *balls*, each of which consists of one text and its nearest neighbours. Suppose that a
# ball holds $n$ texts, of which $n_{\text{new}}$ are new. We compare two hypotheses: each text in the ball is new with
# the observed probability $n_{\text{new}} / n$, or it is new with the probability $\rho$. The logarithm of the ratio of
# their likelihoods is
#
# $$n_{\text{new}} \log \frac{n_{\text{new}}}{n \rho}
#   + (n - n_{\text{new}}) \log \frac{n - n_{\text{new}}}{n (1 - \rho)}. \tag{8}$$
#
# With `discover=True`, `update` looks for a new theme in four steps.
#
# - It scores the balls around every new text by equation 8. The best of $N$ balls scores about $\log N$ by chance
#   alone, so a ball is accepted only if it scores clearly more than that and holds almost no old texts.
# - It finds the direction in the embedding space that separates the ball from the old texts, and adds the other new
#   texts that lie far along that direction.
# - It checks that the resulting group is really new. If five old texts lie nearly as far along that direction as the
#   group does, the group is an old theme that has grown, and is left alone.
# - Otherwise, it trains a logistic regression to recognise the group, and adds the group to the draft as a new theme.
#
# To try this, we fit on the first half of the corpus with one class removed, and treat all the remaining texts as next
# month's file.

# %%
from shorttext_core import COTC

hidden = pd.Series(classes).value_counts(normalize=True).sub(0.08).abs().idxmin()
is_first_month = (np.arange(len(classes)) < len(classes) / 2) & (classes != hidden)
first_month, next_month = everything[is_first_month], everything[~is_first_month]

monthly = ThemeModel.from_clusters(COTC(verbose=False, random_state=seed).fit(first_month), first_month)
month = monthly.update(next_month, discover=True).describe(next_month)

is_new = month.assigned[:, ~month.themes.index.isin(month.previous_sizes)].any(axis=1)
found = is_new[classes[~is_first_month] == hidden].mean()
say(f"The hidden class is `{hidden}`, and {found:.0%} of its texts are assigned to a new theme.")
sizes = month.themes.assign(before=pd.Series(month.previous_sizes))[["name", "before", "size"]]
sizes.tail(4).style.format(precision=0, na_rep="new", escape="html")

# %% tags=["hide-input"]
months = records.load("new_theme")
say(
    f"In {len(months)} stored runs, we hide a random class, which then makes up 8% of the second month. At least 70% of that class is found in "
    f"{(months['found'] >= 0.7).sum()} runs, and none of it in {(months['found'] == 0).sum()}, because a small class whose texts lie "
    f"among the old ones forms no ball of its own. On average {months['taken_along'].mean():.1%} of the other rows are wrongly moved to a new theme. "
    f"When the second month has no new class, no row moves in {(months['quiet_month'] == 0).sum()} runs, and "
    f"{months['quiet_month'].max():.1%} of the rows move in the worst run."
)

# %% [markdown]
# ## Editing the themes
#
# There is seldom one right number of themes, so you can edit them. The methods `merge_themes`, `split_theme`,
# `drop_theme` and `rename_themes` change only the themes that you pass to them. The method `add_theme` adds a theme
# that starts from its name's prior score.
#
# The model also groups the $K$ themes into about $\sqrt K$ broader ones, called their *parents*. It does so by Ward's
# method, which starts from the themes' centres and repeatedly merges the two groups whose union adds least to the
# variance within groups. You can choose a theme's parent yourself with `edit_theme`. The next cell splits one theme in
# two, and lists some themes with their parents.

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
# - A theme's name gives each text a prior score, and a Gaussian process corrects that score with the labels of similar
#   texts.
# - The leave-one-out scores come from the same matrix as the fit, and we use them to calibrate the probabilities.
# - COTC's clusters are a draft whose weight falls as labels arrive. A correction moves the paraphrases of its text and
#   little else.
# - Let the model choose the rows to label, and score it on texts that it could not ask about.
# - To compare two months, classify both by the same rule. A new theme is a region that holds many new texts and almost
#   no old ones.
#
# ## History and further reading
#
# Equations 2 and 3 are derived in Rasmussen and Williams's *Gaussian Processes for Machine Learning* (2006). Fitting a logistic link
# to held-out scores is due to Platt (1999). Zhu, Ghahramani and Lafferty (2003) spread a few labels over a graph of neighbours.
# Settles's *Active Learning Literature Survey* (2009) covers choosing rows by their uncertainty and by the density of
# the data around them. Equation 8 is a simpler form of the spatial scan statistic, with which Kulldorff (1997) found
# clusters of disease.
#
# ## Exercises
#
# **1.** With one label, $m = 0$ and no noise, what does equation 2 give? What would that do to a codebook in which only one theme
# has labels?
#
# <details>
# <summary>Solution</summary>
#
# It gives $f(x) = y_a\,\kappa(x, x_a) / \kappa(x_a, x_a)$. Even an unrelated text has $\kappa \approx e^{-1}$, so the
# labelled theme's score rises for every text, and that theme would take the other themes' rows. This is why the model
# adds an observation for each theme that has no label.
#
# </details>
#
# **2.** Derive equation 3. Write the inverse of $C$ in blocks, with row $a$ apart from the others.
#
# <details>
# <summary>Solution</summary>
#
# Let $r = y_A - m(A)$, and let $r_{-a}$ be $r$ without its entry $a$. Let $B$ be $C$ without row and column $a$, and
# let $v$ be column $a$ of $C$ without its entry $a$. Put row $a$ first. By the formula for the inverse of a block
# matrix, that row of $C^{-1}$ is $(C^{-1})_{aa}\,(1, -v^\top B^{-1})$, so
# $\alpha_a = (C^{-1})_{aa}\,(r_a - v^\top B^{-1} r_{-a})$.
#
# Equation 2 without label $a$ gives $f_{-a}(x_a) = m(x_a) + v^\top B^{-1} r_{-a}$. The expression in brackets therefore
# equals $y_a - f_{-a}(x_a)$, and solving for $f_{-a}(x_a)$ gives equation 3.
#
# </details>
#
# **3.** Show that a text's gain in equation 7 can only fall as $A$ grows. How does that save work?
#
# <details>
# <summary>Solution</summary>
#
# Write $\kappa^*_{ia}$ for $\kappa^*(x_i, x_a)$. The gain of text $a$ is
# $\sum_i u_i \max(0, \kappa^*_{ia} - \max_{a' \in A} \kappa^*_{ia'})$, and the inner maximum can only rise as $A$
# grows. A gain that we computed earlier is therefore an upper bound on the current one. So we recompute only the
# largest stored gain. If it is still the largest, its text is the best, and we need not recompute the others.
#
# </details>
#
# **4.** Two months' files are equally large, and hold 3,000 texts in all. About how many texts does a new theme need
# for equation 8 to pass a threshold of $\log 3000 + 2.5$?
#
# <details>
# <summary>Solution</summary>
#
# In the best case the ball holds no old text, so $n_{\text{new}} = n$. With $\rho = 1/2$, equation 8 is then
# $n \log 2$, and passing the threshold takes $n \ge 10.5 / 0.69$. The theme needs sixteen texts with no old one among
# them.
#
# </details>
