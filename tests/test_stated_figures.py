"""A page that cannot run a cell states its figures in its text. Each must be what its record gives.

Only the numbers are compared, so the sentences around them may be reworded.
"""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

from shorttext_book.experiments import coverage, inference_speed
from shorttext_book.experiments.cotc_quoted import quoted
from shorttext_book.experiments.records import results
from shorttext_book.experiments.scale import read_measurements
from shorttext_book.experiments.studies import FIELD_CORPORA, HELD_OUT_CORPORA, PAPER_CORPORA, STUDIES


def page(path):
    return (Path(__file__).parents[1] / path).read_text(encoding="utf-8")


def numbers(text):
    return [float(one) for one in re.findall(r"(?<![\w.])\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d)", "", text))]


def table_rows(path):
    return [numbers(line) for line in page(path).splitlines() if line.startswith("|")]


def recorded(*studies):
    return pd.concat(results(STUDIES[study]).query("ran") for study in studies)


def accuracy(*studies):
    """ACC in percent, with a row for each method and a column for each corpus."""
    return 100 * recorded(*studies).pivot_table("acc", "label", "corpus")


def table_of_headlines():
    acc = accuracy("held_out", "field", "field_smoothed", "benchmark", "baselines", "fairer_baselines")
    for corpora in (HELD_OUT_CORPORA, FIELD_CORPORA, PAPER_CORPORA):
        means = acc[list(corpora)].dropna().mean(axis=1)
        others = means.drop(["COTC", "BERTopic", "RSTC from our start"], errors="ignore")
        yield from (means["COTC"], means["BERTopic"], others.max())


def findings_on_clustering():
    cotc = recorded("benchmark").query("label == 'COTC'")
    yield quoted(1).loc["COTC", list(PAPER_CORPORA)].mean()
    yield 100 * cotc[cotc["corpus"].isin(PAPER_CORPORA)].eval("acc - start_acc").mean()
    yield (accuracy("field").loc["COTC"] - accuracy("field_auto").loc["COTC, K chosen"]).mean()
    lost = 100 * cotc.query("seed == 0").set_index("corpus")["acc"] - accuracy("auto_k").iloc[0]
    yield from (lost.mean(), lost["banking77_test"])
    choosing = 100 * recorded("held_out_auto").groupby("label")[["acc", "placed_acc"]].mean()
    yield from (choosing.loc["COTC, K chosen", "acc"], choosing.loc["EVoC", "placed_acc"])


def findings_on_themes():
    f1 = 100 * recorded("coded").groupby("label")["f1_200"].mean()
    yield from f1[["ThemeModel, its own questions", "Plain, random rows"]]
    runs = json.loads(coverage.STORED.read_text())["runs"]
    themes = pd.concat(
        pd.DataFrame(run["by_theme"]).assign(corpus=run["corpus"]) for run in runs if run["case"] == "model"
    )
    by_corpus = themes.groupby("corpus")[["ours_covers", "ours_width", "wilson_width"]].mean()
    yield 100 * by_corpus["ours_covers"].mean()
    yield by_corpus.eval("ours_width / wilson_width").mean()


@pytest.mark.parametrize("path", ["README.md", "book/index.md"])
def test_the_headline_figures(path):
    """A measured figure is written with a decimal point. Each is checked, in the order of the section."""
    stated = re.findall(r"\d+\.\d+", page(path).split("## What we found")[1].split("\n## ")[0])
    measured = [*table_of_headlines(), *findings_on_clustering(), *findings_on_themes()]
    assert len(stated) == len(measured)
    assert stated == [
        f"{value:.{len(text.split('.')[1])}f}" for text, value in zip(stated, measured, strict=True)
    ]


def test_the_speed_against_the_libraries():
    cases = json.loads(inference_speed.STORED.read_text())["cases"]
    endings = [row[-2:] for row in table_rows("book/running.md")]
    for path in ("encoder", "sampling", "beams"):
        assert [round(cases[f"{path}, {one}"]["ratio"], 1) for one in ("float32", "int8")] in endings


def test_the_page_on_large_corpora():
    rows, measured = table_rows("book/scale.md"), read_measurements()
    for kind in ("pooled", "synthetic"):
        for size, run in measured[kind].items():
            figures = (run["seconds"] / 60, run["peak_bytes"] / 1e9, 100 * run["acc"])
            assert [int(size), run["n_clusters"], *(round(one, 1) for one in figures)] in rows
    for run in measured["synthetic"]["1000000"]["predict"].values():
        assert {round(run["peak_bytes"] / 1e6), run["n_texts"]} <= set(numbers(page("book/scale.md")))
    for size, run in measured["search"].items():
        seconds = [run[search]["seconds"] for search in ("exact", "index") if search in run]
        assert [int(size), *seconds, round(run["recall"], 2)] in rows
    whole = recorded("benchmark").query("label == 'COTC'")
    for corpus, runs in recorded("sampled_start").groupby("corpus"):
        same = whole[(whole["corpus"] == corpus) & whole["seed"].isin(runs["seed"])]
        assert [round(100 * one["acc"].mean(), 1) for one in (same, runs)] in rows
