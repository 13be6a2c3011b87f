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
# # Your own texts
#
# *Run time: about 1 minute on two CPU cores for a few hundred texts, and a few minutes for 20,000.*
#
# You have a file of tickets, reviews or survey answers, and want to know what is in it. This chapter reads the
# file, groups its texts with COTC, and writes three things:
#
# | Output | What it holds |
# |---|---|
# | `report.html` | Named clusters, typical texts and a map with search, in one file that opens offline |
# | `clusters.csv` | Every row and column of your file, plus `cluster`, `cluster_name` and `confidence`; for a workbook, also as `clusters.xlsx` |
# | `model/` | The fitted model, to sort next month's file into the same clusters |
#
# It needs no other chapter. There are three ways to run it:
#
# - **In JupyterLab**, set `input_path` below and run all cells.
# - **On Colab**, run all cells. It asks for your file, and at the end it downloads the outputs.
# - **In a terminal**, with one command, in which only `input_path` is required:
#
# ```bash
# papermill notebooks/11_your_own_texts.ipynb out.ipynb \
#     -p input_path tickets.xlsx -p text_column Comment -p n_clusters 12 -p output_dir results
# ```
#
# > **The report, the model and this notebook, once run, all hold your texts.** Share them as you would share
# > the file. With `mask = True`, e-mail addresses and long numbers are hidden in all three. The texts stay on
# > the machine that runs the notebook, which on Colab is Google's.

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

# %% [markdown]
# ## Parameters

# %% tags=["parameters"]
input_path = None  # a CSV, TSV, TXT, JSON, JSONL, XLSX or Parquet file
text_column = None  # a name, or "Subject, Description" to join two; None finds it
n_clusters = "auto"  # or a number
output_dir = "output"

# Only if the file needs them
sheet = None  # the name of a workbook's sheet
header_row = "auto"  # its number, counted from 1; 0 for no header
encoding = None  # such as "cp1251"; None detects it

# Extras
breakdown_column = None  # a date, a product or a rating to count the clusters by
label_column = None  # known categories to score the clusters against
model_path = None  # a saved model to assign the texts with, in place of a fit
n_topics = None  # a number, to find LCSNTM topics too
imagine = False  # extend each text with a language model for the topics (slow)
mask = False  # hide e-mail addresses and long numbers
verbatim = False  # do not guard clusters.csv against spreadsheet formulas
encoder = "auto"  # a sentence encoder's name or folder; "auto" suits the language
seed = 0

# %% tags=["hide-cell"]
from shorttext_core.chapters import own_texts as chapter
from shorttext_core.chapters.notices import say
from shorttext_core.chapters.parameters import (
    check_parameters,
    flag,
    integer,
    optional_name,
    optional_names,
    optional_path,
    path,
    string,
)

check_parameters(
    globals(),
    input_path=optional_path,
    text_column=optional_names,
    n_clusters=integer(2, also=("auto",)),
    output_dir=path,
    sheet=optional_name,
    header_row=integer(0, also=("auto",)),
    encoding=lambda name, value: None if value is None else string(name, value),
    breakdown_column=optional_name,
    label_column=optional_name,
    model_path=optional_path,
    n_topics=integer(2, also=(None,)),
    imagine=flag,
    mask=flag,
    verbatim=flag,
    encoder=string,
    seed=integer(),
)
if imagine and not n_topics:
    raise ValueError("imagine applies to topics only. Set n_topics too.")
if model_path and (n_clusters, encoder) != ("auto", "auto"):
    raise ValueError(
        "A saved model has its own clusters and encoder. Leave n_clusters and encoder at 'auto'."
    )

# %% tags=["hide-input"]
if input_path is None and chapter.on_colab():
    say("Choose your file, or cancel to run on the embedded corpus.")
    input_path = chapter.upload()

notice = ""
if input_path is None:
    input_path = chapter.embedded_file()
    label_column = label_column or "category"
    notice = (
        "No file was given, so this run uses the embedded corpus. Its messages are model-written and "
        "model-labelled. They show the tool at work, and no conclusion is drawn from them."
    )
    say(f"> **{notice}**")

# %% [markdown]
# ## Read the file
#
# `read_texts` returns one text for each row, and the whole table beside them. It finds the separator, the
# header and the text column by itself. Where it had to guess, a note says so below the cell; where it cannot
# tell, it stops and lists the choices. We also look up the other columns and check the output folder now, so
# that no mistake waits until after the fit.

# %%
import pandas as pd

from shorttext_core import read_texts
from shorttext_core.chapters.own_texts import show, step, tell
from shorttext_core.report import masking
from shorttext_core.report.comparisons import break_down, column_of, examine_topics, score
from shorttext_core.report.export import Outputs

with step("Reading", masked=mask):
    layout = {"sheet": sheet, "header_row": header_row, "encoding": encoding}
    table = read_texts(input_path, text_column, **layout)
    outputs = Outputs(output_dir, table, input_path, model_path, has_topics=bool(n_topics))
    known_labels = column_of(table, label_column, "label_column")
    group_values = column_of(table, breakdown_column, "breakdown_column")

texts = [masking.mask(text) for text in table.texts] if mask else table.texts
tell(f"{len(texts):,} rows, with the texts in {', '.join(map(repr, table.columns))}.")
show(pd.DataFrame({"text": texts}), max_rows=5)

# %% [markdown]
# Check that these are the texts you meant. From here on only `texts` is used, so what is masked here reaches
# neither the model nor the report. Masking finds patterns, not people: names and street addresses stay.
#
# ## Find the clusters
#
# COTC reads each text twice: as its words, and as an *embedding*, a vector of numbers in which a pretrained *encoder*
# sums up its meaning. It trains the two readings to
# agree ([chapter 5](05_cotc.ipynb) shows how). Copies of a text count once. Blanks and stock replies such as
# "n/a" are set aside as cluster -1, so that they cannot crowd out the real answers. The first run downloads the
# encoder.

# %%
with step("Clustering"):
    from shorttext_core import COTC

    if model_path:
        model = COTC.load(model_path)
    else:
        model = COTC(n_clusters, encoder=encoder, random_state=seed).fit(texts)

tell(f"{len(model.cluster_names_)} clusters, with the encoder {model.encoder_}.")

# %% [markdown]
# Texts seldom have one right number of clusters: "billing" is one theme to a director and five to the billing
# team. With `n_clusters="auto"`, COTC scores a range of numbers and takes the best.

# %%
import matplotlib.pyplot as plt

from shorttext_core.chapters.plots import plot_k_criterion
from shorttext_core.chapters.style import use_style

use_style()
if model.k_criterion_ is None:
    say("*The number of clusters was given, so there is no curve to show.*")
else:
    plot_k_criterion(model)
    plt.show()

# %% [markdown]
# Higher is better. A sharp peak means that the texts suggest one number. On a plateau, or at a second peak, the
# other numbers are nearly as good: choose the one that suits your purpose and run again with it as `n_clusters`.
#
# These are the largest clusters, with their sizes in the file that the model was fitted on. The report lists all.

# %%
summary = model.summary().sort_values("size", ascending=False)
show(summary[["cluster", "size", "name", "keywords"]])

# %% [markdown]
# ## Rename and merge
#
# A name is made from the cluster's keywords, and you will often know a better one. You may also find two
# clusters that are one theme to you. Both edits take cluster ids. Here they are on a copy of the model: we
# rename its largest cluster and merge its two smallest.

# %%
from copy import deepcopy

trial = deepcopy(model)
by_size = summary["cluster"].tolist()

trial.rename_clusters({by_size[0]: "The main theme"})
if len(by_size) > 2:
    trial.merge_clusters(by_size[-2:], name="Two small themes")

edited = trial.summary().query("name in ['The main theme', 'Two small themes']")
show(edited[["cluster", "size", "name", "keywords"]])

# %% [markdown]
# The merged cluster holds the texts of both under the lower id, and all other ids stay. Make your own edits in the next
# cell, then run the cells below it; there is no need to fit again. The edits go into every output, and are saved
# with the model.

# %%
# model.rename_clusters({0: "Late deliveries", 3: "Refunds"})
# model.merge_clusters([1, 4], name="Signing in")

# %% [markdown]
# ## Look closer
#
# `examine` assigns every row, picks each cluster's typical texts and lays out the map.

# %%
import numpy as np

from shorttext_core.chapters.plots import plot_map
from shorttext_core.report.findings import examine

with step("Assigning the texts and drawing the map"):
    findings = examine(model, texts, masked=mask, seed=seed)

mapped = findings.sample["cluster"].to_numpy()[: len(findings.positions)]
fig, ax = plt.subplots(figsize=(7, 5))
plot_map(findings.positions, mapped, ax)
for cluster in findings.clusters.index[:40]:
    middle = np.median(findings.positions[mapped == cluster], axis=0)
    ax.annotate(cluster, middle, (8, 8), textcoords="offset points", weight="bold")
plt.show()

# %% [markdown]
# Each dot is a text, and the largest clusters carry their ids. An island of one colour is a theme that stands apart; colours
# that run into each other are candidates for a merge. The map (t-SNE) keeps neighbours together, but its axes and
# the distances between islands mean nothing. In the report you can search it and read each dot.
#
# Every text gets a cluster, even one that fits nowhere. Its **confidence**, the largest of its cluster
# probabilities, is then low. These are the lowest:

# %%
show(findings.uncertain[["text", "cluster", "runner_up", "confidence"]].head(6))

# %% [markdown]
# Read them: a theme that the clusters missed shows here first. Confidence ranks the texts, but it is not a measured
# chance of being right. To route texts automatically, sort `clusters.csv` by it and see where the mistakes begin.
#
# ## Compare with other columns
#
# With `breakdown_column`, the clusters are counted by another column. Dates are grouped into days, weeks, months,
# quarters or years, and numbers with many values into ranges.

# %%
breakdown = None
if group_values is None:
    say("*Not run: set `breakdown_column`.*")
else:
    with step("Counting"):
        breakdown = break_down(findings, group_values, masked=mask)
    show(breakdown.rename(index=findings.name))

# %% [markdown]
# If some rows already have a category, `label_column` scores the clusters against it. The fit never sees it.
# Accuracy (ACC) pairs each cluster with a label of its own and counts the texts that agree, so it punishes a label
# that was split in two. Normalised mutual information (NMI) is fairer when the numbers of clusters and labels differ.

# %%
scores = None
if known_labels is None:
    say("*Not run: set `label_column`.*")
else:
    scores = score(findings, known_labels, masked=mask)
    say(
        f"Over {scores.n_texts:,} texts with {scores.n_labels:,} different labels, "
        f"ACC is {scores.accuracy:.1%} and NMI is {scores.nmi:.1%}."
    )

# %% [markdown]
# ## Topics
#
# A text has one cluster, but it can mix several topics: "the parcel was late and the refund never came". With
# `n_topics`, LCSNTM ([chapter 8](08_lcsntm.ipynb)) estimates those mixtures. With `imagine` as well, a language
# model first extends each text ([chapter 7](07_imagination.ipynb)). That is by far the slowest step; if it is
# interrupted, a new run resumes where it stopped. Try without it first: the model then reads the short text alone,
# and is the one known as CTM.

# %%
topic_model = topics = None
if n_topics is None:
    say("*Not run: set `n_topics`.*")
else:
    with step("Finding topics"):
        from shorttext_core import LCSNTM, Imaginer

        imaginer = Imaginer(random_state=seed) if imagine else None
        topic_model = LCSNTM(n_topics, imaginer=imaginer, encoder=encoder, random_state=seed)
        answers = pd.Series(texts)[findings.rows["cluster"] >= 0]
        topic_model.fit(answers, extended=None if imagine else answers)
        topics = examine_topics(topic_model, texts)
    show(topics.topics[["share", "keywords"]])

# %% [markdown]
# ## Write the outputs
#
# The outputs of an earlier run are replaced only once all the new ones are whole. `clusters.csv` is your own table,
# so it is never masked. A cell in it that a spreadsheet would run as a formula gets a leading apostrophe, unless you
# set `verbatim`.

# %%
from shorttext_core.report.page import render_report

with step("Writing"):
    report = render_report(
        findings,
        table,
        input_path.name,
        breakdown=breakdown,
        scores=scores,
        topics=topics,
        settings=chapter.describe_run(model, model_path),
        notice=notice,
        masked=mask,
    )
    columns = {**findings.rows, **(topics.rows if topics else {})}
    # A saved model may hold unmasked texts, so a masked run does not copy it.
    shareable_model = None if mask and model_path else model
    paths = outputs.write(columns, report, shareable_model, topic_model, verbatim=verbatim)

tell("Wrote " + ", ".join(map(str, paths)) + ".")
if chapter.on_colab():
    chapter.download(paths)

# %% [markdown]
# Open `report.html` in a browser. It needs no network and no other file, so you can attach it to an e-mail.
#
# ## Next month's file
#
# A new fit would find new clusters with new ids. To compare like with like, assign the new file with the saved
# model, which keeps your names and merges:
#
# ```bash
# papermill notebooks/11_your_own_texts.ipynb out.ipynb \
#     -p input_path april.xlsx -p model_path results/model -p output_dir results_april
# ```
#
# In a program of your own, that is:
#
# ```python
# from shorttext_core import COTC, read_texts
#
# model = COTC.load("results/model")
# clusters = model.predict(read_texts("april.xlsx").texts)
# ```
#
# A saved model cannot find a new theme. When the least certain texts begin to resemble each other, fit again.
#
# ## Summary
#
# - One file goes in; a report, your table with its clusters, and a model come out.
# - The number of clusters is partly your choice. The curve shows the good ones, and merging mends the rest.
# - Judge a cluster by its typical texts, and the whole clustering by its least certain ones.
# - All outputs hold your texts. Masking hides addresses and long numbers, and nothing else.
#
# ## Exercises
#
# **1.** How much of the result is chance? Fit again with another seed and measure how far the two runs agree.
#
# <details><summary>Solution</summary>
#
# Ids differ between fits, so compare with a score that ignores them. Trust the clusters that both runs find.
#
# ```python
# from sklearn.metrics import normalized_mutual_info_score
#
# other = COTC(n_clusters, encoder=encoder, random_state=seed + 1).fit(texts)
# answered = other.labels_ >= 0
# normalized_mutual_info_score(model.predict(texts)[answered], other.labels_[answered])
# ```
#
# </details>
#
# **2.** The largest cluster is too broad to act on. Split it without disturbing the others.
#
# <details><summary>Solution</summary>
#
# Fit a second model on its texts alone. Its keywords then tell the parts from each other, not from the rest of the
# file.
#
# ```python
# largest = findings.clusters.index[0]
# members = [text for text, c in zip(texts, findings.rows["cluster"]) if c == largest]
# COTC(n_clusters=3, random_state=seed).fit(members).summary()
# ```
#
# </details>
