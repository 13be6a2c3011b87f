"""A page that cannot run a cell states its figures in its text. Each must be what its record gives."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

from shorttext_book.chapters.verdicts import paired_difference
from shorttext_book.experiments import generation_speed, inference_speed
from shorttext_book.experiments.cotc_quoted import quoted
from shorttext_book.experiments.records import results
from shorttext_book.experiments.scale import read_measurements
from shorttext_book.experiments.studies import FIELD_CORPORA, PAPER_CORPORA, STUDIES
from shorttext_book.experiments.topic_quoted import quoted_table


def page(path):
    return " ".join((Path(__file__).parents[1] / path).read_text(encoding="utf-8").replace("**", "").split())


def recorded(study):
    return results(STUDIES[study]).query("ran")


@pytest.fixture(scope="module")
def benchmark():
    return recorded("benchmark")


@pytest.fixture(scope="module")
def older():
    return recorded("paper_encoder").query("label == 'COTC'")


def percent(runs, label, score="acc", corpora=PAPER_CORPORA):
    by_corpus = runs[runs["label"] == label].groupby("corpus")[score].mean()
    return 100 * by_corpus[list(corpora)].mean()


@pytest.fixture(scope="module")
def peers(benchmark):
    runs = pd.concat(
        [benchmark, *map(recorded, ("baselines", "fairer_baselines", "field", "field_smoothed"))]
    )
    return runs[runs["label"] != "RSTC from our start"]


def strongest(runs, score="acc", corpora=PAPER_CORPORA):
    means = 100 * runs.pivot_table(score, "label", "corpus")[list(corpora)].dropna().drop("COTC").mean(axis=1)
    return means.max(), means.idxmax()


def test_the_readme_table(peers):
    rows = {
        "tickets and questions": ("acc", FIELD_CORPORA),
        "ACC, the paper's eight corpora": ("acc", PAPER_CORPORA),
        "NMI, the same": ("nmi", PAPER_CORPORA),
        "ACC, Banking77 (test file)": ("acc", ["banking77_test"]),
        "ACC, TagMyNews": ("acc", ["tagmynews"]),
    }
    for heading, choice in rows.items():
        ours, theirs = (percent(peers, label, *choice) for label in ("COTC", "BERTopic"))
        best, name = strongest(peers, *choice)
        assert f"{heading} | {ours:.1f} | {best:.1f} ({name}) | {theirs:.1f} |" in page("README.md")


def test_the_strongest_baselines(peers):
    best, name = strongest(peers, corpora=FIELD_CORPORA)
    field = 100 * peers.pivot_table("acc", "corpus", "label").loc[list(FIELD_CORPORA)]
    assert f"is {paired_difference(field['COTC'], field[name]):.1f} points" in page("README.md")
    assert f"trains nothing, gets {best:.1f}%" in page("book/index.md")
    assert f"there reaches {strongest(peers)[0]:.1f}%" in page("book/index.md")


@pytest.mark.parametrize("path", ["README.md", "book/index.md"])
def test_the_cost_of_not_knowing_k(path, benchmark):
    given = benchmark.query("label == 'COTC' and seed == 0").set_index("corpus")["acc"]
    lost = 100 * (given - recorded("auto_k").set_index("corpus")["acc"])
    in_field = 100 * (
        recorded("field").query("method == 'cotc'")["acc"].mean()
        - recorded("field_auto").query("method == 'cotc'")["acc"].mean()
    )
    assert (
        f"costs {in_field:.1f} points on the field corpora, {lost.mean():.1f} on the ten benchmarks "
        f"and {lost['banking77_test']:.0f} on Banking77"
    ) in page(path)


def test_the_readme_on_choosing_k_and_on_guidance():
    text, field = page("README.md"), {"corpora": FIELD_CORPORA}
    lost = percent(recorded("field"), "COTC", **field) - percent(
        recorded("field_auto"), "COTC, K chosen", **field
    )
    assert f"costs {lost:.1f} points" in text
    names, examples = (
        100 * recorded(study).query("label == 'COTC'")["acc"].mean()
        for study in ("guided_names", "guided_examples")
    )
    assert f"alone give {names:.0f}% accuracy, three examples of each {examples:.0f}%" in text


def test_the_readme_on_the_papers_encoder(older):
    corpora = older["corpus"].unique()
    ours, theirs = percent(older, "COTC", corpora=corpora), quoted(1).loc["COTC", corpora].mean()
    assert f"scores {ours:.1f}; the paper, which fine-tunes, reports {theirs:.1f}" in page("README.md")


def test_the_readme_on_fine_tuning():
    ours = percent(recorded("as_published"), "paper", corpora=["tweet"])
    assert f"scores {ours:.1f} against the paper's {quoted(1).loc['COTC', 'tweet']:.1f}" in page("README.md")


def test_the_front_page_on_cotc(benchmark):
    ours, theirs = percent(benchmark, "COTC"), percent(benchmark, "BERTopic")
    assert f"{ours:.1f}% of texts in the right cluster, against {theirs:.1f}%" in page("book/index.md")
    ours, theirs = (
        percent(recorded("field"), label, corpora=FIELD_CORPORA) for label in ("COTC", "BERTopic")
    )
    assert f"it is {ours:.1f}% against {theirs:.1f}%" in page("book/index.md")


@pytest.mark.parametrize("path", ["README.md", "book/index.md"])
def test_what_the_encoder_the_training_and_the_answers_are_worth(path, benchmark, older):
    ours, corpora = percent(benchmark, "COTC"), older["corpus"].unique()
    owed = percent(benchmark, "COTC", corpora=corpora) - percent(older, "COTC", corpora=corpora)
    assert re.search(rf"On the paper's {len(corpora)} corpora, [^.]* is worth {owed:.1f} points", page(path))
    assert f"adds {ours - percent(benchmark, 'COTC', 'start_acc'):.1f} points" in page(path)
    asked = percent(recorded("guided_asked"), "COTC", corpora=FIELD_CORPORA)
    assert re.search(rf"own questions (give )?{asked:.0f}%", page(path))


@pytest.mark.parametrize("path", ["README.md", "book/index.md"])
def test_the_accuracy_of_the_topics(path):
    runs = recorded("topics")
    accuracy = runs[runs["settings"].str["n_topics"] == 20].pivot_table("accuracy", "label", "corpus")
    epochs = runs.query("label == 'LCSNTM'")["settings"].str["epochs"]
    assert f"with {epochs.min()} to {epochs.max()} epochs of its 100" in page(path)
    rows = {
        "generator and encoder": accuracy.loc["LCSNTM"],
        "LCSNTM+": accuracy.loc["LCSNTM+"],
        "(quoted)": quoted_table(4).query("model == 'LCSNTM'").groupby("corpus")["accuracy"].max(),
    }
    for heading, row in rows.items():
        assert heading + " | {stackoverflow:.3f} | {tagmynews:.3f} | {web_snippets:.3f} |".format(
            **row
        ) in page(path)


@pytest.mark.parametrize("path", ["README.md", "book/index.md"])
def test_the_million_texts(path):
    run = read_measurements()["synthetic"]["1000000"]
    assert f"{run['seconds'] / 60:.0f} minutes and {run['peak_bytes'] / 1e9:.1f} GB" in page(path)


def test_the_speed_of_imagining():
    engines = json.loads(generation_speed.STORED.read_text())["engines"]
    ratio = engines["Imaginer, int8"]["tokens_per_second"] / engines["generate"]["tokens_per_second"]
    assert f"{ratio:.1f} times" in page("book/index.md")


def test_the_speed_against_the_libraries():
    cases = json.loads(inference_speed.STORED.read_text())["cases"]
    for path in ("encoder", "sampling", "beams"):
        exact, rounded = (cases[f"{path}, {precision}"]["ratio"] for precision in ("float32", "int8"))
        assert f"| {exact:.1f} | {rounded:.1f} |" in page("book/running.md")


def test_the_page_on_large_corpora(benchmark):
    text, measured = page("book/scale.md"), read_measurements()
    for kind in ("pooled", "synthetic"):
        for size, run in measured[kind].items():
            cost = f"{run['seconds'] / 60:.1f} min | {run['peak_bytes'] / 1e9:.1f} GB"
            assert (
                f"| {kind} | {int(size):,} | {run['n_clusters']} | {cost} | {100 * run['acc']:.1f} |" in text
            )
    for run in measured["synthetic"]["1000000"]["predict"].values():
        assert f"{run['peak_bytes'] / 1e6:.0f} MB for {run['n_texts']:,}" in text
    for size, run in measured["search"].items():
        exact = f"{run['exact']['seconds']} s" if "exact" in run else "not run"
        assert f"| {int(size):,} | {exact} | {run['index']['seconds']} s | {run['recall']:.2f} |" in text
    for corpus, runs in recorded("sampled_start").groupby("corpus"):
        whole = percent(benchmark[benchmark["seed"].isin(runs["seed"])], "COTC", corpora=[corpus])
        assert f"| `{corpus}` | {whole:.1f} | {100 * runs['acc'].mean():.1f} |" in text
