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
# You have a file of tickets, reviews or survey responses, and want to know what is in it. This chapter reads the
# file, sorts its texts into themes, and writes these:
#
# | Output | What it holds |
# |---|---|
# | `report.html` | The findings, the themes, trends and a map with search, in one file that opens offline |
# | `clusters.csv` | Every row and column of your file, plus each row's theme; for a workbook, also as `clusters.xlsx` |
# | `codebook.csv` | The themes, for you to rename, merge, describe, add and drop |
# | `questions.csv` | The rows whose labels would teach the model most |
# | `audit.csv` | A random sample of rows, whose labels tell how far to trust the percentages |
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
breakdown_column = None  # columns, or themes, to count the themes by, such as "Date, Site"
label_column = None  # known categories to score the themes against
mask = False  # hide e-mail addresses and long numbers
verbatim = False  # do not guard clusters.csv against spreadsheet formulas

# Steering
themes = None  # a codebook: a file, or "Parking, Food, Waiting time"
multi_label = False  # let a text have several themes, or none
answers_path = None  # questions.csv or clusters.csv, with themes typed in; or a list of such files
answers_column = None  # where they are typed, if not under your_theme
n_questions = 40  # rows in questions.csv
model_path = None  # a saved model to go on with, in place of a fit
discover = False  # let the saved model open new themes
review = False  # show a widget in which to label rows

# Checking the shares
audit_path = None  # audit.csv, with themes typed in
n_audited = 150  # rows in audit.csv

# The method
clean = True  # leave out markup, repeated passages and non-responses
keep = None  # a passage or a non-response to read after all; or a list of them
drop = None  # a passage to leave out wherever it stands; or a list of them
ignore_words = None  # such as "acme, @acmehelp"
n_topics = None  # a number, to find LCSNTM topics too
imagine = False  # extend each text with a language model for the topics (slow)
encoder = "auto"  # a sentence encoder's name or folder; "auto" suits the language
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
tell(f"{len(job.theme_model.themes_)} themes, with the encoder {model.encoder_}.")
if model_path and (job.labels or discover):
    tell(str(job.theme_model.last_round_))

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
# The clusters are a first draft of the themes. From here on a `ThemeModel` holds them: one function from a text to the
# probability of each theme, which learns from your codebook and your labels
# ([chapter 12](12_guiding_the_clusters.ipynb)). Judge a theme by its typical texts, which the report lists. Related
# themes stand under a broad one.

# %%
show(job.findings.clusters[["size", "share", "name", "parent_name", "keywords"]])

# %% [markdown]
# Texts seldom have one right number of themes: "billing" is one to a director and five to the billing team. With
# `n_clusters="auto"`, COTC scores a range of numbers.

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
# The themes that your team wants are only one of many ways to group its texts, and no method can guess which. You say
# it in two sheets. Each row of them has a key, so you can sort and filter as you like.
#
# **The codebook.** If you know your themes, set `themes` to their names, or to a file with a name and, if you like, a
# description on each line. Otherwise start from the draft in `codebook.csv`. Type over a name to rename the theme, give
# several rows one name to merge them, add a row to add a theme, and delete a row to drop one. Then pass it as `themes`,
# with the model as `model_path`.
#
# **Labels.** The model picks the rows that would teach it most, which is called *active learning*, and writes them to
# `questions.csv`:

# %%
from shorttext_core.report.result_tables import question_sheet

show(question_sheet(job.findings)[["text", "your_theme", "best_guess"]].head(5))

# %% [markdown]
# Type a theme under `your_theme`, there or beside any row of `clusters.csv`. A workbook offers the themes in a
# drop-down. A new name opens a new theme, and a name that looks like a slip stops the run. Then feed the sheet back,
# with the model that asked:
#
# ```bash
# papermill notebooks/11_your_own_texts.ipynb out.ipynb -p input_path tickets.xlsx -p text_column Comment \
#     -p model_path results/model -p answers_path results/questions.xlsx -p output_dir results2
# ```
#
# A label is never overruled, similar texts follow it, and the run says how many rows moved. In a program, this is
# `model.update(texts, known=names)`, with a name or `None` for each row.
#
# ## Steer it in the notebook
#
# With `review = True`, the next cell shows a widget that asks about one text at a time and learns as you go. It needs
# the `review` extra, and it saves each label at once in `labels.csv`, which `answers_path` reads. Its audit goes into
# `labels-audit.csv`, for `audit_path`.

# %%
from IPython.display import display

if review:
    display(job.theme_model.review(texts, options.output_dir / "labels.csv"))

# %% [markdown]
# You can also edit the themes in code, by name or by the ids in the table above. There is no need to fit again.
# `job.write()` then puts the edits, and the widget's labels, into every output and into the saved model.

# %%
# job.theme_model.rename_themes({0: "Late deliveries", 3: "Refunds"})
# job.theme_model.merge_themes([1, 4], name="Signing in")
# job.theme_model.split_theme(2, texts, 2)
# job.write()

# %% [markdown]
# ## Check the percentages
#
# A theme's share is the model's estimate, and the model makes mistakes. To learn how large they are, fill in
# `audit.csv`, a random sample that does not show the model's guess, and pass it as `audit_path` with the model as
# `model_path`. Each share is then corrected and gets a 95% interval, and each theme gets its precision and recall
# ([chapter 13](13_shares_and_intervals.ipynb) derives them). Work from the top: if you stop halfway, the rows so far
# are still a random sample. The audited rows never teach the model that they judge.

# %% tags=["hide-input"]
if job.findings.audit.n_audited:
    show(job.findings.clusters[["name", "share", "low", "high", "precision", "recall"]])
    tell(job.findings.audit.verdict)
else:
    say("*Not run: set `audit_path`. The shares above are unchecked estimates.*")

# %% [markdown]
# ## Several themes for a text: a worked example
#
# "The crew were kind, but we waited three hours" has two themes and two tones. With `multi_label`, a text gets every
# theme that applies, `clusters.csv` gets a column of 0 and 1 for each, and the shares add up to more than 100%. Praise
# and complaint are then just two more themes, and a breakdown that names them splits every other theme by them.
#
# The example is feedback from patients, published with its codes by NHS England's pxtextmining project (MIT licence).
# Its coders stand in for you: `fill_in` types their codes into a sheet, with Praise for the two positive ratings on their
# five-point scale and Complaint for the two negative ones. We label two sheets of 100 questions and one audit.

# %%
import tempfile
from pathlib import Path

from shorttext_book.chapters.patient_feedback import fill_in, write_feedback
from shorttext_core.io.downloads import CorpusUnavailableError
from shorttext_core.report.job import Options


def worked_example(folder):
    codebook, codes = write_feedback(folder / "feedback.csv")
    first = Options(
        folder / "feedback.csv", multi_label=True, n_questions=100, breakdown_column="Praise, Complaint"
    )
    run_job(replace(first, themes=codebook, output_dir=folder / "0"), chapter.quiet_step)
    for number, sheet in enumerate(["questions.csv", "questions.csv", "audit.csv"]):
        last = folder / str(number)
        typed = fill_in(last / sheet, codes)
        given = {"audit_path": typed} if sheet == "audit.csv" else {"answers_path": [typed]}
        again = replace(first, model_path=last / "model", output_dir=folder / str(number + 1), **given)
        result = run_job(again, chapter.quiet_step)
        tell(result.findings.audit.verdict if again.audit_path else str(result.theme_model.last_round_))
    return pd.read_csv(again.output_dir / "counts.csv", index_col="cluster_name"), codes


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
# Since every response here was coded by people, we can set the model's figures for one theme beside theirs.

# %% tags=["hide-input"]
if counts is not None:
    theme, tones = "Timeliness of care", ["Praise", "Complaint"]
    found, coded = counts.loc[theme], [names for names in codes.values() if theme in names]
    by_tone = {
        f"also {tone}": [int(found[f"Praise / Complaint: {tone}"]), sum(tone in names for names in coded)]
        for tone in tones
    }
    rows = pd.Index(["the model", "the coders"], name=theme)
    show(pd.DataFrame({theme: [int(found["texts"]), len(coded)], **by_tone}, rows))
    n_responses = len(codes) - int(counts["texts"].get("(no answer)", 0))
    say(
        f"With the audit, the share of *{theme}* in {n_responses:,} responses is {found['share']:.1%}, with an interval "
        f"from {found['low']:.1%} to {found['high']:.1%}. The coders' own share is {len(coded) / n_responses:.1%}. "
        "The table counts the model's assignments, which the audit does not correct."
    )

# %% [markdown]
# ## Topics
#
# Without any labels, a topic model can also show that a text mixes subjects: "the parcel was late and no refund came". With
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
# your names and labels. With `discover`, it also opens a theme for a group of texts that fits none. The report then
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
# - One file goes in; a report, your table with its themes, three sheets and a model come out.
# - Which themes are right is partly your choice. The codebook and your labels say it, and they stick.
# - The shares are estimates until an audit has given them intervals.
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
# ours = job.findings.rows["cluster"]
# both = (ours >= 0) & (other.labels_ >= 0)
# nmi(ours[both], other.labels_[both])
# ```
#
# </details>
#
# **2.** Give one text a theme of its own. How many others follow it, and from which themes?
#
# <details><summary>Solution</summary>
#
# Those that move should be about the same thing. If they are not, label one of them too.
#
# ```python
# from copy import copy
#
# known = [None] * len(texts)
# known[job.theme_model.questions(texts, 1)[0]] = "My theme"
# moved = copy(job.theme_model).update(texts, known=known).predict(texts)[:, -1]
# pd.DataFrame({"text": texts, "was": job.findings.rows["cluster"].map(job.findings.name)})[moved]
# ```
#
# </details>
