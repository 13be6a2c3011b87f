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
# *Run time: about 1 minute on two CPU cores with the worked example, and a few minutes for 20,000 texts of your own.*
#
# Suppose that you have a file of tickets, reviews or survey responses, and you want to know what is in it. This
# chapter reads the file, sorts its texts into **themes**, which are named groups of texts on one subject, and writes
# the following outputs.
#
# | Output | What it holds |
# |---|---|
# | `report.html` | The findings, the themes, their trends and a searchable map, in one file that opens offline |
# | `clusters.csv` | Every row and column of your file, with each row's theme added. If your file is a workbook, you also get `clusters.xlsx` |
# | `counts.csv` | The number of texts in each theme, and its share of all responses. For a workbook, this is a sheet of `clusters.xlsx` |
# | `codebook.csv` | The list of themes, in which you can rename, merge, describe, add and drop them |
# | `questions.csv` | The rows that the model would learn most from if you labelled them |
# | `audit.csv` | A random sample of rows, which you can label to find out how far to trust the percentages |
# | `model/` | The fitted model, which you can correct, and reuse to sort next month's file into the same themes |
#
# You do not need to have read any other chapter. **In JupyterLab**, set `input_path` below and run all cells. **On
# Colab**, run all cells: the notebook asks for your file, and downloads the outputs at the end. **In a terminal**,
# either of these commands runs the same job:
#
# ```bash
# shorttext tickets.xlsx --column Comment --out results
# papermill notebooks/11_your_own_texts.ipynb out.ipynb \
#     -p input_path tickets.xlsx -p text_column Comment -p output_dir results
# ```
#
# > **The report and the model contain your texts, and so does this notebook once it has run.** Share them only as you
# > would share the file itself. With `mask = True`, e-mail addresses and long numbers are hidden in all three. The
# > texts stay on the machine that runs the notebook, which on Colab belongs to Google.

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
# ## Parameters
#
# Only `input_path` is needed for a first run. The sections below introduce the others where they become useful.

# %% tags=["parameters"]
input_path = None  # a CSV, TSV, TXT, JSON, JSONL, Excel or Parquet file
text_column = None  # a name, or "Subject, Description" to join two; None detects it
n_clusters = "auto"  # or a number
output_dir = "output"

# Reading the file, if the defaults get it wrong
sheet = None  # the name of a workbook's sheet
header_row = "auto"  # the header's row number, counted from 1; 0 for no header
encoding = None  # such as "cp1251"; None detects it

# The report
title = None
breakdown_column = None  # columns or themes to compare by, such as "Date, Site"
label_column = None  # a column of known categories, used only to score the themes
mask = False  # hide e-mail addresses and long numbers
verbatim = False  # True skips the guard against spreadsheet formulas in clusters.csv

# Guiding the themes
themes = None  # a codebook: a file, or "Parking, Food, Waiting time"
multi_label = False  # let a text have several themes, or none
answers_path = None  # questions.csv or clusters.csv with your labels, or a list of files
answers_column = None  # the column of your labels, if it is not your_theme
n_questions = 40  # rows in questions.csv
model_path = None  # a saved model to continue with, instead of fitting a new one
discover = False  # let the saved model add new themes
review = False  # show a widget in which to label rows

# Checking the shares
audit_path = None  # audit.csv with your labels
n_audited = 150  # rows in audit.csv

# The method
clean = True  # leave out markup, repeated passages and non-responses
keep = None  # a passage or non-response that cleaning must keep, or a list of them
drop = None  # a passage to leave out wherever it occurs, or a list of them
ignore_words = None  # such as "acme, @acmehelp"
n_topics = None  # a number of topics, to fit the topic model LCSNTM as well
imagine = False  # extend each text with a language model for the topics (slow)
encoder = "auto"  # a sentence encoder's name or folder; "auto" chooses by language
seed = 0

# %% jupyter={"source_hidden": true} tags=["hide-cell"]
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
    multi_label=flag,
    review=flag,
    audit_path=optional_path,
    n_audited=integer(1),
    clean=flag,
    keep=chapter.passages,
    drop=chapter.passages,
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
    options = replace(options, input_path=chapter.embedded_file())
    options = replace(options, label_column=label_column or "category")
    notice = (
        "No file was given, so this run uses the embedded corpus. Its messages are "
        "model-written and model-labelled. They show the tool at work, and no conclusion "
        "is drawn from them."
    )
    say(f"> **{notice}**")

# %% [markdown]
# ## Run the job
#
# The whole job consists of three calls, which you can also put in a program of your own:
#
# ```python
# from shorttext_core import COTC, read_texts, write_report
#
# table = read_texts("tickets.xlsx", column="Comment")
# model = COTC(random_state=0).fit(table.texts)
# write_report(model, table, "results", title="Tickets in May", breakdown=["Date", "Site"])
# ```
#
# The function `read_texts` detects the separator, the header and the text column. If it has to guess, it says so in a
# note, and if it cannot decide, it stops and lists the choices.
#
# `COTC` is the clustering method. It represents each text in two ways: by the words that it contains, and by an
# *embedding*, a vector in which a pretrained network called the *encoder* summarises the text's meaning. COTC clusters
# the texts in both representations and trains the two clusterings to agree, as [chapter 5](05_cotc.ipynb) explains. The
# first run downloads the encoder.
#
# In the next cell, `run_job` carries out these steps with the parameters above. It checks every parameter before it
# starts to fit.

# %%
from shorttext_core.report.job import run_job

job = run_job(options, chapter.step, notice)
model, texts = job.model, job.texts
columns = ", ".join(map(repr, job.table.columns))
tell(f"The file has {len(texts):,} rows, and its texts are in {columns}.")
tell(f"The model has {len(job.theme_model.themes_)} themes and uses {model.encoder_}.")
if model_path and (job.labels or discover):
    tell(str(job.theme_model.last_round_))

# %% [markdown]
# The outputs have been written. The rest of this chapter shows how to judge them and how to improve them.
#
# ## What the model read
#
# Real exports contain HTML, e-mail signatures and responses such as "n/a", which would form clusters of their own. The
# model therefore removes markup and repeated passages before it reads a text. It also sets aside every
# **non-response**, a text that says nothing, and gives it the cluster number -1. Your own table keeps every text
# unchanged. The next cell shows the first five texts before and after cleaning. Check that they come from the column
# that you meant, and that nothing you need was left out.

# %%
import pandas as pd

as_read = [model.cleaning_.read(text) for text in texts[:5]]
show(pd.DataFrame({"text": texts[:5], "as read": as_read}))

# %% [markdown]
# ## The themes
#
# COTC's clusters are a first draft of the themes. After the fit they are handed to a `ThemeModel`, a classifier that
# gives each text a probability for each theme, and that can learn from your corrections
# ([chapter 12](12_guiding_the_clusters.ipynb)). In the table, a theme's *share* is its fraction of all responses, and
# `parent_name` is a broader theme that groups related ones. The keywords are only a hint, so judge a theme by the
# typical texts that the report lists for it.

# %%
show(job.findings.clusters[["size", "share", "name", "parent_name", "keywords"]])

# %% [markdown]
# There is seldom one right number of themes. For a director, "billing" is one theme, but for the billing team it may
# be five. With `n_clusters="auto"`, COTC tries a range of numbers and scores how well each separates the texts.

# %%
from shorttext_book.chapters.figures import show_figure
from shorttext_book.chapters.plots import plot_k_criterion
from shorttext_book.chapters.style import use_style

use_style()
if getattr(model, "k_criterion_", None) is None:
    say("*The number of clusters was not searched for, so there is no curve to show.*")
else:
    plot_k_criterion(model)
    show_figure(
        "The score of each number of clusters that COTC tried. The dashed line marks "
        "the number that it chose.",
        alt="A line of the criterion against the number of clusters, with a dashed "
        "line at the number chosen.",
    )

# %% [markdown]
# A higher score is better, but the highest point of the curve can be an accident of the sample. COTC therefore takes a
# weighted average of the numbers that it tried, in which those with high scores count most, so its choice need not lie
# on a peak. If the curve has a plateau or several peaks, all the numbers there are reasonable. Choose the one that
# suits your purpose, and run the chapter again with that number as `n_clusters`.
#
# If some of your rows already have a category, set `label_column` to score the themes against it. The fit never sees
# that column. Clustering accuracy (ACC) pairs each theme with a different category and counts the texts that match, so
# it penalises a category that was split between two themes. Normalised mutual information (NMI) is the fairer score
# when the numbers of themes and categories differ. [Chapter 1](01_short_texts.ipynb#scoring-a-clustering) defines
# both.

# %% tags=["hide-input"]
if scores := job.scores:
    say(
        f"Over {scores.n_texts:,} texts with {scores.n_labels:,} different categories, "
        f"ACC is {scores.accuracy:.1%} and NMI is {scores.nmi:.1%}."
    )
else:
    say("*Not run: set `label_column`.*")

# %% [markdown]
# ## Steer it from a spreadsheet
#
# The themes that your team wants are only one of many ways to group its texts, and no method can guess which one you
# have in mind. You can tell the model by editing the list of themes and by labelling rows, each in a spreadsheet of its
# own. Every row in these sheets has a key that identifies it, so you can sort and filter them freely.
#
# **The codebook** is the list of themes. If you already know your themes, set `themes` to their names, or to a file
# that has one name on each line, optionally with a description. Otherwise, edit the draft in `codebook.csv`:
#
# - To rename a theme, type over its name.
# - To merge themes, give their rows the same name.
# - To add a theme, add a row, and to drop a theme, delete its row.
#
# Then run the chapter again with the edited file as `themes` and the saved model as `model_path`.
#
# **A label** is the theme that you give to one row. The model picks the rows whose labels would teach it most, which is
# called *active learning*. We call these rows its *questions*, and it writes them to `questions.csv`. Here are the
# first five.

# %%
from shorttext_core.report.result_tables import question_sheet

show(question_sheet(job.findings)[["text", "your_theme", "best_guess"]].head(5))

# %% [markdown]
# Type a theme's name in the column `your_theme`, either in this sheet or beside any row of `clusters.csv`. In a
# workbook, the column offers the themes in a drop-down list. A new name creates a new theme, but a name that looks
# like a misspelling of an existing one stops the run. Then pass the sheet back, together with the model that wrote it:
#
# ```bash
# papermill notebooks/11_your_own_texts.ipynb out.ipynb \
#     -p input_path tickets.xlsx -p text_column Comment -p output_dir results2 \
#     -p model_path results/model -p answers_path results/questions.xlsx
# ```
#
# A labelled row always keeps its label, and similar texts tend to move to the same theme. The run reports how many
# rows moved. In a program, call `model.update(texts, known=names)`, where `names` holds a theme's name for each
# labelled row and `None` for the others.
#
# ## Steer it in the notebook
#
# With `review = True`, the next cell shows a widget that asks you to label one text at a time, and the model learns as
# you go. The widget needs the optional dependencies in the package's `review` extra. It saves each label at once in
# `labels.csv`, which you can pass as `answers_path` in a later run. If you use the widget for an audit, which the next
# section explains, those labels go into `labels-audit.csv`, which you can pass as `audit_path`.

# %%
from IPython.display import display

if review:
    display(job.theme_model.review(texts, options.output_dir / "labels.csv"))

# %% [markdown]
# You can also edit the themes in code, without fitting again. Refer to a theme by its name, or by its id in the table
# of themes above. Afterwards, `job.write()` updates every output and the saved model with your edits and with the
# labels from the widget. Remove the `#` from a line below to try it.

# %%
# job.theme_model.rename_themes({0: "Late deliveries", 3: "Refunds"})
# job.theme_model.merge_themes([1, 4], name="Signing in")
# job.theme_model.split_theme(2, texts, 2)
# job.write()

# %% [markdown]
# ## Check the percentages
#
# A theme's share is only the model's estimate, and the model makes mistakes. An **audit** measures how large they are.
# Label the rows of `audit.csv`, a random sample in which the model's guess is hidden, and run the chapter again with
# that file as `audit_path` and the saved model as `model_path`. Work from the top of the sheet, so that the rows you
# have labelled are still a random sample if you stop halfway.
#
# Each share is then corrected, and gets a 95% confidence interval. Each theme also gets its *precision*, the fraction
# of the rows assigned to it that belong there, and its *recall*, the fraction of the rows that belong there that the
# model found. The model does not learn from the audited rows, since they would then not be a fair test of it.
# [Chapter 13](13_shares_and_intervals.ipynb) derives the correction and the interval.

# %% tags=["hide-input"]
if job.findings.audit.n_audited:
    show(job.findings.clusters[["name", "share", "low", "high", "precision", "recall"]])
    tell(job.findings.audit.verdict)
else:
    say("*Not run: set `audit_path`. The shares above are unchecked estimates.*")

# %% [markdown]
# ## Several themes for a text: a worked example
#
# The response "The crew were kind, but we waited three hours" has two themes, and it contains both praise and a
# complaint. With `multi_label = True`, a text gets every theme that applies to it. Then `clusters.csv` has a column of
# zeros and ones for each theme, and the shares can add up to more than 100%. You can treat Praise and Complaint as two
# more themes. If you name them in `breakdown_column`, the report counts the praise and the complaints within each of
# the other themes.
#
# Our example is feedback from patients, published by NHS England's pxtextmining project (MIT licence). The project's
# *coders*, people who read each response and gave it its themes, stand in for you: the function `fill_in` types their
# labels into a sheet. They also rated each response on a five-point scale, and we count the two positive ratings as
# Praise and the two negative ones as Complaint. We start from their codebook, label two sheets of 100 questions each,
# and finish with an audit.

# %%
import tempfile
from pathlib import Path

from shorttext_book.chapters.patient_feedback import fill_in, write_feedback
from shorttext_core.io.downloads import CorpusUnavailableError
from shorttext_core.report.job import Options


def worked_example(folder):
    codebook, codes = write_feedback(folder / "feedback.csv")
    common = Options(folder / "feedback.csv", multi_label=True, n_questions=100)
    common = replace(common, breakdown_column="Praise, Complaint")

    def run(name, **changes):
        options = replace(common, output_dir=folder / name, **changes)
        return run_job(options, chapter.quiet_step), options.output_dir

    _, last = run("draft", themes=codebook)
    for name in ["first round", "second round"]:
        sheet = fill_in(last / "questions.csv", codes)
        result, last = run(name, model_path=last / "model", answers_path=[sheet])
        tell(str(result.theme_model.last_round_))

    sheet = fill_in(last / "audit.csv", codes)
    result, last = run("audited", model_path=last / "model", audit_path=sheet)
    tell(result.findings.audit.verdict)
    return pd.read_csv(last / "counts.csv", index_col="cluster_name"), codes


counts = None
if notice:
    try:
        with tempfile.TemporaryDirectory() as scratch:
            counts, codes = worked_example(Path(scratch))
    except CorpusUnavailableError:
        say("*Not run: the patient feedback could not be reached.*")
else:
    say("*Not run: the example runs only when no file of your own is given.*")

# %% [markdown]
# The coders labelled every response in this file, so we can compare the model's figures for one theme with theirs.

# %% tags=["hide-input"]
if counts is not None:
    theme = "Timeliness of care"
    found = counts.loc[theme]
    coded = [names for names in codes.values() if theme in names]
    comparison = {"responses": [int(found["texts"]), len(coded)]}
    for tone in ["Praise", "Complaint"]:
        by_model = int(found[f"Praise / Complaint: {tone}"])
        comparison[f"also {tone}"] = [by_model, sum(tone in names for names in coded)]
    show(pd.DataFrame(comparison, pd.Index(["the model", "the coders"], name=theme)))
    n_responses = len(codes) - int(counts["texts"].get("(no answer)", 0))
    say(
        f"The table counts the responses with the theme *{theme}*, as the model and the "
        "coders assigned them. The audit does not change these counts, but it corrects "
        f"the theme's share of all {n_responses:,} responses to {found['share']:.1%}, with "
        f"an interval from {found['low']:.1%} to {found['high']:.1%}. According to the "
        f"coders, the share is {len(coded) / n_responses:.1%}."
    )

# %% [markdown]
# ## Topics
#
# A *topic model* describes each text as a mixture of *topics*, each of which is a distribution over words. It needs no
# labels to show that a text mixes subjects, as "the parcel was late and no refund came" does. If you set `n_topics`,
# the topic model LCSNTM ([chapter 8](08_lcsntm.ipynb)) estimates each text's mixture, and `clusters.csv` gets a column
# with the weight of each topic.
#
# If you also set `imagine = True`, a language model first extends each text ([chapter 7](07_imagination.ipynb)). This
# is by far the slowest step, so try without it first. Without `imagine`, the topic model reads only the short text, and
# is the variant that this book calls CTM+.

# %% tags=["hide-input"]
if job.topics:
    show(job.topics.topics[["share", "keywords"]])
else:
    say("*Not run: set `n_topics`.*")

# %% [markdown]
# ## Next month's file
#
# A new fit would find different themes with different ids, so you could not compare the two months. Continue with the
# saved model instead, which keeps your names and labels. With `discover = True`, it also adds a theme for any group of
# new texts that fits none of the existing ones. The report then starts with what is new and what has changed.
#
# ```bash
# papermill notebooks/11_your_own_texts.ipynb out.ipynb \
#     -p input_path june.xlsx -p text_column Comment -p output_dir june \
#     -p model_path results2/model -p discover true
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
# Note that `clusters.csv` is a copy of your own table, so it is never masked.

# %% tags=["writes-report"]
tell("Wrote " + ", ".join(map(str, job.paths)) + ".")
if chapter.on_colab():
    chapter.download(job.paths)

# %% [markdown]
# ## Summary
#
# - From one file, the job makes a report, a copy of your table with each row's theme, a model, and three sheets for you
#   to edit: the codebook, the questions and the audit.
# - Which themes are right is partly your choice. You express it in the codebook and in your labels, and the model
#   keeps both.
# - The shares are unchecked estimates until an audit has corrected them and given them intervals.
# - Use the saved model for next month's file, so that its themes can be compared with this month's.
# - The report, the sheets and the model contain your texts. Masking hides e-mail addresses and long numbers, and nothing else.
#
# ## Exercises
#
# **1.** How much of the result is chance? Fit again with another seed and measure how far the two runs agree.
#
# <details><summary>Solution</summary>
#
# The ids of the themes differ between fits, so compare the runs with NMI, which ignores them. The themes that both
# runs find are the ones to trust.
#
# ```python
# from shorttext_core import COTC
# from shorttext_core.metrics import nmi
#
# other = COTC(n_clusters, encoder=encoder, random_state=seed + 1).fit(texts)
# ours = job.findings.rows["cluster"]
# both = (ours >= 0) & (other.labels_ >= 0)
# nmi(ours[both], other.labels_[both])
# ```
#
# </details>
#
# **2.** Label one text with a new theme. How many other texts move to that theme, and which themes do they leave?
#
# <details><summary>Solution</summary>
#
# The texts that move should be about the same subject as the one that you labelled. If some are not, label one of
# those with its proper theme.
#
# ```python
# from copy import copy
#
# known = [None] * len(texts)
# known[job.theme_model.questions(texts, 1)[0]] = "My theme"
# moved = copy(job.theme_model).update(texts, known=known).predict(texts)[:, -1]
# before = job.findings.rows["cluster"].map(job.findings.name)
# pd.DataFrame({"text": texts, "was": before})[moved]
# ```
#
# </details>
