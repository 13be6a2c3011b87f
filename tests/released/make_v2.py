"""Writes ``v2/``. Run it only with the package at commit a94cb67, whose files these must stay.

PYTHONPATH=CHECKOUT_OF_a94cb67 python make_v2.py
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

from shorttext_core import COTC, LCSNTM, load_benchmark
from shorttext_core.report.command import main

FOLDER = Path(__file__).parent / "v2"
SMALL = {"max_words": 32}
FOOTER = "\nThis message is confidential and meant only for its addressee. Please consider the environment."
AWKWARD = [
    "<div>Where is my parcel?</div>",
    "Setting <title>Home</title> has no effect",
    f"I was charged twice.{FOOTER}",
    "I got no feedback",
    "Nothing special",
    "This message was deleted.",
    "-99",
    "😡🤬",
    "n/a",
    "",
]

os.environ["SHORTTEXT_CACHE"] = tempfile.mkdtemp()
support = load_benchmark("support")


def texts_of(classes, rows):
    return [support.texts[row] for k in classes for row in np.flatnonzero(support.labels == k)[rows]]


def answers_of_cotc(model, texts):
    return {
        "labels": model.labels_.tolist(),
        "confidence": model.confidence_.tolist(),
        "summary": model.summary().to_dict("list"),
        "hierarchy": model.hierarchy().to_dict("list"),
        "previous_sizes": model.previous_sizes_ and list(model.previous_sizes_.items()),
        "precision": model.encoder_precision_,
        "predictions": model.predict(texts).tolist(),
        "probabilities": model.predict_proba(texts).round(5).tolist(),
        "fits_no_theme": model.fits_no_theme(texts).tolist(),
        "representation": model.transform(texts)[:, :4].round(5).tolist(),
    }


may, june = texts_of(range(5), slice(20)), texts_of([0, 1, 2, 3, 4, 7], slice(20, 32))
asked = [*may[::4], *june[::4], *support.texts[::6], *AWKWARD]
answers = {"may": may, "june": june, "asked": asked}

names = support.label_names
known = [names[row // 20] if row % 20 < 2 and row < 60 else None for row in range(len(may))]
model = COTC(5, themes=names[:2], settings=SMALL, random_state=0).fit(may, known=known)
known = [{0: names[1], 60: "Größte Neuheit", 61: "Größte Neuheit"}.get(row) for row in range(len(june))]
model.update(june, known=known).split_cluster(2, june).merge_clusters([3, 4], "Merged")
model.save(FOLDER / "guided")
answers["guided"] = answers_of_cotc(model, asked)
answers["guided"]["labelled"] = {june[0]: names[1], june[60]: "Größte Neuheit", may[20]: names[1]}

model = COTC(5, settings=SMALL | {"encoder_precision": "int8"}, random_state=0).fit(may)
model.save(FOLDER / "int8")
answers["int8"] = answers_of_cotc(model, asked)

wrapped = [f"<p>{text}</p>{FOOTER}" for text in may]
topics = LCSNTM(4, settings={"hidden_size": 24}, ignore_words=["please"], random_state=0)
topics.fit(wrapped, extended=wrapped).save(FOLDER / "lcsntm")
assert topics.cleaning_.passages
answers["lcsntm"] = {
    "keywords": topics.keywords(),
    "read": [topics.cleaning_.read(text) for text in AWKWARD],
    "proportions": topics.transform(asked, extended=asked).round(5).tolist(),
}

# A run of the command, with themes typed into both its sheets, as workbooks and as CSV files.
run = FOLDER / "run"
run.mkdir(parents=True)
comments = [*may, "n/a", may[0]]
pd.DataFrame({"Site": ["North", "South"] * 51, "Comment": comments}).to_excel(run / "may.xlsx", index=False)
options = ["--column", "Comment", "--clusters", "5", "--questions", "12", "--out", str(run)]
assert main([str(run / "may.xlsx"), *options]) == 0
(run / "report.html").unlink()
exported = pd.read_csv(run / "clusters.csv", encoding="utf-8-sig")
own = exported.groupby("cluster")["cluster_name"].first()
typed = {
    "questions": {("your_theme", 0): own[0], ("your_theme", 1): own[1], ("your_theme", 5): "Żywność"},
    "clusters": {
        ("your_theme", 3): own[(exported["cluster"][3] + 1) % 5],
        ("your_theme", 50): "Refunds and returns",
        ("cluster_name", 90): own[(exported["cluster"][90] + 1) % 5],
    },
}
answers["run"] = {}
for name, cells in typed.items():
    frame = pd.read_csv(run / f"{name}.csv", encoding="utf-8-sig", dtype=str, keep_default_na=False)
    book = openpyxl.load_workbook(run / f"{name}.xlsx")
    for (column, row), theme in cells.items():
        frame.loc[row, column] = theme
        book.worksheets[0].cell(row + 2, frame.columns.get_loc(column) + 1, theme)
    frame.to_csv(run / f"{name}.csv", index=False, encoding="utf-8-sig")
    book.save(run / f"{name}.xlsx")
    texts = frame["text" if name == "questions" else "Comment"]
    answers["run"][name] = {texts[row]: theme for (_, row), theme in cells.items()}
answers["run"]["names"] = exported["cluster_name"].tolist()

(FOLDER / "answers.json").write_text(json.dumps(answers) + "\n")
shutil.rmtree(os.environ["SHORTTEXT_CACHE"])
