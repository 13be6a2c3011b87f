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
# In five minutes you will turn a list of short texts into named clusters, draw them on a map, and assign new texts
# to those clusters with a saved model. You need a little Python and no mathematics.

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

# %% [markdown]
# ## Before you begin
#
# Download this notebook and the package's wheel, which is the file that `pip` installs. Both are linked at the top of
# this chapter's page in the book. Then run these two commands in the folder that holds them, with Python 3.11 or newer:
#
# ```bash
# pip install "shorttext_core-VERSION-py3-none-any.whl[notebooks]"
# jupyter lab 00_quick_start.ipynb
# ```
#
# This one installation runs every chapter of the book. On Colab you need neither command, because the first cell
# installs the package.
#
# Run the cells in order, or paste them into a notebook of your own. The next cell holds the choices that you can change.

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

# %% [markdown]
# ## Take some texts
#
# Any list of strings will do. By default we use titles of programming questions from StackOverflow (Xu et al., 2015).
# The book's `load_corpus` downloads them. If it cannot, it says so and uses a small corpus that comes with the package.
# We take a random sample, and keep five more texts for later.

# %%
import numpy as np

from shorttext_book.chapters.notices import load_corpus

corpus = load_corpus(corpus_name)
order = np.random.default_rng(seed).permutation(len(corpus.texts))
shuffled = [corpus.texts[row] for row in order]
texts, new_texts = shuffled[:-5][:n_texts], shuffled[-5:]
texts[:5]

# %% [markdown]
# ## Find the clusters
#
# COTC is the clustering method of this book, and one call to its `fit` groups the texts. It is given no labels, and
# with `n_clusters="auto"` it also chooses the number of clusters. The first fit downloads a small pretrained model of
# English.

# %%
from shorttext_core import COTC

model = COTC(n_clusters=n_clusters, random_state=seed).fit(texts)
print(f"{len(texts):,} texts in {model.n_clusters_} clusters")

# %% [markdown]
# The array `model.labels_` holds the number of each text's cluster. The method `summary` describes the clusters, from
# the largest to the smallest. It gives each a name, which is made from its keywords, and some typical texts.

# %%
import pandas as pd

pd.set_option("display.max_colwidth", None)  # show whole texts
summary = model.summary()
summary["example"] = summary["examples"].str[0]
summary.set_index("cluster")[["size", "name", "example"]].head(10)

# %% [markdown]
# ## Draw a map
#
# The method `transform` turns each text into a vector, so that texts which the model finds similar have similar
# vectors. We place those vectors on a plane with t-SNE, a method from scikit-learn that keeps close points close. The
# book's `show_figure` does the work of `plt.show()`, and adds a caption.

# %%
import matplotlib.pyplot as plt
from sklearn.manifold import TSNE

from shorttext_book.chapters.figures import show_figure

points = TSNE(max_iter=400, random_state=seed).fit_transform(model.transform(texts))

plt.figure(figsize=(7, 6), dpi=110, layout="constrained")
plt.scatter(*points.T, c=model.labels_ % 20, cmap="tab20", vmin=0, vmax=19, s=6)
background = {"color": "white", "alpha": 0.7, "pad": 1}
for row in summary.head(30).itertuples():
    middle = np.median(points[model.labels_ == row.cluster], axis=0)
    plt.text(*middle, row.keywords[0], ha="center", size=9, bbox=background)

plt.axis("off")
show_figure(
    "Each dot is a text, coloured by its cluster, and the largest clusters are marked "
    "with their first keyword. Dots that lie close together are similar texts, but the "
    "distances between the islands mean nothing.",
    alt=f"A scatter plot of {len(texts):,} texts in {model.n_clusters_} coloured groups, "
    "each marked with a keyword.",
)

# %% [markdown]
# The model has been trained to pull each cluster together, so tidy islands do not prove that the clusters are right.
# To judge the clusters, read their texts.
#
# ## Save the model, and assign new texts
#
# You can give a cluster a name of your own, and save the model as a folder. When you load it again, today or next
# month, it assigns new texts to the same clusters. The *confidence* below is the model's probability for the cluster
# that it chose.

# %%
model.rename_clusters({0: "The largest theme"})
model.save("output/quick_start_model")

saved = COTC.load("output/quick_start_model")
names = [saved.cluster_names_.get(k, "(set aside)") for k in saved.predict(new_texts)]
confidence = saved.predict_proba(new_texts).max(axis=1).round(2)
pd.DataFrame({"text": new_texts, "cluster": names, "confidence": confidence})

# %% [markdown]
# A text is assigned to a cluster even if it fits none of them, so check the texts with a low confidence first. The
# model sets aside only non-responses, such as a blank or "n/a", and gives them the cluster number -1.
#
# ## Where to go next
#
# **Use your own texts.** The function `read_texts` reads a column of a spreadsheet or a CSV file, or the lines of a
# text file. [Chapter 11](11_your_own_texts.ipynb) turns such a file into a report that you can send to someone.
#
# ```python
# from shorttext_core import COTC, read_texts
#
# texts = read_texts("tickets.xlsx", "Comment").texts
# model = COTC(n_clusters="auto").fit(texts)
# ```
#
# **Say what you already know.** If you name the themes that you expect, the model uses them and looks for others as
# well. You can then correct it by labelling some texts. The list `known` holds a theme's name for each text that you
# have labelled, and `None` for the rest. [Chapter 12](12_guiding_the_clusters.ipynb) explains how the model learns
# from names and labels.
#
# ```python
# model = COTC(n_clusters="auto", themes=["Parking", "Food"]).fit(texts)
#
# known = [None] * len(texts)
# known[7] = "Parking"
# model.update(texts, known=known)
# ```
#
# **Learn how it works.** [Chapter 1](01_short_texts.ipynb) shows why short texts are hard to cluster, and
# [chapter 2](02_derivation.ipynb) derives the method that you have just used.
