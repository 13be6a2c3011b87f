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
# # Quick start
#
# *Run time: about 30 seconds on one CPU core.*
#
# In five minutes you will turn a list of short texts into named clusters, draw them on a map, and sort new texts
# with a saved model. You need a little Python and no mathematics.
#
# ## Before you begin
#
# Download the package's wheel from the book's front page, and install it with Python 3.11 or newer:
#
# ```bash
# pip install "shorttext_core-0.1.0-py3-none-any.whl[notebooks]"
# ```
#
# On Colab, run all cells: the first one installs the package.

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
corpus_name = "stackoverflow"
n_texts = 2000  # the size of the random sample
n_clusters = "auto"  # or a number
seed = 0

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
from shorttext_book.chapters.parameters import check_parameters, integer, one_of
from shorttext_core.io.benchmarks import NAMES

check_parameters(
    globals(),
    corpus_name=one_of(*NAMES),
    n_texts=integer(100),
    n_clusters=integer(2, also=("auto",)),
    seed=integer(),
)

# %% tags=["hide-input"]
import pandas as pd

from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.notices import load_corpus
from shorttext_book.chapters.style import use_style

use_style()
pd.set_option("display.max_colwidth", None)
corpus = load_corpus(corpus_name)  # load_benchmark, with the embedded corpus to fall back on

# %% [markdown]
# ## Take some texts
#
# Any list of strings will do. By default ours are titles of programming questions from StackOverflow (Xu et al., 2015),
# which `load_benchmark("stackoverflow")` downloads. We take a random sample, and keep five more texts for later.

# %%
import numpy as np

shuffled = [corpus.texts[row] for row in np.random.default_rng(seed).permutation(len(corpus.texts))]
texts, new_texts = shuffled[:-5][:n_texts], shuffled[-5:]
texts[:5]

# %% [markdown]
# ## Find the clusters
#
# One call groups the texts. It is given no labels and, with `n_clusters="auto"`, not even the number of groups. The
# first fit downloads a small pretrained model that reads English.

# %%
from shorttext_core import COTC

model = COTC(n_clusters=n_clusters, random_state=seed).fit(texts)
print(f"{len(texts):,} texts in {model.n_clusters_} clusters")

# %% [markdown]
# `model.labels_` now holds each text's cluster. `summary` describes the clusters, from the largest down: each has a
# name, made from its keywords, and some typical texts.

# %%
summary = model.summary()
summary["example"] = summary["examples"].str[0]
summary.set_index("cluster")[["size", "name", "example"]].head(10)

# %% [markdown]
# ## Draw a map
#
# `transform` gives each text a list of numbers, which are alike for texts that the model finds alike. t-SNE, from
# scikit-learn, places those on a plane.

# %%
import matplotlib.pyplot as plt
from sklearn.manifold import TSNE

points = TSNE(max_iter=400, random_state=seed).fit_transform(model.transform(texts))

plt.figure(figsize=(7, 6))
plt.scatter(*points.T, c=model.labels_ % 20, cmap="tab20", vmin=0, vmax=19, s=6)
for cluster, keywords in zip(summary["cluster"][:30], summary["keywords"], strict=False):
    middle = np.median(points[model.labels_ == cluster], axis=0)
    plt.text(*middle, keywords[0], ha="center", size=9, bbox={"color": "white", "alpha": 0.7, "pad": 1})
plt.axis("off")
show_figure(
    "Each dot is a text, coloured by its cluster, and the largest clusters carry their first keyword. Close dots are "
    "similar texts. The distances between islands mean nothing.",
    alt=f"A scatter plot of {len(texts):,} texts in {model.n_clusters_} coloured groups, each labelled with a keyword.",
)

# %% [markdown]
# The model has learned to pull each cluster together, so tidy islands do not prove that the clusters are right.
# To judge them, read their texts.
#
# ## Keep the model, and sort new texts
#
# Give a cluster a name of your own, and save the model as a folder. Loaded again, today or next month, it puts new
# texts into the same clusters.

# %%
model.rename_clusters({0: "The largest theme"})
model.save("output/quick_start_model")

saved = COTC.load("output/quick_start_model")
pd.DataFrame(
    {
        "text": new_texts,
        "cluster": [saved.cluster_names_.get(cluster, "(set aside)") for cluster in saved.predict(new_texts)],
        "confidence": saved.predict_proba(new_texts).max(axis=1).round(2),
    }
)

# %% [markdown]
# A text gets a cluster even if it fits none, so read those of low confidence first. Only blanks and non-answers such
# as "n/a" are set aside, as cluster -1.
#
# ## Where to go next
#
# **Use your own texts.** `read_texts` reads a spreadsheet, a CSV or a text file. [Chapter 11](11_your_own_texts.ipynb)
# goes from such a file to a report that you can send to someone.
#
# ```python
# from shorttext_core import COTC, read_texts
#
# texts = read_texts("tickets.xlsx", "Comment").texts
# model = COTC(n_clusters="auto").fit(texts)
# ```
#
# **Say what you already know.** Name the themes that you expect, and the model looks for others beside them. Then
# correct it: `known` holds a theme's name for each text that you have labelled, and `None` for the rest.
# [Chapter 12](12_guiding_the_clusters.ipynb) shows how.
#
# ```python
# model = COTC(n_clusters="auto", themes=["Parking", "Food"]).fit(texts)
#
# known = [None] * len(texts)
# known[7] = "Parking"
# model.update(texts, known=known)
# ```
#
# **Learn how it works.** [Chapter 1](01_short_texts.ipynb) shows why short texts are hard, and
# [chapter 2](02_derivation.ipynb) builds the method that you have just used.
