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
# file, groups its texts into themes with COTC, and writes these:
#
# | Output | What it holds |
# |---|---|
# | `report.html` | The findings, the themes, trends and a map with search, in one file that opens offline |
# | `clusters.csv` | Every row and column of your file, plus each row's theme; for a workbook, also as `clusters.xlsx` |
# | `questions.csv` | The rows on which your answer would teach the model most |
# | `model/` | The fitted model, to correct, and to sort next month's file into the same themes |
#
# It needs no other chapter. **In JupyterLab**, set `input_path` below and run all cells. **On Colab**, run all
# cells: it asks for your file, and at the end it downloads the outputs. **In a terminal**, either of these runs the
# same job:
#
# ```bash
# shorttext tickets.xlsx --column Comment --out results
# papermill notebooks/11_your_own_texts.ipynb out.ipynb \
#     -p input_path tickets.xlsx -p text_column Comment -p output_dir results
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
input_path = None  # a CSV, TSV, TXT, JSON, JSONL, Excel or Parquet file
text_column = None  # a name, or "Subject, Description" to join two; None finds it
n_clusters = "auto"  # or a number
output_dir = "output"

# Only if the file needs them
sheet = None  # the name of a workbook's sheet
header_row = "auto"  # its number, counted from 1; 0 for no header
encoding = None  # such as "cp1251"; None detects it

# The report
title = None
breakdown_column = None  # columns to count the themes by, such as "Date, Site"
label_column = None  # known categories to score the themes against
mask = False  # hide e-mail addresses and long numbers
verbatim = False  # do not guard clusters.csv against spreadsheet formulas

# Steering
themes = None  # a codebook: a file, or "Parking, Food, Waiting time"
answers_path = None  # questions.csv or clusters.csv, with themes typed in; or a list of such files
answers_column = None  # where they are typed, if not under your_theme
n_questions = 40  # rows in questions.csv
model_path = None  # a saved model to go on with, in place of a fit
discover = False  # let the saved model open new themes

# The method
clean = True  # leave out markup, repeated passages and non-answers
ignore_words = None  # such as "acme, @acmehelp"
n_topics = None  # a number, to find LCSNTM topics too
imagine = False  # extend each text with a language model for the topics (slow)
encoder = "auto"  # a sentence encoder's name or folder; "auto" suits the language
seed = 0

# %% tags=["hide-cell"]
from dataclasses import replace

from shorttext_book.chapters import own_texts as chapter
from shorttext_book.chapters.notices import say
from shorttext_book.chapters.own_texts import show, tell
from shorttext_book.chapters.parameters import (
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
    title=optional_name,
    breakdown_column=optional_names,
    label_column=optional_name,
    mask=flag,
    verbatim=flag,
    themes=chapter.file_or_names,
    answers_path=chapter.paths,
    answers_column=optional_name,
    n_questions=integer(),
    model_path=optional_path,
    discover=flag,
    clean=flag,
    ignore_words=optional_names,
    n_topics=integer(2, also=(None,)),
    imagine=flag,
    encoder=string,
    seed=integer(),
)
options = chapter.options_from(globals())

# %% tags=["hide-input"]
if input_path is None and chapter.on_colab():
    say("Choose your file, or cancel to run on the embedded corpus.")
    options = replace(options, input_path=chapter.upload())

notice = ""
if options.input_path is None:
    options = replace(options, input_path=chapter.embedded_file(), label_column=label_column or "category")
    notice = (
        "No file was given, so this run uses the embedded corpus. Its messages are model-written and "
        "model-labelled. They show the tool at work, and no conclusion is drawn from them."
    )
    say(f"> **{notice}**")

# %% [markdown]
# ## Run the job
#
# The whole job is three public calls, which you can put in a program of your own:
#
# ```python
# from shorttext_core import COTC, read_texts, write_report
#
# table = read_texts("tickets.xlsx", column="Comment")
# model = COTC(random_state=0).fit(table.texts)
# write_report(model, table, "results", title="Tickets in May", breakdown=["Date", "Site"])
# ```
#
# `read_texts` finds the separator, the header and the text column by itself. Where it had to guess, a note says so;
# where it cannot tell, it stops and lists the choices. COTC reads each text twice: as its words, and as an
# *embedding*, a vector in which a pretrained *encoder* sums up its meaning. It trains the two readings to agree
# ([chapter 5](05_cotc.ipynb) shows how). The first run downloads the encoder.
#
# `run_job` does the same with the parameters above, and checks every one of them before the fit.

# %%
from shorttext_core.report.job import run_job

job = run_job(options, chapter.step, notice)
model, texts = job.model, job.texts
tell(f"{len(texts):,} rows, with the texts in {', '.join(map(repr, job.table.columns))}.")
tell(f"{model.n_clusters_} themes, with the encoder {model.encoder_}.")

# %% [markdown]
# The outputs are written. The rest of this chapter is about judging them and making them better.
#
# ## What the model read
#
# Real exports hold HTML, signatures and "n/a". Left in, these would form clusters of their own, so the model reads
# each text without them, and sets aside a text that says nothing as cluster -1. Your table keeps every text as it
# came. Check that these are the texts you meant, and that nothing you need was left out.

# %%
import pandas as pd

show(pd.DataFrame({"text": texts[:5], "as read": [model.cleaning_.read(text) for text in texts[:5]]}))

# %% [markdown]
# ## The themes
#
# A theme's name is a phrase that its texts use. Judge it by its typical texts, which the report lists. Related
# themes stand under a broad one, in `hierarchy()`.

# %%
summary = model.summary().merge(model.hierarchy()).sort_values("size", ascending=False)
show(summary[["cluster", "size", "name", "parent_name", "keywords"]])

# %% [markdown]
# Texts seldom have one right number of themes: "billing" is one to a director and five to the billing team. With
# `n_clusters="auto"`, COTC scores a range of numbers.

# %%
from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.plots import plot_k_criterion
from shorttext_book.chapters.style import use_style

use_style()
if model.k_criterion_ is None:
    say("*The number of clusters was not searched for, so there is no curve to show.*")
else:
    plot_k_criterion(model)
    show_figure(
        "How well each number of clusters suits these texts. Other peaks are other good choices.",
        alt="A line of the criterion against the number of clusters, with a dashed line at the number chosen.",
    )

# %% [markdown]
# Higher is better. On a plateau, or at a second peak, the other numbers are nearly as good: choose the one that suits
# your purpose and run again with it as `n_clusters`.
#
# If some rows already have a category, `label_column` scores the themes against it; the fit never sees it. Accuracy
# (ACC) pairs each theme with a label of its own, so it punishes a label that was split in two. Normalised mutual
# information (NMI) is fairer when the numbers of themes and labels differ.

# %% tags=["hide-input"]
if scores := job.scores:
    say(
        f"Over {scores.n_texts:,} texts with {scores.n_labels:,} different labels, "
        f"ACC is {scores.accuracy:.1%} and NMI is {scores.nmi:.1%}."
    )
else:
    say("*Not run: set `label_column`.*")

# %% [markdown]
# ## Steer it from a spreadsheet
#
# The themes that your team wants are only one of many ways to group its texts, and no method can guess which. There
# are two ways to say.
#
# **A codebook.** Set `themes` to a list of names, or to a file with a name and, if you like, a description on each
# line. The model leaves room for themes that you did not think of, unless `n_clusters` is the number of names.
#
# **Answers.** The model picks the rows that would teach it most, and writes them to `questions.csv`:

# %%
rows = model.questions(texts, 5)
guesses = [model.cluster_names_[cluster] for cluster in model.labels_[rows]]
show(pd.DataFrame({"text": [texts[row] for row in rows], "your_theme": "", "best_guess": guesses}))

# %% [markdown]
# Type a theme under `your_theme`, there or beside any row of `clusters.csv`. Case and spacing do not count, and a new
# name opens a new theme. Then feed the sheet back, with the model that asked:
#
# ```bash
# papermill notebooks/11_your_own_texts.ipynb out.ipynb -p input_path tickets.xlsx -p text_column Comment \
#     -p model_path results/model -p answers_path results/questions.xlsx -p output_dir results2
# ```
#
# An answer is never overruled, similar texts follow it, and every theme keeps its id and its name. In a program, this
# is `model.update(texts, known=names)`, with a name or `None` for each row.
# [Chapter 12](12_guiding_the_clusters.ipynb) shows how it works, and how
# accuracy grows with the number of answers.
#
# ## Rename, merge and split
#
# You will often know a better name, or see two themes that are one to you. Make your edits in the next cell, with the
# ids from the table above, and run it: there is no need to fit again. They go into every output, and are saved with
# the model.

# %%
# model.rename_clusters({0: "Late deliveries", 3: "Refunds"})
# model.merge_clusters([1, 4], name="Signing in")
# model.split_cluster(2, texts, into=2)
# job.write()

# %% [markdown]
# ## Topics
#
# A text has one theme, but it can mix several topics: "the parcel was late and the refund never came". With
# `n_topics`, LCSNTM ([chapter 8](08_lcsntm.ipynb)) estimates those mixtures, and `clusters.csv` gets each topic's
# weight. With `imagine` as well, a language model first extends each text ([chapter 7](07_imagination.ipynb)), which is
# by far the slowest step. Try without it first: the model then reads the short text alone, and is the one that we call CTM+.

# %% tags=["hide-input"]
if job.topics:
    show(job.topics.topics[["share", "keywords"]])
else:
    say("*Not run: set `n_topics`.*")

# %% [markdown]
# ## Next month's file
#
# A new fit would find new themes with new ids. To compare like with like, go on with the saved model, which keeps
# your names and answers. With `discover`, it also opens a theme for a group of texts that fits none. The report then
# starts with what is new and what has changed.
#
# ```bash
# papermill notebooks/11_your_own_texts.ipynb out.ipynb -p input_path june.xlsx -p text_column Comment \
#     -p model_path results2/model -p discover true -p output_dir june
# ```
#
# In a program:
#
# ```python
# june = read_texts("june.xlsx", column="Comment")
# model = COTC.load("results2/model").update(june.texts, discover=True)
# write_report(model, june, "june")
# ```
#
# ## Take the outputs
#
# Open `report.html` in a browser. It needs no network and no other file, so you can attach it to an e-mail.
# `clusters.csv` is your own table, so it is never masked.

# %% tags=["writes-report"]
tell("Wrote " + ", ".join(map(str, job.paths)) + ".")
if chapter.on_colab():
    chapter.download(job.paths)

# %% [markdown]
# ## Summary
#
# - One file goes in; a report, your table with its themes, a sheet of questions and a model come out.
# - Which themes are right is partly your choice. A codebook and a few answers say it, and they stick.
# - Next month's file goes through the saved model, so that its themes compare with this month's.
# - All outputs hold your texts. Masking hides addresses and long numbers, and nothing else.
#
# ## Exercises
#
# **1.** How much of the result is chance? Fit again with another seed and measure how far the two runs agree.
#
# <details><summary>Solution</summary>
#
# Ids differ between fits, so compare with a score that ignores them. Trust the themes that both runs find.
#
# ```python
# from shorttext_core import COTC
# from shorttext_core.metrics import nmi
#
# other = COTC(n_clusters, encoder=encoder, random_state=seed + 1).fit(texts)
# answered = (model.labels_ >= 0) & (other.labels_ >= 0)
# nmi(model.labels_[answered], other.labels_[answered])
# ```
#
# </details>
#
# **2.** Give one text a theme of its own. How many others follow it, and from which themes?
#
# <details><summary>Solution</summary>
#
# Those that move should be about the same thing. If they are not, answer one of them too.
#
# ```python
# from copy import deepcopy
#
# known = [None] * len(texts)
# known[rows[0]] = "My theme"
# moved = deepcopy(model).update(texts, known=known).labels_ != model.labels_
# pd.DataFrame({"text": texts, "was": model.labels_})[moved]
# ```
#
# </details>
